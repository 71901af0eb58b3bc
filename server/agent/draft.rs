//! Runs shell commands in the draft, and stages what they change.

use std::sync::Arc;

use anyhow::Result;

use super::authorize::Permission;
use super::commands::{self, Finished};
use super::outcome::ToolOutcome;
use super::{Turn, TurnContext, TurnError};
use crate::config::Config;
use crate::executor::{Collected, Failure, JobPlace, Outcome};
use crate::message::{Call, Status};
use crate::policy::{Action, Confinement, NetworkUse};
use crate::protocol::{Mode, NoticeKind};
use crate::review::{Check, CheckedText, CommandChanges};
use crate::shell::namespace::Resource;
use crate::shell::{Exit, Process, Script, effects};
use crate::text;
use crate::tools::CommandRequest;
use crate::workspace::{FileBytes, RelPath};

/// Changes are cut into hunks again when a decision on one of their files overtakes them.
const STAGING_ATTEMPTS: usize = 20;
const INTRODUCTION: &str = "Commands run unasked in a draft: the project with the proposed edits and your unsaved text, with no network and no secrets. Nothing of yours changes until you accept it.";
const NETWORK_INTRODUCTION: &str = "Commands run in a draft, and nothing of yours changes until you accept it. They ask first, because `sandbox.network` gives them the network.";
const WATCH_EXHAUSTED: &str = "og cannot watch all of this project's folders, so drafts are slower and no check counts as current. Raise the sysctl fs.inotify.max_user_watches.";

/// The inner error is why no draft can be made.
pub(super) async fn open(context: &TurnContext, config: &Config) -> Result<Result<()>, TurnError> {
    let executor = Arc::clone(&context.executor);
    let services = Arc::clone(&context.services);
    let config = config.clone();
    let opening = tokio::task::spawn_blocking(move || executor.open_draft(&config, &services));
    Ok(context.unless_cancelled(opening).await??)
}

impl Turn<'_> {
    pub(super) async fn run_in_draft(
        &mut self,
        call: &Call,
        request: &CommandRequest,
    ) -> Result<ToolOutcome, TurnError> {
        let script = &request.script;
        let network = commands::network_use(request.wants_network, &self.config);
        let introduction =
            if network == NetworkUse::Configured { NETWORK_INTRODUCTION } else { INTRODUCTION };
        self.context.show_once(NoticeKind::Info, introduction.into());
        let action =
            Action::Command { script: &script.source, confinement: self.draft_confinement(), network };
        if let Permission::Refused(outcome) = self.authorize(&action).await? {
            return Ok(outcome);
        }
        let mut runner = DraftRunner::new(self.context, &self.config);
        if script.is_background {
            return Ok(match runner.start(script, network).await? {
                Ok((process, _)) => {
                    let jobs = &self.context.executor.jobs;
                    let id = jobs.add(
                        self.context.turn,
                        &script.source,
                        JobPlace::Draft,
                        request.wants_network,
                        process,
                    );
                    commands::started_job(id, runner.remarks)
                }
                Err(error) => commands::not_started(&error),
            });
        }
        let mut outcome = runner.run(&call.id, script, network).await?;
        outcome.changed_project |= outcome.status == Status::Ok && !effects::ignores_edits(&script.source);
        Ok(outcome)
    }

    pub(super) fn draft_confinement(&self) -> Confinement {
        let output = self.context.executor.draft_output();
        Confinement::Draft { ignored: output.map(|output| output.names.clone()).unwrap_or_default() }
    }
}

/// One use of the draft. It gathers what the model should hear of it.
pub(super) struct DraftRunner<'a> {
    context: &'a TurnContext,
    config: &'a Config,
    /// False in plan mode, and for checks that run again, which must not bring back what the user has rejected.
    pub stages_changes: bool,
    /// One of those has built text that was then dropped, and the later ones may use its output.
    has_foreign_output: bool,
    /// The last look found that the draft's processes had been ended.
    was_stopped: bool,
    pub remarks: Vec<String>,
}

impl<'a> DraftRunner<'a> {
    pub fn new(context: &'a TurnContext, config: &'a Config) -> Self {
        Self {
            context,
            config,
            stages_changes: context.settings.mode != Mode::Plan,
            has_foreign_output: false,
            was_stopped: false,
            remarks: Vec::new(),
        }
    }

    /// Runs a command to its end under the call `id`, and records it as a check.
    pub async fn run(
        &mut self,
        id: &str,
        script: &Script,
        network: NetworkUse,
    ) -> Result<ToolOutcome, TurnError> {
        let (process, mut text) = match self.start(script, network).await? {
            Ok(started) => started,
            Err(error) => return Ok(commands::not_started(&error)),
        };
        let mut finished = commands::finish(process, id, self.context).await;
        if finished.exit == Exit::Stopped {
            self.stages_changes = false;
        }
        let changes = self.collect(self.stages_changes).await?;
        if self.was_stopped {
            finished.exit = Exit::Signalled;
        }
        if finished.exit == Exit::Stopped && changes.as_ref().is_some_and(|changes| !changes.files.is_empty())
        {
            self.warn("What the interrupted command had changed is dropped.".into(), "");
        }
        self.advise(&finished, script, network).await?;

        // A command that only adds files, such as a lock file, has still run on the rest as it is.
        let is_exact =
            changes.as_ref().is_some_and(|changes| changes.files.iter().all(|file| file.before.is_none()));
        if self.context.settings.mode == Mode::Plan {
            if changes.as_ref().is_some_and(|changes| !changes.files.is_empty()) {
                self.remarks.push("What this changed is dropped, because plan mode is on.".into());
            }
        } else if !is_exact && !self.stages_changes && finished.exit != Exit::Stopped {
            self.note_foreign_output(script).await;
        }
        let changed_files = changes.map(|changes| changes.files).unwrap_or_default();
        for file in changed_files.iter().filter(|_| self.stages_changes) {
            text.files.insert(file.path.clone(), file.after.as_ref().map(FileBytes::digest));
        }
        let check = Check {
            command: script.source.clone(),
            exit: finished.exit.code(),
            timeout_seconds: script.timeout.map(|timeout| timeout.as_secs()),
            needs_network: network == NetworkUse::Requested,
        };
        self.context.add_check(check, if is_exact && !self.has_foreign_output { Some(text) } else { None });
        finished.remarks = std::mem::take(&mut self.remarks);
        Ok(ToolOutcome { changed_project: !changed_files.is_empty(), ..finished.into_outcome(script) })
    }

    async fn note_foreign_output(&mut self, script: &Script) {
        if !self.has_foreign_output
            && self.context.executor.with_draft(|draft| Ok(draft.has_new_output())).await.unwrap_or(false)
        {
            self.has_foreign_output = true;
            let command = text::one_line(&script.source, 100);
            let warning = format!(
                "`{command}` both edits and builds, so the checks after it may test its edit. Ask the model to build and test again."
            );
            self.context.notify(NoticeKind::Warning, warning);
        }
    }

    /// Gives the process, and the text that it runs on. The inner error is for the model.
    pub async fn start(
        &mut self,
        script: &Script,
        network: NetworkUse,
    ) -> Result<Result<(Process, CheckedText)>, TurnError> {
        let text = match self.update().await? {
            Ok(text) => text,
            Err(error) => return Ok(Err(error)),
        };
        let config = self.config.clone();
        let is_job = script.is_background;
        let has_network = network != NetworkUse::None;
        let command =
            self.context.executor.with_draft(move |draft| draft.command(&config, has_network, is_job));
        let command = self.context.unless_cancelled(command).await?;
        Ok(command.and_then(|command| Ok((Process::start(command, script, self.config)?, text))))
    }

    /// Stages what jobs have changed, and then brings the draft up to date.
    pub async fn update(&mut self) -> Result<Result<CheckedText>, TurnError> {
        let executor = &self.context.executor;
        if executor.with_draft(|draft| Ok(draft.has_had_jobs())).await? {
            self.collect(true).await?;
        }
        // It may have been stopped, by a limit or while a question was open.
        if let Err(why) = open(self.context, self.config).await? {
            return Ok(Err(why));
        }
        self.context.pull(Vec::new()).await?;
        let (staged, _) = self.context.snapshot().await?;
        let syncing =
            executor.with_draft(move |draft| Ok((draft.sync(&staged)?, draft.is_watch_exhausted())));
        let (synced, is_watch_exhausted) = match self.context.unless_cancelled(syncing).await? {
            Ok(synced) => synced,
            Err(error) => return Ok(Err(error)),
        };
        if is_watch_exhausted {
            self.context.show_once(NoticeKind::Warning, WATCH_EXHAUSTED.into());
        }
        if let Some(first) = synced.problems.first() {
            let files = text::count(synced.problems.len(), "file");
            self.remarks.push(format!("The draft does not show {files} as staged. For one, {first}."));
        }
        Ok(Ok(synced.text))
    }

    /// Gives what was changed in the project, or `None` if all of that was dropped.
    pub async fn collect(&mut self, stages: bool) -> Result<Option<CommandChanges>, TurnError> {
        let has_jobs = self.context.executor.jobs.any_runs_in_draft();
        let outcome = self.context.executor.with_draft(move |draft| draft.collect(has_jobs)).await;
        self.was_stopped = !matches!(outcome, Ok(Outcome::Collected(_) | Outcome::TooLarge(_)));
        let cause = match outcome {
            Ok(Outcome::Collected(collected)) => return self.take_in(collected, stages).await,
            Ok(Outcome::Stopped(resource)) => stopped(resource).to_owned(),
            Ok(Outcome::TooLarge(limit)) => {
                format!("The command's changes are dropped whole, because {limit}.")
            }
            // The draft is not mounted, and so holds nothing.
            Err(_) => return Ok(None),
        };
        self.context.notify(NoticeKind::Warning, cause.clone());
        self.remarks.push(format!(
            "{cause} Staged edits are kept. The draft's jobs have ended, and its build output is gone."
        ));
        Ok(None)
    }

    async fn take_in(
        &mut self,
        collected: Collected,
        stages: bool,
    ) -> Result<Option<CommandChanges>, TurnError> {
        let Collected { changes, mut overtaken, outside, unkept, copied_secret, moved_to_ignored } =
            collected;
        if !stages {
            return Ok(Some(changes));
        }
        if let Some(path) = copied_secret {
            self.warn(
                format!("The command's changes are dropped whole, because {path} is made from a secret file, which a draft hides."),
                "Send it again with real=true.",
            );
            return Ok(None);
        }
        for (path, ignored) in moved_to_ignored {
            self.warn(
                format!(
                    "{ignored} is ignored by git and stays in the draft, so accepting only deletes {path}."
                ),
                "To move it, put it back and send the command again with real=true.",
            );
        }
        let changes = Arc::new(changes);
        if !changes.files.is_empty() {
            match self.stage(&changes).await? {
                Ok(conflicts) => {
                    self.remarks.extend(describe(&changes, &conflicts));
                    overtaken.extend(conflicts);
                }
                Err(error) => self.warn(format!("The command's changes are dropped: {error:#}."), ""),
            }
        }
        if !overtaken.is_empty() {
            let paths = RelPath::list(&overtaken);
            self.warn(
                format!("The command's change to {paths} is dropped, because it was edited meanwhile."),
                "Run it again.",
            );
        }
        if !outside.is_empty() {
            let paths = RelPath::list(&outside);
            self.warn(
                format!("Dropped, because they are above the project's folder: the changes to {paths}."),
                "",
            );
        }
        if !unkept.is_empty() {
            let names = text::one_line(&unkept.join(", "), 500);
            let warning = format!(
                "{names} exists only in the draft: a repository, or a name that is not Unicode, cannot be proposed."
            );
            self.warn(warning, "To keep it, send the command again with real=true.");
        }
        Ok(Some(Arc::try_unwrap(changes).unwrap_or_default()))
    }

    /// Gives the files that are left out for a conflict.
    async fn stage(&self, changes: &Arc<CommandChanges>) -> Result<Result<Vec<RelPath>>, TurnError> {
        let turn = self.context.turn;
        for _ in 0..STAGING_ATTEMPTS {
            self.context.pull(changes.files.iter().map(|file| file.path.clone()).collect()).await?;
            let (staged, _) = self.context.snapshot().await?;
            let changes = Arc::clone(changes);
            let cut = match tokio::task::spawn_blocking(move || staged.stage_command(&changes, turn)).await? {
                Ok(cut) => cut,
                Err(error) => return Ok(Err(error)),
            };
            if self.context.stage(cut.staging).await?.is_ok() {
                return Ok(Ok(cut.conflicts));
            }
        }
        Ok(Err(anyhow::anyhow!("the files kept changing while they were being staged")))
    }

    async fn advise(&mut self, finished: &Finished, script: &Script, network: NetworkUse) -> Result<()> {
        let Some(code) = finished.exit.code() else { return Ok(()) };
        let failure = Failure {
            script: script.source.clone(),
            output: finished.output.clone(),
            has_failed: code != 0,
            has_network: network != NetworkUse::None,
        };
        self.remarks.extend(self.context.executor.with_draft(move |draft| Ok(draft.advise(&failure))).await?);
        Ok(())
    }

    /// Tells both the user and the model. Only the model gets `advice`.
    fn warn(&mut self, warning: String, advice: &str) {
        self.remarks.push(format!("{warning} {advice}").trim_end().to_owned());
        self.context.notify(NoticeKind::Warning, warning);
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

/// Deletions come first, so that a long list cannot hide them.
fn describe(changes: &CommandChanges, conflicts: &[RelPath]) -> Option<String> {
    let mut parts = Vec::new();
    for (verb, had_file, has_file) in
        [("removed", true, false), ("changed", true, true), ("created", false, true)]
    {
        let files = changes
            .files
            .iter()
            .filter(|file| (file.before.is_some(), file.after.is_some()) == (had_file, has_file));
        let paths: Vec<_> = files.map(|file| &file.path).filter(|path| !conflicts.contains(path)).collect();
        if !paths.is_empty() {
            parts.push(format!("{verb} {}", RelPath::list(paths)));
        }
    }
    if parts.is_empty() { None } else { Some(format!("Staged: {}.", parts.join("; "))) }
}
