//! The user's choice to use drafts in clients that do not ask for them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Dirs, dirs};

#[derive(Serialize, Deserialize)]
struct Choice {
    version: u32,
    drafts: bool,
}

pub fn is_made(dirs: &Dirs) -> bool {
    let Ok(bytes) = std::fs::read(file(dirs)) else { return false };
    serde_json::from_slice::<Choice>(&bytes).is_ok_and(|choice| choice.drafts)
}

pub fn save(dirs: &Dirs) -> Result<()> {
    let file = file(dirs);
    dirs::write_private(&file, &serde_json::to_vec(&Choice { version: 1, drafts: true })?)
        .with_context(|| format!("cannot save the choice to {}", file.display()))
}

fn file(dirs: &Dirs) -> PathBuf {
    dirs.state.join("drafts.json")
}
