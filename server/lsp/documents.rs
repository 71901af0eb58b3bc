//! The editor's open documents and folders, and the many spellings of one file's URI.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ropey::Rope;
use tokio::sync::watch;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, Url};

use super::position;
use crate::text::Splice;
use crate::workspace::real_path;

#[derive(Default)]
pub struct Documents(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// Keyed by real path, or else by the URI, which lies in no project.
    open: HashMap<PathBuf, Document>,
    /// The key in `open` for each decoded URI.
    paths: HashMap<PathBuf, PathBuf>,
    folders: Vec<WorkspaceFolder>,
}

#[derive(Clone)]
pub struct Document {
    uri: Url,
    pub text: Rope,
    pub version: i32,
}

struct WorkspaceFolder {
    real: PathBuf,
    /// As the client spells it, links and all.
    spelled: PathBuf,
}

impl Documents {
    /// Gives the document's path.
    pub fn open(&self, uri: Url, version: i32, text: Rope) -> PathBuf {
        self.close(&uri);
        self.update(|state| {
            let path = match file_path(&uri).map(|path| real_path(&path)) {
                Some(real) if !state.open.contains_key(&real) => real,
                // A file that is open twice, once through a link, has two texts. Edits go to the first.
                _ => uri.as_str().into(),
            };
            state.paths.insert(decoded(&uri), path.clone());
            state.open.insert(path.clone(), Document { uri, text, version });
            path
        })
    }

    /// Makes the changes, and gives them as splices.
    pub fn change(
        &self,
        path: &Path,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) -> Vec<Splice> {
        self.update(|state| {
            let Some(document) = state.open.get_mut(path) else { return Vec::new() };
            document.version = version;
            let text = &mut document.text;
            let mut splices = Vec::new();
            for change in changes {
                let chars = change.range.map_or(0..text.len_chars(), |range| position::to_chars(text, range));
                let range = text.char_to_byte(chars.start)..text.char_to_byte(chars.end);
                text.remove(chars.clone());
                text.insert(chars.start, &change.text);
                splices.push(Splice { range, text: change.text });
            }
            splices
        })
    }

    pub fn close(&self, uri: &Url) {
        self.update(|state| {
            if let Some(path) = state.paths.remove(&decoded(uri)) {
                state.open.remove(&path);
            }
        });
    }

    pub fn path(&self, uri: &Url) -> PathBuf {
        match (self.0.borrow().paths.get(&decoded(uri)), file_path(uri)) {
            (Some(known), _) => known.clone(),
            (None, Some(path)) => real_path(&path),
            (None, None) => uri.as_str().into(),
        }
    }

    pub fn get(&self, path: &Path) -> Option<Document> {
        self.0.borrow().open.get(path).cloned()
    }

    pub fn text(&self, path: &Path) -> Option<Rope> {
        Some(self.0.borrow().open.get(path)?.text.clone())
    }

    pub fn all(&self) -> HashMap<PathBuf, Document> {
        self.0.borrow().open.clone()
    }

    /// Whether the document came to satisfy `is_wanted` in time.
    pub async fn wait_for(
        &self,
        path: &Path,
        limit: Duration,
        is_wanted: impl Fn(&Document) -> bool,
    ) -> bool {
        let mut changes = self.0.subscribe();
        let satisfied = changes.wait_for(|state| state.open.get(path).is_some_and(&is_wanted));
        matches!(tokio::time::timeout(limit, satisfied).await, Ok(Ok(_)))
    }

    pub fn is_open_by_link(&self, path: &Path) -> bool {
        self.uri(path).is_some_and(|uri| decoded(&uri).is_symlink())
    }

    /// The client's own spelling where it has given one.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        let state = self.0.borrow();
        if let Some(document) = state.open.get(path) {
            return Some(document.uri.clone());
        }
        let respell =
            |folder: &WorkspaceFolder| Some(folder.spelled.join(path.strip_prefix(&folder.real).ok()?));
        Url::from_file_path(state.folders.iter().find_map(respell).as_deref().unwrap_or(path)).ok()
    }

    pub fn add_folder(&self, uri: &Url) {
        if let Some(spelled) = file_path(uri)
            && spelled.parent().is_some()
        {
            self.update(|state| state.folders.push(WorkspaceFolder { real: real_path(&spelled), spelled }));
        }
    }

    pub fn remove_folder(&self, uri: &Url) {
        self.update(|state| state.folders.retain(|folder| folder.spelled != decoded(uri)));
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.0.borrow().folders.iter().map(|folder| folder.real.clone()).collect()
    }

    fn update<T: Default>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = T::default();
        self.0.send_modify(|state| result = change(state));
        result
    }
}

fn file_path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() == "file" { uri.to_file_path().ok() } else { None }
}

fn decoded(uri: &Url) -> PathBuf {
    file_path(uri).unwrap_or_else(|| uri.as_str().into())
}
