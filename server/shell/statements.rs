//! A script as the simple commands in it, in order, each with how it is joined to its neighbours.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::parse::unquoted;

const MAX_DEPTH: usize = 200;
const SHELLS: [&str; 3] = ["sh", "bash", "dash"];

#[derive(Clone, Debug, Default)]
pub struct Statement {
    /// Without the variables that it sets. Empty if it only sets one.
    pub words: Vec<String>,
    /// Without its output's redirections.
    pub range: Range<usize>,
    /// Where it ends with them.
    pub end: usize,
    pub is_piped_into: bool,
    pub next: Link,
    pub writes_file: bool,
    pub has_here_document: bool,
    pub within: Within,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Then,
    And,
    Or,
    Background,
    Pipe {
        at: usize,
        with_stderr: bool,
        is_quoted: bool,
    },
}

/// What is around a statement.
#[derive(Clone, Debug, Default)]
pub struct Within {
    /// Where each subshell begins, the outermost first.
    pub subshells: Vec<usize>,
    /// Where the outermost construct begins, if it is in one.
    pub start: Option<usize>,
    /// An `if` or a `while` tests it.
    pub is_condition: bool,
    pub is_negated: bool,
    /// A branch, a loop or a function decides whether it runs.
    pub is_controlled: bool,
    pub is_substituted: bool,
    /// It is in the double quotes of `sh -c`.
    pub is_quoted: bool,
}

/// Gives `None` for a script that is not understood.
pub fn statements(source: &str) -> Option<Vec<Statement>> {
    let mut reader = Reader { source, statements: Vec::new(), depth: 0 };
    reader.read(0..source.len(), &Within::default())?;
    Some(reader.statements)
}

struct Reader<'a> {
    source: &'a str,
    statements: Vec<Statement>,
    depth: usize,
}

impl Reader<'_> {
    fn read(&mut self, range: Range<usize>, within: &Within) -> Option<()> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        let tree = parser.parse(self.source.get(range.clone())?, None)?;
        if tree.root_node().has_error() { None } else { self.visit(tree.root_node(), range.start, within) }
    }

    /// `offset` is where the node's own text begins in the script.
    fn visit(&mut self, node: Node, offset: usize, outer: &Within) -> Option<()> {
        let range = node.start_byte() + offset..node.end_byte() + offset;
        let mut within = outer.clone();
        match node.kind() {
            "command" if let Some(inner) = self.inner_script(node, offset) => {
                within.start.get_or_insert(range.start);
                within.subshells.push(range.start);
                within.is_quoted |= self.source[..inner.start].ends_with('"');
                return self.read(inner, &within);
            }
            "command" | "test_command" | "declaration_command" | "unset_command" => {
                self.add(node, offset, outer)
            }
            "variable_assignment" | "variable_assignments" if is_statement(node) => {
                self.add(node, offset, outer)
            }
            "file_redirect" | "heredoc_redirect" | "herestring_redirect" => self.redirect(node, &range),
            "subshell" | "command_substitution" | "process_substitution" => {
                within.subshells.push(range.start);
                within.is_substituted |= node.kind() != "subshell";
            }
            "negated_command" => within.is_negated = true,
            "if_statement"
            | "while_statement"
            | "for_statement"
            | "c_style_for_statement"
            | "case_statement"
            | "function_definition" => within.is_controlled = true,
            _ => {}
        }
        if !["program", "list", "pipeline", "redirected_statement", "heredoc_redirect"].contains(&node.kind())
        {
            within.start.get_or_insert(range.start);
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        for child in node.children(&mut node.walk()) {
            match child.kind() {
                "if" | "elif" | "while" | "until" => within.is_condition = true,
                "then" | "do_group" => within.is_condition = outer.is_condition,
                _ if !child.is_named() && !node.kind().ends_with("expression") => {
                    self.link(child, offset, &within)
                }
                _ => {}
            }
            self.visit(child, offset, &within)?;
        }
        self.depth -= 1;
        Some(())
    }

    fn add(&mut self, node: Node, offset: usize, within: &Within) {
        let text = |node: Node| &self.source[node.start_byte() + offset..node.end_byte() + offset];
        let is_word =
            |child: &Node| !child.kind().ends_with("_redirect") && child.kind() != "variable_assignment";
        let mut words = Vec::new();
        if !node.kind().starts_with("variable_assignment") {
            words.extend(node.children(&mut node.walk()).filter(is_word).map(|word| unquoted(text(word))));
        }
        let range = node.start_byte() + offset..node.end_byte() + offset;
        let is_piped_into = self.statements.last().is_some_and(|last| matches!(last.next, Link::Pipe { .. }));
        self.statements.push(Statement {
            words,
            end: range.end,
            range,
            is_piped_into,
            within: within.clone(),
            ..Statement::default()
        });
    }

    fn link(&mut self, token: Node, offset: usize, within: &Within) {
        let Some(last) = self.statements.last_mut() else { return };
        last.next = match token.kind() {
            "&&" => Link::And,
            "||" => Link::Or,
            "&" => Link::Background,
            "|" | "|&" if token.parent().is_some_and(|parent| parent.kind() != "case_item") => Link::Pipe {
                at: token.start_byte() + offset,
                with_stderr: token.kind() == "|&",
                is_quoted: within.is_quoted,
            },
            _ => return,
        };
    }

    fn redirect(&mut self, node: Node, range: &Range<usize>) {
        let Some(last) = self.statements.last_mut() else { return };
        let text = self.source[range.clone()].trim_start_matches(|c: char| c.is_ascii_digit());
        let is_next = self.source.get(last.end..range.start).is_some_and(|gap| gap.trim().is_empty());
        if node.kind() != "file_redirect" {
            last.has_here_document |= range.end > last.range.end;
            return;
        }
        last.writes_file |= !text.starts_with('<') && !text.starts_with(">&") && !text.ends_with("/dev/null");
        if is_next && text.starts_with('<') {
            last.range.end = range.end;
        }
        if is_next {
            last.end = range.end;
        }
    }

    /// The script of `sh -c SCRIPT`, if it reads the same without its quotes.
    fn inner_script(&self, command: Node, offset: usize) -> Option<Range<usize>> {
        let children: Vec<_> = command.named_children(&mut command.walk()).collect();
        let [shell, option, script] = children[..] else { return None };
        let text = |node: Node| &self.source[node.start_byte() + offset..node.end_byte() + offset];
        let is_literal = script.kind() == "raw_string"
            || (script.kind() == "string" && !text(script).contains(['$', '`', '\\']));
        let is_shell = SHELLS.contains(&text(shell).rsplit('/').next()?)
            && text(option).starts_with('-')
            && text(option).ends_with('c');
        if is_shell && is_literal {
            Some(script.start_byte() + offset + 1..script.end_byte() + offset - 1)
        } else {
            None
        }
    }
}

fn is_statement(assignment: Node) -> bool {
    let parts_of = ["command", "declaration_command", "variable_assignments", "c_style_for_statement"];
    assignment.parent().is_none_or(|parent| !parts_of.contains(&parent.kind()))
}
