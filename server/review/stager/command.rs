//! Stages what a command changed in a draft. The user may have typed while it ran.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::{Stager, Staging};
use crate::protocol::TurnId;
use crate::review::{FileEdit, PendingFile, Place, StagedSnapshot};
use crate::text;
use crate::workspace::{DiskChange, FileBytes, RelPath};

#[derive(Default)]
pub struct CommandChanges {
    /// Each `before` is what the command found in the draft.
    pub files: Vec<DiskChange>,
    /// The folders that are gone from the draft.
    pub removed_folders: BTreeSet<RelPath>,
}

impl CommandChanges {
    /// How many lines they remove or add.
    pub fn size(&self) -> usize {
        let mut size = 0;
        for DiskChange { before, after, .. } in &self.files {
            let [old, new] = [before, after].map(|side| {
                text::lines(side.as_ref().and_then(FileBytes::as_text).map_or("", |(text, _)| text))
            });
            size += text::diff::changes(&old, &new, 0)
                .iter()
                .map(|(old, new)| old.len() + new.len())
                .sum::<usize>()
                .max(1);
        }
        size
    }
}

pub struct CommandStaging {
    pub staging: Staging,
    /// The files whose change is left out, because the user changed the same part meanwhile.
    pub conflicts: Vec<RelPath>,
}

impl StagedSnapshot {
    pub fn stage_command(&self, changes: &CommandChanges, turn: TurnId) -> Result<CommandStaging> {
        let mut stager = Stager::new(self, turn);
        let mut conflicts = Vec::new();
        let mut moved = BTreeSet::new();
        for (from, to) in self.moves(&changes.files) {
            stager.catch_up();
            stager.rename(from, to)?;
            moved.extend([from, to]);
        }
        for change in changes.files.iter().filter(|change| !moved.contains(&change.path)) {
            stager.catch_up();
            match stager.snapshot.rebase(change)? {
                Some(content) => stager.set_content(&change.path, content.as_ref())?,
                None => conflicts.push(change.path.clone()),
            }
        }
        for (path, file) in &mut stager.staging.files {
            if let Some(removal) = &mut file.removal
                && let Some(folder) = path.parents().find(|parent| changes.removed_folders.contains(parent))
            {
                removal.folder = Some(folder);
            }
        }
        Ok(CommandStaging { staging: stager.finish(self), conflicts })
    }

    /// What a command would have to change, to make `other` of this text.
    pub fn changes_to(&self, other: &Self) -> Result<CommandChanges> {
        let mut changes = CommandChanges::default();
        for path in self.proposal.paths().chain(other.proposal.paths()).collect::<BTreeSet<_>>() {
            let (before, after) = (self.content(path)?, other.content(path)?);
            if before.as_ref().map(FileBytes::digest) != after.as_ref().map(FileBytes::digest) {
                changes.files.push(DiskChange { path: path.clone(), before, after });
            }
        }
        let removals = other.proposal.files().values().filter_map(|file| file.removal.as_ref());
        changes.removed_folders.extend(removals.filter_map(|removal| removal.folder.clone()));
        Ok(changes)
    }

    /// Pairs each deleted file with a new one that holds the very same.
    fn moves<'a>(&self, changes: &'a [DiskChange]) -> Vec<(&'a RelPath, &'a RelPath)> {
        let disk = &self.base.disk;
        let mut deleted: HashMap<_, Vec<_>> = HashMap::new();
        for change in changes {
            if let (Some(before), None) = (&change.before, &change.after)
                && !before.is_link
                && disk.exists(self.proposal.origin(&change.path))
            {
                deleted.entry((&before.bytes, before.mode)).or_default().push(&change.path);
            }
        }
        let mut moves = Vec::new();
        for DiskChange { path, before, after } in changes {
            if let (None, Some(after)) = (before, after)
                && !after.is_link
                && !self.base.exists(path)
                && disk.blocking_parent(path).is_none()
                && let Some(sources) = deleted.get_mut(&(&after.bytes, after.mode))
            {
                // Among equal files, such as empty ones, the name tells which went where.
                let namesake = sources.iter().position(|source| source.name() == path.name());
                let only = if sources.len() == 1 && !after.bytes.is_empty() { Some(0) } else { None };
                moves.extend(namesake.or(only).map(|index| (sources.swap_remove(index), path)));
            }
        }
        moves
    }

    /// The content that makes the same change to the file as it is now. `None` for a conflict.
    fn rebase(&self, change: &DiskChange) -> Result<Option<Option<FileBytes>>> {
        let now = self.content(&change.path)?;
        let (Some(before), Some(after), Some(mut now)) = (&change.before, &change.after, now.clone()) else {
            let is_same = |side: &Option<FileBytes>| match (side, &now) {
                (Some(side), Some(now)) => side.has_data_of(now),
                (side, now) => side.is_none() && now.is_none(),
            };
            let fits = is_same(&change.before) || is_same(&change.after);
            return Ok(if fits { Some(change.after.clone()) } else { None });
        };
        if before.mode != after.mode {
            now.mode = after.mode;
        }
        if before.has_data_of(after) || now.has_data_of(after) {
            return Ok(Some(Some(now)));
        }
        if now.has_data_of(before) {
            return Ok(Some(Some(FileBytes { mode: now.mode, ..after.clone() })));
        }
        let (Some((old, _)), Some((new, _)), Some((text, attributes))) =
            (before.as_text(), after.as_text(), now.as_text())
        else {
            return Ok(None);
        };
        let edit = FileEdit::write(change.path.clone(), Some(old.into()), new.into(), attributes);
        let pending = PendingFile::of_edit(&edit, &self.blobs)?;
        if pending.places(Some(text)).iter().any(|place| matches!(place, Place::Conflict(_))) {
            return Ok(None);
        }
        let merged = pending.text_over(Some(&text.into()), |_| true);
        Ok(Some(merged.map(|text| FileBytes::of_text(&text, attributes))))
    }
}
