//! What became of hunks, in words for the user and for the model.

use std::fmt::Write;

use crate::event::{HunkView, Operation};
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Applied,
    Declined {
        reason: Option<String>,
    },
    /// Declined because nobody was there to ask.
    Unapproved,
    /// Approved, but it could not be written, and nobody is there to try again.
    Unwritable,
    Conflict,
}

pub struct Outcome {
    pub fate: Fate,
    /// Each as [`describe`] names it.
    pub hunks: Vec<String>,
}

/// "the edit to src/a.rs:12"
pub fn describe(path: &str, hunk: &HunkView) -> String {
    match hunk.operation {
        Operation::Edit => format!("the edit to {path}:{}", hunk.line + 1),
        Operation::Create => format!("the new file {path}"),
        Operation::Delete => format!("the deletion of {path}"),
        Operation::Rename => format!("the rename of {path} to {}", hunk.to.as_deref().unwrap_or_default()),
    }
}

impl Outcome {
    pub fn for_user(&self) -> String {
        let hunks = match self.hunks.len() {
            ..=3 => self.hunks.join(", "),
            many => text::count(many, "hunk"),
        };
        match &self.fate {
            Fate::Applied => format!("Applied {hunks}."),
            Fate::Declined { .. } => format!("Rejected {hunks}."),
            Fate::Unapproved => {
                format!("Declined {hunks}. To allow edits, pass --approve edits, or see them with --diff.")
            }
            Fate::Unwritable => format!("Not applied: {hunks}."),
            Fate::Conflict => format!("Not applied, in conflict with your changes: {hunks}."),
        }
    }

    pub fn for_model(&self) -> String {
        let hunks = self.hunks.join(", ");
        let mut note = match &self.fate {
            Fate::Applied => return format!("Applied: {hunks}."),
            Fate::Unwritable => return format!("Dropped, so that text is unchanged: {hunks}."),
            Fate::Conflict => {
                return format!(
                    "In conflict and dropped, because the user changed those lines: {hunks}. Read the file again before you redo it."
                );
            }
            Fate::Declined { .. } | Fate::Unapproved => {
                format!("The user declined {hunks}, so that text is unchanged. ")
            }
        };
        let _ = match &self.fate {
            Fate::Declined { reason: Some(reason) } => write!(note, "Their reason: {reason}"),
            Fate::Unapproved => {
                write!(note, "This run allows no edits: do not retry, describe the change instead.")
            }
            _ => write!(note, "Do not redo it; ask what they want instead."),
        };
        note
    }
}

/// What an undo made of one change.
pub enum Reverted {
    Wholly,
    /// The file is as it was before the change, by some other hand.
    Already,
    InConflict,
}
