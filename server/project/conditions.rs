//! Where a conversation stands, and the work that waits for it to get somewhere.

use std::collections::HashMap;

use super::open::OpenConversation;
use super::{Continuation, Project};
use crate::protocol::{ConversationId, ConversationState, Interactivity};
use crate::review::{HunkPhase, HunkSet};
use crate::workspace::RelPath;

pub(super) enum Condition {
    /// Nothing is being applied, and clients know where every offered hunk is.
    Settled,
    /// It is settled, and nothing more will happen until the user acts.
    Paused,
    /// It is settled, and these hunks are decided or the user has said something instead.
    Reviewed(HunkSet),
    /// The project's checks have run, or the user has skipped the wait or said something instead.
    Checked,
    /// No check is running or queued.
    ChecksEnded,
    /// No edit to these files is on its way, or else the turn was cancelled.
    FilesFree(Vec<RelPath>),
    /// Language servers have had their say on the files with accepted edits.
    DiagnosticsReported,
}

#[derive(Default)]
pub(super) struct Waiters(HashMap<ConversationId, Vec<(Condition, Continuation)>>);

impl Waiters {
    pub fn forget(&mut self, id: &ConversationId) {
        self.0.remove(id);
    }

    fn conditions(&self, id: &ConversationId) -> impl Iterator<Item = &Condition> {
        self.0.get(id).into_iter().flatten().map(|(condition, _)| condition)
    }
}

impl Project {
    /// Runs `then` as soon as the condition holds, which may be right after this input.
    pub(super) fn when(
        &mut self,
        id: &ConversationId,
        condition: Condition,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        if self.conversations.contains_key(id) {
            self.waiters.0.entry(id.clone()).or_default().push((condition, Box::new(then)));
        }
    }

    /// Gives whether there was one whose condition holds.
    pub(super) fn resume_next_waiter(&mut self, id: &ConversationId) -> bool {
        let is_settled = self.is_settled(id);
        let Some(open) = self.conversations.get_mut(id) else { return false };
        if is_settled {
            open.conversation.release_actions();
        }
        for (approval, decision) in open.conversation.take_answers() {
            open.turn.answer(approval, decision);
        }
        let open = &self.conversations[id];
        let due = self.waiters.conditions(id).position(|condition| self.holds(condition, open, is_settled));
        let (Some(index), Some(waiters)) = (due, self.waiters.0.get_mut(id)) else { return false };
        let (_, then) = waiters.remove(index);
        then(self);
        true
    }

    fn holds(&self, condition: &Condition, open: &OpenConversation, is_settled: bool) -> bool {
        let conversation = &open.conversation;
        match condition {
            Condition::Settled => is_settled,
            Condition::Paused if !is_settled => false,
            Condition::Paused if !open.turn.is_running() => {
                let waits_for_checks = conversation.settings.interactivity == Interactivity::Nobody
                    && (conversation.state().checks.is_busy() || conversation.needs_evidence());
                !conversation.state().needs_answer() && !waits_for_checks
            }
            Condition::Paused => {
                let is_under_review = self.waiters.conditions(conversation.id()).any(|other| {
                    matches!(other, Condition::Reviewed(_)) && !self.holds(other, open, is_settled)
                });
                !open.turn.is_over() && (is_under_review || conversation.waits_for_user())
            }
            Condition::ChecksEnded => is_settled && !conversation.state().checks.is_busy(),
            _ if open.turn.is_over() => true,
            Condition::Reviewed(hunks) => {
                is_settled
                    && (conversation.state().needs_answer()
                        || conversation.among(hunks, HunkPhase::Offered).is_empty())
            }
            Condition::Checked => {
                let mut checks = conversation.state().checks.all().iter();
                !open.checker.is_awaited
                    || conversation.state().needs_answer()
                    || !checks.any(|entry| entry.check.is_projects() && entry.is_queued())
            }
            Condition::FilesFree(paths) => !paths.iter().any(|path| self.apply_queue.holds(path)),
            Condition::DiagnosticsReported => self.diagnostics_deadline(open).is_none(),
        }
    }

    pub(super) fn is_settled(&self, id: &ConversationId) -> bool {
        self.conversations.get(id).is_some_and(OpenConversation::is_settled)
            && !self.apply_queue.has_work_of(id)
    }

    pub(super) fn is_idle(&self, id: &ConversationId) -> bool {
        self.is_settled(id) && self.conversations.get(id).is_some_and(|open| !open.turn.is_running())
    }

    pub(super) fn state_of(&self, id: &ConversationId) -> ConversationState {
        let Some(open) = self.conversations.get(id) else { return ConversationState::Idle };
        if open.conversation.waits_for_user() {
            ConversationState::Waiting
        } else if !open.turn.is_running() {
            ConversationState::Idle
        } else if self.holds(&Condition::Paused, open, self.is_settled(id)) {
            ConversationState::Waiting
        } else {
            ConversationState::Running
        }
    }
}
