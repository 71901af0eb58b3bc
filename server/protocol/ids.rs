//! A type for each kind of id, so that one cannot be passed for another.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl $name {
            /// Counts up, and gives the new value.
            pub fn advance(&mut self) -> Self {
                self.0 = self.0.saturating_add(1);
                *self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

counters! {
    /// Counts from 1 in each conversation.
    TurnId,
    /// A hunk whose text changes gets a new id, so an id always means the text that was shown.
    HunkId,
    ApprovalId,
    /// Grows whenever the hunks on offer gain text that the user has not seen.
    Revision,
    /// An entry in a conversation's ledger.
    ChangeId,
    /// A background command. Counts from 1 in each conversation.
    JobId,
    /// A hunk of a change that was made. It follows from the hunk's text, and so stays while that does.
    AppliedHunkId,
    /// An item of a transcript. It holds for as long as its conversation is open.
    ItemId,
    CheckId,
    /// Counts from 1 among the attempts at one task.
    AttemptId,
    ClientId,
    EditorRequestId,
}

/// Also the name of the conversation's log file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ConversationId(Arc<str>);

impl ConversationId {
    /// A new id, which sorts by the time it was made.
    pub fn generate() -> Self {
        let time = jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S");
        Self(format!("{time}-{:08x}", fastrand::u32(..)).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for ConversationId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for ConversationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
