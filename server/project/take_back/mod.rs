//! Undo, redo, revert and rewind. Each is planned by the ledger as inverse edits, which are made as if
//! they had been proposed.

mod outcome;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use self::outcome::Outcome;
use super::link::{Link, blocking, respond};
use super::open::{UndoAnswer, UndoState};
use super::write::Writer;
use super::{Project, Responder};
use crate::conversation::{Reversal, TakeBack};
use crate::protocol::{
    AppliedHunkId, ApprovalKind, ConversationId, Decision, Event, Interactivity, NoticeKind, NoticeRemedy,
    Reply, TurnId, TurnView, Update,
};
use crate::workspace::RelPath;

const JOBS_STOPPED: &str =
    "Those turns started background jobs, so all jobs are stopped, and the draft begins anew.";

impl Project {
    /// With no `seq`, this takes back the latest batch.
    pub(super) fn undo(&mut self, id: &ConversationId, seq: Option<usize>) -> Result<()> {
        self.take_back(id, TakeBack::Undo(seq), "undo")
    }

    pub(super) fn redo(&mut self, id: &ConversationId) -> Result<()> {
        let rewound = self.conversation(id)?.state().rewind_to_redo();
        self.take_back(id, rewound.map_or(TakeBack::Redo, TakeBack::RedoRewind), "redo")
    }

    pub(super) fn rewind(
        &mut self,
        id: &ConversationId,
        turn: Option<TurnId>,
        files: bool,
    ) -> Result<TurnView> {
        let to = self.conversation(id)?.state().turn(turn)?;
        self.take_back(id, TakeBack::Rewind { to: to.clone(), files }, "rewind")?;
        Ok(to)
    }

    /// With no `batch`, the hunks are looked for in all of them.
    pub(super) fn revert(
        &mut self,
        id: ConversationId,
        batch: Option<usize>,
        hunks: Vec<AppliedHunkId>,
        responder: Responder,
    ) {
        match self.open_conversation(&id) {
            Ok(open) if open.turn.is_running() => {
                respond(responder, Err(anyhow!("a turn is running. Cancel it, then revert.")))
            }
            Ok(open) => {
                open.audience.owe_idle();
                self.apply_queue.push_take_back(&id, TakeBack::Revert { batch, hunks }, Some(responder));
            }
            Err(error) => respond(responder, Err(error)),
        }
    }

    fn take_back(&mut self, id: &ConversationId, request: TakeBack, verb: &str) -> Result<()> {
        // A double click must not take back two turns.
        ensure!(
            !self.apply_queue.has_take_back_of(id),
            "an undo or a redo is under way. Wait for it to end."
        );
        let open = self.open_conversation(id)?;
        ensure!(!open.turn.is_running(), "a turn is running. Cancel it, then {verb}.");
        ensure!(!open.conversation.waits_for_user(), "an undo is waiting for your answer.");
        open.audience.owe_idle();
        self.apply_queue.push_take_back(id, request, None);
        Ok(())
    }

    pub(super) fn start_take_back(
        &mut self,
        writer: Writer,
        request: TakeBack,
        responder: Option<Responder>,
    ) {
        let Ok(conversation) = self.conversation(writer.conversation()) else {
            return self.end_apply(writer.apply());
        };
        let (ledger, blobs) = (conversation.state().ledger.clone(), Arc::clone(conversation.blobs()));
        let planned = request.clone();
        let planning = blocking(move || ledger.plan(&planned, &blobs));
        self.link.spawn(planning, move |project, plan| match (plan, responder) {
            (Ok(plan), responder) => {
                if let Some(responder) = responder {
                    respond(responder, Ok(Reply::Done));
                }
                project.confirm_or_write(writer, request, plan);
            }
            (Err(error), Some(responder)) => {
                project.end_apply(writer.apply());
                respond(responder, Err(error));
            }
            (Err(error), None) => project.end_take_back(&writer, Err(error)),
        });
    }

    fn confirm_or_write(&mut self, writer: Writer, request: TakeBack, plan: Vec<Reversal>) {
        let Ok(open) = self.open_conversation(writer.conversation()) else {
            return self.end_apply(writer.apply());
        };
        let can_ask = open.conversation.settings.interactivity != Interactivity::Nobody;
        match question(&request, &plan).filter(|_| !open.undo.take_confirmation(&plan)) {
            Some(question) if can_ask => {
                let approval = open.conversation.ask(question, false, false);
                open.undo = UndoState::Asking { approval, request, plan };
                return self.end_apply(writer.apply());
            }
            Some(ApprovalKind::Action { warning: Some(warning), .. }) => {
                open.conversation
                    .emit(Event::notice(NoticeKind::Warning, warning.replace("/redo", "`og redo`")));
            }
            _ => {}
        }
        // What such a job has changed is in the draft, and would be proposed after the next command.
        if let TakeBack::Rewind { to, .. } = &request
            && open.executor().jobs.all().iter().any(|job| job.turn >= to.turn)
        {
            open.end_processes();
            open.conversation.emit(Event::notice(NoticeKind::Info, JOBS_STOPPED));
        }
        let paths: Vec<_> = plan
            .iter()
            .flat_map(|reversal| &reversal.steps)
            .map(|step| step.edit.destination().clone())
            .collect();
        let writing = write(self.link.clone(), writer.clone(), request, plan);
        self.link.spawn(writing, move |project, is_whole| {
            for path in paths {
                project.saves.request(path);
            }
            project.end_take_back(&writer, is_whole);
        });
    }

    /// Goes on with the undo that this decision was about, if it was about one.
    pub(super) fn take_undo_answer(&mut self, id: &ConversationId, decision: &Decision) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        match open.undo.take_answer(decision) {
            Some(UndoAnswer::Yes(request)) => self.apply_queue.push_take_back(id, request, None),
            Some(UndoAnswer::No) => {
                open.conversation.emit(Event::notice(NoticeKind::Info, "Nothing was undone."))
            }
            None => {}
        }
    }

    fn end_take_back(&mut self, writer: &Writer, is_whole: Result<bool>) {
        let id = writer.conversation();
        self.end_apply(writer.apply());
        let is_whole = is_whole.inspect_err(|error| self.report(id, error)).unwrap_or(false);
        for open in self.conversations.values_mut() {
            open.conversation.place_all();
        }
        self.broadcast(id, || Update::UndoEnded { conversation: id.clone(), is_whole });
    }
}

/// A save from another program during a command looks like the command's own work, so its undo needs a yes.
fn question(request: &TakeBack, plan: &[Reversal]) -> Option<ApprovalKind> {
    let command = match request {
        _ if plan.iter().all(|reversal| reversal.unproven.is_empty()) => return None,
        TakeBack::Undo(None) => "og undo".into(),
        TakeBack::Undo(Some(seq)) => format!("og undo {seq}"),
        TakeBack::Rewind { to, .. } => format!("/rewind {}", to.turn),
        TakeBack::Revert { .. } | TakeBack::Redo | TakeBack::RedoRewind(_) => return None,
    };
    let warning = format!(
        "These changed while a command ran: {}. Undo takes back all of that, even what you saved meanwhile from another program. /redo brings it back.",
        RelPath::list(plan.iter().flat_map(|reversal| &reversal.unproven).collect::<BTreeSet<_>>())
    );
    Some(ApprovalKind::Action {
        command,
        accepts_hunks: 0,
        rules: Vec::new(),
        warning: Some(warning),
        question: Some("Take it back anyway?".into()),
    })
}

/// Gives whether it did all that it was to do.
async fn write(link: Link, writer: Writer, request: TakeBack, plan: Vec<Reversal>) -> Result<bool> {
    let id = writer.conversation();
    let mut outcome = Outcome::default();
    for reversal in plan {
        let record = outcome.write(&link, &writer, reversal).await?;
        link.call_on(id, move |conversation| conversation.record_fact(record)).await?;
        // An earlier turn's edits may need this one's out of their way.
        if outcome.has_errors() && !request.is_redo() {
            break;
        }
    }
    link.pull(id, Vec::new()).await?;
    let touched = outcome.touched();
    let verb = if request.is_redo() { "redo" } else { "undo" };
    let is_whole = link.call_on(id, move |conversation| outcome.conclude(request, conversation)).await?;
    save_touched(&link, id, &touched, verb).await?;
    Ok(is_whole)
}

/// A change that had been saved is not undone until the disk is, too.
async fn save_touched(
    link: &Link,
    id: &ConversationId,
    touched: &BTreeSet<RelPath>,
    verb: &str,
) -> Result<()> {
    let mut saves = link.pending_saves().await?;
    saves.retain(|save| touched.contains(&save.path));
    // What the user has typed is theirs to save.
    let (mut unsaved, own): (Vec<_>, Vec<_>) = saves.into_iter().partition(|save| save.has_user_changes);
    let conversation = id.clone();
    let requested = own.clone();
    if !own.is_empty() && link.call(move |project| project.request_saves(&conversation, requested)).await? {
        link.wait_for_saves(|save| touched.contains(&save.path) && !save.has_user_changes).await?;
    } else {
        unsaved.extend(own);
    }
    if unsaved.is_empty() {
        return Ok(());
    }
    let paths = RelPath::list(unsaved.iter().map(|save| &save.path));
    let notice = Event::notice_with(
        NoticeKind::Info,
        format!("Save to {verb} them on disk too: {paths}."),
        NoticeRemedy::Save,
    );
    link.call_on(id, |conversation| conversation.emit(notice)).await
}
