//! Carries out decisions, and tells the model what really became of each hunk.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Agent;
use super::desk::Surveyed;
use crate::event::{Decision, HunkState, NoticeKind, Subject, Verdict};
use crate::review::{self, Fate, FileChange, Outcome};
use crate::session::{self, Record};
use crate::text;
use crate::workspace::{RelPath, Standing};

impl Agent {
    pub(super) fn decide(self: &Arc<Self>, mut decision: Decision) -> Result<()> {
        let approval = self.approvals().into_iter().find(|approval| approval.id == decision.approval_id);
        let approval = approval.context("that approval is closed: it was answered or cancelled.")?;
        let accepts = decision.verdict != Verdict::Reject;
        ensure!(
            !accepts || decision.revision == approval.revision,
            "the proposal has changed since you saw it. Look at it again, then decide."
        );
        decision.reason = decision.reason.filter(|reason| !reason.trim().is_empty());
        let ids = match &approval.subject {
            Subject::Edits { files } => {
                // The approval trails the proposal for a moment after each decision.
                let undecided = self.shown_ids();
                let open = files
                    .iter()
                    .flat_map(|file| &file.hunks)
                    .map(|hunk| hunk.id)
                    .filter(|id| undecided.contains(id));
                let ids: Vec<_> = open
                    .filter(|id| decision.hunks.as_ref().is_none_or(|chosen| chosen.contains(id)))
                    .collect();
                ensure!(!ids.is_empty(), "that hunk is no longer pending.");
                ids
            }
            Subject::Command { rules, .. } if decision.verdict == Verdict::Always && rules.is_empty() => {
                bail!("no rule can safely cover this command. Accept it once instead.")
            }
            Subject::Command { accepts_hunks: 1.., .. } if accepts => self.shown_ids(),
            Subject::Save { paths, .. } if accepts => {
                bail!("save {} first; the command then runs.", paths.join(", "))
            }
            _ => Vec::new(),
        };
        let agent = Arc::clone(self);
        tokio::spawn(async move { agent.report(agent.carry_out(decision, &ids).await) });
        Ok(())
    }

    async fn carry_out(self: &Arc<Self>, decision: Decision, ids: &[u64]) -> Result<()> {
        let _proposing = self.proposing.lock().await;
        if decision.verdict == Verdict::Reject {
            self.reject(ids, Fate::Declined { reason: decision.reason.clone() }).await?;
            if let Some(reason) = decision.reason.as_ref().filter(|_| !ids.is_empty()) {
                self.notify(NoticeKind::Prompt, reason);
                self.wake();
            }
            self.answer_question(Some(decision));
        } else if self.accept(ids).await? {
            self.answer_question(Some(decision));
        } else {
            self.withhold_command();
        }
        self.refresh().await
    }

    pub(super) async fn reject(&self, ids: &[u64], fate: Fate) -> Result<()> {
        self.close_hunks(&self.survey(|id| ids.contains(&id)).await?, fate)
    }

    /// Gives whether every hunk landed. Those that could not be written stay pending.
    pub(super) async fn accept(&self, ids: &[u64]) -> Result<bool> {
        self.workspace.pull(self.shown_proposal().0.files().keys()).await;
        let surveyed = self.survey(|id| ids.contains(&id)).await?;
        if !surveyed.is_empty() {
            self.state.lock().session.sync();
        }
        let (mut applied, mut all_landed) = (Vec::new(), true);
        for hunks in surveyed.chunk_by(|a, b| a.path == b.path) {
            let (path, mut landed) = (&hunks[0].path, Vec::new());
            self.watch_for_breakage(path);
            let result = self.land(path, ids, &mut landed).await;
            let (landed, rest): (Vec<_>, Vec<_>) = hunks
                .iter()
                .filter(|found| !found.is_done)
                .partition(|found| landed.contains(&found.hunk.id));
            applied.extend(landed.into_iter().map(describe));
            all_landed &= rest.is_empty();
            match result {
                Ok(()) => self.close_hunks(rest, Fate::Conflict)?,
                Err(error) => {
                    self.notify(NoticeKind::Error, format!("{error:#}"));
                    self.tell_model(format!(
                        "Your change to {path} was accepted but is not applied: {error:#}"
                    ))?;
                }
            }
        }
        self.announce(Outcome { fate: Fate::Applied, hunks: applied })?;
        self.workspace.pull([]).await;
        Ok(all_landed)
    }

    async fn land(&self, path: &RelPath, ids: &[u64], landed: &mut Vec<u64>) -> Result<()> {
        let file = || self.shown_proposal().0.files().get(path).cloned().unwrap_or_default();
        if file().hunks.iter().any(|hunk| ids.contains(&hunk.id))
            && let Some((ids, change)) = review::land_hunks(&self.workspace, path, &file(), ids).await?
        {
            self.note_landing(&ids, change)?;
            landed.extend(ids);
        }
        if let Some(removal) = file().removal.as_ref().filter(|removal| ids.contains(&removal.id))
            && let Some(change) = review::land_removal(&self.workspace, path, &file()).await?
        {
            self.note_landing(&[removal.id], change)?;
            landed.push(removal.id);
        }
        Ok(())
    }

    fn note_landing(&self, ids: &[u64], change: FileChange) -> Result<()> {
        let session = &mut self.state.lock().session;
        session.record(Record::Changed { time: session::now(), change: change.clone() })?;
        session.propose(|proposal| {
            ids.iter().for_each(|&id| proposal.absorb(&change.path, id));
            Ok(())
        })
    }

    /// Needs `proposing` held. Without a path, it covers every file.
    pub(super) async fn drop_conflicts(&self, path: Option<&RelPath>) -> Result<()> {
        let (proposal, _) = self.shown_proposal();
        let files = proposal.files().iter().filter(|(other, _)| path.is_none_or(|path| path == *other));
        let ids: Vec<_> = files.flat_map(|(_, file)| file.ids()).collect();
        let mut conflicts = self.survey(|id| ids.contains(&id)).await?;
        // A save or a reload may yet clear the hunks of a file that changed in two places.
        let may_clear =
            |path| self.workspace.current(path).is_ok_and(|current| current.standing() == Standing::Diverged);
        conflicts.retain(|found| found.hunk.state == HunkState::Conflict);
        self.close_hunks(conflicts.iter().filter(|found| !may_clear(&found.path)), Fate::Conflict)
    }

    /// At the start of a turn, the model learns where the last one's hunks stand.
    pub(super) async fn settle_old_hunks(&self) -> Result<()> {
        let _proposing = self.proposing.lock().await;
        self.workspace.pull(self.shown_proposal().0.files().keys()).await;
        self.drop_conflicts(None).await?;
        self.refresh().await?;
        self.record(Record::TurnStarted)?;
        match self.shown_ids().len() {
            0 => Ok(()),
            open => self.tell_model(format!(
                "Still staged and undecided: {}. Reads show staged text.",
                text::count(open, "hunk")
            )),
        }
    }

    pub(super) fn close_hunks<'a>(
        &self,
        hunks: impl IntoIterator<Item = &'a Surveyed>,
        fate: Fate,
    ) -> Result<()> {
        let hunks: Vec<_> = hunks.into_iter().collect();
        if hunks.is_empty() {
            return Ok(());
        }
        self.state.lock().session.propose(|proposal| {
            for Surveyed { path, hunk, .. } in &hunks {
                match fate {
                    Fate::Applied => proposal.absorb(path, hunk.id),
                    _ => proposal.update(path, |file| file.discard(hunk.id)),
                }
            }
            Ok(())
        })?;
        self.announce(Outcome { fate, hunks: hunks.into_iter().map(describe).collect() })
    }

    fn announce(&self, outcome: Outcome) -> Result<()> {
        if outcome.hunks.is_empty() {
            return Ok(());
        }
        let kind = if outcome.fate == Fate::Conflict { NoticeKind::Warning } else { NoticeKind::Review };
        self.notify(kind, outcome.for_user());
        self.tell_model(outcome.for_model())
    }
}

fn describe(found: &Surveyed) -> String {
    review::describe(found.path.as_str(), &found.hunk)
}
