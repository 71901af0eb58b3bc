//! Reads from a draft what commands have changed.

use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::sync::OwnFile;
use super::{PLACEHOLDER, Stopped, SyncedDraft, Touched, check_count};
use crate::review::CommandChanges;
use crate::workspace::{Disk, DiskChange, FileBytes, FileStamp, RelPath};

const MAX_BYTES: usize = 256 << 20;
const MAX_NAMED_MOVES: usize = 5;
const MAX_COMPARED_PATHS: usize = 50;

#[derive(Default)]
pub struct Collected {
    /// With paths from the project's root.
    pub changes: CommandChanges,
    /// The files that the user saved while the command ran, so that what it found there is unknown.
    pub overtaken: Vec<RelPath>,
    /// The changed sources that lie above the project.
    pub outside: Vec<RelPath>,
    /// What no hunk can hold: a repository, or a name that is not Unicode.
    pub unkept: Vec<String>,
    /// A file that got what the draft shows in place of a secret.
    pub copied_secret: Option<RelPath>,
    /// Each deleted file that seems to live on under an ignored path, with that path.
    pub moved_to_ignored: Vec<(RelPath, RelPath)>,
}

impl SyncedDraft {
    /// The next [`Self::sync`] takes out again whatever of it has not been staged by then.
    pub fn collect(&mut self, has_jobs: bool) -> Result<Collected, Stopped> {
        self.known.last_use = Some(SystemTime::now());
        self.known.has_had_jobs = has_jobs;
        let touched = self.draft.touched(&|path| self.known.files.contains_key(path));
        let collected = touched.and_then(|touched| self.read_changes(touched).map_err(Stopped::TooLarge));
        collected.inspect_err(|_| self.reset())
    }

    fn read_changes(&mut self, touched: Touched) -> Result<Collected> {
        let Touched { files: mut touched, ignored, removed_folders, mut unkept } = touched;
        let (watcher, disk) = (self.watcher.clone(), self.draft.disk()?.clone());
        let tree = &watcher.tree;
        for (path, file) in &self.known.files {
            if file.was_young || self.draft.stamp(path) != file.stamp {
                touched.insert(path.clone());
            }
        }
        touched.retain(|path| !self.draft.hides(path));
        self.known.ignored = ignored;
        unkept.retain(|name| !self.known.reported.contains(name));
        self.known.reported.extend(unkept.clone());

        let mut collected = Collected { unkept, ..Collected::default() };
        let mut bytes = 0;
        for path in touched {
            let stamp = self.draft.stamp(&path);
            let after = disk.content(&path)?;
            let before = match self.known.files.get_mut(&path) {
                Some(file) if file.content.as_deref() == after.as_ref() => {
                    file.restamp(stamp);
                    continue;
                }
                Some(file) => Some(file.content.as_deref().cloned()),
                None => self.real_content_at_sync(&path)?,
            };
            bytes += before.iter().flatten().chain(&after).map(|side| side.bytes.len()).sum::<usize>();
            ensure!(bytes <= MAX_BYTES, "the changed files are over the {} MiB limit", MAX_BYTES >> 20);
            self.known.files.insert(path.clone(), OwnFile::new(after.clone(), stamp));
            match (path.relative_to(&tree.project), before) {
                (_, Some(before)) if before == after => {}
                (None, _) => collected.outside.push(path),
                (Some(path), Some(before)) => {
                    collected.changes.files.push(DiskChange { path, before, after })
                }
                (Some(in_project), None) if tree.disk.content(&path)? != after => {
                    collected.overtaken.push(in_project)
                }
                (Some(_), None) => {}
            }
        }
        check_count(collected.changes.files.len())?;
        for change in &collected.changes.files {
            let has_placeholder = |side: &Option<FileBytes>| {
                side.as_ref().is_some_and(|side| side.bytes.starts_with(PLACEHOLDER.as_bytes()))
            };
            if has_placeholder(&change.after) && !has_placeholder(&change.before) {
                collected.copied_secret = Some(change.path.clone());
            }
            if collected.moved_to_ignored.len() < MAX_NAMED_MOVES
                && let Some(ignored) = self.ignored_copy_of(change, &disk)
            {
                collected.moved_to_ignored.push((change.path.clone(), ignored));
            }
        }
        let removed_folders = removed_folders.iter().filter_map(|folder| folder.relative_to(&tree.project));
        collected.changes.removed_folders = removed_folders.collect();
        Ok(collected)
    }

    /// Where a deleted file has gone, as after `mv a a.local`, `gzip a` or `mv a build/`.
    fn ignored_copy_of(&self, change: &DiskChange, disk: &Disk) -> Option<RelPath> {
        let (Some(before), None) = (&change.before, &change.after) else { return None };
        let name = change.path.name();
        let is_copy = |path: &RelPath| {
            let has_size = disk.metadata(path).is_some_and(|file| file.len() == before.bytes.len() as u64);
            has_size && disk.content(path).is_ok_and(|file| file.is_some_and(|file| file.has_data_of(before)))
        };
        for top in self.known.ignored.iter().take(MAX_COMPARED_PATHS) {
            let is_named_after = top.name().strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
            if is_copy(top) || is_copy(&top.join(name)) || (is_named_after && disk.exists(top)) {
                return Some(top.clone());
            }
        }
        None
    }

    /// What a command found at a path that the draft had no copy of. `None` if that cannot be known.
    fn real_content_at_sync(&self, path: &RelPath) -> Result<Option<Option<FileBytes>>> {
        let tree = &self.watcher.tree;
        let now = tree.disk.content(path)?;
        let Some(sync) = &self.known.last_sync else { return Ok(Some(now)) };
        // The stamp tells too, in case the watcher has lost events.
        let is_newer =
            FileStamp::of_entry(&tree.absolute(path)).is_some_and(|stamp| stamp.changed_after(sync.time));
        let has_changed = self.watcher.has_changed_since(path, sync.mark) || (is_newer && now.is_some());
        if !has_changed {
            return Ok(Some(now));
        }
        // The buffer was clean then, or the draft would have had a copy.
        let buffer = path.relative_to(&tree.project).and_then(|path| sync.base.buffer(&path).cloned());
        let attributes = now.as_ref().and_then(FileBytes::as_text).map(|(_, attributes)| attributes);
        Ok(buffer
            .zip(attributes)
            .map(|(buffer, attributes)| Some(FileBytes::of_text(&buffer.now().rope.to_string(), attributes))))
    }
}
