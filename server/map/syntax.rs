//! What an edit does to a file's syntax: the errors that it brings in, and whether it changes any code.

use tree_sitter::Tree;

use super::language::Language;
use crate::text;
use crate::workspace::RelPath;

const MAX_REPORTED: usize = 3;
/// A smaller file is parsed anew in a millisecond or two.
const LARGE_BYTES: usize = 20 << 10;

pub fn parse(path: &RelPath, text: &str) -> Option<Tree> {
    Language::of(path)?.parse(text)
}

/// Whether two texts differ only in comments and spacing.
pub fn is_same_code(path: &RelPath, one: &str, other: &str) -> bool {
    let lines = |text| {
        let is_code = |line: &&str| {
            !line.trim().is_empty() && !["# ", "// "].iter().any(|mark| line.trim_start().starts_with(mark))
        };
        str::lines(text).filter(is_code)
    };
    match (parse(path, one), parse(path, other)) {
        (Some(one_tree), Some(other_tree)) => tokens(&one_tree, one) == tokens(&other_tree, other),
        _ => lines(one).eq(lines(other)),
    }
}

/// Each with its depth in the tree, which is what indentation can change.
fn tokens<'a>(tree: &Tree, text: &'a str) -> Vec<(usize, &'a str)> {
    let (mut tokens, mut pending) = (Vec::new(), vec![(tree.root_node(), 0)]);
    while let Some((node, depth)) = pending.pop() {
        let is_docstring = node.kind() == "expression_statement"
            && node.child(0).is_some_and(|string| {
                string.kind() == "string" && text[string.byte_range()].ends_with("\"\"\"")
            });
        if node.kind().contains("comment") || is_docstring {
            continue;
        }
        if depth > 0 && (node.child_count() == 0 || node.kind().contains("string")) {
            tokens.push((depth, &text[node.byte_range()]));
        } else {
            pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
        }
    }
    tokens
}

/// Each as "line N: why: the line". Empty if the grammar objects no more than it did before.
pub fn new_errors(path: &RelPath, before: &str, after: &str) -> Vec<String> {
    let Some(language) = Language::of(path) else { return Vec::new() };
    let changed = if after.len() < LARGE_BYTES { after } else { changed_statements(before, after) };
    if language.parse(changed).is_none_or(|tree| !tree.root_node().has_error()) {
        return Vec::new();
    }
    let Some(now) = errors(language, after).filter(|errors| !errors.is_empty()) else { return Vec::new() };
    let Some(earlier) = errors(language, before).filter(|earlier| earlier.len() < now.len()) else {
        return Vec::new();
    };
    let new = now
        .iter()
        .filter(|error| !earlier.iter().any(|old| (&old.why, old.source) == (&error.why, error.source)));
    new.take(MAX_REPORTED)
        .map(|error| format!("line {}: {}: {}", error.line + 1, error.why, text::clip(error.source, 120)))
        .collect()
}

/// The top-level statements that hold all that has changed, so that a large file need not be parsed whole for each edit.
fn changed_statements<'a>(before: &str, after: &'a str) -> &'a str {
    const BLOCK: usize = 256;
    let (old, new) = (before.as_bytes(), after.as_bytes());
    let same_start = BLOCK
        * old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(old, new)| old == new).count();
    let ends = old[same_start..].rchunks_exact(BLOCK).zip(new[same_start..].rchunks_exact(BLOCK));
    let same_end = new.len() - BLOCK * ends.take_while(|(old, new)| old == new).count();
    let begins_statement =
        |at: &usize| new[..*at].ends_with(b"\n\n") && new.get(*at).is_some_and(u8::is_ascii_alphabetic);
    let start = (0..same_start).rfind(begins_statement).unwrap_or(0);
    &after[start..(same_end..new.len()).find(begins_statement).unwrap_or(new.len())]
}

struct SyntaxError<'a> {
    line: usize,
    why: String,
    source: &'a str,
}

fn errors<'a>(language: &Language, source: &'a str) -> Option<Vec<SyntaxError<'a>>> {
    let tree = language.parse(source)?;
    let lines: Vec<_> = source.lines().collect();
    let (mut errors, mut pending) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        let faulty: Vec<_> = node.children(&mut node.walk()).filter(|child| child.has_error()).collect();
        if node.is_error() || (node.has_error() && faulty.is_empty()) {
            let line = node.start_position().row.min(lines.len().saturating_sub(1));
            let why = if node.is_missing() {
                format!("missing `{}`", node.kind())
            } else {
                "cannot be parsed".to_owned()
            };
            errors.push(SyntaxError { line, why, source: lines.get(line).map_or("", |line| line.trim()) });
        }
        pending.extend(faulty.into_iter().rev());
    }
    Some(errors)
}
