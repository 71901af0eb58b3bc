//! The staged edits of a conversation. Staging touches no file.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::file::{FileProposal, Removal};
use super::hunk::{self, Hunk, Place};
use crate::text;
use crate::workspace::{Current, RelPath, Traits, Workspace};

/// A file as the model sees it.
#[derive(Clone, Debug)]
pub struct Staged {
    /// The path that the model used.
    pub path: RelPath,
    /// Where the file is until a staged rename is accepted.
    pub origin: RelPath,
    pub current: Current,
    /// With staged edits. `None` if there is, or will be, no such file.
    pub text: Option<Arc<str>>,
}

#[derive(Debug)]
pub enum Change {
    Write { file: Staged, text: String },
    Rename { file: Staged, to: RelPath },
    Delete { file: Staged },
}

/// Cheap to clone, so that a tool can work on a snapshot.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// Keyed by where each file is now.
    files: BTreeMap<RelPath, Arc<FileProposal>>,
    /// Ids only grow, and a hunk whose text changes gets a new one. So the user has been shown
    /// exactly the ids up to some mark.
    last_id: u64,
}

impl Proposal {
    pub fn files(&self) -> &BTreeMap<RelPath, Arc<FileProposal>> {
        &self.files
    }

    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.files.values().flat_map(|file| file.ids())
    }

    pub fn set(&mut self, path: RelPath, file: FileProposal) {
        self.last_id = file.ids().fold(self.last_id, u64::max);
        if file.is_empty() {
            self.files.remove(&path);
        } else {
            self.files.insert(path, Arc::new(file));
        }
    }

    pub fn update(&mut self, path: &RelPath, update: impl FnOnce(&mut FileProposal)) {
        let mut file = self.take(path);
        update(&mut file);
        self.set(path.clone(), file);
    }

    /// Settles a hunk that has landed. What is still proposed for a renamed file moves with it.
    pub fn absorb(&mut self, path: &RelPath, id: u64) {
        let mut file = self.take(path);
        let renamed_to =
            file.removal.as_ref().filter(|removal| removal.id == id).and_then(|removal| removal.to.clone());
        file.absorb(id);
        self.set(renamed_to.unwrap_or_else(|| path.clone()), file);
    }

    pub fn take(&mut self, path: &RelPath) -> FileProposal {
        self.files.remove(path).map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// The file that a staged rename brings to `path`, or else `path` itself.
    pub fn origin<'a>(&'a self, path: &'a RelPath) -> &'a RelPath {
        let arrives =
            |file: &FileProposal| file.removal.as_ref().is_some_and(|r| r.to.as_ref() == Some(path));
        self.files.iter().find(|(_, file)| arrives(file)).map_or(path, |(origin, _)| origin)
    }

    pub fn is_removed(&self, path: &RelPath) -> bool {
        self.files.get(path).is_some_and(|file| file.removal.is_some())
    }

    pub fn staged(&self, path: &RelPath, workspace: &Workspace) -> Result<Staged> {
        let origin = self.origin(path);
        let current = workspace.current(origin)?;
        let text = match self.files.get(origin) {
            _ if self.is_removed(path) => None,
            Some(file) => file.text_over(current.text.as_ref(), |_| true),
            None => current.text.clone(),
        };
        Ok(Staged { path: path.clone(), origin: origin.clone(), current, text })
    }

    /// Paths that exist only in the proposal.
    pub fn new_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.files.iter().filter_map(|(path, file)| match &file.removal {
            Some(removal) => removal.to.as_ref(),
            None => file.base.is_none().then_some(path),
        })
    }

    pub fn stage(&mut self, change: Change, workspace: &Workspace) -> Result<()> {
        match change {
            Change::Write { file, text } => {
                if self.is_removed(&file.path) {
                    self.reclaim(&file.path, workspace)?;
                }
                self.write(&file, &text);
            }
            Change::Delete { file } => self.delete(&file),
            Change::Rename { file, to } if to == file.origin => {
                self.update(&to, |renamed| renamed.removal = None);
            }
            // As two hunks, the deletion could land while the new text did not.
            Change::Rename { to, .. } if self.is_removed(&to) => bail!(
                "{to} is only free once the user has reviewed its removal. Rename after that, or write its new text."
            ),
            // A file that is not on disk yet has nothing to rename.
            Change::Rename { file, to } if !workspace.disk.exists(&file.origin) => {
                let text = file.text.as_deref().unwrap_or_default();
                let target = self.staged(&to, workspace)?;
                self.stage(Change::Write { file: target, text: text.to_owned() }, workspace)?;
                self.delete(&file);
            }
            Change::Rename { file, to } => {
                let removal = Removal { id: self.next_id(), to: Some(to) };
                self.update(&file.origin, |renamed| renamed.removal = Some(removal));
            }
        }
        Ok(())
    }

    /// Keeps `path` after all. What was to be renamed from it becomes a copy.
    fn reclaim(&mut self, path: &RelPath, workspace: &Workspace) -> Result<()> {
        if let Some(to) = self.files.get(path).and_then(|file| file.removal.as_ref()?.to.clone()) {
            let moved = self.staged(&to, workspace)?;
            let hunk = Hunk {
                id: self.next_id(),
                lines: 0..0,
                text: moved.text.as_deref().unwrap_or("").to_owned(),
            };
            self.set(
                to,
                FileProposal { traits: moved.current.traits, hunks: vec![hunk], ..FileProposal::default() },
            );
        }
        self.take(path);
        Ok(())
    }

    fn delete(&mut self, file: &Staged) {
        self.take(&file.origin);
        if file.current.text.is_some() {
            let removal = Some(Removal { id: self.next_id(), to: None });
            let base = file.current.text.clone();
            self.set(file.origin.clone(), FileProposal { base, removal, ..FileProposal::default() });
        }
    }

    /// Cuts the file's hunks anew from its current text. Those that stay the same keep their ids.
    fn write(&mut self, file: &Staged, text: &str) {
        let old = self.take(&file.origin);
        let base = file.current.text.clone();
        let traits =
            Traits { bom: old.traits.bom || (base.is_none() && text.starts_with(text::BOM)), ..old.traits };
        let places = old.places(base.as_deref());
        let cuts = match &base {
            Some(base) => hunk::cut(base, text),
            None => vec![(0..0, text::without_bom(text).to_owned())],
        };
        let hunks = cuts.into_iter().map(|(lines, text)| {
            let place = Place::Pending(lines.clone(), text.clone());
            let same = old.hunks.iter().zip(&places).find(|(_, old)| **old == place);
            Hunk { id: same.map_or_else(|| self.next_id(), |(hunk, _)| hunk.id), lines, text }
        });
        let hunks = hunks.collect();
        self.set(file.origin.clone(), FileProposal { base, hunks, traits, ..old });
    }
}
