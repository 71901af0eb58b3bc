//! The project as the model sees it, and how a change to that view becomes hunks.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::merge::{self, Place};
use super::{
    ChangeSet, FileEdit, FileProposal, FileUpdate, FileVersion, Hunk, HunkSet, PendingFile, Proposal, Removal,
};
use crate::blobs::{Blob, BlobStore};
use crate::protocol::{HunkId, TurnId};
use crate::text;
use crate::workspace::{BufferSnapshot, FileAttributes, FileState, RelPath, Snapshot};

/// Staged edits, over the editor's buffers, over the disk.
#[derive(Clone)]
pub struct StagedSnapshot {
    pub base: Snapshot,
    pub proposal: Proposal,
    pub blobs: Arc<BlobStore>,
}

/// A file as the model sees it.
#[derive(Clone, Debug)]
pub struct StagedFile {
    /// The path that the model used.
    pub path: RelPath,
    /// Where the file is until a staged rename is accepted.
    pub origin: RelPath,
    pub current: FileState,
    /// With staged edits. `None` if there is, or will be, no such file.
    pub text: Option<Arc<str>>,
}

impl StagedFile {
    /// The change that gives the file this text.
    pub fn rewrite(self, text: String) -> ChangeSet {
        ChangeSet::by_tool(FileEdit::write(self.path, self.text, text.into(), self.current.attributes))
    }
}

/// The file changed while a change to it was being planned, so it must be planned again.
#[derive(Debug)]
pub struct Outdated;

/// A change set cut into hunks. It holds only while the files that it read keep their versions.
#[derive(Debug, Default)]
pub struct Staging {
    pub versions: BTreeMap<RelPath, Option<FileVersion>>,
    /// Earlier hunks that the new ones cannot keep, because the user changed their lines.
    pub conflicts: HunkSet,
    /// Earlier hunks that the files have already.
    pub already_applied: HunkSet,
    pub files: BTreeMap<RelPath, FileProposal>,
    /// The buffer that each file's new hunks were cut from, if it is open.
    pub buffers: BTreeMap<RelPath, Arc<BufferSnapshot>>,
}

impl StagedSnapshot {
    pub fn file(&self, path: &RelPath) -> Result<StagedFile> {
        let origin = self.proposal.origin(path).clone();
        let current = self.base.file(&origin)?;
        let text = if self.proposal.is_removed(path) {
            None
        } else {
            self.pending(&origin, &current)?.text_over(current.text.as_ref(), |_| true)
        };
        Ok(StagedFile { path: path.clone(), origin, current, text })
    }

    /// What is proposed for `path`, whose state is `file`.
    pub fn pending(&self, path: &RelPath, file: &FileState) -> Result<PendingFile> {
        match self.proposal.file(path) {
            Some(proposed) => Ok(PendingFile::load(proposed, &self.blobs)?.for_file(file)),
            None => Ok(PendingFile::default()),
        }
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.proposal.new_paths(path).any(|new| new == path)
            || (!self.proposal.is_removed(path) && self.base.exists(path))
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.base.disk.is_folder(path) || self.proposal.new_paths(path).any(|new| new != path)
    }

    pub fn files(&self, folder: &RelPath) -> Vec<RelPath> {
        let mut files = self.base.files(folder);
        files.retain(|path| !self.proposal.is_removed(path));
        files.extend(self.proposal.new_paths(folder).cloned());
        files.sort();
        files.dedup();
        files
    }

    /// Cuts `changes` into hunks of `turn`: all of its files, or none.
    pub fn stage(&self, changes: &ChangeSet, turn: TurnId) -> Result<Result<Staging, Outdated>> {
        let mut stager = Stager {
            snapshot: self.clone(),
            turn,
            last_id: self.proposal.last_id(),
            staging: Staging::default(),
        };
        for (index, edit) in changes.files.iter().enumerate() {
            if index > 0 {
                stager.catch_up();
            }
            if let Err(outdated) = stager.stage(edit)? {
                return Ok(Err(outdated));
            }
        }
        let mut staging = stager.staging;
        staging.versions =
            staging.files.keys().map(|path| (path.clone(), self.proposal.version_of(path))).collect();
        Ok(Ok(staging))
    }
}

struct Stager {
    snapshot: StagedSnapshot,
    turn: TurnId,
    last_id: HunkId,
    staging: Staging,
}

impl Stager {
    /// Lets the next edit see the ones before it.
    fn catch_up(&mut self) {
        let proposal = &mut self.snapshot.proposal;
        for (path, file) in &self.staging.files {
            proposal.update(FileUpdate::between(path.clone(), proposal.file(path), file));
            proposal.set_anchors(path, |_| None);
        }
    }

    fn stage(&mut self, edit: &FileEdit) -> Result<Result<(), Outdated>> {
        let blobs = Arc::clone(&self.snapshot.blobs);
        let (before, after) = match edit {
            FileEdit::Text { before, after, .. } => (Some(blobs.text(before)?), Some(blobs.text(after)?)),
            FileEdit::Create { text, .. } => (None, Some(blobs.text(text)?)),
            FileEdit::Delete { text, .. } => (Some(blobs.text(text)?), None),
            FileEdit::Rename { path, to } => return self.rename(path, to).map(Ok),
            FileEdit::Blob { path, .. } => bail!("{path} is not text, so a change to it cannot be staged."),
        };
        let file = self.snapshot.file(edit.path())?;
        if file.text != before {
            return Ok(Err(Outdated));
        }
        match after {
            Some(text) => self.write(&file, &text)?,
            None => self.delete(&file)?,
        }
        Ok(Ok(()))
    }

    /// Cuts the file's hunks anew from its current text. Those that stay the same keep their ids.
    fn write(&mut self, file: &StagedFile, text: &str) -> Result<()> {
        let mut old = self.snapshot.pending(&file.origin, &file.current)?;
        if self.snapshot.proposal.is_removed(&file.path) {
            self.keep_as_copy(&file.path)?;
            old = PendingFile::default();
        }
        let mut unchanged = HashMap::new();
        for (hunk, place) in old.hunks.iter().zip(old.places(file.current.text.as_deref())) {
            let lost = match place {
                Place::Pending(lines, text) => {
                    // The log says where a hunk that keeps its id has moved, but not a new text for it.
                    if text == hunk.text && lines.len() == hunk.lines.len() {
                        unchanged.insert((lines, text), hunk);
                    }
                    continue;
                }
                Place::AlreadyApplied => &mut self.staging.already_applied,
                Place::Conflict(_) => &mut self.staging.conflicts,
            };
            lost.entry(file.origin.clone()).or_default().insert(hunk.id);
        }

        let mut hunks = match &file.current.text {
            Some(base) => merge::diff_hunks(base, text),
            None => vec![Hunk { text: text::without_bom(text).into(), ..Hunk::default() }],
        };
        for hunk in &mut hunks {
            (hunk.id, hunk.turn) = match unchanged.get(&(hunk.lines.clone(), Arc::clone(&hunk.text))) {
                Some(old) => (old.id, old.turn),
                None => (self.last_id.advance(), self.turn),
            };
        }
        let starts_with_bom = file.current.text.is_none() && text.starts_with(text::BOM);
        let attributes = FileAttributes { bom: old.attributes.bom || starts_with_bom, ..old.attributes };
        let base = self.store_base(file)?;
        if let Some(buffer) = file.current.source_buffer() {
            self.staging.buffers.insert(file.origin.clone(), Arc::clone(buffer));
        }
        self.set(
            &file.origin,
            FileProposal { base, attributes, hunks, removal: old.removal, ..FileProposal::default() },
        );
        Ok(())
    }

    /// `path` is to stay after all, so what was to be renamed from it becomes a new file.
    fn keep_as_copy(&mut self, path: &RelPath) -> Result<()> {
        let Some(to) = self.snapshot.proposal.destination(path).cloned() else { return Ok(()) };
        let moved = self.snapshot.file(&to)?;
        let hunk = Hunk {
            id: self.last_id.advance(),
            text: moved.text.unwrap_or_default(),
            turn: self.turn,
            ..Hunk::default()
        };
        self.set(
            &to,
            FileProposal {
                attributes: moved.current.attributes,
                hunks: vec![hunk],
                ..FileProposal::default()
            },
        );
        Ok(())
    }

    fn delete(&mut self, file: &StagedFile) -> Result<()> {
        let mut deleted = FileProposal { base: self.store_base(file)?, ..FileProposal::default() };
        if deleted.base.is_some() {
            deleted.removal = Some(self.removal(None));
        }
        self.set(&file.origin, deleted);
        Ok(())
    }

    fn rename(&mut self, path: &RelPath, to: &RelPath) -> Result<()> {
        let origin = self.snapshot.proposal.origin(path).clone();
        if *to != origin && self.snapshot.proposal.is_removed(to) {
            // As two hunks, the deletion could be applied while the new text was not.
            bail!(
                "{to} is only free once the user has reviewed its removal. Rename after that, or write its new text."
            );
        }
        if *to != origin && !self.snapshot.base.disk.exists(&origin) {
            // A file that is not on disk yet has nothing to rename.
            let file = self.snapshot.file(path)?;
            self.write(&self.snapshot.file(to)?, file.text.as_deref().unwrap_or_default())?;
            return self.delete(&file);
        }
        let pending = self.snapshot.pending(&origin, &FileState::default())?;
        let base =
            pending.base.map(|base| self.snapshot.blobs.put_text(&base, origin.as_str())).transpose()?;
        let removal = if *to == origin { None } else { Some(self.removal(Some(to.clone()))) };
        let renamed = FileProposal {
            base,
            attributes: pending.attributes,
            hunks: pending.hunks,
            removal,
            ..FileProposal::default()
        };
        self.set(&origin, renamed);
        Ok(())
    }

    fn removal(&mut self, to: Option<RelPath>) -> Removal {
        Removal { id: self.last_id.advance(), to, turn: self.turn, ..Removal::default() }
    }

    fn store_base(&self, file: &StagedFile) -> Result<Option<Blob>> {
        file.current
            .text
            .as_ref()
            .map(|text| self.snapshot.blobs.put_text(text, file.origin.as_str()))
            .transpose()
    }

    fn set(&mut self, path: &RelPath, file: FileProposal) {
        self.staging.files.insert(path.clone(), file);
    }
}
