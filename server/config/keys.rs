//! What each key and variable means.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Approve, BUILT_IN_TOOLS, Config, Effort, Host, Review, Setting, WireKind};

pub const VARIABLES: [(&str, &str); 18] = [
    ("OG_MODEL", "model"),
    ("OG_BASE_URL", "base_url"),
    ("OG_GATEWAY", "gateway"),
    ("OG_API_KEY_ENV", "api_key_env"),
    ("OG_WIRE", "wire"),
    ("OG_PROVIDER", "provider"),
    ("OG_INSTRUCTION_FILE", "instruction_file"),
    ("OG_SESSION_DIR", "session_dir"),
    ("OG_BASH_TIMEOUT", "bash_timeout"),
    ("OG_PLUGIN_DIR", "plugins.dir"),
    ("OG_APPROVE", "approve"),
    ("OG_REVIEW", "review"),
    ("OG_MAX_STEPS", "max_steps"),
    ("OG_CONTEXT_WINDOW", "context_window"),
    ("OG_MAX_OUTPUT_TOKENS", "max_output_tokens"),
    ("OG_REASONING", "reasoning"),
    ("OG_LOCAL_SERVERS", "local_servers"),
    ("OG_CA_FILE", "ca_file"),
];

const WIRES: [(&str, WireKind); 5] = [
    ("openai", WireKind::Chat),
    ("anthropic", WireKind::Anthropic),
    ("responses", WireKind::Responses),
    ("google", WireKind::Google),
    ("ollama", WireKind::Ollama),
];

impl Config {
    pub(super) fn apply(&mut self, setting: &Setting) -> Result<()> {
        if setting.is_blank() && setting.mcp_server().is_none_or(|(_, field)| field != "env") {
            return Ok(());
        }
        log::info!("config: {} from {}", setting.name(), setting.origin);
        self.set(setting).map_err(|why| setting.blame(&why))
    }

    fn set(&mut self, setting: &Setting) -> Result<()> {
        let lowered: Vec<_> = setting.key.iter().map(|part| part.to_lowercase()).collect();
        let key: Vec<_> = lowered.iter().map(String::as_str).collect();
        let path = || setting.string().map(|path| self.dirs.expand(&path));
        match key[..] {
            ["model"] => self.model = Some(setting.string()?),
            ["gateway"] => self.gateway = Some(setting.string()?),
            ["provider"] => self.provider = Some(setting.string()?),
            [field @ ("base_url" | "api_key_env" | "wire")] => self.host.set(field, setting)?,
            ["providers", name, field @ ("base_url" | "api_key_env" | "wire")] => {
                self.providers.entry(name.to_owned()).or_default().set(field, setting)?;
            }
            ["connect_timeout"] => self.network.connect_timeout = setting.seconds()?,
            ["first_byte_timeout"] => self.network.first_byte_timeout = setting.seconds()?,
            ["idle_timeout"] => self.network.idle_timeout = setting.seconds()?,
            ["ca_file"] => self.network.ca_file = Some(path()?),
            ["context_window"] => self.context_window = Some(setting.positive()?),
            ["max_output_tokens"] => self.max_output_tokens = Some(setting.positive()?),
            ["reasoning"] => {
                let efforts = [Effort::Low, Effort::Medium, Effort::High];
                self.reasoning = Some(setting.choice(&efforts.map(|effort| (effort.name(), effort)))?);
            }
            ["guided"] => self.guided = Some(setting.flag()?),
            ["local_servers"] => self.local_servers = Some(setting.strings()?),
            ["instruction_file"] => self.instruction_file = Some(path()?),
            ["session_dir"] => self.session_dir = path()?,
            ["bash_timeout"] => self.bash_timeout = setting.seconds()?,
            ["max_steps"] => self.max_steps = setting.positive()?,
            ["approve"] => {
                let levels = [
                    ("none", Approve::None),
                    ("draft", Approve::Draft),
                    ("edits", Approve::Edits),
                    ("all", Approve::All),
                ];
                self.approve = Some(setting.choice(&levels)?);
            }
            ["review"] => {
                self.review = Some(setting.choice(&[("turn", Review::Turn), ("step", Review::Step)])?);
            }
            ["permissions", "allow"] => self.allow.extend(setting.strings()?),
            ["permissions", "deny"] => self.deny.extend(setting.strings()?),
            ["permissions", "secrets"] | ["secrets"] => self.secrets.extend(setting.strings()?),
            ["sandbox", "enabled"] => self.sandbox.enabled = setting.flag()?,
            ["sandbox", "network"] => self.sandbox.network = setting.flag()?,
            ["sandbox", "draft"] => self.sandbox.draft = setting.flag()?,
            ["sandbox", "readable"] => {
                let paths = self.existing_paths(setting)?;
                self.sandbox.readable.extend(paths);
            }
            ["sandbox", "writable"] => {
                let paths = self.existing_paths(setting)?;
                self.sandbox.writable.extend(paths);
            }
            ["sandbox", "max_processes"] => self.sandbox.max_processes = setting.positive()?,
            ["sandbox", "max_memory_mb"] => self.sandbox.max_memory_mb = Some(setting.positive()?),
            ["sandbox", "max_disk_mb"] => self.sandbox.max_disk_mb = Some(setting.positive()?),
            ["tools", tool] if BUILT_IN_TOOLS.contains(&tool) || tool.starts_with("mcp__") => {
                if !setting.flag()? {
                    self.disabled_tools.insert(tool.to_owned());
                }
            }
            ["plugins", "dir"] => {
                // The Go og took `~/` here for the config folder.
                let as_it_was =
                    setting.string()?.strip_prefix("~/").map(|rest| self.dirs.config_home.join(rest));
                let meant = path()?;
                self.plugin_dir = as_it_was.filter(|old| old.is_dir() && !meant.is_dir()).unwrap_or(meant);
            }
            ["plugins", "tool_timeout"] => self.plugin_timeout = setting.seconds()?,
            ["plugins", "enable"] => self.enabled_plugins = setting.strings()?,
            ["plugins", "disable"] => self.disabled_plugins = setting.strings()?,
            ["mcp", _, ref field @ ..] if !field.is_empty() => {
                let server = self.mcp.entry(setting.key[1].clone()).or_default();
                match server.set(field, setting, &self.root, &self.dirs.home) {
                    Ok(true) => {}
                    Ok(false) => {
                        self.ignore(setting, "is not a setting of an MCP server; check its spelling")
                    }
                    // It costs only that server.
                    Err(why) => server.defect = Some(setting.blame(&why).to_string()),
                }
            }
            [.., "api_key"] => {
                self.ignore(
                    setting,
                    "is not a setting; put the key in a variable, and name that in `api_key_env`",
                );
            }
            [_, .., last] if VARIABLES.iter().any(|(_, key)| *key == last) => {
                self.ignore(setting, &format!("is not a setting; move `{last}` above every [table]"));
            }
            _ => self.ignore(setting, "is not a setting; check its spelling and its [table]"),
        }
        Ok(())
    }

    /// Warns of each that does not exist.
    fn existing_paths(&mut self, setting: &Setting) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for given in setting.strings()? {
            let path = self.beside_root(&self.dirs.expand(&given));
            if !path.exists() {
                self.ignore(setting, &format!("names {}, which does not exist. Create it", path.display()));
            }
            paths.push(path);
        }
        Ok(paths)
    }

    /// A path from the root, with each leading `..` taken up.
    fn beside_root(&self, path: &Path) -> PathBuf {
        let ups = path.iter().take_while(|name| *name == "..").count();
        self.root
            .ancestors()
            .take(ups + 1)
            .last()
            .unwrap_or(&self.root)
            .join(path.iter().skip(ups).collect::<PathBuf>())
    }

    fn ignore(&mut self, setting: &Setting, why: &str) {
        self.warnings.push(format!("{}: `{}` {why}", setting.origin, setting.name()));
    }
}

impl Host {
    fn set(&mut self, field: &str, setting: &Setting) -> Result<()> {
        match field {
            "base_url" => self.base_url = Some(setting.string()?),
            "wire" => self.wire = Some(setting.choice(&WIRES)?),
            _ => {
                let name = setting.string()?;
                // A key pasted here by mistake must not be echoed in later messages.
                anyhow::ensure!(
                    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
                    "must be the name of a variable that holds the key, not the key itself"
                );
                self.api_key_env = Some(name);
            }
        }
        Ok(())
    }
}
