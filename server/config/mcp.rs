//! How to reach an MCP server: an `[mcp.NAME]` table, or an entry of `.mcp.json`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Environment, Setting};

#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    /// From the project's folder.
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// For an OAuth server that does not let clients register themselves.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// For a client that is registered with the redirect `http://localhost:PORT/callback`.
    pub callback_port: Option<u16>,
    /// For one call.
    pub timeout: Option<Duration>,
    pub is_disabled: bool,
    /// Why it cannot be started as it is written.
    pub defect: Option<String>,
}

impl McpServer {
    /// `field` is the rest of the key, in lower case. Gives whether that is a setting.
    pub(super) fn set(
        &mut self,
        field: &[&str],
        setting: &Setting,
        root: &Path,
        home: &Path,
        environment: &Environment,
    ) -> Result<bool> {
        let name = || setting.key.last().cloned().unwrap_or_default();
        let mut expand = |text: String| {
            expand(&text, root, home, environment).unwrap_or_else(|name| {
                self.defect =
                    Some(format!("it needs the variable {name}, which is not set ({})", setting.origin));
                text
            })
        };
        match field {
            ["command"] => self.command = Some(expand(setting.string()?)),
            ["args"] => self.args = setting.strings()?.into_iter().map(expand).collect(),
            ["cwd"] => self.cwd = Some(expand(setting.string()?)),
            ["env" | "headers"] => bail!("must be a table of names and values"),
            ["env", _] => _ = self.env.insert(name(), expand(setting.string()?)),
            ["url"] => self.url = Some(expand(setting.string()?)),
            ["headers", _] => _ = self.headers.insert(name(), expand(setting.string()?)),
            ["client_id"] => self.client_id = Some(expand(setting.string()?)),
            ["client_secret"] => self.client_secret = Some(expand(setting.string()?)),
            ["callback_port"] => {
                self.callback_port =
                    Some(setting.positive()?.try_into().ok().context("must be a port, up to 65535")?)
            }
            ["timeout"] => self.timeout = Some(setting.seconds()?),
            ["enabled"] => self.is_disabled = !setting.flag()?,
            ["type"] if setting.string()?.eq_ignore_ascii_case("sse") => self.refuse_sse(),
            ["type"] => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn refuse_sse(&mut self) {
        self.defect =
            Some("it is set to use SSE, which og does not speak. Use its streamable HTTP address".into());
    }
}

/// Any of its values may be a key.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("command", &self.command).finish_non_exhaustive()
    }
}

/// Fills in `~/`, `${NAME}`, `${NAME:-default}` and VS Code's variables, or gives the name that is not set.
fn expand(text: &str, root: &Path, home: &Path, environment: &Environment) -> Result<String, String> {
    let text = if text == "~" || text.starts_with("~/") {
        text.replacen('~', "${userHome}", 1)
    } else {
        text.replacen("=~/", "=${userHome}/", 1)
    };
    environment.expand(&text, |name| match name {
        "workspaceFolder" | "workspaceRoot" => Some(root.display().to_string()),
        "userHome" => Some(home.display().to_string()),
        _ => None,
    })
}
