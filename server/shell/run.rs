//! Runs a command so that it cannot wait for input, flood memory or outlive its call.

use std::io::{self, Read};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use crate::config::Config;
use crate::sync::Lock;

/// How long to keep reading once the shell has gone. A daemon may hold the pipe for ever.
const DRAIN: Duration = Duration::from_millis(200);

/// Nobody is there to answer an editor, a pager or a password prompt.
const NO_PROMPTS: [(&str, &str); 12] = [
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

#[derive(Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    Signalled,
    TimedOut,
    Cancelled,
}

/// Gives how it ended and its output, both streams merged.
pub async fn run(script: &str, config: &Config, cancel: &CancellationToken) -> io::Result<(Exit, String)> {
    let (mut reader, writer) = io::pipe()?;
    let mut command = platform::shell(script);
    config.key_variables().into_iter().for_each(|name| _ = command.env_remove(name));
    command
        .current_dir(&config.root)
        .envs(NO_PROMPTS)
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .kill_on_drop(true);
    let mut child = command.spawn()?;
    drop(command);
    let group = platform::Group::of(&mut child);

    let capture = Arc::new(Lock::new(Capture::default()));
    let (at_end, drained) = oneshot::channel::<()>();
    let sink = Arc::clone(&capture);
    std::thread::Builder::new().spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let (Ok(length @ 1..), false) = (reader.read(&mut buffer), at_end.is_closed()) {
            sink.lock().push(&buffer[..length]);
        }
    })?;

    let exit = tokio::select! {
        status = child.wait() => status?.code().map_or(Exit::Signalled, Exit::Code),
        () = tokio::time::sleep(config.bash_timeout) => Exit::TimedOut,
        () = cancel.cancelled() => Exit::Cancelled,
    };
    if matches!(exit, Exit::TimedOut | Exit::Cancelled) {
        // A moment to remove lock files and the like.
        group.ask_to_end();
        let _ = tokio::time::timeout(DRAIN, child.wait()).await;
    }
    drop(group);
    let _ = tokio::time::timeout(DRAIN, drained).await;
    let output = capture.lock().render();
    Ok((exit, output))
}

#[cfg(unix)]
mod platform {
    use rustix::process::{Pid, Signal, kill_process_group, setsid};
    use tokio::process::{Child, ChildStdin};

    use super::{Command, Stdio};

    /// Leaves a watcher on the pipe from og. When that closes, even because og was killed, the
    /// watcher ends the group. The command itself gets no stdin.
    const WATCHED: &str = r#"exec 3<&0 </dev/null
( (trap '' TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
exec sh -c "$1" 3<&-"#;

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", WATCHED, "sh", script]).stdin(Stdio::piped());
        // SAFETY: `setsid` is one async-signal-safe system call, and nothing here allocates.
        // A new session is a new process group too, and has no terminal to read from.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(setsid().map(drop)?));
        }
        command
    }

    /// Ends the command's process group when dropped.
    pub struct Group {
        leader: Option<Pid>,
        _lifeline: Option<ChildStdin>,
    }

    impl Group {
        pub fn of(child: &mut Child) -> Self {
            let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
            Self { leader, _lifeline: child.stdin.take() }
        }

        pub fn ask_to_end(&self) {
            self.signal(Signal::TERM);
        }

        fn signal(&self, signal: Signal) {
            if let Some(leader) = self.leader {
                let _ = kill_process_group(leader, signal);
            }
        }
    }

    impl Drop for Group {
        fn drop(&mut self) {
            self.signal(Signal::KILL);
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use tokio::process::Child;

    use super::{Command, Stdio};

    pub fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).stdin(Stdio::null());
        command
    }

    /// Without process groups, only the shell itself is ended.
    pub struct Group;

    impl Group {
        pub fn of(_: &mut Child) -> Self {
            Self
        }

        pub fn ask_to_end(&self) {}
    }
}
