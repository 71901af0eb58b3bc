//! Processes that og starts. None outlives it, even when it is killed.

mod end_marker;
#[cfg(unix)]
mod supervisor;

use std::ffi::OsStr;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use tokio::process::Command;

pub use self::end_marker::EndMarker;
#[cfg(unix)]
pub use self::supervisor::{supervise, supervise_with};

/// The first argument with which og runs itself for one of its own jobs.
pub const INTERNAL: &str = "--internal";

/// This very program.
pub fn own_program() -> io::Result<PathBuf> {
    // An upgrade replaces the file under a running server, but not this link.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Each conversation's draft keeps several files open, and the usual limit is soon reached.
pub fn raise_limit_on_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // Commands inherit it, and some slow down under a far higher one. It is also the most that macOS allows.
        const WANTED: u64 = 10_240;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
        if current.is_some_and(|current| current < wanted) {
            setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).ok();
        }
    }
}

/// Like [`Command::new`], but under a supervisor and with no terminal. Start it with [`Child::spawn`].
pub fn command(program: impl AsRef<OsStr>) -> io::Result<Command> {
    command_with(&[], program)
}

/// The same, with options for the supervisor.
pub fn command_with(options: &[&str], program: impl AsRef<OsStr>) -> io::Result<Command> {
    if cfg!(not(unix)) {
        // Rust ignores PATHEXT, and so would not find npx.cmd.
        let mut command =
            Command::new(which::which_global(&program).unwrap_or_else(|_| program.as_ref().into()));
        command.kill_on_drop(true);
        return Ok(command);
    }
    let mut command = Command::new(own_program()?);
    command.args([INTERNAL, "supervise", &std::process::id().to_string()]);
    command.args(options).arg("--").arg(program);
    Ok(command)
}

/// Ends, with all that it started, when dropped.
pub struct Child {
    process: tokio::process::Child,
    /// Windows ends the processes in a job object when its last handle closes.
    #[cfg(windows)]
    job_object: Option<win32job::Job>,
}

impl Child {
    /// Takes the command, since that holds its ends of any pipes open.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let process = command.spawn()?;
        Ok(Self {
            #[cfg(windows)]
            job_object: Some(job_object_for(&process).map_err(io::Error::other)?),
            process,
        })
    }

    /// Returns at once. On Unix, the processes get a moment to remove lock files and the like.
    pub fn end(&mut self) {
        #[cfg(unix)]
        self.process.id().into_iter().for_each(supervisor::dismiss);
        #[cfg(windows)]
        drop(self.job_object.take());
    }
}

#[cfg(windows)]
fn job_object_for(process: &tokio::process::Child) -> Result<win32job::Job, win32job::JobError> {
    let job =
        win32job::Job::create_with_limit_info(win32job::ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    if let Some(handle) = process.raw_handle() {
        job.assign_process(handle as isize)?;
    }
    Ok(job)
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

impl Deref for Child {
    type Target = tokio::process::Child;

    fn deref(&self) -> &Self::Target {
        &self.process
    }
}

impl DerefMut for Child {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.process
    }
}
