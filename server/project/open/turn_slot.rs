//! The turn that is running, if one is, and what each turn hands on to the next.

use std::collections::HashMap;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::agent::{Reply, TurnMemory, respond};
use crate::protocol::{ApprovalId, Decision, TurnId};

#[derive(Default)]
pub struct TurnSlot {
    running: Option<RunningTurn>,
    /// With the turn while one runs.
    memory: TurnMemory,
    /// The next turn must connect to its model anew.
    has_new_model: bool,
    /// Where the answer to each open question goes.
    askers: HashMap<ApprovalId, Reply<Option<Decision>>>,
    /// How often accepted hunks could not be applied.
    failed_applies: usize,
}

pub struct RunningTurn {
    id: TurnId,
    /// It is for what the user said, and not for one of og's own tasks.
    pub is_answer: bool,
    pub is_interrupted: bool,
    pub started: Instant,
    cancel: CancellationToken,
}

impl RunningTurn {
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

impl TurnSlot {
    pub fn start(&mut self, id: TurnId, is_answer: bool) -> (CancellationToken, TurnMemory) {
        let cancel = CancellationToken::new();
        let started = Instant::now();
        self.running =
            Some(RunningTurn { id, is_answer, is_interrupted: false, started, cancel: cancel.clone() });
        let mut memory = std::mem::take(&mut self.memory);
        if std::mem::take(&mut self.has_new_model) {
            memory.forget_model();
        }
        (cancel, memory)
    }

    pub fn end(&mut self, memory: TurnMemory) -> Option<RunningTurn> {
        self.memory = memory;
        self.running.take()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn runs(&self, id: TurnId) -> bool {
        self.running.as_ref().is_some_and(|turn| turn.id == id)
    }

    pub fn is_answering(&self) -> bool {
        self.running.as_ref().is_some_and(|turn| turn.is_answer)
    }

    /// Whether it has ended, or is about to.
    pub fn is_over(&self) -> bool {
        self.running.as_ref().is_none_or(RunningTurn::is_cancelled)
    }

    pub fn cancel(&self) {
        if let Some(turn) = &self.running {
            turn.cancel.cancel();
        }
    }

    pub fn interrupt(&mut self) {
        if let Some(turn) = &mut self.running {
            turn.is_interrupted |= !turn.is_cancelled();
        }
        self.cancel();
    }

    pub fn note_new_model(&mut self) {
        self.has_new_model = true;
    }

    pub fn await_answer(&mut self, approval: ApprovalId, asker: Reply<Option<Decision>>) {
        self.askers.insert(approval, asker);
    }

    pub fn answer(&mut self, approval: ApprovalId, decision: Option<Decision>) {
        if let Some(asker) = self.askers.remove(&approval) {
            respond(asker, decision);
        }
    }

    pub fn note_failed_apply(&mut self) {
        self.failed_applies += 1;
    }

    pub fn failed_applies(&self) -> usize {
        self.failed_applies
    }
}
