//! The terminal front end. Nothing else prints.

mod ask;
mod command_output;
mod live;
pub mod logger;
mod login;
mod markdown;
mod oneshot;
mod out;
mod output_schema;
mod printer;
mod project;
mod repl;
mod reports;
mod setup;
mod style;
mod tty;

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap::error::ErrorKind;

use self::project::TermProject;
use crate::cli::{Cli, Subcommands, TurnArgs};
use crate::config::{BUILT_IN_TOOLS, Overrides, Review};
use crate::message::Image;
use crate::protocol::{
    ApprovalKind, ConversationId, Envelope, Event, Interactivity, NoticeKind, Request, Settings, Update,
    Verdict,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Interrupted = 2,
    Usage = 3,
    /// The turn ended, and one of the project's checks does not pass on the result.
    CheckFailed = 4,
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
    let mut project = if args.attach {
        let none = "no editor has this project open with og. Open it there, or leave out --attach.";
        TermProject::of_editor(&overrides).await.context("cannot attach")?.context(none)?
    } else if args.prompt.is_none() && !args.standalone && io::stdin().is_terminal() {
        match TermProject::of_editor(&overrides).await {
            Ok(Some(project)) => project,
            Ok(None) => TermProject::here(overrides)?,
            Err(error) => {
                out::status(&format!("Warning: og works without the editor: {error:#}"));
                TermProject::here(overrides)?
            }
        }
    } else {
        TermProject::here(overrides)?
    };
    let exit = async {
        if let Some(unknown) = unknown_tool(&project).await? {
            return Ok(misuse(&format!(
                "--tools: there is no tool \"{unknown}\". Choose from {}.",
                BUILT_IN_TOOLS.join(",")
            )));
        }
        let mut images = Vec::new();
        for path in &args.images {
            images.push(Image::of_file(path).with_context(|| format!("cannot attach {}", path.display()))?);
        }
        match &args.prompt {
            Some(prompt) => oneshot::run(prompt, images, args, &mut project).await,
            None => repl::run(images, args, &mut project).await,
        }
    };
    let exit = exit.await;
    project.close().await;
    exit
}

/// A name in `--tools` that neither og nor any plugin or server has.
async fn unknown_tool(project: &TermProject) -> Result<Option<String>> {
    let mut named = project.overrides.tools.clone().unwrap_or_default();
    named.retain(|tool| !BUILT_IN_TOOLS.contains(&tool.as_str()));
    if named.is_empty() {
        return Ok(None);
    }
    let external = project.handle.external_tools(&project.overrides).await?;
    Ok(named.into_iter().find(|name| !external.iter().any(|tool| tool.eq_ignore_ascii_case(name))))
}

pub async fn subcommand(command: &Subcommands, args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    match command {
        Subcommands::Setup { editor, print, keys } => setup::run(*editor, *print, *keys).await,
        Subcommands::Doctor => reports::doctor(&overrides).await,
        Subcommands::Completions { shell } => reports::completions(*shell),
        Subcommands::Login { name } => login::run(name.as_deref(), &overrides).await,
        #[cfg(feature = "acp")]
        Subcommands::Acp { .. } => login::run(None, &overrides).await,
        Subcommands::Logout { name } => login::log_out(name, &overrides).await,
        Subcommands::Man => reports::man(),
        Subcommands::Trust => reports::trust(),
        _ => {
            let mut project = TermProject::here(overrides)?;
            let exit = project_subcommand(command, args, &mut project).await;
            project.close().await;
            exit
        }
    }
}

async fn project_subcommand(
    command: &Subcommands,
    args: &TurnArgs,
    project: &mut TermProject,
) -> Result<Exit> {
    project.check_config().await?;
    match command {
        Subcommands::Map { query, tokens, json } => {
            reports::map(project, query.as_deref(), *tokens, *json).await
        }
        Subcommands::Models { check: true } => reports::check_model(project).await,
        Subcommands::Models { check: false } => reports::models(project).await,
        Subcommands::Sessions => reports::sessions(project, usize::MAX).await,
        Subcommands::Plugins => reports::plugins(project).await,
        Subcommands::Changes { number } => {
            reports::changes(project, &project.saved_conversation(args).await?, *number).await
        }
        Subcommands::Undo { number } => take_back(project, args, |id| Request::Undo(id, *number)).await,
        Subcommands::Redo => take_back(project, args, Request::Redo).await,
        _ => Ok(Exit::Usage),
    }
}

async fn take_back(
    project: &mut TermProject,
    args: &TurnArgs,
    request: impl FnOnce(ConversationId) -> Request,
) -> Result<Exit> {
    let interactivity = if io::stdin().is_terminal() && io::stdout().is_terminal() {
        Interactivity::Dialog
    } else {
        Interactivity::Nobody
    };
    let settings = Settings::new(project.overrides.clone(), Review::Step, interactivity);
    let id = project.handle.open(Some(project.saved_conversation(args).await?), settings, false).await?;
    project.handle.request(request(id.clone())).await?;
    project.request_pause(&id);
    let mut exit = Exit::Failed;
    loop {
        match project.next_update().await? {
            Update::Event(Envelope {
                event: Event::Notice { kind: NoticeKind::Error, text, .. }, ..
            }) => out::status(&format!("Error: {text}")),
            Update::Event(Envelope { event: Event::Notice { text, .. }, .. }) => {
                out::print(&format!("{text}\n"))?
            }
            Update::UndoEnded { is_whole: true, .. } => exit = Exit::Done,
            Update::Paused(_, status) => {
                let Some(question) = status.approvals.iter().find(|approval| !approval.is_edits()) else {
                    return Ok(exit);
                };
                if let ApprovalKind::Action { warning: Some(warning), .. } = &question.kind {
                    out::print(&format!("{}\n", warning.replace("/redo", "`og redo`")))?;
                }
                let answer =
                    ask::line("Undo? [y]es, [n]o: ").await?.unwrap_or_default().trim().to_lowercase();
                let verdict =
                    if ["y", "yes"].contains(&answer.as_str()) { Verdict::Accept } else { Verdict::Reject };
                project.handle.decide(&id, question.decision(verdict)).await?;
                project.request_pause(&id);
            }
            _ => {}
        }
    }
}
