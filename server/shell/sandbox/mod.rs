//! Confines a command. A [`Policy`] says what it may touch, and each backend enforces that.

mod bubblewrap;
mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod policy;
mod seatbelt;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tokio::process::Command;
use tokio::sync::OnceCell;

pub use self::git::Repository;
use self::git::{Tripwire, WritableConfig};
#[cfg(target_os = "linux")]
pub use self::landlock::confine;
pub use self::policy::TMP;
use self::policy::{Access, Network, Policy};
use super::git_commands::{self, ConfigUse};
use super::namespace::NetworkHolder;
use super::{credentials, view};
use crate::child::{self, Child};
use crate::config::{Config, Environment, dirs};
use crate::workspace::real_path;

const TRIAL_LIMIT: Duration = Duration::from_secs(10);
const MOUNT_FAILURE: &str = "cannot make the sandbox's mounts";

#[derive(Clone, Debug)]
pub enum Backend {
    Bubblewrap(PathBuf),
    /// Namespaces add what Landlock cannot say: a read-only file in a writable folder, and a
    /// network that is only loopback. Many systems forbid them.
    Landlock {
        namespaces: bool,
    },
    Seatbelt,
}

impl Backend {
    /// The best one that works here, if the config wants one.
    pub async fn of(config: &Config) -> Option<&'static Self> {
        static FOUND: OnceCell<Option<Backend>> = OnceCell::const_new();
        let find = || async {
            for backend in Self::candidates(config) {
                match backend.try_out().await {
                    Ok(()) => return Some(backend),
                    Err(why) => log::info!("sandbox: {backend:?} does not work here: {why}"),
                }
            }
            None
        };
        if config.sandbox.enabled { FOUND.get_or_init(find).await.as_ref() } else { None }
    }

    fn candidates(config: &Config) -> Vec<Self> {
        if cfg!(target_os = "linux") {
            let landlock = [true, false].map(|namespaces| Self::Landlock { namespaces });
            dirs::trusted_program("bwrap", &config.root)
                .map(Self::Bubblewrap)
                .into_iter()
                .chain(landlock)
                .collect()
        } else if cfg!(target_os = "macos") {
            vec![Self::Seatbelt]
        } else {
            Vec::new()
        }
    }

    async fn try_out(&self) -> io::Result<()> {
        let mut command = self.command(&Policy::for_trial(), None)?;
        command.args(["sh", "-c", ":"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let status = tokio::time::timeout(TRIAL_LIMIT, Child::spawn(command)?.wait()).await??;
        if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }

    /// A command that confines the program in its next arguments.
    fn command(&self, policy: &Policy, join: Option<&str>) -> io::Result<Command> {
        let (program, arguments): (PathBuf, Vec<OsString>) = match self {
            Self::Bubblewrap(program) => (program.clone(), bubblewrap::arguments(policy)),
            Self::Landlock { namespaces } => {
                let policy = serde_json::to_string(&(policy, namespaces))?;
                (child::own_program()?, vec![child::INTERNAL.into(), "confine".into(), policy.into()])
            }
            Self::Seatbelt => (seatbelt::PROGRAM.into(), seatbelt::arguments(policy)),
        };
        let mut command = child::command_in(join, program)?;
        command.args(arguments).arg("--");
        Ok(command)
    }

    /// Whether it can give a command another `/tmp`, and a network that others share.
    pub fn has_namespaces(&self) -> bool {
        matches!(self, Self::Bubblewrap(_) | Self::Landlock { namespaces: true })
    }

    pub fn is_whole(&self) -> bool {
        !matches!(self, Self::Landlock { namespaces: false })
    }

    /// Which is in force, and what it cannot protect.
    pub fn describe(&self, config: &Config) -> String {
        let (name, gaps) = match self {
            Self::Bubblewrap(_) => {
                ("bubblewrap", " It cannot keep them from reading your files, other than credentials.")
            }
            Self::Landlock { namespaces: true } => {
                ("Landlock", " It cannot protect the modes and times of other files.")
            }
            Self::Landlock { namespaces: false } => (
                "Landlock",
                " It cannot protect .git/hooks, .git/config, .og, or the modes and times of other files, and it blocks servers on loopback. To mend those, install bubblewrap or allow user namespaces. On Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict too, as docs/security.md shows.",
            ),
            Self::Seatbelt => ("Seatbelt", " It cannot protect servers that listen on localhost."),
        };
        let network = if config.sandbox.network { "can use the network" } else { "have no network" };
        format!("{name}: commands can write only the project, build caches and $TMPDIR, and {network}.{gaps}")
    }
}

/// What to say where [`Backend::of`] finds none.
pub fn absence(config: &Config) -> String {
    let why = match config.sandbox.enabled {
        false => "`sandbox.enabled` is false",
        true if cfg!(target_os = "linux") => "neither bubblewrap nor Landlock (from Linux 5.19) works here",
        true => "none works on this system",
    };
    format!("No sandbox, since {why}: a command runs with all your rights.")
}

/// What one command gets from its conversation.
pub struct Terms<'a> {
    pub temporary: &'a Path,
    pub has_network: bool,
    /// The loopback that the conversation's commands share.
    pub loopback: Option<&'a NetworkHolder>,
    /// Set for a command that runs unasked, which may write nothing and must not read these files.
    pub secrets: Option<Vec<PathBuf>>,
    /// The script. Git gets what it needs to finish its part of that.
    pub source: &'a str,
}

/// One command's confinement.
pub struct Sandbox {
    backend: &'static Backend,
    policy: Policy,
    temporary: PathBuf,
    join: Option<String>,
    environment: Environment,
    is_unasked: bool,
    writes_to_git: bool,
    tripwire: Tripwire,
    /// Git may write these, and og checks them afterwards.
    configs: Vec<WritableConfig>,
    /// Git may replace these along with the other tracked files.
    project_settings: Tripwire,
}

impl Sandbox {
    /// This blocks.
    pub fn new(backend: &'static Backend, config: &Config, terms: Terms) -> anyhow::Result<Self> {
        let Terms { temporary, has_network, loopback, secrets, source } = terms;
        let is_unasked = secrets.is_some();
        let repository = Repository::around(&config.root);
        if let Some(repository) = &repository
            && !is_unasked
        {
            repository.make_hooks_folder();
        }
        let (network, join) = match loopback {
            _ if has_network => (Network::Host, None),
            Some(loopback) => (Network::Joined, Some(loopback.terms_to_join())),
            None => (Network::Own, None),
        };
        let mut policy = Policy::new(config, temporary, repository.as_ref(), network);
        if matches!(backend, Backend::Seatbelt) {
            // A project in one of them must not gain its neighbours.
            let folders = seatbelt::USER_FOLDERS.iter().map(|folder| real_path(folder));
            policy.grant(Access::Write, folders.filter(|folder| !config.root.starts_with(folder)));
        }
        let mut guarded = repository.as_ref().map(Repository::settings).unwrap_or_default();
        let mut configs = Vec::new();
        if git_commands::config_use(source) == ConfigUse::Writes {
            let files = guarded.extract_if(.., |path| git::is_config(path));
            configs.extend(files.map(WritableConfig::new));
        }
        let mut project_settings = vec![config.root.join(".og"), config.root.join(".mcp.json")];
        let writes_to_git = git_commands::writes_to_git(source);
        if !writes_to_git {
            policy.restrict(std::mem::take(&mut project_settings));
        }
        policy.restrict(guarded.clone());
        policy.hide_private(config);
        if backend.has_namespaces() {
            policy.replace_tmp(config, temporary);
        }
        if let Some(secrets) = secrets {
            policy.make_read_only(temporary, secrets);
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
            is_unasked,
            writes_to_git,
            tripwire: Tripwire::set(guarded),
            configs,
            project_settings: Tripwire::set(project_settings),
        })
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> io::Result<Command> {
        let mut command = self.backend.command(&self.policy, self.join.as_deref())?;
        if self.is_unasked {
            for name in credentials::private_variables(&self.environment) {
                command.env_remove(name);
            }
        }
        if self.writes_to_git && self.configs.is_empty() && self.backend.is_whole() {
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

    /// Once the command has ended, puts back what it must not have changed in git's config. Gives
    /// warnings of that, and of other settings that changed. The sandbox cannot guard a file that is absent.
    pub fn check_settings(&self) -> Vec<String> {
        let mut warnings: Vec<_> = self.configs.iter().filter_map(WritableConfig::check).collect();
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

    /// What to tell the model, if the output reads as if the sandbox stopped the command. The
    /// kernel does not say so itself.
    pub fn explain(&self, output: &str, has_failed: bool) -> Option<String> {
        static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
            let files = "read-only file system|permission denied|not permitted|unable to create|EROFS|EACCES|EPERM|^bwrap: ";
            let network = "unreachable|connection refused|(not|n't|failed to|unable to) (connect|resolve)|name resolution|not known|dial tcp|ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND";
            Regex::new(&format!("(?mi-u){files}|{network}")).expect("the pattern is valid")
        });
        if has_failed && output.contains("sandbox_apply: Operation not permitted") {
            return Some("Sandboxes cannot nest on macOS. Give `swift build` and `swift test` the flag --disable-sandbox.".into());
        }
        let is_plain =
            ["Read-only file system", ": Permission denied", "Network is unreachable", "resource busy"];
        let names_hidden = || self.policy.hidden().any(|path| output.contains(&*path.to_string_lossy()));
        let is_stopped = is_plain.iter().any(|words| output.contains(words))
            || (has_failed && (REFUSAL.is_match(output) || names_hidden()));
        if !is_stopped {
            return None;
        }
        if self.is_unasked {
            let advice = "This ran unasked, so it could write nothing and read no secret file. If it must, send it again with real=true.";
            return Some(advice.into());
        }
        let (network, way) = match self.policy.network {
            Network::Host => ("", ""),
            Network::Own | Network::Joined => (", no network", "network=true, or else "),
        };
        Some(format!(
            "The sandbox may have stopped this. It allows writes only in the project and $TMPDIR{network}, no credentials and no change to git's settings. \
            If the task needs more, send this one command again with {way}unsandboxed=true, and the user is asked."
        ))
    }
}
