//! Linux namespaces that last longer than one command.
//!
//! A *holder* is a small process that keeps some namespaces alive, and each command joins them. One
//! holds a conversation's network. Another holds its draft's mounts and processes. A holder ends when
//! its input does, so none outlives og, and the kernel then ends its processes and drops its mounts.

#[cfg(target_os = "linux")]
mod hold;
#[cfg(target_os = "linux")]
mod join;
#[cfg(target_os = "linux")]
pub(super) mod linux;
#[cfg(target_os = "linux")]
mod mounts;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::hold::{hold_draft, hold_network};
#[cfg(target_os = "linux")]
pub use self::join::{Joined, join, relay};
use super::draft::overlay::view::View;
use super::limits::{Limits, Resource};
use super::sandbox::TMP;
use crate::child;
use crate::config::Config;
use crate::sync::Lock;

#[derive(Serialize, Deserialize)]
enum Request {
    /// The first request to a holder of a network.
    MakeNetwork,
    /// The first request to a holder of a draft.
    MakeDraft { network: u32, view: View },
    /// Forgets what the mounts have cached of the real folders, and sets the covers.
    Refresh(Covers),
    /// A command is about to start.
    Watch(Limits),
    /// Asks only for a reply.
    Ping,
}

type Reply = Result<(), Failure>;

/// Why a holder could not do its work.
#[derive(Debug, Serialize, Deserialize)]
pub enum Failure {
    /// The system does not let og do this.
    Forbidden(String),
    /// It ran out of something, or was ended, and may well succeed later.
    Passing(String),
    Other(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Forbidden(what) => write!(f, "this system does not let og {what}"),
            Self::Passing(why) | Self::Other(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Failure {}

/// What lies over some files of a draft. Each has the name of its replacement, or else is made read-only.
pub type Covers = BTreeMap<PathBuf, Option<PathBuf>>;

/// The holders that a command joins, by their process ids.
#[derive(Serialize, Deserialize)]
struct JoinTerms {
    network: u32,
    /// False for a command that keeps the host's network.
    joins_network: bool,
    draft: Option<(u32, Limits)>,
}

struct Holder {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Holder {
    fn start(job: &str, request: &Request) -> Result<Self> {
        let mut command = Command::new(child::own_program()?);
        command.args([child::INTERNAL, job]).env_clear().current_dir("/");
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let replies = BufReader::new(process.stdout.take().context("the holder has no output")?);
        let mut holder = Self { process, replies };
        holder.ask(request)?;
        Ok(holder)
    }

    fn ask(&mut self, request: &Request) -> Result<()> {
        let ended = || Failure::Passing("the process that holds the draft has ended".into());
        let line = serde_json::to_string(request)? + "\n";
        self.process.stdin.as_mut().with_context(ended)?.write_all(line.as_bytes()).with_context(ended)?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        Ok(serde_json::from_str::<Reply>(&reply).ok().with_context(ended)??)
    }

    fn is_running(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(None))
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        // This closes its input first.
        self.process.wait().ok();
    }
}

/// A network that is only loopback, which all of a conversation's commands share.
#[derive(Default)]
pub struct Loopback(Lock<Option<Holder>>);

impl Loopback {
    /// The process that holds it, which is started if none runs. This blocks, as do all the methods of holders.
    pub fn holder(&self) -> Result<u32> {
        let mut slot = self.0.lock();
        slot.take_if(|holder| !holder.is_running());
        let holder = match &mut *slot {
            Some(holder) => holder,
            None => slot.insert(Holder::start("hold-network", &Request::MakeNetwork)?),
        };
        Ok(holder.process.id())
    }

    pub(super) fn terms_to_join(&self) -> Result<String> {
        Ok(serde_json::to_string(&JoinTerms { network: self.holder()?, joins_network: true, draft: None })?)
    }
}

pub struct DraftHolder {
    holder: Holder,
    network: u32,
}

impl DraftHolder {
    pub fn start(network: u32, view: &View) -> Result<Self> {
        let holder = Holder::start("hold-draft", &Request::MakeDraft { network, view: view.clone() })?;
        Ok(Self { holder, network })
    }

    /// The process that holds its network.
    pub fn network(&self) -> u32 {
        self.network
    }

    /// The way from outside to a path of the draft. Open it before any command can put links on it.
    pub fn way_to(&self, path: &Path) -> PathBuf {
        let mut way = PathBuf::from(format!("/proc/{}/root", self.holder.process.id()));
        way.push(path.strip_prefix("/").unwrap_or(path));
        way
    }

    /// A live overlay does not notice what changes beneath it, so this is due before each use.
    pub fn refresh(&mut self, covers: &Covers) -> Result<()> {
        self.holder.ask(&Request::Refresh(covers.clone()))
    }

    pub fn is_alive(&mut self) -> bool {
        self.holder.is_running() && self.holder.ask(&Request::Ping).is_ok()
    }

    /// A command that runs `program` in the draft.
    pub fn command(
        &mut self,
        program: impl AsRef<OsStr>,
        has_network: bool,
        config: &Config,
    ) -> Result<tokio::process::Command> {
        let limits = Limits::of(config);
        self.holder.ask(&Request::Watch(limits))?;
        let draft = Some((self.holder.process.id(), limits));
        let terms =
            serde_json::to_string(&JoinTerms { network: self.network, joins_network: !has_network, draft })?;
        let mut command = child::command_with(&["--join", &terms], program)?;
        command.env("TMPDIR", TMP);
        Ok(command)
    }

    /// Ends the draft's processes. Gives the limit for which they had been stopped already, if any.
    pub fn end(mut self) -> Option<Resource> {
        let code = self.holder.process.wait().ok()?.code()?;
        [Resource::Processes, Resource::Memory, Resource::Disk]
            .into_iter()
            .find(|resource| *resource as i32 == code)
    }
}
