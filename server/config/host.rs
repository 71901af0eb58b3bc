//! Where a model is served, and what it costs there.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WireKind {
    Chat,
    Anthropic,
    Responses,
    Google,
    Ollama,
}

impl WireKind {
    pub const NAMES: [(&str, Self); 5] = [
        ("openai", Self::Chat),
        ("anthropic", Self::Anthropic),
        ("responses", Self::Responses),
        ("google", Self::Google),
        ("ollama", Self::Ollama),
    ];
}

/// The top-level keys, or one `[providers.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub wire: Option<WireKind>,
    pub headers: Headers,
}

/// By lower-case name. A value may hold `${VARIABLE}`, which is filled in when it is sent.
#[derive(Clone, Default, PartialEq)]
pub struct Headers(pub BTreeMap<String, String>);

/// One `[prices.MODEL]` table, in dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PriceSettings {
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Host {
    /// `field` is the rest of the key, in lower case. Gives whether that is a setting.
    pub(super) fn set(&mut self, field: &[&str], setting: &Setting) -> Result<bool> {
        match field {
            ["base_url"] => self.base_url = Some(setting.string()?),
            ["wire"] => self.wire = Some(setting.choice(&WireKind::NAMES)?),
            ["api_key_env"] => {
                let name = setting.string()?;
                // A key pasted here by mistake must not be echoed in later messages.
                ensure!(
                    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
                    "must be the name of a variable that holds the key, not the key itself"
                );
                self.api_key_env = Some(name);
            }
            ["headers"] => bail!(r#"must be a table, such as {{ "x-team" = "blue" }}"#),
            ["headers", name] => {
                ensure!(
                    name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
                    "is not a header's name. Use only letters, digits and dashes"
                );
                self.headers.0.insert((*name).to_owned(), setting.string()?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The variables that hold this host's credentials.
    pub(super) fn key_variables(&self) -> impl Iterator<Item = &str> {
        let uses = self.headers.0.values().flat_map(|value| value.split("${").skip(1));
        let names = uses.filter_map(|rest| rest.trim_start_matches("env:").split(['}', ':']).next());
        // Commands need these, whatever a header does with them.
        let names = names.filter(|name| !["HOME", "USER", "LOGNAME", "PATH", "PWD"].contains(name));
        names.chain(self.api_key_env.as_deref())
    }
}

impl PriceSettings {
    /// Gives whether `field` is a setting.
    pub(super) fn set(&mut self, field: &str, setting: &Setting) -> Result<bool> {
        let price = match field {
            "input" => &mut self.input,
            "output" => &mut self.output,
            "cached" => &mut self.cached,
            "cache_write" => &mut self.cache_write,
            _ => return Ok(false),
        };
        *price = Some(setting.dollars()?);
        Ok(true)
    }
}

/// Any of its values may be a key.
impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
