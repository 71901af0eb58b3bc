//! What an editor tells a project about its open files, and what a project asks of the editor.

use ropey::Rope;
use serde::{Deserialize, Serialize};

use crate::text::Splice;
use crate::workspace::RelPath;

/// What a client can do with files. A terminal can do none of it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct EditorCapabilities {
    /// It saves and reloads on request, and its word that an edit was made can be trusted.
    pub can_save: bool,
    /// It can open, edit and save a file with no change of its own.
    pub edits_closed_files: bool,
    /// It renames and deletes its open files on request.
    pub moves_files: bool,
    /// It tells of its buffers only when asked, with [`EditorRequest::Pull`].
    pub needs_pull: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DocumentChange {
    Opened {
        #[serde(with = "rope_as_string")]
        text: Rope,
        version: i32,
    },
    /// Each edit applies to the text that the one before it left.
    Edited {
        edits: Vec<Splice>,
        version: i32,
    },
    Saved,
    Closed,
}

/// An error that another language server reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// From 1.
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EditorRequest {
    Edit {
        path: RelPath,
        /// The text that the splices are made for.
        #[serde(with = "rope_as_string")]
        text: Rope,
        /// Absent for a file that is not open.
        version: Option<i32>,
        splices: Vec<Splice>,
    },
    Rename {
        from: RelPath,
        to: RelPath,
    },
    Delete(RelPath),
    Save(Vec<PendingSave>),
    Reload(Vec<RelPath>),
    /// Asks for a [`DocumentChange`] for each of these files, and each known one, that needs one.
    Pull(Vec<RelPath>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EditorAnswer {
    /// The editor says that it did it. Not every editor is right about that.
    Done,
    Refused,
    /// No answer came in time, so the editor may still act on the request.
    Silent,
}

/// A file whose buffer holds accepted edits that are not yet on disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingSave {
    pub path: RelPath,
    /// Saving would also save something that the user typed.
    pub has_user_changes: bool,
}

mod rope_as_string {
    use ropey::Rope;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(rope: &Rope, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(rope)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rope, D::Error> {
        String::deserialize(deserializer).map(Rope::from)
    }
}
