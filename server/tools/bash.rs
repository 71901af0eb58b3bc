use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};

/// Linux passes no longer argument than 128 KiB.
const MAX_COMMAND_BYTES: usize = 100 << 10;

#[derive(Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    /// Only after the sandbox stopped this command
    #[serde(default)]
    unsandboxed: bool,
}

impl Tool for Bash {
    const NAME: &str = "bash";
    const DESCRIPTION: &str = "Run a command with sh -c in the project root, once the user approves. No stdin. Background jobs end with it.";

    fn plan(&self, _: &ToolContext) -> Result<Plan> {
        let command = &self.command;
        ensure!(!command.trim().is_empty(), "The command is empty. Send the call again with one.");
        ensure!(
            command.len() <= MAX_COMMAND_BYTES,
            "The command is over the limit of {} KiB. Write it to a file, and run that.",
            MAX_COMMAND_BYTES >> 10
        );
        Ok(Plan::Run { script: command.to_owned(), unsandboxed: self.unsandboxed })
    }
}
