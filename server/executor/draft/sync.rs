//! Brings the draft's layer in line with the proposal, the buffers and the disk.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};

use super::{Draft, Layer, Mounted, NOT_MOUNTED, SyncPoint, is_opaque};
use crate::review::{CheckedText, FileVersion, StagedSnapshot};
use crate::workspace::{
    BufferSnapshot, ContentDigest, Disk, DiskChanges, FileBytes, FileStamp, RelPath, SourceTree,
};

/// How far the times on files may trail the clock. A file this young can change and keep its stamp.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(20);

pub(super) struct LayerFile {
    /// What the draft has at the path.
    pub content: Option<Arc<FileBytes>>,
    pub digest: Option<ContentDigest>,
    /// Of its entry in the layer, by which a command's change is noticed.
    pub stamp: Option<FileStamp>,
    pub was_young: bool,
    /// What the content was worked out from. Empty if it must be worked out again.
    sources: Vec<Source>,
}

impl LayerFile {
    pub fn new(content: Option<FileBytes>, stamp: Option<FileStamp>) -> Self {
        let digest = content.as_ref().map(FileBytes::digest);
        let mut file =
            Self { content: content.map(Arc::new), digest, stamp, was_young: false, sources: Vec::new() };
        file.restamp(stamp);
        file
    }

    pub fn restamp(&mut self, stamp: Option<FileStamp>) {
        self.stamp = stamp;
        self.was_young = stamp.is_some_and(|stamp| stamp.changed_after(SystemTime::now() - CLOCK_TICK));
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

pub struct Synced {
    pub text: CheckedText,
    /// Why the draft does not show some files as accepting would leave them.
    pub problems: Vec<String>,
}

impl Draft {
    pub fn sync(&mut self, staged: &StagedSnapshot) -> Result<Synced> {
        let Self { mount, layer, cover_files, folders, .. } = self;
        let mount = mount.as_mut().context(NOT_MOUNTED)?;
        let watcher = Arc::clone(&mount.watcher);
        let time = SystemTime::now();
        let changes =
            watcher.changes_since(layer.last_sync.as_ref().map(|last| last.mark).unwrap_or_default());
        let mut syncer = Syncer { mount, layer, staged, tree: &watcher.tree, problems: Vec::new() };
        let wanted = syncer.find_wanted(&changes)?;

        let covers = cover_files.covers(&watcher, folders)?;
        // A cover pins the folders above it, so it must come off for a new one of those to show.
        let mut unmoved = covers.clone();
        unmoved.retain(|path, _| {
            let in_tree = RelPath::within(&watcher.tree.root, path).unwrap_or_default();
            !in_tree.parents().any(|parent| changes.sources.contains(&parent))
        });
        if unmoved != covers {
            syncer.mount.holder.refresh(&unmoved)?;
        }
        syncer.mount.holder.refresh(&covers)?;
        syncer.mount.covers = covers;

        syncer.write(wanted, changes.has_new_output)?;
        let text = CheckedText { files: syncer.digests(), since: changes.until };
        let problems = syncer.problems;
        layer.last_sync = Some(SyncPoint { time, mark: changes.until, base: staged.base.clone() });
        Ok(Synced { text, problems })
    }
}

struct Syncer<'a> {
    mount: &'a mut Mounted,
    layer: &'a mut Layer,
    staged: &'a StagedSnapshot,
    tree: &'a SourceTree,
    problems: Vec<String>,
}

impl Syncer<'_> {
    /// Works out the paths whose content may have changed. It takes out of the layer whatever
    /// would hide them, so a refresh is due afterwards.
    fn find_wanted(&mut self, changes: &DiskChanges) -> Result<BTreeMap<RelPath, Wanted>> {
        let unsaved = self.staged.base.unsaved();
        let own = self.staged.proposal.paths().chain(unsaved.keys());
        let mut paths: BTreeSet<_> = own.map(|path| self.tree.project.join(path.as_str())).collect();
        paths.extend(self.layer.files.keys().cloned());
        paths.extend(changes.sources.iter().filter(|path| self.needs_new_time(path)).cloned());

        let mut hiding = BTreeSet::new();
        for path in
            changes.sources.iter().filter(|path| !paths.contains(*path) && self.tree.disk.exists(path))
        {
            hiding.extend(self.hiding_entry(path));
        }
        hiding.extend(self.outdated_output(changes));
        let mut wanted = BTreeMap::new();
        for path in &paths {
            let sources = self.sources(path);
            let is_known = self.layer.files.get(path).is_some_and(|file| file.sources == sources);
            if is_known && !changes.sources.contains(path) {
                continue;
            }
            match self.content(path) {
                Ok(content) => {
                    if content.is_some() || self.tree.disk.is_plain_folder(path) {
                        hiding.extend(
                            self.hiding_entry(path).filter(|entry| entry != path || content.is_none()),
                        );
                    }
                    wanted.insert(path.clone(), Wanted { content, sources });
                }
                Err(problem) => {
                    self.problems.push(format!("{problem:#}"));
                    hiding.insert(path.clone());
                }
            }
        }
        for entry in hiding {
            Disk::open(&self.mount.layer_folder)?
                .remove_all(&entry)
                .with_context(|| format!("cannot reset {entry} in the draft"))?;
            for path in paths.iter().filter(|path| path.below(&entry).is_some()) {
                self.layer.files.remove(path);
                if let Ok(content) = self.content(path) {
                    wanted.insert(path.clone(), Wanted { content, sources: self.sources(path) });
                }
            }
        }
        Ok(wanted)
    }

    /// The ignored entries of the layer that the real folder has since overtaken, as after a real
    /// install. The later write wins, as it would if the two shared one folder.
    fn outdated_output(&self, changes: &DiskChanges) -> Vec<RelPath> {
        let mut outdated = Vec::new();
        for path in &changes.outputs {
            if !self.layer.ignored.iter().any(|top| path.below(top).is_some()) {
                continue;
            }
            if let Some(entry) = self.hiding_entry(path) {
                outdated.push(entry);
            } else if self.mount.layer_folder.join(path.as_path()).symlink_metadata().is_ok() {
                outdated.push(path.clone());
            }
        }
        outdated
    }

    /// Whether a build in the draft would miss this change to a real file, or a job would not hear of it.
    fn needs_new_time(&self, path: &RelPath) -> bool {
        let Some(stamp) = FileStamp::at(&self.tree.absolute(path)) else { return false };
        self.layer.has_had_jobs || self.layer.last_use.is_some_and(|used| stamp.modified() <= used)
    }

    /// The entry of the layer, at or above `path`, that hides a whole real folder.
    fn hiding_entry(&self, path: &RelPath) -> Option<RelPath> {
        for part in path.parents().chain([path.clone()]) {
            let entry = self.mount.layer_folder.join(part.as_path());
            let is_folder = entry.symlink_metadata().ok()?.is_dir();
            if (!is_folder || is_opaque(&entry)) && self.tree.disk.is_plain_folder(&part) {
                return Some(part);
            }
        }
        None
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
        is_unsaved_secret
            || self.tree.absolute(path).ancestors().any(|part| self.mount.covers.contains_key(part))
    }

    /// `has_new_output` says that the user has built the real text, whose output now looks newer
    /// than what the draft has.
    fn write(&mut self, mut wanted: BTreeMap<RelPath, Wanted>, has_new_output: bool) -> Result<()> {
        let mut removals = Vec::new();
        let mut writes = Vec::new();
        wanted.retain(|path, _| !self.is_withheld(path));
        for (path, wanted) in wanted {
            match self.layer.files.get_mut(&path) {
                Some(file) if file.holds(wanted.content.as_ref()) => file.sources = wanted.sources,
                _ if wanted.content.is_none() => removals.push((path, wanted)),
                _ => writes.push((path, wanted)),
            }
        }
        let time = self.unused_time(&writes, has_new_output);
        if has_new_output {
            self.renew_times(time);
        }
        for (path, wanted) in removals.into_iter().chain(writes) {
            let made = match &wanted.content {
                Some(content) => self.put(&path, content, time),
                None => self.remove(&path),
            };
            let content = self.mount.disk.content(&path).unwrap_or_default();
            let mut file = LayerFile::new(content, self.stamp(&path));
            match made {
                Ok(()) => file.sources = wanted.sources,
                Err(error) if is_disk_full(&error) => return Err(error.context("the disk is full")),
                Err(error) => self.problems.push(format!("{error:#}")),
            }
            self.layer.files.insert(path, file);
        }
        Ok(())
    }

    /// Waits for the next second if that is needed to tell a new text from an old one. With
    /// `renews_all`, every file of the layer is about to get the time.
    fn unused_time(&mut self, writes: &[(RelPath, Wanted)], renews_all: bool) -> SystemTime {
        let mut texts: Vec<_> = writes.iter().map(|(path, wanted)| (path, wanted.content.as_ref())).collect();
        if renews_all {
            texts.extend(self.layer.files.iter().map(|(path, file)| (path, file.content.as_deref())));
        }
        let mut must_wait = false;
        for (path, content) in texts {
            for stamp in [self.stamp(path), FileStamp::at(&self.tree.absolute(path))].into_iter().flatten() {
                self.layer.recent_writes.note(path, stamp);
            }
            must_wait |= content.is_some_and(|content| self.layer.recent_writes.has(path, content));
        }
        if must_wait {
            let past = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
            std::thread::sleep(Duration::from_secs(1) - Duration::from_nanos(past.into()));
        }
        SystemTime::now()
    }

    fn renew_times(&mut self, time: SystemTime) {
        for (path, file) in &mut self.layer.files {
            if file.content.as_ref().is_some_and(|content| !content.is_link)
                && self.mount.disk.set_modified(path, time).is_ok()
            {
                file.restamp(FileStamp::of_entry(&self.mount.layer_folder.join(path.as_path())));
            }
        }
    }

    fn put(&self, path: &RelPath, content: &FileBytes, time: SystemTime) -> Result<()> {
        let draft = &self.mount.disk;
        if let Some(parent) = draft.blocking_parent(path) {
            bail!("{path} cannot be made, because {parent} is not a folder");
        }
        if draft.is_plain_folder(path) {
            draft.remove_empty_folders(path);
        }
        draft.rewrite(path, content)?;
        if !content.is_link {
            draft.set_modified(path, time)?;
        }
        Ok(())
    }

    /// The folders that only this file needed go with it.
    fn remove(&self, path: &RelPath) -> Result<()> {
        let draft = &self.mount.disk;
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

    fn stamp(&self, path: &RelPath) -> Option<FileStamp> {
        FileStamp::of_entry(&self.mount.layer_folder.join(path.as_path()))
    }

    fn digests(&self) -> BTreeMap<RelPath, Option<ContentDigest>> {
        let mut digests = BTreeMap::new();
        for (path, file) in &self.layer.files {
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

fn is_disk_full(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::StorageFull)
}

fn whole_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
