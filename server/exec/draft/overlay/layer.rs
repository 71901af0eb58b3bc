//! Looks at the layer over the source tree, which holds only what has been written in the draft.

use std::fs;

use anyhow::{Context, Result};

use super::Mounted;
use crate::exec::draft::{Touched, check_count};
use crate::workspace::{DiskChanges, IgnoreRules, RelPath};

impl Mounted {
    pub fn walk_layer(&self, is_known: &dyn Fn(&RelPath) -> bool) -> Result<Touched> {
        let mut walk = Walk::new(self, is_known);
        walk.run()?;
        Ok(walk.found)
    }

    /// The ignored entries of the layer that the real folder has since overtaken, as after a real
    /// install. The later write wins, as it would if the two shared one folder.
    pub fn outdated_output(&self, changes: &DiskChanges) -> Vec<RelPath> {
        let mut outdated = Vec::new();
        for path in &changes.outputs {
            if let Some(entry) = self.hiding_entry(path) {
                outdated.push(entry);
            } else if self.layer_folder.join(path.as_path()).symlink_metadata().is_ok() {
                outdated.push(path.clone());
            }
        }
        outdated
    }

    /// The entry of the layer, at or above `path`, that hides a whole real folder.
    pub fn hiding_entry(&self, path: &RelPath) -> Option<RelPath> {
        for part in path.parents().chain([path.clone()]) {
            let entry = self.layer_folder.join(part.as_path());
            let is_folder = entry.symlink_metadata().ok()?.is_dir();
            if (!is_folder || is_opaque(&entry)) && self.watcher.tree.disk.is_plain_folder(&part) {
                return Some(part);
            }
        }
        None
    }
}

/// A walk of the layer for the paths that og has no record of. It enters no ignored folder.
struct Walk<'a> {
    mount: &'a Mounted,
    is_known: &'a dyn Fn(&RelPath) -> bool,
    rules: IgnoreRules<'a>,
    found: Touched,
}

impl<'a> Walk<'a> {
    fn new(mount: &'a Mounted, is_known: &'a dyn Fn(&RelPath) -> bool) -> Self {
        Self {
            mount,
            is_known,
            rules: mount.watcher.tree.ignore_rules(&mount.disk),
            found: Touched::default(),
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
                    self.found.unkept.push(path.to_string());
                } else if self.visit(&path, &entry) {
                    folders.push(path);
                }
                check_count(self.found.files.len())?;
            }
        }
        Ok(())
    }

    /// Gives whether it is a folder to go into.
    fn visit(&mut self, path: &RelPath, entry: &fs::DirEntry) -> bool {
        let tree = &self.mount.watcher.tree;
        let Ok(kind) = entry.file_type() else { return false };
        let is_known = (self.is_known)(path);
        let is_real_folder = tree.disk.is_plain_folder(path);
        // Anything else marks a deletion.
        let is_content = kind.is_file() || kind.is_symlink();
        if (!is_known || kind.is_dir())
            && self.rules.is_output(path, kind.is_dir() || (is_real_folder && !is_content))
        {
            self.found.ignored.push(path.clone());
            return false;
        }
        if is_real_folder && (!kind.is_dir() || is_opaque(&entry.path())) {
            self.add_hidden(path);
        }
        if !is_known && !kind.is_dir() && (is_content || !is_real_folder) {
            self.found.files.insert(path.clone());
        }
        // A folder has taken the place of a real file.
        if !is_known && kind.is_dir() && !is_real_folder && tree.disk.exists(path) {
            self.found.files.insert(path.clone());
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
                self.found.removed_folders.insert(path.clone());
            } else if !is_folder && !(self.is_known)(path) {
                self.found.files.insert(path.clone());
            }
            true
        };
        if visit(folder, true) {
            tree.walk(folder, visit);
        }
    }
}

/// Whether a folder of a layer hides the real one, as after `rm -r d; mkdir d`.
#[cfg(target_os = "linux")]
pub fn is_opaque(folder: &std::path::Path) -> bool {
    let mut value = [0; 1];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}

#[cfg(not(target_os = "linux"))]
pub fn is_opaque(_: &std::path::Path) -> bool {
    false
}
