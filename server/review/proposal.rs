//! The staged edits of a conversation, as plain data. Texts stay in the blob store.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::WholeFile;
use crate::blobs::Blob;
use crate::protocol::{AttemptView, HunkId, Operation, TurnId};
use crate::workspace::{FileAttributes, LineEdit, RelPath};

/// Hunks, by the file that each is in.
pub type HunkSet = BTreeMap<RelPath, BTreeSet<HunkId>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HunkPhase {
    /// The model is still at work, and the user has not seen it.
    #[default]
    Staged,
    Offered,
    /// It was accepted, and is on its way into the file.
    Applying,
    /// It is in the file. It is kept while others are pending, so that it does not read as typing.
    Applied,
}

/// Whole lines of a base text, and what is to replace them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub id: HunkId,
    pub lines: Range<usize>,
    pub text: Arc<str>,
    /// The turn that proposed it.
    #[serde(default)]
    pub turn: TurnId,
    #[serde(skip)]
    pub phase: HunkPhase,
    /// Where its lines start in the open buffer, for as long as no edit has touched them.
    #[serde(skip)]
    pub anchor: Option<usize>,
}

/// The file leaves its path: for another, or for good. It is decided like a hunk.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub id: HunkId,
    pub to: Option<RelPath>,
    /// A folder that a command removed along with the file. It goes too, once it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<RelPath>,
    #[serde(default)]
    pub turn: TurnId,
    #[serde(skip)]
    pub phase: HunkPhase,
}

/// Changes whenever a file's hunks do, so that work on an older snapshot can be recognised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileVersion(u64);

/// Everything proposed for one file.
#[derive(Clone, Debug, Default)]
pub struct FileProposal {
    /// The text that the hunks were cut from. `None` for a new file, which has one hunk, and for a
    /// file that is only renamed.
    pub base: Option<Blob>,
    /// What a new file is made with.
    pub attributes: FileAttributes,
    /// In the order of their lines.
    pub hunks: Vec<Hunk>,
    pub whole: Option<WholeFile>,
    pub removal: Option<Removal>,
    pub version: FileVersion,
}

/// How one file's proposal changes. It names only the hunks that differ, which keeps the log short.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileUpdate {
    pub path: RelPath,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Blob>,
    pub attributes: FileAttributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole: Option<WholeFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removal: Option<Removal>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<HunkId>,
    /// The hunks that stay but start on another line of the new base.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<(HunkId, usize)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<Hunk>,
}

impl FileUpdate {
    pub fn between(path: RelPath, old: Option<&FileProposal>, new: &FileProposal) -> Self {
        let mut update = Self {
            path,
            base: new.base.clone(),
            attributes: new.attributes,
            whole: new.whole.clone(),
            removal: new.removal.clone(),
            ..Self::default()
        };
        let old_hunks =
            old.iter().flat_map(|file| &file.hunks).filter(|hunk| hunk.phase != HunkPhase::Applied);
        let mut old_starts: BTreeMap<_, _> = old_hunks.map(|hunk| (hunk.id, hunk.lines.start)).collect();
        for hunk in &new.hunks {
            match old_starts.remove(&hunk.id) {
                None => update.added.push(hunk.clone()),
                Some(start) if start != hunk.lines.start => update.moved.push((hunk.id, hunk.lines.start)),
                Some(_) => {}
            }
        }
        update.dropped = old_starts.into_keys().collect();
        update
    }
}

impl FileProposal {
    /// Each hunk that is not applied, the removal last.
    pub fn phases(&self) -> impl Iterator<Item = (HunkId, HunkPhase)> {
        let hunks = self.hunks.iter().map(|hunk| (hunk.id, hunk.phase));
        let removal = self.removal.iter().map(|removal| (removal.id, removal.phase));
        let whole = self.whole.iter().map(|whole| (whole.id, whole.phase));
        hunks.chain(whole).chain(removal).filter(|(_, phase)| *phase != HunkPhase::Applied)
    }

    pub fn ids_in(&self, wanted: HunkPhase) -> BTreeSet<HunkId> {
        self.phases().filter(|(_, phase)| *phase == wanted).map(|(id, _)| id).collect()
    }

    /// Names each of `ids` in a sentence. `placed_line` gives where a hunk was last seen.
    pub fn describe(
        &self,
        path: &RelPath,
        ids: &BTreeSet<HunkId>,
        placed_line: impl Fn(HunkId) -> Option<usize>,
    ) -> Vec<String> {
        let operation = if self.base.is_some() { Operation::Edit } else { Operation::Create };
        let mut descriptions = Vec::new();
        for hunk in self.hunks.iter().filter(|hunk| ids.contains(&hunk.id)) {
            let line = hunk.anchor.or_else(|| placed_line(hunk.id)).unwrap_or(hunk.lines.start);
            descriptions.push(operation.describe(path, line, None));
        }
        if let Some(whole) = &self.whole
            && ids.contains(&whole.id)
        {
            descriptions.push(whole.change.operation().describe(path, 0, None));
        }
        if let Some(removal) = &self.removal
            && ids.contains(&removal.id)
        {
            let operation = if removal.to.is_some() { Operation::Rename } else { Operation::Delete };
            descriptions.push(operation.describe(path, 0, removal.to.as_ref()));
        }
        descriptions
    }

    /// With only these of its undecided hunks.
    pub fn only(&self, ids: &BTreeSet<HunkId>) -> Self {
        let mut file = self.clone();
        file.hunks.retain(|hunk| ids.contains(&hunk.id) || hunk.phase == HunkPhase::Applied);
        for hunk in &mut file.hunks {
            hunk.anchor = None;
        }
        file.whole.take_if(|whole| !ids.contains(&whole.id));
        file.removal.take_if(|removal| !ids.contains(&removal.id));
        file
    }

    /// Takes in hunks that were cut from the same text. Any others take the place of its own.
    pub fn absorb(&mut self, mut other: Self) {
        if self.base == other.base {
            let own = self.hunks.iter().filter(|hunk| other.hunks.iter().all(|known| known.id != hunk.id));
            other.hunks.extend(own.cloned().collect::<Vec<_>>());
            other.hunks.sort_by_key(|hunk| (hunk.lines.start, hunk.lines.end));
            other.whole = other.whole.or(self.whole.take());
            other.removal = other.removal.or(self.removal.take());
        }
        *self = other;
    }

    pub fn last_turn(&self) -> TurnId {
        let others =
            self.whole.iter().map(|whole| whole.turn).chain(self.removal.iter().map(|removal| removal.turn));
        self.hunks.iter().map(|hunk| hunk.turn).chain(others).max().unwrap_or_default()
    }

    /// Whether the file leaves its path.
    pub fn is_removed(&self) -> bool {
        self.removal.is_some() || self.whole.as_ref().is_some_and(|whole| whole.change.removes_file())
    }

    fn renamed_to(&self) -> Option<&RelPath> {
        self.removal.as_ref()?.to.as_ref()
    }

    fn set_phase(&mut self, ids: &BTreeSet<HunkId>, phase: HunkPhase) {
        for hunk in self.hunks.iter_mut().filter(|hunk| ids.contains(&hunk.id)) {
            hunk.phase = phase;
        }
        if let Some(whole) = &mut self.whole
            && ids.contains(&whole.id)
        {
            whole.phase = phase;
        }
        if let Some(removal) = &mut self.removal
            && ids.contains(&removal.id)
        {
            removal.phase = phase;
        }
    }
}

/// Cheap to clone, so that a job can work on a snapshot.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// Keyed by where each file is now.
    files: Arc<BTreeMap<RelPath, Arc<FileProposal>>>,
    /// For each staged rename, its destination and its origin.
    origins: Arc<BTreeMap<RelPath, RelPath>>,
    last_id: HunkId,
    last_version: FileVersion,
}

impl Proposal {
    pub fn files(&self) -> &BTreeMap<RelPath, Arc<FileProposal>> {
        &self.files
    }

    /// Every path that accepting would change: where each file is now, and where each rename goes.
    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.files.keys().chain(self.origins.keys())
    }

    pub fn file(&self, path: &RelPath) -> Option<&FileProposal> {
        self.files.get(path).map(Arc::as_ref)
    }

    pub fn version_of(&self, path: &RelPath) -> Option<FileVersion> {
        Some(self.file(path)?.version)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn last_id(&self) -> HunkId {
        self.last_id
    }

    pub fn hunks_in(&self, phase: HunkPhase) -> HunkSet {
        let mut hunks = HunkSet::new();
        for (path, file) in self.files.iter() {
            let ids = file.ids_in(phase);
            if !ids.is_empty() {
                hunks.insert(path.clone(), ids);
            }
        }
        hunks
    }

    /// The file that a staged rename brings to `path`, or else `path` itself.
    pub fn origin<'a>(&'a self, path: &'a RelPath) -> &'a RelPath {
        self.origins.get(path).unwrap_or(path)
    }

    /// Where a staged rename takes the file at `path`.
    pub fn destination(&self, path: &RelPath) -> Option<&RelPath> {
        self.file(path)?.renamed_to()
    }

    pub fn is_removed(&self, path: &RelPath) -> bool {
        self.file(path).is_some_and(FileProposal::is_removed)
    }

    /// The paths at or below `folder` that may exist only in the proposal.
    pub fn new_paths<'a>(&'a self, folder: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
        let shares_start = |path: &RelPath| path.as_str().starts_with(folder.as_str());
        let near = self.files.range(folder..).take_while(move |(path, _)| shares_start(path));
        let created =
            near.filter(|(_, file)| file.base.is_none() && !file.is_removed()).map(|(path, _)| path);
        let renamed = self.origins.range(folder..).map(|(to, _)| to).take_while(move |to| shares_start(to));
        created.chain(renamed).filter(|path| path.below(folder).is_some())
    }

    pub fn update(&mut self, update: FileUpdate) {
        let FileUpdate { path, base, attributes, mut whole, mut removal, dropped, moved, added } = update;
        let old = self.take(&path);
        let dropped: HashSet<_> = dropped.into_iter().collect();
        let moved: HashMap<_, _> = moved.into_iter().collect();
        let mut hunks = old.hunks;
        hunks.retain(|hunk| hunk.phase != HunkPhase::Applied && !dropped.contains(&hunk.id));
        for hunk in &mut hunks {
            if let Some(&start) = moved.get(&hunk.id) {
                hunk.lines = start..start.saturating_add(hunk.lines.len());
            }
        }
        hunks.extend(added);
        hunks.sort_by_key(|hunk| (hunk.lines.start, hunk.lines.end));
        if let (Some(new), Some(old)) = (&mut removal, &old.removal)
            && new.id == old.id
        {
            new.phase = old.phase;
        }
        if let (Some(new), Some(old)) = (&mut whole, &old.whole)
            && new.id == old.id
        {
            new.phase = old.phase;
        }
        self.put(path, FileProposal { base, attributes, hunks, whole, removal, version: old.version });
    }

    pub fn set_phase(&mut self, path: &RelPath, ids: &BTreeSet<HunkId>, phase: HunkPhase) {
        let mut file = self.take(path);
        file.set_phase(ids, phase);
        self.put(path.clone(), file);
    }

    /// What is still proposed for a renamed file moves with it.
    pub fn mark_applied(&mut self, path: &RelPath, ids: &BTreeSet<HunkId>) {
        let mut file = self.take(path);
        file.set_phase(ids, HunkPhase::Applied);
        file.whole.take_if(|whole| whole.phase == HunkPhase::Applied);
        let removal = file.removal.take_if(|removal| removal.phase == HunkPhase::Applied);
        self.put(removal.and_then(|removal| removal.to).unwrap_or_else(|| path.clone()), file);
    }

    pub fn discard(&mut self, path: &RelPath, ids: &BTreeSet<HunkId>) {
        let mut file = self.take(path);
        file.hunks.retain(|hunk| !ids.contains(&hunk.id));
        file.whole.take_if(|whole| ids.contains(&whole.id));
        file.removal.take_if(|removal| ids.contains(&removal.id));
        self.put(path.clone(), file);
    }

    /// Puts back the hunks of an earlier moment. Ids and versions go on counting from now.
    pub fn restore(&mut self, earlier: &Self) {
        self.files = Arc::default();
        self.origins = Arc::default();
        for (path, file) in earlier.files.iter() {
            let mut file = FileProposal::clone(file);
            for hunk in &mut file.hunks {
                hunk.anchor = None;
            }
            self.put(path.clone(), file);
        }
    }

    /// Sets where each hunk of an open file starts. `anchor_of` gives `None` where that is not known.
    pub fn set_anchors(&mut self, path: &RelPath, anchor_of: impl Fn(&Hunk) -> Option<usize>) {
        if self.file(path).is_none_or(|file| file.hunks.iter().all(|hunk| hunk.anchor == anchor_of(hunk))) {
            return;
        }
        if let Some(file) = Arc::make_mut(&mut self.files).get_mut(path) {
            for hunk in &mut Arc::make_mut(file).hunks {
                hunk.anchor = anchor_of(hunk);
            }
        }
    }

    /// Moves the anchors along with an edit in the buffer. A hunk that the edit touches loses its own.
    pub fn follow_edit(&mut self, path: &RelPath, edit: &LineEdit) {
        self.set_anchors(path, |hunk| {
            let start = hunk.anchor?;
            let end = start + hunk.lines.len();
            // An insertion has no lines of its own, so an edit beside it may be that very insertion.
            let margin = usize::from(hunk.lines.is_empty());
            if end + margin <= edit.old.start {
                Some(start)
            } else if edit.old.end + margin <= start {
                Some(start - edit.old.end + edit.new_end)
            } else {
                None
            }
        });
    }

    fn take(&mut self, path: &RelPath) -> FileProposal {
        let file = Arc::make_mut(&mut self.files).remove(path).map(Arc::unwrap_or_clone).unwrap_or_default();
        if let Some(to) = file.renamed_to() {
            Arc::make_mut(&mut self.origins).remove(to);
        }
        file
    }

    fn put(&mut self, path: RelPath, mut file: FileProposal) {
        let Some(highest_id) = file.phases().map(|(id, _)| id).max() else { return };
        self.last_id = self.last_id.max(highest_id);
        self.last_version.0 += 1;
        file.version = self.last_version;
        if let Some(to) = file.renamed_to() {
            Arc::make_mut(&mut self.origins).insert(to.clone(), path.clone());
        }
        Arc::make_mut(&mut self.files).insert(path, Arc::new(file));
    }
}

/// One of several tries at a task.
#[derive(Clone)]
pub struct Attempt {
    pub view: AttemptView,
    /// All that would be pending with it.
    pub proposal: Option<Proposal>,
}
