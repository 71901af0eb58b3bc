//! Line endings. Models think in LF; files keep what they have.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use similar::DiffTag;

use super::{diff, lines};

/// A line's content and its ending, which is empty on an unterminated last line.
pub fn split(line: &str) -> (&str, &str) {
    let content = line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(content.len())
}

pub fn to_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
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
    text.split_inclusive('\n').any(|line| split(line).0.contains('\r'))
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
    let mut hasher = DefaultHasher::new();
    for line in contents(text) {
        line.hash(&mut hasher);
    }
    Fingerprint(hasher.finish())
}

fn contents(text: &str) -> std::str::Lines<'_> {
    // Neovim shows an empty file as one empty line.
    if text == "\n" { "".lines() } else { text.lines() }
}

/// Gives each line of `edited`, which is LF text, the ending of its counterpart in `original`.
pub fn restore(original: &str, edited: &str) -> String {
    if !original.contains("\r\n") {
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
