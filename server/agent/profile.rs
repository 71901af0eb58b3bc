//! What a turn works with. Nothing in it changes while the turn runs.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::step::reply;
use super::{TurnContext, TurnMemory};
use crate::config::{Config, Review};
use crate::policy::Terms;
use crate::prompts::agents::{Agent, Agents};
use crate::prompts::instructions;
use crate::prompts::skills::Skills;
use crate::protocol::{Interactivity, NoticeKind};
use crate::provider::{self, Model};
use crate::sync::Lock;
use crate::tools::{ExternalTools, Toolbox};

#[derive(Clone)]
pub(super) struct Profile {
    pub config: Arc<Config>,
    pub terms: Terms,
    pub model: Arc<Model>,
    pub tools: Toolbox,
    pub external_tools: Arc<ExternalTools>,
    pub skills: Arc<Skills>,
    pub agents: Arc<Agents>,
    /// There is a folder of rules, some of which may hold only for certain files.
    pub has_rules: bool,
    /// What an agent file adds to the system prompt.
    pub role: String,
    pub review: Review,
}

impl Profile {
    pub async fn load(context: &TurnContext, memory: &mut TurnMemory) -> Result<Self> {
        let TurnContext { settings, services, .. } = context;
        let config = Arc::new(services.config(&settings.overrides)?);
        let connecting = async {
            let mut external_tools = ExternalTools::of(&config, services, &settings.overrides).await;
            // There is no next turn for a slow server to join.
            if settings.interactivity == Interactivity::Nobody {
                external_tools
                    .wait_for_slow_servers(&config, |news| context.show(NoticeKind::Info, news))
                    .await;
            }
            let skills = Skills::find(&config);
            context.warn_once(external_tools.problems());
            context.warn_once(skills.warnings.clone());
            let model = match &memory.model {
                Some((known_config, model)) if *known_config == config => Arc::clone(model),
                _ => Arc::new(connect(&config, context).await?),
            };
            anyhow::Ok((Arc::new(external_tools), Arc::new(skills), model))
        };
        let (machine, connected) = tokio::join!(services.probe.likely_machine(&config), connecting);
        let (external_tools, skills, model) = connected?;
        memory.model = Some((Arc::clone(&config), Arc::clone(&model)));
        log::info!("turn: started in {} with {}", context.conversation, model.id);
        if let Err(why) = &machine {
            context.show(NoticeKind::Warning, why);
        }
        let mut tools = Toolbox::default();
        if model.takes_tools() {
            let (is_small, knows_patches) = (model.has_small_window(), model.is_trained_on_patches());
            tools = Toolbox::new(&config, &external_tools.tools, is_small, knows_patches);
        }
        let terms = Terms::new(&config, settings, machine);
        let review =
            config.review.unwrap_or(if terms.wants_draft() { Review::Turn } else { settings.review });
        let (agents, has_rules) = (Arc::new(Agents::find(&config)), instructions::has_rules(&config));
        Ok(Self {
            config,
            terms,
            model,
            tools,
            external_tools,
            skills,
            agents,
            has_rules,
            role: String::new(),
            review,
        })
    }

    pub fn for_subagent(&self) -> Self {
        Self { terms: self.terms.for_subagent(), tools: self.tools.for_subagent(), ..self.clone() }
    }

    pub async fn for_agent(&self, agent: &Agent, context: &TurnContext) -> Self {
        let max_steps = agent.max_steps.unwrap_or(usize::MAX).min(self.config.max_steps);
        let mut profile = Self {
            config: Arc::new(Config { max_steps, ..Config::clone(&self.config) }),
            tools: self.tools.for_agent(agent.tools.as_deref(), &agent.forbidden_tools),
            role: format!("\n# Your role: {}\n{}\n", agent.name, agent.prompt),
            review: Review::Turn,
            ..self.for_subagent()
        };
        if let Some(wanted) = agent.model.as_ref().filter(|wanted| !self.model.id.contains(*wanted)) {
            match self.connect_to(wanted, context).await {
                Ok(model) => profile.model = Arc::new(model),
                Err(why) => context.warn_once([format!(
                    "The agent {} uses {}, and not {wanted}: {why:#}",
                    agent.name, self.model.id
                )]),
            }
        }
        profile
    }

    /// A name such as `haiku` stands for the latest model of that line that is on offer.
    async fn connect_to(&self, wanted: &str, context: &TurnContext) -> Result<Model> {
        let mut id = wanted.to_owned();
        if ["haiku", "sonnet", "opus"].contains(&wanted.to_lowercase().as_str()) {
            let listed = provider::list(&self.config, &context.services.plugins)
                .await?
                .models
                .into_iter()
                .map(|model| model.id);
            id = listed
                .filter(|id| id.contains(&wanted.to_lowercase()))
                .max_by_key(|id| id.replace(|c: char| !c.is_ascii_digit(), ""))
                .context("your provider has no such model.")?;
        }
        Model::connect(
            &Config { model: Some(id), ..Config::clone(&self.config) },
            &context.services.plugins,
            context.conversation.as_str(),
        )
        .await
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
