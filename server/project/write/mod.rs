//! Makes one edit, through the editor or on the disk, and finds out whether it arrived.
//!
//! The intent is logged before anything is written, so that no kill can hide a change from undo.

mod plan;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ropey::Rope;
use tokio::time::Instant;

pub use self::plan::Source;
use self::plan::{Change, Plan};
use super::Project;
use super::apply_queue::ApplyId;
use super::link::{Link, blocking, sync_log};
use crate::blobs::BlobStore;
use crate::conversation::{ChangeState, Record};
use crate::protocol::{
    ChangeId, ClientId, ConversationId, EditorAnswer, EditorCapabilities, EditorRequest, FilePreview,
    PendingSave, TurnId,
};
use crate::review::{Author, FileEdit, HunkOutcome, HunkSet, Patch, Presence};
use crate::text::{Splice, endings};
use crate::workspace::{Buffer, BufferSnapshot, FileAttributes, OtherWrite, RelPath, Workspace, Xattrs};

/// How long an editor may take to report an edit that it has answered.
const ECHO_LIMIT: Duration = Duration::from_millis(1500);
/// An editor refuses an edit whenever a keystroke overtakes it.
const ATTEMPTS: usize = 5;

#[derive(Clone)]
pub(super) struct Writer {
    link: Link,
    apply: ApplyId,
    conversation: ConversationId,
}

#[derive(Default)]
pub(super) struct Written {
    pub has_changed: bool,
    /// The lines that were left as they are, counted in the text that the edit was for.
    pub conflicts: Vec<Range<usize>>,
    /// Names each hunk that is now applied.
    pub descriptions: Vec<String>,
    pub preview: Option<FilePreview>,
}

/// How one attempt at an edit ended.
enum Attempt {
    InBuffer,
    OnDisk,
    /// The file changed first, so the edit must be planned again.
    Overtaken,
    /// The editor may yet make it. It stays in the ledger as `Applying`, where a comparison will find it.
    Unconfirmed(anyhow::Error),
}

/// The client that an edit goes through.
#[derive(Clone, Copy)]
struct Editor {
    client: ClientId,
    can: EditorCapabilities,
}

impl Writer {
    pub fn new(link: Link, apply: ApplyId, conversation: ConversationId) -> Self {
        Self { link, apply, conversation }
    }

    pub fn apply(&self) -> ApplyId {
        self.apply
    }

    pub fn conversation(&self) -> &ConversationId {
        &self.conversation
    }

    /// On an error, the hunks are still pending.
    pub async fn write(&self, turn: TurnId, source: Source, wants_preview: bool) -> Result<Written> {
        for _ in 0..ATTEMPTS {
            let id = self.conversation.clone();
            let staged = self.link.call(move |project| {
                Some(project.staged_snapshot(&project.conversations.get(&id)?.conversation))
            });
            let staged = staged.await?.context("the conversation was closed")?;
            let blobs = Arc::clone(&staged.blobs);
            let planned = source.clone();
            let buffer = staged.base.buffer(source.path()).map(|buffer| Arc::clone(buffer.now()));
            let mut plan = match blocking(move || plan::plan(&planned, &staged)).await {
                Ok(plan) => plan,
                // A save of text that is newer than the snapshot looks like a conflict with the disk.
                Err(_) if buffer.is_some() && !self.is_current(source.path(), buffer.clone()).await? => {
                    continue;
                }
                Err(error) => return Err(error),
            };
            let Some(change) = plan.change.take() else {
                return self.close_hunks(&source, plan, Written::default()).await;
            };

            if change.edit.removes_file() {
                self.keep_xattrs(turn, &source).await?;
            }
            let (id, editor) = self.begin(turn, &source, &change).await?;
            let attempt = self.attempt(&change, editor, &blobs).await;
            let state = match &attempt {
                Ok(Attempt::InBuffer) => ChangeState::InBuffer,
                Ok(Attempt::OnDisk) => ChangeState::OnDisk,
                Ok(Attempt::Unconfirmed(_)) => ChangeState::Applying,
                Ok(Attempt::Overtaken) | Err(_) => ChangeState::Failed,
            };
            self.end(id, state, &change.edit).await?;
            match attempt? {
                Attempt::InBuffer | Attempt::OnDisk => {}
                Attempt::Overtaken => continue,
                Attempt::Unconfirmed(error) => return Err(error),
            }
            let mut written = Written { has_changed: true, ..Written::default() };
            if wants_preview {
                written.preview =
                    Some(blocking(move || Ok(Patch::of_edit(&change.edit, &blobs)?.into_preview(""))).await?);
            }
            return self.close_hunks(&source, plan, written).await;
        }
        bail!("{} kept changing while the edit was on its way. Accept again.", source.path())
    }

    /// Logs the extended attributes of a file that is about to go, so that they come back with it.
    async fn keep_xattrs(&self, turn: TurnId, source: &Source) -> Result<()> {
        let workspace = Arc::clone(&self.link.services.workspace);
        let path = source.path().clone();
        let (before, path) = blocking(move || Ok((workspace.disk.xattrs(&path), path))).await?;
        if before.is_empty() {
            return Ok(());
        }
        let author = source.author();
        let edit = FileEdit::Xattrs { path, before, after: Xattrs::new() };
        let log = self.link.call_on(&self.conversation, move |conversation| {
            let change = conversation.begin_change(turn, author, edit, None)?;
            conversation.record(Record::ChangeState { change, state: ChangeState::OnDisk })
        });
        log.await?
    }

    async fn is_current(&self, path: &RelPath, text: Option<Arc<BufferSnapshot>>) -> Result<bool> {
        let path = path.clone();
        self.link.call(move |project| project.documents.is_current(&path, text.as_ref())).await
    }

    /// Logs the intent, and makes it survive a power cut. Gives the editor that the edit goes through.
    async fn begin(
        &self,
        turn: TurnId,
        source: &Source,
        change: &Change,
    ) -> Result<(ChangeId, Option<Editor>)> {
        let author = source.author();
        let edit = change.edit.clone();
        let disk_text = change.file.disk_text.clone();
        let new_text = change.text.as_ref().map(|(text, _)| Arc::clone(text));
        let fingerprints =
            move || Ok([disk_text, new_text].map(|text| text.as_deref().map(endings::fingerprint)));
        let [disk, new_text] = blocking(fingerprints).await?;
        let id = self.conversation.clone();
        let apply = self.apply;
        let begin = move |project: &mut Project| {
            let open = project.conversations.get_mut(&id).context("the conversation was closed")?;
            let change = open.conversation.begin_change(turn, author, edit.clone(), disk)?;
            if author == Author::Tool {
                open.diagnostic_baseline.watch(edit.path(), &project.diagnostics);
            }
            project.apply_queue.set_writing(apply, Some(change));
            let lease = &mut project.command_lease;
            lease.note_write(edit.destination(), new_text.map_or(OtherWrite::Unknown, OtherWrite::Text));
            if let FileEdit::Delete { path, .. }
            | FileEdit::Rename { path, .. }
            | FileEdit::Blob { path, after: None, .. } = &edit
            {
                lease.note_write(path, OtherWrite::Removal);
            }
            let client =
                project.documents.owner(edit.path()).or(project.clients.find(|can| can.edits_closed_files));
            let editor = client.map(|client| Editor { client, can: project.clients.capabilities(client) });
            anyhow::Ok((change, editor, open.conversation.log_sync()))
        };
        let (change, editor, sync) = self.link.call(begin).await??;
        sync_log(sync).await?;
        Ok((change, editor))
    }

    async fn end(&self, change: ChangeId, state: ChangeState, edit: &FileEdit) -> Result<()> {
        let id = self.conversation.clone();
        let apply = self.apply;
        let path = edit.path().clone();
        let destination = edit.destination().clone();
        self.link
            .call(move |project| {
                project.apply_queue.set_writing(apply, None);
                if state != ChangeState::Applying {
                    project.conversation(&id)?.record_fact(Record::ChangeState { change, state });
                }
                project.saves.request(path);
                project.saves.request(destination);
                Ok(())
            })
            .await?
    }

    async fn close_hunks(&self, source: &Source, plan: Plan, mut written: Written) -> Result<Written> {
        written.conflicts = plan.conflicts.iter().map(|(_, lines)| lines.clone()).collect();
        if let Source::Hunks(path, _) = source {
            let applied = HunkSet::from([(path.clone(), plan.applied)]);
            let conflicts =
                HunkSet::from([(path.clone(), plan.conflicts.iter().map(|(id, _)| *id).collect())]);
            let close = self.link.call_on(&self.conversation, move |conversation| {
                conversation.close_and_announce(&conflicts, HunkOutcome::Conflict);
                conversation.close(applied, HunkOutcome::Applied)
            });
            written.descriptions = close.await?;
        }
        Ok(written)
    }

    async fn attempt(
        &self,
        change: &Change,
        editor: Option<Editor>,
        blobs: &Arc<BlobStore>,
    ) -> Result<Attempt> {
        let path = change.edit.path();
        let is_open = change.file.buffer.is_some();
        if is_open != self.link.snapshot().is_open(path) {
            return Ok(Attempt::Overtaken);
        }
        let Some((after, splices)) = &change.text else {
            return match editor {
                Some(editor)
                    if is_open
                        && editor.can.moves_files
                        && matches!(change.edit, FileEdit::Delete { .. } | FileEdit::Rename { .. }) =>
                {
                    self.remove_through_editor(change, editor).await
                }
                _ if matches!(change.edit, FileEdit::Rename { .. }) && change.file.has_unsaved_changes() => {
                    bail!(
                        "{path} has unsaved changes, which this editor cannot take to another name. Save it, then accept again."
                    )
                }
                _ => self.write_to_disk(change, blobs).await,
            };
        };
        let before = change.file.text.as_deref().unwrap_or("");
        match (editor, change.file.source_buffer()) {
            (Some(editor), Some(buffer)) => {
                ensure!(
                    !splices.iter().any(|splice| carries_lone_cr(before, splice)),
                    "{path} has a carriage return inside a line, which the editor would make a line break. Close the file, then accept again."
                );
                self.edit_buffer(change, editor, buffer, blobs).await
            }
            // Through the editor, the edit joins the file's undo history. Editors add a final newline
            // and unify endings when they save, so other texts must not go that way.
            (Some(editor), None)
                if !is_open
                    && !matches!(change.edit, FileEdit::Create { attributes, .. } if attributes != FileAttributes::default())
                    && endings::are_uniform(before)
                    && endings::are_uniform(after)
                    && !self.link.services.workspace.disk.is_read_only(path) =>
            {
                self.edit_closed_file(change, editor, blobs).await
            }
            // A buffer whose file was deleted is no place for the new file's text.
            _ => self.write_to_disk(change, blobs).await,
        }
    }

    async fn write_to_disk(&self, change: &Change, blobs: &Arc<BlobStore>) -> Result<Attempt> {
        let workspace = Arc::clone(&self.link.services.workspace);
        let edit = change.edit.clone();
        let planned_on = change.file.disk_text.clone();
        let blobs = Arc::clone(blobs);
        blocking(move || {
            let now = workspace.disk.read(edit.path()).ok().flatten();
            if now.as_ref().map(|(text, _)| text.as_str()) != planned_on.as_deref() {
                return Ok(Attempt::Overtaken);
            }
            write_to_disk(&edit, &workspace, &blobs)?;
            Ok(Attempt::OnDisk)
        })
        .await
    }

    async fn edit_buffer(
        &self,
        change: &Change,
        editor: Editor,
        buffer: &Arc<BufferSnapshot>,
        blobs: &Arc<BlobStore>,
    ) -> Result<Attempt> {
        let path = change.edit.path();
        let Some((after, splices)) = change.text.clone() else { return Ok(Attempt::Overtaken) };
        let request = EditorRequest::Edit {
            path: path.clone(),
            text: buffer.rope.clone(),
            version: Some(buffer.version),
            splices,
        };
        let answer = self.link.ask_editor(editor.client, &self.conversation, request).await?;
        let deadline = Instant::now() + ECHO_LIMIT;
        let mut buffers = self.link.buffers.clone();
        // What the buffer showed when it last changed.
        let mut presence = None;
        loop {
            let now = buffers.borrow_and_update().get(path).cloned();
            if let Some(now) = now.filter(|now| !Arc::ptr_eq(now.now(), buffer)) {
                let echo = Echo {
                    edit: change.edit.clone(),
                    after: Arc::clone(&after),
                    sent_on: Arc::clone(buffer),
                };
                let blobs = Arc::clone(blobs);
                presence = Some(blocking(move || echo.presence_in(&now, &blobs)).await?);
            }
            match (presence, answer) {
                (Some(Presence::Present), _) => return Ok(Attempt::InBuffer),
                (Some(_), EditorAnswer::Refused) => return Ok(Attempt::Overtaken),
                _ => {}
            }
            if !matches!(tokio::time::timeout_at(deadline, buffers.changed()).await, Ok(Ok(()))) {
                break;
            }
        }
        let not_applied = anyhow!(
            "the editor did not apply the edit to {path}. If it is read-only there, lift that. Then accept again."
        );
        Ok(match (presence, answer) {
            // A formatter on an auto-save has been over the edit since.
            (Some(_), EditorAnswer::Done) if editor.can.can_save => Attempt::InBuffer,
            // Neovim claims an edit that it skipped.
            (Some(Presence::Absent), _) => Attempt::Overtaken,
            (Some(_), _) => Attempt::Unconfirmed(anyhow!(
                "{path} changed while the edit was on its way. Check it, then decide again."
            )),
            (None, EditorAnswer::Refused) => return Err(not_applied),
            (None, _) => Attempt::Unconfirmed(not_applied),
        })
    }

    async fn edit_closed_file(
        &self,
        change: &Change,
        editor: Editor,
        blobs: &Arc<BlobStore>,
    ) -> Result<Attempt> {
        let path = change.edit.path();
        let before = change.file.text.clone().unwrap_or_default();
        let splices = change.text.iter().flat_map(|(_, splices)| splices).cloned().collect();
        let request =
            EditorRequest::Edit { path: path.clone(), text: Rope::from_str(&before), version: None, splices };
        let not_applied = || anyhow!("the editor did not apply the edit to {path}. Accept again.");
        match self.link.ask_editor(editor.client, &self.conversation, request).await? {
            EditorAnswer::Done => {}
            EditorAnswer::Silent => return Ok(Attempt::Unconfirmed(not_applied())),
            EditorAnswer::Refused if self.link.snapshot().is_open(path) => {
                bail!("the editor refused the edit to {path}. Accept again.")
            }
            EditorAnswer::Refused => return self.write_to_disk(change, blobs).await,
        }
        let save = EditorRequest::Save(vec![PendingSave { path: path.clone(), has_user_changes: false }]);
        self.link.ask_editor(editor.client, &self.conversation, save).await?;
        let snapshot = self.link.snapshot();
        let path = path.clone();
        let now = blocking(move || snapshot.file(&path)).await?;
        Ok(if now.text == Some(before) {
            Attempt::Unconfirmed(not_applied())
        } else if now.has_unsaved_changes() {
            Attempt::InBuffer
        } else {
            Attempt::OnDisk
        })
    }

    async fn remove_through_editor(&self, change: &Change, editor: Editor) -> Result<Attempt> {
        let disk = &self.link.services.workspace.disk;
        let path = change.edit.path();
        let to = change.edit.destination();
        let request = if to == path {
            EditorRequest::Delete(path.clone())
        } else {
            disk.make_parent(to).with_context(|| format!("cannot make the folder for {to}"))?;
            EditorRequest::Rename { from: path.clone(), to: to.clone() }
        };
        let answer = self.link.ask_editor(editor.client, &self.conversation, request).await?;
        if disk.exists(path) {
            let error = anyhow!("the editor did not remove {path}. Close it there, then accept again.");
            return if answer == EditorAnswer::Refused {
                Err(error)
            } else {
                Ok(Attempt::Unconfirmed(error))
            };
        }
        // Unsaved text comes back under the new name, and a command may be waiting for it.
        if let Some(text) = change.file.source_buffer()
            && change.file.has_unsaved_changes()
            && to != path
        {
            let mut buffers = self.link.buffers.clone();
            let is_back = buffers.wait_for(|buffers| {
                buffers.get(to).is_some_and(|buffer| buffer.now().fingerprint() == text.fingerprint())
            });
            if tokio::time::timeout(ECHO_LIMIT, is_back).await.is_err() {
                log::info!("apply: the unsaved text of {path} did not come back as {to}");
            }
        }
        Ok(Attempt::OnDisk)
    }
}

/// An edit that was sent to an editor, whose report of it is awaited.
struct Echo {
    edit: FileEdit,
    after: Arc<str>,
    sent_on: Arc<BufferSnapshot>,
}

impl Echo {
    fn presence_in(&self, buffer: &Buffer, blobs: &BlobStore) -> Result<Presence> {
        // Typing may have followed the edit at once, so each text since it was sent counts.
        let after = endings::fingerprint(&self.after);
        let is_only_endings = after == self.sent_on.fingerprint();
        for text in buffer.texts_since(&self.sent_on) {
            if text.rope == *self.after || (!is_only_endings && text.fingerprint() == after) {
                return Ok(Presence::Present);
            }
        }
        self.edit.presence_in(Some(&buffer.now().rope.to_string()), blobs)
    }
}

fn write_to_disk(edit: &FileEdit, workspace: &Workspace, blobs: &BlobStore) -> Result<()> {
    let disk = &workspace.disk;
    match edit {
        FileEdit::Text { path, after: text, attributes, .. }
        | FileEdit::Create { path, text, attributes } => disk.write(path, &blobs.text(text)?, *attributes),
        FileEdit::Rename { path, to } => disk.rename(path, to),
        FileEdit::Delete { path, .. } | FileEdit::Blob { path, after: None, .. } => disk.delete(path),
        FileEdit::Mode { path, after, .. } => disk.set_mode(path, *after),
        FileEdit::Blob { path, after: Some(after), .. } => disk.restore(path, &after.load(blobs)?),
        FileEdit::Folder { path, after: Some(mode), .. } => disk.make_folder(path, *mode),
        FileEdit::Folder { path, after: None, .. } => {
            disk.remove_folder(path);
            Ok(())
        }
        FileEdit::Xattrs { path, before, after } => disk.change_xattrs(path, before, after),
    }
}

/// An insertion at the end of a file is sent together with the last line.
fn carries_lone_cr(before: &str, splice: &Splice) -> bool {
    let last_line = if splice.range.start == before.len() { before.lines().next_back() } else { None };
    [&before[splice.range.clone()], &splice.text].into_iter().chain(last_line).any(endings::has_lone_cr)
}
