//! Lets git read the user's repositories from a copy, without their credentials, and write none of them.
//!
//! The copy's `.git` leads to a folder of og's. That has the small files, and borrows the objects.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tree::CopiedTree;
use super::write;
use crate::exec::credentials;
use crate::exec::draft::folders::name_for;
use crate::exec::draft::git_settings;
use crate::exec::installs::copy_entry;
use crate::exec::scratch::remove_tree;
use crate::workspace::{FileStamp, RelPath, real_path};

/// What all the worktrees of a repository share.
const COMMON: [&str; 7] = ["config", "refs", "packed-refs", "reftable", "info", "shallow", "logs/refs/stash"];
/// What a worktree has that is not to be copied.
const NOT_OWN: [&str; 9] =
    ["objects", "lfs", "modules", "worktrees", "hooks", "logs", "commondir", "gitdir", "config.worktree"];

#[derive(Default)]
pub struct Repositories {
    /// By its `.git`, the files that each folder of og's was last made from.
    made: BTreeMap<RelPath, (Files, Vec<RelPath>)>,
    /// The real folders that git must be able to read.
    pub borrowed: BTreeSet<PathBuf>,
}

/// By its path in og's folder, each real file with its stamp.
type Files = BTreeMap<PathBuf, (PathBuf, Option<FileStamp>)>;

impl Repositories {
    pub fn update(&mut self, tree: &CopiedTree, folder: &Path) -> Result<()> {
        self.borrowed.clear();
        let mut entries = tree.watcher.sensitive().repositories;
        entries.retain(|entry| tree.is_repository(entry.as_path()));
        for entry in entries {
            let real = tree.source.tree.join(entry.as_path());
            let Some((own, common)) = folders_of(&real) else { continue };
            let made = folder.join(format!("{}.git", name_for(&real)));
            let objects = real_path(&common.join("objects"));
            let alternates = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
            let alternates = alternates.lines().map(|other| real_path(&objects.join(other)));
            self.borrowed
                .extend(alternates.chain([objects.clone()]).filter(|folder| folder.join("pack").is_dir()));

            let top = entry.parent();
            let secrets = tree.secrets.iter().filter_map(|secret| secret.relative_to(&top)).collect();
            let state = (files_of(&own, &common), secrets);
            if self.made.get(&entry) != Some(&state) || !made.exists() {
                make(&made, &state.0, &objects, &tree.path.join(top.as_path()))?;
                git_settings::assume_unchanged(
                    &made.join("index"),
                    &tree.source.tree.join(top.as_path()),
                    &state.1,
                );
                self.made.insert(entry.clone(), state);
            }
            link(tree, entry.as_path(), &made)?;
        }
        Ok(())
    }
}

/// The worktree's own folder, and the one that it shares with the others.
fn folders_of(entry: &Path) -> Option<(PathBuf, PathBuf)> {
    let follow = |file: &Path| {
        let target = fs::read_to_string(file).ok()?;
        Some(real_path(&file.parent()?.join(target.trim_start_matches("gitdir:").trim())))
    };
    if entry.is_dir() {
        return Some((entry.to_owned(), entry.to_owned()));
    }
    // The project wrote the pointer, and must not be able to name any folder that it likes.
    let common = crate::exec::sandbox::Repository::around(entry.parent()?)?.folder;
    let own = follow(entry).filter(|own| own.starts_with(&common))?;
    let shared = follow(&own.join("commondir")).filter(|shared| shared.starts_with(&common));
    Some((own.clone(), shared.unwrap_or(own)))
}

fn files_of(own: &Path, common: &Path) -> Files {
    let mut pending: Vec<_> = COMMON.iter().map(|name| (PathBuf::from(name), common.join(name))).collect();
    pending.push(("logs/HEAD".into(), own.join("logs/HEAD")));
    for entry in fs::read_dir(own).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_state = entry.path().is_file() || ["rebase-merge", "rebase-apply"].contains(&name.as_str());
        if is_state && !NOT_OWN.contains(&name.as_str()) && !name.ends_with(".lock") && name != "FETCH_HEAD" {
            pending.push((name.into(), entry.path()));
        }
    }
    let mut files = Files::new();
    while let Some((name, real)) = pending.pop() {
        let Ok(found) = real.symlink_metadata() else { continue };
        if found.is_dir() {
            let entries = fs::read_dir(&real).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| (name.join(entry.file_name()), entry.path())));
        } else if found.is_file() {
            files.insert(name, (real, FileStamp::of(&found)));
        }
    }
    files
}

fn make(made: &Path, files: &Files, objects: &Path, worktree: &Path) -> Result<()> {
    remove_tree(made);
    for folder in ["refs", "objects/info"] {
        fs::create_dir_all(made.join(folder))?;
    }
    for (name, (real, _)) in files {
        let to = made.join(name);
        fs::create_dir_all(to.parent().unwrap_or(made))?;
        match real.metadata().and_then(|found| copy_entry(real, &to, &found)) {
            // Git has just moved it, and the next command gets the new one.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            copied => copied?,
        }
    }
    fs::write(made.join("objects/info/alternates"), objects.as_os_str().as_encoded_bytes())?;
    let settings = credentials::redact(&fs::read_to_string(made.join("config")).unwrap_or_default());
    // Only a file's size and time are as the index has them.
    let worktree = git_settings::quoted(&worktree.to_string_lossy());
    let own = format!(
        "[core]\n\tbare = false\n\tworktree = {worktree}\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n"
    );
    Ok(fs::write(made.join("config"), format!("{settings}\n{own}"))?)
}

fn link(tree: &CopiedTree, entry: &Path, made: &Path) -> Result<()> {
    if cfg!(unix) {
        if tree.handle.read_link_contents(entry).ok().as_deref() != Some(made) {
            write::write_link(&tree.handle, entry, made, made)?;
        }
        return Ok(());
    }
    Ok(write::write_file(&tree.handle, entry, format!("gitdir: {}\n", made.display()).as_bytes(), None)?)
}
