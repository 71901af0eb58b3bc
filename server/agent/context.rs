//! A turn's only link to its conversation: requests that the project answers one at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;

use super::outcome::TurnError;
use crate::child::EndMarker;
use crate::evidence::{Check, CheckResult, CheckRun, KnownRuns};
use crate::exec::Executor;
use crate::message::{Image, Message, Messages, Prefix};
use crate::policy::EditRuling;
use crate::protocol::{
    ApprovalKind, Charge, ConversationId, Decision, Event, NoticeKind, PlanStep, Settings, Totals, TurnId,
};
use crate::review::Attempt;
use crate::review::{HunkSet, Outdated, ReadVersions, StagedSnapshot, Staging};
use crate::services::Services;
use crate::tools::ReadVersion;
use crate::workspace::RelPath;

/// Where the project puts its answer to a request.
pub type Reply<T> = oneshot::Sender<T>;

/// Whoever asked may have been cancelled meanwhile.
pub fn respond<T>(reply: Reply<T>, answer: T) {
    reply.send(answer).ok();
}

/// With its last result, on whatever text.
pub type ListedCheck = (Check, Option<Arc<CheckResult>>);

pub enum TurnRequest {
    Snapshot(Reply<(StagedSnapshot, Arc<ReadVersions>)>),
    Pull(Vec<RelPath>, Reply<()>),
    History(Reply<TurnHistory>),
    Change(HistoryChange, Reply<Result<()>>),
    Inbox(Reply<Vec<Message>>),
    Recap(Reply<Recap>),
    NeedsAnswer(Reply<bool>),
    HasNoteWith(String, Reply<bool>),
    ReportNewDiagnostics(Reply<()>),
    SettleOldHunks(Reply<()>),
    Stage(Staging, Reply<Result<Result<(), Outdated>>>),
    OfferEdits(EditRuling, Reply<OfferedEdits>),
    WaitForReview(HunkSet, Reply<()>),
    Ask(Question, Reply<Option<Decision>>),
    /// With whether the user's own typing must be saved too.
    SaveEdits(bool, Reply<Vec<RelPath>>),
    BeginCommand(Reply<Result<Option<EndMarker>>>),
    EndCommand(Reply<()>),
    CommandEnded(CommandFindings),
    /// With the commands that the user has just allowed.
    AwaitChecks(Vec<Check>, Vec<String>, Reply<Vec<CheckRun>>),
    /// With those of the config.
    Checks(Vec<Check>, Reply<Vec<ListedCheck>>),
    Attempts(Vec<Attempt>),
    Charge(Charge),
    Spent(Reply<Totals>),
    SyncLog(Reply<()>),
    Emit(Event),
    EmitOnce(NoticeKind, String),
    Notify(NoticeKind, String),
}

pub enum HistoryChange {
    Append(Message),
    /// Moves one queued message for each addition into the history.
    Deliver {
        additions: Vec<String>,
        images: Vec<Vec<Image>>,
    },
    /// Queues a note for the next step.
    Note(String),
    /// The queued prompts are never sent.
    Withdraw,
    /// The next reply goes on with the last.
    Cut,
    Prefix(Prefix),
    Compact(Vec<Message>),
    Plan(Vec<PlanStep>),
    DropSignatures,
    Read(Vec<ReadVersion>),
}

pub struct TurnHistory {
    pub prefix: Option<Arc<Prefix>>,
    pub messages: Messages,
}

/// What og itself knows of a conversation, however much of its history has been summarised.
#[derive(Default)]
pub struct Recap {
    /// The user's own words, oldest first.
    pub prompts: Vec<String>,
    pub plan: Vec<PlanStep>,
    /// The files of the skills that the model has opened.
    pub skills: BTreeSet<String>,
    pub read: BTreeSet<RelPath>,
    pub changed: BTreeSet<RelPath>,
}

/// What a command of the model's has shown.
pub struct CommandFindings {
    pub checks: Vec<CheckRun>,
    /// The ignored paths that now differ in the draft.
    pub ignored: Vec<String>,
    pub has_installed: bool,
    pub has_failed_in_draft: bool,
}

pub struct OfferedEdits {
    pub hunks: HunkSet,
    /// Some were approved and could not be written, and nobody is there to try again.
    pub were_lost: bool,
}

pub struct Question {
    pub kind: ApprovalKind,
    /// A rule allows the action, so it only waits for the hunks before it to be decided.
    pub is_allowed: bool,
    /// The action sees the real files, so the offered hunks must be settled first.
    pub follows_edits: bool,
}

pub struct TurnContext {
    pub conversation: ConversationId,
    pub turn: TurnId,
    /// As they were when the turn began.
    pub settings: Settings,
    pub services: Arc<Services>,
    pub executor: Arc<Executor>,
    pub known_runs: Arc<KnownRuns>,
    pub cancel: CancellationToken,
    /// Held while a question is open, since clients show one at a time and subagents share them.
    pub asking: Arc<Mutex<()>>,
    pub send: Box<dyn Fn(TurnRequest) + Send + Sync>,
}

impl TurnContext {
    /// The project's text with the staged edits, and what the model has read of it.
    pub(super) async fn snapshot(&self) -> Result<(StagedSnapshot, Arc<ReadVersions>)> {
        self.call(TurnRequest::Snapshot).await
    }

    /// Brings these files' buffers up to date with the editor and the disk. Due before they are read.
    pub(super) async fn pull(&self, paths: Vec<RelPath>) -> Result<(), TurnError> {
        self.wait(|reply| TurnRequest::Pull(paths, reply)).await
    }

    pub(super) async fn history(&self) -> Result<TurnHistory> {
        self.call(TurnRequest::History).await
    }

    pub(super) async fn change(&self, change: HistoryChange) -> Result<()> {
        self.call(|reply| TurnRequest::Change(change, reply)).await?
    }

    pub(super) async fn append(&self, message: Message) -> Result<()> {
        self.change(HistoryChange::Append(message)).await
    }

    pub(super) async fn inbox(&self) -> Result<Vec<Message>> {
        self.call(TurnRequest::Inbox).await
    }

    pub(super) async fn recap(&self) -> Result<Recap> {
        self.call(TurnRequest::Recap).await
    }

    /// Whether the user has said something that the model has not yet heard.
    pub(super) async fn needs_answer(&self) -> Result<bool> {
        self.call(TurnRequest::NeedsAnswer).await
    }

    pub(super) async fn has_note_with(&self, text: String) -> Result<bool> {
        self.call(|reply| TurnRequest::HasNoteWith(text, reply)).await
    }

    /// Queues a note on the errors that accepted edits have caused, after a short wait for reports.
    pub(super) async fn report_new_diagnostics(&self) -> Result<(), TurnError> {
        self.wait(TurnRequest::ReportNewDiagnostics).await
    }

    /// Drops the earlier hunks that are in conflict, and queues a note on those still undecided.
    pub(super) async fn settle_old_hunks(&self) -> Result<(), TurnError> {
        self.wait(TurnRequest::SettleOldHunks).await
    }

    pub(super) async fn stage(&self, staging: Staging) -> Result<Result<(), Outdated>> {
        self.call(|reply| TurnRequest::Stage(staging, reply)).await?
    }

    /// Lets go of the staged hunks. Returns once policy has dealt with them, or the user has them.
    pub(super) async fn offer_edits(&self, ruling: EditRuling) -> Result<OfferedEdits> {
        self.call(|reply| TurnRequest::OfferEdits(ruling, reply)).await
    }

    /// Waits until these hunks are decided, or the user says something instead.
    pub(super) async fn wait_for_review(&self, hunks: HunkSet) -> Result<(), TurnError> {
        self.wait(|reply| TurnRequest::WaitForReview(hunks, reply)).await
    }

    /// Gives `None` if the question closed with no decision.
    pub(super) async fn ask(&self, question: Question) -> Result<Option<Decision>, TurnError> {
        let _asking =
            if question.is_allowed { None } else { Some(self.unless_cancelled(self.asking.lock()).await?) };
        self.wait(|reply| TurnRequest::Ask(question, reply)).await
    }

    /// Has the editor save the accepted edits, if it can. Gives the files that still need a save.
    pub(super) async fn save_edits(&self, typing_too: bool) -> Result<Vec<RelPath>, TurnError> {
        self.wait(|reply| TurnRequest::SaveEdits(typing_too, reply)).await
    }

    /// Does `work` with the project's files to itself, and has what it changed put into the ledger.
    pub(super) async fn record_changes<T>(
        &self,
        work: impl AsyncFnOnce(Option<EndMarker>) -> T,
    ) -> Result<T, TurnError> {
        let end_marker = self.wait(TurnRequest::BeginCommand).await??;
        let result = work(end_marker).await;
        self.call(TurnRequest::EndCommand).await?;
        Ok(result)
    }

    /// Makes the log survive a power cut. Due before each effect.
    pub(super) async fn sync_log(&self) -> Result<(), TurnError> {
        self.wait(TurnRequest::SyncLog).await
    }

    pub(super) fn charge(&self, charge: Charge) {
        (self.send)(TurnRequest::Charge(charge));
    }

    /// What the turn has used so far, with its subagents.
    pub(super) async fn spent(&self) -> Result<Totals> {
        self.call(TurnRequest::Spent).await
    }

    pub(super) fn note_findings(&self, findings: CommandFindings) {
        (self.send)(TurnRequest::CommandEnded(findings));
    }

    /// Has the project's checks run, if there is work to judge. Gives the runs that did not pass.
    pub(super) async fn await_checks(
        &self,
        configured: Vec<Check>,
        allowed: Vec<String>,
    ) -> Result<Vec<CheckRun>, TurnError> {
        self.wait(|reply| TurnRequest::AwaitChecks(configured, allowed, reply)).await
    }

    pub(super) async fn checks(&self, configured: Vec<Check>) -> Result<Vec<ListedCheck>> {
        self.call(|reply| TurnRequest::Checks(configured, reply)).await
    }

    pub(super) fn emit(&self, event: Event) {
        (self.send)(TurnRequest::Emit(event));
    }

    /// Tells the user something that only matters now.
    pub(super) fn show(&self, kind: NoticeKind, text: impl Into<String>) {
        self.emit(Event::notice(kind, text));
    }

    /// Tells the user, and keeps it in the transcript.
    pub(super) fn notify(&self, kind: NoticeKind, text: impl Into<String>) {
        (self.send)(TurnRequest::Notify(kind, text.into()));
    }

    /// Tells the user once in the conversation, however often it is met.
    pub(super) fn show_once(&self, kind: NoticeKind, text: String) {
        (self.send)(TurnRequest::EmitOnce(kind, text));
    }

    pub(super) fn warn_once(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.show_once(NoticeKind::Warning, warning);
        }
    }

    pub(super) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, TurnError> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(TurnError::Cancelled),
            result = work => Ok(result),
        }
    }

    /// For a request that can take long, and so gives way to a cancel.
    async fn wait<T>(&self, request: impl FnOnce(Reply<T>) -> TurnRequest) -> Result<T, TurnError> {
        Ok(self.unless_cancelled(self.call(request)).await??)
    }

    async fn call<T>(&self, request: impl FnOnce(Reply<T>) -> TurnRequest) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        (self.send)(request(reply));
        answer.await.context("the conversation was closed")
    }
}
