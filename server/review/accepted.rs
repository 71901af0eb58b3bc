//! What a path would hold once the proposal is accepted. A hunk in conflict is never applied, so it
//! does not count.

use anyhow::Result;

use super::{HunkPhase, HunkSet, Place, Proposal, StagedSnapshot, WholeChange};
use crate::protocol::HunkId;
use crate::workspace::{FileBytes, RelPath};

impl StagedSnapshot {
    /// The same text, but for these hunks.
    pub fn without(&self, hunks: &HunkSet) -> Self {
        let mut staged = self.clone();
        for (path, ids) in hunks {
            staged.proposal.discard(path, ids);
        }
        staged
    }

    pub fn without_hunk(&self, path: &RelPath, hunk: HunkId) -> Self {
        self.without(&[(path.clone(), [hunk].into())].into())
    }

    /// With only the hunks that the user has been offered.
    pub fn offered(&self) -> Self {
        self.without(&self.proposal.hunks_in(HunkPhase::Staged))
    }

    /// The user's own text.
    pub fn without_proposal(&self) -> Self {
        Self { proposal: Proposal::default(), ..self.clone() }
    }

    /// This is what a command in the draft sees.
    pub fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        let origin = self.proposal.origin(path);
        if origin != path && self.leaves(origin)? {
            return self.edited_content(origin);
        }
        if self.leaves(path)? { Ok(None) } else { self.edited_content(path) }
    }

    /// Whether the file's deletion or rename would be carried out.
    fn leaves(&self, path: &RelPath) -> Result<bool> {
        let removal = self.proposal.file(path).and_then(|file| file.removal.as_ref());
        if removal.is_none() {
            return Ok(false);
        }
        let file = self.base.file_or_blank(path);
        let place = self.pending(path, &file)?.removal_place(path, &file, &self.base);
        Ok(matches!(place, Some(Place::Pending(..))))
    }

    fn edited_content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        let mut content = self.base.content(path)?;
        let Some(proposed) = self.proposal.file(path) else { return Ok(content) };
        if !proposed.hunks.is_empty()
            && let Ok(file) = self.base.file(path)
        {
            let pending = self.pending(path, &file)?;
            let text = pending.text_over(file.text.as_ref(), |_| true);
            if text != file.text {
                let attributes = if file.text.is_some() { file.attributes } else { pending.attributes };
                content = text.map(|text| FileBytes::of_text(&text, attributes));
            }
        }
        if let Some(whole) = &proposed.whole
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
