//! What each key and variable means.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Approve, BUILT_IN_TOOLS, Config, DraftSetting, Effort, Hook, Review, Setting};

pub const VARIABLES: [(&str, &str); 21] = [
    ("OG_EVIDENCE_TIMEOUT", "evidence_timeout"),
    ("OG_COMPLETION_MODEL", "completion_model"),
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
    ("OG_MAX_COST", "max_cost"),
    ("OG_CONTEXT_WINDOW", "context_window"),
    ("OG_MAX_OUTPUT_TOKENS", "max_output_tokens"),
    ("OG_REASONING", "reasoning"),
    ("OG_LOCAL_SERVERS", "local_servers"),
    ("OG_CA_FILE", "ca_file"),
];

impl Config {
    pub(super) fn apply(&mut self, setting: &Setting) -> Result<()> {
        if let Some(name) = setting.check_name() {
            self.set_check(name, setting);
            return Ok(());
        }
        if setting.is_hook() {
            let hooks = self.hooks_of(setting);
            self.hooks.all.extend(hooks);
            return Ok(());
        }
        if setting.is_blank() && setting.mcp_server().is_none_or(|(_, field)| field != "env") {
            return Ok(());
        }
        log::info!("config: {} from {}", setting.name(), setting.origin);
        self.set(setting).map_err(|why| setting.blame(&why))
    }

    pub(super) fn hooks_of(&mut self, setting: &Setting) -> Vec<Hook> {
        match &setting.key[..] {
            _ if !setting.is_hook() => Vec::new(),
            [_, event] => Hook::read_all(event, &setting.json(), &setting.origin, &self.root.clone(), self),
            _ => {
                self.ignore(
                    setting,
                    "is no hook, and is not run. Write each under a heading such as [[hooks.PreToolUse]]",
                );
                Vec::new()
            }
        }
    }

    fn set(&mut self, setting: &Setting) -> Result<()> {
        let lowered: Vec<_> = setting.key.iter().map(|part| part.to_lowercase()).collect();
        let key: Vec<_> = lowered.iter().map(String::as_str).collect();
        let dirs = self.dirs.clone();
        let path = || setting.string().map(|path| dirs.expand(&path));
        match key[..] {
            ["model"] => self.model = Some(setting.string()?),
            ["completion_model"] => self.completion_model = Some(setting.string()?),
            ["gateway"] => self.gateway = Some(setting.string()?),
            ["provider"] => self.provider = Some(setting.string()?),
            ref field if self.host.set(field, setting)? => {}
            ["providers", name, ref field @ ..] if self.set_provider(name, field, setting)? => {}
            // An id such as gpt-6.2 has dots, which TOML takes for tables unless it is in quotes.
            ["prices", ref model @ .., field]
                if !model.is_empty()
                    && self.prices.entry(model.join(".")).or_default().set(field, setting)? => {}
            ["max_cost"] => self.max_cost = Some(setting.dollars()?),
            ["retry_timeout"] => self.network.retry_timeout = setting.seconds()?,
            ["connect_timeout"] => self.network.connect_timeout = setting.seconds()?,
            ["first_byte_timeout"] => self.network.first_byte_timeout = setting.seconds()?,
            ["idle_timeout"] => self.network.idle_timeout = setting.seconds()?,
            ["ca_file"] => self.network.ca_file = Some(path()?),
            ["context_window"] => self.context_window = Some(setting.positive()?),
            ["max_output_tokens"] => self.max_output_tokens = Some(setting.positive()?),
            ["reasoning"] => {
                self.reasoning = Some(setting.choice(&Effort::ALL.map(|effort| (effort.name(), effort)))?);
            }
            ["guided"] => self.guided = Some(setting.flag()?),
            ["local_servers"] => self.local_servers = Some(setting.strings()?),
            ["instruction_file"] => self.instruction_file = Some(path()?),
            ["session_dir"] => self.session_dir = path()?,
            ["bash_timeout"] => self.bash_timeout = setting.seconds()?,
            ["evidence_timeout"] => self.evidence_timeout = setting.seconds_or_zero()?,
            ["max_steps"] => self.max_steps = setting.positive()?,
            ["notify"] => {
                self.notify = match setting.string() {
                    Ok(script) if script.contains("$1") => {
                        vec!["sh".into(), "-c".into(), script, "og".into()]
                    }
                    Ok(script) => vec!["sh".into(), "-c".into(), format!("{script} \"$1\""), "og".into()],
                    Err(_) => setting.strings()?,
                };
            }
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
            ["permissions", "ask"] => self.ask.extend(setting.strings()?),
            ["permissions", "deny"] => self.deny.extend(setting.strings()?),
            ["permissions", "secrets"] | ["secrets"] => self.secrets.extend(setting.strings()?),
            ["sandbox", "enabled"] => self.sandbox.enabled = setting.flag()?,
            ["sandbox", "network"] => self.sandbox.network = setting.flag()?,
            ["sandbox", "draft"] => {
                self.sandbox.draft = match setting.flag() {
                    Ok(true) => DraftSetting::Best,
                    Ok(false) => DraftSetting::Off,
                    Err(_) if setting.choice(&[("copy", ())]).is_ok() => DraftSetting::Copy,
                    Err(_) => anyhow::bail!(r#"must be true, false or "copy""#),
                };
            }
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
            ["plugins", "env"] => self.plugin_variables.extend(setting.strings()?),
            ["plugins", "enable"] => self.enabled_plugins = setting.strings()?,
            ["plugins", "disable"] => self.disabled_plugins = setting.strings()?,
            ["mcp", _, ref field @ ..] if !field.is_empty() => {
                let server = self.mcp.entry(setting.key[1].clone()).or_default();
                match server.set(field, setting, &self.root, &self.dirs.home, &self.environment) {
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
                    "is not a setting; run `og login`, or put the key in a variable and name that in `api_key_env`",
                );
            }
            [_, .., last] if VARIABLES.iter().any(|(_, key)| *key == last) => {
                self.ignore(setting, &format!("is not a setting; move `{last}` above every [table]"));
            }
            _ => self.ignore(setting, "is not a setting; check its spelling and its [table]"),
        }
        Ok(())
    }

    fn set_check(&mut self, name: String, setting: &Setting) {
        match setting.string() {
            Ok(command) if setting.key.len() == 2 && !name.trim().is_empty() && !command.is_empty() => {
                self.checks.retain(|(other, _)| !other.eq_ignore_ascii_case(&name));
                self.checks.push((name, command));
            }
            _ => self.ignore(setting, r#"is no check, and is not run. Under [checks], write a name and a command, as in tests = "make test""#),
        }
    }

    /// Gives whether `field` is a setting. A misspelt one makes no provider.
    fn set_provider(&mut self, name: &str, field: &[&str], setting: &Setting) -> Result<bool> {
        let mut host = self.providers.get(name).cloned().unwrap_or_default();
        let is_setting = host.set(field, setting)?;
        if is_setting {
            self.providers.insert(name.to_owned(), host);
        }
        Ok(is_setting)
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
