//! The loop: ask the model, run its calls, repeat until it stops.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

use super::guard::RepeatGuard;
use super::{Agent, prompt};
use crate::config::{Config, Review};
use crate::event::{Ending, Event, NoticeKind};
use crate::message::{Call, Content, Message, Prefix, Reply};
use crate::provider::{Completion, Delta, Model, Stop};
use crate::session::Record;
use crate::text;
use crate::tools::Toolbox;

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

pub struct Turn {
    pub agent: Arc<Agent>,
    pub config: Config,
    pub model: Arc<Model>,
    pub tools: Toolbox,
    pub cancel: CancellationToken,
    pub guard: RepeatGuard,
    /// The last reply broke the syntax of a file, and the model gets a step to mend it.
    pub broke_syntax: bool,
}

/// Runs a turn in the background. It ends exactly once, whatever happens in it.
pub fn spawn(agent: &Arc<Agent>) -> CancellationToken {
    let (agent, cancel) = (Arc::clone(agent), CancellationToken::new());
    let work = tokio::spawn(Turn::run(Arc::clone(&agent), cancel.clone()));
    tokio::spawn(async move {
        let (reason, error) = match work.await.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(()) => (Ending::Done, None),
            Err(Halt::Cancelled) => (Ending::Cancelled, None),
            Err(Halt::StepLimit(steps)) => (
                Ending::StepLimit,
                Some(format!(
                    "Stopped at the limit of {}. Say \"continue\", or raise `max_steps`.",
                    text::count(steps, "step")
                )),
            ),
            Err(Halt::Repeated(call)) => (
                Ending::Repeated,
                Some(format!(
                    "Stopped: the model repeated a failing call three times ({call}). Give it a hint, or try another model."
                )),
            ),
            Err(Halt::Failed(error)) => (Ending::Failed, Some(format!("{error:#}"))),
        };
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
        let ending = turn.steps().await;
        // However it ended, finished work is kept.
        turn.present_edits().await?;
        ending
    }

    async fn steps(&mut self) -> Result<(), Halt> {
        self.agent.settle_old_hunks().await?;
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
        let model = match known {
            Some((old, model)) if old == config => model,
            _ => Arc::new(Model::connect(&config).await?),
        };
        agent.state.lock().model = Some((config.clone(), Arc::clone(&model)));
        log::info!("turn: started in {} with {}", agent.id, model.id);
        let tools = Toolbox::new(&config);
        Ok(Self { agent, config, model, tools, cancel, guard: RepeatGuard::default(), broke_syntax: false })
    }

    async fn prefix(&self) -> Result<Arc<Prefix>> {
        let recipe = self.tools.names().join(",");
        let frozen = self.agent.state.lock().session.state().prefix.clone();
        if let Some(prefix) = frozen.filter(|prefix| prefix.recipe == recipe) {
            return Ok(prefix);
        }
        let (workspace, config, tools) =
            (Arc::clone(&self.agent.workspace), self.config.clone(), self.tools.clone());
        let system =
            tokio::task::spawn_blocking(move || prompt::system(&workspace, &config, &tools)).await??;
        let prefix = Prefix { system, tools: self.tools.specs(), recipe };
        self.agent.record(Record::Prefix(prefix.clone()))?;
        Ok(Arc::new(prefix))
    }

    /// Streams one reply into the history, and gives its calls.
    async fn ask_model(&mut self) -> Result<Vec<Call>, Halt> {
        let prefix = self.prefix().await?;
        let history = {
            let mut state = self.agent.state.lock();
            if self.cancel.is_cancelled() {
                return Err(Halt::Cancelled);
            }
            state.prompt_waits = false;
            if !state.session.state().inbox.is_empty() {
                state.session.record(Record::Delivered)?;
            }
            Arc::clone(&state.session.state().history)
        };
        let mut said = String::new();
        let mut show = |delta| {
            self.agent.emit(match delta {
                Delta::Text(text) => {
                    said.push_str(&text);
                    Event::Text { text }
                }
                Delta::Reasoning(text) => Event::Reasoning { text },
                Delta::Warning(text) => Event::notice(NoticeKind::Warning, text),
            });
        };
        let completed =
            self.cancel.run_until_cancelled(self.model.complete(&prefix, &history, &mut show)).await;
        drop(history);
        let halt = match completed {
            Some(Ok(completion)) => return self.take_reply(completion),
            Some(Err(error)) => error.into(),
            None => Halt::Cancelled,
        };
        if !said.trim().is_empty() {
            let reply = Reply { parts: vec![Content::Text(said).into()], ..Reply::default() };
            self.agent.record(Record::Message { message: Message::Assistant(reply) })?;
        }
        Err(halt)
    }

    fn take_reply(&self, completion: Completion) -> Result<Vec<Call>, Halt> {
        let Completion { reply, stop, usage, .. } = completion;
        let (calls, is_silent): (Vec<_>, _) =
            (reply.calls().cloned().collect(), reply.text().trim().is_empty());
        self.agent.record(Record::Message { message: Message::Assistant(reply) })?;
        log::info!("tokens: {} in, {} cached, {} out", usage.input, usage.cached, usage.output);
        let (model, window) = (self.model.id.clone(), self.model.window);
        let left = window.saturating_sub(usage.input + usage.output);
        self.agent.emit(Event::Usage {
            model,
            input: usage.input,
            cached: usage.cached,
            output: usage.output,
            window,
            left,
        });
        match stop {
            _ if !calls.is_empty() => {}
            Stop::Finished if is_silent => self.agent.notify(NoticeKind::Warning, "The model stopped with no answer. Ask again, or try another model."),
            Stop::Finished => {}
            Stop::Length => return Err(anyhow!("The reply was cut at the output limit. Say \"continue\", or raise `max_output_tokens`.").into()),
            Stop::Incomplete => return Err(anyhow!("The connection closed and the reply is incomplete. Say \"continue\", or see the server's log.").into()),
            Stop::Other(reason) => return Err(anyhow!("The provider ended the reply with \"{reason}\". Rephrase, or try another model.").into()),
        }
        Ok(calls)
    }
}
