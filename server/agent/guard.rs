//! Stops a model that keeps making the same failing call.

use std::collections::HashMap;

use crate::message::Call;

#[derive(Default)]
pub struct RepeatGuard {
    failures: HashMap<String, usize>,
}

impl RepeatGuard {
    /// Counts a failure, and gives how often this very call has now failed.
    pub fn failed(&mut self, call: &Call) -> usize {
        let mut arguments = call.arguments.clone();
        arguments.sort_all_objects();
        let count = self.failures.entry(format!("{} {arguments}", call.name)).or_default();
        *count += 1;
        *count
    }

    /// The project has changed, so an old failure may now succeed: a test is rerun after a fix.
    pub fn reset(&mut self) {
        self.failures.clear();
    }
}
