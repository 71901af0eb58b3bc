//! Moves what is queued into the history, each prompt with the context that it points at.

use std::sync::Arc;

use anyhow::Result;

use crate::agent::prompt::{self, PromptContext, mention};
use crate::agent::{HistoryChange, Turn, TurnError};
use crate::message::{Image, Message, Prompt};
use crate::prompts;
use crate::protocol::{self, NoticeKind};
use crate::text;

impl Turn<'_> {
    pub async fn deliver_inbox(&self) -> Result<(), TurnError> {
        let mut failure = None;
        // More may be queued meanwhile, and must go with the rest.
        loop {
            let inbox = self.context.inbox().await?;
            if inbox.is_empty() {
                return failure.map_or(Ok(()), |error| Err(TurnError::Failed(error)));
            }
            let mut additions = Vec::new();
            let mut images = Vec::new();
            for message in inbox {
                let gathered = match message {
                    Message::User(prompt) => {
                        let mut before = self.before_prompt(&prompt).await?;
                        before += &self.profile.agents.hints(&prompt.text);
                        let gathered = self.context.unless_cancelled(self.prompt_context(prompt)).await??;
                        gathered.map(|(addition, images)| (before + &addition, images))
                    }
                    _ => Ok(Default::default()),
                };
                let (addition, mentioned) = gathered.unwrap_or_else(|error| {
                    (
                        format!("[og: the request below failed, so ignore it: {}]\n", failure.insert(error)),
                        Vec::new(),
                    )
                });
                additions.push(addition);
                images.push(mentioned);
            }
            if images.iter().all(Vec::is_empty) {
                images.clear();
            }
            let delivered = self.context.change(HistoryChange::Deliver { additions, images }).await;
            if self.context.cancel.is_cancelled() {
                return Err(TurnError::Cancelled);
            }
            delivered?;
        }
    }

    /// The inner error is the prompt's own, such as a slash command that cannot be expanded.
    async fn prompt_context(&self, prompt: Prompt) -> Result<Result<(String, Vec<Image>)>, TurnError> {
        if let Some(expansion) = self.profile.external_tools.expand(&prompt.text).await {
            return Ok(expansion.map(|text| (prompt::stands_for(&text), Vec::new())));
        }
        self.warn_of_unknown_command(&prompt.text);
        let named =
            mention::named(&prompt.text, &self.tool_context().await?, self.profile.model.has_small_window());
        self.context.pull(named.found.into_iter().map(|mention| mention.path).collect()).await?;
        let context = self.tool_context().await?;
        let config = self.profile.config.clone();
        let model = Arc::clone(&self.profile.model);
        let is_guided = self.is_guided();
        let is_follow_up = !self.context.history().await?.messages.is_empty();
        let gathered = tokio::task::spawn_blocking(move || {
            prompt::context(&prompt, &context, &config, &model, is_guided, is_follow_up)
        })
        .await?;
        Ok(match gathered {
            Ok(PromptContext { text, versions, images, warnings }) => {
                if !warnings.is_empty() {
                    self.context.notify(NoticeKind::Warning, text::one_line(&warnings.join(" "), 1000));
                }
                self.context.change(HistoryChange::Read(versions)).await?;
                Ok((text, images))
            }
            Err(error) => Err(error),
        })
    }

    /// It may be a slip, or only a sentence that starts with a path.
    fn warn_of_unknown_command(&self, prompt: &str) {
        let Some((name, _)) = protocol::slash_command(prompt) else { return };
        if !prompts::list_slash_commands(&self.profile.config)
            .iter()
            .any(|known| known.name.eq_ignore_ascii_case(&name))
        {
            self.context.show(
                NoticeKind::Warning,
                format!("There is no command /{name}, so the model gets it as text."),
            );
        }
    }
}
