//! Where the new code is in a model's answer.

use crate::text;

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
            return Self::Bare;
        }
        let longest = fence_lines(old).map(ticks).max().unwrap_or(0);
        let has_longer_fence = fence_lines(answer).next().is_some_and(|first| ticks(first) > longest);
        if has_longer_fence {
            return text::code_block(answer).map_or(Self::Unfinished, Self::Fenced);
        }
        let inside = answer.split_once('\n').and_then(|(first, rest)| Some((first, rest.rsplit_once('\n')?)));
        match inside {
            Some((first, (code, last)))
                if fences == old_fences + 2 && ticks(first) > 0 && ticks(last) > 0 =>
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

fn ticks(line: &str) -> usize {
    line.len() - line.trim_start_matches('`').len()
}
