//! The `task` tool: a turn with a history and a draft of its own, of which only the last reply comes back.

use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use crate::agent::context::respond;
use crate::agent::outcome::ToolOutcome;
use crate::agent::{
    HistoryChange, OfferedEdits, Recap, Reply, Turn, TurnContext, TurnError, TurnHistory, TurnMemory,
    TurnOutcome, TurnRequest,
};
use crate::message::{Call, Message, Messages, Prefix, Prompt, Status};
use crate::protocol::{Event, NoticeKind};
use crate::review::{FileUpdate, HunkSet, ReadVersions, StagedSnapshot, Staging};

/// Anything this long that a subagent says may hold findings.
const MIN_FINDINGS_BYTES: usize = 200;

/// Stands to a subagent as the project does to a turn. Nothing of it is logged but its cost.
struct Host<'a> {
    parent: &'a TurnContext,
    /// The call under which its progress is shown.
    call: &'a Call,
    /// The project as it was at the start, with what the subagent's commands have changed.
    staged: StagedSnapshot,
    read_versions: Arc<ReadVersions>,
    prefix: Option<Arc<Prefix>>,
    history: Messages,
    notes: Vec<Message>,
    /// What it has said between one group of calls and the next. A compaction takes none of it.
    said: Vec<String>,
    question: &'a str,
}

impl Turn<'_> {
    /// The future is boxed because a turn's future holds it, and it holds a turn's.
    pub fn run_subagent<'a>(
        &'a self,
        call: &'a Call,
        question: &'a str,
    ) -> BoxFuture<'a, Result<ToolOutcome, TurnError>> {
        self.ask_subagent(call, question).boxed()
    }

    async fn ask_subagent(&self, call: &Call, question: &str) -> Result<ToolOutcome, TurnError> {
        let parent = self.context;
        let (sender, mut requests) = mpsc::unbounded_channel();
        let context = TurnContext {
            conversation: parent.conversation.clone(),
            turn: parent.turn,
            settings: parent.settings.clone(),
            services: Arc::clone(&parent.services),
            executor: parent.executor.sibling(),
            cancel: parent.cancel.clone(),
            asking: Arc::clone(&parent.asking),
            send: Box::new(move |request| drop(sender.send(request))),
        };
        let mut host = Host {
            parent,
            call,
            staged: parent.snapshot().await?.0,
            read_versions: Arc::default(),
            prefix: None,
            history: vec![Message::User(Prompt::new(question))].into(),
            notes: Vec::new(),
            said: vec![String::new()],
            question,
        };
        let mut memory = TurnMemory {
            readable: self.memory.readable.clone(),
            prompts_of_parent: parent.recap().await?.prompts,
            ..TurnMemory::default()
        };
        let mut turn = Turn::new(&context, &mut memory, self.profile.for_subagent(), None);
        let mut steps = std::pin::pin!(turn.take_steps());
        let result = loop {
            tokio::select! {
                biased;
                Some(request) = requests.recv() => host.answer(request),
                result = &mut steps => break result,
            }
        };
        // Its last request may have been charged just now.
        while let Ok(request) = requests.try_recv() {
            host.answer(request);
        }
        Arc::clone(&context.executor).close().await;
        Ok(host.outcome(result))
    }
}

impl Host<'_> {
    fn answer(&mut self, request: TurnRequest) {
        match request {
            TurnRequest::Snapshot(reply) => {
                respond(reply, (self.staged.clone(), Arc::clone(&self.read_versions)))
            }
            TurnRequest::History(reply) => {
                respond(reply, TurnHistory { prefix: self.prefix.clone(), messages: self.history.clone() });
            }
            TurnRequest::Change(change, reply) => self.change(change, reply),
            TurnRequest::Inbox(reply) => respond(reply, self.notes.clone()),
            TurnRequest::Recap(reply) => {
                let read = self.read_versions.paths().cloned().collect();
                respond(reply, Recap { prompts: vec![self.question.to_owned()], read, ..Recap::default() });
            }
            TurnRequest::NeedsAnswer(reply) => respond(reply, false),
            TurnRequest::HasNoteWith(wanted, reply) => {
                let has_it =
                    |message: &Message| matches!(message, Message::Note { text } if text.contains(&wanted));
                respond(reply, self.history.iter().chain(&self.notes).any(has_it));
            }
            TurnRequest::Stage(staging, reply) => {
                self.stage(&staging);
                respond(reply, Ok(Ok(())));
            }
            TurnRequest::OfferEdits(_, reply) => {
                respond(reply, OfferedEdits { hunks: HunkSet::new(), were_lost: false })
            }
            TurnRequest::Pull(_, reply)
            | TurnRequest::ReportNewDiagnostics(reply)
            | TurnRequest::SettleOldHunks(reply)
            | TurnRequest::WaitForReview(_, reply)
            | TurnRequest::SyncLog(reply) => respond(reply, ()),
            TurnRequest::Emit(Event::ToolStarted { summary, .. }) => {
                self.parent
                    .emit(Event::ToolOutput { id: self.call.id.clone(), text: format!("{summary}\n") });
            }
            TurnRequest::Ask(..)
            | TurnRequest::Charge(_)
            | TurnRequest::Spent(_)
            | TurnRequest::EmitOnce(NoticeKind::Warning, _)
            | TurnRequest::Notify(NoticeKind::Review | NoticeKind::Error, _)
            | TurnRequest::Emit(Event::Activity { .. } | Event::Notice { kind: NoticeKind::Warning, .. }) => {
                (self.parent.send)(request);
            }
            // It never works on the real files, and the rest is about changes that are dropped.
            TurnRequest::SaveEdits(_)
            | TurnRequest::BeginCommand(_)
            | TurnRequest::EndCommand(_)
            | TurnRequest::CommandEnded(_)
            | TurnRequest::AwaitChecks(..)
            | TurnRequest::Emit(_)
            | TurnRequest::EmitOnce(..)
            | TurnRequest::Notify(..) => {}
        }
    }

    fn change(&mut self, change: HistoryChange, reply: Reply<Result<()>>) {
        match change {
            HistoryChange::Append(message) => {
                match (&message, self.said.last_mut()) {
                    (Message::Assistant(reply), Some(said)) => *said += &reply.text(),
                    _ => self.said.push(String::new()),
                }
                self.history.push(message);
            }
            HistoryChange::Deliver { .. } => {
                for note in self.notes.drain(..) {
                    self.history.push(note);
                }
            }
            HistoryChange::Note(text) => self.notes.push(Message::Note { text }),
            HistoryChange::Prefix(prefix) => {
                self.prefix = Some(Arc::new(prefix));
                self.history.drop_signatures();
            }
            HistoryChange::Compact(history) => {
                self.history = history.into();
                self.history.drop_signatures();
            }
            HistoryChange::DropSignatures => self.history.drop_signatures(),
            HistoryChange::Read(versions) => {
                for read in versions {
                    Arc::make_mut(&mut self.read_versions).insert(read.path, read.version);
                }
            }
            HistoryChange::Plan(_) | HistoryChange::Cut => {}
        }
        respond(reply, Ok(()));
    }

    fn stage(&mut self, staging: &Staging) {
        let proposal = &mut self.staged.proposal;
        for (path, ids) in &staging.conflicts {
            proposal.discard(path, ids);
        }
        for (path, ids) in &staging.already_applied {
            proposal.mark_applied(path, ids);
        }
        for (path, file) in &staging.files {
            proposal.update(FileUpdate::between(path.clone(), proposal.file(path), file));
        }
    }

    fn outcome(&self, result: Result<(), TurnError>) -> ToolOutcome {
        // Its findings may have come beside a call. What is shorter than its last words only led up to them.
        let last = self.said.last().map_or(0, |said| said.trim().len()).min(MIN_FINDINGS_BYTES);
        let kept =
            self.said.iter().map(|said| said.trim()).filter(|said| !said.is_empty() && said.len() >= last);
        let answer = kept.collect::<Vec<_>>().join("\n\n");
        if matches!(result, Err(TurnError::Cancelled)) {
            return ToolOutcome::new(Status::Cancelled, "Cancelled by the user.");
        }
        match TurnOutcome::of(result).error {
            Some(why) => ToolOutcome::new(
                Status::Failed,
                format!("{answer}\nError: the subagent did not finish. {why}"),
            ),
            None if answer.trim().is_empty() => {
                ToolOutcome::new(Status::Failed, "Error: the subagent gave no answer.")
            }
            None => ToolOutcome::new(Status::Ok, answer),
        }
    }
}
