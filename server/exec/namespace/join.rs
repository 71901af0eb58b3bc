//! Takes a command's supervisor into the namespaces of its conversation.

use std::fs;

use anyhow::{Context, Result, ensure};
use landlock::{Ruleset, RulesetAttr, Scope};
use rustix::process::{self, DumpableBehavior, Pid, Resource, Signal, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};

use super::{JoinTerms, Limits, linux};

/// The user's editor comes first.
const NICENESS: i32 = 5;

pub enum Joined {
    /// This process is to supervise the command. `parent` is as it sees it, which is 0 from inside a draft.
    Inside { parent: u32 },
    /// A child has gone into the draft, and this process stands in for it.
    Outside(Pid),
}

/// The process must have one thread.
pub fn join(terms: &str, parent: u32) -> Result<Joined> {
    let JoinTerms { network, joins_network, draft } = serde_json::from_str(terms)?;
    let mut namespaces = vec![(network, "user")];
    if joins_network {
        namespaces.push((network, "net"));
    }
    let Some((draft, limits)) = draft else {
        linux::enter_those_of(&namespaces).context("cannot join the conversation's network")?;
        return Ok(Joined::Inside { parent });
    };
    process::setsid()?;
    // When memory runs out faster than the watchdog can see, the kernel picks the command.
    fs::write("/proc/self/oom_score_adj", "1000").ok();
    let working = std::env::current_dir()?;
    namespaces.extend([(draft, "ipc"), (draft, "pid_for_children"), (draft, "mnt")]);
    linux::enter_those_of(&namespaces).context("cannot join the draft")?;
    std::env::set_current_dir(&working).context("the project's folder is gone from the draft")?;
    if let Some(inner) = linux::fork()? {
        return Ok(Joined::Outside(inner));
    }
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    confine(limits, !joins_network)?;
    Ok(Joined::Inside { parent: 0 })
}

fn confine(limits: Limits, has_host_network: bool) -> Result<()> {
    // Its program and its files are the host's, and `/proc` would lead a command to them.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    linux::close_inherited_files_on_exec()?;
    // The watchdog stops a draft first. This is for one that multiplies faster than it looks.
    linux::lower_limit(Resource::Nproc, limits.processes.saturating_mul(4))?;
    linux::lower_limit(Resource::Core, 0)?;
    process::nice(NICENESS)?;
    linux::drop_capabilities()?;
    if has_host_network {
        // Such sockets belong to the network and not to a file. An older kernel cannot bar them.
        Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    }
    linux::restrict_calls(true, true)
}

/// Passes og's order to end on to the supervisor in the draft, and its exit code back.
pub async fn relay(inner: Pid, parent: u32) -> Result<u8> {
    let mut dismissed = signal(SignalKind::terminate())?;
    let mut exited = signal(SignalKind::child())?;
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    ensure!(Pid::as_raw(process::getppid()) as u32 == parent, "og has ended");
    loop {
        if let Some((_, status)) = process::waitpid(Some(inner), WaitOptions::NOHANG)? {
            return Ok(linux::exit_code(status));
        }
        tokio::select! {
            _ = dismissed.recv() => process::kill_process(inner, Signal::TERM)?,
            _ = exited.recv() => {}
        }
    }
}
