//! Checks as clients see them, and the words that say whether to accept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, FileView, Operation};
use crate::text;

const PROVING: &str = "finding out what the checks prove";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckView {
    /// Its key in `[checks]`, or else its command.
    pub name: String,
    pub command: String,
    /// The user chose it, and not the model.
    pub project: bool,
    /// Null if it has not run, or not to its end.
    pub exit: Option<i32>,
    /// It ran on exactly the text that accepting every hunk would now give.
    pub current: bool,
    /// It is running, or is queued.
    pub running: bool,
    /// The telling line of its output, or why it did not run to its end.
    pub summary: String,
    /// Its exit code on the user's code, with only the proposal's changes to tests. Null if not run.
    pub before: Option<i32>,
    pub before_summary: String,
    /// Its exit code on the proposal, with the user's tests as they are. Null if not run.
    pub old_tests: Option<i32>,
    pub old_tests_summary: String,
    /// What `before` shows, in words that follow the summary. It is empty if that tells nothing.
    pub evidence: String,
    /// og is finding out what it proves, or is about to.
    pub proving: bool,
    /// It has both passed and failed on one text, so it proves nothing.
    pub flaky: bool,
    /// The approved commands whose installs it had.
    pub installs: Vec<String>,
}

/// One line of what the checks say. The first line is the verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckLine {
    pub level: CheckLevel,
    pub text: String,
    /// The check whose output belongs to this line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CheckLevel {
    Failed,
    Warning,
    Running,
    Passed,
    Unknown,
    Info,
}

impl CheckView {
    pub fn has_passed(&self) -> bool {
        self.level() == CheckLevel::Passed
    }

    pub fn has_run(&self) -> bool {
        self.exit.is_some() || !self.summary.is_empty()
    }

    pub fn level(&self) -> CheckLevel {
        match self.exit {
            _ if self.running => CheckLevel::Running,
            None if self.has_run() => CheckLevel::Warning,
            Some(_) if self.current && self.flaky => CheckLevel::Warning,
            Some(0) if self.current => CheckLevel::Passed,
            Some(_) if self.current => CheckLevel::Failed,
            _ => CheckLevel::Unknown,
        }
    }

    fn fails_old_tests(&self) -> bool {
        self.has_passed() && self.old_tests.is_some_and(|exit| exit != 0)
    }

    pub fn short_name(&self) -> String {
        text::one_line(&self.name, 80)
    }

    fn line(&self) -> CheckLine {
        let result = match (self.level(), self.exit) {
            (CheckLevel::Running, _) => "running".to_owned(),
            (CheckLevel::Failed, Some(code)) if self.summary.is_empty() => format!("exit {code}"),
            _ if self.flaky => "flaky: it has both passed and failed on this text".to_owned(),
            _ => self.summary.clone(),
        };
        let mut parts = vec![self.short_name(), result, self.evidence.clone()];
        parts.retain(|part| !part.is_empty());
        let text = parts.join("  ");
        CheckLine { level: self.level(), text, check: self.has_run().then(|| self.name.clone()) }
    }
}

/// How `/output` and its like give a check's output.
pub fn is_check_output(notice: &str) -> bool {
    notice.starts_with("$ ") && notice.contains('\n')
}

impl CheckLine {
    pub fn new(level: CheckLevel, text: String) -> Self {
        Self { level, text, check: None }
    }

    /// The verdict, then the failures, then the rest, and what they prove of `files`. Empty if there are no checks.
    pub fn report(checks: &[CheckView], files: &[FileView]) -> Vec<Self> {
        let (unknown, known): (Vec<_>, Vec<_>) =
            checks.iter().partition(|check| check.level() == CheckLevel::Unknown);
        let mut lines: Vec<_> = known.iter().map(|check| check.line()).collect();
        lines.sort_by_key(|line| line.level);
        if !unknown.is_empty() {
            let names: Vec<_> = unknown.iter().map(|check| check.short_name()).collect();
            let text =
                format!("{} not run on this text: {}", names.len(), text::one_line(&names.join(", "), 300));
            lines.push(Self::new(CheckLevel::Unknown, text));
        }
        for check in checks.iter().filter(|check| check.fails_old_tests()) {
            let whose = if checks.len() > 1 { format!(" of {}", check.short_name()) } else { String::new() };
            let cause = if check.old_tests_summary.is_empty() {
                String::new()
            } else {
                format!(": {}", check.old_tests_summary)
            };
            let text = format!(
                "The old tests{whose} fail on this code{cause}. The proposal changes them, or which are run."
            );
            lines.push(Self::new(CheckLevel::Warning, text));
        }
        if let Some(check) = known.iter().find(|check| check.current && !check.installs.is_empty()) {
            let installs = text::one_line(&check.installs.join("; "), 300);
            lines.push(Self::new(
                CheckLevel::Info,
                format!("The checks had what this installed in the draft: {installs}"),
            ));
        }
        if checks.iter().any(|check| check.proving) {
            lines.push(Self::new(CheckLevel::Running, PROVING.into()));
        } else {
            lines.extend(Self::about_hunks(files));
        }
        lines.splice(..0, Self::verdict(checks));
        lines
    }

    fn about_hunks(files: &[FileView]) -> Option<Self> {
        let (mut noticed, mut untried, mut unnoticed) = (0, 0, Vec::new());
        for (path, hunk) in files.iter().flat_map(|file| file.hunks.iter().map(|hunk| (&file.path, hunk))) {
            match hunk.noticed {
                Some(true) => noticed += 1,
                Some(false) if hunk.operation == Operation::Edit => {
                    unnoticed.push(format!("{path}:{}", hunk.line + 1))
                }
                Some(false) => unnoticed.push(path.to_string()),
                None => untried += usize::from(hunk.untried),
            }
        }
        let tried = noticed + unnoticed.len();
        let mut sentences = Vec::new();
        if tried > 0 {
            let verb = if noticed == 1 || tried == 1 { "is" } else { "are" };
            sentences.push(format!("{noticed} of {} {verb} noticed by a check.", text::count(tried, "hunk")));
        }
        if !unnoticed.is_empty() {
            sentences.push(format!("None notices {}.", text::one_line(&text::list(unnoticed), 300)));
        }
        if untried > 0 {
            sentences.push(format!(
                "Not tried: whether a check notices {}.",
                text::count(untried, if tried > 0 { "other hunk" } else { "hunk" })
            ));
        }
        (!sentences.is_empty()).then(|| Self::new(CheckLevel::Info, sentences.join(" ")))
    }

    pub fn verdict(checks: &[CheckView]) -> Option<Self> {
        let count = |level| checks.iter().filter(|check| check.level() == level).count();
        let all = text::count(checks.len(), "check");
        let of_all = |level| {
            if count(level) == checks.len() { all.clone() } else { format!("{} of {all}", count(level)) }
        };
        let levels = [
            CheckLevel::Failed,
            CheckLevel::Warning,
            CheckLevel::Running,
            CheckLevel::Unknown,
            CheckLevel::Passed,
        ];
        let level = levels.into_iter().find(|level| count(*level) > 0)?;
        let text = match level {
            CheckLevel::Failed => format!("{} failed on this text", of_all(level)),
            CheckLevel::Warning if checks.iter().any(|check| check.flaky) => {
                format!("{} gave no sure result", of_all(level))
            }
            CheckLevel::Warning => format!("{} did not finish", of_all(level)),
            CheckLevel::Passed if checks.iter().any(CheckView::fails_old_tests) => {
                return Some(Self::new(
                    CheckLevel::Warning,
                    format!("{all} passed, but only with changed tests"),
                ));
            }
            CheckLevel::Running => format!("{} running", of_all(level)),
            CheckLevel::Passed => format!("{all} passed on this text"),
            _ if count(level) == checks.len() => "Not checked on this text".to_owned(),
            _ => format!("{} not run on this text", of_all(level)),
        };
        Some(Self::new(level, text))
    }

    /// With its mark, for a front end that has only text.
    pub fn marked(&self) -> String {
        let mark = match self.level {
            CheckLevel::Failed => '✗',
            CheckLevel::Warning => '!',
            CheckLevel::Running => '…',
            CheckLevel::Passed => '✓',
            CheckLevel::Unknown => '?',
            CheckLevel::Info => '·',
        };
        format!("{mark} {}", self.text)
    }
}

/// Tells a front end that can only add lines when to add those of the checks: once their runs have ended.
#[derive(Default)]
pub struct CheckNews {
    /// The front end shows them with a review, so the end of a turn that leaves one needs none.
    pub shows_with_review: bool,
    report: Vec<CheckLine>,
    /// The lines that were shown while the evidence was not in yet.
    shown_early: Option<Vec<CheckLine>>,
    is_proving: bool,
    is_running: bool,
    is_due: bool,
    is_in_turn: bool,
    review: Option<super::ApprovalId>,
}

impl CheckNews {
    /// Gives the lines to add now.
    pub fn take(&mut self, event: &Event) -> Vec<CheckLine> {
        match event {
            Event::Checks { checks, report } => {
                self.is_running = checks.iter().any(|check| check.running);
                self.is_due |= self.is_running;
                self.is_proving = checks.iter().any(|check| check.proving);
                self.report.clone_from(report);
            }
            Event::TurnStarted { .. } => self.is_in_turn = true,
            Event::ApprovalOpened { approval } if approval.is_edits() => self.review = Some(approval.id),
            Event::ApprovalClosed { approval_id } => _ = self.review.take_if(|id| id == approval_id),
            Event::Idle if std::mem::take(&mut self.is_in_turn) => {
                self.is_due &= self.is_running || self.review.is_none() || !self.shows_with_review;
            }
            _ => {}
        }
        if self.is_in_turn || self.is_running {
            self.shown_early = None;
            return Vec::new();
        }
        let mut lines = if std::mem::take(&mut self.is_due) { self.report.clone() } else { Vec::new() };
        if self.is_proving {
            self.shown_early.get_or_insert_with(|| self.report.clone());
        } else if let Some(shown) = self.shown_early.take().filter(|_| lines.is_empty()) {
            let is_evidence = |line: &&CheckLine| line.level != CheckLevel::Unknown && !shown.contains(line);
            lines.extend(self.report.iter().filter(is_evidence).cloned());
        }
        lines
    }
}
