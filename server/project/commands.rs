//! The lease that lets one command at a time change the project's files, and the backup by which
//! its changes get into the ledger.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::Project;
use super::link::{Link, blocking, respond};
use crate::agent::Reply;
use crate::blobs::BlobStore;
use crate::child::EndMarker;
use crate::conversation::{Conversation, Record};
use crate::protocol::{ConversationId, Event, NoticeKind, NoticeRemedy};
use crate::review::{Author, ChangeSet};
use crate::services::Services;
use crate::text::{self, endings};
use crate::workspace::{Backup, BufferSnapshot, OtherWrite, RelPath, Workspace};

type BeginReply = Reply<Result<Option<EndMarker>>>;

#[derive(Default)]
pub(super) struct CommandLease {
    holder: Option<Holder>,
    waiting: VecDeque<(ConversationId, BeginReply)>,
    /// Made for the first command, and with a worker while one works on it.
    backup: Option<Backup>,
}

struct Holder {
    conversation: ConversationId,
    /// The backup is ready, and the command's changes have yet to be looked for.
    is_running: bool,
    others: OtherWriters,
}

/// What has been written during a command, but not by it: by og for any conversation, or by the user.
type OtherWriters = HashMap<RelPath, Writer>;

enum Writer {
    Known(OtherWrite),
    /// The text that the editor says it saved.
    Editor(Arc<BufferSnapshot>),
}

/// What a command did, ready for the ledger.
struct Recording {
    changes: ChangeSet,
    too_large: Vec<RelPath>,
    uncovered: Vec<RelPath>,
    lost: Vec<RelPath>,
}

impl CommandLease {
    pub fn request(&mut self, conversation: ConversationId, reply: BeginReply) {
        self.waiting.push_back((conversation, reply));
    }

    pub fn note_write(&mut self, path: &RelPath, write: OtherWrite) {
        if let Some(holder) = &mut self.holder {
            holder.others.insert(path.clone(), Writer::Known(write));
        }
    }

    /// There is no `text` for a file that the editor has written without opening it.
    pub fn note_save(&mut self, path: &RelPath, text: Option<Arc<BufferSnapshot>>) {
        if let Some(holder) = &mut self.holder {
            holder
                .others
                .insert(path.clone(), text.map_or(Writer::Known(OtherWrite::Unknown), Writer::Editor));
        }
    }
}

impl Project {
    pub(super) fn grant_command_lease(&mut self) {
        let lease = &mut self.command_lease;
        lease.waiting.retain(|(_, reply)| !reply.is_closed());
        if lease.holder.is_some() {
            return;
        }
        let Some((id, reply)) = lease.waiting.pop_front() else { return };
        if !self.conversations.contains_key(&id) {
            return;
        }
        let others =
            self.apply_queue.paths().map(|path| (path.clone(), Writer::Known(OtherWrite::Unknown))).collect();
        lease.holder = Some(Holder { conversation: id.clone(), is_running: false, others });
        let backup = lease.backup.take();
        let services = Arc::clone(&self.services);
        let prepare = move || {
            let mut backup = backup.map_or_else(|| Backup::new(&services.dirs.cache), Ok)?;
            backup.prepare(&services.workspace)?;
            Ok(backup)
        };
        self.spawn_for(&id.clone(), blocking(prepare), move |project, prepared| {
            project.begin_command(&id, prepared, reply)
        });
    }

    fn begin_command(&mut self, id: &ConversationId, prepared: Result<Backup>, reply: BeginReply) {
        let lease = &mut self.command_lease;
        let (Some(open), Some(holder)) = (self.conversations.get_mut(id), &mut lease.holder) else { return };
        holder.is_running = true;
        let begun = match prepared {
            Ok(backup) => {
                let backup = lease.backup.insert(backup);
                open.conversation
                    .record(Record::CommandStarted { backup: backup.id() })
                    .map(|()| Some(backup.end_marker()))
            }
            Err(error) => {
                open.conversation.emit_once(NoticeKind::Warning, no_backup(&self.services, &error));
                Ok(None)
            }
        };
        let will_not_run = begun.is_err() || reply.is_closed();
        respond(reply, begun);
        if will_not_run {
            self.end_command(id, None);
        }
    }

    pub(super) fn end_command(&mut self, id: &ConversationId, reply: Option<Reply<()>>) {
        let lease = &mut self.command_lease;
        let (Some(open), Some(holder)) = (self.conversations.get_mut(id), &mut lease.holder) else { return };
        if holder.conversation != *id || !std::mem::take(&mut holder.is_running) {
            return;
        }
        let backup = lease.backup.take();
        let others = std::mem::take(&mut holder.others);
        let blobs = Arc::clone(open.conversation.blobs());
        let workspace = Arc::clone(&self.services.workspace);
        let compare = move || {
            let Some(backup) = backup else { return Ok(None) };
            let recording = record(&backup, &workspace, &other_writes(others, &backup), None, &blobs);
            Ok(Some((backup, recording)))
        };
        let id = id.clone();
        self.spawn_for(&id.clone(), blocking(compare), move |project, compared| {
            project.take_recording(&id, compared.ok().flatten());
            let link = project.link.clone();
            project.spawn_for(
                &id.clone(),
                async move { link.reload_stale_buffers(&id).await },
                move |_, _| {
                    if let Some(reply) = reply {
                        respond(reply, ());
                    }
                },
            );
        });
    }

    fn take_recording(&mut self, id: &ConversationId, compared: Option<(Backup, Result<Recording>)>) {
        let holder = self.command_lease.holder.take();
        let (Some(open), Some((backup, mut recording))) = (self.conversations.get_mut(id), compared) else {
            return;
        };
        // An edit may have been applied while the worker was looking.
        if let (Ok(recording), Some(holder)) = (&mut recording, holder) {
            let is_others = |path: &RelPath| matches!(holder.others.get(path), Some(Writer::Known(_)));
            recording.changes.files.retain(|edit| !is_others(edit.path()) && !is_others(edit.destination()));
        }
        add_to_ledger(&mut open.conversation, recording, &self.services);
        backup.finish();
        self.command_lease.backup = Some(backup);
        for other in self.conversations.values_mut() {
            other.conversation.place_all();
        }
    }
}

impl Link {
    /// After a command such as a formatter, the disk is ahead of the editor.
    async fn reload_stale_buffers(&self, id: &ConversationId) -> Result<()> {
        let stale = self.stale(self.snapshot().open_paths().cloned().collect()).await?;
        self.pull(id, stale.clone()).await?;
        let stale = self.stale(stale).await?;
        if !stale.is_empty() {
            let warning = format!("Changed on disk: {}.", RelPath::list(&stale));
            let notice = Event::notice_with(NoticeKind::Warning, warning, NoticeRemedy::Reload);
            self.call_on(id, |conversation| conversation.emit(notice)).await?;
        }
        Ok(())
    }
}

fn other_writes(writers: OtherWriters, backup: &Backup) -> HashMap<RelPath, OtherWrite> {
    let mut writes = HashMap::new();
    for (path, writer) in writers {
        let write = match writer {
            Writer::Known(write) => write,
            Writer::Editor(saved) => {
                // News of a save from before the command can arrive during it.
                let copy = backup.copy_of(&path).ok().flatten();
                let old_text = copy.as_ref().and_then(|copy| str::from_utf8(&copy.bytes).ok());
                if old_text
                    .is_some_and(|old| endings::fingerprint(text::without_bom(old)) == saved.fingerprint())
                {
                    continue;
                }
                OtherWrite::Text(saved.fingerprint())
            }
        };
        writes.insert(path, write);
    }
    writes
}

/// If og was killed during a command, finds what that command had changed by the time it ended.
pub(super) fn recover_command(conversation: &mut Conversation, services: &Services) {
    let Some(id) = conversation.state().open_command else { return };
    let recording =
        Backup::recover(&services.dirs.cache, id).map_err(anyhow::Error::from).and_then(|backup| {
            // With no known end, any file that has changed may hold later work of the user's.
            let ended = backup.end_marker().wait().unwrap_or(UNIX_EPOCH);
            let recording =
                record(&backup, &services.workspace, &HashMap::new(), Some(ended), conversation.blobs())?;
            Ok((backup, recording))
        });
    match recording {
        Ok((backup, recording)) => {
            add_to_ledger(conversation, Ok(recording), services);
            backup.finish();
        }
        Err(error) => add_to_ledger(conversation, Err(error), services),
    }
}

fn record(
    backup: &Backup,
    workspace: &Workspace,
    others: &HashMap<RelPath, OtherWrite>,
    until: Option<SystemTime>,
    blobs: &BlobStore,
) -> Result<Recording> {
    let comparison = backup.compare(workspace, others, until)?;
    let changes = ChangeSet::by_command(comparison.edits, blobs)?;
    Ok(Recording {
        changes,
        too_large: comparison.too_large,
        uncovered: comparison.uncovered,
        lost: comparison.lost,
    })
}

fn add_to_ledger(conversation: &mut Conversation, recording: Result<Recording>, services: &Services) {
    let Recording { changes, too_large, uncovered, lost } = recording.unwrap_or_else(|error| {
        conversation.emit_once(NoticeKind::Warning, no_backup(services, &error));
        let changes = ChangeSet { author: Author::Command, files: Vec::new() };
        Recording { changes, too_large: Vec::new(), uncovered: Vec::new(), lost: Vec::new() }
    });
    if !too_large.is_empty() {
        let warning = format!("Too large for undo to cover: the changes to {}.", RelPath::list(&too_large));
        conversation.notify(NoticeKind::Warning, warning);
    }
    conversation.end_command(changes, [too_large, uncovered].concat(), lost);
}

fn no_backup(services: &Services, error: &anyhow::Error) -> String {
    format!(
        "Undo cannot cover commands: there is no backup in {} ({error:#}).",
        services.dirs.cache.display()
    )
}
