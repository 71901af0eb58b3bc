//! The project as the model sees it.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{ChangeSet, FileEdit, PendingFile, Proposal, WholeChange};
use crate::blobs::BlobStore;
use crate::workspace::{FileState, Listing, RelPath, Snapshot};

/// Staged edits, over the editor's buffers, over the disk.
#[derive(Clone)]
pub struct StagedSnapshot {
    pub base: Snapshot,
    pub proposal: Proposal,
    pub blobs: Arc<BlobStore>,
}

/// A file as the model sees it.
#[derive(Clone, Debug)]
pub struct StagedFile {
    /// The path that the model used.
    pub path: RelPath,
    /// Where the file is until a staged rename is accepted.
    pub origin: RelPath,
    pub current: FileState,
    /// With staged edits. `None` if there is, or will be, no such file.
    pub text: Option<Arc<str>>,
}

impl StagedFile {
    /// The change that gives the file this text.
    pub fn rewrite(self, text: String) -> ChangeSet {
        ChangeSet::by_tool(FileEdit::write(self.path, self.text, text.into(), self.current.attributes))
    }
}

impl StagedSnapshot {
    pub fn file(&self, path: &RelPath) -> Result<StagedFile> {
        let origin = self.proposal.origin(path).clone();
        if self.has_new_content(&origin) {
            return self.replaced_file(path, origin);
        }
        let current = self.base.file(&origin)?;
        let text = if self.proposal.is_removed(path) {
            None
        } else {
            self.pending(&origin, &current)?.text_over(current.text.as_ref(), |_| true)
        };
        Ok(StagedFile { path: path.clone(), origin, current, text })
    }

    /// Whether the file is to be replaced as a whole, and so has no hunks of text.
    pub(super) fn has_new_content(&self, path: &RelPath) -> bool {
        let whole = self.proposal.file(path).and_then(|file| file.whole.as_ref());
        whole.is_some_and(|whole| matches!(whole.change, WholeChange::Content { .. }))
    }

    fn replaced_file(&self, path: &RelPath, origin: RelPath) -> Result<StagedFile> {
        let mut current = self.base.file_or_blank(&origin);
        let mut text = None;
        if let Some(content) = self.content(path)? {
            let Some((new_text, attributes)) = content.as_text() else {
                bail!("{path} is a binary file or a link in the draft. Use a command for it.");
            };
            text = Some(new_text.into());
            current.attributes = attributes;
        }
        Ok(StagedFile { path: path.clone(), origin, current, text })
    }

    /// What is proposed for `path`, whose state is `file`.
    pub fn pending(&self, path: &RelPath, file: &FileState) -> Result<PendingFile> {
        match self.proposal.file(path) {
            Some(proposed) => Ok(PendingFile::load(proposed, &self.blobs)?.for_file(file)),
            None => Ok(PendingFile::default()),
        }
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.proposal.new_paths(path).any(|new| new == path)
            || (!self.proposal.is_removed(path) && self.base.exists(path))
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.base.disk.is_folder(path) || self.proposal.new_paths(path).any(|new| new != path)
    }

    pub fn list(&self, folder: &RelPath) -> Listing {
        let mut listing = self.base.list(folder);
        let files = &mut listing.files;
        files.retain(|path| !self.proposal.is_removed(path));
        files.extend(self.proposal.new_paths(folder).cloned());
        files.sort();
        files.dedup();
        listing
    }
}
