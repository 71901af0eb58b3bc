//! Sequence diffs and their unified form.

use std::fmt::Write;
use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag};

use super::lines;

pub const CONTEXT_LINES: usize = 3;

/// Past this the diff is coarser, but still correct.
const DEADLINE: Duration = Duration::from_secs(1);

pub type Op = (DiffTag, Range<usize>, Range<usize>);

/// Steps that cover both sequences from start to end. Equal and changed runs alternate.
pub fn ops<T: Eq + Hash + Ord>(old: &[T], new: &[T]) -> Vec<Op> {
    let deadline = Some(Instant::now() + DEADLINE);
    let shortest = similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline);
    let shortest = joined(shortest.iter().map(DiffOp::as_tag_tuple));
    let cost = |ops: &[Op]| -> usize {
        ops.iter().filter(|op| op.0 != DiffTag::Equal).map(|(_, from, to)| from.len() + to.len()).sum()
    };
    // Among repeated lines, many diffs are as short. People change lines where they stand.
    let tag = |at: usize| if old[at] == new[at] { DiffTag::Equal } else { DiffTag::Replace };
    let in_place = (old.len() == new.len()).then(|| joined((0..old.len()).map(|at| (tag(at), 0..1, 0..1))));
    in_place.filter(|ops| cost(ops) <= cost(&shortest)).unwrap_or(shortest)
}

/// Lays the steps end to end, by their lengths.
fn joined(steps: impl Iterator<Item = Op>) -> Vec<Op> {
    let mut ops: Vec<Op> = Vec::new();
    let (mut old_end, mut new_end) = (0, 0);
    for (tag, from, to) in steps {
        let (from, to) = (old_end..old_end + from.len(), new_end..new_end + to.len());
        (old_end, new_end) = (from.end, to.end);
        match ops.last_mut() {
            Some(last) if (last.0 == DiffTag::Equal) == (tag == DiffTag::Equal) => {
                let tag = if last.0 == tag { tag } else { DiffTag::Replace };
                *last = (tag, last.1.start..old_end, last.2.start..new_end);
            }
            _ => ops.push((tag, from, to)),
        }
    }
    ops
}

/// The changed ranges of `old` and `new`. Changes at most `gap` lines apart are joined.
pub fn changes(old: &[&str], new: &[&str], gap: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let mut changes: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for (_, from, to) in ops(old, new).into_iter().filter(|op| op.0 != DiffTag::Equal) {
        match changes.last_mut() {
            Some(last) if from.start - last.0.end <= gap => {
                *last = (last.0.start..from.end, last.1.start..to.end);
            }
            _ => changes.push((from, to)),
        }
    }
    changes
}

/// The `@@` sections that turn `old` into `new`.
pub fn unified(old: &str, new: &str) -> String {
    let (old, new) = (lines(old), lines(new));
    let sections = changes(&old, &new, 2 * CONTEXT_LINES).into_iter();
    sections.map(|(from, to)| section(&old, from, &new[to.clone()], to.start)).collect()
}

/// One `@@` section: `replacement` takes the place of `range`, and starts at line `new_start`.
pub fn section(old: &[&str], range: Range<usize>, replacement: &[&str], new_start: usize) -> String {
    let before = &old[range.start.saturating_sub(CONTEXT_LINES)..range.start];
    let after = &old[range.end..old.len().min(range.end + CONTEXT_LINES)];
    let span = |start: usize, changed: usize| {
        let length = before.len() + changed + after.len();
        format!("{},{length}", start.saturating_sub(before.len()) + usize::from(length > 0))
    };
    let (from, to) = (span(range.start, range.len()), span(new_start, replacement.len()));
    let mut out = format!("@@ -{from} +{to} @@\n");
    let replaced = &old[range];
    push_lines(&mut out, ' ', before);
    for (tag, from, to) in ops(replaced, replacement) {
        if tag == DiffTag::Equal {
            push_lines(&mut out, ' ', &replaced[from]);
        } else {
            push_lines(&mut out, '-', &replaced[from]);
            push_lines(&mut out, '+', &replacement[to]);
        }
    }
    push_lines(&mut out, ' ', after);
    out
}

fn push_lines(out: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        let _ = write!(out, "{sign}{line}");
        if !line.ends_with('\n') {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}
