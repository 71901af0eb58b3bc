//! A conversation's latest runs of checks, so that none is made twice on one text.

use std::collections::VecDeque;

use super::CheckRun;
use crate::review::StagedSnapshot;
use crate::sync::Lock;
use crate::workspace::InputScanner;

const MAX_RUNS: usize = 48;

#[derive(Default)]
pub struct KnownRuns(Lock<VecDeque<CheckRun>>);

impl KnownRuns {
    pub fn add(&self, run: &CheckRun) {
        if run.text.is_some() && run.result.exit.is_some() {
            let mut runs = self.0.lock();
            runs.push_front(run.clone());
            runs.truncate(MAX_RUNS);
        }
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// The latest on exactly this text. This reads files.
    pub fn find(&self, command: &str, staged: &StagedSnapshot, inputs: &InputScanner) -> Option<CheckRun> {
        let runs: Vec<_> = self.0.lock().iter().filter(|run| run.check.command == command).cloned().collect();
        runs.into_iter()
            .find(|run| run.text.as_ref().is_some_and(|text| text.is_current(staged, || inputs.current())))
    }
}
