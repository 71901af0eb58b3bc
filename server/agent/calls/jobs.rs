//! The `job` tool: a look at a background command, input for it, or its end.

use std::time::Duration;

use crate::agent::outcome::ToolOutcome;
use crate::agent::{Turn, TurnError};
use crate::exec::Report;
use crate::message::{Call, Status};
use crate::protocol::Event;
use crate::tools::JobRequest;

/// How long a job gets to answer its input, unless the call says otherwise.
const ANSWER_WAIT: Duration = Duration::from_millis(500);

impl Turn<'_> {
    pub async fn use_job(&mut self, call: &Call, request: JobRequest) -> Result<ToolOutcome, TurnError> {
        let job = match self.context.executor.jobs.find(request.id) {
            Ok(job) => job,
            Err(error) => return Ok(ToolOutcome::of(Err(error))),
        };
        if self.profile.terms.is_planning() && (request.input.is_some() || request.kill) {
            return Ok(ToolOutcome::refused_in_plan_mode());
        }
        let mut remarks = self.show_edits_to_jobs().await?;
        let mut wait = request.wait.unwrap_or_default();
        if let Some(input) = request.input {
            let permit = match self.gate.permit_input(&job, input).await? {
                Ok(permit) => permit,
                Err(refused) => return Ok(refused),
            };
            if job.send(permit).await.is_err() {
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
        remarks.extend(self.take_in(self.context.executor.changes_of_jobs().await).await?);
        remarks.insert(0, state);
        let outcome = ToolOutcome::new(Status::Ok, job.process.take_output());
        Ok(ToolOutcome { exit: exit.and_then(|exit| exit.code()), remarks, ..outcome })
    }

    /// Lets a server that runs in the draft see the latest edits. Gives remarks for the model.
    pub(super) async fn show_edits_to_jobs(&self) -> Result<Vec<String>, TurnError> {
        let executor = &self.context.executor;
        if !executor.jobs.any_runs_in_draft() {
            return Ok(Vec::new());
        }
        let mut remarks = self.take_in(executor.changes_of_jobs().await).await?;
        self.context.pull(Vec::new()).await?;
        let (staged, _) = self.context.snapshot().await?;
        let mut report = Report::default();
        if let Err(error) = executor.sync_draft(&self.profile.config, staged, &mut report).await {
            remarks.push(format!("The draft's jobs do not see the latest edits: {error:#}."));
        }
        remarks.extend(report.remarks);
        Ok(remarks)
    }
}
