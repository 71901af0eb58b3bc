//! Sorts what commands have written in an overlay draft: caches, installs, and leftovers.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Mounted;
use super::layer::is_opaque;
use super::view::Mount;
use crate::exec::draft::Leftovers;
use crate::exec::draft::folders::name_for;
use crate::exec::draft::leftovers::{Sort, is_build_cache, is_harmless_in_tmp, sort_entries};
use crate::exec::installs::copy_tree;
use crate::exec::toolchains;
use crate::workspace::{FileKind, RelPath, real_path};

impl Mounted {
    pub fn leftovers(&self, is_own: &dyn Fn(&RelPath) -> bool) -> Leftovers {
        let mut found = Leftovers::default();
        let (caches, outputs) = (toolchains::safe_caches(&self.config), toolchains::output_folders());
        let caches: Vec<_> = caches.iter().map(|cache| real_path(cache)).collect();
        for (top, folder) in self.writable_folders() {
            if caches.iter().any(|cache| top.starts_with(cache)) {
                found.caches.push(folder.to_owned());
                continue;
            }
            let is_layer = matches!(self.view.mounts.get(top), Some(Mount::Layered { .. }));
            let installs = self.view.folders.installs_in(top);
            let sort = |path: &RelPath, is_folder: bool| {
                let (shown, entry) = (top.join(path.as_path()), folder.join(path.as_path()));
                let is_installed = installs
                    .as_ref()
                    .is_some_and(|installs| installs.join(path.as_path()).symlink_metadata().is_ok());
                let is_real_folder =
                    is_layer && (is_installed || shown.symlink_metadata().is_ok_and(|real| real.is_dir()));
                if top == self.view.tree && is_own(path) && !(is_folder && is_real_folder) {
                    Sort::Own
                } else if is_folder && is_real_folder && is_opaque(&entry) {
                    Sort::Leftover
                } else if caches.contains(&shown) {
                    Sort::Cache
                } else if is_build_cache(&shown, &entry) {
                    Sort::BuildCache
                } else if is_layer {
                    if is_folder && is_real_folder { Sort::RealFolder } else { Sort::Other }
                } else if self.view.mounts.contains_key(&shown)
                    || (is_installed && !is_folder)
                    || self.is_ogs_file(top, path)
                {
                    Sort::Own
                } else if is_folder && (is_installed || path.name().starts_with('.')) {
                    Sort::RealFolder
                } else {
                    Sort::Other
                }
            };
            let is_shared_tmp =
                folder == self.view.folders.tmp && !folder.starts_with(&self.view.folders.own);
            let is_built_in = top == self.view.tree || outputs.iter().any(|output| top == real_path(output));
            let mut inside = sort_entries(folder, &sort);
            inside.has_builds &= is_built_in;
            if is_shared_tmp {
                found.in_shared_tmp = !inside.entries.is_empty();
            } else {
                found.add(inside);
            }
        }
        found
    }

    fn is_ogs_file(&self, top: &Path, path: &RelPath) -> bool {
        let is_home = top == real_path(&self.config.dirs.home);
        if is_home {
            crate::exec::draft::git_settings::HOME_FILES.contains(&path.as_str())
        } else {
            is_harmless_in_tmp(path)
        }
    }

    pub fn save_installs(&self, since: SystemTime, to: &Path) -> Result<bool> {
        let tree = &self.watcher.tree;
        let mut rules = tree.ignore_rules(&self.disk);
        let mut has_saved = false;
        for path in self.walk_layer(&|_| false)?.ignored {
            if tree.kind(&path, self.disk.is_plain_folder(&path), &mut rules).0 == FileKind::Package {
                let to = to.join(name_for(&self.view.tree)).join(path.as_path());
                has_saved |= copy_tree(&self.layer_folder.join(path.as_path()), &to, since)?;
            }
        }
        let mut skipped: Vec<PathBuf> =
            toolchains::output_folders().iter().map(|folder| real_path(folder)).collect();
        skipped.extend([self.view.tree.clone(), "/tmp".into(), "/var/tmp".into()]);
        for (top, folder) in
            self.writable_folders().filter(|(top, _)| !skipped.iter().any(|skipped| skipped == top))
        {
            has_saved |= copy_tree(folder, &to.join(name_for(top)), since)?;
        }
        Ok(has_saved)
    }

    /// Each place where a command can write, with the folder that takes those writes.
    fn writable_folders(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.view.mounts.iter().filter_map(|(path, mount)| match mount {
            Mount::Layered { layer: folder } | Mount::Own { folder } => {
                Some((path.as_path(), folder.as_path()))
            }
            _ => None,
        })
    }
}
