//! The environment variables of the client that a turn works for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(Arc<BTreeMap<String, String>>);

impl Environment {
    pub fn of_process() -> Self {
        static OWN: LazyLock<Environment> = LazyLock::new(|| {
            let mut variables = BTreeMap::new();
            for (name, value) in std::env::vars_os() {
                if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                    variables.insert(name, value);
                }
            }
            Environment(Arc::new(variables))
        });
        OWN.clone()
    }

    /// A variable's value without stray white space. Blank counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.0.get(name)?.trim();
        if value.is_empty() { None } else { Some(value.to_owned()) }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Gives a command these variables in place of this process's, but for those that it has set or removed.
    pub fn impose_on(&self, command: &mut Command) {
        let own = Self::of_process();
        if Arc::ptr_eq(&self.0, &own.0) {
            return;
        }
        let decided: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        for name in own
            .0
            .keys()
            .chain(self.0.keys())
            .filter(|name| !decided.iter().any(|other| other == name.as_str()))
        {
            match self.0.get(name) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// The folders on PATH that do not depend on the working directory.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        std::env::split_paths(&self.get("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect()
    }

    /// Fills in `${NAME}` and `${NAME:-default}`, or gives the name that is not set. `special` is asked first.
    pub fn expand(&self, mut text: &str, special: impl Fn(&str) -> Option<String>) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((inside, rest)) = rest.split_once('}')
        {
            let (name, default) = match inside.split_once(":-") {
                Some((name, default)) => (name, Some(default)),
                None => (inside, None),
            };
            let value = special(name).or_else(|| self.get(name.strip_prefix("env:").unwrap_or(name)));
            expanded.extend([before, value.as_deref().or(default).ok_or(name)?]);
            text = rest;
        }
        Ok(expanded + text)
    }
}

/// Any of its values may be a key.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} variables", self.0.len())
    }
}
