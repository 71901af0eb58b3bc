//! What tells that a file has changed, without reading it.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Differs whenever the file has been written, replaced or given another mode.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct FileStamp {
    pub bytes: u64,
    modified: Duration,
    /// When anything about the file last changed. On Unix, no program can set this back.
    changed: Duration,
    pub inode: Option<u64>,
    /// Unix permission bits.
    pub mode: Option<u32>,
}

impl FileStamp {
    /// `None` unless there is a regular file at `path`.
    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&fs::metadata(path).ok()?)
    }

    pub fn of(metadata: &Metadata) -> Option<Self> {
        if metadata.is_file() { Self::of_any(metadata) } else { None }
    }

    /// Of whatever is at `path`, which may be a link or a folder.
    pub fn of_entry(path: &Path) -> Option<Self> {
        Self::of_any(&fs::symlink_metadata(path).ok()?)
    }

    pub fn of_any(metadata: &Metadata) -> Option<Self> {
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let stamp = Self { bytes: metadata.len(), modified, changed: modified, inode: None, mode: None };
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
            Self { changed, inode: Some(metadata.ino()), mode: Some(metadata.mode() & 0o777), ..stamp }
        };
        Some(stamp)
    }

    /// Whether it may have been renamed, linked or given a mode since, but not written.
    pub fn has_data_of(self, other: Self) -> bool {
        (self.inode, self.bytes, self.modified) == (other.inode, other.bytes, other.modified)
    }

    /// A short form, for keeping many.
    pub fn fingerprint(self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    pub fn modified(self) -> SystemTime {
        UNIX_EPOCH + self.modified
    }

    /// How long ago it was written. `None` for a file from the future.
    pub fn age(self) -> Option<Duration> {
        UNIX_EPOCH.elapsed().ok()?.checked_sub(self.modified)
    }

    pub fn changed_after(self, time: SystemTime) -> bool {
        self.changed > time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}
