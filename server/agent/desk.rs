//! The approvals that are open, kept in step with the proposal and with the user's typing.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use ropey::Rope;
use tokio::sync::{oneshot, watch};

use super::Agent;
use crate::event::{Approval, Decision, Event, FileView, HunkView, Operation, Subject, Verdict};
use crate::review::{Fate, FileProposal, Proposal};
use crate::text::diff::CONTEXT_LINES;
use crate::text::shift::Shift;
use crate::workspace::{RelPath, Standing};

/// Hunks are placed again once for a burst of keystrokes, not for each.
const TYPING_PAUSE: Duration = Duration::from_millis(25);

pub struct Desk {
    /// Hunks with ids up to this have been put to the user. Later ones are still the model's.
    shown: u64,
    revision: u64,
    last_approval: u64,
    pub edits: Option<Approval>,
    /// The text of each open file in which those hunks were placed.
    placed_in: HashMap<RelPath, Rope>,
    question: Option<Question>,
}

/// An approval that a turn is waiting on.
struct Question {
    approval: Approval,
    /// A rule allows the command already, and it only waits for the review of the edits.
    is_allowed: bool,
    answer: oneshot::Sender<Decision>,
}

/// A shown hunk as it stands now.
pub struct Surveyed {
    pub path: RelPath,
    pub hunk: HunkView,
    pub is_done: bool,
    /// The buffer that it was placed in, if that was open and not behind the disk.
    buffer: Option<Rope>,
}

impl Desk {
    pub fn showing(proposal: &Proposal) -> Self {
        Self {
            shown: proposal.last_id(),
            revision: proposal.last_id().max(1),
            last_approval: 0,
            edits: None,
            placed_in: HashMap::new(),
            question: None,
        }
    }

    pub fn question(&self) -> Option<&Approval> {
        self.question.as_ref().map(|question| &question.approval)
    }

    pub fn approvals(&self) -> Vec<Approval> {
        self.edits.iter().chain(self.question()).cloned().collect()
    }

    fn approval(&mut self, subject: Subject) -> Approval {
        self.last_approval += 1;
        Approval { id: self.last_approval, revision: self.revision, subject }
    }
}

impl Agent {
    /// The proposal, and the last id in it that the user has been shown.
    pub(super) fn shown_proposal(&self) -> (Proposal, u64) {
        let state = self.state.lock();
        (state.session.state().proposal.clone(), state.desk.shown)
    }

    pub(super) fn shown_ids(&self) -> Vec<u64> {
        let (proposal, shown) = self.shown_proposal();
        proposal.ids().filter(|&id| id <= shown).collect()
    }

    /// Releases the hunks staged since the last barrier, and gives their ids.
    pub(super) fn show_new_hunks(&self) -> Vec<u64> {
        let (proposal, shown) = self.shown_proposal();
        let new: Vec<_> = proposal.ids().filter(|&id| id > shown).collect();
        let desk = &mut self.state.lock().desk;
        desk.shown = proposal.last_id();
        desk.revision += u64::from(!new.is_empty());
        new
    }

    /// One file's hunks this very moment. Those in an approval trail the user's typing a little.
    pub fn hunks_in(&self, path: &RelPath) -> Vec<HunkView> {
        self.shifted_hunks(path).unwrap_or_else(|| {
            let (proposal, shown) = self.shown_proposal();
            let current = |file: &Arc<FileProposal>| {
                file.views(path, &self.workspace.current(path).unwrap_or_default(), &self.workspace)
            };
            let views = proposal.files().get(path).map(current).unwrap_or_default().into_iter();
            views.filter(|(hunk, is_done)| hunk.id <= shown && !is_done).map(|(hunk, _)| hunk).collect()
        })
    }

    /// The approval's hunks moved along, if no typing since has come near any.
    fn shifted_hunks(&self, path: &RelPath) -> Option<Vec<HunkView>> {
        let now = self.workspace.buffers.get(&self.workspace.absolute(path))?.rope;
        let state = self.state.lock();
        let (desk, proposed) = (&state.desk, state.session.state().proposal.files().get(path)?);
        let hunks = &desk.edits.as_ref()?.files().iter().find(|file| file.path == path.as_str())?.hunks;
        let placed_in =
            desk.placed_in.get(path).filter(|_| proposed.ids().eq(hunks.iter().map(|hunk| hunk.id)))?;
        if placed_in.is_instance(&now) {
            return Some(hunks.clone());
        }
        let shift = Shift::between(placed_in, &now);
        let moved = |hunk: &HunkView| {
            Some(HunkView {
                line: shift.follow(hunk.line..hunk.line + hunk.line_count, CONTEXT_LINES)?,
                ..hunk.clone()
            })
        };
        hunks.iter().map(|hunk| moved(hunk).filter(|_| hunk.operation == Operation::Edit)).collect()
    }

    pub(super) async fn survey(&self, wanted: impl Fn(u64) -> bool) -> Result<Vec<Surveyed>> {
        let (proposal, _) = self.shown_proposal();
        let files: Vec<_> =
            proposal.files().clone().into_iter().filter(|(_, file)| file.ids().any(&wanted)).collect();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let workspace = Arc::clone(&self.workspace);
        let survey = move || {
            let mut surveyed = Vec::new();
            for (path, file) in files {
                let current = workspace.current(&path).unwrap_or_default();
                let views = file.views(&path, &current, &workspace).into_iter();
                let buffer = current
                    .buffer
                    .filter(|(_, standing)| *standing != Standing::Stale)
                    .map(|(now, _)| now.rope);
                surveyed.extend(views.map(|(hunk, is_done)| Surveyed {
                    path: path.clone(),
                    hunk,
                    is_done,
                    buffer: buffer.clone(),
                }));
            }
            surveyed
        };
        Ok(tokio::task::spawn_blocking(survey)
            .await?
            .into_iter()
            .filter(|found| wanted(found.hunk.id))
            .collect())
    }

    /// Brings the approvals up to date, and tells the front end. Needs `proposing` held.
    pub(super) async fn refresh(&self) -> Result<()> {
        let shown = self.shown_proposal().1;
        let (done, open): (Vec<_>, Vec<_>) =
            self.survey(|id| id <= shown).await?.into_iter().partition(|found| found.is_done);
        for found in &done {
            let current = self.workspace.current(&found.path).unwrap_or_default();
            if let (Standing::Unsaved, Some(text)) = (current.standing(), &current.text) {
                self.workspace.buffers.owe_save(&self.workspace.absolute(&found.path), text, text);
            }
        }
        self.close_hunks(&done, Fate::Applied)?;
        let files = open.chunk_by(|a, b| a.path == b.path).map(|hunks| FileView {
            path: hunks[0].path.to_string(),
            hunks: hunks.iter().map(|found| found.hunk.clone()).collect(),
        });
        self.publish_edits(files.collect());
        self.state.lock().desk.placed_in =
            open.iter().filter_map(|found| Some((found.path.clone(), found.buffer.clone()?))).collect();
        self.update_question(open.len());
        self.stirred.send_replace(());
        Ok(())
    }

    fn publish_edits(&self, files: Vec<FileView>) {
        let desk = &mut self.state.lock().desk;
        let subject = (!files.is_empty()).then_some(Subject::Edits { files });
        match (desk.edits.take(), subject) {
            (None, None) => {}
            (Some(old), None) => self.emit(Event::ApprovalClosed { approval_id: old.id }),
            (None, Some(subject)) => {
                let approval = desk.approval(subject);
                self.emit(Event::ApprovalOpened { approval: desk.edits.insert(approval).clone() });
            }
            (Some(old), Some(subject)) => {
                let approval = desk.edits.insert(Approval { id: old.id, revision: desk.revision, subject });
                if *approval != old {
                    self.emit(Event::ApprovalChanged { approval: approval.clone() });
                }
            }
        }
    }

    fn update_question(&self, open_hunks: usize) {
        let mut state = self.state.lock();
        let Some(Question { approval, is_allowed, .. }) = &mut state.desk.question else { return };
        let Subject::Command { accepts_hunks: accepts @ 1.., .. } = &mut approval.subject else { return };
        if open_hunks == 0 && *is_allowed {
            let decision = approval.decision(Verdict::Accept);
            drop(state);
            self.answer_question(Some(decision));
        } else if std::mem::replace(accepts, open_hunks) != open_hunks {
            self.emit(Event::ApprovalChanged { approval: approval.clone() });
        }
    }

    /// Some edits did not land, so the command must not run on the strength of their review.
    pub(super) fn withhold_command(&self) {
        if let Some(question) = &mut self.state.lock().desk.question {
            question.is_allowed = false;
        }
    }

    pub(super) fn ask_question(&self, subject: Subject, is_allowed: bool) -> oneshot::Receiver<Decision> {
        let desk = &mut self.state.lock().desk;
        let (approval, (answer, answered)) = (desk.approval(subject), oneshot::channel());
        self.emit(Event::ApprovalOpened { approval: approval.clone() });
        desk.question = Some(Question { approval, is_allowed, answer });
        answered
    }

    /// Closes the open question with a decision on it, or with none.
    pub(super) fn answer_question(&self, decision: Option<Decision>) {
        let is_meant = |question: &mut Question| {
            decision.as_ref().is_none_or(|decision| decision.approval_id == question.approval.id)
        };
        let Some(question) = self.state.lock().desk.question.take_if(is_meant) else { return };
        self.emit(Event::ApprovalClosed { approval_id: question.approval.id });
        if let Some(decision) = decision {
            let _ = question.answer.send(decision);
        }
        self.stirred.send_replace(());
    }
}

pub async fn follow_typing(agent: Weak<Agent>, mut typed: watch::Receiver<()>) {
    while let Some(agent) = agent.upgrade() {
        if !agent.shown_ids().is_empty() {
            let _proposing = agent.proposing.lock().await;
            agent.report(agent.refresh().await);
        }
        drop(agent);
        if typed.changed().await.is_err() {
            return;
        }
        tokio::time::sleep(TYPING_PAUSE).await;
        typed.mark_unchanged();
    }
}
