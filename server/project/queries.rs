//! Questions about a project that change nothing. Each is answered by a worker.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::link::{blocking, respond};
use super::{Project, Responder};
use crate::agent;
use crate::config::{Approve, Config, Overrides, dirs};
use crate::conversation::Store;
use crate::map::Overlay;
use crate::prompts::{self, slash_commands::SlashCommands};
use crate::protocol::{ConversationId, ProbeView, Query, Reply, SetupView};
use crate::provider::{self, Model};
use crate::services::Services;
use crate::shell::Rules;
use crate::tools::ExternalTools;
use crate::workspace::{RelPath, Snapshot, complete_path};

/// Which conversation an editor last worked in, since a terminal may have had others since.
#[derive(Serialize, Deserialize)]
struct EditorConversation {
    version: u32,
    id: ConversationId,
    /// Those before it, the latest first.
    #[serde(default)]
    earlier: Vec<ConversationId>,
}

const REMEMBERED_CONVERSATIONS: usize = 20;

impl Project {
    pub(super) fn query(&mut self, query: Query, overrides: Overrides, responder: Responder) {
        if let Query::Conversations { most, with_details } = query {
            return self.list_conversations(most, with_details, overrides, responder);
        }
        let answering = answer(query, overrides, Arc::clone(&self.services), self.snapshot());
        tokio::spawn(async move {
            let mut responder = responder;
            tokio::select! {
                reply = answering => respond(responder, reply),
                () = responder.closed() => {}
            }
        });
    }

    fn list_conversations(
        &mut self,
        most: usize,
        with_details: bool,
        overrides: Overrides,
        responder: Responder,
    ) {
        let services = Arc::clone(&self.services);
        let open: Vec<_> = self.conversations.keys().cloned().collect();
        let list = move || {
            let store = store(&services.config(&overrides)?);
            let mut summaries: Vec<_> = store.list().take(most).collect();
            for summary in summaries.iter_mut().filter(|summary| with_details && !open.contains(&summary.id))
            {
                if let Some(details) = store.details(&summary.id, &services.dirs.cache) {
                    summary.pending_hunks = details.pending_hunks;
                    summary.cost = details.cost;
                }
            }
            Ok(summaries)
        };
        self.link.spawn_blocking(list, |project, mut summaries| {
            for summary in summaries.iter_mut().flatten() {
                if let Some(open) = project.conversations.get(&summary.id) {
                    summary.state = project.state_of(&summary.id);
                    summary.pending_hunks = open.conversation.offered_count();
                    summary.cost = open.conversation.state().costs.known_total();
                }
            }
            respond(responder, summaries.map(Reply::Conversations));
        });
    }

    pub(super) fn changes(&mut self, id: ConversationId, overrides: Overrides, responder: Responder) {
        let open = self.conversations.get(&id).map(|open| &open.conversation);
        let open =
            open.map(|conversation| (conversation.state().ledger.clone(), Arc::clone(conversation.blobs())));
        let services = Arc::clone(&self.services);
        let list = move || {
            let (ledger, blobs) = match open {
                Some(open) => open,
                None => store(&services.config(&overrides)?)
                    .peek(&id)
                    .map(|(state, blobs)| (state.ledger, blobs))?,
            };
            Ok(Reply::Changes(ledger.views(&blobs, &services.workspace.folder_in_repository())))
        };
        self.link.spawn_blocking(list, |_, reply| respond(responder, reply));
    }
}

async fn answer(
    query: Query,
    overrides: Overrides,
    services: Arc<Services>,
    snapshot: Snapshot,
) -> Result<Reply> {
    let config = services.config(&overrides);
    match query {
        Query::Setup => Ok(Reply::Setup(setup(&config?))),
        Query::SlashCommands => {
            let config = config?;
            let mut commands = prompts::list_slash_commands(&config);
            if !config.mcp.is_empty() {
                commands.extend(ExternalTools::of(&config, &services, &overrides).await.slash_commands());
            }
            Ok(Reply::SlashCommands(commands))
        }
        Query::Conversations { .. } => bail!("the project lists its conversations itself"),
        Query::LastConversation => blocking(move || last_conversation(&store(&config?))).await,
        Query::UnfinishedReviews => {
            blocking(move || Ok(Reply::ConversationIds(unfinished_reviews(&config?, &services)))).await
        }
        Query::RequiredDraft => {
            let config = config?;
            if config.approve == Some(Approve::Draft) {
                let machine = services.probe.likely_machine(&config).await.map_err(anyhow::Error::msg)?;
                machine.draft.map_err(anyhow::Error::msg).context("no draft can be made")?;
            }
            Ok(Reply::Done)
        }
        Query::Models => Ok(Reply::Models(provider::list(&config?, &services.plugins).await?)),
        Query::ProbeModel => {
            let model =
                Model::connect(&config?, &services.plugins, ConversationId::generate().as_str()).await?;
            let tools = model.probe().await.map_err(|error| format!("{error:#}"));
            Ok(Reply::Probe(ProbeView { model: model.id, tools }))
        }
        Query::Plugins => {
            let plugins = services.plugins.plugins(&config?).await;
            Ok(Reply::Lines([plugins.describe(), plugins.problems()].concat()))
        }
        Query::ExternalTools => {
            let config = config?;
            let mut external = ExternalTools::of(&config, &services, &overrides).await;
            external.wait_for_slow_servers(&config, drop).await;
            Ok(Reply::Lines(external.tools.iter().map(|tool| tool.spec.name.clone()).collect()))
        }
        Query::CompletePath(typed) => {
            blocking(move || {
                Ok(Reply::Paths(complete_path(&typed, snapshot.list(&RelPath::default()).files)))
            })
            .await
        }
        Query::Completion(place) => {
            Ok(Reply::Completion(agent::complete(place, config?, &services, snapshot).await?))
        }
        Query::Text(given) => blocking(move || Ok(Reply::Text(text_of(&given, &snapshot)))).await,
        Query::Map { prompt, tokens, wait_seconds } => {
            config?;
            blocking(move || {
                services.index.refresh().wait(Duration::from_secs(wait_seconds));
                Ok(Reply::Map(services.index.map(prompt.as_deref(), &Overlay::of(&snapshot), tokens).into()))
            })
            .await
        }
    }
}

fn store(config: &Config) -> Store {
    Store::new(&config.session_dir, &config.root)
}

fn last_conversation(store: &Store) -> Result<Reply> {
    let last = store.last();
    if last.is_none()
        && let Some((id, folder)) = store.last_without_folder()
    {
        bail!(
            "this project has no saved conversation yet. If it used to be at {folder}, go on with `og --resume {id}`."
        );
    }
    Ok(Reply::Conversation(last))
}

fn setup(config: &Config) -> SetupView {
    log::debug!("config: {}", config.redacted());
    let mut warnings =
        [config.warnings.clone(), Rules::problems(config), SlashCommands::find(config).warnings].concat();
    // These are no faults, so they are named only once. `og doctor` always names them.
    let (unused, told) =
        (prompts::unused(config), config.dirs.project_state(&config.root).join("told-unused"));
    if !unused.is_empty() && std::fs::read_to_string(&told).ok() != Some(unused.join("\n")) {
        crate::config::dirs::write_private(&told, unused.join("\n").as_bytes()).ok();
        warnings.extend(unused);
    }
    SetupView { warnings, commands: prompts::list_slash_commands(config), approve: config.approve }
}

fn text_of(given: &str, snapshot: &Snapshot) -> Option<(RelPath, Arc<str>)> {
    let path = snapshot.resolve(given).ok()?;
    let text = snapshot.file(&path).ok()?.text?;
    Some((path, text))
}

/// Those of the editor's latest conversations, and the project's last, that have hunks pending.
fn unfinished_reviews(config: &Config, services: &Services) -> Vec<ConversationId> {
    let store = store(config);
    let mut candidates = remembered_conversations(services);
    candidates.extend(store.last().filter(|last| !candidates.contains(last)));
    candidates.retain(|id| {
        store.details(id, &services.dirs.cache).is_some_and(|details| details.pending_hunks > 0)
    });
    candidates
}

fn remembered_conversations(services: &Services) -> Vec<ConversationId> {
    let bytes = std::fs::read(editor_conversation_file(services)).unwrap_or_default();
    let Ok(EditorConversation { id, earlier, .. }) = serde_json::from_slice(&bytes) else {
        return Vec::new();
    };
    [vec![id], earlier].concat()
}

pub(super) fn remember_editor_conversation(services: &Services, id: &ConversationId) {
    let mut earlier = remembered_conversations(services);
    earlier.retain(|other| other != id);
    earlier.truncate(REMEMBERED_CONVERSATIONS);
    let json = serde_json::json!(EditorConversation { version: 1, id: id.clone(), earlier });
    if let Err(error) = dirs::write_private(&editor_conversation_file(services), json.to_string().as_bytes())
    {
        log::warn!("cannot remember the editor's conversation: {error}");
    }
}

fn editor_conversation_file(services: &Services) -> PathBuf {
    services.dirs.project_state(services.workspace.root()).join("editor.json")
}
