//! Copies of a project's state, as replies carry them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AppliedHunkId, Approval, ApprovalKind, AttemptView, CheckLine, CheckView, ConversationId, Item, Mode,
    TurnId, UsageView,
};
use crate::config::Approve;
use crate::text;
use crate::workspace::RelPath;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConversationView {
    pub id: ConversationId,
    pub title: String,
    /// The turns that a rewind or a fork can go back to, the oldest first.
    pub turns: Vec<TurnView>,
    pub transcript: Vec<Item>,
    pub status: ConversationStatus,
    /// The model that the user has picked over the config's.
    pub model: Option<String>,
    /// That of the last request.
    pub usage: Option<UsageView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnView {
    pub turn: TurnId,
    pub prompt: String,
}

impl TurnView {
    pub fn line(&self) -> String {
        format!("Turn {}: {}", self.turn, text::one_line(&self.prompt, 100))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConversationStatus {
    /// The edits come first, since an action may depend on them.
    pub approvals: Vec<Approval>,
    pub is_running: bool,
    pub can_undo: bool,
    pub can_redo: bool,
    pub mode: Mode,
    pub has_jobs: bool,
    pub checks: Vec<CheckView>,
    pub attempts: Vec<AttemptView>,
}

impl ConversationStatus {
    pub fn check_report(&self) -> Vec<CheckLine> {
        let edits = self.approvals.iter().find(|approval| approval.is_edits());
        CheckLine::report(&self.checks, edits.map_or(&[], Approval::files))
    }

    /// Whether closing the conversation would end or hide something.
    pub fn has_work(&self) -> bool {
        self.is_running || self.has_jobs || !self.approvals.is_empty()
    }

    /// What to ask a user who answers one question at a time. The edits come first, unless the
    /// command after them would see them in a draft.
    pub fn next_question(&self) -> Option<&Approval> {
        let stands_alone =
            |approval: &&Approval| matches!(approval.kind, ApprovalKind::Action { accepts_hunks: 0, .. });
        self.approvals.iter().find(stands_alone).or(self.approvals.first())
    }

    /// Why a conversation that has paused needs the user, in a few words.
    pub fn news(&self) -> String {
        match self.next_question() {
            Some(edits) if edits.is_edits() => format!("{} to review", edits.summary()),
            Some(_) => "waiting for your answer".into(),
            None => "finished".into(),
        }
    }
}

/// One file before and after a change. A side is `None` where there is no text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilePreview {
    pub path: RelPath,
    /// Where a rename goes.
    pub to: Option<RelPath>,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
    /// The editor's version of `before`, if the file is open.
    pub version: Option<i32>,
    /// The change in the form that `git apply` takes.
    pub patch: String,
}

/// What one turn changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BatchView {
    /// From 0.
    pub seq: usize,
    pub time: String,
    pub undone: bool,
    pub files: Vec<FileDiff>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    /// Where a rename went.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<RelPath>,
    pub diff: String,
    pub added: usize,
    pub removed: usize,
    /// What can be reverted by itself.
    pub hunks: Vec<AppliedHunk>,
    /// The editor's spelling of the path. Only the LSP front end fills it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AppliedHunk {
    pub id: AppliedHunkId,
    /// The first line, from zero, in the text that the batch left.
    pub line: usize,
    pub diff: String,
    pub reverted: bool,
}

impl AppliedHunk {
    const TITLE: &str = "Applied hunk ";

    /// As `/changes` shows it: a title, and then the diff.
    pub fn notice(&self, path: &str) -> String {
        format!("{}{} · {path}:{}\n{}", Self::TITLE, self.id, self.line + 1, self.diff.trim_end())
    }

    /// The id, the place and the diff in such a notice.
    pub fn parse_notice(text: &str) -> Option<(&str, &str, &str)> {
        let (id, rest) = text.strip_prefix(Self::TITLE)?.split_once(" · ")?;
        let (place, diff) = rest.split_once('\n')?;
        Some((id, place, diff))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationSummary {
    pub id: ConversationId,
    pub title: String,
    pub created: String,
    pub updated: String,
    pub state: ConversationState,
    pub pending_hunks: usize,
    /// In dollars. Null if it is unknown.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ConversationState {
    /// No turn is running. Hunks may be pending.
    #[default]
    Idle,
    Running,
    /// It cannot go on until the user answers.
    Waiting,
}

impl ConversationSummary {
    /// As in "running · 2 hunks pending · $0.0420". It may be empty.
    pub fn details(&self) -> String {
        let mut details = Vec::new();
        match self.state {
            ConversationState::Idle => {}
            ConversationState::Running => details.push("running".into()),
            ConversationState::Waiting => details.push("waiting for you".into()),
        }
        if self.pending_hunks > 0 {
            details.push(format!("{} pending", text::count(self.pending_hunks, "hunk")));
        }
        details.extend(self.cost.map(super::dollars));
        details.join(" · ")
    }

    /// The Go og recorded neither the time nor the project, so these are listed in every project.
    pub fn is_from_go_og(&self) -> bool {
        self.created.is_empty()
    }
}

/// What the config and the project's files set up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SetupView {
    /// Settings and files that were ignored, and why.
    pub warnings: Vec<String>,
    /// The slash commands that work as a prompt, in any front end.
    pub commands: Vec<SlashCommand>,
    /// Unless it is left to the default.
    pub approve: Option<Approve>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    #[schemars(skip)]
    pub kind: SlashCommandKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SlashCommandKind {
    BuiltIn,
    /// It stands for a prompt. With `gives_findings`, the answer lists `path:line: message`.
    Template {
        gives_findings: bool,
    },
    Skill,
    /// An MCP server's prompt.
    Mcp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelList {
    pub models: Vec<ListedModel>,
    /// The model in use, whether or not it is listed.
    pub current: Option<String>,
    /// Why some endpoints are missing from the list.
    pub failures: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedModel {
    /// As `--model` takes it.
    pub id: String,
    pub current: bool,
    pub tools: Option<ToolSupport>,
}

impl ListedModel {
    pub fn line(&self) -> String {
        let marker = if self.current { '*' } else { ' ' };
        match self.tools {
            Some(tools) => format!("{marker} {}  (tools: {})", self.id, tools.label()),
            None => format!("{marker} {}", self.id),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeView {
    pub model: String,
    /// The verdict, or why there is none.
    pub tools: Result<ToolSupport, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ToolSupport {
    Supported,
    /// It was offered a tool and ignored it.
    Unreliable,
    Unsupported,
}

impl ToolSupport {
    pub fn label(self) -> &'static str {
        match self {
            Self::Supported => "supported",
            Self::Unreliable => "unreliable",
            Self::Unsupported => "unsupported",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MapView {
    pub tokens: usize,
    /// Best first.
    pub files: Vec<MapFile>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MapFile {
    pub path: RelPath,
    pub symbols: Vec<String>,
}

/// Ollama lists a model that has no tag as `NAME:latest`.
pub fn is_same_model(a: &str, b: &str) -> bool {
    a.trim_end_matches(":latest") == b.trim_end_matches(":latest")
}
