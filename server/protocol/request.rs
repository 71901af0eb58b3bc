//! What a client can ask of a project, and what it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;
use crate::config::{Approve, Overrides, Review};
use crate::message::Image;
use crate::workspace::RelPath;

pub const MAX_PROMPT_BYTES: usize = 4 << 20;
pub const DEFAULT_MAP_TOKENS: usize = 1500;

/// A request is checked and committed in one step. An error means that nothing happened.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Opens a saved conversation, or else a new one. [`Update::Opened`] and its events follow.
    Open {
        saved: Option<ConversationId>,
        settings: Settings,
        with_transcript: bool,
    },
    /// If no other client has it open, its turn is cancelled, and it is closed once it is idle.
    Leave(ConversationId),
    /// This client shows another conversation now. While none shows it, an idle one keeps no draft.
    Hide(ConversationId),
    View(ConversationId),
    Status(ConversationId),
    /// Starts a turn, or steers the one that is running.
    Prompt(ConversationId, PromptInput),
    Decide(ConversationId, Decision),
    Cancel(ConversationId),
    /// Ends the turn because the client is closing, which is not the user's cancel.
    Interrupt(ConversationId),
    /// Takes back the batch with this `seq`, or else the latest. It may open an approval first.
    Undo(ConversationId, Option<usize>),
    /// Brings back what was last undone, reverted or rewound.
    Redo(ConversationId),
    /// Goes back to before this turn, or else the last. With `files`, it may open an approval first.
    Rewind {
        conversation: ConversationId,
        turn: Option<TurnId>,
        files: bool,
    },
    /// Opens a copy of the conversation as it was before this turn, or else as it is.
    Fork(ConversationId, Option<TurnId>),
    /// It is answered once nothing is being applied.
    Settle(ConversationId),
    /// Another editor window wants the conversation. It is answered once that is closed here.
    Release(ConversationId),
    /// Lets terminals attach to this project, and has this client hear of their conversations.
    Listen,
    /// Lets an editor take conversations from this terminal, while it is idle.
    ListenForClaims,
    /// Takes back some hunks of the batch with this `seq`.
    Revert {
        conversation: ConversationId,
        batch: usize,
        hunks: Vec<AppliedHunkId>,
    },
    /// Has the hunks of the latest batch shown in notices.
    ShowChanges(ConversationId),
    /// Adds this command as a check, and runs it in the background. With none, all the checks run again.
    Check(ConversationId, Option<String>),
    /// It is answered once no check is running or queued.
    AwaitChecks(ConversationId),
    /// Removes the check with this name.
    RemoveCheck(ConversationId, String),
    /// The output of the check with this name, or else of the one that matters most.
    CheckOutput(ConversationId, Option<String>),
    Configure(ConversationId, SettingChange),
    /// Asks for one [`Update::Paused`].
    NextPause(ConversationId),
    /// The offered hunks of one file, in its text as it is this moment.
    HunksIn(ConversationId, RelPath),
    /// What accepting these offered hunks would do. No list means all of them.
    Preview(ConversationId, Option<Vec<HunkId>>),
    /// The conversation need not be open.
    Changes(ConversationId, Overrides),
    Document(RelPath, DocumentChange),
    /// All the errors that other language servers now report for a file.
    Diagnostics(RelPath, Vec<Diagnostic>),
    Answer(EditorRequestId, EditorAnswer),
    /// A question about the project, under the config that these overrides give.
    Query(Query, Overrides),
    /// Interrupts every turn, and ends the programs that the project started.
    ShutDown,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Query {
    Setup,
    /// Those of the setup, and the prompts of MCP servers, which this starts.
    SlashCommands,
    /// The latest conversations. Their hunks and costs take a read of each log, and so are optional.
    Conversations {
        most: usize,
        with_details: bool,
    },
    /// The conversations whose reviews an editor should take up, the latest first.
    UnfinishedReviews,
    /// The conversation that this project had last.
    LastConversation,
    /// Fails with the reason, if the config asks for drafts and none can be made.
    RequiredDraft,
    Models,
    /// Tests the model's use of tools, with one tiny request.
    ProbeModel,
    Plugins,
    /// The names of the tools that plugins and MCP servers offer.
    ExternalTools,
    /// Paths for a mention that is being typed, best first.
    CompletePath(String),
    /// The path and the text of a file in the project, however it is spelled, with unsaved changes.
    Text(String),
    /// What the model would insert at a cursor. Dropping the reply cancels it.
    Completion(CompletionPlace),
    Map {
        prompt: Option<String>,
        tokens: usize,
        wait_seconds: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    View(Box<ConversationView>),
    Opened(ConversationId),
    /// With the fork, if the prompt was `/fork`.
    Prompted(Option<ConversationId>),
    Turn(TurnView),
    ConversationIds(Vec<ConversationId>),
    Status(ConversationStatus),
    Hunks(Vec<HunkView>),
    Preview(Vec<FilePreview>),
    Changes(Vec<BatchView>),
    Setup(SetupView),
    SlashCommands(Vec<SlashCommand>),
    Conversations(Vec<ConversationSummary>),
    Conversation(Option<ConversationId>),
    Models(ModelList),
    Probe(ProbeView),
    Lines(Vec<String>),
    Paths(Vec<RelPath>),
    Text(Option<(RelPath, Arc<str>)>),
    Map(MapView),
    Completion(String),
    CheckOutput(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CompletionPlace {
    pub path: RelPath,
    /// In bytes of the open buffer.
    pub offset: usize,
    /// The editor asked as the user typed.
    pub is_automatic: bool,
}

/// What a project sends to a client unasked.
#[derive(Debug, Serialize, Deserialize)]
pub enum Update {
    Opened(Box<ConversationView>),
    /// Another client has opened it, and its events follow.
    Joined(Box<ConversationView>),
    Closed(ConversationId),
    Event(Envelope),
    /// Nothing more will happen until the user acts. Every event up to that point has been sent.
    Paused(ConversationId, ConversationStatus),
    /// These edits were applied because the user had said to accept all later ones.
    AppliedUnasked(ConversationId, Vec<FilePreview>),
    /// `is_whole` is false if the undo or redo failed, or had to leave anything.
    UndoEnded {
        conversation: ConversationId,
        is_whole: bool,
    },
    /// The client must reply with [`Request::Answer`].
    Editor {
        id: EditorRequestId,
        conversation: ConversationId,
        request: EditorRequest,
    },
}

/// How a client wants a conversation to run. The config gives the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub overrides: Overrides,
    /// When edits are offered, unless the config says otherwise.
    pub review: Review,
    pub interactivity: Interactivity,
    pub mode: Mode,
    /// The user answered "always" to an edit.
    pub accepts_later_edits: bool,
    /// What goes ahead unasked, unless the config or a flag says otherwise.
    pub usual_approve: Approve,
    /// If another editor window has the conversation open, it is asked to close it.
    pub claims_conversations: bool,
}

impl Settings {
    pub fn new(overrides: Overrides, review: Review, interactivity: Interactivity) -> Self {
        let has_draft = interactivity != Interactivity::Nobody || overrides.asks_for_checks();
        Self {
            overrides,
            review,
            interactivity,
            mode: Mode::Work,
            accepts_later_edits: false,
            usual_approve: if has_draft { Approve::Draft } else { Approve::None },
            claims_conversations: false,
        }
    }
}

/// Who is there to answer an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interactivity {
    /// A user who can leave a review and come back to it.
    Editor,
    /// A user who answers each question as it comes.
    Dialog,
    Nobody,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Work,
    /// The model may only read, and run commands whose changes are dropped.
    Plan,
    /// Edits stay staged, and no command runs outside a draft.
    Patch,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum SettingChange {
    /// Takes effect with the next turn.
    Model(String),
    Approve(Approve),
    Mode(Mode),
    AcceptLaterEdits,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PromptInput {
    /// The user's own words.
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub images: Vec<Image>,
    /// The conversation goes into this mode first.
    pub mode: Option<Mode>,
    /// One request with no tools rewrites the selection, or the definition that fits best.
    pub is_quick: bool,
    /// The task is tried up to this often, and the best result is offered.
    pub attempts: Option<usize>,
}

impl PromptInput {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Attachment {
    /// What the user had in front of them when they asked.
    Selection {
        /// A real path, which may be outside the project.
        path: PathBuf,
        /// The whole file, by which og tells whether it holds secrets.
        file_text: String,
        /// The selected bytes of `file_text`.
        range: std::ops::Range<usize>,
    },
    /// Text that the client put into the prompt. `path` is set if it is from the project.
    File { name: String, path: Option<RelPath>, text: String },
}

/// A stock request about a selection.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Intent {
    Explain,
    Fix,
    Refactor,
    Test,
    Document,
}

impl Intent {
    pub const ALL: [Self; 5] = [Self::Explain, Self::Fix, Self::Refactor, Self::Test, Self::Document];

    pub fn title(self) -> &'static str {
        match self {
            Self::Explain => "Explain",
            Self::Fix => "Fix",
            Self::Refactor => "Refactor",
            Self::Test => "Write tests",
            Self::Document => "Document",
        }
    }

    pub fn request(self) -> &'static str {
        match self {
            Self::Explain => "Explain this code. Change nothing.",
            Self::Fix => "Find what is wrong with this code, and fix it.",
            Self::Refactor => "Refactor this code to be clearer, with the same behaviour.",
            Self::Test => "Write tests for this code, the way this project writes them.",
            Self::Document => "Document this code with doc comments. Change nothing else.",
        }
    }
}

/// The lower-case name and the arguments of `/name arguments`.
pub fn slash_command(prompt: &str) -> Option<(String, &str)> {
    let rest = prompt.trim().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    if name.is_empty() || name.contains('/') {
        return None;
    }
    Some((name.to_lowercase(), arguments.trim()))
}

/// A path as a prompt mentions it.
pub fn mention(path: &RelPath) -> String {
    if path.as_str().contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") }
}
