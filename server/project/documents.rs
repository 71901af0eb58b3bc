//! The project's open files, and what follows when one of them changes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::Project;
use crate::protocol::{ClientId, DocumentChange};
use crate::workspace::{Buffer, BufferSnapshot, Buffers, DiskComparison, FileStamp, RelPath, WatchMark};

/// Hunks are placed again, and the disk is looked at, once for a burst of keystrokes.
const TYPING_PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Documents {
    /// Workers watch this to see an edit arrive.
    buffers: watch::Sender<Buffers>,
    /// The client that last changed each open file. Edits to the file go there.
    owners: HashMap<RelPath, ClientId>,
    /// The files typed in since the last pause.
    typed_in: BTreeSet<RelPath>,
    /// The changes on disk up to here have been taken in.
    disk_seen: WatchMark,
}

impl Documents {
    pub fn subscribe(&self) -> watch::Receiver<Buffers> {
        self.buffers.subscribe()
    }

    pub fn owner(&self, path: &RelPath) -> Option<ClientId> {
        self.owners.get(path).copied()
    }

    /// Whether the file's buffer still holds this very text.
    pub fn is_current(&self, path: &RelPath, text: Option<&Arc<BufferSnapshot>>) -> bool {
        match (self.buffers.borrow().get(path), text) {
            (Some(buffer), Some(text)) => Arc::ptr_eq(buffer.now(), text),
            _ => false,
        }
    }

    /// Keeps what a worker found out about the disk under `compared`, unless the file was opened anew since.
    pub fn rebase(&mut self, path: &RelPath, compared: &Buffer, comparison: &DiskComparison) {
        self.update(path, |buffer| {
            if buffer.continues(compared) {
                buffer.rebase(comparison);
            }
        });
    }

    fn update<T>(&mut self, path: &RelPath, change: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let mut result = None;
        self.buffers.send_modify(|buffers| {
            result = Arc::make_mut(buffers).get_mut(path).map(|buffer| change(Arc::make_mut(buffer)));
        });
        result
    }
}

impl Project {
    pub(super) fn on_document_change(&mut self, client: ClientId, path: RelPath, change: DocumentChange) {
        let documents = &mut self.documents;
        match change {
            DocumentChange::Edited { edits, version } => {
                let Some(line_edits) = documents.update(&path, |buffer| buffer.edit(&edits, version)) else {
                    return;
                };
                documents.owners.insert(path.clone(), client);
                for open in self.conversations.values_mut() {
                    open.conversation.follow_edits(&path, Some(&line_edits));
                }
                if documents.typed_in.is_empty() {
                    self.link.after(TYPING_PAUSE, Self::on_typing_pause);
                }
                documents.typed_in.insert(path);
                return;
            }
            DocumentChange::Opened { text, version } => {
                // Whether the disk changed before or after this moment cannot be told later.
                let stamp = FileStamp::at(&self.services.workspace.absolute(&path));
                let buffer = Arc::new(Buffer::open(text, version, stamp));
                documents
                    .buffers
                    .send_modify(|buffers| _ = Arc::make_mut(buffers).insert(path.clone(), buffer));
                documents.owners.insert(path.clone(), client);
                self.drop_anchors(&path);
            }
            DocumentChange::Closed => {
                documents.buffers.send_modify(|buffers| _ = Arc::make_mut(buffers).remove(&path));
                documents.owners.remove(&path);
                self.drop_anchors(&path);
            }
            DocumentChange::Saved => {
                self.command_lease.note_save(&path, documents.update(&path, Buffer::mark_saved));
            }
        }
        self.look_again_at(path);
    }

    fn drop_anchors(&mut self, path: &RelPath) {
        for open in self.conversations.values_mut() {
            open.conversation.follow_edits(path, None);
        }
    }

    fn on_typing_pause(&mut self) {
        for path in std::mem::take(&mut self.documents.typed_in) {
            self.look_again_at(path);
        }
    }

    /// Takes in what the watcher has seen. It runs only once that has started.
    pub(super) fn on_disk_change(&mut self) {
        let Some(watcher) = self.services.inputs.watcher.get().cloned() else { return };
        let seen = self.documents.disk_seen;
        let find = move || {
            let changes = watcher.changes_since(seen);
            let paths = changes.sources.iter().filter_map(|path| path.relative_to(&watcher.tree.project));
            Ok((paths.collect::<BTreeSet<_>>(), changes.until))
        };
        self.link.spawn_blocking(find, |project, found| {
            let Ok((paths, until)) = found else { return };
            project.documents.disk_seen = project.documents.disk_seen.max(until);
            for open in project.conversations.values_mut() {
                // A folder that is moved away reports nothing of its files.
                let files = open.conversation.watched_paths();
                let touched = files.filter(|file| {
                    paths.contains(*file) || file.parents().any(|folder| paths.contains(&folder))
                });
                open.placer.note_new_text(touched, &open.conversation);
            }
        });
    }

    /// The file's text has changed, so its hunks may have moved and its changes may have gone.
    pub(super) fn look_again_at(&mut self, path: RelPath) {
        for open in self.conversations.values_mut() {
            open.placer.note_new_text([&path], &open.conversation);
        }
        self.saves.request(path);
    }
}
