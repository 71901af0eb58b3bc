//! `og -p`: one turn, with nobody there to ask.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use tokio::io::AsyncReadExt;

use super::printer::Printer;
use super::{Exit, Project, misuse, out, tty};
use crate::agent::{Audience, MAX_PROMPT_BYTES, Options};
use crate::cli::TurnArgs;
use crate::config::{Overrides, Review};
use crate::event::{Command, Ending, Event, NoticeKind};
use crate::message::Prompt;
use crate::text;

pub async fn run(argument: &str, args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let mut interrupts = tty::Interrupts::listen()?;
    let prompt = tokio::select! {
        prompt = read_prompt(argument, !args.stdin.is_empty()) => prompt?,
        _ = interrupts.next() => return Ok(Exit::Interrupted),
    };
    if prompt.is_empty() {
        return Ok(misuse("the prompt is empty. Give it after -p, or on stdin."));
    }
    let (review, audience) =
        if args.diff { (Review::Turn, Audience::Patch) } else { (Review::Step, Audience::Nobody) };
    let project = Project::here(&overrides)?;
    project.warn();
    let (agent, mut events) =
        project.start(project.to_resume(args)?.as_deref(), Options { overrides, review, audience })?;
    agent.send(Command::Prompt(Prompt::new(prompt)))?;

    let mut printer = Printer::default();
    printer.answer_on_stderr = args.diff;
    let (mut stdout_failure, mut without_turn) = (None, Ending::Done);
    // A command such as /undo is answered without a turn.
    if !agent.is_busy() {
        agent.settled().await;
    }
    let ending = loop {
        if !agent.is_busy() && events.is_empty() {
            break without_turn;
        }
        let event = tokio::select! {
            event = events.recv() => event.context("the turn never ended")?,
            _ = interrupts.next() => {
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
        if let Event::Notice { kind: NoticeKind::Error, .. } = event {
            without_turn = Ending::Failed;
        }
        if let Event::TurnEnded { reason, error } = event {
            error.iter().filter(|_| args.json).for_each(|error| out::status(&format!("Error: {error}")));
            break reason;
        }
    };
    if args.diff {
        let folder = project.workspace.folder_in_repository();
        let patch: String = agent.pending_changes().iter().map(|change| change.patch(&folder)).collect();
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

async fn read_prompt(argument: &str, wants_stdin: bool) -> Result<String> {
    let argument = if argument == "-" { "" } else { argument };
    if !wants_stdin && !argument.is_empty() {
        if tty::stdin_is_piped() {
            out::status("Note: stdin was not read. To add it to the prompt, end the command with -");
        }
        return Ok(argument.trim().to_owned());
    }
    let mut piped = Vec::new();
    let mut stdin = tokio::io::stdin().take(2 * MAX_PROMPT_BYTES as u64);
    stdin.read_to_end(&mut piped).await.context("cannot read the prompt from stdin")?;
    Ok(format!("{argument}\n\n{}", text::without_bom(&String::from_utf8_lossy(&piped))).trim().to_owned())
}
