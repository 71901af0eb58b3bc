//! Takes back a turn's changes, some hunks of them or an undo, by making their inverse as if it had
//! been proposed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::apply::ApplyJobId;
use super::conversations::OpenConversation;
use super::jobs::{Link, respond};
use super::write::{Source, Writer};
use super::{Project, Responder};
use crate::conversation::{Conversation, Record, RedoPlan, RevertPlan, UndoPlan};
use crate::protocol::{
    AppliedHunkId, ApprovalId, ApprovalKind, ConversationId, Decision, Event, Interactivity, NoticeKind,
    Reply, TurnId, Update, Verdict,
};
use crate::review::FileEdit;
use crate::text;
use crate::workspace::{PASSING_NAME, RelPath};

const MAX_SHOWN_ERRORS: usize = 10;

/// An undo that waits for the user's yes.
pub(super) struct UndoQuestion {
    approval: ApprovalId,
    seq: Option<usize>,
    plan: UndoPlan,
}

/// What an undo or a redo made of each file.
#[derive(Default)]
struct Outcome {
    changed: BTreeSet<RelPath>,
    /// Folders and attributes, which are named only if nothing else changed.
    changed_unlisted: BTreeSet<RelPath>,
    conflicts: BTreeSet<RelPath>,
    errors: BTreeMap<RelPath, anyhow::Error>,
    /// The moves to a passing name that no second move has yet finished, by that name.
    half_moves: BTreeMap<RelPath, FileEdit>,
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
        self.apply_queue.push_undo(id, seq);
        Ok(())
    }

    pub(super) fn redo(&mut self, id: &ConversationId) -> Result<()> {
        self.check_free_for(id, "redo")?;
        self.open_conversation(id)?.is_active = true;
        self.apply_queue.push_redo(id);
        Ok(())
    }

    /// A double click must not take back two turns.
    fn check_free_for(&mut self, id: &ConversationId, verb: &str) -> Result<()> {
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

    pub(super) fn start_undo(&mut self, writer: Writer, seq: Option<usize>) {
        let (id, job) = (writer.conversation().clone(), writer.job());
        let Some(open) = self.conversations.get_mut(&id) else { return self.end_apply_job(job) };
        let plan = open.conversation.state().ledger.undo_plan(seq);
        let confirmed = open.confirmed_undo.take();
        let can_ask = open.conversation.settings.interactivity != Interactivity::Nobody;
        match plan {
            Ok(plan) if can_ask && !plan.unproven.is_empty() && confirmed.as_ref() != Some(&plan) => {
                self.end_apply_job(job);
                self.confirm_undo(id, seq, plan);
            }
            plan => {
                let edits = plan.iter().flat_map(|plan| &plan.edits);
                let paths = edits.map(|edit| edit.destination().clone()).collect();
                self.take_back(id, job, paths, undo(self.link.clone(), writer, plan));
            }
        }
    }

    /// A save from another program during a command looks like the command's own work.
    fn confirm_undo(&mut self, id: ConversationId, seq: Option<usize>, plan: UndoPlan) {
        let Some(open) = self.conversations.get_mut(&id) else { return };
        let warning = format!(
            "These changed while a command ran: {}. Undo takes back all of that, even what you saved meanwhile from another program. /redo brings it back.",
            RelPath::list(&plan.unproven)
        );
        let question = ApprovalKind::Action {
            command: seq.map_or("og undo".into(), |seq| format!("og undo {seq}")),
            accepts_hunks: 0,
            rules: Vec::new(),
            warning: Some(warning),
            offer: None,
        };
        let approval = open.conversation.ask(question, false, false);
        open.undo_question = Some(UndoQuestion { approval, seq, plan });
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
            let seq = question.seq;
            open.confirmed_undo = Some(question.plan);
            self.apply_queue.push_undo(id, seq);
        }
    }

    pub(super) fn start_redo(&mut self, writer: Writer) {
        let (id, job) = (writer.conversation().clone(), writer.job());
        let plan = self.conversation(&id).and_then(|conversation| conversation.state().ledger.redo_plan());
        let edits = plan.iter().flat_map(|plan| &plan.edits);
        let paths = edits.map(|(_, edit)| edit.destination().clone()).collect();
        self.take_back(id, job, paths, redo(self.link.clone(), writer, plan));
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
            if let Some(open) = project.conversations.get(&id) {
                project.clients.send(open.client, Update::UndoEnded { conversation: id, is_whole });
            }
        });
    }
}

/// Gives whether all of the turn's changes were taken back.
async fn undo(link: Link, writer: Writer, plan: Result<UndoPlan>) -> Result<bool> {
    let UndoPlan { turn, edits, uncovered, .. } = plan?;
    let id = writer.conversation();
    let mut outcome = Outcome::default();
    for edit in edits {
        outcome.write(&link, &writer, turn, Source::Undo(edit)).await?;
    }
    outcome.reverse_half_moves(&link, &writer, turn, Source::Undo).await?;
    link.pull(id, Vec::new()).await?;
    let is_whole = outcome.is_whole() && uncovered.is_empty();
    let touched = outcome.touched();
    link.call_on(id, move |conversation| {
        // After an error the batch stands, and a second undo finds the other files done.
        if outcome.errors.is_empty() {
            conversation.record_fact(Record::Undone { turn });
        }
        outcome.announce_undo(conversation, &uncovered);
    })
    .await?;
    save_touched(&link, id, &touched, "undo").await?;
    Ok(is_whole)
}

/// Gives whether all that had been taken back is there again.
async fn redo(link: Link, writer: Writer, plan: Result<RedoPlan>) -> Result<bool> {
    let RedoPlan { turn, edits } = plan?;
    let id = writer.conversation();
    let mut outcome = Outcome::default();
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
    link.pull(id, Vec::new()).await?;
    let is_whole = outcome.is_whole();
    let touched = outcome.touched();
    link.call_on(id, move |conversation| {
        conversation.record_fact(Record::Reapplied { reversed, left });
        outcome.announce_redo(conversation);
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

impl Outcome {
    /// Gives whether the file now shows all of the edit. One file's error does not stop the others.
    async fn write(&mut self, link: &Link, writer: &Writer, turn: TurnId, source: Source) -> Result<bool> {
        let (Source::Undo(edit) | Source::Redo(edit)) = &source else { return Ok(false) };
        let path = edit.destination().clone();
        // What is at that name may not be the file that the edit is for.
        if self.errors.contains_key(edit.path()) {
            return Ok(false);
        }
        let is_listed = !edit.is_unlisted();
        let left = if *edit.path() == path { None } else { Some(edit.path().clone()) };
        let half_move =
            Some(edit.clone()).filter(|_| left.is_some() && path.as_str().starts_with(PASSING_NAME));
        link.pull(writer.conversation(), vec![edit.path().clone()]).await?;
        match writer.write(turn, source, false).await {
            Ok(written) if written.has_conflicts => self.conflicts.extend(left.into_iter().chain([path])),
            Ok(written) => {
                if written.has_changed {
                    // A name that a move has only passed through is not worth a word.
                    if let Some(left) = &left {
                        self.changed.remove(left);
                        self.half_moves.remove(left);
                    }
                    self.half_moves.extend(half_move.map(|edit| (path.clone(), edit)));
                    if is_listed { &mut self.changed } else { &mut self.changed_unlisted }.insert(path);
                }
                return Ok(true);
            }
            Err(error) => _ = self.errors.insert(path, error),
        }
        Ok(false)
    }

    /// Gives each file that could not reach its name the one that it had.
    async fn reverse_half_moves(
        &mut self,
        link: &Link,
        writer: &Writer,
        turn: TurnId,
        source: fn(FileEdit) -> Source,
    ) -> Result<()> {
        for (passing, edit) in std::mem::take(&mut self.half_moves) {
            if self.write(link, writer, turn, source(edit.invert())).await? {
                self.changed.remove(edit.path());
                if self.conflicts.remove(&passing) {
                    self.conflicts.insert(edit.path().clone());
                }
            }
        }
        Ok(())
    }

    fn named(&self) -> &BTreeSet<RelPath> {
        if self.changed.is_empty() { &self.changed_unlisted } else { &self.changed }
    }

    fn is_whole(&self) -> bool {
        self.conflicts.is_empty() && self.errors.is_empty()
    }

    fn touched(&self) -> BTreeSet<RelPath> {
        &self.changed | &self.conflicts
    }

    fn announce_undo(&self, conversation: &mut Conversation, uncovered: &BTreeSet<RelPath>) {
        if self.named().is_empty() && self.is_whole() && uncovered.is_empty() {
            conversation
                .notify(NoticeKind::Review, "That turn's changes were gone already, so no file changed.");
            conversation.tell_model("The user undid your last changes.");
        }
        if !self.named().is_empty() {
            let paths = RelPath::list(self.named());
            conversation.notify(NoticeKind::Review, format!("Undid the changes to {paths}."));
            conversation.tell_model(format!("The user undid your last changes to {paths}."));
        }
        self.announce_failures(conversation, "undid your last changes to");
        if !uncovered.is_empty() {
            let paths = RelPath::list(uncovered);
            let warning = format!(
                "Not undone: {paths}. og does not have all of what was there before the command, so these were left as they are. Restore them by hand."
            );
            conversation.notify(NoticeKind::Warning, warning);
            conversation.tell_model(format!("The user's undo left these as they are: {paths}."));
        }
    }

    fn announce_redo(&self, conversation: &mut Conversation) {
        if self.named().is_empty() && self.is_whole() {
            conversation.notify(NoticeKind::Review, "Those changes were back already, so no file changed.");
        }
        if !self.named().is_empty() {
            let paths = RelPath::list(self.named());
            conversation.notify(NoticeKind::Review, format!("Redid the changes to {paths}."));
            conversation.tell_model(format!("The user brought back your undone changes to {paths}."));
        }
        self.announce_failures(conversation, "brought back your undone changes to");
        if !self.conflicts.is_empty() {
            conversation.notify(NoticeKind::Info, "og still has what it could not bring back. Move those files aside or change them back, then redo again.");
        }
    }

    fn announce_failures(&self, conversation: &mut Conversation, did: &str) {
        if !self.conflicts.is_empty() {
            let paths = RelPath::list(&self.conflicts);
            let warning =
                format!("In conflict: lines of {paths} have changed since, and were left as they are.");
            conversation.notify(NoticeKind::Warning, warning);
            conversation.tell_model(format!(
                "The user {did} {paths}, except on lines changed since. Read before you edit."
            ));
        }
        for error in self.errors.values().take(MAX_SHOWN_ERRORS) {
            conversation.emit(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
    }
}
