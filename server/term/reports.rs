//! Subcommands that only print.

use std::time::Duration;

use anyhow::Result;

use super::{Exit, Project, out};
use crate::map;
use crate::session::store;

pub fn map(project: &Project, tokens: usize, json: bool) -> Result<Exit> {
    let map = map::overview(&project.workspace, tokens, Duration::MAX);
    if json {
        out::data(&format!("{}\n", serde_json::to_string(&map)?))?;
    } else {
        out::print(&map.text)?;
    }
    Ok(Exit::Done)
}

pub fn sessions(project: &Project) -> Result<Exit> {
    for session in store::list(&project.config.session_dir, project.workspace.root()) {
        out::print(&format!("{}  {}\n", session.id, session.title))?;
    }
    Ok(Exit::Done)
}
