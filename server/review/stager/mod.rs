//! Cuts a change to the model's view of the project into hunks against the user's.

mod again;
mod command;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Result, bail};

pub use self::command::CommandChanges;
use super::merge::{self, Place};
use super::{
    ChangeSet, FileEdit, FileProposal, FileUpdate, FileVersion, Hunk, HunkSet, PendingFile, Removal,
    StagedFile, StagedSnapshot, WholeChange, WholeFile,
};
use crate::blobs::Blob;
use crate::protocol::{HunkId, TurnId};
use crate::text;
use crate::workspace::{BufferSnapshot, FileAttributes, FileBytes, FileState, RelPath, is_generated};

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
    /// Cuts `changes` into hunks of `turn`: all of its files, or none.
    pub fn stage(&self, changes: &ChangeSet, turn: TurnId) -> Result<Result<Staging, Outdated>> {
        let mut stager = Stager::new(self, turn);
        for edit in &changes.files {
            stager.catch_up();
            if let Err(outdated) = stager.stage(edit)? {
                return Ok(Err(outdated));
            }
        }
        Ok(Ok(stager.finish(self)))
    }

    /// The same text, but for what these files hold. `None` is no file.
    pub fn with_contents(&self, files: &[(RelPath, Option<FileBytes>)]) -> Result<Self> {
        let mut stager = Stager::new(self, TurnId::default());
        for (path, content) in files {
            stager.set_content(path, content.as_ref())?;
            stager.catch_up();
        }
        Ok(stager.snapshot)
    }

    /// For a snapshot that no conversation owns.
    pub fn take_in(&mut self, staging: &Staging) {
        for (path, ids) in &staging.conflicts {
            self.proposal.discard(path, ids);
        }
        for (path, ids) in &staging.already_applied {
            self.proposal.mark_applied(path, ids);
        }
        for (path, file) in &staging.files {
            self.proposal.update(FileUpdate::between(path.clone(), self.proposal.file(path), file));
        }
    }
}

struct Stager {
    snapshot: StagedSnapshot,
    turn: TurnId,
    last_id: HunkId,
    staging: Staging,
    /// The files of `staging` that `snapshot` does not show yet.
    unseen: Vec<RelPath>,
}

impl Stager {
    fn new(snapshot: &StagedSnapshot, turn: TurnId) -> Self {
        let last_id = snapshot.proposal.last_id();
        Self { snapshot: snapshot.clone(), turn, last_id, staging: Staging::default(), unseen: Vec::new() }
    }

    /// `start` is the snapshot that the work began on.
    fn finish(self, start: &StagedSnapshot) -> Staging {
        let paths = self.staging.files.keys();
        let versions = paths.map(|path| (path.clone(), start.proposal.version_of(path))).collect();
        Staging { versions, ..self.staging }
    }

    /// Lets the next edit see the ones before it.
    fn catch_up(&mut self) {
        let proposal = &mut self.snapshot.proposal;
        for path in self.unseen.drain(..) {
            proposal.update(FileUpdate::between(
                path.clone(),
                proposal.file(&path),
                &self.staging.files[&path],
            ));
            proposal.set_anchors(&path, |_| None);
        }
    }

    fn stage(&mut self, edit: &FileEdit) -> Result<Result<(), Outdated>> {
        let blobs = Arc::clone(&self.snapshot.blobs);
        let (before, after) = match edit {
            FileEdit::Text { before, after, .. } => (Some(blobs.text(before)?), Some(blobs.text(after)?)),
            FileEdit::Create { text, .. } => (None, Some(blobs.text(text)?)),
            FileEdit::Delete { text, .. } => (Some(blobs.text(text)?), None),
            FileEdit::Rename { path, to } => return self.rename(path, to).map(Ok),
            FileEdit::Mode { path, .. }
            | FileEdit::Blob { path, .. }
            | FileEdit::Folder { path, .. }
            | FileEdit::Xattrs { path, .. } => {
                bail!("{path} is not text, so only a command can change it.")
            }
        };
        let file = self.snapshot.file(edit.path())?;
        if file.text != before {
            return Ok(Err(Outdated));
        }
        match after {
            _ if self.snapshot.has_new_content(&file.origin) => {
                let content = after.map(|text| FileBytes::of_text(&text, file.current.attributes));
                self.set_content(&file.path, content.as_ref())?;
            }
            Some(text) => self.write(&file, &text)?,
            None => self.delete(&file)?,
        }
        Ok(Ok(()))
    }

    /// Proposes that `path` hold exactly this: by hunks of text where those can tell it.
    fn set_content(&mut self, path: &RelPath, content: Option<&FileBytes>) -> Result<()> {
        if content.is_some() && self.snapshot.proposal.is_removed(path) {
            self.keep_as_copy(path)?;
            self.set(path, FileProposal::default());
            self.catch_up();
        }
        let origin = self.snapshot.proposal.origin(path).clone();
        let base = self.snapshot.base.content(&origin)?;
        let old = self.snapshot.proposal.file(&origin).cloned().unwrap_or_default();
        let disk = &self.snapshot.base.disk;
        let is_free = !disk.is_plain_folder(&origin) && disk.blocking_parent(&origin).is_none();
        let mut proposed = FileProposal::default();
        if is_free && differ_by_lines(base.as_ref(), content) {
            let current = self.snapshot.base.file(&origin)?;
            let file = StagedFile { path: path.clone(), origin: origin.clone(), current, text: None };
            let Some((text, attributes)) = content.and_then(FileBytes::as_text) else {
                return self.delete(&file);
            };
            self.write(&file, text)?;
            proposed = self.staging.files[&origin].clone();
            if base.is_none() && proposed.attributes != attributes {
                proposed.attributes = attributes;
                for hunk in &mut proposed.hunks {
                    hunk.id = self.last_id.advance();
                }
            }
        } else if content.is_some() {
            proposed.removal = old.removal;
        }
        let has_text = proposed.base.is_some() || !proposed.hunks.is_empty();
        let change = match (&base, content) {
            (Some(base), Some(content)) if has_text || base.has_data_of(content) => {
                match (base.mode, content.mode) {
                    (Some(before), Some(after)) if before != after => {
                        Some(WholeChange::of_mode(before, after))
                    }
                    _ => None,
                }
            }
            (None, None) => None,
            _ if has_text => None,
            _ => Some(WholeChange::of_content(base.as_ref(), content, &self.snapshot.blobs)?),
        };
        proposed.whole = change.map(|(change, summary)| match old.whole {
            Some(old) if old.change == change => old,
            _ => WholeFile {
                id: self.last_id.advance(),
                turn: self.turn,
                change,
                summary,
                phase: Default::default(),
            },
        });
        self.set(&origin, proposed);
        Ok(())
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
            // Half of a lock file's changes would be worse than none.
            Some(base) if is_generated(&file.path) => as_one(merge::diff_hunks(base, text), base),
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
            FileProposal {
                base,
                attributes,
                hunks,
                whole: old.whole,
                removal: old.removal,
                ..FileProposal::default()
            },
        );
        Ok(())
    }

    /// `path` is to stay after all, so what was to be renamed from it becomes a new file.
    fn keep_as_copy(&mut self, path: &RelPath) -> Result<()> {
        let Some(to) = self.snapshot.proposal.destination(path).cloned() else { return Ok(()) };
        let moved = self.snapshot.content(&to)?;
        self.set(path, FileProposal::default());
        self.catch_up();
        self.set_content(&to, moved.as_ref())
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
            let content = self.snapshot.content(path)?;
            self.set_content(to, content.as_ref())?;
            return self.set_content(path, None);
        }
        let pending = self.snapshot.pending(&origin, &FileState::default())?;
        let base =
            pending.base.map(|base| self.snapshot.blobs.put_text(&base, origin.as_str())).transpose()?;
        let removal = if *to == origin { None } else { Some(self.removal(Some(to.clone()))) };
        let renamed = FileProposal {
            base,
            attributes: pending.attributes,
            hunks: pending.hunks,
            whole: pending.whole,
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
        self.unseen.push(path.clone());
    }
}

fn as_one(hunks: Vec<Hunk>, base: &str) -> Vec<Hunk> {
    let Some(start) = hunks.first().map(|hunk| hunk.lines.start) else { return hunks };
    let (lines, mut text, mut end) = (text::lines(base), String::new(), start);
    for hunk in hunks {
        text.extend(lines[end..hunk.lines.start].iter().copied().chain([&*hunk.text]));
        end = hunk.lines.end;
    }
    vec![Hunk { lines: start..end, text: text.into(), ..Hunk::default() }]
}

/// Whether hunks of text can lead from one to the other. `None` is no file.
fn differ_by_lines(before: Option<&FileBytes>, after: Option<&FileBytes>) -> bool {
    match (before.map(FileBytes::as_text), after.map(FileBytes::as_text)) {
        (Some(Some((old, old_attributes))), Some(Some((new, new_attributes)))) => {
            // Editors keep a file's own endings and BOM, whatever text they are sent.
            let has_lines = old.contains('\n') && new.contains('\n');
            let has_other_endings = has_lines && old.contains("\r\n") != new.contains("\r\n");
            old_attributes.bom == new_attributes.bom && !has_other_endings
        }
        (Some(None), _) | (_, Some(None)) => false,
        (None, _) | (_, None) => true,
    }
}
