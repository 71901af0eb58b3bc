//! `og` with no prompt: a conversation at the terminal.

mod input;
mod review;
mod slash;
mod typed_ahead;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::MissedTickBehavior;

use self::input::Input;
use self::slash::Next;
use super::printer::Printer;
use super::tty::Interrupts;
use super::{Exit, TermProject, fail, login, out, style};
use crate::cli::TurnArgs;
use crate::config::{Config, Dirs, Review};
use crate::message::Image;
use crate::protocol::{
    Approval, ConversationId, ConversationView, Event, Interactivity, NoticeKind, PromptInput, Request,
    Settings, Update,
};
use crate::setup;

const TICK: Duration = Duration::from_millis(50);
/// How much of a resumed conversation is shown again.
const REPLAYED_EVENTS: usize = 40;

struct Repl<'a> {
    project: &'a mut TermProject,
    conversation: ConversationId,
    input: Input,
    printer: Printer,
    /// The user answered "always" to an edit. It lasts until og ends.
    accepts_later_edits: bool,
}

pub async fn run(mut images: Vec<Image>, args: &TurnArgs, project: &mut TermProject) -> Result<Exit> {
    project.check_config().await?;
    if io::stdin().is_terminal() {
        let config = Config::load(project.handle.root(), &project.overrides)?;
        if setup::login::is_needed(&config).await {
            out::print("og has no model yet.\n")?;
            login::guide(&config).await?;
        }
    }
    let history = Dirs::find()?.project_state(project.handle.root()).join("history");
    let input = Input::new(history, slash::completer(project))?;
    let conversation =
        project.handle.open(project.to_resume(args).await?, settings(project, &input), false).await?;
    let mut repl =
        Repl { project, conversation, input, printer: Printer::default(), accepts_later_edits: false };
    repl.greet().await?;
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
        let wants_review = matches!(next, Ok(Next::Review));
        let sent = match next {
            Ok(Next::Quit) => return Ok(Exit::Done),
            Ok(Next::Send) if !line.is_empty() => {
                let input = PromptInput { images: std::mem::take(&mut images), ..PromptInput::new(line) };
                repl.project.handle.prompt(&repl.conversation, input).await
            }
            other => other.map(drop),
        };
        if let Err(error) = sent {
            fail(&error);
        }
        if repl.follow(&mut interrupts, wants_review).await? {
            return Ok(Exit::Interrupted);
        }
    }
}

fn settings(project: &TermProject, input: &Input) -> Settings {
    let interactivity = if input.is_interactive() { Interactivity::Dialog } else { Interactivity::Nobody };
    Settings { prefers_drafts: true, ..Settings::new(project.overrides.clone(), Review::Step, interactivity) }
}

impl Repl<'_> {
    /// Goes on to a saved conversation, or else to a new one.
    async fn switch(&mut self, saved: Option<ConversationId>) -> Result<()> {
        if saved.as_ref() != Some(&self.conversation) {
            let settings = Settings {
                accepts_later_edits: self.accepts_later_edits,
                ..settings(self.project, &self.input)
            };
            let opened = self.project.handle.open(saved, settings, false).await?;
            self.project.handle.notify(Request::Leave(std::mem::replace(&mut self.conversation, opened)));
        }
        self.greet().await
    }

    async fn greet(&mut self) -> Result<()> {
        let ConversationView { transcript, model, .. } = self.project.handle.view(&self.conversation).await?;
        self.project.overrides.model = model;
        if self.input.is_interactive() {
            for event in &transcript[transcript.len().saturating_sub(REPLAYED_EVENTS)..] {
                if let Event::Notice { kind: NoticeKind::Prompt, text } = event {
                    self.printer.end_line()?;
                    out::print(&format!("og> {text}\n"))?;
                }
                self.printer.print(event)?;
            }
        }
        self.printer.end_line()?;
        for approval in self.project.handle.status(&self.conversation).await?.approvals {
            out::status(&format!("Pending: {}. /proposal reviews them.", approval.summary()));
        }
        out::status(&format!("session: {}", self.conversation));
        Ok(())
    }

    /// Shows events and asks about approvals until the conversation is idle. Gives whether og is to end.
    async fn follow(&mut self, interrupts: &mut Interrupts, wants_review: bool) -> Result<bool> {
        let started = Instant::now();
        let mut ticks = tokio::time::interval_at((started + TICK).into(), TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut has_run_turn = false;
        let mut has_worked_in_place = false;
        let mut is_cancelled = false;
        let mut is_terminated = false;
        self.project.request_pause(&self.conversation);
        loop {
            let update = tokio::select! {
                update = self.project.next_update() => update?,
                is_final = interrupts.next() => {
                    is_cancelled = true;
                    is_terminated = is_final;
                    self.project.cancel(&self.conversation);
                    continue;
                }
                _ = ticks.tick(), if has_run_turn => {
                    out::styled_status(&self.input.take_keys());
                    // The spinner would wipe out what the user is typing.
                    if !self.input.has_typing() {
                        self.printer.spin(started.elapsed());
                    }
                    continue;
                }
            };
            match update {
                Update::Event(envelope) => {
                    has_run_turn |= matches!(envelope.event, Event::TurnStarted { .. });
                    has_worked_in_place |= matches!(envelope.event, Event::WorkedInPlace);
                    self.printer.print(&envelope.event)?;
                }
                Update::AppliedUnasked(_, files) => {
                    self.printer.end_line()?;
                    for file in files {
                        out::data(&style::diff(&file.patch))?;
                    }
                }
                Update::Paused(_, status) => {
                    self.printer.end_line()?;
                    let may_ask = !is_cancelled && self.input.is_interactive();
                    let is_due = |approval: &&Approval| has_run_turn || wants_review || !approval.is_edits();
                    match status.next_question().filter(is_due) {
                        Some(approval) if may_ask => is_cancelled = !self.review(approval, &status).await?,
                        _ if status.is_running => is_cancelled = true,
                        _ if std::mem::take(&mut has_worked_in_place) && !is_terminated => {
                            self.review_applied().await?
                        }
                        _ => return Ok(is_terminated),
                    }
                    if is_cancelled {
                        self.project.cancel(&self.conversation);
                    }
                    self.project.request_pause(&self.conversation);
                }
                Update::Opened(_) | Update::UndoEnded { .. } | Update::Editor { .. } => {}
            }
        }
    }
}
