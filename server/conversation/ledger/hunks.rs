//! The ledger's batches cut into hunks, to be shown and to be taken back. This reads blobs, so only
//! workers call it.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{Batch, Ledger};
use crate::blobs::BlobStore;
use crate::conversation::go_og::OldFile;
use crate::protocol::{AppliedHunk, AppliedHunkId, BatchView, FileDiff};
use crate::review::{FileEdit, Hunk, Patch, diff_sections, merge};
use crate::text::{self, diff};

/// Ids are short enough to type.
const FIRST_ID: u64 = 100_000;
const ID_COUNT: u64 = 900_000;

/// One edit of a batch. Each of its hunks comes with its lines, if the edit is to a text.
pub(super) struct CutEdit {
    pub edit: FileEdit,
    pub hunks: Vec<(AppliedHunk, Option<Hunk>)>,
}

impl Ledger {
    /// Every batch with its diffs.
    pub fn views(&self, blobs: &BlobStore, folder: &str) -> Vec<BatchView> {
        let mut views = Vec::new();
        for batch in self.listed_batches() {
            let cuts = self.cut(batch, blobs);
            let is_gone = cuts.is_empty() && batch.imported.is_empty() && batch.uncovered.is_empty();
            let listed = cuts.into_iter().filter(|cut| !cut.edit.is_unlisted());
            let mut files: Vec<_> = listed.map(|cut| file_diff(cut, blobs, folder)).collect();
            files.extend(batch.imported.iter().map(OldFile::to_diff));
            let undone = batch.is_undone || is_gone;
            views.push(BatchView { seq: views.len(), time: batch.time.clone(), undone, files });
        }
        views
    }

    pub(super) fn listed_batch(&self, seq: usize) -> Result<&Batch> {
        self.listed_batches()
            .nth(seq)
            .with_context(|| format!("there is no batch {seq}. /changes lists them."))
    }

    pub(super) fn listed_batches(&self) -> impl DoubleEndedIterator<Item = &Batch> {
        self.batches.iter().filter(|batch| self.was_applied(batch) || !batch.imported.is_empty())
    }

    pub(super) fn cut(&self, batch: &Batch, blobs: &BlobStore) -> Vec<CutEdit> {
        let mut taken = BTreeSet::new();
        let mut cuts = Vec::new();
        let reverted = batch.reverted_hunks();
        for edit in self.net_edits(batch, blobs) {
            let mut hunks = Vec::new();
            for (line, diff, lines) in sections(&edit, blobs).unwrap_or_default() {
                let hash = text::sha256_hex(format!("{}\0{diff}", edit.path()).as_bytes());
                let mut id =
                    AppliedHunkId(FIRST_ID + u64::from_str_radix(&hash[..12], 16).unwrap_or(0) % ID_COUNT);
                while !taken.insert(id) {
                    id.advance();
                }
                let reverted = batch.is_undone || reverted.contains(&id);
                hunks.push((AppliedHunk { id, line, diff, reverted }, lines));
            }
            cuts.push(CutEdit { edit, hunks });
        }
        cuts
    }
}

impl CutEdit {
    /// The edit that takes back these of its hunks.
    pub fn inverse(&self, ids: &BTreeSet<AppliedHunkId>, blobs: &BlobStore) -> Result<FileEdit> {
        let FileEdit::Text { path, before, after, attributes } = &self.edit else {
            return Ok(self.edit.invert());
        };
        let kept = self.hunks.iter().filter(|(hunk, _)| !ids.contains(&hunk.id));
        let kept: Vec<_> = kept.filter_map(|(_, lines)| lines.clone()).collect();
        if kept.is_empty() {
            return Ok(self.edit.invert());
        }
        let reverted = merge::apply(&blobs.text(before)?, &kept);
        Ok(FileEdit::write(path.clone(), Some(blobs.text(after)?), reverted.into(), *attributes))
    }
}

/// Each hunk's first line in the new text, and its diff. Only an edit to a text has several.
fn sections(edit: &FileEdit, blobs: &BlobStore) -> Result<Vec<(usize, String, Option<Hunk>)>> {
    let whole = |old: &str, new: &str| {
        let old = text::lines(old);
        diff::section(&old, 0..old.len(), &text::lines(new), 0)
    };
    let diff = match edit {
        FileEdit::Text { before, after, .. } => {
            let sections = diff_sections(&blobs.text(before)?, &blobs.text(after)?).into_iter();
            return Ok(sections.map(|section| (section.line, section.diff, Some(section.hunk))).collect());
        }
        FileEdit::Create { text, .. } => whole("", &blobs.text(text)?),
        FileEdit::Delete { text, .. } => whole(&blobs.text(text)?, ""),
        FileEdit::Rename { path, to } => format!("rename from {path}\nrename to {to}\n"),
        FileEdit::Mode { before, after, .. } => format!("-mode {before:o}\n+mode {after:o}\n"),
        FileEdit::Blob { before: None, .. } => "made as a whole\n".to_owned(),
        FileEdit::Blob { after: None, .. } => "deleted as a whole\n".to_owned(),
        FileEdit::Folder { .. } | FileEdit::Xattrs { .. } => return Ok(Vec::new()),
        FileEdit::Blob { .. } => {
            "changed as a whole: it is binary or a link, or has other line endings\n".to_owned()
        }
    };
    Ok(vec![(0, diff, None)])
}

fn file_diff(cut: CutEdit, blobs: &BlobStore, folder: &str) -> FileDiff {
    let CutEdit { edit, hunks } = cut;
    let path = edit.path().to_string();
    let diff = match Patch::of_edit(&edit, blobs) {
        Ok(patch) => patch.render(folder),
        Err(error) => format!("# {path}: {error:#}\n"),
    };
    let count = |sign| {
        let sections = diff.lines().skip_while(|line| !line.starts_with("@@"));
        sections.filter(|line| line.starts_with(sign)).count()
    };
    let to = if let FileEdit::Rename { to, .. } = edit { Some(to) } else { None };
    let hunks = hunks.into_iter().map(|(hunk, _)| hunk).collect();
    FileDiff { path, to, added: count('+'), removed: count('-'), diff, hunks, uri: None }
}
