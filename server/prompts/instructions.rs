//! `AGENTS.md` and its kin.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{entry, read, repository};
use crate::config::Config;
use crate::text;
use crate::workspace::real_path;

pub const MAX_BYTES: usize = 32 << 10;
const MAX_IMPORT_DEPTH: usize = 4;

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

/// The instruction file of one folder.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    entry(folder, "AGENTS.md").or_else(|| entry(folder, "CLAUDE.md"))
}

impl Instructions {
    /// The user's, then the project's from the repository's root down to the working directory.
    pub fn for_conversation(config: &Config) -> Result<Self> {
        let (mut found, top) = (Self::default(), repository(&config.root));
        file_in(&config.dirs.config).iter().for_each(|file| found.load(file, None, 0));
        if let Some(path) = config.instruction_file.as_ref().map(|path| config.root.join(path)) {
            let content = read(&path, None)
                .with_context(|| format!("cannot read the `instruction_file` {}", path.display()))?;
            found.loaded.insert(real_path(&path));
            found.files.push((path, content));
        }
        let folders: Vec<_> = config.root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        folders.into_iter().rev().filter_map(file_in).for_each(|file| found.load(&file, Some(top), 0));
        Ok(found)
    }

    pub fn of_file(path: &Path, root: &Path) -> Self {
        let mut found = Self::default();
        found.load(path, Some(repository(root)), 0);
        found
    }

    fn load(&mut self, path: &Path, fence: Option<&Path>, depth: usize) {
        if !self.loaded.insert(real_path(path)) {
            return;
        }
        let content = match read(path, fence) {
            Ok(content) => content,
            Err(why) => return self.warnings.push(format!("{} is skipped: {why:#}", path.display())),
        };
        let (folder, at) = (path.parent().unwrap_or(path), self.files.len());
        for import in imports(&content).map(|name| real_path(&folder.join(name))) {
            // Only prose is imported, so a mention cannot pull in a file of secrets.
            let is_prose = import.extension().is_some_and(|extension| {
                ["md", "txt", "mdc", "rst"].iter().any(|prose| extension.eq_ignore_ascii_case(prose))
            });
            if depth < MAX_IMPORT_DEPTH
                && is_prose
                && import.is_file()
                && import.starts_with(fence.unwrap_or(&real_path(folder)))
            {
                self.load(&import, fence, depth + 1);
            }
        }
        self.files.insert(at, (path.to_owned(), content));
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

/// The `@` words outside code.
fn imports(content: &str) -> impl Iterator<Item = &str> {
    let prose =
        content.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    prose
        .flat_map(str::split_whitespace)
        .filter_map(|word| Some(word.strip_prefix('@')?.trim_end_matches(['.', ',', ';', ':', ')'])))
}
