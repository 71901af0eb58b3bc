//! The parts of a script that may name a file, as against text that it prints, writes or searches for.

use std::ops::Range;

use tree_sitter::{Node, Parser};

const PRINTERS: [&str; 2] = ["echo", "printf"];
/// Their first argument is a pattern or a program, unless an option gives that.
const SEARCHERS: [&str; 8] = ["grep", "egrep", "fgrep", "rg", "sed", "awk", "perl", "jq"];
const TEXT_NODES: [&str; 3] = ["heredoc_body", "herestring_redirect", "comment"];

#[derive(Clone, Copy)]
pub enum Quoting {
    None,
    Single,
    Double,
}

impl Quoting {
    /// How `text` is written at such a place.
    pub fn quote(self, text: &str) -> String {
        match self {
            Self::None if text.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c)) => text.to_owned(),
            Self::None => format!("'{}'", Self::Single.quote(text)),
            Self::Single => text.replace('\'', r"'\''"),
            Self::Double => {
                text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('`', r"\`")
            }
        }
    }
}

/// In order.
pub fn find(source: &str) -> Vec<(Range<usize>, Quoting)> {
    let mut parser = Parser::new();
    let tree = parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()
        .and_then(|()| parser.parse(source, None));
    let mut found = Vec::new();
    let mut pending = Vec::from_iter(tree.as_ref().map(|tree| (tree.root_node(), false)));
    while let Some((node, is_text)) = pending.pop() {
        let quoting = match node.kind() {
            "word" => Some(Quoting::None),
            "raw_string" => Some(Quoting::Single),
            "string_content" => Some(Quoting::Double),
            _ => None,
        };
        // After a variable, a slash goes on with the path that the variable began.
        let follows_variable = node.prev_named_sibling().is_some_and(|before| {
            before.end_byte() == node.start_byte()
                && !["variable_name", "file_descriptor"].contains(&before.kind())
        });
        if let Some(quoting) = quoting.filter(|_| !is_text && !follows_variable) {
            found.push((node.byte_range(), quoting));
        }
        let texts = if node.kind() == "command" { text_arguments(node, source) } else { Vec::new() };
        let is_text = (is_text && node.kind() != "command") || TEXT_NODES.contains(&node.kind());
        pending.extend(
            node.named_children(&mut node.walk()).map(|child| (child, is_text || texts.contains(&child))),
        );
    }
    found.sort_by_key(|(range, _)| range.start);
    found
}

fn text_arguments<'a>(command: Node<'a>, source: &str) -> Vec<Node<'a>> {
    let text = |node: &Node| &source[node.byte_range()];
    let name = command.child_by_field_name("name").map(|name| text(&name)).unwrap_or_default();
    let arguments: Vec<_> = command.children_by_field_name("argument", &mut command.walk()).collect();
    if PRINTERS.contains(&name) {
        return arguments;
    }
    if !SEARCHERS.contains(&name) || arguments.iter().any(|word| ["-f", "--files"].contains(&text(word))) {
        return Vec::new();
    }
    let patterns: Vec<_> =
        arguments.windows(2).filter(|pair| text(&pair[0]) == "-e").map(|pair| pair[1]).collect();
    if patterns.is_empty() {
        Vec::from_iter(
            arguments.into_iter().find(|word| !text(word).starts_with('-') && word.kind() != "number"),
        )
    } else {
        patterns
    }
}
