//! The two streams. Text from a model or a file never steers the terminal.

use std::io::{self, Write};

use crate::text;

/// A line on stderr. If that is closed, nobody is left to tell.
pub fn status(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(line));
}

/// For text that `style` has made printable already.
pub fn styled_status(styled: &str) {
    let _ = write!(io::stderr(), "{styled}");
}

pub fn print(text: &str) -> io::Result<()> {
    data(&text::printable(text))
}

/// Styled text, or bytes that another program will parse and that must stay as they are.
pub fn data(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
