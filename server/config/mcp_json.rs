//! `.mcp.json`, which many agents and editors read, each with its own keys.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ast::Object;
use serde_json::Value as Json;
use toml_edit::Value;

use super::Setting;
use super::source::{self, cause, place};

const FIELDS: [&str; 12] = [
    "type",
    "command",
    "args",
    "cwd",
    "env",
    "url",
    "headers",
    "client_id",
    "client_secret",
    "callback_port",
    "oauth",
    "enabled",
];
/// The keys of Claude Code's `oauth` object, and og's names for them.
const OAUTH_FIELDS: [(&str, &str); 3] =
    [("clientId", "client_id"), ("clientSecret", "client_secret"), ("callbackPort", "callback_port")];

/// Its servers, as if they were `[mcp.NAME]` tables. Other agents' keys are left out.
pub fn settings(path: &Path, warnings: &mut Vec<String>) -> Result<Vec<Setting>> {
    let Some(source) = source::read(path)? else { return Ok(Vec::new()) };
    let parsed =
        jsonc_parser::parse_to_ast(&source, &Default::default(), &Default::default()).map_err(|error| {
            let at = error.range().start;
            anyhow!(
                "{} is not valid JSON: {}",
                place(path, &source, at),
                cause(&source, at, &error.kind().to_string())
            )
        })?;
    let Some(file) = parsed.value else { return Ok(Vec::new()) };
    let lists = ["mcpServers", "servers"].map(|key| file.as_object()?.get_object(key));
    lists
        .iter()
        .flatten()
        .next()
        .with_context(|| format!("{}:1 has no `mcpServers` object", path.display()))?;

    let mut settings = Vec::new();
    for entry in lists.into_iter().flatten().flat_map(|servers| &servers.properties) {
        let name = entry.name.as_str();
        let place = |at| place(path, &source, at);
        let Some(server) = entry.value.as_object() else {
            warnings.push(format!(
                "{}: the server `{name}` is skipped, since it is not an object",
                place(entry.range.start)
            ));
            continue;
        };
        if server.get_boolean("disabled").is_some_and(|disabled| disabled.value) {
            continue;
        }
        if server.get("command").or(server.get("url")).is_none() && server.get("enabled").is_none() {
            warnings.push(format!(
                "{}: the server `{name}` is skipped, since it has no `command` or `url`",
                place(entry.range.start)
            ));
            continue;
        }
        if let Some(file) = server.get("envFile") {
            warnings.push(format!(
                "{}: `envFile` is not read. Put the variables in `env`",
                place(file.range.start)
            ));
        }
        for property in server.get_object("oauth").into_iter().flat_map(|oauth| &oauth.properties) {
            let key = property.name.as_str();
            if !OAUTH_FIELDS.iter().any(|(theirs, _)| *theirs == key) {
                warnings.push(format!("{}: `oauth.{key}` is not read", place(property.range.start)));
            }
        }
        settings.extend(settings_of(name, server, place));
    }
    Ok(settings)
}

fn settings_of(name: &str, server: &Object, place: impl Fn(usize) -> String) -> Vec<Setting> {
    let string = |json: &Json| json.as_str().map_or_else(|| json.to_string(), String::from);
    let mut settings = Vec::new();
    for property in server.properties.iter().filter(|property| FIELDS.contains(&property.name.as_str())) {
        let field = property.name.as_str();
        let mut add = |key: &[&str], value: Value| {
            let key = ["mcp", name].iter().chain(key).map(|part| part.to_string()).collect();
            settings.push(Setting::shared(key, place(property.range.start), value));
        };
        match Json::from(property.value.clone()) {
            Json::Null => {}
            oauth if field == "oauth" => {
                for (theirs, ours) in OAUTH_FIELDS.iter().filter(|(theirs, _)| !oauth[theirs].is_null()) {
                    let value = &oauth[theirs];
                    add(&[ours], value.as_i64().map_or_else(|| string(value).into(), Value::from));
                }
            }
            Json::Bool(flag) if field == "enabled" => add(&[field], flag.into()),
            Json::Number(port) if field == "callback_port" => {
                add(&[field], port.as_i64().unwrap_or(0).into())
            }
            Json::Array(items) => add(&[field], items.iter().map(string).collect()),
            Json::Object(pairs) => {
                for (key, value) in &pairs {
                    add(&[field, key], string(value).into());
                }
            }
            value => add(&[field], string(&value).into()),
        }
    }
    settings
}
