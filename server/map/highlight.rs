//! The tokens of some code that are worth a colour. The code may be a fragment.

use std::ops::Range;

use super::language::Language;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    Keyword,
    String,
    Number,
    Comment,
    Type,
}

/// In order. `language` is a file's extension, or what follows a Markdown fence.
pub fn tokens(language: &str, code: &str) -> Vec<(Range<usize>, Token)> {
    let Some(tree) = Language::named(language).and_then(|language| language.parse(code)) else {
        return Vec::new();
    };
    let mut tokens = Vec::new();
    let mut pending = vec![tree.root_node()];
    // Grammars name their nodes so much alike that no query for each is needed.
    while let Some(node) = pending.pop() {
        let kind = node.kind();
        let token = match kind {
            _ if !node.is_named() && kind.bytes().all(|byte| byte.is_ascii_alphabetic()) => Token::Keyword,
            "true" | "false" | "none" | "null" | "nil" | "self" | "this" | "mutable_specifier" => {
                Token::Keyword
            }
            "type_identifier" | "primitive_type" | "predefined_type" => Token::Type,
            _ if kind.ends_with("comment") => Token::Comment,
            _ if kind.contains("string") || kind == "char_literal" => Token::String,
            _ if ["integer", "float", "number", "int_literal"].iter().any(|word| kind.contains(word)) => {
                Token::Number
            }
            _ => {
                let first = pending.len();
                pending.extend(node.children(&mut node.walk()));
                pending[first..].reverse();
                continue;
            }
        };
        tokens.push((node.byte_range(), token));
    }
    tokens
}
