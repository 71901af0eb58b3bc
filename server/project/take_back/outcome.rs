//! What a take-back made of each file, and how the user and the model hear of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::conversation::{Conversation, Record, Reversal, StepResult, TakeBack};
use crate::project::link::Link;
use crate::project::write::{Source, Writer};
use crate::protocol::{Event, NoticeKind, TurnId};
use crate::review::FileEdit;
use crate::text;
use crate::workspace::{PASSING_NAME, RelPath};

const MAX_SHOWN_ERRORS: usize = 10;

#[derive(Default)]
pub(super) struct Outcome {
    changed: BTreeSet<RelPath>,
    /// Folders and attributes, which are named only if nothing else changed.
    changed_unlisted: BTreeSet<RelPath>,
    conflicts: BTreeSet<RelPath>,
    uncovered: BTreeSet<RelPath>,
    errors: BTreeMap<RelPath, anyhow::Error>,
    /// The moves to a passing name that no second move has yet finished, by that name.
    half_moves: BTreeMap<RelPath, FileEdit>,
    taken_hunks: usize,
    kept_hunks: usize,
    /// The turns of which something was taken back.
    turns: Vec<TurnId>,
}

impl Outcome {
    /// One file's error does not stop the others. Gives the record of what came of it.
    pub async fn write(&mut self, link: &Link, writer: &Writer, reversal: Reversal) -> Result<Record> {
        let source = if reversal.is_redo() { Source::Redo } else { Source::Undo };
        let mut results = Vec::new();
        for step in &reversal.steps {
            results.push(self.write_edit(link, writer, reversal.turn, source(step.edit.clone())).await?);
        }
        for (step, result) in reversal.steps.iter().zip(&mut results) {
            if self.half_moves.contains_key(step.edit.destination()) {
                *result = StepResult::Conflict(Vec::new());
            }
            let taken = step.taken_hunks(result).len();
            self.taken_hunks += taken;
            if matches!(result, StepResult::Conflict(_)) {
                self.kept_hunks += step.hunk_count() - taken;
            }
        }
        // Each file that could not reach its name gets the one that it had.
        for (passing, edit) in std::mem::take(&mut self.half_moves) {
            if self.write_edit(link, writer, reversal.turn, source(edit.invert())).await? == StepResult::Made
            {
                self.changed.remove(edit.path());
                if self.conflicts.remove(&passing) {
                    self.conflicts.insert(edit.path().clone());
                }
            }
        }
        let record = reversal.record(&results);
        self.uncovered.extend(reversal.uncovered);
        Ok(record)
    }

    async fn write_edit(
        &mut self,
        link: &Link,
        writer: &Writer,
        turn: TurnId,
        source: Source,
    ) -> Result<StepResult> {
        let (Source::Undo(edit) | Source::Redo(edit)) = source.clone() else { return Ok(StepResult::Failed) };
        let (from, to) = (edit.path().clone(), edit.destination().clone());
        // What is at that name may not be the file that the edit is for.
        if self.errors.contains_key(&from) {
            return Ok(StepResult::Failed);
        }
        link.pull(writer.conversation(), vec![from.clone()]).await?;
        let written = match writer.write(turn, source, false).await {
            Ok(written) => written,
            Err(error) => {
                self.errors.insert(to, error);
                return Ok(StepResult::Failed);
            }
        };
        if written.has_changed {
            if self.turns.last() != Some(&turn) {
                self.turns.push(turn);
            }
            // A name that a move has only passed through is not worth a word.
            self.changed.remove(&from);
            self.half_moves.remove(&from);
            if edit.is_unlisted() { &mut self.changed_unlisted } else { &mut self.changed }
                .insert(to.clone());
            if from != to && to.as_str().starts_with(PASSING_NAME) {
                self.half_moves.insert(to.clone(), edit);
            }
        }
        if written.conflicts.is_empty() {
            return Ok(StepResult::Made);
        }
        self.conflicts.extend([from, to]);
        Ok(StepResult::Conflict(written.conflicts))
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn touched(&self) -> BTreeSet<RelPath> {
        &self.changed | &self.conflicts
    }

    /// Moves the conversation along with the files, and says what was and was not done. Gives whether all was.
    pub fn conclude(self, request: TakeBack, conversation: &mut Conversation) -> bool {
        let mut inherited = BTreeSet::new();
        // After a rewind the model's history has moved too, so it hears only of the files that did not.
        let (did, for_model) = match &request {
            TakeBack::Rewind { to, files } if !self.has_errors() => {
                if *files {
                    inherited = conversation.state().ledger.inherited_from(to.turn);
                }
                conversation.rewind(to.clone(), self.turns.clone(), &self.uncovered);
                ("Undid", None)
            }
            TakeBack::Undo(_) | TakeBack::Rewind { .. } => ("Undid", Some("undid your last changes to")),
            TakeBack::Revert { .. } => ("Reverted", Some("reverted some of your changes to")),
            TakeBack::Redo => ("Redid", Some("brought back your undone changes to")),
            TakeBack::RedoRewind(_) => {
                conversation.redo_rewind(&self.conflicts);
                ("Redid", None)
            }
        };
        let is_whole = self.conflicts.is_empty()
            && self.errors.is_empty()
            && self.uncovered.is_empty()
            && inherited.is_empty();
        let changed = if self.changed.is_empty() { &self.changed_unlisted } else { &self.changed };
        if !changed.is_empty() {
            let is_by_hunk = matches!(request, TakeBack::Revert { .. }) || self.kept_hunks > 0;
            let what = if is_by_hunk {
                format!("{} of", text::count(self.taken_hunks, "hunk"))
            } else {
                "the changes to".into()
            };
            conversation.notify(NoticeKind::Review, format!("{did} {what} {}.", RelPath::list(changed)));
        } else if is_whole && for_model.is_some() {
            let place = if request.is_redo() { "back" } else { "gone" };
            conversation.notify(
                NoticeKind::Review,
                format!("Those changes were {place} already, so no file changed."),
            );
        }
        self.warn(conversation, &request, &inherited);
        if let Some(did) = for_model {
            self.tell_model(conversation, did, changed);
        }
        is_whole
    }

    fn warn(&self, conversation: &mut Conversation, request: &TakeBack, inherited: &BTreeSet<RelPath>) {
        if !self.conflicts.is_empty() {
            let next = match request.is_redo() {
                true => "so they were left as they are. Change them back, then redo again".into(),
                false => format!("so og kept {} of its own there", text::count(self.kept_hunks, "hunk")),
            };
            let paths = RelPath::list(&self.conflicts);
            conversation.notify(
                NoticeKind::Warning,
                format!("In conflict: lines of {paths} have changed since, {next}."),
            );
        }
        for error in self.errors.values().take(MAX_SHOWN_ERRORS) {
            conversation.emit(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
        let no_copy = "og does not have all of what was there before the command, so these were left as they are. Restore them by hand.";
        let forked =
            "Those changes belong to the conversation that this one was forked from. Undo them there.";
        for (paths, why) in [(&self.uncovered, no_copy), (inherited, forked)] {
            if !paths.is_empty() {
                conversation
                    .notify(NoticeKind::Warning, format!("Not undone: {}. {why}", RelPath::list(paths)));
            }
        }
    }

    fn tell_model(&self, conversation: &mut Conversation, did: &str, changed: &BTreeSet<RelPath>) {
        let whole: BTreeSet<_> = changed - &self.conflicts;
        if !whole.is_empty() {
            conversation
                .tell_model(format!("The user {did} {}. Read before you edit.", RelPath::list(&whole)));
        }
        if !self.conflicts.is_empty() {
            let paths = RelPath::list(&self.conflicts);
            conversation.tell_model(format!(
                "The user {did} {paths}, except on lines changed since. Read before you edit."
            ));
        }
        if !self.uncovered.is_empty() {
            conversation.tell_model(format!(
                "The user's undo left these as they are: {}.",
                RelPath::list(&self.uncovered)
            ));
        }
    }
}
