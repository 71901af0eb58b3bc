//! A conversation's own folder in og's cache. It is locked while it is in use, so that a later og
//! can tell which ones a kill has left.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use anyhow::{Context, Result};

use super::DraftName;
use super::draft::DraftFolders;
use crate::config::dirs;
use crate::policy::CleanDraft;
use crate::sync::Lock;
use crate::workspace::real_path;

const LOCK: &str = "lock";

pub struct Scratch {
    folder: PathBuf,
    _lock: File,
    /// Removes the abandoned folders of others, which can be large.
    cleaner: Lock<Option<JoinHandle<()>>>,
}

impl Scratch {
    pub fn new(cache: &Path) -> Result<Self> {
        Self::make(cache).with_context(|| format!("cannot make a folder in {}", cache.display()))
    }

    fn make(cache: &Path) -> io::Result<Self> {
        let all = real_path(&cache.join("scratch"));
        // No other og may look for abandoned folders until this one's is locked.
        let turn = open_lock(&all)?;
        turn.lock()?;
        let abandoned = abandoned_in(&all)?;
        let folder = all.join(format!("{:08x}", fastrand::u32(..)));
        let lock = open_lock(&folder)?;
        lock.lock()?;
        let cleaner = std::thread::Builder::new().spawn(move || {
            for (folder, _lock) in abandoned {
                remove_tree(&folder);
            }
        })?;
        Ok(Self { folder, _lock: lock, cleaner: Lock::new(Some(cleaner)) })
    }

    pub(super) fn folders(&self, name: DraftName) -> DraftFolders {
        let own = self.folder.join(match name {
            DraftName::Model => "model",
            DraftName::Clean(CleanDraft::Base) => "base",
            DraftName::Clean(CleanDraft::Checks) => "checks",
            DraftName::Clean(CleanDraft::Evidence) => "evidence",
        });
        let tmp = if name.is_models() { self.folder.join("tmp") } else { own.join("tmp") };
        let installs = if name == DraftName::Model { None } else { Some(self.installs()) };
        DraftFolders { all: self.folder.parent().unwrap_or(&self.folder).to_owned(), own, tmp, installs }
    }

    pub fn installs(&self) -> PathBuf {
        self.folder.join("installs")
    }

    pub fn remove(&self) {
        remove_tree(&self.folder);
        if let Some(cleaner) = self.cleaner.lock().take() {
            cleaner.join().ok();
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove();
    }
}

fn open_lock(folder: &Path) -> io::Result<File> {
    let path = folder.join(LOCK);
    dirs::private_file(&path)?.write(true).open(path)
}

/// Each comes with its lock, which is now held.
fn abandoned_in(all: &Path) -> io::Result<Vec<(PathBuf, File)>> {
    let mut abandoned = Vec::new();
    for entry in fs::read_dir(all)?.flatten().filter(|entry| entry.file_name() != LOCK) {
        if let Ok(lock) = open_lock(&entry.path())
            && lock.try_lock().is_ok()
        {
            abandoned.push((entry.path(), lock));
        }
    }
    Ok(abandoned)
}

/// Removes whatever is there. An overlay's work folder and Go's module cache must first be made writable.
pub fn remove_tree(top: &Path) {
    if fs::remove_file(top).is_ok() || fs::remove_dir_all(top).is_ok() || !top.exists() {
        return;
    }
    #[cfg(unix)]
    {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok();
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()));
        }
    }
    if let Err(error) = fs::remove_dir_all(top) {
        log::warn!("cannot remove {}: {error}", top.display());
    }
}
