//! A key to a provider, and where it came from. Only its source is ever shown.

use crate::config::Config;
use crate::provider::wire::Wire;
use crate::provider::{Error, Kind};

/// Anthropic's SDK sends this one as a bearer token, and not as an API key.
const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

#[derive(Default)]
pub struct Key {
    value: Option<String>,
    source: Source,
}

#[derive(Default, PartialEq)]
enum Source {
    #[default]
    None,
    Variable(String),
    /// `og login` stored it for this provider.
    Login(String),
}

impl Key {
    pub fn from_variable(config: &Config, name: &str) -> Self {
        Self { value: config.environment.get(name), source: Source::Variable(name.to_owned()) }
    }

    pub fn stored(provider: &str, value: String) -> Self {
        Self { value: Some(value), source: Source::Login(provider.to_owned()) }
    }

    pub fn is_set(&self) -> bool {
        self.value.is_some()
    }

    pub fn value(&self) -> Result<Option<&str>, Error> {
        match (&self.value, &self.source) {
            (Some(key), Source::Variable(name)) if key.starts_with(['"', '\'']) => Err(Error::new(
                Kind::NotSetUp,
                format!("the key in {name} has quotes around it. Set it again without them."),
            )),
            (key, _) => Ok(key.as_deref()),
        }
    }

    pub fn headers(&self, wire: &dyn Wire) -> Result<Vec<(&'static str, String)>, Error> {
        Ok(match self.value()? {
            Some(token) if self.source == Source::Variable(BEARER_VARIABLE.into()) => {
                [wire.headers(None), vec![("authorization", format!("Bearer {token}"))]].concat()
            }
            key => wire.headers(key),
        })
    }

    /// Why its provider was chosen.
    pub fn reason(&self) -> String {
        match &self.source {
            Source::Variable(name) => format!("{name} is set"),
            Source::Login(_) | Source::None => "you signed in there".into(),
        }
    }

    pub fn describe(&self) -> String {
        match &self.source {
            Source::Variable(name) if self.is_set() => format!("from {name}"),
            Source::Login(provider) => format!("from `og login {provider}`"),
            Source::Variable(_) | Source::None => "none is sent".into(),
        }
    }

    /// What to do about a refusal.
    pub fn advice(&self) -> String {
        match &self.source {
            Source::Variable(name) if self.is_set() => format!("Check the key in {name}."),
            Source::Variable(name) => {
                format!(
                    "No key was sent: run `og login`, set {name}, or name another variable in `api_key_env`."
                )
            }
            Source::Login(provider) => format!("To store another key, run `og login {provider}`."),
            Source::None => {
                "No key was sent: run `og login`, or name the variable that holds one in `api_key_env`."
                    .into()
            }
        }
    }
}
