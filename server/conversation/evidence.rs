//! What og has found out about the checks of the proposal. None of it is saved.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::Conversation;
use super::checks::{CheckEntry, Progress};
use crate::evidence::CheckResult;
use crate::protocol::{CheckView, FileView, HunkId, Interactivity};
use crate::review::CheckedText;

#[derive(Default)]
pub struct Evidence {
    /// The texts of the runs that it is about. It holds only while those are the current ones.
    basis: Vec<Arc<CheckedText>>,
    plan: Option<EvidencePlan>,
    /// By command.
    before: HashMap<String, CheckResult>,
    old_tests: HashMap<String, Option<CheckResult>>,
    noticed: HashMap<HunkId, bool>,
    pub spent: Duration,
    is_done: bool,
    /// The user has asked for the checks, so all is tried even on battery.
    pub is_requested: bool,
}

pub struct EvidencePlan {
    pub changes_tests: bool,
    pub adds_tests: bool,
    pub code_hunks: Vec<HunkId>,
}

pub enum Finding {
    Plan(EvidencePlan),
    Before(String, CheckResult),
    /// There is no result if the command runs only new tests.
    OldTests(String, Option<CheckResult>),
    Noticed(HunkId, bool),
    Done,
}

impl Evidence {
    pub fn has_before(&self, command: &str) -> bool {
        self.before.contains_key(command)
    }

    pub fn has_old_tests(&self, command: &str) -> bool {
        self.old_tests.contains_key(command)
    }

    pub fn has_tried(&self, hunk: HunkId) -> bool {
        self.noticed.contains_key(&hunk)
    }

    fn is_about(&self, checks: &[&CheckEntry]) -> bool {
        let texts = checks.iter().filter_map(|entry| entry.text.as_ref());
        !checks.is_empty() && self.basis.iter().map(Arc::as_ptr).eq(texts.map(Arc::as_ptr))
    }

    fn words_for(&self, view: &CheckView, has_proof: bool) -> String {
        let Some(plan) = self.plan.as_ref().filter(|plan| !plan.code_hunks.is_empty()) else {
            return String::new();
        };
        let without = if plan.changes_tests { "without the fix" } else { "without these edits" };
        let Some(before) = self.before.get(&view.command) else {
            return if self.is_done { format!("not tried {without}") } else { String::new() };
        };
        let words = match (view.has_passed(), before.has_passed()) {
            (true, false) if before.does_not_build() => {
                format!("does not build or import {without}, which proves less")
            }
            (true, false) if view.before_summary.is_empty() => format!("fails {without}"),
            (true, false) => format!("fails {without}: {}", view.before_summary),
            (true, true) if has_proof || !self.is_done => String::new(),
            (true, true) if plan.adds_tests => "the new tests also pass without the fix".to_owned(),
            (true, true) => "also passes without these edits".to_owned(),
            (false, false) => format!("also fails {without}"),
            (false, true) => format!("passes {without}"),
        };
        let lacks_old_tests = self.is_done && plan.changes_tests && !self.has_old_tests(&view.command);
        if lacks_old_tests {
            format!("{words}  not tried with the old tests").trim().to_owned()
        } else {
            words
        }
    }
}

impl Conversation {
    /// The checks that can prove something: each has one result, on the text as it is. None while any is to run.
    pub fn provable_checks(&self) -> Vec<&CheckEntry> {
        let checks = &self.state.checks;
        let has_ended =
            |entry: &CheckEntry| entry.result.as_ref().is_some_and(|result| result.exit.is_some());
        let is_provable = |entry: &&CheckEntry| entry.is_current && !entry.is_flaky && has_ended(entry);
        let is_busy = checks.all().iter().any(|entry| entry.progress != Progress::Idle);
        checks.all().iter().filter(|entry| !is_busy && is_provable(entry)).collect()
    }

    pub fn needs_evidence(&self) -> bool {
        let is_wanted =
            self.settings.interactivity != Interactivity::Nobody || self.settings.overrides.asks_for_checks();
        let checks = self.provable_checks();
        is_wanted
            && !checks.is_empty()
            && !(self.evidence.is_done && self.evidence.is_about(&checks))
            && self.has_offered_hunks()
    }

    /// Drops what was found on another text, and gives the rest, to be added to.
    pub fn renew_evidence(&mut self) -> &mut Evidence {
        let checks = self.provable_checks();
        if !self.evidence.is_about(&checks) {
            let basis = checks.iter().filter_map(|entry| entry.text.clone()).collect();
            self.evidence =
                Evidence { basis, is_requested: self.evidence.is_requested, ..Evidence::default() };
        }
        &mut self.evidence
    }

    pub fn add_finding(&mut self, finding: Finding) {
        let evidence = self.renew_evidence();
        match finding {
            Finding::Plan(plan) => _ = evidence.plan.get_or_insert(plan),
            Finding::Before(command, result) => _ = evidence.before.insert(command, result),
            Finding::OldTests(command, result) => _ = evidence.old_tests.insert(command, result),
            Finding::Noticed(hunk, is_noticed) => _ = evidence.noticed.insert(hunk, is_noticed),
            Finding::Done => (evidence.is_done, evidence.is_requested) = (true, false),
        }
        self.publish_approvals();
    }

    pub fn add_evidence_time(&mut self, spent: Duration) {
        self.evidence.spent += spent;
    }

    pub fn request_evidence(&mut self) {
        self.evidence.is_requested = true;
    }

    pub fn give_up_evidence(&mut self) {
        if self.needs_evidence() {
            self.add_finding(Finding::Done);
        }
    }

    pub(super) fn show_evidence(&self, views: &mut [CheckView], files: &mut [FileView]) {
        let (checks, is_proving) = (self.provable_checks(), self.needs_evidence());
        let mut views: Vec<_> = views
            .iter_mut()
            .filter(|view| checks.iter().any(|entry| entry.check.name == view.name))
            .collect();
        for view in &mut views {
            view.proving = is_proving;
        }
        let Some(evidence) = Some(&self.evidence).filter(|evidence| evidence.is_about(&checks)) else {
            return;
        };
        let fails_before =
            |command| evidence.before.get(command).is_some_and(|before: &CheckResult| !before.has_passed());
        let has_proof = views.iter().any(|view| view.has_passed() && fails_before(&view.command));
        let has_pass = views.iter().any(|view| view.has_passed());
        for view in views {
            if let Some(before) = evidence.before.get(&view.command) {
                (view.before, view.before_summary) = (before.exit, before.cause());
            }
            if let Some(Some(old)) = evidence.old_tests.get(&view.command) {
                let cause =
                    if old.does_not_build() { "they do not build or import".to_owned() } else { old.cause() };
                (view.old_tests, view.old_tests_summary) = (old.exit, cause);
            }
            view.evidence = evidence.words_for(view, has_proof);
        }
        let planned =
            evidence.plan.iter().filter(|_| evidence.is_done && has_pass).flat_map(|plan| &plan.code_hunks);
        let planned: std::collections::HashSet<_> = planned.collect();
        for hunk in files.iter_mut().flat_map(|file| &mut file.hunks) {
            hunk.noticed = evidence.noticed.get(&hunk.id).copied();
            hunk.untried = hunk.noticed.is_none() && planned.contains(&hunk.id);
        }
    }
}
