//! What a project's latest commits say about where work is going on. Without git, nothing.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::cache;
use super::words::Bag;
use crate::config::dirs;
use crate::workspace::{FileStamp, repository_of};

const COMMITS: usize = 300;
/// A commit that touches more is a sweep, and says little about any one file.
const MAX_FILES: usize = 15;

#[derive(Default, Serialize, Deserialize)]
pub struct History(HashMap<String, Past>);

#[derive(Default, Serialize, Deserialize)]
pub struct Past {
    /// 1 for a file of the last commit, and falling with each commit since.
    pub recency: f32,
    /// The subjects of the commits that touched it.
    pub subjects: Bag,
}

impl History {
    /// git takes longer than all the rest of a warm map, so it is asked only when HEAD has moved.
    pub fn read(root: &Path, cache: &Path) -> Self {
        let Some(top) = repository_of(root) else {
            return Self::default();
        };
        // Each move adds a line to this file. A linked worktree has none here, and always asks.
        let reflog = FileStamp::at(&top.join(".git/logs/HEAD"));
        if let Some((stamp, history)) = cache::load(cache)
            && Some(stamp) == reflog
        {
            return history;
        }
        let history = Self::ask_git(root);
        if let (Some(stamp), Some(history)) = (reflog, &history) {
            cache::save(cache, &(stamp, history));
        }
        history.unwrap_or_default()
    }

    fn ask_git(root: &Path) -> Option<Self> {
        // These flags keep git from running anything that the repository's own config names.
        let mut git = Command::new(dirs::trusted_program("git", root)?);
        git.args(["log", "--no-show-signature", "--no-ext-diff", "--no-renames", "--no-merges"]);
        git.args(["--relative", "--name-only", "-z", "--format=%x01%s", &format!("-n{COMMITS}")]);
        let output = git.env("GIT_NO_LAZY_FETCH", "1").current_dir(root).stdin(Stdio::null()).output();
        Some(Self::parse(&String::from_utf8_lossy(&output.ok()?.stdout)))
    }

    fn parse(log: &str) -> Self {
        let mut touched = HashMap::<&str, (usize, Vec<&str>)>::new();
        for (age, commit) in log.split('\u{1}').skip(1).enumerate() {
            let fields: Vec<_> = commit.split('\0').map(str::trim).collect();
            let Some((subject, paths)) =
                fields.split_first().filter(|(_, paths)| paths.len() <= MAX_FILES + 1)
            else {
                continue;
            };
            paths.iter().for_each(|path| touched.entry(path).or_insert((age, Vec::new())).1.push(subject));
        }
        let past = |(age, subjects): (usize, Vec<&str>)| Past {
            recency: 1.0 / (1.0 + age as f32).sqrt(),
            subjects: Bag::of(subjects),
        };
        Self(touched.into_iter().map(|(path, touches)| (path.to_owned(), past(touches))).collect())
    }

    pub fn of(&self, path: &str) -> Option<&Past> {
        self.0.get(path)
    }
}
