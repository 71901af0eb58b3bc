//! The items of a transcript. A client draws them in order, and works nothing out for itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ending, Event, ItemId, NoticeKind, PlanStep, Remedy, TurnId};
use crate::message::Status;
use crate::text;

/// What a front end that cannot take text back says when a reply is dropped.
pub const BROKE_OFF: &str = "The answer above broke off. Ignore it: the next one takes its place.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: ItemId,
    /// The turn that it belongs to or follows. It is 0 before the first.
    pub turn: TurnId,
    pub state: ItemState,
    /// It is not saved, and so is gone once the conversation has been closed.
    pub transient: bool,
    #[serde(flatten)]
    pub kind: ItemKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ItemKind {
    Prompt {
        text: String,
        /// A rewind or a fork to before `turn` leads back to this prompt.
        begins_turn: bool,
    },
    /// One Markdown document, even if it took several requests.
    Reply {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Tool(ToolCall),
    Plan {
        steps: Vec<PlanStep>,
    },
    Notice {
        level: NoticeKind,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remedy: Option<super::NoticeRemedy>,
    },
    /// A turn that did not end as `done`.
    Ending {
        reason: Ending,
        error: Option<String>,
        remedy: Option<Remedy>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The id that the call has in events.
    pub call: String,
    pub name: String,
    pub summary: String,
    pub arguments: Value,
    pub output: String,
    /// The exit code, for a command that ran to its end.
    pub exit: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemState {
    /// A prompt that the model has not heard, or a call that has not begun.
    Queued,
    Running,
    Done,
    Failed,
    Declined,
    Cancelled,
}

/// The kinds of item whose text comes in pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StreamedKind {
    Reply,
    Reasoning,
    Tool,
}

impl From<Status> for ItemState {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok => Self::Done,
            Status::Failed => Self::Failed,
            Status::Declined => Self::Declined,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

impl ItemState {
    /// How a call in this state ended, if it has.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Queued | Self::Running => None,
            Self::Done => Some(Status::Ok),
            Self::Failed => Some(Status::Failed),
            Self::Declined => Some(Status::Declined),
            Self::Cancelled => Some(Status::Cancelled),
        }
    }
}

impl ToolCall {
    /// Why it failed, in one line. Lines in brackets are og's remarks, the first of them the cause.
    pub fn cause_of_failure(&self) -> Option<String> {
        let error = self.output.lines().find(|line| line.starts_with("Error: "));
        let first_remark = self.output.lines().rev().take_while(|line| line.starts_with('[')).last();
        Some(text::one_line(error.or(first_remark).or(self.output.lines().last())?, 200))
    }
}

impl Item {
    /// The steps by which it came to be, for a front end that can only add to what it has drawn.
    pub fn into_changes(self) -> Vec<Event> {
        if !matches!(self.kind, ItemKind::Tool(_)) || self.state.status().is_none() {
            return vec![Event::ItemAdded { item: self }];
        }
        let running = Self { state: ItemState::Running, ..self.clone() };
        vec![Event::ItemAdded { item: running }, Event::ItemChanged { item: self }]
    }

    /// The same for a client that does not take items.
    pub fn into_events(self) -> Vec<Event> {
        match self.kind {
            ItemKind::Prompt { text, .. } => vec![Event::notice(NoticeKind::Prompt, text)],
            ItemKind::Reply { text } => vec![Event::Text { text }],
            ItemKind::Reasoning { text } => vec![Event::Reasoning { text }],
            ItemKind::Plan { steps } => vec![Event::Plan { steps }],
            ItemKind::Notice { level, text, remedy } => vec![Event::Notice { kind: level, text, remedy }],
            ItemKind::Ending { reason, error, remedy } => vec![Event::TurnEnded { reason, error, remedy }],
            ItemKind::Tool(ToolCall { call: id, name, summary, arguments, output, exit }) => {
                let started = Event::ToolStarted { id: id.clone(), name: name.clone(), summary, arguments };
                let finished =
                    self.state.status().map(|status| Event::ToolFinished { id, name, status, output, exit });
                [started].into_iter().chain(finished).collect()
            }
        }
    }
}
