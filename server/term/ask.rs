//! One question at the terminal, outside the REPL. `None` means that the user would not answer.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;

use super::out;

pub async fn line(question: &str) -> Result<Option<String>> {
    out::print(question)?;
    Ok(tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??)
}

/// A line that may never come. Once dropped, this leaves no thread behind to take what is typed next.
pub async fn optional_line() -> Result<Option<String>> {
    if !io::stdin().is_terminal() {
        return line("").await;
    }
    let mut typed = String::new();
    loop {
        while event::poll(Duration::from_millis(5))? {
            match event::read()?.as_key_press_event().map(|key| key.code) {
                Some(KeyCode::Enter) => return Ok(Some(typed)),
                Some(KeyCode::Char(c)) => typed.push(c),
                _ => {}
            }
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// The answer is not shown.
pub async fn secret(question: &str) -> Result<Option<String>> {
    terminal::enable_raw_mode()?;
    let asked = out::print(question);
    let answer = tokio::task::spawn_blocking(read_unseen).await;
    terminal::disable_raw_mode()?;
    asked?;
    out::print("\n")?;
    Ok(answer??)
}

fn read_unseen() -> io::Result<Option<String>> {
    let mut answer = String::new();
    loop {
        let key = match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            _ => continue,
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Ok(Some(answer)),
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => return Ok(None),
            (KeyCode::Char('u'), true) => answer.clear(),
            (KeyCode::Backspace, _) => _ = answer.pop(),
            (KeyCode::Char(c), false) => answer.push(c),
            _ => {}
        }
    }
}
