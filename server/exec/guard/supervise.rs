//! The guard's own side: it starts the command confined, and watches what the draft uses.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::process::{Signal, getpid, kill_process};

use super::GuardTerms;
use super::processes::{DraftProcesses, WATCH_INTERVAL};
use crate::child;
use crate::exec::limits::Watchdog;

/// The user's editor comes first.
const NICENESS: i32 = 5;

pub async fn supervise(parent: u32, program: &[OsString]) -> Result<u8> {
    let file = std::env::var_os(GuardTerms::VARIABLE).context("the guard has no terms")?;
    let terms: GuardTerms = serde_json::from_slice(&fs::read(&file)?)?;
    fs::remove_file(file)?;
    let own_file = terms.notes.guards().join(std::process::id().to_string());
    let lock = File::create(&own_file)?;
    lock.lock()?;
    rustix::process::nice(NICENESS)?;
    let start = |mut command: Command| {
        command.env_remove(GuardTerms::VARIABLE);
        let watchdog = Watchdog::new(terms.limits, &terms.notes.own)?;
        let child = start_confined(command, &terms)?;
        std::thread::Builder::new().spawn(move || watch(&watchdog, &terms))?;
        Ok(child)
    };
    let code = child::supervise_with(parent, program, start).await;
    fs::remove_file(own_file).ok();
    code
}

fn watch(watchdog: &Watchdog, terms: &GuardTerms) {
    let mut processes = DraftProcesses::new(terms.notes.clone());
    while !terms.notes.is_stopped() {
        std::thread::sleep(WATCH_INTERVAL);
        if let Some(resource) = watchdog.exceeded(&processes.usage()) {
            // If even this cannot be written, the command still ends.
            fs::write(terms.notes.stop_file(), serde_json::to_vec(&resource).unwrap_or_default()).ok();
            break;
        }
    }
    kill_process(getpid(), Signal::TERM).ok();
}

#[cfg(target_os = "linux")]
fn start_confined(command: Command, terms: &GuardTerms) -> Result<Child> {
    super::linux::start(command, terms)
}

#[cfg(not(target_os = "linux"))]
fn start_confined(command: Command, terms: &GuardTerms) -> Result<Child> {
    use std::os::unix::process::CommandExt;

    use crate::exec::sandbox::seatbelt;

    let closed_ports = DraftProcesses::new(terms.notes.clone()).ports_of_others()?;
    let mut confined = Command::new(seatbelt::PROGRAM);
    confined.args(seatbelt::draft_arguments(terms, &closed_ports)).arg("--");
    confined.arg(command.get_program()).args(command.get_args());
    Ok(confined.env_remove(GuardTerms::VARIABLE).process_group(0).spawn()?)
}
