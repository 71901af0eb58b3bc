//! `og login` and `og logout`, apart from their questions.

use anyhow::{Result, bail, ensure};

use crate::config::{ChatGptAccount, Config, Login, Logins};
#[cfg(feature = "mcp")]
pub use crate::mcp::SignIn;
use crate::plugin::PluginHost;
use crate::provider::{self, CHATGPT, Kind, Model, Vendor};
pub use crate::provider::{ChatGptSignIn, DeviceFlow, USAGE_PAGE, VENDORS};

/// The name of a login to a server that the config does not name.
pub const OTHER_SERVER: &str = "server";

/// What a name after `og login` stands for.
pub enum Account {
    Vendor(&'static Vendor),
    ChatGpt,
    Copilot,
    /// With its address, if the config has one.
    Server {
        name: String,
        url: Option<String>,
    },
    #[cfg(feature = "mcp")]
    Mcp(crate::config::McpServer),
}

impl Account {
    /// `mcp:NAME` is for an MCP server that has a provider's name.
    pub fn named(given: &str, config: &Config) -> Result<Self> {
        let name = given.trim().to_lowercase();
        if let Some(url) = config.providers.get(&name).and_then(|host| host.base_url.clone()) {
            return Ok(Self::Server { name, url: Some(url) });
        }
        #[cfg(feature = "mcp")]
        if let Some((_, server)) = config.mcp.iter().find(|(own, server)| {
            let own = own.to_lowercase();
            server.url.is_some()
                && (name == format!("mcp:{own}") || (name == own && Vendor::named(&name).is_none()))
        }) {
            return Ok(Self::Mcp(server.clone()));
        }
        match Vendor::named(&name) {
            Some(vendor) if vendor.name == CHATGPT => Ok(Self::ChatGpt),
            Some(vendor) if vendor.name == "copilot" => Ok(Self::Copilot),
            Some(vendor) => Ok(Self::Vendor(vendor)),
            None if name == OTHER_SERVER => {
                Ok(Self::Server { name, url: config.gateway.clone().or(config.host.base_url.clone()) })
            }
            None => {
                let vendors = VENDORS.iter().map(|vendor| vendor.name).chain([OTHER_SERVER]);
                let own = config.mcp.iter().filter(|(_, server)| server.url.is_some()).map(|(name, _)| name);
                let names: Vec<_> =
                    vendors.chain(config.providers.keys().chain(own).map(String::as_str)).collect();
                bail!("there is nothing called \"{given}\" to sign in to. Choose from {}.", names.join(", "))
            }
        }
    }
}

/// Whether no model is set up at all.
pub async fn is_needed(config: &Config) -> bool {
    let plugins = PluginHost::default();
    let is_needed = provider::is_none_set_up(config, &plugins).await;
    plugins.shut_down().await;
    is_needed
}

/// A key as people paste it, without the quotes or the space around it.
pub fn clean_key(pasted: &str) -> Result<Option<String>> {
    let key = crate::text::without_bom(pasted).trim().trim_matches(['"', '\'']);
    ensure!(
        key.chars().all(|c| c.is_ascii_graphic()),
        "that is not a key: it has a space or a special character in it."
    );
    Ok(if key.is_empty() { None } else { Some(key.to_owned()) })
}

/// Asks the provider for its models, and fails only if it refuses the key. Gives the model that og would use.
pub async fn verify(config: &Config, provider: &str, login: &Login) -> Result<Option<String>> {
    let mut config = Config { provider: Some(provider.to_owned()), model: None, ..config.clone() };
    config.logins.providers.insert(provider.to_owned(), login.clone());
    let refusal = match Model::connect(&config, &PluginHost::default(), "login").await {
        Ok(model) => match model.check_health().await.is_listed {
            Ok(_) => return Ok(Some(model.id)),
            Err(error) => error.into(),
        },
        Err(error) => error,
    };
    match refusal.downcast_ref::<provider::Error>().map(|error| &error.kind) {
        Some(Kind::Auth | Kind::Settings) => Err(refusal),
        _ => Ok(None),
    }
}

/// Stores the login, and makes its provider the usual one. Gives what the user should know of that.
pub fn store(config: &Config, provider: &str, login: Login) -> Result<Vec<String>> {
    store_with(config, provider, |logins| _ = logins.providers.insert(provider.to_owned(), login))
}

pub fn store_chatgpt(config: &Config, account: ChatGptAccount) -> Result<Vec<String>> {
    store_with(config, CHATGPT, |logins| logins.chatgpt = Some(account))
}

fn store_with(config: &Config, provider: &str, add: impl FnOnce(&mut Logins)) -> Result<Vec<String>> {
    let mut logins = Logins::lock(&config.dirs)?;
    add(&mut logins);
    logins.chosen = Some(provider.to_owned());
    logins.save()?;
    let mut lines =
        vec![format!("Signed in to {provider}. The login is in {}.", Logins::path(&config.dirs).display())];
    let keys = Vendor::named(provider).map_or(&[][..], |vendor| vendor.keys);
    if let Some(variable) = keys.iter().find(|variable| config.environment.get(variable).is_some()) {
        lines.push(format!("{variable} is set, and is used in its place for as long as it is."));
    }
    let has_other_server = config.host.base_url.is_some() && provider != OTHER_SERVER;
    if has_other_server || config.provider.as_ref().is_some_and(|named| !named.eq_ignore_ascii_case(provider))
    {
        lines.push("Your config names another provider or `base_url`, which og goes on using.".into());
    }
    Ok(lines)
}

/// Gives a warning if the provider could not be told.
pub async fn remove(config: &Config, name: &str) -> Result<Option<String>> {
    let missing = || format!("there is no login for {name}.");
    let provider = match Account::named(name, config) {
        #[cfg(feature = "mcp")]
        Ok(Account::Mcp(server)) => {
            ensure!(crate::mcp::sign_out(&server, config)?, missing());
            return Ok(None);
        }
        Ok(Account::Vendor(vendor)) => vendor.name.to_owned(),
        _ => name.to_lowercase(),
    };
    let mut logins = Logins::lock(&config.dirs)?;
    let account = logins.chatgpt.take_if(|_| provider == CHATGPT);
    ensure!(logins.providers.remove(&provider).is_some() || account.is_some(), missing());
    logins.chosen.take_if(|chosen| *chosen == provider);
    logins.save()?;
    let Some(account) = account else { return Ok(None) };
    Ok(provider::sign_out_of_chatgpt(&account, config).await.err().map(|why| {
        format!("OpenAI could not be told: {why:#} To end the sign-in there too, disconnect og in ChatGPT's settings.")
    }))
}
