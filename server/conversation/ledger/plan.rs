//! Works out the inverse edits that an undo, a redo, a revert or a rewind comes to.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::hunks::CutEdit;
use super::{AppliedHunks, Batch, Entry, Extent, Ledger, TakenBack};
use crate::blobs::BlobStore;
use crate::conversation::Record;
use crate::protocol::{AppliedHunkId, ChangeId, TurnId, TurnView};
use crate::review::{Author, FileEdit};
use crate::text;
use crate::workspace::RelPath;

#[derive(Clone)]
pub enum TakeBack {
    /// The batch with this number, or else the latest.
    Undo(Option<usize>),
    /// With no `batch`, the latest that has the first of the hunks.
    Revert {
        batch: Option<usize>,
        hunks: Vec<AppliedHunkId>,
    },
    /// Goes back to before this turn. With `files`, its changes and all later ones are taken back.
    Rewind {
        to: TurnView,
        files: bool,
    },
    Redo,
    /// With the turns whose changes the rewind took back, in that order.
    RedoRewind(Vec<TurnId>),
}

impl TakeBack {
    pub fn is_redo(&self) -> bool {
        matches!(self, Self::Redo | Self::RedoRewind(_))
    }
}

/// What a take-back is to do about one turn's changes.
#[derive(Default, PartialEq)]
pub struct Reversal {
    pub turn: TurnId,
    /// In the order in which they are made.
    pub steps: Vec<Step>,
    /// The files that it must leave.
    pub uncovered: BTreeSet<RelPath>,
    /// The files that changed during a command, which og cannot be sure was the command's doing.
    pub unproven: BTreeSet<RelPath>,
    /// Some hunks of the batch are meant to stay.
    is_partial: bool,
}

#[derive(PartialEq)]
pub struct Step {
    pub edit: FileEdit,
    reverses: Reverses,
}

#[derive(PartialEq)]
enum Reverses {
    /// Of the file that was at this path when it was changed. Each has its lines in the changed text.
    Hunks(RelPath, Vec<(AppliedHunkId, Range<usize>)>),
    /// An edit of an earlier take-back.
    Change(ChangeId),
}

#[derive(PartialEq)]
pub enum StepResult {
    Made,
    /// It was made but for these lines. With none, it was not made at all.
    Conflict(Vec<Range<usize>>),
    Failed,
}

impl Step {
    pub fn hunk_count(&self) -> usize {
        self.taken_hunks(&StepResult::Made).len()
    }

    pub fn taken_hunks(&self, result: &StepResult) -> Vec<AppliedHunkId> {
        let Reverses::Hunks(_, hunks) = &self.reverses else { return Vec::new() };
        let is_taken = |lines: &Range<usize>| match result {
            StepResult::Made => true,
            StepResult::Conflict(kept) => {
                !kept.is_empty() && kept.iter().all(|kept| kept.end < lines.start || lines.end < kept.start)
            }
            StepResult::Failed => false,
        };
        hunks.iter().filter(|(_, lines)| is_taken(lines)).map(|(id, _)| *id).collect()
    }
}

impl Reversal {
    pub fn is_redo(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.reverses, Reverses::Change(_)))
    }

    /// For the log, once each step has its result.
    pub fn record(&self, results: &[StepResult]) -> Record {
        let mut hunks = AppliedHunks::new();
        let (mut reversed, mut left) = (Vec::new(), Vec::new());
        for (step, result) in self.steps.iter().zip(results) {
            match &step.reverses {
                Reverses::Hunks(path, _) => {
                    hunks.entry(path.clone()).or_default().extend(step.taken_hunks(result))
                }
                Reverses::Change(change) if *result == StepResult::Made => reversed.push(*change),
                Reverses::Change(change) => left.push(*change),
            }
        }
        if self.is_redo() {
            return Record::Reapplied { reversed, left };
        }
        hunks.retain(|_, ids| !ids.is_empty());
        let extent = if self.is_partial || results.contains(&StepResult::Failed) {
            Extent::Part
        } else if results.iter().all(|result| *result == StepResult::Made) {
            Extent::Whole
        } else {
            Extent::Blocked
        };
        Record::TookBack { turn: self.turn, hunks, extent }
    }
}

impl Ledger {
    /// This reads blobs.
    pub fn plan(&self, request: &TakeBack, blobs: &BlobStore) -> Result<Vec<Reversal>> {
        Ok(match request {
            TakeBack::Undo(Some(seq)) => vec![self.plan_undo(self.listed_batch(*seq)?, blobs)?],
            TakeBack::Undo(None) => {
                let batch = self.next_to_undo().context(
                    "there is nothing to undo in this conversation. For an earlier one, resume it first.",
                )?;
                vec![self.plan_undo(batch, blobs)?]
            }
            TakeBack::Revert { batch, hunks } => vec![self.plan_revert(*batch, hunks, blobs)?],
            TakeBack::Rewind { to, files } => {
                let mut batches: Vec<_> =
                    self.standing().filter(|batch| *files && batch.turn >= to.turn).collect();
                batches.sort_by_key(|batch| std::cmp::Reverse(batch.grown_at));
                batches.into_iter().map(|batch| self.plan_undo(batch, blobs)).collect::<Result<_>>()?
            }
            TakeBack::Redo => {
                let (turn, taken) =
                    self.next_to_redo().context("there is nothing to redo in this conversation.")?;
                vec![self.plan_redo(turn, taken)]
            }
            TakeBack::RedoRewind(turns) => {
                let last_of = |turn: &TurnId| {
                    self.redoable()
                        .filter(|(own, _)| own == turn)
                        .max_by_key(|(_, taken)| taken.entries.last())
                };
                turns
                    .iter()
                    .rev()
                    .filter_map(last_of)
                    .map(|(turn, taken)| self.plan_redo(turn, taken))
                    .collect()
            }
        })
    }

    fn plan_undo(&self, batch: &Batch, blobs: &BlobStore) -> Result<Reversal> {
        ensure!(!batch.is_undone, "that batch has been undone already.");
        ensure!(
            batch.imported.is_empty(),
            "that batch is from the Go og, which kept too little for an undo."
        );
        let cuts = self.cut(batch, blobs);
        let uncovered = self.uncovered(batch);
        let mut steps = inverse_steps(&cuts, &standing_hunks(&cuts), true, blobs)?;
        steps.retain(|step| is_safe_to_make(&step.edit, &uncovered));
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
        Ok(Reversal { turn: batch.turn, steps, uncovered, unproven, is_partial: false })
    }

    fn plan_revert(&self, seq: Option<usize>, ids: &[AppliedHunkId], blobs: &BlobStore) -> Result<Reversal> {
        let first = ids.first().context("name the hunks to revert. /changes lists them.")?;
        let has = |cuts: &[CutEdit], id: &AppliedHunkId| {
            cuts.iter().flat_map(|cut| &cut.hunks).any(|(hunk, _)| hunk.id == *id)
        };
        let batch = match seq {
            Some(seq) => self.listed_batch(seq)?,
            None => {
                let found = self
                    .listed_batches()
                    .rfind(|batch| !batch.is_undone && has(&self.cut(batch, blobs), first));
                found.with_context(|| format!("there is no hunk {first}. /changes lists them."))?
            }
        };
        ensure!(!batch.is_undone, "that batch has been undone already.");
        let cuts = self.cut(batch, blobs);
        let standing = standing_hunks(&cuts);
        for id in ids {
            ensure!(has(&cuts, id), "that batch has no hunk {id}. List its changes again.");
            ensure!(standing.contains(id), "hunk {id} has been reverted already.");
        }
        let ids = ids.iter().copied().collect();
        let steps = inverse_steps(&cuts, &ids, false, blobs)?;
        let uncovered = self.uncovered(batch);
        for Step { edit, .. } in &steps {
            ensure!(
                is_safe_to_make(edit, &uncovered),
                "og does not have all of what was in {} before the command, so it cannot revert that. Restore it by hand.",
                edit.path()
            );
        }
        Ok(Reversal { turn: batch.turn, steps, is_partial: ids != standing, ..Reversal::default() })
    }

    /// Reverses what was really done to the files, which may be less than was asked for.
    fn plan_redo(&self, turn: TurnId, taken: &TakenBack) -> Reversal {
        let applied = self.entries_of(&taken.entries).rev().filter(|entry| entry.state.is_applied());
        let steps =
            applied.map(|entry| Step { edit: entry.edit.invert(), reverses: Reverses::Change(entry.id) });
        Reversal { turn, steps: steps.collect(), ..Reversal::default() }
    }

    /// The files of a batch that undo must leave.
    fn uncovered(&self, batch: &Batch) -> BTreeSet<RelPath> {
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
}

fn standing_hunks(cuts: &[CutEdit]) -> BTreeSet<AppliedHunkId> {
    cuts.iter()
        .flat_map(|cut| &cut.hunks)
        .filter(|(hunk, _)| !hunk.reverted)
        .map(|(hunk, _)| hunk.id)
        .collect()
}

/// The edits that take back these hunks. `with_unlisted` adds those that have none, such as a folder's.
fn inverse_steps(
    cuts: &[CutEdit],
    ids: &BTreeSet<AppliedHunkId>,
    with_unlisted: bool,
    blobs: &BlobStore,
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut later_moves: Vec<&FileEdit> = Vec::new();
    for cut in cuts.iter().rev() {
        let mut hunks = Vec::new();
        for (hunk, lines) in cut.hunks.iter().filter(|(hunk, _)| ids.contains(&hunk.id)) {
            let length = lines.as_ref().map_or(0, |lines| text::line_count(&lines.text));
            hunks.push((hunk.id, hunk.line..hunk.line + length));
        }
        if !hunks.is_empty() || (with_unlisted && cut.hunks.is_empty()) {
            let edit = cut.inverse(ids, blobs)?;
            let mut location = edit.path().clone();
            for moved in later_moves.iter().rev() {
                if let Some(rest) = location.below(moved.path()) {
                    location = moved.destination().join(rest);
                }
            }
            steps.push(Step {
                edit: edit.at(location),
                reverses: Reverses::Hunks(cut.edit.path().clone(), hunks),
            });
        } else if matches!(cut.edit, FileEdit::Rename { .. })
            && cut.hunks.iter().all(|(hunk, _)| !hunk.reverted)
        {
            later_moves.push(&cut.edit);
        }
    }
    Ok(steps)
}

/// Bringing a file back or moving it harms nothing. Any other inverse edit may remove the only copy
/// of something.
fn is_safe_to_make(inverse: &FileEdit, uncovered: &BTreeSet<RelPath>) -> bool {
    let brings_back = matches!(inverse, FileEdit::Create { .. } | FileEdit::Blob { before: None, .. });
    brings_back || inverse.keeps_content() || !uncovered.contains(inverse.path())
}
