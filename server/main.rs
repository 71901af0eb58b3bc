//! og, a coding agent that is a language server. `docs/architecture.md` is the tour.

#[cfg(feature = "acp")]
mod acp;
mod agent;
mod child;
mod cli;
mod config;
mod event;
mod extend;
mod lsp;
mod map;
#[cfg(feature = "mcp")]
mod mcp;
mod message;
mod net;
mod plugin;
mod provider;
mod review;
mod session;
mod setup;
mod shell;
mod sync;
mod term;
mod text;
mod tools;
#[cfg(feature = "web")]
mod web;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::{Cli, Internal, Subcommands};
use crate::term::Exit;

fn main() -> ExitCode {
    let code = match Cli::try_parse() {
        Ok(cli) => run(&cli).unwrap_or_else(|error| term::fail(&error) as u8),
        Err(usage) => term::usage(&usage) as u8,
    };
    code.into()
}

fn run(cli: &Cli) -> Result<u8> {
    term::logger::init(cli.verbose, cli.debug);
    // One thread keeps messages in order. Heavy work goes to the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(dispatch(cli));
    runtime.block_on(plugin::shut_down());
    #[cfg(feature = "mcp")]
    runtime.block_on(mcp::shut_down());
    // A thread may still be blocked on stdin, and must not keep the process alive.
    runtime.shutdown_background();
    code
}

async fn dispatch(cli: &Cli) -> Result<u8> {
    let exit = match &cli.command {
        #[cfg(unix)]
        Some(Subcommands::Internal(Internal::Supervise { parent, program })) => {
            return child::supervise(*parent, program).await;
        }
        #[cfg(target_os = "linux")]
        Some(Subcommands::Internal(Internal::Confine { terms, program })) => {
            match shell::sandbox::confine(terms, program)? {}
        }
        #[cfg(feature = "web")]
        Some(Subcommands::Internal(Internal::Markdown)) => term::filter(web::to_markdown)?,
        Some(Subcommands::Lsp { .. }) => {
            if lsp::serve(cli.overrides()).await {
                Exit::Done
            } else {
                Exit::Failed
            }
        }
        #[cfg(feature = "acp")]
        Some(Subcommands::Acp) => acp::serve(cli.overrides()).await.map(|()| Exit::Done)?,
        Some(command) => term::subcommand(command, &cli.turn, cli.overrides()).await?,
        None => term::converse(&cli.turn, cli.overrides()).await?,
    };
    Ok(exit as u8)
}
