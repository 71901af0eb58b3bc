//! One step's request: its prefix, making room for it, and mending what a provider refuses.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::turn::{Halt, Turn};
use super::{compact, mention, prompt};
use crate::event::{Event, NoticeKind};
use crate::message::{Call, Content, Message, Prefix, Reply, Usage};
use crate::provider::{self, Completion, CompletionRequest, Delta, Kind, Stop};
use crate::session::Record;
use crate::tools::Toolbox;

impl Turn {
    /// Streams one reply into the history, and gives its calls.
    pub async fn ask_model(&mut self) -> Result<Vec<Call>, Halt> {
        self.cancel.run_until_cancelled(self.agent.report_breakage()).await.transpose()?;
        self.deliver().await?;
        let used = self.tokens_in_use().await?;
        if compact::is_near_limit(used, self.model.window())
            && let Err(error) = self.compact(used).await
        {
            self.agent.notify(NoticeKind::Warning, format!("{error:#}"));
        }
        let mut mended = Vec::new();
        loop {
            let (prefix, history) = (self.prefix().await?, self.history());
            let error = match self.stream(CompletionRequest::new(&prefix, &history)).await? {
                Ok(completion) => {
                    drop(history);
                    return self.take_reply(completion);
                }
                Err(error) if mended.contains(&std::mem::discriminant(&error.kind)) => {
                    return Err(error.into());
                }
                Err(error) => error,
            };
            mended.push(std::mem::discriminant(&error.kind));
            self.mend(error, &prefix).await?;
        }
    }

    /// Moves what is queued into the history, each prompt with what it points at.
    pub async fn deliver(&self) -> Result<(), Halt> {
        let (mut additions, mut failure) = (Vec::new(), None);
        // More may be queued meanwhile, and must go with the rest.
        while let Some(message) = self.queued(additions.len())? {
            let addition = self.surroundings(message).await;
            additions.push(addition.unwrap_or_else(|error| {
                format!("[og: the request below failed, so ignore it: {}]\n", failure.insert(error))
            }));
        }
        self.agent.state.lock().prompt_waits = false;
        if !additions.is_empty() {
            self.agent.record(Record::Delivered { additions })?;
        }
        failure.map_or(Ok(()), |error| Err(error.into()))
    }

    fn queued(&self, index: usize) -> Result<Option<Message>, Halt> {
        if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        Ok(self.agent.state.lock().session.state().inbox.get(index).cloned())
    }

    async fn surroundings(&self, message: Message) -> Result<String> {
        let Message::User(prompt) = message else { return Ok(String::new()) };
        let (context, config, model) = (self.tool_context(), self.config.clone(), Arc::clone(&self.model));
        context.workspace.pull(&mention::named(&prompt.text, &context, model.has_small_window())).await;
        tokio::task::spawn_blocking(move || prompt::surroundings(&prompt, &context, &config, &model)).await?
    }

    pub fn history(&self) -> Arc<Vec<Message>> {
        Arc::clone(&self.agent.state.lock().session.state().history)
    }

    pub async fn prefix(&self) -> Result<Arc<Prefix>> {
        let is_small = self.model.has_small_window();
        let cache_key = format!("{}{}", self.tools.names().join(","), if is_small { " small" } else { "" });
        let frozen = self.agent.state.lock().session.state().prefix.clone();
        // An index that arrived late is worth one lost cache, but not in the middle of a task.
        let is_between_tasks = matches!(self.history().last(), Some(Message::User(_)));
        let has_whole_map = self.agent.index.is_complete();
        let is_outdone = |prefix: &Prefix| prefix.has_partial_map && has_whole_map && is_between_tasks;
        if let Some(prefix) = frozen.filter(|prefix| {
            prefix.cache_key == cache_key && prefix.tools == self.tools.specs() && !is_outdone(prefix)
        }) {
            return Ok(prefix);
        }
        let (context, config, tools) = (self.tool_context(), self.config.clone(), self.tools.clone());
        let window = self.model.window();
        let (system, warnings) =
            tokio::task::spawn_blocking(move || prompt::system(&context, &config, &tools, window)).await??;
        self.agent.warn_once(warnings);
        let prefix = Prefix { system, tools: self.tools.specs(), cache_key, has_partial_map: !has_whole_map };
        self.agent.record(Record::Prefix(prefix.clone()))?;
        Ok(Arc::new(prefix))
    }

    /// Shows a reply as it comes. If it breaks off, what was shown is kept.
    pub async fn stream(
        &self,
        request: CompletionRequest<'_>,
    ) -> Result<Result<Completion, provider::Error>, Halt> {
        let mut said = String::new();
        let mut show = |delta| {
            match &delta {
                Delta::Text(text) => said.push_str(text),
                Delta::Retry(_) => said.clear(),
                _ => {}
            }
            self.agent.emit(match delta {
                Delta::Text(text) => Event::Text { text },
                Delta::Reasoning(text) => Event::Reasoning { text },
                Delta::Retry(text) | Delta::Warning(text) => Event::notice(NoticeKind::Warning, text),
            });
        };
        let completed = self.cancel.run_until_cancelled(self.model.complete(request, &mut show)).await;
        if !matches!(completed, Some(Ok(_))) && !said.trim().is_empty() {
            let reply = Reply { parts: vec![Content::Text(said).into()], ..Reply::default() };
            self.agent.record(Record::Message { message: Message::Assistant(reply) })?;
            return Err(completed.and_then(Result::err).map_or(Halt::Cancelled, Halt::from));
        }
        completed.ok_or(Halt::Cancelled)
    }

    /// Changes the conversation so that the request can be sent again, or gives the error back.
    async fn mend(&mut self, error: provider::Error, prefix: &Prefix) -> Result<()> {
        match error.kind {
            Kind::Overflow(_) => {
                let has_shrunk =
                    self.compact(self.tokens_in_use().await?).await.with_context(|| error.to_string())?;
                anyhow::ensure!(
                    has_shrunk,
                    "{error} The prompt alone is too long for this model. Shorten it, or use a larger window."
                );
            }
            Kind::Signature if self.history().iter().any(Message::is_signed) => {
                self.agent.record(Record::Unsigned)?
            }
            Kind::NoTools if !prefix.tools.is_empty() => {
                self.tools = Toolbox::default();
                self.agent.notify(
                    NoticeKind::Warning,
                    format!(
                        "{} refused tools, so og is asking again without tools. ({error})",
                        self.model.id
                    ),
                );
            }
            _ => return Err(error.into()),
        }
        Ok(())
    }

    /// The provider's last count plus an estimate of what has come since.
    async fn tokens_in_use(&self) -> Result<usize> {
        let (history, prefix) = (self.history(), self.prefix().await?);
        let estimate = prefix.tokens() + compact::tokens(&history);
        let counted = self
            .agent
            .state
            .lock()
            .counted
            .and_then(|(messages, tokens)| Some(tokens + compact::tokens(history.get(messages..)?)));
        // A count far below the estimate comes from a server that cuts prompts or does not count.
        Ok(counted.map_or(estimate, |counted| counted.max(estimate * 2 / 3)))
    }

    pub async fn compact_on_request(&self) -> Result<()> {
        if self.history().is_empty() || !self.compact(self.tokens_in_use().await?).await? {
            self.agent.notify(NoticeKind::Info, "There is nothing to compact yet.");
        }
        Ok(())
    }

    /// Halves the history, or more if the window needs that. Gives whether it got shorter.
    async fn compact(&self, used: usize) -> Result<bool> {
        let (history, fixed) = (self.history(), self.prefix().await?.tokens());
        let before = compact::tokens(&history);
        // The budget is in estimated tokens, which may be far from what the provider counts.
        let room = (self.model.window() * (fixed + before) / used.max(1)).saturating_sub(fixed);
        let compacting = compact::compact(&self.model, &history, room.min(before) / 2);
        let Some(compacted) = self.cancel.run_until_cancelled(compacting).await else { return Ok(true) };
        let history = compacted.context("cannot shorten the conversation, so it stays as it is")?;
        let after = compact::tokens(&history);
        if after < before {
            self.agent.record(Record::Compacted { history })?;
            self.agent.state.lock().counted = None;
            self.agent.notify(
                NoticeKind::Info,
                format!("Compacted the conversation from about {before} to {after} tokens."),
            );
        }
        Ok(after < before)
    }

    pub fn report_usage(&self, usage: Usage) {
        log::info!("tokens: {} in, {} cached, {} out", usage.input, usage.cached, usage.output);
        let (model, window) = (self.model.id.clone(), self.model.window());
        let left = window.saturating_sub(usage.input + usage.output);
        self.agent.emit(Event::Usage {
            model,
            input: usage.input,
            cached: usage.cached,
            output: usage.output,
            window,
            left,
        });
    }

    pub fn take_reply(&self, completion: Completion) -> Result<Vec<Call>, Halt> {
        let Completion { reply, stop, usage, .. } = completion;
        let (calls, is_silent): (Vec<_>, _) =
            (reply.calls().cloned().collect(), reply.text().trim().is_empty());
        self.agent.record(Record::Message { message: Message::Assistant(reply) })?;
        let messages = self.history().len();
        self.agent.state.lock().counted = (usage.input > 0).then_some((messages, usage.input + usage.output));
        self.report_usage(usage);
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
