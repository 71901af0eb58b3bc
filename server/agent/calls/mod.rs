//! Runs one reply's calls: reads side by side, changes in order. Each gets exactly one result.

mod commands;
#[cfg(feature = "web")]
pub mod fetch;
mod jobs;
mod outside;
pub mod repeats;
pub mod results;
mod subagent;

use anyhow::{Result, anyhow};
use futures_util::StreamExt;

use crate::agent::calls::repeats::Repetition;
use crate::agent::gate::Permission;
use crate::agent::outcome::ToolOutcome;
use crate::agent::{HistoryChange, Turn, TurnError};
use crate::blobs::Blob;
use crate::map::syntax;
use crate::message::{Call, Status};
use crate::policy::{Action, EditRuling};
use crate::protocol::Event;
use crate::review::{ChangeSet, Outdated, StagedSnapshot};
use crate::tools::{self, ExternalAnswer, ExternalTool, Plan, TmpFolder, ToolContext};

const PARALLEL_READS: usize = 8;
const PARALLEL_SUBAGENTS: usize = 4;
/// A change is planned again when a decision on its file overtakes it.
const STAGING_ATTEMPTS: usize = 20;
const CHANGE_APPROACH: &str =
    "This exact call has failed before. Change your approach: one more such failure ends the turn.";

/// What the calls of one reply share.
#[derive(Default)]
pub struct Step {
    /// How many calls share the room for results.
    calls_in_reply: usize,
    /// What each long result of the current group gains from the short ones.
    spare_bytes: usize,
    broke_syntax: bool,
}

impl Step {
    /// If so, the model gets a step to mend it before the user is asked.
    pub fn broke_syntax(&self) -> bool {
        self.broke_syntax
    }
}

impl Turn<'_> {
    pub async fn run_calls(&mut self, calls: &[Call]) -> Result<(), TurnError> {
        self.step = Step { calls_in_reply: calls.len(), ..Step::default() };
        self.gate.begin_reply();
        let tools = self.profile.tools.clone();
        let mut repeated = None;
        for group in calls.chunk_by(|a, b| tools.only_reads(a) && tools.only_reads(b)) {
            for call in group {
                log::info!("tool: {}", call.summary());
                self.context.emit(Event::tool_started(call));
            }
            let result = if repeated.is_some() {
                Err(TurnError::Cancelled)
            } else {
                self.run_between_hooks(group).await
            };
            let outcomes = match result {
                Err(TurnError::Cancelled) => group.iter().map(|_| ToolOutcome::never_ran()).collect(),
                result => result?,
            };
            for (call, mut outcome) in group.iter().zip(outcomes) {
                if outcome.status == Status::Failed {
                    match self.repeats.failed(call) {
                        Repetition::Harmless => {}
                        Repetition::LastChance => outcome.remarks.push(CHANGE_APPROACH.into()),
                        Repetition::Stuck => repeated = Some(call.summary()),
                    }
                } else if outcome.changed_project {
                    self.repeats.reset();
                }
                self.finish(call, outcome).await?;
            }
            self.step.spare_bytes = 0;
        }
        self.step.calls_in_reply = 0;
        if self.context.cancel.is_cancelled() {
            return Err(TurnError::Cancelled);
        }
        repeated.map_or(Ok(()), |call| Err(TurnError::Repeated(call)))
    }

    /// Runs those calls that the guards let pass.
    async fn run_between_hooks(&mut self, group: &[Call]) -> Result<Vec<ToolOutcome>, TurnError> {
        let config = &self.profile.config;
        if config.hooks.all.is_empty() && config.paths.asked_to_read.is_empty() {
            return self.run_group(group).await;
        }
        let (mut allowed, mut notes, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for (index, call) in group.iter().enumerate() {
            match self.before_call(call).await? {
                Ok((call, context)) => {
                    allowed.push(call);
                    notes.push(context);
                }
                Err(outcome) => refused.push((index, outcome)),
            }
        }
        let mut outcomes = if allowed.is_empty() { Vec::new() } else { self.run_group(&allowed).await? };
        for ((call, outcome), notes) in allowed.iter().zip(&mut outcomes).zip(notes) {
            outcome.remarks.extend(notes);
            match self.after_call(call, outcome).await {
                // The call has had its effect, so its result stands.
                Ok(()) | Err(TurnError::Cancelled) => {}
                Err(error) => return Err(error),
            }
        }
        for (index, outcome) in refused {
            outcomes.insert(index, outcome);
        }
        Ok(outcomes)
    }

    /// A group is one call, or several that only read.
    async fn run_group(&mut self, group: &[Call]) -> Result<Vec<ToolOutcome>, TurnError> {
        let workspace = &self.context.services.workspace;
        let named: Vec<_> = group.iter().flat_map(|call| self.profile.tools.paths(call)).collect();
        self.context.pull(named.iter().filter_map(|given| workspace.resolve(given).ok()).collect()).await?;
        if self.profile.terms.has_draft() && named.iter().any(|given| tools::is_in_tmp(given, workspace)) {
            // If this fails there is no such folder, and the tool says that the path is outside.
            self.context.executor.open_draft(&self.profile.config).await.ok();
        }
        if let [call] = group {
            return Ok(vec![self.run_call(call).await?]);
        }
        let plans = self.plan_reads(group).await?;
        let mut outcomes = Vec::new();
        let mut tasks = Vec::new();
        for (index, (call, plan)) in group.iter().zip(plans).enumerate() {
            match plan {
                Ok(Plan::Task(task)) => tasks.push((index, call, task)),
                plan => outcomes.push(self.carry_out(call, plan).await?),
            }
        }
        let runs: Vec<_> = tasks.iter().map(|(_, call, task)| self.run_subagent(call, task)).collect();
        let answers: Vec<_> = futures_util::stream::iter(runs).buffered(PARALLEL_SUBAGENTS).collect().await;
        for ((index, ..), answer) in tasks.iter().zip(answers) {
            outcomes.insert(*index, answer?);
        }
        Ok(outcomes)
    }

    /// Those that fill their share of the room are planned again, with what the others leave.
    async fn plan_reads(&mut self, group: &[Call]) -> Result<Vec<Result<Plan>>, TurnError> {
        let context = self.tool_context().await?;
        let share = context.result_bytes;
        let plans: Vec<_> = group.iter().map(|call| self.plan(call, context.clone())).collect();
        let plans: Vec<_> = futures_util::stream::iter(plans).buffered(PARALLEL_READS).collect().await;
        let mut plans = plans.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut long = Vec::new();
        let mut spare = 0;
        for (index, plan) in plans.iter().enumerate() {
            match plan {
                Ok(Plan::Answer(answer) | Plan::Read { answer, .. }) if answer.len() > share * 3 / 4 => {
                    long.push(index)
                }
                Ok(Plan::Answer(answer) | Plan::Read { answer, .. }) => spare += share - answer.len(),
                Ok(Plan::Checklist(_)) | Err(_) => spare += share,
                Ok(_) => {}
            }
        }
        self.step.spare_bytes = spare.checked_div(long.len()).unwrap_or(0);
        let context = ToolContext { result_bytes: self.result_bytes(), ..context };
        for index in long.into_iter().filter(|_| context.result_bytes > share) {
            plans[index] = self.plan(&group[index], context.clone()).await?;
        }
        Ok(plans)
    }

    async fn run_call(&mut self, call: &Call) -> Result<ToolOutcome, TurnError> {
        for _ in 0..STAGING_ATTEMPTS {
            let context = self.tool_context().await?;
            let (changes, message, versions) = match self.plan(call, context.clone()).await? {
                Ok(Plan::Stage { .. }) if self.profile.terms.is_planning() => {
                    return Ok(ToolOutcome::refused_in_plan_mode());
                }
                Ok(Plan::Stage { changes, message, versions }) => (changes, message, versions),
                plan => {
                    drop(context);
                    return self.carry_out(call, plan).await;
                }
            };
            let ToolContext { staged, read_versions, is_unreviewed, .. } = context;
            drop(read_versions);
            let message = format!("{}: {message}", if is_unreviewed { "Applied" } else { "Staged" });
            if let Ok(outcome) = self.stage(changes, message, staged).await? {
                if outcome.status == Status::Ok {
                    self.context.change(HistoryChange::Read(versions)).await?;
                }
                return Ok(outcome);
            }
        }
        Ok(ToolOutcome::of(Err(anyhow!(
            "The file kept changing while this was being staged. Read it, and try again."
        ))))
    }

    pub async fn tool_context(&self) -> Result<ToolContext> {
        let (staged, read_versions) = self.context.snapshot().await?;
        let executor = &self.context.executor;
        let output = executor.current_output().await;
        Ok(ToolContext {
            staged,
            read_versions,
            index: self.context.services.index.clone(),
            skills: self.profile.skills.clone(),
            tmp: executor.tmp().map(|folder| TmpFolder { folder, is_writable: output.is_some() }),
            output: output.unwrap_or_default(),
            path_prefix: String::new(),
            config: self.profile.config.clone(),
            readable: self.memory.readable.clone(),
            result_bytes: self.result_bytes(),
            is_unreviewed: matches!(self.gate.terms().edits(), EditRuling::Apply | EditRuling::ApplyAndShow),
            cancel: self.context.cancel.clone(),
        })
    }

    /// The inner error is for the model.
    async fn plan(&self, call: &Call, context: ToolContext) -> Result<Result<Plan>, TurnError> {
        let tools = self.profile.tools.clone();
        let call = call.clone();
        let planning = tokio::task::spawn_blocking(move || tools.plan(&call, &context));
        Ok(self.context.unless_cancelled(planning).await?.unwrap_or_else(|panic| Err(panic.into())))
    }

    async fn carry_out(&mut self, call: &Call, mut plan: Result<Plan>) -> Result<ToolOutcome, TurnError> {
        if let Ok(Plan::LookOutside(real)) = &plan {
            if let Permission::Refused(outcome) = self.authorize_look(real).await? {
                return Ok(outcome);
            }
            plan = self.plan(call, self.tool_context().await?).await?;
        }
        match plan {
            Err(error) => Ok(ToolOutcome::of(Err(error))),
            Ok(Plan::Answer(answer)) => Ok(ToolOutcome::of(Ok(answer))),
            Ok(Plan::Read { answer, versions }) => {
                self.context.change(HistoryChange::Read(versions)).await?;
                Ok(ToolOutcome::of(Ok(answer)))
            }
            Ok(Plan::Show { answer, image }) => {
                Ok(ToolOutcome { images: vec![image], ..ToolOutcome::of(Ok(answer)) })
            }
            Ok(Plan::LookOutside(_)) => {
                Ok(ToolOutcome::of(Err(anyhow!("The path now leads somewhere else. Send the call again."))))
            }
            Ok(Plan::Checklist(steps)) => {
                self.context.change(HistoryChange::Plan(steps)).await?;
                Ok(ToolOutcome::new(Status::Ok, "The plan is shown."))
            }
            Ok(Plan::Task(task)) => self.run_subagent(call, &task).await,
            Ok(Plan::Stage { .. }) => Err(anyhow!("a tool that only reads planned a change").into()),
            Ok(Plan::WriteTmp(changes)) => Ok(ToolOutcome::of(self.write_tmp(changes).await)),
            Ok(Plan::Run { request, is_check }) => {
                let outcome = self.run_command(call, request, is_check).await?;
                self.without_secrets(outcome).await
            }
            Ok(Plan::Job(request)) => {
                let outcome = self.use_job(call, request).await?;
                self.without_secrets(outcome).await
            }
            Ok(Plan::External(tool)) => {
                let outcome = self.call_external(call, &tool).await?;
                self.without_secrets(outcome).await
            }
            #[cfg(feature = "web")]
            Ok(Plan::Fetch { url, offset }) => self.fetch(url, offset).await,
        }
    }

    async fn call_external(&mut self, call: &Call, tool: &ExternalTool) -> Result<ToolOutcome, TurnError> {
        let action = Action::ExternalTool { name: &call.name, arguments: &call.arguments };
        if let Permission::Refused(outcome) = self.gate.authorize(&action).await? {
            return Ok(outcome);
        }
        let calling = self.context.unless_cancelled(tool.call(&call.arguments, &self.profile.config));
        let answer = self.context.record_changes(async |_| calling.await).await?;
        self.context.warn_once(self.profile.external_tools.problems());
        let mut outcome = match answer {
            Ok(Ok(ExternalAnswer { text, images })) => {
                ToolOutcome { images, ..ToolOutcome::new(Status::Ok, text) }
            }
            Ok(Err(error)) => ToolOutcome::of(Err(error)),
            Err(_) => ToolOutcome::interrupted(),
        };
        outcome.changed_project = outcome.status == Status::Ok;
        Ok(outcome)
    }

    /// Another program may have printed a file that og's own tools would refuse.
    async fn without_secrets(&self, outcome: ToolOutcome) -> Result<ToolOutcome, TurnError> {
        let workspace = self.context.services.workspace.clone();
        let withhold = move || ToolOutcome { text: workspace.withhold_secrets(&outcome.text), ..outcome };
        Ok(tokio::task::spawn_blocking(withhold).await?)
    }

    async fn stage(
        &mut self,
        changes: ChangeSet,
        mut message: String,
        snapshot: StagedSnapshot,
    ) -> Result<Result<ToolOutcome, Outdated>, TurnError> {
        let turn = self.context.turn;
        let cutting = tokio::task::spawn_blocking(move || {
            (snapshot.stage(&changes, turn), new_syntax_errors(&changes))
        });
        let (staging, syntax_errors) = self.context.unless_cancelled(cutting).await??;
        let staging = match staging {
            Ok(Ok(staging)) => staging,
            Ok(Err(outdated)) => return Ok(Err(outdated)),
            Err(error) => return Ok(Ok(ToolOutcome::of(Err(error)))),
        };
        if let Err(outdated) = self.context.stage(staging).await? {
            return Ok(Err(outdated));
        }
        let remarks = self.show_edits_to_jobs().await?;
        if !syntax_errors.is_empty() {
            self.step.broke_syntax = true;
            message += "\nThis introduced a syntax error. Mend it before the user sees it:\n";
            message += &syntax_errors.join("\n");
        }
        Ok(Ok(ToolOutcome { changed_project: true, remarks, ..ToolOutcome::new(Status::Ok, message) }))
    }

    async fn write_tmp(&self, changes: ChangeSet) -> Result<String> {
        let executor = self.context.executor.clone();
        tokio::task::spawn_blocking(move || executor.write_tmp(&changes)).await??;
        Ok("Written. Commands see it, and it is no part of the proposal.".into())
    }
}

fn new_syntax_errors(changes: &ChangeSet) -> Vec<String> {
    let mut errors = Vec::new();
    for edit in &changes.files {
        let before = if let Some(Blob::Text(before)) = edit.text_before() { before } else { "" };
        if let Some(Blob::Text(after)) = edit.text_after() {
            errors.extend(syntax::new_errors(edit.path(), before, after));
        }
    }
    errors
}
