//! Tells what a command did to the project, as edits that can be taken back one by one.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::time::{Duration, SystemTime};

use super::moves::Locations;
use super::scan::{Entry, Kind, Scan};
use super::{Backup, read};
use crate::text::endings::{self, Fingerprint};
use crate::workspace::{FileBytes, RelPath, Workspace, Xattrs};

/// For one command, since they go into the conversation. Moves have no limit.
const MAX_CHANGED_BYTES: usize = 32 << 20;
const MAX_CHANGED_FILES: usize = 5000;
/// How far the times on files may trail the clock.
const FINE_TICK: Duration = Duration::from_millis(20);
/// Starts the name that a move goes by way of, when it cannot be made in one step.
pub const PASSING_NAME: &str = "og-moving-";
/// For a system that has no modes.
const FOLDER_MODE: u32 = 0o755;

/// A side is `None` where there is no file.
pub struct DiskChange {
    pub path: RelPath,
    pub before: Option<FileBytes>,
    pub after: Option<FileBytes>,
}

pub enum DiskEdit {
    Content(DiskChange),
    /// What is there now must not be written through: it is a FIFO, or a hard link to another file.
    Replacement(DiskChange),
    Move {
        from: RelPath,
        to: RelPath,
    },
    Mode {
        path: RelPath,
        before: u32,
        after: u32,
    },
    /// A side is the folder's mode, or `None` where there is no folder.
    Folder {
        path: RelPath,
        before: Option<u32>,
        after: Option<u32>,
    },
    Xattrs {
        path: RelPath,
        before: Xattrs,
        after: Xattrs,
    },
}

/// What a command did to the project.
#[derive(Default)]
pub struct Comparison {
    /// In an order in which they could have been made.
    pub edits: Vec<DiskEdit>,
    /// The changed files that are past a limit.
    pub too_large: Vec<RelPath>,
    /// The other changed files that undo must leave, such as those that someone else wrote too.
    pub uncovered: Vec<RelPath>,
    /// The files whose data is gone, and of which og has no copy.
    pub lost: Vec<RelPath>,
}

/// What someone other than the command left in a file while the command ran.
#[derive(Clone, Copy)]
pub enum OtherWrite {
    Text(Fingerprint),
    Removal,
    /// It was renamed to here, or its write had already begun.
    Unknown,
}

impl OtherWrite {
    fn is_still_there(self, workspace: &Workspace, path: &RelPath) -> bool {
        match self {
            Self::Text(text) => {
                matches!(workspace.disk.read(path), Ok(Some((now, _))) if endings::fingerprint(&now) == text)
            }
            Self::Removal => !workspace.disk.exists(path),
            Self::Unknown => workspace.disk.exists(path),
        }
    }
}

/// The order of edits. Those up to `Leaving` use the old names, and those after it the new ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Xattrs,
    Deletion,
    /// What is in a folder goes before the folder.
    Leaving(Reverse<RelPath>),
    Arriving(RelPath),
    /// A folder that direct moves have emptied.
    Emptied(Reverse<RelPath>),
    Content,
}

type Side<'a> = Option<(&'a RelPath, &'a Entry)>;

struct Comparer<'a> {
    backup: &'a Backup,
    workspace: &'a Workspace,
    others: &'a HashMap<RelPath, OtherWrite>,
    until: Option<SystemTime>,
    /// The old files by inode.
    old_files: HashMap<Option<u64>, &'a Entry>,
    edits: Vec<(Phase, DiskEdit)>,
    result: Comparison,
    changed_files: usize,
    changed_bytes: usize,
    /// The old sizes of the ignored files that were written over.
    overwritten_sizes: HashSet<u64>,
}

impl Backup {
    /// What has changed since [`Self::prepare`], apart from what `others` wrote.
    /// With `until`, a file that changed later than that may hold someone else's work, and is left.
    pub fn compare(
        &self,
        workspace: &Workspace,
        others: &HashMap<RelPath, OtherWrite>,
        until: Option<SystemTime>,
    ) -> io::Result<Comparison> {
        let old = &self.manifest.scan;
        let mut now = Scan::of(workspace);
        now.add_hidden(old, workspace);
        let mut comparer = Comparer {
            backup: self,
            workspace,
            others,
            until,
            old_files: old.entries.values().map(|entry| (entry.stamp.inode, entry)).collect(),
            edits: Vec::new(),
            result: Comparison::default(),
            changed_files: 0,
            changed_bytes: 0,
            overwritten_sizes: HashSet::new(),
        };
        let locations = Locations::find(old, &now, |from, to| {
            !others.contains_key(from) && !others.contains_key(to) && !comparer.is_later(&now.entries[to])
        });
        let emptied = comparer.add_moves(&locations, &now);
        for (path, entry) in old.entries.iter().filter(|(_, entry)| entry.kind != Kind::Special) {
            let new = locations.of.get(path).and_then(|new| now.entries.get_key_value(new));
            if entry.kind == Kind::Folder {
                comparer.add_folder(Some((path, entry)), new, emptied.contains(path));
            } else {
                comparer.add_file(Some((path, entry)), new)?;
            }
        }
        for (path, entry) in now.entries.iter().filter(|(path, _)| !locations.taken.contains(path)) {
            // An ignored file that has taken the name of a moved one would keep that from moving back.
            if (entry.is_ignored && !locations.moves.contains_key(path)) || !comparer.is_new(path, entry) {
                continue;
            } else if entry.kind == Kind::Folder {
                comparer.add_folder(None, Some((path, entry)), false);
            } else {
                comparer.add_file(None, Some((path, entry)))?;
            }
        }
        comparer.add_odd_names(old, &now);
        Ok(comparer.finish())
    }
}

impl Comparer<'_> {
    /// Gives the folders that direct moves leave.
    fn add_moves(&mut self, locations: &Locations, now: &Scan) -> BTreeSet<RelPath> {
        let mut emptied = BTreeSet::new();
        for (&from, &to) in &locations.moves {
            let mut from = from.clone();
            if locations.is_direct(&from, to, now) {
                emptied.extend(from.parents());
            } else {
                let temporary = RelPath::default().join(&format!("{PASSING_NAME}{:08x}", fastrand::u32(..)));
                let edit = DiskEdit::Move { from: from.clone(), to: temporary.clone() };
                self.edits.push((Phase::Leaving(Reverse(from)), edit));
                from = temporary;
            }
            self.edits.push((Phase::Arriving(to.clone()), DiskEdit::Move { from, to: to.clone() }));
        }
        emptied
    }

    fn add_folder(&mut self, old: Side, new: Side, is_emptied: bool) {
        let Some((path, entry)) = new.or(old) else { return };
        let [before, after] = [old, new].map(|side| Some(side?.1.stamp.mode.unwrap_or(FOLDER_MODE)));
        if before == after
            || entry.is_ignored
            || new.is_some_and(|(_, entry)| self.is_later(entry))
            || self.others.keys().any(|other| other.below(path).is_some())
        {
            return;
        }
        let phase = match new {
            Some(_) => Phase::Arriving(path.clone()),
            None if is_emptied => Phase::Emptied(Reverse(path.clone())),
            None => Phase::Leaving(Reverse(path.clone())),
        };
        self.edits.push((phase, DiskEdit::Folder { path: path.clone(), before, after }));
    }

    /// Whether the command made it. Undo must not delete what has only come into view, or was moved
    /// in from elsewhere.
    fn is_new(&mut self, path: &RelPath, entry: &Entry) -> bool {
        let started = self.backup.manifest.taken - FINE_TICK;
        let is_new = entry.born.unwrap_or(entry.stamp.modified()) >= started
            || self.old_files.get(&entry.stamp.inode).is_some_and(|old| old.is(entry));
        if !is_new
            && entry.has_data()
            && entry.stamp.changed_after(started)
            && !self.others.contains_key(path)
        {
            self.result.uncovered.push(path.clone());
        }
        is_new
    }

    fn add_file(&mut self, old: Side, new: Side) -> io::Result<()> {
        let Some((path, _)) = new.or(old) else { return Ok(()) };
        if old.zip(new).is_some_and(|((_, old), (_, new))| old.still_holds(new)) {
            return Ok(());
        }
        let other = [new, old].into_iter().flatten().find_map(|(path, _)| self.others.get_key_value(path));
        if other.is_some_and(|(path, other)| other.is_still_there(self.workspace, path)) {
            return Ok(());
        }
        let has_room = self.changed_bytes < MAX_CHANGED_BYTES && self.changed_files < MAX_CHANGED_FILES;
        let new_data = new.filter(|(_, entry)| entry.has_data());
        let mut change = DiskChange { path: path.clone(), before: None, after: None };
        if has_room && old.is_none_or(|(_, entry)| entry.offset.is_some()) {
            change.before = old.map(|(path, _)| self.backup.copy_of(path)).transpose()?.flatten();
            change.after = new_data.and_then(|(path, entry)| read(self.workspace, path, entry));
        }
        if change.before.is_some() != old.is_some() || change.after.is_some() != new_data.is_some() {
            self.add_uncopied(path, old.map(|(_, entry)| entry), new_data.map(|(_, entry)| entry));
        } else if old.is_none() && new_data.is_none() {
            self.result.uncovered.push(change.path);
        } else if change.before == change.after {
            self.add_xattrs(old, new);
        } else if other.is_some() {
            // The copy is from before the other write, which the command then replaced.
            self.result.lost.push(change.path.clone());
            self.result.uncovered.push(change.path);
        } else if new.is_some_and(|(_, entry)| self.is_later(entry)) {
            self.result.uncovered.push(change.path);
        } else {
            self.add_xattrs(old, new);
            self.add_change(change, old, new);
        }
        Ok(())
    }

    fn add_change(&mut self, change: DiskChange, old: Side, new: Side) {
        self.changed_files += 1;
        self.changed_bytes +=
            change.before.iter().chain(&change.after).map(|side| side.bytes.len()).sum::<usize>();
        let is_replacement = old.zip(new).is_some_and(|((_, old), (path, new))| {
            new.kind == Kind::Special || (!old.is(new) && self.workspace.disk.is_hard_linked(path))
        });
        let phase = if new.is_none() { Phase::Deletion } else { Phase::Content };
        self.edits.push((
            phase,
            if is_replacement { DiskEdit::Replacement(change) } else { DiskEdit::Content(change) },
        ));
    }

    fn add_xattrs(&mut self, old: Side, new: Side) {
        let Some((path, old)) = old else { return };
        let after = new.map(|(path, _)| self.workspace.disk.xattrs(path)).unwrap_or_default();
        if old.xattrs != after && new.is_none_or(|(_, entry)| !self.is_later(entry)) {
            self.edits.push((
                Phase::Xattrs,
                DiskEdit::Xattrs { path: path.clone(), before: old.xattrs.clone(), after },
            ));
        }
    }

    /// For a file of which og lacks one side, because it is ignored or past a limit.
    fn add_uncopied(&mut self, path: &RelPath, old: Option<&Entry>, new: Option<&Entry>) {
        let is_ignored = old.iter().chain(&new).all(|entry| entry.is_ignored);
        match (old, new) {
            (Some(old), Some(new)) if old.stamp.has_data_of(new.stamp) => {
                if let (Some(before), Some(after)) = (old.stamp.mode, new.stamp.mode)
                    && before != after
                    && !is_ignored
                    && !self.is_later(new)
                {
                    self.edits.push((Phase::Content, DiskEdit::Mode { path: path.clone(), before, after }));
                }
            }
            // Builds write over ignored files all the time, so that alone is no loss.
            (Some(old), Some(new)) if is_ignored && new.stamp.bytes >= old.stamp.bytes => {
                self.overwritten_sizes.insert(old.stamp.bytes);
            }
            _ => {
                if old.is_some_and(|old| old.kind == Kind::File && old.stamp.bytes > 0) {
                    self.result.lost.push(path.clone());
                }
                if old.is_none_or(|old| !old.is_ignored) {
                    self.result.too_large.push(path.clone());
                } else if !is_ignored {
                    self.result.uncovered.push(path.clone());
                }
            }
        }
    }

    fn add_odd_names(&mut self, old: &Scan, now: &Scan) {
        let is_in =
            |scan: &Scan, (_, stamp): &(RelPath, _)| scan.odd_names.iter().any(|(_, other)| other == stamp);
        for (path, _) in old.odd_names.iter().filter(|odd| !is_in(now, odd)) {
            self.result.lost.push(path.clone());
            self.result.uncovered.push(path.clone());
        }
        let made = now.odd_names.iter().filter(|odd| !is_in(old, odd));
        self.result.uncovered.extend(made.map(|(path, _)| path.clone()));
    }

    fn is_later(&self, entry: &Entry) -> bool {
        self.until.is_some_and(|until| entry.stamp.changed_after(until))
    }

    fn finish(mut self) -> Comparison {
        // A file that someone else made, and the command then removed, is in neither scan.
        for (path, other) in self.others {
            let was_made = !matches!(other, OtherWrite::Removal)
                && !self.backup.manifest.scan.entries.contains_key(path);
            if was_made && !self.workspace.disk.exists(path) {
                self.result.lost.push(path.clone());
            }
        }
        self.edits.sort_by(|(a, _), (b, _)| a.cmp(b));
        for (_, edit) in self.edits {
            match edit {
                // A new file of the size of an overwritten one may be its only copy.
                DiskEdit::Content(DiskChange { path, before: None, after: Some(new) })
                    if !new.bytes.is_empty()
                        && self.overwritten_sizes.contains(&(new.bytes.len() as u64)) =>
                {
                    self.result.uncovered.push(path);
                }
                edit => self.result.edits.push(edit),
            }
        }
        self.result
    }
}
