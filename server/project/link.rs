//! How slow work leaves the project, and how its results come back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::{mpsc, oneshot, watch};

use super::open::OpenConversation;
use super::{Input, Project};
pub(super) use crate::agent::respond;
use crate::conversation::{Conversation, LogSync};
use crate::protocol::ConversationId;
use crate::services::Services;
use crate::workspace::{Buffers, Snapshot};

/// What a worker holds in place of the project.
#[derive(Clone)]
pub(super) struct Link {
    inbox: mpsc::UnboundedSender<Input>,
    pub services: Arc<Services>,
    pub buffers: watch::Receiver<Buffers>,
}

impl Link {
    pub fn new(
        inbox: mpsc::UnboundedSender<Input>,
        services: Arc<Services>,
        buffers: watch::Receiver<Buffers>,
    ) -> Self {
        Self { inbox, services, buffers }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::new(Arc::clone(&self.services.workspace), Arc::clone(&self.buffers.borrow()))
    }

    pub fn send(&self, input: Input) {
        if self.inbox.send(input).is_err() {
            log::debug!("project: dropped an input, because the project has ended");
        }
    }

    /// Has the project run `step` as its next input.
    pub fn post(&self, step: impl FnOnce(&mut Project) + Send + 'static) {
        self.send(Input::Continuation(Box::new(step)));
    }

    /// The same, and waits for the result.
    pub async fn call<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Project) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        self.post(move |project| respond(sender, step(project)));
        result.await.context("the project has ended")
    }

    /// The same, for a step that needs only one conversation.
    pub async fn call_on<T: Send + 'static>(
        &self,
        id: &ConversationId,
        step: impl FnOnce(&mut Conversation) -> T + Send + 'static,
    ) -> Result<T> {
        let id = id.clone();
        self.call(move |project| Ok(step(project.conversation(&id)?))).await?
    }

    /// Runs `work` on another thread, and then `then` in the project. A panic in `work` is an error.
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
        then: impl FnOnce(&mut Project, Result<T>) + Send + 'static,
    ) {
        self.spawn(blocking(work), then);
    }

    /// Runs `work` as a task, and then `then` in the project. A panic in `work` is an error.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
        then: impl FnOnce(&mut Project, Result<T>) + Send + 'static,
    ) {
        let link = self.clone();
        let task = tokio::spawn(work);
        tokio::spawn(async move {
            let result = task.await.unwrap_or_else(|panic| Err(panic.into()));
            link.post(move |project| then(project, result));
        });
    }

    pub fn after(&self, delay: Duration, step: impl FnOnce(&mut Project) + Send + 'static) {
        let link = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            link.post(step);
        });
    }
}

impl Project {
    /// Runs `work` as a task, and then `then`. The conversation is not settled in between, and so stays open.
    pub(super) fn spawn_for<T: Send + 'static>(
        &mut self,
        id: &ConversationId,
        work: impl Future<Output = Result<T>> + Send + 'static,
        then: impl FnOnce(&mut Self, Result<T>) + Send + 'static,
    ) {
        let unsettled = self.conversations.get(id).map(OpenConversation::unsettle);
        self.link.spawn(work, move |project, result| {
            drop(unsettled);
            then(project, result);
        });
    }
}

/// Runs `work` on another thread, where it holds up no keystroke.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub(super) async fn sync_log(sync: LogSync) -> Result<()> {
    Ok(tokio::task::spawn_blocking(move || sync.run()).await?)
}
