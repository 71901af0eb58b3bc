//! The loop: ask the model, run its calls, and repeat until it stops.
//!
//! A turn owns no shared state. All that it knows of its conversation comes through a [`TurnContext`].

mod authorize;
mod calls;
mod checks;
mod commands;
mod compact;
mod completion;
mod context;
mod draft;
#[cfg(feature = "web")]
mod fetch;
mod folder_instructions;
mod git_status;
mod guard;
mod in_place;
mod inbox;
mod jobs;
mod mention;
mod outcome;
mod outside;
mod passages;
pub mod prompt;
mod quick;
mod reply;
mod request;
mod results;
mod subagent;
mod system_prompt;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

pub use self::completion::complete;
pub use self::context::{
    HistoryChange, OfferedEdits, Question, Recap, Reply, TurnContext, TurnHistory, TurnRequest, respond,
};
use self::git_status::GitStatus;
use self::guard::RepeatGuard;
use self::outcome::TurnError;
pub use self::outcome::TurnOutcome;
use self::request::Step;
use crate::config::{Approve, Config, Review, draft_choice};
use crate::policy;
use crate::prompts::skills::Skills;
use crate::protocol::{Interactivity, Mode, NoticeKind};
use crate::provider::{Encoder, Model};
use crate::review::Check;
use crate::sync::Lock;
use crate::tools::{ExternalTools, Toolbox};

/// How long a cancelled turn still waits for its finished edits to be offered.
const CANCEL_GRACE: Duration = Duration::from_millis(300);
const MAX_CONTINUATIONS: usize = 3;
const CONTINUE: &str =
    "Your reply was cut at the output limit. Go on from exactly where it stopped, and repeat nothing.";

pub enum Task {
    /// Answer what is in the inbox.
    Answer,
    Compact,
    /// Run these again in the draft. It needs no model.
    Check(Vec<Check>),
}

/// What one turn of a conversation hands on to the next.
#[derive(Default)]
pub struct TurnMemory {
    /// Kept for as long as the config that it came from stands.
    model: Option<(Config, Arc<Model>)>,
    last_token_count: Option<request::TokenCount>,
    /// The version of the history that was counted.
    history_version: usize,
    has_offered_drafts: bool,
    /// The real paths outside the project that the model has leave to look at.
    readable: Vec<PathBuf>,
    /// For a subagent: what the user has said in the conversation that it works for.
    prompts_of_parent: Vec<String>,
    #[cfg(feature = "web")]
    browsing: fetch::Browsing,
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
    config: Config,
    approve: Approve,
    /// The same for looking outside the project. A subagent has its parent's.
    approve_reads: Approve,
    /// There is no draft, and the user has let this turn go ahead without one.
    works_in_place: bool,
    is_subagent: bool,
    model: Arc<Model>,
    encoder: Lock<Encoder>,
    /// For the first system prompt of a conversation.
    early_git_status: Lock<Option<GitStatus>>,
    tools: Toolbox,
    external_tools: Arc<ExternalTools>,
    skills: Arc<Skills>,
    guard: RepeatGuard,
    /// How many calls share the room for results.
    calls_in_reply: usize,
    /// What each long result of the current group gains from the short ones.
    spare_bytes: usize,
    /// The last reply broke the syntax of a file, and the model gets a step to mend it.
    broke_syntax: bool,
    /// An edit of the last reply could not be written, so its commands must not run.
    reply_lost_edits: bool,
    /// The same of any reply, so the turn fails however the model goes on.
    turn_lost_edits: bool,
}

pub async fn run_turn(task: Task, context: &TurnContext, memory: &mut TurnMemory) -> TurnOutcome {
    let result = async {
        if let Task::Check(checks) = task {
            return checks::run_again(checks, context).await;
        }
        let mut turn = context.unless_cancelled(Turn::begin(context, memory)).await??;
        let result = match task {
            Task::Compact => turn.compact_on_request().await,
            _ => turn.answer().await,
        };
        // However the turn ended, finished work is kept.
        let offered = turn.offer_last_edits().await;
        if turn.works_in_place {
            context.review_afterwards();
        }
        offered?;
        result?;
        if turn.turn_lost_edits {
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
    async fn answer(&mut self) -> Result<(), TurnError> {
        self.context.settle_old_hunks().await?;
        if self.edit_quickly().await? {
            return Ok(());
        }
        self.take_steps().await
    }

    async fn take_steps(&mut self) -> Result<(), TurnError> {
        let mut continuations = 0;
        for step in 1..=self.config.max_steps {
            log::info!("turn: step {step}");
            let calls = match self.ask_model().await? {
                Step::Calls(calls) => calls,
                Step::Cut if continuations < MAX_CONTINUATIONS => {
                    continuations += 1;
                    self.context.change(HistoryChange::Note(CONTINUE.into())).await?;
                    continue;
                }
                Step::Cut => {
                    let error = "The reply was cut at the output limit. Say \"continue\", or raise `max_output_tokens`.";
                    return Err(anyhow!(error).into());
                }
            };
            continuations = 0;
            if calls.is_empty() && !self.context.needs_answer().await? {
                return Ok(());
            }
            self.run_calls(&calls).await?;
            if self.review() == Review::Step && !self.broke_syntax {
                self.review_step().await?;
            }
        }
        Err(TurnError::StepLimit(self.config.max_steps))
    }

    fn is_planning(&self) -> bool {
        self.context.settings.mode == Mode::Plan
    }

    fn review(&self) -> Review {
        let usual = if self.approve == Approve::Draft { Review::Turn } else { self.context.settings.review };
        self.config.review.unwrap_or(usual)
    }

    /// What goes ahead unasked, of edits.
    fn edit_approval(&self) -> Approve {
        if self.works_in_place { Approve::Edits } else { self.approve }
    }

    /// Offers the reply's edits, and waits until they are decided or the user says something instead.
    async fn review_step(&mut self) -> Result<(), TurnError> {
        let offered = self.offer_edits().await?;
        let settings = &self.context.settings;
        if !offered.hunks.is_empty()
            && settings.interactivity != Interactivity::Nobody
            && settings.mode != Mode::Patch
        {
            self.context.wait_for_review(offered.hunks).await?;
        }
        Ok(())
    }

    async fn offer_edits(&mut self) -> Result<OfferedEdits, TurnError> {
        let offered = self.context.unless_cancelled(self.context.offer_edits(self.edit_approval())).await??;
        self.reply_lost_edits |= offered.were_lost;
        self.turn_lost_edits |= offered.were_lost;
        Ok(offered)
    }

    /// A slow editor must not hold up a cancel, so the project goes on applying them alone.
    async fn offer_last_edits(&mut self) -> Result<(), TurnError> {
        let gave_up = async {
            self.context.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        tokio::select! {
            offered = self.context.offer_edits(self.edit_approval()) => self.turn_lost_edits |= offered?.were_lost,
            () = gave_up => return Err(TurnError::Cancelled),
        }
        Ok(())
    }

    async fn begin(context: &'a TurnContext, memory: &'a mut TurnMemory) -> Result<Self> {
        let is_first = context.history().await?.messages.is_empty();
        let early_git_status =
            is_first.then(|| GitStatus::ask(context.services.workspace.root())).transpose()?;
        let overrides = &context.settings.overrides;
        let config = context.services.config(overrides)?;
        let mut external_tools = ExternalTools::of(&config, &context.services, overrides).await;
        // There is no next turn for a slow server to join.
        if context.settings.interactivity == Interactivity::Nobody {
            external_tools.wait_for_slow_servers(&config, |news| context.show(NoticeKind::Info, news)).await;
        }
        let skills = Arc::new(Skills::find(&config));
        context.warn_once(external_tools.problems());
        context.warn_once(skills.warnings.clone());
        let model = match &memory.model {
            Some((known_config, model)) if *known_config == config => Arc::clone(model),
            _ => Arc::new(connect(&config, context).await?),
        };
        memory.model = Some((config.clone(), Arc::clone(&model)));
        log::info!("turn: started in {} with {}", context.conversation, model.id);
        let mut tools = Toolbox::default();
        if model.takes_tools() {
            tools = Toolbox::new(
                &config,
                &external_tools.tools,
                model.has_small_window(),
                model.is_trained_on_patches(),
            );
        }
        let has_chosen_drafts = config.approve.is_none() && draft_choice::is_made(&config.dirs);
        let approve = policy::approval_level(config.approve, &context.settings, has_chosen_drafts);
        Ok(Self {
            context,
            memory,
            // Only a draft can drop what a command changes.
            approve: if context.settings.mode == Mode::Plan { Approve::Draft } else { approve },
            approve_reads: approve,
            works_in_place: false,
            is_subagent: false,
            config,
            model,
            encoder: Lock::default(),
            early_git_status: Lock::new(early_git_status),
            tools,
            external_tools: Arc::new(external_tools),
            skills,
            guard: RepeatGuard::default(),
            calls_in_reply: 0,
            spare_bytes: 0,
            broke_syntax: false,
            reply_lost_edits: false,
            turn_lost_edits: false,
        })
    }
}

async fn connect(config: &Config, context: &TurnContext) -> Result<Model> {
    let connecting = Model::connect(config, &context.services.plugins, context.conversation.as_str());
    let began = Lock::new(tokio::time::Instant::now());
    let model = reply::report_silence(connecting, "The model's server", &began, context).await?;
    if let Some(announcement) = &model.announcement {
        context.show(NoticeKind::Info, announcement);
    }
    if !model.takes_tools() {
        let warning = format!("{} cannot use tools. Paste or @mention the code that it needs.", model.id);
        context.show(NoticeKind::Warning, warning);
    }
    Ok(model)
}
