//! The copies in og's cache. One is locked while a draft uses it, and is then kept for the next.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::config::dirs;
use crate::exec::draft::folders::name_for;
use crate::exec::scratch::remove_tree;
use crate::workspace::real_path;

const ABOUT: &str = "about.json";
const VERSION: u32 = 1;
pub const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// For all the copies that are not in use.
pub const MAX_BYTES: u64 = 20 << 30;

/// One copy's folder, for as long as this process has it.
pub struct CopyFolder {
    pub path: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct About {
    version: u32,
    project: PathBuf,
    bytes: u64,
}

pub struct KeptCopy {
    folder: PathBuf,
    pub project: PathBuf,
    pub bytes: u64,
    pub age: Duration,
}

pub fn folder(cache: &Path) -> PathBuf {
    real_path(&cache.join("copies"))
}

impl CopyFolder {
    /// The first of this tree's copies that is not in use. It may be a new one.
    pub fn take(cache: &Path, tree: &Path) -> io::Result<Self> {
        let (all, mut number) = (folder(cache), 0);
        loop {
            if let Some(taken) = Self::lock(all.join(format!("{}-{number}", &name_for(tree)[..8])))? {
                dirs::make_private_folder(&taken.path)?;
                return Ok(taken);
            }
            number += 1;
        }
    }

    /// The lock lies beside the folder, so that it outlasts the folder's removal.
    fn lock(path: PathBuf) -> io::Result<Option<Self>> {
        let name = path.with_extension("lock");
        let lock = dirs::private_file(&name)?.write(true).open(name)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { path, _lock: lock })),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    pub fn note_use(&self, project: &Path, bytes: u64) -> io::Result<()> {
        let about = About { version: VERSION, project: project.to_owned(), bytes };
        dirs::write_private(&self.path.join(ABOUT), &serde_json::to_vec(&about)?)
    }
}

/// The latest first.
pub fn kept_copies(cache: &Path) -> Vec<KeptCopy> {
    let mut copies = Vec::new();
    for entry in fs::read_dir(folder(cache)).into_iter().flatten().flatten() {
        let folder = entry.path();
        let Ok(used) =
            folder.join(ABOUT).metadata().or_else(|_| entry.metadata()).and_then(|about| about.modified())
        else {
            continue;
        };
        let about =
            fs::read(folder.join(ABOUT)).ok().and_then(|bytes| serde_json::from_slice::<About>(&bytes).ok());
        let (project, bytes) = about.map(|about| (about.project, about.bytes)).unwrap_or_default();
        if folder.is_dir() {
            let age = SystemTime::now().duration_since(used).unwrap_or_default();
            copies.push(KeptCopy { folder, project, bytes, age });
        }
    }
    copies.sort_by_key(|copy| copy.age);
    copies
}

/// Removes the unused copies that are too old, whose project has gone, or that do not fit in `room`.
pub fn remove_old(cache: &Path, mut room: u64) {
    for copy in kept_copies(cache) {
        let Ok(Some(unused)) = CopyFolder::lock(copy.folder) else { continue };
        match room.checked_sub(copy.bytes) {
            Some(rest) if copy.age < MAX_AGE && copy.project.exists() => room = rest,
            _ => remove_tree(&unused.path),
        }
    }
}
