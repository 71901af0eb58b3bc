//! The job that looks at the disk under changed files. It finds out whether a buffer was saved or
//! reloaded, and whether each of og's changes to the file is on disk, in the buffer, or gone.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::{Continuation, Project};
use crate::blobs::BlobStore;
use crate::conversation::{ChangeState, Entry, StateChange};
use crate::protocol::ConversationId;
use crate::review::{Author, Presence};
use crate::text::endings;
use crate::workspace::{Buffer, DiskComparison, DiskSync, FileStamp, FileState, RelPath, Snapshot};

#[derive(Default)]
pub(super) struct Checks {
    unchecked: BTreeSet<RelPath>,
    /// These go on once the next job has ended.
    waiters: Vec<Continuation>,
    is_running: bool,
}

impl Checks {
    pub fn request(&mut self, path: RelPath) {
        self.unchecked.insert(path);
    }
}

/// One conversation's changes to a file, newest first.
struct Watched {
    conversation: ConversationId,
    entries: Vec<Entry>,
    blobs: Arc<BlobStore>,
}

struct CheckedFile {
    path: RelPath,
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
    pub(super) fn check_then(&mut self, paths: Vec<RelPath>, then: impl FnOnce(&mut Self) + Send + 'static) {
        if paths.is_empty() {
            return then(self);
        }
        self.checks.unchecked.extend(paths);
        self.checks.waiters.push(Box::new(then));
    }

    /// The project has one such job at a time.
    pub(super) fn start_check(&mut self) {
        if self.checks.is_running || self.checks.unchecked.is_empty() {
            return;
        }
        let mut files = Vec::new();
        for path in std::mem::take(&mut self.checks.unchecked) {
            let mut watched = Vec::new();
            for (id, open) in &self.conversations {
                let entries = open.conversation.state().ledger.watched(&path);
                // A file is in flux while it is being written, and is checked again after that.
                let is_in_flux = entries.iter().any(|entry| self.apply_queue.is_writing(id, entry.id));
                if !entries.is_empty() && !is_in_flux {
                    watched.push(Watched {
                        conversation: id.clone(),
                        entries,
                        blobs: open.conversation.blobs().clone(),
                    });
                }
            }
            files.push((path, watched));
        }
        self.checks.is_running = true;
        let waiters = std::mem::take(&mut self.checks.waiters);
        let snapshot = self.snapshot();
        self.link.spawn_blocking(
            move || {
                Ok(files
                    .into_iter()
                    .filter_map(|(path, watched)| check_file(path, watched, &snapshot))
                    .collect())
            },
            move |project, checked: Result<Vec<_>>| {
                project.checks.is_running = false;
                for file in checked
                    .inspect_err(|error| log::warn!("cannot check files: {error:#}"))
                    .unwrap_or_default()
                {
                    project.take_check(file);
                }
                for then in waiters {
                    then(project);
                }
            },
        );
    }

    fn take_check(&mut self, file: CheckedFile) {
        if let Some((buffer, comparison)) = &file.buffer {
            self.documents.rebase(&file.path, buffer, comparison);
        }
        for finding in file.findings {
            if let Ok(conversation) = self.conversation(&finding.conversation) {
                conversation.update_changes(finding.changes);
                conversation.set_has_user_changes(file.path.clone(), finding.has_user_changes);
            }
        }
        self.close_save_questions();
    }
}

fn check_file(path: RelPath, watched: Vec<Watched>, snapshot: &Snapshot) -> Option<CheckedFile> {
    let buffer = snapshot.buffer(&path);
    let stamp = FileStamp::at(&snapshot.absolute(&path));
    if watched.is_empty() && buffer.is_none_or(|buffer| buffer.knows_disk(stamp)) {
        return None;
    }
    let file = snapshot.file_or_blank(&path);
    let mut findings = Vec::new();
    for Watched { conversation, entries, blobs } in watched {
        let checker = Checker { file: &file, snapshot, blobs: &blobs };
        match checker.state_changes(&entries) {
            Ok(changes) => {
                let has_user_changes = checker.has_user_changes(&entries).unwrap_or(true);
                findings.push(Finding { conversation, changes, has_user_changes });
            }
            Err(error) => log::warn!("cannot check the changes to {path}: {error:#}"),
        }
    }
    let buffer = buffer.cloned().zip(file.buffer.map(|open| open.disk));
    Some(CheckedFile { path, buffer, findings })
}

struct Checker<'a> {
    file: &'a FileState,
    snapshot: &'a Snapshot,
    blobs: &'a BlobStore,
}

impl Checker<'_> {
    fn state_changes(&self, entries: &[Entry]) -> Result<Vec<StateChange>> {
        let mut changes = Vec::new();
        let mut is_later_one_saved = false;
        for entry in entries {
            let state = match entry.state {
                ChangeState::InBuffer if is_later_one_saved => ChangeState::OnDisk,
                other if is_later_one_saved => other,
                _ => self.state_of(entry)?,
            };
            if state != entry.state {
                changes.push(StateChange { change: entry.id, from: entry.state, to: state });
            }
            match state {
                ChangeState::InBuffer => break,
                ChangeState::OnDisk => is_later_one_saved = true,
                ChangeState::Applying | ChangeState::Failed | ChangeState::Discarded => {}
            }
        }
        Ok(changes)
    }

    fn state_of(&self, entry: &Entry) -> Result<ChangeState> {
        let file = self.file;
        let now = || entry.edit.presence(file, self.snapshot, self.blobs);
        let on_disk = || entry.edit.presence_in(file.disk_text.as_deref(), self.blobs);
        Ok(match entry.state {
            ChangeState::Applying | ChangeState::Discarded if now()? == Presence::Present => {
                let is_unsaved = entry.edit.text_after().is_some() && file.has_unsaved_changes();
                if is_unsaved && on_disk()? != Presence::Present {
                    ChangeState::InBuffer
                } else {
                    ChangeState::OnDisk
                }
            }
            ChangeState::OnDisk => {
                let is_watched = entry.author == Author::Tool && entry.was_in_buffer;
                let is_in_editor = file.source_buffer().is_some() && file.sync() != DiskSync::Diverged;
                if is_watched && is_in_editor && now()? == Presence::Absent {
                    ChangeState::Discarded
                } else {
                    ChangeState::OnDisk
                }
            }
            ChangeState::InBuffer if file.has_unsaved_changes() && now()? == Presence::Absent => {
                ChangeState::Discarded
            }
            ChangeState::InBuffer => {
                // The user may have changed the edit's lines before saving, and then it is on disk too.
                let was_saved = file.disk_text.as_deref().map(endings::fingerprint) != entry.disk
                    && file.sync() != DiskSync::Diverged;
                match on_disk()? {
                    Presence::Present => ChangeState::OnDisk,
                    Presence::Unclear if was_saved => ChangeState::OnDisk,
                    _ if file.has_unsaved_changes() => ChangeState::InBuffer,
                    _ => ChangeState::Discarded,
                }
            }
            unchanged => unchanged,
        })
    }

    /// Whether the buffer is anything other than its last saved text with og's edits.
    fn has_user_changes(&self, entries: &[Entry]) -> Result<bool> {
        let (Some(mut text), Some(open)) = (self.file.text.clone(), &self.file.buffer) else {
            return Ok(false);
        };
        let Some(saved) = open.disk.baseline else { return Ok(false) };
        for entry in entries.iter().filter(|entry| entry.state != ChangeState::Discarded) {
            let Some(after) = entry.edit.text_after() else { break };
            if endings::fingerprint(&text) == saved || !endings::same_lines(&self.blobs.text(after)?, &text) {
                break;
            }
            text = entry.edit.text_before().map_or(Ok("".into()), |before| self.blobs.text(before))?;
        }
        Ok(endings::fingerprint(&text) != saved)
    }
}
