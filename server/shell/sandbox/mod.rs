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

use self::git::Tripwire;
#[cfg(target_os = "linux")]
pub use self::landlock::confine;
use self::policy::Policy;
use crate::child::{self, Child};
use crate::config::{Config, dirs};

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
        let mut command = self.command(&Policy::for_trial())?;
        command.args(["sh", "-c", ":"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let status = tokio::time::timeout(TRIAL_LIMIT, Child::spawn(command)?.wait()).await??;
        if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }

    /// A command that confines the program in its next arguments.
    fn command(&self, policy: &Policy) -> io::Result<Command> {
        let (program, arguments): (PathBuf, Vec<OsString>) = match self {
            Self::Bubblewrap(program) => (program.clone(), bubblewrap::arguments(policy)),
            Self::Landlock { namespaces } => {
                let policy = serde_json::to_string(&(policy, namespaces))?;
                (child::own_program()?, vec![child::INTERNAL.into(), "confine".into(), policy.into()])
            }
            Self::Seatbelt => (seatbelt::PROGRAM.into(), seatbelt::arguments(policy)),
        };
        let mut command = child::command(program)?;
        command.args(arguments).arg("--");
        Ok(command)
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
                " It cannot protect .git/hooks, .git/config, .og, or the modes and times of other files, and it blocks servers on loopback. Install bubblewrap, or allow user namespaces, to mend those.",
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
        true if cfg!(target_os = "linux") => "neither bubblewrap nor Landlock works here",
        true => "none works on this system",
    };
    format!("No sandbox, since {why}: a command runs with all your rights.")
}

/// A folder that only this user can enter.
pub fn temporary_folder() -> io::Result<tempfile::TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder.prefix("og-").tempdir()
}

/// One command's confinement.
pub struct Sandbox {
    backend: &'static Backend,
    policy: Policy,
    temporary: PathBuf,
    tripwire: Tripwire,
}

impl Sandbox {
    /// This blocks.
    pub fn new(backend: &'static Backend, config: &Config, temporary: &Path) -> Self {
        let repository = git::Repository::around(&config.root);
        let policy = Policy::new(config, temporary, repository.as_ref());
        Self { backend, policy, temporary: temporary.to_owned(), tripwire: Tripwire::set(repository) }
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> io::Result<Command> {
        let mut command = self.backend.command(&self.policy)?;
        command.arg(program).env("TMPDIR", &self.temporary);
        Ok(command)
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

    /// Git's settings that changed in spite of the sandbox, which cannot guard a file that is absent.
    pub fn breaches(&self) -> Vec<&Path> {
        self.tripwire.tripped()
    }

    /// What to tell the model, if the output reads as if the sandbox stopped the command. The
    /// kernel does not say so itself.
    pub fn explain(&self, output: &str, has_failed: bool) -> Option<String> {
        static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
            let files = "read-only file system|permission denied|not permitted|unable to create|EROFS|EACCES|EPERM|^bwrap: ";
            let network = "unreachable|connection refused|(not|n't|failed to|unable to) (connect|resolve)|name resolution|not known|dial tcp|ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND";
            Regex::new(&format!("(?mi-u){files}|{network}")).expect("the pattern is valid")
        });
        let is_plain =
            ["Read-only file system", ": Permission denied", "Network is unreachable", "resource busy"];
        let names_hidden = || self.policy.hidden().any(|path| output.contains(&*path.to_string_lossy()));
        let is_stopped = is_plain.iter().any(|words| output.contains(words))
            || (has_failed && (REFUSAL.is_match(output) || names_hidden()));
        let network = if self.policy.network { "" } else { ", no network" };
        is_stopped.then(|| format!(
            "The sandbox may have stopped this. It allows writes only in the project and $TMPDIR{network}, no credentials and no change to git's settings. \
            If the task needs more, send this one command again with unsandboxed=true, and the user is asked."
        ))
    }
}
