//! Runs a command in the conversation's draft, and finds out what it changed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::advice::Attempt;
use super::draft::copy::CopiedDraft;
use super::draft::overlay::Overlay;
use super::draft::{Collected, Draft, DraftOutput, HeldByJob, Stopped, Synced, SyncedDraft};
use super::installs::Install;
use super::limits::Resource;
use super::probe::is_out_of_space;
use super::process::{Exit, Process, as_shown};
use super::sandbox::TMP;
use super::scratch::remove_tree;
use super::witness::Witness;
use super::{DraftName, Ended, Executor, Ran, Report, Run};
use crate::config::Config;
use crate::policy::{Changes, CleanDraft, DraftKind, Permit};
use crate::review::StagedSnapshot;
use crate::shell::parse::parse;
use crate::text;
use crate::workspace::{Disk, RelPath};

const MODEL: DraftName = DraftName::Model;
/// How the name begins of the file in `/tmp` that gets a copy of a program's piped output.
const PIPED_OUTPUT: &str = "og-piped-";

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
        let started = SystemTime::now();
        if run.cancel.run_until_cancelled(self.open_draft(run.config)).await.transpose()?.is_none() {
            return Ok(Ran::Ended(Ended::never_started()));
        }
        let witness = self.witness_for(permit).await?;
        let synced = self.sync_draft(run.config, run.staged.clone(), report).await?;
        let words = parse(&script.source).commands.concat();
        let remember = move |draft: &mut SyncedDraft| {
            draft.remember_named(&words);
            Ok(())
        };
        self.with_draft(MODEL, remember).await?;
        let is_for_cargo = script.source.contains("cargo ");
        let is_clean = async || self.with_draft(MODEL, move |draft| draft.is_clean(is_for_cargo)).await;
        let was_clean = witness.is_some() && is_clean().await?;
        let Some(process) = self.start_in(MODEL, permit, &run).await? else {
            return Ok(Ran::Ended(Ended::never_started()));
        };
        if script.is_background {
            return Ok(Ran::Job(self.jobs.add(run.turn, permit, process, None)));
        }
        let mut ended = run.finish(process).await;
        self.read_piped_output(MODEL, &mut ended).await;
        let is_pure = script.is_pure && !has_network;
        let note = move |draft: &mut SyncedDraft| {
            if !is_pure {
                draft.note_other_run(started..SystemTime::now());
            }
            Ok(draft.shows_real_writes())
        };
        let shows_real_writes = self.with_draft(MODEL, note).await?;
        let collected = match self.collect(report).await? {
            Ok(collected) => collected,
            Err(Stopped::Ended(_)) => return Ok(Ran::Ended(Ended { exit: Exit::Signalled, ..ended })),
            Err(Stopped::TooLarge(_)) => return Ok(Ran::Ended(ended)),
        };
        let exit = ended.exit;
        // A later program must not have leaned on what an earlier one made.
        if let Some(witness) = witness
            && was_clean
            && (ended.programs.len() <= 1 || (collected.changes.files.is_empty() && is_clean().await?))
        {
            report.checked = witness.end(synced, shows_real_writes.then(Vec::new)).await?.text();
        }
        if has_network && exit == Exit::Code(0) && changes == Changes::Staged {
            let changed = collected.changes.files.iter().map(|file| file.path.clone()).collect();
            let install = Install { command: script.source.clone(), turn: run.turn, changed };
            report.has_installed = self.save_installs(install, started).await?;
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
                output: ended.output.clone(),
                has_failed: code != 0 || ended.programs.iter().any(|program| program.exit != 0),
                has_network,
            };
            report.remarks.extend(self.with_draft(MODEL, move |draft| Ok(draft.advise(&attempt))).await?);
        }
        Ok(Ran::Ended(ended))
    }

    /// For a command whose checks may stand, so that og need not run them again.
    async fn witness_for(self: &Arc<Self>, permit: &Permit) -> Result<Option<Witness>> {
        let script = permit.script();
        if !script.has_checks || !script.is_pure || permit.route().has_network() {
            return Ok(None);
        }
        self.with_draft(MODEL, SyncedDraft::drop_small_caches).await?;
        Witness::begin(&self.inputs).await.map(Some)
    }

    /// Starts the command in a draft that is up to date, unless it has been cancelled.
    pub(super) async fn start_in(
        self: &Arc<Self>,
        name: DraftName,
        permit: &Permit,
        run: &Run<'_>,
    ) -> Result<Option<Process>> {
        let (config, has_network) = (Arc::clone(run.config), permit.route().has_network());
        let script = permit.script().clone();
        let prepare =
            move |draft: &mut SyncedDraft| Ok((draft.command(&config, &script, has_network)?, draft.paths()));
        let (mut command, paths) = self.with_draft(name, prepare).await?;
        if run.cancel.is_cancelled() {
            return Ok(None);
        }
        if permit.script().reporting.is_some() {
            command.env("OG_OUTPUT", &*paths.to_draft(&format!("{TMP}/{PIPED_OUTPUT}")));
        }
        Ok(Some(Process::start(command, permit.script(), run.config, paths)?))
    }

    /// A program whose output went into a filter has left a copy of all of it.
    pub(super) async fn read_piped_output(self: &Arc<Self>, name: DraftName, ended: &mut Ended) {
        let Some(tmp) = self.scratch.get().map(|scratch| scratch.folders(name).tmp) else { return };
        for program in &mut ended.programs {
            let (tmp, file) =
                (tmp.clone(), RelPath::default().join(&format!("{PIPED_OUTPUT}{}", program.number)));
            let read = move || {
                let tmp = Disk::open(&tmp).ok()?;
                let output = as_shown(tmp.open_file(&file).ok()?);
                tmp.remove_all(&file).ok()?;
                Some(output)
            };
            if let Ok(Some(output)) = tokio::task::spawn_blocking(read).await
                && !output.is_empty()
            {
                let paths = self.with_draft(name, |draft| Ok(draft.paths())).await.unwrap_or_default();
                program.output = paths.to_real(&output).into_owned();
            }
        }
    }

    /// What jobs have changed in the draft since og last looked. It must be staged before the next
    /// command, which would take it out again.
    pub async fn changes_of_jobs(self: &Arc<Self>) -> Report {
        let mut report = Report { warnings: self.jobs.check_settings(), ..Report::default() };
        if self.jobs.all().iter().any(|job| job.route.is_in_draft())
            && self.with_draft(MODEL, |draft| Ok(draft.has_had_jobs())).await.unwrap_or(false)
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
    ) -> Result<Synced> {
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
        let synced = match self.with_draft(MODEL, sync.clone()).await {
            Err(error) if error.is::<HeldByJob>() => {
                self.jobs.stop_all().await;
                report.warn(
                    format!("The jobs were stopped, because {error}."),
                    "Start them again if you need them.",
                );
                self.with_draft(MODEL, sync).await?
            }
            synced => synced?,
        };
        for warning in &synced.warnings {
            report.warn(warning.clone(), "");
        }
        if let Some(first) = synced.problems.first() {
            let files = text::count(synced.problems.len(), "file");
            report.remarks.push(format!("The draft does not show {files} as staged. For one, {first}."));
        }
        Ok(synced)
    }

    /// The draft's ignored files, less those that the real folder has overtaken since the last command.
    pub async fn current_output(self: &Arc<Self>) -> Option<Arc<DraftOutput>> {
        let output = self.draft_output()?;
        if output.is_empty() {
            return Some(output);
        }
        self.with_draft(MODEL, SyncedDraft::drop_overtaken_output).await.ok()?;
        self.draft_output()
    }

    /// Does ahead what takes long in a large project: the first look at its files, and its copies. A failure shows with the first command.
    pub async fn prepare_drafts(self: &Arc<Self>, config: &Arc<Config>) {
        let (inputs, has_checks) = (Arc::clone(&self.inputs), !config.checks.is_empty());
        let look = move || {
            inputs.watcher.start()?.sensitive();
            has_checks.then(|| inputs.current()).transpose()
        };
        let copy = async {
            if self.kind.lock().as_ref().is_none_or(|kind| *kind == DraftKind::Overlay) {
                return Ok(());
            }
            self.open_draft_named(MODEL, config).await?;
            let checks = DraftName::Clean(CleanDraft::Checks);
            if has_checks && let Ok(_in_use) = self.slot(checks).in_use.try_lock() {
                self.open_draft_named(checks, config).await?;
            }
            anyhow::Ok(())
        };
        _ = tokio::join!(tokio::task::spawn_blocking(look), copy);
    }

    /// Makes the model's draft, or brings it in line with `config`.
    pub async fn open_draft(self: &Arc<Self>, config: &Arc<Config>) -> Result<()> {
        self.open_draft_named(MODEL, config).await?;
        self.output.lock().get_or_insert_default();
        Ok(())
    }

    pub(super) async fn open_draft_named(
        self: &Arc<Self>,
        name: DraftName,
        config: &Arc<Config>,
    ) -> Result<()> {
        let (executor, config) = (Arc::clone(self), Arc::clone(config));
        let open = move || {
            ensure!(!executor.is_closed.load(Ordering::Relaxed), "the draft is closed");
            let watcher = executor.inputs.watcher.start()?;
            let folders = executor.scratch(&config)?.folders(name);
            let slot = executor.slot(name);
            let mut draft = slot.draft.lock();
            let kind = executor.kind.lock().clone().context("no draft can be made")?;
            let has_jobs = name == MODEL && executor.jobs.any_runs_in_draft();
            let mut installs = 0;
            if name != MODEL {
                executor.drop_overtaken_installs();
                installs = executor.installs.lock().version;
            }
            let wanted = Some((kind.clone(), installs));
            if std::mem::replace(&mut *slot.made_with.lock(), wanted.clone()) != wanted
                && let Some(mut outdated) = draft.take()
            {
                outdated.reset();
                remove_tree(&folders.own);
            }
            let new = || -> Box<dyn Draft> {
                let watcher = Arc::clone(&watcher);
                if kind == DraftKind::Overlay {
                    let loopback =
                        if name.is_models() { Arc::clone(&executor.loopback) } else { Arc::default() };
                    return Box::new(Overlay::new(loopback, watcher, folders));
                }
                let (inputs, progress) = (Arc::clone(&executor.inputs), Arc::clone(&executor.copy_progress));
                Box::new(CopiedDraft::new(kind.is_confined(), inputs, watcher, folders, progress))
            };
            draft.get_or_insert_with(|| SyncedDraft::new(new(), Arc::clone(&watcher))).open(&config, has_jobs)
        };
        tokio::task::spawn_blocking(open).await?
    }

    /// Runs `work` on an open draft, on a thread that may block.
    pub(super) async fn with_draft<T: Send + 'static>(
        self: &Arc<Self>,
        name: DraftName,
        work: impl FnOnce(&mut SyncedDraft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let executor = Arc::clone(self);
        tokio::task::spawn_blocking(move || {
            let slot = executor.slot(name);
            let mut draft = slot.draft.lock();
            let draft = draft.as_mut().context("the draft is closed")?;
            let result = work(draft);
            if name == MODEL {
                *executor.output.lock() = Some(Arc::new(draft.output()));
            }
            result
        })
        .await?
    }

    async fn collect(self: &Arc<Self>, report: &mut Report) -> Result<Result<Collected, Stopped>> {
        let has_jobs = self.jobs.any_runs_in_draft();
        let collected = self.with_draft(MODEL, move |draft| Ok(draft.collect(has_jobs))).await?;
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
    if !moved_to_ignored.is_empty() {
        let (old, new): (Vec<_>, Vec<_>) = moved_to_ignored.into_iter().unzip();
        let (old, new) = (RelPath::list(&old), RelPath::list(&new));
        report.warn(
            format!(
                "{new} is ignored by git. The move is proposed, but git will see only the deletion of {old}."
            ),
            "",
        );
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

pub(super) fn stopped(resource: Option<Resource>) -> &'static str {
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
