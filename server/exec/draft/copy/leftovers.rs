//! Sorts what commands have changed in a copy: sources, caches, installs, and leftovers.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::mirror::{Change, REMOVED};
use super::surroundings::below_root;
use super::tree::as_relative;
use super::{OpenCopy, mend};
use crate::exec::draft::folders::name_for;
use crate::exec::draft::leftovers::{Sort, is_build_cache, is_harmless_in_tmp, sort_entries, sort_folder};
use crate::exec::draft::{Leftovers, Touched, check_count};
use crate::exec::installs::copy_tree;
use crate::exec::scratch::remove_tree;
use crate::workspace::{FileKind, RelPath};

/// In a folder of installs, what was installed outside the tree.
pub const OUTSIDE_INSTALLS: &str = "root";

impl OpenCopy {
    pub fn touched(&mut self, is_known: &dyn Fn(&RelPath) -> bool) -> Result<Touched> {
        let changes = self.tree.changes()?;
        let (tree, disk) = (&self.tree.watcher.tree, &self.disk);
        let (mut rules, mut real_rules) = (tree.ignore_rules(disk), tree.ignore_rules(&tree.disk));
        let mut found = Touched::default();
        let mut pending: Vec<_> = changes.iter().map(|(path, change)| (path.clone(), *change)).collect();
        while let Some((entry, change)) = pending.pop() {
            let path =
                RelPath::default().join(&entry.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
            let is_folder = disk.is_plain_folder(&path);
            let was_folder = self.tree.records.get(&entry).is_some_and(|record| record.is_folder);
            let is_output = |part: &RelPath| {
                part.name() != ".git" && rules.is_output(part, *part != path || is_folder || was_folder)
            };
            let top = path.parents().chain([path.clone()]).find(is_output);
            if let Some(top) = top.filter(|_| is_folder || !is_known(&path)) {
                found.ignored.push(top);
                continue;
            }
            if entry.ends_with(".git") || entry.to_str().is_none() {
                found.unkept.push(path.to_string());
                continue;
            }
            if change == Change::Replaced {
                for (old, record) in self.tree.records.at_and_below(&entry) {
                    match as_relative(&old).filter(|old| !real_rules.is_output(old, record.is_folder)) {
                        Some(old) if record.is_folder => _ = found.removed_folders.insert(old),
                        Some(old) if !is_known(&old) => _ = found.files.insert(old),
                        _ => {}
                    }
                }
            }
            if is_folder {
                for inner in fs::read_dir(self.tree.path.join(&entry))?.flatten() {
                    pending.push((entry.join(inner.file_name()), Change::File));
                }
            } else if !is_known(&path) && disk.exists(&path) {
                found.files.insert(path);
            }
            check_count(found.files.len())?;
        }
        found.ignored.sort();
        found.ignored.dedup();
        Ok(found)
    }

    pub fn leftovers(&mut self, is_own: &dyn Fn(&RelPath) -> bool) -> Result<Leftovers> {
        let mut found = self.leftovers_around();
        let changes = self.tree.changes()?;
        let (copy, real) = (&self.tree.path, &self.tree.source.tree);
        let is_cache = |path: &Path| is_build_cache(&real.join(path), &copy.join(path));
        let sort = |path: &RelPath, is_folder: bool| match () {
            () if is_own(path) && !is_folder => Sort::Own,
            () if is_cache(path.as_path()) => Sort::BuildCache,
            () => Sort::Other,
        };
        for (entry, change) in changes.iter() {
            let path = as_relative(entry);
            let is_folder = path.as_ref().is_some_and(|path| self.disk.is_plain_folder(path));
            if let Some(cache) = entry.ancestors().filter(|part| is_cache(part)).last() {
                found.has_builds = true;
                found.caches.push(copy.join(cache));
                continue;
            }
            let before = found.entries.len();
            let stays = match &path {
                Some(path) if is_folder => {
                    path.name() != "__pycache__" && sort_folder(copy, path, &sort, &mut found)
                }
                Some(path) if is_own(path) => true,
                // The proposal may have removed a folder with all of its files.
                Some(_) if *change == Change::Replaced => {
                    let mut files = self.tree.records.at_and_below(entry);
                    files.retain(|(_, record)| !record.is_folder);
                    let is_source = |file: &RelPath| !self.is_ignored(file);
                    let files: Vec<_> =
                        files.iter().filter_map(|(file, _)| as_relative(file)).filter(is_source).collect();
                    !files.is_empty() && files.iter().all(is_own)
                }
                _ => false,
            };
            if !stays {
                found.entries.truncate(before);
                found.entries.push(copy.join(entry));
            }
        }
        found.caches.sort();
        found.caches.dedup();
        Ok(found)
    }

    fn is_ignored(&self, file: &RelPath) -> bool {
        let tree = &self.tree.watcher.tree;
        tree.ignore_rules(&tree.disk).is_output(file, false)
    }

    /// Those in the home folder, in `/tmp`, and elsewhere outside the tree.
    pub fn leftovers_around(&self) -> Leftovers {
        let around = &self.surroundings;
        let (tree, caches) = (below_root(&self.tree.source.tree), around.caches());
        let installs = self.folders.installs.as_ref().map(|installs| installs.join(OUTSIDE_INSTALLS));
        let sort = |path: &RelPath, is_folder: bool| {
            let path = path.as_path();
            let is_installed =
                installs.as_ref().is_some_and(|installs| installs.join(path).symlink_metadata().is_ok());
            if path == tree || around.is_in_place(path) || (is_installed && !is_folder) {
                Sort::Own
            } else if is_folder && caches.iter().any(|cache| cache == path) {
                Sort::Cache
            } else if is_folder
                && (is_installed
                    || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")))
            {
                Sort::RealFolder
            } else {
                Sort::Other
            }
        };
        let mut found = sort_entries(&around.root, &sort);
        let sort = |path: &RelPath, _| if is_harmless_in_tmp(path) { Sort::Own } else { Sort::Other };
        let in_tmp = sort_entries(&self.folders.tmp, &sort);
        if self.folders.tmp.starts_with(&self.folders.own) {
            found.add(in_tmp);
        } else {
            found.in_shared_tmp = !in_tmp.entries.is_empty();
        }
        found
    }

    pub fn save_installs(&mut self, since: SystemTime, to: &Path) -> Result<bool> {
        let changes = self.tree.changes()?;
        let tree = &self.tree.watcher.tree;
        let mut rules = tree.ignore_rules(&self.disk);
        let in_tree = to.join(name_for(&tree.root));
        let mut has_saved = false;
        for (entry, change) in changes.iter() {
            let Some(path) = as_relative(entry) else { continue };
            if tree.kind(&path, self.disk.is_plain_folder(&path), &mut rules).0 != FileKind::Package {
                continue;
            }
            let (saved, mark) = (in_tree.join(entry), format!("{REMOVED}{}", path.name()));
            if *change == Change::Replaced && !self.disk.exists(&path) {
                fs::create_dir_all(saved.parent().unwrap_or(to))?;
                remove_tree(&saved);
                has_saved |= fs::File::create_new(saved.with_file_name(mark)).is_ok();
            } else {
                fs::remove_file(saved.with_file_name(mark)).ok();
                has_saved |= self.save_packages(entry, &in_tree, since)?;
            }
        }
        let around = self.leftovers_around();
        let since = since.max(self.surroundings.last_seeded);
        for entry in around.entries.iter().chain(&around.caches) {
            if let Ok(path) = entry.strip_prefix(&self.surroundings.root) {
                has_saved |= copy_tree(entry, &to.join(OUTSIDE_INSTALLS).join(path), since)?;
            }
        }
        Ok(has_saved)
    }

    /// They are saved with the real paths in them, since each copy has other paths.
    fn save_packages(&self, top: &Path, to: &Path, since: SystemTime) -> Result<bool> {
        let has_saved = copy_tree(&self.tree.path.join(top), &to.join(top), since)?;
        let paths = &self.surroundings.paths;
        for entry in ignore::WalkBuilder::new(to.join(top)).standard_filters(false).build().flatten() {
            let (saved, Ok(found)) = (entry.path(), entry.path().symlink_metadata()) else { continue };
            if found.is_symlink() {
                let target = fs::read_link(saved)?;
                let real = PathBuf::from(&*paths.to_real(&target.to_string_lossy()));
                #[cfg(unix)]
                if real != target {
                    fs::remove_file(saved)?;
                    std::os::unix::fs::symlink(real, saved)?;
                }
                #[cfg(not(unix))]
                drop(real);
            } else if found.is_file()
                && mend::may_hold_path(saved.strip_prefix(to)?)
                && let Ok(text) = fs::read_to_string(saved)
                && paths.to_real(&text) != text
            {
                fs::write(saved, &*paths.to_real(&text))?;
            }
        }
        Ok(has_saved)
    }
}
