//! Confines a command. A [`Policy`] says what it may touch, and each backend enforces that.

mod bubblewrap;
mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod policy;
pub mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use tokio::process::Command;

pub use self::git::Repository;
use self::git::{SavedHooks, Tripwire, WritableConfig};
#[cfg(target_os = "linux")]
pub use self::landlock::confine;
use self::policy::{Access, Network, Policy};
pub use self::policy::{TMP, all_but};
use super::draft::overlay::view;
use super::namespace::Loopback;
use crate::child;
use crate::config::{Config, Environment, PathRules};
use crate::policy::Backend;
use crate::shell::git_commands::{self, ConfigUse};
use crate::workspace::real_path;

const MOUNT_FAILURE: &str = "cannot make the sandbox's mounts";

/// A command that confines the program in its next arguments.
fn confined(backend: &Backend, policy: &Policy, join: Option<&str>) -> io::Result<Command> {
    let (program, arguments): (PathBuf, Vec<OsString>) = match backend {
        Backend::Bubblewrap(program) => (program.clone(), bubblewrap::arguments(policy)),
        Backend::Landlock { namespaces } => {
            let policy = serde_json::to_string(&(policy, namespaces))?;
            (child::own_program()?, vec![child::INTERNAL.into(), "confine".into(), policy.into()])
        }
        Backend::Seatbelt => (seatbelt::PROGRAM.into(), seatbelt::arguments(policy)),
    };
    let mut command = match join {
        Some(terms) => child::command_with(&["--join", terms], program)?,
        None => child::command(program)?,
    };
    command.args(arguments).arg("--");
    Ok(command)
}

/// A command that does nothing, and fails if the backend does not work here.
pub fn trial(backend: &Backend) -> io::Result<Command> {
    let mut command = confined(backend, &Policy::for_trial(), None)?;
    command.args(["sh", "-c", ":"]);
    Ok(command)
}

/// What one command gets from its conversation.
pub struct Setting<'a> {
    pub temporary: &'a Path,
    pub has_network: bool,
    /// The loopback that the conversation's commands share.
    pub loopback: &'a Loopback,
    pub script: &'a str,
    /// The same, unless it is a job's. Git gets what it needs to finish its part of that.
    pub source: &'a str,
}

/// One command's confinement.
pub struct Sandbox {
    backend: Backend,
    policy: Policy,
    temporary: PathBuf,
    join: Option<String>,
    environment: Environment,
    /// Git may write, but not its config.
    lacks_config: bool,
    tripwire: Tripwire,
    /// Git may write these, and og checks them afterwards.
    configs: Vec<WritableConfig>,
    hooks: Vec<SavedHooks>,
    /// Git may replace these along with the other tracked files.
    project_settings: Tripwire,
}

impl Sandbox {
    /// This blocks.
    pub fn new(backend: Backend, config: &Config, setting: Setting) -> anyhow::Result<Self> {
        let Setting { temporary, has_network, loopback, source, script } = setting;
        let is_whole = backend.is_whole();
        let repository = Repository::around(&config.root);
        if let Some(repository) = &repository {
            repository.make_hooks_folder();
        }
        let (network, join) = match backend.has_namespaces() {
            _ if has_network => (Network::Host, None),
            // Where only bubblewrap may make namespaces, each command has a network of its own.
            true if let Ok(terms) = loopback.terms_to_join() => (Network::Joined, Some(terms)),
            _ => (Network::Own, None),
        };
        let mut policy = Policy::new(config, script, temporary, repository.as_ref(), network);
        if matches!(backend, Backend::Seatbelt) {
            policy.sockets = policy.with(Access::Write).map(Path::to_owned).collect();
            // A project in one of them must not gain its neighbours.
            let folders = seatbelt::USER_FOLDERS.iter().map(|folder| real_path(folder));
            policy.grant(Access::Write, folders.filter(|folder| !config.root.starts_with(folder)));
        }
        let mut guarded = repository.as_ref().map(Repository::settings).unwrap_or_default();
        let mut configs = Vec::new();
        let writes_config = git_commands::config_use(source) == ConfigUse::Writes;
        if writes_config {
            let files = guarded.extract_if(.., |path| git::is_config(path));
            configs.extend(files.map(WritableConfig::new));
        }
        let mut project_settings = vec![config.root.join(".og"), config.root.join(".mcp.json")];
        let writes_to_git = git_commands::writes_to_git(source);
        if !writes_to_git {
            policy.restrict(std::mem::take(&mut project_settings));
        }
        policy.restrict(guarded.clone());
        // No sandbox can guard what is absent, and some can guard nothing inside the project.
        let mut hooks = Vec::new();
        for path in guarded.extract_if(.., |path| !is_whole || !path.exists()) {
            if git::is_config(&path) {
                configs.push(WritableConfig::new(path))
            } else {
                hooks.push(SavedHooks::new(path))
            }
        }
        let mut unreadable = Vec::new();
        if is_whole {
            let PathRules { unchangeable, protected, .. } = &config.paths;
            policy.restrict(
                unchangeable
                    .iter()
                    .chain(protected.iter().filter(|_| !writes_to_git))
                    .flat_map(|rule| rule.existing(&config.root)),
            );
            unreadable.extend(config.paths.unreadable.iter().flat_map(|rule| rule.existing(&config.root)));
            // Git would take a hidden file for a deleted one.
            unreadable.retain(|path| !writes_to_git || !path.starts_with(&config.root));
        }
        policy.hide_private(config, unreadable);
        if backend.has_namespaces() {
            policy.replace_tmp(config, temporary);
        }
        for path in policy.mounts_in_tmp() {
            view::make_mount_point(temporary, path.strip_prefix(TMP)?, path.is_dir())?;
        }
        let temporary = if policy.tmp.is_some() { TMP.into() } else { temporary.to_owned() };
        Ok(Self {
            backend,
            policy,
            temporary,
            join,
            environment: config.environment.clone(),
            lacks_config: writes_to_git && !writes_config && is_whole,
            tripwire: Tripwire::set(guarded),
            configs,
            hooks,
            project_settings: Tripwire::set(project_settings),
        })
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> io::Result<Command> {
        let mut command = confined(&self.backend, &self.policy, self.join.as_deref())?;
        if self.lacks_config {
            git::forbid_automatic_upstream(command.as_std_mut());
        }
        if matches!(self.backend, Backend::Seatbelt) && self.policy.network != Network::Host {
            let own = self.environment.get("JAVA_TOOL_OPTIONS").unwrap_or_default();
            command.env("JAVA_TOOL_OPTIONS", format!("{own} {}", seatbelt::JAVA_OPTION).trim());
        }
        command.arg(program).env("TMPDIR", &self.temporary);
        Ok(command)
    }

    /// Whether other commands of the conversation can reach a server that this one starts.
    pub fn shares_network(&self) -> bool {
        self.policy.network != Network::Own || !self.backend.has_namespaces()
    }

    /// A socket may go away before the backend hides it, and then the command never begins. If the
    /// output says so, this drops that socket from the policy and gives `true`.
    pub fn drop_vanished(&mut self, output: &str) -> bool {
        let is_backends =
            output.lines().count() == 1 && (output.starts_with("bwrap: ") || output.contains(MOUNT_FAILURE));
        let is_named = |path: &&Path| is_backends && output.contains(&*path.to_string_lossy());
        let vanished = self.policy.hidden().filter(is_named).find(|path| !path.exists()).map(Path::to_owned);
        vanished.and_then(|path| self.policy.paths.remove(&path)).is_some()
    }

    /// Once the command has ended, puts back what it must not have changed of git's, and says so.
    pub fn restore_settings(&self) -> Vec<String> {
        self.configs
            .iter()
            .filter_map(WritableConfig::check)
            .chain(self.hooks.iter().filter_map(SavedHooks::check))
            .collect()
    }

    /// The same, with warnings of the other settings that have changed.
    pub fn check_settings(&self) -> Vec<String> {
        let mut warnings = self.restore_settings();
        for path in self.tripwire.tripped() {
            let path = path.display();
            warnings.push(format!(
                "{path} changed while the command ran. It can make git run programs: read it before you use git."
            ));
        }
        for path in self.project_settings.tripped() {
            warnings
                .push(format!("{} changed while the command ran. It holds settings for og.", path.display()));
        }
        warnings
    }

    /// Whether the output names a path that the command could not see.
    pub fn is_hidden_path_in(&self, output: &str) -> bool {
        self.policy.hidden().any(|path| output.contains(&*path.to_string_lossy()))
    }
}
