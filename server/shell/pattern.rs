//! What one rule for a command covers.

use super::parse::{Command, parse};

/// Programs that run their arguments, behind which a denied command must not hide.
pub const WRAPPERS: [&str; 13] = [
    "env", "sudo", "command", "exec", "nice", "nohup", "time", "timeout", "xargs", "sh", "bash", "eval",
    "find",
];
/// Programs whose first words name a task, and not a file.
const TASK_RUNNERS: [&str; 16] = [
    "git", "gh", "cargo", "go", "npm", "pnpm", "yarn", "bun", "make", "just", "uv", "pip", "docker",
    "dotnet", "mvn", "gradle",
];
/// How far into a command a deny rule looks for its start.
const MAX_LEADING_WORDS: usize = 32;

/// A rule is words, in which `*` stands for any characters. A last word of `*` stands for any more words.
pub struct Pattern {
    command: Command,
    /// Any words may follow.
    is_open: bool,
}

impl Pattern {
    /// The error says why the rule can allow nothing.
    pub fn to_allow(rule: &str) -> Result<Self, &'static str> {
        let Some([command]) =
            parse(rule).literal_commands.and_then(|commands| <[_; 1]>::try_from(commands).ok())
        else {
            return Err(if rule.trim_start().starts_with("Bash(") {
                "write the command alone, as in `git push *`"
            } else {
                "a rule is one command's words, with no operator, variable, bracket or redirection"
            });
        };
        // `git status*` reads as "and whatever follows", but `rm tmp*` as some files.
        let words = &command.words[command.assignments..];
        let is_task = words.len() == 1
            || (TASK_RUNNERS.contains(&words[0].as_str())
                && words.len() <= 2 + usize::from(words[1] == "run")
                && !words.concat().contains(['/', '.']));
        Ok(Self::new(command, is_task))
    }

    /// What can be made of a rule that cannot be used whole: its first command.
    pub fn to_deny(rule: &str) -> Self {
        let script = parse(rule);
        let command = match script.literal_commands.and_then(|commands| commands.into_iter().next()) {
            Some(command) => command,
            None => Command { words: script.commands.into_iter().next().unwrap_or_default(), assignments: 0 },
        };
        Self::new(command, true)
    }

    fn new(mut command: Command, opens_on_any_star: bool) -> Self {
        let mut is_open = command.words.pop_if(|last| last == "*").is_some();
        is_open |= opens_on_any_star && command.words.last().is_some_and(|last| last.ends_with('*'));
        Self { command, is_open }
    }

    pub fn allows(&self, command: &Command) -> bool {
        // A `*` must not lead out of the folder that the rule names.
        let goes_up = |word: &str| word.split('/').any(|name| name == "..");
        let mut pairs = self.command.words.iter().zip(&command.words);
        let is_any = self.command.words.is_empty();
        (self.command.assignments == command.assignments || is_any)
            && self.fits(&command.words)
            && pairs.all(|(expected, word)| expected == word || !goes_up(word))
    }

    pub fn denies(&self, words: &[String]) -> bool {
        let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        let matches_from = |words: &[String]| {
            let Some((first, rest)) = words.split_first() else { return false };
            // Options and their values may come before a subcommand, as in `git -C . push`.
            let is_option =
                |at: &usize| rest[at.saturating_sub(1)..=*at].iter().any(|word| word.starts_with('-'));
            let options = (0..rest.len().min(MAX_LEADING_WORDS)).take_while(is_option).count();
            self.fits(words)
                || (0..=options).any(|skipped| self.fits(&[&[program(first)], &rest[skipped..]].concat()))
        };
        if !words
            .first()
            .is_some_and(|first| first.contains('=') || WRAPPERS.contains(&program(first).as_str()))
        {
            return matches_from(words);
        }
        let inner = words.iter().filter(|word| word.contains(' ')).flat_map(|script| parse(script).commands);
        (0..words.len().min(MAX_LEADING_WORDS)).any(|start| matches_from(&words[start..]))
            || inner.into_iter().any(|words| self.denies(&words))
    }

    pub fn sets_variables(&self) -> bool {
        self.command.assignments > 0
    }

    pub fn without_variables(mut self) -> Self {
        self.command.words.drain(..std::mem::take(&mut self.command.assignments));
        self
    }

    fn fits(&self, words: &[String]) -> bool {
        let expected = &self.command.words;
        // Other agents write `git push:*` for `git push *`.
        let is_alike = |(expected, word): (&String, &String)| {
            matches_wildcard(expected, word) || (self.is_open && expected.strip_suffix(":*") == Some(word))
        };
        (words.len() == expected.len() || (self.is_open && words.len() > expected.len()))
            && expected.iter().zip(words).all(is_alike)
    }
}

/// Each `*` stands for any characters, or none.
pub fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut text) = text.strip_prefix(start).and_then(|text| text.strip_suffix(end)) else {
        return false;
    };
    for part in middle.split('*') {
        let Some((_, after)) = text.split_once(part) else { return false };
        text = after;
    }
    true
}
