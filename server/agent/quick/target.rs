//! The lines that a quick edit rewrites.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::agent::prompt::mention;
use crate::map::{self, Definition};
use crate::message::Prompt;
use crate::text::{self, Splice, diff, endings, indent, keys};
use crate::tools::ToolContext;
use crate::workspace::RelPath;

const MAX_LINES: usize = 500;
/// Where there is no definition, a file this short is taken whole, and a longer one this much of.
const WINDOW_LINES: usize = 40;
/// What a line above a definition begins with if it belongs to it: a comment, a decorator or an attribute.
const PREAMBLE: [&str; 7] = ["//", "#", "@", "/*", "*", "--", "["];

#[derive(Clone)]
pub struct Target {
    pub path: RelPath,
    /// With LF endings.
    pub file_text: Arc<str>,
    /// From zero.
    pub lines: Range<usize>,
    /// The user has pointed at these lines.
    pub is_chosen: bool,
}

impl Target {
    /// The selection, or else the definition at the cursor, or else the one that the map ranks best.
    pub fn find(prompt: &Prompt, context: &ToolContext) -> Result<Self> {
        let mut mentions = mention::named(&prompt.text, context, true).found.into_iter();
        let mentioned = mentions
            .find(|mention| !context.is_folder(&mention.path))
            .map(|mention| (mention.path.clone(), mention.range()));
        let looked_at = prompt
            .place
            .as_ref()
            .and_then(|(name, lines)| Some((context.workspace().resolve(name).ok()?, Some(lines.clone()))));
        let has_selection = prompt.place.as_ref().is_some_and(|(_, lines)| !lines.is_empty());
        let place = if has_selection {
            Some(looked_at.context("The selection is outside the project, so og cannot edit it.")?)
        } else {
            mentioned.or(looked_at)
        };
        let (path, lines) = match place {
            Some(place) => place,
            None => {
                context.index.wait_until_ready();
                let best = context.index.best_file(&prompt.text, &context.overlay());
                (best.context("og cannot tell which code is meant. Select it, or name its file.")?, None)
            }
        };
        let file = context.file(&path)?;
        let file_text =
            endings::to_lf(&file.text.with_context(|| format!("{path} has no text to rewrite."))?);
        // The user counts lines in their own text, which lacks the pending hunks.
        let is_in_file = prompt.place.as_ref().is_some_and(|(name, _)| name == path.as_str());
        let seen_text = prompt.seen_text.clone().filter(|_| is_in_file).or(file.current.text);
        let lines = match (lines, seen_text) {
            (Some(lines), Some(seen)) => Some(follow_lines(lines, &endings::to_lf(&seen), &file_text)),
            (lines, _) => lines,
        };
        let is_chosen = lines.is_some();
        let lines = match lines {
            Some(selected) if !selected.is_empty() => selected,
            cursor => around(&path, &file_text, &prompt.text, cursor.map(|cursor| cursor.start), context),
        };
        Ok(Self { is_chosen, ..Self::new(path, file_text.into(), lines)? })
    }

    pub fn new(path: RelPath, file_text: Arc<str>, lines: Range<usize>) -> Result<Self> {
        let count = text::line_count(&file_text);
        let target =
            Self { path, lines: lines.start.min(count)..lines.end.min(count), file_text, is_chosen: false };
        ensure!(!target.code().trim().is_empty(), "{} has no text to rewrite.", target.place());
        ensure!(
            target.lines.len() <= MAX_LINES,
            "{} is over the limit of {MAX_LINES} lines for a quick edit. Select fewer.",
            target.place()
        );
        ensure!(
            !keys::has_key(&target.file_text),
            "{} holds a private key, so it is not sent for a quick edit.",
            target.path
        );
        Ok(target)
    }

    pub fn place(&self) -> String {
        format!("{}:{}-{}", self.path, self.lines.start + 1, self.lines.end)
    }

    pub fn code(&self) -> &str {
        &self.file_text[self.bytes()]
    }

    /// About this many bytes of the text above, and of the text below.
    pub fn surroundings(&self, bytes: usize) -> (&str, &str) {
        let above = &self.file_text[..self.bytes().start];
        (
            &above[above.ceil_char_boundary(above.len().saturating_sub(bytes))..],
            text::head(&self.file_text[self.bytes().end..], bytes),
        )
    }

    /// Puts `answer` in place of the lines, indented as they are. The blank lines at their
    /// edges stay, since a code block cannot show them.
    pub fn replacement(&self, answer: &str) -> Splice {
        let code = without_blank_edges(self.code());
        let start = self.bytes().start + (code.as_ptr().addr() - self.code().as_ptr().addr());
        let mut end = start + code.len();
        let answer = indent::with(indent::shared(code), without_blank_edges(answer));
        if answer.is_empty() && self.file_text[end..].starts_with('\n') {
            end += 1;
        }
        Splice { range: start..end, text: answer }
    }

    /// Puts `code` below the lines, indented as they are, and as far from them as they are from what is above.
    pub fn addition(&self, code: &str) -> Splice {
        let end = self.bytes().start + self.code().trim_end().len();
        let gap = if self.file_text[..self.bytes().start].ends_with("\n\n\n") { "\n\n\n" } else { "\n\n" };
        Splice {
            range: end..end,
            text: gap.to_owned() + &indent::with(indent::shared(self.code()), without_blank_edges(code)),
        }
    }

    pub fn bytes(&self) -> Range<usize> {
        let offset = |line| self.file_text.split_inclusive('\n').take(line).map(str::len).sum();
        offset(self.lines.start)..offset(self.lines.end)
    }
}

/// Where these lines of `old` are in `new`. A change that they reach into is taken whole.
fn follow_lines(lines: Range<usize>, old: &str, new: &str) -> Range<usize> {
    let mut moved = lines.clone();
    for (from, to) in diff::changes(&text::lines(old), &text::lines(new), 0) {
        if from.start <= lines.start {
            moved.start = lines.start.checked_sub(from.end).map_or(to.start, |below| to.end + below);
        }
        if from.start < lines.end {
            moved.end = to.end + lines.end.saturating_sub(from.end);
        }
    }
    if lines.is_empty() { moved.start..moved.start } else { moved }
}

fn without_blank_edges(text: &str) -> &str {
    let first = text.len() - text.trim_start().len();
    text[text[..first].rfind('\n').map_or(0, |newline| newline + 1)..].trim_end()
}

/// The lines of the definition that is meant, or else some lines around the likeliest one.
fn around(
    path: &RelPath,
    file_text: &str,
    request: &str,
    cursor: Option<usize>,
    context: &ToolContext,
) -> Range<usize> {
    let request = request.replace(path.as_str(), "");
    let lines: Vec<_> = file_text.lines().collect();
    let lines_of = |definition: &Definition| with_preamble(&lines, definition);
    let definitions = map::outline(path, file_text).unwrap_or_default();
    let at_cursor = cursor.and_then(|line| {
        definitions.iter().map(lines_of).filter(|lines| lines.contains(&line)).min_by_key(Range::len)
    });
    if let Some(lines) = at_cursor {
        return lines;
    }
    context.index.wait_until_ready();
    let (best, best_line) = context.index.best_in_file(&request, path, file_text);
    if let Some(definition) = best {
        return lines_of(&definition);
    }
    let middle = best_line.or(cursor).unwrap_or(0);
    let start = middle.saturating_sub(WINDOW_LINES / 2).min(lines.len().saturating_sub(WINDOW_LINES));
    start..start + WINDOW_LINES
}

/// A definition's lines, with the comments and attributes above it.
pub fn with_preamble(lines: &[&str], definition: &Definition) -> Range<usize> {
    let first = definition.line as usize - 1;
    let is_preamble = |line: &&&str| {
        PREAMBLE.iter().any(|start| line.trim_start().starts_with(start)) && !line.starts_with("#!")
    };
    first - lines.iter().take(first).rev().take_while(is_preamble).count()..definition.last_line as usize
}
