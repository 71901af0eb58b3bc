//! Signing in to an MCP server with OAuth. rmcp does the protocol; og keeps the tokens and takes the redirect.

use std::convert::identity;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Result, anyhow};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, CredentialRefreshGuard, CredentialStore,
    OAuthClientConfig, OAuthState, StoredCredentials,
};
use serde::{Deserialize, Serialize};

use crate::config::{Config, McpServer, dirs};
use crate::net::{self, Redirect};
use crate::text;

const VERSION: u32 = 1;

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
    redirect: Redirect,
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
pub async fn stored_login(
    url: &Url,
    server: &McpServer,
    config: &Config,
) -> Result<Option<AuthorizationManager>> {
    if !TokenFile::of(url, config).0.exists() {
        return Ok(None);
    }
    let mut manager = manager(url, config).await?;
    let is_usable = manager.initialize_from_store().await.map_err(|error| brief(&error))?;
    // rmcp stores no secret, and a refresh needs it.
    if is_usable && let (Some(id), Some(secret)) = (&server.client_id, &server.client_secret) {
        let client = OAuthClientConfig::new(id, url.as_str()).with_client_secret(secret);
        manager.configure_client(client).map_err(|error| brief(&error))?;
    }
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
        let redirect = match server.callback_port {
            Some(port) => Redirect::listen("localhost", port, "/callback").await?,
            None => Redirect::listen("127.0.0.1", 0, "/callback").await?,
        };
        let mut request = AuthorizationRequest::new(redirect.address.as_str()).with_client_name("og");
        if let Some(secret) = &server.client_secret {
            request = request.with_client_secret(secret);
        }
        if let Some(id) = &server.client_id {
            request = request.with_preregistered_client(id);
        }
        let mut state = OAuthState::Unauthorized(manager(&url, config).await?);
        state.start_authorization(request).await.map_err(|error| {
            anyhow!("{} If it takes only known clients, set its `client_id`, and any `callback_port` and `client_secret`. If it takes a token, put that in its `headers`.", brief(&error))
        })?;
        Ok(Self { page: state.get_authorization_url().await?, state, redirect })
    }

    /// Waits for the browser to come back, and stores the tokens.
    pub async fn finish(mut self) -> Result<()> {
        let callback = self.redirect.next().await?;
        self.state.handle_callback_url(callback.as_str()).await.map_err(|error| brief(&error))
    }
}

fn brief(error: &AuthError) -> anyhow::Error {
    anyhow!("{}", text::sentence(&text::one_line(&error.to_string(), 300)))
}
