//! The few lines of a file that a request is about, and a rewrite of them fitted back in.

use std::collections::HashSet;
use std::ops::Range;

use similar::DiffTag;

use crate::text::diff;

/// A file this short is shown whole.
const WHOLE_FILE_LINES: usize = 12;
const MAX_BLOCK_LINES: usize = 50;
const CONTEXT_LINES: usize = 2;
const DEFINERS: [&str; 9] =
    ["def", "fn", "func", "function", "class", "struct", "enum", "trait", "interface"];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn defined_name(line: &str) -> Option<&str> {
    let lead: Vec<_> = words(line).take(4).collect();
    let is_code = line.trim_start().starts_with(char::is_alphabetic) && line.contains(['(', '{', ':']);
    lead.windows(2).find(|pair| is_code && DEFINERS.contains(&pair[0])).map(|pair| pair[1])
}

/// The block or the neighbourhood that best matches the request, or that holds `cursor`.
pub fn choose(lines: &[&str], request: &str, cursor: Option<Range<usize>>) -> Range<usize> {
    let cursor = cursor.filter(|cursor| cursor.end <= lines.len() && !cursor.is_empty());
    match cursor {
        Some(selected) if selected.len() <= MAX_BLOCK_LINES => return selected,
        _ if lines.len() <= WHOLE_FILE_LINES => return 0..lines.len(),
        _ => {}
    }
    let best = best_line(lines, request);
    let is_inside = |line: &&&str| {
        line.trim().is_empty() || indent(line) > indent(lines[best]) || line.trim_start().starts_with(')')
    };
    let mut end = best + 1 + lines[best + 1..].iter().take_while(is_inside).count();
    end += usize::from(lines.get(end).is_some_and(|line| {
        line.trim_start().starts_with(['}', ']']) && indent(line) == indent(lines[best])
    }));
    let is_block =
        lines[best + 1..end].iter().any(|line| !line.trim().is_empty()) && end - best <= MAX_BLOCK_LINES;
    let mut range = if is_block {
        best..end
    } else {
        best.saturating_sub(CONTEXT_LINES)..lines.len().min(best + CONTEXT_LINES + 1)
    };
    // Lines that are further out belong to another block, and only confuse.
    let is_foreign = |line: &str| line.trim().is_empty() || indent(line) != indent(lines[best]);
    while range.start < best && is_foreign(lines[range.start]) {
        range.start += 1;
    }
    while range.end > best + 1
        && if is_block { lines[range.end - 1].trim().is_empty() } else { is_foreign(lines[range.end - 1]) }
    {
        range.end -= 1;
    }
    range
}

/// Rare words count most, names in code more than prose, and a definition most of all.
fn best_line(lines: &[&str], request: &str) -> usize {
    let line_words: Vec<HashSet<_>> = lines.iter().map(|line| words(line).collect()).collect();
    let rarity = |word: &str| {
        (lines.len() as f32 / line_words.iter().filter(|line| line.contains(word)).count().max(1) as f32).ln()
    };
    let mut wanted: Vec<_> = words(request)
        .take(200)
        .filter(|word| word.len() > 2 || word.contains(char::is_numeric))
        .map(|word| (word, rarity(word)))
        .collect();
    wanted.sort_by_key(|(word, _)| *word);
    wanted.dedup_by_key(|(word, _)| *word);
    let quoted: Vec<_> =
        request.split(['\'', '"', '`']).skip(1).step_by(2).filter(|quoted| quoted.len() > 3).collect();
    let score = |at: usize| {
        let line = lines[at];
        let assigned = line.split_once(['=', ':']).and_then(|(left, _)| words(left).last());
        let weight = |word: &str| match Some(word) {
            name if name == defined_name(line) => 4.0,
            name if name == assigned => 2.0,
            _ => 1.0,
        };
        let matching = wanted.iter().filter(|(word, _)| line_words[at].contains(word));
        let sum: f32 = matching.map(|(word, rarity)| rarity * weight(word)).sum();
        let sum = if quoted.iter().any(|quoted| line.contains(quoted)) { 2.0 * sum } else { sum };
        let is_prose = line.trim_start().starts_with(['#', '/', '*'])
            || line.contains("\"\"\"")
            || !line.contains(['=', '(', '{', '[', ':']);
        if is_prose { sum / 4.0 } else { sum }
    };
    (0..lines.len()).rev().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
}

/// The excerpt without the indentation that all its lines share.
pub fn dedent<'a>(excerpt: &[&'a str]) -> (&'a str, String) {
    let margin = excerpt
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| &line[..indent(line)])
        .min_by_key(|margin| margin.len())
        .unwrap_or("");
    (
        margin,
        excerpt.iter().map(|line| line.strip_prefix(margin).unwrap_or(line)).collect::<Vec<_>>().join("\n"),
    )
}

/// The file's lines once `rewrite` has taken the place of `range`. Small models leave out what
/// they did not change, so lines that only vanish are kept, unless the request was to remove some.
pub fn splice(lines: &[&str], range: Range<usize>, rewrite: &str, may_remove: bool) -> Vec<String> {
    let old = &lines[range.clone()];
    let margin = dedent(old).0;
    let rewrite = dedent(&rewrite.lines().collect::<Vec<_>>()).1;
    let new: Vec<_> = rewrite.trim_matches('\n').lines().collect();
    let copy = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect::<Vec<_>>();
    let defines = |lines: &[&str], name| lines.iter().any(|line| defined_name(line) == Some(name));
    let is_addition =
        new.iter().filter_map(|line| defined_name(line)).next().is_some_and(|name| !defines(lines, name));
    if is_addition
        && old.iter().filter(|line| line.trim().len() > 3 && new.contains(line)).count() < 2
        && margin.is_empty()
    {
        // What comes before the new definition is a guess at the rest of the file.
        let first = new.iter().position(|line| defined_name(line).is_some()).unwrap_or(0);
        return [copy(lines), vec![String::new()], copy(&new[first..])].concat();
    }

    // Small models are careless with spaces, so a line that differs only in those is unchanged.
    let squeezed =
        |lines: &[&str]| lines.iter().map(|line| line.split_whitespace().collect()).collect::<Vec<String>>();
    let indented =
        |line: &str| if line.trim().is_empty() { String::new() } else { format!("{margin}{line}") };
    let beside = |old: &str, line: &str| match indent(old).abs_diff(margin.len() + indent(line)) {
        0 | 1 => format!("{}{}", &old[..indent(old)], line.trim()),
        _ => indented(line),
    };
    let mut result = copy(&lines[..range.start]);
    for (tag, from, to) in diff::ops(&squeezed(old), &squeezed(&new)) {
        let (mut old, new) = (&old[from], &new[to]);
        if tag == DiffTag::Equal {
            result.extend(
                old.iter()
                    .zip(new)
                    .map(|(old, line)| beside(old, &format!("{}{}", &line[..indent(line)], old.trim()))),
            );
        } else if new.len() < old.len() && !may_remove {
            for line in new {
                let likeness = |at: &usize| {
                    words(old[*at])
                        .filter(|word| words(line).any(|other| other == *word))
                        .map(str::len)
                        .sum::<usize>()
                };
                let at = (0..old.len()).rev().max_by_key(likeness).unwrap_or(0);
                result.extend(copy(&old[..at]));
                result.push(beside(old.get(at).unwrap_or(line), line));
                old = old.get(at + 1..).unwrap_or_default();
            }
            result.extend(copy(old));
        } else {
            result.extend(
                new.iter()
                    .enumerate()
                    .map(|(at, line)| old.get(at).map_or_else(|| indented(line), |old| beside(old, line))),
            );
        }
    }
    result.extend(copy(&lines[range.end..]));
    result
}
