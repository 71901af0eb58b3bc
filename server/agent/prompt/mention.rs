//! Files that a prompt names.

use std::ops::{Range, RangeInclusive};

use anyhow::{Result, bail};
use serde_json::json;

use crate::message::Image;
use crate::text;
use crate::tools::{self, Plan, ReadVersion, ToolContext};
use crate::workspace::RelPath;

const MAX_ATTACHED: usize = 10;
const MAX_WORDS: usize = 2000;
/// At how many places a name that is not in quotes is tried to end.
const MAX_READINGS: usize = 12;
const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('`', '`')];
/// How much is shown above and below a line that a mention names.
const LINES_AROUND: usize = 40;
const OPENERS: [char; 7] = ['(', '[', '{', '`', '"', '\'', '*'];
const CLOSERS: [char; 13] = ['.', ',', ';', ':', '?', '!', ')', ']', '}', '`', '"', '\'', '*'];

#[derive(PartialEq)]
pub struct Mention {
    pub path: RelPath,
    /// From 1.
    lines: Option<RangeInclusive<usize>>,
}

impl Mention {
    /// From zero. One line alone only marks a place, as a cursor does, so its range is empty.
    pub fn range(&self) -> Option<Range<usize>> {
        let (first, last) = self.lines.clone()?.into_inner();
        Some(first.saturating_sub(1)..if last > first { last } else { first.saturating_sub(1) })
    }
}

#[derive(Default)]
pub struct Mentions {
    pub found: Vec<Mention>,
    /// The files outside the project, as they were named.
    outside: Vec<String>,
    /// For the user: what was named, and is not attached.
    pub warnings: Vec<String>,
}

/// The files named with `@` and, if `bare_too`, those named without it.
pub fn named(prompt: &str, context: &ToolContext, bare_too: bool) -> Mentions {
    let mut mentions = Mentions::default();
    // In an address or a path, it follows a letter or a sign.
    let begins_mention =
        |at: &usize| !prompt[..*at].ends_with(|c: char| c.is_ascii_alphanumeric() || "/\\._-+@=".contains(c));
    for at in prompt.match_indices('@').map(|(at, _)| at).filter(begins_mention).take(MAX_WORDS) {
        let rest = text::head(&prompt[at + 1..], 1000).lines().next().unwrap_or_default();
        let names = readings(rest);
        if let Some(mention) = names.iter().find_map(|name| find(name, context)) {
            mentions.add(mention);
        } else if let Some(name) = names.iter().find_map(|name| find_outside(name, context)) {
            mentions.outside.push(name.to_owned());
        } else {
            mentions.warnings.extend(explain(rest));
        }
    }
    if bare_too {
        let words = prompt.split_whitespace().map(|word| word.trim_start_matches(OPENERS));
        for word in words.filter(|word| looks_like_path(word)).take(MAX_WORDS) {
            if let Some(mention) = find(word, context).filter(|mention| !context.is_folder(&mention.path)) {
                mentions.add(mention);
            }
        }
    }
    mentions
}

/// The names that the text after an `@` may begin with, the longest first.
fn readings(rest: &str) -> Vec<String> {
    if let Some(quoted) = quoted(rest) {
        return vec![quoted.to_owned()];
    }
    // Chinese and Japanese put no space after a name.
    let is_end = |(at, c): &(usize, char)| {
        c.is_whitespace()
            || ",;".contains(*c)
            || (*c >= '\u{2000}' && rest[..*at].ends_with(|c: char| c.is_ascii()))
    };
    let ends = rest.char_indices().filter(is_end).map(|(at, _)| at).chain([rest.len()]);
    let mut names: Vec<_> = ends.take(MAX_READINGS).map(|end| rest[..end].replace("\\ ", " ")).collect();
    names.reverse();
    names
}

fn quoted(rest: &str) -> Option<&str> {
    QUOTES.iter().find_map(|(open, close)| Some(rest.strip_prefix(*open)?.split_once(*close)?.0))
}

fn find_outside<'a>(name: &'a str, context: &ToolContext) -> Option<&'a str> {
    let name = name.trim_end_matches(CLOSERS);
    if context.workspace().resolve(name).is_err() && context.real_path(name).is_file() {
        Some(name)
    } else {
        None
    }
}

fn find(name: &str, context: &ToolContext) -> Option<Mention> {
    let existing = |name: &str| {
        let path = context.workspace().resolve(name).ok().filter(|_| !name.trim().is_empty())?;
        let is_folder = name.contains('/') && !path.is_root() && context.is_folder(&path);
        if is_folder || context.staged.exists(&path) || context.output.exists(&path) {
            Some(path)
        } else {
            None
        }
    };
    let trimmed = name.trim_end_matches(CLOSERS);
    let trimmed = trimmed.strip_suffix("'s").unwrap_or(trimmed);
    if let Some(path) = existing(trimmed).or_else(|| existing(name).filter(|path| !path.is_root())) {
        return Some(Mention { path, lines: None });
    }
    // As in `a.rs:12`, `a.rs:12:5`, `a.rs:12-20` or `a.rs#L12-L20`.
    let (name, place) =
        trimmed.split_once([':', '#']).filter(|(_, place)| !place.contains(char::is_whitespace))?;
    let place = place.split(':').next()?;
    let (first, last) = place.split_once('-').unwrap_or((place, place));
    let [first, last] = [first, last].map(|number| number.trim_start_matches('L').parse().ok());
    Some(Mention { path: existing(name)?, lines: first.zip(last).map(|(first, last)| first..=last) })
}

/// `None` for what is likelier a person, a decorator or a package than a file.
fn explain(rest: &str) -> Option<String> {
    let name = quoted(rest).unwrap_or(first_word(rest).trim_end_matches(CLOSERS));
    if quoted(rest).is_none() && (!looks_like_path(name) || name.contains('(')) {
        return None;
    }
    Some(format!("@{} is not attached: there is no such file.", text::one_line(name, 200)))
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn looks_like_path(word: &str) -> bool {
    word.trim_end_matches(CLOSERS).contains(['.', '/'])
}

/// The mentioned files, as `read` would give them.
#[derive(Default)]
pub struct Attached {
    pub text: String,
    pub versions: Vec<ReadVersion>,
    pub images: Vec<Image>,
}

impl Mentions {
    fn add(&mut self, mention: Mention) {
        if !self.found.contains(&mention) {
            self.found.push(mention);
        }
    }

    pub fn attach(&mut self, context: &ToolContext) -> Attached {
        let inside = self.found.iter().map(|mention| (mention.path.as_str(), mention.lines.as_ref()));
        let all: Vec<_> = inside.chain(self.outside.iter().map(|name| (name.as_str(), None))).collect();
        let (mentions, others) = all.split_at(all.len().min(MAX_ATTACHED));
        if !others.is_empty() {
            let others = text::list(others.iter().map(|(name, _)| name));
            self.warnings.push(format!(
                "Only {MAX_ATTACHED} files are attached, so the model must read these itself: {others}."
            ));
        }
        let context = ToolContext {
            result_bytes: context.result_bytes / mentions.len().max(1),
            readable: self.outside.iter().map(|name| context.real_path(name)).collect(),
            ..context.clone()
        };
        let mut attached = Attached::default();
        for &(path, lines) in mentions {
            let mut read = attached.read(path, lines, &context);
            // The lines may be past its end.
            if read.is_err() && lines.is_some() {
                read = attached.read(path, None, &context);
            }
            let content = read.unwrap_or_else(|error| {
                // What follows the cause is advice for the model.
                let error = format!("{error:#}");
                let cause = error.split(". ").next().unwrap_or_default().trim_end_matches('.');
                self.warnings.push(format!("@{path} is not attached: {cause}."));
                error
            });
            attached.text += &format!("The user mentioned {path}:\n{}", text::fenced("", &content));
        }
        attached
    }
}

impl Attached {
    fn read(
        &mut self,
        path: &str,
        lines: Option<&RangeInclusive<usize>>,
        context: &ToolContext,
    ) -> Result<String> {
        let mut arguments = json!({"path": path});
        if let Some(lines) = lines {
            let first = lines.start().saturating_sub(LINES_AROUND).max(1);
            let limit = lines.end().max(lines.start()).saturating_add(LINES_AROUND + 1) - first;
            arguments = json!({"path": path, "offset": first, "limit": limit});
        }
        Ok(match tools::read(&arguments, context)? {
            Plan::Answer(answer) => answer,
            Plan::Read { answer, versions } => {
                self.versions.extend(versions);
                answer
            }
            Plan::Show { answer, image } => {
                self.images.push(image);
                answer
            }
            _ => bail!("it now leads out of the project"),
        })
    }
}
