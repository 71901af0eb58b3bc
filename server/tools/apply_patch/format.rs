//! OpenAI's patch format, whose hunks are found by their lines and not by numbers.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use crate::text::keys;
use crate::tools::fuzzy_match::{self, Indents};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

#[derive(Debug)]
pub struct Section<'a> {
    pub path: &'a str,
    pub change: Change<'a>,
}

#[derive(Debug)]
pub enum Change<'a> {
    Add(String),
    Delete,
    Update { to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// Lines that come before it, such as those of its class and its function.
    headings: Vec<&'a str>,
    lines: Vec<Line<'a>>,
    is_at_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

/// Anything around the patch, such as a here-document's lines, is passed over.
pub fn parse(patch: &str) -> Result<Vec<Section<'_>>> {
    let lines: Vec<_> = patch.lines().collect();
    let begin = lines.iter().position(|line| line.trim() == BEGIN);
    let begin = begin.with_context(|| format!("The patch must begin with the line {BEGIN}."))?;
    let end = lines.iter().rposition(|line| line.trim() == END).filter(|end| *end > begin);
    let end =
        end.with_context(|| format!("The patch does not end with the line {END}, so it may be cut short."))?;
    let mut sections: Vec<Section> = Vec::new();
    for (index, line) in lines.iter().enumerate().take(end).skip(begin + 1) {
        let header =
            |name: &str| line.strip_prefix("*** ")?.strip_prefix(name)?.strip_prefix(':').map(str::trim);
        if let Some(path) = header("Add File") {
            sections.push(Section { path, change: Change::Add(String::new()) });
        } else if let Some(path) = header("Delete File") {
            sections.push(Section { path, change: Change::Delete });
        } else if let Some(path) = header("Update File") {
            sections.push(Section { path, change: Change::Update { to: None, hunks: Vec::new() } });
        } else {
            let is_before_header = lines[index..]
                .iter()
                .find(|line| !line.is_empty())
                .is_some_and(|line| line.starts_with("*** "));
            let is_understood = match sections.last_mut().map(|section| &mut section.change) {
                _ if line.is_empty() && is_before_header => true,
                Some(Change::Add(text)) => {
                    let added = line.strip_prefix('+').or(line.is_empty().then_some(""));
                    added.inspect(|added| text.extend([added, "\n"])).is_some()
                }
                Some(Change::Update { to, .. }) if let Some(path) = header("Move to") => {
                    to.replace(path).is_none()
                }
                Some(Change::Update { hunks, .. }) => add_line(hunks, line),
                Some(Change::Delete) | None => line.trim().is_empty(),
            };
            ensure!(
                is_understood,
                "Line {} of the patch is not understood: {line}\nEach line of a hunk starts with a space, - or +, and each of a new file with +.",
                index + 1
            );
        }
    }
    ensure!(!sections.is_empty(), "The patch names no file.");
    Ok(sections)
}

/// Gives whether the line can be part of a hunk.
fn add_line<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> bool {
    let heading = line.strip_prefix("@@");
    if hunks.last().is_none_or(|last| heading.is_some() && !last.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    match (heading, line.split_at_checked(1)) {
        // A unified diff has line numbers there, which say nothing that the lines do not.
        (Some(heading), _) => {
            let heading =
                heading.split_once(" @@").filter(|_| heading.starts_with(" -")).map_or(heading, |_| "");
            hunk.headings.extend(Some(heading.trim()).filter(|heading| !heading.is_empty()));
        }
        _ if line.trim_end() == "*** End of File" => hunk.is_at_end = true,
        _ if line.starts_with("\\ No newline") => {}
        _ if line.is_empty() => hunk.lines.push(Line::Kept("")),
        (_, Some((" ", rest))) => hunk.lines.push(Line::Kept(rest)),
        (_, Some(("-", rest))) => hunk.lines.push(Line::Removed(rest)),
        (_, Some(("+", rest))) => hunk.lines.push(Line::Added(rest)),
        _ => return false,
    }
    true
}

/// `text` has LF endings. The lines that a hunk keeps stay as the file spells them.
pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String> {
    let old: Vec<_> = text.lines().collect();
    let mut new: Vec<Cow<str>> = Vec::new();
    let mut done = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let start = match hunk.find(&old, done) {
            Some(start) => start,
            None if hunk.find(&old, 0).is_some() => {
                bail!("Hunk {number} lies above or in the hunk before it. Put them in the file's order.")
            }
            None => {
                let sought = [hunk.headings.clone(), hunk.old_lines()].concat().join("\n");
                match fuzzy_match::nearest_lines(&keys::withhold(text), &sought) {
                    Some(lines) => {
                        bail!("The lines of hunk {number} were not found. The nearest are:\n{lines}")
                    }
                    None => {
                        bail!("The lines of hunk {number} were not found, nor any like them. Read the file.")
                    }
                }
            }
        };
        let wanted = hunk.old_lines();
        let found = &old[start..start + wanted.len()];
        // Hunks that are alike take the matches in turn.
        let has_twin = hunks.iter().filter(|other| other.old_lines() == wanted).count() > 1;
        if hunk.is_bare()
            && !has_twin
            && old[start..].windows(found.len()).skip(1).any(|later| later == found)
        {
            bail!(
                "The lines of hunk {number} are in the file more than once. Add lines around them, or a heading after @@."
            );
        }
        let has_same_indents = wanted.iter().zip(found).all(|(wanted, found)| {
            wanted.trim().is_empty() || fuzzy_match::indent(wanted) == fuzzy_match::indent(found)
        });
        let mut indents = None;
        if !has_same_indents {
            let nests_otherwise = || {
                format!("Hunk {number} nests otherwise than the file does from line {}. Read it.", start + 1)
            };
            indents = Some(Indents::learn(&wanted, found).with_context(nests_otherwise)?);
        }
        new.extend(old[done..start].iter().copied().map(Cow::from));
        done = start;
        for line in &hunk.lines {
            match (line, &indents) {
                (Line::Kept(_), _) => new.push(old[done].into()),
                (Line::Removed(_), _) => {}
                (Line::Added(added), Some(indents)) => new.push(indents.respell(added).into()),
                (Line::Added(added), None) => new.push((*added).into()),
            }
            done += usize::from(!matches!(line, Line::Added(_)));
        }
    }
    new.extend(old[done..].iter().copied().map(Cow::from));
    let ends_line = !new.is_empty() && (text.is_empty() || text.ends_with('\n'));
    Ok(new.join("\n") + if ends_line { "\n" } else { "" })
}

impl<'a> Hunk<'a> {
    fn old_lines(&self) -> Vec<&'a str> {
        let old = |line: &Line<'a>| {
            if let Line::Kept(text) | Line::Removed(text) = *line { Some(text) } else { None }
        };
        self.lines.iter().filter_map(old).collect()
    }

    /// Whether it removes lines, and says nothing of where they are.
    fn is_bare(&self) -> bool {
        let has_place = !self.headings.is_empty()
            || self.is_at_end
            || self.lines.iter().any(|line| matches!(line, Line::Kept(_)));
        !has_place && self.lines.iter().any(|line| matches!(line, Line::Removed(_)))
    }

    /// Where it starts, at or after line `from`.
    fn find(&self, lines: &[&str], from: usize) -> Option<usize> {
        let mut after_headings = 0;
        for heading in &self.headings {
            // A second hunk in one function names it again.
            let found = seek(lines, &[heading], from.max(after_headings))
                .or_else(|| seek(lines, &[heading], after_headings));
            let starts_so =
                || (after_headings..lines.len()).find(|&at| lines[at].trim().starts_with(heading));
            after_headings = found.or_else(starts_so)? + 1;
        }
        let wanted = self.old_lines();
        if wanted.is_empty() {
            let is_placed = !self.headings.is_empty() && !self.is_at_end;
            return Some(if is_placed { after_headings.max(from) } else { lines.len() });
        }
        // The heading may be the hunk's own first line too.
        let from = from.max(after_headings.saturating_sub(1));
        let last = lines.len().checked_sub(wanted.len()).filter(|last| self.is_at_end && *last >= from);
        last.and_then(|last| seek(lines, &wanted, last)).or_else(|| seek(lines, &wanted, from))
    }
}

/// The first exact match, or else the first that differs only in spaces around a line or in its quotes.
fn seek(lines: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    let tests: [fn(&str, &str) -> bool; 3] = [
        |line, wanted| line == wanted,
        |line, wanted| line.trim_end() == wanted.trim_end(),
        |line, wanted| fuzzy_match::core(line) == fuzzy_match::core(wanted),
    ];
    tests.iter().find_map(|is_alike| {
        let mut windows = lines.get(from..)?.windows(wanted.len());
        let found =
            windows.position(|window| window.iter().zip(wanted).all(|(line, wanted)| is_alike(line, wanted)));
        Some(from + found?)
    })
}
