//! Checks as clients see them, and the words that say whether to accept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::text;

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
            Some(0) if self.current => CheckLevel::Passed,
            Some(_) if self.current => CheckLevel::Failed,
            _ => CheckLevel::Unknown,
        }
    }

    pub fn short_name(&self) -> String {
        text::one_line(&self.name, 80)
    }

    fn line(&self) -> CheckLine {
        let result = match (self.level(), self.exit) {
            (CheckLevel::Running, _) => "running".to_owned(),
            (CheckLevel::Failed, Some(code)) if self.summary.is_empty() => format!("exit {code}"),
            _ => self.summary.clone(),
        };
        let text = format!("{}  {result}", self.short_name()).trim_end().to_owned();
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

    /// The verdict, then the failures, then the rest. Empty if there are no checks.
    pub fn report(checks: &[CheckView]) -> Vec<Self> {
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
        if let Some(check) = known.iter().find(|check| check.current && !check.installs.is_empty()) {
            let installs = text::one_line(&check.installs.join("; "), 300);
            lines.push(Self::new(
                CheckLevel::Info,
                format!("The checks had what this installed in the draft: {installs}"),
            ));
        }
        lines.splice(..0, Self::verdict(checks));
        lines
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
            CheckLevel::Warning => format!("{} did not finish", of_all(level)),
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
        if self.is_in_turn || self.is_running || !std::mem::take(&mut self.is_due) {
            return Vec::new();
        }
        self.report.clone()
    }
}
