use anyhow::{Result, ensure};

use super::arguments::{Parameter, Type, optional, required};
use super::{Arguments, Plan, Tool, ToolContext};

/// Linux passes no longer argument than 128 KiB.
const MAX_COMMAND_BYTES: usize = 100 << 10;

pub struct Bash;

impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn description(&self) -> &str {
        "Run a command with sh -c in the project root, once the user approves. No stdin. Background jobs end with it."
    }

    fn parameters(&self) -> &[Parameter] {
        const {
            &[
                required("command", ""),
                optional("unsandboxed", Type::Boolean, "Only after the sandbox stopped this command"),
            ]
        }
    }

    fn plan(&self, arguments: &Arguments, _: &ToolContext) -> Result<Plan> {
        let command = arguments.string("command");
        ensure!(!command.trim().is_empty(), "The command is empty. Send the call again with one.");
        ensure!(
            command.len() <= MAX_COMMAND_BYTES,
            "The command is over the limit of {} KiB. Write it to a file, and run that.",
            MAX_COMMAND_BYTES >> 10
        );
        Ok(Plan::Run { script: command.to_owned(), unsandboxed: arguments.flag("unsandboxed") })
    }
}
