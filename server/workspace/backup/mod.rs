//! A copy of the project's files, from which to tell what a command changed, and what was there.
//!
//! A backup is a folder in og's cache. The copies lie end to end in one pack, and after the first
//! pass only files whose stamps have changed are read. While a command runs, a manifest lists the
//! copies, so that the next og can still compare them with the project if this one is killed.

mod compare;
mod moves;
mod scan;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub use self::compare::{DiskChange, DiskEdit, OtherWrite, PASSING_NAME};
use self::scan::{Entry, Kind, Scan};
use super::{FileBytes, RelPath, Workspace};
use crate::child::EndMarker;
use crate::config::dirs;

const MANIFEST_VERSION: u32 = 2;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_PROJECT_BYTES: u64 = 256 << 20;
/// The coarsest clock of a usual file system. A file this young can change and keep its stamp.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// How long the backup of a killed command waits for its conversation to be opened again.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A younger folder may belong to an og that has yet to lock it.
const SET_UP_WITHIN: Duration = Duration::from_secs(10);

/// The name of a backup's folder.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BackupId(u32);

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    scan: Scan,
    taken: SystemTime,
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
        let manifest =
            Manifest { version: MANIFEST_VERSION, scan: Scan::default(), taken: SystemTime::now() };
        Ok(Self { id, folder, pack, end: 0, manifest })
    }

    /// Opens the backup that an og left when it was killed during a command.
    pub fn recover(cache: &Path, id: BackupId) -> io::Result<Self> {
        let folder = folder_of(cache, id);
        let manifest: Manifest =
            postcard::from_bytes(&fs::read(folder.join("manifest"))?).map_err(io::Error::other)?;
        if manifest.version != MANIFEST_VERSION {
            return Err(io::Error::other("the backup is from another version of og"));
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
        let mut old = std::mem::take(&mut self.manifest.scan).entries;
        let live: u64 =
            old.values().filter(|entry| entry.offset.is_some()).map(|entry| entry.stamp.bytes).sum();
        if self.end - live > MAX_PROJECT_BYTES / 4 {
            old.clear();
            self.end = 0;
        }
        let mut scan = Scan::of(workspace);
        for (path, entry) in
            scan.entries.iter_mut().filter(|(_, entry)| entry.has_data() && !entry.is_ignored)
        {
            match old.remove(path) {
                Some(old) if !old.is_ignored && old.still_holds(entry) => *entry = old,
                _ => self.copy(workspace, path, entry)?,
            }
        }
        self.manifest.scan = scan;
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
        let Some(entry @ Entry { offset: Some(offset), .. }) = self.manifest.scan.entries.get(path) else {
            return Ok(None);
        };
        let mut pack = &self.pack;
        let mut bytes = vec![0; entry.stamp.bytes as usize];
        pack.seek(SeekFrom::Start(*offset))?;
        pack.read_exact(&mut bytes)?;
        let is_link = entry.kind == Kind::Link;
        Ok(Some(FileBytes { bytes, mode: entry.stamp.mode.filter(|_| !is_link), is_link }))
    }

    fn copy(&mut self, workspace: &Workspace, path: &RelPath, entry: &mut Entry) -> io::Result<()> {
        entry.was_young = entry.stamp.age().is_none_or(|age| age <= COARSE_TICK);
        if self.end < MAX_PROJECT_BYTES
            && let Some(file) = read(workspace, path, entry)
        {
            self.pack.seek(SeekFrom::Start(self.end))?;
            self.pack.write_all(&file.bytes)?;
            entry.offset = Some(self.end);
            entry.xattrs = workspace.disk.xattrs(path);
            // The file may have changed since its stamp was taken.
            entry.stamp.bytes = file.bytes.len() as u64;
            self.end += entry.stamp.bytes;
        }
        Ok(())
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

/// `None` for a file that is past the limit, or cannot be read.
fn read(workspace: &Workspace, path: &RelPath, entry: &Entry) -> Option<FileBytes> {
    let stamp = entry.stamp;
    match entry.kind {
        Kind::Link => workspace.disk.content(path).ok()?,
        Kind::File if stamp.bytes <= MAX_FILE_BYTES => {
            let bytes = workspace.disk.bytes(path, stamp.bytes).ok()?;
            Some(FileBytes { bytes, mode: stamp.mode, is_link: false })
        }
        Kind::File | Kind::Folder | Kind::Special => None,
    }
}
