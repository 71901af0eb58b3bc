//! What a project does with each request from a client.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join_all;

use super::apply_queue::AcceptedBy;
use super::conditions::Condition;
use super::link::respond;
use super::{Project, Responder};
use crate::exec::Executor;
use crate::message::Prompt;
use crate::protocol::{ClientId, ConversationId, Decision, Reply, Request, SettingChange, Update};

/// How long turns get to end their commands and log their state.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Shutdown {
    responder: Responder,
    is_overdue: bool,
}

impl Project {
    pub(super) fn on_request(&mut self, client: ClientId, request: Request, responder: Responder) {
        let done = |()| Reply::Done;
        if let Request::Prompt(id, _)
        | Request::Decide(id, _)
        | Request::Undo(id, _)
        | Request::Redo(id)
        | Request::Check(id, _)
        | Request::Rewind { conversation: id, .. } = &request
            && let Err(error) = self.hand_to(client, id)
        {
            return respond(responder, Err(error));
        }
        let reply = match request {
            Request::Decide(id, decision) => self.decide(&id, decision).map(done),
            Request::Cancel(id) => self.cancel(&id).map(done),
            Request::Interrupt(id) => self.open_conversation(&id).map(|open| open.interrupt()).map(done),
            Request::Hide(id) => {
                self.open_conversation(&id).map(|open| open.audience.set_showing(client, false)).map(done)
            }
            Request::Undo(id, seq) => self.undo(&id, seq).map(done),
            Request::Redo(id) => self.redo(&id).map(done),
            Request::RemoveCheck(id, name) => self.remove_check(&id, &name).map(done),
            Request::CheckOutput(id, name) => self.check_output(&id, name.as_deref()).map(Reply::CheckOutput),
            Request::ShowChanges(id) => self.show_changes(&id, None).map(done),
            Request::Configure(id, change) => self.configure(client, &id, change).map(done),
            Request::Leave(id) => self.leave(client, &id).map(done),
            Request::Rewind { conversation, turn, files } => {
                self.rewind(&conversation, turn, files).map(Reply::Turn)
            }
            Request::Listen => self.listen(client).map(done),
            Request::ListenForClaims => self.listen_for_claims().map(done),
            Request::Status(id) => self.open_conversation(&id).map(|open| Reply::Status(open.status())),
            Request::NextPause(id) => self.report_next_pause(client, id).map(done),
            Request::Document(path, change) => {
                self.on_document_change(client, path, change);
                Ok(Reply::Done)
            }
            Request::Diagnostics(path, errors) => {
                self.diagnostics.report(path, errors);
                Ok(Reply::Done)
            }
            Request::Answer(id, answer) => {
                self.clients.answer(id, answer);
                Ok(Reply::Done)
            }

            // The rest may be answered later.
            Request::Prompt(id, input) => return self.take_input(client, id, input, responder),
            Request::Check(id, command) => {
                return self
                    .check(&id, command.as_deref(), move |queued| respond(responder, queued.map(done)));
            }
            Request::View(id) => {
                return self.verify_checks(&id.clone(), move |project| {
                    respond(
                        responder,
                        project.open_conversation(&id).map(|open| Reply::View(Box::new(open.view(true)))),
                    );
                });
            }
            Request::Fork(id, before) => return self.fork(client, id, before, responder),
            Request::Release(id) => return self.release(&id, responder),
            Request::AwaitChecks(id) => {
                return self.when(&id, Condition::ChecksEnded, |_| respond(responder, Ok(Reply::Done)));
            }
            Request::Settle(id) => {
                return self.when(&id, Condition::Settled, |_| respond(responder, Ok(Reply::Done)));
            }
            Request::Revert { conversation, batch, hunks } => {
                return self.revert(conversation, Some(batch), hunks, responder);
            }
            Request::Open { saved, settings, with_transcript } => {
                return self.open(client, saved, settings, with_transcript, responder);
            }
            Request::HunksIn(id, path) => return self.hunks_in(&id, path, responder),
            Request::Preview(id, hunks) => return self.preview(&id, hunks, responder),
            Request::Changes(id, overrides) => return self.changes(id, overrides, responder),
            Request::Query(query, overrides) => return self.query(query, overrides, responder),
            Request::ShutDown => return self.begin_shutdown(responder),
        };
        respond(responder, reply);
    }

    /// What this client starts in the conversation runs under its settings.
    fn hand_to(&mut self, client: ClientId, id: &ConversationId) -> Result<()> {
        // A rewind replaces the inbox and the proposal, and would lose what came meanwhile.
        ensure!(!self.apply_queue.has_rewind_of(id), "a rewind is under way. Try again in a moment.");
        let open = self.open_conversation(id)?;
        open.audience.set_showing(client, true);
        if !open.turn.is_running()
            && let Some(settings) = open.audience.settings(client)
        {
            open.conversation.adopt(settings);
        }
        Ok(())
    }

    fn report_next_pause(&mut self, client: ClientId, id: ConversationId) -> Result<()> {
        self.open_conversation(&id)?;
        self.when(&id.clone(), Condition::Paused, move |project| {
            project.send_events(&id);
            if let Some(open) = project.conversations.get(&id) {
                project.clients.send(client, Update::Paused(id, open.status()));
            }
        });
        Ok(())
    }

    pub(super) fn prompt(&mut self, id: &ConversationId, prompt: Prompt) -> Result<()> {
        ensure!(!prompt.text.is_empty(), "say what you would like after the command.");
        ensure!(!self.apply_queue.has_rewind_of(id), "a rewind is under way. Try again in a moment.");
        // The index catches up while the model and other programs are being reached.
        self.services.index.refresh();
        let open = self.open_conversation(id)?;
        ensure!(
            !prompt.is_quick || !open.turn.is_running(),
            "a turn is running. Wait for its end, or make the quick edit in a new conversation."
        );
        ensure!(
            prompt.attempts.is_none() || !open.turn.is_running(),
            "a turn is running. Wait for its end, or make the attempts in a new conversation."
        );
        open.drop_undo_question();
        open.conversation.queue_prompt(prompt)
    }

    pub(super) fn decide(&mut self, id: &ConversationId, decision: Decision) -> Result<()> {
        let open = self.open_conversation(id)?;
        let is_on_edits = open.conversation.is_about_edits(&decision);
        let accepted = open.conversation.decide(decision.clone())?;
        open.has_new_decisions |= is_on_edits;
        open.audience.owe_idle();
        self.take_undo_answer(id, &decision);
        self.apply_queue.push_hunks(id, accepted, AcceptedBy::User);
        Ok(())
    }

    fn cancel(&mut self, id: &ConversationId) -> Result<()> {
        self.open_conversation(id)?.cancel();
        Ok(())
    }

    fn leave(&mut self, client: ClientId, id: &ConversationId) -> Result<()> {
        let open = self.open_conversation(id)?;
        if open.audience.leave(client) {
            open.checker.is_awaited = false;
            open.cancel();
        }
        Ok(())
    }

    fn configure(&mut self, client: ClientId, id: &ConversationId, change: SettingChange) -> Result<()> {
        let open = self.open_conversation(id)?;
        let clients = open.audience.settings(client);
        match change {
            SettingChange::Model(model) => {
                open.conversation.settings.overrides.model = Some(model);
                open.turn.note_new_model();
            }
            SettingChange::Mode(mode) => open.conversation.set_mode(mode)?,
            SettingChange::Approve(approve) => {
                for settings in clients.into_iter().chain([&mut open.conversation.settings]) {
                    settings.overrides.approve = Some(approve);
                    settings.accepts_later_edits = false;
                }
            }
            SettingChange::AcceptLaterEdits => {
                for settings in clients.into_iter().chain([&mut open.conversation.settings]) {
                    settings.accepts_later_edits = true;
                }
            }
        }
        Ok(())
    }

    fn begin_shutdown(&mut self, responder: Responder) {
        for open in self.conversations.values_mut() {
            open.interrupt();
        }
        self.listener = None;
        self.shutdown = Some(Shutdown { responder, is_overdue: false });
        self.link.after(SHUTDOWN_LIMIT, |project| {
            if let Some(shutdown) = &mut project.shutdown {
                shutdown.is_overdue = true;
            }
        });
    }

    pub(super) fn is_ready_to_end(&self) -> bool {
        let Some(shutdown) = &self.shutdown else { return false };
        shutdown.is_overdue || self.conversations.keys().all(|id| self.is_idle(id))
    }

    /// Releases the logs and the backup, and ends the jobs, drafts, plugins and servers.
    pub(super) async fn end(mut self) {
        let shutdown = self.shutdown.take();
        let services = self.services.clone();
        let executors: Vec<_> = self.conversations.values().map(|open| open.executor().clone()).collect();
        drop(self);
        tokio::join!(services.shut_down(), join_all(executors.into_iter().map(Executor::close)));
        if let Some(shutdown) = shutdown {
            respond(shutdown.responder, Ok(Reply::Done));
        }
    }
}
