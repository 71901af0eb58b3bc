//! The one form in which tools, commands and undo describe what they change.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{PendingFile, Place, WholeChange};
use crate::blobs::{Blob, BlobStore};
use crate::text::endings;
use crate::workspace::{
    Disk, DiskChange, DiskEdit, FileAttributes, FileBytes, FileState, RelPath, Snapshot, Xattrs,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeSet {
    pub author: Author,
    /// In the order in which they are made.
    pub files: Vec<FileEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Author {
    /// One of og's file tools, whose changes are reviewed.
    Tool,
    /// A command or another program's tool.
    Command,
    Undo,
    Redo,
}

/// One change to one file. Each names what the file held before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum FileEdit {
    Text {
        path: RelPath,
        before: Blob,
        after: Blob,
        attributes: FileAttributes,
    },
    Create {
        path: RelPath,
        text: Blob,
        attributes: FileAttributes,
    },
    Delete {
        path: RelPath,
        text: Blob,
        attributes: FileAttributes,
    },
    Rename {
        path: RelPath,
        to: RelPath,
    },
    Mode {
        path: RelPath,
        before: u32,
        after: u32,
    },
    /// A change that no diff of lines can tell: to a binary file, a link or the line endings. A side
    /// is `None` where there is no file. It is made whole or not at all.
    Blob {
        path: RelPath,
        before: Option<BlobSide>,
        after: Option<BlobSide>,
    },
    /// A side is the folder's mode, or `None` where there is no folder. Only an empty one is removed.
    Folder {
        path: RelPath,
        before: Option<u32>,
        after: Option<u32>,
    },
    Xattrs {
        path: RelPath,
        before: Xattrs,
        after: Xattrs,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BlobSide {
    pub bytes: Blob,
    pub mode: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_link: bool,
}

impl BlobSide {
    pub fn store(file: &FileBytes, blobs: &BlobStore) -> Result<Self> {
        Ok(Self { bytes: blobs.put_bytes(&file.bytes)?, mode: file.mode, is_link: file.is_link })
    }

    pub fn load(&self, blobs: &BlobStore) -> Result<FileBytes> {
        Ok(FileBytes { bytes: blobs.bytes(&self.bytes)?, mode: self.mode, is_link: self.is_link })
    }

    /// Whether `file` has this side's data, whatever its mode. `None` is no file.
    pub fn is(side: &Option<Self>, file: &Option<FileBytes>) -> bool {
        match (side, file) {
            (Some(side), Some(file)) => side.is_link == file.is_link && side.bytes.holds(&file.bytes),
            (None, None) => true,
            _ => false,
        }
    }
}

/// Whether a file shows an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    Absent,
    /// Only a part of it is there, or its lines have changed in some other way.
    Unclear,
}

impl ChangeSet {
    pub fn by_tool(edit: FileEdit) -> Self {
        Self { author: Author::Tool, files: vec![edit] }
    }

    /// What a command did to the disk. The contents go into `blobs`.
    pub fn by_command(edits: Vec<DiskEdit>, blobs: &BlobStore) -> Result<Self> {
        let mut files = Vec::new();
        for edit in edits {
            match edit {
                DiskEdit::Content(change) => files.extend(FileEdit::of_disk_change(change, blobs)?),
                DiskEdit::Replacement(change) => files.push(FileEdit::of_whole_change(change, blobs)?),
                DiskEdit::Move { from, to } => files.push(FileEdit::Rename { path: from, to }),
                DiskEdit::Mode { path, before, after } => files.push(FileEdit::Mode { path, before, after }),
                DiskEdit::Folder { path, before, after } => {
                    files.push(FileEdit::Folder { path, before, after })
                }
                DiskEdit::Xattrs { path, before, after } => {
                    files.push(FileEdit::Xattrs { path, before, after })
                }
            }
        }
        Ok(Self { author: Author::Command, files })
    }
}

impl FileEdit {
    /// The edit that turns `before` into `after`, where `None` is no file. Both texts stay in memory.
    pub fn write(
        path: RelPath,
        before: Option<Arc<str>>,
        after: Arc<str>,
        attributes: FileAttributes,
    ) -> Self {
        match before {
            Some(before) => {
                Self::Text { path, before: Blob::Text(before), after: Blob::Text(after), attributes }
            }
            None => Self::Create { path, text: Blob::Text(after), attributes },
        }
    }

    /// Where the file is before the edit.
    pub fn path(&self) -> &RelPath {
        match self {
            Self::Text { path, .. }
            | Self::Create { path, .. }
            | Self::Delete { path, .. }
            | Self::Rename { path, .. }
            | Self::Mode { path, .. }
            | Self::Blob { path, .. }
            | Self::Folder { path, .. }
            | Self::Xattrs { path, .. } => path,
        }
    }

    /// The same edit to a file that is now at `location`.
    pub fn at(mut self, location: RelPath) -> Self {
        let (Self::Text { path, .. }
        | Self::Create { path, .. }
        | Self::Delete { path, .. }
        | Self::Rename { path, .. }
        | Self::Mode { path, .. }
        | Self::Blob { path, .. }
        | Self::Folder { path, .. }
        | Self::Xattrs { path, .. }) = &mut self;
        *path = location;
        self
    }

    /// Where the file is after it.
    pub fn destination(&self) -> &RelPath {
        if let Self::Rename { to, .. } = self { to } else { self.path() }
    }

    /// The text that the edit changes, if it changes an existing text.
    pub fn text_before(&self) -> Option<&Blob> {
        if let Self::Text { before, .. } = self { Some(before) } else { None }
    }

    /// The text that the edit leaves, if it leaves a text.
    pub fn text_after(&self) -> Option<&Blob> {
        match self {
            Self::Text { after: text, .. } | Self::Create { text, .. } => Some(text),
            _ => None,
        }
    }

    /// Whether the file holds the same data afterwards.
    pub fn keeps_content(&self) -> bool {
        matches!(self, Self::Rename { .. } | Self::Mode { .. }) || self.is_unlisted()
    }

    /// Whether it only goes along with other edits, and is not worth the user's review.
    pub fn is_unlisted(&self) -> bool {
        matches!(self, Self::Folder { .. } | Self::Xattrs { .. })
    }

    pub fn removes_file(&self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Blob { after: None, .. })
    }

    /// Whether taking it back would remove bytes that the list of changes does not show as changed lines.
    pub fn may_be_a_copy(&self) -> bool {
        match self {
            Self::Create { text, .. } => *text != Blob::Text("".into()),
            Self::Blob { before, after: Some(after), .. } => {
                before.as_ref().is_none_or(|before| before.bytes != after.bytes)
            }
            _ => false,
        }
    }

    pub fn invert(&self) -> Self {
        match self.clone() {
            Self::Text { path, before, after, attributes } => {
                Self::Text { path, before: after, after: before, attributes }
            }
            Self::Create { path, text, attributes } => Self::Delete { path, text, attributes },
            Self::Delete { path, text, attributes } => Self::Create { path, text, attributes },
            Self::Rename { path, to } => Self::Rename { path: to, to: path },
            Self::Mode { path, before, after } => Self::Mode { path, before: after, after: before },
            Self::Blob { path, before, after } => Self::Blob { path, before: after, after: before },
            Self::Folder { path, before, after } => Self::Folder { path, before: after, after: before },
            Self::Xattrs { path, before, after } => Self::Xattrs { path, before: after, after: before },
        }
    }

    /// Takes in `next`, if that is a later edit of the same text. Gives whether it did.
    pub fn compose(&mut self, next: &Self, blobs: &BlobStore) -> Result<bool> {
        let Self::Text { path, before: between, after, attributes } = next else { return Ok(false) };
        match self {
            _ if self.path() != path => return Ok(false),
            Self::Text { after: text, .. } | Self::Create { text, .. } if text == between => {
                *text = after.clone()
            }
            // What another changed in between goes into both sides, and so is no part of the net edit.
            Self::Text { .. } => {
                let (inverse, between) = (PendingFile::of_edit(&self.invert(), blobs)?, blobs.text(between)?);
                if Presence::of(&inverse.places(Some(&between))) != Presence::Absent {
                    return Ok(false);
                }
                let before = Blob::Text(inverse.text_over(Some(&between), |_| true).unwrap_or_default());
                *self =
                    Self::Text { path: path.clone(), before, after: after.clone(), attributes: *attributes };
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The same edit with its texts in `blobs`, which is how a log holds it.
    pub fn stored(mut self, blobs: &BlobStore) -> Result<Self> {
        let (path, texts) = match &mut self {
            Self::Text { path, before, after, .. } => (path, vec![before, after]),
            Self::Create { path, text, .. } | Self::Delete { path, text, .. } => (path, vec![text]),
            _ => return Ok(self),
        };
        for blob in texts {
            if let Blob::Text(text) = blob {
                *blob = blobs.put_text(text, path.as_str())?;
            }
        }
        Ok(self)
    }

    /// Whether `text` shows this edit to a text. `None` stands for no file.
    pub fn presence_in(&self, text: Option<&str>, blobs: &BlobStore) -> Result<Presence> {
        let presence_of =
            |edit: &Self| anyhow::Ok(Presence::of(&PendingFile::of_edit(edit, blobs)?.places(text)));
        let presence = presence_of(self)?;
        // Among repeated lines, an edit and its inverse can both seem to fit.
        if presence == Presence::Absent
            && matches!(self, Self::Text { .. })
            && presence_of(&self.invert())? == Presence::Absent
        {
            return Ok(Presence::Unclear);
        }
        Ok(presence)
    }

    /// Whether the project shows this edit. `file` is the state of [`Self::path`].
    pub fn presence(&self, file: &FileState, snapshot: &Snapshot, blobs: &BlobStore) -> Result<Presence> {
        let (path, before, after) = match self {
            Self::Text { .. } | Self::Create { .. } => return self.presence_in(file.text.as_deref(), blobs),
            Self::Delete { path, .. } | Self::Rename { path, .. } => {
                let place = PendingFile::of_edit(self, blobs)?.removal_place(path, file, snapshot);
                return Ok(Presence::of(place.as_slice()));
            }
            Self::Mode { path, before, after } => {
                let change = WholeChange::Mode { before: *before, after: *after };
                return Ok(Presence::of(&[change.place(path, snapshot)]));
            }
            Self::Folder { path, before, after } => {
                return Ok(Presence::of_folder(path, *before, *after, &snapshot.disk));
            }
            Self::Xattrs { path, after, .. } => {
                let is_file = matches!(snapshot.disk.metadata(path), Some(file) if file.is_file());
                let is_due =
                    is_file && !snapshot.is_link(path.as_str()) && snapshot.disk.xattrs(path) != *after;
                return Ok(if is_due { Presence::Absent } else { Presence::Present });
            }
            Self::Blob { path, before, after } => (path, before, after),
        };
        let Ok(now) = snapshot.disk.content(path) else { return Ok(Presence::Unclear) };
        let mode = snapshot.disk.mode(path);
        let is_now = |side| BlobSide::is(side, &now);
        let has_mode = |side: &Option<BlobSide>| side.as_ref().is_some_and(|side| side.mode == mode);
        Ok(match (is_now(before), is_now(after)) {
            // The bytes are the same on both sides, so only the mode can tell.
            (true, true) if has_mode(after) => Presence::Present,
            (true, true) => Presence::Absent,
            (false, true) => Presence::Present,
            (true, false) => Presence::Absent,
            (false, false) => Presence::Unclear,
        })
    }

    /// The text is changed by its lines where it can be, so that each hunk can be reverted alone.
    fn of_disk_change(change: DiskChange, blobs: &BlobStore) -> Result<Vec<Self>> {
        let path = change.path.clone();
        let mut mode = None;
        if let (Some(before), Some(after)) = (&change.before, &change.after)
            && let Some((old, new)) = before.mode.zip(after.mode).filter(|(old, new)| old != new)
        {
            let edit = Self::Mode { path: path.clone(), before: old, after: new };
            if before.has_data_of(after) {
                return Ok(vec![edit]);
            }
            mode = Some(edit);
        }
        let [before, after] =
            [&change.before, &change.after].map(|side| side.as_ref().map(FileBytes::as_text));
        let edit = match (before, after) {
            (None, Some(Some((text, attributes)))) => {
                Self::Create { path, text: Blob::Text(text.into()), attributes }
            }
            (Some(Some((text, attributes))), None) => {
                Self::Delete { path, text: Blob::Text(text.into()), attributes }
            }
            (Some(Some((old, attributes))), Some(Some((new, new_attributes))))
                if attributes.bom == new_attributes.bom
                    && attributes.is_writable()
                    && differs_by_lines(old, new) =>
            {
                Self::write(path, Some(old.into()), new.into(), attributes)
            }
            _ => return Ok(vec![Self::of_whole_change(change, blobs)?]),
        };
        Ok([edit.stored(blobs)?].into_iter().chain(mode).collect())
    }

    fn of_whole_change(change: DiskChange, blobs: &BlobStore) -> Result<Self> {
        let store = |side: Option<FileBytes>| side.map(|side| BlobSide::store(&side, blobs)).transpose();
        Ok(Self::Blob { path: change.path, before: store(change.before)?, after: store(change.after)? })
    }
}

impl Presence {
    /// A folder holds no data of its own, so it is never in conflict: what cannot be done counts as done.
    fn of_folder(path: &RelPath, before: Option<u32>, after: Option<u32>, disk: &Disk) -> Self {
        let is_folder = disk.is_plain_folder(path);
        let is_due = match after {
            _ if disk.blocking_parent(path).is_some() => false,
            None => is_folder && disk.list(path).is_ok_and(|names| names.is_empty()),
            Some(_) if !is_folder => before.is_none() && !disk.exists(path),
            Some(_) => disk.mode(path) != after && (before.is_none() || disk.mode(path) == before),
        };
        if is_due { Self::Absent } else { Self::Present }
    }

    fn of(places: &[Place]) -> Self {
        if places.iter().all(|place| *place == Place::AlreadyApplied) {
            Self::Present
        } else if places.iter().all(|place| matches!(place, Place::Pending(..))) {
            Self::Absent
        } else {
            Self::Unclear
        }
    }
}

/// Hunks compare lines without their endings, and would not see a change of only those.
fn differs_by_lines(old: &str, new: &str) -> bool {
    old.contains('\r') == new.contains('\r') && !endings::same_lines(old, new)
}
