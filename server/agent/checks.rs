//! og's own runs of checks, and what the model hears of them before its turn ends.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::calls::results::without_middle;
use super::{HistoryChange, Turn, TurnError, gate};
use crate::config::Config;
use crate::evidence::{Check, CheckResult, CheckRun, Origin, ScriptChecks};
use crate::exec::{Ended, Executor, Exit, Ran, Report, Run};
use crate::policy::{CleanDraft, CommandRequest, DraftKind, EditRuling, Terms};
use crate::protocol::{Event, NoticeKind, TurnId};
use crate::review::{CheckedText, StagedSnapshot};
use crate::shell::Script;
use crate::text;

/// How often in one turn failing checks go back to the model.
const MAX_FAILURE_REPORTS: usize = 2;
/// How much the model gets of one check's output.
const OUTPUT_BYTES: usize = 6000;

/// Runs checks in one of og's own drafts.
pub struct CheckRunner {
    pub executor: Arc<Executor>,
    pub config: Arc<Config>,
    pub terms: Terms,
    pub cancel: CancellationToken,
    /// The user has asked for these very runs.
    pub has_leave: bool,
}

/// What a turn has told the model of failing checks.
#[derive(Default)]
pub(super) struct FailureReports {
    count: usize,
    /// The text on which each check last failed.
    told: Vec<Arc<CheckedText>>,
    /// By command, whether a check fails without the proposal too.
    is_old: HashMap<String, Option<bool>>,
}

impl CheckRunner {
    /// Gives `None` if it was cancelled.
    pub async fn run(&self, check: &Check, staged: StagedSnapshot, draft: CleanDraft) -> Option<CheckRun> {
        let workspace = Arc::clone(staged.base.workspace());
        let checks = ScriptChecks::read(&check.command, true);
        let timeout = check.timeout_seconds.map(Duration::from_secs);
        let script = checks.prepare(&Script { source: check.command.clone(), timeout, ..Script::default() });
        let mut report = Report::default();
        let ran = match gate::permit_check(script, draft, &self.terms, &self.config, self.has_leave) {
            Ok(permit) => {
                let run = Run {
                    config: &self.config,
                    turn: TurnId::default(),
                    staged,
                    cancel: &self.cancel,
                    end_marker: None,
                    on_output: &drop,
                };
                self.executor
                    .run(permit, run, &mut report)
                    .await
                    .map_err(|error| format!("It could not start: {error:#}."))
            }
            Err(refusal) => Err(refusal),
        };
        let result = match ran {
            Ok(Ran::Ended(ended)) if ended.exit != Exit::Stopped => {
                let exit = ended.exit.code().map(|code| checks.true_exit(code, &ended.programs));
                let why = report.warnings.pop();
                let judge =
                    move || result_of(&ended, exit, workspace.withhold_secrets(&whole_output(&ended)), why);
                tokio::task::spawn_blocking(judge).await.ok()?
            }
            Ok(_) => return None,
            Err(why) => CheckResult::unfinished(&why, String::new()),
        };
        Some(CheckRun {
            check: check.clone(),
            result,
            text: report.checked.map(Arc::new),
            installs: self.executor.installs(),
        })
    }
}

/// A script's output, or all that its one program printed before a filter cut it.
pub(super) fn whole_output(ended: &Ended) -> String {
    match &ended.programs[..] {
        [only] if only.output.len() > ended.output.len() => only.output.clone(),
        _ => ended.output.clone(),
    }
}

/// `exit` is the check's true status. `why` is the limit that stopped it, if one did.
pub(super) fn result_of(
    ended: &Ended,
    exit: Option<i32>,
    output: String,
    why: Option<String>,
) -> CheckResult {
    match (exit, ended.exit) {
        (Some(exit), _) => CheckResult::ended(exit, output),
        (_, Exit::TimedOut(limit)) => CheckResult::unfinished(
            &format!("It timed out after {} s. Raise `bash_timeout`.", limit.as_secs()),
            output,
        ),
        (_, Exit::Stopped) => CheckResult::unfinished("It was cancelled.", output),
        _ => CheckResult::unfinished(why.as_deref().unwrap_or("It was ended by a signal."), output),
    }
}

/// For the model.
pub fn describe_failure(check: &Check, result: &CheckResult) -> String {
    let name = if check.name == check.command { String::new() } else { format!(" \"{}\"", check.name) };
    let ending = result.exit.map_or(format!("did not finish. {}", result.summary), |code| {
        format!("failed with exit code {code}.")
    });
    let mut output = result.output.clone();
    if output.len() > OUTPUT_BYTES {
        output = without_middle(&output, OUTPUT_BYTES, "Run it yourself for the rest.");
    }
    format!(
        "The check{name} `{}` {ending}\n{}",
        text::one_line(&check.command, 500),
        text::fenced("", output.trim_end())
    )
}

impl Turn<'_> {
    /// Has og run the project's checks on the turn's work. Gives whether the model now has more to answer.
    pub(super) async fn check_work(&mut self, can_go_on: bool) -> Result<bool, TurnError> {
        let (context, terms) = (self.context, self.gate.terms().clone());
        if terms.is_subagent || terms.is_planning() {
            return Ok(false);
        }
        if !matches!(terms.edits(), EditRuling::Ask | EditRuling::Keep) {
            context.unless_cancelled(self.gate.offer_edits()).await??;
        }
        let configured = Check::configured(&self.profile.config);
        let allowed = self.ask_about_checks(&configured).await?;
        let mut failures = context.await_checks(configured, allowed).await?;
        if context.needs_answer().await? {
            return Ok(can_go_on);
        }
        let (staged, _) = context.snapshot().await?;
        let (told, inputs, now) =
            (self.failure_reports.told.clone(), Arc::clone(&context.services.inputs), staged.clone());
        let has_heard = move || told.iter().any(|text| text.is_current(&now, || inputs.current()));
        failures.retain(|run| run.text.is_some());
        if failures.is_empty()
            || !can_go_on
            || self.failure_reports.count == MAX_FAILURE_REPORTS
            || tokio::task::spawn_blocking(has_heard).await?
        {
            return Ok(false);
        }
        let runner = CheckRunner {
            executor: Arc::clone(&context.executor),
            config: Arc::clone(&self.profile.config),
            terms,
            cancel: context.cancel.clone(),
            has_leave: false,
        };
        let mut note = "og ran the project's checks on your work.".to_owned();
        for failure in &failures {
            note += &format!("\n\n{}", describe_failure(&failure.check, &failure.result).trim_end());
            note += match self.is_old_failure(failure, &runner, &staged).await {
                Some(true) => "\nIt also fails without your edits.",
                Some(false) => "\nIt passes without your edits.",
                None => "",
            };
        }
        note += "\n\nMend what belongs to the task, and never weaken a check. If a failure is no part of the task, say so and stop.";
        let names: Vec<_> = failures.iter().map(|failure| text::one_line(&failure.check.name, 80)).collect();
        context.notify(
            NoticeKind::Info,
            format!("The model is told that this does not pass: {}", names.join(", ")),
        );
        context.change(HistoryChange::Note(note)).await?;
        self.failure_reports.count += 1;
        self.failure_reports.told = failures.into_iter().filter_map(|failure| failure.text).collect();
        Ok(true)
    }

    /// Where there is no sandbox, each run needs leave. Gives the commands that have it.
    async fn ask_about_checks(&mut self, checks: &[Check]) -> Result<Vec<String>, TurnError> {
        let mut allowed = Vec::new();
        if self.profile.terms.draft_kind().is_none_or(DraftKind::is_confined) {
            return Ok(allowed);
        }
        let has_work = !self.context.snapshot().await?.0.proposal.is_empty();
        for check in
            checks.iter().filter(|check| !self.profile.config.untrusted_checks.contains(&check.command))
        {
            let script = Script { source: check.command.clone(), ..Script::default() };
            let request =
                CommandRequest { script, clean_draft: Some(CleanDraft::Checks), ..CommandRequest::default() };
            // It was given on the command line.
            let is_named = check.origin == Origin::User;
            if is_named || (has_work && self.gate.permit(&request).await?.is_ok()) {
                allowed.push(check.command.clone());
            }
        }
        Ok(allowed)
    }

    async fn is_old_failure(
        &mut self,
        failure: &CheckRun,
        runner: &CheckRunner,
        staged: &StagedSnapshot,
    ) -> Option<bool> {
        if staged.proposal.is_empty() || failure.result.exit.is_none() {
            return None;
        }
        if let Some(is_old) = self.failure_reports.is_old.get(&failure.check.command) {
            return *is_old;
        }
        self.context.emit(Event::Activity { text: "checking whether that failed before".into() });
        let run = runner.run(&failure.check, staged.without_proposal(), CleanDraft::Evidence).await?;
        let is_old = run.text.and(run.result.exit).map(|exit| exit != 0);
        self.failure_reports.is_old.insert(failure.check.command.clone(), is_old);
        is_old
    }
}
