//! og, a coding agent that is a language server. `docs/architecture.md` is the tour.

mod agent;
mod cli;
mod config;
mod event;
mod extend;
mod lsp;
mod map;
mod message;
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
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::{Cli, Subcommands};
use crate::term::Exit;

fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => run(&cli).unwrap_or_else(|error| term::fail(&error)),
        Err(usage) => term::usage(&usage),
    };
    ExitCode::from(exit as u8)
}

fn run(cli: &Cli) -> Result<Exit> {
    term::logger::init(cli.verbose, cli.debug);
    // One thread keeps messages in order. Heavy work goes to the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(async {
        match &cli.command {
            Some(Subcommands::Lsp { .. }) => {
                Ok(if lsp::serve(cli.overrides()).await { Exit::Done } else { Exit::Failed })
            }
            Some(command) => term::subcommand(command, &cli.turn, cli.overrides()).await,
            None => term::converse(&cli.turn, cli.overrides()).await,
        }
    });
    runtime.block_on(plugin::shut_down());
    // A thread may still be blocked on stdin, and must not keep the process alive.
    runtime.shutdown_background();
    exit
}
