use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::exec::sandbox::TMP;
use crate::message::PATCH_TOOL;
use crate::policy::{CleanDraft, CommandRequest};
use crate::shell::Script;
use crate::shell::parse::parse;

/// Linux passes no longer argument than 128 KiB.
const MAX_COMMAND_BYTES: usize = 100 << 10;
pub(super) const MAX_TIMEOUT_SECONDS: u64 = 30 * 60;

#[derive(Deserialize, JsonSchema)]
pub struct Bash {
    command: String,
    /// Seconds, up to 1800
    timeout: Option<usize>,
    /// Folder in the project
    workdir: Option<String>,
    /// Keep it running, as a job
    #[serde(default)]
    background: bool,
    /// It judges your change, so show the user its result
    #[serde(default)]
    check: bool,
    /// Run it without your edits
    #[serde(default)]
    base: bool,
    /// Ask for the network
    #[serde(default)]
    network: bool,
    /// Ask to run on the user's own files
    #[serde(default)]
    real: bool,
    /// Only after the sandbox stopped this command
    #[serde(default)]
    unsandboxed: bool,
}

impl Tool for Bash {
    const NAME: &str = "bash";
    const DESCRIPTION: &str =
        "Run a command with bash in the project root. No stdin. All that it starts ends with it.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let command = &self.command;
        ensure!(!command.trim().is_empty(), "The command is empty. Send the call again with one.");
        ensure!(
            command.len() <= MAX_COMMAND_BYTES,
            "The command is over the limit of {} KiB. Write it to a file, and run that.",
            MAX_COMMAND_BYTES >> 10
        );
        let runs_patch = || {
            parse(command).commands.iter().any(|words| words.first().is_some_and(|name| name == PATCH_TOOL))
        };
        ensure!(
            !command.contains("*** Begin Patch") || !runs_patch(),
            "Not run: apply_patch is no program. Send the patch with the apply_patch tool, with its paths from the project's root, and any other commands in a call of their own."
        );
        let mut seconds = self.timeout.unwrap_or(0) as u64;
        // Other agents count in milliseconds.
        if seconds >= 5000 && seconds.is_multiple_of(1000) {
            seconds /= 1000;
        }
        ensure!(
            seconds <= MAX_TIMEOUT_SECONDS,
            "timeout is in seconds, and at most {MAX_TIMEOUT_SECONDS}. Send the call again."
        );
        let timeout = if seconds == 0 { None } else { Some(Duration::from_secs(seconds)) };
        let source = self.source(context)?;
        let request = CommandRequest {
            clean_draft: if self.base { Some(CleanDraft::Base) } else { None },
            script: Script { source, timeout, is_background: self.background, ..Script::default() },
            wants_network: self.network,
            is_real: self.real,
            is_unsandboxed: self.unsandboxed,
        };
        Ok(Plan::Run { request, is_check: self.check })
    }
}

impl Bash {
    /// A command means something else in another folder, so the user and the rules must see the `cd`.
    fn source(&self, context: &ToolContext) -> Result<String> {
        let given = self.workdir.as_deref().unwrap_or_default();
        let within =
            |folder: &str| format!("cd '{}' || exit\n{}", folder.replace('\'', r"'\''"), self.command);
        let folder = match context.workspace().resolve(given) {
            Err(_) if Path::new(given).starts_with(TMP) => return Ok(within(given)),
            folder => folder?,
        };
        if folder.as_str().is_empty() {
            return Ok(self.command.clone());
        }
        ensure!(context.is_folder(&folder), "workdir {folder} is not a folder. Name one in the project.");
        Ok(within(&format!("./{folder}")))
    }
}
