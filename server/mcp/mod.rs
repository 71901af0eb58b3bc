//! MCP servers, whose tools og offers as its own. None can hold up or end a turn.

mod connection;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use self::connection::{Connection, Stderr, Tools};
use crate::config::{Config, McpServer};
use crate::message::ToolSpec;
use crate::sync::Lock;

/// How long the first request waits for a server. One that is later joins with the next turn.
const START_WAIT: Duration = Duration::from_secs(5);
const RELIST_WAIT: Duration = Duration::from_secs(1);
/// `npx` may have to download it first.
const START_LIMIT: Duration = Duration::from_secs(60);
const CALL_LIMIT: Duration = Duration::from_secs(120);
const CLOSE_LIMIT: Duration = Duration::from_millis(200);

/// By project. They last for as long as the config names them, whatever conversations come and go.
static RUNNING: Lock<BTreeMap<PathBuf, Vec<Arc<Server>>>> = Lock::new(BTreeMap::new());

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
    /// They stay when the server goes, so that the tools on offer do not change.
    tools: Arc<Tools>,
    stderr: Stderr,
    started: Instant,
}

/// The project's servers. Those that are new, or have failed, are started.
pub async fn of(config: &Config) -> Vec<Arc<Server>> {
    let servers = {
        let mut running = RUNNING.lock();
        let old = running.remove(&config.root).unwrap_or_default();
        let wanted = config.mcp.iter().filter(|(_, spec)| !spec.is_disabled).map(|(name, spec)| {
            let known = old.iter().find(|server| server.name == *name && server.spec == *spec);
            known
                .inspect(|server| server.revive())
                .cloned()
                .unwrap_or_else(|| Server::start(name, spec, config))
        });
        running.entry(config.root.clone()).or_insert(wanted.collect()).clone()
    };
    for server in &servers {
        server.wait_for_start(START_WAIT).await;
        let _ = timeout(RELIST_WAIT, server.tools.relisting.lock()).await;
    }
    servers
}

pub async fn shut_down() {
    let servers = std::mem::take(&mut *RUNNING.lock()).into_values().flatten();
    let closing = servers.map(|server| server.state.send_replace(State::Failed("og is ending".into()))).map(
        async |state| {
            if let State::Ready(connection) = state
                && let Some(connection) = Arc::into_inner(connection)
            {
                connection.close().await;
            }
        },
    );
    let _ = timeout(CLOSE_LIMIT, join_all(closing)).await;
}

impl Server {
    fn start(name: &str, spec: &McpServer, config: &Config) -> Arc<Self> {
        let server = Arc::new(Self {
            name: name.to_owned(),
            spec: spec.clone(),
            config: config.clone(),
            state: watch::Sender::new(State::Starting),
            tools: Arc::default(),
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
        let opened =
            timeout(START_LIMIT, Connection::open(&self.spec, &self.config, &self.tools, &self.stderr)).await;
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
        self.tools.specs.lock().clone()
    }

    pub async fn wait_for_start(&self, limit: Duration) {
        let _ = timeout_at(self.started + limit, self.connection()).await;
    }

    pub fn problem(&self) -> Option<String> {
        let is_late = matches!(*self.state.borrow(), State::Starting);
        let late = is_late.then(|| "is slow to start, and joins when it is ready".to_owned());
        let what = self.failure().map(|why| format!("is down: {why}")).or(late)?;
        Some(format!("MCP server {} {what}.", self.name))
    }

    /// The last of what it wrote there.
    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Dropping the call cancels it at the server.
    pub async fn call(self: &Arc<Self>, tool: &str, arguments: Value) -> Result<String> {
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
