//! What a shell script says, and whether a rule covers it. Nothing here starts a process.

pub mod effects;
pub mod git_commands;
pub mod parse;
mod pattern;
pub mod rules;

use std::time::Duration;

pub use self::rules::{RuleMatch, Rules};

#[derive(Clone, Default)]
pub struct Script {
    pub source: String,
    /// In place of the config's. A background job has no other.
    pub timeout: Option<Duration>,
    /// It goes on after its call, and can be given input.
    pub is_background: bool,
}
