//! The file changes that a conversation has made, by turn.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::review::FileChange;

/// What one turn changed.
#[derive(Clone, Debug)]
pub struct Batch {
    pub turn: usize,
    pub time: String,
    /// In the order they were made.
    pub changes: Vec<FileChange>,
    pub undone: bool,
}

impl Batch {
    pub fn to_json(&self, seq: usize) -> Value {
        let files: Vec<_> =
            self.changes.iter().map(|change| json!({"path": change.path, "diff": change.patch()})).collect();
        json!({"seq": seq, "time": self.time, "undone": self.undone, "files": files})
    }
}

#[derive(Default)]
pub struct Ledger {
    batches: Vec<Batch>,
}

impl Ledger {
    pub fn batches(&self) -> &[Batch] {
        &self.batches
    }

    pub fn last_standing(&self) -> Option<&Batch> {
        self.batches.iter().rfind(|batch| !batch.undone)
    }

    pub(super) fn record(&mut self, turn: usize, time: String, change: FileChange) {
        let Some(batch) = self.batches.last_mut().filter(|batch| batch.turn == turn && !batch.undone) else {
            return self.batches.push(Batch { turn, time, changes: vec![change], undone: false });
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

    pub(super) fn mark_undone(&mut self, turn: usize) {
        if let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.turn == turn && !batch.undone) {
            batch.undone = true;
        }
    }
}
