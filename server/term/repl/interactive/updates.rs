//! What the REPL does with news from the project.

use std::time::Instant;

use anyhow::Result;

use super::{Extras, Repl};
use crate::protocol::{
    ApprovalKind, ConversationId, ConversationStatus, Envelope, Event, NoticeKind, Update,
};
use crate::term::repl::question::{Answer, Question};
use crate::term::repl::text_box::TextBox;
use crate::term::{live, out, style};

impl Repl<'_> {
    pub(super) async fn take_update(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Event(Envelope { event, conversation }) => {
                if conversation == self.session.conversation {
                    self.show(&event)?;
                }
                if matches!(event, Event::TurnStarted { .. } | Event::ToolStarted { .. }) {
                    self.with_news.insert(conversation.clone());
                }
                // An editor may have prompted or decided.
                if matches!(
                    event,
                    Event::TurnStarted { .. }
                        | Event::ApprovalOpened { .. }
                        | Event::ApprovalChanged { .. }
                        | Event::ApprovalClosed { .. }
                        | Event::Idle
                ) {
                    self.await_pause(conversation);
                }
            }
            Update::Paused(id, status) => self.pause(&id, status).await?,
            Update::AppliedUnasked(id, files) if id == self.session.conversation => {
                self.session.printer.end_line()?;
                for file in files {
                    out::data(&style::diff(&file.patch, ""))?;
                }
            }
            Update::Closed(id) if self.session.others.contains_key(&id) => {
                _ = self.session.others.remove(&id)
            }
            Update::Closed(id) if id == self.session.conversation => self.follow_to_editor().await?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn await_pause(&mut self, id: ConversationId) {
        if id == self.session.conversation {
            self.status.paused = None;
        }
        if !self.awaited.contains(&id) {
            self.session.project.request_pause(&id);
            self.awaited.insert(id);
        }
    }

    fn show(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::TurnStarted { .. } => {
                self.status.turn_start = Some(Instant::now());
                self.due.edits = true;
                self.show_as_heard()?;
            }
            Event::TurnEnded { .. } => self.status.turn_start = None,
            Event::Notice { remedy: Some(crate::protocol::NoticeRemedy::Browse { url }), .. } => {
                if let Ok(config) = crate::config::Config::load(
                    self.session.project.handle.root(),
                    &self.session.project.overrides,
                ) {
                    crate::term::login::open_browser(url, &config);
                }
            }
            Event::Notice { kind: NoticeKind::Prompt, text, .. } => {
                match self.echoed.take_if(|echoed| echoed.ends_with(text.as_str())) {
                    Some(_) => {}
                    None if self.status.turn_start.is_some() => self.status.queued.push(text.clone()),
                    None => self.session.echo(text)?,
                }
            }
            Event::Heard => self.show_as_heard()?,
            Event::Usage(usage) => self.session.usage = Some((**usage).clone()),
            Event::Mode { mode } => self.status.mode = *mode,
            Event::Rewound { prompt, .. } => {
                self.composer.offer(prompt);
                return Ok(());
            }
            _ => {}
        }
        Ok(self.session.printer.print(event)?)
    }

    fn show_as_heard(&mut self) -> Result<()> {
        self.unheard = Extras::default();
        std::mem::take(&mut self.status.queued).iter().try_for_each(|prompt| self.session.echo(prompt))
    }

    async fn pause(&mut self, id: &ConversationId, status: ConversationStatus) -> Result<()> {
        self.awaited.remove(id);
        let has_news = self.with_news.remove(id);
        if has_news && !self.has_focus {
            live::alert(&status.news())?;
        }
        if let Some(title) = self.session.others.get(id).filter(|_| has_news) {
            out::status(&format!("\"{title}\": {}. /resume {id} goes to it.", status.news()));
        }
        if *id != self.session.conversation {
            return Ok(());
        }
        self.session.printer.end_line()?;
        if !status.is_running {
            self.status.turn_start = None;
            self.take_back_queued();
        }
        if let Some((question, mut answer)) = self.question.take_if(|(question, _)| !question.stands(&status))
        {
            out::status("That has been decided or changed elsewhere.");
            // The rest of a sentence must not become the answer to the next question.
            self.composer.offer(&answer.take());
            if question.has_answers() {
                question.answer(Answer::Cancel, &mut self.session).await?;
                self.await_pause(id.clone());
                return Ok(());
            }
        }
        self.status.paused = Some(status);
        Ok(())
    }

    /// A question never takes keys that were meant for something else, so it waits while there is typed text.
    pub(super) async fn ask_what_is_due(&mut self) -> Result<()> {
        let is_wanted_now = std::mem::take(&mut self.due.is_wanted_now);
        self.status.has_held_question = false;
        let Some(status) = self.status.paused.as_ref().filter(|_| self.question.is_none()) else {
            return Ok(());
        };
        let approval = status
            .next_question()
            .filter(|approval| self.due.edits || status.is_running || !approval.is_edits());
        if let Some(ApprovalKind::Save { paths, .. }) = approval.map(|approval| &approval.kind) {
            let paths = crate::text::list(paths.iter().map(|path| path.as_str()));
            out::status(&format!("A command waits until you save these in the editor: {paths}."));
            self.status.paused = None;
            return Ok(());
        }
        if approval.is_none() && !self.due.applied {
            return Ok(());
        }
        if !self.composer.text.text().is_empty() && !is_wanted_now {
            self.status.has_held_question = true;
            return Ok(());
        }
        self.keyboard.catch_up().await?;
        if self.keyboard.has_unread() {
            return Ok(());
        }
        let question = match approval {
            Some(approval) => Question::about(approval)?,
            None => {
                self.due.applied = false;
                Question::about_applied(&self.session).await?
            }
        };
        self.question = question.map(|question| (question, TextBox::default()));
        Ok(())
    }
}
