//! Allow and deny rules, matched on each command of a parsed script.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::parse::{parse, rough_commands};
use crate::config::{Config, dirs};

/// Tasks that a rule may cover whatever their arguments. Anything else is saved word for word.
const WIDENED: [&str; 20] = [
    "cargo test",
    "cargo build",
    "cargo check",
    "cargo clippy",
    "cargo fmt",
    "cargo doc",
    "cargo nextest",
    "go test",
    "go build",
    "go vet",
    "npm test",
    "pnpm test",
    "yarn test",
    "pytest",
    "git status",
    "git blame",
    "ls",
    "pwd",
    "wc",
    "echo",
];

/// Starts a rule that lets a command use the network.
const NETWORK: &str = "network:";

/// Programs that run their arguments, behind which a denied command must not hide.
pub(super) const WRAPPERS: [&str; 13] = [
    "env", "sudo", "command", "exec", "nice", "nohup", "time", "timeout", "xargs", "sh", "bash", "eval",
    "find",
];

/// How far into a command a deny rule looks for its start.
const MAX_LEADING_WORDS: usize = 32;

#[derive(Debug, PartialEq)]
pub enum RuleMatch {
    Allow,
    /// With the rules that would allow it from now on, if there are safe ones.
    Ask(Vec<String>),
    /// Like `Ask`, but `approve = "all"` does not cover it.
    AlwaysAsk(Vec<String>),
    Deny(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u32,
    allow: Vec<String>,
}

pub struct Rules {
    allow: Vec<String>,
    deny: Vec<String>,
    /// This project's answers of "always".
    file: PathBuf,
}

impl Rules {
    pub fn load(config: &Config) -> Self {
        let file = config.dirs.project_state(&config.root).join("allowed.json");
        let allow = [config.allow.clone(), read_saved(&file).unwrap_or_default()].concat();
        Self { allow, deny: config.deny.clone(), file }
    }

    /// Adds to this project's saved rules.
    pub fn save(&self, rules: &[String]) -> Result<()> {
        let cannot_save = || format!("cannot save the rule to {}", self.file.display());
        let _lock = lock_saved(&self.file).with_context(cannot_save)?;
        let saved = Saved { version: 1, allow: [&read_saved(&self.file)?, rules].concat() };
        dirs::write_private(&self.file, &serde_json::to_vec_pretty(&saved)?).with_context(cannot_save)
    }

    /// For another program's tool, which `tool:NAME`, `tool:START*`, `NAME` and `NAME *` all name.
    pub fn judge_tool(&self, name: &str) -> RuleMatch {
        let names = |rule: &&String| {
            let start = rule.trim().strip_prefix("tool:").and_then(|pattern| pattern.strip_suffix('*'));
            start.is_some_and(|start| name.starts_with(start))
                || rule.trim().trim_start_matches("tool:").trim_end_matches(" *") == name
        };
        match (self.deny.iter().find(names), self.allow.iter().find(names)) {
            (Some(rule), _) => RuleMatch::Deny(rule.clone()),
            (None, Some(_)) => RuleMatch::Allow,
            (None, None) => RuleMatch::Ask(vec![format!("tool:{name}")]),
        }
    }

    /// For a `HOST` or `HOST:PORT`, which `fetch:HOST` and `fetch:*.DOMAIN` name. A private one must
    /// be named in full.
    #[cfg(feature = "web")]
    pub fn judge_host(&self, authority: &str, is_private: bool) -> RuleMatch {
        let has_port = |(_, port): &(&str, &str)| port.parse::<u16>().is_ok();
        let host = authority.rsplit_once(':').filter(has_port).map_or(authority, |(host, _)| host);
        let names = |rule: &str, wildcards: bool| {
            let rule = rule.trim().to_lowercase();
            let pattern = rule.strip_prefix("fetch").and_then(|rest| rest.strip_prefix([':', ' ']));
            let is_it = |pattern: &str, name: &str| match pattern.strip_prefix('*') {
                Some(end) => wildcards && name.ends_with(end),
                None => name == pattern,
            };
            pattern.is_some_and(|pattern| {
                [authority, host.trim_end_matches('.')].iter().any(|name| is_it(pattern.trim(), name))
            })
        };
        let suggested = vec![format!("fetch:{authority}")];
        match self.deny.iter().find(|rule| names(rule, true)) {
            Some(rule) => RuleMatch::Deny(rule.clone()),
            None if self.allow.iter().any(|rule| names(rule, !is_private)) => RuleMatch::Allow,
            None if is_private => RuleMatch::AlwaysAsk(suggested),
            None => RuleMatch::Ask(suggested),
        }
    }

    pub fn judge(&self, source: &str) -> RuleMatch {
        judge(source, &self.allow, &self.deny)
    }

    /// For a command that asks for the network, which only `network:COMMAND` allows.
    pub fn judge_network(&self, source: &str) -> RuleMatch {
        let of_network = |rules: &[String]| -> Vec<String> {
            rules.iter().filter_map(|rule| rule.trim().strip_prefix(NETWORK)).map(String::from).collect()
        };
        match judge(source, &of_network(&self.allow), &of_network(&self.deny)) {
            RuleMatch::Allow => RuleMatch::Allow,
            RuleMatch::Deny(rule) => RuleMatch::Deny(format!("{NETWORK}{rule}")),
            RuleMatch::Ask(rules) | RuleMatch::AlwaysAsk(rules) => {
                RuleMatch::AlwaysAsk(rules.iter().map(|rule| format!("{NETWORK}{rule}")).collect())
            }
        }
    }
}

fn judge(source: &str, allow: &[String], deny: &[String]) -> RuleMatch {
    let script = parse(source);
    let rough = if script.is_plain || deny.is_empty() { Vec::new() } else { rough_commands(source) };
    let denies = |rule: &&String| {
        let pattern = pattern(rule);
        script.commands.iter().chain(&rough).any(|words| is_denied(&pattern, words))
    };
    if let Some(rule) = deny.iter().find(denies) {
        return RuleMatch::Deny(rule.clone());
    }
    if !script.is_plain || script.commands.is_empty() {
        return RuleMatch::Ask(Vec::new());
    }
    let unruled = script.commands.iter().filter(|words| !allow.iter().any(|rule| matches(rule, words)));
    match unruled.map(|words| narrowest_rule(words)).collect::<Option<Vec<_>>>() {
        Some(rules) if rules.is_empty() => RuleMatch::Allow,
        rules => RuleMatch::Ask(rules.unwrap_or_default()),
    }
}

/// Keeps other processes from saving until the result is dropped. The lock is on a file of its own,
/// because each save replaces `file`.
fn lock_saved(file: &Path) -> io::Result<File> {
    let path = file.with_extension("lock");
    let lock = dirs::private_file(&path)?.write(true).open(&path)?;
    // A file system without locks still gets its rule.
    if let Err(error) = lock.lock() {
        log::info!("cannot lock {}: {error}", path.display());
    }
    Ok(lock)
}

fn read_saved(file: &Path) -> Result<Vec<String>> {
    let Ok(bytes) = std::fs::read(file) else { return Ok(Vec::new()) };
    let saved: Saved = serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is damaged; mend or delete it", file.display()))?;
    ensure!(saved.version == 1, "{} was saved by a newer og", file.display());
    Ok(saved.allow)
}

/// A rule is words. A last word of `*` stands for any more, or none; in any other word, a final
/// `*` stands for the rest of that word.
fn pattern(rule: &str) -> Vec<String> {
    parse(rule).commands.into_iter().next().unwrap_or_default()
}

fn matches(rule: &str, words: &[String]) -> bool {
    fits(&pattern(rule), words)
}

fn fits(pattern: &[String], words: &[String]) -> bool {
    let (pattern, is_open) = match pattern.split_last() {
        Some((last, rest)) if last == "*" => (rest, true),
        _ => (pattern, false),
    };
    let is_alike = |(expected, word): (&String, &String)| {
        expected.strip_suffix('*').map_or(word == expected, |start| word.starts_with(start))
    };
    (words.len() == pattern.len() || (is_open && words.len() > pattern.len()))
        && pattern.iter().zip(words).all(is_alike)
}

fn is_denied(pattern: &[String], words: &[String]) -> bool {
    let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    let matches_from = |words: &[String]| {
        let Some((first, rest)) = words.split_first() else { return false };
        // Options and their values may come before a subcommand, as in `git -C . push`.
        let is_option =
            |at: &usize| rest[at.saturating_sub(1)..=*at].iter().any(|word| word.starts_with('-'));
        let options = (0..rest.len().min(MAX_LEADING_WORDS)).take_while(is_option).count();
        fits(pattern, words)
            || (0..=options).any(|skipped| fits(pattern, &[&[program(first)], &rest[skipped..]].concat()))
    };
    if !words.first().is_some_and(|first| WRAPPERS.contains(&program(first).as_str())) {
        return matches_from(words);
    }
    let inner = words.iter().filter(|word| word.contains(' ')).flat_map(|script| parse(script).commands);
    (0..words.len().min(MAX_LEADING_WORDS)).any(|start| matches_from(&words[start..]))
        || inner.into_iter().any(|words| is_denied(pattern, &words))
}

/// `None` for a command with a glob, whose meaning changes with the files that are there.
fn narrowest_rule(words: &[String]) -> Option<String> {
    if let Some(rule) = WIDENED.iter().map(|task| format!("{task} *")).find(|rule| matches(rule, words)) {
        return Some(rule);
    }
    if words.iter().any(|word| word.contains(['*', '?', '[', '\''])) {
        return None;
    }
    let is_simple =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@".contains(c));
    let spell = |may_be_bare: bool| {
        let spelled = words
            .iter()
            .map(|word| if may_be_bare && is_simple(word) { word.clone() } else { format!("'{word}'") });
        spelled.collect::<Vec<_>>().join(" ")
    };
    // A bare word such as `a=b` can be read back as syntax, which would make it another rule.
    [true, false].into_iter().map(spell).find(|rule| pattern(rule) == words)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each save opens the lock anew, so threads contend for it just as processes do.
    #[test]
    fn rules_saved_at_the_same_time_are_all_kept() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("allowed.json");
        let rules = &Rules { allow: Vec::new(), deny: Vec::new(), file };
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for number in 0..25 {
                        rules.save(&[format!("echo {writer} {number}")]).unwrap();
                    }
                });
            }
        });
        assert_eq!(read_saved(&rules.file).unwrap().len(), 8 * 25);
    }

    #[test]
    fn an_offered_rule_reads_back_as_its_command() {
        for command in ["'a@'", "'a=b' c", "'if' a"] {
            let words = pattern(command);
            assert_eq!(pattern(&narrowest_rule(&words).unwrap()), words);
        }
    }
}
