//! Claude Code's settings files. What only restricts holds at once, and the rest waits for trust.

pub mod rules;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use self::rules::List;
use super::hook_trust::{HookTrust, Offer};
use super::real_paths::repository_of;
use super::source::{self, cause, place};
use super::{Config, Dirs, Hook, PathRule};
use crate::text::{self, credentials::is_credential};

const NAMES: [&str; 2] = ["settings.json", "settings.local.json"];
/// What an administrator has set for the machine.
const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
/// From the project's folder.
const UNUSED_FILES: [&str; 6] = [
    ".claude/output-styles",
    ".claude/plugins",
    ".claude-plugin",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/agents",
];
const READ_KEYS: [&str; 5] = ["$schema", "permissions", "env", "hooks", "disableAllHooks"];

pub struct SettingsFile {
    path: PathBuf,
    /// The folder that holds its `.claude`.
    base: PathBuf,
    source: String,
    json: Value,
}

/// The folder of the user's own files.
pub fn home_folder(config: &Config) -> PathBuf {
    config
        .environment
        .get("CLAUDE_CONFIG_DIR")
        .map_or_else(|| config.dirs.home.join(".claude"), PathBuf::from)
}

/// From the top of the repository down to the project.
fn project_folders<'a>(root: &'a Path, dirs: &Dirs) -> Vec<&'a Path> {
    let top = repository_of(root).unwrap_or(root);
    let mut folders: Vec<_> = root
        .ancestors()
        .take_while(|folder| folder.starts_with(top))
        .filter(|folder| *folder != dirs.home)
        .collect();
    folders.reverse();
    folders
}

impl SettingsFile {
    fn read(path: PathBuf, base: &Path) -> Result<Option<Self>> {
        let Some(source) = source::read(&path)? else { return Ok(None) };
        let parsed = jsonc_parser::parse_to_ast(&source, &Default::default(), &Default::default()).map_err(
            |error| {
                let at = error.range().start;
                anyhow!(
                    "{} is not valid JSON: {}",
                    place(&path, &source, at),
                    cause(&source, at, &error.kind().to_string())
                )
            },
        )?;
        let Some(json) = parsed.value.map(Value::from) else { return Ok(None) };
        json.as_object().with_context(|| format!("{}:1 must hold a JSON object", path.display()))?;
        Ok(Some(Self { path, base: base.to_owned(), source, json }))
    }

    /// The line on which this string stands, as `FILE:LINE`.
    fn place_of(&self, string: &str) -> String {
        place(&self.path, &self.source, self.source.find(&Value::from(string).to_string()).unwrap_or(0))
    }

    fn rules(&self, list: &str, warnings: &mut Vec<String>) -> Vec<&str> {
        let given = &self.json["permissions"][list];
        let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        if !given.is_null() && !items.iter().all(Value::is_string) {
            warnings.push(format!(
                "{}: `{list}` must be a list of strings, and what is not is left out",
                self.place_of(list)
            ));
        }
        items.iter().filter_map(Value::as_str).collect()
    }
}

impl Config {
    /// `own_hooks` are those of the project's `.og/config.toml`.
    pub(super) fn apply_claude_settings(&mut self, own_hooks: Vec<Hook>) {
        let (home, folder) = (self.dirs.home.clone(), home_folder(self));
        let of_user = self.read_settings([(folder.join(NAMES[0]), home.clone())]);
        let bases: Vec<_> = project_folders(&self.root, &self.dirs).into_iter().map(Path::to_owned).collect();
        let of_project = self.read_settings(
            bases.iter().flat_map(|base| NAMES.map(|name| (base.join(".claude").join(name), base.clone()))),
        );
        let managed = self.read_settings([(PathBuf::from(MANAGED), self.root.clone())]);
        for file in &managed {
            self.unused.push(format!("{}: og uses only its deny and ask rules", file.path.display()));
        }
        if home.join(".claude.json").exists() {
            self.unused.push(
                "~/.claude.json is not read, so MCP servers that you added there are not started".into(),
            );
        }
        for file in managed.iter().chain(&of_user).chain(&of_project) {
            self.add_rules(file, "deny", List::Deny);
            self.add_rules(file, "ask", List::Ask);
            self.note_unused_keys(file);
        }
        for file in &of_user {
            self.grant(file);
        }
        self.apply_hooks_and_grants(&of_user, &of_project, own_hooks);
        let found = UNUSED_FILES.iter().filter(|name| self.root.join(name).exists() && self.root != home);
        self.unused.extend(found.map(|name| format!("{name} is not read")));
    }

    /// Applies what needs the user's trust.
    fn apply_hooks_and_grants(
        &mut self,
        of_user: &[SettingsFile],
        of_project: &[SettingsFile],
        own_hooks: Vec<Hook>,
    ) {
        let home = self.dirs.home.clone();
        let is_off = |files: &[SettingsFile]| {
            files.iter().rev().find_map(|file| file.json["disableAllHooks"].as_bool()) == Some(true)
        };
        // The user can switch off all of these hooks, but a project only its own.
        let (users_hooks, mut hooks) = if is_off(of_user) {
            Default::default()
        } else {
            (self.hooks_in(of_user), self.hooks_in(of_project))
        };
        let disables = is_off(of_project);
        hooks.extend(own_hooks);

        let mut grants = Vec::from_iter(disables.then(|| "disableAllHooks".to_owned()));
        for file in of_project {
            grants.extend(file.rules("allow", &mut Vec::new()).iter().map(|rule| format!("allow {rule}")));
            grants.extend(
                file.json["env"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| format!("env {name} = {value}")),
            );
        }
        let offer =
            Offer::new(HookTrust::of_project(&self.root, &self.dirs), hooks, grants, &self.root, &home);
        if offer.is_trusted() {
            of_project.iter().for_each(|file| self.grant(file));
        } else if !offer.is_empty() {
            self.warnings.push(offer.warning_for_project());
        }
        if !(disables && offer.is_trusted()) {
            self.add_hooks(&offer);
        }
        self.hooks.of_project = offer;
        let users_offer =
            Offer::new(HookTrust::of_user(&self.dirs), users_hooks, Vec::new(), &self.root, &home);
        self.add_hooks(&users_offer);
        self.hooks.of_user = users_offer;
    }

    fn read_settings(&mut self, files: impl IntoIterator<Item = (PathBuf, PathBuf)>) -> Vec<SettingsFile> {
        let mut found = Vec::new();
        for (path, base) in files {
            self.paths.protected.push(PathRule::whole(&path));
            match SettingsFile::read(path, &base) {
                Ok(file) => found.extend(file),
                Err(why) => {
                    self.warnings.push(format!("{why:#} None of its rules or hooks holds until you mend it"))
                }
            }
        }
        found
    }

    fn add_rules(&mut self, file: &SettingsFile, name: &str, list: List) {
        for rule in file.rules(name, &mut self.warnings) {
            if let Err(why) = self.add_claude_rule(list, rule, &file.base) {
                let note = format!(
                    "{}: the {name} rule `{}` is not applied, since {why}",
                    file.place_of(rule),
                    text::one_line(rule, 200)
                );
                if list == List::Allow { &mut self.unused } else { &mut self.warnings }.push(note);
            }
        }
    }

    fn grant(&mut self, file: &SettingsFile) {
        self.add_rules(file, "allow", List::Allow);
        for (name, value) in file.json["env"].as_object().into_iter().flatten() {
            let value = value.as_str().map_or_else(|| value.to_string(), String::from);
            if is_credential(name, &value)
                || name.is_empty()
                || name.contains(['=', '\0'])
                || value.contains('\0')
            {
                self.unused.push(format!(
                    "{}: commands do not get {name}, since it looks like a secret",
                    file.place_of(name)
                ));
            } else {
                self.variables.insert(name.clone(), value);
            }
        }
    }

    fn hooks_in(&mut self, files: &[SettingsFile]) -> Vec<Hook> {
        let mut hooks = Vec::new();
        for file in files {
            for (event, groups) in file.json["hooks"].as_object().into_iter().flatten() {
                hooks.extend(Hook::read_all(event, groups, &file.place_of(event), &file.base, self));
            }
        }
        hooks
    }

    fn note_unused_keys(&mut self, file: &SettingsFile) {
        let keys = |object: &Value| {
            object.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect::<Vec<_>>()
        };
        let mut unused = keys(&file.json);
        unused.retain(|key| !READ_KEYS.contains(&key.as_str()));
        let permissions = keys(&file.json["permissions"])
            .into_iter()
            .filter(|key| !["allow", "ask", "deny"].contains(&key.as_str()));
        unused.extend(permissions.map(|key| format!("permissions.{key}")));
        if !unused.is_empty() {
            self.unused.push(format!(
                "{}: og does not use {}",
                file.path.display(),
                text::one_line(&unused.join(", "), 400)
            ));
        }
        for key in ["permissions", "env", "hooks"]
            .into_iter()
            .filter(|key| !file.json[key].is_null() && !file.json[key].is_object())
        {
            self.warnings
                .push(format!("{}: `{key}` must be an object, so none of it holds", file.place_of(key)));
        }
    }
}
