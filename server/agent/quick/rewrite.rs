//! Where the new code is in a model's answer.

use crate::text::{self, fence_length};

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
