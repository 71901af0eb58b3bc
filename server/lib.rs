//! og, a coding agent that is a language server. `docs/architecture.md` is the tour.
//!
//! This library exists for og's own binary, tests and fuzz targets. It is unstable: any release may
//! change any part of it.

#![doc(hidden)]
#![cfg_attr(all(not(test), target_os = "linux"), warn(unused_crate_dependencies))]

#[cfg(feature = "acp")]
mod acp;
mod agent;
mod blobs;
mod child;
mod cli;
mod config;
mod conversation;
mod evidence;
mod exec;
mod lsp;
mod map;
#[cfg(feature = "mcp")]
mod mcp;
mod message;
mod net;
mod parallel;
mod picture;
mod plugin;
mod policy;
mod project;
mod prompts;
mod protocol;
mod provider;
mod review;
mod services;
mod setup;
mod shell;
mod sync;
mod term;
mod text;
mod tools;
#[cfg(feature = "web")]
mod web;
mod workspace;

/// What the tests and the fuzz targets call. The modules stay private, because the compiler reports no dead code
/// in a public one.
pub mod internals {
    pub use crate::config::{Config, Dirs, Overrides, Review, WireKind};
    pub use crate::lsp::{position, transcript};
    pub use crate::message::{Message, Messages, Prompt, ToolSpec};
    pub use crate::project::{ProjectHandle, Updates};
    pub use crate::prompts::front_matter;
    pub use crate::protocol::*;
    pub use crate::provider::{
        Delta, Encoder, Error, ModelInfo, Stop, complaint, frames, repair, reply_builder, wire,
    };
    pub use crate::review::{Hunk, merge};
    pub use crate::shell::{effects, parse, rules};
    pub use crate::text::{Splice, diff, endings, indent};
    pub use crate::tools::fuzzy_match;
    pub use crate::workspace::RelPath;
}

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::{Cli, Internal, Subcommands};
use crate::term::Exit;

/// Runs og with the arguments of this process.
pub fn main() -> ExitCode {
    let arguments = || std::env::args_os().skip(1);
    let ran = match arguments().next().filter(|first| first == child::INTERNAL) {
        Some(_) => Internal::try_parse_from(arguments()).map(internal),
        None => {
            Cli::try_parse_from(cli::with_prompt_joined(std::env::args_os())).map(|cli| block_on(serve(cli)))
        }
    };
    ran.map_or_else(
        |usage| term::usage(&usage) as u8,
        |ran| ran.unwrap_or_else(|error| term::fail(&error) as u8),
    )
    .into()
}

fn block_on(work: impl Future<Output = Result<u8>>) -> Result<u8> {
    // One thread keeps messages in order. Heavy work goes to the blocking pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = runtime.block_on(work);
    // A thread may still be blocked on stdin, and must not keep the process alive.
    runtime.shutdown_background();
    code
}

async fn serve(cli: Cli) -> Result<u8> {
    term::logger::init(cli.verbose, cli.debug);
    child::raise_limit_on_open_files();
    let exit = match &cli.command {
        Some(Subcommands::Lsp { .. }) => {
            Ok(if lsp::serve(cli.overrides()).await { Exit::Done } else { Exit::Failed })
        }
        #[cfg(feature = "acp")]
        Some(Subcommands::Acp { login: false }) => acp::serve(cli.overrides()).await.map(|()| Exit::Done),
        Some(command) => term::subcommand(command, &cli.turn, cli.overrides()).await,
        None => term::converse(&cli.turn, cli.overrides()).await,
    };
    Ok(exit? as u8)
}

/// Those that enter namespaces must do so while the process has one thread, and no runtime.
fn internal(job: Internal) -> Result<u8> {
    match job {
        #[cfg(target_os = "linux")]
        Internal::Supervise { parent, join: Some(terms), program, .. } => {
            match exec::namespace::join(&terms, parent)? {
                exec::namespace::Joined::Inside { parent } => block_on(child::supervise(parent, &program)),
                exec::namespace::Joined::Outside(inner) => block_on(exec::namespace::relay(inner, parent)),
            }
        }
        #[cfg(unix)]
        Internal::Supervise { parent, guard: true, program, .. } => {
            block_on(exec::guard::supervise(parent, &program))
        }
        #[cfg(target_os = "linux")]
        Internal::Forward { process, target } => exec::ports::forward(process, target),
        Internal::Trial { terms } => exec::trial::misbehave(&terms),
        #[cfg(unix)]
        Internal::Supervise { parent, program, .. } => block_on(child::supervise(parent, &program)),
        #[cfg(target_os = "linux")]
        Internal::Confine { terms, program } => match exec::sandbox::confine(&terms, &program)? {},
        #[cfg(target_os = "linux")]
        Internal::HoldNetwork => exec::namespace::hold_network(),
        #[cfg(target_os = "linux")]
        Internal::HoldDraft => exec::namespace::hold_draft(),
        #[cfg(feature = "web")]
        Internal::Markdown => Ok(term::filter(web::to_markdown)? as u8),
    }
}
