//! A conversation that is open in a project, with the work that is in flight for it. Each part owns
//! its state, and none knows the project.

mod audience;
mod checker;
mod diagnostics;
mod placer;
mod turn_slot;
mod undo_state;

use std::sync::Arc;

pub use self::audience::Audience;
use self::checker::Checker;
pub use self::diagnostics::{DiagnosticBaseline, Diagnostics};
pub use self::placer::Placer;
pub use self::turn_slot::TurnSlot;
pub use self::undo_state::{UndoAnswer, UndoState};
use crate::conversation::Conversation;
use crate::exec::Executor;
use crate::protocol::{ConversationStatus, ConversationView, Interactivity};

pub struct OpenConversation {
    pub conversation: Conversation,
    pub audience: Audience,
    pub turn: TurnSlot,
    pub placer: Placer,
    pub checker: Checker,
    pub undo: UndoState,
    /// Hunks have been decided since og last saved what it could.
    pub has_new_decisions: bool,
    pub diagnostic_baseline: DiagnosticBaseline,
    executor: Arc<Executor>,
    workers: Arc<()>,
}

/// Its conversation is not settled until this is dropped.
pub struct Unsettled {
    _worker: Arc<()>,
}

impl OpenConversation {
    pub fn new(conversation: Conversation, audience: Audience, executor: Arc<Executor>) -> Self {
        Self {
            conversation,
            audience,
            turn: TurnSlot::default(),
            placer: Placer::default(),
            checker: Checker::default(),
            undo: UndoState::Idle,
            has_new_decisions: false,
            diagnostic_baseline: DiagnosticBaseline::default(),
            executor,
            workers: Arc::default(),
        }
    }

    pub fn executor(&self) -> &Arc<Executor> {
        &self.executor
    }

    /// Ends its jobs and its drafts. The next command begins anew from the proposal.
    pub fn end_processes(&mut self) {
        self.checker.stop();
        self.checker.stop_inquiry();
        let fresh = self.executor.sibling();
        tokio::spawn(std::mem::replace(&mut self.executor, fresh).close());
    }

    pub fn unsettle(&self) -> Unsettled {
        Unsettled { _worker: Arc::clone(&self.workers) }
    }

    pub fn is_settled(&self) -> bool {
        Arc::strong_count(&self.workers) == 1
            && !self.conversation.needs_placing()
            && !self.placer.is_awaited()
    }

    pub fn view(&self, with_transcript: bool) -> ConversationView {
        ConversationView { status: self.status(), ..self.conversation.view(with_transcript) }
    }

    pub fn status(&self) -> ConversationStatus {
        ConversationStatus {
            has_jobs: !self.executor.jobs.running().is_empty(),
            ..self.conversation.status()
        }
    }

    /// Ends the turn though the user has not asked for that, as when their editor closes.
    pub fn interrupt(&mut self) {
        self.turn.interrupt();
        self.conversation.give_up_evidence();
        self.conversation.unqueue_checks(|_| true);
        self.conversation.close_questions();
    }

    /// While the end of a turn waits for checks, this only ends the wait.
    pub fn cancel(&mut self) {
        let is_attended = self.conversation.settings.interactivity != Interactivity::Nobody;
        if std::mem::take(&mut self.checker.is_awaited) && is_attended {
            return;
        }
        self.turn.cancel();
        self.conversation.cancel();
        self.conversation.give_up_evidence();
        self.conversation.unqueue_checks(|_| true);
    }

    /// The user has gone on to something else.
    pub fn drop_undo_question(&mut self) {
        if let Some(approval) = self.undo.drop_question() {
            self.conversation.close_question(approval, None);
        }
    }
}
