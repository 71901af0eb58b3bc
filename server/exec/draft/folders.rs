//! The folders in og's cache in which a draft keeps its own files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftFolders {
    /// Where all conversations have theirs.
    pub all: PathBuf,
    pub own: PathBuf,
    pub tmp: PathBuf,
    /// What approved commands have installed in the model's draft, if this one is to show that.
    pub installs: Option<PathBuf>,
}

impl DraftFolders {
    pub fn var_tmp(&self) -> PathBuf {
        self.own.join("var-tmp")
    }

    pub fn home(&self) -> PathBuf {
        self.own.join("home")
    }

    pub fn covers(&self) -> PathBuf {
        self.own.join("covers")
    }

    /// All that commands and og have written over real folders.
    pub fn layers(&self) -> PathBuf {
        self.own.join("layers")
    }

    pub fn layer_of(&self, path: &Path) -> PathBuf {
        self.layers().join(name_for(path))
    }

    /// What has been installed in the real folder at `path`, if anything.
    pub fn installs_in(&self, path: &Path) -> Option<PathBuf> {
        Some(self.installs.as_ref()?.join(name_for(path))).filter(|folder| folder.exists())
    }

    /// Stores what a draft is to show in place of the file at `path`. Gives where it is.
    pub fn write_cover(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let file = self.covers().join(name_for(path));
        // It is written in place, since a mount stays with the file and not with its name.
        if fs::read(&file).ok().as_deref() != Some(bytes) {
            fs::create_dir_all(self.covers())?;
            fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(file)
    }
}

/// A file name that stands for a path.
pub fn name_for(path: &Path) -> String {
    text::sha256_hex(path.as_os_str().as_encoded_bytes())[..16].to_owned()
}
