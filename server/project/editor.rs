//! Round trips to the editor that keep its buffers and the disk in step: pulls, reloads and saves.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::Project;
use super::conditions::Condition;
use super::link::{Link, blocking, respond};
use crate::agent::Reply;
use crate::protocol::{ClientId, ConversationId, EditorAnswer, EditorRequest, PendingSave};
use crate::workspace::RelPath;

/// How long an editor gets to save or reload before the user is asked to.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);
/// Helix does not report every save, so the disk is watched too.
const SAVE_POLL: Duration = Duration::from_millis(200);

impl Project {
    /// Runs `then` once these files' buffers are up to date with the editor and, if it can reload, the disk.
    pub(super) fn pull_then(
        &mut self,
        id: &ConversationId,
        paths: Vec<RelPath>,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        if self.clients.find(|can| can.needs_pull).is_none() && self.reloadable(&paths).is_empty() {
            return then(self);
        }
        let link = self.link.clone();
        let id = id.clone();
        self.link.spawn(async move { link.pull(&id, paths).await }, |project, _| then(project));
    }

    /// Those of `paths` that are open in an editor that can reload them.
    fn reloadable(&self, paths: &[RelPath]) -> Vec<RelPath> {
        let can_reload = |path: &&RelPath| {
            self.documents.owner(path).is_some_and(|owner| self.clients.capabilities(owner).can_save)
        };
        paths.iter().filter(can_reload).cloned().collect()
    }

    /// The files whose buffers hold unsaved edits of any conversation.
    pub(super) fn pending_saves(&self) -> Vec<PendingSave> {
        let mut by_path = BTreeMap::new();
        for (path, text) in &self.left_unsaved {
            by_path.insert(path.clone(), !self.documents.is_current(path, text.as_ref()));
        }
        for save in self.conversations.values().flat_map(|open| open.conversation.pending_saves()) {
            *by_path.entry(save.path).or_default() |= save.has_user_changes;
        }
        for path in &self.saves.typed {
            by_path.entry(path.clone()).or_insert(true);
        }
        by_path.into_iter().map(|(path, has_user_changes)| PendingSave { path, has_user_changes }).collect()
    }

    /// Runs `then` with the saves that are still pending after a fresh look at the disk.
    pub(super) fn find_saves_then(
        &mut self,
        then: impl FnOnce(&mut Self, Vec<PendingSave>) + Send + 'static,
    ) {
        let paths = self.pending_saves().into_iter().map(|save| save.path).collect();
        self.compare_then(paths, |project| {
            let pending = project.pending_saves();
            then(project, pending);
        });
    }

    /// Asks the editor to save. Gives false if it cannot. It may put a question to the user, so og
    /// watches the disk and does not wait for the answer.
    pub(super) fn request_saves(&mut self, id: &ConversationId, saves: Vec<PendingSave>) -> bool {
        let Some(editor) = self.clients.find(|can| can.can_save) else { return false };
        self.clients.ask(editor, id.clone(), EditorRequest::Save(saves));
        true
    }

    pub(super) fn save_edits(&mut self, id: ConversationId, typing_too: bool, reply: Reply<Vec<RelPath>>) {
        self.when(&id.clone(), Condition::Settled, move |project| {
            project.saves.typed = project.snapshot().open_paths().filter(|_| typing_too).cloned().collect();
            project.find_saves_then(move |project, pending| {
                if pending.is_empty() || !project.request_saves(&id, pending.clone()) {
                    return respond(reply, pending.into_iter().map(|save| save.path).collect());
                }
                let link = project.link.clone();
                project.link.spawn(async move { link.wait_for_saves(|_| true).await }, |_, unsaved| {
                    respond(reply, unsaved.unwrap_or_default());
                });
            });
        });
    }

    /// Looks at the disk again and again, for as long as a command waits for a save.
    pub(super) fn watch_saves(&mut self, id: ConversationId) {
        self.find_saves_then(move |project, _| {
            project.close_save_questions();
            if project.conversation(&id).is_ok_and(|conversation| conversation.save_question().is_some()) {
                project.link.after(SAVE_POLL, move |project| project.watch_saves(id));
            }
        });
    }

    pub(super) fn close_save_questions(&mut self) {
        let is_asked = self.conversations.values().any(|open| open.conversation.save_question().is_some());
        if !is_asked || !self.pending_saves().is_empty() {
            return;
        }
        for open in self.conversations.values_mut() {
            if let Some(question) = open.conversation.save_question() {
                open.conversation.close_question(question, None);
            }
        }
    }
}

impl Link {
    pub async fn ask_editor(
        &self,
        client: ClientId,
        id: &ConversationId,
        request: EditorRequest,
    ) -> Result<EditorAnswer> {
        let id = id.clone();
        let answer = self.call(move |project| project.clients.ask(client, id, request)).await?;
        Ok(answer.await.unwrap_or(EditorAnswer::Silent))
    }

    /// Due before these files are read or changed.
    pub async fn pull(&self, id: &ConversationId, paths: Vec<RelPath>) -> Result<()> {
        if let Some(client) = self.call(|project| project.clients.find(|can| can.needs_pull)).await? {
            self.ask_editor(client, id, EditorRequest::Pull(paths.clone())).await?;
        }
        let mut stale = self.stale(self.call(move |project| project.reloadable(&paths)).await?).await?;
        if stale.is_empty() {
            return Ok(());
        }
        let mut buffers = self.buffers.clone();
        buffers.mark_unchanged();
        let id = id.clone();
        let request = EditorRequest::Reload(stale.clone());
        self.call(move |project| {
            project.clients.find(|can| can.can_save).map(|editor| project.clients.ask(editor, id, request))
        })
        .await?;
        let deadline = Instant::now() + SAVE_TIMEOUT;
        while !stale.is_empty()
            && matches!(tokio::time::timeout_at(deadline, buffers.changed()).await, Ok(Ok(())))
        {
            stale = self.stale(stale).await?;
        }
        Ok(())
    }

    /// Those of `paths` that have changed on disk under a clean buffer.
    pub async fn stale(&self, mut paths: Vec<RelPath>) -> Result<Vec<RelPath>> {
        if paths.is_empty() {
            return Ok(paths);
        }
        let snapshot = self.snapshot();
        blocking(move || {
            paths.retain(|path| snapshot.is_stale(path));
            Ok(paths)
        })
        .await
    }

    /// Gives the editor a moment for the saves that `is_awaited` picks. Gives the files still unsaved.
    pub async fn wait_for_saves(&self, is_awaited: impl Fn(&PendingSave) -> bool) -> Result<Vec<RelPath>> {
        let deadline = Instant::now() + SAVE_TIMEOUT;
        let mut buffers = self.buffers.clone();
        loop {
            buffers.mark_unchanged();
            let pending = self.pending_saves().await?;
            if !pending.iter().any(&is_awaited) || Instant::now() >= deadline {
                return Ok(pending.into_iter().map(|save| save.path).collect());
            }
            // A reported save ends this wait early.
            tokio::time::timeout(SAVE_POLL, buffers.changed()).await.ok();
        }
    }

    pub async fn pending_saves(&self) -> Result<Vec<PendingSave>> {
        let (sender, pending) = tokio::sync::oneshot::channel();
        self.post(|project| project.find_saves_then(|_, saves| respond(sender, saves)));
        Ok(pending.await?)
    }
}
