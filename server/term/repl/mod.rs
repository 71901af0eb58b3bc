//! `og` with no prompt: a conversation at the terminal.

mod composer;
mod history;
mod interactive;
mod keyboard;
mod picker;
mod piped;
mod programs;
mod question;
mod session;
mod slash;
mod status;
mod text_box;

use std::io::{self, IsTerminal};

use anyhow::Result;

use self::session::Session;
use super::{Exit, TermProject, login, out};
use crate::cli::TurnArgs;
use crate::config::Config;
use crate::message::Image;
use crate::protocol::{Interactivity, Mode, SettingChange};
use crate::setup;

pub async fn run(images: Vec<Image>, args: &TurnArgs, project: &mut TermProject) -> Result<Exit> {
    project.check_config().await?;
    let is_interactive = io::stdin().is_terminal();
    if is_interactive {
        let config = Config::load(project.handle.root(), &project.overrides)?;
        if setup::login::is_needed(&config).await {
            out::print("og has no model yet.\n")?;
            login::guide(&config).await?;
        }
    }
    let saved = project.to_resume(args).await?;
    let interactivity = if is_interactive { Interactivity::Dialog } else { Interactivity::Nobody };
    let session = Session::open(project, saved, interactivity).await?;
    if args.plan {
        session.project.handle.configure(&session.conversation, SettingChange::Mode(Mode::Plan)).await?;
    }
    if is_interactive {
        interactive::run(session, images, !args.standalone).await
    } else {
        piped::run(session, images).await
    }
}
