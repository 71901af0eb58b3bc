//! Allow and deny rules, matched on each command of a parsed script.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::parse::{Command, parse, rough_commands};
use super::pattern::{Pattern, matches_wildcard};
use crate::config::{Config, Dirs, PathRule, PathRules, dirs};
use crate::text;
use crate::workspace::real_path;

/// Tasks that test or build, and change no source. A rule may cover them whatever their arguments.
const USUAL_TASKS: &str = "cargo test, cargo build, cargo check, cargo doc, cargo nextest, go test, go build, go vet, \
    npm test, npm run test, npm run build, pnpm test, yarn test, bun test, npx jest, npx vitest, npx tsc, node --test, \
    pytest, python -m pytest, python3 -m pytest, python -m unittest, python3 -m unittest, uv run pytest, poetry run pytest, \
    mypy, tox, make test, make check, ctest, mvn test, gradle test, gradlew test, dotnet test, rspec";
/// A rule may cover these too. Anything else is saved word for word.
const OTHER_WIDENED: &str = "cargo clippy, cargo fmt, ruff check, ruff format, git status, git blame, git add, git commit, \
    ls, pwd, wc, echo, npm install, npm ci, pnpm add, pnpm install, yarn add, bun add, pip install, uv add, uv sync, \
    poetry add, cargo add, go get";

/// Starts a rule that lets a command use the network.
const NETWORK: &str = "network:";
/// Starts a rule about a folder outside the project.
const READ: &str = "read:";

#[derive(Debug, PartialEq)]
pub enum RuleMatch {
    Allow,
    /// With the rules that would allow it from now on, if there are safe ones.
    Ask(Vec<String>),
    /// Like `Ask`, but `approve = "all"` does not cover it.
    AlwaysAsk(Vec<String>),
    /// This rule wants a question each time.
    AskedFor(String),
    Deny(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u32,
    allow: Vec<String>,
}

#[derive(Default)]
pub struct Rules {
    allow: Vec<String>,
    deny: Vec<String>,
    ask: Vec<String>,
    paths: PathRules,
    root: PathBuf,
    /// This project's answers of "always".
    file: PathBuf,
    dirs: Dirs,
}

impl Rules {
    pub fn load(config: &Config) -> Self {
        let file = config.dirs.project_state(&config.root).join("allowed.json");
        let allow = [config.allow.clone(), read_saved(&file).unwrap_or_default()].concat();
        let Config { deny, ask, paths, root, dirs, .. } = config;
        Self {
            allow,
            deny: deny.clone(),
            ask: ask.clone(),
            paths: paths.clone(),
            root: root.clone(),
            file,
            dirs: dirs.clone(),
        }
    }

    /// A warning for each rule in the config that does not do what it looks like.
    pub fn problems(config: &Config) -> Vec<String> {
        let mut problems = Vec::new();
        for (list, rules) in [("allow", &config.allow), ("ask", &config.ask), ("deny", &config.deny)] {
            for rule in rules {
                if let Err(why) = check(rule) {
                    problems.push(format!(
                        "the {list} rule `{}` cannot be used as it is written: {why}",
                        text::one_line(rule, 200)
                    ));
                }
            }
        }
        problems
    }

    /// Its deny rules are the ask rules of these, so that it denies what must be asked about.
    pub fn asking(&self) -> Self {
        let paths = PathRules { unreadable: self.paths.asked_to_read.clone(), ..PathRules::default() };
        Self {
            deny: self.ask.clone(),
            paths,
            root: self.root.clone(),
            dirs: self.dirs.clone(),
            ..Self::default()
        }
    }

    /// Adds to this project's saved rules.
    pub fn save(&self, rules: &[String]) -> Result<()> {
        let cannot_save = || format!("cannot save the rule to {}", self.file.display());
        let _lock = lock_saved(&self.file).with_context(cannot_save)?;
        let saved = Saved { version: 1, allow: [&read_saved(&self.file)?, rules].concat() };
        dirs::write_private(&self.file, &serde_json::to_vec_pretty(&saved)?).with_context(cannot_save)
    }

    /// For another program's tool, which `tool:NAME`, `tool:PART*`, `NAME` and `NAME *` all name.
    pub fn judge_tool(&self, name: &str) -> RuleMatch {
        let names = |rule: &&String| {
            let rule = rule.trim();
            let pattern = rule.trim_start_matches("tool:").trim_end_matches(" *").trim();
            // A bare `*` is about commands.
            pattern == name
                || ((rule.starts_with("tool:") || rule.starts_with("mcp__"))
                    && matches_wildcard(pattern, name))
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
            let is_it =
                |pattern: &str, name: &str| name == pattern || (wildcards && matches_wildcard(pattern, name));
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

    /// For a real path outside the project, which `read:FOLDER` names for all below that folder.
    pub fn judge_read(&self, place: &Path) -> RuleMatch {
        if let Some(rule) = PathRules::first_covering(&self.paths.unreadable, place) {
            return RuleMatch::Deny(rule.source.clone());
        }
        let folder = |rule: &str| Some(real_path(&self.dirs.expand(rule.trim().strip_prefix(READ)?.trim())));
        let covers = |rule: &&String| folder(rule).is_some_and(|folder| place.starts_with(folder));
        // A leave for `place` would cover a denied folder below it too.
        let is_inside = |rule: &&String| folder(rule).is_some_and(|folder| folder.starts_with(place));
        match self.deny.iter().find(|rule| covers(rule) || is_inside(rule)) {
            Some(rule) => RuleMatch::Deny(rule.clone()),
            None if self.allow.iter().any(|rule| covers(&rule)) => RuleMatch::Allow,
            None => RuleMatch::Ask(vec![format!("{READ}{}", place.display())]),
        }
    }

    pub fn judge(&self, source: &str) -> RuleMatch {
        judge(source, &self.allow, &self.deny)
    }

    /// The rule against reading a file that the script names, for where nothing can hide that file.
    pub fn forbidden_path(&self, source: &str) -> Option<&PathRule> {
        let words =
            if self.paths.unreadable.is_empty() { Vec::new() } else { rough_commands(source).concat() };
        let mut paths =
            words.iter().map(|word| self.root.join(self.dirs.expand(word))).filter(|path| path.exists());
        paths.find_map(|path| PathRules::first_covering(&self.paths.unreadable, &path))
    }

    /// For a command that asks for the network, which only `network:COMMAND` allows.
    pub fn judge_network(&self, source: &str) -> RuleMatch {
        let of_network = |rules: &[String]| -> Vec<String> {
            rules.iter().filter_map(|rule| rule.trim().strip_prefix(NETWORK)).map(String::from).collect()
        };
        match judge(source, &of_network(&self.allow), &of_network(&self.deny)) {
            RuleMatch::Allow => RuleMatch::Allow,
            RuleMatch::Deny(rule) => RuleMatch::Deny(format!("{NETWORK}{rule}")),
            asked @ RuleMatch::AskedFor(_) => asked,
            RuleMatch::Ask(rules) | RuleMatch::AlwaysAsk(rules) => {
                RuleMatch::AlwaysAsk(rules.iter().map(|rule| format!("{NETWORK}{rule}")).collect())
            }
        }
    }
}

fn check(rule: &str) -> Result<(), &'static str> {
    let rule = rule.trim();
    let rule = rule.strip_prefix(NETWORK).unwrap_or(rule);
    if let Some(host) = rule.strip_prefix("fetch:") {
        return if host.contains('/') { Err("name a host alone, as in `fetch:docs.rs`") } else { Ok(()) };
    }
    if let Some(folder) = rule.strip_prefix(READ).map(str::trim) {
        let is_plain = (Path::new(folder).is_absolute() || folder.starts_with('~')) && !folder.contains('*');
        return if is_plain { Ok(()) } else { Err("name a folder in full, as in `read:~/notes`") };
    }
    Pattern::to_allow(rule)?;
    let outside_quotes: String = rule.split(['\'', '"']).step_by(2).collect();
    if outside_quotes.contains(['?', '[', '^']) || outside_quotes.ends_with(" .*") {
        return Err("`*` is the only wildcard. Put any other sign in quotes");
    }
    Ok(())
}

fn judge(source: &str, allow: &[String], deny: &[String]) -> RuleMatch {
    let script = parse(source);
    let rough = if script.is_plain || deny.is_empty() { Vec::new() } else { rough_commands(source) };
    let denies = |rule: &&String| {
        let pattern = Pattern::to_deny(rule);
        // In other agents' rules, a `*` may stand for several words.
        if !pattern.sets_variables()
            && script.commands.iter().any(|words| matches_wildcard(rule.trim(), &words.join(" ")))
        {
            return true;
        }
        match &script.literal_commands {
            Some(commands) if pattern.sets_variables() => {
                commands.iter().any(|command| pattern.denies(&command.words))
            }
            // Its variables cannot be told, so the command alone decides.
            None if pattern.sets_variables() => {
                let pattern = pattern.without_variables();
                script.commands.iter().chain(&rough).any(|words| pattern.denies(words))
            }
            _ => script.commands.iter().chain(&rough).any(|words| pattern.denies(words)),
        }
    };
    if let Some(rule) = deny.iter().find(denies) {
        return RuleMatch::Deny(rule.clone());
    }
    let Some(commands) = script.literal_commands.filter(|commands| !commands.is_empty()) else {
        return RuleMatch::Ask(Vec::new());
    };
    let unruled = commands.iter().filter(|command| !allow.iter().any(|rule| allows(rule, command)));
    match unruled.map(|command| narrowest_rule(command, source)).collect::<Option<Vec<_>>>() {
        Some(rules) if rules.is_empty() => RuleMatch::Allow,
        rules => RuleMatch::Ask(rules.unwrap_or_default()),
    }
}

/// Whether a rule covers any command of the script.
pub fn covers(rule: String, source: &str) -> bool {
    matches!(judge(source, &[], &[rule]), RuleMatch::Deny(_))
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

fn allows(rule: &str, command: &Command) -> bool {
    Pattern::to_allow(rule).is_ok_and(|pattern| pattern.allows(command))
}

pub(super) fn is_usual_task(words: &[String]) -> bool {
    task_in(USUAL_TASKS, words).is_some()
}

/// The first words, if they name one of these tasks. The program may have a folder before it.
fn task_in<'a>(tasks: &str, words: &'a [String]) -> Option<&'a [String]> {
    tasks.split(", ").find_map(|task| {
        let start = words.get(..task.split(' ').count())?;
        let (program, rest) = start.split_first()?;
        let names = program.rsplit('/').take(1).chain(rest.iter().map(String::as_str));
        names.eq(task.split(' ')).then_some(start)
    })
}

/// `None` for a command with a glob, whose meaning changes with the files that are there.
fn narrowest_rule(command: &Command, source: &str) -> Option<String> {
    let words = &command.words;
    let task = task_in(USUAL_TASKS, words).or(task_in(OTHER_WIDENED, words));
    if let Some(rule) = task.map(|task| format!("{} *", task.join(" "))).filter(|rule| allows(rule, command))
    {
        return Some(rule);
    }
    let is_quoted =
        |word: &str| ['"', '\''].iter().any(|quote| source.contains(&format!("{quote}{word}{quote}")));
    if words.iter().any(|word| word.contains(['*', '\'']) || (word.contains(['?', '[']) && !is_quoted(word)))
    {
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
    [true, false].into_iter().map(spell).find(|rule| allows(rule, command))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each save opens the lock anew, so threads contend for it just as processes do.
    #[test]
    fn rules_saved_at_the_same_time_are_all_kept() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("allowed.json");
        let rules = &Rules { file, ..Rules::default() };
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
        for source in ["'a@'", "'a=b' c", "a=b c", "'if' a"] {
            let RuleMatch::Ask(offered) = judge(source, &[], &[]) else { panic!("{source}") };
            assert_eq!(judge(source, &offered, &[]), RuleMatch::Allow, "{source}");
        }
        assert_ne!(judge("a=b c", &["'a=b' c".into()], &[]), RuleMatch::Allow);
    }
}
