//! The ignored files that commands have made or changed in the draft, for the file tools to read.

use std::sync::{Arc, Weak};

use anyhow::Result;

use crate::workspace::{Disk, FileBytes, FileKind, RelPath, SourceTree};

const MAX_NAMED: usize = 12;
const MAX_LISTED_FILES: usize = 20_000;

/// Paths are from the project's root.
#[derive(Default)]
pub struct DraftOutput {
    /// The draft, and where the project is in it. A strong handle would keep a dropped draft's disk space in use.
    draft: Option<(Weak<Disk>, RelPath)>,
    /// The topmost ignored paths that differ from the real ones.
    tops: Vec<RelPath>,
    /// The same for the user, with those above the project, and without caches and logs.
    pub names: Vec<String>,
}

impl DraftOutput {
    pub(super) fn new(draft: &Arc<Disk>, tree: &SourceTree, ignored: &[RelPath]) -> Self {
        let mut named = Vec::new();
        let mut rules = tree.ignore_rules(draft);
        for path in ignored {
            let is_folder = draft.is_plain_folder(path) || tree.disk.is_plain_folder(path);
            let name = match path.below(&tree.project) {
                Some(name) => name.to_owned(),
                None => "../".repeat(tree.project.parents().count() + 1) + path.as_str(),
            };
            if tree.kind(path, is_folder, &mut rules).0 != FileKind::Trace && !path.name().ends_with("_cache")
            {
                // What was installed or built matters more than one file.
                named.push((!is_folder, name + if is_folder { "/" } else { "" }));
            }
        }
        named.sort();
        let mut names: Vec<_> = named.into_iter().map(|(_, name)| name).collect();
        if names.len() > MAX_NAMED {
            let more = names.drain(MAX_NAMED..).count();
            names.push(format!("and {more} more"));
        }
        let tops = ignored.iter().filter_map(|path| path.relative_to(&tree.project)).collect();
        Self { draft: Some((Arc::downgrade(draft), tree.project.clone())), tops, names }
    }

    pub fn is_empty(&self) -> bool {
        self.tops.is_empty()
    }

    /// Whether the draft, and not the disk, must be asked about `path`.
    pub fn covers(&self, path: &RelPath) -> bool {
        self.tops.iter().any(|top| path.below(top).is_some())
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.locate(path).is_some_and(|(draft, path)| draft.exists(&path))
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.locate(path).is_some_and(|(draft, path)| draft.is_folder(&path))
    }

    pub fn read(&self, path: &RelPath) -> Result<Option<String>> {
        let Some((draft, path)) = self.locate(path) else { return Ok(None) };
        Ok(draft.read(&path)?.map(|(text, _)| text))
    }

    pub fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        self.locate(path).map_or(Ok(None), |(draft, path)| draft.content(&path))
    }

    /// Opens a covered file.
    pub fn open(&self, path: &RelPath) -> Option<std::io::Result<std::fs::File>> {
        self.locate(path).map(|(draft, path)| draft.open_file(&path))
    }

    /// The names in a covered folder, with `/` after those of folders.
    pub fn list(&self, folder: &RelPath) -> Result<Vec<String>> {
        self.locate(folder).map_or(Ok(Vec::new()), |(draft, folder)| draft.list(&folder))
    }

    /// The covered paths that are directly in `folder`.
    pub fn tops_in<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
        self.tops.iter().filter(move |top| top.parents().next_back().unwrap_or_default() == *folder)
    }

    /// The files at or below a covered path, in order.
    pub fn files(&self, top: &RelPath) -> Vec<RelPath> {
        if !self.is_folder(top) {
            return vec![top.clone()];
        }
        let mut files = Vec::new();
        let mut folders = vec![top.clone()];
        while let Some(folder) = folders.pop()
            && files.len() < MAX_LISTED_FILES
        {
            for name in self.list(&folder).unwrap_or_default() {
                match name.strip_suffix('/') {
                    Some(name) => folders.push(folder.join(name)),
                    None => files.push(folder.join(&name)),
                }
            }
        }
        files.sort();
        files
    }

    fn locate(&self, path: &RelPath) -> Option<(Arc<Disk>, RelPath)> {
        let (draft, project) = self.draft.as_ref()?;
        if self.covers(path) { Some((draft.upgrade()?, project.join(path.as_str()))) } else { None }
    }
}
