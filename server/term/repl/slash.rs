//! The REPL's own commands.

use anyhow::{Context, Result, bail, ensure};

use super::session::Session;
use crate::config::Overrides;
use crate::protocol::{
    self, DEFAULT_MAP_TOKENS, PromptInput, Request, SettingChange, SlashCommand, SlashCommandKind,
};
use crate::term::{out, reports, style};

const HELP: [(&str, &str); 10] = [
    ("help", "Show this"),
    ("new", "Begin a new conversation. This one goes on if it has work in hand"),
    ("resume [ID]", "Go to another conversation"),
    ("model [ID]", "Switch to another model, and test its use of tools"),
    ("changes [N]", "List this conversation's changes, or show batch N"),
    ("revert [ID]", "Keep or revert each hunk that was last applied"),
    ("proposal", "Review the hunks that are pending"),
    ("map [TEXT]", "Show the repo map, or its focus for TEXT"),
    ("quit", "Leave"),
    ("exit", "Leave"),
];
const LISTED_CONVERSATIONS: usize = 20;
const KEYS: &str = "
Enter sends, and during a turn it steers. Ctrl+J, Shift+Enter, Alt+Enter, or \\ and Enter adds a line.
Ctrl+G edits the prompt in $EDITOR. Up and Ctrl+R bring back earlier prompts.
Tab completes commands and @paths. Shift+Tab switches plan mode. Ctrl+O expands or folds output.
!command runs in your shell, and its output goes with your next prompt. !!command keeps it to you.
Esc or Ctrl+C cancels a turn and keeps its work. At an empty prompt, Ctrl+C or Ctrl+D leaves.
";

pub enum Next {
    Prompt,
    /// The line is for the agent.
    Send,
    /// The user wants to be asked about what is pending.
    Review,
    /// The user wants to be asked about what was last applied.
    Revert,
    /// The user is to pick the argument of this command from a list.
    Pick(&'static str),
    Quit,
}

impl Session<'_> {
    pub async fn send(&mut self, input: PromptInput) -> Result<()> {
        match self.project.handle.prompt(&self.conversation, input).await? {
            // Its past is on the screen already.
            Some(fork) => self.show(fork, 0).await,
            None => Ok(()),
        }
    }

    pub async fn slash(&mut self, line: &str) -> Result<Next> {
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
            ("revert", None) if !is_users_own && self.is_interactive() => return Ok(Next::Revert),
            ("resume", None) if style::is_screen() && self.is_interactive() => {
                return Ok(Next::Pick("/resume"));
            }
            ("model", None) if style::is_screen() && self.is_interactive() => {
                return Ok(Next::Pick("/model"));
            }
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
pub fn menu(commands: Vec<SlashCommand>) -> Vec<(String, String)> {
    let own = HELP.iter().map(|(name, what)| ((*name).to_owned(), (*what).to_owned()));
    let is_listed = |name: &str| HELP.iter().any(|(usage, _)| usage.split(' ').next() == Some(name));
    let others = commands
        .into_iter()
        .filter(|command| command.kind != SlashCommandKind::BuiltIn || !is_listed(&command.name));
    own.chain(others.map(|command| (command.name, command.description))).collect()
}
