//! Takes back a turn's changes, or some hunks of them, by making their inverse as if it had been proposed.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::apply::ApplyJobId;
use super::jobs::{Link, respond};
use super::write::{Source, Writer};
use super::{Project, Responder};
use crate::conversation::{Conversation, Record, RevertPlan, UndoPlan};
use crate::protocol::{AppliedHunkId, ConversationId, NoticeKind, Reply, Update};
use crate::text;
use crate::workspace::RelPath;

/// What an undo made of each file.
#[derive(Default)]
struct Undone {
    restored: BTreeSet<RelPath>,
    conflicts: BTreeSet<RelPath>,
    uncovered: BTreeSet<RelPath>,
}

impl Project {
    pub(super) fn undo(&mut self, id: &ConversationId) -> Result<()> {
        let open = self.open_conversation(id)?;
        ensure!(open.turn.is_none(), "a turn is running. Cancel it, then undo.");
        open.is_active = true;
        self.apply_queue.push_undo(id);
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

    pub(super) fn start_undo(&mut self, writer: Writer) {
        let conversation = self.conversation(writer.conversation()).ok();
        let plan = conversation.and_then(|conversation| conversation.state().ledger.undo_plan());
        let edits = plan.iter().flat_map(|plan| &plan.changes.files);
        let paths = edits.map(|edit| edit.destination().clone()).collect();
        let (id, job) = (writer.conversation().clone(), writer.job());
        self.take_back(id, job, paths, undo(self.link.clone(), writer, plan));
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
async fn undo(link: Link, writer: Writer, plan: Option<UndoPlan>) -> Result<bool> {
    let plan =
        plan.context("there is nothing to undo in this conversation. For an earlier one, resume it first.")?;
    let UndoPlan { turn, changes, uncovered } = plan;
    let id = writer.conversation();
    let mut undone = Undone { uncovered, ..Undone::default() };
    for edit in changes.files {
        let path = edit.destination().clone();
        link.pull(id, vec![edit.path().clone()]).await?;
        // After an error the batch stands, and a second undo finds the earlier files done.
        let written = writer.write(turn, Source::Undo(edit), false).await?;
        if written.has_conflicts {
            undone.conflicts.insert(path);
        } else if written.has_changed {
            undone.restored.insert(path);
        }
    }
    link.pull(id, Vec::new()).await?;
    let is_whole = undone.conflicts.is_empty() && undone.uncovered.is_empty();
    let touched = &undone.restored | &undone.conflicts;
    link.call_on(id, move |conversation| {
        conversation.record_fact(Record::Undone { turn });
        undone.announce(conversation);
    })
    .await?;
    save_undone(&link, id, &touched).await?;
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
    save_undone(&link, id, &touched).await?;
    Ok(is_whole)
}

/// A change that had been saved is not undone until the disk is, too.
async fn save_undone(link: &Link, id: &ConversationId, touched: &BTreeSet<RelPath>) -> Result<()> {
    let mut saves = link.pending_saves().await?;
    saves.retain(|save| touched.contains(&save.path) && !save.has_user_changes);
    if saves.is_empty() {
        return Ok(());
    }
    let conversation = id.clone();
    if link.call(move |project| project.request_saves(&conversation, saves)).await? {
        link.wait_for_saves(|save| touched.contains(&save.path) && !save.has_user_changes).await?;
        return Ok(());
    }
    link.call_on(id, |conversation| {
        conversation.notify(NoticeKind::Info, "Save (:wa) to undo them on disk too.")
    })
    .await
}

impl Undone {
    fn announce(&self, conversation: &mut Conversation) {
        if self.restored.is_empty() && self.conflicts.is_empty() && self.uncovered.is_empty() {
            conversation
                .notify(NoticeKind::Review, "That turn's changes were gone already, so no file changed.");
            conversation.tell_model("The user undid your last changes.");
        }
        if !self.restored.is_empty() {
            let paths = RelPath::list(&self.restored);
            conversation.notify(NoticeKind::Review, format!("Undid the changes to {paths}."));
            conversation.tell_model(format!("The user undid your last changes to {paths}."));
        }
        if !self.conflicts.is_empty() {
            let paths = RelPath::list(&self.conflicts);
            let warning =
                format!("In conflict: lines of {paths} have changed since, and were left as they are.");
            conversation.notify(NoticeKind::Warning, warning);
            conversation.tell_model(format!(
                "The user undid your last changes to {paths}, except on lines changed since. Read before you edit."
            ));
        }
        if !self.uncovered.is_empty() {
            let paths = RelPath::list(&self.uncovered);
            let warning = format!(
                "Not undone: {paths}. og does not have all of what was there before the command, so these were left as they are. Restore them by hand."
            );
            conversation.notify(NoticeKind::Warning, warning);
            conversation.tell_model(format!("The user's undo left these as they are: {paths}."));
        }
    }
}
