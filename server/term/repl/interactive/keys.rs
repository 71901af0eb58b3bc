//! What the REPL does with keys, and with the lines that they send.

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use futures_util::FutureExt;

use super::Repl;
use crate::config::Config;
use crate::protocol::{self, Mode, PromptInput, SettingChange};
use crate::term::repl::programs;
use crate::term::repl::question::Answer;
use crate::term::repl::slash::Next;
use crate::term::repl::text_box::TextBox;
use crate::term::tty::{self, Interrupts};
use crate::term::{Exit, out, style};

impl Repl<'_> {
    pub(super) async fn take_keys(&mut self, interrupts: &mut Interrupts) -> Result<()> {
        // A question that opens now has not been seen, so the keys that are left cannot be its answer.
        let mut is_answering = self.question.is_some();
        while let Some(event) = self.keyboard.next().filter(|_| self.exit.is_none()) {
            match event {
                Event::Key(key) => {
                    self.press(key, is_answering, interrupts).await?;
                    is_answering &= key.code != KeyCode::Enter;
                }
                Event::Paste(text) => {
                    let text = text.replace("\r\n", "\n").replace('\r', "\n");
                    match self.question.as_mut().filter(|_| is_answering) {
                        Some((_, answer)) => answer.replace(0, &text),
                        None => {
                            self.composer.picker = None;
                            self.composer.text.replace(0, &text);
                        }
                    }
                }
                Event::FocusGained => self.has_focus = true,
                Event::FocusLost => self.has_focus = false,
                _ => {}
            }
        }
        Ok(())
    }

    async fn press(&mut self, key: KeyEvent, is_answering: bool, interrupts: &mut Interrupts) -> Result<()> {
        let is_empty =
            self.question.as_ref().map_or(&self.composer.text, |(_, answer)| answer).text().is_empty();
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('c'), true) => self.interrupt().await?,
            (KeyCode::Char('d'), true) if is_empty && self.question.is_none() => self.exit = Some(Exit::Done),
            (KeyCode::Char('d'), true) if is_empty => self.interrupt().await?,
            (KeyCode::Esc, _) if self.question.is_some() => self.answer(Answer::Cancel).await?,
            (KeyCode::Esc, _) if self.composer.picker.is_some() => self.composer.picker = None,
            (KeyCode::Esc, _) if self.status.turn_start.is_some() => self.cancel(),
            (KeyCode::BackTab, _) => {
                self.set_mode(if self.status.mode == Mode::Plan { Mode::Work } else { Mode::Plan }).await?
            }
            (KeyCode::Char('t'), true) => self.due.is_wanted_now = true,
            (KeyCode::Char('o'), true) => self.session.printer.output.toggle(),
            (KeyCode::Char('l'), true) if style::is_screen() => out::data("\x1b[H\x1b[2J")?,
            (KeyCode::Char('z'), true) => self.lend_terminal(interrupts, tty::suspend).await?,
            (KeyCode::Char('g'), true) if self.question.is_none() => {
                let (prompt, root) =
                    (self.composer.text.text().to_owned(), self.session.project.handle.root().to_owned());
                let edited = self.lend_terminal(interrupts, move || programs::edit(&prompt, &root)).await??;
                self.composer.text.set(&edited);
            }
            _ if is_answering => self.press_in_answer(key, interrupts).await?,
            // Enter must not send the rest of what was meant for the questions.
            (KeyCode::Enter, _) if self.question.is_some() => self.composer.text.replace(0, "\n"),
            _ => {
                if let Some(line) = self.composer.press(key, &self.session).await {
                    self.submit(&line, interrupts).await?;
                }
            }
        }
        Ok(())
    }

    async fn press_in_answer(&mut self, key: KeyEvent, interrupts: &mut Interrupts) -> Result<()> {
        let Some((question, answer)) = &mut self.question else { return Ok(()) };
        if key.code != KeyCode::Enter
            && (key.code, key.modifiers) != (KeyCode::Char('j'), KeyModifiers::CONTROL)
        {
            answer.edit(key);
            return Ok(());
        }
        let line = answer.take();
        out::print(&format!("{}{line}\n", question.prompt()))?;
        let is_command = line.starts_with('!') || protocol::slash_command(&line).is_some();
        match question.read(&line) {
            Some(Answer::Reason(_)) if is_command => {
                // What is undecided stays pending, and is asked about again.
                if let Some((question, _)) = self.question.take() {
                    question.answer(Answer::Cancel, &mut self.session).await?;
                }
                self.submit(line.trim(), interrupts).await
            }
            Some(answer) => self.answer(answer).await,
            None => Ok(()),
        }
    }

    async fn answer(&mut self, answer: Answer) -> Result<()> {
        let Some((question, unsent)) = self.question.take() else { return Ok(()) };
        self.composer.history.add(unsent.text().trim());
        if let Answer::Reason(reason) = &answer {
            self.echoed = Some(reason.clone());
        }
        let cancels = matches!(answer, Answer::Cancel) && !question.is_about_applied();
        let next = question.answer(answer, &mut self.session).await;
        if cancels {
            self.cancel();
        }
        self.await_pause(self.session.conversation.clone());
        self.question = next?.map(|question| (question, TextBox::default()));
        Ok(())
    }

    /// Ctrl+C takes away the nearest thing: typed text, the question, the turn, and then og itself.
    pub(super) async fn interrupt(&mut self) -> Result<()> {
        match &mut self.question {
            Some((_, answer)) if !answer.text().is_empty() => _ = answer.take(),
            Some(_) => self.answer(Answer::Cancel).await?,
            None if self.status.turn_start.is_some() => self.cancel(),
            None if !self.composer.text.text().is_empty() || self.composer.picker.is_some() => {
                _ = self.composer.take()
            }
            None => self.exit = Some(Exit::Done),
        }
        Ok(())
    }

    fn cancel(&mut self) {
        self.due.edits = false;
        self.with_news.remove(&self.session.conversation);
        self.session.project.cancel(&self.session.conversation);
        self.await_pause(self.session.conversation.clone());
    }

    pub(super) async fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.session.project.handle.configure(&self.session.conversation, SettingChange::Mode(mode)).await
    }

    async fn submit(&mut self, line: &str, interrupts: &mut Interrupts) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        if let Some(command) = line.strip_prefix('!') {
            self.session.echo(line)?;
            return self.run_in_shell(command.to_owned(), interrupts).await;
        }
        self.attach_if_idle().await?;
        self.echoed = None;
        if self.status.turn_start.is_none() || protocol::slash_command(line).is_some() {
            self.session.echo(line)?;
            self.echoed = Some(line.to_owned());
        }
        let shown = self.session.conversation.clone();
        let next = tokio::select! {
            next = self.session.slash(line) => next,
            interrupted = self.keyboard.interrupted() => interrupted.map(|()| Next::Prompt),
        };
        let done = match next {
            Ok(Next::Send) => self.send(line).await,
            Ok(next) => {
                match next {
                    Next::Review => self.due.edits = true,
                    Next::Revert => self.due.applied = true,
                    Next::Pick(command) => self.composer.ask_for_argument(command, &self.session),
                    Next::Quit => self.exit = Some(Exit::Done),
                    Next::Prompt | Next::Send => {}
                }
                Ok(())
            }
            Err(error) => Err(error),
        };
        self.await_pause(shown.clone());
        if shown != self.session.conversation {
            self.follow_shown_conversation().await?;
        }
        done
    }

    async fn send(&mut self, line: &str) -> Result<()> {
        let input = PromptInput {
            images: self.extras.images.clone(),
            attachments: self.extras.attachments.clone(),
            ..PromptInput::new(line)
        };
        self.unheard.append(&mut self.extras);
        self.session.send(input).await
    }

    async fn run_in_shell(&mut self, command: String, interrupts: &mut Interrupts) -> Result<()> {
        let root = self.session.project.handle.root().to_owned();
        let config = Config::load(&root, &self.session.project.overrides)?;
        let run = move || match command.strip_prefix('!') {
            Some(command) => programs::run_privately(command).map(|()| None),
            None => programs::run(&command, &config, &root).map(Some),
        };
        let output = self.lend_terminal(interrupts, run).await??;
        self.extras.attachments.extend(output);
        Ok(())
    }

    /// Turns go on meanwhile, and their events wait.
    async fn lend_terminal<T: Send + 'static>(
        &mut self,
        interrupts: &mut Interrupts,
        program: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.keyboard.release_terminal().await?;
        let result = tokio::task::spawn_blocking(program).await;
        self.keyboard.take_terminal()?;
        // A Ctrl+C in that time was for the other program.
        if interrupts.next().now_or_never() == Some(true) {
            self.exit = Some(Exit::Interrupted);
        }
        Ok(result?)
    }
}
