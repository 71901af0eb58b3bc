//! Lets the tools that only look work outside the project, where the agent has given leave.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::file_glob::FileGlob;
use super::{Arguments, Plan, Planner, ToolContext};
use crate::config::Config;
use crate::exec::credentials;
use crate::workspace::{Workspace, has_secret_name, real_path};

const TOOLS: [&str; 3] = ["read", "glob", "grep"];
/// The kernel's views hold each process's variables and memory.
const SYSTEM_SECRETS: [&str; 6] =
    ["/proc", "/sys", "/dev", "/etc/shadow", "/etc/gshadow", "/etc/ssl/private"];

/// Gives `None` for a call that stays in the project.
pub(super) fn plan(
    name: &str,
    plan: Planner,
    arguments: &Arguments,
    context: &ToolContext,
) -> Option<Result<Plan>> {
    let argument = |name| arguments.get(name).and_then(|value| value.as_str()).unwrap_or_default();
    let mut arguments = arguments.clone();
    let mut given = argument("path");
    if name == "glob" && given.is_empty() {
        given = FileGlob::parse(argument("pattern")).ok()?.0;
        let rest = &argument("pattern")[given.len()..];
        arguments.insert("pattern".into(), format!("./{rest}").into());
    }
    if !TOOLS.contains(&name) || context.workspace().resolve(given).is_ok() {
        return None;
    }
    Some(look(given, plan, arguments, context))
}

fn look(given: &str, plan: Planner, mut arguments: Arguments, context: &ToolContext) -> Result<Plan> {
    let real = context.real_path(given);
    ensure!(
        !is_private(&real, &context.config, context.tmp_folder()),
        "{given} holds secrets, so it cannot be read. Ask the user for what you need."
    );
    ensure!(real.exists(), "{given} is outside the project directory, and does not exist.");
    let is_allowed = context.readable.iter().any(|allowed| real.starts_with(allowed))
        || context.tmp_folder().is_some_and(|tmp| real.starts_with(tmp))
        || context.skills.folder_of(&real).is_some();
    if !is_allowed {
        return Ok(Plan::LookOutside(real));
    }
    let folder = if real.is_dir() { &real } else { real.parent().context("it has no folder")? };
    let name = real.strip_prefix(folder)?.to_str().context("its name is not Unicode")?;
    arguments.insert("path".into(), name.into());
    // The project has its own secrets and its unsaved text, so it is searched only as itself.
    let mut hidden = private_paths(&context.config);
    hidden.push(context.workspace().root().to_owned());
    let mut inner = context.of_folder(Workspace::open_outside(folder, &context.config, &hidden)?);
    inner.path_prefix = format!("{}/", folder.display()).replace("//", "/");
    Ok(match plan(&arguments, &inner)? {
        Plan::Read { answer, .. } => Plan::Answer(answer),
        other => other,
    })
}

/// Whether no leave can open this real path. `tmp` is the conversation's own folder in og's cache.
fn is_private(real: &Path, config: &Config, tmp: Option<&Path>) -> bool {
    let is_own = tmp.is_some_and(|tmp| real.starts_with(tmp));
    has_secret_name(real, config)
        || (!is_own && private_paths(config).iter().any(|path| real.starts_with(path)))
}

fn private_paths(config: &Config) -> Vec<PathBuf> {
    let mut paths = credentials::private_paths(config);
    paths.extend([config.dirs.cache.clone(), config.dirs.config_file()]);
    paths.extend(SYSTEM_SECRETS.map(PathBuf::from));
    paths.iter().map(|path| real_path(path)).collect()
}
