//! Starts attempts at a task, and switches between them.

use anyhow::{Context, Result, ensure};

use super::Project;
use super::link::blocking;
use crate::message::Prompt;
use crate::protocol::TurnId;
use crate::protocol::{AttemptId, ConversationId, attempt_count};
use crate::review::{Place, StagedSnapshot, Staging};

impl Project {
    pub(super) fn try_often(&mut self, id: &ConversationId, arguments: &str, prompt: &Prompt) -> Result<()> {
        let (count, words) = arguments
            .split_once(char::is_whitespace)
            .context("say how often and what, as in /try 3 fix the parser.")?;
        let attempts = Some(attempt_count(count).map_err(anyhow::Error::msg)?);
        self.prompt(id, Prompt { text: words.trim().to_owned(), attempts, ..prompt.clone() })
    }

    /// With no number, it lists them.
    pub(super) fn switch_attempt(&mut self, id: &ConversationId, number: &str) -> Result<()> {
        let conversation = self.conversation(id)?;
        if number.is_empty() {
            let views = conversation.attempt_views();
            ensure!(!views.is_empty(), "there are no attempts. /try N TEXT makes some.");
            let mark = |is_chosen| if is_chosen { ", the proposal" } else { "" };
            let lines = views.iter().map(|view| view.line() + mark(view.chosen)).collect();
            return self.show_lines(id, || Ok(lines));
        }
        let number =
            AttemptId(number.parse().ok().context("give the number of an attempt. /attempt lists them.")?);
        let (proposal, turn) = (conversation.proposal_of(number)?, conversation.state().last_turn);
        ensure!(
            !conversation.state().ledger.has_changes_of(turn),
            "you have accepted some of this attempt. /undo that first."
        );
        let now = self.staged_snapshot(&self.conversations[id].conversation);
        let mut wanted = now.without_proposal();
        wanted.proposal.restore(&proposal);
        let id = id.clone();
        self.spawn_for(
            &id.clone(),
            blocking(move || stage_switch(&now, &wanted, turn)),
            move |project, staging| {
                if let Err(error) =
                    staging.and_then(|staging| project.conversation(&id)?.switch_attempt(number, &staging))
                {
                    project.report(&id, &error);
                }
            },
        );
        Ok(())
    }
}

fn stage_switch(now: &StagedSnapshot, wanted: &StagedSnapshot, turn: TurnId) -> Result<Staging> {
    for path in wanted.proposal.files().keys() {
        let file = wanted.base.file_or_blank(path);
        let places = wanted.pending(path, &file)?.places(file.text.as_deref());
        ensure!(
            !places.iter().any(|place| matches!(place, Place::Conflict(_))),
            "that attempt's lines in {path} have changed since. Ask for the change again."
        );
    }
    Ok(now.stage_command(&now.changes_to(wanted)?, turn)?.staging)
}
