//! What the user can do with a conversation's jobs: list them, look at their servers, and stop them.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Project;
use super::link::blocking;
use crate::exec::Job;
use crate::protocol::{ConversationId, Event, Interactivity, JobId, NoticeKind, NoticeRemedy};

impl Project {
    pub(super) fn jobs(&mut self, id: &ConversationId, arguments: &str) -> Result<()> {
        let open = self.open_conversation(id)?;
        let jobs = match arguments.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            [] => {
                let mut lines: Vec<_> = open.executor().jobs.all().iter().map(|job| job.line()).collect();
                lines.push(
                    if lines.is_empty() {
                        "There are no jobs."
                    } else {
                        "/jobs open N shows one in your browser, and /jobs stop N stops one."
                    }
                    .into(),
                );
                return self.show_lines(id, || Ok(lines));
            }
            ["stop" | "kill", "all"] => open.executor().jobs.all(),
            ["stop" | "kill", number] if let Ok(number) = number.parse() => {
                vec![open.executor().jobs.find(JobId(number))?]
            }
            ["open", ref number @ ..] if number.len() <= 1 => {
                let jobs = &open.executor().jobs;
                let job = match number.first() {
                    Some(number) => jobs.find(JobId(
                        number.parse().ok().context("give the number of a job. /jobs lists them.")?,
                    ))?,
                    None => jobs.running().pop().context("no job is running.")?,
                };
                self.open_job(id, job);
                return Ok(());
            }
            _ => bail!("give /jobs nothing to list them, or `open N`, `stop N` or `stop all`."),
        };
        let stop = async move {
            let mut stopped = Vec::new();
            for job in jobs.into_iter().filter(|job| job.process.exit().is_none()) {
                job.process.stop();
                job.process.wait().await;
                stopped.push(job);
            }
            Ok(stopped)
        };
        let id = id.clone();
        self.spawn_for(&id.clone(), stop, move |project, stopped| {
            let (Ok(conversation), Ok(stopped)) = (project.conversation(&id), stopped) else { return };
            if stopped.is_empty() {
                conversation.emit(Event::notice(NoticeKind::Info, "No such job is running."));
            }
            for job in stopped {
                conversation.notify(NoticeKind::Info, job.line());
                conversation.tell_model(format!("The user stopped job {}.", job.id));
            }
        });
        Ok(())
    }

    fn open_job(&mut self, id: &ConversationId, job: Arc<Job>) {
        let (id, number) = (id.clone(), job.id);
        let source = if job.route.is_in_draft() {
            "The page is the draft's: unreviewed code, which your browser will run."
        } else {
            "Your browser will run its code."
        };
        self.spawn_for(&id.clone(), job.open(), move |project, addresses| {
            match (addresses, project.conversation(&id)) {
                (Ok(addresses), Ok(conversation)) => {
                    let text =
                        format!("Job {number} is at {} until it ends. {source}", addresses.join(" and "));
                    let url = addresses.into_iter().next().unwrap_or_default();
                    conversation.emit(Event::notice_with(
                        NoticeKind::Info,
                        text,
                        NoticeRemedy::Browse { url },
                    ));
                }
                (Err(error), _) | (_, Err(error)) => project.report(&id, &error),
            }
        });
    }

    /// Tells the user, once for each, of the jobs that now listen on a port.
    pub(super) fn announce_servers(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get(id) else { return };
        let jobs = open.executor().jobs.running();
        if jobs.is_empty() || open.conversation.settings.interactivity == Interactivity::Nobody {
            return;
        }
        let find = move || Ok(Vec::from_iter(jobs.into_iter().filter(|job| job.take_news_of_server())));
        let id = id.clone();
        self.spawn_for(&id.clone(), blocking(find), move |project, servers| {
            let Ok(conversation) = project.conversation(&id) else { return };
            for job in servers.unwrap_or_default() {
                let text = format!("Job {} is a server, and is still running.", job.id);
                conversation.emit(Event::notice_with(
                    NoticeKind::Info,
                    text,
                    NoticeRemedy::OpenJob { job: job.id },
                ));
            }
        });
    }
}
