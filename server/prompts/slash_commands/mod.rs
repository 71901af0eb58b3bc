//! Markdown files as commands: `/name arguments` stands for the file's text.

mod changes;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::{Captures, Regex};

use self::changes::changes;
use super::{MAX_GROUP_DEPTH, bases, entries, front_matter, read, warning};
use crate::config::Config;
use crate::protocol;
use crate::text;
use crate::workspace::Snapshot;

/// Other agents' folders. og's own comes after them, and so wins.
const FOLDERS: [&str; 2] = [".claude/commands", ".agents/commands"];
const BUILT_IN: [(&str, &str); 4] = [
    ("rebase", include_str!("rebase.md")),
    ("init", include_str!("init.md")),
    ("review", include_str!("review.md")),
    ("context", include_str!("context.md")),
];

pub struct Template {
    pub description: String,
    /// Its answer lists `path:line: message`, which editors show as diagnostics.
    pub gives_findings: bool,
    body: String,
}

#[derive(Default)]
pub struct SlashCommands {
    /// By lower-case name.
    pub templates: BTreeMap<String, Template>,
    pub warnings: Vec<String>,
    pub unused: Vec<String>,
}

impl SlashCommands {
    /// The project's replace the user's, which replace those that ship with og.
    pub fn find(config: &Config) -> Self {
        let mut commands = Self::default();
        commands
            .templates
            .extend(BUILT_IN.map(|(name, source)| (name.to_owned(), Template::parse(source).0)));
        let mut folders = Vec::new();
        for (base, fence) in bases(config).into_iter().rev() {
            folders.extend(FOLDERS.map(|name| (base.join(name), fence)));
            folders.push((
                if fence.is_some() { base.join(".og") } else { config.dirs.config.clone() }.join("commands"),
                fence,
            ));
        }
        for (folder, fence) in folders {
            for (name, file) in command_files(&folder, MAX_GROUP_DEPTH) {
                let file = &file;
                match read(file, fence, config) {
                    Ok(source) => {
                        let (template, problems) = Template::parse(&source.text);
                        commands.unused.extend(
                            unused_parts(&source.text)
                                .map(|parts| format!("{}: og does not use {parts}", file.display())),
                        );
                        commands.templates.insert(name, template);
                        commands.warnings.extend(source.warnings);
                        commands
                            .warnings
                            .extend(problems.iter().map(|(line, why)| warning(file, *line, why)));
                    }
                    Err(why) => {
                        commands.warnings.push(format!("the command {} is skipped: {why:#}", file.display()))
                    }
                }
            }
        }
        commands
    }

    pub fn invoked<'a>(&self, prompt: &'a str) -> Option<(&Template, &'a str)> {
        let (name, arguments) = protocol::slash_command(prompt)?;
        Some((self.templates.get(&name)?, arguments))
    }
}

/// What a command that was written for Claude Code has, and og's do not.
fn unused_parts(source: &str) -> Option<String> {
    let (fields, body) = front_matter::split(source);
    let mut parts: Vec<_> =
        ["allowed-tools", "model", "hooks"].into_iter().filter(|key| fields.get(key).is_some()).collect();
    parts.extend(body.contains("!`").then_some("the commands after `!`, which the model gets as text"));
    (!parts.is_empty()).then(|| text::list(parts))
}

/// Each with its name, which for `db/fix.md` is `db:fix`.
fn command_files(folder: &Path, depth: usize) -> Vec<(String, PathBuf)> {
    let plain = |name: Option<&OsStr>| {
        name.unwrap_or_default().to_string_lossy().trim().to_lowercase().replace(' ', "-")
    };
    let mut files = Vec::new();
    for path in entries(folder) {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")) {
            files.push((plain(path.file_stem()), path));
        } else if depth > 0 {
            let group = plain(path.file_name());
            files.extend(
                command_files(&path, depth - 1)
                    .into_iter()
                    .map(|(name, file)| (format!("{group}:{name}"), file)),
            );
        }
    }
    files
}

impl Template {
    /// Gives what is wrong with its header too, by line.
    fn parse(source: &str) -> (Self, Vec<(usize, String)>) {
        let (mut fields, body) = front_matter::split(source);
        let gives_findings = fields.flag("findings");
        let description = fields
            .get("description")
            .or_else(|| body.lines().find(|line| line.contains(char::is_alphanumeric)));
        let description = text::one_line(description.unwrap_or_default(), 80);
        (Self { description, gives_findings, body: body.trim().to_owned() }, fields.problems)
    }

    /// In one pass, so that an argument is never taken for a placeholder.
    pub fn expand(&self, arguments: &str, workspace: &Snapshot, diff_bytes: usize) -> Result<String> {
        let diff =
            self.body.contains("$DIFF").then(|| changes(arguments, workspace, diff_bytes)).transpose()?;
        let placeholder =
            Regex::new(r"\\?\$(ARGUMENTS|DIFF|[1-9](?:\.[0-9]+)?)\b").expect("the pattern is valid");
        let quoted_or_not = arguments
            .split('"')
            .enumerate()
            .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        let words: Vec<_> = quoted_or_not.collect();
        let expanded = placeholder.replace_all(&self.body, |found: &Captures| {
            match (&found[1], found[1].parse::<usize>()) {
                _ if found[0].starts_with('\\') => found[0][1..].to_owned(),
                // With no such argument, it is likelier a price, or the shell's or awk's own.
                (_, Ok(position)) => words.get(position - 1).copied().unwrap_or(&found[0]).to_owned(),
                ("DIFF", _) => diff.clone().unwrap_or_default(),
                ("ARGUMENTS", _) => arguments.to_owned(),
                _ => found[0].to_owned(),
            }
        });
        Ok(expanded.into_owned())
    }
}
