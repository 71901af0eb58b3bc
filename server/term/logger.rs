//! `-v` and `-d`.

use log::{LevelFilter, Log, Metadata, Record};

use super::out;

struct Stderr;

pub fn init(verbose: bool, debug: bool) {
    let is_on = |value: String| ["1", "true", "yes"].iter().any(|on| value.trim().eq_ignore_ascii_case(on));
    log::set_max_level(match (debug || std::env::var("OG_DEBUG").is_ok_and(is_on), verbose) {
        // The map's signals, for its fitting script.
        _ if std::env::var("OG_DEBUG").is_ok_and(|level| level == "trace") => LevelFilter::Trace,
        (true, _) => LevelFilter::Debug,
        (_, true) => LevelFilter::Info,
        _ => LevelFilter::Warn,
    });
    let _ = log::set_logger(&Stderr);
}

impl Log for Stderr {
    /// Libraries log headers unredacted, so only og's own lines pass.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().split("::").next() == Some(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            out::status(&format!("level={} msg={:?}", record.level(), record.args().to_string()));
        }
    }

    fn flush(&self) {}
}
