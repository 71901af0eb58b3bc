//! One ACP session. A prompt request lasts until the turn is over and nothing is left to decide.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use anyhow::{Context, Result, bail};
use tokio_util::sync::CancellationToken;

use super::Client;
use super::options::Options;
use super::project::AcpProject;
use super::updates::SessionUpdates;
use crate::config::{Approve, Overrides, Review};
use crate::message::Image;
use crate::project::{ProjectHandle, Updates};
use crate::protocol::{
    self, Approval, Attachment, ConversationId, ConversationStatus, Ending, Envelope, Event, Interactivity,
    Item, ItemKind, ItemState, PromptInput, Remedy, Request, Settings, SetupView, SlashCommand, Update,
};
use crate::sync::Lock;
use crate::text;
use crate::workspace::{RelPath, real_path};

/// An edit that cannot be written stays open, and some clients accept whatever they are asked.
const MAX_REPEATED_QUESTIONS: usize = 3;
/// Zed drops a list of commands that comes right behind the response.
const CLIENT_SETTLES: Duration = Duration::from_millis(700);

pub struct AcpSession {
    pub id: ConversationId,
    pub project: ProjectHandle,
    pub client: SessionUpdates,
    /// The user answered "always" to an edit.
    pub accepts_later_edits: Lock<bool>,
    pub options: Lock<Options>,
    setup: SetupView,
    commands: Lock<Vec<SlashCommand>>,
    /// Held by the prompt request that is being answered.
    updates: tokio::sync::Mutex<Stream>,
    cancel: Lock<CancellationToken>,
}

/// An error that signing in mends.
#[derive(Debug)]
pub struct NeedsLogin(String);

impl std::fmt::Display for NeedsLogin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

struct Stream {
    updates: Updates,
    /// How many pauses have been asked for and not yet heard. Only the last is the present one.
    awaited_pauses: usize,
}

/// What one prompt request has heard so far.
#[derive(Default)]
struct Heard {
    ending: Option<Ending>,
    error: Option<String>,
    remedy: Option<Remedy>,
    check_news: protocol::CheckNews,
    /// The question that was last asked, once for each time in a row.
    asked: Vec<Approval>,
}

impl AcpSession {
    /// `root` is as the client spells it.
    pub async fn open(
        project: &AcpProject,
        root: &Path,
        overrides: Overrides,
        saved: Option<ConversationId>,
        client: Client,
    ) -> Result<Arc<Self>> {
        let setup = project.handle.setup(&overrides).await?;
        let id = project
            .handle
            .open(saved, Settings::new(overrides.clone(), Review::Step, Interactivity::Dialog), false)
            .await?;
        let view = project.handle.view(&id).await?;
        let approve = setup.approve.unwrap_or(Approve::Draft);
        let session = Arc::new(Self {
            options: Lock::new(Options {
                overrides,
                approve,
                mode: view.status.mode,
                model: view.model,
                models: Vec::new(),
            }),
            commands: Lock::new(setup.commands.clone()),
            project: project.handle.clone(),
            client: SessionUpdates::new(client, id.as_str(), root),
            updates: Stream { updates: project.take_updates(&id), awaited_pauses: 0 }.into(),
            id,
            setup,
            accepts_later_edits: Lock::default(),
            cancel: Lock::default(),
        });
        session.list_models().await;
        Ok(session)
    }

    pub async fn replay(&self) -> Result<()> {
        let view = self.project.view(&self.id).await?;
        for item in view.transcript.into_iter().filter(|item| !item.transient) {
            match &item.kind {
                ItemKind::Prompt { text, .. } => {
                    let chunk = acp::ContentChunk::new(text.clone().into());
                    self.client.send(acp::SessionUpdate::UserMessageChunk(chunk));
                }
                ItemKind::Ending { error, .. } => {
                    self.client.notice(error.as_deref().unwrap_or("Cancelled."))
                }
                ItemKind::Tool(tool)
                    if item.state == ItemState::Done
                        && let diffs = self.client.diffs_of_call(&tool.name, &tool.arguments)
                        && !diffs.is_empty() =>
                {
                    self.client
                        .show(Event::ItemAdded { item: Item { state: ItemState::Running, ..item.clone() } });
                    self.client.finish(
                        tool.call.clone(),
                        true,
                        acp::ToolCallUpdateFields::new().content(diffs),
                    );
                }
                _ => item.into_changes().into_iter().for_each(|change| self.client.show(change)),
            }
        }
        if let Some(usage) = view.usage {
            self.client.show(Event::Usage(Box::new(usage)));
        }
        Ok(())
    }

    pub fn greet(self: &Arc<Self>) {
        self.offer_commands();
        for warning in &self.setup.warnings {
            self.client.notice(warning);
        }
        let session = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(CLIENT_SETTLES).await;
            if let Some(session) = session.upgrade() {
                session.offer_commands();
                // This starts the MCP servers, whose prompts are commands too.
                let listing = session.project.slash_commands(&session.options.lock().overrides);
                if let Ok(commands) = listing.await
                    && commands.len() != session.commands.lock().len()
                {
                    *session.commands.lock() = commands;
                    session.offer_commands();
                }
            }
        });
    }

    fn offer_commands(&self) {
        let commands = self.commands.lock();
        let commands =
            commands.iter().map(|command| acp::AvailableCommand::new(&command.name, &command.description));
        self.client.send(acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
            commands.collect(),
        )));
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
        self.project.notify(Request::Cancel(self.id.clone()));
    }

    /// Sends the prompt at once, so that a cancel cannot overtake it.
    pub fn prompt(
        self: Arc<Self>,
        blocks: &[acp::ContentBlock],
    ) -> Result<impl Future<Output = Result<acp::StopReason>> + use<>> {
        let sent = self.project.prompt(&self.id, self.read_prompt(blocks)?);
        let cancel = self.cancel.lock().clone();
        Ok(async move {
            // A session cannot turn into another, so the user must load the fork.
            if let Some(fork) = sent.await? {
                self.project.notify(Request::Leave(fork.clone()));
                let notice = format!("The fork is {fork}. Open it from your editor's list of conversations.");
                self.client.notice(&notice);
            }
            self.follow(&cancel).await
        })
    }

    async fn follow(&self, cancel: &CancellationToken) -> Result<acp::StopReason> {
        let mut stream = self.updates.lock().await;
        let mut heard = Heard::default();
        heard.check_news.shows_with_review = true;
        while let Some(status) = self.next_pause(&mut stream, &mut heard, cancel).await? {
            match status.next_question() {
                Some(approval) if !cancel.is_cancelled() => {
                    self.ask(approval.clone(), &status, &mut stream.updates, &mut heard, cancel).await
                }
                // A client shows nothing that comes after the response.
                _ if status.checks.iter().any(|check| check.running) && !cancel.is_cancelled() => {
                    self.project.await_checks(&self.id).await?
                }
                _ => break,
            }
        }
        self.offer_commands();
        match (heard.ending, heard.error) {
            _ if cancel.is_cancelled() => return Ok(acp::StopReason::Cancelled),
            (_, Some(error)) if heard.remedy == Some(Remedy::Login) => bail!(NeedsLogin(error)),
            (Some(Ending::Failed), Some(error)) => bail!(error),
            (_, Some(error)) => self.client.notice(&error),
            (_, None) => {}
        }
        Ok(if heard.ending == Some(Ending::StepLimit) {
            acp::StopReason::MaxTurnRequests
        } else {
            acp::StopReason::EndTurn
        })
    }

    /// Shows updates until the conversation waits for the user. Gives `None` if this request was
    /// cancelled and the next one's turn has begun.
    async fn next_pause(
        &self,
        stream: &mut Stream,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) -> Result<Option<ConversationStatus>> {
        self.project.request(Request::NextPause(self.id.clone())).await?;
        stream.awaited_pauses += 1;
        loop {
            match stream.updates.recv().await.context("the conversation was closed")? {
                Update::Paused(_, status) => {
                    stream.awaited_pauses = stream.awaited_pauses.saturating_sub(1);
                    if stream.awaited_pauses == 0 {
                        return Ok(Some(status));
                    }
                }
                Update::Event(Envelope { event: Event::TurnStarted { .. }, .. })
                    if cancel.is_cancelled() && heard.ending.is_some() =>
                {
                    return Ok(None);
                }
                update => self.show(update, heard),
            }
        }
    }

    /// Puts an approval to the user, and goes on showing updates. Anything but an answer cancels the turn.
    async fn ask(
        &self,
        approval: Approval,
        status: &ConversationStatus,
        updates: &mut Updates,
        heard: &mut Heard,
        cancel: &CancellationToken,
    ) {
        heard.asked.retain(|earlier| *earlier == approval);
        heard.asked.push(approval.clone());
        if heard.asked.len() > MAX_REPEATED_QUESTIONS {
            return self.cancel();
        }
        let mut answer = std::pin::pin!(self.put_to_user(&approval, status));
        loop {
            tokio::select! {
                answered = &mut answer => return if answered.is_none() { self.cancel() },
                () = cancel.cancelled() => return,
                Some(update) = updates.recv() => {
                    // A question about saving closes by itself.
                    let is_closed = !approval.is_edits() && matches!(
                        &update,
                        Update::Event(envelope) if matches!(envelope.event, Event::ApprovalClosed { approval_id } if approval_id == approval.id)
                    );
                    self.show(update, heard);
                    if is_closed {
                        return;
                    }
                }
            }
        }
    }

    fn show(&self, update: Update, heard: &mut Heard) {
        if let Update::Event(envelope) = &update {
            for line in heard.check_news.take(&envelope.event) {
                self.client.notice(&line.marked());
            }
        }
        match update {
            Update::Event(envelope) => match envelope.event {
                Event::TurnEnded { reason, error, remedy } => {
                    heard.remedy = remedy;
                    heard.ending = Some(reason);
                    heard.error = error;
                }
                Event::Mode { mode } => self.show_mode(mode),
                Event::Rewound { prompt, .. } => {
                    let text = format!("The prompt of that turn was:\n\n{}", text::fenced("", &prompt));
                    self.client.say(text);
                }
                // The checks were run again, so the same question is no sign of a client that loops.
                Event::TurnStarted { .. } | Event::Checks { .. } => heard.asked.clear(),
                event => self.client.show(event),
            },
            Update::AppliedUnasked(_, files) => self.show_applied(&files),
            Update::Opened(_)
            | Update::Joined(_)
            | Update::Closed(_)
            | Update::Paused(..)
            | Update::UndoEnded { .. }
            | Update::Editor { .. } => {}
        }
    }

    fn read_prompt(&self, blocks: &[acp::ContentBlock]) -> Result<PromptInput> {
        let in_project = |uri: &str| {
            RelPath::within(self.project.root(), &real_path(&url::Url::parse(uri).ok()?.to_file_path().ok()?))
        };
        let mut input = PromptInput::default();
        for block in blocks {
            let words = match block {
                acp::ContentBlock::Text(block) => block.text.clone(),
                acp::ContentBlock::ResourceLink(link) => {
                    in_project(&link.uri).map_or(link.uri.clone(), |path| protocol::mention(&path))
                }
                acp::ContentBlock::Resource(acp::EmbeddedResource {
                    resource: acp::EmbeddedResourceResource::TextResourceContents(file),
                    ..
                }) => {
                    let path = in_project(&file.uri);
                    let name = path.as_ref().map_or(file.uri.clone(), RelPath::to_string);
                    input.attachments.push(Attachment::File {
                        name: name.clone(),
                        path,
                        text: file.text.clone(),
                    });
                    name
                }
                acp::ContentBlock::Image(acp::ImageContent { data, .. })
                | acp::ContentBlock::Resource(acp::EmbeddedResource {
                    resource:
                        acp::EmbeddedResourceResource::BlobResourceContents(acp::BlobResourceContents {
                            blob: data,
                            ..
                        }),
                    ..
                }) => {
                    input.images.push(Image::of_base64(data).context("an attachment cannot be sent")?);
                    continue;
                }
                _ => bail!("og takes only text and images. Take anything else out of the prompt."),
            };
            if input.text.ends_with(|c: char| !c.is_whitespace()) && !words.starts_with(char::is_whitespace) {
                input.text.push(' ');
            }
            input.text.push_str(&words);
        }
        Ok(input)
    }
}
