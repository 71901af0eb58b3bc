//! Compares changed files with the disk under them. That finds out whether a buffer was saved or
//! reloaded, and whether each of og's changes to the file is on disk, in the buffer, or gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::{Continuation, Project};
use crate::blobs::BlobStore;
use crate::conversation::{ChangeState, Entry, StateChange, WATCHED_CHANGES};
use crate::protocol::ConversationId;
use crate::review::{Author, PendingFile, Presence};
use crate::text::endings;
use crate::workspace::{Buffer, DiskComparison, DiskSync, FileStamp, FileState, RelPath, Snapshot};

#[derive(Default)]
pub(super) struct Saves {
    requested: BTreeSet<RelPath>,
    /// These go on once the next comparison has ended.
    waiters: Vec<Continuation>,
    is_running: bool,
    /// A command waits for the user's typing in these to be saved. One that has none is taken out.
    pub typed: BTreeSet<RelPath>,
}

impl Saves {
    pub fn request(&mut self, path: RelPath) {
        self.requested.insert(path);
    }
}

/// One conversation's changes to a file, newest first.
struct Watched {
    conversation: ConversationId,
    entries: Vec<Entry>,
    blobs: Arc<BlobStore>,
}

struct FileToCompare {
    path: RelPath,
    watched: Vec<Watched>,
    is_left_unsaved: bool,
}

struct ComparedFile {
    path: RelPath,
    has_unsaved_changes: bool,
    buffer: Option<(Arc<Buffer>, DiskComparison)>,
    findings: Vec<Finding>,
}

struct Finding {
    conversation: ConversationId,
    changes: Vec<StateChange>,
    has_user_changes: bool,
}

impl Project {
    /// Runs `then` once these files have been looked at anew.
    pub(super) fn compare_then(
        &mut self,
        paths: Vec<RelPath>,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        if paths.is_empty() {
            return then(self);
        }
        self.saves.requested.extend(paths);
        self.saves.waiters.push(Box::new(then));
    }

    /// The project has one comparison at a time.
    pub(super) fn start_comparison(&mut self) {
        if self.saves.is_running || self.saves.requested.is_empty() {
            return;
        }
        let mut files = Vec::new();
        for path in std::mem::take(&mut self.saves.requested) {
            let mut watched = Vec::new();
            for (id, open) in &self.conversations {
                let entries = open.conversation.state().ledger.watched(&path);
                // A file is in flux while it is being written, and is compared again after that.
                let is_in_flux = entries.iter().any(|entry| self.apply_queue.is_writing(id, entry.id));
                if !entries.is_empty() && !is_in_flux {
                    watched.push(Watched {
                        conversation: id.clone(),
                        entries,
                        blobs: open.conversation.blobs().clone(),
                    });
                }
            }
            let is_left_unsaved = self.left_unsaved.contains_key(&path) || self.saves.typed.contains(&path);
            files.push(FileToCompare { path, watched, is_left_unsaved });
        }
        self.saves.is_running = true;
        let waiters = std::mem::take(&mut self.saves.waiters);
        let snapshot = self.snapshot();
        self.link.spawn_blocking(
            move || Ok(files.into_iter().filter_map(|file| compare_file(file, &snapshot)).collect()),
            move |project, compared: Result<Vec<_>>| {
                project.saves.is_running = false;
                for file in compared
                    .inspect_err(|error| log::warn!("cannot compare files: {error:#}"))
                    .unwrap_or_default()
                {
                    project.take_comparison(file);
                }
                for then in waiters {
                    then(project);
                }
            },
        );
    }

    fn take_comparison(&mut self, file: ComparedFile) {
        if let Some((buffer, comparison)) = &file.buffer {
            self.documents.rebase(&file.path, buffer, comparison);
        }
        if !file.has_unsaved_changes {
            self.left_unsaved.remove(&file.path);
            self.saves.typed.remove(&file.path);
        }
        for mut finding in file.findings {
            // What og's own undo takes out was not discarded by the user. It compares again when it ends.
            if self.apply_queue.is_undoing(&finding.conversation) {
                finding.changes.retain(|change| change.to != ChangeState::Discarded);
            }
            if let Ok(conversation) = self.conversation(&finding.conversation) {
                conversation.update_changes(finding.changes);
                conversation.set_has_user_changes(file.path.clone(), finding.has_user_changes);
            }
        }
        self.close_save_questions();
    }
}

fn compare_file(file: FileToCompare, snapshot: &Snapshot) -> Option<ComparedFile> {
    let FileToCompare { path, watched, is_left_unsaved } = file;
    let buffer = snapshot.buffer(&path);
    let stamp = FileStamp::at(&snapshot.absolute(&path));
    if watched.is_empty() && !is_left_unsaved && buffer.is_none_or(|buffer| buffer.knows_disk(stamp)) {
        return None;
    }
    let file = snapshot.file_or_blank(&path);
    let mut findings = Vec::new();
    for Watched { conversation, entries, blobs } in watched {
        let comparer = Comparer { file: &file, snapshot, blobs: &blobs };
        match comparer.state_changes(&entries) {
            Ok(changes) => {
                let has_user_changes = comparer.has_user_changes(&entries).unwrap_or(true);
                findings.push(Finding { conversation, changes, has_user_changes });
            }
            Err(error) => log::warn!("cannot compare the changes to {path}: {error:#}"),
        }
    }
    let has_unsaved_changes = file.has_unsaved_changes();
    let buffer = buffer.cloned().zip(file.buffer.map(|open| open.disk));
    Some(ComparedFile { path, has_unsaved_changes, buffer, findings })
}

struct Comparer<'a> {
    file: &'a FileState,
    snapshot: &'a Snapshot,
    blobs: &'a BlobStore,
}

impl Comparer<'_> {
    /// Goes back through the changes, and takes each out of the text before it looks for the next.
    fn state_changes(&self, entries: &[Entry]) -> Result<Vec<StateChange>> {
        let mut changes = Vec::new();
        // Typing cannot change what is on disk.
        if self.file.has_unsaved_changes() && entries.iter().all(|entry| entry.state == ChangeState::OnDisk) {
            return Ok(changes);
        }
        let mut text = self.file.text.clone();
        let mut is_later_one_saved = false;
        let mut is_replaced = false;
        for (index, entry) in entries.iter().enumerate() {
            let is_text = entry.edit.text_after().is_some();
            let presence = if is_replaced || index >= WATCHED_CHANGES {
                Presence::Unclear
            } else if is_text {
                entry.edit.presence_in(text.as_deref(), self.blobs)?
            } else if entry.state == ChangeState::Applying {
                entry.edit.presence(self.file, self.snapshot, self.blobs)?
            } else {
                Presence::Present
            };
            let state = self.state_of(entry, presence, is_later_one_saved)?;
            if state != entry.state {
                changes.push(StateChange { change: entry.id, from: entry.state, to: state });
            }
            if !state.is_applied() || entry.edit.keeps_content() {
                continue;
            }
            is_later_one_saved |= state == ChangeState::OnDisk;
            is_replaced |= entry.edit.text_before().is_none();
            // An undo and what it took back cancel out, and the latter is not among the entries.
            if !is_replaced && index + 1 < entries.len().min(WATCHED_CHANGES) && entry.author != Author::Undo
            {
                text = PendingFile::of_edit(&entry.edit.invert(), self.blobs)?
                    .text_over(text.as_ref(), |_| true);
            }
        }
        Ok(changes)
    }

    fn state_of(&self, entry: &Entry, presence: Presence, is_later_one_saved: bool) -> Result<ChangeState> {
        let file = self.file;
        let is_unsaved = file.has_unsaved_changes() && entry.edit.text_after().is_some();
        // The user may have changed the edit's lines before saving, and then it is on disk too.
        let has_disk_changed = || {
            file.disk_text.as_deref().map(endings::fingerprint) != entry.disk
                && file.sync() != DiskSync::Diverged
        };
        Ok(match (entry.state, presence) {
            (ChangeState::Failed, _)
            | (ChangeState::Applying | ChangeState::Discarded, Presence::Absent | Presence::Unclear) => {
                entry.state
            }
            (ChangeState::OnDisk, Presence::Absent)
                if entry.was_in_buffer && file.buffer.is_some() && !is_unsaved =>
            {
                ChangeState::Discarded
            }
            (ChangeState::OnDisk, _) => ChangeState::OnDisk,
            (ChangeState::InBuffer, Presence::Absent) => ChangeState::Discarded,
            _ if is_later_one_saved => ChangeState::OnDisk,
            (_, Presence::Present) if !is_unsaved => ChangeState::OnDisk,
            _ if !is_unsaved && has_disk_changed() => ChangeState::OnDisk,
            _ if !is_unsaved => ChangeState::Discarded,
            (_, Presence::Unclear) if !has_disk_changed() => ChangeState::InBuffer,
            _ => match entry.edit.presence_in(file.disk_text.as_deref(), self.blobs)? {
                Presence::Present => ChangeState::OnDisk,
                Presence::Unclear if has_disk_changed() => ChangeState::OnDisk,
                Presence::Unclear | Presence::Absent => ChangeState::InBuffer,
            },
        })
    }

    /// Whether the buffer is anything other than its last saved text with og's edits.
    fn has_user_changes(&self, entries: &[Entry]) -> Result<bool> {
        let (Some(mut text), Some(open)) = (self.file.text.clone(), &self.file.buffer) else {
            return Ok(false);
        };
        let Some(saved) = open.disk.baseline else { return Ok(false) };
        for entry in entries {
            if entry.state == ChangeState::Discarded || entry.edit.keeps_content() {
                continue;
            }
            let Some(after) = entry.edit.text_after() else { break };
            if endings::fingerprint(&text) == saved || !endings::same_lines(&self.blobs.text(after)?, &text) {
                break;
            }
            text = entry.edit.text_before().map_or(Ok("".into()), |before| self.blobs.text(before))?;
        }
        Ok(endings::fingerprint(&text) != saved)
    }
}
