//! The conversations that are open in a project: opening and closing them, and waiting on them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::commands::recover_command;
use super::diagnostics::DiagnosticBaseline;
use super::jobs::{blocking, respond};
use super::placement::PlacementJob;
use super::turns::RunningTurn;
use super::undo::UndoQuestion;
use super::{Continuation, Project, Responder, socket};
use crate::agent::{self, TurnMemory};
use crate::conversation::{ChangeState, Conversation, OpenElsewhere, Store, UndoPlan};
use crate::executor::Executor;
use crate::protocol::{
    ApprovalId, ClientId, ConversationId, ConversationState, ConversationStatus, ConversationView, Decision,
    Envelope, Event, NoticeKind, Reply, Settings, Update,
};
use crate::review::{HunkPhase, HunkSet, StagedSnapshot};
use crate::services::Services;
use crate::workspace::RelPath;

/// A conversation, with the work that is in flight for it.
pub(super) struct OpenConversation {
    pub conversation: Conversation,
    /// The clients that have opened it, each with the settings for the turns that it starts.
    pub clients: BTreeMap<ClientId, Settings>,
    /// Its last client has gone on to another conversation, so it is closed once nothing needs it.
    pub is_left: bool,
    /// Another window waits for it to be closed.
    pub claims: Vec<Responder>,
    /// The user has not been told that the running turn needs them, or has ended.
    pub owes_notification: bool,
    pub turn: Option<RunningTurn>,
    /// With the turn while one runs.
    pub memory: TurnMemory,
    pub executor: Arc<Executor>,
    /// The next turn must connect to its model anew.
    pub has_new_model: bool,
    pub placement: Option<PlacementJob>,
    /// Files whose text has changed under offered hunks. Nothing waits for these to be placed.
    pub moved: BTreeSet<RelPath>,
    /// Some text has changed, so the checks must be compared with the files again.
    pub has_new_text: bool,
    /// Files whose hunks are to be placed once the apply queue has let go of them.
    pub held: BTreeSet<RelPath>,
    pub diagnostic_baseline: DiagnosticBaseline,
    /// Where the answer to each open question goes.
    pub askers: HashMap<ApprovalId, agent::Reply<Option<Decision>>>,
    pub undo_question: Option<UndoQuestion>,
    /// What the user has said yes to. The undo asks again if its plan is another by then.
    pub confirmed_undo: Option<Vec<UndoPlan>>,
    /// How many jobs of other kinds must end before it is settled.
    pub jobs: usize,
    /// How often accepted hunks could not be applied.
    pub failed_applies: usize,
    /// Something has happened since the last `idle` event.
    pub is_active: bool,
    waiters: Vec<(Condition, Continuation)>,
}

pub(super) enum Condition {
    /// Nothing is being applied, and clients know where every offered hunk is.
    Settled,
    /// It is settled, and nothing more will happen until the user acts.
    Paused,
    /// It is settled, and these hunks are decided or the user has said something instead.
    Reviewed(HunkSet),
    /// No edit to these files is on its way, or else the turn was cancelled.
    FilesFree(Vec<RelPath>),
    /// Language servers have had their say on the files with accepted edits.
    DiagnosticsReported,
}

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
            open.clients.insert(client, settings);
            open.is_left = false;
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
        let unsettled = [ChangeState::Applying, ChangeState::InBuffer, ChangeState::Discarded];
        let paths: Vec<_> =
            conversation.state().ledger.entries_in(&unsettled).map(|entry| entry.location.clone()).collect();
        let open = OpenConversation {
            conversation,
            clients: BTreeMap::from([(client, settings)]),
            is_left: false,
            claims: Vec::new(),
            owes_notification: false,
            turn: None,
            memory: TurnMemory::default(),
            executor: Arc::default(),
            has_new_model: false,
            has_new_text: false,
            placement: None,
            moved: BTreeSet::new(),
            held: BTreeSet::new(),
            diagnostic_baseline: DiagnosticBaseline::default(),
            askers: HashMap::new(),
            undo_question: None,
            confirmed_undo: None,
            jobs: 1,
            failed_applies: 0,
            is_active: false,
            waiters: Vec::new(),
        };
        if let Some(host) = self.clients.host.filter(|host| *host != client) {
            self.clients.send(host, Update::Joined(Box::new(open.view(false))));
        }
        self.conversations.insert(id.clone(), open);
        self.introduce(client, id.clone(), with_transcript, responder);
        self.check_then(paths, move |project| project.end_job(&id));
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
        if open.turn.is_some() || self.apply_queue.has_jobs_of(&id) {
            return respond(responder, Ok(reply));
        }
        self.when(&id, Condition::Settled, |_| respond(responder, Ok(reply)));
    }

    pub(super) fn end_job(&mut self, id: &ConversationId) {
        if let Some(open) = self.conversations.get_mut(id) {
            open.jobs = open.jobs.saturating_sub(1);
        }
    }

    /// Tells the conversation's user of an error in work that has no caller to fail to.
    pub(super) fn report(&mut self, id: &ConversationId, error: &anyhow::Error) {
        if let Ok(conversation) = self.conversation(id) {
            conversation.emit(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
    }

    /// Runs `then` as soon as the condition holds, which may be right after this input.
    pub(super) fn when(
        &mut self,
        id: &ConversationId,
        condition: Condition,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        if let Some(open) = self.conversations.get_mut(id) {
            open.waiters.push((condition, Box::new(then)));
        }
    }

    /// Gives whether there was one whose condition holds.
    pub(super) fn resume_next_waiter(&mut self, id: &ConversationId) -> bool {
        let is_settled = self.is_settled(id);
        let Some(open) = self.conversations.get_mut(id) else { return false };
        if is_settled {
            open.conversation.release_actions();
        }
        for (approval, decision) in open.conversation.take_answers() {
            if let Some(asker) = open.askers.remove(&approval) {
                respond(asker, decision);
            }
        }
        let open = &self.conversations[id];
        let Some(index) =
            open.waiters.iter().position(|(condition, _)| self.holds(condition, open, is_settled))
        else {
            return false;
        };
        let Some(open) = self.conversations.get_mut(id) else { return false };
        let (_, then) = open.waiters.remove(index);
        then(self);
        true
    }

    fn holds(&self, condition: &Condition, open: &OpenConversation, is_settled: bool) -> bool {
        let conversation = &open.conversation;
        let is_turn_over = open.turn.as_ref().is_none_or(RunningTurn::is_cancelled);
        match condition {
            Condition::Settled => is_settled,
            Condition::Paused if !is_settled => false,
            Condition::Paused if open.turn.is_none() => !conversation.state().needs_answer(),
            Condition::Paused => {
                let is_under_review = open.waiters.iter().any(|(other, _)| {
                    matches!(other, Condition::Reviewed(_)) && !self.holds(other, open, is_settled)
                });
                !is_turn_over && (is_under_review || conversation.waits_for_user())
            }
            Condition::Reviewed(hunks) => {
                let may_go_on = || {
                    conversation.state().needs_answer()
                        || conversation.among(hunks, HunkPhase::Offered).is_empty()
                };
                is_turn_over || (is_settled && may_go_on())
            }
            Condition::FilesFree(paths) => {
                is_turn_over || !paths.iter().any(|path| self.apply_queue.holds(path))
            }
            Condition::DiagnosticsReported => is_turn_over || self.diagnostics_deadline(open).is_none(),
        }
    }

    pub(super) fn is_settled(&self, id: &ConversationId) -> bool {
        self.conversations.get(id).is_some_and(|open| {
            let is_placing = open.conversation.needs_placing()
                || !open.held.is_empty()
                || open.placement.as_ref().is_some_and(|job| job.is_awaited);
            open.jobs == 0 && !is_placing && !self.apply_queue.has_jobs_of(id)
        })
    }

    pub(super) fn is_idle(&self, id: &ConversationId) -> bool {
        self.is_settled(id) && self.conversations.get(id).is_some_and(|open| open.turn.is_none())
    }

    pub(super) fn send_events(&mut self, id: &ConversationId) {
        let is_idle = self.is_idle(id);
        let Some(open) = self.conversations.get_mut(id) else { return };
        if is_idle && std::mem::take(&mut open.is_active) {
            open.conversation.emit(Event::Idle);
        }
        for event in open.conversation.take_events() {
            self.broadcast(id, || Update::Event(Envelope { event: event.clone(), conversation: id.clone() }));
        }
    }

    /// Sends an update to each client that hears of this conversation.
    pub(super) fn broadcast(&self, id: &ConversationId, update: impl Fn() -> Update) {
        let Some(open) = self.conversations.get(id) else { return };
        let host = self.clients.host.filter(|host| !open.clients.contains_key(host));
        for client in open.clients.keys().copied().chain(host) {
            self.clients.send(client, update());
        }
    }

    pub(super) fn state_of(&self, id: &ConversationId) -> ConversationState {
        let Some(open) = self.conversations.get(id) else { return ConversationState::Idle };
        let is_paused = self.holds(&Condition::Paused, open, self.is_settled(id));
        match &open.turn {
            _ if open.conversation.waits_for_user() => ConversationState::Waiting,
            Some(_) if is_paused => ConversationState::Waiting,
            Some(_) => ConversationState::Running,
            None => ConversationState::Idle,
        }
    }

    pub(super) fn close_if_unneeded(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get(id) else { return };
        // A terminal that has gone leaves its work to the editor.
        let is_unneeded = open.is_left || (open.clients.is_empty() && !open.conversation.has_offered_hunks());
        if !is_unneeded || !self.is_idle(id) {
            return;
        }
        // The next command of any conversation must still have this one's unsaved edits saved.
        let snapshot = self.snapshot();
        for save in open.conversation.pending_saves() {
            let text = if save.has_user_changes { None } else { snapshot.buffer(&save.path) };
            self.left_unsaved.insert(save.path, text.map(|buffer| buffer.now().clone()));
        }
        self.broadcast(id, || Update::Closed(id.clone()));
        if let Some(OpenConversation { conversation, executor, claims, .. }) = self.conversations.remove(id) {
            drop(conversation);
            for claim in claims {
                respond(claim, Ok(Reply::Done));
            }
            tokio::spawn(executor.close());
        }
    }
}

impl OpenConversation {
    pub fn view(&self, with_transcript: bool) -> ConversationView {
        ConversationView { status: self.status(), ..self.conversation.view(with_transcript) }
    }

    pub fn status(&self) -> ConversationStatus {
        let has_jobs = self.executor.jobs.all().iter().any(|job| job.process.exit().is_none());
        ConversationStatus { has_jobs, ..self.conversation.status() }
    }

    pub fn cancel(&mut self) {
        if let Some(turn) = &self.turn {
            turn.cancel();
        }
        self.conversation.cancel();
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
    let mut conversation = Conversation::resume(&store, id, settings)?;
    for entry in conversation.state().ledger.entries_in(&[ChangeState::Applying]) {
        services.workspace.disk.remove_leftover(entry.edit.path());
    }
    recover_command(&mut conversation, services);
    Ok(conversation)
}
