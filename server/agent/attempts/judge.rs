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
    /// It ended in an error or at a limit, so it may be only a part of the task.
    pub is_unfinished: bool,
    size: usize,
}

/// The least is the best, and each field counts only among attempts that are equal in those above it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    failed_checks: usize,
    breaks_old_tests: bool,
    is_unfinished: bool,
    is_broken: bool,
    failed_tests: usize,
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
        for check in self.checks.iter().filter(|_| failures.is_empty() && variants.changes_tests) {
            if let Some(text) = variants.old_tests_for(&check.command) {
                let run = self.runner.recall_or_run(check, text.clone(), CleanDraft::Checks).await;
                let Some(CheckRun { result, .. }) = run else { return Ok(None) };
                breaks_old_tests |= !result.has_passed() && !result.found_no_tests();
            }
        }
        Ok(Some(Judged { staged, changes, failures, breaks_old_tests, is_unfinished: false, size }))
    }

    /// Whether it turns a failing check into a pass with the old tests whole, so that no other can do much better.
    pub async fn is_decisive(&self, judged: &Judged) -> bool {
        judged.failures.is_empty()
            && !judged.breaks_old_tests
            && !judged.is_unfinished
            && self
                .failures(&self.start)
                .await
                .is_some_and(|failures| failures.iter().any(|run| run.result.exit.is_some()))
    }
}

impl Judged {
    pub fn rank(&self) -> Rank {
        let results = || self.failures.iter().map(|run| &run.result);
        Rank {
            failed_checks: self.failures.len(),
            breaks_old_tests: self.breaks_old_tests,
            is_unfinished: self.is_unfinished,
            is_broken: results().any(|result| result.exit.is_none() || result.does_not_build()),
            failed_tests: results().map(|result| result.failed_tests().len()).sum(),
            size: self.size,
        }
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
            None if self.is_unfinished => {
                (AttemptState::Passed, format!("passes, but did not finish, with {size}"))
            }
            None => (AttemptState::Passed, format!("passes, with {size}")),
        }
    }
}
