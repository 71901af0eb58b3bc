//! Settings. Flags beat the environment, which beats the project's file, then the user's.

pub mod dirs;
mod mcp;
mod source;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

pub use self::dirs::Dirs;
pub use self::mcp::McpServer;
pub use self::source::Setting;
pub use self::trust::ProjectSettings;

pub const BUILT_IN_TOOLS: [&str; 9] =
    ["read", "glob", "grep", "symbols", "edit", "write", "move", "bash", "fetch"];

const VARIABLES: [(&str, &str); 18] = [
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

const USUAL_KEYS: [&str; 7] = [
    "OPENCODE_API_KEY",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENROUTER_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
];

/// What goes ahead unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Approve {
    #[default]
    None,
    Edits,
    All,
}

/// When staged edits are put to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    Turn,
    Step,
}

/// How hard a model is asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Low,
    Medium,
    High,
}

impl Effort {
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }

    /// In tokens, for models that take no effort by name.
    pub fn budget(self) -> usize {
        match self {
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High => 16_384,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum WireKind {
    Chat,
    Anthropic,
    Responses,
    Google,
    Ollama,
}

const WIRES: [(&str, WireKind); 5] = [
    ("openai", WireKind::Chat),
    ("anthropic", WireKind::Anthropic),
    ("responses", WireKind::Responses),
    ("google", WireKind::Google),
    ("ollama", WireKind::Ollama),
];

/// Where a model is served: the top-level keys, or one `[providers.NAME]` table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub wire: Option<WireKind>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub connect_timeout: Duration,
    pub first_byte_timeout: Duration,
    pub idle_timeout: Duration,
    pub ca_file: Option<PathBuf>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(15),
            // A local model may spend minutes on a long prompt.
            first_byte_timeout: Duration::from_secs(600),
            idle_timeout: Duration::from_secs(300),
            ca_file: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sandbox {
    pub enabled: bool,
    pub network: bool,
    pub writable: Vec<PathBuf>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { enabled: true, network: false, writable: Vec::new() }
    }
}

/// What the command line, or a model picker, puts above all else.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub model: Option<String>,
    pub approve: Option<Approve>,
    pub tools: Option<Vec<String>>,
    /// An ACP client's.
    pub mcp: BTreeMap<String, McpServer>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub dirs: Dirs,
    /// The project, as a real path.
    pub root: PathBuf,
    pub model: Option<String>,
    pub host: Host,
    pub gateway: Option<String>,
    pub provider: Option<String>,
    pub providers: BTreeMap<String, Host>,
    pub network: Network,
    pub context_window: Option<usize>,
    pub max_output_tokens: Option<usize>,
    pub reasoning: Option<Effort>,
    /// Whether og takes a model through an edit step by step. Unset, tiny models are guided.
    pub guided: Option<bool>,
    pub local_servers: Option<Vec<String>>,
    pub instruction_file: Option<PathBuf>,
    pub session_dir: PathBuf,
    pub bash_timeout: Duration,
    pub max_steps: usize,
    pub approve: Approve,
    pub review: Option<Review>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub secrets: Vec<String>,
    pub sandbox: Sandbox,
    pub disabled_tools: BTreeSet<String>,
    pub only_tools: Option<Vec<String>>,
    pub plugin_dir: PathBuf,
    pub plugin_timeout: Duration,
    pub enabled_plugins: Vec<String>,
    pub disabled_plugins: Vec<String>,
    pub mcp: BTreeMap<String, McpServer>,
    /// Settings that were ignored, and why.
    pub warnings: Vec<String>,
}

impl Config {
    pub fn load(root: &Path, overrides: &Overrides) -> Result<Self> {
        let dirs = Dirs::find()?;
        let mut config = Self {
            session_dir: dirs.config.join("sessions"),
            plugin_dir: dirs.config.join("plugins"),
            bash_timeout: Duration::from_secs(120),
            max_steps: 100,
            root: std::fs::canonicalize(root).unwrap_or_else(|_| root.to_owned()),
            plugin_timeout: Duration::from_secs(120),
            dirs,
            ..Self::default()
        };
        for setting in Setting::from_file(&config.dirs.config_file())? {
            config.apply(&setting)?;
        }
        let project = ProjectSettings::load(&config.root, &config.dirs)?;
        project.harmless.iter().try_for_each(|setting| config.apply(setting))?;
        config.warnings.extend(project.warnings.clone());
        if project.dangerous.is_empty() || project.is_trusted() {
            // A server of the same name must not inherit the user's headers.
            let is_replaced = |name: &str| {
                project.dangerous.iter().any(|setting| {
                    setting.mcp_server().is_some_and(|(own, field)| {
                        own == name && ["command", "url"].contains(&field.as_str())
                    })
                })
            };
            config.mcp.retain(|name, _| !is_replaced(name));
            project.dangerous.iter().try_for_each(|setting| config.apply(setting))?;
        } else {
            for setting in &project.dangerous {
                let name =
                    setting.mcp_server().map_or_else(|| setting.name(), |(name, _)| format!("mcp.{name}"));
                let warning = format!("`{name}` cannot be set by a project until you run `og trust` in it");
                if !config.warnings.iter().any(|earlier| earlier.ends_with(&warning)) {
                    config.warnings.push(format!("{}: {warning}", setting.origin));
                }
            }
        }
        for setting in VARIABLES.iter().filter_map(|(name, key)| Setting::from_variable(name, key)) {
            config.apply(&setting)?;
        }
        config.model = overrides.model.clone().or(config.model);
        config.approve = overrides.approve.unwrap_or(config.approve);
        config.only_tools = overrides.tools.clone();
        config.mcp.extend(overrides.mcp.clone());
        if cfg!(not(feature = "mcp")) && !config.mcp.is_empty() {
            config
                .warnings
                .push("MCP servers are not started: this og was built without the feature `mcp`".into());
        }
        Ok(config)
    }

    /// All of it, for a log. Keys live in variables, but a URL can carry a password too.
    pub fn redacted(&self) -> String {
        let secret = regex::Regex::new(r#"//[^/@"]+@|\?[^"]+"#).expect("the pattern is valid");
        secret.replace_all(&format!("{self:?}"), "[redacted]").into_owned()
    }

    /// Splits `NAME/ID`, but only where NAME is a provider, since ids may hold slashes.
    pub fn provider_of<'a>(&self, model: &'a str) -> Option<(&str, &Host, &'a str)> {
        let (name, id) = model.split_once('/')?;
        self.providers.get_key_value(&name.to_lowercase()).map(|(name, host)| (name.as_str(), host, id))
    }

    /// The variables that may hold a key to a model, which commands have no need of.
    pub fn key_variables(&self) -> Vec<&str> {
        let named =
            self.providers.values().chain([&self.host]).filter_map(|host| host.api_key_env.as_deref());
        named.chain(USUAL_KEYS).collect()
    }

    pub fn offers(&self, tool: &str) -> bool {
        let chosen = self.only_tools.as_ref().is_none_or(|only| only.iter().any(|t| t == tool));
        chosen && !self.disabled_tools.contains(tool)
    }

    fn apply(&mut self, setting: &Setting) -> Result<()> {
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
                let levels = [("none", Approve::None), ("edits", Approve::Edits), ("all", Approve::All)];
                self.approve = setting.choice(&levels)?;
            }
            ["review"] => {
                self.review = Some(setting.choice(&[("turn", Review::Turn), ("step", Review::Step)])?);
            }
            ["permissions", "allow"] => self.allow.extend(setting.strings()?),
            ["permissions", "deny"] => self.deny.extend(setting.strings()?),
            ["permissions", "secrets"] | ["secrets"] => self.secrets.extend(setting.strings()?),
            ["sandbox", "enabled"] => self.sandbox.enabled = setting.flag()?,
            ["sandbox", "network"] => self.sandbox.network = setting.flag()?,
            ["sandbox", "writable"] => {
                let paths =
                    setting.strings()?.into_iter().map(|path| self.beside_root(&self.dirs.expand(&path)));
                self.sandbox.writable.extend(paths.collect::<Vec<_>>());
            }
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
                if !self.mcp.entry(setting.key[1].clone()).or_default().set(field, setting)? {
                    self.ignore(setting, "is not a setting of an MCP server; check its spelling");
                }
            }
            [_, .., last] if VARIABLES.iter().any(|(_, key)| *key == last) => {
                self.ignore(setting, &format!("is not a setting; move `{last}` above every [table]"));
            }
            _ => self.ignore(setting, "is not a setting; check its spelling and its [table]"),
        }
        Ok(())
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
