//! Starts and ends turns, and answers what a running turn asks of its project.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::apply_queue::AcceptedBy;
use super::checks::has_new_work;
use super::conditions::Condition;
use super::link::{respond, sync_log};
use super::{Input, Project, queries};
use crate::agent::{
    self, HistoryChange, OfferedEdits, Question, Recap, Reply, Task, TurnContext, TurnHistory, TurnMemory,
    TurnOutcome, TurnRequest,
};
use crate::config::HookEvent;
use crate::conversation::{Conversation, Progress, Record};
use crate::message::Message;
use crate::policy::EditRuling;
use crate::protocol::{
    ApprovalKind, ConversationId, Decision, Ending, Event, Interactivity, ItemKind, Mode, NoticeKind, TurnId,
};
use crate::review::{HunkOutcome, HunkPhase, Outdated, Staging};
use crate::workspace::RelPath;

impl Project {
    /// Has the model answer what the user has said, unless a running turn will.
    pub(super) fn start_turn_if_needed(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get(id) else { return };
        let is_held = self.shutdown.is_some() || self.apply_queue.has_rewind_of(id);
        if open.turn.is_running() || !open.conversation.state().needs_answer() || is_held {
            return;
        }
        // Clients count a turn as running from its prompt on, so one that cannot start must still end.
        let has_prompt_guard = self.may_have_prompt_guard();
        if let Err(error) = self.start_turn(id, Task::Answer)
            && let Ok(open) = self.open_conversation(id)
        {
            if has_prompt_guard {
                open.conversation.withdraw_unguarded_prompts();
            }
            let TurnOutcome { reason, error, remedy } = TurnOutcome::failed(error);
            open.conversation.end_turn(reason, error, remedy, true);
            open.audience.owe_idle();
        }
    }

    pub(super) fn start_turn(&mut self, id: &ConversationId, task: Task) -> Result<()> {
        let link = self.link.clone();
        let is_in_editor = self.clients.host.is_some();
        let open = self.open_conversation(id)?;
        open.drop_undo_question();
        let turn = open.conversation.start_turn()?;
        let (cancel, mut memory) = open.turn.start(turn, matches!(task, Task::Answer));
        memory.follow_history(open.conversation.state().history.version());
        open.audience.owe_idle();
        open.audience.set_owes_notification(true);
        let is_install = matches!(task, Task::Install(_));
        let conversation = id.clone();
        let context = TurnContext {
            conversation: id.clone(),
            turn,
            settings: open.conversation.settings.clone(),
            services: Arc::clone(&link.services),
            executor: Arc::clone(open.executor()),
            known_runs: Arc::clone(&open.conversation.known_runs),
            cancel,
            asking: Arc::default(),
            send: Box::new(move |request| {
                link.send(Input::Turn(conversation.clone(), turn, Box::new(request)))
            }),
        };
        let running = async move {
            if is_in_editor {
                queries::remember_editor_conversation(&context.services, &context.conversation);
            }
            Ok((agent::run_turn(task, &context, &mut memory).await, memory))
        };
        let id = id.clone();
        self.link.spawn(running, move |project, ended| {
            let (outcome, memory) =
                ended.unwrap_or_else(|panic| (TurnOutcome::failed(panic), TurnMemory::default()));
            project.end_turn(&id, outcome, memory);
            if is_install && let Ok(conversation) = project.conversation(&id) {
                conversation.queue_checks(Progress::Due, |entry| entry.result.is_some());
            }
        });
        Ok(())
    }

    fn end_turn(&mut self, id: &ConversationId, outcome: TurnOutcome, memory: TurnMemory) {
        // A turn that ends without giving the lease back must not keep it.
        self.end_command(id, None);
        self.saves.typed.clear();
        self.announce_servers(id);
        let has_prompt_guard = self.may_have_prompt_guard();
        let Some(open) = self.conversations.get_mut(id) else { return };
        let Some(turn) = open.turn.end(memory) else { return };
        open.checker.is_awaited = false;
        log::info!("turn: ended, {:?}", outcome.reason);
        open.audience.set_owes_notification(!turn.is_cancelled());
        open.diagnostic_baseline.forget_before(turn.started);
        let outcome = if turn.is_cancelled() { TurnOutcome::cancelled() } else { outcome };
        let has_delivered =
            open.conversation.state().open_turn.as_ref().is_some_and(|open| open.has_delivered);
        let has_failed_early = outcome.reason == Ending::Failed && turn.is_answer && !has_delivered;
        if has_prompt_guard && (turn.is_interrupted || has_failed_early) {
            open.conversation.withdraw_unguarded_prompts();
        }
        // An install is offered only between turns.
        open.has_new_decisions |= open.executor().has_unoffered_installs();
        if turn.is_interrupted {
            open.conversation.end_interrupted_turn();
        } else {
            open.conversation.end_turn(outcome.reason, outcome.error, outcome.remedy, turn.is_answer);
            if turn.is_answer
                && !turn.is_cancelled()
                && has_new_work(&open.conversation)
                && open.conversation.settings.mode != Mode::Plan
            {
                // A run that the user has stopped waiting for goes on.
                open.conversation
                    .queue_checks(Progress::Due, |entry| !entry.check.is_projects() && !entry.is_queued());
            }
        }
        let sync = open.conversation.log_sync();
        self.spawn_for(id, sync_log(sync), |_, _| {});
    }

    fn may_have_prompt_guard(&self) -> bool {
        self.link.services.last_config().is_none_or(|config| config.hooks.has(HookEvent::UserPromptSubmit))
    }

    pub(super) fn on_turn_request(&mut self, id: ConversationId, turn: TurnId, request: TurnRequest) {
        let Some(open) = self.conversations.get_mut(&id).filter(|open| open.turn.runs(turn)) else { return };
        let is_cancelled = open.turn.is_over();
        let conversation = &mut open.conversation;
        match request {
            TurnRequest::Emit(event) => conversation.emit(event),
            TurnRequest::EmitOnce(kind, text) => conversation.emit_once(kind, text),
            TurnRequest::Notify(kind, text) => conversation.notify(kind, text),
            TurnRequest::CommandEnded(findings) => self.take_findings(&id, findings),
            TurnRequest::AwaitChecks(configured, allowed, reply) => {
                self.await_checks(id, configured, &allowed, reply)
            }
            TurnRequest::Checks(configured, reply) => {
                conversation.set_project_checks(configured);
                let checks = conversation.state().checks.all().iter();
                respond(reply, checks.map(|entry| (entry.check.clone(), entry.result.clone())).collect());
            }
            TurnRequest::Attempts(attempts) => conversation.set_attempts(attempts),
            TurnRequest::Charge(charge) => conversation.add_charge(charge),
            TurnRequest::Spent(reply) => respond(reply, conversation.state().costs.turn),
            TurnRequest::History(reply) => {
                let state = conversation.state();
                respond(
                    reply,
                    TurnHistory { prefix: state.prefix.clone(), messages: state.history.messages().clone() },
                );
            }
            TurnRequest::Change(change, reply) => {
                respond(reply, change_history(conversation, change, is_cancelled))
            }
            TurnRequest::Inbox(reply) => {
                respond(
                    reply,
                    conversation.state().inbox.iter().map(|queued| queued.message.clone()).collect(),
                );
            }
            TurnRequest::Recap(reply) => respond(reply, recap(conversation)),
            TurnRequest::NeedsAnswer(reply) => respond(reply, conversation.state().needs_answer()),
            TurnRequest::HasNoteWith(text, reply) => respond(reply, conversation.has_note_with(&text)),
            TurnRequest::Snapshot(reply) => {
                let conversation = &self.conversations[&id].conversation;
                respond(
                    reply,
                    (self.staged_snapshot(conversation), conversation.state().read_versions.clone()),
                );
            }
            TurnRequest::SyncLog(reply) => {
                let sync = conversation.log_sync();
                self.link.spawn(sync_log(sync), |_, _| respond(reply, ()));
            }
            TurnRequest::Pull(paths, reply) => self.pull_then(&id, paths, |_| respond(reply, ())),
            TurnRequest::ReportNewDiagnostics(reply) => self.report_new_diagnostics(id, reply),
            TurnRequest::SettleOldHunks(reply) => self.settle_old_hunks(id, reply),
            TurnRequest::Stage(staging, reply) => self.stage(id, staging, reply),
            TurnRequest::OfferEdits(ruling, reply) => self.offer_edits(id, ruling, reply),
            TurnRequest::WaitForReview(hunks, reply) => {
                self.when(&id, Condition::Reviewed(hunks), |_| respond(reply, ()))
            }
            TurnRequest::Ask(_, reply) if is_cancelled => respond(reply, None),
            TurnRequest::Ask(question, reply) => self.ask(id, question, reply),
            TurnRequest::SaveEdits(typing_too, reply) => self.save_edits(id, typing_too, reply),
            TurnRequest::BeginCommand(reply) => self.command_lease.request(id, reply),
            TurnRequest::EndCommand(reply) => self.end_command(&id, Some(reply)),
        }
    }

    fn settle_old_hunks(&mut self, id: ConversationId, reply: Reply<()>) {
        let Ok(conversation) = self.conversation(&id) else { return };
        let paths = conversation.watched_paths().cloned().collect();
        self.pull_then(&id.clone(), paths, move |project| {
            let Ok(conversation) = project.conversation(&id) else { return };
            conversation.place_all();
            project.when(&id.clone(), Condition::Settled, move |project| {
                if let Ok(conversation) = project.conversation(&id) {
                    conversation.settle_old_hunks();
                    respond(reply, ());
                }
            });
        });
    }

    /// A file's new hunks wait for the accepted ones that are on their way into it.
    fn stage(&mut self, id: ConversationId, staging: Staging, reply: Reply<Result<Result<(), Outdated>>>) {
        let paths = staging.files.keys().cloned().collect();
        self.when(&id.clone(), Condition::FilesFree(paths), move |project| {
            let Some(open) = project.conversations.get_mut(&id) else { return };
            if open.turn.is_over() {
                return respond(reply, Ok(Err(Outdated)));
            }
            let is_current = |path: &_| project.documents.is_current(path, staging.buffers.get(path));
            respond(reply, open.conversation.stage(&staging, is_current));
        });
    }

    fn offer_edits(&mut self, id: ConversationId, ruling: EditRuling, reply: Reply<OfferedEdits>) {
        let Some(open) = self.conversations.get_mut(&id) else { return };
        let conversation = &mut open.conversation;
        let is_alone = conversation.settings.interactivity == Interactivity::Nobody;
        // The user may have said "always" since the turn began.
        let is_always = ruling == EditRuling::Ask && conversation.settings.accepts_later_edits;
        let ruling = if is_always { EditRuling::ApplyAndShow } else { ruling };
        let mut hunks = conversation.offer_staged();
        if matches!(ruling, EditRuling::Apply | EditRuling::ApplyAndShow) {
            if is_alone {
                // Nobody else will ever decide those that an earlier run left pending.
                hunks = conversation.offered();
            }
            // The model must not choose its own judge, nor change its guards.
            let config = self.services.last_config();
            let is_held = |path: &RelPath| {
                config
                    .as_ref()
                    .is_some_and(|config| config.paths.needs_review(&config.root.join(path.as_path())))
            };
            let proposal = conversation.state().proposal.clone();
            for (path, _) in hunks
                .extract_if(.., |path, _| is_held(path) || proposal.destination(path).is_some_and(is_held))
            {
                conversation.emit_once(
                    NoticeKind::Review,
                    format!("A change to {path} always waits for your review."),
                );
            }
            conversation.start_applying(&hunks);
            let accepted_by =
                if ruling == EditRuling::Apply { AcceptedBy::Policy } else { AcceptedBy::Always };
            self.apply_queue.push_hunks(&id, hunks.clone(), accepted_by);
        }
        let failed_before = open.turn.failed_applies();
        self.when(&id.clone(), Condition::Settled, move |project| {
            let Ok(open) = project.open_conversation(&id) else { return };
            let were_lost = is_alone && open.turn.failed_applies() > failed_before;
            let undecided = open.conversation.among(&hunks, HunkPhase::Offered);
            if were_lost {
                open.conversation.close_and_announce(&undecided, HunkOutcome::Unwritable);
            } else if ruling == EditRuling::Decline {
                open.conversation.close_and_announce(&undecided, HunkOutcome::Unapproved);
            }
            project.when(&id, Condition::Settled, move |_| respond(reply, OfferedEdits { hunks, were_lost }));
        });
    }

    fn ask(&mut self, id: ConversationId, question: Question, reply: Reply<Option<Decision>>) {
        let Some(open) = self.conversations.get_mut(&id) else { return };
        let is_about_saving = matches!(question.kind, ApprovalKind::Save { .. });
        open.audience.set_owes_notification(true);
        let approval = open.conversation.ask(question.kind, question.is_allowed, question.follows_edits);
        open.turn.await_answer(approval, reply);
        if open.conversation.settings.interactivity == Interactivity::Nobody {
            open.conversation.close_question(approval, None);
        } else if is_about_saving {
            self.watch_saves(id);
        }
    }
}

fn recap(conversation: &Conversation) -> Recap {
    let state = conversation.state();
    let mut recap = Recap {
        read: state.read_versions.paths().cloned().collect(),
        changed: state.ledger.changed_files().chain(state.proposal.paths()).cloned().collect(),
        prompts: state.transcript.heard_prompts().map(String::from).collect(),
        ..Recap::default()
    };
    for item in state.transcript.items() {
        if let ItemKind::Plan { steps } = &item.kind {
            recap.plan.clone_from(steps);
        } else if let ItemKind::Tool(tool) = &item.kind {
            let words =
                tool.arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
            let is_skill = |words: &&str| {
                words.to_lowercase().ends_with("skill.md") && ["read", "bash"].contains(&tool.name.as_str())
            };
            recap
                .skills
                .extend(words.filter(is_skill).map(|words| words.trim_start_matches("cat ").to_owned()));
        }
    }
    recap
}

fn change_history(conversation: &mut Conversation, change: HistoryChange, is_cancelled: bool) -> Result<()> {
    let record = match change {
        HistoryChange::Append(message) => Record::Message { message },
        HistoryChange::Deliver { additions, images } => {
            // A cancel takes prompts out of the inbox, so the additions may be for others.
            ensure!(!is_cancelled, "the turn was cancelled");
            let state = conversation.state();
            let prompts = state.inbox.iter().take(additions.len()).filter(|queued| queued.needs_answer);
            let began_the_turn = usize::from(state.open_turn.as_ref().is_none_or(|turn| !turn.has_delivered));
            if prompts.count() > began_the_turn {
                conversation.emit(Event::Heard);
            }
            Record::Delivered { additions, images }
        }
        HistoryChange::Note(text) => Record::Queued { message: Message::Note { text }, is_reason: false },
        HistoryChange::Withdraw => Record::Withdrawn,
        HistoryChange::Cut => Record::ReplyCut,
        HistoryChange::Prefix(prefix) => Record::Prefix(prefix),
        HistoryChange::Compact(history) => Record::Compacted { history },
        HistoryChange::Plan(steps) => {
            conversation.emit(Event::Plan { steps: steps.clone() });
            Record::Plan { steps }
        }
        HistoryChange::DropSignatures => Record::SignaturesDropped,
        HistoryChange::Read(versions) => {
            for read in versions {
                if !conversation.state().read_versions.contains(&read.path, read.version) {
                    conversation.record(Record::Read { path: read.path, version: read.version })?;
                }
            }
            return Ok(());
        }
    };
    conversation.record(record)
}
