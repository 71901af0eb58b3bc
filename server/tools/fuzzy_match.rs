//! Matches for `oldText` that forgive a model's usual slips: line numbers, straight quotes and
//! the wrong kind of indentation. Every other character must be right, and the file's own
//! spelling is kept. All text here has LF endings.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use regex::Regex;
use similar::DiffTag;

use crate::text::Splice;
use crate::text::{self, diff};

/// More matches than this say nothing more.
const MAX_MATCHES: usize = 10;

/// Both texts without the numbers that `read` adds, if every line of `old` has one.
pub fn without_line_numbers(old: &str, new: &str) -> Option<(String, String)> {
    fn strip(line: &str) -> Option<&str> {
        let (number, rest) = line.split_once('\t')?;
        number.trim_start().parse::<u32>().is_ok().then_some(rest)
    }
    let old: String = old.split_inclusive('\n').map(strip).collect::<Option<_>>()?;
    let new = new.split_inclusive('\n').map(|line| strip(line).unwrap_or(line)).collect();
    (!old.is_empty()).then_some((old, new))
}

pub fn matches(content: &str, old: &str, new: &str) -> Vec<Splice> {
    let mut ranges = same_but_for_quotes(content, old);
    if ranges.is_empty() {
        ranges = same_but_for_indentation(content, old);
    }
    if ranges.is_empty() {
        ranges = same_but_for_trailing_spaces(content, old);
    }
    let splice =
        |range: Range<usize>| Some(Splice { text: respell(old, &content[range.clone()], new)?, range });
    ranges.into_iter().filter_map(splice).collect()
}

fn straighten(c: char) -> char {
    match c {
        '“' | '”' => '"',
        '‘' | '’' => '\'',
        '\u{a0}' => ' ',
        _ => c,
    }
}

/// A line without its outer spaces, and with straight quotes.
pub fn core(line: &str) -> String {
    line.trim().chars().map(straighten).collect()
}

pub fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn same_but_for_quotes(content: &str, old: &str) -> Vec<Range<usize>> {
    let [straight, needle] = [content, old].map(|text| text.chars().map(straighten).collect::<String>());
    let offset = |at: usize| {
        content.char_indices().nth(straight[..at].chars().count()).map_or(content.len(), |(at, _)| at)
    };
    straight
        .match_indices(&needle)
        .take(MAX_MATCHES)
        .map(|(at, _)| offset(at)..offset(at + needle.len()))
        .collect()
}

/// It may begin and end within a line.
fn same_but_for_trailing_spaces(content: &str, old: &str) -> Vec<Range<usize>> {
    let Some((lines, last)) = old.rsplit_once('\n').filter(|_| !old.trim().is_empty()) else {
        return Vec::new();
    };
    let mut pattern: String =
        lines.split('\n').map(|line| regex::escape(line.trim_end()) + r"[ \t]*\n").collect();
    pattern += &regex::escape(last);
    let Ok(pattern) = Regex::new(&pattern) else { return Vec::new() };
    pattern.find_iter(content).take(MAX_MATCHES).map(|found| found.range()).collect()
}

/// Whole lines only.
fn same_but_for_indentation(content: &str, old: &str) -> Vec<Range<usize>> {
    let wanted: Vec<_> = old.lines().map(core).collect();
    if wanted.iter().all(String::is_empty) {
        return Vec::new();
    }
    let lines = text::lines(content);
    let cores: Vec<_> = lines.iter().copied().map(core).collect();
    let windows = cores.windows(wanted.len()).enumerate().filter(|(_, window)| *window == wanted);
    let range = |(first, _)| {
        let start: usize = lines[..first].iter().map(|line| line.len()).sum();
        let found = lines[first..first + wanted.len()].concat();
        let found = if old.ends_with('\n') { &found } else { found.strip_suffix('\n').unwrap_or(&found) };
        start..start + found.len()
    };
    windows.take(MAX_MATCHES).map(range).collect()
}

/// `new` as the file would spell it, given that the model wrote `old` for `real`.
fn respell(old: &str, real: &str, new: &str) -> Option<String> {
    let (old_lines, real_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), real.lines().collect());
    let new_lines: Vec<_> = new.lines().collect();
    let indents = Indents::learn(&old_lines, &real_lines)?;
    let mut lines = Vec::new();
    for (tag, from, to) in diff::ops(&old_lines, &new_lines) {
        for (offset, line) in new_lines[to].iter().enumerate() {
            let counterpart = real_lines.get(from.start + offset).filter(|_| offset < from.len());
            lines.push(match counterpart {
                Some(real) if tag == DiffTag::Equal => (*real).to_owned(),
                _ if line.trim().is_empty() => String::new(),
                Some(real) => {
                    indents.convert(indent(line)) + &keep_quotes(real.trim_start(), line.trim_start())
                }
                None => indents.respell(line),
            });
        }
    }
    let ends_line = new.ends_with('\n') && (real.ends_with('\n') || !old.ends_with('\n'));
    Some(lines.join("\n") + if ends_line { "\n" } else { "" })
}

fn keep_quotes(real: &str, new: &str) -> String {
    let (real, new): (Vec<_>, Vec<_>) = (real.chars().collect(), new.chars().collect());
    let straight = |chars: &[char]| chars.iter().copied().map(straighten).collect::<Vec<_>>();
    let ops = diff::ops(&straight(&real), &straight(&new)).into_iter();
    ops.flat_map(|(tag, from, to)| if tag == DiffTag::Equal { &real[from] } else { &new[to] }).collect()
}

/// The file's indentation for each that the model wrote.
pub struct Indents<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Indents<'a> {
    /// `None` if the two nest differently, which in some languages is different code.
    pub fn learn(old: &[&'a str], real: &[&'a str]) -> Option<Self> {
        let mut known = BTreeMap::new();
        for (old, real) in old.iter().zip(real).filter(|(old, _)| !old.trim().is_empty()) {
            if *known.entry(indent(old)).or_insert(indent(real)) != indent(real) {
                return None;
            }
        }
        known.values().is_sorted_by(|outer, inner| outer.len() < inner.len()).then_some(Self(known))
    }

    /// A new line, indented as the file would have it.
    pub fn respell(&self, line: &str) -> String {
        if line.trim().is_empty() { String::new() } else { self.convert(indent(line)) + line.trim_start() }
    }

    fn convert(&self, written: &str) -> String {
        let (old, real) = self
            .0
            .iter()
            .rfind(|(old, _)| written.starts_with(**old))
            .map_or(("", ""), |(old, real)| (*old, *real));
        let deeper = &written[old.len()..];
        // One level as the model writes it, and as the file does.
        let levels: Vec<_> = [(&"", &"")].into_iter().chain(&self.0).collect();
        let unit = levels.windows(2).rev().find_map(|pair| {
            let (model, file) = (pair[1].0.strip_prefix(pair[0].0)?, pair[1].1.strip_prefix(pair[0].1)?);
            let tabs = [model, file].iter().map(|unit| unit.matches('\t').count()).max()?;
            (tabs > 0 && !model.is_empty() && model.is_ascii() && file.is_ascii())
                .then(|| (&model[..(model.len() / tabs).max(1)], &file[..file.len() / tabs]))
        });
        let uses_tabs = self.0.values().any(|real| real.contains('\t'));
        match unit.or(uses_tabs.then_some(("    ", "\t"))) {
            Some((model, file)) => format!("{real}{}", deeper.replace(model, file)),
            None => format!("{real}{deeper}"),
        }
    }
}

/// The stretch of the file that shares the most words with `old`, numbered.
pub fn nearest_lines(content: &str, old: &str) -> Option<String> {
    fn words(text: &str) -> impl Iterator<Item = String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
    }
    let wanted: HashSet<_> = words(old).collect();
    let lines: Vec<_> = content.lines().collect();
    let scores: Vec<_> = lines
        .iter()
        .map(|line| words(line).filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len())
        .collect();
    let height = old.lines().count().clamp(1, 20).min(lines.len().max(1));
    let totals = scores.windows(height).map(|window| window.iter().sum::<usize>()).enumerate();
    let (best, _) = totals.rev().max_by_key(|&(_, total)| total).filter(|&(_, total)| total > 0)?;
    let shown = lines.iter().enumerate().take(best + height + 1).skip(best.saturating_sub(1));
    Some(
        shown
            .map(|(index, line)| format!("{}\t{}", index + 1, text::clip(line, 300)))
            .collect::<Vec<_>>()
            .join("\n"),
    )
}
