//! The simple commands in a script. Little syntax is understood, on purpose: the rest asks.

use tree_sitter::{Node, Parser};

/// A longer script is not parsed, and so always asks.
const MAX_SCRIPT_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Script {
    /// Every command found, however deeply it is nested.
    pub commands: Vec<Vec<String>>,
    /// The script does nothing but run `commands`, with exactly those words.
    pub is_plain: bool,
}

/// Nodes that only arrange other nodes, or are checked as part of their parent.
const STRUCTURE: [&str; 13] = [
    "program",
    "list",
    "pipeline",
    "redirected_statement",
    "command_name",
    "word",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "number",
    "file_descriptor",
    "comment",
];

pub fn parse(source: &str) -> Script {
    let mut parser = Parser::new();
    let ready =
        source.len() <= MAX_SCRIPT_BYTES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
    let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else { return Script::default() };
    // The grammar and the shell disagree about odd white space and continued lines.
    let is_odd = source
        .contains(|c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n'))
        || source.contains("\\\n");
    let mut script = Script { commands: Vec::new(), is_plain: !tree.root_node().has_error() && !is_odd };
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        match node.kind() {
            "command" => {
                // After `==`, the grammar reads on into the next line, where the shell does not.
                let gaps = children.windows(2).map(|pair| &source[pair[0].end_byte()..pair[1].start_byte()]);
                script.is_plain &= node.child_count() as usize == children.len()
                    && gaps.flat_map(str::chars).all(|c| c == ' ' || c == '\t');
                let words = children
                    .iter()
                    .filter(|child| !matches!(child.kind(), "variable_assignment" | "file_redirect"));
                let words = words.map(|&word| {
                    literal(word, source).unwrap_or_else(|| {
                        script.is_plain = false;
                        source[word.byte_range()].replace(['\\', '"', '\''], "")
                    })
                });
                let words = words.collect();
                script.commands.push(words);
            }
            "file_redirect" => script.is_plain &= is_harmless_redirect(&source[node.byte_range()]),
            kind => script.is_plain &= STRUCTURE.contains(&kind),
        }
        pending.extend(children.into_iter().rev());
    }
    script
}

/// Commands as a plain split finds them, heedless of quotes. It sees too much, never too little,
/// which suits deny rules when the script is not understood.
pub fn rough_commands(source: &str) -> Vec<Vec<String>> {
    let words = |command: &str| {
        let words = command
            .split_whitespace()
            .filter(|word| !word.contains(['<', '>']))
            .map(|word| word.replace(['\\', '"', '\''], ""));
        words
            .skip_while(|word| {
                word.contains('=') || ["if", "then", "else", "do", "while", "!", "{"].contains(&word.as_str())
            })
            .collect()
    };
    source.replace("\\\n", "").split(['\n', ';', '&', '|', '(', ')', '`']).map(words).collect()
}

/// The word that the shell will pass, if that can be known without running anything.
fn literal(node: Node, source: &str) -> Option<String> {
    let text = &source[node.byte_range()];
    match node.kind() {
        "word" | "number" => (!text.contains(['\\', '$', '`', '{', '\n'])).then(|| text.to_owned()),
        "raw_string" => Some(text.strip_prefix('\'')?.strip_suffix('\'')?.to_owned()),
        "string" if !text.contains(['$', '`']) && !text.contains("\\\"") && !text.contains("\\\\") => {
            Some(text.strip_prefix('"')?.strip_suffix('"')?.to_owned())
        }
        "command_name" | "concatenation" => {
            node.children(&mut node.walk()).map(|part| literal(part, source)).collect()
        }
        _ => None,
    }
}

fn is_harmless_redirect(redirect: &str) -> bool {
    let compact: String = redirect.split_whitespace().collect();
    matches!(
        compact.as_str(),
        "2>&1" | "1>&2" | ">&2" | ">/dev/null" | "1>/dev/null" | "2>/dev/null" | "</dev/null"
    )
}
