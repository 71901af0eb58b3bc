//! Which endpoint serves the model: the configured one, or else whatever is at hand.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::join_all;

use super::auth::{Auth, Key};
use super::endpoint::{Endpoint, Family};
use super::vendor::{VENDORS, Vendor, ZEN};
use super::{Error, Kind, http};
use crate::config::{Config, Host, WireKind};
use crate::plugin::{Plugin, PluginHost};
use crate::protocol::is_same_model;

const ZEN_KEY: &str = "OPENCODE_API_KEY";

pub const NONE_FOUND: &str = "No model is set up. Any one of these will do:
  Hosted: run `og login`, or set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY or OPENCODE_API_KEY.
  Local: start Ollama, llama-server or LM Studio. Anything else: set OG_BASE_URL and OG_MODEL.";

pub struct Choice {
    pub endpoint: Endpoint,
    /// Without its provider's name.
    pub model: Option<String>,
    /// Why this endpoint, if the user did not name it.
    pub reason: Option<String>,
}

pub async fn choose(config: &Config, plugins: &PluginHost) -> Result<Choice> {
    let model = config.model.clone();
    let named = |endpoint, model| Ok(Choice { endpoint, model, reason: None });
    if let Some((name, host, id)) = config.model.as_deref().and_then(|id| config.provider_of(id)) {
        return named(provider(config, name, host).await?, Some(id.to_owned()));
    }
    let serves = |plugin: &&Arc<Plugin>| match &config.provider {
        Some(name) => plugin.name == *name,
        None => plugin.models.iter().flatten().any(|id| Some(id) == model.as_ref()),
    };
    if let Some(plugin) = wire_plugins(config, plugins).await.iter().find(serves) {
        return named(Endpoint::of_plugin(config, Arc::clone(plugin))?, model);
    }
    if let Some(name) = config.provider.as_deref().map(str::to_lowercase) {
        let usual = Host { headers: config.host.headers.clone(), ..Host::default() };
        return named(provider(config, &name, config.providers.get(&name).unwrap_or(&usual)).await?, model);
    }
    let variable = config.host.api_key_env.as_deref();
    if let Some(url) = config.gateway.as_ref().or(config.host.base_url.as_ref()) {
        // An unknown server may be a mirror of Zen, so that key is the usual one.
        let key = match config
            .logins
            .providers
            .keys()
            .find_map(|name| Some((name, config.logins.key(name, Some(url))?)))
        {
            Some((name, stored)) if variable.is_none() => Key::stored(name, stored),
            _ => Key::from_variable(config, variable.unwrap_or(ZEN_KEY)),
        };
        return named(Endpoint::at(config, url, Auth::Key(key), &config.host).await?, model);
    }
    if let Some(variable) = variable {
        let owner = VENDORS.iter().find(|vendor| vendor.keys.contains(&variable));
        return named(provider(config, owner.map_or(ZEN, |vendor| vendor.name), &config.host).await?, model);
    }
    discover(config).await
}

/// This contacts no server that the config names.
pub async fn is_none_set_up(config: &Config, plugins: &PluginHost) -> bool {
    let is_named = config.model.is_some() || config.provider.is_some() || config.gateway.is_some();
    if is_named
        || config.host != Host::default()
        || !config.providers.is_empty()
        || config.logins.chosen.is_some()
    {
        return false;
    }
    !VENDORS.iter().any(|vendor| vendor.key(config, None).is_set()) && choose(config, plugins).await.is_err()
}

pub async fn wire_plugins(config: &Config, plugins: &PluginHost) -> Vec<Arc<Plugin>> {
    plugins.plugins(config).await.loaded().into_iter().filter(|plugin| plugin.models.is_some()).collect()
}

/// The endpoint of a `[providers.NAME]` table, of a server that the user has signed in to, or of a vendor.
pub async fn provider(config: &Config, name: &str, host: &Host) -> Result<Endpoint> {
    let signed_in_at = config.logins.providers.get(name).and_then(|login| login.url.as_ref());
    if let Some(url) = host.base_url.as_ref().or(signed_in_at) {
        let key = match (&host.api_key_env, config.logins.key(name, Some(url))) {
            (Some(variable), None) => Key::from_variable(config, variable),
            (Some(variable), _) if config.environment.get(variable).is_some() => {
                Key::from_variable(config, variable)
            }
            (_, Some(stored)) => Key::stored(name, stored),
            (None, None) => Key::default(),
        };
        return Endpoint::at(config, url, Auth::Key(key), host).await;
    }
    match Vendor::named(name) {
        Some(vendor) => vendor.endpoint(config, host).await,
        None => bail!(
            "the provider \"{name}\" is not a wire plugin that has loaded (see `og plugins`), and has no `base_url` in [providers.{name}]."
        ),
    }
}

/// The last login, or else a vendor whose key is at hand, or else a running local server.
async fn discover(config: &Config) -> Result<Choice> {
    let model = config.model.as_deref();
    let at = async |name: &str, reason: String| {
        let host = config.providers.get(name).unwrap_or(&config.host);
        Ok(Choice {
            endpoint: provider(config, name, host).await?,
            model: config.model.clone(),
            reason: Some(reason),
        })
    };
    let at_vendor = async |vendor: &Vendor| at(vendor.name, vendor.key(config, None).reason()).await;
    let fits = |vendor: &Vendor| model.is_none_or(|id| vendor.may_serve(id));
    let chosen = config.logins.chosen.as_deref();
    if let Some(name) = chosen
        && Vendor::named(name).is_none_or(fits)
    {
        return at(name, "you signed in there".into()).await;
    }
    let keyed: Vec<_> = VENDORS.iter().filter(|vendor| vendor.key(config, None).is_set()).collect();
    // Zen serves every maker's models, so it gets any that is named.
    let zen = keyed.iter().find(|vendor| vendor.name == ZEN && model.is_some());
    let fitting = zen.or(keyed.iter().find(|vendor| fits(vendor))).copied();
    if let Some(vendor) = fitting
        && !vendor.yields_to_local
    {
        return at_vendor(vendor).await;
    }
    if let Some(endpoint) = running_server(config).await {
        let listed = endpoint.known_models().await;
        if fitting.is_none() || model.is_none_or(|id| listed.iter().any(|own| is_same_model(&own.id, id))) {
            return Ok(Choice {
                endpoint,
                model: config.model.clone(),
                reason: Some("it is running".into()),
            });
        }
    }
    if let Some(vendor) = fitting.or(chosen.and_then(Vendor::named)).or(keyed.first().copied()) {
        return at_vendor(vendor).await;
    }
    let names: Vec<_> = config.providers.keys().map(String::as_str).collect();
    let hint = match names.join(", ") {
        names if names.is_empty() => names,
        names => format!("`model` must be NAME/ID, where NAME is one of your providers: {names}.\n"),
    };
    Err(Error::new(Kind::NotSetUp, hint + NONE_FOUND).into())
}

/// The first local server that lists a model. No key is sent to any.
async fn running_server(config: &Config) -> Option<Endpoint> {
    let ollama = config.environment.get("OLLAMA_HOST").map_or("127.0.0.1:11434".into(), |host| {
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
        let mut endpoint = Endpoint::at(
            config,
            url.join("/v1").ok()?.as_str(),
            Auth::Key(Key::default()),
            &Host { wire: config.host.wire, ..Host::default() },
        )
        .await
        .ok()?;
        if endpoint.family == Family::Unknown {
            endpoint.wire = endpoint.wire.or(Some(WireKind::Chat));
        }
        (!endpoint.known_models().await.is_empty()).then_some(endpoint)
    });
    join_all(attempts).await.into_iter().flatten().next()
}
