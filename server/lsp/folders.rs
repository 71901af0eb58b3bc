//! The editor's folders: which one a message is for, and telling each of its documents.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::join_all;

use super::client::Client;
use super::folder::Folder;
use super::presenter;
use crate::config::Overrides;
use crate::protocol::{ConversationId, DocumentChange, Request};
use crate::sync::Lock;
use crate::workspace::{RelPath, real_path};

pub struct Folders {
    pub client: Arc<Client>,
    overrides: Overrides,
    open: Lock<Vec<Arc<Folder>>>,
    /// The document that the user last touched, for commands that name none.
    active_document: Lock<PathBuf>,
}

impl Folders {
    pub fn new(client: Arc<Client>, overrides: Overrides) -> Self {
        Self { client, overrides, open: Lock::default(), active_document: Lock::default() }
    }

    pub fn all(&self) -> Vec<Arc<Folder>> {
        self.open.lock().clone()
    }

    pub fn touch(&self, path: PathBuf) {
        *self.active_document.lock() = path;
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let mut roots = self.client.documents.folders();
        if roots.is_empty() {
            roots.extend(std::env::current_dir().as_deref().map(real_path));
        }
        roots
    }

    /// The folder for a document, or for the last one touched. Helix adds a folder for each language
    /// root, so the outermost wins, and one conversation covers them all.
    pub fn for_document(&self, path: Option<&Path>) -> Result<Arc<Folder>> {
        let path = path.map_or_else(|| self.active_document.lock().clone(), Path::to_owned);
        if let Some(folder) = self.with_conversation_file(&path) {
            return Ok(folder);
        }
        let roots = self.roots();
        let outermost = |path: &Path| roots.iter().filter(|root| path.starts_with(root)).min();
        let root = outermost(&path).or_else(|| outermost(roots.first()?));
        let root = root.context("there is no folder to work in. Open one.")?;
        match self.all().into_iter().find(|folder| folder.project.root() == root) {
            Some(folder) => Ok(folder),
            None => self.add(root),
        }
    }

    pub fn with_conversation_file(&self, path: &Path) -> Option<Arc<Folder>> {
        self.open.lock().iter().find(|folder| folder.conversation_file.path == path).cloned()
    }

    pub fn showing(&self, id: &ConversationId) -> Option<Arc<Folder>> {
        self.open.lock().iter().find(|folder| folder.has_open(id)).cloned()
    }

    /// Sends a request about a file to each project that the file is in.
    pub fn notify(&self, path: &Path, request: impl Fn(RelPath) -> Request) {
        for folder in self.open.lock().iter() {
            if let Some(path) = folder.relative(path) {
                folder.project.notify(request(path));
            }
        }
    }

    pub async fn close(&self) {
        let folders = self.all();
        join_all(folders.iter().map(|folder| folder.project.shut_down())).await;
        for folder in folders {
            folder.conversation_file.remove_if_unused();
        }
    }

    fn add(&self, root: &Path) -> Result<Arc<Folder>> {
        let (folder, updates) = Folder::open(&self.client, root, &self.overrides)?;
        for (path, document) in self.client.documents.all() {
            if let Some(path) = folder.relative(&path) {
                let opened = DocumentChange::Opened { text: document.text, version: document.version };
                folder.project.notify(Request::Document(path, opened));
            }
        }
        let folder = Arc::new(folder);
        tokio::spawn(presenter::run(Arc::clone(&folder), updates));
        self.open.lock().push(Arc::clone(&folder));
        Ok(folder)
    }
}
