//! Settings. Flags beat the environment, which beats the project's file, then the user's.

pub mod claude;
pub mod dirs;
mod environment;
mod hook_trust;
mod hooks;
mod host;
mod keys;
mod logins;
mod mcp;
mod mcp_json;
mod path_rules;
pub mod real_paths;
mod source;
mod trust;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::dirs::Dirs;
pub use self::environment::Environment;
pub use self::hook_trust::read_script;
pub use self::hooks::{Hook, HookEvent, Hooks};
pub use self::host::{Host, PriceSettings, WireKind};
pub use self::logins::{ChatGptAccount, Login, Logins, Tokens};
pub use self::mcp::McpServer;
pub use self::path_rules::{PathRule, PathRules};
pub use self::source::Setting;
pub use self::trust::ProjectSettings;

/// A project's own settings, from its root.
pub const PROJECT_FILE: &str = ".og/config.toml";

pub const BUILT_IN_TOOLS: [&str; 13] = [
    "read",
    "glob",
    "grep",
    "symbols",
    "edit",
    "write",
    "move",
    "apply_patch",
    "bash",
    "job",
    "fetch",
    "task",
    "plan",
];
/// A user's own tool may have had one of these names before og did, and so it wins.
pub const YIELDING_TOOLS: [&str; 4] = ["job", "apply_patch", "task", "plan"];

const USUAL_KEYS: [&str; 13] = [
    "OPENCODE_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENROUTER_API_KEY",
    "DEEPSEEK_API_KEY",
    "MISTRAL_API_KEY",
    "XAI_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
];
/// A shorter text would turn up by chance, and is no real key.
const MIN_KEY_BYTES: usize = 12;

/// What goes ahead unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Approve {
    None,
    Draft,
    Edits,
    All,
}

/// When staged edits are put to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Review {
    Turn,
    Step,
}

/// How hard a model is asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effort {
    Low,
    Medium,
    High,
}

impl Effort {
    pub const ALL: [Self; 3] = [Self::Low, Self::Medium, Self::High];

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

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub connect_timeout: Duration,
    pub first_byte_timeout: Duration,
    pub idle_timeout: Duration,
    /// How long the waits between the tries of one request may be in all.
    pub retry_timeout: Duration,
    pub ca_file: Option<PathBuf>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(15),
            // A local model may spend minutes on a long prompt, and a hosted one may think in silence.
            first_byte_timeout: Duration::from_secs(1200),
            idle_timeout: Duration::from_secs(1200),
            retry_timeout: Duration::from_secs(120),
            ca_file: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DraftSetting {
    /// An overlay where one can be mounted, and elsewhere a copy.
    Best,
    Copy,
    Off,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sandbox {
    pub enabled: bool,
    pub draft: DraftSetting,
    pub network: bool,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// For all of a draft's commands together. Threads count.
    pub max_processes: usize,
    pub max_memory_mb: Option<usize>,
    pub max_disk_mb: Option<usize>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            enabled: true,
            draft: DraftSetting::Best,
            network: false,
            readable: Vec::new(),
            writable: Vec::new(),
            max_processes: 4096,
            max_memory_mb: None,
            max_disk_mb: None,
        }
    }
}

/// What the command line, or a model picker, puts above all else.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub model: Option<String>,
    pub approve: Option<Approve>,
    pub tools: Option<Vec<String>>,
    /// Commands that join the project's checks.
    pub checks: Vec<String>,
    /// Rules that join `permissions.allow`.
    pub allow: Vec<String>,
    /// How often each task is tried.
    pub attempts: Option<usize>,
    /// An ACP client's.
    pub mcp: BTreeMap<String, McpServer>,
    /// That of a client in another process.
    pub environment: Option<Environment>,
}

impl Overrides {
    pub fn asks_for_checks(&self) -> bool {
        !self.checks.is_empty() || self.attempts.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub dirs: Dirs,
    /// The project, as a real path.
    pub root: PathBuf,
    pub environment: Environment,
    pub logins: Logins,
    pub model: Option<String>,
    pub completion_model: Option<String>,
    pub host: Host,
    pub gateway: Option<String>,
    pub provider: Option<String>,
    pub providers: BTreeMap<String, Host>,
    pub network: Network,
    /// By the model's lower-case id.
    pub prices: BTreeMap<String, PriceSettings>,
    /// In dollars, for one turn.
    pub max_cost: Option<f64>,
    pub context_window: Option<usize>,
    pub max_output_tokens: Option<usize>,
    pub reasoning: Option<Effort>,
    /// Whether every request for a change is a quick edit. Unset, it is so for tiny models.
    pub guided: Option<bool>,
    pub local_servers: Option<Vec<String>>,
    pub instruction_file: Option<PathBuf>,
    pub session_dir: PathBuf,
    pub bash_timeout: Duration,
    pub max_steps: usize,
    /// A program and its arguments, to be run when og needs the user.
    pub notify: Vec<String>,
    /// Unset, it depends on the front end.
    pub approve: Option<Approve>,
    pub review: Option<Review>,
    /// Each has a name and a command.
    pub checks: Vec<(String, String)>,
    /// The commands among those that come from a project which the user has not trusted.
    pub untrusted_checks: Vec<String>,
    /// For one proposal. Zero turns evidence off.
    pub evidence_timeout: Duration,
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
    pub paths: PathRules,
    pub denied_agents: Vec<String>,
    pub hooks: Hooks,
    /// What commands and hooks get beside the user's own variables.
    pub variables: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub sandbox: Sandbox,
    pub disabled_tools: BTreeSet<String>,
    pub only_tools: Option<Vec<String>>,
    pub plugin_dir: PathBuf,
    pub plugin_timeout: Duration,
    /// The variables with keys to models that plugins may have.
    pub plugin_variables: Vec<String>,
    pub enabled_plugins: Vec<String>,
    pub disabled_plugins: Vec<String>,
    pub mcp: BTreeMap<String, McpServer>,
    /// Settings that were ignored, and why.
    pub warnings: Vec<String>,
    /// What og has found of other agents' settings, and does not use.
    pub unused: Vec<String>,
}

impl Config {
    /// The defaults, for a user with these folders.
    pub fn with_dirs(dirs: Dirs) -> Self {
        Self {
            session_dir: dirs.config.join("sessions"),
            plugin_dir: dirs.config.join("plugins"),
            bash_timeout: Duration::from_secs(120),
            evidence_timeout: Duration::from_secs(120),
            max_steps: 100,
            plugin_timeout: Duration::from_secs(120),
            environment: Environment::of_process(),
            dirs,
            ..Self::default()
        }
    }

    pub fn load(root: &Path, overrides: &Overrides) -> Result<Self> {
        let mut config = Self::with_dirs(Dirs::find()?);
        config.root = dunce::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        if let Some(environment) = &overrides.environment {
            config.environment = environment.clone();
        }
        match Logins::load(&config.dirs) {
            Ok(logins) => config.logins = logins,
            Err(error) => config.warnings.push(format!("{error:#}")),
        }
        for setting in Setting::from_file(&config.dirs.config_file())? {
            config.apply(&setting)?;
        }
        config.guard_scripts(hook_trust::scripts_of(&config.hooks.all, &config.root, &config.dirs.home));
        config.paths.protected.push(PathRule::whole(&config.root.join(PROJECT_FILE)));
        let project = ProjectSettings::load(&config.root, &config.dirs)?;
        config.apply_project(&project)?;
        let hooks = project.dangerous.iter().flat_map(|setting| config.hooks_of(setting)).collect();
        config.apply_claude_settings(hooks);
        for rule in &overrides.allow {
            config.allow_for_run(rule)?;
        }
        for (name, key) in keys::VARIABLES {
            if let Some(value) = config.environment.get(name) {
                config.apply(&Setting::from_variable(name, key, value))?;
            }
        }
        config.model = overrides.model.clone().or(config.model);
        config.approve = overrides.approve.or(config.approve);
        for command in overrides.checks.iter().map(|command| command.trim()) {
            if !config.checks.iter().any(|(_, known)| known == command) {
                config.checks.push((command.to_owned(), command.to_owned()));
            }
        }
        config.only_tools = overrides.tools.clone();
        config.mcp.extend(overrides.mcp.clone());
        if cfg!(not(feature = "mcp")) && !config.mcp.is_empty() {
            config
                .warnings
                .push("MCP servers are not started: this og was built without the feature `mcp`".into());
        }
        Ok(config)
    }

    /// It may be written as Claude Code's are.
    fn allow_for_run(&mut self, rule: &str) -> Result<()> {
        let (tool, root) = (claude::rules::split(rule).0, self.root.clone());
        if !tool.starts_with(char::is_uppercase) || claude::rules::tools_for(tool).is_none() {
            self.allow.push(rule.to_owned());
            return Ok(());
        }
        let added = self.add_claude_rule(claude::rules::List::Allow, rule, &root);
        added.map_err(|why| anyhow::anyhow!("--allow {rule} cannot be applied, since {why}."))
    }

    fn apply_project(&mut self, project: &ProjectSettings) -> Result<()> {
        // Hooks have a trust of their own.
        let dangerous: Vec<_> = project.dangerous.iter().filter(|setting| !setting.is_hook()).collect();
        self.warnings.extend(project.warnings.clone());
        project.harmless.iter().try_for_each(|setting| self.apply(setting))?;
        if project.dangerous.is_empty() || project.is_trusted() {
            // A server of the same name must not inherit the user's headers.
            for (name, field) in project.dangerous.iter().filter_map(Setting::mcp_server) {
                self.mcp.retain(|other, _| other != name || !["command", "url"].contains(&field.as_str()));
            }
            return dangerous.iter().try_for_each(|setting| self.apply(setting));
        }
        for setting in dangerous {
            // It runs only in a draft, where it can do no harm, but it must not take the place of the user's judge.
            if let Some(name) = setting.check_name()
                && !self.checks.iter().any(|(own, _)| own.eq_ignore_ascii_case(&name))
            {
                self.apply(setting)?;
                self.untrusted_checks.extend(setting.string());
                continue;
            }
            let name = setting.mcp_server().map_or_else(|| setting.name(), |(name, _)| format!("mcp.{name}"));
            let warning = format!("`{name}` cannot be set by a project until you run `og trust` in it");
            if !self.warnings.iter().any(|earlier| earlier.ends_with(&warning)) {
                self.warnings.push(format!("{}: {warning}", setting.origin));
            }
        }
        Ok(())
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
        let hosts = self.providers.values().chain([&self.host]);
        hosts.flat_map(Host::key_variables).chain(USUAL_KEYS).collect()
    }

    /// The keys to models themselves, so that they can be taken out of any text that holds one.
    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<_> =
            self.key_variables().into_iter().filter_map(|name| self.environment.get(name)).collect();
        keys.extend(self.logins.secrets());
        keys.retain(|key| key.len() >= MIN_KEY_BYTES);
        keys
    }

    pub fn rule_against_changing(&self, path: &Path) -> Option<&str> {
        Some(&PathRules::first_covering(&self.paths.unchangeable, &self.root.join(path))?.source)
    }

    pub fn offers(&self, tool: &str) -> bool {
        let chosen = self.only_tools.as_ref().is_none_or(|only| only.iter().any(|t| t == tool));
        let is_denied = BUILT_IN_TOOLS.contains(&tool)
            && self.deny.iter().any(|rule| rule.trim().strip_prefix("tool:") == Some(tool));
        chosen && !is_denied && !self.disabled_tools.contains(tool)
    }
}
