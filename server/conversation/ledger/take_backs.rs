//! What has been taken back of each batch, and so what the next undo or redo is about.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Batch, Ledger};
use crate::protocol::{AppliedHunkId, ChangeId, TurnId};
use crate::workspace::RelPath;

/// By where each file was when it was changed.
pub type AppliedHunks = BTreeMap<RelPath, Vec<AppliedHunkId>>;

/// How much of a batch is gone after a take-back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Extent {
    Whole,
    Part,
    /// All was to go, and the rest is in conflict.
    Blocked,
}

/// One undo, revert or rewind. A redo reverses just one.
#[derive(Clone, Default)]
pub(super) struct TakenBack {
    pub entries: Vec<ChangeId>,
    hunks: AppliedHunks,
    has_ended: bool,
    /// A redo has met a conflict in each of its entries.
    is_blocked: bool,
}

impl Batch {
    pub(super) fn open_take_back(&mut self) -> &mut TakenBack {
        if self.take_backs.last().is_none_or(|taken| taken.has_ended) {
            self.take_backs.push(TakenBack::default());
        }
        let last = self.take_backs.len() - 1;
        &mut self.take_backs[last]
    }

    pub(super) fn reverted_hunks(&self) -> BTreeSet<AppliedHunkId> {
        self.take_backs.iter().flat_map(|taken| taken.hunks.values()).flatten().copied().collect()
    }
}

impl Ledger {
    pub fn can_undo(&self) -> bool {
        self.next_to_undo().is_some()
    }

    pub fn can_redo(&self) -> bool {
        self.next_to_redo().is_some()
    }

    /// Whether a take-back that a redo could reverse made this change or a later one.
    pub fn has_undo_since(&self, change: ChangeId) -> bool {
        self.next_to_redo()
            .is_some_and(|(_, taken)| !taken.is_blocked && taken.entries.last() >= Some(&change))
    }

    /// One that is in conflict must not keep the others from being undone, so it comes last.
    pub(super) fn next_to_undo(&self) -> Option<&Batch> {
        self.standing().max_by_key(|batch| (!batch.is_undo_blocked, batch.grown_at))
    }

    pub(super) fn next_to_redo(&self) -> Option<(TurnId, &TakenBack)> {
        self.redoable().max_by_key(|(_, taken)| (!taken.is_blocked, taken.entries.last()))
    }

    pub(super) fn redoable(&self) -> impl Iterator<Item = (TurnId, &TakenBack)> {
        let all =
            self.batches.iter().flat_map(|batch| batch.take_backs.iter().map(|taken| (batch.turn, taken)));
        all.filter(|(_, taken)| self.entries_of(&taken.entries).any(|entry| entry.state.is_applied()))
    }

    pub(in crate::conversation) fn mark_taken_back(
        &mut self,
        turn: TurnId,
        hunks: AppliedHunks,
        extent: Extent,
    ) {
        let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.stands_for(turn)) else { return };
        batch.is_undone = extent == Extent::Whole;
        batch.is_undo_blocked |= extent == Extent::Blocked;
        // These are no longer in the file as they were made, so og stops looking for them there.
        for id in batch.entries.iter().chain(&batch.redo_entries) {
            if let Some(entry) = self.entries.get_mut(id) {
                entry.is_undone |= batch.is_undone || hunks.contains_key(entry.edit.path());
            }
        }
        let taken = batch.open_take_back();
        taken.hunks = hunks;
        taken.has_ended = true;
    }

    /// The edits in `reversed` are gone again. Those in `left` wait for another redo.
    pub(in crate::conversation) fn mark_reapplied(&mut self, reversed: &[ChangeId], left: &[ChangeId]) {
        let tried: BTreeSet<_> = reversed.iter().chain(left).collect();
        let was_tried = |taken: &TakenBack| taken.entries.iter().any(|id| tried.contains(id));
        let Some(batch) = self.batches.iter_mut().find(|batch| batch.take_backs.iter().any(was_tried)) else {
            return;
        };
        let left_paths: BTreeSet<_> =
            left.iter().filter_map(|id| self.entries.get(id)).map(|entry| entry.edit.destination()).collect();
        for taken in batch.take_backs.iter_mut().filter(|taken| was_tried(taken)) {
            taken.entries.retain(|id| left.contains(id));
            taken.hunks.retain(|path, _| left_paths.contains(path));
            taken.has_ended = true;
            taken.is_blocked = true;
        }
        batch.is_undone = false;
        batch.is_undo_blocked = false;
        batch.redo_entries.append(&mut self.redo_entries);
        for id in reversed {
            if let Some(entry) = self.entries.get_mut(id) {
                entry.is_undone = true;
            }
        }
    }
}
