//! GitHub Copilot: the user's OAuth token is exchanged for a short-lived one. A personal access token
//! cannot be exchanged, and goes to the API as it is.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::{Key, PluginSettings};
use crate::config::{Config, Setting};
use crate::provider::http::{self, Http, Request};
use crate::provider::wire::string;
use crate::provider::{Error, Kind};
use crate::text;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const USUAL_API: &str = "https://api.githubcopilot.com";
const REFRESH_MARGIN_SECONDS: i64 = 300;

pub struct Copilot {
    pub domain: String,
    oauth_token: String,
    exchange_url: String,
    /// Where a personal access token goes.
    direct_url: String,
    grant: tokio::sync::Mutex<Option<Grant>>,
}

#[derive(Clone)]
pub struct Grant {
    pub token: String,
    pub api: String,
    refresh_at: Instant,
}

impl Copilot {
    /// Without a `key`, an editor's sign-in is looked for.
    pub fn load(config: &Config, key: Key) -> Result<Self> {
        let settings = PluginSettings::load(config, "copilot")?;
        let domain = domain(&settings)?;
        let own_api = settings.get("api_url", Setting::string)?;
        let direct_url = match (&own_api, domain.as_str()) {
            (Some(api), _) => api.trim_end_matches('/').to_owned(),
            (None, "github.com") => USUAL_API.into(),
            (None, domain) => format!("https://copilot-api.{domain}"),
        };
        let api = own_api.unwrap_or_else(|| format!("https://api.{domain}"));
        let variable = |name| config.environment.get(name);
        let folders = [
            variable("XDG_CONFIG_HOME").map(PathBuf::from),
            Some(config.dirs.home.join(".config")),
            variable("LOCALAPPDATA").map(PathBuf::from),
        ];
        let files = folders.into_iter().flatten().flat_map(|folder| {
            ["hosts.json", "apps.json"].map(|name| folder.join("github-copilot").join(name))
        });
        let editors =
            || files.into_iter().find_map(|file| token_for(&domain, &std::fs::read_to_string(file).ok()?));
        let oauth_token = key.value()?.map(String::from).or_else(editors).ok_or_else(|| {
            let advice = "Run `og login copilot`, or set COPILOT_GITHUB_TOKEN.";
            Error::new(Kind::NotSetUp, format!("there is no Copilot sign-in for {domain}. {advice}"))
        })?;
        let exchange_url = format!("{}/copilot_internal/v2/token", api.trim_end_matches('/'));
        Ok(Self { domain, oauth_token, exchange_url, direct_url, grant: tokio::sync::Mutex::default() })
    }

    pub fn has_personal_token(&self) -> bool {
        self.oauth_token.starts_with("github_pat_")
    }

    pub fn advice(&self) -> &'static str {
        if self.has_personal_token() || self.oauth_token.starts_with("ghp_") {
            "Check your Copilot plan, and that the token is a fine-grained one with the permission \"Copilot Requests\"."
        } else {
            "Check your Copilot plan, or run `og login copilot`."
        }
    }

    /// Copilot refuses a request without these, and takes each kind of token under one integration only.
    pub fn identity(&self) -> Vec<(&'static str, String)> {
        let integration = if self.has_personal_token() { "copilot-developer-cli" } else { "vscode-chat" };
        vec![
            ("editor-version", format!("og/{VERSION}")),
            ("editor-plugin-version", format!("og-copilot/{VERSION}")),
            ("copilot-integration-id", integration.into()),
        ]
    }

    pub async fn grant(&self, http: &Http) -> Result<Grant, Error> {
        if self.has_personal_token() {
            let (token, api) = (self.oauth_token.clone(), self.direct_url.clone());
            return Ok(Grant { token, api, refresh_at: Instant::now() });
        }
        let mut held = self.grant.lock().await;
        if let Some(grant) = held.as_ref().filter(|grant| Instant::now() < grant.refresh_at) {
            return Ok(grant.clone());
        }
        let mut request = Request::get(http::parse_url(&self.exchange_url)?);
        request.set_headers(self.identity());
        request.set_headers([("authorization", format!("token {}", self.oauth_token))]);
        let answer = http.json(&request).await?;
        let token = answer["token"]
            .as_str()
            .ok_or_else(|| Error::new(Kind::Auth, "GitHub gave no Copilot token."))?;
        // `refresh_in` does not depend on this machine's clock.
        let until_expiry = || {
            answer["expires_at"]
                .as_i64()
                .map(|at| at.saturating_sub(jiff::Timestamp::now().as_second() + REFRESH_MARGIN_SECONDS))
        };
        let seconds = answer["refresh_in"].as_i64().or_else(until_expiry).unwrap_or(0).clamp(0, 86_400);
        let api = answer["endpoints"]["api"].as_str().unwrap_or(USUAL_API).trim_end_matches('/');
        let grant = Grant {
            token: token.to_owned(),
            api: api.to_owned(),
            refresh_at: Instant::now() + Duration::from_secs(seconds.unsigned_abs()),
        };
        Ok(held.insert(grant).clone())
    }

    /// A token can lapse early, as when the machine has slept.
    pub async fn forget_grant(&self) {
        *self.grant.lock().await = None;
    }
}

pub(super) fn domain(settings: &PluginSettings) -> Result<String> {
    let domain = settings.get("domain", Setting::string)?.unwrap_or_else(|| "github.com".into());
    Ok(domain.trim_start_matches("https://").trim_end_matches('/').to_lowercase())
}

/// `hosts.json` is keyed by domain, and `apps.json` by `DOMAIN:APP`.
fn token_for(domain: &str, json: &str) -> Option<String> {
    let hosts: serde_json::Map<String, Value> = serde_json::from_str(text::without_bom(json)).ok()?;
    let mut entries = hosts
        .iter()
        .filter(|(key, _)| key.split(':').next().is_some_and(|host| host.eq_ignore_ascii_case(domain)));
    entries.find_map(|(_, entry)| {
        Some(string(&entry["oauth_token"]).to_owned()).filter(|token| !token.is_empty())
    })
}
