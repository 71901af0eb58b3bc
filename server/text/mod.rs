//! Pure functions on text.

pub mod credentials;
pub mod diff;
pub mod endings;
pub mod indent;
pub mod keys;
mod splice;

use std::borrow::Cow;
use std::fmt::Write;

pub use self::splice::Splice;

/// Edits this close to each other are one hunk, and are decided together.
pub const HUNK_GAP_LINES: usize = 3;
/// What [`decode`] gives for a byte that is not UTF-8, and what UTF-16 with no BOM is full of.
pub const UNDECODABLE: [char; 2] = [char::REPLACEMENT_CHARACTER, '\0'];
pub const BOM: &str = "\u{feff}";

/// Each with its ending.
pub fn lines(text: &str) -> Vec<&str> {
    let (mut lines, mut start) = (Vec::new(), 0);
    for newline in memchr::memchr_iter(b'\n', text.as_bytes()) {
        lines.push(&text[start..=newline]);
        start = newline + 1;
    }
    lines.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    lines
}

pub fn line_count(text: &str) -> usize {
    lines(text).len()
}

/// Where each line starts, and then where the text ends.
pub fn line_offsets(text: &str) -> Vec<usize> {
    let ends = lines(text).into_iter().scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// Text that og only reads, however it was saved. A byte that is not valid costs one character.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// With each accent and its letter as one character, which is how keyboards type them.
pub fn composed(text: &str) -> Cow<'_, str> {
    icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// The longest prefix of at most `bytes` that ends on a character.
pub fn head(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len())).rev().find(|&at| text.is_char_boundary(at));
    &text[..end.unwrap_or(0)]
}

/// `text`, cut with an ellipsis if it is longer than `bytes`.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", head(text, bytes)).into() }
}

/// A label for a menu or a status line.
pub fn one_line(text: &str, bytes: usize) -> String {
    clip(&printable(text.trim()).replace('\n', " ⏎ "), bytes).into_owned()
}

/// "a, b and 3 more", for a message.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_LISTED: usize = 12;
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(MAX_LISTED).map(|item| item.as_ref().to_owned()).collect();
    let shown = one_line(&first.join(", "), 1000);
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// With a full stop, so that another sentence can follow.
pub fn sentence(text: &str) -> String {
    format!("{text}{}", if text.ends_with(['.', '!', '?', '…']) { "" } else { "." })
}

/// Spells out the characters that would steer a terminal or reorder what a reader sees.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

pub fn is_unprintable(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// A Markdown code block that `body` cannot close.
pub fn fenced(info: &str, body: &str) -> String {
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let newline = if body.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{info}\n{body}{newline}{fence}\n")
}

/// How many backticks a line begins with.
pub fn fence_length(line: &str) -> usize {
    line.len() - line.trim_start_matches('`').len()
}

/// What the first fenced block of some Markdown holds, if that block is closed.
pub fn code_block(answer: &str) -> Option<&str> {
    let start = if answer.starts_with("```") { 0 } else { answer.find("\n```")? + 1 };
    let (opening, rest) = answer[start..].split_once('\n')?;
    let ticks = fence_length(opening);
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_end().len() >= ticks && line.trim_end().chars().all(|c| c == '`') {
            return Some(&rest[..length]);
        }
        length += line.len();
    }
    None
}

/// "1 hunk", "2 hunks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A rough count that needs no tokenizer. Code averages a little over three bytes a token.
pub fn estimate_tokens(text: &str) -> usize {
    tokens_in_bytes(text.len())
}

pub fn tokens_in_bytes(bytes: usize) -> usize {
    (bytes * 10).div_ceil(33)
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// As in "1.5 GiB".
pub fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes >> 10),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// For a pattern that is written in og's own source.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}
