//! Questions for the user, and their answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, CheckLevel, CheckLine, CheckView, HunkId, Revision};
use crate::text;
use crate::workspace::RelPath;

/// A question for the user. It is data, so every front end answers it the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub revision: Revision,
    #[serde(flatten)]
    pub kind: ApprovalKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ApprovalKind {
    Edits {
        files: Vec<FileView>,
        #[serde(default)]
        checks: Vec<CheckView>,
        /// The ignored folders and files that differ in the draft. Accepting does not bring them along.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        ignored: Vec<String>,
    },
    /// A shell command, a fetch, or a call to another program's tool.
    #[serde(rename = "command")]
    Action {
        command: String,
        /// How many undecided hunks are accepted along with the action.
        accepts_hunks: usize,
        /// What "always" would save. Empty if there is no safe rule.
        rules: Vec<String>,
        /// Why this action needs more care than usual. It must be shown.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        warning: Option<String>,
        /// What to ask, if that is not "Run this command?".
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question: Option<String>,
    },
    /// A command waits for these files to be saved. It can only be rejected.
    Save {
        command: String,
        paths: Vec<RelPath>,
        /// The editor's spelling of each path. Only the LSP front end fills it in.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        uris: Vec<String>,
    },
}

impl Approval {
    /// A decision on all of it, with no reason.
    pub fn decision(&self, verdict: Verdict) -> Decision {
        Decision {
            approval_id: self.id,
            revision: self.revision,
            verdict,
            hunks: None,
            reason: None,
            later: false,
        }
    }

    pub fn is_edits(&self) -> bool {
        matches!(self.kind, ApprovalKind::Edits { .. })
    }

    /// What the checks say of an approval of edits, and what accepting it would not bring along.
    pub fn check_lines(&self) -> Vec<CheckLine> {
        let ApprovalKind::Edits { checks, ignored, files } = &self.kind else { return Vec::new() };
        let mut lines = CheckLine::report(checks, files);
        if !ignored.is_empty() {
            lines.push(CheckLine::new(CheckLevel::Info, text::one_line(&ignored_in_draft(ignored), 1000)));
        }
        lines
    }

    /// As in "3 hunks in 2 files".
    pub fn summary(&self) -> String {
        let hunks = text::count(self.files().iter().map(|file| file.hunks.len()).sum(), "hunk");
        format!("{hunks} in {}", text::count(self.files().len(), "file"))
    }

    pub fn checks(&self) -> &[CheckView] {
        if let ApprovalKind::Edits { checks, .. } = &self.kind { checks } else { &[] }
    }

    /// Empty unless this is an approval of edits.
    pub fn files(&self) -> &[FileView] {
        match &self.kind {
            ApprovalKind::Edits { files, .. } => files,
            ApprovalKind::Action { .. } | ApprovalKind::Save { .. } => &[],
        }
    }
}

pub fn ignored_in_draft(ignored: &[String]) -> String {
    const INSTALLED: [&str; 5] = ["node_modules", "venv", "site-packages", "vendor", "deps"];
    let has_install = ignored.iter().any(|name| INSTALLED.iter().any(|folder| name.contains(folder)));
    let advice = if has_install { " Once you accept, og offers to install for real." } else { "" };
    format!("Only the draft has the changes to: {}.{advice}", ignored.join(", "))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileView {
    pub path: RelPath,
    pub hunks: Vec<HunkView>,
    /// A program writes it, as with a lock file. It comes last, and is best shown folded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// The editor's spelling of the path. Only the LSP front end fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HunkView {
    pub id: HunkId,
    pub operation: Operation,
    /// Where a rename goes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<RelPath>,
    pub state: HunkState,
    /// The first line, from zero, in the text as it is now.
    pub line: usize,
    /// How many lines it replaces. Zero inserts above `line`.
    pub line_count: usize,
    pub new_text: String,
    pub diff: String,
    /// Whether a check fails without it. Null if that was not tried, as for a test, a comment or a doc.
    pub noticed: Option<bool>,
    /// og would have tried that, but ran out of time, or is on battery.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untried: bool,
}

impl HunkView {
    /// What goes at the end of its heading. It is empty unless no check notices it.
    pub fn mark(&self) -> &'static str {
        if self.noticed == Some(false) { " · no check notices this" } else { "" }
    }

    /// Names the hunk in a sentence, as in "the edit to src/a.rs:12".
    pub fn describe(&self, path: &RelPath) -> String {
        self.operation.describe(path, self.line, self.to.as_ref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Create,
    Edit,
    Delete,
    Rename,
    /// The file is made, replaced or deleted as a whole: it is not text, or its line endings change.
    Binary,
    Mode,
    Link,
}

impl Operation {
    /// `line` counts from zero, and `to` is where a rename goes.
    pub fn describe(self, path: &RelPath, line: usize, to: Option<&RelPath>) -> String {
        match self {
            Self::Edit => format!("the edit to {path}:{}", line + 1),
            Self::Create => format!("the new file {path}"),
            Self::Delete => format!("the deletion of {path}"),
            Self::Rename => format!("the rename of {path} to {}", to.unwrap_or(path)),
            Self::Binary => format!("the change to all of {path}"),
            Self::Mode => format!("the new mode of {path}"),
            Self::Link => format!("the change to the link {path}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HunkState {
    Pending,
    /// The user changed its lines. It is never applied.
    Conflict,
    /// The disk changed under the open buffer, which must be reloaded first.
    Held,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub approval_id: ApprovalId,
    /// The revision that the user saw.
    pub revision: Revision,
    pub verdict: Verdict,
    /// Narrows a decision on edits. Absent means every hunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<HunkId>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The reason is held back until the last hunk is decided, the user says more, or `/send`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub later: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    Accept,
    /// Accepts an action, and saves the rules that its approval showed.
    Always,
    Reject,
}
