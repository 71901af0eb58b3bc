//! Confines a command in a copied draft, with no namespaces. It may touch only what is listed.
//!
//! The command's supervisor is its *guard*. It sets up Landlock and seccomp on Linux, or Seatbelt on
//! macOS, and stops the command when the draft uses too much of the machine.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod supervise;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tokio::process::Command;

#[cfg(unix)]
pub use self::supervise::supervise;
use super::limits::{Limits, Resource};
use crate::child;

const END_LIMIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(5);

#[derive(Clone, Serialize, Deserialize)]
pub struct GuardTerms {
    /// Real paths, each with all that is below it.
    pub readable: Vec<PathBuf>,
    /// No command can replace these, since none can write the folders that hold them.
    pub writable: Vec<PathBuf>,
    /// The user's own download caches, which a command with leave for the network may write too.
    pub downloads: Vec<PathBuf>,
    pub has_network: bool,
    pub limits: Limits,
    pub notes: GuardNotes,
}

/// The folders in which the guards of a draft tell each other, and og, what they know. No command can write there.
#[derive(Clone, Serialize, Deserialize)]
pub struct GuardNotes {
    pub own: PathBuf,
    /// For the drafts that share a `/tmp`, and so their servers too.
    pub shared: PathBuf,
}

impl GuardTerms {
    /// A command that runs `program` under these terms.
    pub fn command(&self, program: impl AsRef<OsStr>) -> io::Result<Command> {
        fs::create_dir_all(self.notes.guards())?;
        let mut command = child::command_with(&["--guard"], program)?;
        // In a file, since an argument may be too short for it and any process could read it there.
        let terms = self.notes.own.join(format!("terms-{:08x}", fastrand::u32(..)));
        fs::write(&terms, serde_json::to_vec(self)?)?;
        command.env(Self::VARIABLE, terms);
        Ok(command)
    }

    const VARIABLE: &str = "OG_INTERNAL_GUARD";
}

impl GuardNotes {
    /// Each running guard has a file there, named by its process id.
    fn guards(&self) -> PathBuf {
        self.own.join("guards")
    }

    /// While this file is there, every guard ends its command. It holds the reason.
    fn stop_file(&self) -> PathBuf {
        self.own.join("stop")
    }

    #[cfg(target_os = "linux")]
    fn servers(&self) -> PathBuf {
        self.shared.join("servers")
    }

    fn running_guards(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(self.guards()).into_iter().flatten().flatten() {
            // A guard that was killed leaves its file, but not its lock.
            if fs::File::open(entry.path()).is_ok_and(|file| file.try_lock_shared().is_err()) {
                ids.extend(entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()));
            }
        }
        ids
    }

    pub fn is_stopped(&self) -> bool {
        self.stop_file().exists()
    }

    pub fn has_running_commands(&self) -> bool {
        !self.running_guards().is_empty()
    }

    /// Ends the draft's commands. Gives the limit for which they had been stopped already, if any.
    pub fn end_commands(&self) -> Option<Resource> {
        let reason = fs::read(self.stop_file()).ok().and_then(|reason| serde_json::from_slice(&reason).ok());
        fs::write(self.stop_file(), "").ok();
        let started = Instant::now();
        while self.has_running_commands() && started.elapsed() < END_LIMIT {
            std::thread::sleep(POLL);
        }
        fs::remove_file(self.stop_file()).ok();
        reason
    }
}
