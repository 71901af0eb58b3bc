//! A place that serves models: what kind of server it is, and how to address it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Error;
use super::auth::Auth;
use super::http::{self, Http, Request};
use super::payload::Payload;
use super::vendor::{Vendor, ZEN};
use super::wire::{self, Wire};
use crate::config::{Config, Host, WireKind};
use crate::plugin::Plugin;

/// A question about a server must not hold up the request that it is for.
pub const LOOKUP_LIMIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Unknown,
    Ollama,
    Llama,
    /// The gateway OpenCode Zen.
    Zen,
    Copilot,
    Plugin,
    #[cfg(feature = "bedrock")]
    Bedrock,
}

pub struct Endpoint {
    /// With no trailing slash. It also names the endpoint in caches.
    pub base: String,
    pub family: Family,
    /// Its name in the table of models.
    pub provider: Option<&'static str>,
    pub auth: Auth,
    /// The user's own. They replace og's of the same name, and a later one an earlier one.
    pub headers: Vec<(String, String)>,
    /// Set if the user or the vendor fixes it.
    pub wire: Option<WireKind>,
    /// llama-server's `/props`.
    pub props: Value,
    pub cache: PathBuf,
    pub http: Http,
}

impl Endpoint {
    pub fn new(
        config: &Config,
        base: String,
        family: Family,
        auth: Auth,
        host: &Host,
    ) -> anyhow::Result<Self> {
        let mut headers = Vec::new();
        for (name, value) in &host.headers.0 {
            let value = config.environment.expand(value, |_| None).map_err(|variable| {
                anyhow::anyhow!("the header {name} needs the variable {variable}. Set it, or write ${{{variable}:-}} to do without.")
            })?;
            headers.push((name.clone(), value));
        }
        Ok(Self {
            base,
            family,
            provider: None,
            auth,
            headers,
            wire: host.wire,
            props: Value::Null,
            cache: config.dirs.cache.join("models"),
            http: Http::new(config.network.clone()),
        })
    }

    pub fn of_plugin(config: &Config, plugin: Arc<Plugin>) -> anyhow::Result<Self> {
        let base = format!("plugin://{}", plugin.name);
        Self::new(
            config,
            base,
            Family::Plugin,
            Auth::Plugin(plugin, config.network.first_byte_timeout),
            &Host::default(),
        )
    }

    /// Of `host`, only the wire and the headers count.
    pub async fn at(config: &Config, url: &str, auth: Auth, host: &Host) -> anyhow::Result<Self> {
        let url = http::parse_url(url)?;
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        let mut endpoint = Self::new(config, base, Family::Unknown, auth, host)?;
        endpoint.provider = Vendor::at(&url).map(|vendor| vendor.name);
        if endpoint.provider == Some(ZEN) || url.path().starts_with("/zen/") {
            endpoint.provider = Some(ZEN);
            endpoint.family = Family::Zen;
        } else if host.wire == Some(WireKind::Ollama) {
            endpoint.family = Family::Ollama;
        } else if endpoint.is_local() {
            let (version, props) =
                tokio::join!(endpoint.look_up("/api/version", None), endpoint.look_up("/props", None));
            if version["version"].is_string() {
                endpoint.family = Family::Ollama;
            } else if props["default_generation_settings"].is_object() {
                (endpoint.family, endpoint.props) = (Family::Llama, props);
            }
        }
        if matches!(endpoint.family, Family::Ollama | Family::Llama) {
            endpoint.base = format!("{}/v1", endpoint.root());
        }
        Ok(endpoint)
    }

    pub fn label(&self) -> String {
        if let Auth::ChatGpt(_) = self.auth {
            return "your ChatGPT plan".into();
        }
        http::parse_url(&self.base).map_or_else(|_| self.base.clone(), |url| http::shown(&url))
    }

    /// Close enough that asking it something costs no time worth saving.
    pub fn is_local(&self) -> bool {
        http::parse_url(&self.base).is_ok_and(|url| url.scheme() == "http" || crate::net::is_loopback(&url))
    }

    /// The base without its version, where a local server has its own routes.
    pub fn root(&self) -> &str {
        self.base.trim_end_matches("/v1").trim_end_matches("/api")
    }

    /// One of a local server's own routes. Null if it has no such thing.
    pub async fn look_up(&self, path: &str, body: Option<Value>) -> Value {
        self.look_up_within(LOOKUP_LIMIT, path, body).await
    }

    pub async fn look_up_within(&self, limit: Duration, path: &str, body: Option<Value>) -> Value {
        let ask = async {
            let request =
                self.request(wire::of(WireKind::Ollama), path, body.as_ref().map(Payload::json)).await?;
            self.http.json(&request).await
        };
        tokio::time::timeout(limit, ask).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// `listed` is the wire that the server or the table gives for the model. Without one, its name decides.
    pub fn wire_for(&self, model: &str, listed: Option<WireKind>) -> &'static dyn Wire {
        let is = |families: &[&str]| families.iter().any(|family| model.starts_with(family));
        // Only a gateway has a wire for each model. A `base_url` elsewhere may be one for chat alone.
        let listed = listed
            .filter(|_| matches!(self.family, Family::Zen | Family::Copilot) || self.provider.is_none());
        wire::of(match (self.wire.or(listed), self.family) {
            #[cfg(feature = "bedrock")]
            (_, Family::Bedrock) => return &wire::Converse,
            (Some(kind), _) => kind,
            (_, Family::Ollama) => WireKind::Ollama,
            (_, Family::Llama | Family::Copilot) => WireKind::Chat,
            _ if is(&["gpt-oss"]) => WireKind::Chat,
            (_, Family::Zen) if is(&["qwen"]) => WireKind::Anthropic,
            (_, Family::Zen) if is(&["grok", "muse"]) => WireKind::Responses,
            _ if is(&["claude-"]) => WireKind::Anthropic,
            _ if is(&["gpt-"]) => WireKind::Responses,
            _ if is(&["gemini-"]) => WireKind::Google,
            _ => WireKind::Chat,
        })
    }

    /// An authorised request: a POST if it has a body.
    pub async fn request(
        &self,
        wire: &dyn Wire,
        path: &str,
        body: Option<Payload>,
    ) -> Result<Request, Error> {
        let make = |base: &str, own_headers: Vec<(&str, String)>| {
            let url = http::parse_url(&format!("{base}{path}"))?;
            let mut request = match &body {
                Some(body) => Request::post(url, body.clone()),
                None => Request::get(url),
            };
            request.set_headers(own_headers);
            request.set_secret_headers(&self.headers);
            Ok::<_, Error>(request)
        };
        match &self.auth {
            Auth::Key(key) => {
                let is_own_route =
                    ["/api/", "/props", "/infill", "/beta/"].iter().any(|route| path.starts_with(route));
                make(if is_own_route { self.root() } else { &self.base }, key.headers(wire)?)
            }
            Auth::Plugin(plugin, _) => {
                Err(Error::other(format!("the plugin {} takes no HTTP requests", plugin.name)))
            }
            Auth::ChatGpt(account) => {
                let (api, token) = account.access().await?;
                make(&api, wire.headers(Some(&token)))
            }
            Auth::Copilot(account) => {
                let grant = account.grant(&self.http).await?;
                let authorization = vec![("authorization", format!("Bearer {}", grant.token))];
                make(
                    &format!("{}{}", grant.api, if path == "/messages" { "/v1" } else { "" }),
                    [wire.headers(None), account.identity(), authorization].concat(),
                )
            }
            #[cfg(feature = "bedrock")]
            Auth::Bedrock(bedrock) => {
                let mut request = make(
                    if body.is_some() { &bedrock.runtime_url } else { &bedrock.control_url },
                    Vec::new(),
                )?;
                bedrock.authorize(&mut request).await.map_err(|error| Error::other(format!("{error:#}")))?;
                Ok(request)
            }
        }
    }
}
