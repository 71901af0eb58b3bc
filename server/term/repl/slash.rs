//! The REPL's own commands, and what Tab offers.

use anyhow::{Context, Result, bail, ensure};

use super::Repl;
use super::input::Complete;
use crate::config::Overrides;
use crate::protocol::{self, DEFAULT_MAP_TOKENS, Request, SettingChange, SlashCommand, SlashCommandKind};
use crate::term::{TermProject, out, reports};

const HELP: [(&str, &str); 10] = [
    ("help", "Show this"),
    ("new", "Begin a new conversation"),
    ("resume [ID]", "List the latest conversations, or continue one"),
    ("model [ID]", "List the models, or switch to one and test its use of tools"),
    ("changes [N]", "List this conversation's changes, or show batch N"),
    ("revert [ID]", "Keep or revert each hunk that was last applied"),
    ("proposal", "Review the hunks that are pending"),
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
    /// The user wants to be asked about what is pending.
    Review,
    Quit,
}

impl Repl<'_> {
    pub(super) async fn slash(&mut self, line: &str) -> Result<Next> {
        let Some((name, argument)) = protocol::slash_command(line) else { return Ok(Next::Send) };
        let argument = if argument.is_empty() { None } else { Some(argument) };
        let commands = self.project.handle.slash_commands(&self.project.overrides).await?;
        let is_users_own = commands
            .iter()
            .any(|known| known.name.eq_ignore_ascii_case(&name) && known.kind != SlashCommandKind::BuiltIn);
        match (name.as_str(), argument) {
            ("proposal", _) if !is_users_own => {
                let status = self.project.handle.status(&self.conversation).await?;
                ensure!(!status.approvals.is_empty(), "there are no pending edits.");
                return Ok(Next::Review);
            }
            ("revert", None) if !is_users_own && self.input.is_interactive() => self.review_applied().await?,
            ("quit" | "exit", _) => return Ok(Next::Quit),
            ("help", _) => {
                let lines = menu(commands).into_iter().map(|(name, what)| format!("/{name:14} {what}\n"));
                out::print(&(lines.collect::<String>() + KEYS))?;
            }
            ("new", _) => self.switch(None).await?,
            ("resume", None) => _ = reports::sessions(self.project, LISTED_CONVERSATIONS).await?,
            ("resume", Some(id)) => self.switch(Some(id.into())).await?,
            ("model", None) => _ = reports::models(self.project).await?,
            ("model", Some(id)) => self.use_model(id).await?,
            ("changes", number) => {
                let number = number
                    .map(str::parse)
                    .transpose()
                    .ok()
                    .context("give /changes the number of a batch.")?;
                reports::changes(self.project, &self.conversation, number).await?;
            }
            ("map", query) => _ = reports::map(self.project, query, DEFAULT_MAP_TOKENS, false).await?,
            _ if commands.iter().any(|known| known.name.eq_ignore_ascii_case(&name)) => {
                return Ok(Next::Send);
            }
            _ => out::print(&format!("There is no command /{name}. /help lists them.\n"))?,
        }
        Ok(Next::Prompt)
    }

    async fn use_model(&mut self, id: &str) -> Result<()> {
        let handle = &self.project.handle;
        // An endpoint with no list may still have the model.
        if let Ok(list) = handle.models(&self.project.overrides).await {
            let is_listed = list.models.iter().any(|model| protocol::is_same_model(&model.id, id));
            ensure!(is_listed || list.models.is_empty(), "there is no model {id}. /model lists them.");
        }
        let overrides = Overrides { model: Some(id.to_owned()), ..self.project.overrides.clone() };
        let probe = handle.probe_model(&overrides).await?;
        handle.notify(Request::Configure(self.conversation.clone(), SettingChange::Model(id.to_owned())));
        self.project.overrides = overrides;
        match probe.tools {
            Ok(tools) => Ok(out::print(&format!("Now using {id}. Tools: {}.\n", tools.label()))?),
            Err(why) => bail!("now using {id}, but there is no verdict on its tools: {why}"),
        }
    }
}

/// Each command with its arguments, and what it does.
fn menu(commands: Vec<SlashCommand>) -> Vec<(String, String)> {
    let own = HELP.iter().map(|(name, what)| ((*name).to_owned(), (*what).to_owned()));
    let is_listed = |name: &str| HELP.iter().any(|(usage, _)| usage.split(' ').next() == Some(name));
    let others = commands
        .into_iter()
        .filter(|command| command.kind != SlashCommandKind::BuiltIn || !is_listed(&command.name));
    own.chain(others.map(|command| (command.name, command.description))).collect()
}

/// It runs on the line editor's thread, where it may wait for the project.
pub fn completer(project: &TermProject) -> Complete {
    let handle = project.handle.clone();
    let overrides = project.overrides.clone();
    let runtime = tokio::runtime::Handle::current();
    Box::new(move |before, word| {
        if let Some(typed) = word.strip_prefix('@') {
            return runtime
                .block_on(handle.complete_path(typed))
                .unwrap_or_default()
                .iter()
                .map(protocol::mention)
                .collect();
        }
        let mut candidates: Vec<_> = match before.trim() {
            "" => {
                let commands = menu(runtime.block_on(handle.slash_commands(&overrides)).unwrap_or_default());
                commands
                    .iter()
                    .map(|(usage, _)| format!("/{}", usage.split(' ').next().unwrap_or(usage)))
                    .collect()
            }
            "/model" => {
                let list = runtime.block_on(handle.models(&overrides)).unwrap_or_default();
                list.models.into_iter().map(|model| model.id).collect()
            }
            _ => Vec::new(),
        };
        candidates.retain(|candidate| candidate.starts_with(word));
        candidates
    })
}
