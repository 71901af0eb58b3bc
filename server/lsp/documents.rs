//! Open documents, and the many spellings of one file's URI.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ropey::Rope;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, Url};

use super::position;
use crate::sync::Lock;
use crate::workspace::{Buffers, Problems, Snapshot, real_path};

#[derive(Default)]
pub struct Documents {
    pub buffers: Buffers,
    pub problems: Problems,
    /// Keyed by the decoded URI.
    open: Lock<HashMap<PathBuf, Document>>,
    /// Each workspace folder's real path, and its path as the client spells it.
    folders: Lock<Vec<(PathBuf, PathBuf)>>,
}

struct Document {
    uri: Url,
    /// Its key in `buffers`: the real path, or else the URI, which lies in no project.
    path: PathBuf,
}

fn file_path(uri: &Url) -> Option<PathBuf> {
    (uri.scheme() == "file").then(|| uri.to_file_path().ok())?
}

fn decoded(uri: &Url) -> PathBuf {
    file_path(uri).unwrap_or_else(|| uri.as_str().into())
}

impl Documents {
    pub fn open(&self, uri: Url, version: i32, text: &str) {
        let mut open = self.open.lock();
        open.remove(&decoded(&uri));
        // A file that is open twice, once through a link, has two texts. Edits go to the first.
        let real = file_path(&uri)
            .map(|path| real_path(&path))
            .filter(|real| open.values().all(|other| other.path != *real));
        let path = real.unwrap_or_else(|| uri.as_str().into());
        self.buffers.open(&path, Snapshot { rope: Rope::from_str(text), version });
        open.insert(decoded(&uri), Document { uri, path });
    }

    pub fn change(&self, uri: &Url, version: i32, changes: &[TextDocumentContentChangeEvent]) {
        self.buffers.change(&self.path(uri), version, |rope| {
            for change in changes {
                let range = change.range.map_or(0..rope.len_chars(), |range| position::to_chars(rope, range));
                rope.remove(range.clone());
                rope.insert(range.start, &change.text);
            }
        });
    }

    pub fn close(&self, uri: &Url) {
        if let Some(document) = self.open.lock().remove(&decoded(uri)) {
            self.buffers.close(&document.path);
        }
    }

    pub fn path(&self, uri: &Url) -> PathBuf {
        let known = self.open.lock().get(&decoded(uri)).map(|document| document.path.clone());
        known.or_else(|| Some(real_path(&file_path(uri)?))).unwrap_or_else(|| decoded(uri))
    }

    pub fn text(&self, path: &Path) -> Option<Rope> {
        Some(self.buffers.get(path)?.rope)
    }

    pub fn is_open_by_link(&self, path: &Path) -> bool {
        self.uri(path).is_some_and(|uri| decoded(&uri).is_symlink())
    }

    /// The client's own spelling where it has given one.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        if let Some(document) = self.open.lock().values().find(|document| document.path == path) {
            return Some(document.uri.clone());
        }
        let folders = self.folders.lock();
        let spelled =
            folders.iter().find_map(|(real, spelled)| Some(spelled.join(path.strip_prefix(real).ok()?)));
        Url::from_file_path(spelled.as_deref().unwrap_or(path)).ok()
    }

    pub fn add_folder(&self, uri: &Url) {
        self.folders.lock().extend(
            file_path(uri).filter(|path| path.parent().is_some()).map(|path| (real_path(&path), path)),
        );
    }

    pub fn remove_folder(&self, uri: &Url) {
        self.folders.lock().retain(|(_, spelled)| *spelled != decoded(uri));
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.lock().iter().map(|(real, _)| real.clone()).collect()
    }
}
