//! What the last probe of this machine found. A prompt can go out on its word, but no command runs on it.

use std::fs;
use std::path::PathBuf;

use crate::config::{Config, dirs};
use crate::policy::{DraftKind, Machine};
use crate::text;
use crate::workspace::FileStamp;

pub fn load(config: &Config) -> Option<Machine> {
    let (key, machine): (String, Machine) = serde_json::from_slice(&fs::read(file(config)).ok()?).ok()?;
    (key == circumstances(config)).then_some(machine)
}

/// Only good news is kept, so that a machine which has been mended is tried again.
pub fn save(config: &Config, machine: &Machine) {
    let is_good = machine.sandbox.is_ok() && machine.draft.as_ref().is_ok_and(DraftKind::is_confined);
    let Ok(json) = serde_json::to_vec(&(circumstances(config), machine)) else { return };
    if !is_good {
        fs::remove_file(file(config)).ok();
    } else if fs::read(file(config)).ok().as_ref() != Some(&json) {
        dirs::write_private(&file(config), &json).ok();
    }
}

fn file(config: &Config) -> PathBuf {
    config.dirs.cache.join("probes").join(dirs::project_key(&config.root))
}

/// All that is likely to change the answer: og itself, its settings, a restart, or another container.
fn circumstances(config: &Config) -> String {
    let program =
        std::env::current_exe().ok().and_then(|program| FileStamp::at(&program)).map(FileStamp::fingerprint);
    let namespaces = ["user", "mnt"].map(|kind| fs::read_link(format!("/proc/self/ns/{kind}")).ok());
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let path = config.environment.get("PATH");
    text::sha256_hex(format!("{program:?} {namespaces:?} {boot:?} {path:?} {:?}", config.sandbox).as_bytes())
}
