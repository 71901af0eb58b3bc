//! MCP servers, whose tools og offers as its own. None can hold up or end a turn.

mod connection;
mod oauth;
mod prompt;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use self::connection::{Connection, Offer, Stderr};
pub use self::oauth::SignIn;
use self::oauth::TokenFile;
pub use self::prompt::Prompt;
use crate::config::{Config, McpServer};
use crate::message::{Image, ToolSpec};
use crate::sync::Lock;

/// How long the first request waits for a server. One that is later joins with the next turn.
const START_WAIT: Duration = Duration::from_secs(5);
const RELIST_WAIT: Duration = Duration::from_secs(1);
/// `npx` may have to download it first.
const START_LIMIT: Duration = Duration::from_secs(60);
const CALL_LIMIT: Duration = Duration::from_secs(120);
const CLOSE_LIMIT: Duration = Duration::from_millis(200);

enum State {
    Starting,
    Ready(Arc<Connection>),
    Failed(String),
}

pub struct Server {
    pub name: String,
    spec: McpServer,
    config: Config,
    state: watch::Sender<State>,
    /// It stays when the server goes, so that the model's tools do not change.
    offer: Arc<Offer>,
    stderr: Stderr,
    started: Instant,
}

/// The servers that a client brings, by name.
type ClientServers = BTreeMap<String, McpServer>;

/// One project's servers. Each lasts for as long as the config or a client names it.
#[derive(Default)]
pub struct McpHost {
    /// Conversations whose clients bring different servers each have a list, and share what they can.
    lists: Lock<Vec<(ClientServers, Vec<Arc<Server>>)>>,
}

impl McpHost {
    /// The servers that `config` names, of which `from_client` are a client's. Those that are new, or
    /// have failed, are started.
    pub async fn servers(&self, config: &Config, from_client: &ClientServers) -> Vec<Arc<Server>> {
        let servers = self.start(config, from_client);
        for server in &servers {
            server.wait_for_start(START_WAIT).await;
            if timeout(RELIST_WAIT, server.offer.relisting.lock()).await.is_err() {
                log::info!("mcp: {} is slow to list its new tools", server.name);
            }
        }
        servers
    }

    fn start(&self, config: &Config, from_client: &ClientServers) -> Vec<Arc<Server>> {
        let mut lists = self.lists.lock();
        let mut servers = Vec::new();
        for (name, spec) in config.mcp.iter().filter(|(_, spec)| !spec.is_disabled) {
            let mut running = lists.iter().flat_map(|(_, servers)| servers);
            match running.find(|server| server.name == *name && server.spec == *spec) {
                Some(server) => {
                    server.revive();
                    servers.push(Arc::clone(server));
                }
                None => servers.push(Server::start(name, spec, config)),
            }
        }
        lists.retain(|(other, _)| other != from_client);
        lists.push((from_client.clone(), servers.clone()));
        servers
    }

    pub async fn shut_down(&self) {
        let mut closing = Vec::new();
        for server in std::mem::take(&mut *self.lists.lock()).into_iter().flat_map(|(_, servers)| servers) {
            if let State::Ready(connection) = server.state.send_replace(State::Failed("og is ending".into()))
                && let Some(connection) = Arc::into_inner(connection)
            {
                closing.push(connection.close());
            }
        }
        if timeout(CLOSE_LIMIT, join_all(closing)).await.is_err() {
            log::info!("mcp: a server was slow to close, and is ended");
        }
    }
}

/// Forgets a server's tokens. Gives whether there were any.
pub fn sign_out(server: &McpServer, config: &Config) -> Result<bool> {
    Ok(TokenFile::of(&connection::address(server)?, config).remove()?)
}

impl Server {
    fn start(name: &str, spec: &McpServer, config: &Config) -> Arc<Self> {
        let server = Arc::new(Self {
            name: name.to_owned(),
            spec: spec.clone(),
            config: config.clone(),
            state: watch::Sender::new(State::Starting),
            offer: Arc::default(),
            stderr: Stderr::default(),
            started: Instant::now(),
        });
        tokio::spawn(Arc::clone(&server).connect());
        server
    }

    fn revive(self: &Arc<Self>) {
        if self.failure().is_some() {
            self.state.send_replace(State::Starting);
            tokio::spawn(Arc::clone(self).connect());
        }
    }

    async fn connect(self: Arc<Self>) {
        let opened = timeout(
            START_LIMIT,
            Connection::open(&self.name, &self.spec, &self.config, &self.offer, &self.stderr),
        )
        .await;
        self.state.send_replace(match opened {
            Ok(Ok(connection)) => State::Ready(Arc::new(connection)),
            Ok(Err(why)) => State::Failed(format!("{why:#}")),
            Err(_) => State::Failed(format!("it did not answer within {} s", START_LIMIT.as_secs())),
        });
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        match &*self.state.subscribe().wait_for(|state| !matches!(state, State::Starting)).await? {
            State::Ready(connection) => Ok(Arc::clone(connection)),
            State::Failed(why) => Err(anyhow!("{why}")),
            State::Starting => Err(anyhow!("it is starting")),
        }
    }

    fn failure(&self) -> Option<String> {
        match &*self.state.borrow() {
            State::Failed(why) => Some(why.clone()),
            State::Ready(connection) if connection.is_closed() => Some("it has exited".into()),
            State::Ready(_) | State::Starting => None,
        }
    }

    /// As the server names and describes them.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.offer.tools.lock().clone()
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.offer.prompts.lock().clone()
    }

    pub fn instructions(&self) -> String {
        self.offer.instructions.lock().clone()
    }

    /// The text that a prompt stands for, with what the user typed after its name.
    pub async fn expand(&self, prompt: &Prompt, typed: &str) -> Result<String> {
        let expanding = async { self.connection().await?.prompt(prompt, typed).await };
        let late = || format!("the MCP server {} did not give its prompt in time. Try again.", self.name);
        timeout(self.spec.timeout.unwrap_or(CALL_LIMIT), expanding).await.ok().with_context(late)?
    }

    pub async fn wait_for_start(&self, limit: Duration) {
        let _ = timeout_at(self.started + limit, self.connection()).await;
    }

    pub fn is_starting(&self) -> bool {
        matches!(*self.state.borrow(), State::Starting)
    }

    /// Waits until it is ready, or has failed.
    pub async fn started(&self) {
        self.connection().await.ok();
    }

    pub fn problem(&self) -> Option<String> {
        let late = self.is_starting().then(|| "is slow to start, and joins when it is ready".to_owned());
        let what = self.failure().map(|why| format!("is down: {why}")).or(late)?;
        Some(format!("MCP server {} {what}.", self.name))
    }

    /// The last of what it wrote there.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Dropping the call cancels it at the server.
    pub async fn call(self: &Arc<Self>, tool: &str, arguments: Value) -> Result<(String, Vec<Image>)> {
        let limit = self.spec.timeout.unwrap_or(CALL_LIMIT);
        let calling = async {
            if self.spec.url.is_some()
                && let Ok(connection) = self.connection().await
                && !connection.answers().await
            {
                self.state.send_replace(State::Failed("it stopped answering".into()));
            }
            self.revive();
            let connection = self
                .connection()
                .await
                .with_context(|| format!("The MCP server {} is down, so go on without it", self.name))?;
            connection.call(tool, arguments).await
        };
        let late = || {
            format!(
                "The MCP server {} did not answer within {} s, and the call was cancelled. It may have partly run.",
                self.name,
                limit.as_secs()
            )
        };
        timeout(limit, calling).await.ok().with_context(late)?
    }
}
