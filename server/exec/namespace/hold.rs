//! The holders' own side: they make their namespaces, and answer og until their input ends.

use std::io::{self, BufRead, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, WaitOptions};
use rustix::thread::UnshareFlags;

use super::mounts::Mounts;
use super::{Failure, Reply, Request, linux};
use crate::exec::limits::{Resource, Usage, Watchdog, process_ids};
use crate::exec::probe::{is_out_of_space, is_shortage};
use crate::exec::sandbox::TMP;

const WATCH_INTERVAL: Duration = Duration::from_millis(40);
/// A command has this long to appear after og has announced it.
const START_LIMIT: Duration = Duration::from_secs(5);

/// Looks at the draft's processes from inside it.
struct Watch {
    watchdog: Watchdog,
    started: Instant,
    is_empty: bool,
}

impl Watch {
    fn look(&mut self) -> Option<Resource> {
        let mut ids = process_ids();
        ids.retain(|id| *id != 1);
        let was_empty = std::mem::replace(&mut self.is_empty, ids.is_empty());
        // With no command running, the space was taken by someone else.
        if was_empty && self.is_empty && self.started.elapsed() > Duration::from_secs(1) {
            return None;
        }
        self.watchdog.exceeded(&Usage::of_processes(&ids))
    }

    fn is_over(&self) -> bool {
        self.is_empty && self.started.elapsed() > START_LIMIT
    }
}

pub fn hold_network() -> Result<u8> {
    // A new session does not hear the Ctrl+C that cancels a turn.
    process::setsid()?;
    next_request()?;
    let made = linux::enter_new(UnshareFlags::NEWNET);
    reply(made.context(Failure::Forbidden("make a user namespace".into())))?;
    while next_request()?.is_some() {}
    Ok(0)
}

pub fn hold_draft() -> Result<u8> {
    process::setsid()?;
    let Some(Request::MakeDraft { network, view }) = next_request()? else {
        bail!("there is no draft to make")
    };
    let entered = linux::enter_those_of(&[(network, "user"), (network, "net")])
        .and_then(|()| linux::enter_new(UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC));
    if entered.is_err() {
        reply(entered.context(Failure::Forbidden("make a mount namespace".into())))?;
        return Ok(1);
    }
    // The child is process 1 of the draft. When it ends, the kernel ends all the others.
    if let Some(first) = linux::fork()? {
        let status = process::waitpid(Some(first), WaitOptions::empty())?;
        return Ok(status.map_or(1, |(_, status)| linux::exit_code(status)));
    }
    let mut mounts = match Mounts::make(&view) {
        Ok(mounts) => mounts,
        Err(error) => return reply(Err(error)).map(|()| 1),
    };
    reply(Ok(()))?;
    serve(&mut mounts)
}

fn serve(mounts: &mut Mounts) -> Result<u8> {
    let mut watch: Option<Watch> = None;
    loop {
        // A process whose supervisor was killed falls to this one.
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        if let Some(exhausted) = watch.as_mut().and_then(Watch::look) {
            return Ok(exhausted as u8);
        }
        watch.take_if(|watch| watch.is_over());
        let patience = if watch.is_some() { Some(Timespec::try_from(WATCH_INTERVAL)?) } else { None };
        if poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], patience.as_ref())? == 0 {
            continue;
        }
        match next_request()? {
            None => return Ok(0),
            Some(Request::Ping) => reply(Ok(()))?,
            Some(Request::Refresh(covers)) => reply(mounts.refresh(covers))?,
            Some(Request::Watch(limits)) => {
                // The draft's `/tmp` is on the same disk as its layers.
                let watchdog = Watchdog::new(limits, TMP.as_ref());
                let start = |watchdog| Watch { watchdog, started: Instant::now(), is_empty: true };
                reply(watchdog.map(|watchdog| watch = Some(start(watchdog))))?;
            }
            Some(Request::MakeNetwork | Request::MakeDraft { .. }) => bail!("the draft is made already"),
        }
    }
}

/// og waits for each reply, so no second line is ever left in the buffer.
fn next_request() -> Result<Option<Request>> {
    let mut line = String::new();
    if io::stdin().lock().read_line(&mut line)? == 0 {
        return Ok(None);
    }
    Ok(Some(serde_json::from_str(&line)?))
}

fn reply(result: Result<()>) -> Result<()> {
    let reply: Reply = result.map_err(|error| match error.downcast_ref() {
        // A limit of no namespaces at all is reported as a lack of space.
        Some(Failure::Forbidden(what)) if !is_shortage(&error) || is_out_of_space(&error) => {
            Failure::Forbidden(format!("{what}: {}", error.root_cause()))
        }
        _ if is_shortage(&error) => Failure::Passing(format!("{error:#}")),
        _ => Failure::Other(format!("{error:#}")),
    });
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&reply)?)?)
}
