//! A copy of the project's files, from which to tell what a command changed, and what was there.
//!
//! The copies lie end to end in one file with no name, which the system frees however og ends.
//! After the first, a pass reads only the files whose stamps have changed.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{RelPath, Workspace};

const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_PROJECT_BYTES: u64 = 256 << 20;
/// For one command, since they go into the conversation.
const MAX_CHANGED_BYTES: usize = 32 << 20;
const MAX_CHANGED_FILES: usize = 5000;
/// The coarsest clock of a usual file system. A file this young can change and keep its stamp.
const COARSE_TICK: Duration = Duration::from_secs(2);
/// How far the times on files may trail the clock.
const FINE_TICK: Duration = Duration::from_millis(20);

#[derive(PartialEq)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub mode: Option<u32>,
}

/// A side is `None` where there is no file.
pub struct Rewrite {
    pub path: RelPath,
    pub before: Option<Image>,
    pub after: Option<Image>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// Unlike `modified`, no program can set this back.
    status_changed: Option<(i64, i64)>,
    inode: Option<u64>,
    mode: Option<u32>,
}

struct Entry {
    stamp: Stamp,
    was_young: bool,
    /// Its offset and length in the pack, unless it is past a limit.
    place: Option<(u64, usize)>,
}

/// What a command did to the project.
#[derive(Default)]
pub struct Comparison {
    /// The changes that undo can take back, in order of path.
    pub rewrites: Vec<Rewrite>,
    /// The changed files that are past a limit.
    pub too_large: Vec<RelPath>,
    /// The other files that undo must leave: ignored ones that are gone, and new ones that may
    /// hold the only copy of something that is gone.
    pub uncovered: Vec<RelPath>,
}

pub struct Backup {
    pack: File,
    end: u64,
    entries: HashMap<RelPath, Entry>,
    /// The sizes of the ignored files, which are not copied.
    ignored: Vec<(RelPath, u64)>,
    taken: SystemTime,
}

impl Backup {
    pub fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            pack: tempfile::tempfile_in(folder)?,
            end: 0,
            entries: HashMap::new(),
            ignored: Vec::new(),
            taken: SystemTime::now(),
        })
    }

    /// Copies what has changed since the last time.
    pub fn catch_up(&mut self, workspace: &Workspace) -> io::Result<()> {
        let mut old = std::mem::take(&mut self.entries);
        let live: u64 = old.values().filter_map(|entry| entry.place).map(|(_, length)| length as u64).sum();
        if self.end - live > MAX_PROJECT_BYTES / 4 {
            old.clear();
            self.end = 0;
        }
        for (path, metadata) in workspace.with_metadata() {
            let stamp = Stamp::of(&metadata);
            let entry = match old.remove(&path) {
                Some(entry) if entry.stands_for(stamp) => entry,
                _ => self.copy(workspace, &path, stamp)?,
            };
            self.entries.insert(path, entry);
        }
        self.ignored = workspace.ignored_files(|path| self.entries.contains_key(path));
        self.taken = SystemTime::now();
        Ok(())
    }

    /// What has changed since then.
    pub fn compare(&mut self, workspace: &Workspace) -> io::Result<Comparison> {
        let (mut rewrites, mut missed, mut total) = (Vec::new(), Vec::new(), 0);
        for (path, now) in self.suspects(workspace) {
            let old = self.entries.get(&path);
            let before = old.and_then(|old| Some((old.place?, old.stamp.mode)));
            let has_room = total < MAX_CHANGED_BYTES && rewrites.len() < MAX_CHANGED_FILES;
            let after = now.filter(|_| has_room).and_then(|stamp| image(workspace, &path, stamp));
            if !has_room || before.is_some() != old.is_some() || after.is_some() != now.is_some() {
                missed.extend((old.map(|old| old.stamp) != now).then_some(path));
                continue;
            }
            let before = before
                .map(|(place, mode)| self.stored(place).map(|bytes| Image { bytes, mode }))
                .transpose()?;
            if before != after {
                total += before.iter().chain(&after).map(|side| side.bytes.len()).sum::<usize>();
                rewrites.push(Rewrite { path, before, after });
            }
        }
        let mut comparison = Comparison { rewrites, too_large: missed, uncovered: Vec::new() };
        self.keep_possible_copies(&mut comparison, workspace);
        Ok(comparison)
    }

    /// If the command removed data that og has no copy of, a file that it made may be the only
    /// copy, as after `mv` or `gzip`. Undo must not delete or overwrite such a file.
    fn keep_possible_copies(&self, comparison: &mut Comparison, workspace: &Workspace) {
        if !comparison.rewrites.iter().any(Rewrite::may_be_a_copy) {
            return;
        }
        for (path, bytes) in &self.ignored {
            let now = fs::symlink_metadata(workspace.absolute(path));
            if !now.is_ok_and(|now| now.len() >= *bytes) {
                comparison.uncovered.push(path.clone());
            }
        }
        let lost_large_file = comparison.too_large.iter().any(|path| self.entries.contains_key(path));
        if lost_large_file || !comparison.uncovered.is_empty() {
            let copies = comparison.rewrites.extract_if(.., |rewrite| rewrite.may_be_a_copy());
            comparison.uncovered.extend(copies.map(|rewrite| rewrite.path));
        }
    }

    /// The files that the command may have changed, with their stamps if they are still there.
    fn suspects(&self, workspace: &Workspace) -> Vec<(RelPath, Option<Stamp>)> {
        let mut walked: HashMap<_, _> = workspace.with_metadata().collect();
        let mut suspects = Vec::new();
        for (path, entry) in &self.entries {
            // One that is now ignored has not gone.
            let unwalked = || fs::symlink_metadata(workspace.absolute(path)).ok().filter(Metadata::is_file);
            let now = walked.remove(path).or_else(unwalked).map(|metadata| Stamp::of(&metadata));
            suspects.extend(now.is_none_or(|now| !entry.stands_for(now)).then(|| (path.clone(), now)));
        }
        // Nor is one new that was ignored until now. Undo would delete it.
        let moved: HashSet<_> =
            suspects.iter().filter_map(|(path, _)| self.entries[path].stamp.inode).collect();
        for (path, metadata) in walked {
            let (stamp, born) = (Stamp::of(&metadata), metadata.created().or_else(|_| metadata.modified()));
            let is_new = born.is_ok_and(|born| born >= self.taken - FINE_TICK)
                || stamp.inode.is_some_and(|inode| moved.contains(&inode));
            suspects.extend(is_new.then_some((path, Some(stamp))));
        }
        suspects
            .retain(|(path, _)| !workspace.buffers.was_saved_since(&workspace.absolute(path), self.taken));
        suspects.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        suspects
    }

    fn copy(&mut self, workspace: &Workspace, path: &RelPath, stamp: Stamp) -> io::Result<Entry> {
        let was_young = stamp.modified.is_none_or(|modified| modified >= SystemTime::now() - COARSE_TICK);
        let mut entry = Entry { stamp, was_young, place: None };
        if let Some(Image { bytes, .. }) =
            (self.end < MAX_PROJECT_BYTES).then(|| image(workspace, path, stamp)).flatten()
        {
            self.pack.seek(SeekFrom::Start(self.end))?;
            self.pack.write_all(&bytes)?;
            entry.place = Some((self.end, bytes.len()));
            self.end += bytes.len() as u64;
        }
        Ok(entry)
    }

    fn stored(&self, (offset, length): (u64, usize)) -> io::Result<Vec<u8>> {
        let (mut pack, mut bytes) = (&self.pack, vec![0; length]);
        pack.seek(SeekFrom::Start(offset))?;
        pack.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Rewrite {
    /// Whether taking it back would remove bytes that the list of changes does not show as lines.
    fn may_be_a_copy(&self) -> bool {
        let Some(after) = &self.after else { return false };
        match &self.before {
            None => !after.bytes.is_empty(),
            Some(before) => before.bytes != after.bytes && str::from_utf8(&after.bytes).is_err(),
        }
    }
}

impl Entry {
    fn stands_for(&self, stamp: Stamp) -> bool {
        self.stamp == stamp && !self.was_young
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let stamp = Self {
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            status_changed: None,
            inode: None,
            mode: None,
        };
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            let status_changed = Some((metadata.ctime(), metadata.ctime_nsec()));
            Self { status_changed, inode: Some(metadata.ino()), mode: Some(metadata.mode() & 0o777), ..stamp }
        };
        stamp
    }
}

fn image(workspace: &Workspace, path: &RelPath, stamp: Stamp) -> Option<Image> {
    let bytes = (stamp.bytes <= MAX_FILE_BYTES).then(|| workspace.disk.bytes(path, stamp.bytes))?.ok()?;
    Some(Image { bytes, mode: stamp.mode })
}
