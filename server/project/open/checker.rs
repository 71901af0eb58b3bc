//! The check that og is running for a conversation, or its search for evidence. One runs at a time.

use std::time::{Duration, Instant};

use tokio_util::sync::{CancellationToken, DropGuard};

use crate::protocol::CheckId;

#[derive(Default)]
pub struct Checker {
    /// Dropping the guard cancels the run.
    running: Option<(CheckId, DropGuard)>,
    /// With when it began.
    inquiry: Option<(Instant, DropGuard)>,
    /// The end of the turn waits for the project's checks.
    pub is_awaited: bool,
}

impl Checker {
    pub fn running(&self) -> Option<CheckId> {
        self.running.as_ref().map(|(id, _)| *id)
    }

    pub fn start(&mut self, id: CheckId) -> CancellationToken {
        let cancel = CancellationToken::new();
        self.running = Some((id, cancel.clone().drop_guard()));
        cancel
    }

    pub fn is_inquiring(&self) -> bool {
        self.inquiry.is_some()
    }

    pub fn start_inquiry(&mut self) -> CancellationToken {
        let cancel = CancellationToken::new();
        self.inquiry = Some((Instant::now(), cancel.clone().drop_guard()));
        cancel
    }

    /// Gives how long it has run.
    pub fn stop_inquiry(&mut self) -> Option<Duration> {
        self.inquiry.take().map(|(started, _)| started.elapsed())
    }

    pub fn stop(&mut self) {
        self.running = None;
    }
}
