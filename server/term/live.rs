//! The lines at the bottom of the terminal that are drawn again and again. All that is printed goes above
//! them, into the terminal's own scrollback. The terminal is never asked where its cursor is.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use textwrap::core::display_width;
use unicode_width::UnicodeWidthChar;

use super::style;
use crate::sync::Lock;

static SHOWN: LazyLock<Lock<Option<Region>>> = LazyLock::new(Lock::default);

#[derive(Clone, Copy)]
pub struct Size {
    pub columns: usize,
    pub rows: usize,
}

/// Styled rows, each narrower than the terminal.
#[derive(Default, PartialEq)]
pub struct Region {
    rows: Vec<String>,
    /// The row and the column.
    cursor: (usize, usize),
}

pub fn size() -> Size {
    // With no terminal to ask, crossterm would run `tput` each time.
    let has_terminal = io::stdout().is_terminal() || io::stderr().is_terminal();
    match has_terminal.then(crossterm::terminal::size) {
        Some(Ok((columns @ 4.., rows @ 2..))) => Size { columns: columns.into(), rows: rows.into() },
        _ => Size { columns: 80, rows: 24 },
    }
}

/// A terminal may tell of its size late, and rows that are drawn for the old one could not be erased.
fn is_being_resized() -> bool {
    const SETTLING: Duration = Duration::from_millis(500);
    static LAST: LazyLock<Lock<(usize, Option<Instant>)>> =
        LazyLock::new(|| Lock::new((size().columns, None)));
    let (columns, mut last) = (size().columns, LAST.lock());
    if last.0 != columns {
        *last = (columns, Some(Instant::now()));
    }
    last.1.is_some_and(|changed| changed.elapsed() < SETTLING)
}

impl Region {
    /// Adds a styled line, in as many rows as it takes. The cursor goes to its end.
    pub fn add(&mut self, line: &str) {
        let width = size().columns - 1;
        let (mut row, mut used, mut in_escape) = (String::new(), 0, false);
        for c in line.replace('\t', "    ").chars() {
            in_escape |= c == '\x1b';
            let wide = if in_escape { 0 } else { c.width().unwrap_or(0) };
            if used + wide > width {
                self.rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push(c);
            used += wide;
            in_escape &= c != 'm';
        }
        self.cursor = (self.rows.len(), used);
        self.rows.push(row);
    }

    /// Adds a line that is cut to one row.
    pub fn add_row(&mut self, line: &str) {
        let row = self.rows.len();
        self.add(line);
        if self.rows.len() > row + 1 {
            self.rows.truncate(row + 1);
            self.rows[row] += "\x1b[0m";
            self.cursor = (row, 0);
        }
    }

    /// Adds the text that is being edited, which is plain, with the cursor between its two parts.
    pub fn add_input(&mut self, prompt: &str, before: &str, after: &str) {
        let first = self.rows.len();
        let indent = " ".repeat(display_width(prompt).min(4));
        let lines = |text: &str| format!("{prompt}{}", text.replace('\n', &format!("\n{indent}")));
        lines(before).split('\n').for_each(|line| self.add(line));
        let cursor = self.cursor;
        self.rows.truncate(first);
        lines(&format!("{before}{after}")).split('\n').for_each(|line| self.add(line));
        self.cursor = cursor;
    }

    pub fn show(mut self) -> io::Result<()> {
        if is_being_resized() {
            erase();
            return Ok(());
        }
        // Rows that have scrolled away cannot be erased. A terminal that cannot move its cursor has one row.
        let height = if style::is_screen() { size().rows - 1 } else { 1 };
        let first = self.rows.len().saturating_sub(height).min(self.cursor.0);
        self.rows.drain(..first);
        self.rows.truncate(height);
        self.cursor.0 -= first;
        let mut shown = SHOWN.lock();
        if shown.as_ref() == Some(&self) {
            return Ok(());
        }
        let mut drawing = shown.take().map(|old| old.eraser()).unwrap_or_default() + &self.rows.join("\n");
        let rows_below = self.rows.len().saturating_sub(self.cursor.0 + 1);
        let columns_after =
            self.rows.get(self.cursor.0).map_or(0, |row| display_width(row).saturating_sub(self.cursor.1));
        if rows_below > 0 {
            drawing += &format!("\x1b[{rows_below}A\x1b[{}G", self.cursor.1 + 1);
        } else {
            drawing += &"\x08".repeat(columns_after);
        }
        *shown = if self.rows.is_empty() { None } else { Some(self) };
        write(&drawing)
    }

    fn eraser(&self) -> String {
        if !style::is_screen() {
            return format!("\r{}\r", " ".repeat(self.rows.first().map_or(0, |row| display_width(row))));
        }
        // A terminal that has become narrower has wrapped the rows.
        let columns = size().columns;
        let above = self.rows[..self.cursor.0].iter().map(|row| display_width(row).div_ceil(columns).max(1));
        let up = above.sum::<usize>() + self.cursor.1 / columns;
        // Some terminals take an erase from the top left corner for a clear, and put the screen into the scrollback.
        let erase = "\r\x1b[K\x1b[C\x1b[J\r";
        if up > 0 { format!("\x1b[{up}A{erase}") } else { erase.into() }
    }
}

pub fn erase() {
    if let Some(region) = SHOWN.lock().take() {
        // The write that follows fails too, and is reported.
        write(&region.eraser()).ok();
    }
}

/// Rings the bell, and has a terminal that can do so show a notification.
pub fn alert(text: &str) -> io::Result<()> {
    if !style::is_screen() {
        return write("\x07");
    }
    write(&format!("\x1b]9;og: {}\x1b\\\x07", crate::text::printable(&crate::text::one_line(text, 200))))
}

pub fn write(text: &str) -> io::Result<()> {
    let mut terminal: Box<dyn Write> =
        if io::stdout().is_terminal() { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
    terminal.write_all(text.as_bytes())?;
    terminal.flush()
}
