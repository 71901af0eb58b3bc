//! The terminal front end. Nothing else prints.

pub mod logger;
mod oneshot;
mod out;
mod reports;

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap::error::ErrorKind;

use crate::agent::{Agent, Events, Options};
use crate::cli::{Cli, Subcommands, TurnArgs};
use crate::config::{BUILT_IN_TOOLS, Config, Overrides};
use crate::session::store;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Interrupted = 2,
    Usage = 3,
}

pub fn fail(error: &anyhow::Error) -> Exit {
    out::status(&format!("Error: {error:#}"));
    Exit::Failed
}

pub fn usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    if error.use_stderr() { Exit::Usage } else { Exit::Done }
}

fn misuse(why: &str) -> Exit {
    usage(&Cli::command().error(ErrorKind::InvalidValue, why))
}

pub async fn converse(args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    if let Some(unknown) =
        overrides.tools.iter().flatten().find(|tool| !BUILT_IN_TOOLS.contains(&tool.as_str()))
    {
        return Ok(misuse(&format!(
            "--tools: there is no tool \"{unknown}\". Choose from {}.",
            BUILT_IN_TOOLS.join(",")
        )));
    }
    match &args.prompt {
        Some(prompt) => oneshot::run(prompt, args, overrides).await,
        None => Ok(misuse("give a prompt with -p, or start `og lsp` from an editor.")),
    }
}

pub async fn subcommand(command: &Subcommands, overrides: Overrides) -> Result<Exit> {
    let project = || Project::here(&overrides);
    match command {
        Subcommands::Map { query, tokens, json } => {
            reports::map(&project()?, query.as_deref(), *tokens, *json)
        }
        Subcommands::Models { check } => reports::models(&project()?.config, *check).await,
        Subcommands::Setup { editor, print } => reports::setup(*editor, *print),
        Subcommands::Doctor => reports::doctor(&overrides).await,
        Subcommands::Sessions => reports::sessions(&project()?),
        Subcommands::Lsp { .. } => Ok(Exit::Usage),
    }
}

/// The working directory, and the config that holds there.
struct Project {
    config: Config,
    workspace: Arc<Workspace>,
}

impl Project {
    fn here(overrides: &Overrides) -> Result<Self> {
        let root = std::env::current_dir().context("the working directory is gone")?;
        let config = Config::load(&root, overrides)?;
        log::debug!("config: {}", config.redacted());
        config.warnings.iter().for_each(|warning| out::status(&format!("Warning: {warning}")));
        Ok(Self { workspace: Arc::new(Workspace::open(&root, &config)?), config })
    }

    fn last_conversation(&self) -> Result<String> {
        let last = store::list(&self.config.session_dir, self.workspace.root()).next();
        Ok(last.context("this project has no saved conversation yet.")?.id)
    }

    fn start(&self, args: &TurnArgs, options: Options) -> Result<(Arc<Agent>, Events)> {
        let resume = if args.continue_last { Some(self.last_conversation()?) } else { args.resume.clone() };
        Agent::start(Arc::clone(&self.workspace), &self.config, options, resume.as_deref())
    }
}
