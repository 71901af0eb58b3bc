//! A prompt that an MCP server offers, which the user calls as a slash command.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Clone, Deserialize)]
pub struct Prompt {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    arguments: Vec<Argument>,
}

#[derive(Clone, Deserialize)]
struct Argument {
    name: String,
    #[serde(default)]
    required: bool,
}

impl Prompt {
    /// The names of its arguments, as in `FILE [STYLE]`.
    pub fn usage(&self) -> String {
        let mut words = Vec::new();
        for argument in &self.arguments {
            let name = argument.name.to_uppercase();
            words.push(if argument.required { name } else { format!("[{name}]") });
        }
        words.join(" ")
    }

    /// Each argument takes one word or one quoted phrase, and the last takes all that is left.
    pub fn bind(&self, typed: &str) -> Result<Map<String, Value>> {
        let mut rest = typed.trim();
        let mut values = Map::new();
        for (index, argument) in self.arguments.iter().enumerate() {
            let is_last = index + 1 == self.arguments.len();
            let (value, after) = match rest.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
                Some((quoted, after)) if !is_last || after.is_empty() => (quoted, after),
                _ if is_last => (rest, ""),
                _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
            };
            ensure!(
                !value.is_empty() || !argument.required,
                "the prompt {} takes {}.",
                self.name,
                self.usage()
            );
            if !value.is_empty() {
                values.insert(argument.name.clone(), value.into());
            }
            rest = after.trim_start();
        }
        Ok(values)
    }
}
