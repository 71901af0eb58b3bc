//! The two streams. Text from a model or a file never steers the terminal.

use std::io::{self, Write};

use super::live;
use crate::text;

/// A line on stderr. If that is closed, nobody is left to tell.
pub fn status(line: &str) {
    styled_status(&(text::printable(line) + "\n"));
}

/// For text that `style` has made printable already.
pub fn styled_status(styled: &str) {
    live::erase();
    let _ = io::stderr().write_all(styled.as_bytes());
}

pub fn print(text: &str) -> io::Result<()> {
    data(&text::printable(text))
}

/// One line of JSON. JSON lets C1 controls and reordering marks stand as they are, but a terminal
/// obeys them and some readers end a line there, so they are escaped too.
pub fn json(value: &serde_json::Value) -> io::Result<()> {
    let mut line = String::new();
    for c in value.to_string().chars() {
        if text::is_unprintable(c)
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
        {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    data(&(line + "\n"))
}

/// Styled text, or bytes that another program will parse and that must stay as they are.
pub fn data(text: &str) -> io::Result<()> {
    live::erase();
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
