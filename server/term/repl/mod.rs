//! `og` with no prompt: a conversation at the terminal.

mod input;
mod review;
mod slash;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::input::Input;
use self::slash::Next;
use super::printer::Printer;
use super::tty::Interrupts;
use super::{Exit, Project, fail, out};
use crate::agent::{Agent, Audience, Events, Options};
use crate::cli::TurnArgs;
use crate::config::{Overrides, Review};
use crate::event::{Command, Event, NoticeKind};
use crate::message::Prompt;

const TICK: Duration = Duration::from_millis(100);
/// How much of a resumed conversation is shown again.
const REPLAYED_EVENTS: usize = 40;

struct Repl {
    project: Project,
    overrides: Overrides,
    agent: Arc<Agent>,
    events: Events,
    input: Input,
    printer: Printer,
    /// The user answered "always" to an edit. It lasts until og ends.
    accepts_all_edits: bool,
}

pub async fn run(args: &TurnArgs, overrides: Overrides) -> Result<Exit> {
    let project = Project::here(&overrides)?;
    project.warn();
    let input = Input::new(
        project.config.dirs.project_state(project.workspace.root()).join("history"),
        slash::completer(&project),
    )?;
    let (agent, events) = project.start(project.to_resume(args)?.as_deref(), options(&overrides, &input))?;
    let mut repl = Repl {
        project,
        overrides,
        agent,
        events,
        input,
        printer: Printer::default(),
        accepts_all_edits: false,
    };
    repl.greet()?;
    let mut interrupts = Interrupts::listen()?;
    loop {
        let line = tokio::select! {
            line = repl.input.prompt() => line?,
            _ = interrupts.next() => return Ok(Exit::Interrupted),
        };
        let Some(line) = line.as_deref().map(str::trim) else { return Ok(Exit::Done) };
        let next = tokio::select! {
            next = repl.slash(line) => next,
            _ = interrupts.next() => continue,
        };
        let sent = match next {
            Ok(Next::Quit) => return Ok(Exit::Done),
            Ok(Next::Send) if !line.is_empty() => repl.agent.send(Command::Prompt(Prompt::new(line))),
            other => other.map(drop),
        };
        if let Err(error) = sent {
            fail(&error);
        }
        if repl.follow(&mut interrupts).await? {
            return Ok(Exit::Interrupted);
        }
    }
}

fn options(overrides: &Overrides, input: &Input) -> Options {
    let audience = if input.is_interactive() { Audience::User } else { Audience::Nobody };
    Options { overrides: overrides.clone(), review: Review::Step, audience }
}

impl Repl {
    fn switch(&mut self, resume: Option<&str>) -> Result<()> {
        if resume != Some(self.agent.id()) {
            (self.agent, self.events) = self.project.start(resume, options(&self.overrides, &self.input))?;
        }
        self.greet()
    }

    fn greet(&mut self) -> Result<()> {
        let replay = if self.input.is_interactive() { self.agent.replay() } else { Vec::new() };
        for event in &replay[replay.len().saturating_sub(REPLAYED_EVENTS)..] {
            if let Event::Notice { kind: NoticeKind::Prompt, text } = event {
                self.printer.end_line()?;
                out::print(&format!("og> {text}\n"))?;
            }
            self.printer.print(event)?;
        }
        self.printer.end_line()?;
        out::status(&format!("session: {}", self.agent.id()));
        Ok(())
    }

    /// Shows events and asks about approvals until the agent rests. Gives whether og is to end.
    async fn follow(&mut self, interrupts: &mut Interrupts) -> Result<bool> {
        let (started, mut may_spin) = (Instant::now(), true);
        let (mut may_ask, mut is_terminated) = (self.agent.is_busy() && self.input.is_interactive(), false);
        loop {
            self.agent.settled().await;
            while let Ok(event) = self.events.try_recv() {
                self.printer.print(&event)?;
            }
            if let Some(approval) = self.agent.approvals().first().filter(|_| may_ask) {
                self.printer.end_line()?;
                let before = approval.clone();
                may_ask = self.review(approval).await?;
                self.agent.settled().await;
                // An edit that cannot be written would be accepted for ever.
                self.accepts_all_edits &= self.agent.approvals().first() != Some(&before);
                if !may_ask {
                    self.agent.send(Command::Cancel)?;
                }
                continue;
            }
            if !self.agent.is_busy() {
                return Ok(is_terminated);
            }
            tokio::select! {
                Some(event) = self.events.recv() => {
                                        self.printer.print(&event)?;
                }
                is_final = interrupts.next() => {
                    (may_ask, is_terminated) = (false, is_final);
                    self.agent.send(Command::Cancel)?;
                }
                () = tokio::time::sleep(TICK), if may_spin => {
                    // The spinner would wipe out what the user is typing.
                    may_spin = !self.input.has_typing();
                    if may_spin {
                        self.printer.spin(started.elapsed());
                    }
                }
            }
        }
    }
}
