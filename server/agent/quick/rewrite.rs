//! Where the new code is in a model's answer.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::map;
use crate::text::{self, fence_length, indent, pattern};
use crate::workspace::RelPath;

const FENCE: &str = "```";

pub enum Rewrite<'a> {
    Fenced(&'a str),
    /// All of the answer is the code.
    Bare,
    Unfinished,
}

impl<'a> Rewrite<'a> {
    /// `old` is the code that the model was given. If that has code blocks of its own, as Markdown may,
    /// only the number of fences tells whether the answer has one more block around it.
    pub fn of(answer: &'a str, old: &str) -> Self {
        let answer = answer.trim();
        let (old_fences, fences) = (fence_lines(old).count(), fence_lines(answer).count());
        if answer.is_empty() {
            return Self::Unfinished;
        }
        if fences == old_fences {
            // A fence in the middle of a line is part of some prose, unless the old code has it too.
            let has_stray_fence = answer.matches(FENCE).count() > old.matches(FENCE).count();
            return if has_stray_fence { Self::Unfinished } else { Self::Bare };
        }
        let longest = fence_lines(old).map(fence_length).max().unwrap_or(0);
        let has_longer_fence = fence_lines(answer).next().is_some_and(|first| fence_length(first) > longest);
        if has_longer_fence {
            return text::code_block(answer).map_or(Self::Unfinished, Self::Fenced);
        }
        let inside = answer.split_once('\n').and_then(|(first, rest)| Some((first, rest.rsplit_once('\n')?)));
        match inside {
            Some((first, (code, last)))
                if fences == old_fences + 2 && fence_length(first) > 0 && fence_length(last) > 0 =>
            {
                Self::Fenced(code)
            }
            _ => Self::Unfinished,
        }
    }
}

fn fence_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.starts_with(FENCE))
}

/// A tiny model adds examples and tests of its own, so only the definition that was asked for is taken, with its imports.
pub fn only_definition(path: &RelPath, answer: &str, name: &str, file_text: &str) -> Option<String> {
    let answer = indent::with("", answer);
    let definition = map::outline(path, &answer)?.into_iter().find(|definition| definition.name == name)?;
    let lines = text::lines(&answer);
    let (first, last) = (definition.line as usize - 1, definition.last_line as usize);
    let is_new_import = |line: &&str| {
        (line.starts_with("import ") || line.starts_with("from "))
            && !file_text.lines().any(|old| old == line.trim_end())
    };
    let code = indent::with("", &lines.get(first..last)?.concat());
    let is_used =
        |line: &&str| line.split_whitespace().next_back().is_some_and(|imported| code.contains(imported));
    Some(lines[..first].iter().copied().filter(is_new_import).filter(is_used).collect::<String>() + &code)
}

/// The bytes of a Python function's docstring, with its line break.
pub fn docstring(code: &str) -> Option<Range<usize>> {
    static DOCSTRING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)^[^"]*?\bdef .*?:\n(\s*r?""".*?"""[ \t]*\n)"#));
    let found = DOCSTRING.captures(code)?.get(1)?;
    // Without it, the function must still have a body, and it must be this function's.
    let is_own = code[..found.start()].matches("def ").count() == 1;
    (is_own && !code[found.end()..].trim().is_empty()).then(|| found.range())
}

/// Puts back the docstring that the model was not shown.
pub fn with_docstring(code: &str, hidden: &str) -> String {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\bdef .*?\)[^:\n]*:\n"));
    let place = docstring(code).or_else(|| HEADING.find(code).map(|heading| heading.end()..heading.end()));
    place.map_or(code.to_owned(), |place| [&code[..place.start], hidden, &code[place.end..]].concat())
}
