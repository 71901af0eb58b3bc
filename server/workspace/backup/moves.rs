//! Works out where each file and folder is after a command, and the renames that lead there.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::scan::{Entry, Kind, Scan};
use crate::workspace::RelPath;

#[derive(Default)]
pub struct Locations<'a> {
    /// For each old path, the new one that stands for it. One that is missing was deleted.
    pub of: HashMap<&'a RelPath, &'a RelPath>,
    /// The new paths that stand for an old one.
    pub taken: HashSet<&'a RelPath>,
    /// Those that were renamed themselves, and not only along with their folder.
    pub moves: BTreeMap<&'a RelPath, &'a RelPath>,
}

impl<'a> Locations<'a> {
    /// `may_move` says whether a rename from one path to another can be the command's.
    pub fn find(old: &'a Scan, now: &'a Scan, may_move: impl Fn(&RelPath, &RelPath) -> bool) -> Self {
        let mut arrivals = HashMap::new();
        for (path, entry) in &now.entries {
            if old.entries.get(path).is_none_or(|old| !old.is(entry)) {
                arrivals.insert(entry.stamp.inode, (path, entry));
            }
        }
        let (folders, files): (Vec<_>, Vec<_>) =
            old.entries.iter().partition(|(_, entry)| entry.kind == Kind::Folder);
        let old_folders: HashMap<_, _> =
            folders.iter().map(|(_, entry)| (entry.stamp.inode, *entry)).collect();
        let mut locations = Self::default();
        for (path, entry) in folders.iter().chain(&files).filter(|(_, entry)| entry.kind != Kind::Special) {
            let in_place = locations.in_place(path, now);
            if let Some((same, _)) = in_place.filter(|(_, now)| entry.is(now)) {
                locations.add(path, same);
            } else if let Some(&(to, moved)) = arrivals.get(&entry.stamp.inode)
                && entry.is(moved)
                && !locations.taken.contains(to)
                && (in_place.is_none() || is_only_copy(entry, moved))
                && may_move(path, to)
            {
                locations.add(path, to);
                locations.moves.insert(path, to);
            } else if let Some((same, new)) = in_place
                && (entry.kind, new.kind) == (Kind::Folder, Kind::Folder)
                && old_folders.get(&new.stamp.inode).is_none_or(|old| !old.is(new))
            {
                locations.add(path, same);
            }
        }
        // What is left was replaced, as most programs do to write a file.
        for (path, _) in files.iter().filter(|(_, entry)| entry.has_data()) {
            if !locations.of.contains_key(path)
                && let Some((same, new)) = locations.in_place(path, now)
                && new.kind != Kind::Folder
            {
                locations.add(path, same);
            }
        }
        locations
    }

    /// Whether a rename can be made in one step, wherever the others stand. If not, as when two files
    /// swap names, it goes by way of a temporary name.
    pub fn is_direct(&self, from: &RelPath, to: &RelPath, now: &Scan) -> bool {
        let is_reused = |folder: &RelPath| {
            now.entries
                .get(folder)
                .is_some_and(|entry| entry.kind != Kind::Folder || self.of.get(folder) != Some(&folder))
        };
        let mut near = self
            .moves
            .range::<&RelPath, _>(to..)
            .take_while(|(other, _)| other.as_str().starts_with(to.as_str()));
        !now.entries.contains_key(from)
            && !from.parents().any(|folder| self.moves.contains_key(&folder) || is_reused(&folder))
            && !to.parents().any(|folder| self.moves.contains_key(&folder))
            && !near.any(|(other, _)| other.below(to).is_some())
    }

    /// What is now where `path` would be if only its folders had moved, unless that stands for another.
    fn in_place(&self, path: &RelPath, now: &'a Scan) -> Option<(&'a RelPath, &'a Entry)> {
        let parent = path.parent();
        let expected = if parent.is_root() { path.clone() } else { self.of.get(&parent)?.join(path.name()) };
        now.entries.get_key_value(&expected).filter(|(path, _)| !self.taken.contains(path))
    }

    fn add(&mut self, old: &'a RelPath, new: &'a RelPath) {
        self.of.insert(old, new);
        self.taken.insert(new);
    }
}

/// Something else has taken the name of what moved. After `sed -i.bak` that reads better as an edit,
/// and among ignored files it is a build's own affair. So only what has no copy counts as moved.
fn is_only_copy(old: &Entry, moved: &Entry) -> bool {
    old.offset.is_none() && !(old.is_ignored && moved.is_ignored)
}
