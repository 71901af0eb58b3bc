//! `og setup`, `og login` and `og doctor`.

pub mod doctor;
mod helix;
pub mod helix_keys;
pub mod login;
mod neovim;

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::config::{Dirs, dirs};
use crate::workspace::real_path;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Editor {
    #[value(alias = "hx")]
    Helix,
    #[value(alias = "neovim")]
    Nvim,
}

/// An editor's config file with og in it.
pub struct Plan {
    pub path: PathBuf,
    pub text: String,
    /// What the user may want to do next.
    pub advice: &'static str,
}

pub fn plan(editor: Editor, dirs: &Dirs) -> Result<Plan> {
    match editor {
        Editor::Helix => helix::plan(dirs),
        Editor::Nvim => neovim::plan(dirs),
    }
}

impl Plan {
    /// Gives whether anything changed. A dotfile manager's link stays a link.
    pub fn write(&self) -> Result<bool> {
        let (target, old) = (real_path(&self.path), read_if_present(&self.path)?);
        if old == self.text {
            return Ok(false);
        }
        let permissions = fs::metadata(&target).map(|metadata| metadata.permissions()).ok();
        let written = dirs::write_private(&target, self.text.as_bytes());
        let written = written.and_then(|()| {
            permissions.map_or(Ok(()), |permissions| fs::set_permissions(&target, permissions))
        });
        written.with_context(|| {
            format!("cannot write {}. With --print, og only shows the config.", self.path.display())
        })?;
        Ok(true)
    }
}

fn read_if_present(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| format!("cannot read {}", path.display())),
    }
}

/// How an editor should start this og: by name if that finds it, so that upgrades carry over.
fn og_command() -> String {
    match std::env::current_exe() {
        Ok(own) if dirs::on_path("og").is_none_or(|found| real_path(&found) != real_path(&own)) => {
            own.display().to_string()
        }
        _ => "og".into(),
    }
}
