//! One conversation: commands in, events out. It knows no front end.

mod ask;
mod barrier;
mod breakage;
mod briefing;
mod calls;
mod compact;
mod decide;
mod desk;
mod effects;
pub mod excerpt;
#[cfg(feature = "web")]
mod fetch;
mod guard;
mod guide;
pub mod mention;
pub mod prompt;
mod replay;
mod saves;
mod turn;
mod undo;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::breakage::Watched;
use self::desk::Desk;
use crate::config::{Config, Overrides, Review};
use crate::event::{Approval, Command, Event, NoticeKind};
use crate::map::Index;
use crate::message::{Message, Prompt};
use crate::prompts::skills::Skills;
use crate::prompts::slash_commands::{self, SlashCommands};
use crate::provider::Model;
use crate::review::FileChange;
use crate::session::{BatchView, Record, Session};
use crate::sync::Lock;
use crate::tools::Seen;
use crate::workspace::Workspace;

pub const MAX_PROMPT_BYTES: usize = 4 << 20;
const CLOSE_LIMIT: Duration = Duration::from_secs(1);

/// The slash commands that work as a prompt, in any front end, and what each does.
pub fn list_slash_commands(config: &Config) -> Vec<(String, String)> {
    let own = [
        ("undo", "Take back the last turn's changes"),
        ("compact", "Shorten the conversation"),
        ("skills", "List the skills"),
    ];
    let templates = SlashCommands::find(config)
        .templates
        .into_iter()
        .map(|(name, template)| (name, template.description));
    own.map(|(name, what)| (name.into(), what.into()))
        .into_iter()
        .chain(templates)
        .chain(Skills::find(config).menu())
        .collect()
}

/// Cancels their turns, and gives those a moment to end their commands and log their state.
pub async fn wind_down(agents: &[Arc<Agent>]) {
    agents.iter().for_each(|agent| drop(agent.send(Command::Cancel)));
    let ended = async {
        while agents.iter().any(|agent| agent.is_busy()) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let _ = tokio::time::timeout(CLOSE_LIMIT, ended).await;
}

/// Who is there to answer an approval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    User,
    /// Whatever would ask is declined.
    Nobody,
    /// Edits stay staged and no command runs.
    Patch,
}

#[derive(Clone)]
pub struct Options {
    pub overrides: Overrides,
    /// Unless the config says otherwise.
    pub review: Review,
    pub audience: Audience,
}

pub type Events = mpsc::UnboundedReceiver<Event>;

pub struct Agent {
    id: String,
    workspace: Arc<Workspace>,
    index: Arc<Index>,
    review: Review,
    audience: Audience,
    events: mpsc::UnboundedSender<Event>,
    state: Lock<State>,
    /// Held while the proposal changes, which can take a round trip to the editor.
    proposing: tokio::sync::Mutex<()>,
    /// Ticks on each decision and each prompt, for a turn that waits on one.
    stirred: watch::Sender<()>,
    seen: Arc<Seen>,
    scratch: effects::Scratch,
    #[cfg(feature = "web")]
    browsing: Lock<fetch::Browsing>,
}

struct State {
    session: Session,
    overrides: Overrides,
    /// Kept between turns for as long as the config that it came from stands.
    model: Option<(Config, Arc<Model>)>,
    /// The length of the history when the provider last counted it, and its count.
    counted: Option<(usize, usize)>,
    /// Present while a turn runs.
    turn: Option<CancellationToken>,
    /// The user has said something that the model has not yet heard.
    prompt_waits: bool,
    compaction_waits: bool,
    said: HashSet<String>,
    desk: Desk,
    watched: Watched,
}

impl Agent {
    /// Begins a conversation, or resumes the one with this id.
    pub fn start(
        workspace: Arc<Workspace>,
        config: &Config,
        options: Options,
        resume: Option<&str>,
    ) -> Result<(Arc<Self>, Events)> {
        let (session, damage) = match resume {
            Some(id) => Session::resume(&config.session_dir, workspace.root(), id)?,
            None => (Session::new(&config.session_dir, workspace.root()), None),
        };
        let (events, receiver) = mpsc::unbounded_channel();
        let seen = Arc::new(Seen::restored(&session.state().seen));
        let desk = Desk::showing(&session.state().proposal);
        let agent = Arc::new(Self {
            id: session.id().to_owned(),
            index: Index::new(Arc::clone(&workspace), &config.dirs),
            workspace,
            review: options.review,
            audience: options.audience,
            events,
            state: Lock::new(State {
                session,
                overrides: options.overrides,
                model: None,
                counted: None,
                turn: None,
                prompt_waits: false,
                compaction_waits: false,
                said: HashSet::new(),
                desk,
                watched: Watched::default(),
            }),
            proposing: tokio::sync::Mutex::default(),
            stirred: watch::Sender::default(),
            seen,
            scratch: effects::Scratch::default(),
            #[cfg(feature = "web")]
            browsing: Lock::default(),
        });
        if let Some(damage) = damage {
            agent.notify(NoticeKind::Warning, damage);
        }
        tokio::spawn(desk::follow_typing(Arc::downgrade(&agent), agent.workspace.buffers.subscribe()));
        Ok((agent, receiver))
    }

    /// Returns at once. An error means that the command was refused and nothing happened.
    pub fn send(self: &Arc<Self>, command: Command) -> Result<()> {
        match command {
            Command::Prompt(prompt) => self.prompt(prompt),
            Command::Decide(decision) => self.decide(decision),
            Command::Undo => self.undo(),
            Command::Cancel => {
                let mut state = self.state.lock();
                state.prompt_waits = false;
                state.turn.iter().for_each(CancellationToken::cancel);
                Ok(())
            }
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Takes effect with the next turn.
    pub fn set_model(&self, id: &str) {
        let mut state = self.state.lock();
        (state.overrides.model, state.model) = (Some(id.to_owned()), None);
    }

    pub fn is_busy(&self) -> bool {
        self.state.lock().turn.is_some()
    }

    /// Waits until the decisions sent so far have been carried out.
    pub async fn settled(&self) {
        // Their tasks must first get as far as the queue for the lock.
        tokio::task::yield_now().await;
        drop(self.proposing.lock().await);
    }

    /// Waits until this approval is no longer open.
    #[cfg(feature = "acp")]
    pub async fn closed(&self, id: u64) {
        let _ =
            self.stirred.subscribe().wait_for(|()| self.approvals().iter().all(|open| open.id != id)).await;
    }

    pub fn can_undo(&self) -> bool {
        self.state.lock().session.state().ledger.last_standing().is_some()
    }

    pub fn approvals(&self) -> Vec<Approval> {
        self.state.lock().desk.approvals()
    }

    pub fn edits(&self) -> Option<Approval> {
        self.state.lock().desk.edits.clone()
    }

    /// The approval that the turn is waiting on, other than one of edits.
    pub fn question(&self) -> Option<Approval> {
        self.state.lock().desk.question().cloned()
    }

    pub fn batches(&self) -> Vec<BatchView> {
        self.state.lock().session.state().ledger.views(&self.workspace.folder_in_repository())
    }

    /// What accepting every hunk that the user has been shown would do.
    pub fn pending_changes(&self) -> Vec<FileChange> {
        self.changes_of(|_| true)
    }

    pub fn changes_of(&self, wanted: impl Fn(u64) -> bool) -> Vec<FileChange> {
        let (proposal, shown) = self.shown_proposal();
        let changes = proposal.files().iter().map(|(path, file)| {
            FileChange::preview(path, file, &self.workspace, |id| id <= shown && wanted(id))
        });
        changes.filter(|change| change.before != change.after || change.to.is_some()).collect()
    }

    fn prompt(self: &Arc<Self>, prompt: Prompt) -> Result<()> {
        anyhow::ensure!(!prompt.text.trim().is_empty(), "the prompt is empty. Say what you would like.");
        anyhow::ensure!(
            prompt.text.len() + prompt.context.len() <= MAX_PROMPT_BYTES,
            "the prompt is over the {} MiB limit. Save it as a file, and name the file.",
            MAX_PROMPT_BYTES >> 20
        );
        match slash_commands::invocation(&prompt.text)
            .as_ref()
            .map(|(name, argument)| (name.as_str(), *argument))
        {
            Some(("undo", "")) => return self.undo(),
            Some(("compact", _)) => {
                anyhow::ensure!(!self.is_busy(), "a turn is running. Cancel it, then compact.");
                self.state.lock().compaction_waits = true;
                self.wake();
                return Ok(());
            }
            Some(("skills", _)) => {
                let config = Config::load(self.workspace.root(), &self.state.lock().overrides)?;
                Skills::find(&config).describe().lines().for_each(|line| self.notify(NoticeKind::Info, line));
                return Ok(());
            }
            _ => {}
        }
        // The index catches up while the model and other programs are being reached.
        self.index.refresh();
        let text = prompt.text.clone();
        self.record(Record::Queued { message: Message::User(prompt) })?;
        self.notify(NoticeKind::Prompt, &text);
        self.warn_of_unknown_command(&text);
        if self.question().is_some() {
            self.notify(NoticeKind::Info, "The model hears this once you have answered the open approval.");
        }
        self.wake();
        Ok(())
    }

    /// Has the model hear what is queued: in the running turn, or else in a new one.
    fn wake(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.prompt_waits = true;
        if state.turn.is_none() {
            state.turn = Some(turn::spawn(self));
        }
        self.stirred.send_replace(());
    }

    fn record(&self, record: Record) -> Result<()> {
        self.state.lock().session.record(record)
    }

    fn tell_model(&self, text: String) -> Result<()> {
        self.record(Record::Queued { message: Message::Note { text } })
    }

    fn emit(&self, event: Event) {
        // A front end that has gone needs no news.
        let _ = self.events.send(event);
    }

    fn notify(&self, kind: NoticeKind, text: impl Into<String>) {
        self.emit(Event::notice(kind, text));
    }

    /// For work that runs after `send` has returned, and so has no caller to fail to.
    fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            self.notify(NoticeKind::Error, format!("{error:#}"));
        }
    }
}
