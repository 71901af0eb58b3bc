//! Settings as they were written, in a file or a variable, before they have a meaning.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml_edit::{Document, TableLike, Value};

use crate::text;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A project chooses what its files are, so one may be huge, or a link to a device.
pub(super) fn read(path: &Path) -> Result<Option<String>> {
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
    let source = text::decode(&fs::read(path).with_context(unreadable)?).into_owned();
    for (number, line) in (1..).zip(source.lines()) {
        let is_comment = line.trim_start().starts_with('#') || line.trim_start().starts_with("//");
        ensure!(
            is_comment || !line.contains(text::UNDECODABLE),
            "{}:{number}: this line is not UTF-8. Save the file as UTF-8.",
            path.display()
        );
    }
    Ok(Some(source))
}

/// The line that holds byte `at`, as `FILE:LINE`.
pub(super) fn place(path: &Path, source: &str, at: usize) -> String {
    format!("{}:{}", path.display(), text::head(source, at).matches('\n').count() + 1)
}

fn line_at(source: &str, at: usize) -> &str {
    source.lines().nth(text::head(source, at).matches('\n').count()).unwrap_or_default()
}

/// A parser's complaint, or else the slip behind it if that is one that is hard to see.
pub(super) fn cause(source: &str, at: usize, complaint: &str) -> String {
    let line = line_at(source, at);
    let is_invisible = |c: &char| {
        !c.is_ascii() && (c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}'))
    };
    if let Some(c) = line.chars().find(is_invisible) {
        let what = if c == '\u{a0}' { "a no-break space" } else { "an invisible character" };
        format!("the line has {what} (U+{:04X}). Type it again with plain spaces.", u32::from(c))
    } else if line.contains(['“', '”', '‘', '’']) {
        "the line has curly quotes. Use straight ones (\").".into()
    } else if line.contains('\\')
        && ["escape", "unicode", "hex"].iter().any(|word| complaint.to_lowercase().contains(word))
    {
        "a backslash starts an escape. Write each one twice, or use / in a path.".into()
    } else {
        complaint.to_owned()
    }
}

pub struct Setting {
    /// The dotted key's parts, as spelled.
    pub key: Vec<String>,
    /// `FILE:LINE` or the variable's name.
    pub origin: String,
    value: Value,
    /// Variables are all strings, whatever they stand for.
    untyped: bool,
    /// It is from `.mcp.json`, which other agents read too.
    pub is_shared: bool,
}

impl Setting {
    pub fn from_variable(name: &str, key: &str, value: String) -> Self {
        let key = key.split('.').map(String::from).collect();
        Self { key, origin: name.to_owned(), value: value.into(), untyped: true, is_shared: false }
    }

    /// Every setting of a TOML file. A missing file has none.
    pub fn from_file(path: &Path) -> Result<Vec<Self>> {
        let Some(source) = read(path)? else { return Ok(Vec::new()) };
        let start = |span: Option<std::ops::Range<usize>>| span.map_or(0, |span| span.start);
        let document = Document::parse(&source).map_err(|error| {
            let at = start(error.span());
            let key = line_at(&source, at).split_once('=').map(|(key, _)| key.trim());
            let key = key.map_or_else(String::new, |key| format!(" at `{}`", text::clip(key, 60)));
            anyhow!(
                "{}: not valid TOML{key}: {}",
                place(path, &source, at),
                cause(&source, at, error.message().trim())
            )
        })?;
        let mut settings = Vec::new();
        let mut tables: Vec<(Vec<String>, &dyn TableLike)> = vec![(vec![], document.as_table())];
        while let Some((parent, table)) = tables.pop() {
            for (name, item) in table.iter() {
                let key = [parent.as_slice(), &[name.to_owned()]].concat();
                if let Some(table) = item.as_table_like() {
                    tables.push((key, table));
                } else if let Ok(value) = item.clone().into_value() {
                    let origin = place(path, &source, start(item.span()));
                    settings.push(Self { key, origin, value, untyped: false, is_shared: false });
                }
            }
        }
        Ok(settings)
    }

    pub(super) fn shared(key: Vec<String>, origin: String, value: Value) -> Self {
        Self { key, origin, value, untyped: false, is_shared: true }
    }

    /// The name and the lower-case field, if this belongs to an MCP server.
    pub fn mcp_server(&self) -> Option<(&str, String)> {
        let [table, name, field, ..] = &self.key[..] else { return None };
        table.eq_ignore_ascii_case("mcp").then(|| (name.as_str(), field.to_lowercase()))
    }

    /// What follows `checks`, if this is in that table.
    pub fn check_name(&self) -> Option<String> {
        let (table, name) = self.key.split_first()?;
        table.eq_ignore_ascii_case("checks").then(|| name.join("."))
    }

    pub fn is_hook(&self) -> bool {
        self.key.first().is_some_and(|table| table.eq_ignore_ascii_case("hooks"))
    }

    pub fn json(&self) -> serde_json::Value {
        to_json(&self.value)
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
            Some(_) => bail!("must be a whole number above zero, without quotes"),
            None => self.value.as_integer(),
        };
        let number = number.and_then(|n| u32::try_from(n).ok()).filter(|&n| n > 0);
        Ok(number.context("must be a whole number above zero")? as usize)
    }

    pub fn dollars(&self) -> Result<f64> {
        let number = match self.value.as_str() {
            Some(text) if self.untyped => text.trim().parse().ok(),
            _ => self.value.as_float().or(self.value.as_integer().map(|whole| whole as f64)),
        };
        let dollars = number.filter(|dollars| (0.0..1e9).contains(dollars));
        dollars.context("must be a number of dollars, such as 2.5, without quotes or a dollar sign")
    }

    pub fn seconds(&self) -> Result<Duration> {
        Ok(Duration::from_secs(self.positive()? as u64))
    }

    pub fn seconds_or_zero(&self) -> Result<Duration> {
        let is_zero = self.value.as_integer() == Some(0)
            || (self.untyped && self.value.as_str().map(str::trim) == Some("0"));
        if is_zero {
            Ok(Duration::ZERO)
        } else {
            self.seconds().ok().context("must be a whole number of seconds, without quotes")
        }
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

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::String(text) => text.value().as_str().into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(flag) => (*flag.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::InlineTable(table) => table.iter().map(|(key, value)| (key, to_json(value))).collect(),
    }
}
