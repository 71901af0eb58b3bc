//! What happens in a conversation, as its clients hear of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Approval, ApprovalId, AttemptView, CheckLine, CheckView, ConversationId, Item, ItemId, JobId, Mode,
    StreamedKind, TurnId, UsageView,
};
use crate::message::{Call, Status, ToolResult};
use crate::text;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    TurnStarted {
        turn: TurnId,
    },
    /// The next piece of the model's answer.
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The request broke off and is made again, so its text and reasoning are void.
    ReplyDropped,
    ToolStarted {
        id: String,
        name: String,
        summary: String,
        arguments: Value,
    },
    /// The next piece of a running command's output.
    ToolOutput {
        id: String,
        text: String,
    },
    ToolFinished {
        id: String,
        name: String,
        status: Status,
        output: String,
        /// The exit code, for a command that ran to its end.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exit: Option<i32>,
    },
    ApprovalOpened {
        approval: Approval,
    },
    ApprovalChanged {
        approval: Approval,
    },
    ApprovalClosed {
        approval_id: ApprovalId,
    },
    /// All of the conversation's checks, whenever one has changed.
    Checks {
        checks: Vec<CheckView>,
        report: Vec<CheckLine>,
    },
    /// All the attempts at the latest task, whenever one has changed.
    Attempts {
        attempts: Vec<AttemptView>,
    },
    /// The model's checklist, in place of its last one.
    Plan {
        steps: Vec<PlanStep>,
    },
    /// What og is waiting for, such as the time to the next try. It holds until the next event.
    Activity {
        text: String,
    },
    /// The model has now heard the prompts that were sent during this turn.
    Heard,
    Usage(Box<UsageView>),
    Notice {
        kind: NoticeKind,
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remedy: Option<NoticeRemedy>,
    },
    TurnEnded {
        reason: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remedy: Option<Remedy>,
    },
    Mode {
        mode: Mode,
    },
    /// The conversation is as it was before this turn, whose prompt is there to be edited.
    Rewound {
        turn: TurnId,
        prompt: String,
    },
    /// The last rewind was taken back.
    Redone,
    /// No turn is running, and nothing is being applied.
    Idle,

    /// It goes at the end of the transcript.
    ItemAdded {
        item: Item,
    },
    /// It takes the place of the item with its id.
    ItemChanged {
        item: Item,
    },
    /// The next piece of an item's `text`, or of a call's `output`.
    ItemExtended {
        id: ItemId,
        kind: StreamedKind,
        text: String,
    },
    ItemRemoved {
        id: ItemId,
    },
    /// The whole transcript, after a rewind or its redo.
    ItemsReplaced {
        items: Vec<Item>,
    },
}

impl Event {
    pub fn notice(kind: NoticeKind, text: impl Into<String>) -> Self {
        Self::Notice { kind, text: text.into(), remedy: None }
    }

    pub fn notice_with(kind: NoticeKind, text: String, remedy: NoticeRemedy) -> Self {
        Self::Notice { kind, text, remedy: Some(remedy) }
    }

    pub fn tool_started(call: &Call) -> Self {
        Self::ToolStarted {
            id: call.id.clone(),
            name: call.name.clone(),
            summary: call.summary(),
            arguments: call.arguments.clone(),
        }
    }

    pub fn tool_finished(name: &str, result: &ToolResult) -> Self {
        Self::ToolFinished {
            id: result.call.clone(),
            name: name.to_owned(),
            status: result.status,
            output: result.text.clone(),
            exit: result.exit,
        }
    }

    /// A client gets the transcript either as items or as the plain events that tell the same.
    pub fn is_for(&self, takes_items: bool) -> bool {
        match self {
            Self::ItemAdded { .. }
            | Self::ItemChanged { .. }
            | Self::ItemExtended { .. }
            | Self::ItemRemoved { .. }
            | Self::ItemsReplaced { .. } => takes_items,
            Self::Text { .. }
            | Self::Reasoning { .. }
            | Self::ReplyDropped
            | Self::ToolStarted { .. }
            | Self::ToolOutput { .. }
            | Self::ToolFinished { .. }
            | Self::Plan { .. }
            | Self::Notice { .. }
            | Self::Heard => !takes_items,
            _ => true,
        }
    }
}

/// The object that `og/event` and each line of `--json` carry.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Envelope {
    #[serde(flatten)]
    pub event: Event,
    #[serde(rename = "sessionId")]
    pub conversation: ConversationId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanStep {
    // The aliases are other agents' names.
    #[serde(alias = "step", alias = "content", alias = "title")]
    pub text: String,
    #[serde(alias = "status")]
    pub state: StepState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepState {
    #[serde(alias = "pending")]
    Todo,
    #[serde(alias = "in_progress")]
    Doing,
    #[serde(alias = "completed")]
    Done,
}

impl PlanStep {
    pub fn line(&self) -> String {
        let mark = match self.state {
            StepState::Todo => ' ',
            StepState::Doing => '>',
            StepState::Done => 'x',
        };
        format!("[{mark}] {}", text::one_line(&self.text, 300))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Done,
    Cancelled,
    Failed,
    StepLimit,
    Repeated,
    CostLimit,
}

/// What mends an error, for a client that can offer it as a button.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Remedy {
    /// Give og a key, or another one.
    Login,
    PickModel,
    /// Look at the server's address, or at other settings.
    Settings,
    /// Send the prompt "continue".
    Continue,
}

/// What the user can do about a notice. Each front end words it for itself, or makes it a button.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum NoticeRemedy {
    /// Save the files that it names. The prompt `/save` has the editor do so.
    Save,
    /// Reload the files that it names.
    Reload,
    /// Send the prompt `/jobs open JOB`.
    OpenJob { job: JobId },
    /// Open this address, which the user has just asked for.
    Browse { url: String },
}

impl NoticeRemedy {
    /// What follows the notice where slash commands are typed.
    pub fn as_command(remedy: Option<&Self>) -> String {
        match remedy {
            Some(Self::Save) => " /save does so.".to_owned(),
            Some(Self::Reload) => " Reload that in the editor.".to_owned(),
            Some(Self::OpenJob { job }) => format!(" /jobs open {job} shows it in your browser."),
            Some(Self::Browse { .. }) | None => String::new(),
        }
    }
}
