//! Replacements of bytes in a text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{diff, line_offsets, lines};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// `splices` must fit `text`: see [`Self::all_fit`].
    pub fn apply_all(text: &str, splices: &[Self]) -> String {
        let mut result = String::with_capacity(text.len());
        let mut done = 0;
        for splice in splices {
            result.push_str(&text[done..splice.range.start]);
            result.push_str(&splice.text);
            done = splice.range.end;
        }
        result + &text[done..]
    }

    /// Whether the splices are in order, do not overlap, and lie on characters of `text`.
    pub fn all_fit(text: &str, splices: &[Self]) -> bool {
        let edges = || splices.iter().flat_map(|splice| [splice.range.start, splice.range.end]);
        edges().is_sorted() && edges().all(|edge| text.is_char_boundary(edge))
    }

    /// The splices of whole lines that turn `old` into `new`. Those at most `gap` lines apart are joined.
    pub fn between(old: &str, new: &str, gap: usize) -> Vec<Self> {
        let offsets = line_offsets(old);
        let new_lines = lines(new);
        let mut splices = Vec::new();
        for (from, to) in diff::changes(&lines(old), &new_lines, gap) {
            splices
                .push(Self { range: offsets[from.start]..offsets[from.end], text: new_lines[to].concat() });
        }
        splices
    }
}
