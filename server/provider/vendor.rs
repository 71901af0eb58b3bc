//! The providers that og knows by name.

use anyhow::Result;

use super::auth::chatgpt::{CHATGPT, ChatGpt};
use super::auth::{Auth, Key, copilot::Copilot};
use super::endpoint::{Endpoint, Family};
use super::name::Name;
use super::{http, table};
use crate::config::{Config, Host, WireKind};

pub const ZEN: &str = "opencode";

pub struct Vendor {
    /// As `provider`, `og login` and the table of models have it.
    pub name: &'static str,
    pub title: &'static str,
    /// The variables that may hold its key.
    pub keys: &'static [&'static str],
    /// Where a user gets a key.
    pub key_page: &'static str,
    /// Users set its variable for other programs too, so a running local server comes first.
    pub yields_to_local: bool,
    api: Api,
}

enum Api {
    Http {
        url: &'static str,
        /// The variable by which it is pointed elsewhere.
        url_variable: &'static str,
        /// With none, it depends on the model.
        wire: Option<WireKind>,
    },
    ChatGpt,
    Copilot,
    Bedrock,
}

const fn http(url: &'static str, url_variable: &'static str, wire: Option<WireKind>) -> Api {
    Api::Http { url, url_variable, wire }
}

/// In the order in which their keys are tried.
pub static VENDORS: [Vendor; 11] = [
    Vendor {
        name: "anthropic",
        title: "Anthropic",
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
        key_page: "https://platform.claude.com/settings/keys",
        yields_to_local: false,
        api: http("https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", Some(WireKind::Anthropic)),
    },
    Vendor {
        name: "openai",
        title: "OpenAI",
        keys: &["OPENAI_API_KEY"],
        key_page: "https://platform.openai.com/api-keys",
        yields_to_local: false,
        api: http("https://api.openai.com/v1", "OPENAI_BASE_URL", Some(WireKind::Responses)),
    },
    Vendor {
        name: CHATGPT,
        title: "ChatGPT, with your plan",
        keys: &[],
        key_page: "",
        yields_to_local: false,
        api: Api::ChatGpt,
    },
    Vendor {
        name: "gemini",
        title: "Google Gemini",
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_page: "https://aistudio.google.com/apikey",
        yields_to_local: false,
        api: http(
            // Previews and the names that end in `-latest` are not in v1.
            "https://generativelanguage.googleapis.com/v1beta",
            "GOOGLE_GEMINI_BASE_URL",
            Some(WireKind::Google),
        ),
    },
    Vendor {
        name: "openrouter",
        title: "OpenRouter",
        keys: &["OPENROUTER_API_KEY"],
        key_page: "https://openrouter.ai/settings/keys",
        yields_to_local: false,
        api: http("https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", Some(WireKind::Chat)),
    },
    Vendor {
        name: ZEN,
        title: "OpenCode Zen",
        keys: &["OPENCODE_API_KEY"],
        key_page: "https://opencode.ai/auth",
        yields_to_local: false,
        api: http("https://opencode.ai/zen/v1", "OPENCODE_BASE_URL", None),
    },
    Vendor {
        name: "deepseek",
        title: "DeepSeek",
        keys: &["DEEPSEEK_API_KEY"],
        key_page: "https://platform.deepseek.com/api_keys",
        yields_to_local: true,
        api: http("https://api.deepseek.com/v1", "DEEPSEEK_BASE_URL", Some(WireKind::Chat)),
    },
    Vendor {
        name: "mistral",
        title: "Mistral",
        keys: &["MISTRAL_API_KEY"],
        key_page: "https://console.mistral.ai/api-keys",
        yields_to_local: true,
        api: http("https://api.mistral.ai/v1", "MISTRAL_BASE_URL", Some(WireKind::Chat)),
    },
    Vendor {
        name: "xai",
        title: "xAI",
        keys: &["XAI_API_KEY"],
        key_page: "https://console.x.ai",
        yields_to_local: true,
        api: http("https://api.x.ai/v1", "XAI_BASE_URL", Some(WireKind::Responses)),
    },
    Vendor {
        name: "copilot",
        title: "GitHub Copilot",
        keys: &["COPILOT_GITHUB_TOKEN"],
        key_page: "https://github.com/settings/copilot",
        yields_to_local: true,
        api: Api::Copilot,
    },
    Vendor {
        name: "bedrock",
        title: "Amazon Bedrock",
        keys: &["AWS_BEARER_TOKEN_BEDROCK"],
        key_page: "https://console.aws.amazon.com/bedrock/home#/api-keys",
        yields_to_local: true,
        api: Api::Bedrock,
    },
];

impl Vendor {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = match name {
            "google" => "gemini",
            "zen" => ZEN,
            name => name,
        };
        VENDORS.iter().find(|vendor| vendor.name == name)
    }

    /// The vendor whose own address this is.
    pub(super) fn at(address: &reqwest::Url) -> Option<&'static Self> {
        VENDORS.iter().find(|vendor| match vendor.api {
            Api::Http { url, .. } => url.split('/').nth(2) == address.host_str(),
            Api::ChatGpt | Api::Copilot | Api::Bedrock => false,
        })
    }

    /// From the variable that the user has named, or else from its own, or else from `og login`.
    pub(super) fn key(&self, config: &Config, variable: Option<&str>) -> Key {
        if let (Api::ChatGpt, Some(account)) = (&self.api, &config.logins.chatgpt) {
            // It only shows that there is a sign-in. Each request gets the token of its moment.
            return Key::stored(self.name, account.client_id.clone());
        }
        let own = self.keys.iter().copied().find(|name| config.environment.get(name).is_some());
        match (variable.or(own), config.logins.key(self.name, None)) {
            (None, Some(stored)) => Key::stored(self.name, stored),
            (variable, _) => variable
                .or(self.keys.first().copied())
                .map(|name| Key::from_variable(config, name))
                .unwrap_or_default(),
        }
    }

    /// Whether this id is like those of its models.
    pub(super) fn may_serve(&self, id: &str) -> bool {
        // A name such as `gpt-oss:20b` is a local server's, whatever it starts with.
        let name = Name::parse(id);
        let is_alike = |own: &str| {
            own.contains('/') == id.contains('/')
                && (id.contains('/')
                    || (!id.contains(':')
                        && own.starts_with(name.family())
                        && Name::parse(own).family() == name.family()))
        };
        table::ids(self.name).any(|own| own == id || is_alike(own))
    }

    /// `host` has the user's settings for it.
    pub(super) async fn endpoint(&'static self, config: &Config, host: &Host) -> Result<Endpoint> {
        let key = self.key(config, host.api_key_env.as_deref());
        let mut endpoint = match self.api {
            Api::Http { url, url_variable, wire } => {
                let version = url.rfind('/').map_or("", |at| &url[at..]);
                let url = http::parse_url(config.environment.get(url_variable).as_deref().unwrap_or(url))?;
                // Some SDKs take the address without its version.
                let lacks_version =
                    url.path() == "/" || (wire == Some(WireKind::Anthropic) && !url.path().contains("/v1"));
                let url = format!(
                    "{}{}",
                    url.as_str().trim_end_matches('/'),
                    if lacks_version { version } else { "" }
                );
                Endpoint::at(config, &url, Auth::Key(key), &Host { wire: host.wire.or(wire), ..host.clone() })
                    .await?
            }
            Api::ChatGpt => {
                let account = ChatGpt::load(config)?;
                let base = format!("{CHATGPT}:{}", account.client_id);
                let host = Host { wire: Some(WireKind::Responses), ..host.clone() };
                Endpoint::new(config, base, Family::Unknown, Auth::ChatGpt(account), &host)?
            }
            Api::Copilot => {
                let copilot = Copilot::load(config, key)?;
                Endpoint::new(
                    config,
                    format!("copilot:{}", copilot.domain),
                    Family::Copilot,
                    Auth::Copilot(copilot),
                    host,
                )?
            }
            #[cfg(feature = "bedrock")]
            Api::Bedrock => {
                let bedrock = super::auth::bedrock::Bedrock::load(config, key)?;
                Endpoint::new(
                    config,
                    bedrock.runtime_url.clone(),
                    Family::Bedrock,
                    Auth::Bedrock(bedrock),
                    host,
                )?
            }
            #[cfg(not(feature = "bedrock"))]
            Api::Bedrock => {
                anyhow::bail!(
                    "this og was built without Bedrock. Install it again with the default features."
                )
            }
        };
        if !matches!(endpoint.family, Family::Ollama | Family::Llama) {
            endpoint.provider = Some(self.name);
        }
        if self.name == ZEN {
            endpoint.family = Family::Zen;
        }
        endpoint.headers.splice(..0, self.headers(config));
        Ok(endpoint)
    }

    /// What its official SDK adds to each request from the environment.
    fn headers(&self, config: &Config) -> Vec<(String, String)> {
        let mut headers = Vec::new();
        if self.name == "anthropic" {
            let custom = config.environment.get("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
            for (name, value) in custom.lines().filter_map(|line| line.split_once(':')) {
                headers.push((name.trim().to_lowercase(), value.trim().to_owned()));
            }
        }
        if self.name == "openai" {
            for (name, variable) in
                [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")]
            {
                headers.push((name.to_owned(), config.environment.get(variable).unwrap_or_default()));
            }
        }
        headers
    }
}

#[test]
fn commands_get_no_vendors_key() {
    let config = Config::default();
    for key in VENDORS.iter().flat_map(|vendor| vendor.keys) {
        assert!(config.key_variables().contains(key), "{key}");
    }
}
