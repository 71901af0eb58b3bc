//! Keeps a copy equal to the real tree, and tells what has been changed in it.
//!
//! For each entry it records the real stamp and the copy's, so that neither question reads a file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use crate::config::dirs;
use crate::parallel::Pool;
use crate::workspace::FileStamp;

const VERSION: u32 = 1;
/// No file has this fingerprint, so an entry with it counts as changed.
pub const UNKNOWN: u64 = 0;
/// An install's mark of an entry that it has removed, before that entry's name.
pub const REMOVED: &str = ".og-removed.";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub is_folder: bool,
    /// The fingerprints of the real file and of its copy.
    pub real: u64,
    pub copy: u64,
    pub bytes: u64,
}

/// Paths are from the top of the tree, and need not be Unicode.
#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    version: u32,
    folders: HashMap<PathBuf, BTreeMap<OsString, Record>>,
    /// The copies that have a later time than the real file.
    pub renewed: BTreeSet<PathBuf>,
}

/// Where the copy's entries come from.
pub struct Source {
    pub tree: PathBuf,
    /// What lies over the tree.
    pub installs: Option<PathBuf>,
    /// These are not copied, for lack of room.
    pub left_out: BTreeSet<PathBuf>,
}

#[derive(Clone)]
pub struct Entry {
    pub is_folder: bool,
    pub is_link: bool,
    pub is_installed: bool,
    /// `None` for a folder.
    pub stamp: Option<FileStamp>,
}

/// What it takes to bring some of a copy up to date. Each path comes after its folder.
#[derive(Default)]
pub struct Plan {
    pub removals: Vec<PathBuf>,
    pub entries: Vec<(PathBuf, Entry)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// Takes in the real changes, and leaves the copy's own.
    Follow,
    /// Undoes the copy's own changes too.
    Restore,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// With all that is in it.
    NewFolder,
    /// A file, a link or a folder that is gone, or has become another of those.
    Replaced,
    File,
}

type Listing = BTreeMap<OsString, Entry>;

impl Entry {
    fn of(kind: fs::FileType, metadata: impl FnOnce() -> io::Result<fs::Metadata>) -> Option<Self> {
        let stamp = if kind.is_dir() { None } else { Some(FileStamp::of_any(&metadata().ok()?)?) };
        Some(Self { is_folder: kind.is_dir(), is_link: kind.is_symlink(), is_installed: false, stamp })
    }

    pub fn fingerprint(&self) -> u64 {
        self.stamp.map_or(UNKNOWN, FileStamp::fingerprint)
    }

    fn is_as_recorded(&self, record: &Record, fingerprint: u64) -> bool {
        self.is_folder == record.is_folder && (self.is_folder || self.fingerprint() == fingerprint)
    }
}

/// With `only`, it looks at no other entry. A socket or a device counts only with `lists_all`.
fn list(folder: &Path, only: Option<&OsStr>, lists_all: bool) -> io::Result<Listing> {
    let counts = |kind: &fs::FileType| lists_all || kind.is_dir() || kind.is_file() || kind.is_symlink();
    let mut listing = Listing::new();
    if let Some(name) = only {
        let metadata = folder.join(name).symlink_metadata().ok().filter(|found| counts(&found.file_type()));
        let entry = metadata.and_then(|metadata| Entry::of(metadata.file_type(), || Ok(metadata)));
        listing.extend(entry.map(|entry| (name.to_owned(), entry)));
        return Ok(listing);
    }
    for found in fs::read_dir(folder)?.flatten() {
        let entry =
            found.file_type().ok().filter(counts).and_then(|kind| Entry::of(kind, || found.metadata()));
        listing.extend(entry.map(|entry| (found.file_name(), entry)));
    }
    Ok(listing)
}

impl Source {
    pub fn path_of(&self, path: &Path, entry: &Entry) -> PathBuf {
        self.installs.as_ref().filter(|_| entry.is_installed).unwrap_or(&self.tree).join(path)
    }

    fn list(&self, folder: &Path, only: Option<&OsStr>) -> Listing {
        let mut listing = list(&self.tree.join(folder), only, false).unwrap_or_default();
        let installed =
            self.installs.as_ref().and_then(|installs| list(&installs.join(folder), None, false).ok());
        for (name, entry) in installed.unwrap_or_default() {
            match name.to_str().and_then(|name| name.strip_prefix(REMOVED)) {
                Some(removed) => _ = listing.remove(OsStr::new(removed)),
                None if only.is_some_and(|only| only != name) => {}
                None => _ = listing.insert(name, Entry { is_installed: true, ..entry }),
            }
        }
        // pytest keeps the real path in what it compiles of the project.
        if listing.contains_key(OsStr::new("__pycache__"))
            && !folder.iter().any(|name| name == "site-packages")
        {
            listing.remove(OsStr::new("__pycache__"));
        }
        for path in self.left_out.iter().filter(|path| path.parent() == Some(folder)) {
            listing.remove(path.file_name().unwrap_or_default());
        }
        listing
    }
}

impl Records {
    /// Records that cannot be read are as good as none, since all that they do not name is removed.
    pub fn load(file: &Path) -> Self {
        let records = fs::read(file).ok().and_then(|bytes| postcard::from_bytes::<Self>(&bytes).ok());
        let folders = HashMap::from([(PathBuf::new(), BTreeMap::new())]);
        records.filter(|records| records.version == VERSION).unwrap_or(Self {
            version: VERSION,
            folders,
            ..Self::default()
        })
    }

    pub fn save(&self, file: &Path) -> io::Result<()> {
        dirs::write_private(file, &postcard::to_allocvec(self).map_err(io::Error::other)?)
    }

    pub fn get(&self, path: &Path) -> Option<&Record> {
        self.folders.get(path.parent()?)?.get(path.file_name()?)
    }

    pub fn insert(&mut self, path: &Path, record: Record) {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return };
        if record.is_folder {
            self.folders.entry(path.to_owned()).or_default();
        }
        self.folders.entry(folder.to_owned()).or_default().insert(name.to_owned(), record);
    }

    pub fn remove(&mut self, top: &Path) {
        for (path, _) in self.at_and_below(top) {
            self.folders.remove(&path);
            self.renewed.remove(&path);
        }
        if let Some(folder) = top.parent().and_then(|folder| self.folders.get_mut(folder)) {
            folder.remove(top.file_name().unwrap_or_default());
        }
    }

    /// Each comes after its folder.
    pub fn at_and_below(&self, top: &Path) -> Vec<(PathBuf, Record)> {
        let mut found = Vec::from_iter(self.get(top).map(|record| (top.to_owned(), *record)));
        let mut done = 0;
        while let Some((folder, _)) = found.get(done).cloned() {
            let inside = self.folders.get(&folder).into_iter().flatten();
            found.extend(inside.map(|(name, record)| (folder.join(name), *record)));
            done += 1;
        }
        found
    }

    pub fn bytes(&self) -> u64 {
        self.folders.values().flat_map(BTreeMap::values).map(|record| record.bytes).sum()
    }

    /// The topmost entries of the copy that are not as they were recorded.
    pub fn changes_in(&self, copy: &Path, handle: &Dir) -> io::Result<BTreeMap<PathBuf, Change>> {
        let folders: Vec<_> = self.folders.iter().collect();
        let compare = |(folder, records): &(&PathBuf, &BTreeMap<OsString, Record>)| {
            let listing = match list(&copy.join(folder), None, true) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    super::write::open_up(handle, folder);
                    list(&copy.join(folder), None, true)
                }
                listing => listing,
            };
            let listing = listing.map_err(|error| ((*folder).clone(), error))?;
            let mut changes = Vec::new();
            for (name, entry) in &listing {
                let change = match records.get(name) {
                    Some(record) if entry.is_as_recorded(record, record.copy) => continue,
                    Some(record) if record.is_folder != entry.is_folder => Change::Replaced,
                    None if entry.is_folder => Change::NewFolder,
                    _ => Change::File,
                };
                changes.push((folder.join(name), change));
            }
            let gone = records.keys().filter(|name| !listing.contains_key(*name));
            changes.extend(gone.map(|name| (folder.join(name), Change::Replaced)));
            Ok(changes)
        };
        let (mut changes, mut unlisted) = (BTreeMap::new(), Vec::new());
        for compared in Pool::for_items(folders.len()).map(&folders, compare) {
            match compared {
                Ok(found) => changes.extend(found),
                Err(failure) => unlisted.push(failure),
            }
        }
        let tops = changes.clone();
        let is_below_change = |path: &Path| path.ancestors().any(|folder| tops.contains_key(folder));
        changes.retain(|path, _| !path.parent().is_some_and(is_below_change));
        // A folder that cannot be listed must not pass for an empty one, or for an unchanged one.
        match unlisted.into_iter().find(|(folder, _)| !is_below_change(folder)) {
            Some((_, error)) => Err(error),
            None => Ok(changes),
        }
    }

    /// Plans for all that is at or below `tops`. `is_skipped` names the folders that are not to be copied.
    pub fn plan(
        &self,
        tops: impl IntoIterator<Item = PathBuf>,
        aim: Aim,
        (source, copy): (&Source, &Path),
        is_skipped: &dyn Fn(&Path) -> bool,
    ) -> Plan {
        // Each has its folder in the records.
        let recorded = |top: PathBuf| {
            let has_folder =
                |path: &&Path| path.parent().is_some_and(|folder| self.folders.contains_key(folder));
            top.ancestors().find(has_folder).map(Path::to_owned).unwrap_or_default()
        };
        let tops: BTreeSet<_> = tops.into_iter().map(recorded).collect();
        let mut pending = Vec::new();
        for top in tops.iter().filter(|top| !top.ancestors().skip(1).any(|folder| tops.contains(folder))) {
            let folder = top.parent().map(Path::to_owned).unwrap_or_default();
            pending.push(Visit { folder, only: top.file_name().map(OsStr::to_owned), is_new: false });
        }
        let mut plan = Plan::default();
        while !pending.is_empty() {
            let visit = |visit: &Visit| self.visit(visit, aim, source, copy);
            let visited = Pool::for_items(pending.len()).map(&pending, visit);
            pending.clear();
            for (found, folders) in visited {
                plan.removals.extend(found.removals.into_iter().filter(|path| !is_skipped(path)));
                plan.entries.extend(found.entries.into_iter().filter(|(path, _)| !is_skipped(path)));
                pending.extend(folders.into_iter().filter(|visit| !is_skipped(&visit.folder)));
            }
        }
        plan
    }

    /// Gives the plan for one folder's entries, and the folders among them.
    fn visit(&self, visit: &Visit, aim: Aim, source: &Source, copy: &Path) -> (Plan, Vec<Visit>) {
        let (Visit { folder, is_new, .. }, only) = (visit, visit.only.as_deref());
        let none = BTreeMap::new();
        let records = self.folders.get(folder).filter(|_| !is_new).unwrap_or(&none);
        let real = source.list(folder, only);
        let compares_copy = aim == Aim::Restore && !is_new;
        let own = if compares_copy {
            list(&copy.join(folder), only, true).unwrap_or_default()
        } else {
            Listing::new()
        };
        let (mut plan, mut folders) = (Plan::default(), Vec::new());
        let recorded = records.keys().filter(|name| only.is_none_or(|only| only == *name));
        let unrecorded = own.keys().filter(|name| !records.contains_key(*name));
        let gone = recorded.chain(unrecorded).filter(|name| !real.contains_key(*name));
        plan.removals.extend(gone.map(|name| folder.join(name)));
        for (name, entry) in real {
            let record = records.get(&name);
            let is_whole = record.is_some_and(|record| {
                entry.is_as_recorded(record, record.real)
                    && (!compares_copy
                        || own.get(&name).is_some_and(|own| own.is_as_recorded(record, record.copy)))
            });
            if is_whole && !entry.is_folder {
                continue;
            }
            let path = folder.join(&name);
            if entry.is_folder {
                folders.push(Visit { folder: path.clone(), only: None, is_new: !is_whole });
            }
            if !is_whole {
                let is_other_kind = record.is_some_and(|record| record.is_folder != entry.is_folder);
                if is_other_kind
                    || (entry.is_folder && compares_copy && (record.is_some() || own.contains_key(&name)))
                {
                    plan.removals.push(path.clone());
                }
                plan.entries.push((path, entry));
            }
        }
        (plan, folders)
    }
}

struct Visit {
    folder: PathBuf,
    only: Option<OsString>,
    /// Nothing that is recorded of it still holds.
    is_new: bool,
}
