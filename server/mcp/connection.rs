//! One connection to an MCP server, over its stdio or over streamable HTTP.

use std::collections::{HashMap, VecDeque};
use std::convert::identity;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ClientRequest, Implementation, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use crate::child::{self, Child};
use crate::config::{Config, McpServer};
use crate::message::{Image, ToolSpec};
use crate::sync::Lock;
use crate::{net, text};

const MAX_IMAGES: usize = 8;
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const PING_LIMIT: Duration = Duration::from_secs(3);
const RELIST_LIMIT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;
const STDERR_BYTES: usize = 2000;
/// How long a server that failed to start gets to finish saying why.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Tools {
    pub specs: Lock<Vec<ToolSpec>>,
    /// Held while a changed list is on its way.
    pub relisting: tokio::sync::Mutex<()>,
}

pub struct Connection {
    service: RunningService<RoleClient, Client>,
    _child: Option<Child>,
}

impl Connection {
    /// Fills `tools`, and keeps them up to date.
    pub async fn open(
        spec: &McpServer,
        config: &Config,
        tools: &Arc<Tools>,
        stderr: &Stderr,
    ) -> Result<Self> {
        if let Some(defect) = &spec.defect {
            bail!("{defect}");
        }
        let greet = |mode| Self::greet(spec, config, Client(Arc::clone(tools)), stderr, mode);
        // The older greeting goes first, since an old server may crash on the newer one.
        let greeted = match greet(ClientLifecycleMode::Initialize).await? {
            Err(
                refusal @ (ClientInitializeError::JsonRpcError(_)
                | ClientInitializeError::TransportError { .. }),
            ) => {
                let newer =
                    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
                greet(newer).await?.map_err(|_| refusal)
            }
            greeted => greeted,
        };
        let connection = greeted.map_err(|error| match error {
            _ if error.is_authorization_required() => {
                anyhow!("it wants a login. Put a token in its `headers`")
            }
            ClientInitializeError::TransportError { error, .. } if spec.url.is_some() => {
                anyhow!("{}", brief(&*error.error))
            }
            ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. } => {
                anyhow!("it exited")
            }
            other => anyhow!("{}", brief(&other)),
        })?;
        if connection.service.peer_info().is_none_or(|info| info.capabilities.tools.is_some()) {
            *tools.specs.lock() = list_tools(&connection.service).await.context("it lists no tools")?;
        }
        Ok(connection)
    }

    async fn greet(
        spec: &McpServer,
        config: &Config,
        client: Client,
        stderr: &Stderr,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Self, ClientInitializeError>> {
        match (&spec.command, &spec.url) {
            (Some(program), None) => {
                let mut command = child::command(config.dirs.expand(program))?;
                config.key_variables().into_iter().for_each(|name| _ = command.env_remove(name));
                let folder = config.root.join(spec.cwd.as_deref().unwrap_or_default());
                ensure!(folder.is_dir(), "its `cwd`, {}, is not a folder", folder.display());
                command.args(&spec.args).envs(&spec.env).current_dir(folder);
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
                let mut child = Child::spawn(command).context("it cannot be started")?;
                let (stdout, stdin) =
                    child.stdout.take().zip(child.stdin.take()).context("it has no pipes")?;
                let listening =
                    tokio::spawn(stderr.clone().collect(child.stderr.take().context("it has no pipes")?));
                let transport =
                    AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
                let greeted = client.serve_with_lifecycle(transport, mode).await;
                if greeted.is_err() {
                    let _ = tokio::time::timeout(LAST_WORDS, listening).await;
                }
                Ok(greeted.map(|service| Self { service, _child: Some(child) }))
            }
            (None, Some(url)) => {
                let url = Url::parse(url)
                    .ok()
                    .filter(|url| url.scheme().starts_with("http"))
                    .context("its `url` must begin with http:// or https://")?;
                let headers = spec.headers.iter().map(|(name, value)| {
                    name.parse()
                        .ok()
                        .zip(value.parse().ok())
                        .with_context(|| format!("its header {name} is not valid"))
                });
                let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.collect::<Result<HashMap<_, _>>>()?)
                    .max_sse_event_size(MAX_MESSAGE_BYTES)
                    .max_json_response_size(MAX_MESSAGE_BYTES);
                let transport = StreamableHttpClientTransport::with_client(
                    net::client(&url, &config.network, identity)?,
                    settings,
                );
                Ok(client
                    .serve_with_lifecycle(transport, mode)
                    .await
                    .map(|service| Self { service, _child: None }))
            }
            _ => bail!("it needs either `command` or `url`"),
        }
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    /// A server that has restarted may refuse the old session with an error that names no request,
    /// for which a call would wait in vain.
    pub async fn answers(&self) -> bool {
        let ping = self.service.send_request(ClientRequest::PingRequest(Default::default()));
        matches!(tokio::time::timeout(PING_LIMIT, ping).await, Ok(Ok(_) | Err(ServiceError::McpError(_))))
    }

    pub async fn close(self) {
        let _ = self.service.cancel().await;
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<(String, Vec<Image>)> {
        let call =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(serde_json::from_value(arguments)?);
        let result = json!(self.service.call_tool(call).await.map_err(explain)?);
        tokio::task::spawn_blocking(move || read_result(&result)).await?
    }
}

fn read_result(result: &Value) -> Result<(String, Vec<Image>)> {
    let mut parts = Vec::new();
    let mut images = Vec::new();
    for block in result["content"].as_array().into_iter().flatten() {
        match image_data(block).filter(|_| images.len() < MAX_IMAGES).map(Image::of_base64) {
            Some(Ok(image)) => {
                images.push(image);
                parts.push("[An image]".into());
            }
            Some(Err(why)) => parts.push(format!("[Left out: an image, since {why:#}.]")),
            None => parts.push(render(block)),
        }
    }
    if let Some(data) = result.get("structuredContent")
        && !is_repeated(data, &parts)
    {
        parts.push(data.to_string());
    }
    if result["isError"] == true { Err(anyhow!(parts.join("\n"))) } else { Ok((parts.join("\n"), images)) }
}

fn image_data(block: &Value) -> Option<&str> {
    let (holder, field) =
        if block["type"] == "resource" { (&block["resource"], "blob") } else { (block, "data") };
    holder[field]
        .as_str()
        .filter(|_| holder["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/")))
}

/// Servers should send their data as text too, but some send only a summary there.
fn is_repeated(data: &Value, texts: &[String]) -> bool {
    let parsed = |text: &String| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.as_str()));
    let parsed: Vec<Value> = texts.iter().map(parsed).collect();
    // Data must be an object, so other values come wrapped in one with a single key.
    let wrapped =
        data.as_object().filter(|object| object.len() == 1).and_then(|object| object.values().next());
    let is_in_texts = |value: &Value| {
        parsed.contains(value) || value.as_array() == Some(&parsed) || texts.iter().any(|text| value == text)
    };
    data.is_null() || is_in_texts(data) || wrapped.is_some_and(is_in_texts)
}

fn render(block: &Value) -> String {
    let text = block["text"].as_str().or(block["resource"]["text"].as_str());
    match (text, block["uri"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, Some(uri)) => format!("[A link to {uri}]"),
        (None, None) => format!(
            "[Left out: {}, since only text and {MAX_IMAGES} images can be passed on.]",
            block["type"].as_str().unwrap_or("data")
        ),
    }
}

fn explain(error: ServiceError) -> anyhow::Error {
    match error {
        ServiceError::McpError(error) => anyhow!(error.message),
        ServiceError::ResponseTooLarge { .. } => {
            anyhow!("The answer is over the {} MiB limit. Ask for less.", MAX_MESSAGE_BYTES >> 20)
        }
        ServiceError::TransportClosed => anyhow!(
            "The MCP server went away, and the call may have partly run. The next call starts it again."
        ),
        ServiceError::TransportSend(error) => {
            anyhow!("The MCP server cannot be reached: {}.", brief(&*error.error))
        }
        other => anyhow!("The MCP server failed: {}.", brief(&other)),
    }
}

fn brief(error: &(dyn std::error::Error + 'static)) -> String {
    // rmcp hides the cause of a failed request behind its URL, which may hold a key.
    let request = error.downcast_ref().and_then(|error| match error {
        rmcp::transport::streamable_http_client::StreamableHttpError::<reqwest::Error>::Client(error) => {
            Some(net::cause(error))
        }
        _ => None,
    });
    text::one_line(&request.unwrap_or_else(|| net::cause(error)), 300)
}

async fn list_tools(server: &Peer<RoleClient>) -> Result<Vec<ToolSpec>> {
    let tools = server.list_all_tools_with_max_pages(MAX_PAGES).await.map_err(explain)?;
    let spec = |tool: rmcp::model::Tool| ToolSpec {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        parameters: json!(tool.input_schema),
    };
    Ok(tools.items.into_iter().map(spec).collect())
}

struct Client(Arc<Tools>);

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("og", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        let _relisting = self.0.relisting.lock().await;
        if let Ok(Ok(tools)) = tokio::time::timeout(RELIST_LIMIT, list_tools(&context.peer)).await {
            *self.0.specs.lock() = tools;
        }
    }
}

/// The end of what a server writes there. Passed on, it would spoil the terminal.
#[derive(Clone, Default)]
pub struct Stderr(Arc<Lock<VecDeque<u8>>>);

impl Stderr {
    async fn collect(self, mut pipe: ChildStderr) {
        let mut buffer = [0; STDERR_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            let mut tail = self.0.lock();
            let excess = (tail.len() + length).saturating_sub(STDERR_BYTES);
            tail.drain(..excess);
            tail.extend(&buffer[..length]);
        }
    }

    pub fn text(&self) -> String {
        text::printable(String::from_utf8_lossy(self.0.lock().make_contiguous()).trim())
    }
}
