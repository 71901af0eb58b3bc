//! Reads from a draft what commands have changed.

use std::collections::HashSet;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::sync::{CLOCK_TICK, OwnFile};
use super::{PLACEHOLDER, Stopped, SyncedDraft, Touched, check_count};
use crate::review::CommandChanges;
use crate::text;
use crate::workspace::{Disk, DiskChange, FileBytes, FileStamp, RelPath, git};

const MAX_BYTES: usize = 256 << 20;
const MAX_COMPARED_PATHS: usize = 30_000;
const MAX_REMEMBERED_FILES: usize = 200;
const MAX_REMEMBERED_BYTES: u64 = 1 << 20;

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
    /// Each file that has moved to an ignored path, with that path.
    pub moved_to_ignored: Vec<(RelPath, RelPath)>,
}

impl SyncedDraft {
    /// The next [`Self::sync`] takes out again whatever of it has not been staged by then.
    pub fn collect(&mut self, has_jobs: bool) -> Result<Collected, Stopped> {
        self.known.last_use = Some(SystemTime::now());
        self.known.has_had_jobs = has_jobs;
        self.draft.note_end();
        let touched = self.draft.touched(&|path| self.known.files.contains_key(path));
        let collected = touched.and_then(|touched| self.read_changes(touched).map_err(Stopped::TooLarge));
        collected.inspect_err(|_| self.reset())
    }

    fn read_changes(&mut self, touched: Touched) -> Result<Collected> {
        let Touched { files: mut touched, ignored, removed_folders, mut unkept } = touched;
        let (watcher, disk) = (self.watcher.clone(), self.draft.disk()?.clone());
        let (tree, paths) = (&watcher.tree, self.draft.paths());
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
        let mut overtaken_deletions = Vec::new();
        for path in touched {
            let stamp = self.draft.stamp(&path);
            let found = disk.content(&path)?;
            let after = found.clone().map(|content| paths.content_to_real(content));
            // If a text names the draft's own path, the next sync puts the real one there.
            let held = found.filter(|content| !content.is_link).or_else(|| after.clone());
            // It may have been moved, before the save or after it.
            let is_overtaken_deletion =
                after.is_none() && self.was_saved_meanwhile(&path) && tree.disk.exists(&path);
            let before = match self.known.files.get_mut(&path) {
                Some(file) if file.content.as_deref() == held.as_ref() => {
                    file.restamp(stamp);
                    continue;
                }
                Some(file) => {
                    Some(file.content.as_deref().map(|before| paths.content_to_real(before.clone())))
                }
                None if is_overtaken_deletion => {
                    overtaken_deletions.push(path.clone());
                    None
                }
                None => self.real_content_at_sync(&path)?,
            };
            bytes += before.iter().flatten().chain(&after).map(|side| side.bytes.len()).sum::<usize>();
            ensure!(bytes <= MAX_BYTES, "the changed files are over the {} MiB limit", MAX_BYTES >> 20);
            self.known.files.insert(path.clone(), OwnFile::new(held, stamp));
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
        for path in overtaken_deletions {
            self.pair_overtaken_deletion(&path, &mut collected)?;
        }
        self.keep_moves_to_ignored(&mut collected, &disk)?;
        check_count(collected.changes.files.len())?;
        for change in &collected.changes.files {
            let has_placeholder = |side: &Option<FileBytes>| {
                side.as_ref().is_some_and(|side| side.bytes.starts_with(PLACEHOLDER.as_bytes()))
            };
            if has_placeholder(&change.after) && !has_placeholder(&change.before) {
                collected.copied_secret = Some(change.path.clone());
            }
        }
        let removed_folders = removed_folders.iter().filter_map(|folder| folder.relative_to(&tree.project));
        collected.changes.removed_folders = removed_folders.collect();
        Ok(collected)
    }

    /// A file that the user saved while a command moved it is still moved, with their save.
    fn pair_overtaken_deletion(&self, path: &RelPath, collected: &mut Collected) -> Result<()> {
        let tree = &self.watcher.tree;
        let Some(in_project) = path.relative_to(&tree.project) else { return Ok(()) };
        let versions = [tree.disk.content(path)?, self.real_content_at_sync(path)?.flatten()];
        let created = collected.changes.files.iter().filter(|change| change.before.is_none());
        let is_same = |change: &&DiskChange| {
            versions
                .iter()
                .flatten()
                .any(|version| change.after.as_ref().is_some_and(|after| after.has_data_of(version)))
        };
        let moved = created
            .clone()
            .find(is_same)
            .or_else(|| created.clone().find(|change| change.path.name() == path.name()));
        if let Some(before) = moved.map(|change| change.after.clone()) {
            collected.overtaken.retain(|other| *other != in_project);
            collected.changes.files.push(DiskChange { path: in_project, before, after: None });
        }
        Ok(())
    }

    /// A move to an ignored path is proposed whole, or else accepting it would lose the file.
    fn keep_moves_to_ignored(&mut self, collected: &mut Collected, disk: &Disk) -> Result<()> {
        let files = &mut collected.changes.files;
        let created: HashSet<_> = files
            .iter()
            .filter(|change| change.before.is_none())
            .filter_map(|change| Some(change.after.as_ref()?.digest()))
            .collect();
        let mut deleted: Vec<_> = files
            .iter()
            .filter(|change| change.after.is_none())
            .filter_map(|change| Some((change.path.clone(), change.before.clone()?)))
            .collect();
        deleted.retain(|(_, content)| !created.contains(&content.digest()));
        let project = self.watcher.tree.project.clone();
        for path in if deleted.is_empty() { Vec::new() } else { self.new_ignored_files(disk) } {
            let Some(in_project) = path.relative_to(&project) else { continue };
            let size = disk.metadata(&path).map(|file| file.len());
            let after = if deleted.iter().any(|(_, old)| size == Some(old.bytes.len() as u64)) {
                disk.content(&path)?
            } else {
                None
            };
            let is_copy = |(old, content): &(RelPath, FileBytes)| {
                after.as_ref().is_some_and(|after| after.has_data_of(content))
                    && (!content.bytes.is_empty() || old.name() == path.name())
            };
            let is_named_after = |(old, _): &(RelPath, FileBytes)| {
                in_project.as_str().strip_prefix(old.as_str()).is_some_and(|rest| rest.starts_with('.'))
            };
            if let Some(index) =
                deleted.iter().position(is_copy).or_else(|| deleted.iter().position(is_named_after))
            {
                let after = disk.content(&path)?;
                self.known.files.insert(path.clone(), OwnFile::new(after.clone(), self.draft.stamp(&path)));
                collected.moved_to_ignored.push((deleted.swap_remove(index).0, in_project.clone()));
                files.push(DiskChange {
                    path: in_project,
                    before: self.watcher.tree.disk.content(&path)?,
                    after,
                });
            }
        }
        Ok(())
    }

    /// The ignored files that the last command has written.
    fn new_ignored_files(&self, disk: &Disk) -> Vec<RelPath> {
        let Some(sync) = &self.known.last_sync else { return Vec::new() };
        let (mut files, mut pending) = (Vec::new(), self.known.ignored.clone());
        for _ in 0..MAX_COMPARED_PATHS {
            let Some(path) = pending.pop() else { break };
            let Some(stamp) =
                self.draft.stamp(&path).filter(|_| !["node_modules", "__pycache__"].contains(&path.name()))
            else {
                continue;
            };
            if disk.is_plain_folder(&path) {
                pending.extend(
                    disk.list(&path)
                        .unwrap_or_default()
                        .iter()
                        .map(|name| path.join(name.trim_end_matches('/'))),
                );
            } else if stamp.changed_after(sync.time - CLOCK_TICK) && disk.exists(&path) {
                let real = FileStamp::at(&self.watcher.tree.absolute(&path));
                if real.is_none_or(|real| (real.bytes, real.modified()) != (stamp.bytes, stamp.modified())) {
                    files.push(path);
                }
            }
        }
        files
    }

    /// Keeps the text of the real files that a command names, in case the user saves one meanwhile.
    pub fn remember_named(&mut self, words: &[String]) {
        let tree = &self.watcher.tree;
        let Some(sync) = &mut self.known.last_sync else { return };
        let project = tree.absolute(&tree.project);
        for word in words.iter().take(MAX_REMEMBERED_FILES) {
            if let Some(path) = dunce::canonicalize(project.join(word))
                .ok()
                .and_then(|real| RelPath::within(&tree.root, &real))
                && tree
                    .disk
                    .metadata(&path)
                    .is_some_and(|file| file.is_file() && file.len() <= MAX_REMEMBERED_BYTES)
                && let Ok(Some(content)) = tree.disk.content(&path)
            {
                sync.named.insert(path, content);
            }
        }
    }

    fn was_saved_meanwhile(&self, path: &RelPath) -> bool {
        let Some(sync) = &self.known.last_sync else { return false };
        // The stamp tells too, in case the watcher has lost events.
        let stamp = FileStamp::of_entry(&self.watcher.tree.absolute(path));
        self.watcher.has_changed_since(path, sync.mark)
            || (stamp.is_some_and(|stamp| stamp.changed_after(sync.time))
                && !self.watcher.tree.disk.is_plain_folder(path))
    }

    /// What a command found at a path that the draft had no copy of. `None` if that cannot be known.
    fn real_content_at_sync(&self, path: &RelPath) -> Result<Option<Option<FileBytes>>> {
        let tree = &self.watcher.tree;
        let now = tree.disk.content(path)?;
        let Some(sync) = self.known.last_sync.as_ref().filter(|_| self.was_saved_meanwhile(path)) else {
            return Ok(Some(now));
        };
        if let Some(named) = sync.named.get(path) {
            return Ok(Some(Some(named.clone())));
        }
        // The buffer was clean then, or the draft would have had a copy.
        let buffer = path.relative_to(&tree.project).and_then(|path| sync.base.buffer(&path).cloned());
        let attributes = now.as_ref().and_then(FileBytes::as_text).map(|(_, attributes)| attributes);
        // An earlier version does as well for a merge, since both sides then have the changes since.
        let in_index = || git(&tree.root, &["show", &format!(":./{path}")]).ok();
        let text = buffer.map(|buffer| buffer.now().rope.to_string()).or_else(in_index);
        Ok(text
            .zip(attributes)
            .map(|(text, attributes)| Some(FileBytes::of_text(text::without_bom(&text), attributes))))
    }
}
