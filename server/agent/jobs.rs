//! The `job` tool: a look at a background command, input for it, or its end.

use std::time::Duration;

use super::authorize::Permission;
use super::draft::DraftRunner;
use super::outcome::ToolOutcome;
use super::{Turn, TurnError, commands};
use crate::executor::{Job, JobPlace};
use crate::message::{Call, Status};
use crate::policy::{Action, Confinement};
use crate::protocol::Event;
use crate::shell::sandbox::{self, Backend};
use crate::text;
use crate::tools::JobRequest;

/// How long a job gets to answer its input, unless the call says otherwise.
const ANSWER_WAIT: Duration = Duration::from_millis(500);

impl Turn<'_> {
    pub(super) async fn use_job(
        &mut self,
        call: &Call,
        request: JobRequest,
    ) -> Result<ToolOutcome, TurnError> {
        let job = match self.context.executor.jobs.find(request.id) {
            Ok(job) => job,
            Err(error) => return Ok(ToolOutcome::of(Err(error))),
        };
        if self.is_planning() && (request.input.is_some() || request.kill) {
            return Ok(ToolOutcome::refused_in_plan_mode());
        }
        let mut remarks = self.update_draft_for_jobs().await?;
        let mut wait = request.wait.unwrap_or_default();
        if let Some(mut input) = request.input {
            if let Permission::Refused(outcome) = self.authorize_input(&job, &input).await? {
                return Ok(outcome);
            }
            if !input.ends_with('\n') {
                input.push('\n');
            }
            if job.process.send(&input).await.is_err() {
                remarks.push("The job did not take the input.".into());
            }
            wait = request.wait.unwrap_or(ANSWER_WAIT);
        }
        let show = |text| self.context.emit(Event::ToolOutput { id: call.id.clone(), text });
        if !wait.is_zero() {
            // A job that outlasts the wait is reported as running.
            self.context.unless_cancelled(tokio::time::timeout(wait, job.process.follow(show))).await?.ok();
        }
        if request.kill {
            job.process.stop();
            job.process.wait().await;
        }
        let exit = job.process.exit();
        let state = format!("Job {} {}.", job.id, job.state());
        if job.place == JobPlace::Draft {
            let mut runner = DraftRunner::new(self.context, &self.config);
            runner.collect(true).await?;
            remarks.extend(runner.remarks);
        }
        remarks.insert(0, state);
        let outcome = ToolOutcome::new(Status::Ok, job.process.take_output());
        Ok(ToolOutcome { exit: exit.and_then(|exit| exit.code()), remarks, ..outcome })
    }

    /// Lets a server that runs in the draft see the latest edits. Gives remarks for the model.
    pub(super) async fn update_draft_for_jobs(&self) -> Result<Vec<String>, TurnError> {
        if !self.context.executor.jobs.any_runs_in_draft() {
            return Ok(Vec::new());
        }
        let mut runner = DraftRunner::new(self.context, &self.config);
        if let Err(error) = runner.update().await? {
            runner.remarks.push(format!("The draft's jobs do not see the latest edits: {error:#}."));
        }
        Ok(runner.remarks)
    }

    /// Input to a shell or an interpreter is a command, so it needs the same leave as one.
    async fn authorize_input(&mut self, job: &Job, input: &str) -> Result<Permission, TurnError> {
        let confinement = match job.place {
            JobPlace::Draft => self.draft_confinement(),
            JobPlace::Sandbox => Confinement::Sandboxed,
            JobPlace::Unsandboxed if Backend::of(&self.config).await.is_some() => Confinement::Escapes,
            JobPlace::Unsandboxed => Confinement::Unavailable(sandbox::absence(&self.config)),
        };
        let script = format!("# Input for job {}: {}\n{input}", job.id, text::one_line(&job.command, 100));
        let network = commands::network_use(job.has_network, &self.config);
        self.authorize(&Action::Command { script: &script, confinement, network }).await
    }
}
