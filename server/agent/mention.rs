//! Files that a prompt names.

use std::ops::RangeInclusive;

use serde_json::json;

use crate::message::Call;
use crate::text;
use crate::tools::{self, ReadVersion, ToolContext};
use crate::workspace::RelPath;

const MAX_ATTACHED: usize = 10;
const MAX_WORDS: usize = 2000;
/// How many words a name that is not in quotes may have.
const MAX_WORDS_IN_NAME: usize = 6;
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

#[derive(Default)]
pub struct Mentions {
    pub found: Vec<Mention>,
    /// For the user: what was named, and is not attached.
    pub warnings: Vec<String>,
}

/// The files named with `@` and, if `bare_too`, those named without it.
pub fn named(prompt: &str, context: &ToolContext, bare_too: bool) -> Mentions {
    let mut mentions = Mentions::default();
    let starts = prompt.lines().flat_map(|line| {
        let after_spaces = line.match_indices(char::is_whitespace).map(|(at, space)| at + space.len());
        [0].into_iter().chain(after_spaces).map(|at| line[at..].trim_start_matches(OPENERS))
    });
    let is_wanted = |rest: &&str| rest.starts_with('@') || (bare_too && looks_like_path(first_word(rest)));
    for rest in starts.filter(is_wanted).take(MAX_WORDS) {
        let found = match rest.strip_prefix('@') {
            Some(rest) => readings(rest).into_iter().find_map(|name| find(name, context)),
            None => find(first_word(rest), context),
        };
        match (found, rest.strip_prefix('@')) {
            (Some(mention), _) if !mentions.found.contains(&mention) => mentions.found.push(mention),
            (None, Some(rest)) => mentions.warnings.extend(explain(rest, context)),
            _ => {}
        }
    }
    mentions
}

/// The names that the text after an `@` may begin with, the longest first.
fn readings(rest: &str) -> Vec<&str> {
    if let Some((quoted, _)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return vec![quoted];
    }
    let rest = text::head(rest, 1000);
    let ends = rest.match_indices(char::is_whitespace).map(|(at, _)| at).chain([rest.len()]);
    let mut names: Vec<_> = ends.take(MAX_WORDS_IN_NAME).map(|end| &rest[..end]).collect();
    names.reverse();
    names
}

fn find(name: &str, context: &ToolContext) -> Option<Mention> {
    let existing = |name: &str| {
        let path = context.workspace().resolve(name).ok().filter(|_| !name.trim().is_empty())?;
        if context.staged.exists(&path) || context.output.exists(&path) { Some(path) } else { None }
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
fn explain(rest: &str, context: &ToolContext) -> Option<String> {
    let is_quoted = rest.starts_with('"');
    let name = if is_quoted { readings(rest).pop()? } else { first_word(rest).trim_end_matches(CLOSERS) };
    if !is_quoted && (!looks_like_path(name) || name.contains('(')) {
        return None;
    }
    let why = match context.workspace().resolve(name) {
        Ok(_) => "the project has no such file",
        Err(_) => "it is outside the project. Paste what the model should see",
    };
    Some(format!("@{} is not attached: {why}.", text::one_line(name, 200)))
}

fn first_word(text: &str) -> &str {
    text.split(char::is_whitespace).next().unwrap_or_default()
}

fn looks_like_path(word: &str) -> bool {
    word.trim_end_matches(CLOSERS).contains(['.', '/'])
}

impl Mentions {
    /// Each file as `read` would give it, so that the model need not ask, and the versions that it shows.
    pub fn attach(&mut self, context: &ToolContext) -> (String, Vec<ReadVersion>) {
        let (mentions, others) = self.found.split_at(self.found.len().min(MAX_ATTACHED));
        if !others.is_empty() {
            let others = RelPath::list(others.iter().map(|mention| &mention.path));
            self.warnings.push(format!(
                "Only {MAX_ATTACHED} files are attached, so the model must read these itself: {others}."
            ));
        }
        let result_bytes = context.result_bytes / mentions.len().max(1);
        let context = ToolContext { result_bytes, ..context.clone() };
        let mut attached = String::new();
        let mut versions = Vec::new();
        for Mention { path, lines } in mentions {
            let mut arguments = json!({"path": path});
            if let Some(lines) = lines {
                let first = lines.start().saturating_sub(LINES_AROUND).max(1);
                let limit = lines.end().max(lines.start()).saturating_add(LINES_AROUND + 1) - first;
                arguments = json!({"path": path, "offset": first, "limit": limit});
            }
            let content = match tools::read(&Call::new("read", arguments), &context) {
                Ok((content, read)) => {
                    versions.extend(read);
                    content
                }
                Err(error) => {
                    // What follows the cause is advice for the model.
                    let error = format!("{error:#}");
                    let cause = error.split(". ").next().unwrap_or_default().trim_end_matches('.');
                    self.warnings.push(format!("@{path} is not attached: {cause}."));
                    error
                }
            };
            attached += &format!("The user mentioned {path}:\n{}", text::fenced("", &content));
        }
        (attached, versions)
    }
}
