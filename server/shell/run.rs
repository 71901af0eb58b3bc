//! Runs a command so that it cannot wait for input, flood memory or outlive its call.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::sandbox::Sandbox;
use crate::child::{self, Child, EndMarker};
use crate::config::{Config, dirs};
use crate::sync::Lock;

/// How long to keep reading once the shell has gone. A daemon may hold the pipe for ever.
const DRAIN: Duration = Duration::from_millis(200);
/// How often the user is sent new output.
const LIVE_INTERVAL: Duration = Duration::from_millis(50);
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

pub struct Script {
    pub source: String,
    /// In place of the config's.
    pub timeout: Option<Duration>,
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    Signalled,
    TimedOut(Duration),
    Cancelled,
}

/// Gives how it ended and its output, both streams merged. `on_output` gets the output as it comes.
pub async fn run(
    script: &Script,
    sandbox: Option<&Sandbox>,
    config: &Config,
    end_marker: Option<&EndMarker>,
    cancel: &CancellationToken,
    mut on_output: impl FnMut(String),
) -> io::Result<(Exit, String)> {
    let (mut reader, writer) = io::pipe()?;
    let (shell, flags) = shell(config);
    let mut command = match sandbox {
        Some(sandbox) => sandbox.command(shell)?,
        None => child::command(shell)?,
    };
    for name in config.key_variables() {
        command.env_remove(name);
    }
    command.args(flags).arg(&script.source).current_dir(&config.root).envs(NO_PROMPTS);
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

    let mut send_news = || {
        let news = capture.lock().take_live();
        if !news.is_empty() {
            on_output(news);
        }
    };
    let limit = script.timeout.unwrap_or(config.bash_timeout);
    let mut timeout = std::pin::pin!(tokio::time::sleep(limit));
    let exit = loop {
        tokio::select! {
            status = child.wait() => break status?.code().map_or(Exit::Signalled, Exit::Code),
            () = &mut timeout => break Exit::TimedOut(limit),
            () = cancel.cancelled() => break Exit::Cancelled,
            () = tokio::time::sleep(LIVE_INTERVAL) => send_news(),
        }
    };
    child.end();
    let _ = tokio::time::timeout(END_LIMIT, child.wait()).await;
    let _ = tokio::time::timeout(DRAIN, drained).await;
    capture.lock().end();
    send_news();
    let output = capture.lock().render();
    Ok((exit, output))
}

/// Models write for bash, so it is used where it exists. Gives the flags that come before the script.
fn shell(config: &Config) -> (PathBuf, &'static [&'static str]) {
    match dirs::trusted_program("bash", &config.root) {
        // Over SSH, some builds read ~/.bashrc even for a script. On Windows, `bash` may start WSL.
        Some(bash) if cfg!(unix) => (bash, &["--norc", "-c"]),
        _ => ("sh".into(), &["-c"]),
    }
}
