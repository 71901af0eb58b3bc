//! Commands that run at certain points of a turn, as Claude Code's settings and `[hooks]` give them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::hook_trust::Offer;
use super::{Config, PathRule};
use crate::text;

/// A guard holds up each call, so one that hangs must be noticed soon.
const GUARD_TIMEOUT: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HookEvent {
    PreToolUse,
    PostToolUse,
    UserPromptSubmit,
    SessionStart,
    Stop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hook {
    pub event: HookEvent,
    matcher: String,
    /// A permission rule that the call must fit.
    pub condition: Option<String>,
    pub command: String,
    pub timeout: Duration,
    /// Its answer counts for nothing.
    pub is_async: bool,
    /// What it gets as `CLAUDE_PROJECT_DIR`.
    pub folder: PathBuf,
    /// It or its script has changed since the user trusted it, so it must not run.
    pub has_lapsed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hooks {
    pub all: Vec<Hook>,
    /// What the project's files and Claude Code's home folder hold, trusted or not.
    pub of_project: Offer,
    pub of_user: Offer,
}

impl Hooks {
    pub fn has(&self, event: HookEvent) -> bool {
        self.all.iter().any(|hook| hook.event == event)
    }
}

impl HookEvent {
    const ALL: [Self; 5] =
        [Self::PreToolUse, Self::PostToolUse, Self::UserPromptSubmit, Self::SessionStart, Self::Stop];

    /// Whether something goes ahead only if the hook lets it.
    pub fn is_guard(self) -> bool {
        matches!(self, Self::PreToolUse | Self::UserPromptSubmit)
    }

    /// Whether the hook must see the model's edits.
    pub fn follows_edits(self) -> bool {
        matches!(self, Self::PostToolUse | Self::Stop)
    }
}

impl Hook {
    /// Reads one event's list. A group may also be a command alone, or hold one itself.
    pub(super) fn read_all(
        event: &str,
        groups: &Value,
        origin: &str,
        base: &Path,
        config: &mut Config,
    ) -> Vec<Self> {
        let items = |list: &Value| list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]);
        let Some(event) =
            HookEvent::ALL.into_iter().find(|known| format!("{known:?}").eq_ignore_ascii_case(event))
        else {
            config.unused.push(format!("{origin}: hooks for {} are not run", text::one_line(event, 60)));
            return Vec::new();
        };
        let folder =
            if config.root.starts_with(base) && base != config.dirs.home { base } else { &config.root }
                .to_owned();
        let mut hooks = Vec::new();
        for group in items(groups) {
            let matcher = group["matcher"].as_str().unwrap_or_default().trim();
            if matcher != "*" && Regex::new(matcher).is_err() {
                config.warnings.push(format!(
                    "{origin}: og cannot read the matcher `{matcher}`, so its hooks run for every tool"
                ));
            }
            for entry in items(group.get("hooks").unwrap_or(&group)) {
                let kind = entry["type"].as_str().unwrap_or("command");
                let Some(command) = command_of(&entry).filter(|_| kind == "command") else {
                    let why = if kind == "command" {
                        "has no command".to_owned()
                    } else {
                        format!("is of type {kind}")
                    };
                    let notes = if event.is_guard() { &mut config.warnings } else { &mut config.unused };
                    notes.push(format!("{origin}: a {event:?} hook is not run, since it {why}"));
                    continue;
                };
                let usual = if event.is_guard() { GUARD_TIMEOUT } else { TIMEOUT };
                let timeout = entry["timeout"].as_f64().filter(|seconds| (0.001..1e6).contains(seconds));
                hooks.push(Self {
                    event,
                    matcher: matcher.to_owned(),
                    condition: entry["if"].as_str().map(String::from),
                    command,
                    timeout: timeout.map_or(usual, Duration::from_secs_f64),
                    is_async: entry["async"] == true,
                    folder: folder.clone(),
                    has_lapsed: false,
                });
            }
        }
        hooks
    }

    /// `names` are those that the tool, or the cause of a start, goes by. With none, every hook matches.
    pub fn matches(&self, names: &[&str]) -> bool {
        if names.is_empty() || ["", "*"].contains(&self.matcher.as_str()) {
            return true;
        }
        if self.matcher.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c)) {
            return self
                .matcher
                .split(['|', ','])
                .any(|listed| names.iter().any(|name| name.eq_ignore_ascii_case(listed.trim())));
        }
        Regex::new(&self.matcher).ok().is_none_or(|matcher| names.iter().any(|name| matcher.is_match(name)))
    }

    pub fn describe(&self) -> String {
        let about: String = [Some(&self.matcher), self.condition.as_ref()]
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .map(|part| format!(" {part}"))
            .collect();
        format!(
            "hook {:?}{about}{}: {}",
            self.event,
            if self.is_async { " (async)" } else { "" },
            self.command
        )
    }
}

fn command_of(entry: &Value) -> Option<String> {
    let command =
        entry.as_str().or(entry["command"].as_str()).map(str::trim).filter(|command| !command.is_empty())?;
    let Some(arguments) = entry["args"].as_array() else { return Some(command.to_owned()) };
    let quote = |word: &str| {
        format!("'{}'", word.replace('\'', r"'\''"))
            .replace("${CLAUDE_PROJECT_DIR}", r#"'"$CLAUDE_PROJECT_DIR"'"#)
    };
    let words: Vec<_> =
        [command].into_iter().chain(arguments.iter().filter_map(Value::as_str)).map(quote).collect();
    Some(words.join(" "))
}

impl Config {
    /// A guard that was trusted and has changed stays, so that its calls ask instead of going ahead.
    pub(super) fn add_hooks(&mut self, offer: &Offer) {
        if offer.is_trusted() {
            self.hooks.all.extend(offer.hooks.iter().cloned());
            self.guard_scripts(offer.scripts.clone());
        } else if offer.has_lapsed() {
            let guards = offer.hooks.iter().filter(|hook| hook.event.is_guard());
            self.hooks.all.extend(guards.map(|hook| Hook { has_lapsed: true, ..hook.clone() }));
        }
    }

    pub(super) fn guard_scripts(&mut self, scripts: Vec<PathBuf>) {
        self.paths.protected.extend(scripts.iter().map(|script| PathRule::whole(script)));
        self.sandbox.readable.extend(scripts.into_iter().filter(|script| !script.starts_with(&self.root)));
    }
}
