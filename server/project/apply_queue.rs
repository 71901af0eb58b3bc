//! The queue through which accepted hunks and take-backs reach the user's files, in the order asked for.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::Responder;
use crate::conversation::TakeBack;
use crate::protocol::{ChangeId, ConversationId};
use crate::review::HunkSet;
use crate::workspace::RelPath;

/// Work on different files runs side by side. A take-back runs alone.
#[derive(Default)]
pub(super) struct ApplyQueue {
    entries: VecDeque<Entry>,
    /// How many of the entries have each file.
    holders: HashMap<RelPath, usize>,
    last_id: ApplyId,
    /// Whether any may have become able to start.
    has_changed: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct ApplyId(u64);

struct Entry {
    id: ApplyId,
    conversation: ConversationId,
    /// Taken when it starts.
    work: Option<Work>,
    /// `None` stands for every file.
    paths: Option<BTreeSet<RelPath>>,
    is_rewind: bool,
    /// The change that it is making this moment.
    writing: Option<ChangeId>,
}

pub(super) enum Work {
    Hunks {
        hunks: HunkSet,
        accepted_by: AcceptedBy,
    },
    /// The responder hears whether it could be planned.
    TakeBack(TakeBack, Option<Responder>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AcceptedBy {
    User,
    /// `approve` covers them, as the model was told when it made them.
    Policy,
    /// The user said to accept all later edits, so the client is sent each one that was made.
    Always,
}

impl ApplyQueue {
    pub fn push_hunks(&mut self, conversation: &ConversationId, hunks: HunkSet, accepted_by: AcceptedBy) {
        if !hunks.is_empty() {
            let paths = hunks.keys().cloned().collect();
            self.push(conversation, Work::Hunks { hunks, accepted_by }, Some(paths));
        }
    }

    pub fn push_take_back(
        &mut self,
        conversation: &ConversationId,
        request: TakeBack,
        responder: Option<Responder>,
    ) {
        self.push(conversation, Work::TakeBack(request, responder), None);
    }

    pub fn has_work_of(&self, conversation: &ConversationId) -> bool {
        self.entries_of(conversation).next().is_some()
    }

    /// Whether a rewind, or the redo of one, is running or waiting.
    pub fn has_rewind_of(&self, conversation: &ConversationId) -> bool {
        self.entries_of(conversation).any(|entry| entry.is_rewind)
    }

    pub fn has_take_back_of(&self, conversation: &ConversationId) -> bool {
        self.entries_of(conversation).any(|entry| entry.paths.is_none())
    }

    pub fn is_undoing(&self, conversation: &ConversationId) -> bool {
        self.entries_of(conversation).any(|entry| entry.paths.is_none() && entry.work.is_none())
    }

    pub fn is_writing(&self, conversation: &ConversationId, change: ChangeId) -> bool {
        self.entries_of(conversation).any(|entry| entry.writing == Some(change))
    }

    /// Whether an edit to this file is on its way, or may be.
    pub fn holds(&self, path: &RelPath) -> bool {
        self.holders.contains_key(path) || self.entries.iter().any(|entry| entry.paths.is_none())
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.holders.keys()
    }

    pub fn set_writing(&mut self, id: ApplyId, change: Option<ChangeId>) {
        if let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == id) {
            entry.writing = change;
        }
    }

    pub fn remove(&mut self, id: ApplyId) {
        let index = self.entries.iter().position(|entry| entry.id == id);
        let Some(entry) = index.and_then(|index| self.entries.remove(index)) else { return };
        for path in entry.paths.into_iter().flatten() {
            if let Some(count @ 2..) = self.holders.remove(&path) {
                self.holders.insert(path, count - 1);
            }
        }
        self.has_changed = true;
    }

    /// The work that no earlier work stands in the way of.
    pub fn take_startable(&mut self) -> Vec<(ApplyId, ConversationId, Work)> {
        let mut startable = Vec::new();
        if !std::mem::take(&mut self.has_changed) {
            return startable;
        }
        for index in 0..self.entries.len() {
            let is_blocked =
                || self.entries.range(..index).any(|earlier| earlier.overlaps(&self.entries[index]));
            if self.entries[index].work.is_some() && !is_blocked() {
                let entry = &mut self.entries[index];
                startable.extend(entry.work.take().map(|work| (entry.id, entry.conversation.clone(), work)));
            }
        }
        startable
    }

    fn entries_of(&self, conversation: &ConversationId) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.conversation == *conversation)
    }

    fn push(&mut self, conversation: &ConversationId, work: Work, paths: Option<BTreeSet<RelPath>>) {
        for path in paths.iter().flatten() {
            *self.holders.entry(path.clone()).or_default() += 1;
        }
        self.last_id.0 += 1;
        self.entries.push_back(Entry {
            id: self.last_id,
            conversation: conversation.clone(),
            is_rewind: matches!(work, Work::TakeBack(TakeBack::Rewind { .. } | TakeBack::RedoRewind(_), _)),
            work: Some(work),
            paths,
            writing: None,
        });
        self.has_changed = true;
    }
}

impl Entry {
    fn overlaps(&self, other: &Self) -> bool {
        match (&self.paths, &other.paths) {
            (Some(paths), Some(others)) => !paths.is_disjoint(others),
            _ => true,
        }
    }
}
