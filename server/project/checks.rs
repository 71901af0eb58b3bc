//! Runs a conversation's checks in the background, and keeps an eye on the files that they speak for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;

use super::Project;
use super::conditions::Condition;
use super::link::{Link, blocking, respond};
use crate::agent::{self, CheckRunner, CommandFindings, Reply};
use crate::config::dirs;
use crate::conversation::{CheckEntry, Conversation, Progress};
use crate::evidence::{Check, CheckResult, CheckRun, KnownRuns, Origin};
use crate::exec::Executor;
use crate::policy::{CleanDraft, Terms};
use crate::protocol::{
    CheckId, CheckLevel, ConversationId, Event, Interactivity, Mode, NoticeKind, Settings,
};
use crate::review::{CheckedText, StagedSnapshot};
use crate::text;
use crate::workspace::STAND_INS;

/// How often a run's text is compared with the files, so that an outdated run can be stopped.
const OUTDATED_INTERVAL: Duration = Duration::from_millis(400);
/// While a result is shown as current, the files are scanned this often for what no watcher reports.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);
/// In a large project, the pause between scans is this many times as long as a scan.
const SCAN_PAUSE: u32 = 200;

/// One check on its way to a result.
struct PendingRun {
    link: Link,
    conversation: ConversationId,
    settings: Settings,
    executor: Arc<Executor>,
    known_runs: Arc<KnownRuns>,
    entry: CheckEntry,
    staged: StagedSnapshot,
    cancel: CancellationToken,
}

impl Project {
    /// The text that checks are to speak for: what the user can accept, or else what the model has staged.
    pub(super) fn text_to_check(&self, conversation: &Conversation) -> StagedSnapshot {
        let staged = self.staged_snapshot(conversation);
        if conversation.has_offered_hunks() { staged.offered() } else { staged }
    }

    /// With a command, it is added and run. With none, every check is run again.
    pub(super) fn check(
        &mut self,
        id: &ConversationId,
        command: Option<&str>,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) {
        let added = command
            .map(|command| Check::unnamed(command, Origin::User))
            .filter(|check| !check.command.is_empty());
        let overrides = self.conversation(id).map(|conversation| conversation.settings.overrides.clone());
        let services = Arc::clone(&self.services);
        let id = id.clone();
        let load = move || Ok(Check::configured(&services.config(&overrides?)?));
        self.spawn_for(&id.clone(), blocking(load), move |project, configured| {
            then(configured.and_then(|configured| project.request_checks(&id, configured, added)));
        });
    }

    fn request_checks(
        &mut self,
        id: &ConversationId,
        configured: Vec<Check>,
        added: Option<Check>,
    ) -> Result<()> {
        let open = self.open_conversation(id)?;
        open.audience.owe_idle();
        let conversation = &mut open.conversation;
        conversation.set_project_checks(configured);
        if let Some(check) = added.clone() {
            conversation.add_check(check);
        }
        ensure!(
            !conversation.state().checks.all().is_empty(),
            "there are no checks. Add one with /check COMMAND, or under [checks] in .og/config.toml."
        );
        conversation.request_evidence();
        conversation.queue_checks(Progress::Requested, |entry| {
            added.as_ref().is_none_or(|added| added.command == entry.check.command)
        });
        Ok(())
    }

    pub(super) fn remove_check(&mut self, id: &ConversationId, name: &str) -> Result<()> {
        let open = self.open_conversation(id)?;
        let check = open.conversation.remove_check(name)?;
        open.audience.owe_idle();
        open.conversation
            .notify(NoticeKind::Info, format!("Removed the check {}.", text::one_line(&check.name, 80)));
        Ok(())
    }

    /// With no name, it is that of the check that matters most.
    pub(super) fn check_output(&mut self, id: &ConversationId, name: Option<&str>) -> Result<String> {
        let checks = &self.conversation(id)?.state().checks;
        let worst = checks.views().into_iter().filter(|view| view.has_run()).min_by_key(|view| view.level());
        let entry =
            checks.find(name.or(worst.as_ref().map(|view| view.name.as_str())).unwrap_or_default())?;
        let Some(result) = &entry.result else {
            return Ok(format!("$ {}\nIt has not run yet.", entry.check.command));
        };
        let ending = result.exit.map_or(result.summary.clone(), |code| format!("Exit code {code}."));
        let is_stale = checks
            .views()
            .iter()
            .any(|view| view.name == entry.check.name && view.level() == CheckLevel::Unknown);
        let caveat = if is_stale { " That was on other text." } else { "" };
        Ok(format!("$ {}\n{}\n[{ending}{caveat}]", entry.check.command, result.output.trim_end()))
    }

    /// A test seldom says that it lacks a `.env`, so the project's first failure in a draft brings this advice.
    fn advise_on_settings(&mut self, id: &ConversationId) {
        let (services, id) = (Arc::clone(&self.services), id.clone());
        let advise = move || {
            let marker = services.dirs.project_state(services.workspace.root()).join("advised-on-settings");
            let Some(watcher) = services.inputs.watcher.get().filter(|_| !marker.exists()) else {
                return Ok(None);
            };
            let mut hidden = watcher.sensitive().secrets.into_iter();
            let Some(file) =
                hidden.find(|file| file.name().contains(".env") && watcher.tree.stand_in(file).is_none())
            else {
                return Ok(None);
            };
            dirs::write_private(&marker, b"")?;
            let file = file.below(&watcher.tree.project).unwrap_or(file.as_str());
            Ok(Some(format!(
                "A draft hides {file}. If your tests need it, put harmless values in {STAND_INS}{file}, and drafts show that in its place."
            )))
        };
        self.spawn_for(&id.clone(), blocking(advise), move |project, advice| {
            if let (Ok(Some(advice)), Ok(conversation)) = (advice, project.conversation(&id)) {
                conversation.notify(NoticeKind::Info, advice);
            }
        });
    }

    pub(super) fn take_findings(&mut self, id: &ConversationId, findings: CommandFindings) {
        if findings.has_failed_in_draft {
            self.advise_on_settings(id);
        }
        let Ok(conversation) = self.conversation(id) else { return };
        conversation.set_ignored_in_draft(findings.ignored);
        if findings.has_installed {
            conversation.note_install();
        }
        if conversation.settings.mode != Mode::Plan {
            for run in findings.checks {
                conversation.add_models_run(run);
            }
        }
    }

    /// Answers with the project's checks that do not pass, once they have run or the user has skipped the wait.
    pub(super) fn await_checks(
        &mut self,
        id: ConversationId,
        configured: Vec<Check>,
        allowed: &[String],
        reply: Reply<Vec<CheckRun>>,
    ) {
        let Ok(open) = self.open_conversation(&id) else { return };
        let conversation = &mut open.conversation;
        let has_result = conversation
            .state()
            .checks
            .all()
            .iter()
            .any(|entry| entry.check.is_projects() && entry.result.is_some());
        // A script's exit code rests on them.
        let is_for_script = conversation.settings.interactivity == Interactivity::Nobody
            && (has_result || conversation.settings.overrides.asks_for_checks());
        if !has_new_work(conversation) && !is_for_script {
            return respond(reply, Vec::new());
        }
        conversation.set_project_checks(configured);
        if !conversation.state().checks.all().iter().any(|entry| entry.check.is_projects()) {
            return respond(reply, Vec::new());
        }
        conversation.queue_checks(Progress::Due, |entry| entry.check.is_projects());
        conversation.queue_checks(Progress::Requested, |entry| allowed.contains(&entry.check.command));
        conversation
            .emit(Event::Activity { text: "running the checks; cancel to review without waiting".into() });
        open.checker.is_awaited = true;
        self.when(&id.clone(), Condition::Checked, move |project| {
            let Ok(open) = project.open_conversation(&id) else { return };
            let mut failures = Vec::new();
            if std::mem::take(&mut open.checker.is_awaited) {
                for entry in open
                    .conversation
                    .state()
                    .checks
                    .all()
                    .iter()
                    .filter(|entry| entry.check.is_projects() && !entry.is_queued())
                {
                    if let Some(result) = entry.result.as_deref().filter(|result| !result.has_passed()) {
                        failures.push(CheckRun {
                            check: entry.check.clone(),
                            result: result.clone(),
                            text: entry.text.clone(),
                            installs: Vec::new(),
                        });
                    }
                }
            }
            respond(reply, failures);
        });
    }

    /// Stops a run that is no longer wanted, and starts the next.
    pub(super) fn start_check(&mut self, id: &ConversationId) {
        let is_settled = self.is_settled(id);
        let Some(open) = self.conversations.get_mut(id) else { return };
        let checks = &open.conversation.state().checks;
        let next = checks.all().iter().find(|entry| entry.is_queued()).cloned();
        if open.checker.running() == next.as_ref().map(|entry| entry.id) {
            return;
        }
        open.checker.stop();
        let Some(entry) = next.filter(|_| is_settled) else { return };
        let (check, cancel) = (entry.id, open.checker.start(entry.id));
        let open = &self.conversations[id];
        let staged = if open.checker.is_awaited {
            self.staged_snapshot(&open.conversation)
        } else {
            self.text_to_check(&open.conversation)
        };
        let pending = PendingRun {
            link: self.link.clone(),
            conversation: id.clone(),
            settings: open.conversation.settings.clone(),
            executor: Arc::clone(open.executor()),
            known_runs: Arc::clone(&open.conversation.known_runs),
            entry,
            staged,
            cancel: cancel.clone(),
        };
        let id = id.clone();
        self.link.spawn(pending.run(), move |project, run| {
            if !cancel.is_cancelled() {
                project.end_check(&id, check, run);
            }
        });
    }

    fn end_check(&mut self, id: &ConversationId, check: CheckId, run: Result<Option<CheckRun>>) {
        let Ok(open) = self.open_conversation(id) else { return };
        open.checker.stop();
        let Some(entry) = open.conversation.state().checks.get(check).cloned() else { return };
        let run = match run {
            Ok(Some(run)) => run,
            Ok(None) => return open.conversation.unqueue_checks(|entry| entry.id == check),
            Err(error) => {
                let result =
                    CheckResult::unfinished(&format!("It could not start: {error:#}"), String::new());
                CheckRun { check: entry.check.clone(), result, text: None, installs: Vec::new() }
            }
        };
        let is_news = entry.result.is_none_or(|earlier| earlier.has_passed());
        if !open.checker.is_awaited && is_news && run.text.is_some() && !run.result.has_passed() {
            let failure = agent::describe_failure(&run.check, &run.result);
            open.conversation.tell_model(format!("og ran a check on the text as it now stands. {failure}"));
        }
        let has_failed = run.result.exit.is_some_and(|exit| exit != 0);
        open.conversation.add_run(run);
        if has_failed {
            self.advise_on_settings(id);
        }
    }

    /// Scans the files, and then has every check compared with them.
    pub(super) fn verify_checks(
        &mut self,
        id: &ConversationId,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let has_current =
            self.conversations.get(id).is_some_and(|open| open.conversation.state().checks.any_is_current());
        if !has_current || self.apply_queue.has_work_of(id) {
            return then(self);
        }
        let (inputs, id) = (Arc::clone(&self.services.inputs), id.clone());
        self.link.spawn_blocking(
            move || inputs.scan(),
            move |project, _| {
                let Ok(conversation) = project.conversation(&id) else { return then(project) };
                conversation.compare_checks();
                project.when(&id, Condition::Settled, then);
            },
        );
    }

    /// A write through a hard link, deep among packages or from another machine raises no event.
    pub(super) fn keep_scanning(&mut self) {
        if self.is_scanning
            || !self.conversations.values().any(|open| open.conversation.state().checks.any_is_current())
        {
            return;
        }
        self.is_scanning = true;
        let inputs = Arc::clone(&self.services.inputs);
        let scan = async move {
            tokio::time::sleep(SCAN_INTERVAL).await;
            let started = Instant::now();
            blocking(move || inputs.scan()).await.ok();
            Ok(started.elapsed())
        };
        self.link.spawn(scan, |project, took| {
            for open in project.conversations.values_mut() {
                open.placer.note_new_text([], &open.conversation);
            }
            let pause = (took.unwrap_or_default() * SCAN_PAUSE).saturating_sub(SCAN_INTERVAL);
            project.link.after(pause, |project| project.is_scanning = false);
        });
    }
}

/// Whether the turn that is running, or has just ended, leaves something to judge.
pub(super) fn has_new_work(conversation: &Conversation) -> bool {
    let state = conversation.state();
    !state.proposal.is_empty() || state.ledger.has_changes_of(state.last_turn)
}

impl PendingRun {
    /// Gives `None` if the last result still holds, or the text was outdated before the run ended.
    async fn run(self) -> Result<Option<CheckRun>> {
        let services = Arc::clone(&self.link.services);
        let has_result = self.entry.result.as_ref().is_some_and(|result| result.exit.is_some());
        if self.entry.progress == Progress::Due
            && has_result
            && let Some(text) = self.entry.text.clone()
            && self.is_current(text, self.staged.clone()).await?
        {
            return Ok(None);
        }
        let (overrides, loader) = (self.settings.overrides.clone(), Arc::clone(&services));
        let config = Arc::new(blocking(move || loader.config(&overrides)).await?);
        let terms = Terms::new(&config, &self.settings, services.probe.machine(&config).await);
        let runner = CheckRunner {
            executor: Arc::clone(&self.executor),
            known_runs: Arc::clone(&self.known_runs),
            config,
            terms,
            cancel: self.cancel.child_token(),
            has_leave: self.entry.progress == Progress::Requested,
        };
        if !runner.has_leave
            && let Some(known) = runner.recall(&self.entry.check, self.staged.clone()).await
        {
            return Ok(Some(known));
        }
        let mut run = std::pin::pin!(runner.run(&self.entry.check, self.staged.clone(), CleanDraft::Checks));
        tokio::select! {
            run = &mut run => return Ok(run),
            Ok(()) = self.until_outdated() => runner.cancel.cancel(),
        }
        Ok(run.await)
    }

    /// Typing does not stop the run that a turn waits for, since the model can still use its result.
    async fn until_outdated(&self) -> Result<()> {
        tokio::time::sleep(OUTDATED_INTERVAL).await;
        let (staged, inputs) = (self.staged.clone(), Arc::clone(&self.link.services.inputs));
        let text = Arc::new(blocking(move || CheckedText::of(&staged, inputs.current()?)).await?);
        loop {
            let id = self.conversation.clone();
            let snapshot = move |project: &mut Project| {
                let open = project
                    .conversations
                    .get(&id)
                    .filter(|open| !open.checker.is_awaited && project.is_settled(&id))?;
                Some(project.text_to_check(&open.conversation))
            };
            if let Some(staged) = self.link.call(snapshot).await?
                && !self.is_current(Arc::clone(&text), staged).await?
            {
                return Ok(());
            }
            tokio::time::sleep(OUTDATED_INTERVAL).await;
        }
    }

    async fn is_current(&self, text: Arc<CheckedText>, staged: StagedSnapshot) -> Result<bool> {
        let inputs = Arc::clone(&self.link.services.inputs);
        blocking(move || Ok(text.is_current(&staged, || inputs.current()))).await
    }
}
