//! `og -p`: one turn, with nobody there to ask.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context, Result};

use super::{Exit, Project, misuse, out};
use crate::agent::{Audience, MAX_PROMPT_BYTES, Options};
use crate::cli::TurnArgs;
use crate::config::{Overrides, Review};
use crate::event::{Command, Ending, Event, NoticeKind};
use crate::message::Prompt;
use crate::review::FileChange;
use crate::text;

pub async fn run(argument: &str, args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let mut interrupts = platform::Interrupts::listen()?;
    let (argument, wants_stdin) = (argument.to_owned(), args.stdin.is_some());
    let prompt = tokio::select! {
        prompt = tokio::task::spawn_blocking(move || read_prompt(&argument, wants_stdin)) => prompt??,
        () = interrupts.next() => return Ok(Exit::Interrupted),
    };
    if prompt.is_empty() {
        return Ok(misuse("the prompt is empty. Give it after -p, or on stdin."));
    }
    let (review, audience) =
        if args.diff { (Review::Turn, Audience::Patch) } else { (Review::Step, Audience::Nobody) };
    let (agent, mut events) =
        Project::here(&overrides)?.start(args, Options { overrides, review, audience })?;
    agent.send(Command::Prompt(Prompt::new(prompt)))?;

    let mut printer = Printer { answer_on_stderr: args.diff, is_mid_line: false, usage: None };
    let mut stdout_failure = None;
    let ending = loop {
        let event = tokio::select! {
            event = events.recv() => event.context("the turn never ended")?,
            () = interrupts.next() => {
                agent.send(Command::Cancel)?;
                continue;
            }
        };
        let printed = if args.json {
            out::data(&format!("{}\n", event.to_json(agent.id())))
        } else {
            printer.print(&event)
        };
        if let Err(error) = printed {
            stdout_failure = Some(error);
            agent.send(Command::Cancel)?;
        }
        if let Event::TurnEnded { reason, error } = event {
            error.iter().for_each(|error| out::status(&format!("Error: {error}")));
            break reason;
        }
    };
    if args.diff {
        let patch: String = agent.pending_changes().iter().map(FileChange::patch).collect();
        if io::stdout().is_terminal() { out::print(&patch) } else { out::data(&patch) }?;
    }
    out::status(&format!("session: {}", agent.id()));
    Ok(match ending {
        _ if stdout_failure.is_some() => Exit::Failed,
        Ending::Done => Exit::Done,
        Ending::Cancelled => Exit::Interrupted,
        Ending::Failed | Ending::StepLimit | Ending::Repeated => Exit::Failed,
    })
}

fn read_prompt(argument: &str, wants_stdin: bool) -> Result<String> {
    let argument = if argument == "-" { "" } else { argument };
    if !wants_stdin && !argument.is_empty() {
        if platform::stdin_is_piped() {
            out::status("Note: stdin was not read. To add it to the prompt, end the command with -");
        }
        return Ok(argument.trim().to_owned());
    }
    let mut piped = Vec::new();
    io::stdin()
        .take(2 * MAX_PROMPT_BYTES as u64)
        .read_to_end(&mut piped)
        .context("cannot read the prompt from stdin")?;
    Ok(format!("{argument}\n\n{}", text::without_bom(&String::from_utf8_lossy(&piped))).trim().to_owned())
}

struct Printer {
    answer_on_stderr: bool,
    is_mid_line: bool,
    usage: Option<String>,
}

impl Printer {
    fn print(&mut self, event: &Event) -> io::Result<()> {
        let line = match event {
            Event::Text { text } => return self.answer(text),
            Event::ToolStarted { summary, .. } => Some(format!("── {summary}")),
            Event::ToolFinished { .. } => event.failure_line().map(|cause| format!("   {cause}")),
            Event::Notice { kind: NoticeKind::Review | NoticeKind::Info, text } => Some(text.clone()),
            Event::Notice { kind: NoticeKind::Warning, text } => Some(format!("Warning: {text}")),
            Event::Notice { kind: NoticeKind::Error, text } => Some(format!("Error: {text}")),
            Event::Usage { .. } => {
                self.usage = event.usage_line();
                None
            }
            Event::TurnEnded { .. } => self.usage.take(),
            _ => return Ok(()),
        };
        if self.is_mid_line {
            self.answer("\n")?;
        }
        line.iter().for_each(|line| out::status(line));
        Ok(())
    }

    fn answer(&mut self, text: &str) -> io::Result<()> {
        self.is_mid_line = !text.ends_with('\n');
        if self.answer_on_stderr {
            io::stderr().write_all(text::printable(text).as_bytes())
        } else {
            out::print(text)
        }
    }
}

#[cfg(unix)]
mod platform {
    use rustix::fs::FileType;
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub struct Interrupts(Signal, Signal);

    impl Interrupts {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
        }

        pub async fn next(&mut self) {
            tokio::select! {
                _ = self.0.recv() => {}
                _ = self.1.recv() => {}
            }
        }
    }

    /// Neither a terminal nor `/dev/null`.
    pub fn stdin_is_piped() -> bool {
        rustix::fs::fstat(std::io::stdin())
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) != FileType::CharacterDevice)
    }
}

#[cfg(not(unix))]
mod platform {
    pub struct Interrupts;

    impl Interrupts {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn next(&mut self) {
            let _ = tokio::signal::ctrl_c().await;
        }
    }

    pub fn stdin_is_piped() -> bool {
        !std::io::IsTerminal::is_terminal(&std::io::stdin())
    }
}
