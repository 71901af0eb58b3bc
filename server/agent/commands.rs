//! Decides where a shell command runs, and words its result.

use super::outcome::ToolOutcome;
use super::{Turn, TurnContext, TurnError, draft};
use crate::config::{Approve, Config};
use crate::message::{Call, Status};
use crate::policy::NetworkUse;
use crate::protocol::{Event, JobId, NoticeKind};
use crate::shell::sandbox::Backend;
use crate::shell::{Exit, Process, Script, effects, git_commands};
use crate::tools::CommandRequest;

const LEFT_PROCESSES: &str =
    "What this started with & has ended with it. To keep a server running, send it with background=true.";

pub(super) struct Finished {
    pub exit: Exit,
    pub output: String,
    /// What og has to add, such as the sandbox's part in a failure.
    pub remarks: Vec<String>,
}

impl Turn<'_> {
    /// Whether the conversation's folder stands in for the system's `/tmp`.
    pub(super) async fn commands_have_own_tmp(&self) -> bool {
        Backend::of(&self.config).await.is_some_and(Backend::has_namespaces)
    }

    pub(super) async fn run_command(
        &mut self,
        call: &Call,
        request: &CommandRequest,
    ) -> Result<ToolOutcome, TurnError> {
        // It would outlive plan mode, and what it changed would then be staged.
        if request.script.is_background && self.is_planning() {
            return Ok(ToolOutcome::refused_in_plan_mode());
        }
        if request.script.is_background
            && let Err(error) = self.context.executor.jobs.check_room()
        {
            return Ok(ToolOutcome::of(Err(error)));
        }
        let is_real =
            request.is_real || request.is_unsandboxed || git_commands::writes_to_git(&request.script.source);
        loop {
            let mut lacks_draft = false;
            if self.approve == Approve::Draft {
                match draft::open(self.context, &self.config).await? {
                    Ok(()) if is_real => {}
                    Ok(()) => return self.run_in_draft(call, request).await,
                    Err(_) if self.is_planning() => lacks_draft = true,
                    Err(why) => {
                        let notice =
                            format!("Commands run on your real files, because no draft can be made: {why:#}");
                        self.context.show_once(NoticeKind::Warning, notice);
                        lacks_draft = true;
                    }
                }
            }
            // `None` says that the user has just chosen drafts.
            if let Some(outcome) = self.run_in_place(call, request, is_real, lacks_draft).await? {
                return Ok(outcome);
            }
        }
    }
}

pub(super) fn network_use(wants_network: bool, config: &Config) -> NetworkUse {
    if config.sandbox.network {
        NetworkUse::Configured
    } else if wants_network {
        NetworkUse::Requested
    } else {
        NetworkUse::None
    }
}

/// Shows a process's output under the call `id` until it ends. A cancel ends it.
pub(super) async fn finish(process: Process, id: &str, context: &TurnContext) -> Finished {
    let show = |text| context.emit(Event::ToolOutput { id: id.to_owned(), text });
    let exit = match context.unless_cancelled(process.follow(show)).await {
        Ok(exit) => exit,
        Err(_) => {
            process.stop();
            process.follow(show).await
        }
    };
    Finished { exit, output: process.take_output(), remarks: Vec::new() }
}

pub(super) fn started_job(id: JobId, remarks: Vec<String>) -> ToolOutcome {
    ToolOutcome { remarks, ..ToolOutcome::new(Status::Ok, format!("Started job {id}.")) }
}

pub(super) fn not_started(error: &anyhow::Error) -> ToolOutcome {
    ToolOutcome::new(Status::Failed, format!("Error: the command could not start: {error:#}."))
}

impl Finished {
    pub fn into_outcome(self, script: &Script) -> ToolOutcome {
        let (status, ending) = match self.exit {
            Exit::Code(0) => (Status::Ok, None),
            Exit::Code(code) => (Status::Failed, Some(format!("Exit code {code}."))),
            Exit::Signalled => (Status::Failed, Some("Ended by a signal.".into())),
            Exit::TimedOut(limit) => {
                let seconds = limit.as_secs();
                let advice = "Give a longer timeout, or run a server with background=true.";
                (Status::Failed, Some(format!("Timed out after {seconds} s and was ended. {advice}")))
            }
            Exit::Stopped => (Status::Cancelled, Some(ToolOutcome::interrupted().text)),
        };
        let mut remarks = Vec::from_iter(ending);
        if script.source.contains('&')
            && self.exit.code().is_some()
            && effects::leaves_processes(&script.source)
        {
            remarks.push(LEFT_PROCESSES.into());
        }
        remarks.extend(self.remarks);
        ToolOutcome { exit: self.exit.code(), remarks, ..ToolOutcome::new(status, self.output) }
    }
}
