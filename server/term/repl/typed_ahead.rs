//! What the user types or pastes during a turn, when no line is being edited.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

use crate::text;

const BACKSPACE: char = '\x08';
const DELETE: char = '\x7f';
const ERASE_LINE: char = '\x15';
const ERASE_WORD: char = '\x17';
const PASTE_START: u16 = 200;
const PASTE_END: u16 = 201;

#[derive(Default)]
pub struct TypedAhead {
    parser: Parser,
    typing: Typing,
}

pub enum Typed {
    /// Enter has ended it.
    Prompt(String),
    /// It goes into the line editor, for the user to finish or to check.
    Draft(String),
}

#[derive(Default)]
struct Typing {
    prompts: VecDeque<String>,
    line: String,
    is_pasting: bool,
    /// It may not be what was meant: it came before a question, or with keys that only the editor knows.
    is_doubtful: bool,
    echo: String,
}

impl TypedAhead {
    /// Gives what the terminal should show of these keys.
    pub fn push(&mut self, keys: &[u8]) -> String {
        self.parser.advance(&mut self.typing, keys);
        std::mem::take(&mut self.typing.echo)
    }

    pub fn is_empty(&self) -> bool {
        self.typing.prompts.is_empty() && self.typing.line.is_empty()
    }

    pub fn is_pasting(&self) -> bool {
        self.typing.is_pasting
    }

    pub fn doubt(&mut self) {
        self.typing.is_doubtful |= !self.is_empty();
    }

    pub fn take(&mut self) -> Typed {
        if !self.typing.is_doubtful
            && let Some(prompt) = self.typing.prompts.pop_front()
        {
            return Typed::Prompt(prompt);
        }
        let Typing { mut prompts, line, .. } = std::mem::take(self).typing;
        prompts.push_back(line);
        Typed::Draft(prompts.make_contiguous().join("\n").trim_end_matches('\n').to_owned())
    }
}

impl Typing {
    fn key(&mut self, key: char) {
        let kept = match key {
            '\n' | '\r' if self.is_pasting => return self.insert("\n"),
            '\n' | '\r' => {
                self.prompts.push_back(std::mem::take(&mut self.line));
                return self.echo.push('\n');
            }
            BACKSPACE | DELETE => self.line.char_indices().next_back().map_or(0, |(at, _)| at),
            ERASE_WORD => self.line.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len(),
            ERASE_LINE => 0,
            _ if key.is_control() && key != '\t' && !self.is_pasting => return self.meet_editor_key(),
            _ => return self.insert(&text::printable(&key.to_string())),
        };
        self.echo += &"\x08 \x08".repeat(self.line.drain(kept..).count());
    }

    fn insert(&mut self, text: &str) {
        self.line += text;
        self.echo += text;
    }

    fn meet_editor_key(&mut self) {
        self.is_doubtful |= !self.line.is_empty();
    }
}

impl Perform for Typing {
    fn print(&mut self, key: char) {
        self.key(key);
    }

    fn execute(&mut self, control: u8) {
        self.key(control.into());
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        match (action, params.iter().flatten().next()) {
            ('~', Some(&PASTE_START)) => self.is_pasting = true,
            ('~', Some(&PASTE_END)) => self.is_pasting = false,
            _ => self.meet_editor_key(),
        }
    }

    fn esc_dispatch(&mut self, _: &[u8], _: bool, _: u8) {
        self.meet_editor_key();
    }
}
