mod editor;
mod project;
mod script;
mod tmux;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use self::editor::{Editor, Kind};
pub use self::project::{Project, Run, uses_copies};
pub use self::script::*;
pub use self::tmux::Tmux;
pub use crate::server::{Model, Reply};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(40);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Checks that there are as many texts as parts, and that each text has its part.
#[track_caller]
pub fn assert_each_has(texts: &[impl AsRef<str>], parts: &[&str]) {
    let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
    assert_eq!(texts.len(), parts.len(), "expected one text for each of {parts:?} in:\n{texts:#?}");
    for (text, part) in texts.iter().zip(parts) {
        assert_has(text, part);
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

/// Whether a test that needs this peer can run. Under `scripts/test` it must.
pub fn has_peer(name: &str, is_there: bool) -> bool {
    assert!(is_there || std::env::var_os("OG_REQUIRE_PEERS").is_none(), "{name} is missing");
    if !is_there {
        eprintln!("skipped: {name} is missing; scripts/test installs it");
    }
    is_there
}

pub fn has_program(name: &str) -> bool {
    has_peer(
        name,
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join(name).exists()),
    )
}

/// The path of a program in `tests/peers`, if its packages are installed.
pub fn node_peer(name: &str) -> Option<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers");
    has_peer("tests/peers/node_modules", std::path::Path::new(folder).join("node_modules").exists())
        .then(|| format!("{folder}/{name}"))
}

/// "line 1\n" up to this many.
pub fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

/// A PNG of one colour.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}
