//! og's parsers under libFuzzer. `OG_FUZZ` names the target.

#![no_main]

mod targets;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    targets::named(&std::env::var("OG_FUZZ").unwrap_or_default()).expect("OG_FUZZ must name a target")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
