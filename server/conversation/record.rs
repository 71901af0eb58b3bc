//! The lines of a conversation's log, version 3.

use serde::{Deserialize, Serialize};

use super::ledger::{AppliedHunks, ChangeState, Extent};
use crate::evidence::{Check, CheckResult};
use crate::message::{Image, Message, Prefix};
use crate::protocol::{
    AppliedHunkId, ChangeId, Charge, ConversationId, Ending, Mode, NoticeKind, PlanStep, Remedy, TurnId,
};
use crate::review::{Author, ChangeSet, FileEdit, FileUpdate, HunkOutcome, HunkSet};
use crate::text::endings::Fingerprint;
use crate::workspace::{BackupId, RelPath};

pub const VERSION: u32 = 3;

/// The first line. An older log gets a second header where the records of this version begin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub project: String,
    pub created: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
}

/// The conversation that this one was forked from, or that started it for a subtask.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub conversation: ConversationId,
    /// A fork begins with the parent as it was before this turn.
    pub turn: TurnId,
    /// The call that started a subtask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LoggedSettings {
    /// The model that the user picked for this conversation, over the config's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub mode: Mode,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Record {
    Session(Header),
    Settings(LoggedSettings),

    /// Each record up to the next `TurnEnded` belongs to this turn, unless it names another.
    TurnStarted {
        turn: TurnId,
        time: String,
    },
    TurnEnded {
        reason: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remedy: Option<Remedy>,
    },
    /// The history and the proposal go back to what they were before this turn.
    Rewound {
        before: TurnId,
        /// The turns whose changes it took back, in that order.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        undone: Vec<TurnId>,
    },
    /// The last rewind is taken back.
    Redone,
    /// The records above are the parent's. Its history and proposal before this turn, or else its latest,
    /// begin the fork. Its changes and its costs stay its own.
    Forked {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        before: Option<TurnId>,
    },

    /// A prompt or a note that waits for the next step.
    Queued {
        message: Message,
        /// A note with the user's reason for a rejection, which the model must answer.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_reason: bool,
    },
    /// One queued message for each addition joins the history. A prompt gains its addition as context.
    Delivered {
        additions: Vec<String>,
        /// The images that each of those prompts mentions.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Vec<Image>>,
    },
    /// The user cancelled, so the queued prompts are never sent.
    Withdrawn,
    /// A reply's first text came. The reply itself is logged when it ends, but its place is here.
    ReplyBegan,
    /// The last reply was cut at the output limit, and the next one goes on with it.
    ReplyCut,
    Message {
        message: Message,
    },
    Prefix(Prefix),
    /// This replaces the history.
    Compacted {
        history: Vec<Message>,
    },
    /// A provider refused the signatures in the history.
    SignaturesDropped,
    /// The model has read or written this version of a file.
    Read {
        path: RelPath,
        version: Fingerprint,
    },
    Usage(Charge),
    /// The model's checklist, in place of its last one.
    Plan {
        steps: Vec<PlanStep>,
    },
    /// What the user was told.
    Notice {
        kind: NoticeKind,
        text: String,
    },

    Proposed(FileUpdate),
    /// Every staged hunk is put to the user.
    Offered,
    Closed {
        hunks: HunkSet,
        outcome: HunkOutcome,
    },
    /// The files changed on disk under these hunks, which are about to be closed.
    Displaced {
        hunks: HunkSet,
    },
    /// The displaced hunks of these files, or those of the last rejection, have been proposed again.
    Restored {
        paths: Vec<RelPath>,
        is_rejection: bool,
    },
    /// A check is added, or has a new result.
    CheckChanged {
        check: Check,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<CheckResult>,
    },
    CheckRemoved {
        name: String,
    },
    /// Up to version 2: a command ran in the draft.
    Checked {
        command: String,
        exit: Option<i32>,
    },

    /// og is about to make this edit. It is logged first, so that a kill cannot hide it from undo.
    Applying {
        change: ChangeId,
        /// The turn that proposed it, or the turn that it takes back.
        turn: TurnId,
        time: String,
        author: Author,
        edit: FileEdit,
        /// The file's text on disk before the edit, by which a later save is recognised.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        disk: Option<Fingerprint>,
    },
    ChangeState {
        change: ChangeId,
        state: ChangeState,
    },
    /// A command is about to run, and this backup holds the project as it was.
    CommandStarted {
        backup: BackupId,
    },
    CommandEnded {
        time: String,
        changes: ChangeSet,
        /// Files that changed too, and that undo must leave.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        uncovered: Vec<RelPath>,
        /// Some of the files whose data the command removed, and of which og has no copy.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        lost: Vec<RelPath>,
    },
    /// An undo, a revert or a rewind has ended, and took back these hunks of this turn's changes.
    TookBack {
        turn: TurnId,
        hunks: AppliedHunks,
        extent: Extent,
    },
    /// Up to version 2: the changes of this turn were taken back.
    Undone {
        turn: TurnId,
    },
    /// Up to version 2: these hunks of this turn's changes to a file were taken back.
    Reverted {
        turn: TurnId,
        path: RelPath,
        hunks: Vec<AppliedHunkId>,
    },
    /// A redo reversed these edits of an undo or a revert, and had to leave those others.
    Reapplied {
        reversed: Vec<ChangeId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        left: Vec<ChangeId>,
    },
}
