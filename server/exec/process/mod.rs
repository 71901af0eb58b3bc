//! A running command, which cannot wait for a terminal, flood memory or outlive its handle.

mod capture;
mod screen;

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};
use tokio::sync::{Mutex, oneshot, watch};
use tokio_util::sync::CancellationToken;

use self::capture::Capture;
use super::draft::PathMap;
use super::toolchains;
use crate::child::Child;
use crate::config::{Config, dirs};
use crate::shell::{ProgramRun, Script};
use crate::sync::Lock;

/// How long to keep reading once the shell has gone. A daemon may hold the pipe for ever.
const DRAIN: Duration = Duration::from_millis(200);
/// How often the user is sent new output.
const LIVE_INTERVAL: Duration = Duration::from_millis(50);
const END_LIMIT: Duration = Duration::from_secs(2);
/// How long a job may take to make room for its input.
const INPUT_LIMIT: Duration = Duration::from_secs(2);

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
const NO_SHELL: &str = "there is no shell. The user must install Git for Windows, which has one";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    Signalled,
    TimedOut(Duration),
    Stopped,
}

impl Exit {
    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }
}

/// Dropping it ends the command, with all that it started.
pub struct Process {
    pub id: Option<u32>,
    capture: Arc<Lock<Capture>>,
    /// Set once the command has ended and all of its output is in.
    exit: watch::Receiver<Option<Exit>>,
    stop: CancellationToken,
    input: Mutex<Option<ChildStdin>>,
    /// The keys to models, which a command outside the sandbox could print.
    keys: Vec<String>,
    paths: PathMap,
}

impl Process {
    /// `command` must end in [`shell_program`].
    pub fn start(mut command: Command, script: &Script, config: &Config, paths: PathMap) -> io::Result<Self> {
        let (mut reader, writer) = io::pipe()?;
        config.environment.impose_on(command.as_std_mut());
        for (name, value) in toolchains::variables(config, &script.source) {
            match value.to_str().filter(|_| name == "PATH") {
                Some(folders) => command.env(name, &*paths.to_draft(folders)),
                None => command.env(name, value),
            };
        }
        command.envs(&config.variables);
        for (name, value) in &script.variables {
            command.env(name, &*paths.to_draft(value));
        }
        for name in config.key_variables() {
            command.env_remove(name);
        }
        // Over SSH, some builds of bash read ~/.bashrc even for a script.
        if shell_program(config).ends_with("bash") {
            command.arg("--norc");
        }
        command
            .arg("-c")
            .arg(paths.script(script.reporting.as_ref().unwrap_or(&script.source)))
            .envs(NO_PROMPTS);
        command.stdin(if script.is_background || script.input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        });
        command.stdout(writer.try_clone()?).stderr(writer);
        let mut child = Child::spawn(command).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if cfg!(windows) => io::Error::other(NO_SHELL),
            _ => error,
        })?;

        if let Some(input) = &script.input
            && let Some(mut stdin) = child.stdin.take()
        {
            let input = paths.to_draft(input).into_owned();
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
        }

        let capture = Arc::new(Lock::new(Capture::default()));
        let (at_end, drained) = oneshot::channel::<()>();
        let sink = Arc::clone(&capture);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let (Ok(length @ 1..), false) = (reader.read(&mut buffer), at_end.is_closed()) {
                sink.lock().push(&buffer[..length]);
            }
        })?;

        let (report, exit) = watch::channel(None);
        let stop = CancellationToken::new();
        let input = Mutex::new(child.stdin.take());
        let process = Self {
            id: child.id(),
            capture: Arc::clone(&capture),
            exit,
            stop: stop.clone(),
            input,
            keys: config.keys(),
            paths,
        };
        let usual_limit = if script.is_background { Duration::MAX } else { config.bash_timeout };
        let limit = script.timeout.unwrap_or(usual_limit);
        tokio::spawn(async move {
            let exit = tokio::select! {
                status = child.wait() => status.ok().and_then(|status| status.code()).map_or(Exit::Signalled, Exit::Code),
                () = tokio::time::sleep(limit) => Exit::TimedOut(limit),
                () = stop.cancelled() => Exit::Stopped,
            };
            child.end();
            tokio::time::timeout(END_LIMIT, child.wait()).await.ok();
            tokio::time::timeout(DRAIN, drained).await.ok();
            capture.lock().end();
            report.send_replace(Some(exit));
        });
        Ok(process)
    }

    pub fn exit(&self) -> Option<Exit> {
        *self.exit.borrow()
    }

    /// Returns at once.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub async fn wait(&self) -> Exit {
        let mut exit = self.exit.clone();
        exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).unwrap_or(Exit::Stopped)
    }

    /// Waits for the end, and gives `on_output` the output as it comes.
    pub async fn follow(&self, mut on_output: impl FnMut(String)) -> Exit {
        let mut held = String::new();
        loop {
            let exit = tokio::time::timeout(LIVE_INTERVAL, self.wait()).await;
            let mut news = std::mem::take(&mut held) + &self.capture.lock().take_live();
            for key in &self.keys {
                news = news.replace(key, "[secret withheld]");
            }
            news = self.paths.to_real(&news).into_owned();
            // The rest of a key or a path may come with the next piece.
            let wholes = self
                .keys
                .iter()
                .map(String::as_str)
                .chain(self.paths.backwards().into_iter().map(|(own, _)| own));
            let starts = wholes.flat_map(|whole| whole.char_indices().map(|(end, _)| &whole[..end]));
            if let Some(length) = starts.filter(|start| news.ends_with(start)).map(str::len).max()
                && exit.is_err()
            {
                held = news.split_off(news.len() - length);
            }
            if !news.is_empty() {
                on_output(news);
            }
            if let Ok(exit) = exit {
                return exit;
            }
        }
    }

    /// Both streams, merged, since the last call.
    pub fn take_output(&self) -> String {
        self.paths.to_real(&self.capture.lock().take()).into_owned()
    }

    /// The same once it has ended, with the programs that have reported.
    pub fn take_all(&self) -> (String, Vec<ProgramRun>) {
        let (output, mut programs) = self.capture.lock().take_all();
        for program in &mut programs {
            program.output = self.paths.to_real(&program.output).into_owned();
        }
        (self.paths.to_real(&output).into_owned(), programs)
    }

    pub async fn send(&self, text: &str) -> io::Result<()> {
        let mut input = self.input.lock().await;
        let input = input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        tokio::time::timeout(INPUT_LIMIT, input.write_all(text.as_bytes())).await?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// What a terminal would have shown of this output.
pub fn as_shown(mut output: impl Read) -> String {
    let mut capture = Capture::default();
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = output.read(&mut buffer) {
        capture.push(&buffer[..length]);
    }
    capture.end();
    capture.take()
}

/// Models write for bash, so it is used where it exists.
pub fn shell_program(config: &Config) -> PathBuf {
    let bash = if cfg!(windows) {
        // The `bash` on PATH may start WSL, and Git's installer puts only git.exe there.
        let git = dirs::trusted_program("git", &config.root).unwrap_or_default();
        git.ancestors()
            .map(|folder| folder.join("bin/bash.exe"))
            .find(|bash| bash.is_absolute() && bash.is_file())
    } else {
        dirs::trusted_program("bash", &config.root)
    };
    bash.unwrap_or_else(|| "sh".into())
}
