//! The REPL on a terminal. One loop takes keys and the project's updates, so the user can type at any time.

mod keys;
mod updates;

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::{Fuse, LocalBoxFuture};

use super::composer::Composer;
use super::history::History;
use super::keyboard::Keyboard;
use super::question::Question;
use super::session::{PROMPT, Session};
use super::status::StatusLines;
use super::text_box::TextBox;
use crate::config::{Config, Dirs};
use crate::message::Image;
use crate::protocol::{Attachment, ConversationId};
use crate::term::tty::Interrupts;
use crate::term::{Exit, TermProject, fail, out, style};
use crate::text;

struct Repl<'a> {
    session: Session<'a>,
    keyboard: Keyboard,
    composer: Composer,
    /// While it is open, keys go to its own box, and the composer keeps its text.
    question: Option<(Question, TextBox)>,
    status: StatusLines,
    /// What to ask about at the next pause, besides a command that waits.
    due: Due,
    /// The conversations for which a pause has been requested.
    awaited: BTreeSet<ConversationId>,
    /// Those that have worked since their last pause, which the user is to hear of.
    with_news: BTreeSet<ConversationId>,
    /// What was sent last, if it is on the screen already.
    echoed: Option<String>,
    /// They go with the next prompt.
    extras: Extras,
    /// These have been sent. They come back if the model never hears them.
    unheard: Extras,
    /// False unless the terminal has said so.
    has_focus: bool,
    may_attach: bool,
    exit: Option<Exit>,
}

#[derive(Default)]
struct Due {
    edits: bool,
    applied: bool,
    /// The user has asked for the question, though they have typed something else.
    is_wanted_now: bool,
}

/// What goes with a prompt besides its words.
#[derive(Default)]
struct Extras {
    images: Vec<Image>,
    attachments: Vec<Attachment>,
}

impl Extras {
    fn append(&mut self, other: &mut Self) {
        self.images.append(&mut other.images);
        self.attachments.append(&mut other.attachments);
    }
}

pub async fn run(session: Session<'_>, images: Vec<Image>, may_attach: bool) -> Result<Exit> {
    let history = History::load(Dirs::find()?.project_state(session.project.handle.root()).join("history"));
    let mut repl = Repl {
        session,
        keyboard: Keyboard::default(),
        composer: Composer::new(history),
        question: None,
        status: StatusLines::default(),
        due: Due::default(),
        awaited: BTreeSet::new(),
        with_news: BTreeSet::new(),
        echoed: None,
        extras: Extras { images, attachments: Vec::new() },
        unheard: Extras::default(),
        has_focus: false,
        may_attach,
        exit: None,
    };
    repl.keyboard.take_terminal()?;
    repl.follow_shown_conversation().await?;
    let exit = repl.run().await;
    repl.say_what_stays().await?;
    exit
}

impl Repl<'_> {
    async fn run(&mut self) -> Result<Exit> {
        let mut interrupts = Interrupts::listen()?;
        let mut default_model = default_model(self.session.project);
        loop {
            if let Some(exit) = self.exit {
                return Ok(exit);
            }
            self.ask_what_is_due().await?;
            if !self.keyboard.has_unread() && !self.session.project.has_updates() {
                self.draw()?;
            }
            let picker = self.composer.picker.as_mut().filter(|picker| picker.is_loading());
            let is_loading = picker.is_some();
            let done = tokio::select! {
                read = self.keyboard.wait() => {
                    read?;
                    self.take_keys(&mut interrupts).await
                }
                update = self.session.project.next_update() => match update {
                    Ok(update) => self.take_update(update).await,
                    Err(_) if self.session.project.is_attached => Ok(self.go_on_alone().await?),
                    Err(error) => return Err(error),
                },
                is_final = interrupts.next() => {
                    if is_final {
                        return Ok(Exit::Interrupted);
                    }
                    self.interrupt().await
                }
                () = async { if let Some(picker) = picker { picker.load().await } }, if is_loading => Ok(()),
                model = &mut default_model => {
                    self.status.default_model = model;
                    Ok(())
                }
            };
            if let Err(error) = done {
                fail(&error);
            }
        }
    }

    fn draw(&self) -> Result<()> {
        let mut region = self.session.printer.unfinished();
        if style::is_screen() {
            self.status.draw(&self.session, self.question.is_some(), &mut region);
        }
        let (prompt, text) = match &self.question {
            Some((question, answer)) => (question.prompt(), answer),
            None => (PROMPT.to_owned(), &self.composer.text),
        };
        if let Some(picker) = self.composer.picker.as_ref().filter(|_| self.question.is_none()) {
            picker.draw(&mut region);
        }
        let (before, after) = text.shown_halves();
        region.add_input(&prompt, &before, &after);
        Ok(region.show()?)
    }

    /// Forgets the conversation that was shown before.
    async fn follow_shown_conversation(&mut self) -> Result<()> {
        let status = self.session.project.handle.status(&self.session.conversation).await?;
        self.question = None;
        self.due = Due { edits: status.is_running, ..Due::default() };
        self.status = StatusLines {
            default_model: self.status.default_model.take(),
            mode: status.mode,
            turn_start: if status.is_running { Some(Instant::now()) } else { None },
            ..StatusLines::default()
        };
        self.await_pause(self.session.conversation.clone());
        Ok(())
    }

    async fn go_on_alone(&mut self) -> Result<()> {
        self.session.printer.end_line()?;
        let cut = if self.status.turn_start.is_some() {
            " The turn was cut short. Say \"continue\" to take it up."
        } else {
            ""
        };
        out::status(&format!("The editor has closed, and the conversation goes on here.{cut}"));
        let project = TermProject::here(self.session.project.overrides.clone())?;
        if let Err(error) = project.handle.listen_for_claims().await {
            log::warn!("{error:#}");
        }
        self.move_to(project).await
    }

    /// An editor has taken the shown conversation, as one does when its window is reloaded.
    async fn follow_to_editor(&mut self) -> Result<()> {
        if !self.session.project.is_attached
            && let Ok(Some(editor)) = TermProject::of_editor(&self.session.project.overrides).await
            && self.session.wait_until_open_in(&editor).await
        {
            out::status("The editor is back, and the conversation goes on in it.");
            return self.move_to(editor).await;
        }
        out::status("An editor has taken this conversation up.");
        self.session.switch(None).await?;
        self.follow_shown_conversation().await
    }

    /// An editor may have opened the project since the REPL began. Nothing that is running is given up for it.
    async fn attach_if_idle(&mut self) -> Result<()> {
        let is_idle =
            self.status.paused.as_ref().is_some_and(|status| !status.is_running && !status.has_jobs);
        if self.may_attach
            && !self.session.project.is_attached
            && is_idle
            && self.session.others.is_empty()
            && let Ok(Some(project)) = TermProject::of_editor(&self.session.project.overrides).await
        {
            out::status("An editor has opened this project, and the conversation goes on in it.");
            self.move_to(project).await?;
        }
        Ok(())
    }

    async fn move_to(&mut self, project: TermProject) -> Result<()> {
        self.take_back_queued();
        self.awaited.clear();
        let mode = self.status.mode;
        self.session.move_to(project).await?;
        self.set_mode(mode).await?;
        self.follow_shown_conversation().await
    }

    fn take_back_queued(&mut self) {
        self.extras.append(&mut self.unheard);
        for prompt in std::mem::take(&mut self.status.queued).iter().rev() {
            self.composer.offer(prompt);
        }
    }

    async fn say_what_stays(&mut self) -> Result<()> {
        self.session.printer.end_line()?;
        self.keyboard.release_terminal().await?;
        if self.session.project.is_attached {
            return Ok(());
        }
        for (id, title) in &self.session.others {
            out::status(&format!(
                "\"{}\" is stopped and saved. `og --resume {id}` goes on with it.",
                text::one_line(title, 50)
            ));
        }
        Ok(())
    }
}

/// Unless the config names it, the server must be asked.
fn default_model(project: &TermProject) -> Fuse<LocalBoxFuture<'static, Option<String>>> {
    let (handle, overrides) = (project.handle.clone(), project.overrides.clone());
    let find = async move {
        match Config::load(handle.root(), &overrides).ok()?.model {
            Some(model) => Some(model),
            None => handle.models(&overrides).await.ok()?.current,
        }
    };
    find.boxed_local().fuse()
}
