//! Works out, on a snapshot, the one edit that some accepted hunks or an undo now come to.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::blobs::Blob;
use crate::protocol::HunkId;
use crate::review::{Author, FileEdit, PendingFile, Place, Presence, StagedSnapshot, WholeFile};
use crate::text::Splice;
use crate::workspace::{DiskSync, FileState, RelPath, Snapshot};

const ALL_LINES: Range<usize> = 0..usize::MAX;

#[derive(Clone)]
pub enum Source {
    /// Hunks of text, or else one change to the whole file, or one removal.
    Hunks(RelPath, BTreeSet<HunkId>),
    /// The inverse of an edit that was made.
    Undo(FileEdit),
    /// The inverse of an edit that an undo made.
    Redo(FileEdit),
}

impl Source {
    pub fn path(&self) -> &RelPath {
        match self {
            Self::Hunks(path, _) => path,
            Self::Undo(edit) | Self::Redo(edit) => edit.path(),
        }
    }

    pub fn author(&self) -> Author {
        match self {
            Self::Hunks(..) => Author::Tool,
            Self::Undo(_) => Author::Undo,
            Self::Redo(_) => Author::Redo,
        }
    }

    fn includes(&self, id: HunkId) -> bool {
        match self {
            Self::Hunks(_, ids) => ids.contains(&id),
            Self::Undo(_) | Self::Redo(_) => true,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    /// `None` if nothing is left to do.
    pub change: Option<Change>,
    /// The hunks that the file has once the change is made, those that it had already included.
    pub applied: BTreeSet<HunkId>,
    /// Each with its lines in the text that it was cut from.
    pub conflicts: Vec<(HunkId, Range<usize>)>,
}

pub struct Change {
    /// Its texts are in the blob store.
    pub edit: FileEdit,
    /// The file as the plan found it.
    pub file: FileState,
    /// For an edit of text: the text after it, and the smallest splices that lead there.
    pub text: Option<(Arc<str>, Vec<Splice>)>,
}

pub fn plan(source: &Source, staged: &StagedSnapshot) -> Result<Plan> {
    staged.base.check_in_place()?;
    let path = source.path();
    let in_conflict = || Plan { conflicts: vec![(HunkId::default(), ALL_LINES)], ..Plan::default() };
    if let Source::Undo(edit) | Source::Redo(edit) = source
        && is_obstructed(edit, &staged.base)
    {
        return Ok(in_conflict());
    }
    let file = staged.base.file(path);
    let state = file.as_ref().cloned().unwrap_or_default();
    let pending = match source {
        Source::Hunks(..) => staged.pending(path, &state)?,
        Source::Undo(edit) | Source::Redo(edit) => {
            if edit.is_unlisted() || matches!(edit, FileEdit::Mode { .. } | FileEdit::Blob { .. }) {
                return Ok(match edit.presence(&state, &staged.base, &staged.blobs)? {
                    Presence::Present => Plan::default(),
                    Presence::Absent if edit.keeps_content() || !state.has_unsaved_changes() => Plan {
                        change: Some(Change { edit: edit.clone(), file: state, text: None }),
                        ..Plan::default()
                    },
                    Presence::Absent | Presence::Unclear => in_conflict(),
                });
            }
            PendingFile::of_edit(edit, &staged.blobs)?
        }
    };
    if let Some(whole) = &pending.whole
        && source.includes(whole.id)
    {
        return plan_whole_file(path, whole, state, staged);
    }
    let mut plan = match &pending.removal {
        Some(removal) if source.includes(removal.id) => plan_removal(path, &pending, state, staged),
        _ => plan_text(source, &pending, file?)?,
    };
    if let Some(change) = plan.change.take() {
        plan.change = Some(Change { edit: change.edit.stored(&staged.blobs)?, ..change });
    }
    Ok(plan)
}

/// Whether something else has come to stand where the edit works. It must never be written through.
fn is_obstructed(edit: &FileEdit, snapshot: &Snapshot) -> bool {
    let disk = &snapshot.disk;
    let to = edit.destination();
    if edit.is_unlisted() {
        return false;
    }
    if disk.blocking_parent(edit.path()).is_some() || disk.blocking_parent(to).is_some() {
        return !edit.removes_file() || disk.exists(to);
    }
    if disk.is_plain_folder(to) {
        let is_moved_already = to != edit.path() && !disk.exists(edit.path());
        return !is_moved_already && !disk.remove_empty_folders(to);
    }
    match edit {
        FileEdit::Rename { .. } | FileEdit::Blob { .. } => false,
        FileEdit::Mode { .. } => snapshot.is_link(to.as_str()),
        _ => snapshot.is_link(to.as_str()) || snapshot.disk.read(to).is_err(),
    }
}

fn plan_whole_file(
    path: &RelPath,
    whole: &WholeFile,
    file: FileState,
    staged: &StagedSnapshot,
) -> Result<Plan> {
    let mut plan = Plan::default();
    let place = whole.change.place(path, &staged.base);
    if let Place::Conflict(_) = place {
        plan.conflicts.push((whole.id, ALL_LINES));
        return Ok(plan);
    }
    plan.applied.insert(whole.id);
    if place == Place::AlreadyApplied {
        return Ok(plan);
    }
    let edit = whole.change.edit(path);
    let disk = &staged.base.disk;
    ensure!(
        edit.keeps_content() || !file.has_unsaved_changes(),
        "{path} is replaced as a whole, and has unsaved changes. Save it, then accept again."
    );
    if let Some(parent) = disk.blocking_parent(path) {
        bail!("{parent} is not a folder. Accept its deletion, then accept {path} again.");
    }
    ensure!(
        !disk.is_plain_folder(path) || disk.remove_empty_folders(path),
        "{path} is a folder with files in it. Accept their deletion or move them, then accept again."
    );
    plan.change = Some(Change { edit, file, text: None });
    Ok(plan)
}

fn plan_removal(path: &RelPath, pending: &PendingFile, file: FileState, staged: &StagedSnapshot) -> Plan {
    let mut plan = Plan::default();
    let (Some(removal), Some(place)) = (&pending.removal, pending.removal_place(path, &file, &staged.base))
    else {
        return plan;
    };
    if let Place::Conflict(_) = place {
        plan.conflicts.push((removal.id, ALL_LINES));
        return plan;
    }
    plan.applied.insert(removal.id);
    if place != Place::AlreadyApplied {
        let path = path.clone();
        let edit = match removal.to.clone() {
            Some(to) => FileEdit::Rename { path, to },
            None => FileEdit::Delete {
                path,
                text: Blob::Text(file.text.clone().unwrap_or_default()),
                attributes: file.attributes,
            },
        };
        plan.change = Some(Change { edit, file, text: None });
    }
    plan
}

fn plan_text(source: &Source, pending: &PendingFile, file: FileState) -> Result<Plan> {
    let path = source.path();
    match file.sync() {
        DiskSync::Clean | DiskSync::Unsaved => {}
        DiskSync::Stale => bail!("{path} changed on disk. Reload it in the editor, then accept again."),
        DiskSync::Diverged => {
            bail!(
                "{path} is in conflict: it changed both on disk and in the editor. Save or reload it, then accept again."
            )
        }
    }
    let mut plan = Plan::default();
    let places = pending.places(file.text.as_deref());
    for (hunk, place) in pending.hunks.iter().zip(&places).filter(|(hunk, _)| source.includes(hunk.id)) {
        match place {
            Place::Pending(..) | Place::AlreadyApplied => _ = plan.applied.insert(hunk.id),
            Place::Conflict(_) => plan.conflicts.push((hunk.id, hunk.lines.clone())),
        }
    }
    let before = file.text.as_deref().unwrap_or("");
    let splices = pending.splices(before, &places, |hunk| source.includes(hunk.id));
    if splices.is_empty() {
        return Ok(plan);
    }
    let after: Arc<str> = Splice::apply_all(before, &splices).into();
    let splices = splices.iter().flat_map(|splice| changed_lines(before, splice)).collect();
    let attributes = if file.text.is_some() { file.attributes } else { pending.attributes };
    let edit = FileEdit::write(path.clone(), file.text.clone(), Arc::clone(&after), attributes);
    plan.change = Some(Change { edit, file, text: Some((after, splices)) });
    Ok(plan)
}

/// Leaves out the unchanged lines inside a hunk, where the user's cursor and marks may be.
fn changed_lines(before: &str, splice: &Splice) -> Vec<Splice> {
    let mut splices = Splice::between(&before[splice.range.clone()], &splice.text, 0);
    for inner in &mut splices {
        inner.range = splice.range.start + inner.range.start..splice.range.start + inner.range.end;
    }
    splices
}
