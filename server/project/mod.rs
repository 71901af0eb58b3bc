//! One project, and the only owner of its state.
//!
//! Everything that happens arrives as an [`Input`], and [`Project::handle`] deals with one input at a
//! time, without ever waiting. Whatever is slow runs as a worker on a snapshot, and its result is the
//! next input. So a request is checked and committed with nothing in between.

mod after_review;
mod apply;
mod apply_queue;
mod attempts;
mod checks;
mod clients;
mod commands;
mod conditions;
mod conversations;
mod diagnostics;
mod documents;
mod editor;
mod evidence;
mod fork;
mod handle;
mod jobs;
mod link;
mod notify;
mod open;
mod placement;
mod queries;
mod requests;
mod saves;
mod sharing;
mod slash;
mod socket;
mod take_back;
mod turns;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{mpsc, oneshot};

use self::apply_queue::ApplyQueue;
use self::clients::Clients;
use self::commands::CommandLease;
use self::conditions::Waiters;
use self::documents::Documents;
pub use self::handle::{ProjectHandle, Updates};
use self::link::Link;
use self::open::{Diagnostics, OpenConversation};
use self::saves::Saves;
use crate::agent::TurnRequest;
use crate::protocol::{ClientId, ConversationId, Reply, Request, TurnId};
use crate::services::Services;
use crate::workspace::{BufferSnapshot, RelPath, Snapshot};

type Responder = oneshot::Sender<Result<Reply>>;

/// What is left to do, in the project, once a worker has finished or a condition holds.
type Continuation = Box<dyn FnOnce(&mut Project) + Send>;

enum Input {
    Client(ClientId, Box<Request>, Responder),
    /// Dropped if that turn has ended.
    Turn(ConversationId, TurnId, Box<TurnRequest>),
    Continuation(Continuation),
    /// The watcher has seen sources change.
    DiskChanged,
}

struct Project {
    services: Arc<Services>,
    clients: Clients,
    documents: Documents,
    diagnostics: Diagnostics,
    conversations: BTreeMap<ConversationId, OpenConversation>,
    /// The only path by which og's own edits reach the user's files.
    apply_queue: ApplyQueue,
    command_lease: CommandLease,
    saves: Saves,
    waiters: Waiters,
    /// The buffers that hold unsaved edits of conversations that were closed. Each has its text of
    /// that moment, if the user had changed nothing in it.
    left_unsaved: BTreeMap<RelPath, Option<Arc<BufferSnapshot>>>,
    /// A scan of the files under current checks is running, or waits for its time.
    is_scanning: bool,
    /// How turns and workers reach this project.
    link: Link,
    /// Set while terminals can attach.
    listener: Option<socket::Listener>,
    /// Set once a client has asked the project to end.
    shutdown: Option<requests::Shutdown>,
}

impl Project {
    fn new(services: Services, inbox: mpsc::UnboundedSender<Input>) -> Self {
        let services = Arc::new(services);
        let documents = Documents::default();
        Self {
            link: Link::new(inbox, Arc::clone(&services), documents.subscribe()),
            services,
            clients: Clients::default(),
            documents,
            diagnostics: Diagnostics::default(),
            conversations: BTreeMap::new(),
            apply_queue: ApplyQueue::default(),
            command_lease: CommandLease::default(),
            saves: Saves::default(),
            waiters: Waiters::default(),
            left_unsaved: BTreeMap::new(),
            is_scanning: false,
            listener: None,
            shutdown: None,
        }
    }

    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Input>) {
        let disk_changed = Arc::clone(&self.services.disk_changed);
        loop {
            let input = tokio::select! {
                input = inbox.recv() => input,
                () = disk_changed.notified() => Some(Input::DiskChanged),
            };
            let Some(input) = input else { break };
            self.handle(input);
            if self.is_ready_to_end() {
                break;
            }
        }
        self.end().await;
    }

    fn handle(&mut self, input: Input) {
        match input {
            Input::Client(client, request, responder) => self.on_request(client, *request, responder),
            Input::Turn(conversation, turn, request) => self.on_turn_request(conversation, turn, *request),
            Input::Continuation(continuation) => continuation(self),
            Input::DiskChanged => self.on_disk_change(),
        }
        self.advance();
    }

    /// Starts the work that the last input made possible, and sends out its events.
    fn advance(&mut self) {
        let ids: Vec<_> = self.conversations.keys().cloned().collect();
        for id in &ids {
            loop {
                self.start_applies();
                self.start_placement(id);
                self.follow_decisions(id);
                if !self.resume_next_waiter(id) {
                    break;
                }
            }
            self.start_turn_if_needed(id);
            self.start_check(id);
            self.start_evidence(id);
            self.notify_if_due(id);
            self.send_events(id);
            self.close_if_unneeded(id);
        }
        self.keep_scanning();
        self.start_comparison();
        self.grant_command_lease();
    }

    fn snapshot(&self) -> Snapshot {
        self.link.snapshot()
    }
}
