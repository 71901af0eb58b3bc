//! A turn beside the main one, with a history and a draft of its own. Nothing of it is logged but its cost.

use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::attempts::Judge;
use super::context::respond;
use super::profile::Profile;
use super::{
    HistoryChange, OfferedEdits, Recap, Reply, Turn, TurnContext, TurnError, TurnHistory, TurnMemory,
    TurnRequest,
};
use crate::message::{Message, Messages, Prefix};
use crate::protocol::{Event, NoticeKind};
use crate::review::{HunkSet, ReadVersions, StagedSnapshot};

pub struct SideTurn<'a> {
    pub profile: Profile,
    pub history: TurnHistory,
    /// What it has been asked.
    pub prompts: Vec<String>,
    pub staged: StagedSnapshot,
    pub read_versions: Arc<ReadVersions>,
    pub judge: Option<Arc<Judge>>,
    pub cancel: CancellationToken,
    pub on_news: &'a (dyn Fn(SideNews) + Sync),
}

pub enum SideNews {
    /// It has begun this call.
    Step(String),
    /// What one request has cost, if that is known.
    Cost(Option<f64>),
}

pub struct SideResult {
    pub ending: Result<(), TurnError>,
    /// What it has said between one group of calls and the next. A compaction takes none of it.
    pub said: Vec<String>,
    pub staged: StagedSnapshot,
}

/// Stands to a side turn as the project does to the main one.
struct Host<'a> {
    parent: &'a TurnContext,
    on_news: &'a (dyn Fn(SideNews) + Sync),
    staged: StagedSnapshot,
    read_versions: Arc<ReadVersions>,
    prefix: Option<Arc<Prefix>>,
    history: Messages,
    notes: Vec<Message>,
    said: Vec<String>,
    prompts: Vec<String>,
}

impl Turn<'_> {
    /// The future is boxed because a turn's future holds it, and it holds a turn's.
    pub(super) fn run_beside<'a>(&'a self, side: SideTurn<'a>) -> BoxFuture<'a, Result<SideResult>> {
        self.host(side).boxed()
    }

    async fn host(&self, side: SideTurn<'_>) -> Result<SideResult> {
        let SideTurn { profile, history, prompts, staged, read_versions, judge, cancel, on_news } = side;
        let parent = self.context;
        let (sender, mut requests) = mpsc::unbounded_channel();
        let context = TurnContext {
            conversation: parent.conversation.clone(),
            turn: parent.turn,
            settings: parent.settings.clone(),
            services: Arc::clone(&parent.services),
            executor: parent.executor.sibling(),
            known_runs: Arc::clone(&parent.known_runs),
            cancel,
            asking: Arc::clone(&parent.asking),
            send: Box::new(move |request| drop(sender.send(request))),
        };
        let TurnHistory { prefix, messages: history } = history;
        let said = vec![String::new()];
        let mut host = Host {
            parent,
            on_news,
            staged,
            read_versions,
            prefix,
            history,
            notes: Vec::new(),
            said,
            prompts,
        };
        let mut memory = TurnMemory {
            readable: self.memory.readable.clone(),
            prompts_of_parent: parent.recap().await?.prompts,
            judge,
            ..TurnMemory::default()
        };
        let mut turn = Turn::new(&context, &mut memory, profile, None);
        let mut steps = std::pin::pin!(turn.take_steps());
        let ending = loop {
            tokio::select! {
                biased;
                Some(request) = requests.recv() => host.answer(request),
                ending = &mut steps => break ending,
            }
        };
        // Its last request may have been charged just now.
        while let Ok(request) = requests.try_recv() {
            host.answer(request);
        }
        Arc::clone(&context.executor).close().await;
        Ok(SideResult { ending, said: host.said, staged: host.staged })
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
                respond(reply, Recap { prompts: self.prompts.clone(), read, ..Recap::default() });
            }
            TurnRequest::NeedsAnswer(reply) => respond(reply, false),
            TurnRequest::HasNoteWith(wanted, reply) => {
                let has_it =
                    |message: &Message| matches!(message, Message::Note { text } if text.contains(&wanted));
                respond(reply, self.history.iter().chain(&self.notes).any(has_it));
            }
            TurnRequest::Stage(staging, reply) => {
                self.staged.take_in(&staging);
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
                (self.on_news)(SideNews::Step(summary));
            }
            TurnRequest::Charge(charge) => {
                (self.on_news)(SideNews::Cost(charge.usage.cost));
                self.parent.charge(charge);
            }
            TurnRequest::Ask(..)
            | TurnRequest::Spent(_)
            | TurnRequest::EmitOnce(NoticeKind::Warning, _)
            | TurnRequest::Notify(NoticeKind::Review | NoticeKind::Error, _)
            | TurnRequest::Emit(Event::Activity { .. } | Event::Notice { kind: NoticeKind::Warning, .. }) => {
                (self.parent.send)(request);
            }
            // It never works on the real files, and its parent deals with the rest.
            TurnRequest::SaveEdits(..)
            | TurnRequest::BeginCommand(_)
            | TurnRequest::EndCommand(_)
            | TurnRequest::CommandEnded(_)
            | TurnRequest::AwaitChecks(..)
            | TurnRequest::Checks(..)
            | TurnRequest::Attempts(_)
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
            HistoryChange::Plan(_) | HistoryChange::Cut | HistoryChange::Withdraw => {}
        }
        respond(reply, Ok(()));
    }
}
