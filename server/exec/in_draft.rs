//! Runs a command in the conversation's draft, and finds out what it changed.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::advice::Attempt;
use super::draft::overlay::Overlay;
use super::draft::{Collected, DraftOutput, Stopped, SyncedDraft};
use super::namespace::Resource;
use super::probe::is_out_of_space;
use super::process::{Exit, Process};
use super::{Executor, Ran, Report, Run};
use crate::config::Config;
use crate::policy::{Changes, Permit};
use crate::review::{CheckedText, StagedSnapshot};
use crate::text;
use crate::workspace::{FileBytes, RelPath};

impl Executor {
    pub(super) async fn run_in_draft(
        self: &Arc<Self>,
        permit: &Permit,
        changes: Changes,
        run: Run<'_>,
        report: &mut Report,
    ) -> Result<Ran> {
        let script = permit.script();
        let has_network = permit.route().has_network();
        let mut text = self.sync_draft(run.config, run.staged.clone(), report).await?;
        let (config, is_job) = (Arc::clone(run.config), script.is_background);
        let command = self.with_draft(move |draft| draft.command(&config, has_network, is_job)).await?;
        if run.cancel.is_cancelled() {
            return Ok(Ran::Ended { exit: Exit::Stopped, output: String::new() });
        }
        let process = Process::start(command, script, run.config)?;
        if is_job {
            return Ok(Ran::Job(self.jobs.add(run.turn, permit, process)));
        }
        let (exit, output) = run.finish(process).await;
        let collected = match self.collect(report).await? {
            Ok(collected) => collected,
            Err(Stopped::Ended(_)) => return Ok(Ran::Ended { exit: Exit::Signalled, output }),
            Err(Stopped::TooLarge(_)) => return Ok(Ran::Ended { exit, output }),
        };
        if collected.changes.files.iter().all(|file| file.before.is_none()) {
            for file in &collected.changes.files {
                text.files.insert(file.path.clone(), file.after.as_ref().map(FileBytes::digest));
            }
            report.checked = Some(text);
        }
        if exit != Exit::Stopped && changes == Changes::Staged {
            hand_over(collected, report);
        } else if !collected.changes.files.is_empty() {
            match changes {
                Changes::Staged => {
                    report.warn("What the interrupted command had changed is dropped.".into(), "")
                }
                Changes::Dropped => {
                    report.remarks.push("What this changed is dropped, because plan mode is on.".into())
                }
            }
        }
        if let Some(code) = exit.code() {
            let attempt = Attempt {
                script: script.source.clone(),
                output: output.clone(),
                has_failed: code != 0,
                has_network,
            };
            report.remarks.extend(self.with_draft(move |draft| Ok(draft.advise(&attempt))).await?);
        }
        Ok(Ran::Ended { exit, output })
    }

    /// What jobs have changed in the draft since og last looked. It must be staged before the next
    /// command, which would take it out again.
    pub async fn changes_of_jobs(self: &Arc<Self>) -> Report {
        let mut report = Report::default();
        if self.jobs.all().iter().any(|job| job.route.is_in_draft())
            && self.with_draft(|draft| Ok(draft.has_had_jobs())).await.unwrap_or(false)
            && let Ok(Ok(collected)) = self.collect(&mut report).await
        {
            hand_over(collected, &mut report);
        }
        report
    }

    /// Makes the draft if need be, and brings it up to date.
    pub async fn sync_draft(
        self: &Arc<Self>,
        config: &Arc<Config>,
        staged: StagedSnapshot,
        report: &mut Report,
    ) -> Result<CheckedText> {
        self.open_draft(config).await?;
        let (config, has_jobs) = (Arc::clone(config), self.jobs.any_runs_in_draft());
        let sync = move |draft: &mut SyncedDraft| match draft.sync(&staged) {
            // Its own output has filled the disk, and can be made again.
            Err(error) if is_out_of_space(&error) && !has_jobs => {
                draft.reset();
                draft.open(&config, false)?;
                draft.sync(&staged)
            }
            synced => synced,
        };
        let synced = self.with_draft(sync).await?;
        if let Some(first) = synced.problems.first() {
            let files = text::count(synced.problems.len(), "file");
            report.remarks.push(format!("The draft does not show {files} as staged. For one, {first}."));
        }
        Ok(synced.text)
    }

    /// The draft's ignored files, less those that the real folder has overtaken since the last command.
    pub async fn current_output(self: &Arc<Self>) -> Option<Arc<DraftOutput>> {
        let output = self.draft_output()?;
        if output.names.is_empty() {
            return Some(output);
        }
        self.with_draft(SyncedDraft::drop_overtaken_output).await.ok()?;
        self.draft_output()
    }

    /// Makes the draft, or brings it in line with `config`.
    pub async fn open_draft(self: &Arc<Self>, config: &Arc<Config>) -> Result<()> {
        let (executor, config) = (Arc::clone(self), Arc::clone(config));
        let open = move || {
            let watcher = executor.watcher.start()?;
            let folders = executor.scratch(&config)?.folders.clone();
            let overlay = || Overlay::new(Arc::clone(&executor.loopback), Arc::clone(&watcher), folders);
            let mut slot = executor.draft.lock();
            let draft = slot.get_or_insert_with(|| SyncedDraft::new(overlay(), Arc::clone(&watcher)));
            draft.open(&config, executor.jobs.any_runs_in_draft())?;
            executor.output.lock().get_or_insert_default();
            Ok(())
        };
        tokio::task::spawn_blocking(open).await?
    }

    /// Runs `work` on the open draft, on a thread that may block.
    async fn with_draft<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut SyncedDraft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let executor = Arc::clone(self);
        tokio::task::spawn_blocking(move || {
            let mut slot = executor.draft.lock();
            let draft = slot.as_mut().context("the draft is closed")?;
            let result = work(draft);
            *executor.output.lock() = Some(Arc::new(draft.output()));
            result
        })
        .await?
    }

    async fn collect(self: &Arc<Self>, report: &mut Report) -> Result<Result<Collected, Stopped>> {
        let has_jobs = self.jobs.any_runs_in_draft();
        let collected = self.with_draft(move |draft| Ok(draft.collect(has_jobs))).await?;
        let cause = match &collected {
            Ok(_) => return Ok(collected),
            Err(Stopped::Ended(resource)) => stopped(*resource).to_owned(),
            Err(Stopped::TooLarge(limit)) => {
                format!("The command's changes are dropped whole, because {limit:#}.")
            }
        };
        report
            .warn(cause, "Staged edits are kept. The draft's jobs have ended, and its build output is gone.");
        Ok(collected)
    }
}

/// Puts into the report the changes that can be proposed, and a warning for each kind that cannot.
fn hand_over(collected: Collected, report: &mut Report) {
    let Collected { changes, overtaken, outside, unkept, copied_secret, moved_to_ignored } = collected;
    if let Some(path) = copied_secret {
        let warning = format!(
            "The command's changes are dropped whole, because {path} is made from a secret file, which a draft hides."
        );
        return report.warn(warning, "Send it again with real=true.");
    }
    report.changes = changes;
    for (path, ignored) in moved_to_ignored {
        let warning =
            format!("{ignored} is ignored by git and stays in the draft, so accepting only deletes {path}.");
        report.warn(warning, "To move it, put it back and send the command again with real=true.");
    }
    report.overtaken = overtaken;
    if !outside.is_empty() {
        let paths = RelPath::list(&outside);
        report.warn(
            format!("Dropped, because they are above the project's folder: the changes to {paths}."),
            "",
        );
    }
    if !unkept.is_empty() {
        let names = text::one_line(&unkept.join(", "), 500);
        let warning = format!(
            "{names} exists only in the draft: a repository, or a name that is not Unicode, cannot be proposed."
        );
        report.warn(warning, "To keep it, send the command again with real=true.");
    }
}

fn stopped(resource: Option<Resource>) -> &'static str {
    match resource {
        Some(Resource::Processes) => {
            "The command was stopped at the limit on processes (`sandbox.max_processes`), and its changes are dropped."
        }
        Some(Resource::Memory) => {
            "The command was stopped at the limit on memory (`sandbox.max_memory_mb`), and its changes are dropped."
        }
        Some(Resource::Disk) => {
            "The command was stopped at the limit on disk space (`sandbox.max_disk_mb`), and its changes and /tmp are dropped."
        }
        None => "The draft was ended from outside, and the command's changes are dropped.",
    }
}
