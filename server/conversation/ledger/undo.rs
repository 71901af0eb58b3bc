//! What an undo or a redo is to do, and how the ledger takes note of one.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::{Batch, Entry, Ledger};
use crate::protocol::{AppliedHunkId, ChangeId, TurnId};
use crate::review::{Author, ChangeSet, FileEdit};
use crate::workspace::RelPath;

#[derive(PartialEq)]
pub struct UndoPlan {
    pub turn: TurnId,
    /// In the order in which they are made.
    pub edits: Vec<FileEdit>,
    /// The files that it must leave.
    pub uncovered: BTreeSet<RelPath>,
    /// The files that changed during a command, which og cannot be sure was the command's doing.
    pub unproven: BTreeSet<RelPath>,
}

pub struct RedoPlan {
    pub turn: TurnId,
    /// In the order in which they are made, each with the undo's edit that it reverses.
    pub edits: Vec<(ChangeId, FileEdit)>,
}

impl Ledger {
    pub fn can_undo(&self) -> bool {
        self.last_standing().is_some()
    }

    pub fn can_redo(&self) -> bool {
        self.last_taken_back().is_some()
    }

    /// With no `seq`, this takes the batch that grew last.
    pub fn undo_plan(&self, seq: Option<usize>) -> Result<UndoPlan> {
        let batch = match seq {
            Some(seq) => self.listed_batch(seq)?,
            None => self.last_standing().context(
                "there is nothing to undo in this conversation. For an earlier one, resume it first.",
            )?,
        };
        self.plan_to_undo(batch)
    }

    /// For each batch of this turn or a later one that stands, the one that grew last first.
    pub fn undo_plans_from(&self, turn: TurnId) -> Result<Vec<UndoPlan>> {
        let mut batches: Vec<_> = self.standing_from(turn).collect();
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.grown_at));
        batches.into_iter().map(|batch| self.plan_to_undo(batch)).collect()
    }

    /// Where the files are in which changes of this turn or a later one stand.
    pub fn files_changed_from(&self, turn: TurnId) -> impl Iterator<Item = &RelPath> {
        let entries = self.standing_from(turn).flat_map(|batch| self.entries_of(&batch.entries));
        entries
            .filter(|entry| entry.state.is_applied())
            .map(|entry| &entry.location)
            .collect::<BTreeSet<_>>()
            .into_iter()
    }

    fn standing_from(&self, turn: TurnId) -> impl Iterator<Item = &Batch> {
        self.batches
            .iter()
            .filter(move |batch| batch.turn >= turn && !batch.is_undone && self.was_applied(batch))
    }

    fn plan_to_undo(&self, batch: &Batch) -> Result<UndoPlan> {
        ensure!(!batch.is_undone, "that batch has been undone already.");
        ensure!(
            batch.imported.is_empty(),
            "that batch is from the Go og, which kept too little for an undo."
        );
        let uncovered = self.uncovered(batch);
        let mut edits = ChangeSet { author: Author::Tool, files: self.net_edits(batch) }.invert().files;
        edits.retain(|edit| is_safe_to_make(edit, &uncovered));
        let mut unproven = BTreeSet::new();
        for Entry { author, edit, is_undone, .. } in self.entries_of(&batch.entries) {
            let is_reverted = *is_undone && batch.redo_entries.is_empty();
            if *author == Author::Command
                && !is_reverted
                && !edit.is_unlisted()
                && is_safe_to_make(&edit.invert(), &uncovered)
            {
                unproven.insert(edit.destination().clone());
            }
        }
        Ok(UndoPlan { turn: batch.turn, edits, uncovered, unproven })
    }

    /// Reverses what was really done to the files, which may be less than the batch.
    pub fn redo_plan(&self) -> Result<RedoPlan> {
        let batch = self.last_taken_back().context("there is nothing to redo in this conversation.")?;
        Ok(self.plan_to_redo(batch))
    }

    pub fn redo_plan_of(&self, turn: TurnId) -> Option<RedoPlan> {
        let batch =
            self.batches.iter().rfind(|batch| batch.turn == turn && !batch.undo_entries.is_empty())?;
        Some(self.plan_to_redo(batch))
    }

    /// Whether an undo that a redo could take back made this change or a later one.
    pub fn has_undo_since(&self, change: ChangeId) -> bool {
        self.last_taken_back()
            .is_some_and(|batch| !batch.is_redo_blocked && batch.undo_entries.last() >= Some(&change))
    }

    fn plan_to_redo(&self, batch: &Batch) -> RedoPlan {
        let applied = self.entries_of(&batch.undo_entries).rev().filter(|entry| entry.state.is_applied());
        RedoPlan { turn: batch.turn, edits: applied.map(|entry| (entry.id, entry.edit.invert())).collect() }
    }

    /// The files of a batch that undo must leave.
    pub(super) fn uncovered(&self, batch: &Batch) -> BTreeSet<RelPath> {
        let mut uncovered = batch.uncovered.clone();
        if let Some(loss) = &self.last_loss {
            for entry in self.entries_of(&batch.entries) {
                if entry.id <= loss.last_change
                    && entry.author == Author::Command
                    && entry.edit.may_be_a_copy()
                {
                    uncovered.insert(entry.edit.path().clone());
                    uncovered.extend(loss.paths.iter().cloned());
                }
            }
        }
        uncovered
    }

    pub(in crate::conversation) fn mark_undone(&mut self, turn: TurnId) {
        let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.stands_for(turn)) else { return };
        batch.is_undone = true;
        for id in batch.entries.iter().chain(&batch.redo_entries) {
            if let Some(entry) = self.entries.get_mut(id) {
                entry.is_undone = true;
            }
        }
    }

    pub(in crate::conversation) fn mark_reverted(
        &mut self,
        turn: TurnId,
        path: &RelPath,
        hunks: Vec<AppliedHunkId>,
    ) {
        let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.stands_for(turn)) else { return };
        batch.reverted.extend(hunks);
        // These are no longer in the file as they were made, so og stops looking for them there.
        for id in batch.entries.iter().chain(&batch.redo_entries) {
            if let Some(entry) = self.entries.get_mut(id)
                && entry.edit.path() == path
            {
                entry.is_undone = true;
            }
        }
    }

    /// The undo's edits in `reversed` are gone again. Those in `left` wait for another redo.
    pub(in crate::conversation) fn mark_reapplied(&mut self, reversed: &[ChangeId], left: &[ChangeId]) {
        let Some(any) = reversed.first().or(left.first()) else { return };
        let Some(batch) = self.batches.iter_mut().find(|batch| batch.undo_entries.contains(any)) else {
            return;
        };
        batch.is_undone = false;
        batch.reverted.clear();
        batch.is_redo_blocked = !left.is_empty();
        batch.undo_entries = left.iter().rev().copied().collect();
        batch.redo_entries.append(&mut self.redo_entries);
        for id in reversed {
            if let Some(entry) = self.entries.get_mut(id) {
                entry.is_undone = true;
            }
        }
    }

    fn last_standing(&self) -> Option<&Batch> {
        let standing = self.batches.iter().filter(|batch| !batch.is_undone && self.was_applied(batch));
        standing.max_by_key(|batch| batch.grown_at)
    }

    /// A batch that is in conflict must not keep the others from being redone, so it comes last.
    fn last_taken_back(&self) -> Option<&Batch> {
        let has_edits =
            |batch: &&Batch| self.entries_of(&batch.undo_entries).any(|entry| entry.state.is_applied());
        self.batches
            .iter()
            .filter(has_edits)
            .max_by_key(|batch| (!batch.is_redo_blocked, batch.undo_entries.last()))
    }
}

/// Bringing a file back or moving it harms nothing. Any other inverse edit may remove the only copy
/// of something.
pub(super) fn is_safe_to_make(inverse: &FileEdit, uncovered: &BTreeSet<RelPath>) -> bool {
    let brings_back = matches!(inverse, FileEdit::Create { .. } | FileEdit::Blob { before: None, .. });
    brings_back || inverse.keeps_content() || !uncovered.contains(inverse.path())
}
