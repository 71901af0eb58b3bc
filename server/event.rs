//! What front ends say to the core and hear from it. The JSON form is public: see
//! `docs/protocol.md`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::message::{Prompt, Status};
use crate::text;

#[derive(Debug)]
pub enum Command {
    /// Starts a turn, or steers the one that is running.
    Prompt(Prompt),
    Decide(Decision),
    Cancel,
    Undo,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub approval_id: u64,
    /// The revision that the user saw.
    pub revision: u64,
    pub verdict: Verdict,
    /// Narrows a decision on edits. Absent means every hunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Accept,
    /// Accept a command, and save the rules that its approval showed.
    Always,
    Reject,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    ToolStarted {
        id: String,
        name: String,
        summary: String,
        arguments: Value,
    },
    ToolFinished {
        id: String,
        name: String,
        status: Status,
        output: String,
    },
    ApprovalOpened {
        approval: Approval,
    },
    ApprovalChanged {
        approval: Approval,
    },
    ApprovalClosed {
        approval_id: u64,
    },
    Usage {
        model: String,
        input: usize,
        cached: usize,
        output: usize,
        window: usize,
        left: usize,
    },
    Notice {
        kind: NoticeKind,
        text: String,
    },
    TurnEnded {
        reason: Ending,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

impl Event {
    pub fn notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::Notice { kind, text: text.into() }
    }

    pub fn usage_line(&self) -> Option<String> {
        let Self::Usage { model, input, cached, output, left, .. } = self else { return None };
        Some(format!("{model}: {} tokens used, {cached} cached, {left} left", input + output))
    }

    /// Why a tool failed, in one line. Lines in brackets are og's remarks, the first of them the cause.
    pub fn failure_line(&self) -> Option<String> {
        let Self::ToolFinished { status: Status::Failed, output, .. } = self else { return None };
        let first_remark = || output.lines().rev().take_while(|line| line.starts_with('[')).last();
        let cause = output
            .lines()
            .find(|line| line.starts_with("Error: "))
            .or_else(first_remark)
            .or(output.lines().last())?;
        Some(text::one_line(cause, 200))
    }

    /// The object that `og/event` and `--json` carry.
    pub fn to_json(&self, session_id: &str) -> Value {
        let mut json = serde_json::json!(self);
        json["sessionId"] = session_id.into();
        json
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum NoticeKind {
    /// The user's words, as they enter the conversation.
    Prompt,
    /// What became of a hunk.
    Review,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Done,
    Cancelled,
    Failed,
    StepLimit,
    Repeated,
}

/// A question for the user. It is data, so every front end answers it the same way.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Approval {
    pub id: u64,
    pub revision: u64,
    #[serde(flatten)]
    pub subject: Subject,
}

impl Approval {
    pub fn decision(&self, verdict: Verdict) -> Decision {
        Decision { approval_id: self.id, revision: self.revision, verdict, hunks: None, reason: None }
    }

    pub fn files(&self) -> &[FileView] {
        match &self.subject {
            Subject::Edits { files } => files,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Subject {
    Edits {
        files: Vec<FileView>,
    },
    Command {
        command: String,
        /// Undecided hunks that accepting the command accepts too.
        accepts_hunks: usize,
        /// What "always" would save. Empty if there is no safe rule.
        rules: Vec<String>,
        /// Why this one needs more care than usual. It must be shown.
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
    },
    /// A command waits for these files to be saved. It can only be rejected.
    Save {
        command: String,
        paths: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileView {
    pub path: String,
    pub hunks: Vec<HunkView>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HunkView {
    pub id: u64,
    pub operation: Operation,
    /// Where a rename goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    pub state: HunkState,
    /// The first line, from zero, in the text as it is now.
    pub line: usize,
    /// How many lines it replaces. Zero inserts above `line`.
    pub line_count: usize,
    pub new_text: String,
    pub diff: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Create,
    Edit,
    Delete,
    Rename,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HunkState {
    Pending,
    /// The user changed its lines. It is never applied.
    Conflict,
    /// The disk changed under the open buffer, which must be reloaded first.
    Held,
}
