//! One connection to an MCP server, over its stdio or over streamable HTTP.

use std::collections::{HashMap, VecDeque};
use std::convert::identity;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::Url;
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ClientRequest, GetPromptRequestParams, Implementation,
    ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext,
    RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;

use super::oauth;
use super::prompt::Prompt;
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

/// What a server offers.
#[derive(Default)]
pub struct Offer {
    pub tools: Lock<Vec<ToolSpec>>,
    pub prompts: Lock<Vec<Prompt>>,
    /// How the model should use the server.
    pub instructions: Lock<String>,
    /// Held while a changed list is on its way.
    pub relisting: tokio::sync::Mutex<()>,
}

pub struct Connection {
    service: RunningService<RoleClient, Client>,
    _child: Option<Child>,
}

impl Connection {
    /// Fills `offer`, and keeps it up to date.
    pub async fn open(
        name: &str,
        spec: &McpServer,
        config: &Config,
        offer: &Arc<Offer>,
        stderr: &Stderr,
    ) -> Result<Self> {
        if let Some(defect) = &spec.defect {
            bail!("{defect}");
        }
        let client = || Client { offer: Arc::clone(offer), root: config.root.clone() };
        let greet = |mode| Self::greet(spec, config, client(), stderr, mode);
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
                anyhow!("it wants a login. Run `og login {name}`, or put a token in its `headers`")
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
            *offer.tools.lock() = list_tools(&connection.service).await.context("it lists no tools")?;
        }
        if let Some(info) = connection.service.peer_info() {
            *offer.instructions.lock() = info.instructions.clone().unwrap_or_default();
            if info.capabilities.prompts.is_some() {
                offer.relist_prompts(&connection.service).await;
            }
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
            (None, Some(_)) => {
                let url = address(spec)?;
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
                let http = net::client(&url, &config.network, identity)?;
                let greeted = match oauth::stored_login(&url, spec, config).await? {
                    Some(login) => {
                        let transport = StreamableHttpClientTransport::with_client(
                            AuthClient::new(http, login),
                            settings,
                        );
                        client.serve_with_lifecycle(transport, mode).await
                    }
                    None => {
                        client
                            .serve_with_lifecycle(
                                StreamableHttpClientTransport::with_client(http, settings),
                                mode,
                            )
                            .await
                    }
                };
                Ok(greeted.map(|service| Self { service, _child: None }))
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

    /// The text of its messages.
    pub async fn prompt(&self, prompt: &Prompt, typed: &str) -> Result<String> {
        let request = GetPromptRequestParams::new(&prompt.name).with_arguments(prompt.bind(typed)?);
        let result = json!(self.service.get_prompt(request).await.map_err(explain)?);
        let messages = result["messages"].as_array().into_iter().flatten();
        Ok(messages.map(|message| render(&message["content"])).collect::<Vec<_>>().join("\n\n"))
    }
}

pub fn address(server: &McpServer) -> Result<Url> {
    let url = server.url.as_deref().context("it has no `url`")?;
    let url = Url::parse(url).ok().filter(|url| url.scheme().starts_with("http"));
    url.context("its `url` must begin with http:// or https://")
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

impl Offer {
    /// Its tools work without them.
    async fn relist_prompts(&self, server: &Peer<RoleClient>) {
        let listing = tokio::time::timeout(RELIST_LIMIT, server.list_all_prompts_with_max_pages(MAX_PAGES));
        if let Ok(Ok(listed)) = listing.await {
            *self.prompts.lock() = serde_json::from_value(json!(listed.items)).unwrap_or_default();
        }
    }
}

struct Client {
    offer: Arc<Offer>,
    root: PathBuf,
}

#[expect(deprecated, reason = "roots are on their way out of MCP, but servers still ask for them")]
impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"roots": {}})).unwrap_or_default();
        ClientConfig::new(capabilities, Implementation::new("og", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<rmcp::model::ListRootsResult, rmcp::ErrorData> {
        let root = Url::from_file_path(&self.root).map(rmcp::model::Root::new);
        Ok(rmcp::model::ListRootsResult::new(Vec::from_iter(root)))
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        let _relisting = self.offer.relisting.lock().await;
        if let Ok(Ok(tools)) = tokio::time::timeout(RELIST_LIMIT, list_tools(&context.peer)).await {
            *self.offer.tools.lock() = tools;
        }
    }

    async fn on_prompt_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.offer.relist_prompts(&context.peer).await;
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
