//! Line endings. Models think in LF; files keep what they have.

use std::hash::{DefaultHasher, Hasher};

use serde::{Deserialize, Serialize};
use similar::DiffTag;

use super::{diff, lines};

/// A line's content and its ending, which is empty on an unterminated last line.
pub fn split(line: &str) -> (&str, &str) {
    let content = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(content.len())
}

pub fn to_lf(text: &str) -> String {
    if has_cr(text) { text.replace("\r\n", "\n") } else { text.to_owned() }
}

/// The ending of the first line.
pub fn of(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Whether every line, the last too, ends the same way. Editors save such text byte for byte.
pub fn are_uniform(text: &str) -> bool {
    let ending = of(text);
    !text.is_empty() && !has_lone_cr(text) && text.split_inclusive('\n').all(|line| split(line).1 == ending)
}

pub fn has_lone_cr(text: &str) -> bool {
    has_cr(text) && text.split_inclusive('\n').any(|line| split(line).0.contains('\r'))
}

/// Equality, but for what editors change unasked: the kind of ending and the final newline.
pub fn same_lines(a: &str, b: &str) -> bool {
    a == b || contents(a).eq(contents(b))
}

/// A hash that is equal for texts with the [`same_lines`]. Another build of og may hash otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(u64);

pub fn fingerprint(text: &str) -> Fingerprint {
    /// What `Hash` puts after a string. One long write is far quicker than one for each line.
    const END: u8 = 0xff;
    let text = if text == "\n" { String::new() } else { to_lf(text) };
    let mut bytes = text.clone().into_bytes();
    for newline in memchr::memchr_iter(b'\n', text.as_bytes()) {
        bytes[newline] = END;
    }
    bytes.extend(bytes.last().is_some_and(|last| *last != END).then_some(END));
    let mut hasher = DefaultHasher::new();
    hasher.write(&bytes);
    Fingerprint(hasher.finish())
}

fn has_cr(text: &str) -> bool {
    memchr::memchr(b'\r', text.as_bytes()).is_some()
}

fn contents(text: &str) -> std::str::Lines<'_> {
    // Neovim shows an empty file as one empty line.
    if text == "\n" { "".lines() } else { text.lines() }
}

/// Gives each line of `edited`, which is LF text, the ending of its counterpart in `original`.
pub fn restore(original: &str, edited: &str) -> String {
    if !has_cr(original) || !original.contains("\r\n") {
        return edited.to_owned();
    }
    let (old, endings): (Vec<_>, Vec<_>) = lines(original).into_iter().map(split).unzip();
    let new: Vec<_> = edited.split_terminator('\n').collect();
    let mut restored = String::with_capacity(edited.len() + new.len());
    for (tag, from, to) in diff::ops(&old, &new) {
        for (offset, index) in to.enumerate() {
            restored.push_str(new[index]);
            if index + 1 == new.len() && !edited.ends_with('\n') {
                break;
            }
            let counterpart = match tag {
                DiffTag::Insert => from.start.saturating_sub(1),
                _ => (from.start + offset).min(from.end - 1),
            };
            let ending = endings.get(counterpart).filter(|ending| !ending.is_empty());
            restored.push_str(ending.unwrap_or(&of(original)));
        }
    }
    restored
}
