//! One ACP session: a prompt request lasts until the agent rests and nothing is left to decide.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use anyhow::{Result, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::Client;
use super::buffers::ClientBuffers;
use super::updates::Updates;
use crate::agent::{self, Agent, Audience, Events, Options, mention};
use crate::config::{Config, Overrides, Review};
use crate::event::{Command, Ending, Event, NoticeKind};
use crate::message::Prompt;
use crate::sync::Lock;
use crate::text;
use crate::workspace::{Buffers, Problems, Workspace, real_path};

/// An edit that cannot be written stays open, and some clients accept whatever they are asked.
const MAX_ASKS: usize = 3;
/// Zed drops a list of commands that comes right behind the response.
const CLIENT_SETTLES: Duration = Duration::from_millis(700);

pub struct Conversation {
    pub agent: Arc<Agent>,
    pub workspace: Arc<Workspace>,
    pub updates: Updates,
    /// The user answered "always" to an edit.
    pub accepts_all_edits: Lock<bool>,
    config: Config,
    events: tokio::sync::Mutex<Events>,
    cancel: Lock<CancellationToken>,
}

impl Conversation {
    pub fn open(
        root: &Path,
        overrides: Overrides,
        resume: Option<&str>,
        client: Client,
        files: acp::FileSystemCapabilities,
    ) -> Result<Arc<Self>> {
        let (config, buffers) = (Config::load(root, &overrides)?, Buffers::default());
        let editor = ClientBuffers::new(client.clone(), files, buffers.clone(), root)?;
        let workspace = Arc::new(Workspace::open(root, &config)?.with_editor(
            buffers,
            Problems::default(),
            Arc::new(editor.clone()),
        ));
        let options = Options { overrides, review: Review::Step, audience: Audience::User };
        let (agent, events) = Agent::start(Arc::clone(&workspace), &config, options, resume)?;
        editor.join(agent.id());
        let updates = Updates::new(client, agent.id(), root);
        Ok(Arc::new(Self {
            agent,
            workspace,
            updates,
            config,
            events: events.into(),
            accepts_all_edits: Lock::default(),
            cancel: Lock::default(),
        }))
    }

    pub fn id(&self) -> acp::SessionId {
        self.updates.session.clone()
    }

    pub fn replay(&self) {
        for event in self.agent.replay() {
            match event {
                Event::Notice { kind: NoticeKind::Prompt, text } => self
                    .updates
                    .send(acp::SessionUpdate::UserMessageChunk(acp::ContentChunk::new(text.into()))),
                event => self.updates.show(event),
            }
        }
    }

    pub fn greet(self: &Arc<Self>) {
        self.offer_commands();
        self.config
            .warnings
            .iter()
            .for_each(|warning| self.updates.show(Event::notice(NoticeKind::Warning, warning)));
        let conversation = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(CLIENT_SETTLES).await;
            conversation.upgrade().inspect(|conversation| conversation.offer_commands());
        });
    }

    fn offer_commands(&self) {
        let commands = agent::list_slash_commands(&self.config)
            .into_iter()
            .map(|(name, what)| acp::AvailableCommand::new(name, what));
        self.updates.send(acp::SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
            commands.collect(),
        )));
    }

    pub fn cancel(&self) {
        std::mem::take(&mut *self.cancel.lock()).cancel();
        let _ = self.agent.send(Command::Cancel);
    }

    /// Sends the prompt at once, so that a cancel cannot overtake it.
    pub fn prompt(
        self: Arc<Self>,
        blocks: &[acp::ContentBlock],
    ) -> Result<impl Future<Output = Result<acp::StopReason>> + use<>> {
        self.agent.send(Command::Prompt(self.read_prompt(blocks)?))?;
        let cancel = self.cancel.lock().clone();
        Ok(async move { self.follow(&cancel).await })
    }

    async fn follow(&self, cancel: &CancellationToken) -> Result<acp::StopReason> {
        let (mut events, mut ending, mut asked) =
            (self.events.lock().await, (Ending::Done, None), Vec::new());
        let mut show = |event| match event {
            Event::TurnEnded { reason, error } => ending = (reason, error),
            event => self.updates.show(event),
        };
        loop {
            self.agent.settled().await;
            std::iter::from_fn(|| events.try_recv().ok()).for_each(&mut show);
            if let Some(approval) =
                self.agent.approvals().into_iter().next().filter(|_| !cancel.is_cancelled())
            {
                asked.retain(|earlier| *earlier == approval);
                asked.push(approval.clone());
                if asked.len() > MAX_ASKS
                    || cancel.run_until_cancelled(self.put_to_user(&approval)).await.flatten().is_none()
                {
                    self.cancel();
                }
            } else if self.agent.is_busy() {
                events.recv().await.into_iter().for_each(&mut show);
            } else {
                break;
            }
        }
        self.offer_commands();
        match ending {
            _ if cancel.is_cancelled() => return Ok(acp::StopReason::Cancelled),
            (Ending::Failed, Some(error)) => bail!(error),
            (_, Some(ref error)) => self.updates.show(Event::notice(NoticeKind::Error, error)),
            (_, None) => {}
        }
        Ok(if ending.0 == Ending::StepLimit {
            acp::StopReason::MaxTurnRequests
        } else {
            acp::StopReason::EndTurn
        })
    }

    fn read_prompt(&self, blocks: &[acp::ContentBlock]) -> Result<Prompt> {
        let in_project =
            |uri: &str| self.workspace.relative(&real_path(&url::Url::parse(uri).ok()?.to_file_path().ok()?));
        let mut prompt = Prompt::default();
        for block in blocks {
            let words = match block {
                acp::ContentBlock::Text(block) => block.text.clone(),
                acp::ContentBlock::ResourceLink(link) => {
                    in_project(&link.uri).map_or(link.uri.clone(), |path| mention::spell(&path))
                }
                acp::ContentBlock::Resource(acp::EmbeddedResource {
                    resource: acp::EmbeddedResourceResource::TextResourceContents(file),
                    ..
                }) => {
                    let path = in_project(&file.uri);
                    let name = path.as_ref().map_or(file.uri.clone(), ToString::to_string);
                    ensure!(
                        !self.workspace.is_secret(&path.unwrap_or_default(), &file.text),
                        "{name} holds secrets, so it is not sent. Take it out of the prompt."
                    );
                    write!(prompt.context, "The user attached {name}:\n{}", text::fenced("", &file.text))?;
                    name
                }
                _ => bail!("og takes only text. Take the image, sound or binary file out of the prompt."),
            };
            let needs_gap = prompt.text.ends_with(|c: char| !c.is_whitespace())
                && !words.starts_with(char::is_whitespace);
            prompt.text.extend([if needs_gap { " " } else { "" }, &words]);
        }
        Ok(prompt)
    }
}
