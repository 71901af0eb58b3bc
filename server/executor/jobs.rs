//! A conversation's background jobs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::protocol::{JobId, TurnId};
use crate::shell::{Exit, Process};
use crate::sync::Lock;
use crate::text;

const MAX_RUNNING: usize = 16;

#[derive(Default)]
pub struct Jobs(Lock<Vec<Arc<Job>>>);

pub struct Job {
    pub id: JobId,
    /// The turn that started it.
    pub turn: TurnId,
    pub command: String,
    pub place: JobPlace,
    /// Its command asked for the network.
    pub has_network: bool,
    pub process: Process,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JobPlace {
    Draft,
    Sandbox,
    Unsandboxed,
}

impl Job {
    /// As in "Job 1 is running".
    pub fn state(&self) -> String {
        match self.process.exit() {
            None => "is running".into(),
            Some(Exit::Code(code)) => format!("exited with code {code}"),
            Some(Exit::Signalled) => "was ended by a signal".into(),
            Some(Exit::TimedOut(limit)) => format!("timed out after {} s", limit.as_secs()),
            Some(Exit::Stopped) => "was stopped".into(),
        }
    }

    /// For the user's list.
    pub fn line(&self) -> String {
        let place = if self.place == JobPlace::Draft { "in the draft" } else { "in place" };
        format!("Job {} {}, {place}: {}", self.id, self.state(), text::one_line(&self.command, 200))
    }
}

impl Jobs {
    pub fn check_room(&self) -> Result<()> {
        let running = self.0.lock().iter().filter(|job| job.process.exit().is_none()).count();
        ensure!(running < MAX_RUNNING, "{MAX_RUNNING} jobs are running, which is the limit. Kill one first.");
        Ok(())
    }

    pub fn add(
        &self,
        turn: TurnId,
        command: &str,
        place: JobPlace,
        has_network: bool,
        process: Process,
    ) -> JobId {
        let mut jobs = self.0.lock();
        let id = JobId(jobs.len() as u64 + 1);
        jobs.push(Arc::new(Job { id, turn, command: command.to_owned(), place, has_network, process }));
        id
    }

    pub fn find(&self, id: JobId) -> Result<Arc<Job>> {
        let job = self.0.lock().iter().find(|job| job.id == id).cloned();
        job.with_context(|| format!("there is no job {id}. Jobs end when og does."))
    }

    pub fn all(&self) -> Vec<Arc<Job>> {
        self.0.lock().clone()
    }

    pub fn any_runs_in_draft(&self) -> bool {
        self.0.lock().iter().any(|job| job.place == JobPlace::Draft && job.process.exit().is_none())
    }

    pub(super) async fn stop_all(&self) {
        let jobs = self.all();
        for job in &jobs {
            job.process.stop();
        }
        for job in jobs {
            job.process.wait().await;
        }
    }
}
