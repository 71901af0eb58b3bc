//! The file changes that a conversation has made, by turn.

use std::sync::Arc;

use serde::Serialize;

use super::go_og::{OldBatch, OldFile};
use crate::review::FileChange;
use crate::workspace::RelPath;

/// What one turn changed.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub turn: usize,
    time: String,
    /// In the order they were made.
    pub changes: Vec<FileChange>,
    /// Changed too, but their earlier state is not fully known.
    pub uncovered: Vec<RelPath>,
    /// From the Go og, which kept too little for an undo.
    imported: Vec<OldFile>,
    undone: bool,
}

#[derive(Serialize)]
pub struct BatchView {
    /// From 0.
    pub seq: usize,
    pub time: String,
    pub undone: bool,
    pub files: Vec<FileDiff>,
}

#[derive(Serialize)]
pub struct FileDiff {
    pub path: String,
    /// Where a rename went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    pub diff: String,
    pub added: usize,
    pub removed: usize,
}

#[derive(Default)]
pub struct Ledger {
    batches: Vec<Batch>,
}

impl Ledger {
    pub(super) fn imported(old: Vec<OldBatch>) -> Self {
        Self {
            batches: old
                .into_iter()
                .map(|old| Batch { time: old.ts, imported: old.files, ..Batch::default() })
                .collect(),
        }
    }

    pub fn views(&self, folder: &str) -> Vec<BatchView> {
        let own = |change: &FileChange| {
            let diff = change.patch(folder);
            let count = |sign| {
                diff.lines()
                    .skip_while(|line| !line.starts_with("@@"))
                    .filter(|line| line.starts_with(sign))
                    .count()
            };
            let to = change.to.as_ref().map(ToString::to_string);
            FileDiff { path: change.path.to_string(), to, added: count('+'), removed: count('-'), diff }
        };
        let old = |file: &OldFile| FileDiff {
            path: file.path.clone(),
            to: None,
            diff: format!("{}\n", file.diff.trim_end()),
            added: file.delta.added,
            removed: file.delta.removed,
        };
        let view = |(seq, batch): (usize, &Batch)| {
            let files = batch.changes.iter().map(own).chain(batch.imported.iter().map(old)).collect();
            BatchView { seq, time: batch.time.clone(), undone: batch.undone, files }
        };
        self.batches.iter().enumerate().map(view).collect()
    }

    pub fn last_standing(&self) -> Option<&Batch> {
        self.batches
            .iter()
            .rfind(|batch| !(batch.undone || batch.changes.is_empty() && batch.uncovered.is_empty()))
    }

    /// The latest change that stands to the file now at `path`, under whichever name it had then.
    pub fn last_change_to<'a>(&'a self, mut path: &'a RelPath) -> Option<&'a FileChange> {
        let standing = self.batches.iter().filter(|batch| !batch.undone).flat_map(|batch| &batch.changes);
        standing.rev().find(|change| {
            let is_its_rename = change.to.as_ref() == Some(path);
            if is_its_rename {
                path = &change.path;
            }
            !is_its_rename && change.path == *path
        })
    }

    pub(super) fn record(&mut self, turn: usize, time: String, change: FileChange) {
        let Some(batch) = self.batches.last_mut().filter(|batch| batch.turn == turn && !batch.undone) else {
            return self.batches.push(Batch { turn, time, changes: vec![change], ..Batch::default() });
        };
        let continues =
            |last: &Option<Arc<str>>| last.is_some() && *last == change.before && change.after.is_some();
        let touches =
            |last: &&mut FileChange| last.path == change.path || last.to.as_ref() == Some(&change.path);
        match batch.changes.iter_mut().rfind(touches) {
            Some(last) if continues(&last.after) => last.after = change.after,
            _ => batch.changes.push(change),
        }
    }

    pub(super) fn record_uncovered(&mut self, turn: usize, time: String, paths: Vec<RelPath>) {
        match self.batches.last_mut() {
            Some(batch) if batch.turn == turn && !batch.undone => batch.uncovered.extend(paths),
            _ => self.batches.push(Batch { turn, time, uncovered: paths, ..Batch::default() }),
        }
    }

    pub(super) fn mark_undone(&mut self, turn: usize) {
        if let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.turn == turn && !batch.undone) {
            batch.undone = true;
        }
    }
}
