//! What a path would hold once the proposal is accepted. A hunk in conflict is never applied, so it
//! does not count.

use anyhow::Result;

use super::{HunkPhase, Place, StagedSnapshot, WholeChange};
use crate::workspace::{FileBytes, RelPath};

type Picks<'a> = &'a dyn Fn(HunkPhase) -> bool;

impl StagedSnapshot {
    /// With every hunk. This is what a command in the draft sees.
    pub fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        self.content_with(path, &|_| true)
    }

    /// With only the hunks that the user has been offered.
    pub fn offered_content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        self.content_with(path, &|phase| phase != HunkPhase::Staged)
    }

    fn content_with(&self, path: &RelPath, picks: Picks) -> Result<Option<FileBytes>> {
        let origin = self.proposal.origin(path);
        if origin != path && self.leaves(origin, picks)? {
            return self.edited_content(origin, picks);
        }
        if self.leaves(path, picks)? { Ok(None) } else { self.edited_content(path, picks) }
    }

    /// Whether the file's deletion or rename would be carried out.
    fn leaves(&self, path: &RelPath, picks: Picks) -> Result<bool> {
        let removal = self.proposal.file(path).and_then(|file| file.removal.as_ref());
        if !removal.is_some_and(|removal| picks(removal.phase)) {
            return Ok(false);
        }
        let file = self.base.file_or_blank(path);
        let place = self.pending(path, &file)?.removal_place(path, &file, &self.base);
        Ok(matches!(place, Some(Place::Pending(..))))
    }

    fn edited_content(&self, path: &RelPath, picks: Picks) -> Result<Option<FileBytes>> {
        let mut content = self.base.content(path)?;
        let Some(proposed) = self.proposal.file(path) else { return Ok(content) };
        if !proposed.hunks.is_empty()
            && let Ok(file) = self.base.file(path)
        {
            let pending = self.pending(path, &file)?;
            let text = pending.text_over(file.text.as_ref(), |hunk| picks(hunk.phase));
            if text != file.text {
                let attributes = if file.text.is_some() { file.attributes } else { pending.attributes };
                content = text.map(|text| FileBytes::of_text(&text, attributes));
            }
        }
        if let Some(whole) = &proposed.whole
            && picks(whole.phase)
            && let Place::Pending(..) = whole.change.place(path, &self.base)
        {
            match (&whole.change, &mut content) {
                (WholeChange::Mode { after, .. }, Some(content)) => content.mode = Some(*after),
                (WholeChange::Mode { .. }, None) => {}
                (WholeChange::Content { after, .. }, _) => {
                    content = after.as_ref().map(|after| after.load(&self.blobs)).transpose()?;
                }
            }
        }
        Ok(content)
    }
}
