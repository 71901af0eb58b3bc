//! What a shell script says, and whether a rule covers it. Nothing here starts a process.

pub mod effects;
pub mod git_commands;
pub mod parse;
pub mod path_words;
mod pattern;
pub mod rules;
pub mod statements;

use std::time::Duration;

pub use self::pattern::matches_wildcard;
pub use self::rules::{RuleMatch, Rules};

#[derive(Clone, Default)]
pub struct Script {
    pub source: String,
    /// What is run in place of `source`: the same, but that some programs report how they ended.
    pub reporting: Option<String>,
    pub has_checks: bool,
    /// It can leave nothing behind but what its checks make.
    pub is_pure: bool,
    /// In place of the config's. A background job has no other.
    pub timeout: Option<Duration>,
    /// It goes on after its call, and can be given input.
    pub is_background: bool,
    /// What it gets on stdin, and beside the usual variables. Both may hold the project's path.
    pub input: Option<String>,
    pub variables: Vec<(&'static str, String)>,
}

/// How one of a script's programs ended, as it reported.
pub struct ProgramRun {
    /// Which statement it is.
    pub number: usize,
    pub exit: i32,
    pub output: String,
}
