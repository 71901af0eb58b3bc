//! The simple commands in a script. Little syntax is understood, on purpose: the rest asks.

use tree_sitter::Parser;

/// A longer script is not parsed, and so always asks.
const MAX_SCRIPT_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Script {
    /// Every command found, however deeply it is nested.
    pub commands: Vec<Vec<String>>,
    /// The script does nothing but run `commands`, with exactly those words.
    pub is_plain: bool,
    /// The same commands with their `NAME=value` words, if those are all that keeps it from being plain.
    pub literal_commands: Option<Vec<Command>>,
    /// It starts something with `&`.
    pub has_background: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    pub words: Vec<String>,
    /// How many of the first words set a variable.
    pub assignments: usize,
}

const UNDERSTOOD: [&str; 16] = [
    "variable_name",
    "command",
    "file_redirect",
    "comment",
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
];

pub fn parse(source: &str) -> Script {
    let mut parser = Parser::new();
    let ready =
        source.len() <= MAX_SCRIPT_BYTES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
    let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else { return Script::default() };
    let mut script = Script::default();
    let mut commands = Vec::new();
    let mut is_literal = !tree.root_node().has_error();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        if node.kind() == "command" {
            let words = children.iter().filter(|child| child.kind() != "file_redirect");
            let assignments = words.clone().take_while(|word| word.kind() == "variable_assignment").count();
            let words: Vec<_> = words.map(|word| unquoted(&source[word.byte_range()])).collect();
            script.commands.push(words[assignments..].to_vec());
            commands.push(Command { words, assignments });
        }
        script.has_background |= node.kind() != "binary_expression"
            && node.children(&mut node.walk()).any(|child| child.kind() == "&");
        // One that stands alone is in no command's words, and so fails the comparison below.
        is_literal &= UNDERSTOOD.contains(&node.kind()) || node.kind() == "variable_assignment";
        pending.extend(children.into_iter().rev());
    }
    // In odd corners the grammar parts words otherwise than a shell does, and reports no error.
    is_literal &=
        split(source).is_some_and(|split| split.iter().eq(commands.iter().map(|command| &command.words)));
    is_literal &= !script.commands.iter().any(|words| words.is_empty() || names_a_variable(words));
    script.is_plain = is_literal && commands.iter().all(|command| command.assignments == 0);
    script.literal_commands = if is_literal { Some(commands) } else { None };
    script
}

/// In bash, these options take a variable's name. That can set PATH, or run a command in a subscript.
fn names_a_variable(words: &[String]) -> bool {
    let mut words = words.iter().skip_while(|word| ["builtin", "command", "time"].contains(&word.as_str()));
    let option = match words.next().map(String::as_str) {
        Some("printf" | "test" | "[") => 'v',
        Some("wait") => 'p',
        _ => return false,
    };
    words.any(|word| word.starts_with('-') && word.contains(option))
}

/// The commands by POSIX's rules for tokens, if there are only literal words, separators, comments
/// and redirections that write no file.
fn split(mut rest: &str) -> Option<Vec<Vec<String>>> {
    let mut commands = vec![Vec::new()];
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        rest = match rest.chars().next() {
            None => break,
            Some('#') => rest.trim_start_matches(|c| c != '\n'),
            Some(';' | '&' | '|' | '\n') => {
                commands.push(Vec::new());
                &rest[1..]
            }
            Some(_) => match after_harmless_redirect(rest) {
                Some(after) => after,
                None => {
                    let (word, after) = literal(rest)?;
                    commands.last_mut()?.push(word);
                    after
                }
            },
        };
    }
    commands.retain(|words| !words.is_empty());
    Some(commands)
}

fn is_between_words(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with([' ', '\t', '\n', ';', '&', '|'])
}

fn after_harmless_redirect(text: &str) -> Option<&str> {
    let after = |starts: &[&str]| starts.iter().find_map(|start| text.strip_prefix(start));
    let to_nothing = || after(&[">", "1>", "2>", "<"])?.trim_start_matches(' ').strip_prefix("/dev/null");
    after(&["2>&1", "1>&2", ">&2"]).or_else(to_nothing).filter(|rest| is_between_words(rest))
}

/// The first word as the shell will pass it, if that can be known without running anything, and the rest.
fn literal(mut rest: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    while !is_between_words(rest) {
        let first = rest.chars().next()?;
        let (part, after) = match first {
            '\'' => rest[1..].split_once('\'')?,
            '"' => rest[1..]
                .split_once('"')
                .filter(|(part, _)| !part.contains(['$', '`']) && !has_escape(part))?,
            '\\' | '$' | '`' | '{' | '<' | '>' | '(' | ')' => return None,
            _ if first.is_control() || first.is_whitespace() => return None,
            _ => rest.split_at(first.len_utf8()),
        };
        word.push_str(part);
        rest = after;
    }
    Some((word, rest))
}

/// Between double quotes, a backslash before anything else is only a backslash.
fn has_escape(quoted: &str) -> bool {
    quoted.ends_with('\\') || quoted.contains("\\\\") || quoted.contains("\\\n")
}

/// As near to the word as can be told. Deny rules need that of any word.
pub(super) fn unquoted(text: &str) -> String {
    let exact = literal(text).filter(|(_, rest)| rest.is_empty());
    exact.map_or_else(|| text.replace(['\\', '"', '\''], ""), |(word, _)| word)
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
    let source = source.replace("\\\n", "").replace("$'", "'");
    // bash expands `{rm,file}` to two words.
    let expanded = source.replace(['{', ',', '}'], " ");
    let both = format!("{source}\n{expanded}");
    both.split(['\n', ';', '&', '|', '(', ')', '`']).map(words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_not_plain_if_the_grammar_skips_a_word() {
        assert!(!parse("a - 2>&1").is_plain);
        assert!(parse("a -b \" c \" '' 2>&1 | d - # e\n").is_plain);
    }

    #[test]
    fn a_descriptor_does_not_pass_for_a_word() {
        assert!(!parse("a 0>&2").is_plain);
        assert!(parse("a 0 >&2").is_plain);
    }

    #[test]
    fn a_split_target_is_not_dev_null() {
        assert!(!parse("a >/dev/nul l").is_plain);
        assert!(parse("a 2> /dev/null").is_plain);
    }

    #[test]
    fn brackets_hide_neither_a_space_nor_a_command() {
        assert!(["a [ []", "a [ []#; b", "a []#; b"].iter().all(|source| {
            let script = parse(source);
            !script.is_plain || script.commands.len() == 2
        }));
    }
}
