//! Settings as they were written, in a file or a variable, before they have a meaning.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value as Json;
use toml_edit::{Document, TableLike, Value};

use crate::text;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A project chooses what its files are, so one may be huge, or a link to a device.
fn read(path: &Path) -> Result<Option<String>> {
    let unreadable = || format!("cannot read {}", path.display());
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.with_context(unreadable)?,
    };
    ensure!(metadata.is_file(), "{} is not a regular file. Replace or remove it.", path.display());
    ensure!(
        metadata.len() <= MAX_FILE_BYTES,
        "{} is over the {} MiB limit for settings. Shorten it.",
        path.display(),
        MAX_FILE_BYTES >> 20
    );
    fs::read_to_string(path).map(Some).with_context(unreadable)
}

pub struct Setting {
    /// The dotted key's parts, as spelled.
    pub key: Vec<String>,
    /// `FILE:LINE` or the variable's name.
    pub origin: String,
    value: Value,
    /// Variables are all strings, whatever they stand for.
    untyped: bool,
}

impl Setting {
    pub fn from_variable(name: &str, key: &str) -> Option<Self> {
        let value = std::env::var(name).ok()?.into();
        let key = key.split('.').map(String::from).collect();
        Some(Self { key, origin: name.to_owned(), value, untyped: true })
    }

    /// Every setting of a TOML file. A missing file has none.
    pub fn from_file(path: &Path) -> Result<Vec<Self>> {
        let Some(source) = read(path)? else { return Ok(Vec::new()) };
        let source = text::without_bom(&source);
        let place = |span: Option<std::ops::Range<usize>>| {
            let before = text::head(source, span.map_or(0, |span| span.start));
            format!("{}:{}", path.display(), before.matches('\n').count() + 1)
        };
        let document = Document::parse(source).map_err(|error| {
            let number = text::head(source, error.span().map_or(0, |span| span.start)).matches('\n').count();
            let key =
                source.lines().nth(number).and_then(|line| line.split_once('=')).map(|(key, _)| key.trim());
            let key = key.map_or_else(String::new, |key| format!(" at `{}`", text::clip(key, 60)));
            anyhow!("{}: not valid TOML{key}: {}", place(error.span()), error.message().trim())
        })?;
        let mut settings = Vec::new();
        let mut tables: Vec<(Vec<String>, &dyn TableLike)> = vec![(vec![], document.as_table())];
        while let Some((parent, table)) = tables.pop() {
            for (name, item) in table.iter() {
                let key = [parent.as_slice(), &[name.to_owned()]].concat();
                if let Some(table) = item.as_table_like() {
                    tables.push((key, table));
                } else if let Ok(value) = item.clone().into_value() {
                    settings.push(Self { key, origin: place(item.span()), value, untyped: false });
                }
            }
        }
        Ok(settings)
    }

    /// The servers of an `.mcp.json`, as if they were `[mcp.NAME]` tables. Other agents' keys are left out.
    pub fn from_mcp_json(path: &Path) -> Result<Vec<Self>> {
        let Some(source) = read(path)?.filter(|source| !source.trim().is_empty()) else {
            return Ok(Vec::new());
        };
        let origin = path.display().to_string();
        let file: Json = serde_json::from_str(text::without_bom(&source))
            .with_context(|| format!("{origin} is not valid JSON"))?;
        let servers =
            file["mcpServers"].as_object().with_context(|| format!("{origin} has no `mcpServers` object"))?;
        let string = |json: &Json| json.as_str().map_or_else(|| json.to_string(), String::from);
        let mut settings = Vec::new();
        for (name, server) in servers.iter().filter(|(_, server)| server["disabled"] != true) {
            let mut add = |field: &[&str], value: Value| {
                let key = ["mcp", name].iter().chain(field).map(|part| part.to_string()).collect();
                settings.push(Self { key, origin: origin.clone(), value, untyped: false });
            };
            for field in ["type", "command", "args", "env", "url", "headers"] {
                match &server[field] {
                    Json::Null => {}
                    Json::Array(items) => add(&[field], items.iter().map(string).collect()),
                    Json::Object(pairs) => {
                        pairs.iter().for_each(|(key, value)| add(&[field, key], string(value).into()))
                    }
                    value => add(&[field], string(value).into()),
                }
            }
        }
        Ok(settings)
    }

    /// The name and the lower-case field, if this belongs to an MCP server.
    pub fn mcp_server(&self) -> Option<(&str, String)> {
        let [table, name, field, ..] = &self.key[..] else { return None };
        table.eq_ignore_ascii_case("mcp").then(|| (name.as_str(), field.to_lowercase()))
    }

    pub fn name(&self) -> String {
        self.key.join(".")
    }

    pub fn blame(&self, why: &anyhow::Error) -> anyhow::Error {
        anyhow!("{}: `{}` {why}", self.origin, self.name())
    }

    pub fn is_blank(&self) -> bool {
        self.value.as_str().is_some_and(|text| text.trim().is_empty())
    }

    pub fn string(&self) -> Result<String> {
        Ok(self.value.as_str().context("must be a string in quotes")?.trim().to_owned())
    }

    pub fn strings(&self) -> Result<Vec<String>> {
        if self.untyped {
            return Ok(self.string()?.split(',').map(|item| item.trim().to_owned()).collect());
        }
        let items = self.value.as_array().map(|array| array.iter());
        let items = items.and_then(|items| items.map(|v| v.as_str().map(String::from)).collect());
        items.context(r#"must be a list of strings, such as ["a", "b"]"#)
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.as_bool().context("must be true or false, without quotes")
    }

    pub fn positive(&self) -> Result<usize> {
        let number = match self.value.as_str() {
            Some(text) if self.untyped => text.trim().parse().ok(),
            _ => self.value.as_integer(),
        };
        let number = number.and_then(|n| u32::try_from(n).ok()).filter(|&n| n > 0);
        Ok(number.context("must be a whole number above zero")? as usize)
    }

    pub fn seconds(&self) -> Result<Duration> {
        Ok(Duration::from_secs(self.positive()? as u64))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let given = self.string()?;
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&given)) {
            Some(&(_, choice)) => Ok(choice),
            None => {
                let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
                bail!("must be one of {}, not \"{given}\"", names.join(", "))
            }
        }
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} = {}", self.name(), self.value.clone().decorated("", ""))
    }
}
