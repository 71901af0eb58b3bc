//! `og acp`: the Agent Client Protocol, as a translation of a project's requests and updates.

mod buffers;
mod options;
mod permission;
mod project;
mod session;
mod updates;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{Responder, schema as acp};
use agent_client_protocol::{Error, JsonRpcResponse, Lines, on_receive_notification, on_receive_request};
use anyhow::{Context, Result};
use futures_util::future::join_all;
use futures_util::{SinkExt, TryStreamExt};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use self::project::AcpProject;
use self::session::{AcpSession, NeedsLogin};
use crate::config::{McpServer, Overrides};
use crate::protocol::{ConversationId, ConversationState, Request};
use crate::sync::Lock;
use crate::workspace::real_path;

const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_LISTED: usize = 200;

type Client = agent_client_protocol::v1::ConnectionTo<agent_client_protocol::Client>;

struct Server {
    overrides: Overrides,
    files: Lock<acp::FileSystemCapabilities>,
    /// By real path.
    projects: Lock<HashMap<PathBuf, Arc<AcpProject>>>,
    sessions: Lock<HashMap<acp::SessionId, Arc<AcpSession>>>,
}

/// Serves stdio until the end of input. No handler waits for long, since that would hold up every message.
pub async fn serve(overrides: Overrides) -> Result<()> {
    let server = &Arc::new(Server {
        overrides,
        files: Lock::default(),
        projects: Lock::default(),
        sessions: Lock::default(),
    });
    let incoming = FramedRead::new(tokio::io::stdin(), LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
    let has_editor_left = Arc::new(AtomicBool::new(false));
    let has_left = Arc::clone(&has_editor_left);
    let outgoing = SinkExt::<String>::sink_map_err(
        FramedWrite::new(tokio::io::stdout(), LinesCodec::new()),
        move |error| {
            has_left.store(true, Relaxed);
            io::Error::other(error)
        },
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
                tokio::spawn(Arc::clone(server).new_session(request, responder, client));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::LoadSessionRequest, responder, client| {
                tokio::spawn(Arc::clone(server).load_session(request, responder, client));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ResumeSessionRequest, responder, client| {
                tokio::spawn(Arc::clone(server).resume_session(request, responder, client));
                Ok(())
            },
            on_receive_request!(),
        )
        // The login is read anew for each turn, so there is nothing to do.
        .on_receive_request(
            async |_: acp::AuthenticateRequest, responder, _| {
                responder.respond(acp::AuthenticateResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::SetSessionModeRequest, responder, _| {
                let set =
                    async { server.find(&request.session_id)?.set_mode(&request.mode_id.0).await }.await;
                answer(responder, set.map(|()| acp::SetSessionModeResponse::new()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::SetSessionConfigOptionRequest, responder, _| {
                answer(responder, server.set_option(request).await)
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::ListSessionsRequest, responder, client| {
                let server = Arc::clone(server);
                tokio::spawn(async move { answer(responder, server.list(request, client).await) });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::CloseSessionRequest, responder, _| {
                if let Some(session) = server.sessions.lock().remove(&request.session_id) {
                    session.cancel();
                    session.project.notify(Request::Leave(session.id.clone()));
                }
                responder.respond(acp::CloseSessionResponse::new())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: acp::PromptRequest, responder, _| {
                let turn =
                    server.find(&request.session_id).and_then(|session| session.prompt(&request.prompt));
                tokio::spawn(async move {
                    answer(responder, async { turn?.await.map(acp::PromptResponse::new) }.await)
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |cancel: acp::CancelNotification, _| {
                if let Ok(session) = server.find(&cancel.session_id) {
                    session.cancel();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Lines::new(outgoing, incoming.map_err(io::Error::other)))
        .await;
    let endings: Vec<_> = server.projects.lock().values().map(|project| project.handle.shut_down()).collect();
    join_all(endings).await;
    // News may be on its way just as the editor closes.
    if has_editor_left.load(Relaxed) {
        return Ok(());
    }
    served.context("the connection to the editor broke")
}

fn answer<T: JsonRpcResponse>(responder: Responder<T>, result: Result<T>) -> Result<(), Error> {
    responder.respond_with_result(result.map_err(|error| {
        let code = if error.is::<NeedsLogin>() {
            acp::ErrorCode::AuthRequired
        } else {
            acp::ErrorCode::InternalError
        };
        Error::new(i32::from(code), format!("{error:#}"))
    }))
}

fn auth_methods(client: &acp::ClientCapabilities) -> Vec<acp::AuthMethod> {
    let mut methods = Vec::new();
    if client.auth.terminal {
        let login = acp::AuthMethodTerminal::new("login", "Sign in").args(vec!["--login".into()]);
        methods.push(acp::AuthMethod::Terminal(login.description("Pick a provider, and store its key.")));
    }
    let stored = acp::AuthMethodAgent::new("stored", "Use a stored key");
    methods.push(acp::AuthMethod::Agent(stored.description("Run `og login` in a terminal first.")));
    methods
}

impl Server {
    fn initialize(&self, request: acp::InitializeRequest) -> acp::InitializeResponse {
        *self.files.lock() = request.client_capabilities.fs.clone();
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .session_capabilities(sessions)
            .prompt_capabilities(acp::PromptCapabilities::new().embedded_context(true).image(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(cfg!(feature = "mcp")));
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(auth_methods(&request.client_capabilities))
            .agent_info(acp::Implementation::new("og", env!("CARGO_PKG_VERSION")))
    }

    fn find(&self, id: &acp::SessionId) -> Result<Arc<AcpSession>> {
        let session = self.sessions.lock().get(id).cloned();
        session.with_context(|| format!("the conversation {id} is not open. Load it, or begin a new one."))
    }

    fn project(&self, root: &Path, client: Client) -> Result<Arc<AcpProject>> {
        anyhow::ensure!(root.is_absolute(), "`cwd` must be an absolute path.");
        let mut projects = self.projects.lock();
        if let Some(project) = projects.get(&real_path(root)) {
            return Ok(Arc::clone(project));
        }
        let project = AcpProject::start(root, &self.overrides, client, self.files.lock().clone())?;
        projects.insert(real_path(root), Arc::clone(&project));
        Ok(project)
    }

    async fn open(
        &self,
        root: &Path,
        servers: Vec<acp::McpServer>,
        saved: Option<ConversationId>,
        client: Client,
    ) -> Result<Arc<AcpSession>> {
        let project = self.project(root, client.clone())?;
        let overrides =
            Overrides { mcp: servers.into_iter().filter_map(mcp_server).collect(), ..self.overrides.clone() };
        let session = AcpSession::open(&project, root, overrides, saved, client).await?;
        self.sessions.lock().insert(session.client.session.clone(), Arc::clone(&session));
        Ok(session)
    }

    async fn new_session(
        self: Arc<Self>,
        request: acp::NewSessionRequest,
        responder: Responder<acp::NewSessionResponse>,
        client: Client,
    ) -> Result<(), Error> {
        let opened = self.open(&request.cwd, request.mcp_servers, None, client).await;
        greet(opened, responder, |session| {
            let options = session.options.lock();
            acp::NewSessionResponse::new(session.client.session.clone())
                .modes(options.modes())
                .config_options(options.config_options())
        })
    }

    async fn load_session(
        self: Arc<Self>,
        request: acp::LoadSessionRequest,
        responder: Responder<acp::LoadSessionResponse>,
        client: Client,
    ) -> Result<(), Error> {
        let loaded = async {
            let session =
                self.find_or_open(&request.session_id, &request.cwd, request.mcp_servers, client).await?;
            session.replay().await?;
            Ok(session)
        };
        greet(loaded.await, responder, |session| {
            let options = session.options.lock();
            acp::LoadSessionResponse::new().modes(options.modes()).config_options(options.config_options())
        })
    }

    /// Like loading, for a client that has the conversation's text already.
    async fn resume_session(
        self: Arc<Self>,
        request: acp::ResumeSessionRequest,
        responder: Responder<acp::ResumeSessionResponse>,
        client: Client,
    ) -> Result<(), Error> {
        let resumed = self.find_or_open(&request.session_id, &request.cwd, request.mcp_servers, client).await;
        greet(resumed, responder, |session| {
            let options = session.options.lock();
            acp::ResumeSessionResponse::new().modes(options.modes()).config_options(options.config_options())
        })
    }

    async fn find_or_open(
        &self,
        id: &acp::SessionId,
        root: &Path,
        servers: Vec<acp::McpServer>,
        client: Client,
    ) -> Result<Arc<AcpSession>> {
        match self.find(id) {
            Ok(session) => Ok(session),
            Err(_) => self.open(root, servers, Some(ConversationId::from(&*id.0)), client).await,
        }
    }

    async fn set_option(
        &self,
        request: acp::SetSessionConfigOptionRequest,
    ) -> Result<acp::SetSessionConfigOptionResponse> {
        let session = self.find(&request.session_id)?;
        session.set_option(&request.config_id.0, &request.value).await?;
        Ok(acp::SetSessionConfigOptionResponse::new(session.options.lock().config_options()))
    }

    async fn list(
        &self,
        request: acp::ListSessionsRequest,
        client: Client,
    ) -> Result<acp::ListSessionsResponse> {
        let folder = std::path::absolute(request.cwd.unwrap_or(".".into()))?;
        let mut sessions = Vec::new();
        for saved in
            self.project(&folder, client)?.handle.conversations(MAX_LISTED, true, &self.overrides).await?
        {
            let details = saved.details();
            let is_busy = saved.pending_hunks > 0 || saved.state != ConversationState::Idle;
            let title = if is_busy { format!("{} ({details})", saved.title) } else { saved.title };
            sessions.push(
                acp::SessionInfo::new(saved.id.to_string(), &folder).title(title).updated_at(saved.updated),
            );
        }
        Ok(acp::ListSessionsResponse::new(sessions))
    }
}

/// A client takes no news of a conversation before it has heard of it.
fn greet<T: JsonRpcResponse>(
    opened: Result<Arc<AcpSession>>,
    responder: Responder<T>,
    response: impl FnOnce(&AcpSession) -> T,
) -> Result<(), Error> {
    let session = match opened {
        Ok(session) => session,
        Err(error) => return answer(responder, Err(error)),
    };
    responder.respond(response(&session))?;
    session.greet();
    Ok(())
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
