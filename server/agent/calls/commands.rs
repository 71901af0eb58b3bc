//! The `bash` tool: gets a command its permit, has it run, and stages what it changed.

use std::sync::Arc;

use anyhow::anyhow;

use super::STAGING_ATTEMPTS;
use crate::agent::checks::{result_of, whole_output};
use crate::agent::outcome::ToolOutcome;
use crate::agent::{CommandFindings, HistoryChange, Turn, TurnError};
use crate::evidence::{Check, CheckRun, Origin, ScriptChecks};
use crate::exec::{Ended, Exit, Ran, Report, Run};
use crate::message::{Call, Status};
use crate::policy::{Actor, CommandRequest};
use crate::protocol::{Event, NoticeKind};
use crate::review::CommandChanges;
use crate::shell::{ProgramRun, Script, effects};
use crate::text;
use crate::workspace::RelPath;

const PROGRESS_INTERVAL: std::time::Duration = std::time::Duration::from_millis(300);
const INSTALL_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(1800);
/// How much the user sees of an install that has failed.
const FAILURE_BYTES: usize = 1500;
const LEFT_PROCESSES: &str =
    "What this started with & has ended with it. To keep a server running, send it with background=true.";

impl Turn<'_> {
    pub async fn run_command(
        &mut self,
        call: &Call,
        mut request: CommandRequest,
        is_check: bool,
    ) -> Result<ToolOutcome, TurnError> {
        let context = self.context;
        let source = request.script.source.clone();
        let checks = ScriptChecks::read(&source, is_check);
        if !request.script.is_background {
            request.script = checks.prepare(&request.script);
        }
        let script = &request.script;
        if script.is_background
            && let Err(error) = context.executor.jobs.check_room()
        {
            return Ok(ToolOutcome::of(Err(error)));
        }
        let permit = match self.gate.permit(&request).await? {
            Ok(permit) => permit,
            Err(refused) => return Ok(refused),
        };
        let mut remarks = self.take_in(context.executor.changes_of_jobs().await).await?;
        context.pull(Vec::new()).await?;
        let (mut staged, _) = context.snapshot().await?;
        let is_base = request.clean_draft.is_some();
        if is_base {
            staged = staged.without_proposal();
        }
        let mut report = Report::default();
        let on_output = |text| context.emit(Event::ToolOutput { id: call.id.clone(), text });
        let is_in_draft = permit.route().is_in_draft();
        let uses_real_files = permit.uses_real_files();
        let run = async |end_marker| {
            let (config, cancel) = (&self.profile.config, &context.cancel);
            let run = Run { config, turn: context.turn, staged, cancel, end_marker, on_output: &on_output };
            tokio::select! {
                ran = context.executor.run(permit, run, &mut report) => ran,
                never = self.show_copy_progress() => match never {},
            }
        };
        let started = std::time::Instant::now();
        let ran = if uses_real_files { context.record_changes(run).await? } else { run(None).await };
        let mut runs = Vec::new();
        let mut outcome = match ran {
            Ok(Ran::Ended(ended)) => {
                if script.has_checks && !is_base && ended.exit != Exit::Stopped {
                    runs = self.runs_in(&checks, script, &ended, &mut report).await?;
                    for run in &mut runs {
                        run.result.took = started.elapsed();
                    }
                }
                outcome_of(ended, &checks, &script.source)
            }
            Ok(Ran::Job(id)) => {
                if self.profile.terms.is_attended
                    && self.profile.terms.actor == Actor::Main
                    && !request.wants_network
                {
                    remarks.push(format!("Your commands reach its ports, but the user's browser does not. They can look at it with `/jobs open {id}`, which needs no network."));
                }
                ToolOutcome::new(Status::Ok, format!("Started job {id}."))
            }
            Err(error) => ToolOutcome::of(Err(anyhow!("the command could not start: {error:#}."))),
        };
        outcome.changed_project = !report.changes.files.is_empty()
            || (outcome.status == Status::Ok && !effects::ignores_edits(&script.source));
        let has_installed = report.has_installed;
        remarks.extend(self.take_in(report).await?);
        context.note_findings(CommandFindings {
            checks: runs,
            ignored: context.executor.ignored_in_draft(),
            has_installed,
            has_failed_in_draft: is_in_draft
                && outcome.exit.is_some_and(|exit| exit != 0)
                && !effects::is_known_reader(&script.source),
        });
        outcome.remarks.extend(remarks);
        Ok(outcome)
    }

    /// The model has no part in this, and only hears how it went.
    pub async fn install_for_real(&mut self, commands: Vec<String>) -> Result<(), TurnError> {
        self.context.notify(
            NoticeKind::Info,
            "What you accepted was tested with an install that only the draft has.",
        );
        self.gate.always_asks = true;
        for source in commands {
            let call =
                Call::new("bash", serde_json::json!({"command": source, "real": true, "network": true}));
            let script =
                Script { source: source.clone(), timeout: Some(INSTALL_TIMEOUT), ..Script::default() };
            let request =
                CommandRequest { script, is_real: true, wants_network: true, ..CommandRequest::default() };
            let ToolOutcome { status, text, .. } = self.run_command(&call, request, false).await?;
            let command = text::one_line(&source, 200);
            let (kind, news) = match status {
                Status::Ok => (NoticeKind::Info, format!("Ran on the real files: {command}")),
                Status::Failed => {
                    let end = self.context.services.workspace.withhold_secrets(&text);
                    (
                        NoticeKind::Error,
                        format!(
                            "This failed on the real files: {command}\n{}",
                            &end[end.ceil_char_boundary(end.len().saturating_sub(FAILURE_BYTES))..]
                        ),
                    )
                }
                Status::Declined | Status::Cancelled => {
                    (NoticeKind::Info, format!("Not run on the real files: {command}"))
                }
            };
            self.context.notify(kind, &news);
            self.context.change(HistoryChange::Note(news)).await?;
        }
        Ok(())
    }

    async fn show_copy_progress(&self) -> std::convert::Infallible {
        let mut was_copying = false;
        loop {
            tokio::time::sleep(PROGRESS_INTERVAL).await;
            let progress = self.context.executor.copy_progress();
            if std::mem::replace(&mut was_copying, progress.is_some()) || was_copying {
                self.context.emit(Event::Activity { text: progress.unwrap_or("running the command".into()) });
            }
        }
    }

    /// The checks in a command that has ended, each with how it went.
    async fn runs_in(
        &self,
        checks: &ScriptChecks<'_>,
        script: &Script,
        ended: &Ended,
        report: &mut Report,
    ) -> Result<Vec<CheckRun>, TurnError> {
        let text = report.checked.take().map(Arc::new);
        let mut runs = Vec::new();
        for found in checks.found(!report.changes.files.is_empty()) {
            let program = ended.programs.iter().find(|program| Some(program.number) == found.number);
            let (exit, output) = match (found.number, program) {
                (_, Some(program)) => (Some(program.exit), program.output.clone()),
                // The script never got to it.
                (Some(_), None) if ended.exit.code().is_some() => continue,
                _ => (
                    ended.exit.code().map(|code| checks.true_exit(code, &ended.programs)),
                    whole_output(ended),
                ),
            };
            let workspace = Arc::clone(&self.context.services.workspace);
            let output = tokio::task::spawn_blocking(move || workspace.withhold_secrets(&output)).await?;
            let timeout_seconds = script.timeout.map(|timeout| timeout.as_secs());
            runs.push(CheckRun {
                check: Check { timeout_seconds, ..Check::unnamed(&found.command, Origin::Model) },
                result: result_of(ended, exit, output, report.warnings.last().cloned()),
                text: text.clone(),
                installs: Vec::new(),
            });
        }
        Ok(runs)
    }

    /// Stages a command's changes, and warns the user. Gives the remarks for the model.
    pub async fn take_in(&self, mut report: Report) -> Result<Vec<String>, TurnError> {
        let config = &self.profile.config;
        let forbidden = report
            .changes
            .files
            .iter()
            .find_map(|file| Some((&file.path, config.rule_against_changing(file.path.as_path())?)));
        if let Some((path, rule)) = forbidden {
            let warning = format!(
                "The command's changes are dropped whole, because the deny rule \"{rule}\" forbids changes to {path}."
            );
            report.changes = CommandChanges::default();
            report.warn(warning, "Do not work around that.");
        }
        let changes = Arc::new(std::mem::take(&mut report.changes));
        if !changes.files.is_empty() {
            match self.stage_changes(&changes).await? {
                Ok(conflicts) => {
                    report.remarks.splice(..0, describe(&changes, &conflicts));
                    report.overtaken.extend(conflicts);
                }
                Err(error) => report.warn(format!("The command's changes are dropped: {error:#}."), ""),
            }
        }
        if !report.overtaken.is_empty() {
            let paths = RelPath::list(&report.overtaken);
            report.warn(
                format!("The command's change to {paths} is dropped, because it was edited meanwhile."),
                "Run it again.",
            );
        }
        for warning in report.warnings {
            self.context.notify(NoticeKind::Warning, warning);
        }
        Ok(report.remarks)
    }

    /// Gives the files that are left out for a conflict.
    async fn stage_changes(
        &self,
        changes: &Arc<CommandChanges>,
    ) -> Result<anyhow::Result<Vec<RelPath>>, TurnError> {
        let turn = self.context.turn;
        for _ in 0..STAGING_ATTEMPTS {
            self.context.pull(changes.files.iter().map(|file| file.path.clone()).collect()).await?;
            let (staged, _) = self.context.snapshot().await?;
            let changes = Arc::clone(changes);
            let cut = match tokio::task::spawn_blocking(move || staged.stage_command(&changes, turn)).await? {
                Ok(cut) => cut,
                Err(error) => return Ok(Err(error)),
            };
            if self.context.stage(cut.staging).await?.is_ok() {
                return Ok(Ok(cut.conflicts));
            }
        }
        Ok(Err(anyhow!("the files kept changing while they were being staged")))
    }
}

/// The model gets the checks' own status, whatever the script did with it.
fn outcome_of(
    Ended { exit: scripts_exit, output, programs }: Ended,
    checks: &ScriptChecks,
    script: &str,
) -> ToolOutcome {
    let exit = scripts_exit.code().map_or(scripts_exit, |code| Exit::Code(checks.true_exit(code, &programs)));
    let (status, ending) = match exit {
        Exit::Code(0) => (Status::Ok, None),
        Exit::Code(code) => (Status::Failed, Some(format!("Exit code {code}."))),
        Exit::Signalled => (Status::Failed, Some("Ended by a signal.".into())),
        Exit::TimedOut(limit) => {
            let advice = "Give a longer timeout, or run a server with background=true.";
            (Status::Failed, Some(format!("Timed out after {} s and was ended. {advice}", limit.as_secs())))
        }
        Exit::Stopped => (Status::Cancelled, Some(ToolOutcome::interrupted().text)),
    };
    let mut remarks = Vec::from_iter(ending);
    if exit != scripts_exit || (programs.len() > 1 && exit != Exit::Code(0)) {
        let ending = |program: &ProgramRun| {
            format!("`{}` exited with {}.", text::one_line(checks.text(program.number), 100), program.exit)
        };
        remarks.push(programs.iter().map(ending).collect::<Vec<_>>().join(" "));
    }
    if script.contains('&') && exit.code().is_some() && effects::leaves_processes(script) {
        remarks.push(LEFT_PROCESSES.into());
    }
    ToolOutcome { exit: exit.code(), remarks, ..ToolOutcome::new(status, output) }
}

/// Deletions come first, so that a long list cannot hide them.
fn describe(changes: &CommandChanges, conflicts: &[RelPath]) -> Option<String> {
    let mut parts = Vec::new();
    for (verb, had_file, has_file) in
        [("removed", true, false), ("changed", true, true), ("created", false, true)]
    {
        let files = changes
            .files
            .iter()
            .filter(|file| (file.before.is_some(), file.after.is_some()) == (had_file, has_file));
        let paths: Vec<_> = files.map(|file| &file.path).filter(|path| !conflicts.contains(path)).collect();
        if !paths.is_empty() {
            parts.push(format!("{verb} {}", RelPath::list(paths)));
        }
    }
    if parts.is_empty() { None } else { Some(format!("Staged: {}.", parts.join("; "))) }
}
