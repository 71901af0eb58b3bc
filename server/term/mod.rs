//! The terminal front end. Nothing else prints.

pub mod logger;
mod oneshot;
mod out;
mod printer;
mod project;
mod repl;
mod reports;
mod style;
mod tty;

use std::io;

use anyhow::Result;
use clap::CommandFactory;
use clap::error::ErrorKind;

use self::project::Project;
use crate::agent::{Audience, Options};
use crate::cli::{Cli, Subcommands, TurnArgs};
use crate::config::{BUILT_IN_TOOLS, Overrides, Review};
use crate::event::Event;
use crate::session::Session;
use crate::tools::ExternalTools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Interrupted = 2,
    Usage = 3,
}

pub fn fail(error: &anyhow::Error) -> Exit {
    // A reader such as `head` has had all that it wants.
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        out::status(&format!("Error: {error:#}"));
    }
    Exit::Failed
}

pub fn usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    if error.use_stderr() { Exit::Usage } else { Exit::Done }
}

/// Passes stdin through `convert` to stdout.
#[cfg(feature = "web")]
pub fn filter(convert: fn(&str) -> io::Result<String>) -> Result<Exit> {
    out::data(&convert(&io::read_to_string(io::stdin())?)?)?;
    Ok(Exit::Done)
}

fn misuse(why: &str) -> Exit {
    usage(&Cli::command().error(ErrorKind::InvalidValue, why))
}

pub async fn converse(args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let unknown: Vec<_> =
        overrides.tools.iter().flatten().filter(|tool| !BUILT_IN_TOOLS.contains(&tool.as_str())).collect();
    if !unknown.is_empty() {
        let external_tools = ExternalTools::of(&Project::here(&overrides)?.config).await;
        let is_offered =
            |name: &str| external_tools.tools.iter().any(|tool| tool.spec.name.eq_ignore_ascii_case(name));
        if let Some(unknown) = unknown.iter().find(|name| !is_offered(name)) {
            return Ok(misuse(&format!(
                "--tools: there is no tool \"{unknown}\". Choose from {}.",
                BUILT_IN_TOOLS.join(",")
            )));
        }
    }
    match &args.prompt {
        Some(prompt) => oneshot::run(prompt, args, overrides).await,
        None => repl::run(args, overrides).await,
    }
}

pub async fn subcommand(command: &Subcommands, args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let project = || Project::here(&overrides).inspect(Project::warn);
    match command {
        Subcommands::Map { query, tokens, json } => {
            reports::map(&project()?, query.as_deref(), *tokens, *json)
        }
        Subcommands::Models { check } => reports::models(&project()?.config, *check).await,
        Subcommands::Setup { editor, print } => reports::setup(*editor, *print),
        Subcommands::Doctor => reports::doctor(&overrides).await,
        Subcommands::Sessions => reports::sessions(&project()?, usize::MAX),
        Subcommands::Plugins => reports::plugins(&project()?.config).await,
        Subcommands::Changes { number } => {
            let project = project()?;
            let state = Session::peek(
                &project.config.session_dir,
                project.workspace.root(),
                &project.conversation(args)?,
            )?;
            reports::changes(&state.ledger.views(&project.workspace.folder_in_repository()), *number)
        }
        Subcommands::Completions { shell } => reports::completions(*shell),
        Subcommands::Man => reports::man(),
        Subcommands::Trust => reports::trust(),
        Subcommands::Undo => undo(&project()?, args, overrides).await,
        _ => Ok(Exit::Usage),
    }
}

async fn undo(project: &Project, args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let options = Options { overrides, review: Review::Step, audience: Audience::Nobody };
    let (agent, mut events) = project.start(Some(&project.conversation(args)?), options)?;
    let is_whole = agent.undo_last_turn().await?;
    while let Ok(event) = events.try_recv() {
        if let Event::Notice { text, .. } = event {
            out::print(&format!("{text}\n"))?;
        }
    }
    Ok(if is_whole { Exit::Done } else { Exit::Failed })
}
