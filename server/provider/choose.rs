//! Which endpoint serves the model: the configured one, or else whatever is at hand.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;

use super::auth::{Auth, copilot::Copilot, variable};
use super::endpoint::{Endpoint, Family};
use super::http;
use crate::config::{Config, Host, WireKind};
use crate::plugin::{Plugin, PluginHost};

const ZEN_URL: &str = "https://opencode.ai/zen/v1";
const ZEN_KEY: &str = "OPENCODE_API_KEY";
const ZEN_MODEL: &str = "big-pickle";

pub const NONE_FOUND: &str = "No model is set up. Any one of these will do:
  Hosted: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY or OPENCODE_API_KEY.
  Local: start Ollama, llama-server or LM Studio. Anything else: set OG_BASE_URL and OG_MODEL.";

struct Vendor {
    name: &'static str,
    keys: &'static [&'static str],
    /// The variable by which the vendor's own SDK is pointed elsewhere.
    url_variable: &'static str,
    url: &'static str,
    wire: WireKind,
    /// Model ids that start this way are this vendor's.
    prefix: &'static str,
    /// With no model set, the newest that fits is used: a fixed name would go stale.
    favourite: &'static str,
}

const VENDORS: [Vendor; 4] = [
    Vendor {
        name: "anthropic",
        keys: &["ANTHROPIC_API_KEY"],
        url_variable: "ANTHROPIC_BASE_URL",
        url: "https://api.anthropic.com/v1",
        wire: WireKind::Anthropic,
        prefix: "claude-",
        favourite: "^claude-sonnet-",
    },
    Vendor {
        name: "openai",
        keys: &["OPENAI_API_KEY"],
        url_variable: "OPENAI_BASE_URL",
        url: "https://api.openai.com/v1",
        wire: WireKind::Responses,
        prefix: "gpt-",
        favourite: r"^gpt-[\d.]+$",
    },
    Vendor {
        name: "gemini",
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        url: "https://generativelanguage.googleapis.com/v1",
        wire: WireKind::Google,
        prefix: "gemini-",
        favourite: r"^gemini-[\d.]+-(pro|flash)$",
    },
    Vendor {
        name: "openrouter",
        keys: &["OPENROUTER_API_KEY"],
        url_variable: "OPENROUTER_BASE_URL",
        url: "https://openrouter.ai/api/v1",
        wire: WireKind::Chat,
        prefix: "/",
        favourite: r"^anthropic/claude-sonnet-[\d.]+$",
    },
];

pub struct Choice {
    pub endpoint: Endpoint,
    /// Without its provider's name.
    pub model: Option<String>,
    /// A pattern for the model to take if none is named.
    pub favourite: &'static str,
    /// Why this endpoint, if the user did not name it.
    pub reason: Option<String>,
}

pub async fn choose(config: &Config, plugins: &PluginHost) -> Result<Choice> {
    let model = config.model.clone();
    let named = |endpoint, model, favourite| Ok(Choice { endpoint, model, favourite, reason: None });
    if let Some((name, host, id)) = config.model.as_deref().and_then(|id| config.provider_of(id)) {
        return named(provider(config, name, host).await?, Some(id.to_owned()), "");
    }
    let serves = |plugin: &&Arc<Plugin>| match &config.provider {
        Some(name) => plugin.name == *name,
        None => plugin.models.iter().flatten().any(|id| Some(id) == model.as_ref()),
    };
    if let Some(plugin) = wire_plugins(config, plugins).await.iter().find(serves) {
        return named(Endpoint::of_plugin(config, Arc::clone(plugin)), model, "");
    }
    if let Some(name) = config.provider.as_deref().map(str::to_lowercase) {
        let host = config.providers.get(&name).cloned().unwrap_or_default();
        return named(provider(config, &name, &host).await?, model, r"claude-sonnet-[\d.-]+(-v[\d:]+)?$");
    }
    let key = config.host.api_key_env.as_deref();
    if let Some(url) = config.gateway.as_ref().or(config.host.base_url.as_ref()) {
        let endpoint =
            Endpoint::at(config, url, Auth::Key(Some(key.unwrap_or(ZEN_KEY).to_owned())), config.host.wire)
                .await?;
        // An unknown server may be a mirror of the default gateway, so it keeps that default.
        let is_local = matches!(endpoint.family, Family::Ollama | Family::Llama);
        return named(endpoint, model.or_else(|| (!is_local).then(|| ZEN_MODEL.into())), "");
    }
    let is_vendors = |key: &str| VENDORS.iter().any(|vendor| vendor.keys.contains(&key));
    if key.map_or(variable(ZEN_KEY).is_some(), |key| !is_vendors(key)) {
        let auth = Auth::Key(Some(key.unwrap_or(ZEN_KEY).to_owned()));
        return named(
            Endpoint::at(config, ZEN_URL, auth, config.host.wire).await?,
            model.or_else(|| Some(ZEN_MODEL.into())),
            "",
        );
    }
    discover(config).await
}

pub async fn wire_plugins(config: &Config, plugins: &PluginHost) -> Vec<Arc<Plugin>> {
    plugins.plugins(config).await.loaded().into_iter().filter(|plugin| plugin.models.is_some()).collect()
}

/// The endpoint of a `[providers.NAME]` table, or of a provider that ships with og.
pub async fn provider(config: &Config, name: &str, host: &Host) -> Result<Endpoint> {
    let wire = host.wire;
    let vendor = VENDORS.iter().find(|vendor| vendor.name == name);
    match (&host.base_url, vendor, name) {
        (Some(url), ..) => Endpoint::at(config, url, Auth::Key(host.api_key_env.clone()), wire).await,
        (_, Some(vendor), _) => {
            vendor
                .endpoint(
                    config,
                    host.api_key_env.as_deref().or(vendor.key()).unwrap_or(vendor.keys[0]),
                    wire,
                )
                .await
        }
        (.., "copilot") => {
            let copilot = Copilot::load(config)?;
            Ok(Endpoint::new(
                config,
                format!("copilot:{}", copilot.domain),
                Family::Copilot,
                Auth::Copilot(copilot),
                wire,
            ))
        }
        #[cfg(feature = "bedrock")]
        (.., "bedrock") => {
            let bedrock = super::auth::bedrock::Bedrock::load(config)?;
            Ok(Endpoint::new(
                config,
                bedrock.runtime_url.clone(),
                Family::Bedrock,
                Auth::Bedrock(bedrock),
                None,
            ))
        }
        #[cfg(not(feature = "bedrock"))]
        (.., "bedrock") => {
            bail!("this og was built without Bedrock. Install it again with the default features.")
        }
        _ => bail!(
            "the provider \"{name}\" is not a wire plugin that has loaded (see `og plugins`), and has no `base_url` in [providers.{name}]."
        ),
    }
}

async fn discover(config: &Config) -> Result<Choice> {
    let (model, wanted_key) = (config.model.clone(), config.host.api_key_env.as_deref());
    let keyed = VENDORS.iter().filter_map(|vendor| match wanted_key {
        Some(key) => vendor.keys.contains(&key).then_some((vendor, key)),
        None => Some((vendor, vendor.key()?)),
    });
    let keyed: Vec<_> = keyed.collect();
    let fits = |vendor: &Vendor| {
        model
            .as_ref()
            .is_none_or(|id| id.starts_with(vendor.prefix) || (vendor.prefix == "/" && id.contains('/')))
    };
    // A name such as `gpt-oss:20b` is a local server's, whatever its prefix.
    let is_tagged = model.as_ref().is_some_and(|id| id.contains(':') && !id.contains('/'));
    let fitting = keyed.iter().find(|(vendor, _)| wanted_key.is_some() || (fits(vendor) && !is_tagged));
    if fitting.is_none()
        && let Some(endpoint) = running_server(config).await
    {
        let reason = Some("it is running".to_owned());
        return Ok(Choice { endpoint, model, favourite: "", reason });
    }
    let Some((vendor, key)) = fitting.or(keyed.first()) else {
        let names: Vec<_> = config.providers.keys().map(String::as_str).collect();
        ensure!(
            names.is_empty(),
            "`model` must be NAME/ID, where NAME is one of your providers: {}.\n{NONE_FOUND}",
            names.join(", ")
        );
        bail!(NONE_FOUND)
    };
    let endpoint = vendor.endpoint(config, key, config.host.wire).await?;
    Ok(Choice { endpoint, model, favourite: vendor.favourite, reason: Some(format!("{key} is set")) })
}

/// The first local server that lists a model. No key is sent to any.
async fn running_server(config: &Config) -> Option<Endpoint> {
    let ollama = variable("OLLAMA_HOST").map_or("127.0.0.1:11434".into(), |host| {
        if host.contains(':') { host } else { format!("{host}:11434") }
    });
    let usual = [ollama, "127.0.0.1:8080".into(), "127.0.0.1:1234".into()];
    let addresses =
        config.local_servers.as_deref().unwrap_or(&usual).iter().filter(|address| *address != "none");
    let attempts = addresses.map(|address| async move {
        let url = http::parse_url(&if address.contains("://") {
            address.clone()
        } else {
            format!("http://{address}")
        })
        .ok()?;
        let mut endpoint =
            Endpoint::at(config, url.join("/v1").ok()?.as_str(), Auth::Key(None), config.host.wire)
                .await
                .ok()?;
        if endpoint.family == Family::Unknown {
            endpoint.wire = endpoint.wire.or(Some(WireKind::Chat));
        }
        (!endpoint.known_models().await.is_empty()).then_some(endpoint)
    });
    join_all(attempts).await.into_iter().flatten().next()
}

impl Vendor {
    fn key(&self) -> Option<&'static str> {
        self.keys.iter().copied().find(|key| variable(key).is_some())
    }

    async fn endpoint(&self, config: &Config, key: &str, wire: Option<WireKind>) -> Result<Endpoint> {
        let url = variable(self.url_variable).unwrap_or_else(|| self.url.to_owned());
        let url = http::parse_url(&url)?;
        // Some SDKs take the address without its version.
        let url = if url.path() == "/" { url.join("v1")? } else { url };
        Endpoint::at(config, url.as_str(), Auth::Key(Some(key.to_owned())), wire.or(Some(self.wire))).await
    }
}
