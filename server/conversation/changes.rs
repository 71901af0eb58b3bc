//! Keeps the ledger in step with the files, and tells the user and the model when the two part.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{ChangeState, Conversation, Record, store};
use crate::protocol::{ChangeId, NoticeKind, PendingSave, TurnId};
use crate::review::{Author, ChangeSet, FileEdit};
use crate::text::endings::Fingerprint;
use crate::workspace::RelPath;

const MAX_LOGGED_LOSSES: usize = 20;

/// A worker's finding. It is dropped if the change has been undone, or is no longer in the state that the worker knew.
pub struct StateChange {
    pub change: ChangeId,
    pub from: ChangeState,
    pub to: ChangeState,
}

impl Conversation {
    /// Logs the intent to make an edit. The edit must not be made if this fails.
    pub fn begin_change(
        &mut self,
        turn: TurnId,
        author: Author,
        edit: FileEdit,
        disk: Option<Fingerprint>,
    ) -> Result<ChangeId> {
        let change = self.state.ledger.next_id();
        self.record(Record::Applying { change, turn, time: store::now(), author, edit, disk })?;
        Ok(change)
    }

    pub fn end_command(&mut self, changes: ChangeSet, uncovered: Vec<RelPath>, mut lost: Vec<RelPath>) {
        lost.truncate(MAX_LOGGED_LOSSES);
        self.record_fact(Record::CommandEnded { time: store::now(), changes, uncovered, lost });
    }

    /// Takes in where a worker found some changes to be.
    pub fn update_changes(&mut self, found: Vec<StateChange>) {
        let mut discarded = BTreeSet::new();
        let mut returned = BTreeSet::new();
        for StateChange { change, from: old, to: new } in found {
            let Some(entry) =
                self.state.ledger.entry(change).filter(|entry| entry.state == old && !entry.is_undone)
            else {
                continue;
            };
            // A late edit whose hunks are still offered is announced when they are found applied.
            let is_news = old != ChangeState::Applying || !self.has_offered_hunks_in(&entry.location);
            if entry.author == Author::Tool && is_news && old.is_applied() != new.is_applied() {
                let paths = if new.is_applied() { &mut returned } else { &mut discarded };
                paths.insert(entry.location.clone());
            }
            self.record_fact(Record::ChangeState { change, state: new });
        }
        if !discarded.is_empty() {
            let paths = RelPath::list(&discarded);
            self.notify(
                NoticeKind::Review,
                format!("An accepted edit to {paths} was undone or closed unsaved."),
            );
            self.tell_model(format!(
                "No longer applied, because the user undid it in the editor or did not save it: your latest edit to {paths}. Read before you edit."
            ));
        }
        if !returned.is_empty() {
            let paths = RelPath::list(&returned);
            self.notify(NoticeKind::Review, format!("An earlier edit to {paths} is in the file after all."));
            self.tell_model(format!(
                "Applied after all: an earlier edit of yours to {paths}. Read before you edit."
            ));
        }
    }

    pub fn set_has_user_changes(&mut self, path: RelPath, has_user_changes: bool) {
        self.has_user_changes.insert(path, has_user_changes);
    }

    /// The files whose buffers hold changes of this conversation that are not on disk.
    pub fn pending_saves(&self) -> Vec<PendingSave> {
        let paths: BTreeSet<_> =
            self.state.ledger.entries_in(&[ChangeState::InBuffer]).map(|entry| &entry.location).collect();
        let pending_save = |path: &RelPath| PendingSave {
            path: path.clone(),
            has_user_changes: self.has_user_changes.get(path).copied().unwrap_or(true),
        };
        paths.into_iter().map(pending_save).collect()
    }
}
