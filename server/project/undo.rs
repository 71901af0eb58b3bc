//! Takes back a turn's changes, some hunks of them or an undo, by making their inverse as if it had
//! been proposed.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::apply::ApplyJobId;
use super::conversations::OpenConversation;
use super::jobs::{Link, respond};
use super::undo_outcome::Outcome;
use super::write::{Source, Writer};
use super::{Project, Responder};
use crate::conversation::{Record, RedoPlan, RevertPlan, UndoPlan};
use crate::protocol::{
    AppliedHunkId, ApprovalId, ApprovalKind, ConversationId, Decision, Event, Interactivity, NoticeKind,
    Reply, TurnView, Update, Verdict,
};
use crate::text;
use crate::workspace::RelPath;

#[derive(Clone)]
pub(super) enum UndoTarget {
    /// With its number, or else the latest.
    Batch(Option<usize>),
    /// Goes back to before this turn. With `files`, its changes and all later ones are taken back.
    Rewind { to: TurnView, files: bool },
}

/// An undo that waits for the user's yes.
pub(super) struct UndoQuestion {
    approval: ApprovalId,
    target: UndoTarget,
    plans: Vec<UndoPlan>,
}

impl OpenConversation {
    /// The user has gone on to something else.
    pub fn drop_undo_question(&mut self) {
        if let Some(question) = self.undo_question.take() {
            self.conversation.close_question(question.approval, None);
        }
    }
}

impl Project {
    /// With no `seq`, this takes back the latest batch.
    pub(super) fn undo(&mut self, id: &ConversationId, seq: Option<usize>) -> Result<()> {
        self.check_free_for(id, "undo")?;
        self.open_conversation(id)?.is_active = true;
        self.apply_queue.push_undo(id, UndoTarget::Batch(seq));
        Ok(())
    }

    pub(super) fn redo(&mut self, id: &ConversationId) -> Result<()> {
        self.check_free_for(id, "redo")?;
        let open = self.open_conversation(id)?;
        open.is_active = true;
        if open.conversation.state().rewind_to_redo().is_some() {
            self.apply_queue.push_redo_of_rewind(id);
        } else {
            self.apply_queue.push_redo(id);
        }
        Ok(())
    }

    /// A double click must not take back two turns.
    pub(super) fn check_free_for(&mut self, id: &ConversationId, verb: &str) -> Result<()> {
        let open = self.open_conversation(id)?;
        ensure!(open.turn.is_none(), "a turn is running. Cancel it, then {verb}.");
        ensure!(!open.conversation.waits_for_user(), "an undo is waiting for your answer.");
        ensure!(!self.apply_queue.has_undo_of(id), "an undo or a redo is under way. Wait for it to end.");
        Ok(())
    }

    /// With no `batch`, the hunks are looked for in all of them.
    pub(super) fn revert(
        &mut self,
        id: ConversationId,
        batch: Option<usize>,
        hunks: Vec<AppliedHunkId>,
        responder: Responder,
    ) {
        let open = match self.open_conversation(&id) {
            Ok(open) if open.turn.is_none() => open,
            Ok(_) => return respond(responder, Err(anyhow!("a turn is running. Cancel it, then revert."))),
            Err(error) => return respond(responder, Err(error)),
        };
        open.jobs += 1;
        open.is_active = true;
        let ledger = open.conversation.state().ledger.clone();
        let blobs = Arc::clone(open.conversation.blobs());
        self.link.spawn_blocking(
            move || ledger.revert_plan(batch, &hunks, &blobs),
            move |project, plan| {
                project.end_job(&id);
                respond(
                    responder,
                    plan.map(|plan| project.apply_queue.push_revert(&id, plan)).map(|()| Reply::Done),
                );
            },
        );
    }

    pub(super) fn start_undo(&mut self, writer: Writer, target: UndoTarget) {
        let (id, job) = (writer.conversation().clone(), writer.job());
        let Some(open) = self.conversations.get_mut(&id) else { return self.end_apply_job(job) };
        let ledger = &open.conversation.state().ledger;
        let plans = match &target {
            UndoTarget::Batch(seq) => ledger.undo_plan(*seq).map(|plan| vec![plan]),
            UndoTarget::Rewind { to, files: true } => ledger.undo_plans_from(to.turn),
            UndoTarget::Rewind { files: false, .. } => Ok(Vec::new()),
        };
        let confirmed = open.confirmed_undo.take();
        let can_ask = open.conversation.settings.interactivity != Interactivity::Nobody;
        let is_unproven = |plans: &[UndoPlan]| plans.iter().any(|plan| !plan.unproven.is_empty());
        match plans {
            Ok(plans) if can_ask && is_unproven(&plans) && confirmed.as_ref() != Some(&plans) => {
                self.end_apply_job(job);
                self.confirm_undo(id, target, plans);
            }
            plans => {
                let edits = plans.iter().flatten().flat_map(|plan| &plan.edits);
                let paths = edits.map(|edit| edit.destination().clone()).collect();
                self.take_back(id, job, paths, undo(self.link.clone(), writer, plans, target));
            }
        }
    }

    /// A save from another program during a command looks like the command's own work.
    fn confirm_undo(&mut self, id: ConversationId, target: UndoTarget, plans: Vec<UndoPlan>) {
        let Some(open) = self.conversations.get_mut(&id) else { return };
        let warning = format!(
            "These changed while a command ran: {}. Undo takes back all of that, even what you saved meanwhile from another program. /redo brings it back.",
            RelPath::list(plans.iter().flat_map(|plan| &plan.unproven).collect::<BTreeSet<_>>())
        );
        let question = ApprovalKind::Action {
            command: match &target {
                UndoTarget::Batch(None) => "og undo".into(),
                UndoTarget::Batch(Some(seq)) => format!("og undo {seq}"),
                UndoTarget::Rewind { to, .. } => format!("/rewind {}", to.turn),
            },
            accepts_hunks: 0,
            rules: Vec::new(),
            warning: Some(warning),
            offer: None,
        };
        let approval = open.conversation.ask(question, false, false);
        open.undo_question = Some(UndoQuestion { approval, target, plans });
    }

    /// Goes on with the undo that this approval was about, if it was about one.
    pub(super) fn take_undo_answer(&mut self, id: &ConversationId, decision: &Decision) {
        let Some(open) = self.conversations.get_mut(id) else { return };
        let Some(question) = open.undo_question.take_if(|question| question.approval == decision.approval_id)
        else {
            return;
        };
        if decision.verdict == Verdict::Reject {
            open.conversation.emit(Event::notice(NoticeKind::Info, "Nothing was undone."));
        } else {
            open.confirmed_undo = Some(question.plans);
            self.apply_queue.push_undo(id, question.target);
        }
    }

    pub(super) fn start_redo(&mut self, writer: Writer) {
        let (id, job) = (writer.conversation().clone(), writer.job());
        let plan = self.conversation(&id).and_then(|conversation| conversation.state().ledger.redo_plan());
        self.start_redo_job(id, job, writer, plan.map(|plan| vec![plan]), false);
    }

    pub(super) fn start_redo_of_rewind(&mut self, writer: Writer) {
        let (id, job) = (writer.conversation().clone(), writer.job());
        let plans = self
            .conversation(&id)
            .map(|conversation| conversation.state().rewind_to_redo().unwrap_or_default());
        self.start_redo_job(id, job, writer, plans, true);
    }

    fn start_redo_job(
        &mut self,
        id: ConversationId,
        job: ApplyJobId,
        writer: Writer,
        plans: Result<Vec<RedoPlan>>,
        is_of_rewind: bool,
    ) {
        let edits = plans.iter().flatten().flat_map(|plan| &plan.edits);
        let paths = edits.map(|(_, edit)| edit.destination().clone()).collect();
        self.take_back(id, job, paths, redo(self.link.clone(), writer, plans, is_of_rewind));
    }

    pub(super) fn start_revert(&mut self, writer: Writer, plan: RevertPlan) {
        let paths = plan.steps.iter().map(|step| step.edit.destination().clone()).collect();
        let (id, job) = (writer.conversation().clone(), writer.job());
        self.take_back(id, job, paths, revert(self.link.clone(), writer, plan));
    }

    /// Runs `work`, which writes `paths` and gives whether it did all that it was to do.
    fn take_back(
        &mut self,
        id: ConversationId,
        job: ApplyJobId,
        paths: Vec<RelPath>,
        work: impl Future<Output = Result<bool>> + Send + 'static,
    ) {
        self.link.spawn(work, move |project, result| {
            project.end_apply_job(job);
            for path in paths {
                project.checks.request(path);
            }
            let is_whole = result.inspect_err(|error| project.report(&id, error)).unwrap_or(false);
            for open in project.conversations.values_mut() {
                open.conversation.place_all();
            }
            project.broadcast(&id, || Update::UndoEnded { conversation: id.clone(), is_whole });
        });
    }
}

/// Gives whether all of the changes were taken back.
async fn undo(link: Link, writer: Writer, plans: Result<Vec<UndoPlan>>, target: UndoTarget) -> Result<bool> {
    let id = writer.conversation();
    let mut outcome = Outcome::default();
    let mut left = BTreeSet::new();
    let mut undone = Vec::new();
    for UndoPlan { turn, edits, uncovered, .. } in plans? {
        for edit in edits {
            outcome.write(&link, &writer, turn, Source::Undo(edit)).await?;
        }
        outcome.reverse_half_moves(&link, &writer, turn, Source::Undo).await?;
        left.extend(uncovered);
        // After an error the batch stands, and a second undo finds the other files done.
        if !outcome.errors.is_empty() {
            break;
        }
        link.call_on(id, move |conversation| conversation.record_fact(Record::Undone { turn })).await?;
        undone.push(turn);
    }
    link.pull(id, Vec::new()).await?;
    let is_whole = outcome.is_whole() && left.is_empty();
    let touched = outcome.touched();
    link.call_on(id, move |conversation| match target {
        UndoTarget::Rewind { to, .. } if outcome.errors.is_empty() => {
            conversation.rewind(to, undone);
            outcome.announce_rewind(conversation, "Undid", &left);
        }
        _ => outcome.announce_undo(conversation, &left),
    })
    .await?;
    save_touched(&link, id, &touched, "undo").await?;
    Ok(is_whole)
}

/// Gives whether all that had been taken back is there again.
async fn redo(link: Link, writer: Writer, plans: Result<Vec<RedoPlan>>, is_of_rewind: bool) -> Result<bool> {
    let id = writer.conversation();
    let mut outcome = Outcome::default();
    for RedoPlan { turn, edits } in plans? {
        let mut tried = Vec::new();
        for (change, edit) in edits {
            let destination = edit.destination().clone();
            tried.push((change, destination, outcome.write(&link, &writer, turn, Source::Redo(edit)).await?));
        }
        let mut reversed = Vec::new();
        let mut left = Vec::new();
        for (change, destination, is_made) in tried {
            if is_made && !outcome.half_moves.contains_key(&destination) {
                reversed.push(change)
            } else {
                left.push(change)
            }
        }
        outcome.reverse_half_moves(&link, &writer, turn, Source::Redo).await?;
        link.call_on(id, move |conversation| conversation.record_fact(Record::Reapplied { reversed, left }))
            .await?;
    }
    link.pull(id, Vec::new()).await?;
    let is_whole = outcome.is_whole();
    let touched = outcome.touched();
    link.call_on(id, move |conversation| {
        if is_of_rewind {
            conversation.redo_rewind();
            outcome.announce_rewind(conversation, "Redid", &BTreeSet::new());
        } else {
            outcome.announce_redo(conversation);
        }
    })
    .await?;
    save_touched(&link, id, &touched, "redo").await?;
    Ok(is_whole)
}

/// Gives whether all of the hunks were taken back.
async fn revert(link: Link, writer: Writer, plan: RevertPlan) -> Result<bool> {
    let RevertPlan { turn, steps, mut standing } = plan;
    let id = writer.conversation();
    let mut touched = BTreeSet::new();
    let mut is_whole = true;
    for step in steps {
        let location = step.edit.destination().clone();
        link.pull(id, vec![step.edit.path().clone()]).await?;
        let written = writer.write(turn, Source::Undo(step.edit), false).await?;
        touched.insert(location.clone());
        is_whole &= !written.has_conflicts;
        if !written.has_conflicts {
            standing = standing.saturating_sub(step.hunks.len());
        }
        let hunks = text::count(step.hunks.len(), "hunk");
        link.call_on(id, move |conversation| {
            if written.has_conflicts {
                let warning = format!(
                    "In conflict: lines of {location} have changed since, and were left as they are."
                );
                conversation.notify(NoticeKind::Warning, warning);
            } else {
                conversation.record_fact(Record::Reverted { turn, path: step.path, hunks: step.hunks });
                conversation.notify(NoticeKind::Review, format!("Reverted {hunks} of {location}."));
            }
            if written.has_changed {
                conversation.tell_model(format!(
                    "The user reverted {hunks} of your changes to {location}. Read before you edit."
                ));
            }
        })
        .await?;
    }
    link.pull(id, Vec::new()).await?;
    if standing == 0 {
        link.call_on(id, move |conversation| conversation.record_fact(Record::Undone { turn })).await?;
    }
    save_touched(&link, id, &touched, "undo").await?;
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
    let notice = format!("Save (:wa) to {verb} them on disk too: {paths}.");
    link.call_on(id, |conversation| conversation.notify(NoticeKind::Info, notice)).await
}
