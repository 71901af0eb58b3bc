//! Keys, pastes and focus, from the terminal.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use tokio::task::JoinHandle;

use crate::term::tty::KeyMode;
use crate::term::{live, style};

/// The longest wait for a key. It is also how often the spinner turns.
const TICK: Duration = Duration::from_millis(100);
/// With no time at all, crossterm would not look for a key.
const GLANCE: Duration = Duration::from_millis(1);
/// These ask the terminal to mark pastes, to say when it gains or loses the focus, and to tell Shift+Enter from Enter.
const REPORTS_ON: &str = "\x1b[?2004h\x1b[?1004h\x1b[>1u";
const REPORTS_OFF: &str = "\x1b[?2004l\x1b[?1004l\x1b[<u";

#[derive(Default)]
pub struct Keyboard {
    /// `None` while another program has the terminal.
    mode: Option<KeyMode>,
    reading: Option<JoinHandle<io::Result<Vec<Event>>>>,
    unread: VecDeque<Event>,
}

impl Keyboard {
    pub fn take_terminal(&mut self) -> io::Result<()> {
        let mode = self.mode.insert(KeyMode::enter()?);
        // The terminal has turned each Enter that was typed ahead into a line feed.
        if self.reading.is_none() {
            self.unread.extend(read_events(GLANCE)?);
        }
        mode.tell_line_feeds_apart()?;
        live::write(if style::is_screen() { REPORTS_ON } else { "" })
    }

    /// Keys that were typed up to now are kept.
    pub async fn release_terminal(&mut self) -> Result<()> {
        if self.reading.is_some() {
            self.read().await?;
        }
        self.leave_mode();
        Ok(())
    }

    /// Waits for keys, but for one tick at most. It is safe to cancel.
    pub async fn wait(&mut self) -> Result<()> {
        if self.unread.is_empty() { self.read().await } else { Ok(()) }
    }

    /// Takes in every key that has been typed up to now.
    pub async fn catch_up(&mut self) -> Result<()> {
        if self.reading.is_some() {
            self.read().await?;
        }
        self.reading = Some(tokio::task::spawn_blocking(|| read_events(GLANCE)));
        self.read().await
    }

    pub fn next(&mut self) -> Option<Event> {
        self.unread.pop_front()
    }

    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Waits for Ctrl+C, and keeps all other keys.
    pub async fn interrupted(&mut self) -> Result<()> {
        let is_interrupt = |event: &Event| matches!(event, Event::Key(key) if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL);
        loop {
            let known = self.unread.len();
            self.read().await?;
            if let Some(at) = self.unread.iter().skip(known).position(is_interrupt) {
                self.unread.remove(known + at);
                return Ok(());
            }
        }
    }

    async fn read(&mut self) -> Result<()> {
        let read =
            self.reading.get_or_insert_with(|| tokio::task::spawn_blocking(|| read_events(TICK))).await;
        self.reading = None;
        self.unread.extend(read??);
        Ok(())
    }

    fn leave_mode(&mut self) {
        live::erase();
        if self.mode.take().is_some() && style::is_screen() {
            // If the terminal is gone, there is nothing to put back.
            live::write(REPORTS_OFF).ok();
        }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.leave_mode();
    }
}

fn read_events(mut patience: Duration) -> io::Result<Vec<Event>> {
    // crossterm would wait for ever on a terminal that has hung up.
    if !io::stdin().is_terminal() {
        return Err(io::ErrorKind::BrokenPipe.into());
    }
    let mut events = Vec::new();
    while event::poll(patience)? {
        match event::read()? {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            event => events.push(event),
        }
        patience = GLANCE;
    }
    Ok(events)
}
