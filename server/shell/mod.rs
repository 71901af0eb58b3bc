//! Shell commands: what they say, whether a rule covers them, and running them.

mod capture;
pub mod credentials;
pub mod effects;
pub mod git_commands;
pub mod namespace;
pub mod parse;
mod pattern;
mod process;
pub mod rules;
pub mod sandbox;
mod screen;
pub mod view;

pub use self::process::{Exit, Process, Script, shell_program};
pub use self::rules::{RuleMatch, Rules};
