//! What a draft shows in place of the project's secret files, and of git's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::exec::credentials;
use crate::exec::draft::{DraftFolders, PLACEHOLDER, git_settings};
use crate::exec::namespace::Covers;
use crate::exec::sandbox::Repository;
use crate::workspace::{FileStamp, RelPath, SourceTree, Watcher, real_path};

#[derive(Default)]
pub(super) struct CoverFiles {
    /// The secret files, when the covers were last made.
    pub secrets: BTreeSet<RelPath>,
    /// The real index and the tracked secrets that the draft's index was made from.
    index: Option<(Option<FileStamp>, Vec<RelPath>, PathBuf)>,
}

impl CoverFiles {
    pub fn covers(&mut self, watcher: &Watcher, folders: &DraftFolders) -> Result<Covers> {
        let tree = &watcher.tree;
        let sensitive = watcher.sensitive();
        let mut covers = Covers::new();
        let mut cover = |path: PathBuf, file: Option<&Path>| {
            covers.insert(path, file.and_then(Path::file_name).map(PathBuf::from));
        };

        let mut rules = tree.ignore_rules(&tree.disk);
        let mut repositories = Vec::from_iter(Repository::around(&tree.root));
        for git in &sensitive.repositories {
            let folder = git.parents().next_back();
            // A build may fetch and update repositories of its own.
            if folder.as_ref().is_none_or(|folder| !rules.is_output(folder, true)) {
                cover(tree.absolute(git), None);
            }
            repositories.extend(folder.and_then(|folder| Repository::around(&tree.absolute(&folder))));
        }
        // A worktree's repository is elsewhere.
        if let Some(repository) = repositories.first()
            && tree.root.join(".git").exists()
        {
            cover(repository.folder.clone(), None);
        }
        for file in repositories.iter().flat_map(Repository::config_files) {
            if let Some(redacted) = credentials::redact_file(&file) {
                cover(file.clone(), Some(&folders.write_cover(&file, redacted.as_bytes())?));
            }
        }

        if !sensitive.secrets.is_empty() {
            let placeholder = folders.write_cover(Path::new(""), PLACEHOLDER.as_bytes())?;
            for secret in &sensitive.secrets {
                let stand_in = tree
                    .stand_in(secret)
                    .map(|bytes| folders.write_cover(&tree.absolute(secret), &bytes))
                    .transpose()?;
                cover(tree.absolute(secret), Some(stand_in.as_ref().unwrap_or(&placeholder)));
            }
            if let Some((index, file)) = self.index_cover(tree, &sensitive.secrets, folders)? {
                cover(index, Some(&file));
            }
        }
        self.secrets = sensitive.secrets;
        Ok(covers)
    }

    /// A copy of git's index that takes the tracked secrets to be unchanged. Gives the real index, and the copy.
    fn index_cover(
        &mut self,
        tree: &SourceTree,
        secrets: &BTreeSet<RelPath>,
        folders: &DraftFolders,
    ) -> Result<Option<(PathBuf, PathBuf)>> {
        let Some((index, tracked)) = tree.index() else { return Ok(None) };
        let tracked: Vec<_> = secrets.intersection(&tracked).cloned().collect();
        if tracked.is_empty() {
            return Ok(None);
        }
        let index = real_path(&index);
        let stamp = FileStamp::at(&index);
        if let Some((known_stamp, known_secrets, file)) = &self.index
            && (known_stamp, known_secrets) == (&stamp, &tracked)
            && file.exists()
        {
            return Ok(Some((index, file.clone())));
        }
        let copy = folders.own.join("index");
        fs::copy(&index, &copy).context("cannot copy git's index")?;
        git_settings::assume_unchanged(&copy, &tree.root, &tracked);
        let file = folders.write_cover(&index, &fs::read(&copy)?)?;
        self.index = Some((stamp, tracked, file.clone()));
        Ok(Some((index, file)))
    }
}
