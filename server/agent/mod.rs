//! The loop: ask the model, run its calls, and repeat until it stops.
//!
//! A turn owns no shared state. All that it knows of its conversation comes through a [`TurnContext`].

mod attempts;
mod calls;
mod checks;
mod completion;
mod context;
mod gate;
mod hooks;
mod outcome;
mod profile;
pub mod prompt;
mod quick;
mod side_turn;
mod step;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use self::calls::Step;
use self::calls::repeats::RepeatCounter;
use self::checks::FailureReports;
pub use self::checks::{CheckRunner, describe_failure};
pub use self::completion::complete;
pub use self::context::{
    CommandFindings, HistoryChange, OfferedEdits, Question, Recap, Reply, TurnContext, TurnHistory,
    TurnRequest, respond,
};
use self::gate::Gate;
use self::outcome::TurnError;
pub use self::outcome::TurnOutcome;
use self::profile::Profile;
use self::prompt::git_status::GitStatus;
use self::step::Replied;
use crate::config::{Config, Review};
use crate::message::Message;
use crate::protocol::Mode;
use crate::provider::{Encoder, Model};
use crate::sync::Lock;
use crate::tools::Toolbox;

/// How long a cancelled turn still waits for its finished edits to be offered.
const CANCEL_GRACE: Duration = Duration::from_millis(300);
/// Drafts are prepared while the model thinks, and so only once its request has had time to go out.
const HEAD_START: Duration = Duration::from_millis(8);
const MAX_CONTINUATIONS: usize = 3;
const CONTINUE: &str =
    "Your reply was cut at the output limit. Go on from exactly where it stopped, and repeat nothing.";

pub enum Task {
    /// Answer what is in the inbox.
    Answer,
    Compact,
    /// Offer to run these commands of the draft's on the real files.
    Install(Vec<String>),
}

/// What one turn of a conversation hands on to the next.
#[derive(Default)]
pub struct TurnMemory {
    /// Kept for as long as the config that it came from stands.
    model: Option<(Arc<Config>, Arc<Model>)>,
    last_token_count: Option<step::TokenCount>,
    /// The version of the history that was counted.
    history_version: usize,
    /// The real paths outside the project that the model has leave to look at.
    readable: Vec<PathBuf>,
    /// For a subagent: what the user has said in the conversation that it works for.
    prompts_of_parent: Vec<String>,
    /// The hooks for the conversation's start have run, and the user has been asked about their own.
    has_started: bool,
    /// For an attempt: what runs the project's checks.
    judge: Option<Arc<attempts::Judge>>,
    #[cfg(feature = "web")]
    browsing: calls::fetch::Browsing,
}

impl TurnMemory {
    pub fn follow_history(&mut self, version: usize) {
        if std::mem::replace(&mut self.history_version, version) != version {
            self.last_token_count = None;
        }
    }

    /// Has the next turn connect anew.
    pub fn forget_model(&mut self) {
        self.model = None;
    }
}

struct Turn<'a> {
    context: &'a TurnContext,
    memory: &'a mut TurnMemory,
    profile: Profile,
    gate: Gate<'a>,
    step: Step,
    repeats: RepeatCounter,
    hooks: hooks::HookState,
    failure_reports: FailureReports,
    encoder: Lock<Encoder>,
    /// For the first system prompt of a conversation.
    early_git_status: Lock<Option<GitStatus>>,
}

pub async fn run_turn(task: Task, context: &TurnContext, memory: &mut TurnMemory) -> TurnOutcome {
    let result = async {
        let mut turn = context.unless_cancelled(Turn::begin(context, memory)).await??;
        let result = match task {
            Task::Compact => turn.compact_on_request().await,
            Task::Install(commands) => turn.install_for_real(commands).await,
            Task::Answer => turn.answer().await,
        };
        // However the turn ended, finished work is kept.
        let offered = turn.offer_last_edits().await;
        offered?;
        result?;
        if turn.gate.has_lost_edits() {
            return Err(anyhow!(
                "An approved edit could not be written. Mend the cause above, and ask again."
            )
            .into());
        }
        Ok(())
    };
    TurnOutcome::of(result.await)
}

impl<'a> Turn<'a> {
    async fn begin(context: &'a TurnContext, memory: &'a mut TurnMemory) -> Result<Self> {
        let is_first = context.history().await?.messages.is_empty();
        let git_status = is_first.then(|| GitStatus::ask(context.services.workspace.root())).transpose()?;
        let profile = Profile::load(context, memory).await?;
        if let Some(kind) = profile.terms.draft_kind() {
            context.executor.set_kind(kind);
        }
        if profile.terms.has_draft() && profile.tools.names().contains(&"bash") && !context.executor.has_run()
        {
            let (services, executor) = (Arc::clone(&context.services), Arc::clone(&context.executor));
            let config = Arc::clone(&profile.config);
            tokio::spawn(async move {
                tokio::time::sleep(HEAD_START).await;
                _ = tokio::join!(services.probe.machine(&config), executor.prepare_drafts(&config));
            });
        }
        Ok(Self::new(context, memory, profile, git_status))
    }

    fn new(
        context: &'a TurnContext,
        memory: &'a mut TurnMemory,
        profile: Profile,
        git_status: Option<GitStatus>,
    ) -> Self {
        Self {
            context,
            memory,
            gate: Gate::new(context, Arc::clone(&profile.config), profile.terms.clone()),
            profile,
            step: Step::default(),
            repeats: RepeatCounter::default(),
            hooks: hooks::HookState::default(),
            failure_reports: FailureReports::default(),
            encoder: Lock::default(),
            early_git_status: Lock::new(git_status),
        }
    }

    /// For a model that turns out to need other tools than its profile says.
    fn set_tools(&mut self, tools: Toolbox) {
        self.profile = Profile { tools, ..self.profile.clone() };
    }

    async fn answer(&mut self) -> Result<(), TurnError> {
        self.context.settle_old_hunks().await?;
        if !self.memory.has_started {
            if hooks::ask_about_users_hooks(&self.profile.config, self.context).await? {
                self.profile = Profile::load(self.context, self.memory).await?;
                self.gate =
                    Gate::new(self.context, Arc::clone(&self.profile.config), self.profile.terms.clone());
            }
            let is_new = self.context.history().await?.messages.is_empty();
            self.on_session_start(if is_new { "startup" } else { "resume" }).await?;
            self.memory.has_started = true;
        }
        let inbox = self.context.inbox().await?;
        let prompt = inbox
            .into_iter()
            .rev()
            .find_map(|message| if let Message::User(prompt) = message { Some(prompt) } else { None });
        let attempts = match &prompt {
            Some(prompt) => self.wanted_attempts(prompt).await?,
            None => None,
        };
        if let Some(prompt) = &prompt
            && self.edit_quickly(prompt, attempts.clone()).await?
        {
            return self.check_work(false).await.map(drop);
        }
        if self.is_guided() {
            self.set_tools(Toolbox::default());
        }
        match attempts {
            Some((count @ 2.., judge)) if !self.profile.tools.names().is_empty() => {
                self.make_attempts(count, judge).await
            }
            _ => self.take_steps().await,
        }
    }

    async fn take_steps(&mut self) -> Result<(), TurnError> {
        let mut continuations = 0;
        for step in 1..=self.profile.config.max_steps {
            log::info!("turn: step {step}");
            let calls = match self.ask_model().await? {
                Replied::Calls(calls) => calls,
                Replied::Cut if continuations < MAX_CONTINUATIONS => {
                    continuations += 1;
                    self.context.change(HistoryChange::Cut).await?;
                    self.context.change(HistoryChange::Note(CONTINUE.into())).await?;
                    continue;
                }
                Replied::Cut => {
                    let error = "The reply was cut at the output limit. Say \"continue\", or raise `max_output_tokens`.";
                    return Err(anyhow!(error).into());
                }
            };
            continuations = 0;
            let can_go_on = step < self.profile.config.max_steps;
            let is_done =
                calls.is_empty() && !self.context.needs_answer().await? && !self.before_stop().await?;
            if is_done && !self.check_work(can_go_on).await? {
                return Ok(());
            }
            self.run_calls(&calls).await?;
            if self.is_halted() {
                return self.check_work(false).await.map(drop);
            }
            if self.profile.review == Review::Step && !self.step.broke_syntax() {
                self.review_step().await?;
            }
        }
        Err(TurnError::StepLimit(self.profile.config.max_steps))
    }

    /// Offers the reply's edits, and waits until they are decided or the user says something instead.
    async fn review_step(&mut self) -> Result<(), TurnError> {
        let offered = self.context.unless_cancelled(self.gate.offer_edits()).await??;
        let terms = &self.profile.terms;
        if !offered.hunks.is_empty() && terms.is_attended && terms.mode != Mode::Patch {
            self.context.wait_for_review(offered.hunks).await?;
        }
        Ok(())
    }

    /// A slow editor must not hold up a cancel, so the project goes on applying them alone.
    async fn offer_last_edits(&mut self) -> Result<(), TurnError> {
        let gave_up = async {
            self.context.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        tokio::select! {
            offered = self.gate.offer_edits() => offered.map(drop),
            () = gave_up => Err(TurnError::Cancelled),
        }
    }
}
