//! What one file defines and refers to.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Node, QueryCursor, QueryCursorOptions, QueryCursorState, StreamingIterator};

use super::language::{Language, PARSE_DEADLINE};
use crate::text;

const MAX_SIGNATURE_BYTES: usize = 110;

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// From 1.
    pub line: u32,
    pub signature: String,
}

#[derive(Default)]
pub struct Tags {
    pub definitions: Vec<Definition>,
    pub references: BTreeSet<String>,
}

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
    while let Some(found) = matches.next() {
        let captured = |role: &str| {
            found
                .captures()
                .iter()
                .find(|capture| query.capture_names()[capture.index as usize].starts_with(role))
        };
        let text = |node: Node| source.get(node.byte_range()).unwrap_or_default().to_owned();
        if let Some(reference) = captured("reference") {
            tags.references.insert(text(reference.node));
        } else if let (Some(name), Some(whole)) = (captured("name"), captured("definition")) {
            let line = name.node.start_position().row as u32 + 1;
            tags.definitions.push(Definition {
                name: text(name.node),
                line,
                signature: signature(name.node, whole.node, source),
            });
        }
    }
    Some(tags)
}

/// From the start of the name's line up to the body, on one line.
fn signature(name: Node, whole: Node, source: &str) -> String {
    let start = (name.start_byte() - name.start_position().column).max(whole.start_byte().saturating_sub(40));
    let rest = source.get(start..).unwrap_or_default();
    let body = whole.child_by_field_name("body").and_then(|body| body.start_byte().checked_sub(start));
    let head = text::head(rest, body.unwrap_or(usize::MAX).min(4 * MAX_SIGNATURE_BYTES));
    let head = if body.is_some() { head } else { head.lines().next().unwrap_or_default() };
    let spaced = head.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")");
    text::clip(spaced.trim_end_matches([' ', '{', ':', ';', '=', '(']), MAX_SIGNATURE_BYTES).into_owned()
}
