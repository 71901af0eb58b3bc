//! Where hunks fall in a text that the user has changed since they were cut.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use similar::DiffTag;

use super::Hunk;
use crate::text::diff::{self, Op};
use crate::text::{self, endings};

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// It replaces these lines of the current text with this text.
    Pending(Range<usize>, Arc<str>),
    AlreadyApplied,
    /// Something else now stands in these lines.
    Conflict(Range<usize>),
}

/// The hunks that turn `base` into `proposed`. They have no ids yet.
pub fn diff_hunks(base: &str, proposed: &str) -> Vec<Hunk> {
    let new = text::lines(proposed);
    let changes = diff::changes(&text::lines(base), &new, text::HUNK_GAP_LINES).into_iter();
    changes.map(|(lines, to)| Hunk { lines, text: new[to].concat().into(), ..Hunk::default() }).collect()
}

pub fn apply(base: &str, hunks: &[Hunk]) -> String {
    let lines = text::lines(base);
    let mut result = String::with_capacity(base.len());
    let mut done = 0;
    for hunk in hunks {
        result.extend(lines[done..hunk.lines.start].iter().copied());
        result.push_str(&hunk.text);
        done = hunk.lines.end;
    }
    result.extend(lines[done..].iter().copied());
    result
}

/// One place for each hunk: at its anchor if it has one, or else by a three-way merge.
pub fn place(base: &str, current: &str, hunks: &[Hunk]) -> Vec<Place> {
    if base == current {
        return hunks.iter().map(|hunk| Place::Pending(hunk.lines.clone(), hunk.text.clone())).collect();
    }
    let proposed = apply(base, hunks);
    if proposed == current || (endings::same_lines(&proposed, current) && !endings::same_lines(base, current))
    {
        return vec![Place::AlreadyApplied; hunks.len()];
    }
    let merge = Merge::new(base, current);
    let mut taken = 0;
    let places = hunks.iter().map(|hunk| match merge.place(hunk) {
        Place::Pending(lines, _) if lines.start < taken => Place::Conflict(lines),
        Place::Pending(lines, text) => {
            taken = lines.end;
            Place::Pending(lines, text)
        }
        other => other,
    });
    places.collect()
}

/// Lines are compared without their endings, which editors change on open and on save.
struct Merge<'a> {
    base: Side<'a>,
    current: Side<'a>,
    /// What the user did to the base.
    /// Hunks that are anchored need no diff, so it is made when first asked for.
    changes: OnceCell<Vec<Op>>,
}

struct Side<'a> {
    contents: Vec<&'a str>,
    endings: Vec<&'a str>,
}

impl<'a> Side<'a> {
    fn new(text: &'a str) -> Self {
        let (contents, endings) = text.split_inclusive('\n').map(endings::split).unzip();
        Self { contents, endings }
    }

    /// The ending of the line above `line`.
    fn ending_before(&self, line: usize) -> Option<&'a str> {
        self.endings.get(line.checked_sub(1)?).copied()
    }
}

impl<'a> Merge<'a> {
    fn new(base: &'a str, current: &'a str) -> Self {
        Self { base: Side::new(base), current: Side::new(current), changes: OnceCell::new() }
    }

    fn changes(&self) -> &[Op] {
        self.changes.get_or_init(|| {
            let mut changes = diff::ops(&self.base.contents, &self.current.contents);
            changes.retain(|(tag, ..)| *tag != DiffTag::Equal);
            changes
        })
    }

    fn place(&self, hunk: &Hunk) -> Place {
        let Range { start, end } = hunk.lines;
        let old = &self.base.contents[start..end];
        if let Some(anchor) = hunk.anchor
            && self.current.contents.get(anchor..anchor + old.len()) == Some(old)
        {
            return self.fit(hunk, anchor..anchor + old.len());
        }
        let new = Side::new(&hunk.text).contents;
        let changes = self.changes();
        let first = changes.partition_point(|(_, from, _)| from.end < start);
        let near = &changes[first..changes.partition_point(|(_, from, _)| from.start <= end)];
        let region = self.shift(start, first, near.first())..self.shift_end(end, first + near.len());
        let there = &self.current.contents[region.clone()];
        let overlaps = near.iter().any(|(_, from, _)| from.start < end && start < from.end);

        if !near.is_empty() && (there == new || self.was_typed(old, &new, there, near, overlaps)) {
            return Place::AlreadyApplied;
        }
        if !overlaps {
            let above = near.iter().filter(|(_, from, _)| from.end == start).count();
            let at = self.shift_end(start, first + above);
            return self.fit(hunk, at..at + old.len());
        }
        // Typing beside a hunk can look like typing in it, when the lines repeat.
        let only_added = near.iter().all(|(tag, ..)| *tag == DiffTag::Insert);
        match occurrences(there, old)[..] {
            [at] if only_added => self.fit(hunk, region.start + at..region.start + at + old.len()),
            _ => Place::Conflict(region),
        }
    }

    /// Whether the user made the hunk's edit along with more of their own beside it.
    fn was_typed(&self, old: &[&str], new: &[&str], there: &[&str], near: &[Op], overlaps: bool) -> bool {
        let only_added = near.iter().all(|(tag, ..)| *tag == DiffTag::Insert);
        let grew = only_added && new.len() > old.len();
        let is_rid_of_old = old.iter().all(|line| new.contains(line) || !there.contains(line));
        (overlaps || grew)
            && is_rid_of_old
            && occurrences(old, new).is_empty()
            && !occurrences(there, new).is_empty()
    }

    /// Where base line `start` is now, reaching back over `touching`, the change at `index`.
    fn shift(&self, start: usize, index: usize, touching: Option<&Op>) -> usize {
        match touching {
            Some((_, from, to)) if from.start <= start => to.start,
            _ => self.shift_end(start, index),
        }
    }

    /// Where base line `line` is after the first `count` changes.
    fn shift_end(&self, line: usize, count: usize) -> usize {
        self.changes()[..count].last().map_or(line, |(_, from, to)| to.end + line.saturating_sub(from.end))
    }

    /// Gives the hunk the endings now in force, and refuses a place where two lines would fuse.
    fn fit(&self, hunk: &Hunk, lines: Range<usize>) -> Place {
        if self.current.ending_before(lines.start) == Some("") {
            return Place::Conflict(lines);
        }
        let mut text = hunk.text.to_string();
        let was = self.base.ending_before(hunk.lines.end.max(1)).unwrap_or("\n");
        let is = self.current.ending_before(lines.end.max(1)).unwrap_or(was);
        match (was, is) {
            ("\n", "\r\n") | ("\r\n", "\n") => text = endings::to_lf(&text).replace('\n', is),
            ("", _) if !text.is_empty() && !text.ends_with('\n') => text.push_str(is),
            _ => {}
        }
        let fuses = !text.is_empty() && !text.ends_with('\n') && lines.end < self.current.contents.len();
        if fuses { Place::Conflict(lines) } else { Place::Pending(lines, text.into()) }
    }
}

fn occurrences(haystack: &[&str], needle: &[&str]) -> Vec<usize> {
    if needle.is_empty() {
        return Vec::new();
    }
    let windows = haystack.windows(needle.len()).enumerate();
    windows.filter(|(_, window)| *window == needle).map(|(at, _)| at).collect()
}

/// One hunk of a difference, as it is shown.
pub struct Section {
    pub hunk: Hunk,
    /// Its first line in the new text, from zero.
    pub line: usize,
    pub diff: String,
}

pub fn diff_sections(before: &str, after: &str) -> Vec<Section> {
    let old = text::lines(before);
    let mut sections = Vec::new();
    let mut old_end = 0;
    let mut new_end = 0;
    for hunk in diff_hunks(before, after) {
        let new = text::lines(&hunk.text);
        let line = hunk.lines.start - old_end + new_end;
        old_end = hunk.lines.end;
        new_end = line + new.len();
        let diff = text::diff::section(&old, hunk.lines.clone(), &new, line);
        sections.push(Section { hunk, line, diff });
    }
    sections
}
