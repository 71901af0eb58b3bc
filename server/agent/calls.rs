//! Runs one reply's calls: reads side by side, changes in order. Each gets exactly one result.

use std::fmt::Write;

use anyhow::Result;
use futures_util::StreamExt;

use super::turn::{Halt, Turn};
use crate::event::Event;
use crate::map::syntax;
use crate::message::{Call, Message, Status, ToolResult};
use crate::review::Change;
use crate::session::Record;
use crate::text;
use crate::tools::{self, MAX_RESULT_BYTES, Plan, ToolContext};

const PARALLEL_READS: usize = 8;
const CHANGE_APPROACH: &str =
    "\n[This exact call has now failed twice. Change your approach: a third failure ends the turn.]";

/// How a call ended.
pub struct Done {
    pub status: Status,
    pub text: String,
    /// It may have changed what a later call finds.
    pub changed_project: bool,
}

impl Done {
    pub fn new(status: Status, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), changed_project: false }
    }

    pub fn never_ran() -> Self {
        Self::new(Status::Cancelled, "Cancelled before it ran.")
    }

    /// `None` stands for work that was cancelled.
    pub fn of(result: Option<Result<String>>) -> Self {
        match result {
            Some(Ok(text)) => Self::new(Status::Ok, text),
            Some(Err(error)) => Self::new(Status::Failed, format!("Error: {error:#}")),
            None => Self::new(
                Status::Cancelled,
                "Cancelled by the user: it was interrupted and may have partly run.",
            ),
        }
    }
}

impl Turn {
    pub async fn run_calls(&mut self, calls: &[Call]) -> Result<(), Halt> {
        (self.broke_syntax, *self.reply_lost_edits.get_mut()) = (false, false);
        let (tools, mut repeated) = (self.tools.clone(), None);
        for group in calls.chunk_by(|a, b| tools.only_reads(a) && tools.only_reads(b)) {
            for call in group {
                log::info!("tool: {}", tools::summary(call));
                self.agent.emit(tools::started(call));
            }
            let paths: Vec<_> =
                group.iter().filter_map(|call| tools::path(call, &self.agent.workspace)).collect();
            self.cancel.run_until_cancelled(self.agent.workspace.pull(&paths)).await;
            let results = if self.cancel.is_cancelled() || repeated.is_some() {
                group.iter().map(|_| Done::never_ran()).collect()
            } else if let [call] = group {
                vec![self.run_call(call).await?]
            } else {
                let plans: Vec<_> = group.iter().map(|call| self.plan(call)).collect();
                futures_util::stream::iter(plans).buffered(PARALLEL_READS).map(answer).collect().await
            };
            for (call, mut done) in group.iter().zip(results) {
                match (done.status == Status::Failed).then(|| self.guard.failed(call)) {
                    Some(2) => done.text.push_str(CHANGE_APPROACH),
                    Some(3..) => repeated = Some(tools::summary(call)),
                    _ if done.changed_project => self.guard.reset(),
                    _ => {}
                }
                self.finish(call, done)?;
                self.brief_on_folders(call)?;
            }
        }
        match repeated {
            _ if self.cancel.is_cancelled() => Err(Halt::Cancelled),
            Some(call) => Err(Halt::Repeated(call)),
            None => Ok(()),
        }
    }

    async fn run_call(&mut self, call: &Call) -> Result<Done> {
        let agent = std::sync::Arc::clone(&self.agent);
        // No decision may land between the planning of an edit and its staging.
        let proposing = agent.proposing.lock().await;
        let planned = match self.plan(call).await {
            Some(Ok(Plan::Stage(change, message))) => return self.stage(*change, message).await,
            planned => planned,
        };
        drop(proposing);
        match planned {
            Some(Ok(Plan::Run { script, unsandboxed })) => self.run_command(&script, unsandboxed).await,
            Some(Ok(Plan::External(tool))) => self.call_external(call, &tool).await,
            #[cfg(feature = "web")]
            Some(Ok(Plan::Fetch { url, offset })) => self.fetch(url, offset).await,
            planned => Ok(answer(planned)),
        }
    }

    pub fn tool_context(&self) -> ToolContext {
        ToolContext {
            workspace: self.agent.workspace.clone(),
            proposal: self.agent.shown_proposal().0,
            index: self.agent.index.clone(),
            skills: self.skills.clone(),
            seen: self.agent.seen.clone(),
            result_bytes: (MAX_RESULT_BYTES - 1024).min(self.model.window() * 2 / 3),
            cancel: self.cancel.clone(),
        }
    }

    /// `None` if the turn was cancelled first.
    async fn plan(&self, call: &Call) -> Option<Result<Plan>> {
        let (tools, call, context) = (self.tools.clone(), call.clone(), self.tool_context());
        let planned = self
            .cancel
            .run_until_cancelled(tokio::task::spawn_blocking(move || tools.plan(&call, &context)))
            .await?;
        Some(planned.unwrap_or_else(|panic| Err(panic.into())))
    }

    async fn stage(&mut self, change: Change, mut message: String) -> Result<Done> {
        let (Change::Write { file, .. } | Change::Rename { file, .. } | Change::Delete { file }) = &change;
        // Staging cuts the file's hunks anew, which would drop those in conflict unreported.
        self.agent.drop_conflicts(Some(&file.origin)).await?;
        if let Change::Write { file, text } = &change {
            let (path, before, after) =
                (file.path.clone(), file.text.clone().unwrap_or_default(), text.clone());
            let errors =
                tokio::task::spawn_blocking(move || syntax::new_errors(&path, &before, &after)).await?;
            if !errors.is_empty() {
                self.broke_syntax = true;
                let _ = write!(
                    message,
                    "\nThis introduced a syntax error. Mend it before the user sees it:\n{}",
                    errors.join("\n")
                );
            }
        }
        let staged = self
            .agent
            .state
            .lock()
            .session
            .propose(|proposal| Ok(proposal.stage(change, &self.agent.workspace)))?;
        self.agent.refresh().await?;
        Ok(match staged {
            Ok(()) => Done { changed_project: true, ..Done::new(Status::Ok, message) },
            Err(error) => answer(Some(Err(error))),
        })
    }

    fn finish(&self, call: &Call, done: Done) -> Result<()> {
        for (path, version) in self.agent.seen.take_unlogged() {
            self.agent.record(Record::Seen { path, version })?;
        }
        let Done { status, text, .. } = done;
        let text = text::clip(&text, MAX_RESULT_BYTES - '…'.len_utf8()).into_owned();
        let result = ToolResult { call: call.id.clone(), status, text: text.clone() };
        self.agent.record(Record::Message { message: Message::Tool(result) })?;
        self.agent.emit(Event::ToolFinished {
            id: call.id.clone(),
            name: call.name.clone(),
            status,
            output: text,
        });
        Ok(())
    }
}

/// The result of a plan that has no effect to carry out.
fn answer(planned: Option<Result<Plan>>) -> Done {
    match planned {
        Some(Ok(Plan::Answer(text))) => Done::of(Some(Ok(text))),
        Some(Err(error)) => Done::of(Some(Err(error))),
        _ => Done::never_ran(),
    }
}
