//! The loop: ask the model, run its calls, repeat until it stops.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::Agent;
use super::guard::RepeatGuard;
use crate::config::{Config, Review};
use crate::event::{Ending, Event, NoticeKind};
use crate::prompts::skills::Skills;
use crate::provider::Model;
use crate::text;
use crate::tools::{ExternalTools, Toolbox};

/// Why a turn ends before the model is done.
pub enum Halt {
    Cancelled,
    StepLimit(usize),
    Repeated(String),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Halt {
    fn explain(self) -> (Ending, Option<String>) {
        match self {
            Self::Cancelled => (Ending::Cancelled, None),
            Self::StepLimit(steps) => {
                let steps = text::count(steps, "step");
                let why = format!("Stopped at the limit of {steps}. Say \"continue\", or raise `max_steps`.");
                (Ending::StepLimit, Some(why))
            }
            Self::Repeated(call) => {
                let why = format!("Stopped: the model repeated a failing call three times ({call}).");
                (Ending::Repeated, Some(why + " Give it a hint, or try another model."))
            }
            Self::Failed(error) => (Ending::Failed, Some(format!("{error:#}"))),
        }
    }
}

pub struct Turn {
    pub agent: Arc<Agent>,
    pub config: Config,
    pub model: Arc<Model>,
    pub tools: Toolbox,
    pub external_tools: ExternalTools,
    pub skills: Arc<Skills>,
    pub cancel: CancellationToken,
    pub guard: RepeatGuard,
    /// The last reply broke the syntax of a file, and the model gets a step to mend it.
    pub broke_syntax: bool,
    /// An edit of the last reply could not be written, so its commands must not run.
    pub reply_lost_edits: AtomicBool,
    /// The same of any reply, so the turn fails however the model goes on.
    pub turn_lost_edits: AtomicBool,
}

/// Runs a turn in the background. It ends exactly once, whatever happens in it.
pub fn spawn(agent: &Arc<Agent>) -> CancellationToken {
    let (agent, cancel) = (Arc::clone(agent), CancellationToken::new());
    let work = tokio::spawn(Turn::run(Arc::clone(&agent), cancel.clone()));
    tokio::spawn(async move {
        let ended = work.await.unwrap_or_else(|panic| Err(panic.into()));
        let (reason, error) = ended.map_or_else(Halt::explain, |()| (Ending::Done, None));
        log::info!("turn: ended, {reason:?}");
        let mut state = agent.state.lock();
        state.session.sync();
        agent.emit(Event::TurnEnded { reason, error });
        state.turn = state.prompt_waits.then(|| spawn(&agent));
    });
    cancel
}

impl Turn {
    async fn run(agent: Arc<Agent>, cancel: CancellationToken) -> Result<(), Halt> {
        let begun = cancel.run_until_cancelled(Self::begin(agent, cancel.clone())).await;
        let mut turn = begun.ok_or(Halt::Cancelled)??;
        let started = tokio::time::Instant::now();
        let ending = turn.steps().await;
        turn.agent.state.lock().watched.forget_before(started);
        // However it ended, finished work is kept.
        turn.present_edits().await?;
        ending?;
        if turn.turn_lost_edits.into_inner() {
            return Err(anyhow!(
                "An approved edit could not be written. Mend the cause above, and ask again."
            )
            .into());
        }
        Ok(())
    }

    async fn steps(&mut self) -> Result<(), Halt> {
        if std::mem::take(&mut self.agent.state.lock().compaction_waits) {
            self.compact_on_request().await?;
            if !self.agent.state.lock().session.state().has_queued_prompt() {
                return Ok(());
            }
        }
        self.agent.settle_old_hunks().await?;
        if self.is_guided() && self.guide().await? {
            return Ok(());
        }
        for step in 1..=self.config.max_steps {
            log::info!("turn: step {step}");
            let calls = self.ask_model().await?;
            if calls.is_empty() && !self.agent.state.lock().prompt_waits {
                return Ok(());
            }
            self.run_calls(&calls).await?;
            if self.config.review.unwrap_or(self.agent.review) == Review::Step && !self.broke_syntax {
                self.review_step().await?;
            }
        }
        Err(Halt::StepLimit(self.config.max_steps))
    }

    /// The config is read anew for each turn, so that mending it needs no restart.
    async fn begin(agent: Arc<Agent>, cancel: CancellationToken) -> Result<Self> {
        let (overrides, known) = {
            let mut state = agent.state.lock();
            state.prompt_waits = false;
            (state.overrides.clone(), state.model.clone())
        };
        let config = Config::load(agent.workspace.root(), &overrides)?;
        agent.workspace.reconfigure(&config)?;
        let (external_tools, skills) = (ExternalTools::of(&config).await, Arc::new(Skills::find(&config)));
        agent.warn_once([external_tools.problems(), skills.warnings.clone()].concat());
        let model = match known {
            Some((old, model)) if old == config => model,
            _ => {
                let model = Model::connect(&config, &agent.id).await?;
                model.announcement.iter().for_each(|text| agent.notify(NoticeKind::Info, text));
                if !model.takes_tools() {
                    agent.notify(
                        NoticeKind::Warning,
                        format!("{} cannot use tools. Paste or @mention the code that it needs.", model.id),
                    );
                }
                Arc::new(model)
            }
        };
        agent.state.lock().model = Some((config.clone(), Arc::clone(&model)));
        log::info!("turn: started in {} with {}", agent.id, model.id);
        let tools = if model.takes_tools() {
            Toolbox::new(&config, &external_tools.tools, model.has_small_window())
        } else {
            Toolbox::default()
        };
        Ok(Self {
            agent,
            config,
            model,
            tools,
            external_tools,
            skills,
            cancel,
            guard: RepeatGuard::default(),
            broke_syntax: false,
            reply_lost_edits: AtomicBool::default(),
            turn_lost_edits: AtomicBool::default(),
        })
    }
}
