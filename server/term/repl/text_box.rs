//! Text that the user is editing, of one line or of several.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_input::{Input, InputRequest};

use crate::text;

/// Of a longer text, only this much on each side of the cursor can be in view.
const SHOWN_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct TextBox(Input);

impl TextBox {
    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn set(&mut self, text: &str) {
        self.0 = Input::new(text.to_owned());
    }

    pub fn take(&mut self) -> String {
        self.0.value_and_reset()
    }

    /// The text before the cursor, and the text after it.
    pub fn halves(&self) -> (&str, &str) {
        let text = self.text();
        text.split_at(text.char_indices().nth(self.0.cursor()).map_or(text.len(), |(at, _)| at))
    }

    /// The same, as the terminal may show them.
    pub fn shown_halves(&self) -> (String, String) {
        let (before, after) = self.halves();
        let start = before.ceil_char_boundary(before.len().saturating_sub(SHOWN_BYTES));
        (text::printable(&before[start..]), text::printable(text::head(after, SHOWN_BYTES)))
    }

    /// Puts `text` in place of so many bytes before the cursor.
    pub fn replace(&mut self, bytes: usize, text: &str) {
        let (before, after) = self.halves();
        let before = format!("{}{text}", text::head(before, before.len().saturating_sub(bytes)));
        self.0 = Input::new(format!("{before}{after}")).with_cursor(before.chars().count());
    }

    /// Gives false if there is no line above, or below.
    pub fn go_to_line(&mut self, is_up: bool) -> bool {
        let (before, after) = self.halves();
        let mut above = before.rsplit('\n').map(|line| line.chars().count());
        let mut below = after.split('\n').map(|line| line.chars().count());
        let (cursor, column, rest) = (self.0.cursor(), above.next().unwrap_or(0), below.next().unwrap_or(0));
        let target = if is_up {
            above.next().map(|length| cursor - column - 1 - length.saturating_sub(column))
        } else {
            below.next().map(|length| cursor + rest + 1 + length.min(column))
        };
        target.map(|target| self.0.handle(InputRequest::SetCursor(target))).is_some()
    }

    /// The keys of readline.
    pub fn edit(&mut self, key: KeyEvent) {
        let (control, alt) =
            (key.modifiers.contains(KeyModifiers::CONTROL), key.modifiers.contains(KeyModifiers::ALT));
        let (before, after) = self.halves();
        let line_start = || self.0.cursor() - before.chars().rev().take_while(|&c| c != '\n').count();
        let line_end = || self.0.cursor() + after.chars().take_while(|&c| c != '\n').count();
        let request = match (key.code, control, alt) {
            // Windows reports AltGr as both.
            (KeyCode::Char(c), false, false) | (KeyCode::Char(c), true, true) => InputRequest::InsertChar(c),
            (KeyCode::Backspace, _, true) | (KeyCode::Char('w'), true, _) => InputRequest::DeletePrevWord,
            (KeyCode::Backspace, ..) | (KeyCode::Char('h'), true, _) => InputRequest::DeletePrevChar,
            (KeyCode::Delete, true, _) | (KeyCode::Char('d'), _, true) => InputRequest::DeleteNextWord,
            (KeyCode::Delete, ..) | (KeyCode::Char('d'), true, _) => InputRequest::DeleteNextChar,
            (KeyCode::Left, false, false) | (KeyCode::Char('b'), true, _) => InputRequest::GoToPrevChar,
            (KeyCode::Right, false, false) | (KeyCode::Char('f'), true, _) => InputRequest::GoToNextChar,
            (KeyCode::Left, ..) | (KeyCode::Char('b'), _, true) => InputRequest::GoToPrevWord,
            (KeyCode::Right, ..) | (KeyCode::Char('f'), _, true) => InputRequest::GoToNextWord,
            (KeyCode::Home, ..) | (KeyCode::Char('a'), true, _) => InputRequest::SetCursor(line_start()),
            (KeyCode::End, ..) | (KeyCode::Char('e'), true, _) => InputRequest::SetCursor(line_end()),
            (KeyCode::Char('u'), true, _) => {
                return self.cut(before.rsplit('\n').next().map_or(0, str::len), true);
            }
            (KeyCode::Char('k'), true, _) => {
                return self.cut(after.split('\n').next().map_or(0, str::len), false);
            }
            (KeyCode::Char('y'), true, _) => InputRequest::Yank,
            _ => return,
        };
        self.0.handle(request);
    }

    /// Cuts so many bytes on one side of the cursor, or else the line break there. Ctrl+Y brings them back.
    fn cut(&mut self, bytes: usize, is_backwards: bool) {
        let (before, after) = self.halves();
        let (start, end) = match is_backwards {
            true => (before.len().saturating_sub(bytes.max(1)), 0),
            false => (before.len(), bytes.max(1).min(after.len())),
        };
        let (head, tail) = (before[..start].to_owned(), after[end..].to_owned());
        // The input keeps what it cuts, so it must make the cut itself.
        let mut input = Input::new([&before[start..], &after[..end]].concat());
        input.handle(InputRequest::DeleteFromStart);
        self.0 = input.with_value(format!("{head}{tail}")).with_cursor(head.chars().count());
    }
}
