//! The ledger's batches cut into hunks, to be shown and to be reverted. This reads blobs, so only
//! jobs call it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::undo::is_safe_to_make;
use super::{Batch, Ledger};
use crate::blobs::BlobStore;
use crate::conversation::go_og::OldFile;
use crate::protocol::{AppliedHunk, AppliedHunkId, BatchView, FileDiff, TurnId};
use crate::review::{FileEdit, Hunk, Patch, diff_sections, merge};
use crate::text::{self, diff};
use crate::workspace::RelPath;

/// Ids are short enough to type.
const FIRST_ID: u64 = 100_000;
const ID_COUNT: u64 = 900_000;

pub struct RevertPlan {
    pub turn: TurnId,
    /// In the order in which they are made.
    pub steps: Vec<RevertStep>,
    /// How many of the batch's hunks stand now.
    pub standing: usize,
}

pub struct RevertStep {
    /// Where the file was when it was changed.
    pub path: RelPath,
    pub edit: FileEdit,
    pub hunks: Vec<AppliedHunkId>,
}

/// One edit of a batch. Each of its hunks comes with its lines, if the edit is to a text.
struct CutEdit {
    edit: FileEdit,
    hunks: Vec<(AppliedHunk, Option<Hunk>)>,
}

impl Ledger {
    /// Every batch with its diffs.
    pub fn views(&self, blobs: &BlobStore, folder: &str) -> Vec<BatchView> {
        let mut views = Vec::new();
        for batch in self.listed_batches() {
            let mut files: Vec<_> =
                self.cut(batch, blobs).into_iter().map(|cut| file_diff(cut, blobs, folder)).collect();
            files.extend(batch.imported.iter().map(OldFile::to_diff));
            let is_gone = files.is_empty() && batch.uncovered.is_empty() && self.net_edits(batch).is_empty();
            let undone = batch.is_undone || is_gone;
            views.push(BatchView { seq: views.len(), time: batch.time.clone(), undone, files });
        }
        views
    }

    /// With no `seq`, this takes the latest batch that has the first of the hunks.
    pub fn revert_plan(
        &self,
        seq: Option<usize>,
        ids: &[AppliedHunkId],
        blobs: &BlobStore,
    ) -> Result<RevertPlan> {
        let first = ids.first().context("name the hunks to revert. /changes lists them.")?;
        let has = |cuts: &[CutEdit], id: &AppliedHunkId| {
            cuts.iter().flat_map(|cut| &cut.hunks).any(|(hunk, _)| hunk.id == *id)
        };
        let batch = match seq {
            Some(seq) => self.listed_batch(seq)?,
            None => {
                let mut latest_first = self.listed_batches().rev();
                let found =
                    latest_first.find(|batch| !batch.is_undone && has(&self.cut(batch, blobs), first));
                found.with_context(|| format!("there is no hunk {first}. /changes lists them."))?
            }
        };
        ensure!(!batch.is_undone, "that batch has been undone already.");
        let cuts = self.cut(batch, blobs);
        for id in ids {
            ensure!(has(&cuts, id), "that batch has no hunk {id}. List its changes again.");
            ensure!(!batch.reverted.contains(id), "hunk {id} has been reverted already.");
        }
        let standing = cuts.iter().flat_map(|cut| &cut.hunks).filter(|(hunk, _)| !hunk.reverted).count();
        let uncovered = self.uncovered(batch);
        let mut steps = Vec::new();
        for (index, cut) in cuts.iter().enumerate().rev() {
            let hunks: Vec<_> =
                cut.hunks.iter().map(|(hunk, _)| hunk.id).filter(|id| ids.contains(id)).collect();
            if hunks.is_empty() {
                continue;
            }
            let path = cut.edit.path().clone();
            let edit = cut.inverse(&hunks, blobs)?;
            ensure!(
                is_safe_to_make(&edit, &uncovered),
                "og does not have all of what was in {path} before the command, so it cannot revert that. Restore it by hand."
            );
            let location = location_after(edit.path(), &cuts[index + 1..], ids);
            steps.push(RevertStep { path, edit: edit.at(location), hunks });
        }
        Ok(RevertPlan { turn: batch.turn, steps, standing })
    }

    pub(super) fn listed_batch(&self, seq: usize) -> Result<&Batch> {
        self.listed_batches()
            .nth(seq)
            .with_context(|| format!("there is no batch {seq}. /changes lists them."))
    }

    fn listed_batches(&self) -> impl DoubleEndedIterator<Item = &Batch> {
        self.batches.iter().filter(|batch| self.was_applied(batch) || !batch.imported.is_empty())
    }

    fn cut(&self, batch: &Batch, blobs: &BlobStore) -> Vec<CutEdit> {
        let mut taken = BTreeSet::new();
        let mut cuts = Vec::new();
        for edit in self.net_edits(batch).into_iter().filter(|edit| !edit.is_unlisted()) {
            let mut hunks = Vec::new();
            for (line, diff, lines) in sections(&edit, blobs).unwrap_or_default() {
                let hash = text::sha256_hex(format!("{}\0{diff}", edit.path()).as_bytes());
                let mut id =
                    AppliedHunkId(FIRST_ID + u64::from_str_radix(&hash[..12], 16).unwrap_or(0) % ID_COUNT);
                while !taken.insert(id) {
                    id.advance();
                }
                let reverted = batch.is_undone || batch.reverted.contains(&id);
                hunks.push((AppliedHunk { id, line, diff, reverted }, lines));
            }
            cuts.push(CutEdit { edit, hunks });
        }
        cuts
    }
}

impl CutEdit {
    /// The edit that takes back these of its hunks.
    fn inverse(&self, ids: &[AppliedHunkId], blobs: &BlobStore) -> Result<FileEdit> {
        let FileEdit::Text { path, before, after, attributes } = &self.edit else {
            return Ok(self.edit.invert());
        };
        let kept = self.hunks.iter().filter(|(hunk, _)| !ids.contains(&hunk.id));
        let kept: Vec<_> = kept.filter_map(|(_, lines)| lines.clone()).collect();
        let reverted = merge::apply(&blobs.text(before)?, &kept);
        Ok(FileEdit::write(path.clone(), Some(blobs.text(after)?), reverted.into(), *attributes))
    }
}

/// Where a file is once the `later` edits have been made, and the `reverted` hunks taken back.
fn location_after(path: &RelPath, later: &[CutEdit], reverted: &[AppliedHunkId]) -> RelPath {
    let mut location = path.clone();
    for cut in later {
        let stands = cut.hunks.iter().all(|(hunk, _)| !hunk.reverted && !reverted.contains(&hunk.id));
        if stands && let Some(rest) = location.below(cut.edit.path()) {
            location = cut.edit.destination().join(rest);
        }
    }
    location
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
        FileEdit::Blob { .. } | FileEdit::Folder { .. } | FileEdit::Xattrs { .. } => {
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
