//! One project as the editor shows it: its conversations, and which of them is the current one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, MutexGuard};
use tower_lsp::lsp_types::{MessageType, Url};

use super::client::Client;
use super::conversation_file::ConversationFile;
use super::screen::Screen;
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

#[derive(Default)]
struct Current {
    id: Option<ConversationId>,
    has_looked_for_review: bool,
}

pub enum Target {
    /// The current conversation, or else one whose review is pending, or else a new one.
    Current,
    Saved(ConversationId),
    New,
}

/// The folder's conversation. No other message can act on it or replace it until this is dropped.
pub struct Entered<'a> {
    pub id: ConversationId,
    current: MutexGuard<'a, Current>,
}

impl Entered<'_> {
    /// Cancels its turn, and closes it unless a terminal has it open too.
    pub async fn close(mut self, project: &ProjectHandle) -> Result<()> {
        self.current.id.take_if(|current| *current == self.id);
        project.request(Request::Leave(self.id.clone())).await.map(drop)
    }

    /// The project has opened a fork, which takes this one's place and stops nothing.
    pub fn go_to_fork(&mut self, fork: ConversationId, project: &ProjectHandle) {
        project.notify(Request::Hide(self.id.clone()));
        self.current.id = Some(fork.clone());
        self.id = fork;
    }
}

impl Folder {
    pub fn open(client: &Arc<Client>, root: &Path, overrides: &Overrides) -> Result<(Self, Updates)> {
        let (project, updates) = ProjectHandle::start(root, overrides, client.can().for_project())?;
        let listening = project.listen();
        tokio::spawn(async move {
            if let Err(error) = listening.await {
                log::warn!("{error:#}");
            }
        });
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

    pub fn has_open(&self, id: &ConversationId) -> bool {
        self.screen.lock().open.contains_key(id)
    }

    /// The project has closed a conversation. If another window took it, it may be the current one here.
    pub fn forget(self: &Arc<Self>, id: &ConversationId) {
        let (folder, id) = (Arc::clone(self), id.clone());
        tokio::spawn(async move {
            let mut current = folder.current.lock().await;
            if current.id.as_ref() == Some(&id) && folder.project.status(&id).await.is_err() {
                current.id = None;
            }
        });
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

    /// This opens none.
    pub async fn current(&self) -> Option<Entered<'_>> {
        let current = self.current.lock().await;
        Some(Entered { id: current.id.clone()?, current })
    }

    /// The conversation with this id if it is open, or else the current one. This opens none.
    pub async fn open_one(&self, id: Option<&ConversationId>) -> Option<Entered<'_>> {
        let current = self.current.lock().await;
        let id = match id {
            Some(id) if current.id.as_ref() == Some(id) || self.has_open(id) => id.clone(),
            Some(_) => return None,
            None => current
                .id
                .clone()
                .or_else(|| Some(self.screen.lock().pending().first()?.conversation.clone()))?,
        };
        Some(Entered { id, current })
    }

    /// Opens the target if need be, and makes it the current conversation.
    pub async fn enter(&self, target: Target) -> Result<Entered<'_>> {
        let mut current = self.current.lock().await;
        self.setup().await?;
        match target {
            Target::Current => {
                self.take_up_review(&mut current).await;
                if current.id.is_none() {
                    self.switch(&mut current, None).await?;
                }
            }
            Target::Saved(id) if current.id.as_ref() == Some(&id) => {}
            Target::Saved(id) => self.switch(&mut current, Some(id)).await?,
            Target::New => self.switch(&mut current, None).await?,
        }
        Ok(Entered { id: current.id.clone().context("no conversation is open")?, current })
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
        let reviews = self.project.unfinished_reviews(&self.overrides()).await.unwrap_or_default();
        for id in reviews.into_iter().rev().filter(|id| !self.has_open(id)) {
            // After a restart, the conversation file may still be open with the history in it.
            match self.project.open(Some(id), self.settings(), false).await {
                Ok(id) => current.id = Some(id),
                Err(error) => log::info!("lsp: left a pending review alone: {error:#}"),
            }
        }
    }

    fn settings(&self) -> Settings {
        Settings::new(self.overrides(), Review::Turn, Interactivity::Editor)
    }

    async fn switch(&self, current: &mut Current, saved: Option<ConversationId>) -> Result<()> {
        let has_plugin = self.client.can().og_extensions;
        let settings = Settings { claims_conversations: true, ..self.settings() };
        let id = self.project.open(saved, settings, !has_plugin).await?;
        let Some(previous) = current.id.replace(id) else { return Ok(()) };
        // A plugin closes its conversations itself.
        if has_plugin {
            self.project.notify(Request::Hide(previous));
        } else if self.project.status(&previous).await.is_ok_and(|status| status.has_work()) {
            self.project.notify(Request::Hide(previous));
            self.client.show(
                MessageType::INFO,
                "the other conversation goes on. \"Resume or switch conversation\" leads back to it.",
            );
        } else {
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
