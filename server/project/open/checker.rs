//! The check that og is running for a conversation. One runs at a time.

use tokio_util::sync::{CancellationToken, DropGuard};

use crate::protocol::CheckId;

#[derive(Default)]
pub struct Checker {
    /// Dropping the guard cancels the run.
    running: Option<(CheckId, DropGuard)>,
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

    pub fn stop(&mut self) {
        self.running = None;
    }
}
