//! Which paths git would ignore, and which of the others lie in a cache.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository::Repository;
use super::{CACHE_MARKERS, CACHE_NAMES, Disk, RelPath};
use crate::sync::Lock;
use crate::text;

pub(super) const RULES_FILE: &str = ".gitignore";
/// Git knows these in a character class, and `ignore` does not.
const NAMED_CLASSES: [(&str, &str); 6] = [
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:upper:]", "A-Z"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:xdigit:]", "0-9a-fA-F"),
];

/// What is slow to work out about one source tree, and seldom changes. Paths are from its top.
pub(super) struct RuleCache {
    pub top: PathBuf,
    pub project: RelPath,
    /// By the text of the file, since a draft may have another than the disk.
    compiled: Lock<HashMap<RuleSource, Arc<Gitignore>>>,
    repositories: Lock<HashMap<RelPath, Arc<Repository>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct RuleSource {
    bytes: Vec<u8>,
    ignores_case: bool,
}

impl RuleCache {
    pub fn new(top: PathBuf, project: RelPath) -> Self {
        Self { top, project, compiled: Lock::default(), repositories: Lock::default() }
    }

    /// The repository that begins at `folder`, if one does.
    pub fn repository(&self, folder: &RelPath) -> Option<Arc<Repository>> {
        let top = self.top.join(folder.as_str());
        if !Repository::begins_at(&top) {
            return None;
        }
        let mut repositories = self.repositories.lock();
        let repository = repositories.entry(folder.clone()).or_insert_with(|| Arc::new(Repository::at(top)));
        Some(Arc::clone(repository))
    }

    fn compile(&self, source: RuleSource) -> Arc<Gitignore> {
        let mut compiled = self.compiled.lock();
        let rules = compiled.entry(source).or_insert_with_key(|source| {
            let mut builder = GitignoreBuilder::new("");
            builder.allow_unclosed_class(false).case_insensitive(source.ignores_case).ok();
            for line in text::without_bom(&String::from_utf8_lossy(&source.bytes)).lines() {
                // Git skips a pattern that is not valid, too.
                builder.add_line(None, &as_git_reads(line)).ok();
            }
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        });
        Arc::clone(rules)
    }
}

/// A pattern in the dialect of `ignore`, to which braces are a choice.
fn as_git_reads(pattern: &str) -> String {
    let mut escaped = String::new();
    let mut is_escaped = false;
    for c in pattern.chars() {
        if matches!(c, '{' | '}') && !is_escaped {
            escaped.push('\\');
        }
        escaped.push(c);
        is_escaped = c == '\\' && !is_escaped;
    }
    for (name, class) in NAMED_CLASSES {
        escaped = escaped.replace(name, class);
    }
    escaped
}

/// The rules for the entries of one folder.
#[derive(Clone, Default)]
pub(super) struct FolderRules {
    repository: Option<Rc<RepositoryRules>>,
    /// Each file of rules with its folder, the nearest last.
    files: Vec<(RelPath, Arc<Gitignore>)>,
    /// A rule hides the folder itself, and so all in it that is not tracked.
    is_hidden: bool,
}

struct RepositoryRules {
    top: RelPath,
    repository: Arc<Repository>,
    /// Read only once some rule has matched.
    tracked: OnceCell<Arc<BTreeSet<RelPath>>>,
}

impl FolderRules {
    pub fn ignores(&self, path: &RelPath, is_folder: bool) -> bool {
        self.hides(path, is_folder) && !self.tracks(path)
    }

    /// The nearest file with a rule for the path decides.
    fn hides(&self, path: &RelPath, is_folder: bool) -> bool {
        if self.is_hidden {
            return true;
        }
        for (folder, rules) in self.files.iter().rev() {
            let verdict = rules.matched(path.below(folder).unwrap_or_default(), is_folder);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        false
    }

    /// Whether git tracks it, or anything in it.
    fn tracks(&self, path: &RelPath) -> bool {
        let Some(rules) = &self.repository else { return false };
        let Some(path) = path.relative_to(&rules.top) else { return false };
        let tracked = rules.tracked.get_or_init(|| rules.repository.tracked());
        let mut near = tracked.range(&path..).take_while(|other| other.as_str().starts_with(path.as_str()));
        near.any(|other| other.below(&path).is_some())
    }
}

/// The rules as one look at `disk` finds them. It remembers what it reads, so it is short-lived.
pub struct IgnoreRules<'a> {
    cache: &'a RuleCache,
    disk: &'a Disk,
    folders: HashMap<RelPath, Rc<FolderRules>>,
    caches: HashMap<RelPath, bool>,
}

impl<'a> IgnoreRules<'a> {
    pub(super) fn new(cache: &'a RuleCache, disk: &'a Disk) -> Self {
        Self { cache, disk, folders: HashMap::new(), caches: HashMap::new() }
    }

    /// Whether it is no source: git would ignore it, or it is in a cache that git does not track.
    pub fn is_output(&mut self, path: &RelPath, is_folder: bool) -> bool {
        if self.holds_project(path) {
            return false;
        }
        let parent = path.parent();
        let rules = self.of_folder(&parent);
        (rules.hides(path, is_folder) || self.is_in_cache(if is_folder { path } else { &parent }))
            && !rules.tracks(path)
    }

    pub(super) fn of_folder(&mut self, folder: &RelPath) -> Rc<FolderRules> {
        if let Some(known) = self.folders.get(folder) {
            return Rc::clone(known);
        }
        let above = if folder.is_root() { Rc::default() } else { self.of_folder(&folder.parent()) };
        let rules = self.enter(&above, folder, |_| true);
        self.folders.insert(folder.clone(), Rc::clone(&rules));
        rules
    }

    /// The rules in `folder`, given those beside it. `may_have` says which names to look for there.
    pub(super) fn enter(
        &self,
        above: &Rc<FolderRules>,
        folder: &RelPath,
        may_have: impl Fn(&str) -> bool,
    ) -> Rc<FolderRules> {
        let mut rules = Rc::clone(above);
        let is_hidden = above.hides(folder, true);
        let is_ignored = is_hidden && !above.tracks(folder);
        if is_ignored && *folder != self.cache.project {
            return Rc::new(FolderRules { is_hidden, ..FolderRules::default() });
        }
        if may_have(".git")
            && let Some(repository) = self.cache.repository(folder)
        {
            rules = Rc::new(self.of_repository(folder, repository));
        } else if is_ignored || folder.is_root() {
            // A project in an ignored folder is no part of the repository around it.
            let global = Arc::new(GitignoreBuilder::new("").build_global().0);
            rules = Rc::new(FolderRules { files: vec![(folder.clone(), global)], ..FolderRules::default() });
        } else if is_hidden {
            Rc::make_mut(&mut rules).is_hidden = true;
        }
        if may_have(RULES_FILE)
            && let Ok(Some(file)) = self.disk.content(&folder.join(RULES_FILE))
            && !file.is_link
        {
            let ignores_case = rules.repository.as_ref().is_some_and(|rules| rules.repository.ignores_case);
            let compiled = self.cache.compile(RuleSource { bytes: file.bytes, ignores_case });
            Rc::make_mut(&mut rules).files.push((folder.clone(), compiled));
        }
        rules
    }

    /// No rule from above a repository counts in it.
    fn of_repository(&self, top: &RelPath, repository: Arc<Repository>) -> FolderRules {
        let mut files = Vec::new();
        for bytes in repository.exclude_files.iter().filter_map(|file| fs::read(file).ok()) {
            let source = RuleSource { bytes, ignores_case: repository.ignores_case };
            files.push((top.clone(), self.cache.compile(source)));
        }
        let rules = RepositoryRules { top: top.clone(), repository, tracked: OnceCell::new() };
        FolderRules { repository: Some(Rc::new(rules)), files, is_hidden: false }
    }

    fn holds_project(&self, folder: &RelPath) -> bool {
        self.cache.project.below(folder).is_some()
    }

    fn is_in_cache(&mut self, folder: &RelPath) -> bool {
        if self.holds_project(folder) {
            return false;
        }
        if let Some(&known) = self.caches.get(folder) {
            return known;
        }
        let is_in_cache = self.is_in_cache(&folder.parent()) || self.is_cache(folder);
        self.caches.insert(folder.clone(), is_in_cache);
        is_in_cache
    }

    fn is_cache(&self, folder: &RelPath) -> bool {
        CACHE_NAMES.contains(&folder.name())
            || CACHE_MARKERS.iter().any(|marker| self.has(&folder.join(marker)))
    }

    /// A draft may have deleted a folder, marker and all, so the real one counts too.
    pub(super) fn has(&self, marker: &RelPath) -> bool {
        self.disk.exists(marker) || self.cache.top.join(marker.as_path()).exists()
    }
}
