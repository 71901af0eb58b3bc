//! One project as the editor shows it: its conversation, and what is on the screen for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, MutexGuard};
use tower_lsp::lsp_types::{Diagnostic, MessageType, Url};

use super::client::Client;
use super::conversation_file::ConversationFile;
use crate::config::{Dirs, Overrides, Review};
use crate::project::{ProjectHandle, Updates};
use crate::protocol::{Approval, ApprovalKind, ConversationId, Interactivity, Request, Settings, SetupView};
use crate::sync::Lock;
use crate::workspace::RelPath;

pub struct Folder {
    pub client: Arc<Client>,
    pub project: ProjectHandle,
    pub conversation_file: Arc<ConversationFile>,
    pub overrides: Lock<Overrides>,
    pub screen: Lock<Screen>,
    /// Opening a conversation takes a moment. Whatever acts on one queues here, and so keeps its order.
    current: Mutex<Current>,
}

/// What the editor has been shown, as the project's updates have told it.
#[derive(Default)]
pub struct Screen {
    pub conversation: Option<ConversationId>,
    /// The edits come first.
    pub approvals: Vec<Arc<Approval>>,
    /// From the last review. They go with the next one, or when their file is saved.
    pub findings: Vec<(PathBuf, Diagnostic)>,
    pub diagnostics: BTreeMap<PathBuf, Vec<Diagnostic>>,
    /// Config warnings are shown once, not with every prompt.
    warnings: Vec<String>,
}

#[derive(Default)]
struct Current {
    id: Option<ConversationId>,
    has_looked_for_review: bool,
}

pub enum Target {
    /// The open conversation, or else one whose review is pending, or else a new one.
    Current,
    Saved(ConversationId),
    New,
}

/// The folder's conversation. No other message can act on it or replace it until this is dropped.
pub struct Entered<'a> {
    pub id: ConversationId,
    _current: MutexGuard<'a, Current>,
}

impl Folder {
    pub fn open(client: &Arc<Client>, root: &Path, overrides: &Overrides) -> Result<(Self, Updates)> {
        let (project, updates) = ProjectHandle::start(root, overrides, client.can().for_project())?;
        let folder = Self {
            conversation_file: ConversationFile::new(Arc::clone(client), &Dirs::find()?, project.root()),
            client: Arc::clone(client),
            project,
            overrides: Lock::new(overrides.clone()),
            screen: Lock::default(),
            current: Mutex::default(),
        };
        Ok((folder, updates))
    }

    pub fn overrides(&self) -> Overrides {
        self.overrides.lock().clone()
    }

    pub fn relative(&self, path: &Path) -> Option<RelPath> {
        RelPath::within(self.project.root(), path)
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.project.root().join(path)
    }

    pub fn uri(&self, path: &str) -> Option<Url> {
        self.client.documents.uri(&self.absolute(path))
    }

    pub fn shows(&self, id: &ConversationId) -> bool {
        self.screen.lock().conversation.as_ref() == Some(id)
    }

    /// Reads the config, and shows the warnings that are new.
    pub async fn setup(&self) -> Result<SetupView> {
        let setup = self.project.setup(&self.overrides()).await?;
        let shown = std::mem::replace(&mut self.screen.lock().warnings, setup.warnings.clone());
        for warning in setup.warnings.iter().filter(|warning| !shown.contains(warning)) {
            self.client.show(MessageType::WARNING, warning);
        }
        Ok(setup)
    }

    /// The open conversation. This opens none.
    pub async fn current(&self) -> Option<Entered<'_>> {
        let current = self.current.lock().await;
        Some(Entered { id: current.id.clone()?, _current: current })
    }

    /// Opens the target if need be, and leaves the conversation that was open.
    pub async fn enter(&self, target: Target) -> Result<Entered<'_>> {
        let mut current = self.current.lock().await;
        self.setup().await?;
        match target {
            Target::Current => {
                self.take_up_review(&mut current).await;
                if current.id.is_none() {
                    self.switch(&mut current, None, true).await?;
                }
            }
            Target::Saved(id) if current.id.as_ref() == Some(&id) => {}
            Target::Saved(id) => self.switch(&mut current, Some(id), true).await?,
            Target::New => self.switch(&mut current, None, true).await?,
        }
        Ok(Entered { id: current.id.clone().context("no conversation is open")?, _current: current })
    }

    /// Checks the config, and takes up a review that the last server left pending.
    pub async fn greet(&self) -> Result<()> {
        let mut current = self.current.lock().await;
        self.setup().await?;
        self.take_up_review(&mut current).await;
        Ok(())
    }

    async fn take_up_review(&self, current: &mut Current) {
        if current.id.is_some() || std::mem::replace(&mut current.has_looked_for_review, true) {
            return;
        }
        // After a restart, the conversation file may still be open with the history in it.
        if let Ok(Some(id)) = self.project.unfinished_review(&self.overrides()).await
            && let Err(error) = self.switch(current, Some(id), false).await
        {
            log::info!("lsp: left a pending review alone: {error:#}");
        }
    }

    async fn switch(
        &self,
        current: &mut Current,
        saved: Option<ConversationId>,
        shows_history: bool,
    ) -> Result<()> {
        let settings = Settings {
            prefers_drafts: self.client.can().drafts,
            ..Settings::new(self.overrides(), Review::Turn, Interactivity::Editor)
        };
        let id =
            self.project.open(saved, settings, shows_history && !self.client.can().og_extensions).await?;
        if let Some(previous) = current.id.replace(id) {
            self.project.notify(Request::Leave(previous));
        }
        Ok(())
    }

    /// A plugin has a chat of its own.
    pub fn add_to_conversation_file(&self, markdown: &str) {
        if !self.client.can().og_extensions {
            self.conversation_file.append(&format!("\n\n{markdown}"));
        }
    }

    /// Saves a plugin from working out how its editor spells each path.
    pub fn add_uris(&self, approval: &mut Approval) {
        match &mut approval.kind {
            ApprovalKind::Edits { files, .. } => {
                for file in files {
                    file.uri = self.uri(file.path.as_str()).map(String::from);
                }
            }
            ApprovalKind::Save { paths, uris, .. } => {
                uris.extend(paths.iter().filter_map(|path| self.uri(path.as_str())).map(String::from));
            }
            ApprovalKind::Action { .. } => {}
        }
    }
}
