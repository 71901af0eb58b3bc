//! How a request gets its address and its credentials.

#[cfg(feature = "bedrock")]
pub mod aws;
#[cfg(feature = "bedrock")]
pub mod bedrock;
pub mod chatgpt;
pub mod copilot;
pub mod device_flow;
mod key;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

pub use self::key::Key;
use crate::config::{Config, Setting};
use crate::plugin::Plugin;

pub enum Auth {
    Key(Key),
    /// No HTTP at all, with how long the plugin may be silent.
    Plugin(Arc<Plugin>, Duration),
    ChatGpt(chatgpt::ChatGpt),
    Copilot(copilot::Copilot),
    #[cfg(feature = "bedrock")]
    Bedrock(bedrock::Bedrock),
}

impl Auth {
    /// A limit on replies that the provider's own settings make.
    pub fn max_output(&self) -> Option<usize> {
        match self {
            #[cfg(feature = "bedrock")]
            Self::Bedrock(bedrock) => bedrock.max_tokens,
            _ => None,
        }
    }

    /// Drops a short-lived token that was refused. Gives whether the next request gets a new one.
    pub async fn forget_token(&self) -> bool {
        match self {
            Self::ChatGpt(account) => account.distrust_last_token(),
            Self::Copilot(account) if !account.has_personal_token() => account.forget_grant().await,
            _ => return false,
        }
        true
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Key(key) => key.describe(),
            Self::Plugin(plugin, _) => format!("the affair of the plugin {}", plugin.name),
            Self::ChatGpt(_) => "from `og login chatgpt`".into(),
            Self::Copilot(account) => format!("your Copilot sign-in at {}", account.domain),
            #[cfg(feature = "bedrock")]
            Self::Bedrock(_) => "your AWS credentials".into(),
        }
    }

    /// What to do about a refusal.
    pub fn advice(&self) -> String {
        match self {
            Self::Key(key) => key.advice(),
            Self::Plugin(plugin, _) => format!("Check the settings of the plugin {}.", plugin.name),
            Self::ChatGpt(_) => "Run `og login chatgpt` to sign in again.".into(),
            Self::Copilot(account) => account.advice().into(),
            #[cfg(feature = "bedrock")]
            Self::Bedrock(_) => {
                "Check your AWS credentials, and that the model is enabled in this region.".into()
            }
        }
    }
}

/// The settings of a provider that the Go og had as a plugin, from where that plugin kept them.
struct PluginSettings(Vec<Setting>);

impl PluginSettings {
    fn load(config: &Config, name: &str) -> Result<Self> {
        ensure!(
            !config.disabled_plugins.iter().any(|disabled| disabled == name),
            "`provider` is {name}, but `plugins.disable` turns that off. Change one of them."
        );
        Setting::from_file(&config.plugin_dir.join(name).join("config.toml")).map(Self)
    }

    fn get<T>(&self, key: &str, read: impl Fn(&Setting) -> Result<T>) -> Result<Option<T>> {
        let setting =
            self.0.iter().find(|setting| setting.name().eq_ignore_ascii_case(key) && !setting.is_blank());
        setting.map(|setting| read(setting).map_err(|why| setting.blame(&why))).transpose()
    }
}
