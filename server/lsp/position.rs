//! The one place where LSP positions meet offsets. Columns are UTF-16 units, which is the only
//! encoding that every editor offers. Anything out of range is clamped.

use ropey::Rope;
use tower_lsp::lsp_types::{Position, Range, TextEdit};

use crate::text::Splice;

pub fn to_char(text: &Rope, position: Position) -> usize {
    let Some(line) = text.get_line(position.line as usize) else { return text.len_chars() };
    let mut backwards = line.chars_at(line.len_chars()).reversed();
    let has_lf = backwards.next() == Some('\n');
    let has_crlf = has_lf && backwards.next() == Some('\r');
    let (wanted, end) = (position.character as usize, line.len_utf16_cu() - usize::from(has_lf));
    // In a file with mixed endings, Neovim takes a CR for text, and can point past it.
    let column = if wanted <= end { wanted } else { end - usize::from(has_crlf) };
    text.line_to_char(position.line as usize) + line.utf16_cu_to_char(column)
}

pub fn to_chars(text: &Rope, range: Range) -> std::ops::Range<usize> {
    let (start, end) = (to_char(text, range.start), to_char(text, range.end));
    start.min(end)..start.max(end)
}

pub fn from_byte(text: &Rope, byte: usize) -> Position {
    let at = text.byte_to_char(byte.min(text.len_bytes()));
    let line = text.char_to_line(at);
    let column = text.slice(text.line_to_char(line)..at).len_utf16_cu();
    Position::new(line as u32, column as u32)
}

/// `count` lines from `first`, without the last line break. No lines give the one at `first`.
pub fn of_lines(text: Option<&Rope>, first: usize, count: usize) -> Range {
    let (first, last) = (first as u32, (first + count.max(1) - 1) as u32);
    let Some(text) = text else { return Range::new(Position::new(first, 0), Position::new(last + 1, 0)) };
    let end = from_byte(text, text.len_bytes());
    let last_line = end.line.saturating_sub(u32::from(end.character == 0));
    let at = |line: u32, column| {
        from_byte(text, text.char_to_byte(to_char(text, Position::new(line.min(last_line), column))))
    };
    Range::new(at(first, 0), at(last, u32::MAX))
}

pub fn text_edit(text: &Rope, splice: &Splice) -> TextEdit {
    let mut range = Range::new(from_byte(text, splice.range.start), from_byte(text, splice.range.end));
    let mut new_text = splice.text.clone();
    // Neovim adds a blank line to an insertion after the last line, but not to a replacement of it.
    if splice.range.start == text.len_bytes() && range.start.character == 0 && range.start.line > 0 {
        range.start.line -= 1;
        new_text.insert_str(0, &text.line(range.start.line as usize).to_string());
    }
    TextEdit { range, new_text }
}

/// `column` counts characters from zero.
pub fn of_column(text: &Rope, line: u32, column: usize) -> Option<Position> {
    let units: usize = text.get_line(line as usize)?.chars().take(column).map(char::len_utf16).sum();
    Some(Position::new(line, units as u32))
}
