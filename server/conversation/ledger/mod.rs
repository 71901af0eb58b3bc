//! The file changes that a conversation has made, and where each of them is now.

mod hunks;
mod plan;
mod take_backs;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

pub use self::plan::{Reversal, StepResult, TakeBack};
use self::take_backs::TakenBack;
pub use self::take_backs::{AppliedHunks, Extent};
use super::go_og::{OldBatch, OldFile};
use crate::blobs::BlobStore;
use crate::protocol::{ChangeId, TurnId};
use crate::review::{Author, ChangeSet, FileEdit};
use crate::text::endings::Fingerprint;
use crate::workspace::RelPath;

/// How many of the latest changes to one file are looked for in its text.
pub const WATCHED_CHANGES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ChangeState {
    /// It is on its way, or the editor has not said what became of it.
    Applying,
    /// It certainly was not made.
    Failed,
    /// It is in the editor's buffer, which needs a save.
    InBuffer,
    OnDisk,
    /// The user took it back in the editor, or closed the buffer without saving.
    Discarded,
}

impl ChangeState {
    pub fn is_applied(self) -> bool {
        matches!(self, Self::InBuffer | Self::OnDisk)
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: ChangeId,
    pub author: Author,
    pub edit: FileEdit,
    pub state: ChangeState,
    /// The file's text on disk before the edit.
    pub disk: Option<Fingerprint>,
    /// It was made in the editor, where the user can take it back.
    pub was_in_buffer: bool,
    /// Where the file is now, after any later rename.
    pub location: RelPath,
    pub(super) is_undone: bool,
}

/// The changes that one turn proposed or made. Undo takes them back together.
#[derive(Clone, Default)]
struct Batch {
    turn: TurnId,
    time: String,
    entries: Vec<ChangeId>,
    /// Changed too, but their earlier state is not fully known.
    uncovered: BTreeSet<RelPath>,
    /// From the Go og, which kept too little for an undo.
    imported: Vec<OldFile>,
    is_undone: bool,
    /// An undo has met a conflict in all that is left of it.
    is_undo_blocked: bool,
    /// Those that no redo has reversed, the latest last.
    take_backs: Vec<TakenBack>,
    /// The edits by which redos brought it back.
    redo_entries: Vec<ChangeId>,
    /// Orders batches by when each last grew.
    grown_at: ChangeId,
}

#[derive(Clone, Default)]
pub struct Ledger {
    entries: BTreeMap<ChangeId, Entry>,
    batches: Vec<Batch>,
    /// The entries of each file, oldest first, under the name that it has now.
    by_location: HashMap<RelPath, Vec<ChangeId>>,
    /// Where the latest rename of a file at each path took it.
    renames: HashMap<RelPath, RelPath>,
    /// For a fork: the files that each turn changed in the conversation that it was forked from.
    inherited: BTreeMap<TurnId, BTreeSet<RelPath>>,
    last_loss: Option<Loss>,
    /// The edits of the redo that is under way.
    redo_entries: Vec<ChangeId>,
    last_id: ChangeId,
}

/// A command removed data that og has no copy of. Any file that a command had made by then may be
/// the only copy, as after `mv` or `gzip`.
#[derive(Clone)]
struct Loss {
    last_change: ChangeId,
    paths: Vec<RelPath>,
}

impl Ledger {
    pub fn next_id(&self) -> ChangeId {
        let mut id = self.last_id;
        id.advance()
    }

    /// One with no changes of its own, for a fork that has the turns before `end`, or else all.
    pub(super) fn for_fork(&self, end: Option<TurnId>) -> Self {
        let mut inherited = self.inherited.clone();
        for batch in self.standing() {
            inherited.entry(batch.turn).or_default().extend(self.files_of(batch).cloned());
        }
        inherited.retain(|turn, _| end.is_none_or(|end| *turn < end));
        Self { last_id: self.last_id, inherited, ..Self::default() }
    }

    /// The files that this turn or a later one changed before the fork, where only the parent can undo that.
    pub fn inherited_from(&self, turn: TurnId) -> BTreeSet<RelPath> {
        self.inherited.range(turn..).flat_map(|(_, files)| files).cloned().collect()
    }

    /// Where the files are in which changes of this turn or a later one stand.
    pub fn files_changed_from(&self, turn: TurnId) -> BTreeSet<RelPath> {
        let own = self.standing().filter(|batch| batch.turn >= turn).flat_map(|batch| self.files_of(batch));
        own.cloned().chain(self.inherited_from(turn)).collect()
    }

    pub fn entry(&self, id: ChangeId) -> Option<&Entry> {
        self.entries.get(&id)
    }

    /// The entries that are in one of these states, and have not been undone.
    pub fn entries_in<'a>(&'a self, states: &'a [ChangeState]) -> impl Iterator<Item = &'a Entry> {
        self.entries.values().filter(|entry| !entry.is_undone && states.contains(&entry.state))
    }

    /// The latest changes to a file and all of its unsaved ones, newest first.
    pub fn watched(&self, path: &RelPath) -> Vec<Entry> {
        let mut watched = Vec::new();
        let ids = self.by_location.get(path).into_iter().flatten().rev();
        for entry in ids.filter_map(|id| self.entries.get(id)) {
            let is_live = !entry.is_undone && entry.state != ChangeState::Failed;
            if is_live && (watched.len() < WATCHED_CHANGES || entry.state == ChangeState::InBuffer) {
                watched.push(entry.clone());
            }
        }
        // What went straight to the disk is not the editor's to take back.
        if watched.iter().all(|entry| entry.state == ChangeState::OnDisk && !entry.was_in_buffer) {
            watched.clear();
        }
        watched
    }

    /// Where the files are whose changes stand.
    pub fn changed_files(&self) -> impl Iterator<Item = &RelPath> {
        self.standing().flat_map(|batch| self.files_of(batch))
    }

    fn standing(&self) -> impl Iterator<Item = &Batch> {
        self.batches.iter().filter(|batch| !batch.is_undone && self.was_applied(batch))
    }

    fn files_of<'a>(&'a self, batch: &'a Batch) -> impl Iterator<Item = &'a RelPath> {
        let listed = self
            .entries_of(&batch.entries)
            .filter(|entry| entry.state.is_applied() && !entry.edit.is_unlisted());
        listed.map(|entry| &entry.location)
    }

    pub fn renamed_to(&self, path: &RelPath) -> Option<&RelPath> {
        self.renames.get(path)
    }

    /// Whether this turn's changes reached a file, and still stand.
    pub fn has_changes_of(&self, turn: TurnId) -> bool {
        self.batches.iter().any(|batch| batch.stands_for(turn) && self.was_applied(batch))
    }

    pub(super) fn import(&mut self, old: Vec<OldBatch>) {
        self.batches.extend(old.into_iter().map(|old| Batch {
            time: old.ts,
            imported: old.files,
            ..Batch::default()
        }));
    }

    pub(super) fn begin(
        &mut self,
        id: ChangeId,
        turn: TurnId,
        time: &str,
        author: Author,
        edit: FileEdit,
        disk: Option<Fingerprint>,
    ) {
        self.last_id = self.last_id.max(id);
        match author {
            Author::Tool | Author::Command => self.grow_batch(turn, time).entries.push(id),
            Author::Undo => {
                if let Some(batch) = self.batches.iter_mut().rfind(|batch| batch.stands_for(turn)) {
                    batch.open_take_back().entries.push(id);
                }
            }
            Author::Redo => self.redo_entries.push(id),
        }
        let location = edit.path().clone();
        self.by_location.entry(location.clone()).or_default().push(id);
        let state = ChangeState::Applying;
        self.entries.insert(
            id,
            Entry { id, author, edit, state, disk, was_in_buffer: false, location, is_undone: false },
        );
    }

    pub(super) fn set_state(&mut self, id: ChangeId, state: ChangeState) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.was_in_buffer |= state == ChangeState::InBuffer;
        let was_applied = std::mem::replace(&mut entry.state, state).is_applied();
        if let FileEdit::Rename { path, to } = entry.edit.clone()
            && state.is_applied()
            && !was_applied
        {
            let moved = self.by_location.remove(&path).unwrap_or_default();
            for id in &moved {
                if let Some(entry) = self.entries.get_mut(id) {
                    entry.location = to.clone();
                }
            }
            self.by_location.entry(to.clone()).or_default().extend(moved);
            self.renames.insert(path, to);
        }
    }

    pub(super) fn add_command(
        &mut self,
        turn: TurnId,
        time: &str,
        changes: ChangeSet,
        uncovered: Vec<RelPath>,
    ) {
        for edit in changes.files {
            let id = self.next_id();
            self.begin(id, turn, time, changes.author, edit, None);
            self.set_state(id, ChangeState::OnDisk);
        }
        if !uncovered.is_empty() {
            self.last_id.advance();
            self.grow_batch(turn, time).uncovered.extend(uncovered);
        }
    }

    pub(super) fn add_loss(&mut self, paths: Vec<RelPath>) {
        if !paths.is_empty() {
            self.last_loss = Some(Loss { last_change: self.last_id, paths });
        }
    }

    fn entries_of<'a>(&'a self, ids: &'a [ChangeId]) -> impl DoubleEndedIterator<Item = &'a Entry> {
        ids.iter().filter_map(|id| self.entries.get(id))
    }

    fn grow_batch(&mut self, turn: TurnId, time: &str) -> &mut Batch {
        let index =
            self.batches.iter().rposition(|batch| batch.stands_for(turn)).unwrap_or(self.batches.len());
        if index == self.batches.len() {
            self.batches.push(Batch { turn, time: time.to_owned(), ..Batch::default() });
        }
        self.batches[index].grown_at = self.last_id;
        self.batches[index].is_undo_blocked = false;
        &mut self.batches[index]
    }

    /// Whether any of the batch ever reached a file.
    fn was_applied(&self, batch: &Batch) -> bool {
        let reached_a_file =
            |entry: &Entry| entry.state.is_applied() || entry.state == ChangeState::Discarded;
        !batch.uncovered.is_empty() || self.entries_of(&batch.entries).any(reached_a_file)
    }

    /// The batch's applied edits, with each run of edits to one text joined into one.
    fn net_edits(&self, batch: &Batch, blobs: &BlobStore) -> Vec<FileEdit> {
        let mut edits: Vec<FileEdit> = Vec::new();
        let mut last_of_file: BTreeMap<&RelPath, usize> = BTreeMap::new();
        for Entry { edit, state, .. } in self.entries_of(&batch.entries) {
            // What follows a folder's move may be at an old name, and yet be another file.
            if matches!(edit, FileEdit::Rename { .. }) && state.is_applied() {
                let near = last_of_file.range::<&RelPath, _>(edit.path()..).map(|(path, _)| *path);
                let moved: Vec<_> =
                    near.take_while(|path| path.as_str().starts_with(edit.path().as_str())).collect();
                for path in moved.into_iter().filter(|path| path.below(edit.path()).is_some()) {
                    last_of_file.remove(path);
                }
            }
            if !state.is_applied()
                || last_of_file
                    .get(edit.path())
                    .is_some_and(|&last| edits[last].compose(edit, blobs).unwrap_or(false))
            {
                continue;
            }
            last_of_file.insert(edit.path(), edits.len());
            last_of_file.insert(edit.destination(), edits.len());
            edits.push(edit.clone());
        }
        edits
    }
}

impl Batch {
    fn stands_for(&self, turn: TurnId) -> bool {
        self.turn == turn && !self.is_undone && self.imported.is_empty()
    }
}
