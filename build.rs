//! Has the linker make a smaller binary, which also starts sooner, where this machine's tools can.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The first packs the relocations, which needs glibc 2.36. The second merges equal functions, which needs lld.
const LINKER_FLAGS: [&str; 2] = ["-Wl,-z,pack-relative-relocs", "-Wl,--icf=all"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value: &str| env::var(name).is_ok_and(|own| own == value);
    let target = env::var("TARGET").unwrap_or_default();
    // A build with a linker of its own may be meant for another machine.
    if is("PROFILE", "release")
        && is("HOST", &target)
        && target.contains("linux")
        && env::var_os("RUSTC_LINKER").is_none()
    {
        for flag in LINKER_FLAGS.into_iter().filter(|flag| works(flag) == Some(true)) {
            println!("cargo::rustc-link-arg-bins={flag}");
        }
    }
}

/// Links an empty program with the flag, and runs it.
fn works(flag: &str) -> Option<bool> {
    let program = PathBuf::from(env::var_os("OUT_DIR")?).join("empty");
    let source = program.with_extension("rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let own_flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc
        .args(own_flags.split_terminator('\x1f'))
        .arg(format!("-Clink-arg={flag}"))
        .arg(source)
        .arg("-o")
        .arg(&program);
    Some(
        rustc.stderr(Stdio::null()).status().ok()?.success()
            && Command::new(program).status().ok()?.success(),
    )
}
