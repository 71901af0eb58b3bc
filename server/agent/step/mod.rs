//! One step's request to the model: its prefix, making room for it, and recovering from a refusal.

mod compact;
mod inbox;
pub mod reply;

use std::mem::discriminant;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use crate::agent::prompt::git_status::GitStatus;
use crate::agent::prompt::system;
use crate::agent::step::reply::{Answer, Reader};
use crate::agent::{HistoryChange, Turn, TurnError};
use crate::message::{Call, Content, Message, Prefix, Reply};
use crate::protocol::NoticeKind;
use crate::provider::{self, Completion, CompletionRequest, Kind, Stop};
use crate::text;
use crate::tools::Toolbox;

/// The provider's count of the tokens in a history.
#[derive(Clone, Copy)]
pub struct TokenCount {
    /// How long the history was.
    messages: usize,
    tokens: usize,
}

pub enum Replied {
    /// With none, the model has finished.
    Calls(Vec<Call>),
    /// The reply is text that ends at the output limit.
    Cut,
}

impl Turn<'_> {
    /// Streams one reply into the history.
    pub async fn ask_model(&mut self) -> Result<Replied, TurnError> {
        self.context.report_new_diagnostics().await?;
        self.note_new_terms().await?;
        self.deliver_inbox().await?;
        let used = self.tokens_in_use().await?;
        if compact::is_near_limit(used, self.profile.model.window()) {
            match self.compact(used).await {
                Ok(_) => {}
                Err(TurnError::Failed(error)) => {
                    self.context.notify(NoticeKind::Warning, format!("{error:#}"))
                }
                Err(other) => return Err(other),
            }
        }
        let mut recovered_from = Vec::new();
        loop {
            let prefix = self.prefix().await?;
            let error = match self.stream(&prefix).await? {
                Ok(completion) => return self.take_reply(completion).await,
                Err(error) => error,
            };
            if recovered_from.contains(&discriminant(&error.kind)) {
                return Err(error.into());
            }
            recovered_from.push(discriminant(&error.kind));
            self.recover(error, &prefix).await?;
        }
    }

    /// The frozen start of every request. It is built anew only when it no longer fits.
    async fn prefix(&self) -> Result<Arc<Prefix>> {
        let size = if self.profile.model.has_small_window() { " small" } else { "" };
        let cache_key = format!("{}{size}", self.profile.tools.names().join(","));
        let has_whole_map = self.context.services.index.is_complete();
        let history = self.context.history().await?;
        if let Some(prefix) = history.prefix {
            // An index that arrived late is worth one lost cache, but not in the middle of a task.
            let is_between_tasks = matches!(history.messages.last(), Some(Message::User(_)));
            let has_better_map = prefix.has_partial_map && has_whole_map && is_between_tasks;
            if prefix.cache_key == cache_key && prefix.tools == self.profile.tools.specs() && !has_better_map
            {
                return Ok(prefix);
            }
        }
        drop(history.messages);
        let context = self.tool_context().await?;
        let tools = self.profile.tools.clone();
        let terms = self.profile.terms.clone();
        let has_changed_files = !self.context.recap().await?.changed.is_empty();
        let window = self.profile.model.window();
        let early = self.early_git_status.lock().take();
        let git = early.map_or_else(|| GitStatus::ask(context.workspace().root()), Ok)?;
        let (mut text, warnings) = tokio::task::spawn_blocking(move || {
            system::build(&context, &tools, &terms, git, has_changed_files, window)
        })
        .await??;
        self.context.warn_once(warnings);
        text += &self.profile.external_tools.instructions(&self.profile.tools.names());
        if self.profile.tools.names().contains(&"task") {
            text += &self.profile.agents.describe();
        }
        text += &self.profile.role;
        let prefix = Prefix {
            system: text,
            tools: self.profile.tools.specs(),
            cache_key,
            has_partial_map: !has_whole_map,
        };
        self.context.change(HistoryChange::Prefix(prefix.clone())).await?;
        Ok(Arc::new(prefix))
    }

    /// Shows a reply as it comes. If it breaks off, what was shown is kept, and the turn ends.
    async fn stream(&self, prefix: &Prefix) -> Result<Result<Completion, provider::Error>, TurnError> {
        let history = self.context.history().await?.messages;
        let request =
            CompletionRequest { encoder: Some(&self.encoder), ..CompletionRequest::new(prefix, &history) };
        let Answer { result: completed, shown } = self.request(request, Reader::User).await;
        drop(history);
        if matches!(completed, Ok(Ok(_))) || shown.trim().is_empty() {
            return completed;
        }
        let reply = Reply { parts: vec![Content::Text(shown).into()], ..Reply::default() };
        self.context.append(Message::Assistant(reply)).await?;
        Ok(Ok(completed??))
    }

    /// Changes the conversation so that the request can be sent again, or gives the error back.
    async fn recover(&mut self, error: provider::Error, prefix: &Prefix) -> Result<(), TurnError> {
        match error.kind {
            Kind::Overflow(_) => match self.compact(self.tokens_in_use().await?).await {
                Ok(true) => Ok(()),
                Ok(false) => Err(anyhow!(
                    "{error} The prompt alone is too long for this model. Shorten it, or use a larger window."
                )
                .into()),
                Err(TurnError::Failed(cause)) => Err(cause.context(error.to_string()).into()),
                Err(other) => Err(other),
            },
            Kind::Signature if self.context.history().await?.messages.iter().any(Message::is_signed) => {
                Ok(self.context.change(HistoryChange::DropSignatures).await?)
            }
            Kind::NoTools if !prefix.tools.is_empty() => {
                self.set_tools(Toolbox::default());
                let warning = format!(
                    "{} refused tools, so og is asking again without tools. ({error})",
                    self.profile.model.id
                );
                self.context.show(NoticeKind::Warning, warning);
                Ok(())
            }
            _ => Err(error.into()),
        }
    }

    /// The provider's last count plus an estimate of what has come since.
    async fn tokens_in_use(&self) -> Result<usize> {
        let prefix = self.prefix().await?;
        let history = self.context.history().await?.messages;
        let estimate = prefix.tokens() + history.tokens();
        if let Some(count) = self.memory.last_token_count
            && let Some(uncounted) = history.get(count.messages..)
        {
            // A count far below the estimate comes from a server that cuts prompts or does not count.
            return Ok((count.tokens + compact::tokens(uncounted)).max(estimate * 2 / 3));
        }
        Ok(estimate)
    }

    pub async fn compact_on_request(&mut self) -> Result<(), TurnError> {
        let is_empty = self.context.history().await?.messages.is_empty();
        if is_empty || !self.compact(self.tokens_in_use().await?).await? {
            self.context.show(NoticeKind::Info, "There is nothing to compact yet.");
        }
        Ok(())
    }

    /// Halves the history, or more if the window needs that. Gives whether it got shorter.
    async fn compact(&mut self, used: usize) -> Result<bool, TurnError> {
        let fixed = self.prefix().await?.tokens();
        let history = self.context.history().await?.messages;
        let before = history.tokens();
        // The budget is in estimated tokens, which may be far from what the provider counts.
        let room = (self.profile.model.window() * (fixed + before) / used.max(1)).saturating_sub(fixed);
        let recap = self.context.recap().await?;
        let jobs = self.context.executor.jobs.running().iter().map(|job| job.line()).collect();
        let carried = compact::Carried { recap, jobs };
        let compacted = match compact::compact(self, &history, &carried, room.min(before) / 2).await {
            Err(TurnError::Failed(cause)) => {
                return Err(cause.context("cannot shorten the conversation, so it stays as it is").into());
            }
            other => other?,
        };
        let after = compact::tokens(&compacted);
        if after >= before {
            return Ok(false);
        }
        self.context.change(HistoryChange::Compact(compacted)).await?;
        self.memory.last_token_count = None;
        self.on_session_start("compact").await?;
        self.context.notify(
            NoticeKind::Info,
            format!("Compacted the conversation from about {before} to {after} tokens."),
        );
        Ok(true)
    }

    async fn take_reply(&mut self, completion: Completion) -> Result<Replied, TurnError> {
        let Completion { mut reply, stop, usage, .. } = completion;
        // The provider may have stopped it in the middle of a call, or because of one.
        if matches!(stop, Stop::Refused(_)) {
            reply.parts.retain(|part| matches!(part.content, Content::Text(_)));
        }
        let calls: Vec<_> = reply.calls().cloned().collect();
        let is_silent = reply.text().trim().is_empty();
        self.context.append(Message::Assistant(reply)).await?;
        self.memory.last_token_count = None;
        if usage.input > 0 {
            let messages = self.context.history().await?.messages.len();
            self.memory.last_token_count = Some(TokenCount { messages, tokens: usage.tokens() });
        }
        if !calls.is_empty() {
            return Ok(Replied::Calls(calls));
        }
        let error = match stop {
            Stop::Finished => {
                if is_silent {
                    self.context.notify(
                        NoticeKind::Warning,
                        "The model stopped with no answer. Ask again, or try another model.",
                    );
                }
                return Ok(Replied::Calls(calls));
            }
            Stop::Length => return Ok(Replied::Cut),
            Stop::Refused(why) => anyhow!(
                "The provider refused to go on: {} Rephrase, or try another model.",
                text::sentence(&why)
            ),
            Stop::Other(reason) => {
                anyhow!("The provider ended the reply with \"{reason}\". Rephrase, or try another model.")
            }
        };
        Err(error.into())
    }
}
