//! Runs shell commands and other programs' tools, which work on the user's real files.

use std::io;

use anyhow::Result;

use super::authorize::Permission;
use super::outcome::ToolOutcome;
use super::{Turn, TurnError};
use crate::child::EndMarker;
use crate::message::{Call, Status};
use crate::policy::{Action, Confinement};
use crate::protocol::{Event, NoticeKind};
use crate::shell::sandbox::{self, Backend, Sandbox};
use crate::shell::{self, Exit, Script};
use crate::text;
use crate::tools::{ExternalTool, MAX_RESULT_BYTES};
use crate::workspace::RelPath;

/// Room in a result for og's remarks after a command's output.
const REMARK_BYTES: usize = 4096;

struct Finished {
    exit: Exit,
    output: String,
    /// The sandbox's part in a failure, if it seems to have had one.
    explanation: Option<String>,
}

impl Turn<'_> {
    pub(super) async fn call_external(
        &mut self,
        call: &Call,
        tool: &ExternalTool,
    ) -> Result<ToolOutcome, TurnError> {
        let action = Action::ExternalTool { name: &call.name, arguments: &call.arguments };
        if let Permission::Refused(outcome) = self.authorize(&action).await? {
            return Ok(outcome);
        }
        let calling = self.context.unless_cancelled(tool.call(&call.arguments, &self.config));
        let answer = self.context.record_changes(async |_| calling.await).await?;
        self.context.warn_once(self.external_tools.problems());
        let mut outcome = answer.map_or_else(|_| ToolOutcome::interrupted(), ToolOutcome::of);
        let length = outcome.text.len();
        if length > self.result_bytes() {
            let head = text::head(&outcome.text, self.result_bytes());
            outcome.text = format!("{head}\n[Cut here, of {length} bytes. Ask for less.]");
        }
        outcome.changed_project = outcome.status == Status::Ok;
        Ok(outcome)
    }

    pub(super) async fn run_command(
        &mut self,
        call: &Call,
        script: &Script,
        unsandboxed: bool,
    ) -> Result<ToolOutcome, TurnError> {
        let mut backend = Backend::of(&self.config).await;
        let confinement = self.announce_sandbox(backend, unsandboxed);
        backend.take_if(|_| unsandboxed);
        let action = Action::Command { script: &script.source, confinement };
        if let Permission::Refused(outcome) = self.authorize(&action).await? {
            return Ok(outcome);
        }
        let caveats = self.caveats().await?;
        let context = self.context;
        let finished = if action.uses_files() {
            context
                .record_changes(async |end_marker| self.run_confined(call, script, backend, end_marker).await)
                .await?
        } else {
            self.run_confined(call, script, backend, None).await
        };
        Ok(match finished {
            Ok(finished) => {
                let mut outcome = self.describe(finished, caveats);
                outcome.changed_project = outcome.status == Status::Ok && action.uses_files();
                outcome
            }
            Err(error) => {
                ToolOutcome::new(Status::Failed, format!("Error: the command could not start: {error}."))
            }
        })
    }

    /// Says once which sandbox is in force, and gives how this command is confined.
    fn announce_sandbox(&self, backend: Option<&Backend>, unsandboxed: bool) -> Confinement {
        let Some(backend) = backend else {
            let why = sandbox::absence(&self.config);
            self.context.show_once(NoticeKind::Warning, why.clone());
            return Confinement::Unavailable(why);
        };
        let kind = if backend.is_whole() { NoticeKind::Info } else { NoticeKind::Warning };
        self.context.show_once(kind, format!("Sandbox: {}", backend.describe(&self.config)));
        if unsandboxed { Confinement::Escapes } else { Confinement::Sandboxed }
    }

    /// What the model should know about the text that a command sees.
    async fn caveats(&self) -> Result<Vec<String>> {
        let (staged, _) = self.context.snapshot().await?;
        let mut caveats = Vec::new();
        if !staged.proposal.is_empty() {
            caveats.push("Staged edits are not on disk yet, so this did not see them.".to_owned());
        }
        let unsaved = tokio::task::spawn_blocking(move || staged.base.unsaved()).await?;
        if !unsaved.is_empty() {
            let paths = RelPath::list(unsaved.keys());
            caveats.push(format!("This did not see the unsaved changes in the editor to: {paths}."));
        }
        Ok(caveats)
    }

    async fn run_confined(
        &mut self,
        call: &Call,
        script: &Script,
        backend: Option<&'static Backend>,
        end_marker: Option<EndMarker>,
    ) -> io::Result<Finished> {
        let run = async |turn: &Self, sandbox: Option<&Sandbox>| {
            let show = |text| turn.context.emit(Event::ToolOutput { id: call.id.clone(), text });
            shell::run(script, sandbox, &turn.config, end_marker.as_ref(), &turn.context.cancel, show).await
        };
        let Some(backend) = backend else {
            let (exit, output) = run(self, None).await?;
            return Ok(Finished { exit, output, explanation: None });
        };
        let mut sandbox = self.prepare_sandbox(backend).await?;
        let (exit, output) = loop {
            let (exit, output) = run(self, Some(&sandbox)).await?;
            if exit != Exit::Code(1) || !sandbox.drop_vanished(&output) {
                break (exit, output);
            }
        };
        for path in sandbox.breaches() {
            let path = path.display();
            let warning = format!(
                "{path} changed while the command ran. It can make git run programs: read it before you use git."
            );
            self.context.notify(NoticeKind::Warning, warning);
        }
        let explanation = sandbox.explain(&output, exit != Exit::Code(0));
        Ok(Finished { exit, output, explanation })
    }

    async fn prepare_sandbox(&mut self, backend: &'static Backend) -> io::Result<Sandbox> {
        let folder = match self.memory.temporary_folder.take() {
            // The system may clean its temporary files while an editor stays open.
            Some(folder) if folder.path().is_dir() => folder,
            _ => sandbox::temporary_folder()?,
        };
        let temporary = self.memory.temporary_folder.insert(folder).path().to_owned();
        let config = self.config.clone();
        Ok(tokio::task::spawn_blocking(move || Sandbox::new(backend, &config, &temporary)).await?)
    }

    fn describe(&self, finished: Finished, caveats: Vec<String>) -> ToolOutcome {
        let (status, ending) = match finished.exit {
            Exit::Code(0) => (Status::Ok, None),
            Exit::Code(code) => (Status::Failed, Some(format!("Exit code {code}."))),
            Exit::Signalled => (Status::Failed, Some("Ended by a signal.".into())),
            Exit::TimedOut(limit) => {
                let seconds = limit.as_secs();
                (
                    Status::Failed,
                    Some(format!(
                        "Timed out after {seconds} s and was ended. Give a longer timeout, or run something shorter."
                    )),
                )
            }
            Exit::Cancelled => (Status::Cancelled, Some(ToolOutcome::interrupted().text)),
        };
        let mut text = text::clip(&finished.output, MAX_RESULT_BYTES - REMARK_BYTES).into_owned();
        for remark in ending.into_iter().chain(finished.explanation).chain(caveats) {
            text += &format!("\n[{remark}]");
        }
        let exit = if let Exit::Code(code) = finished.exit { Some(code) } else { None };
        ToolOutcome { exit, ..ToolOutcome::new(status, text.trim_start_matches('\n')) }
    }
}
