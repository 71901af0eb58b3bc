//! A command that ran in the draft, and the text that it ran on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StagedSnapshot;
use crate::workspace::{ContentDigest, FileBytes, RelPath, WatchMark, Watcher};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    /// `None` if it did not run to its end.
    pub exit: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
    /// It asked for the network, so it cannot simply be run again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_network: bool,
}

/// By this, og tells whether a check's result still holds.
#[derive(Clone, Debug, Default)]
pub struct CheckedText {
    /// What the command saw of each file that was open, or that the draft had a copy of. `None` is
    /// no file. It saw every other file as the disk had it.
    pub files: BTreeMap<RelPath, Option<ContentDigest>>,
    /// When the command was about to start.
    pub since: WatchMark,
}

impl CheckedText {
    /// Whether accepting every offered hunk would give this text. This reads files.
    pub fn is_current(&self, staged: &StagedSnapshot, watcher: &Watcher) -> bool {
        let changes = watcher.changes_since(self.since);
        let is_accounted_for = |path: &RelPath| {
            let in_project = path.relative_to(&watcher.tree.project);
            // The files in a new folder are reported by themselves.
            watcher.tree.disk.is_plain_folder(path)
                || in_project
                    .is_some_and(|path| self.files.contains_key(&path) || self.is_removed_folder(&path))
        };
        if changes.is_incomplete || !changes.sources.iter().all(is_accounted_for) {
            return false;
        }
        let digest = |content: Option<FileBytes>| content.as_ref().map(FileBytes::digest);
        let is_unchanged = |path: &RelPath| {
            let then = match self.files.get(path) {
                Some(then) => Some(*then),
                None => staged.base.disk.content(path).ok().map(digest),
            };
            then.is_some() && then == staged.offered_content(path).ok().map(digest)
        };
        // Typing is the likeliest cause of a difference, so open files go first.
        let others = staged.proposal.paths().filter(|path| !self.files.contains_key(*path));
        staged.base.open_paths().chain(others).chain(self.files.keys()).all(is_unchanged)
    }

    /// Whether the command found this folder emptied, as accepting has now left it.
    fn is_removed_folder(&self, folder: &RelPath) -> bool {
        let near =
            self.files.range(folder..).take_while(|(path, _)| path.as_str().starts_with(folder.as_str()));
        let mut inside = near.filter(|(path, _)| path.below(folder).is_some()).peekable();
        inside.peek().is_some() && inside.all(|(_, digest)| digest.is_none())
    }
}
