//! Finds out what the checks prove of a proposal, while nothing else needs the machine.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Project;
use super::link::{Link, blocking};
use crate::agent::CheckRunner;
use crate::conversation::{Conversation, EvidencePlan, Finding};
use crate::evidence::{Check, CheckResult, Variants};
use crate::exec::{self, Executor};
use crate::policy::{CleanDraft, Terms};
use crate::protocol::{ConversationId, HunkId, Settings};
use crate::review::StagedSnapshot;
use crate::workspace::RelPath;

/// Code that lacks a hunk may never end. Such a run gets this many times as long as the proposal's, and a bit.
const PATIENCE: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(20);

/// The runs for one proposal. What an earlier one has found is not looked for again.
struct Inquiry {
    link: Link,
    conversation: ConversationId,
    staged: StagedSnapshot,
    /// Each with its result on the proposal, the quickest first.
    checks: Vec<(Check, Arc<CheckResult>)>,
    cancel: CancellationToken,
}

impl Project {
    /// Stops the runs if the user or the model has done something, and starts them when all is quiet.
    pub(super) fn start_evidence(&mut self, id: &ConversationId) {
        let (is_settled, is_applying) = (self.is_settled(id), self.apply_queue.has_work_of(id));
        let is_machine_busy = self.conversations.values().any(|open| open.checker.running().is_some());
        let Some(open) = self.conversations.get_mut(id) else { return };
        let is_wanted =
            !open.turn.is_running() && !is_applying && !is_machine_busy && open.conversation.needs_evidence();
        if !is_wanted {
            if let Some(spent) = open.checker.stop_inquiry() {
                open.conversation.add_evidence_time(spent);
            }
            return;
        }
        if open.checker.is_inquiring() || !is_settled {
            return;
        }
        let provable = open.conversation.provable_checks();
        let mut checks: Vec<_> =
            provable.iter().filter_map(|entry| Some((entry.check.clone(), entry.result.clone()?))).collect();
        checks.sort_by_key(|(_, result)| result.took);
        let cancel = open.checker.start_inquiry();
        let open = &self.conversations[id];
        let staged = self.text_to_check(&open.conversation);
        let inquiry = Inquiry {
            link: self.link.clone(),
            conversation: id.clone(),
            staged,
            checks,
            cancel: cancel.clone(),
        };
        let (id, running) =
            (id.clone(), inquiry.run(open.conversation.settings.clone(), Arc::clone(open.executor())));
        self.link.spawn(running, move |project, ended| {
            if let Err(error) = ended {
                log::info!("evidence: {error:#}");
            }
            if let Some(open) = project.conversations.get_mut(&id).filter(|_| !cancel.is_cancelled()) {
                open.conversation.add_finding(Finding::Done);
            }
        });
    }
}

impl Inquiry {
    async fn run(self, settings: Settings, executor: Arc<Executor>) -> Result<()> {
        let (overrides, services) = (settings.overrides.clone(), Arc::clone(&self.link.services));
        let config = Arc::new(blocking(move || services.config(&overrides)).await?);
        let read = |conversation: &mut Conversation| {
            let known_runs = Arc::clone(&conversation.known_runs);
            let evidence = conversation.renew_evidence();
            (evidence.spent, evidence.is_requested, known_runs)
        };
        let Some((spent, is_requested, known_runs)) = self.call(read).await else { return Ok(()) };
        if config.evidence_timeout.is_zero() {
            return Ok(());
        }
        let (staged, commands) =
            (self.staged.clone(), Vec::from_iter(self.checks.iter().map(|(check, _)| check.command.clone())));
        let (mut variants, tries_hunks) =
            blocking(move || Ok((Variants::of(&staged, &commands)?, is_requested || !exec::is_on_battery())))
                .await?;
        // Every run has what was installed, so none could miss the lines that list it.
        let manifests = executor.files_of_installs();
        variants.code_hunks.retain(|(path, _)| !manifests.contains(path));
        let time_left = config.evidence_timeout.saturating_sub(spent);
        let terms = Terms::new(&config, &settings, self.link.services.probe.machine(&config).await);
        let runner = CheckRunner {
            executor,
            known_runs,
            config,
            terms,
            cancel: self.cancel.child_token(),
            has_leave: false,
        };
        let mut finding = std::pin::pin!(self.find_all(&runner, variants, tries_hunks));
        if tokio::time::timeout(time_left, &mut finding).await.is_err() {
            runner.cancel.cancel();
            finding.await;
        }
        Ok(())
    }

    async fn find_all(&self, runner: &CheckRunner, variants: Variants, tries_hunks: bool) -> Option<()> {
        let Variants { changes_tests, adds_tests, .. } = variants;
        let code_hunks = variants.code_hunks.iter().map(|(_, hunk)| *hunk).collect();
        self.report(Finding::Plan(EvidencePlan { changes_tests, adds_tests, code_hunks })).await?;
        for (check, _) in &self.checks {
            let command = check.command.clone();
            if !self.call(move |conversation| conversation.renew_evidence().has_before(&command)).await?
                && let Some(result) = self.run_on(runner, check, &variants.before).await
            {
                self.report(Finding::Before(check.command.clone(), result)).await?;
            }
        }
        for (check, _) in &self.checks {
            let command = check.command.clone();
            let Some(old_tests) = variants.old_tests_for(&command) else {
                self.report(Finding::OldTests(command, None)).await?;
                continue;
            };
            if !self.call(move |conversation| conversation.renew_evidence().has_old_tests(&command)).await?
                && let Some(result) = self.run_on(runner, check, old_tests).await
            {
                let result = Some(result).filter(|result| !result.found_no_tests());
                self.report(Finding::OldTests(check.command.clone(), result)).await?;
            }
        }
        for (path, hunk) in variants.code_hunks.into_iter().filter(|_| tries_hunks) {
            if !self.call(move |conversation| conversation.renew_evidence().has_tried(hunk)).await?
                && let Some(is_noticed) = self.is_noticed(runner, &path, hunk).await
            {
                self.report(Finding::Noticed(hunk, is_noticed)).await?;
            }
        }
        Some(())
    }

    async fn is_noticed(&self, runner: &CheckRunner, path: &RelPath, hunk: HunkId) -> Option<bool> {
        let without = self.staged.without_hunk(path, hunk);
        let mut results = Vec::new();
        for (check, _) in self.checks.iter().filter(|(_, result)| result.has_passed()) {
            match self.run_on(runner, check, &without).await {
                Some(result) if !result.has_passed() => return Some(true),
                result => results.push(result),
            }
        }
        (!results.is_empty() && results.iter().all(Option::is_some)).then_some(false)
    }

    /// Gives a result only if the run ended, and og can vouch for its text.
    async fn run_on(
        &self,
        runner: &CheckRunner,
        check: &Check,
        text: &StagedSnapshot,
    ) -> Option<CheckResult> {
        let (_, own) = self.checks.iter().find(|(known, _)| known == check)?;
        let timeout_seconds = Some((own.took * PATIENCE + LEAST_PATIENCE).as_secs());
        let run = runner
            .recall_or_run(&Check { timeout_seconds, ..check.clone() }, text.clone(), CleanDraft::Evidence)
            .await?;
        (run.text.is_some() && run.result.exit.is_some()).then_some(run.result)
    }

    async fn report(&self, finding: Finding) -> Option<()> {
        self.call(|conversation| conversation.add_finding(finding)).await
    }

    /// Gives `None` once the text or the checks have changed.
    async fn call<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Conversation) -> T + Send + 'static,
    ) -> Option<T> {
        let cancel = self.cancel.clone();
        self.link
            .call_on(&self.conversation, move |conversation| {
                (!cancel.is_cancelled()).then(|| step(conversation))
            })
            .await
            .ok()?
    }
}
