//! A proposed change that no diff of lines can tell. It is decided like a hunk, all or nothing.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{BlobSide, FileEdit, HunkPhase, Place, diff_sections};
use crate::blobs::BlobStore;
use crate::protocol::{HunkId, Operation, TurnId};
use crate::text::{self, endings};
use crate::workspace::{FileBytes, RelPath, Snapshot};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeFile {
    pub id: HunkId,
    pub turn: TurnId,
    pub change: WholeChange,
    /// What the user is shown in place of a diff.
    pub summary: String,
    #[serde(skip)]
    pub phase: HunkPhase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum WholeChange {
    /// It can stand beside hunks of text.
    Mode { before: u32, after: u32 },
    /// A side is `None` where there is no file. The file has no other hunk, but may be renamed.
    Content { before: Option<BlobSide>, after: Option<BlobSide> },
}

impl WholeChange {
    /// With its summary.
    pub fn of_mode(before: u32, after: u32) -> (Self, String) {
        (Self::Mode { before, after }, format!("-mode {before:o}\n+mode {after:o}\n"))
    }

    /// With its summary.
    pub fn of_content(
        before: Option<&FileBytes>,
        after: Option<&FileBytes>,
        blobs: &BlobStore,
    ) -> Result<(Self, String)> {
        let mut summary = String::new();
        for (sign, side) in [('-', before), ('+', after)] {
            if let Some(side) = side {
                summary += &format!("{sign}{}\n", describe(side));
            }
        }
        summary += &changed_lines(before, after);
        let store = |side: Option<&FileBytes>| side.map(|side| BlobSide::store(side, blobs)).transpose();
        Ok((Self::Content { before: store(before)?, after: store(after)? }, summary))
    }

    pub fn operation(&self) -> Operation {
        match self {
            Self::Mode { .. } => Operation::Mode,
            Self::Content { before, after } if before.iter().chain(after).any(|side| side.is_link) => {
                Operation::Link
            }
            Self::Content { .. } => Operation::Binary,
        }
    }

    pub fn removes_file(&self) -> bool {
        matches!(self, Self::Content { after: None, .. })
    }

    pub fn place(&self, path: &RelPath, snapshot: &Snapshot) -> Place {
        let (is_before, is_after) = match self {
            Self::Mode { before, after } => {
                let mode = snapshot.disk.mode(path);
                (mode == Some(*before), mode == Some(*after))
            }
            Self::Content { before, after } => match snapshot.content(path) {
                Ok(now) => (BlobSide::is(before, &now), BlobSide::is(after, &now)),
                Err(_) => (false, false),
            },
        };
        if is_before {
            Place::Pending(0..0, "".into())
        } else if is_after {
            Place::AlreadyApplied
        } else {
            Place::Conflict(0..0)
        }
    }

    pub fn edit(&self, path: &RelPath) -> FileEdit {
        let path = path.clone();
        match self.clone() {
            Self::Mode { before, after } => FileEdit::Mode { path, before, after },
            Self::Content { before, after } => FileEdit::Blob { path, before, after },
        }
    }
}

/// A text can be replaced as a whole, as when its endings change. Its new lines must still be shown.
fn changed_lines(before: Option<&FileBytes>, after: Option<&FileBytes>) -> String {
    let [before, after] = [before, after].map(|side| Some(endings::to_lf(side?.as_text()?.0)));
    let Some(after) = after else { return String::new() };
    diff_sections(&before.unwrap_or_default(), &after).into_iter().map(|section| section.diff).collect()
}

fn describe(file: &FileBytes) -> String {
    if file.is_link {
        return format!("a link to {}", text::one_line(&String::from_utf8_lossy(&file.bytes), 500));
    }
    let kind = match file.as_text() {
        Some((content, attributes)) => {
            let endings = if content.contains("\r\n") { "CRLF" } else { "LF" };
            format!("text with {endings} endings{}", if attributes.bom { " and a BOM" } else { "" })
        }
        None => "a binary file".to_owned(),
    };
    let executable = if file.is_executable() { ", executable" } else { "" };
    format!("{kind}, {}{executable}", text::count(file.bytes.len(), "byte"))
}
