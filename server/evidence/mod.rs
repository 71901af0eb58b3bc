//! Checks, and what their runs show. Nothing here starts a process.

mod failures;
mod known_runs;
mod parts;
mod programs;
mod regions;
mod roles;
mod script;
mod summary;
mod variants;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::known_runs::KnownRuns;
pub use self::parts::Part;
pub use self::script::ScriptChecks;
pub use self::variants::Variants;
use crate::config::Config;
use crate::review::CheckedText;
use crate::shell::{Script, effects};
use crate::text;

/// The most of a run's output that is saved with the conversation.
const SAVED_OUTPUT_BYTES: usize = 16 << 10;

/// A command that judges the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub name: String,
    pub command: String,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// From `[checks]`.
    Config,
    /// From `--check` or `/check`.
    User,
    Model,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// `None` if it did not run to its end. The summary then says why.
    pub exit: Option<i32>,
    pub summary: String,
    pub output: String,
    #[serde(skip)]
    pub took: Duration,
}

/// A run that has ended.
#[derive(Clone)]
pub struct CheckRun {
    pub check: Check,
    pub result: CheckResult,
    pub text: Option<Arc<CheckedText>>,
    pub installs: Vec<String>,
}

impl Check {
    /// It goes by its command.
    pub fn unnamed(command: &str, origin: Origin) -> Self {
        Self {
            name: command.trim().to_owned(),
            command: command.trim().to_owned(),
            origin,
            timeout_seconds: None,
        }
    }

    pub fn configured(config: &Config) -> Vec<Self> {
        let mut checks = Vec::new();
        for (name, command) in &config.checks {
            let origin = if name == command { Origin::User } else { Origin::Config };
            checks.push(Self { name: name.clone(), ..Self::unnamed(command, origin) });
        }
        checks
    }

    /// The checks in a command of version 2 of the log, which took every command for one.
    pub fn in_old_command(source: &str) -> Vec<Self> {
        let mut found = ScriptChecks::read(source, false).found(false);
        let whole = ScriptChecks::read(source, true);
        if found.is_empty() && !effects::is_known_reader(source) && whole.prepare(&Script::default()).is_pure
        {
            found = whole.found(false);
        }
        found.iter().map(|found| Self::unnamed(&found.command, Origin::Model)).collect()
    }

    pub fn is_projects(&self) -> bool {
        self.origin != Origin::Model
    }

    /// Whether it judges all that `earlier` does.
    pub fn covers(&self, earlier: &Self) -> bool {
        let single = |check: &Self| ScriptChecks::read(&check.command, false).into_single_program();
        self.command == earlier.command
            || matches!((single(self), single(earlier)), (Some(new), Some(old)) if new.0 == old.0 && new.1.covers(&old.1))
    }
}

impl CheckResult {
    pub fn ended(exit: i32, output: String) -> Self {
        Self { exit: Some(exit), summary: summary::summary(&output, exit == 0), output, took: Duration::ZERO }
    }

    pub fn unfinished(why: &str, output: String) -> Self {
        Self { exit: None, summary: text::one_line(why, 400), output, took: Duration::ZERO }
    }

    pub fn has_passed(&self) -> bool {
        self.exit == Some(0)
    }

    /// With only the end of a long output.
    pub fn to_save(&self) -> Self {
        let start = self.output.ceil_char_boundary(self.output.len().saturating_sub(SAVED_OUTPUT_BYTES));
        let cut = if start > 0 { "[The start was not saved.]\n" } else { "" };
        Self {
            exit: self.exit,
            summary: self.summary.clone(),
            output: format!("{cut}{}", &self.output[start..]),
            took: self.took,
        }
    }
}
