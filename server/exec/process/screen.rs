//! A command's output as a terminal would show it: overwritten text is gone, and so are colours.

use vte::{Params, Parser, Perform};

use crate::text;

/// The rest of a longer line is dropped.
const LINE_CHARS: usize = 200_000;
/// How far a sequence can move the cursor.
const COLUMNS: usize = 2000;

/// Only the last line can change, as on a terminal that cannot move its cursor up.
#[derive(Default)]
pub struct Screen {
    parser: Parser,
    line: Line,
}

#[derive(Default)]
struct Line {
    cells: Vec<char>,
    cursor: usize,
    dropped_bytes: usize,
    /// The number and the exit code of each program that has reported its end here.
    reports: Vec<(usize, i32)>,
}

impl Screen {
    /// Hands each line that these bytes finish to `on_line`, without its ending, and with the reports on it.
    pub fn push(&mut self, bytes: &[u8], mut on_line: impl FnMut(&str, &[(usize, i32)])) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let Some(rest_of_line) = piece.strip_suffix(b"\n") else {
                return self.parser.advance(&mut self.line, piece);
            };
            self.parser.advance(&mut self.line, rest_of_line);
            on_line(&self.last_line(), &self.line.reports);
            // A sequence that is never ended, as in binary output, must not swallow what follows.
            *self = Self::default();
        }
    }

    /// Those on the line that is not finished yet.
    pub fn last_reports(&self) -> &[(usize, i32)] {
        &self.line.reports
    }

    /// The line that is not finished yet.
    pub fn last_line(&self) -> String {
        let shown = text::printable(&String::from_iter(&self.line.cells));
        match self.line.dropped_bytes {
            0 => shown,
            dropped => format!("{shown} [{dropped} bytes of this line dropped]"),
        }
    }
}

impl Perform for Line {
    fn print(&mut self, c: char) {
        if self.cursor >= LINE_CHARS {
            self.dropped_bytes += c.len_utf8();
            return;
        }
        if self.cursor >= self.cells.len() {
            self.cells.resize(self.cursor + 1, ' ');
        }
        self.cells[self.cursor] = c;
        self.cursor += 1;
    }

    fn execute(&mut self, control: u8) {
        const BELL: u8 = 0x07;
        const BACKSPACE: u8 = 0x08;
        match control {
            b'\r' => self.cursor = 0,
            BACKSPACE => self.cursor = self.cursor.saturating_sub(1),
            BELL => {}
            // Any other is spelled out, since it may be data, such as the NULs of `find -print0`.
            _ => self.print(control.into()),
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        if let [b"og", number, exit] = params
            && let (Ok(number), Ok(exit)) =
                (String::from_utf8_lossy(number).parse(), String::from_utf8_lossy(exit).parse())
        {
            self.reports.push((number, exit));
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let number = params.iter().flatten().next().map_or(0, |&number| usize::from(number).min(COLUMNS));
        match (action, number) {
            // Erase to the end of the line, or all of it.
            ('K', 0 | 2) => {
                self.cells.truncate(if number == 0 { self.cursor } else { 0 });
                self.dropped_bytes = 0;
            }
            // Go to a column, forward or back.
            ('G', _) => self.cursor = number.saturating_sub(1),
            ('C', _) => self.cursor = self.cursor.saturating_add(number.max(1)),
            ('D', _) => self.cursor = self.cursor.saturating_sub(number.max(1)),
            _ => {}
        }
    }
}
