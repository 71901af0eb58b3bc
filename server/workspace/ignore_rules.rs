//! Tells sources from output: which single paths git would ignore, and which lie in a cache.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{CACHE_MARKERS, CACHE_NAMES, Disk, FileStamp, RelPath, git};
use crate::sync::Lock;
use crate::text;

/// What is slow to work out about one source tree, and seldom changes.
pub(super) struct RuleCache {
    root: PathBuf,
    /// Git's index and its list of excludes, if there is a repository.
    git_files: Option<(PathBuf, PathBuf)>,
    global: Gitignore,
    /// By the text of the file, since a draft may have another than the disk.
    compiled: Lock<HashMap<Vec<u8>, Arc<Gitignore>>>,
    tracked: Lock<Option<Tracked>>,
}

struct Tracked {
    index: Option<FileStamp>,
    paths: Arc<BTreeSet<RelPath>>,
}

impl RuleCache {
    pub fn new(root: &Path) -> Self {
        let ask = ["rev-parse", "--git-path", "index", "--git-path", "info/exclude"];
        let answer =
            if root.join(".git").exists() { git(root, &ask).unwrap_or_default() } else { String::new() };
        let git_files = answer.trim_end().split_once('\n');
        Self {
            root: root.to_owned(),
            git_files: git_files.map(|(index, excludes)| (root.join(index), root.join(excludes))),
            global: GitignoreBuilder::new("").build_global().0,
            compiled: Lock::default(),
            tracked: Lock::default(),
        }
    }

    pub fn index_file(&self) -> Option<&Path> {
        self.git_files.as_ref().map(|(index, _)| index.as_path())
    }

    pub fn tracked(&self) -> Arc<BTreeSet<RelPath>> {
        let Some(index) = self.index_file() else { return Arc::default() };
        let stamp = FileStamp::at(index);
        let mut tracked = self.tracked.lock();
        if let Some(known) = &*tracked
            && known.index == stamp
        {
            return Arc::clone(&known.paths);
        }
        let listing = git(&self.root, &["ls-files", "-z"]).unwrap_or_default();
        let paths = listing.split_terminator('\0').map(|name| RelPath::default().join(name)).collect();
        Arc::clone(&tracked.insert(Tracked { index: stamp, paths: Arc::new(paths) }).paths)
    }

    fn compile(&self, source: Vec<u8>) -> Arc<Gitignore> {
        let mut compiled = self.compiled.lock();
        let rules = compiled.entry(source).or_insert_with_key(|source| {
            let mut builder = GitignoreBuilder::new("");
            for line in text::without_bom(&String::from_utf8_lossy(source)).lines() {
                // Git skips a pattern that is not valid, too.
                builder.add_line(None, line).ok();
            }
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        });
        Arc::clone(rules)
    }
}

/// The rules as one look at `disk` finds them. It remembers what it reads, so it is short-lived.
pub struct IgnoreRules<'a> {
    cache: &'a RuleCache,
    disk: &'a Disk,
    files: HashMap<RelPath, Option<Arc<Gitignore>>>,
    folders: HashMap<RelPath, bool>,
    excludes: Option<Arc<Gitignore>>,
    tracked: Option<Arc<BTreeSet<RelPath>>>,
}

impl<'a> IgnoreRules<'a> {
    pub(super) fn new(cache: &'a RuleCache, disk: &'a Disk) -> Self {
        let excludes = cache.git_files.as_ref().and_then(|(_, excludes)| std::fs::read(excludes).ok());
        let excludes = excludes.map(|source| cache.compile(source));
        Self { cache, disk, files: HashMap::new(), folders: HashMap::new(), excludes, tracked: None }
    }

    /// What git tracks is never ignored, and nor is a folder that holds any of it.
    pub fn is_ignored(&mut self, path: &RelPath, is_folder: bool) -> bool {
        if !self.matches(path, is_folder) {
            return false;
        }
        let tracked = self.tracked.get_or_insert_with(|| self.cache.tracked());
        let mut near = tracked.range(path..).take_while(|other| other.as_str().starts_with(path.as_str()));
        !near.any(|other| other.below(path).is_some())
    }

    fn matches(&mut self, path: &RelPath, is_folder: bool) -> bool {
        if is_folder && let Some(&known) = self.folders.get(path) {
            return known;
        }
        let matches = path.parents().next_back().is_some_and(|parent| self.matches(&parent, true))
            || (is_folder && self.is_cache(path))
            || self.has_rule_for(path, is_folder);
        if is_folder {
            self.folders.insert(path.clone(), matches);
        }
        matches
    }

    fn is_cache(&self, folder: &RelPath) -> bool {
        let is_marked = |marker: &&str| {
            let marker = folder.join(marker);
            // A draft may have deleted the folder, marker and all.
            self.disk.exists(&marker) || self.cache.root.join(marker.as_path()).exists()
        };
        CACHE_NAMES.contains(&folder.name()) || CACHE_MARKERS.iter().any(is_marked)
    }

    /// The nearest file with a rule for the path decides.
    fn has_rule_for(&mut self, path: &RelPath, is_folder: bool) -> bool {
        for folder in path.parents().rev().chain([RelPath::default()]) {
            let rules = self.files.entry(folder.clone()).or_insert_with(|| {
                let file = self.disk.content(&folder.join(".gitignore")).ok()??;
                Some(self.cache.compile(file.bytes))
            });
            if let (Some(rules), Some(rest)) = (rules, path.below(&folder)) {
                let verdict = rules.matched(rest, is_folder);
                if !verdict.is_none() {
                    return verdict.is_ignore();
                }
            }
        }
        let global = self.cache.global.matched(path.as_path(), is_folder);
        match &self.excludes {
            Some(excludes) => excludes.matched(path.as_path(), is_folder).or(global).is_ignore(),
            None => global.is_ignore(),
        }
    }
}
