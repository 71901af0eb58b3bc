//! What a project does with each request from a client.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join_all;

use super::apply::AcceptedBy;
use super::conversations::Condition;
use super::jobs::respond;
use super::{Project, Responder};
use crate::agent::Task;
use crate::executor::Executor;
use crate::message::Prompt;
use crate::protocol::{ClientId, ConversationId, Decision, Reply, Request, SettingChange, Update};
use crate::shell::effects;

/// How long turns get to end their commands and log their state.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(1);

pub(super) struct Shutdown {
    responder: Responder,
    is_overdue: bool,
}

impl Project {
    pub(super) fn on_request(&mut self, client: ClientId, request: Request, responder: Responder) {
        let done = |()| Reply::Done;
        let reply = match request {
            Request::Decide(id, decision) => self.decide(&id, decision).map(done),
            Request::Cancel(id) => self.cancel(&id).map(done),
            Request::Undo(id, seq) => self.undo(&id, seq).map(done),
            Request::Redo(id) => self.redo(&id).map(done),
            Request::Check(id) => self.check(&id).map(done),
            Request::ShowChanges(id) => self.show_changes(&id, None).map(done),
            Request::Configure(id, change) => self.configure(&id, change).map(done),
            Request::Leave(id) => self.leave(&id).map(done),
            Request::View(id) => {
                self.conversation(&id).map(|conversation| Reply::View(conversation.view(true)))
            }
            Request::Status(id) => self.status(&id),
            Request::NextPause(id) => self.report_next_pause(id).map(done),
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
            Request::Prompt(id, input) => return self.take_input(id, input, responder),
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

    fn status(&mut self, id: &ConversationId) -> Result<Reply> {
        Ok(Reply::Status(self.conversation(id)?.status()))
    }

    fn report_next_pause(&mut self, id: ConversationId) -> Result<()> {
        self.open_conversation(&id)?;
        self.when(&id.clone(), Condition::Paused, move |project| {
            project.send_events(&id);
            if let Some(open) = project.conversations.get(&id) {
                project.clients.send(open.client, Update::Paused(id, open.conversation.status()));
            }
        });
        Ok(())
    }

    pub(super) fn prompt(&mut self, id: &ConversationId, prompt: Prompt) -> Result<()> {
        // The index catches up while the model and other programs are being reached.
        self.services.index.refresh();
        let open = self.open_conversation(id)?;
        open.drop_undo_question();
        open.conversation.queue_prompt(prompt)
    }

    pub(super) fn check(&mut self, id: &ConversationId) -> Result<()> {
        let open = self.open_conversation(id)?;
        ensure!(open.turn.is_none(), "a turn is running. Run the checks again once it has ended.");
        let checks = open.conversation.state().checks.to_run_again(effects::is_known_reader);
        ensure!(
            !checks.is_empty(),
            "there are no checks, since no command has run in the draft for this proposal."
        );
        self.start_turn(id, Task::Check(checks))
    }

    pub(super) fn decide(&mut self, id: &ConversationId, decision: Decision) -> Result<()> {
        let open = self.open_conversation(id)?;
        let accepted = open.conversation.decide(decision.clone())?;
        open.is_active = true;
        self.take_undo_answer(id, &decision);
        self.apply_queue.push_hunks(id, accepted, AcceptedBy::User);
        Ok(())
    }

    fn cancel(&mut self, id: &ConversationId) -> Result<()> {
        let open = self.open_conversation(id)?;
        if let Some(turn) = &open.turn {
            turn.cancel();
        }
        open.conversation.cancel();
        Ok(())
    }

    fn leave(&mut self, id: &ConversationId) -> Result<()> {
        self.open_conversation(id)?.is_left = true;
        self.cancel(id)
    }

    fn configure(&mut self, id: &ConversationId, change: SettingChange) -> Result<()> {
        let open = self.open_conversation(id)?;
        match change {
            SettingChange::Model(model) => {
                open.conversation.settings.overrides.model = Some(model);
                open.has_new_model = true;
            }
            SettingChange::Approve(approve) => {
                open.conversation.settings.overrides.approve = Some(approve);
                open.conversation.settings.accepts_later_edits = false;
            }
            SettingChange::Mode(mode) => open.conversation.settings.mode = mode,
            SettingChange::AcceptLaterEdits => open.conversation.settings.accepts_later_edits = true,
        }
        Ok(())
    }

    fn begin_shutdown(&mut self, responder: Responder) {
        for open in self.conversations.values_mut() {
            if let Some(turn) = &open.turn {
                turn.cancel();
            }
            open.conversation.cancel();
        }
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
        let executors: Vec<_> = self.conversations.values().map(|open| open.executor.clone()).collect();
        drop(self);
        tokio::join!(services.shut_down(), join_all(executors.into_iter().map(Executor::close)));
        if let Some(shutdown) = shutdown {
            respond(shutdown.responder, Ok(Reply::Done));
        }
    }
}
