//! A front end's end of a project: typed requests out, and updates in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::sync::{mpsc, oneshot};

use super::{Input, Project, socket};
use crate::config::{Config, Dirs, Overrides};
use crate::protocol::*;
use crate::services::{ConfigSource, Services};
use crate::workspace::RelPath;

pub type Updates = mpsc::UnboundedReceiver<Update>;

/// Every method sends its request at once, so requests keep their order whether or not they are awaited.
#[derive(Clone)]
pub struct ProjectHandle {
    root: Arc<PathBuf>,
    client: ClientId,
    inbox: mpsc::UnboundedSender<Input>,
}

/// Defines a method that sends `$request` and takes the value out of the reply that `$variant` names.
macro_rules! requests {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty { $request:expr => $variant:ident $(($value:ident))? })*) => {$(
        pub fn $name(&self, $($argument: $kind),*) -> impl Future<Output = Result<$result>> + use<> {
            let reply = self.request($request);
            async move {
                match reply.await? {
                    Reply::$variant $(($value))? => Ok(($($value)?)),
                    other => Err(anyhow!("the project gave an unexpected reply: {other:?}")),
                }
            }
        }
    )*};
}

impl ProjectHandle {
    /// Starts the project at `root`, with the user's config.
    pub fn start(
        root: &Path,
        overrides: &Overrides,
        capabilities: EditorCapabilities,
    ) -> Result<(Self, Updates)> {
        // A broken config is reported with each request. It must not keep the project from opening.
        let config = Config::load(root, overrides).or_else(|_| Dirs::find().map(Config::with_dirs))?;
        Self::start_with(root, &config, Box::new(Config::load), capabilities)
    }

    /// `config` says where og's own folders are, and `source` gives the config for each request.
    pub fn start_with(
        root: &Path,
        config: &Config,
        source: ConfigSource,
        capabilities: EditorCapabilities,
    ) -> Result<(Self, Updates)> {
        let services = Services::new(root, config, source)?;
        let root = Arc::new(services.workspace.root().to_owned());
        let (inbox, inputs) = mpsc::unbounded_channel();
        let (sender, updates) = mpsc::unbounded_channel();
        let mut project = Project::new(services, inbox.clone());
        let client = project.clients.attach(capabilities, sender);
        tokio::spawn(project.run(inputs));
        Ok((Self { root, client, inbox }, updates))
    }

    /// Joins the project that an editor's og serves at this real path, if one does.
    pub async fn attach(dirs: &Dirs, root: &Path) -> Result<Option<(Self, Updates)>> {
        socket::attach(dirs, root).await
    }

    /// The project at the other end gives the client its id.
    #[cfg(unix)]
    pub(super) fn of_socket(root: &Path, inbox: mpsc::UnboundedSender<Input>) -> Self {
        Self { root: Arc::new(root.to_owned()), client: ClientId::default(), inbox }
    }

    /// As a real path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn request(&self, request: Request) -> impl Future<Output = Result<Reply>> + use<> {
        let (responder, reply) = oneshot::channel();
        // If the project has ended, the responder is dropped, and that is the error below.
        self.inbox.send(Input::Client(self.client, Box::new(request), responder)).ok();
        async move { reply.await.context("that conversation is no longer open.")? }
    }

    /// For a request whose reply does not matter.
    pub fn notify(&self, request: Request) {
        drop(self.request(request));
    }

    requests! {
        fn open(saved: Option<ConversationId>, settings: Settings, with_transcript: bool) -> ConversationId {
            Request::Open { saved, settings, with_transcript } => Opened(id)
        }
        fn view(id: &ConversationId) -> Box<ConversationView> { Request::View(id.clone()) => View(view) }
        fn status(id: &ConversationId) -> ConversationStatus { Request::Status(id.clone()) => Status(status) }
        fn prompt(id: &ConversationId, input: PromptInput) -> Option<ConversationId> { Request::Prompt(id.clone(), input) => Prompted(fork) }
        fn decide(id: &ConversationId, decision: Decision) -> () { Request::Decide(id.clone(), decision) => Done }
        fn undo(id: &ConversationId, seq: Option<usize>) -> () { Request::Undo(id.clone(), seq) => Done }
        fn redo(id: &ConversationId) -> () { Request::Redo(id.clone()) => Done }
        fn revert(id: &ConversationId, batch: usize, hunks: Vec<AppliedHunkId>) -> () {
            Request::Revert { conversation: id.clone(), batch, hunks } => Done
        }
        fn rewind(id: &ConversationId, turn: Option<TurnId>, files: bool) -> TurnView {
            Request::Rewind { conversation: id.clone(), turn, files } => Turn(turn)
        }
        fn fork(id: &ConversationId, before: Option<TurnId>) -> ConversationId { Request::Fork(id.clone(), before) => Opened(fork) }
        fn settle(id: &ConversationId) -> () { Request::Settle(id.clone()) => Done }
        fn configure(id: &ConversationId, change: SettingChange) -> () { Request::Configure(id.clone(), change) => Done }
        fn listen_for_claims() -> () { Request::ListenForClaims => Done }
        fn listen() -> () { Request::Listen => Done }
        fn check(id: &ConversationId, command: Option<String>) -> () { Request::Check(id.clone(), command) => Done }
        fn await_checks(id: &ConversationId) -> () { Request::AwaitChecks(id.clone()) => Done }
        fn remove_check(id: &ConversationId, name: String) -> () { Request::RemoveCheck(id.clone(), name) => Done }
        fn check_output(id: &ConversationId, name: Option<String>) -> String {
            Request::CheckOutput(id.clone(), name) => CheckOutput(output)
        }
        fn hunks_in(id: &ConversationId, path: RelPath) -> Vec<HunkView> { Request::HunksIn(id.clone(), path) => Hunks(hunks) }
        fn preview(id: &ConversationId, hunks: Option<Vec<HunkId>>) -> Vec<FilePreview> {
            Request::Preview(id.clone(), hunks) => Preview(files)
        }
        fn changes(id: &ConversationId, overrides: &Overrides) -> Vec<BatchView> {
            Request::Changes(id.clone(), overrides.clone()) => Changes(batches)
        }
        fn shut_down() -> () { Request::ShutDown => Done }

        fn setup(overrides: &Overrides) -> SetupView { query(Query::Setup, overrides) => Setup(setup) }
        fn slash_commands(overrides: &Overrides) -> Vec<SlashCommand> {
            query(Query::SlashCommands, overrides) => SlashCommands(commands)
        }
        fn conversations(most: usize, with_details: bool, overrides: &Overrides) -> Vec<ConversationSummary> {
            query(Query::Conversations { most, with_details }, overrides) => Conversations(saved)
        }
        fn last_conversation(overrides: &Overrides) -> Option<ConversationId> {
            query(Query::LastConversation, overrides) => Conversation(id)
        }
        fn unfinished_reviews(overrides: &Overrides) -> Vec<ConversationId> {
            query(Query::UnfinishedReviews, overrides) => ConversationIds(ids)
        }
        fn required_draft(overrides: &Overrides) -> () { query(Query::RequiredDraft, overrides) => Done }
        fn models(overrides: &Overrides) -> ModelList { query(Query::Models, overrides) => Models(models) }
        fn probe_model(overrides: &Overrides) -> ProbeView { query(Query::ProbeModel, overrides) => Probe(probe) }
        fn plugins(overrides: &Overrides) -> Vec<String> { query(Query::Plugins, overrides) => Lines(lines) }
        fn external_tools(overrides: &Overrides) -> Vec<String> { query(Query::ExternalTools, overrides) => Lines(names) }
        fn complete_path(typed: &str) -> Vec<RelPath> {
            query(Query::CompletePath(typed.into()), &Overrides::default()) => Paths(paths)
        }
        fn text(path: &str) -> Option<(RelPath, Arc<str>)> { query(Query::Text(path.into()), &Overrides::default()) => Text(file) }
        fn complete(place: CompletionPlace, overrides: &Overrides) -> String {
            query(Query::Completion(place), overrides) => Completion(text)
        }
        fn map(prompt: Option<&str>, tokens: usize, wait_seconds: u64, overrides: &Overrides) -> MapView {
            query(Query::Map { prompt: prompt.map(String::from), tokens, wait_seconds }, overrides) => Map(map)
        }
    }
}

fn query(query: Query, overrides: &Overrides) -> Request {
    Request::Query(query, overrides.clone())
}
