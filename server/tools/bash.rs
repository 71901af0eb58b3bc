use anyhow::{Result, ensure};

use super::arguments::{Parameter, required};
use super::{Arguments, Plan, Tool, View};

pub struct Bash;

impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn description(&self) -> &str {
        "Run a command with sh -c in the project root, once the user approves. No stdin. Background jobs end with it."
    }

    fn parameters(&self) -> &[Parameter] {
        const { &[required("command", "")] }
    }

    fn plan(&self, arguments: &Arguments, _: &View) -> Result<Plan> {
        let command = arguments.string("command");
        ensure!(!command.trim().is_empty(), "The command is empty. Send the call again with one.");
        Ok(Plan::Run(command.to_owned()))
    }
}
