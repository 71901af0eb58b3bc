//! Ranks attempts by the project's checks.

use std::sync::Arc;

use anyhow::Result;

use crate::agent::CheckRunner;
use crate::evidence::{Check, CheckRun, Variants};
use crate::policy::CleanDraft;
use crate::protocol::AttemptState;
use crate::review::{CommandChanges, StagedSnapshot};
use crate::text;

pub struct Judge {
    pub runner: CheckRunner,
    pub checks: Vec<Check>,
    /// The text that every attempt begins with.
    pub start: StagedSnapshot,
}

/// An attempt that has changed something.
pub struct Judged {
    pub staged: StagedSnapshot,
    pub changes: CommandChanges,
    pub failures: Vec<CheckRun>,
    pub breaks_old_tests: bool,
    size: usize,
}

impl Judge {
    /// The runs that do not pass. Gives `None` if it was cancelled.
    pub async fn failures(&self, staged: &StagedSnapshot) -> Option<Vec<CheckRun>> {
        let mut failures = Vec::new();
        for check in &self.checks {
            let run = self.runner.recall_or_run(check, staged.clone(), CleanDraft::Checks).await?;
            if !run.result.has_passed() {
                failures.push(run);
            }
        }
        Some(failures)
    }

    /// Gives `None` if nothing has changed, or it was cancelled.
    pub async fn judge(self: &Arc<Self>, staged: StagedSnapshot) -> Result<Option<Judged>> {
        let (judge, text) = (Arc::clone(self), staged.clone());
        let compare = move || {
            let commands: Vec<_> = judge.checks.iter().map(|check| check.command.clone()).collect();
            let changes = judge.start.changes_to(&text)?;
            anyhow::Ok((changes.size(), changes, Variants::of(&text, &commands)?))
        };
        let (size, changes, variants) = tokio::task::spawn_blocking(compare).await??;
        if changes.files.is_empty() {
            return Ok(None);
        }
        let Some(failures) = self.failures(&staged).await else { return Ok(None) };
        let mut breaks_old_tests = false;
        if failures.is_empty() && variants.changes_tests {
            let Some(old) = self.failures(&variants.old_tests).await else { return Ok(None) };
            breaks_old_tests = old
                .iter()
                .any(|run| !run.result.found_no_tests() && !variants.is_for_new_tests(&run.check.command));
        }
        Ok(Some(Judged { staged, changes, failures, breaks_old_tests, size }))
    }

    /// Whether it turns a failing check into a pass with the old tests whole, so that no other can do much better.
    pub async fn is_decisive(&self, judged: &Judged) -> bool {
        judged.failures.is_empty()
            && !judged.breaks_old_tests
            && self
                .failures(&self.start)
                .await
                .is_some_and(|failures| failures.iter().any(|run| run.result.exit.is_some()))
    }
}

impl Judged {
    /// The least is the best.
    pub fn rank(&self) -> impl Ord + use<> {
        let results = || self.failures.iter().map(|run| &run.result);
        let failed_tests: usize = results().map(|result| result.failed_tests().len()).sum();
        let is_broken = results().any(|result| result.exit.is_none() || result.does_not_build());
        (self.failures.len(), self.breaks_old_tests, is_broken, failed_tests, self.size)
    }

    pub fn describe(&self) -> (AttemptState, String) {
        let size = text::count(self.size, "changed line");
        match self.failures.first() {
            Some(run) => {
                (AttemptState::Failed, format!("fails {}, with {size}", text::one_line(&run.check.name, 80)))
            }
            None if self.breaks_old_tests => {
                (AttemptState::Passed, format!("passes, but only with changed tests, with {size}"))
            }
            None => (AttemptState::Passed, format!("passes, with {size}")),
        }
    }
}
