//! The REPL's own commands, and what Tab offers.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Repl;
use super::input::Complete;
use crate::agent::{list_slash_commands, mention};
use crate::config::Config;
use crate::prompts::slash_commands;
use crate::provider::{self, Model};
use crate::term::{Project, out, reports};
use crate::workspace::{RelPath, complete_path};

const HELP: [(&str, &str); 8] = [
    ("help", "Show this"),
    ("new", "Begin a new conversation"),
    ("resume [ID]", "List the latest conversations, or continue one"),
    ("model [ID]", "List the models, or switch to one and test its use of tools"),
    ("changes [N]", "List this conversation's changes, or show batch N"),
    ("map [TEXT]", "Show the repo map, or its focus for TEXT"),
    ("quit", "Leave"),
    ("exit", "Leave"),
];
const LISTED_CONVERSATIONS: usize = 20;
const KEYS: &str = "Tab completes commands, models and @paths. End a line with \\ to add another.\nCtrl+C cancels a turn and keeps its work; at the prompt it leaves.\n";

pub enum Next {
    Prompt,
    /// The line is for the agent.
    Send,
    Quit,
}

impl Repl {
    pub(super) async fn slash(&mut self, line: &str) -> Result<Next> {
        let Some((name, argument)) = slash_commands::invocation(line) else { return Ok(Next::Send) };
        self.project = Project::here(&self.overrides)?;
        let (config, argument) =
            (self.project.config.clone(), Some(argument).filter(|argument| !argument.is_empty()));
        match (name.as_str(), argument) {
            ("quit" | "exit", _) => return Ok(Next::Quit),
            ("help", _) => out::print(
                &(menu(&config)
                    .iter()
                    .map(|(name, what)| format!("/{name:14} {what}\n"))
                    .collect::<String>()
                    + KEYS),
            )?,
            ("new", _) => self.switch(None)?,
            ("resume", None) => drop(reports::sessions(&self.project, LISTED_CONVERSATIONS)?),
            ("resume", id) => self.switch(id)?,
            ("model", None) => drop(reports::models(&config, false).await?),
            ("model", Some(id)) => self.use_model(config, id).await?,
            ("changes", number) => {
                let number = number
                    .map(str::parse)
                    .transpose()
                    .ok()
                    .context("give /changes the number of a batch.")?;
                reports::changes(&self.agent.batches(), number)?;
            }
            ("undo", _) => _ = self.agent.undo_last_turn().await?,
            ("map", query) => drop(reports::map(&self.project, query, crate::map::DEFAULT_TOKENS, false)?),
            _ if list_slash_commands(&config).iter().any(|(known, _)| known.eq_ignore_ascii_case(&name)) => {
                return Ok(Next::Send);
            }
            _ => out::print(&format!("There is no command /{name}. /help lists them.\n"))?,
        }
        Ok(Next::Prompt)
    }

    async fn use_model(&mut self, config: Config, id: &str) -> Result<()> {
        // An endpoint with no list may still have the model.
        if let Ok((models, _)) = provider::list(&config).await {
            let is_listed = models.iter().any(|model| provider::is_same_model(&model.id, id));
            ensure!(is_listed || models.is_empty(), "there is no model {id}. /model lists them.");
        }
        let model = Model::connect(&Config { model: Some(id.to_owned()), ..config }, self.agent.id()).await?;
        self.overrides.model = Some(id.to_owned());
        self.agent.set_model(id);
        match model.probe().await {
            Ok(verdict) => Ok(out::print(&format!("Now using {id}. Tools: {}.\n", verdict.label()))?),
            Err(error) => bail!("now using {id}, but there is no verdict on its tools: {error:#}"),
        }
    }
}

fn menu(config: &Config) -> Vec<(String, String)> {
    let own = HELP.iter().map(|(name, what)| ((*name).to_owned(), (*what).to_owned()));
    own.chain(list_slash_commands(config)).collect()
}

pub fn completer(project: &Project) -> Complete {
    let (config, workspace, runtime) =
        (project.config.clone(), Arc::clone(&project.workspace), tokio::runtime::Handle::current());
    Box::new(move |before, word| {
        let starting = |candidates: Vec<String>| {
            candidates.into_iter().filter(|candidate| candidate.starts_with(word)).collect()
        };
        match (before.trim(), word.strip_prefix('@')) {
            (_, Some(query)) => complete_path(query, workspace.files(&RelPath::default()))
                .iter()
                .map(mention::spell)
                .collect(),
            ("", _) => starting(
                menu(&config)
                    .iter()
                    .map(|(name, _)| format!("/{}", name.split(' ').next().unwrap_or(name)))
                    .collect(),
            ),
            ("/model", _) => starting(
                runtime
                    .block_on(provider::list(&config))
                    .unwrap_or_default()
                    .0
                    .into_iter()
                    .map(|model| model.id)
                    .collect(),
            ),
            _ => Vec::new(),
        }
    })
}
