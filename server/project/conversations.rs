//! The conversations that are open in a project: opening and closing them, and sending out their events.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::commands::recover_command;
use super::conditions::Condition;
use super::link::{blocking, respond};
use super::open::{Audience, OpenConversation};
use super::{Project, Responder, socket};
use crate::config::HookEvent;
use crate::conversation::{ChangeState, Conversation, OpenElsewhere, Store};
use crate::exec::Executor;
use crate::protocol::{ClientId, ConversationId, Envelope, Event, NoticeKind, Reply, Settings, Update};
use crate::review::StagedSnapshot;
use crate::services::Services;

impl Project {
    pub(super) fn open_conversation(&mut self, id: &ConversationId) -> Result<&mut OpenConversation> {
        self.conversations.get_mut(id).context("that conversation is no longer open.")
    }

    pub(super) fn conversation(&mut self, id: &ConversationId) -> Result<&mut Conversation> {
        Ok(&mut self.open_conversation(id)?.conversation)
    }

    pub(super) fn staged_snapshot(&self, conversation: &Conversation) -> StagedSnapshot {
        let proposal = conversation.state().proposal.clone();
        StagedSnapshot { base: self.snapshot(), proposal, blobs: conversation.blobs().clone() }
    }

    pub(super) fn open(
        &mut self,
        client: ClientId,
        saved: Option<ConversationId>,
        settings: Settings,
        with_transcript: bool,
        responder: Responder,
    ) {
        if let Some(id) = &saved
            && let Some(open) = self.conversations.get_mut(id)
        {
            open.audience.join(client, settings);
            return self.introduce(client, id.clone(), with_transcript, responder);
        }
        // A window that has crashed may still hold the conversation, and its successor wants it now.
        let may_claim = self.clients.host == Some(client) && settings.claims_conversations;
        let loading = load_or_claim(self.services.clone(), saved, settings.clone(), may_claim);
        self.link.spawn(loading, move |project, loaded| match loaded {
            Ok(conversation) => project.add(client, settings, conversation, with_transcript, responder),
            Err(error) => respond(responder, Err(error)),
        });
    }

    pub(super) fn add(
        &mut self,
        client: ClientId,
        settings: Settings,
        conversation: Conversation,
        with_transcript: bool,
        responder: Responder,
    ) {
        let id = conversation.id().clone();
        // The last og may have been killed during a write, and buffers may have gone since.
        let doubtful = [ChangeState::Applying, ChangeState::InBuffer, ChangeState::Discarded];
        let paths: Vec<_> =
            conversation.state().ledger.entries_in(&doubtful).map(|entry| entry.location.clone()).collect();
        let mut audience = Audience::default();
        audience.join(client, settings);
        let open = OpenConversation::new(conversation, audience, Executor::new(&self.services.inputs));
        let unsettled = open.unsettle();
        if let Some(host) = self.clients.host.filter(|host| *host != client) {
            self.clients.send(host, Update::Joined(Box::new(open.view(false))));
        }
        self.conversations.insert(id.clone(), open);
        self.introduce(client, id, with_transcript, responder);
        self.compare_then(paths, |_| drop(unsettled));
    }

    fn introduce(
        &mut self,
        client: ClientId,
        id: ConversationId,
        with_transcript: bool,
        responder: Responder,
    ) {
        let Some(open) = self.conversations.get(&id) else { return };
        self.clients.send(client, Update::Opened(Box::new(open.view(with_transcript))));
        let reply = Reply::Opened(id.clone());
        if open.turn.is_running() || self.apply_queue.has_work_of(&id) {
            return respond(responder, Ok(reply));
        }
        self.when(&id, Condition::Settled, |_| respond(responder, Ok(reply)));
    }

    /// Tells the conversation's user of an error in work that has no caller to fail to.
    pub(super) fn report(&mut self, id: &ConversationId, error: &anyhow::Error) {
        if let Ok(conversation) = self.conversation(id) {
            conversation.emit(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
    }

    pub(super) fn send_events(&mut self, id: &ConversationId) {
        let is_idle = self.is_idle(id);
        let Some(open) = self.conversations.get_mut(id) else { return };
        if is_idle && open.audience.take_owed_idle() {
            open.conversation.emit(Event::Idle);
        }
        for event in open.conversation.take_events() {
            self.broadcast(id, || Update::Event(Envelope { event: event.clone(), conversation: id.clone() }));
        }
    }

    /// Sends an update to each client that hears of this conversation.
    pub(super) fn broadcast(&self, id: &ConversationId, update: impl Fn() -> Update) {
        let Some(open) = self.conversations.get(id) else { return };
        let host = self.clients.host.filter(|host| !open.audience.clients().any(|client| client == *host));
        for client in open.audience.clients().chain(host) {
            self.clients.send(client, update());
        }
    }

    pub(super) fn close_if_unneeded(&mut self, id: &ConversationId) {
        let is_idle = self.is_idle(id);
        let Some(open) = self.conversations.get_mut(id) else { return };
        if !is_idle {
            return;
        }
        // A terminal that has gone leaves its work to the editor.
        let is_needed = !open.audience.is_empty() || open.conversation.has_offered_hunks();
        if is_needed && !open.audience.is_left() {
            if !open.audience.is_shown()
                && open.executor().has_run()
                && !open.status().has_jobs
                && !open.conversation.state().checks.is_busy()
            {
                open.end_processes();
            }
            return;
        }
        open.end_processes();
        let saves = open.conversation.pending_saves();
        // The next command of any conversation must still have this one's unsaved edits saved.
        let snapshot = self.snapshot();
        for save in saves {
            let text = if save.has_user_changes { None } else { snapshot.buffer(&save.path) };
            self.left_unsaved.insert(save.path, text.map(|buffer| buffer.now().clone()));
        }
        self.broadcast(id, || Update::Closed(id.clone()));
        self.conversations.remove(id);
        self.waiters.forget(id);
    }
}

async fn load_or_claim(
    services: Arc<Services>,
    saved: Option<ConversationId>,
    settings: Settings,
    may_claim: bool,
) -> Result<Conversation> {
    let attempt = || {
        let (services, saved, settings) = (Arc::clone(&services), saved.clone(), settings.clone());
        blocking(move || load(&services, saved, settings))
    };
    match (attempt().await, &saved) {
        (Err(error), Some(id)) if may_claim && error.is::<OpenElsewhere>() => {
            socket::claim(&services.dirs, services.workspace.root(), id).await;
            attempt().await
        }
        (loaded, _) => loaded,
    }
}

/// Begins a conversation, or reads a saved one and repairs what a kill left unfinished.
pub(super) fn load(
    services: &Services,
    saved: Option<ConversationId>,
    settings: Settings,
) -> Result<Conversation> {
    let config = services.config(&settings.overrides)?;
    let store = Store::new(&config.session_dir, services.workspace.root());
    let Some(id) = saved else { return Ok(Conversation::new(&store, settings)) };
    let has_prompt_guard = config.hooks.has(HookEvent::UserPromptSubmit);
    let mut conversation = Conversation::resume(&store, id, settings, has_prompt_guard)?;
    for entry in conversation.state().ledger.entries_in(&[ChangeState::Applying]) {
        services.workspace.disk.remove_leftover(entry.edit.path());
    }
    recover_command(&mut conversation, services);
    Ok(conversation)
}
