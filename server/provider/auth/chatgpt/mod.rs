//! A ChatGPT plan, by OpenAI's flow for open-source clients: its tokens, and their renewal.

mod id_token;
mod sign_in;

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

pub use self::sign_in::{ChatGptSignIn, sign_out_of_chatgpt};
use crate::config::{ChatGptAccount, Config, Dirs, Logins, Network, Tokens};
use crate::provider::http::{self, Http, Request};
use crate::provider::{Error, Kind};
use crate::sync::Lock;

pub const CHATGPT: &str = "chatgpt";
pub const USAGE_PAGE: &str = "https://chatgpt.com/settings/usage";
const ISSUER: &str = "https://auth.openai.com";
const RESOURCE: &str = "https://api.openai.com/v1";
const TOKEN_PATH: &str = "/api/accounts/oauth/token";
const RENEWAL_MARGIN_SECONDS: i64 = 120;
/// Other og processes wait for the lock for as long as such a request takes.
const ANSWER_LIMIT: Duration = Duration::from_secs(30);

/// The tokens are read anew for each request, since any og may replace or remove them.
pub struct ChatGpt {
    pub client_id: String,
    dirs: Dirs,
    network: Network,
    last_sent: Lock<Option<String>>,
    refused: Lock<Option<String>>,
}

impl ChatGpt {
    pub fn load(config: &Config) -> Result<Self, Error> {
        let account = config.logins.chatgpt.as_ref().ok_or_else(signed_out)?;
        Ok(Self {
            client_id: account.client_id.clone(),
            dirs: config.dirs.clone(),
            network: config.network.clone(),
            last_sent: Lock::default(),
            refused: Lock::default(),
        })
    }

    /// The API's address, and a token that it should take.
    pub async fn access(&self) -> Result<(String, String), Error> {
        let refused = self.refused.lock().clone();
        let mut account = Logins::load(&self.dirs).map_err(sorted)?.chatgpt.ok_or_else(signed_out)?;
        if needs_renewal(&account, refused.as_deref()) {
            // As a task, it outlives a cancelled request, which would lose the only copy of the new tokens.
            let renewal = tokio::spawn(renew(self.dirs.clone(), self.network.clone(), refused));
            account = renewal.await.map_err(|error| sorted(error.into()))?.map_err(sorted)?;
        }
        let token = account.tokens.ok_or_else(signed_out)?.access;
        *self.last_sent.lock() = Some(token.clone());
        Ok((account.server.map_or(RESOURCE.into(), |server| format!("{server}/v1")), token))
    }

    /// A token can lapse early.
    pub fn distrust_last_token(&self) {
        *self.refused.lock() = self.last_sent.lock().clone();
    }
}

fn needs_renewal(account: &ChatGptAccount, refused: Option<&str>) -> bool {
    account.tokens.as_ref().is_some_and(|tokens| {
        refused == Some(&tokens.access) || tokens.expires_at <= now() + RENEWAL_MARGIN_SECONDS
    })
}

/// A refresh token works once, so it is read, spent and replaced under the lock.
async fn renew(dirs: Dirs, network: Network, refused: Option<String>) -> Result<ChatGptAccount> {
    let mut logins = tokio::task::spawn_blocking(move || Logins::lock(&dirs)).await??;
    let account = logins.chatgpt.as_mut().ok_or_else(signed_out)?;
    // Another og may have done it while this one waited.
    let Some(old) = account.tokens.clone().filter(|_| needs_renewal(account, refused.as_deref())) else {
        return Ok(account.clone());
    };
    let form = [
        ("grant_type", "refresh_token"),
        ("client_id", &account.client_id),
        ("refresh_token", &old.refresh),
        ("resource", RESOURCE),
    ];
    let request = Request::form(at_issuer(account.server.as_deref(), TOKEN_PATH)?, &form);
    account.tokens = match in_time(Http::new(network).json(&request)).await {
        Ok(answer) => Some(tokens(&answer)?),
        Err(error) if error.kind == Kind::SpentGrant => None,
        Err(error) => return Err(error.into()),
    };
    let account = account.clone();
    logins.save()?;
    Ok(account)
}

fn tokens(answer: &Value) -> Result<Tokens> {
    let token = |name: &str| {
        let token = answer[name].as_str().filter(|token| !token.is_empty()).map(String::from);
        token.with_context(|| format!("OpenAI's answer has no {name}. Run `og login chatgpt` to try again."))
    };
    let expires_at = now().saturating_add(answer["expires_in"].as_i64().unwrap_or(0));
    Ok(Tokens { access: token("access_token")?, refresh: token("refresh_token")?, expires_at })
}

fn at_issuer(server: Option<&str>, path: &str) -> Result<reqwest::Url, Error> {
    http::parse_url(&format!("{}{path}", server.unwrap_or(ISSUER)))
}

async fn in_time<T>(request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late =
        Error::new(Kind::Transient(None), "OpenAI's sign-in server did not answer. Check the network.");
    tokio::time::timeout(ANSWER_LIMIT, request).await.unwrap_or(Err(late))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn signed_out() -> Error {
    Error::new(
        Kind::NotSetUp,
        "you are not signed in to ChatGPT, or the sign-in has ended. Run `og login chatgpt`.",
    )
}

fn sorted(error: anyhow::Error) -> Error {
    error.downcast().unwrap_or_else(|error: anyhow::Error| Error::other(format!("{error:#}")))
}
