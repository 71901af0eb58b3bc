//! One file's pending hunks together with the text that they were cut from, ready to be placed.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::merge::{self, Place};
use super::{FileEdit, FileProposal, Hunk, HunkPhase, Removal, WholeFile};
use crate::blobs::BlobStore;
use crate::protocol::{HunkId, HunkState, HunkView, Operation};
use crate::text::{self, Splice, diff, endings};
use crate::workspace::{DiskSync, FileAttributes, FileState, RelPath, Snapshot, is_generated};

#[derive(Clone, Debug, Default)]
pub struct PendingFile {
    /// With the hunks that have been applied. `None` for a new file, and for one that is only renamed.
    pub base: Option<Arc<str>>,
    pub attributes: FileAttributes,
    pub hunks: Vec<Hunk>,
    pub whole: Option<WholeFile>,
    pub removal: Option<Removal>,
}

/// A hunk in the text as it is now.
#[derive(Clone, Debug)]
pub struct PlacedHunk {
    pub view: HunkView,
    /// The text has it already.
    pub is_applied: bool,
}

impl PendingFile {
    pub fn load(file: &FileProposal, blobs: &BlobStore) -> Result<Self> {
        let base = file.base.as_ref().map(|base| blobs.text(base)).transpose()?;
        let base_text = base.as_deref().unwrap_or("");
        let edges = file.hunks.iter().flat_map(|hunk| [hunk.lines.start, hunk.lines.end]);
        ensure!(edges.chain([text::line_count(base_text)]).is_sorted(), "its hunks are damaged in the log");

        let mut applied = Vec::new();
        let mut hunks = Vec::new();
        // The last applied hunk's end, in the old base and in the new one.
        let mut old_end = 0;
        let mut new_end = 0;
        for hunk in &file.hunks {
            let start = hunk.lines.start - old_end + new_end;
            if hunk.phase == HunkPhase::Applied {
                old_end = hunk.lines.end;
                new_end = start + text::line_count(&hunk.text);
                applied.push(hunk.clone());
            } else {
                hunks.push(Hunk { lines: start..start + hunk.lines.len(), ..hunk.clone() });
            }
        }
        let base = if applied.is_empty() { base } else { Some(merge::apply(base_text, &applied).into()) };
        Ok(Self {
            base,
            attributes: file.attributes,
            hunks,
            whole: file.whole.clone(),
            removal: file.removal.clone(),
        })
    }

    /// An edit as if it had been proposed. A change to a whole file has no hunks.
    pub fn of_edit(edit: &FileEdit, blobs: &BlobStore) -> Result<Self> {
        let mut file = Self::default();
        match edit {
            FileEdit::Text { before, after, attributes, .. } => {
                let before = blobs.text(before)?;
                file.hunks = merge::diff_hunks(&before, &blobs.text(after)?);
                file.base = Some(before);
                file.attributes = *attributes;
            }
            FileEdit::Create { text, attributes, .. } => {
                file.hunks.push(Hunk { text: blobs.text(text)?, ..Hunk::default() });
                file.attributes = *attributes;
            }
            FileEdit::Delete { text, .. } => {
                file.base = Some(blobs.text(text)?);
                file.removal = Some(Removal::default());
            }
            FileEdit::Rename { to, .. } => {
                file.removal = Some(Removal { to: Some(to.clone()), ..Removal::default() })
            }
            FileEdit::Mode { .. }
            | FileEdit::Blob { .. }
            | FileEdit::Folder { .. }
            | FileEdit::Xattrs { .. } => {}
        }
        Ok(file)
    }

    /// Anchors are lines of the buffer, so they say nothing once the disk is the truth.
    pub fn for_file(mut self, file: &FileState) -> Self {
        if file.source_buffer().is_none() {
            for hunk in &mut self.hunks {
                hunk.anchor = None;
            }
        }
        self
    }

    /// One place for each hunk. `current` is `None` if there is no such file.
    pub fn places(&self, current: Option<&str>) -> Vec<Place> {
        let place_whole = |hunk: &Hunk| match (&self.base, current) {
            (Some(_), None) => Place::Conflict(0..0),
            (None, None) => Place::Pending(0..0, Arc::clone(&hunk.text)),
            (_, Some(current)) if endings::same_lines(current, &hunk.text) => Place::AlreadyApplied,
            (_, Some(current)) if endings::same_lines(current, "") => {
                Place::Pending(0..text::line_count(current), Arc::clone(&hunk.text))
            }
            (_, Some(current)) => Place::Conflict(0..text::line_count(current)),
        };
        match (self.base.as_deref(), current) {
            // Neovim shows an empty file as one empty line, which is filled as a new file is.
            (Some(base), Some(current)) if (base, current) != ("", "\n") => {
                merge::place(base, current, &self.hunks)
            }
            _ => self.hunks.iter().map(place_whole).collect(),
        }
    }

    pub fn removal_place(&self, path: &RelPath, file: &FileState, snapshot: &Snapshot) -> Option<Place> {
        let pending = Place::Pending(0..0, "".into());
        let is_here = snapshot.disk.exists(path) || file.text.is_some();
        Some(match &self.removal.as_ref()?.to {
            Some(to) => match (is_here, snapshot.exists(to)) {
                (true, false) => pending,
                (false, true) => Place::AlreadyApplied,
                _ => Place::Conflict(0..0),
            },
            None if !is_here => Place::AlreadyApplied,
            None => match (&self.base, &file.text) {
                (Some(base), Some(text)) if endings::same_lines(base, text) => pending,
                _ => Place::Conflict(0..0),
            },
        })
    }

    /// The pending hunks that `wanted` picks, as edits of `current`. `places` are those in `current`.
    pub fn splices(&self, current: &str, places: &[Place], wanted: impl Fn(&Hunk) -> bool) -> Vec<Splice> {
        let offsets = text::line_offsets(current);
        let mut splices = Vec::new();
        for (hunk, place) in self.hunks.iter().zip(places) {
            if let Place::Pending(lines, text) = place
                && wanted(hunk)
            {
                splices
                    .push(Splice { range: offsets[lines.start]..offsets[lines.end], text: text.to_string() });
            }
        }
        splices
    }

    /// `current` with the pending hunks that `wanted` picks.
    pub fn text_over(&self, current: Option<&Arc<str>>, wanted: impl Fn(&Hunk) -> bool) -> Option<Arc<str>> {
        let text = current.map(Arc::as_ref);
        let splices = self.splices(text.unwrap_or(""), &self.places(text), wanted);
        if splices.is_empty() {
            return current.cloned();
        }
        Some(Splice::apply_all(text.unwrap_or(""), &splices).into())
    }

    /// Each hunk that the user has been offered, as they see it now.
    pub fn place_hunks(&self, path: &RelPath, file: &FileState, snapshot: &Snapshot) -> Vec<PlacedHunk> {
        let now = text::lines(file.text.as_deref().unwrap_or(""));
        let base = text::lines(self.base.as_deref().unwrap_or(""));
        let section = |old: &[&str], lines: &Range<usize>, new: &str| {
            if !is_generated(path) {
                return diff::section(old, lines.clone(), &text::lines(new), lines.start);
            }
            // Its one hunk may span the whole file.
            let after = [&old[..lines.start], &[new], &old[lines.end..]].concat().concat();
            super::diff_sections(&old.concat(), &after).into_iter().map(|section| section.diff).collect()
        };
        let operation = if self.base.is_some() { Operation::Edit } else { Operation::Create };
        let mut placed = Vec::new();
        for (hunk, place) in self.hunks.iter().zip(self.places(file.text.as_deref())) {
            if hunk.phase == HunkPhase::Staged {
                continue;
            }
            let mut diff = match &place {
                Place::Pending(lines, text) => section(&now, lines, text),
                Place::AlreadyApplied | Place::Conflict(_) => section(&base, &hunk.lines, &hunk.text),
            };
            if operation == Operation::Create && self.attributes.is_executable() {
                diff += "\\ The new file is executable\n";
            }
            placed.push(PlacedHunk::new(hunk.id, operation, place, diff, file.sync()));
        }
        if let Some(whole) = &self.whole
            && whole.phase != HunkPhase::Staged
        {
            let place = whole.change.place(path, snapshot);
            let summary = whole.summary.clone();
            placed.push(PlacedHunk::new(whole.id, whole.change.operation(), place, summary, DiskSync::Clean));
        }
        if let Some(removal) = &self.removal
            && removal.phase != HunkPhase::Staged
            && let Some(place) = self.removal_place(path, file, snapshot)
        {
            let (operation, diff) = match &removal.to {
                Some(to) => (Operation::Rename, format!("rename from {path}\nrename to {to}\n")),
                None => (Operation::Delete, section(&base, &(0..base.len()), "")),
            };
            let mut hunk = PlacedHunk::new(removal.id, operation, place, diff, file.sync());
            hunk.view.to = removal.to.clone();
            placed.push(hunk);
        }
        placed
    }
}

impl PlacedHunk {
    fn new(id: HunkId, operation: Operation, place: Place, diff: String, sync: DiskSync) -> Self {
        let is_applied = place == Place::AlreadyApplied;
        let (state, lines, new_text) = match place {
            Place::Pending(lines, text) => {
                let state = match sync {
                    DiskSync::Clean | DiskSync::Unsaved => HunkState::Pending,
                    DiskSync::Stale => HunkState::Held,
                    DiskSync::Diverged => HunkState::Conflict,
                };
                (state, lines, text.to_string())
            }
            Place::Conflict(lines) => (HunkState::Conflict, lines, String::new()),
            Place::AlreadyApplied => (HunkState::Pending, 0..0, String::new()),
        };
        let view = HunkView {
            noticed: None,
            untried: false,
            id,
            operation,
            to: None,
            state,
            line: lines.start,
            line_count: lines.len(),
            new_text,
            diff,
        };
        Self { view, is_applied }
    }

    /// A hunk whose base cannot be read. It can only be rejected.
    pub fn unreadable(id: HunkId, why: &anyhow::Error) -> Self {
        Self::new(id, Operation::Edit, Place::Conflict(0..0), format!("{why:#}\n"), DiskSync::Clean)
    }
}
