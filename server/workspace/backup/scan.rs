//! All that is in the project at one moment, apart from what is in ignored caches.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::workspace::{FileStamp, Gap, RelPath, Workspace, Xattrs, is_cache};

#[derive(Default, Serialize, Deserialize)]
pub struct Scan {
    /// Each folder comes before what is in it.
    pub entries: BTreeMap<RelPath, Entry>,
    /// The names that are not Unicode, which og can only report.
    pub odd_names: Vec<(RelPath, Option<FileStamp>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub stamp: FileStamp,
    /// Not every file system records this.
    pub born: Option<SystemTime>,
    pub is_ignored: bool,
    /// It was copied so soon after a write that another could leave the same stamp.
    pub was_young: bool,
    /// Where its copy starts in the pack, unless it is ignored or past a limit.
    pub offset: Option<u64>,
    /// Read along with the copy.
    pub xattrs: Xattrs,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Link,
    Folder,
    /// A FIFO, a socket or a device.
    Special,
}

impl Scan {
    pub fn of(workspace: &Workspace) -> Self {
        let mut entries = Vec::new();
        let gaps = workspace.walk(&RelPath::default(), |found| {
            let goes_in =
                found.kind.is_dir() && !(found.is_ignored && is_cache(&workspace.absolute(&found.path)));
            if let Some(entry) = found.metadata().and_then(|metadata| Entry::of(&metadata, found.is_ignored))
            {
                entries.push((found.path, entry));
            }
            goes_in
        });
        let mut odd_names = Vec::new();
        for gap in gaps {
            if let Gap::Name(path, stamp) = gap {
                odd_names.push((path, stamp));
            }
        }
        Self { entries: entries.into_iter().collect(), odd_names }
    }

    /// Adds what `earlier` had and is still there, but is now in a cache or past the walk's limit.
    pub fn add_hidden(&mut self, earlier: &Self, workspace: &Workspace) {
        for path in earlier.entries.keys() {
            let parent = path.parent();
            let is_in_folder =
                parent.is_root() || self.entries.get(&parent).is_some_and(|entry| entry.kind == Kind::Folder);
            if is_in_folder
                && !self.entries.contains_key(path)
                && let Ok(metadata) = fs::symlink_metadata(workspace.absolute(path))
                && let Some(entry) = Entry::of(&metadata, true)
            {
                self.entries.insert(path.clone(), entry);
            }
        }
    }
}

impl Entry {
    fn of(metadata: &Metadata, is_ignored: bool) -> Option<Self> {
        let kind = if metadata.is_file() {
            Kind::File
        } else if metadata.is_dir() {
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link
        } else {
            Kind::Special
        };
        Some(Self {
            kind,
            stamp: FileStamp::of_any(metadata)?,
            born: metadata.created().ok(),
            is_ignored,
            was_young: false,
            offset: None,
            xattrs: Xattrs::new(),
        })
    }

    pub fn has_data(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link)
    }

    pub fn still_holds(&self, now: &Self) -> bool {
        self.stamp == now.stamp && !self.was_young
    }

    /// Whether `now` is this very file or folder, under whatever name. An inode alone does not say
    /// so, since a new file often gets that of a deleted one.
    pub fn is(&self, now: &Self) -> bool {
        let has_same_origin = match (self.born, now.born) {
            (Some(born), Some(now)) => born == now,
            _ => self.kind == Kind::Folder || self.stamp.has_data_of(now.stamp),
        };
        self.stamp.inode.is_some()
            && (self.kind, self.stamp.inode) == (now.kind, now.stamp.inode)
            && has_same_origin
    }
}
