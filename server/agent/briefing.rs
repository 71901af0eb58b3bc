//! What a turn tells the model and the user beside the conversation itself.

use std::path::Path;

use anyhow::Result;

use super::turn::Turn;
use super::{Agent, list_slash_commands};
use crate::config::Config;
use crate::event::NoticeKind;
use crate::message::{Call, Message};
use crate::prompts::instructions::{self, Instructions};
use crate::prompts::slash_commands;
use crate::tools;

impl Agent {
    /// It is shown once in a conversation, however often it is met.
    pub(super) fn say_once(&self, kind: NoticeKind, text: String) {
        if self.state.lock().said.insert(text.clone()) {
            self.notify(kind, text);
        }
    }

    /// It may be a slip, or only a sentence that starts with a path.
    pub(super) fn warn_of_unknown_command(&self, prompt: &str) {
        let Some((name, _)) = slash_commands::invocation(prompt) else { return };
        let config = Config::load(self.workspace.root(), &self.state.lock().overrides);
        let is_other = |(known, _): &(String, String)| !known.eq_ignore_ascii_case(&name);
        if config.is_ok_and(|config| list_slash_commands(&config).iter().all(is_other)) {
            self.notify(
                NoticeKind::Warning,
                format!("There is no command /{name}, so the model gets it as text."),
            );
        }
    }

    pub(super) fn warn_once(&self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(|warning| self.say_once(NoticeKind::Warning, warning));
    }
}

impl Turn {
    /// A folder's own instructions arrive when a call first works under it.
    pub fn brief_on_folders(&self, call: &Call) -> Result<()> {
        let workspace = &self.agent.workspace;
        let Some(path) = tools::path(call, workspace) else { return Ok(()) };
        let (root, path) = (workspace.root(), workspace.absolute(&path));
        let folders: Vec<_> = path.ancestors().take_while(|folder| *folder != root).collect();
        for file in
            folders.into_iter().rev().filter_map(instructions::file_in).filter(|file| !self.has_heard(file))
        {
            let mut found = Instructions::of_file(&file, root);
            let text = found.render(root, instructions::MAX_BYTES.min(self.model.window() / 2));
            self.agent.warn_once(found.warnings);
            if !text.is_empty() {
                self.agent.tell_model(format!("These hold for work in that folder.{text}"))?;
            }
        }
        Ok(())
    }

    /// The history is the record, so after a restart they are not sent twice, and after a
    /// compaction they are sent again.
    fn has_heard(&self, file: &Path) -> bool {
        let (heading, state) =
            (instructions::heading(file, self.agent.workspace.root()), self.agent.state.lock());
        let mut messages = state.session.state().history.iter().chain(&state.session.state().inbox);
        messages.any(|message| matches!(message, Message::Note { text } if text.contains(&heading)))
    }
}
