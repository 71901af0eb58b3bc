//! The working directory, and the config that holds there.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::out;
use crate::agent::{Agent, Events, Options};
use crate::cli::TurnArgs;
use crate::config::{Config, Overrides};
use crate::prompts::slash_commands::SlashCommands;
use crate::session::store;
use crate::workspace::Workspace;

pub struct Project {
    pub config: Config,
    pub workspace: Arc<Workspace>,
}

impl Project {
    pub fn here(overrides: &Overrides) -> Result<Self> {
        let root = std::env::current_dir().context("the working directory is gone")?;
        let config = Config::load(&root, overrides)?;
        log::debug!("config: {}", config.redacted());
        Ok(Self { workspace: Arc::new(Workspace::open(&root, &config)?), config })
    }

    pub fn warn(&self) {
        let warnings = [self.config.warnings.clone(), SlashCommands::find(&self.config).warnings].concat();
        warnings.iter().for_each(|warning| out::status(&format!("Warning: {warning}")));
    }

    /// The conversation that `--resume` names, or else this project's last.
    pub fn conversation(&self, args: &TurnArgs) -> Result<String> {
        let last = || store::last(&self.config.session_dir, self.workspace.root());
        args.resume.clone().or_else(last).context("this project has no saved conversation yet.")
    }

    pub fn to_resume(&self, args: &TurnArgs) -> Result<Option<String>> {
        (args.continue_last || args.resume.is_some()).then(|| self.conversation(args)).transpose()
    }

    pub fn start(&self, resume: Option<&str>, options: Options) -> Result<(Arc<Agent>, Events)> {
        Agent::start(Arc::clone(&self.workspace), &self.config, options, resume)
    }
}
