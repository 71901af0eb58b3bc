//! A project's text at one moment: the editor's buffers over the disk.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;

use super::{
    Buffer, BufferSnapshot, DiskComparison, DiskSync, FileAttributes, FileBytes, FileStamp, Listing, RelPath,
    Workspace,
};

/// The open files of a project.
pub type Buffers = Arc<BTreeMap<RelPath, Arc<Buffer>>>;

/// Cheap to clone. The buffers are fixed, and the disk is read live, so only jobs read through it.
#[derive(Clone)]
pub struct Snapshot {
    workspace: Arc<Workspace>,
    buffers: Buffers,
}

/// A file as it stands, before any staged edit.
#[derive(Clone, Debug, Default)]
pub struct FileState {
    /// The buffer's text, or else the disk's. `None` if there is no such file.
    pub text: Option<Arc<str>>,
    pub disk_text: Option<Arc<str>>,
    pub attributes: FileAttributes,
    pub buffer: Option<OpenFile>,
}

#[derive(Clone, Debug)]
pub struct OpenFile {
    pub now: Arc<BufferSnapshot>,
    pub disk: DiskComparison,
}

impl FileState {
    pub fn sync(&self) -> DiskSync {
        match &self.buffer {
            // A deleted file has nothing to reload.
            Some(open) if open.disk.sync == DiskSync::Stale && self.text.is_none() => DiskSync::Clean,
            Some(open) => open.disk.sync,
            None => DiskSync::Clean,
        }
    }

    /// The buffer that `text` is from, if it is from one.
    pub fn source_buffer(&self) -> Option<&Arc<BufferSnapshot>> {
        match &self.buffer {
            Some(open) if open.disk.sync != DiskSync::Stale => Some(&open.now),
            _ => None,
        }
    }

    pub fn has_unsaved_changes(&self) -> bool {
        matches!(self.sync(), DiskSync::Unsaved | DiskSync::Diverged)
    }
}

impl Snapshot {
    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    pub fn new(workspace: Arc<Workspace>, buffers: Buffers) -> Self {
        Self { workspace, buffers }
    }

    /// Fails for a file that is not text, even if it is open: its editor would save og's text in the
    /// file's own encoding.
    pub fn file(&self, path: &RelPath) -> Result<FileState> {
        let mut file = FileState::default();
        // Taken before the text, so that a write in between shows as a change next time.
        let stamp = if self.is_open(path) { FileStamp::at(&self.absolute(path)) } else { None };
        if let Some((text, attributes)) = self.disk.read(path)? {
            file.disk_text = Some(text.into());
            file.attributes = attributes;
        }
        if let Some(buffer) = self.buffers.get(path) {
            let disk = buffer.compare(file.disk_text.as_deref(), stamp);
            file.buffer = Some(OpenFile { now: Arc::clone(buffer.now()), disk });
        }
        file.text = match file.source_buffer() {
            Some(buffer) => Some(buffer.rope.to_string().into()),
            None => file.disk_text.clone(),
        };
        Ok(file)
    }

    /// Whatever is at `path`, with the editor's unsaved changes.
    pub fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        if self.is_open(path) {
            let file = self.file_or_blank(path);
            if let Some(text) = &file.text
                && file.has_unsaved_changes()
            {
                return Ok(Some(FileBytes::of_text(text, file.attributes)));
            }
        }
        self.disk.content(path)
    }

    /// Like [`Self::file`], but a file that is not text has no text, which is all that a rename needs.
    pub fn file_or_blank(&self, path: &RelPath) -> FileState {
        self.file(path).unwrap_or_default()
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.disk.exists(path) || (self.is_open(path) && self.file_or_blank(path).text.is_some())
    }

    pub fn buffer(&self, path: &RelPath) -> Option<&Arc<Buffer>> {
        self.buffers.get(path)
    }

    pub fn is_open(&self, path: &RelPath) -> bool {
        self.buffers.contains_key(path)
    }

    pub fn open_paths(&self) -> impl Iterator<Item = &RelPath> {
        self.buffers.keys()
    }

    /// The open files whose text is not the disk's.
    pub fn unsaved(&self) -> BTreeMap<RelPath, Option<Arc<str>>> {
        let mut unsaved = BTreeMap::new();
        for path in self.open_paths() {
            let file = self.file_or_blank(path);
            if file.has_unsaved_changes() {
                unsaved.insert(path.clone(), file.text);
            }
        }
        unsaved
    }

    /// Whether the file is open, and has changed on disk under its clean buffer.
    pub fn is_stale(&self, path: &RelPath) -> bool {
        self.is_open(path) && self.file_or_blank(path).sync() == DiskSync::Stale
    }

    /// The files at or below `folder` that git would not ignore, new unsaved ones too.
    pub fn list(&self, folder: &RelPath) -> Listing {
        let mut listing = self.list_disk(folder);
        for path in self.open_paths() {
            if path.below(folder).is_some() && !self.disk.exists(path) && self.exists(path) {
                listing.files.push(path.clone());
            }
        }
        listing.files.sort_unstable();
        listing
    }
}

impl Deref for Snapshot {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}
