//! A process that stands between og and a child, and ends all that the child started when the
//! child ends, when og says so, or when og is gone.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getppid, kill_process, kill_process_group, setsid, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::EndMarker;

const GRACE: Duration = Duration::from_millis(200);
/// A process that runs as another user cannot be killed, and must not be waited for.
const SWEEPS: usize = 100;
const SWEEP_PAUSE: Duration = Duration::from_millis(5);

pub fn dismiss(supervisor: u32) {
    if let Some(supervisor) = pid(supervisor) {
        let _ = kill_process(supervisor, Signal::TERM);
    }
}

/// Gives the child's exit code, as a shell would.
pub async fn supervise(parent: u32, program: &[OsString]) -> Result<u8> {
    supervise_with(parent, program, |mut command| Ok(command.spawn()?)).await
}

/// The same, where `start` spawns the child.
pub async fn supervise_with(
    parent: u32,
    program: &[OsString],
    start: impl FnOnce(Command) -> Result<Child>,
) -> Result<u8> {
    let mut dismissed = signal(SignalKind::terminate())?;
    // A new session has no terminal, so nothing can read the user's keys or hear their Ctrl+C.
    setsid()?;
    platform::prepare()?;
    // A command must run even if its end cannot be noted.
    let _marker = std::env::var_os(EndMarker::VARIABLE).map(|path| EndMarker::new(path.into()).hold());
    ensure!(getppid() == pid(parent), "og has ended");
    let (name, arguments) = program.split_first().context("there is no program to run")?;
    let mut command = Command::new(name);
    command.args(arguments).env_remove(EndMarker::VARIABLE).process_group(0);
    let child = start(command).with_context(|| format!("cannot start {}", name.display()))?;
    let child = pid(child.id()).context("the child has no id")?;

    let (report, exited) = oneshot::channel();
    let mut all_gone = tokio::task::spawn_blocking(move || reap(child, report));
    let code = tokio::select! {
        code = exited => code.ok(),
        _ = dismissed.recv() => None,
        () = platform::orphaned(|| getppid() != pid(parent)) => None,
    };
    let mut patience = Duration::ZERO;
    if code.is_none() {
        let _ = kill_process_group(child, Signal::TERM);
        patience = GRACE;
    }
    for _ in 0..SWEEPS {
        let is_over = timeout(patience, &mut all_gone).await.is_ok();
        let _ = kill_process_group(child, Signal::KILL);
        if is_over {
            break;
        }
        platform::adopted().for_each(|stray| _ = kill_process(stray, Signal::KILL));
        patience = SWEEP_PAUSE;
    }
    Ok(code.unwrap_or(code_of_signal(Signal::TERM.as_raw())))
}

/// Returns once no child is left, adopted ones included.
fn reap(child: Pid, report: oneshot::Sender<u8>) {
    let mut report = Some(report);
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) => {
                let code = status.terminating_signal().map(code_of_signal);
                let code = code.or(status.exit_status().map(|code| code as u8));
                if let Some(report) = report.take_if(|_| pid == child) {
                    let _ = report.send(code.unwrap_or(1));
                }
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}

fn code_of_signal(signal: i32) -> u8 {
    (128 + signal) as u8
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

#[cfg(target_os = "linux")]
mod platform {
    use rustix::process::{Pid, Signal, getpid, set_child_subreaper, set_parent_process_death_signal};

    pub fn prepare() -> rustix::io::Result<()> {
        rustix::thread::set_name(c"supervisor")?;
        set_child_subreaper(Some(getpid()))?;
        set_parent_process_death_signal(Some(Signal::TERM))
    }

    /// From here on, the kernel signals the parent's death.
    pub async fn orphaned(is_orphan: impl Fn() -> bool) {
        if !is_orphan() {
            std::future::pending().await
        }
    }

    /// Daemons too, since they fall to this process when their own parent ends.
    pub fn adopted() -> impl Iterator<Item = Pid> {
        let own = std::process::id().to_string();
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let parent = stat.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(2)?;
            super::pid(id).filter(|_| parent == own.as_bytes())
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn prepare() -> rustix::io::Result<()> {
        Ok(())
    }

    pub async fn orphaned(is_orphan: impl Fn() -> bool) {
        while !is_orphan() {
            tokio::time::sleep(super::GRACE).await;
        }
    }

    /// Only the process group is known here.
    pub fn adopted() -> impl Iterator<Item = super::Pid> {
        std::iter::empty()
    }
}
