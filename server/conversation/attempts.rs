//! The attempts at the latest task, of which the user can make any the proposal. They are not saved.

use anyhow::{Context, Result, ensure};

use super::{Conversation, Progress};
use crate::protocol::{AttemptId, AttemptView, Event, NoticeKind};
use crate::review::{Attempt, Proposal, Staging};

impl Conversation {
    pub fn set_attempts(&mut self, attempts: Vec<Attempt>) {
        if !attempts.is_empty() || !self.attempts.is_empty() {
            self.attempts = attempts;
            self.emit(Event::Attempts { attempts: self.attempt_views() });
        }
    }

    pub fn attempt_views(&self) -> Vec<AttemptView> {
        self.attempts.iter().map(|attempt| attempt.view.clone()).collect()
    }

    pub fn proposal_of(&self, number: AttemptId) -> Result<Proposal> {
        ensure!(self.state.open_turn.is_none(), "a turn is running. Wait for its end.");
        let attempt = self.attempts.iter().find(|attempt| attempt.view.number == number);
        let attempt =
            attempt.with_context(|| format!("there is no attempt {number}. /attempt lists them."))?;
        attempt.proposal.clone().with_context(|| format!("attempt {number} has no changes."))
    }

    /// `staging` makes that attempt's text of the present one.
    pub fn switch_attempt(&mut self, number: AttemptId, staging: &Staging) -> Result<()> {
        self.proposal_of(number)?;
        ensure!(self.stage(staging, |_| false)?.is_ok(), "the proposal has changed meanwhile. Try again.");
        self.offer_staged();
        self.state.checks.doubt();
        self.queue_checks(Progress::Due, |entry| entry.check.is_projects());
        let mut attempts = self.attempts.clone();
        for attempt in &mut attempts {
            attempt.view.chosen = attempt.view.number == number;
        }
        self.set_attempts(attempts);
        self.notify(NoticeKind::Review, format!("The proposal is now attempt {number}."));
        self.tell_model("The user has put another attempt's changes in place of yours. Read the files before you edit them.");
        Ok(())
    }
}
