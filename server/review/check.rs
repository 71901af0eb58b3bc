//! The text that a check ran on, by which og tells whether its result still holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::StagedSnapshot;
use crate::workspace::{ContentDigest, FileBytes, Inputs, RelPath};

#[derive(Debug, Default)]
pub struct CheckedText {
    /// What it saw of each file that was open, or that the draft had a copy of. `None` is no file.
    pub files: BTreeMap<RelPath, Option<ContentDigest>>,
    /// It saw all else as the disk had it.
    pub inputs: Arc<Inputs>,
}

impl CheckedText {
    /// This reads files.
    pub fn of(staged: &StagedSnapshot, inputs: Arc<Inputs>) -> Result<Self> {
        let mut files = BTreeMap::new();
        for path in staged.base.open_paths().chain(staged.proposal.paths()) {
            files.insert(path.clone(), staged.content(path)?.as_ref().map(FileBytes::digest));
        }
        Ok(Self { files, inputs })
    }

    /// Whether accepting all of `staged` would give this text. `inputs` is only asked if need be. This reads files.
    pub fn is_current(&self, staged: &StagedSnapshot, inputs: impl FnOnce() -> Result<Arc<Inputs>>) -> bool {
        let digest = |content: Option<FileBytes>| content.as_ref().map(FileBytes::digest);
        let is_unchanged = |path: &RelPath| {
            let then = match self.files.get(path) {
                Some(then) => Some(*then),
                None => staged.base.disk.content(path).ok().map(digest),
            };
            then.is_some() && then == staged.content(path).ok().map(digest)
        };
        // Typing is the likeliest cause of a difference, so open files go first.
        let others = staged.proposal.paths().filter(|path| !self.files.contains_key(*path));
        staged.base.open_paths().chain(others).chain(self.files.keys()).all(is_unchanged)
            && inputs().is_ok_and(|now| {
                now.has_outputs_of(&self.inputs)
                    && self.inputs.differs_only_in(&now, |path| self.has_at_or_below(path))
            })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files
            && self.inputs.differs_only_in(&other.inputs, |path| self.has_at_or_below(path))
    }

    /// Accepting a file fills or empties the folders above it.
    fn has_at_or_below(&self, path: &RelPath) -> bool {
        let mut near =
            self.files.range(path..).take_while(|(other, _)| other.as_str().starts_with(path.as_str()));
        near.any(|(other, _)| other.below(path).is_some())
    }
}
