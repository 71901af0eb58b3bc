//! `AGENTS.md` and its kin.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{bases, entry, front_matter, markdown_files, read, repository, warning};
use crate::config::{Config, PathRule, claude};
use crate::text;
use crate::workspace::{Workspace, real_path};

pub const MAX_BYTES: usize = 32 << 10;
const MAX_IMPORT_DEPTH: usize = 4;
/// Only these are imported, so that a mention cannot pull in a file of settings.
const PROSE: [&str; 6] = ["md", "markdown", "mdx", "mdc", "txt", "rst"];

#[derive(Default)]
pub struct Instructions {
    /// The most general first.
    files: Vec<(PathBuf, String)>,
    loaded: HashSet<PathBuf>,
    pub warnings: Vec<String>,
}

pub fn heading(path: &Path, root: &Path) -> String {
    format!("# Instructions from {}\n", path.strip_prefix(root).unwrap_or(path).display())
}

/// The instruction files of one folder in the project.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    file_in(folder).into_iter().chain(entry(folder, "CLAUDE.local.md")).collect()
}

pub fn has_rules(config: &Config) -> bool {
    let in_project = bases(config).into_iter().map(|(base, _)| base.join(".claude"));
    in_project.chain([claude::home_folder(config)]).any(|folder| folder.join("rules").is_dir())
}

/// The files in `.claude/rules` that hold only for some paths, and for one of these.
pub fn rules_for(paths: &[PathBuf], config: &Config) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for (base, fence) in bases(config) {
        let (folder, base) = if fence.is_some() {
            (base.join(".claude"), base)
        } else {
            (claude::home_folder(config), config.root.as_path())
        };
        for rule in markdown_files(&folder.join("rules")) {
            let globs = scope_of(&rule, fence, config);
            let mut scopes = globs.iter().filter_map(|glob| PathRule::new(glob, base, glob));
            if scopes.any(|scope| paths.iter().any(|path| scope.covers(path))) {
                found.push(rule);
            }
        }
    }
    found
}

/// The globs in a rule's header.
fn scope_of(rule: &Path, fence: Option<&Path>, config: &Config) -> Vec<String> {
    let Ok(file) = read(rule, fence, config) else { return Vec::new() };
    let mut globs: Vec<String> = Vec::new();
    for item in front_matter::split(&file.text).0.list("paths") {
        // A comma between braces does not end a glob.
        match globs.last_mut().filter(|last| last.matches('{').count() > last.matches('}').count()) {
            Some(open) => *open += &format!(",{item}"),
            None => globs.push(item),
        }
    }
    globs
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    entry(folder, "AGENTS.md").or_else(|| entry(folder, "CLAUDE.md"))
}

impl Instructions {
    /// The user's, then the project's from the repository's root down to the working directory.
    pub fn for_conversation(config: &Config, workspace: &Workspace) -> Result<Self> {
        let mut found = Self::default();
        found.load_claude_folder(&claude::home_folder(config), None, config, workspace);
        if let Some(file) = file_in(&config.dirs.config) {
            found.load(&file, None, 0, config, workspace);
        }
        if let Some(path) = config.instruction_file.as_ref().map(|path| config.root.join(path)) {
            let file = read(&path, None, config)
                .with_context(|| format!("cannot read the `instruction_file` {}", path.display()))?;
            found.loaded.insert(real_path(&path));
            found.warnings.extend(file.warnings);
            found.files.push((path, file.text));
        }
        let top = repository(&config.root);
        let folders: Vec<_> = config.root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        for folder in folders.into_iter().rev() {
            found.load_claude_folder(&folder.join(".claude"), Some(top), config, workspace);
            for file in files_in(folder) {
                found.load(&file, Some(top), 0, config, workspace);
            }
        }
        Ok(found)
    }

    /// Its `CLAUDE.md`, and the rules that hold for all files.
    fn load_claude_folder(
        &mut self,
        folder: &Path,
        fence: Option<&Path>,
        config: &Config,
        workspace: &Workspace,
    ) {
        let mut rules = markdown_files(&folder.join("rules"));
        rules.retain(|rule| scope_of(rule, fence, config).is_empty());
        for file in entry(folder, "CLAUDE.md").into_iter().chain(rules) {
            self.load(&file, fence, 0, config, workspace);
        }
    }

    pub fn of_file(path: &Path, config: &Config, workspace: &Workspace) -> Self {
        let mut found = Self::default();
        let fence = Some(repository(&config.root)).filter(|_| !path.starts_with(claude::home_folder(config)));
        found.load(path, fence, 0, config, workspace);
        found
    }

    fn load(
        &mut self,
        path: &Path,
        fence: Option<&Path>,
        depth: usize,
        config: &Config,
        workspace: &Workspace,
    ) {
        if !self.loaded.insert(real_path(path)) {
            return;
        }
        let file = match read(path, fence, config) {
            Ok(file) => file,
            Err(why) => return self.warnings.push(format!("{} is skipped: {why:#}", path.display())),
        };
        self.warnings.extend(file.warnings);
        let folder = path.parent().unwrap_or(path);
        let at = self.files.len();
        for (line, name) in imports(&file.text) {
            let import = real_path(&folder.join(config.dirs.expand(name)));
            let extension = import.extension().unwrap_or_default();
            let is_prose = PROSE.iter().any(|prose| extension.eq_ignore_ascii_case(prose));
            let why = match (is_prose, import.is_file()) {
                // It is a person, a decorator or a package.
                (false, false) => continue,
                (false, true) => "only Markdown and text files are. The model can read it itself",
                _ if fence.is_some_and(|fence| !import.starts_with(fence)) => "it is outside the project",
                _ if workspace.relative(&import).is_some_and(|path| workspace.is_secret(&path, "")) => {
                    "it holds secrets"
                }
                (true, false) => "there is no such file",
                _ if depth >= MAX_IMPORT_DEPTH => "imports go only four files deep",
                _ => {
                    self.load(&import, fence, depth + 1, config, workspace);
                    continue;
                }
            };
            self.warnings.push(warning(path, line, &format!("@{name} is not imported: {why}.")));
        }
        self.files.insert(at, (path.to_owned(), file.text));
    }

    /// At most `budget` bytes of them. The nearest file has first claim, and any cut is shown.
    pub fn render(&mut self, root: &Path, mut budget: usize) -> String {
        let mut sections = Vec::new();
        for (path, content) in self.files.iter().rev().filter(|(_, content)| !content.trim().is_empty()) {
            log::info!(
                "instructions: {}, {} bytes",
                path.strip_prefix(root).unwrap_or(path).display(),
                content.len()
            );
            let mut kept = content.trim().to_owned();
            if kept.len() > budget {
                kept.truncate(text::head(&kept, budget).rfind('\n').map_or(0, |end| end + 1));
                self.warnings.push(format!(
                    "{} is cut after {} of its {} bytes. Shorten it, or split it into folders.",
                    path.display(),
                    kept.len(),
                    content.len()
                ));
                kept.push_str("[The rest of this file was cut for length.]");
            }
            budget = budget.saturating_sub(kept.len());
            sections.insert(0, format!("\n{}{kept}\n", heading(path, root)));
        }
        sections.concat()
    }
}

/// The `@` names outside code, each with its line.
fn imports(content: &str) -> Vec<(usize, &str)> {
    let mut imports = Vec::new();
    let mut is_in_code = false;
    for (number, line) in (1..).zip(content.lines()) {
        is_in_code ^= line.trim_start().starts_with("~~~") || line.matches("```").count() % 2 == 1;
        if is_in_code {
            continue;
        }
        let pieces: Vec<_> = line.split('`').collect();
        // A last backtick that has no partner opens no code.
        let unpaired = pieces.last().filter(|_| pieces.len() % 2 == 0);
        for &prose in pieces.iter().step_by(2).chain(unpaired) {
            for (at, _) in prose.match_indices('@') {
                // In an address, it follows a letter.
                if prose[..at].ends_with(char::is_alphanumeric) {
                    continue;
                }
                let rest = &prose[at + 1..];
                let name = match rest.strip_prefix('"') {
                    Some(quoted) => quoted.split('"').next(),
                    None => rest.split(|c: char| c.is_whitespace() || "])>\"'”’*|#,;".contains(c)).next(),
                };
                imports.push((number, name.unwrap_or_default().trim_end_matches(['.', ':', '!', '?', '_'])));
            }
        }
    }
    imports
}
