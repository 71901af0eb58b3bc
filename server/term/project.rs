//! The project in the working directory, as the terminal uses it.

use std::path::Path;

use anyhow::{Context, Result};

use super::out;
use crate::cli::TurnArgs;
use crate::config::{Dirs, Environment, Overrides};
use crate::project::{ProjectHandle, Updates};
use crate::protocol::{ConversationId, EditorCapabilities, Request, Update};
use crate::workspace::repository_of;

pub struct TermProject {
    pub handle: ProjectHandle,
    pub overrides: Overrides,
    /// The project runs in an editor's og.
    pub is_attached: bool,
    updates: Updates,
}

impl TermProject {
    pub fn here(overrides: Overrides) -> Result<Self> {
        let root = std::env::current_dir().context("the working directory is gone")?;
        let (handle, updates) = ProjectHandle::start(&root, &overrides, EditorCapabilities::default())?;
        Ok(Self {
            handle,
            overrides: Overrides { environment: None, ..overrides },
            is_attached: false,
            updates,
        })
    }

    /// Gives `None` if no editor has the project open.
    pub async fn of_editor(overrides: &Overrides) -> Result<Option<Self>> {
        let root =
            std::env::current_dir().and_then(dunce::canonicalize).context("the working directory is gone")?;
        let (dirs, mut attached) = (Dirs::find()?, None);
        // An editor above the repository, or in the home folder, has another project open.
        let top = repository_of(&root);
        let is_same_project = |folder: &&Path| {
            *folder == root || (*folder != dirs.home && top.is_none_or(|top| folder.starts_with(top)))
        };
        for folder in root.ancestors().take_while(is_same_project) {
            attached = ProjectHandle::attach(&dirs, folder).await?;
            if attached.is_some() {
                if folder != root {
                    out::status(&format!(
                        "The editor has {} open, so paths count from there.",
                        folder.display()
                    ));
                }
                break;
            }
        }
        let overrides = Overrides { environment: Some(Environment::of_process()), ..overrides.clone() };
        Ok(attached.map(|(handle, updates)| Self { handle, overrides, is_attached: true, updates }))
    }

    /// Fails if the config is broken, and shows its warnings otherwise.
    pub async fn check_config(&self) -> Result<()> {
        for warning in self.handle.setup(&self.overrides).await?.warnings {
            out::status(&format!("Warning: {warning}"));
        }
        Ok(())
    }

    /// The conversation that `--resume` names, or else this project's last.
    pub async fn saved_conversation(&self, args: &TurnArgs) -> Result<ConversationId> {
        match &args.resume {
            Some(id) => Ok(id.as_str().into()),
            None => self
                .handle
                .last_conversation(&self.overrides)
                .await?
                .context("this project has no saved conversation yet."),
        }
    }

    /// The conversation that the command line asks to go on with, if any.
    pub async fn to_resume(&self, args: &TurnArgs) -> Result<Option<ConversationId>> {
        if args.continue_last || args.resume.is_some() {
            self.saved_conversation(args).await.map(Some)
        } else {
            Ok(None)
        }
    }

    pub fn request_pause(&self, id: &ConversationId) {
        self.handle.notify(Request::NextPause(id.clone()));
    }

    pub fn cancel(&self, id: &ConversationId) {
        self.handle.notify(Request::Cancel(id.clone()));
    }

    pub fn has_updates(&self) -> bool {
        !self.updates.is_empty()
    }

    pub async fn next_update(&mut self) -> Result<Update> {
        let ended = if self.is_attached {
            "the editor has closed. To go on, run `og -c`."
        } else {
            "the project ended before its turn did"
        };
        self.updates.recv().await.context(ended)
    }

    /// Ends the programs that the project started.
    pub async fn close(self) {
        if !self.updates.is_closed()
            && let Err(error) = self.handle.shut_down().await
        {
            log::warn!("the project did not end in order: {error:#}");
        }
    }
}
