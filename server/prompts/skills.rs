//! Skills: folders with a `SKILL.md`. The model is told of each, and opens the one it needs.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{MAX_GROUP_DEPTH, bases, entries, entry, front_matter, read, warning};
use crate::config::Config;
use crate::text;
use crate::workspace::real_path;

const FOLDERS: [&str; 3] = [".agents/skills", ".claude/skills", "skills.md"];
const MAX_DESCRIPTION_BYTES: usize = 1024;

pub struct Skill {
    pub name: String,
    description: String,
    tags: Vec<String>,
    /// As found, links and all.
    file: PathBuf,
    /// The model is not told of it unless the user names it.
    is_manual: bool,
}

#[derive(Default)]
pub struct Skills {
    /// The project's first.
    list: Vec<Skill>,
    pub warnings: Vec<String>,
}

impl Skills {
    pub fn find(config: &Config) -> Self {
        let mut skills = Self::default();
        for (base, fence) in bases(config) {
            for folder in FOLDERS.iter().flat_map(|name| skill_folders(&base.join(name), MAX_GROUP_DEPTH)) {
                match Skill::load(&folder, fence, config, &mut skills.warnings) {
                    Ok(skill) if skills.list.iter().any(|other| other.is_same_as(&skill)) => {}
                    Ok(skill) => skills.list.push(skill),
                    Err(why) => {
                        skills.warnings.push(format!("the skill {} is skipped: {why:#}", folder.display()))
                    }
                }
            }
        }
        skills
    }

    /// Each one's name, and what it is for.
    pub fn menu(&self) -> Vec<(String, String)> {
        self.list.iter().map(|skill| (skill.name.clone(), text::one_line(&skill.description, 80))).collect()
    }

    /// For the user.
    pub fn describe(&self) -> String {
        let lines = self
            .list
            .iter()
            .map(|skill| skill.line())
            .chain(self.warnings.iter().cloned())
            .collect::<Vec<_>>()
            .join("\n");
        if lines.is_empty() {
            "There are no skills. Put one in .agents/skills/NAME/SKILL.md, here or in your home folder."
                .into()
        } else {
            lines
        }
    }

    /// For the system prompt, in at most about `budget` bytes.
    pub fn metadata(&self, budget: usize) -> String {
        let mut listed = String::new();
        for skill in self.list.iter().filter(|skill| !skill.is_manual) {
            let _ = if listed.len() < budget {
                writeln!(listed, "- {}", skill.line())
            } else {
                write!(listed, "{}, ", skill.name)
            };
        }
        if listed.is_empty() {
            listed
        } else {
            format!("\n# Skills\nWhen one fits the task, open its file first and follow it.\n{listed}")
        }
    }

    /// Points at each skill whose name or tag is in the prompt, as whole words.
    pub fn hints(&self, prompt: &str) -> String {
        let spaced = |text: &str| {
            format!(
                " {} ",
                text.to_lowercase()
                    .split(|c: char| !c.is_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        };
        let prompt = spaced(prompt);
        let named = self.list.iter().filter(|skill| {
            skill.tags.iter().chain([&skill.name]).any(|trigger| prompt.contains(&spaced(trigger)))
        });
        named
            .map(|skill| {
                format!(
                    "[og: this names the skill \"{}\". Open {} before you begin.]\n",
                    skill.name,
                    skill.file.display()
                )
            })
            .collect()
    }

    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.list.iter().filter_map(|skill| skill.file.parent().map(Path::to_owned))
    }

    /// The real folder through which a path of a skill may be read.
    pub fn folder_of(&self, real: &Path) -> Option<PathBuf> {
        self.list.iter().find_map(|skill| {
            let folder = real_path(skill.file.parent()?);
            if real.starts_with(&folder) {
                Some(folder)
            } else {
                real.parent().filter(|_| real == real_path(&skill.file)).map(Path::to_owned)
            }
        })
    }
}

/// The folders in `group` that are meant as skills. One that holds skills is a group itself.
fn skill_folders(group: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in entries(group).into_iter().filter(|folder| !folder.is_file()) {
        let mut inner = if depth > 0 && entry(&folder, "SKILL.md").is_none() {
            skill_folders(&folder, depth - 1)
        } else {
            Vec::new()
        };
        inner.retain(|folder| entry(folder, "SKILL.md").is_some());
        if inner.is_empty() { found.push(folder) } else { found.extend(inner) }
    }
    found
}

impl Skill {
    fn load(
        folder: &Path,
        fence: Option<&Path>,
        config: &Config,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        anyhow::ensure!(
            fence.is_none_or(|fence| real_path(folder).starts_with(fence)),
            "it is a link that leaves the project"
        );
        let file = entry(folder, "SKILL.md").context(if folder.is_dir() {
            "it has no SKILL.md"
        } else {
            "it is a link to nothing"
        })?;
        let content = read(&file, fence, config)?;
        let (mut fields, body) = front_matter::split(&content.text);
        let is_manual = fields.flag("disable-model-invocation");
        warnings.extend(content.warnings);
        warnings.extend(fields.problems.iter().map(|(line, why)| warning(&file, *line, why)));
        let first_line =
            || body.lines().map(|line| line.trim_start_matches(['#', ' '])).find(|line| !line.is_empty());
        let description = fields.get("description").or_else(first_line).context("its SKILL.md is empty")?;
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            name: text::one_line(fields.get("name").unwrap_or(&folder_name), 64),
            description: text::one_line(&description.replace('\n', " "), MAX_DESCRIPTION_BYTES),
            tags: fields.list("tags"),
            is_manual,
            file,
        })
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.name.eq_ignore_ascii_case(&other.name) || real_path(&self.file) == real_path(&other.file)
    }

    fn line(&self) -> String {
        format!("{}: {} ({})", self.name, self.description, self.file.display())
    }
}
