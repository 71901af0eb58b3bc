//! `og acp`: the Agent Client Protocol, as a translation of commands and events.

mod buffers;
mod conversation;
mod permission;
mod updates;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{Responder, schema as acp};
use agent_client_protocol::{Error, JsonRpcResponse, Lines, on_receive_notification, on_receive_request};
use anyhow::{Context, Result};
use futures_util::{SinkExt, TryStreamExt};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use self::conversation::Conversation;
use crate::agent;
use crate::config::{Config, McpServer, Overrides};
use crate::session::store;
use crate::sync::Lock;

const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_LISTED: usize = 200;

type Client = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

struct Server {
    overrides: Overrides,
    files: Lock<acp::FileSystemCapabilities>,
    conversations: Lock<HashMap<acp::SessionId, Arc<Conversation>>>,
}

/// Serves stdio until the end of input. No handler waits, since that would hold up every message.
pub async fn serve(overrides: Overrides) -> Result<()> {
    let server = &Server { overrides, files: Lock::default(), conversations: Lock::default() };
    let incoming = FramedRead::new(tokio::io::stdin(), LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
    let outgoing = SinkExt::<String>::sink_map_err(
        FramedWrite::new(tokio::io::stdout(), LinesCodec::new()),
        io::Error::other,
    );
    let served = agent_client_protocol::Agent
        .v1()
        .on_receive_request(
            async |request: acp::InitializeRequest, responder, _| {
                responder.respond(server.initialize(request))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::NewSessionRequest, responder, client| {
                let opened = server.open(&request.cwd, request.mcp_servers, None, client);
                server
                    .greet(opened, responder, |conversation| acp::NewSessionResponse::new(conversation.id()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::LoadSessionRequest, responder, client| {
                let opened = server.find(&request.session_id).or_else(|_| {
                    server.open(&request.cwd, request.mcp_servers, Some(&request.session_id.0), client)
                });
                server.greet(opened.inspect(|conversation| conversation.replay()), responder, |_| {
                    acp::LoadSessionResponse::new()
                })
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ListSessionsRequest, responder, _| answer(responder, server.list(request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::CloseSessionRequest, responder, _| {
                server
                    .conversations
                    .lock()
                    .remove(&request.session_id)
                    .inspect(|conversation| conversation.cancel());
                responder.respond(acp::CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::PromptRequest, responder, _| {
                let turn = server
                    .find(&request.session_id)
                    .and_then(|conversation| conversation.prompt(&request.prompt));
                tokio::spawn(async move {
                    answer(responder, async { turn?.await.map(acp::PromptResponse::new) }.await)
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: acp::CancelNotification, _| {
                server.find(&cancel.session_id).iter().for_each(|conversation| conversation.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(outgoing, incoming.map_err(io::Error::other)))
        .await;
    let agents: Vec<_> =
        server.conversations.lock().values().map(|conversation| Arc::clone(&conversation.agent)).collect();
    agent::wind_down(&agents).await;
    served.context("the connection to the editor broke")
}

fn answer<T: JsonRpcResponse>(responder: Responder<T>, result: Result<T>) -> Result<(), Error> {
    responder.respond_with_result(
        result.map_err(|error| Error::new(i32::from(acp::ErrorCode::InternalError), format!("{error:#}"))),
    )
}

impl Server {
    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        *self.files.lock() = request.client_capabilities.fs;
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .session_capabilities(sessions)
            .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(cfg!(feature = "mcp")));
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(acp::Implementation::new("og", env!("CARGO_PKG_VERSION")))
    }

    fn find(&self, id: &acp::SessionId) -> Result<Arc<Conversation>> {
        self.conversations
            .lock()
            .get(id)
            .cloned()
            .with_context(|| format!("the conversation {id} is not open. Load it, or begin a new one."))
    }

    fn open(
        &self,
        root: &Path,
        servers: Vec<acp::McpServer>,
        resume: Option<&str>,
        client: Client,
    ) -> Result<Arc<Conversation>> {
        anyhow::ensure!(root.is_absolute(), "`cwd` must be an absolute path.");
        let overrides =
            Overrides { mcp: servers.into_iter().filter_map(mcp_server).collect(), ..self.overrides.clone() };
        Conversation::open(root, overrides, resume, client, self.files.lock().clone())
    }

    /// A client takes no news of a conversation before it has heard of it.
    fn greet<T: JsonRpcResponse>(
        &self,
        opened: Result<Arc<Conversation>>,
        responder: Responder<T>,
        response: impl FnOnce(&Conversation) -> T,
    ) -> Result<(), Error> {
        let conversation = match opened {
            Ok(conversation) => conversation,
            Err(error) => return answer(responder, Err(error)),
        };
        responder.respond(response(&conversation))?;
        conversation.greet();
        self.conversations.lock().insert(conversation.id(), conversation);
        Ok(())
    }

    fn list(&self, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse> {
        let folder = request.cwd.map_or_else(std::env::current_dir, Ok)?;
        let config = Config::load(&folder, &self.overrides)?;
        let saved = store::list(&config.session_dir, &config.root).take(MAX_LISTED);
        Ok(acp::ListSessionsResponse::new(
            saved
                .map(|saved| {
                    acp::SessionInfo::new(saved.id, &folder).title(saved.title).updated_at(saved.updated)
                })
                .collect(),
        ))
    }
}

fn mcp_server(given: acp::McpServer) -> Option<(String, McpServer)> {
    let mut server = McpServer::default();
    let name = match given {
        acp::McpServer::Stdio(given) => {
            (server.command, server.args) = (Some(given.command.to_string_lossy().into_owned()), given.args);
            server.env.extend(given.env.into_iter().map(|variable| (variable.name, variable.value)));
            given.name
        }
        acp::McpServer::Http(given) => {
            server.url = Some(given.url);
            server.headers.extend(given.headers.into_iter().map(|header| (header.name, header.value)));
            given.name
        }
        acp::McpServer::Sse(given) => {
            server.refuse_sse();
            given.name
        }
        _ => return None,
    };
    Some((name, server))
}
