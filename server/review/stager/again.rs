//! Stages hunks again that were once taken out of the proposal.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Stager, Staging};
use crate::protocol::TurnId;
use crate::review::{FileProposal, PendingFile, Place, StagedSnapshot, WholeChange};
use crate::workspace::{FileBytes, RelPath};

impl StagedSnapshot {
    /// Stages each file's hunks, if all of them fit the text as it is now. Gives the files for which that holds.
    pub fn stage_again(&self, files: &BTreeMap<RelPath, FileProposal>) -> Result<(Staging, Vec<RelPath>)> {
        let mut stager = Stager::new(self, TurnId::default());
        let mut staged = Vec::new();
        for (path, file) in files {
            stager.catch_up();
            if stager.stage_again(path, file)? {
                staged.push(path.clone());
            }
        }
        Ok((stager.finish(self), staged))
    }
}

impl Stager {
    fn stage_again(&mut self, path: &RelPath, old: &FileProposal) -> Result<bool> {
        let snapshot = self.snapshot.clone();
        let pending = PendingFile::load(old, &snapshot.blobs)?;
        let file = snapshot.file(path).ok();
        let text = file.as_ref().and_then(|file| file.text.clone());
        let mut places = pending.places(text.as_deref());
        places.extend(pending.whole.as_ref().map(|whole| whole.change.place(path, &snapshot.base)));
        places.extend(pending.removal_place(path, &snapshot.base.file_or_blank(path), &snapshot.base));
        if snapshot.proposal.is_removed(path)
            || !places.iter().all(|place| matches!(place, Place::Pending(..)))
        {
            return Ok(false);
        }
        self.turn = old.last_turn();
        if let (Some(file), Some(new)) =
            (&file, pending.text_over(text.as_ref(), |_| true).filter(|_| !pending.hunks.is_empty()))
        {
            self.write(file, &new)?;
            if let (None, Some(created)) = (&text, self.staging.files.get_mut(path)) {
                created.attributes = pending.attributes;
            }
            self.catch_up();
        }
        if let Some(whole) = &pending.whole {
            let content = match &whole.change {
                WholeChange::Mode { after, .. } => {
                    self.snapshot.content(path)?.map(|now| FileBytes { mode: Some(*after), ..now })
                }
                WholeChange::Content { after, .. } => {
                    after.as_ref().map(|after| after.load(&snapshot.blobs)).transpose()?
                }
            };
            self.set_content(path, content.as_ref())?;
            self.catch_up();
        }
        match pending.removal.map(|removal| removal.to) {
            Some(Some(to)) => self.rename(path, &to)?,
            Some(None) => self.set_content(path, None)?,
            None => {}
        }
        Ok(true)
    }
}
