//! Shell commands: what they say, whether a rule covers them, and running them.

mod capture;
pub mod parse;
pub mod rules;
mod run;
pub mod sandbox;
mod screen;

pub use self::rules::{RuleMatch, Rules, is_read_only};
pub use self::run::{Exit, Script, run};
