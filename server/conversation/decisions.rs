//! The user's decisions, and the questions that a turn waits on.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::approvals::Question;
use super::{Conversation, Progress, Record};
use crate::message::Message;
use crate::protocol::{Approval, ApprovalId, ApprovalKind, Decision, Event, HunkState, NoticeKind, Verdict};
use crate::review::{HunkOutcome, HunkPhase, HunkSet};
use crate::text;
use crate::workspace::RelPath;

const CHANGED_SINCE: &str = "the proposal has changed since you saw it. Look at it again, then decide.";
const SAID_STOP: &str = "they rejected an edit before it, and gave a reason. Answer that first.";

impl Conversation {
    /// Checks a decision and commits it. Gives the hunks that are now to be applied.
    pub fn decide(&mut self, mut decision: Decision) -> Result<HunkSet> {
        decision.reason.take_if(|reason| reason.trim().is_empty());
        let accepted = match self.approvals.edits() {
            Some(edits) if edits.id == decision.approval_id => {
                let hunks = self.chosen_hunks(edits, &decision)?;
                if decision.verdict == Verdict::Reject {
                    if decision.reason.is_some() {
                        self.holds_reasons = decision.later;
                    }
                    self.reject(hunks, decision.reason)?;
                    return Ok(HunkSet::new());
                }
                self.without_conflicts(hunks, decision.hunks.is_some())?
            }
            _ => self.answer(decision)?,
        };
        self.start_applying(&accepted);
        Ok(accepted)
    }

    /// The undecided hunks that a decision on `edits` covers.
    fn chosen_hunks(&self, edits: &Approval, decision: &Decision) -> Result<HunkSet> {
        ensure!(decision.verdict == Verdict::Reject || decision.revision == edits.revision, CHANGED_SINCE);
        ensure!(!self.approvals.covers_replaced_hunk(decision), CHANGED_SINCE);
        let named: Option<HashSet<_>> = decision.hunks.as_ref().map(|hunks| hunks.iter().collect());
        let mut chosen = HunkSet::new();
        for file in edits.files() {
            let ids = file.hunks.iter().map(|hunk| hunk.id);
            let ids = ids.filter(|id| named.as_ref().is_none_or(|named| named.contains(id)));
            chosen.insert(file.path.clone(), ids.collect());
        }
        let undecided = self.among(&chosen, HunkPhase::Offered);
        ensure!(!undecided.is_empty(), "that hunk is no longer pending.");
        Ok(undecided)
    }

    pub fn is_about_edits(&self, decision: &Decision) -> bool {
        self.approvals.edits().is_some_and(|edits| edits.id == decision.approval_id)
    }

    /// A hunk in conflict stays, with what it proposed, unless the user has accepted it by itself.
    fn without_conflicts(&mut self, hunks: HunkSet, are_named: bool) -> Result<HunkSet> {
        let (mut others, mut kept) = (hunks.clone(), Vec::new());
        for (path, ids) in &mut others {
            let placed = self.approvals.placed.get(path).into_iter().flat_map(|file| &file.hunks);
            for hunk in placed.filter(|hunk| hunk.state == HunkState::Conflict) {
                kept.extend(ids.remove(&hunk.id).then(|| hunk.describe(path)));
            }
        }
        others.retain(|_, ids| !ids.is_empty());
        if kept.is_empty() || (others.is_empty() && are_named) {
            return Ok(hunks);
        }
        self.withhold_actions();
        let kept = text::list(kept);
        self.notify(
            NoticeKind::Warning,
            format!(
                "Not applied, in conflict with your changes: {kept}. Have the model redo it, or reject it."
            ),
        );
        Ok(others)
    }

    /// Has the model answer the reasons that the user has held back.
    pub fn send_reasons(&mut self) -> Result<()> {
        ensure!(std::mem::take(&mut self.holds_reasons), "no reason is held back.");
        self.record(Record::Queued {
            message: Message::note("Answer the user's reasons above."),
            is_reason: true,
        })
    }

    /// Where the hunks that clients know under `path` are, which differs just after a rename.
    pub(super) fn location_of<'a>(&'a self, path: &'a RelPath) -> &'a RelPath {
        match self.state.proposal.file(path) {
            Some(_) => path,
            None => self.state.ledger.renamed_to(path).unwrap_or(path),
        }
    }

    fn reject(&mut self, hunks: HunkSet, reason: Option<String>) -> Result<()> {
        self.close_as_decided(hunks, HunkOutcome::Rejected { reason })?;
        self.state.checks.doubt();
        self.compare_checks();
        self.queue_checks(Progress::Due, |entry| entry.check.is_projects() || entry.result.is_some());
        Ok(())
    }

    fn answer(&mut self, decision: Decision) -> Result<HunkSet> {
        let id = decision.approval_id;
        let question = self.approvals.questions.get_mut(&id);
        let question = question.context("that approval is closed: it was answered or cancelled.")?;
        if decision.verdict == Verdict::Reject {
            self.close_question(id, Some(decision));
            return Ok(HunkSet::new());
        }
        ensure!(decision.revision == question.approval.revision, CHANGED_SINCE);
        match &question.approval.kind {
            ApprovalKind::Action { rules, .. } if decision.verdict == Verdict::Always && rules.is_empty() => {
                bail!("no rule can safely cover this command. Accept it once instead.")
            }
            ApprovalKind::Save { paths, .. } => {
                bail!("save {} first; the command then runs.", RelPath::list(paths))
            }
            ApprovalKind::Action { .. } | ApprovalKind::Edits { .. } => {}
        }
        if !question.follows_edits {
            self.close_question(id, Some(decision));
            return Ok(HunkSet::new());
        }
        question.accepted = Some(decision);
        Ok(self.offered())
    }

    /// Asks about an action. The answer comes through [`Self::take_answers`], at once if a rule
    /// allows the action and no hunk stands before it.
    pub fn ask(&mut self, mut kind: ApprovalKind, is_allowed: bool, follows_edits: bool) -> ApprovalId {
        let undecided = if follows_edits { self.offered_count() } else { 0 };
        if let ApprovalKind::Action { accepts_hunks, .. } = &mut kind {
            *accepts_hunks = undecided;
        }
        let approval = self.approvals.new_approval(kind);
        let id = approval.id;
        if is_allowed && follows_edits && self.has_unheard_reason() {
            self.answers.push((id, Some(said_stop(&approval))));
        } else if is_allowed && undecided == 0 {
            self.answers.push((id, Some(approval.decision(Verdict::Accept))));
        } else {
            self.emit(Event::ApprovalOpened { approval: approval.clone() });
            self.approvals
                .questions
                .insert(id, Question { approval, is_allowed, follows_edits, accepted: None });
        }
        id
    }

    /// Whether a question is open that only the user can close.
    pub fn waits_for_user(&self) -> bool {
        self.approvals.questions.values().any(|question| question.accepted.is_none())
    }

    /// The open question about saving, if there is one.
    pub fn save_question(&self) -> Option<ApprovalId> {
        let mut approvals = self.approvals.questions.values().map(|question| &question.approval);
        Some(approvals.find(|approval| matches!(approval.kind, ApprovalKind::Save { .. }))?.id)
    }

    /// Lets the actions go ahead whose edits are all settled. Call it only while none is being applied.
    pub fn release_actions(&mut self) {
        let has_undecided_hunks = self.approvals.edits().is_some();
        let mut released = Vec::new();
        for question in self.approvals.questions.values() {
            match &question.accepted {
                Some(decision) => released.push(decision.clone()),
                None if question.is_allowed && !has_undecided_hunks => {
                    released.push(question.approval.decision(Verdict::Accept));
                }
                None => {}
            }
        }
        for decision in released {
            self.close_question(decision.approval_id, Some(decision));
        }
    }

    /// Some accepted edits were not applied, so no action may run on the strength of their review.
    pub fn withhold_actions(&mut self) {
        for question in self.approvals.questions.values_mut() {
            question.is_allowed = false;
            question.accepted = None;
        }
    }

    pub(super) fn publish_approvals(&mut self) {
        let (mut checks, mut files) = (self.state.checks.views(), self.approvals.placed_files());
        self.show_evidence(&mut checks, &mut files);
        self.publish_checks(checks.clone(), &files);
        if let Some(event) = self.approvals.publish_edits(files, checks, self.ignored_in_draft.clone()) {
            self.emit(event);
        }
        if self.holds_reasons && self.approvals.edits().is_none() {
            self.send_reasons().ok();
        }
        if self.approvals.questions.is_empty() {
            return;
        }
        let undecided = self.offered_count();
        let has_unheard_reason = self.has_unheard_reason();
        let mut stopped = Vec::new();
        for question in self.approvals.questions.values_mut() {
            if !question.follows_edits || question.accepted.is_some() {
                continue;
            }
            if question.is_allowed && has_unheard_reason {
                stopped.push(said_stop(&question.approval));
            } else if let ApprovalKind::Action { accepts_hunks, .. } = &mut question.approval.kind
                && std::mem::replace(accepts_hunks, undecided) != undecided
                && !(question.is_allowed && undecided == 0)
            {
                self.events.push(Event::ApprovalChanged { approval: question.approval.clone() });
            }
        }
        for decision in stopped {
            self.close_question(decision.approval_id, Some(decision));
        }
    }

    /// The user rejected an edit with a reason, and the model has yet to hear it.
    fn has_unheard_reason(&self) -> bool {
        self.state
            .inbox
            .iter()
            .any(|queued| queued.needs_answer && matches!(queued.message, Message::Note { .. }))
    }

    pub fn close_question(&mut self, id: ApprovalId, decision: Option<Decision>) {
        if self.approvals.questions.remove(&id).is_some() {
            self.emit(Event::ApprovalClosed { approval_id: id });
            self.answers.push((id, decision));
        }
    }

    pub fn close_questions(&mut self) {
        while let Some(&id) = self.approvals.questions.keys().next() {
            self.close_question(id, None);
        }
    }
}

/// A rule allows an action only as a part of work that the user lets go on.
fn said_stop(approval: &Approval) -> Decision {
    Decision { reason: Some(SAID_STOP.into()), ..approval.decision(Verdict::Reject) }
}
