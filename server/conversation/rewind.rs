//! Going back to an earlier turn, and forward again.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::history::Mark;
use super::set_aside::{SetAside, SetAsideFiles};
use super::state::{Queued, State};
use super::transcript::Removed;
use super::{Conversation, Record};
use crate::evidence::Check;
use crate::message::{Message, Prefix};
use crate::protocol::{ChangeId, Event, NoticeKind, TurnId, TurnView};
use crate::review::{HunkPhase, Proposal, ReadVersions};
use crate::workspace::RelPath;

/// A turn that began with the user's words, and the conversation just before it.
pub(super) struct PastTurn {
    view: TurnView,
    before: Checkpoint,
}

struct Checkpoint {
    history: Mark,
    prefix: Option<Arc<Prefix>>,
    proposal: Proposal,
    displaced: SetAsideFiles,
    models_checks: Vec<Check>,
    read_versions: Arc<ReadVersions>,
    /// What og had yet to tell the model.
    notes: Vec<Message>,
}

/// A rewind that can still be taken back.
pub(super) struct Rewind {
    from: Checkpoint,
    turns: Vec<PastTurn>,
    items: Removed,
    undone: Vec<TurnId>,
    /// An undo that came after the rewind has changes from this id on.
    next_change: ChangeId,
}

impl State {
    pub fn turns(&self) -> impl Iterator<Item = &TurnView> {
        self.turns.iter().map(|turn| &turn.view)
    }

    /// With no id, this is the last.
    pub fn turn(&self, id: Option<TurnId>) -> Result<TurnView> {
        let Some(last) = self.turns().last() else { bail!("this conversation has no turn to go back to.") };
        let Some(id) = id else { return Ok(last.clone()) };
        let found = self.turns().find(|view| view.turn == id);
        found.cloned().with_context(|| format!("there is no turn {id} to go back to. /turns lists them."))
    }

    /// If a rewind is what a redo takes back, the turns whose changes it undid.
    pub fn rewind_to_redo(&self) -> Option<Vec<TurnId>> {
        let rewind = self.rewinds.last().filter(|rewind| !self.ledger.has_undo_since(rewind.next_change))?;
        Some(rewind.undone.clone())
    }

    pub(super) fn note_turn(&mut self, turn: TurnId) {
        let prompts = self.inbox.iter().filter_map(|queued| match &queued.message {
            Message::User(prompt) => Some(prompt.text.as_str()),
            _ => None,
        });
        let mut prompt = prompts.collect::<Vec<_>>().join("\n");
        if prompt.is_empty() && self.needs_answer() {
            prompt = self.transcript.prompts().next_back().unwrap_or_default().to_owned();
        }
        if !prompt.is_empty() {
            self.turns.push(PastTurn { view: TurnView { turn, prompt }, before: self.checkpoint() });
        }
    }

    pub(super) fn rewind(&mut self, before: TurnId, undone: Vec<TurnId>) {
        let Some(index) = self.turns.iter().position(|turn| turn.view.turn == before) else { return };
        let from = self.checkpoint();
        let turns = self.turns.split_off(index);
        self.restore(&turns[0].before);
        let items = self.transcript.rewind(before);
        self.rewinds.push(Rewind { from, turns, items, undone, next_change: self.ledger.next_id() });
    }

    pub(super) fn redo_rewind(&mut self) {
        if let Some(Rewind { from, turns, items, .. }) = self.rewinds.pop() {
            self.restore(&from);
            self.turns.extend(turns);
            self.transcript.restore(items);
        }
    }

    pub(super) fn become_fork(&mut self, before: Option<TurnId>) {
        if let Some(before) = before {
            self.rewind(before, Vec::new());
        }
        self.rewinds.clear();
        self.ledger = self.ledger.for_fork(before);
        self.costs = Default::default();
        self.open_turn = None;
        self.open_command = None;
        if let Some(before) = before {
            self.last_turn = TurnId(before.0.saturating_sub(1));
        }
        self.transcript.fork_after(self.last_turn);
    }

    fn checkpoint(&self) -> Checkpoint {
        let notes = self.inbox.iter().filter(|queued| !queued.needs_answer);
        Checkpoint {
            history: self.history.mark(),
            prefix: self.prefix.clone(),
            proposal: self.proposal.clone(),
            displaced: self.set_aside.displaced.clone(),
            models_checks: self.checks.of_model(),
            read_versions: Arc::clone(&self.read_versions),
            notes: notes.map(|queued| queued.message.clone()).collect(),
        }
    }

    fn restore(&mut self, checkpoint: &Checkpoint) {
        self.history.go_to(&checkpoint.history);
        self.prefix.clone_from(&checkpoint.prefix);
        self.read_versions = Arc::clone(&checkpoint.read_versions);
        self.inbox = checkpoint
            .notes
            .iter()
            .map(|note| Queued { message: note.clone(), needs_answer: false })
            .collect();
        self.set_aside = SetAside { displaced: checkpoint.displaced.clone(), rejections: Vec::new() };
        self.checks.restore(&checkpoint.models_checks);
        let tokens = self.history.messages().tokens();
        self.costs.set_context_tokens(tokens + self.prefix.as_ref().map_or(0, |prefix| prefix.tokens()));

        self.proposal.restore(&checkpoint.proposal);
        for phase in [HunkPhase::Staged, HunkPhase::Applying] {
            for (path, ids) in self.proposal.hunks_in(phase) {
                self.proposal.set_phase(&path, &ids, HunkPhase::Offered);
            }
        }
        // Those that the user has accepted since are in the files.
        for (path, mut ids) in self.proposal.hunks_in(HunkPhase::Offered) {
            ids.retain(|id| self.applied_hunks.contains(id));
            if !ids.is_empty() {
                self.proposal.mark_applied(&path, &ids);
            }
        }
    }
}

impl Conversation {
    /// `undone` are the turns whose changes have just been taken back, but for those in `uncovered`.
    pub fn rewind(&mut self, to: TurnView, undone: Vec<TurnId>, uncovered: &BTreeSet<RelPath>) {
        let TurnView { turn, prompt } = to;
        let kept = &self.state.ledger.files_changed_from(turn) | uncovered;
        self.record_fact(Record::Rewound { before: turn, undone });
        self.offer_anew();
        self.emit(Event::Rewound { turn, prompt });
        self.notify(NoticeKind::Info, format!("Went back to before turn {turn}. /redo takes that back."));
        self.tell_of_kept_changes(&kept);
    }

    pub fn redo_rewind(&mut self, conflicts: &BTreeSet<RelPath>) {
        self.record_fact(Record::Redone);
        self.offer_anew();
        self.emit(Event::Redone);
        self.notify(NoticeKind::Info, "Took back the rewind.");
        self.tell_of_kept_changes(conflicts);
    }

    /// The model does not remember making them.
    pub fn tell_of_kept_changes(&mut self, files: &BTreeSet<RelPath>) {
        if !files.is_empty() {
            self.tell_model(format!(
                "These files have changed since: {}. Read before you edit.",
                RelPath::list(files)
            ));
        }
    }

    fn offer_anew(&mut self) {
        self.approvals.placed.clear();
        self.publish_approvals();
        self.place_all();
        self.unqueue_checks(|_| true);
    }
}
