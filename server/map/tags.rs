//! What one file defines and refers to.

use std::ops::ControlFlow;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use super::language::{Language, PARSE_DEADLINE};
use super::words;
use crate::text;

const MAX_SIGNATURE_BYTES: usize = 110;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Type,
    Function,
    Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    pub kind: Kind,
    /// From 1.
    pub line: u32,
    pub last_line: u32,
    pub signature: String,
}

#[derive(Default)]
pub struct Tags {
    /// In the order of their lines.
    pub definitions: Vec<Definition>,
    /// Name ids, in order.
    pub references: Vec<u32>,
}

/// `None` if the text is too large or too slow to parse.
pub fn extract(language: &Language, source: &str) -> Option<Tags> {
    let (tree, query) = (language.parse(source)?, language.query()?);
    let started = Instant::now();
    let mut in_time = |_: &QueryCursorState| {
        if started.elapsed() < PARSE_DEADLINE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = QueryCursorOptions::new().progress_callback(&mut in_time);
    let mut cursor = QueryCursor::new();
    let mut matches = cursor.matches_with_options(query, tree.root_node(), source.as_bytes(), options);
    let mut tags = Tags::default();
    let text = |node: Node| source.get(node.byte_range()).unwrap_or_default();
    while let Some(found) = matches.next() {
        let (mut name, mut whole) = (None, None);
        for capture in found.captures() {
            match query.capture_names()[capture.index as usize] {
                "reference" => tags.references.push(words::name_id(text(capture.node))),
                "name" => name = Some(capture.node),
                "definition.type" => whole = Some((Kind::Type, capture.node)),
                "definition.function" => whole = Some((Kind::Function, capture.node)),
                _ => whole = Some((Kind::Value, capture.node)),
            }
        }
        if let (Some(name), Some((kind, whole))) = (name, whole) {
            let (line, last_line) =
                (name.start_position().row as u32 + 1, whole.end_position().row as u32 + 1);
            let signature = signature(name, whole, source);
            tags.definitions.push(Definition {
                name: text::clip(text(name), 100).into(),
                kind,
                line,
                last_line,
                signature,
            });
        }
    }
    tags.definitions.sort_by_key(|definition| definition.line);
    tags.definitions.dedup_by(|a, b| (a.line, &a.name) == (b.line, &b.name));
    tags.references.sort_unstable();
    tags.references.dedup();
    Some(tags)
}

/// From the start of the name's line up to the body, on one line.
fn signature(name: Node, whole: Node, source: &str) -> String {
    let start = name
        .start_byte()
        .saturating_sub(name.start_position().column)
        .max(whole.start_byte().saturating_sub(60));
    let rest = source.get(start..).or(source.get(name.start_byte()..)).unwrap_or_default();
    let body = whole.child_by_field_name("body").and_then(|body| body.start_byte().checked_sub(start));
    let head = text::head(rest, body.unwrap_or(usize::MAX).min(4 * MAX_SIGNATURE_BYTES));
    // A comment between the signature and the body is not part of it.
    let lines = head
        .lines()
        .take_while(|line| !line.trim_start().starts_with("# "))
        .take(if body.is_some() { usize::MAX } else { 1 });
    let spaced = lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" )", ")");
    text::clip(spaced.trim_end_matches([' ', '{', ':', ';', '=', '(', '[']), MAX_SIGNATURE_BYTES).into_owned()
}
