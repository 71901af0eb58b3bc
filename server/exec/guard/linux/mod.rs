//! Landlock keeps a command to its files. It cannot speak of modes and times, of hosts, or on older
//! kernels of sockets and signals. So seccomp hands those calls to the guard, which makes each one
//! itself if it is allowed. The command never goes on with memory that the guard has only looked at.

mod call;
mod files;
mod filter;
mod servers;
mod sockets;

use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetStatus, path_beneath_rules,
};
use rustix::io::Errno;
use rustix::process::{self, DumpableBehavior, Resource};

use self::call::{Answer, Call};
use self::sockets::Sockets;
use super::GuardTerms;
use super::processes::DraftProcesses;
use crate::exec::namespace::linux;

const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];
/// Set to 1, it has og use no more of Landlock than Linux 5.13 has. That is for tests.
const ABI_VARIABLE: &str = "OG_INTERNAL_LANDLOCK_ABI";

struct Guard {
    terms: GuardTerms,
    sockets: Sockets,
}

pub fn start(mut command: Command, terms: &GuardTerms) -> Result<Child> {
    // When memory runs out faster than the watchdog can see, the kernel picks the command.
    fs::write("/proc/self/oom_score_adj", "1000").ok();
    // The guard shares its memory with the thread that starts the command.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    linux::close_inherited_files_on_exec()?;
    linux::drop_capabilities()?;
    // The watchdog stops a draft first. This is for one that multiplies faster than it looks.
    linux::lower_limit(Resource::Nproc, threads_on_machine() + terms.limits.processes.saturating_mul(4))?;
    linux::lower_limit(Resource::Core, 0)?;
    let shared_memory = files::shared_memory(terms);
    fs::create_dir_all(&shared_memory)?;

    // Both Landlock and seccomp bind only the thread that asks for them, and what it starts.
    let confine = || -> Result<(OwnedFd, Child)> {
        let moves_files = restrict_files(terms)?;
        linux::restrict_calls(true, true)?;
        let listener = filter::install(moves_files)?;
        Ok((listener, command.spawn()?))
    };
    let started = std::thread::scope(|scope| scope.spawn(confine).join());
    let (listener, child) = started.map_err(|_| anyhow!("the guard has failed"))??;

    let mut terms = terms.clone();
    terms.writable.push(shared_memory);
    let guard = Arc::new(Guard { sockets: Sockets::new(&terms)?, terms });
    std::thread::Builder::new().spawn(move || guard.serve(&Arc::new(listener)))?;
    Ok(child)
}

fn threads_on_machine() -> u64 {
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    load.split(['/', ' ']).nth(4).and_then(|count| count.parse().ok()).unwrap_or(u32::MAX.into())
}

/// Gives whether the kernel is too old to let files move between folders, so that the guard must move them.
fn restrict_files(terms: &GuardTerms) -> Result<bool> {
    let abi = if std::env::var(ABI_VARIABLE).is_ok_and(|abi| abi == "1") { ABI::V1 } else { ABI::V2 };
    let writable = terms.writable.iter().chain(&terms.downloads).cloned().chain(DEVICES.map(PathBuf::from));
    let status = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(&terms.readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(abi)))?
        .restrict_self()?;
    anyhow::ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel has no Landlock");
    let can_move = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::Refer)
        .is_ok();
    Ok(abi == ABI::V1 || !can_move)
}

impl Guard {
    fn serve(self: Arc<Self>, listener: &Arc<OwnedFd>) {
        while let Some(call) = Call::next(listener) {
            if call.number == libc::SYS_connect {
                // It waits while its server is busy, and the server may need the guard meanwhile.
                let guard = Arc::clone(&self);
                std::thread::Builder::new().spawn(move || call.reply(guard.sockets.connect(&call))).ok();
            } else {
                call.reply(self.answer(&call));
            }
        }
    }

    fn answer(&self, call: &Call) -> Result<Answer, Errno> {
        match call.number {
            libc::SYS_socket => self.sockets.make(call),
            libc::SYS_bind => self.sockets.bind(call),
            libc::SYS_listen => self.sockets.listen(call),
            libc::SYS_kill
            | libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_sigqueueinfo
            | libc::SYS_rt_tgsigqueueinfo
            | libc::SYS_prlimit64 => self.allow_own_process(call.int(0)),
            _ => self.answer_on_files(call),
        }
    }

    /// The id is in a register, which nothing can change while the call waits.
    fn allow_own_process(&self, id: i32) -> Result<Answer, Errno> {
        let processes = DraftProcesses::new(self.terms.notes.clone());
        let is_own = match id {
            0 => true,
            -1 => false,
            ..0 => processes.contains_group(id.unsigned_abs()),
            _ => processes.contains(id.unsigned_abs()),
        };
        if is_own { Ok(Answer::Continue) } else { Err(Errno::SRCH) }
    }
}
