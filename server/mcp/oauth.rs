//! Signing in to an MCP server with OAuth. rmcp does the protocol; og keeps the tokens and takes the redirect.

use std::convert::identity;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, CredentialRefreshGuard, CredentialStore,
    OAuthState, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::config::{Config, McpServer, dirs};
use crate::{net, text};

const VERSION: u32 = 1;
const CALLBACK_PATH: &str = "/callback";
const MAX_REQUEST_BYTES: u64 = 64 << 10;
/// A browser may open a connection and send nothing on it.
const REQUEST_LIMIT: Duration = Duration::from_secs(2);
const PAGE: &str = "og has the answer. You can close this page, and go back to the terminal.";

/// One server's tokens. The file is named for its address, so no other server gets them.
pub struct TokenFile(PathBuf);

#[derive(Serialize, Deserialize)]
struct SavedTokens {
    version: u32,
    credentials: StoredCredentials,
}

/// A sign-in that waits for the user's browser.
pub struct SignIn {
    /// Where the user signs in.
    pub page: String,
    state: OAuthState,
    listener: TcpListener,
}

impl TokenFile {
    pub fn of(url: &Url, config: &Config) -> Self {
        let name = format!("{}.json", &text::sha256_hex(url.as_str().as_bytes())[..32]);
        Self(config.dirs.state.join("mcp").join(name))
    }

    /// Gives whether there were any tokens.
    pub fn remove(&self) -> io::Result<bool> {
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    fn failure(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.0.display()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    /// A file that cannot be read only costs a new sign-in.
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let saved =
            fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice::<SavedTokens>(&bytes).ok());
        Ok(saved.filter(|saved| saved.version <= VERSION).map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let bytes = serde_json::to_vec(&SavedTokens { version: VERSION, credentials })
            .map_err(|error| self.failure(error))?;
        dirs::write_private(&self.0, &bytes).map_err(|error| self.failure(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(|error| self.failure(error))
    }

    /// A refresh token works once, and another og may be about to use it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.0.with_extension("lock");
        let lock = move || {
            let file = dirs::private_file(&path)?.write(true).open(&path)?;
            file.lock().map(|()| file)
        };
        let locked = tokio::task::spawn_blocking(lock).await.map_err(|error| self.failure(error))?;
        Ok(locked.ok().map(CredentialRefreshGuard::new))
    }
}

/// What authorises requests to this server, if the user has signed in to it.
pub async fn stored_login(url: &Url, config: &Config) -> Result<Option<AuthorizationManager>> {
    if !TokenFile::of(url, config).0.exists() {
        return Ok(None);
    }
    let mut manager = manager(url, config).await?;
    let is_usable = manager.initialize_from_store().await.map_err(|error| brief(&error))?;
    Ok(if is_usable { Some(manager) } else { None })
}

async fn manager(url: &Url, config: &Config) -> Result<AuthorizationManager> {
    // This also sets up TLS, which rmcp's own client needs.
    let client = net::client(url, &config.network, identity)?;
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
    // rmcp's client checks the addresses that a server names, so it is replaced only for a company's CA.
    if config.network.ca_file.is_some() {
        manager.with_client(client)?;
    }
    manager.set_credential_store(TokenFile::of(url, config));
    Ok(manager)
}

impl SignIn {
    pub async fn begin(server: &McpServer, config: &Config) -> Result<Self> {
        let url = super::connection::address(server)?;
        let listener = TcpListener::bind("127.0.0.1:0").await.context("cannot listen for the browser")?;
        let redirect = format!("http://{}{CALLBACK_PATH}", listener.local_addr()?);
        let mut request = AuthorizationRequest::new(redirect).with_client_name("og");
        if let Some(id) = &server.client_id {
            request = request.with_preregistered_client(id);
        }
        let mut state = OAuthState::Unauthorized(manager(&url, config).await?);
        state.start_authorization(request).await.map_err(|error| {
            anyhow!("{} If it takes only known clients, set its `client_id`. If it takes a token, put that in its `headers`.", brief(&error))
        })?;
        Ok(Self { page: state.get_authorization_url().await?, state, listener })
    }

    /// Waits for the browser to come back, and stores the tokens.
    pub async fn finish(mut self) -> Result<()> {
        let target = loop {
            let (stream, _) = self.listener.accept().await?;
            if let Ok(Ok(Some(target))) = tokio::time::timeout(REQUEST_LIMIT, answer_browser(stream)).await {
                break target;
            }
        };
        let callback = format!("http://{}{target}", self.listener.local_addr()?);
        self.state.handle_callback_url(&callback).await.map_err(|error| brief(&error))
    }
}

/// Gives the request's target, if it is the redirect.
async fn answer_browser(mut stream: TcpStream) -> io::Result<Option<String>> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let target = first.split(' ').nth(1).filter(|target| target.starts_with(&format!("{CALLBACK_PATH}?")));
    let (status, page) = if target.is_some() { ("200 OK", PAGE) } else { ("404 Not Found", "") };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        page.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await?;
    Ok(target.map(String::from))
}

fn brief(error: &AuthError) -> anyhow::Error {
    anyhow!("{}", text::sentence(&text::one_line(&error.to_string(), 300)))
}
