//! Syntax errors that an edit brought in.

use super::language::Language;
use crate::text;
use crate::workspace::RelPath;

const MAX_REPORTED: usize = 3;

/// Each as "line N: why: the line". Empty if the grammar objects no more than it did before.
pub fn new_errors(path: &RelPath, before: &str, after: &str) -> Vec<String> {
    let Some(language) = Language::of(path) else { return Vec::new() };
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
