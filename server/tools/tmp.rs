//! Lets the file tools work in the `/tmp` of the conversation's commands.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Arguments, Plan, Planner, ToolContext};
use crate::config::Config;
use crate::exec::sandbox::TMP;
use crate::workspace::Workspace;

const TOOLS: [&str; 5] = ["read", "glob", "grep", "edit", "write"];

#[derive(Clone)]
pub struct TmpFolder {
    pub folder: PathBuf,
    /// Only where a command could write there unasked too.
    pub is_writable: bool,
}

/// The rest of a path in `/tmp`, unless that is in the project.
pub(super) fn below_tmp<'a>(given: &'a str, workspace: &Workspace) -> Option<&'a Path> {
    let rest = Path::new(given).strip_prefix(TMP).ok()?;
    let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
    if is_plain && workspace.resolve(given).is_err() { Some(rest) } else { None }
}

/// Gives `None` for a call that is not about `/tmp`.
pub(super) fn plan(
    name: &str,
    plan: Planner,
    arguments: &Arguments,
    context: &ToolContext,
) -> Option<Result<Plan>> {
    let tmp = context.tmp.as_ref().filter(|_| TOOLS.contains(&name))?;
    let rest = below_tmp(arguments.get("path")?.as_str()?, context.workspace())?;
    let means_real_folder = rest.iter().next().is_some_and(|first| Path::new(TMP).join(first).is_dir());
    let means_real_file = Path::new(TMP).join(rest).is_file() && !matches!(name, "edit" | "write");
    if (means_real_folder || means_real_file) && !tmp.folder.join(rest).is_file() {
        return None;
    }
    let mut arguments = arguments.clone();
    arguments["path"] = rest.to_string_lossy().into();
    let planned = || {
        let mut inner = context.of_folder(Workspace::open(&tmp.folder, &Config::default())?);
        inner.read_versions = Arc::default();
        inner.is_unreviewed = false;
        inner.path_prefix = "/tmp/".into();
        Ok(match plan(&arguments, &inner)? {
            Plan::Stage { changes, .. } => {
                ensure!(
                    tmp.is_writable,
                    "/tmp is outside the project directory. Write there with a command."
                );
                Plan::WriteTmp(changes)
            }
            Plan::Read { answer, .. } => Plan::Answer(answer),
            other => other,
        })
    };
    Some(planned())
}
