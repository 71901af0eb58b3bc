//! Rules about which files the model may read or change.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::real_paths::real_path;

/// How many entries are looked at to find the files that one rule covers.
const MAX_VISITED: usize = 100_000;
const UNSEARCHED: [&str; 5] = [".git", "node_modules", "target", ".venv", "venv"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PathRules {
    pub unreadable: Vec<PathRule>,
    pub asked_to_read: Vec<PathRule>,
    pub unchangeable: Vec<PathRule>,
    /// A change to these waits for the user, whatever goes ahead unasked.
    pub reviewed: Vec<PathRule>,
    /// The files that hold hooks and rules. They are reviewed too, and no command on the real files can write them.
    pub protected: Vec<PathRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PathRule {
    /// As the user wrote it.
    pub source: String,
    /// A real path, with no wildcard.
    pub start: PathBuf,
    /// A glob for what is below that. If it is empty, the rule covers all.
    pub rest: String,
}

impl PathRule {
    pub fn whole(path: &Path) -> Self {
        Self { source: path.display().to_string(), start: real_path(path), rest: String::new() }
    }

    /// Gives `None` if the glob is not valid.
    pub fn new(source: &str, base: &Path, glob: &str) -> Option<Self> {
        let mut names: Vec<_> = glob.split('/').filter(|name| !["", "."].contains(name)).collect();
        names.pop_if(|last| *last == "**");
        let plain = names.iter().take_while(|name| !name.contains(['*', '?', '[', '{'])).count();
        let start = real_path(&base.join(names[..plain].join("/")));
        let rule = Self { source: source.to_owned(), start, rest: names[plain..].join("/") };
        matcher(&rule.rest).map(|_| rule)
    }

    /// A rule about a folder covers all that is in it.
    pub fn covers(&self, real: &Path) -> bool {
        let Ok(below) = real.strip_prefix(&self.start) else { return false };
        self.rest.is_empty()
            || matcher(&self.rest).is_some_and(|glob| below.ancestors().any(|part| glob.is_match(part)))
    }

    /// The files and folders that it covers now. This reads folders.
    pub fn existing(&self, root: &Path) -> Vec<PathBuf> {
        let Some(glob) = matcher(&self.rest).filter(|_| !self.rest.is_empty()) else {
            return vec![self.start.clone()];
        };
        let is_at_any_depth = self.rest.contains("**");
        // A search of the whole machine before each command would take too long.
        let top = if is_at_any_depth && root.starts_with(&self.start) { root } else { &self.start };
        let mut walk = ignore::WalkBuilder::new(top);
        walk.standard_filters(false).max_depth((!is_at_any_depth).then(|| self.rest.split('/').count()));
        walk.filter_entry(|entry| !UNSEARCHED.iter().any(|name| entry.file_name() == *name));
        let paths = walk.build().flatten().take(MAX_VISITED).map(ignore::DirEntry::into_path);
        paths.filter(|path| path.strip_prefix(&self.start).is_ok_and(|below| glob.is_match(below))).collect()
    }

    /// The globs for what it covers in a folder that is below its start.
    pub fn globs_in(&self, folder: &Path) -> Vec<String> {
        let Ok(way) = folder.strip_prefix(&self.start) else { return Vec::new() };
        let names: Vec<_> = self.rest.split('/').collect();
        let leads_there = |names: &[&str]| matcher(&names.join("/")).is_some_and(|glob| glob.is_match(way));
        let mut globs = Vec::new();
        for (index, name) in names.iter().enumerate() {
            // A `**` can stand for folders both on the way and below.
            if leads_there(&names[..index]) || (*name == "**" && leads_there(&names[..=index])) {
                globs.push(names[index..].join("/"));
            }
        }
        globs
    }
}

impl PathRules {
    pub fn first_covering<'a>(rules: &'a [PathRule], path: &Path) -> Option<&'a PathRule> {
        let real = if rules.is_empty() { return None } else { real_path(path) };
        rules.iter().find(|rule| rule.covers(&real))
    }

    pub fn needs_review(&self, path: &Path) -> bool {
        Self::first_covering(&self.reviewed, path).or(Self::first_covering(&self.protected, path)).is_some()
    }
}

fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob).case_insensitive(true).literal_separator(true).build().ok()?;
    Some(glob.compile_matcher())
}
