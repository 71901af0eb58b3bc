//! The languages that og parses. A new one is a row here and a `queries/<name>/tags.scm`.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Query, Tree};

use crate::workspace::RelPath;

/// A larger file is generated or minified, and is not parsed.
pub const MAX_PARSE_BYTES: usize = 1 << 20;
pub const PARSE_DEADLINE: Duration = Duration::from_secs(1);

pub struct Language {
    extensions: &'static [&'static str],
    names: &'static [&'static str],
    grammar: fn() -> tree_sitter::Language,
    tags: &'static str,
    /// Compiled on first use, which is slow.
    query: OnceLock<Option<Query>>,
}

macro_rules! language {
    ($grammar:path, $extensions:expr, $($queries:literal),+) => {
        Language {
            extensions: &$extensions,
            names: &[$($queries),+],
            grammar: || $grammar.into(),
            tags: concat!($(include_str!(concat!("../../queries/", $queries, "/tags.scm"))),+),
            query: OnceLock::new(),
        }
    };
}

static LANGUAGES: [Language; 16] = [
    language!(tree_sitter_rust::LANGUAGE, ["rs"], "rust"),
    language!(tree_sitter_go::LANGUAGE, ["go"], "go"),
    language!(tree_sitter_python::LANGUAGE, ["py", "pyi"], "python"),
    language!(tree_sitter_javascript::LANGUAGE, ["js", "jsx", "mjs", "cjs"], "javascript"),
    language!(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["ts", "mts", "cts"], "javascript", "typescript"),
    language!(tree_sitter_typescript::LANGUAGE_TSX, ["tsx"], "javascript", "typescript"),
    language!(tree_sitter_c::LANGUAGE, ["c"], "c"),
    // A `.h` file may be either, and the C++ grammar reads nearly all C.
    language!(tree_sitter_cpp::LANGUAGE, ["cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"], "c", "cpp"),
    language!(tree_sitter_java::LANGUAGE, ["java"], "java"),
    language!(tree_sitter_c_sharp::LANGUAGE, ["cs"], "c_sharp"),
    language!(tree_sitter_ruby::LANGUAGE, ["rb", "rake"], "ruby"),
    language!(tree_sitter_php::LANGUAGE_PHP, ["php"], "php"),
    language!(tree_sitter_kotlin_ng::LANGUAGE, ["kt", "kts"], "kotlin"),
    language!(tree_sitter_swift::LANGUAGE, ["swift"], "swift"),
    language!(tree_sitter_lua::LANGUAGE, ["lua"], "lua"),
    language!(tree_sitter_bash::LANGUAGE, ["sh", "bash"], "bash"),
];

impl Language {
    pub fn of(path: &RelPath) -> Option<&'static Self> {
        let extension = path.as_path().extension()?;
        LANGUAGES
            .iter()
            .find(|language| language.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    /// By an extension, or by the name of its queries.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_it = |known: &&str| name.eq_ignore_ascii_case(known);
        LANGUAGES.iter().find(|language| {
            language.extensions.iter().any(is_it) || language.names.last().is_some_and(is_it)
        })
    }

    pub fn all_queries() -> impl Iterator<Item = &'static str> {
        LANGUAGES.iter().map(|language| language.tags)
    }

    pub fn query(&self) -> Option<&Query> {
        let compile = || {
            Query::new(&(self.grammar)(), self.tags)
                .inspect_err(|error| log::error!("bad tags query: {error}"))
                .ok()
        };
        self.query.get_or_init(compile).as_ref()
    }

    /// `None` if the text is too large, or too slow to parse.
    pub fn parse(&self, text: &str) -> Option<Tree> {
        if text.len() > MAX_PARSE_BYTES {
            return None;
        }
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
        let started = Instant::now();
        let mut in_time = |_: &ParseState| {
            if started.elapsed() < PARSE_DEADLINE {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        };
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut in_time)))
    }
}
