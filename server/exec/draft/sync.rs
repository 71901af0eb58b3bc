//! Brings a draft in line with the proposal, the buffers and the disk.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};

use super::{Draft, Known, PathMap, Refresh, SyncPoint, SyncedDraft};
use crate::exec::probe::is_out_of_space;
use crate::review::{FileVersion, StagedSnapshot};
use crate::workspace::{
    BufferSnapshot, ContentDigest, Disk, DiskChanges, FileBytes, FileStamp, RelPath, SourceTree,
};

/// How far the times on files may trail the clock. A file this young can change and keep its stamp.
pub const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Of a larger change, such as a checkout, a job hears of this many files. It sees them all.
const MAX_ANNOUNCED: usize = 50;

pub(super) struct OwnFile {
    /// What the draft has at the path.
    pub content: Option<Arc<FileBytes>>,
    pub digest: Option<ContentDigest>,
    /// Of its entry in the draft, by which a command's change is noticed.
    pub stamp: Option<FileStamp>,
    pub was_young: bool,
    /// A command may have changed it, unseen.
    is_doubtful: bool,
    /// What the content was worked out from. Empty if it must be worked out again.
    sources: Vec<Source>,
}

impl OwnFile {
    pub fn new(content: Option<FileBytes>, stamp: Option<FileStamp>) -> Self {
        let digest = content.as_ref().map(FileBytes::digest);
        let mut file = Self {
            content: content.map(Arc::new),
            digest,
            stamp,
            was_young: false,
            is_doubtful: false,
            sources: Vec::new(),
        };
        file.restamp(stamp);
        file
    }

    pub fn restamp(&mut self, stamp: Option<FileStamp>) {
        self.stamp = stamp;
        self.was_young = stamp.is_some_and(|stamp| stamp.changed_after(SystemTime::now() - CLOCK_TICK));
    }

    /// If its entry no longer has this stamp, the next sync writes it again.
    pub fn forget_unless(&mut self, stamp: Option<FileStamp>) {
        if self.stamp != stamp || self.was_young {
            self.is_doubtful = true;
            self.sources.clear();
        }
    }

    fn holds(&self, wanted: Option<&FileBytes>) -> bool {
        match (&self.content, wanted) {
            (Some(now), Some(wanted)) => {
                now.has_data_of(wanted) && (wanted.mode.is_none() || wanted.mode == now.mode)
            }
            (now, wanted) => now.is_none() && wanted.is_none(),
        }
    }
}

/// One file on disk, in the proposal and in the editor.
struct Source {
    disk: Option<FileStamp>,
    proposal: Option<FileVersion>,
    buffer: Option<Arc<BufferSnapshot>>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        let buffer = |source: &Self| source.buffer.as_ref().map(Arc::as_ptr);
        self.disk == other.disk && self.proposal == other.proposal && buffer(self) == buffer(other)
    }
}

/// Python and others know a text by its size and the second of its time, so no two may share both.
#[derive(Default)]
pub(super) struct RecentWrites {
    second: u64,
    sizes: HashSet<(RelPath, u64)>,
}

impl RecentWrites {
    fn note(&mut self, path: &RelPath, stamp: FileStamp) {
        let second = whole_seconds(stamp.modified());
        if second > self.second && second <= whole_seconds(SystemTime::now()) {
            *self = Self { second, sizes: HashSet::new() };
        }
        if second == self.second {
            self.sizes.insert((path.clone(), stamp.bytes));
        }
    }

    fn has(&self, path: &RelPath, content: &FileBytes) -> bool {
        self.second == whole_seconds(SystemTime::now())
            && self.sizes.contains(&(path.clone(), content.bytes.len() as u64))
    }
}

/// What a path is to hold.
struct Wanted {
    content: Option<FileBytes>,
    sources: Vec<Source>,
}

#[derive(Default)]
pub struct Synced {
    /// What commands see of each file that is open, or that the draft has a copy of.
    pub files: BTreeMap<RelPath, Option<ContentDigest>>,
    /// Those that the draft has a copy of, so that a write to the real one does not show.
    pub copied: BTreeSet<RelPath>,
    /// Why the draft does not show some files as accepting would leave them.
    pub problems: Vec<String>,
    /// For the user.
    pub warnings: Vec<String>,
}

impl SyncedDraft {
    pub fn sync(&mut self, staged: &StagedSnapshot) -> Result<Synced> {
        let Self { draft, watcher, known, .. } = self;
        let time = SystemTime::now();
        let changes =
            watcher.changes_since(known.last_sync.as_ref().map(|last| last.mark).unwrap_or_default());
        let disk = Arc::clone(draft.disk()?);
        let mut syncer = Syncer {
            paths: draft.paths(),
            draft: draft.as_mut(),
            disk,
            known,
            staged,
            tree: &watcher.tree,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        let wanted = syncer.refresh(&changes)?;
        syncer.write(wanted)?;
        let files = syncer.digests();
        let Syncer { problems, warnings, .. } = syncer;
        known.last_sync =
            Some(SyncPoint { time, mark: changes.until, base: staged.base.clone(), named: BTreeMap::new() });
        let copied = known.files.keys().filter_map(|path| path.relative_to(&watcher.tree.project)).collect();
        Ok(Synced { files, copied, problems, warnings })
    }
}

struct Syncer<'a> {
    draft: &'a mut dyn Draft,
    disk: Arc<Disk>,
    known: &'a mut Known,
    staged: &'a StagedSnapshot,
    tree: &'a SourceTree,
    paths: PathMap,
    problems: Vec<String>,
    warnings: Vec<String>,
}

impl Syncer<'_> {
    /// Has the draft show the real files as they are now. Gives the paths whose content may have changed.
    fn refresh(&mut self, changes: &DiskChanges) -> Result<BTreeMap<RelPath, Wanted>> {
        let unsaved = self.staged.base.unsaved();
        let own = self.staged.proposal.paths().chain(unsaved.keys());
        let mut paths: BTreeSet<_> = own.map(|path| self.tree.project.join(path.as_str())).collect();
        paths.extend(self.known.files.keys().cloned());
        let (old, new): (Vec<_>, Vec<_>) = changes
            .sources
            .iter()
            .filter(|path| FileStamp::at(&self.tree.absolute(path)).is_some())
            .partition(|path| self.looks_old(path));
        // The user's own build may miss such a change, so the draft's no longer speaks for it.
        self.known.may_differ |= old.iter().any(|path| !paths.contains(*path));
        // A job hears only of what is written in the draft.
        let announced = new.into_iter().take(if self.known.has_had_jobs { MAX_ANNOUNCED } else { 0 });
        let renewed = old.into_iter().chain(announced).cloned();
        paths.extend(renewed);

        let shown =
            changes.sources.iter().filter(|path| !paths.contains(*path) && self.tree.disk.exists(path));
        let is_own = |path: &RelPath| self.known.files.contains_key(path);
        let mut refresh = Refresh {
            is_own: &is_own,
            real: changes,
            shown: shown.cloned().collect(),
            dropped: BTreeSet::new(),
            has_jobs: self.known.has_had_jobs,
        };
        let mut wanted = BTreeMap::new();
        for path in &paths {
            let sources = self.sources(path);
            let is_known = self.known.files.get(path).is_some_and(|file| file.sources == sources);
            if is_known && !changes.sources.contains(path) {
                continue;
            }
            match self.content(path) {
                Ok(content) => {
                    if content.is_some() {
                        refresh.shown.extend(path.parents().next_back());
                    } else if self.tree.disk.is_plain_folder(path) {
                        refresh.shown.push(path.clone());
                    }
                    wanted.insert(path.clone(), Wanted { content, sources });
                }
                Err(problem) => {
                    self.problems.push(format!("{problem:#}"));
                    refresh.dropped.insert(path.clone());
                }
            }
        }
        let refreshed = self.draft.refresh(refresh)?;
        self.known.has_new_output |= refreshed.has_new_output;
        self.warnings = refreshed.warnings;
        for entry in refreshed.dropped {
            for path in paths.iter().filter(|path| path.below(&entry).is_some()) {
                self.known.files.remove(path);
                if let Ok(content) = self.content(path) {
                    wanted.insert(path.clone(), Wanted { content, sources: self.sources(path) });
                }
            }
        }
        Ok(wanted)
    }

    /// Whether a build in the draft would miss this change to a real file.
    fn looks_old(&self, path: &RelPath) -> bool {
        let stamp = FileStamp::at(&self.tree.absolute(path));
        stamp.zip(self.known.last_use).is_some_and(|(stamp, used)| stamp.modified() <= used)
    }

    fn sources(&self, path: &RelPath) -> Vec<Source> {
        let Some(path) = path.relative_to(&self.tree.project) else {
            return vec![Source {
                disk: FileStamp::of_entry(&self.tree.absolute(path)),
                proposal: None,
                buffer: None,
            }];
        };
        let StagedSnapshot { base, proposal, .. } = self.staged;
        let related =
            BTreeSet::from([&path, proposal.origin(&path), proposal.destination(&path).unwrap_or(&path)]);
        let source = |path: &RelPath| Source {
            disk: FileStamp::of_entry(&base.absolute(path)),
            proposal: proposal.version_of(path),
            buffer: base.buffer(path).map(|buffer| Arc::clone(buffer.now())),
        };
        related.into_iter().map(source).collect()
    }

    fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        let Some(in_project) = path.relative_to(&self.tree.project) else {
            return self.tree.disk.content(path);
        };
        self.staged.content(&in_project)
    }

    /// A secret has a cover over it, or is only in a buffer. Git's own files are not the draft's to change.
    fn is_withheld(&self, path: &RelPath) -> bool {
        let in_project = path.relative_to(&self.tree.project).unwrap_or_default();
        let base = &self.staged.base;
        let is_unsaved_secret = base.is_open(&in_project)
            && base.file_or_blank(&in_project).text.is_some_and(|text| base.is_secret(&in_project, &text));
        is_unsaved_secret || self.draft.hides(path)
    }

    fn write(&mut self, mut wanted: BTreeMap<RelPath, Wanted>) -> Result<()> {
        let has_new_output = std::mem::take(&mut self.known.has_new_output);
        let mut removals = Vec::new();
        let mut writes = Vec::new();
        wanted.retain(|path, _| !self.is_withheld(path));
        for (path, wanted) in wanted {
            if self.known.files.get(&path).is_some_and(|file| file.is_doubtful) {
                let (content, stamp) = (self.read(&path), self.draft.stamp(&path));
                self.known.files.remove(&path);
                if stamp.is_some() {
                    self.known.files.insert(path.clone(), OwnFile::new(content, stamp));
                }
            }
            match self.known.files.get_mut(&path) {
                Some(file) if file.holds(wanted.content.as_ref()) => file.sources = wanted.sources,
                _ if wanted.content.is_none() => removals.push((path, wanted)),
                _ => writes.push((path, wanted)),
            }
        }
        let time = self.unused_time(&writes, has_new_output);
        if has_new_output {
            self.renew_times(time);
        }
        let mut written = Vec::new();
        for (path, wanted) in removals.into_iter().chain(writes) {
            written.push(path.clone());
            let made = match &wanted.content {
                Some(content) => self.put(&path, content, time),
                None => self.remove(&path),
            };
            let mut file = OwnFile::new(self.read(&path), self.draft.stamp(&path));
            match made {
                Ok(()) => file.sources = wanted.sources,
                Err(error) if is_out_of_space(&error) => return Err(error.context("the disk is full")),
                Err(error) => self.problems.push(format!("{error:#}")),
            }
            self.known.files.insert(path, file);
        }
        self.draft.note_writes(&written);
        Ok(())
    }

    /// A link is given with the real path that it stands for.
    fn read(&self, path: &RelPath) -> Option<FileBytes> {
        let content = self.disk.content(path).ok()??;
        Some(if content.is_link { self.paths.content_to_real(content) } else { content })
    }

    /// Waits for the next second if that is needed to tell a new text from an old one. With
    /// `renews_all`, every file of the draft is about to get the time.
    fn unused_time(&mut self, writes: &[(RelPath, Wanted)], renews_all: bool) -> SystemTime {
        let mut texts: Vec<_> = writes.iter().map(|(path, wanted)| (path, wanted.content.as_ref())).collect();
        if renews_all {
            texts.extend(self.known.files.iter().map(|(path, file)| (path, file.content.as_deref())));
        }
        let mut must_wait = false;
        for (path, content) in texts {
            for stamp in
                [self.draft.stamp(path), FileStamp::at(&self.tree.absolute(path))].into_iter().flatten()
            {
                self.known.recent_writes.note(path, stamp);
            }
            must_wait |= content.is_some_and(|content| self.known.recent_writes.has(path, content));
        }
        if must_wait {
            let past = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
            std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(past.into()));
        }
        SystemTime::now()
    }

    fn renew_times(&mut self, time: SystemTime) {
        for (path, file) in &mut self.known.files {
            if file.content.as_ref().is_some_and(|content| !content.is_link)
                && self.disk.set_modified(path, time).is_ok()
            {
                file.restamp(self.draft.stamp(path));
            }
        }
    }

    fn put(&self, path: &RelPath, content: &FileBytes, time: SystemTime) -> Result<()> {
        let draft = &self.disk;
        if let Some(parent) = draft.blocking_parent(path) {
            bail!("{path} cannot be made, because {parent} is not a folder");
        }
        if draft.is_plain_folder(path) {
            draft.remove_empty_folders(path);
        }
        match str::from_utf8(&content.bytes).ok().filter(|_| content.is_link) {
            Some(target) => {
                let bytes = self.paths.to_draft(target).into_owned().into_bytes();
                draft.rewrite(path, &FileBytes { bytes, ..content.clone() })?;
            }
            None => draft.rewrite(path, content)?,
        }
        if !content.is_link {
            draft.set_modified(path, time)?;
        }
        Ok(())
    }

    /// The folders that only this file needed go with it.
    fn remove(&self, path: &RelPath) -> Result<()> {
        let draft = &self.disk;
        if draft.blocking_parent(path).is_some() || !draft.exists(path) || draft.is_plain_folder(path) {
            return Ok(());
        }
        draft.delete(path)?;
        let proposed = path.relative_to(&self.tree.project).and_then(|path| self.staged.proposal.file(&path));
        let folder = proposed.and_then(|file| file.removal.as_ref()?.folder.as_ref());
        let folder = folder.map(|folder| self.tree.project.join(folder.as_str()));
        for parent in path.parents().rev() {
            let is_removed = folder.as_ref().is_some_and(|folder| parent.below(folder).is_some());
            if (self.tree.disk.is_plain_folder(&parent) && !is_removed) || !draft.remove_folder(&parent) {
                break;
            }
        }
        Ok(())
    }

    fn digests(&self) -> BTreeMap<RelPath, Option<ContentDigest>> {
        let mut digests = BTreeMap::new();
        for (path, file) in &self.known.files {
            digests.extend(path.relative_to(&self.tree.project).map(|path| (path, file.digest)));
        }
        for path in self.staged.base.open_paths() {
            if !digests.contains_key(path)
                && let Ok(content) = self.staged.base.content(path)
            {
                digests.insert(path.clone(), content.as_ref().map(FileBytes::digest));
            }
        }
        digests
    }
}

fn whole_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
