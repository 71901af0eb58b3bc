//! og's own runs of checks, and what the model hears of them before its turn ends.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::calls::results::without_middle;
use super::{HistoryChange, Turn, TurnError, gate};
use crate::config::Config;
use crate::evidence::{Check, CheckResult, CheckRun, KnownRuns, Origin, ScriptChecks, Variants};
use crate::exec::{Ended, Executor, Exit, Ran, Report, Run};
use crate::policy::{Actor, CleanDraft, CommandRequest, DraftKind, EditRuling, Terms};
use crate::protocol::{Event, NoticeKind, TurnId};
use crate::review::{CheckedText, StagedSnapshot};
use crate::shell::Script;
use crate::text;

/// How often in one turn failing checks go back to the model.
const MAX_FAILURE_REPORTS: usize = 2;
/// How much the model gets of one check's output.
const OUTPUT_BYTES: usize = 6000;

/// The end of a turn waits no longer than about this to learn whether a new test proves anything.
const CHEAP: Duration = Duration::from_secs(5);
const PROVES_NOTHING: &str = "og ran the checks with your tests but without your other edits, and they still pass. So no new test shows what you fixed. If one should, make it fail on the old code. If the change keeps behaviour as it was, say so and stop.";

/// Runs checks in one of og's own drafts.
#[derive(Clone)]
pub struct CheckRunner {
    pub executor: Arc<Executor>,
    pub known_runs: Arc<KnownRuns>,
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
    has_doubted_tests: bool,
}

impl CheckRunner {
    /// An earlier run on exactly this text.
    pub async fn recall(&self, check: &Check, staged: StagedSnapshot) -> Option<CheckRun> {
        let (known, inputs, check) =
            (Arc::clone(&self.known_runs), Arc::clone(self.executor.inputs()), check.clone());
        let find =
            move || Some(CheckRun { check: check.clone(), ..known.find(&check.command, &staged, &inputs)? });
        tokio::task::spawn_blocking(find).await.ok()?
    }

    /// Gives `None` if it was cancelled.
    pub async fn recall_or_run(
        &self,
        check: &Check,
        staged: StagedSnapshot,
        draft: CleanDraft,
    ) -> Option<CheckRun> {
        if self.cancel.is_cancelled() {
            return None;
        }
        if let Some(known) = self.recall(check, staged.clone()).await {
            return Some(known);
        }
        let run = self.run(check, staged, draft).await?;
        self.known_runs.add(&run);
        Some(run)
    }

    /// Gives `None` if it was cancelled.
    pub async fn run(&self, check: &Check, staged: StagedSnapshot, draft: CleanDraft) -> Option<CheckRun> {
        let workspace = Arc::clone(staged.base.workspace());
        let checks = ScriptChecks::read(&check.command, true);
        let timeout = check.timeout_seconds.map(Duration::from_secs);
        let script = checks.prepare(&Script { source: check.command.clone(), timeout, ..Script::default() });
        let (mut report, started) = (Report::default(), Instant::now());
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
            result: CheckResult { took: started.elapsed(), ..result },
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
        if terms.actor == Actor::Subagent || terms.is_planning() {
            return Ok(false);
        }
        if !matches!(terms.edits(), EditRuling::Ask | EditRuling::Keep) {
            context.unless_cancelled(self.gate.offer_edits()).await??;
        }
        let has_work = !context.snapshot().await?.0.proposal.is_empty();
        let mut failures = match &self.memory.judge {
            Some(_) if !has_work => Vec::new(),
            Some(judge) => judge.failures(&context.snapshot().await?.0).await.ok_or(TurnError::Cancelled)?,
            None => {
                let configured = Check::configured(&self.profile.config);
                let allowed = self.ask_about_checks(&configured, has_work).await?;
                context.await_checks(configured, allowed).await?
            }
        };
        if context.needs_answer().await? {
            return Ok(can_go_on);
        }
        let (staged, _) = context.snapshot().await?;
        if failures.is_empty() && can_go_on && terms.actor == Actor::Main {
            return self.doubt_new_tests(staged).await;
        }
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
        let runner = match &self.memory.judge {
            Some(judge) => judge.runner.clone(),
            None => self.check_runner().await,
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

    pub(super) async fn check_runner(&self) -> CheckRunner {
        CheckRunner {
            executor: Arc::clone(&self.context.executor),
            known_runs: Arc::clone(&self.context.known_runs),
            config: Arc::clone(&self.profile.config),
            terms: self.gate.terms_for_commands().await,
            cancel: self.context.cancel.clone(),
            has_leave: false,
        }
    }

    /// Tells the model, once, if its new tests pass without its fix. Gives whether it did.
    async fn doubt_new_tests(&mut self, staged: StagedSnapshot) -> Result<bool, TurnError> {
        let config = &self.profile.config;
        if staged.proposal.is_empty()
            || self.failure_reports.has_doubted_tests
            || config.evidence_timeout.is_zero()
        {
            return Ok(false);
        }
        let listed = self.context.checks(Check::configured(config)).await?;
        let passes: Vec<_> = listed
            .iter()
            .filter_map(|(_, result)| result.as_ref().filter(|result| result.has_passed()))
            .collect();
        if listed.is_empty()
            || passes.len() < listed.len()
            || passes.iter().map(|result| result.took).sum::<Duration>() > CHEAP
        {
            return Ok(false);
        }
        let commands: Vec<_> = listed.iter().map(|(check, _)| check.command.clone()).collect();
        let variants = tokio::task::spawn_blocking(move || Variants::of(&staged, &commands)).await?;
        let Some(variants) =
            variants.ok().filter(|variants| variants.adds_tests && !variants.code_hunks.is_empty())
        else {
            return Ok(false);
        };
        self.context
            .emit(Event::Activity { text: "checking whether the new tests fail without the fix".into() });
        let runner = self.check_runner().await;
        for (check, _) in listed {
            let check = Check { timeout_seconds: Some(2 * CHEAP.as_secs()), ..check };
            let run = runner.recall_or_run(&check, variants.before.clone(), CleanDraft::Evidence).await;
            if !run.is_some_and(|run| run.text.is_some() && run.result.has_passed()) {
                return Ok(false);
            }
        }
        self.failure_reports.has_doubted_tests = true;
        self.context.notify(NoticeKind::Info, "The model is told that its new tests pass without its fix.");
        self.context.change(HistoryChange::Note(PROVES_NOTHING.into())).await?;
        Ok(true)
    }

    /// Where there is no sandbox, each run needs leave. Gives the commands that have it.
    pub(super) async fn ask_about_checks(
        &mut self,
        checks: &[Check],
        has_work: bool,
    ) -> Result<Vec<String>, TurnError> {
        let mut allowed = Vec::new();
        if checks.is_empty()
            || self.gate.terms_for_commands().await.draft_kind().is_none_or(DraftKind::is_confined)
        {
            return Ok(allowed);
        }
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
        &self,
        failure: &CheckRun,
        runner: &CheckRunner,
        staged: &StagedSnapshot,
    ) -> Option<bool> {
        if staged.proposal.is_empty() || failure.result.exit.is_none() {
            return None;
        }
        self.context.emit(Event::Activity { text: "checking whether that failed before".into() });
        let run =
            runner.recall_or_run(&failure.check, staged.without_proposal(), CleanDraft::Evidence).await?;
        run.text.and(run.result.exit).map(|exit| exit != 0)
    }
}
