//! Runs a command so that it cannot wait for input, flood memory or outlive its call.

use std::io::{self, Read};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::sandbox::Sandbox;
use crate::child::{self, Child, EndMarker};
use crate::config::Config;
use crate::sync::Lock;

/// How long to keep reading once the shell has gone. A daemon may hold the pipe for ever.
const DRAIN: Duration = Duration::from_millis(200);
const END_LIMIT: Duration = Duration::from_secs(2);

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
pub async fn run(
    script: &str,
    sandbox: Option<&Sandbox>,
    config: &Config,
    end_marker: Option<&EndMarker>,
    cancel: &CancellationToken,
) -> io::Result<(Exit, String)> {
    let (mut reader, writer) = io::pipe()?;
    let mut command = sandbox.map_or_else(|| child::command("sh"), |sandbox| sandbox.command("sh"))?;
    config.key_variables().into_iter().for_each(|name| _ = command.env_remove(name));
    command.args(["-c", script]).current_dir(&config.root).envs(NO_PROMPTS);
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    if let Some(marker) = end_marker {
        marker.attach(&mut command);
    }
    let mut child = Child::spawn(command)?;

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
    child.end();
    let _ = tokio::time::timeout(END_LIMIT, child.wait()).await;
    let _ = tokio::time::timeout(DRAIN, drained).await;
    let output = capture.lock().render();
    Ok((exit, output))
}
