//! The approvals that are open: at most one for edits, and one for each action that waits.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::protocol::{
    Approval, ApprovalId, ApprovalKind, CheckView, Decision, Event, FileView, HunkId, HunkView, Revision,
};
use crate::workspace::{RelPath, is_generated};

#[derive(Default)]
pub struct Approvals {
    last_id: ApprovalId,
    revision: Revision,
    /// The approval of edits as clients last heard of it. Decisions are checked against this.
    edits: Option<Approval>,
    /// Where the offered hunks of each file were last placed.
    pub(super) placed: BTreeMap<RelPath, PlacedFile>,
    /// The offered hunks that the model has changed since, each with the first revision that lacks it.
    replaced: HashMap<HunkId, Revision>,
    pub(super) questions: BTreeMap<ApprovalId, Question>,
}

pub struct PlacedFile {
    pub hunks: Vec<HunkView>,
    /// The file changed both on disk and in the editor. A save or a reload may yet clear its conflicts.
    pub is_diverged: bool,
    pub is_unsaved: bool,
}

/// An approval that a turn is waiting on.
pub struct Question {
    pub approval: Approval,
    /// A rule allows the action, so it only waits for the hunks before it to be decided.
    pub is_allowed: bool,
    /// The action sees the real files, so the offered hunks must be settled first.
    pub follows_edits: bool,
    /// The user's yes, while the edits that came with it are being applied.
    pub accepted: Option<Decision>,
}

impl Approvals {
    /// Starts at a revision that a decision made before a restart is unlikely to name.
    pub fn after(last_hunk: HunkId) -> Self {
        Self { revision: Revision(last_hunk.0), ..Self::default() }
    }

    pub fn edits(&self) -> Option<&Approval> {
        self.edits.as_ref()
    }

    /// The edits come first.
    pub fn open(&self) -> Vec<Approval> {
        self.edits.iter().chain(self.questions.values().map(|question| &question.approval)).cloned().collect()
    }

    pub fn new_approval(&mut self, kind: ApprovalKind) -> Approval {
        Approval { id: self.last_id.advance(), revision: self.revision.max(Revision(1)), kind }
    }

    pub fn mark_replaced(&mut self, hunk: HunkId) {
        let mut next = self.revision;
        self.replaced.insert(hunk, next.advance());
    }

    /// Whether a decision covers a hunk that the model has changed since the user saw it.
    pub fn covers_replaced_hunk(&self, decision: &Decision) -> bool {
        match &decision.hunks {
            Some(hunks) => hunks.iter().any(|hunk| self.replaced.contains_key(hunk)),
            None => self.replaced.values().any(|&replaced_in| decision.revision < replaced_in),
        }
    }

    pub fn placed_files(&self) -> Vec<FileView> {
        let mut files = Vec::new();
        for (path, file) in self.placed.iter().filter(|(_, file)| !file.hunks.is_empty()) {
            files.push(FileView {
                path: path.clone(),
                hunks: file.hunks.clone(),
                generated: is_generated(path),
                uri: None,
            });
        }
        files.sort_by_key(|file| file.generated);
        files
    }

    /// Brings the approval of edits up to date. Gives the event that tells of it, if any.
    pub fn publish_edits(
        &mut self,
        files: Vec<FileView>,
        checks: Vec<CheckView>,
        ignored: Vec<String>,
    ) -> Option<Event> {
        let old = self.edits.take();
        let seen: HashSet<_> = old.iter().flat_map(|old| hunk_ids(old.files())).collect();
        let has_unseen_hunk = hunk_ids(&files).any(|id| !seen.contains(&id));
        if has_unseen_hunk || self.replaced.values().any(|&replaced_in| replaced_in > self.revision) {
            self.revision.advance();
        }
        if files.is_empty() {
            self.replaced.clear();
            return Some(Event::ApprovalClosed { approval_id: old?.id });
        }
        let kind = ApprovalKind::Edits { files, checks, ignored };
        let Some(old) = old else {
            let approval = self.new_approval(kind);
            return Some(Event::ApprovalOpened { approval: self.edits.insert(approval).clone() });
        };
        let approval = self.edits.insert(Approval { id: old.id, revision: self.revision, kind });
        if *approval == old { None } else { Some(Event::ApprovalChanged { approval: approval.clone() }) }
    }
}

fn hunk_ids(files: &[FileView]) -> impl Iterator<Item = HunkId> {
    files.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.id)
}
