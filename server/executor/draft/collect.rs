//! Reads from the draft's layer what commands have changed.

use std::collections::BTreeSet;
use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::covers::PLACEHOLDER;
use super::sync::{CLOCK_TICK, LayerFile};
use super::{Draft, Layer, Mounted, NOT_MOUNTED, is_opaque};
use crate::review::CommandChanges;
use crate::shell::namespace::Resource;
use crate::workspace::{DiskChange, FileBytes, FileStamp, IgnoreRules, RelPath};

/// For one command. Nobody could review more, and all of it goes into the conversation.
const MAX_FILES: usize = 10_000;
const MAX_BYTES: usize = 256 << 20;
const MAX_NAMED_MOVES: usize = 5;
const MAX_COMPARED_PATHS: usize = 50;

pub enum Outcome {
    Collected(Collected),
    /// The draft's processes were ended, and it starts anew from the proposal.
    Stopped(Option<Resource>),
    /// The same, because the changes are past this limit.
    TooLarge(String),
}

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

impl Draft {
    /// Whether the last command wrote any ignored file. This walks the draft's own output.
    pub fn has_new_output(&self) -> bool {
        let (Some(mount), Some(sync)) = (&self.mount, &self.layer.last_sync) else { return false };
        let is_new = |entry: ignore::DirEntry| {
            FileStamp::of_entry(entry.path()).is_some_and(|stamp| stamp.changed_after(sync.time - CLOCK_TICK))
        };
        self.layer.ignored.iter().any(|top| {
            let mut walk = ignore::WalkBuilder::new(mount.layer_folder.join(top.as_path()));
            walk.standard_filters(false).build().flatten().any(is_new)
        })
    }

    /// The next [`Self::sync`] takes out again whatever of it has not been staged by then.
    pub fn collect(&mut self, has_jobs: bool) -> Result<Outcome> {
        let mount = self.mount.as_mut().context(NOT_MOUNTED)?;
        if !mount.holder.is_alive() {
            return Ok(Outcome::Stopped(self.reset()));
        }
        self.layer.last_use = Some(SystemTime::now());
        self.layer.has_had_jobs = has_jobs;
        match collect(mount, &mut self.layer) {
            Ok(collected) => Ok(Outcome::Collected(collected)),
            Err(limit) => {
                self.reset();
                Ok(Outcome::TooLarge(format!("{limit:#}")))
            }
        }
    }
}

fn collect(mount: &Mounted, layer: &mut Layer) -> Result<Collected> {
    let tree = &mount.watcher.tree;
    let stamp_of = |path: &RelPath| FileStamp::of_entry(&mount.layer_folder.join(path.as_path()));
    let mut walk = Walk::new(mount, layer);
    walk.run()?;
    let Walk { mut touched, ignored, removed_folders, mut unkept, .. } = walk;
    for (path, file) in &layer.files {
        if file.was_young || stamp_of(path) != file.stamp {
            touched.insert(path.clone());
        }
    }
    touched.retain(|path| !mount.covers.contains_key(&tree.absolute(path)));
    layer.ignored = ignored;
    unkept.retain(|name| !layer.reported.contains(name));
    layer.reported.extend(unkept.clone());

    let mut collected = Collected { unkept, ..Collected::default() };
    let mut bytes = 0;
    for path in touched {
        let stamp = stamp_of(&path);
        let after = mount.disk.content(&path)?;
        let before = match layer.files.get_mut(&path) {
            Some(file) if file.content.as_deref() == after.as_ref() => {
                file.restamp(stamp);
                continue;
            }
            Some(file) => Some(file.content.as_deref().cloned()),
            None => real_content_at_sync(&path, mount, layer)?,
        };
        bytes += before.iter().flatten().chain(&after).map(|side| side.bytes.len()).sum::<usize>();
        ensure!(bytes <= MAX_BYTES, "the changed files are over the {} MiB limit", MAX_BYTES >> 20);
        layer.files.insert(path.clone(), LayerFile::new(after.clone(), stamp));
        match (path.relative_to(&tree.project), before) {
            (_, Some(before)) if before == after => {}
            (None, _) => collected.outside.push(path),
            (Some(path), Some(before)) => collected.changes.files.push(DiskChange { path, before, after }),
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
            && let Some(ignored) = ignored_copy_of(change, mount, layer)
        {
            collected.moved_to_ignored.push((change.path.clone(), ignored));
        }
    }
    let removed_folders = removed_folders.iter().filter_map(|folder| folder.relative_to(&tree.project));
    collected.changes.removed_folders = removed_folders.collect();
    Ok(collected)
}

/// Where a deleted file has gone, as after `mv a a.local`, `gzip a` or `mv a build/`.
fn ignored_copy_of(change: &DiskChange, mount: &Mounted, layer: &Layer) -> Option<RelPath> {
    let (Some(before), None) = (&change.before, &change.after) else { return None };
    let name = change.path.name();
    let is_copy = |path: &RelPath| {
        let has_size = mount.disk.metadata(path).is_some_and(|file| file.len() == before.bytes.len() as u64);
        has_size
            && mount.disk.content(path).is_ok_and(|file| file.is_some_and(|file| file.has_data_of(before)))
    };
    for top in layer.ignored.iter().take(MAX_COMPARED_PATHS) {
        let is_named_after = top.name().strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        if is_copy(top) || is_copy(&top.join(name)) || (is_named_after && mount.disk.exists(top)) {
            return Some(top.clone());
        }
    }
    None
}

/// What a command found at a path that the layer had no copy of. `None` if that cannot be known.
fn real_content_at_sync(path: &RelPath, mount: &Mounted, layer: &Layer) -> Result<Option<Option<FileBytes>>> {
    let tree = &mount.watcher.tree;
    let now = tree.disk.content(path)?;
    let Some(sync) = &layer.last_sync else { return Ok(Some(now)) };
    // The stamp tells too, in case the watcher has lost events.
    let is_newer =
        FileStamp::of_entry(&tree.absolute(path)).is_some_and(|stamp| stamp.changed_after(sync.time));
    let has_changed = mount.watcher.has_changed_since(path, sync.mark) || (is_newer && now.is_some());
    if !has_changed {
        return Ok(Some(now));
    }
    // The buffer was clean then, or the layer would have had a copy.
    let buffer = path.relative_to(&tree.project).and_then(|path| sync.base.buffer(&path).cloned());
    let attributes = now.as_ref().and_then(FileBytes::as_text).map(|(_, attributes)| attributes);
    Ok(buffer
        .zip(attributes)
        .map(|(buffer, attributes)| Some(FileBytes::of_text(&buffer.now().rope.to_string(), attributes))))
}

fn check_count(files: usize) -> Result<()> {
    ensure!(
        files <= MAX_FILES,
        "it changed more than the limit of {MAX_FILES} files that git would not ignore"
    );
    Ok(())
}

/// A walk of the layer for the paths that og has no record of. It enters no ignored folder.
struct Walk<'a> {
    mount: &'a Mounted,
    layer: &'a Layer,
    rules: IgnoreRules<'a>,
    touched: BTreeSet<RelPath>,
    ignored: Vec<RelPath>,
    removed_folders: BTreeSet<RelPath>,
    unkept: Vec<String>,
}

impl<'a> Walk<'a> {
    fn new(mount: &'a Mounted, layer: &'a Layer) -> Self {
        Self {
            mount,
            layer,
            rules: mount.watcher.tree.ignore_rules(&mount.disk),
            touched: BTreeSet::new(),
            ignored: Vec::new(),
            removed_folders: BTreeSet::new(),
            unkept: Vec::new(),
        }
    }

    fn run(&mut self) -> Result<()> {
        let mut folders = vec![RelPath::default()];
        while let Some(folder) = folders.pop() {
            let entries = fs::read_dir(self.mount.layer_folder.join(folder.as_path()));
            for entry in entries.with_context(|| format!("cannot list {folder}"))?.flatten() {
                let name = entry.file_name();
                let path = folder.join(&name.to_string_lossy());
                if name == ".git" || name.to_str().is_none() {
                    self.unkept.push(path.to_string());
                } else if self.visit(&path, &entry) {
                    folders.push(path);
                }
                check_count(self.touched.len())?;
            }
        }
        Ok(())
    }

    /// Gives whether it is a folder to go into.
    fn visit(&mut self, path: &RelPath, entry: &fs::DirEntry) -> bool {
        let tree = &self.mount.watcher.tree;
        let Ok(kind) = entry.file_type() else { return false };
        let is_known = self.layer.files.contains_key(path);
        let is_real_folder = tree.disk.is_plain_folder(path);
        // Anything else marks a deletion.
        let is_content = kind.is_file() || kind.is_symlink();
        if (!is_known || kind.is_dir())
            && self.rules.is_output(path, kind.is_dir() || (is_real_folder && !is_content))
        {
            self.ignored.push(path.clone());
            return false;
        }
        if is_real_folder && (!kind.is_dir() || is_opaque(&entry.path())) {
            self.add_hidden(path);
        }
        if !is_known && !kind.is_dir() && (is_content || !is_real_folder) {
            self.touched.insert(path.clone());
        }
        // A folder has taken the place of a real file.
        if !is_known && kind.is_dir() && !is_real_folder && tree.disk.exists(path) {
            self.touched.insert(path.clone());
        }
        kind.is_dir()
    }

    /// One entry of the layer hides all of this real folder.
    fn add_hidden(&mut self, folder: &RelPath) {
        let tree = &self.mount.watcher.tree;
        let mut real_rules = tree.ignore_rules(&tree.disk);
        let mut visit = |path: &RelPath, is_folder: bool| {
            if real_rules.is_output(path, is_folder) {
                return false;
            }
            if is_folder && !self.mount.disk.is_plain_folder(path) {
                self.removed_folders.insert(path.clone());
            } else if !is_folder && !self.layer.files.contains_key(path) {
                self.touched.insert(path.clone());
            }
            true
        };
        if visit(folder, true) {
            tree.walk(folder, visit);
        }
    }
}
