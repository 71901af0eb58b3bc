//! A hunk's way through a conversation: staged, offered, placed in the user's text, and closed.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};

use super::approvals::PlacedFile;
use super::{Conversation, Record};
use crate::message::Message;
use crate::protocol::{HunkId, HunkState, HunkView, NoticeKind, Operation};
use crate::review::{
    FileUpdate, FileVersion, HunkOutcome, HunkPhase, HunkSet, Outdated, PlacedHunk, Staging,
};
use crate::text;
use crate::workspace::{LineEdit, RelPath};

/// Where a worker found one file's offered hunks.
pub struct Placement {
    pub path: RelPath,
    /// The version of the file's proposal that the worker worked on.
    pub version: FileVersion,
    pub hunks: Vec<PlacedHunk>,
    pub is_diverged: bool,
    pub is_unsaved: bool,
    /// The lines are those of the open buffer as it still is.
    pub is_in_current_buffer: bool,
}

impl Conversation {
    /// Fails as outdated if a decision on one of the files came after the snapshot that it was cut on.
    /// `is_current` says whether a file's new hunks were cut from its open buffer as it still is.
    pub fn stage(
        &mut self,
        staging: &Staging,
        is_current: impl Fn(&RelPath) -> bool,
    ) -> Result<Result<(), Outdated>> {
        if staging.versions.iter().any(|(path, version)| self.state.proposal.version_of(path) != *version) {
            return Ok(Err(Outdated));
        }
        self.close_undecided(&staging.conflicts, HunkOutcome::Conflict);
        self.close_undecided(&staging.already_applied, HunkOutcome::Applied);
        for (path, file) in &staging.files {
            let old = self.state.proposal.file(path);
            let mut replaced = old.map(|old| old.ids_in(HunkPhase::Offered)).unwrap_or_default();
            if !replaced.is_empty() {
                self.unplaced.insert(path.clone());
            }
            self.record(Record::Proposed(FileUpdate::between(path.clone(), old, file)))?;
            for (id, _) in file.phases() {
                replaced.remove(&id);
            }
            for id in replaced {
                self.approvals.mark_replaced(id);
            }
            let is_current = is_current(path);
            self.state
                .proposal
                .set_anchors(path, |hunk| if is_current { Some(hunk.lines.start) } else { None });
        }
        self.compare_checks();
        Ok(Ok(()))
    }

    /// Ends the model's hold on the staged hunks, and gives them.
    pub fn offer_staged(&mut self) -> HunkSet {
        let staged = self.state.proposal.hunks_in(HunkPhase::Staged);
        if !staged.is_empty() {
            self.record_fact(Record::Offered);
            if self.approvals.edits().is_some() {
                self.state.checks.doubt();
            }
            self.unplaced.extend(staged.keys().cloned());
        }
        staged
    }

    pub fn offered(&self) -> HunkSet {
        self.state.proposal.hunks_in(HunkPhase::Offered)
    }

    /// Those of `hunks` that are in this phase now, under the paths that their files have now.
    pub fn among(&self, hunks: &HunkSet, phase: HunkPhase) -> HunkSet {
        let mut found = HunkSet::new();
        for (path, ids) in hunks {
            let path = self.location_of(path);
            let Some(file) = self.state.proposal.file(path) else { continue };
            let ids = ids & &file.ids_in(phase);
            if !ids.is_empty() {
                found.entry(path.clone()).or_default().extend(ids);
            }
        }
        found
    }

    /// Marks accepted hunks, so that no other decision can take them.
    pub fn start_applying(&mut self, hunks: &HunkSet) {
        for (path, ids) in hunks {
            self.state.proposal.set_phase(path, ids, HunkPhase::Applying);
        }
    }

    /// Puts accepted hunks that were not applied to the user again.
    pub fn offer_again(&mut self, path: &RelPath, ids: &BTreeSet<HunkId>) {
        self.state.proposal.set_phase(path, ids, HunkPhase::Offered);
        self.unplaced.insert(path.clone());
    }

    /// Takes hunks out of the proposal. Gives their descriptions, for [`Self::announce`].
    pub fn close(&mut self, hunks: HunkSet, outcome: HunkOutcome) -> Vec<String> {
        let descriptions = self.take_from_review(&hunks);
        if !descriptions.is_empty() {
            self.record_fact(Record::Closed { hunks, outcome });
        }
        descriptions
    }

    fn take_from_review(&mut self, hunks: &HunkSet) -> Vec<String> {
        let mut descriptions = Vec::new();
        for (path, ids) in hunks {
            let Some(file) = self.state.proposal.file(path) else { continue };
            let mut lines = HashMap::new();
            if let Some(placed) = self.approvals.placed.get_mut(path) {
                lines.extend(
                    placed
                        .hunks
                        .extract_if(.., |hunk| ids.contains(&hunk.id))
                        .map(|hunk| (hunk.id, hunk.line)),
                );
            }
            descriptions.extend(file.describe(path, ids, |id| lines.get(&id).copied()));
            self.unplaced.insert(path.clone());
            self.unplaced.extend(self.state.proposal.destination(path).cloned());
        }
        descriptions
    }

    /// Tells the user and the model what became of some hunks.
    pub fn announce(&mut self, outcome: &HunkOutcome, descriptions: &[String]) {
        if descriptions.is_empty() {
            return;
        }
        let kind = if *outcome == HunkOutcome::Conflict { NoticeKind::Warning } else { NoticeKind::Review };
        self.notify(kind, outcome.for_user(descriptions));
        let mut is_reason = false;
        if let HunkOutcome::Rejected { reason: Some(reason) } = outcome {
            self.notify(NoticeKind::Prompt, reason);
            is_reason = !self.holds_reasons;
        }
        self.record_fact(Record::Queued {
            message: Message::note(outcome.for_model(descriptions)),
            is_reason,
        });
    }

    pub fn close_and_announce(&mut self, hunks: &HunkSet, outcome: HunkOutcome) {
        let descriptions = self.close(hunks.clone(), outcome.clone());
        self.announce(&outcome, &descriptions);
    }

    /// The files have changed under these hunks.
    fn close_undecided(&mut self, hunks: &HunkSet, outcome: HunkOutcome) {
        self.displace(&self.among(hunks, HunkPhase::Offered));
        self.close_and_announce(hunks, outcome);
    }

    /// It holds only if it can be logged.
    pub(super) fn close_as_decided(&mut self, hunks: HunkSet, outcome: HunkOutcome) -> Result<()> {
        let record = Record::Closed { hunks: hunks.clone(), outcome: outcome.clone() };
        self.log.append(&record).context("the decision was not taken")?;
        let descriptions = self.take_from_review(&hunks);
        self.apply(record);
        self.announce(&outcome, &descriptions);
        Ok(())
    }

    /// At the start of a turn, the model learns where the earlier hunks stand.
    pub fn settle_old_hunks(&mut self) {
        let mut conflicts = HunkSet::new();
        for (path, file) in self.approvals.placed.iter().filter(|(_, file)| !file.is_diverged) {
            let ids = file.hunks.iter().filter(|hunk| hunk.state == HunkState::Conflict).map(|hunk| hunk.id);
            conflicts.insert(path.clone(), ids.collect());
        }
        self.close_undecided(&self.among(&conflicts, HunkPhase::Offered), HunkOutcome::Conflict);
        let undecided = self.offered_count();
        if undecided > 0 {
            let hunks = text::count(undecided, "hunk");
            self.tell_model(format!("Still staged and undecided: {hunks}. Reads show staged text."));
        }
    }

    pub fn offered_count(&self) -> usize {
        self.offered().values().map(BTreeSet::len).sum()
    }

    /// Whether the user has been offered any hunk in this file.
    pub fn has_offered_hunks_in(&self, path: &RelPath) -> bool {
        self.state
            .proposal
            .file(path)
            .is_some_and(|file| file.phases().any(|(_, phase)| phase != HunkPhase::Staged))
    }

    /// The files where a change may move hunks, or bring them back.
    pub fn watched_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.state.proposal.files().keys().chain(self.state.set_aside.displaced.keys())
    }

    pub fn has_offered_hunks(&self) -> bool {
        self.state.proposal.files().keys().any(|path| self.has_offered_hunks_in(path))
    }

    /// Has every offered hunk placed again, since the files may have changed unseen.
    pub fn place_all(&mut self) {
        self.unplaced.extend(self.watched_paths().cloned().collect::<Vec<_>>());
    }

    pub fn needs_placing(&self) -> bool {
        !self.unplaced.is_empty() || self.has_new_checks
    }

    pub fn take_unplaced(&mut self) -> BTreeSet<RelPath> {
        self.has_new_checks = false;
        std::mem::take(&mut self.unplaced)
    }

    pub fn place_again(&mut self, paths: BTreeSet<RelPath>) {
        self.unplaced.extend(paths);
    }

    /// Takes in what a worker found for `paths`, and tells clients. A path with no placement has no hunks.
    pub fn set_placements(&mut self, paths: &BTreeSet<RelPath>, placements: Vec<Placement>) {
        for path in paths {
            if !self.has_offered_hunks_in(path) {
                self.approvals.placed.remove(path);
            }
        }
        let mut already_applied = HunkSet::new();
        for Placement { path, version, hunks, is_diverged, is_unsaved, is_in_current_buffer } in placements {
            if self.state.proposal.version_of(&path) != Some(version) {
                self.unplaced.insert(path);
                continue;
            }
            let (applied, pending): (Vec<_>, Vec<_>) = hunks.into_iter().partition(|hunk| hunk.is_applied);
            let hunks: Vec<_> = pending.into_iter().map(|hunk| hunk.view).collect();
            if is_in_current_buffer {
                self.anchor(&path, &hunks);
            }
            already_applied.insert(path.clone(), applied.iter().map(|hunk| hunk.view.id).collect());
            // A hunk that was typed by hand is described by the line where it was last seen.
            let old = self.approvals.placed.remove(&path).into_iter().flat_map(|old| old.hunks);
            let last_seen = old.filter(|old| already_applied[&path].contains(&old.id));
            let hunks = hunks.into_iter().chain(last_seen).collect();
            self.approvals.placed.insert(path, PlacedFile { hunks, is_diverged, is_unsaved });
        }
        self.close_undecided(&self.among(&already_applied, HunkPhase::Offered), HunkOutcome::Applied);
        self.publish_approvals();
    }

    fn anchor(&mut self, path: &RelPath, hunks: &[HunkView]) {
        let pending =
            hunks.iter().filter(|hunk| hunk.state == HunkState::Pending && hunk.operation == Operation::Edit);
        let lines: HashMap<_, _> = pending.map(|hunk| (hunk.id, hunk.line)).collect();
        self.state.proposal.set_anchors(path, |hunk| lines.get(&hunk.id).copied().or(hunk.anchor));
    }

    /// Moves the hunks along with the user's typing. `None` stands for a buffer that was opened or closed.
    pub fn follow_edits(&mut self, path: &RelPath, edits: Option<&[LineEdit]>) {
        match edits {
            Some(edits) => {
                for edit in edits {
                    self.state.proposal.follow_edit(path, edit);
                }
            }
            None => self.state.proposal.set_anchors(path, |_| None),
        }
    }

    /// A file's offered hunks this very moment, if their anchors tell where all of them are.
    pub fn anchored_hunks(&self, path: &RelPath) -> Option<Vec<HunkView>> {
        let Some(file) = self.state.proposal.file(path) else { return Some(Vec::new()) };
        let Some(placed) = self.approvals.placed.get(path) else { return Some(Vec::new()) };
        let anchors: HashMap<_, _> = file.hunks.iter().map(|hunk| (hunk.id, hunk.anchor)).collect();
        placed
            .hunks
            .iter()
            .map(|hunk| Some(HunkView { line: (*anchors.get(&hunk.id)?)?, ..hunk.clone() }))
            .collect()
    }
}
