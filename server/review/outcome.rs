//! What became of hunks, in words for the user and for the model.

use serde::{Deserialize, Serialize};

use crate::text;

/// The model hears of this many hunks by name.
const MAX_NAMED: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HunkOutcome {
    Applied,
    Rejected {
        reason: Option<String>,
    },
    /// Declined because nobody was there to ask.
    Unapproved,
    /// Approved, but it could not be written, and nobody is there to try again.
    Unwritable,
    Conflict,
}

impl HunkOutcome {
    /// Each of `hunks` reads as "the edit to src/a.rs:12" does.
    pub fn for_user(&self, hunks: &[String]) -> String {
        let hunks = if hunks.len() <= 3 { hunks.join(", ") } else { text::count(hunks.len(), "hunk") };
        match self {
            Self::Applied => format!("Applied {hunks}."),
            Self::Rejected { .. } => format!("Rejected {hunks}."),
            Self::Unapproved => {
                format!("Declined {hunks}. To allow edits, pass --approve edits, or see them with --diff.")
            }
            Self::Unwritable => format!("Not applied: {hunks}."),
            Self::Conflict => format!("Not applied, in conflict with your changes: {hunks}."),
        }
    }

    pub fn for_model(&self, hunks: &[String]) -> String {
        let hunks = match hunks.split_at_checked(MAX_NAMED) {
            Some((named, others)) if !others.is_empty() => {
                format!("{} and {} more", named.join(", "), others.len())
            }
            _ => hunks.join(", "),
        };
        let declined = format!("The user declined {hunks}, so that text is unchanged.");
        match self {
            Self::Applied => format!("Applied: {hunks}."),
            Self::Rejected { reason: Some(reason) } => format!("{declined} Their reason: {reason}"),
            Self::Rejected { reason: None } => {
                format!("{declined} Do not redo it; ask what they want instead.")
            }
            Self::Unapproved => {
                format!("{declined} This run allows no edits: do not retry, describe the change instead.")
            }
            Self::Unwritable => format!("Dropped, so that text is unchanged: {hunks}."),
            Self::Conflict => format!(
                "In conflict and dropped, because the user changed those lines: {hunks}. Read the file again before you redo it."
            ),
        }
    }
}
