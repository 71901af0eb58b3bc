//! A copy of the project's files, from which to tell what a command changed, and what was there.
//!
//! A backup is a folder in og's cache. The copies lie end to end in one pack, and after the first
//! pass only files whose stamps have changed are read. While a command runs, a manifest lists the
//! copies, so that the next og can still compare them with the project if this one is killed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{FileBytes, FileStamp, RelPath, Workspace};
use crate::child::EndMarker;
use crate::config::dirs;
use crate::text::endings::{self, Fingerprint};

const MANIFEST_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_PROJECT_BYTES: u64 = 256 << 20;
/// For one command, since they go into the conversation.
const MAX_CHANGED_BYTES: usize = 32 << 20;
const MAX_CHANGED_FILES: usize = 5000;
/// The coarsest clock of a usual file system. A file this young can change and keep its stamp.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// How far the times on files may trail the clock.
const FINE_TICK: Duration = Duration::from_millis(20);
/// How long the backup of a killed command waits for its conversation to be opened again.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A younger folder may belong to an og that has yet to lock it.
const SET_UP_WITHIN: Duration = Duration::from_secs(10);

/// The name of a backup's folder.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BackupId(u32);

/// A side is `None` where there is no file.
pub struct DiskChange {
    pub path: RelPath,
    pub before: Option<FileBytes>,
    pub after: Option<FileBytes>,
}

impl DiskChange {
    fn size(&self) -> usize {
        self.before.iter().chain(&self.after).map(|side| side.bytes.len()).sum()
    }
}

/// What a command did to the project.
#[derive(Default)]
pub struct Comparison {
    /// The changes that undo can take back, in order of path.
    pub changes: Vec<DiskChange>,
    /// The changed files that are past a limit.
    pub too_large: Vec<RelPath>,
    /// The other changed files that undo must leave, such as those that someone else wrote too.
    pub uncovered: Vec<RelPath>,
    /// The files whose data is gone, and of which og has no copy.
    pub lost: Vec<RelPath>,
}

/// What someone other than the command left in a file while the command ran.
#[derive(Clone, Copy)]
pub enum OtherWrite {
    Text(Fingerprint),
    Removal,
    /// It was renamed to here, or its write had already begun.
    Unknown,
}

impl OtherWrite {
    fn is_still_there(self, workspace: &Workspace, path: &RelPath) -> bool {
        match self {
            Self::Text(text) => {
                matches!(workspace.disk.read(path), Ok(Some((now, _))) if endings::fingerprint(&now) == text)
            }
            Self::Removal => !workspace.disk.exists(path),
            Self::Unknown => workspace.disk.exists(path),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    entries: HashMap<RelPath, Entry>,
    /// These are not copied.
    ignored: Vec<(RelPath, FileStamp)>,
    taken: SystemTime,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    stamp: FileStamp,
    was_young: bool,
    /// Where its copy starts in the pack, unless it is past a limit.
    offset: Option<u64>,
}

impl Entry {
    fn still_holds(&self, stamp: FileStamp) -> bool {
        self.stamp == stamp && !self.was_young
    }
}

/// Every method blocks, so only jobs call them.
pub struct Backup {
    id: BackupId,
    folder: PathBuf,
    /// Locked for as long as this og uses the backup.
    pack: File,
    end: u64,
    manifest: Manifest,
}

impl Backup {
    pub fn new(cache: &Path) -> io::Result<Self> {
        remove_abandoned(cache);
        let id = BackupId(fastrand::u32(..));
        let folder = folder_of(cache, id);
        let pack = open_pack(&folder)?;
        let manifest = Manifest {
            version: MANIFEST_VERSION,
            entries: HashMap::new(),
            ignored: Vec::new(),
            taken: SystemTime::now(),
        };
        Ok(Self { id, folder, pack, end: 0, manifest })
    }

    /// Opens the backup that an og left when it was killed during a command.
    pub fn recover(cache: &Path, id: BackupId) -> io::Result<Self> {
        let folder = folder_of(cache, id);
        let manifest: Manifest =
            postcard::from_bytes(&fs::read(folder.join("manifest"))?).map_err(io::Error::other)?;
        if manifest.version != MANIFEST_VERSION {
            return Err(io::Error::other("the backup is from a newer og"));
        }
        Ok(Self { id, pack: open_pack(&folder)?, folder, end: 0, manifest })
    }

    pub fn id(&self) -> BackupId {
        self.id
    }

    /// Where the command's supervisor notes the moment that the command ended.
    pub fn end_marker(&self) -> EndMarker {
        EndMarker::new(self.folder.join("ended"))
    }

    /// Gets ready for a command: copies what has changed since the last one, and saves the manifest.
    pub fn prepare(&mut self, workspace: &Workspace) -> io::Result<()> {
        let mut old = std::mem::take(&mut self.manifest.entries);
        let live: u64 =
            old.values().filter(|entry| entry.offset.is_some()).map(|entry| entry.stamp.bytes).sum();
        if self.end - live > MAX_PROJECT_BYTES / 4 {
            old.clear();
            self.end = 0;
        }
        for (path, stamp) in workspace.stamped_files() {
            let entry = match old.remove(&path) {
                Some(entry) if entry.still_holds(stamp) => entry,
                _ => self.copy(workspace, &path, stamp)?,
            };
            self.manifest.entries.insert(path, entry);
        }
        self.manifest.ignored = workspace.ignored_files(|path| self.manifest.entries.contains_key(path));
        self.manifest.taken = SystemTime::now();
        self.end_marker().reset()?;
        let manifest = postcard::to_allocvec(&self.manifest).map_err(io::Error::other)?;
        dirs::write_private(&self.folder.join("manifest"), &manifest)
    }

    /// The command's changes are in the log, so no later og needs this backup.
    pub fn finish(&self) {
        if let Err(error) = fs::remove_file(self.folder.join("manifest")) {
            log::warn!("cannot remove the manifest in {}: {error}", self.folder.display());
        }
    }

    /// The bytes that a file had when the command started, if they were copied.
    pub fn copy_of(&self, path: &RelPath) -> io::Result<Option<FileBytes>> {
        let Some(Entry { stamp, offset: Some(offset), .. }) = self.manifest.entries.get(path) else {
            return Ok(None);
        };
        let mut pack = &self.pack;
        let mut bytes = vec![0; stamp.bytes as usize];
        pack.seek(SeekFrom::Start(*offset))?;
        pack.read_exact(&mut bytes)?;
        Ok(Some(FileBytes { bytes, mode: stamp.mode, is_link: false }))
    }

    /// What has changed since [`Self::prepare`], apart from what `others` wrote.
    /// With `until`, a file that changed later than that may hold someone else's work, and is left.
    pub fn compare(
        &self,
        workspace: &Workspace,
        others: &HashMap<RelPath, OtherWrite>,
        until: Option<SystemTime>,
    ) -> io::Result<Comparison> {
        let mut comparison = Comparison::default();
        let mut total_bytes = 0;
        for (path, now) in self.suspects(workspace) {
            let other = others.get(&path);
            if other.is_some_and(|other| other.is_still_there(workspace, &path)) {
                continue;
            }
            let old = self.manifest.entries.get(&path).map(|entry| entry.stamp);
            let has_room = total_bytes < MAX_CHANGED_BYTES && comparison.changes.len() < MAX_CHANGED_FILES;
            let mut change = DiskChange { path, before: None, after: None };
            if has_room {
                change.before = self.copy_of(&change.path)?;
                change.after = now.and_then(|stamp| read(workspace, &change.path, stamp));
            }
            if change.before.is_some() != old.is_some() || change.after.is_some() != now.is_some() {
                if old != now {
                    if old.is_some() {
                        comparison.lost.push(change.path.clone());
                    }
                    comparison.too_large.push(change.path);
                }
            } else if change.before == change.after {
                continue;
            } else if other.is_some() {
                // The copy is from before the other write, which the command then replaced.
                comparison.lost.push(change.path.clone());
                comparison.uncovered.push(change.path);
            } else if now.zip(until).is_some_and(|(now, until)| now.changed_after(until)) {
                comparison.uncovered.push(change.path);
            } else {
                total_bytes += change.size();
                comparison.changes.push(change);
            }
        }
        // A file that someone else made, and the command then removed, is in neither walk.
        for (path, other) in others {
            let was_made = matches!(other, OtherWrite::Text(_)) && !self.manifest.entries.contains_key(path);
            if was_made && !workspace.disk.exists(path) {
                comparison.lost.push(path.clone());
            }
        }
        self.compare_ignored(&mut comparison, workspace);
        Ok(comparison)
    }

    /// Builds write over ignored files all the time, so that alone is no loss. But a new file of the
    /// old size may be the old one's only copy.
    fn compare_ignored(&self, comparison: &mut Comparison, workspace: &Workspace) {
        let mut overwritten_sizes = HashSet::new();
        for (path, old) in &self.manifest.ignored {
            match FileStamp::at(&workspace.absolute(path)) {
                Some(now) if now == *old => {}
                Some(now) if now.bytes >= old.bytes => _ = overwritten_sizes.insert(old.bytes),
                _ => comparison.lost.push(path.clone()),
            }
        }
        let copies = comparison.changes.extract_if(.., |change| match (&change.before, &change.after) {
            (None, Some(new)) => overwritten_sizes.contains(&(new.bytes.len() as u64)),
            _ => false,
        });
        comparison.uncovered.extend(copies.map(|change| change.path));
    }

    /// The files that may have changed, in order, with their stamps if they are still there.
    fn suspects(&self, workspace: &Workspace) -> Vec<(RelPath, Option<FileStamp>)> {
        let mut walked: HashMap<_, _> = workspace.stamped_files().into_iter().collect();
        let metadata = |path: &RelPath| fs::symlink_metadata(workspace.absolute(path)).ok();
        let mut suspects = Vec::new();
        let mut vacated_inodes = HashSet::new();
        for (path, entry) in &self.manifest.entries {
            // A file that is now ignored has not gone.
            let now = walked.remove(path).or_else(|| FileStamp::of(&metadata(path)?));
            if !now.is_some_and(|now| entry.still_holds(now)) {
                suspects.push((path.clone(), now));
                vacated_inodes.extend(entry.stamp.inode);
            }
        }
        // Nor is a file new that was ignored until now. Undo would delete it.
        for (path, stamp) in walked {
            let born = metadata(&path).and_then(|metadata| metadata.created().or(metadata.modified()).ok());
            let is_new = born.is_some_and(|born| born >= self.manifest.taken - FINE_TICK);
            let was_moved = stamp.inode.is_some_and(|inode| vacated_inodes.contains(&inode));
            if is_new || was_moved {
                suspects.push((path, Some(stamp)));
            }
        }
        suspects.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        suspects
    }

    fn copy(&mut self, workspace: &Workspace, path: &RelPath, stamp: FileStamp) -> io::Result<Entry> {
        let was_young = stamp.age().is_none_or(|age| age <= COARSE_TICK);
        let mut entry = Entry { stamp, was_young, offset: None };
        if self.end < MAX_PROJECT_BYTES
            && let Some(file) = read(workspace, path, stamp)
        {
            self.pack.seek(SeekFrom::Start(self.end))?;
            self.pack.write_all(&file.bytes)?;
            entry.offset = Some(self.end);
            // The file may have changed since its stamp was taken.
            entry.stamp.bytes = file.bytes.len() as u64;
            self.end += entry.stamp.bytes;
        }
        Ok(entry)
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        if !self.folder.join("manifest").exists() {
            remove(&self.folder);
        }
    }
}

fn folder_of(cache: &Path, id: BackupId) -> PathBuf {
    cache.join("backups").join(format!("{:08x}", id.0))
}

fn open_pack(folder: &Path) -> io::Result<File> {
    let path = folder.join("pack");
    let pack = dirs::private_file(&path)?.read(true).write(true).open(&path)?;
    if let Err(fs::TryLockError::WouldBlock) = pack.try_lock() {
        return Err(io::Error::other("another og is using the backup"));
    }
    Ok(pack)
}

/// Removes the backups that killed processes left, unless one may still be recovered.
fn remove_abandoned(cache: &Path) {
    let Ok(folders) = fs::read_dir(cache.join("backups")) else { return };
    for folder in folders.flatten() {
        let age = folder
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        let folder = folder.path();
        let patience = if folder.join("manifest").exists() { KEPT_FOR } else { SET_UP_WITHIN };
        if age.is_some_and(|age| age > patience) && open_pack(&folder).is_ok() {
            remove(&folder);
        }
    }
}

fn remove(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        log::warn!("cannot remove the backup {}: {error}", folder.display());
    }
}

fn read(workspace: &Workspace, path: &RelPath, stamp: FileStamp) -> Option<FileBytes> {
    if stamp.bytes > MAX_FILE_BYTES {
        return None;
    }
    Some(FileBytes { bytes: workspace.disk.bytes(path, stamp.bytes).ok()?, mode: stamp.mode, is_link: false })
}
