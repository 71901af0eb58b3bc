//! A conversation's background jobs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::ports::{self, Listener};
use super::process::{Exit, Process};
use super::sandbox::Sandbox;
use crate::policy::{Permit, Route};
use crate::protocol::{JobId, TurnId};
use crate::sync::Lock;
use crate::text;

const MAX_RUNNING: usize = 16;
/// How long a job that has just started gets to open its port.
const LISTEN_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Jobs(Lock<Vec<Arc<Job>>>);

pub struct Job {
    pub id: JobId,
    /// The turn that started it.
    pub turn: TurnId,
    pub command: String,
    pub route: Route,
    pub process: Process,
    /// That of a job in place, until og has looked at what the job did to git's settings.
    sandbox: Lock<Option<Sandbox>>,
    /// By each of its ports that the user has opened, the address for their browser.
    addresses: Lock<HashMap<u16, String>>,
    is_announced: AtomicBool,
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

    /// Gives it the permitted text as a line of input.
    pub async fn send(&self, permit: Permit) -> std::io::Result<()> {
        let input = &permit.script().source;
        self.process.send(&format!("{}\n", input.strip_suffix('\n').unwrap_or(input))).await
    }

    /// Whether it listens on a port, the first time that this is found. This blocks.
    pub fn take_news_of_server(&self) -> bool {
        !self.is_announced.load(Ordering::Relaxed)
            && !self.listeners().is_empty()
            && !self.is_announced.swap(true, Ordering::Relaxed)
    }

    /// Gives the addresses at which the user's browser reaches it, for as long as it runs.
    pub async fn open(self: Arc<Self>) -> Result<Vec<String>> {
        let started = Instant::now();
        let mut addresses = Vec::new();
        while addresses.is_empty() {
            ensure!(self.process.exit().is_none(), "job {} {}.", self.id, self.state());
            ensure!(
                started.elapsed() < LISTEN_WAIT,
                "og finds no port on which job {} listens. Try again once it has started.",
                self.id
            );
            let job = Arc::clone(&self);
            for listener in tokio::task::spawn_blocking(move || job.listeners()).await? {
                let address = self.expose(&listener).await?;
                if !addresses.contains(&address) {
                    addresses.push(address);
                }
            }
            tokio::time::sleep(LISTEN_WAIT / 100).await;
        }
        Ok(addresses)
    }

    async fn expose(self: &Arc<Self>, listener: &Listener) -> Result<String> {
        let port = listener.address.port();
        if let Some(known) = self.addresses.lock().get(&port) {
            return Ok(known.clone());
        }
        let (address, forwarder) = listener.expose().await?;
        self.addresses.lock().insert(port, address.clone());
        let job = Arc::clone(self);
        tokio::spawn(async move {
            job.process.wait().await;
            drop(forwarder);
        });
        Ok(address)
    }

    fn listeners(&self) -> Vec<Listener> {
        self.process.id.map(ports::listeners).unwrap_or_default()
    }

    /// For the user's list.
    pub fn line(&self) -> String {
        let place = if self.route.is_in_draft() { "in the draft" } else { "in place" };
        format!("Job {} {}, {place}: {}", self.id, self.state(), text::one_line(&self.command, 200))
    }
}

impl Jobs {
    pub fn check_room(&self) -> Result<()> {
        ensure!(
            self.running().len() < MAX_RUNNING,
            "{MAX_RUNNING} jobs are running, which is the limit. Kill one first."
        );
        Ok(())
    }

    pub(super) fn add(
        &self,
        turn: TurnId,
        permit: &Permit,
        process: Process,
        sandbox: Option<Sandbox>,
    ) -> JobId {
        let mut jobs = self.0.lock();
        let id = JobId(jobs.len() as u64 + 1);
        let (command, route) = (permit.script().source.clone(), permit.route().clone());
        jobs.push(Arc::new(Job {
            id,
            turn,
            command,
            route,
            process,
            sandbox: Lock::new(sandbox),
            addresses: Lock::default(),
            is_announced: AtomicBool::new(false),
        }));
        id
    }

    pub fn find(&self, id: JobId) -> Result<Arc<Job>> {
        let job = self.0.lock().iter().find(|job| job.id == id).cloned();
        job.with_context(|| format!("there is no job {id}. Jobs end when og does."))
    }

    pub fn all(&self) -> Vec<Arc<Job>> {
        self.0.lock().clone()
    }

    pub fn running(&self) -> Vec<Arc<Job>> {
        self.0.lock().iter().filter(|job| job.process.exit().is_none()).cloned().collect()
    }

    pub fn any_runs_in_draft(&self) -> bool {
        self.running().iter().any(|job| job.route.is_in_draft())
    }

    /// Takes out what the jobs that have ended had planted in git's settings, and gives warnings of that.
    pub(super) fn check_settings(&self) -> Vec<String> {
        let ended = self.all().into_iter().filter(|job| job.process.exit().is_some());
        ended
            .filter_map(|job| job.sandbox.lock().take())
            .flat_map(|sandbox| sandbox.restore_settings())
            .collect()
    }

    pub(super) async fn stop_all(&self) {
        let jobs = self.all();
        for job in &jobs {
            job.process.stop();
        }
        for job in jobs {
            job.process.wait().await;
        }
        for warning in self.check_settings() {
            log::warn!("{warning}");
        }
    }
}
