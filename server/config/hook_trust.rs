//! Whether the user has agreed to hooks, their scripts, and what Claude Code's settings allow.
//!
//! It has a record of its own, so that trust which was given before og ran hooks covers none.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Dirs, Hook, dirs};
use crate::text;

const RECORD: &str = "trusted-hooks.json";
const MAX_SCRIPT_BYTES: u64 = 8 << 20;
const MAX_NEIGHBOURS: usize = 300;
const SCRIPT_EXTENSIONS: [&str; 11] =
    ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "ps1"];
/// Their argument is a script, where another program's may be any file of the project.
const INTERPRETERS: [&str; 15] = [
    "sh", "bash", "zsh", "python", "node", "uv", "bun", "deno", "ruby", "perl", "tsx", "ts-node", "pwsh",
    "source", ".",
];

/// Where an agreement is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookTrust {
    record: PathBuf,
    is_users: bool,
}

/// What one source of settings would have og run or allow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub hooks: Vec<Hook>,
    pub scripts: Vec<PathBuf>,
    /// For the user, and all that the agreement covers but the scripts' text.
    pub lines: Vec<String>,
    /// Those of the scripts that the user's own hooks find in each project anew.
    unsigned: Vec<PathBuf>,
    trust: HookTrust,
}

impl HookTrust {
    pub fn of_project(root: &Path, dirs: &Dirs) -> Self {
        Self { record: dirs.project_state(root).join(RECORD), is_users: false }
    }

    pub fn of_user(dirs: &Dirs) -> Self {
        Self { record: dirs.state.join(RECORD), is_users: true }
    }
}

impl Offer {
    pub fn new(trust: HookTrust, hooks: Vec<Hook>, mut lines: Vec<String>, root: &Path, home: &Path) -> Self {
        lines.extend(hooks.iter().map(Hook::describe));
        let scripts = scripts_of(&hooks, root, home);
        let unsigned = scripts
            .iter()
            .filter(|script| trust.is_users && root != home && script.starts_with(root))
            .cloned()
            .collect();
        Self { hooks, scripts, lines, unsigned, trust }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// This reads the scripts.
    pub fn is_trusted(&self) -> bool {
        let saved = || serde_json::from_slice::<Value>(&fs::read(&self.trust.record).ok()?).ok();
        !self.is_empty() && saved().is_some_and(|saved| saved == self.agreement())
    }

    /// Whether the user has agreed to an earlier version.
    pub fn has_lapsed(&self) -> bool {
        !self.is_empty() && self.trust.record.exists() && !self.is_trusted()
    }

    pub fn trust(&self) -> Result<()> {
        dirs::write_private(&self.trust.record, self.agreement().to_string().as_bytes())
            .with_context(|| format!("cannot write {}", self.trust.record.display()))
    }

    pub fn warning_for_project(&self) -> String {
        let what = if self.hooks.is_empty() {
            "allow rules and variables for Claude Code"
        } else {
            "hooks, with any allow rules and variables for Claude Code,"
        };
        let why = if self.has_lapsed() { "have changed, and wait" } else { "wait" };
        format!("this project's {what} {why} until you run `og trust` in it")
    }

    fn agreement(&self) -> Value {
        let digest = |script| read_script(script).map(|bytes| text::sha256_hex(&bytes));
        let scripts: Vec<_> = self
            .scripts
            .iter()
            .filter(|script| !self.unsigned.contains(script))
            .map(|script| digest(script))
            .collect();
        json!({"version": 1, "sha256": text::sha256_hex(json!([self.lines, scripts]).to_string().as_bytes())})
    }
}

pub fn read_script(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES)
        .and_then(|_| fs::read(path).ok())
}

/// The files that the hooks run, and the scripts beside those in a folder of hooks, which they may import.
pub fn scripts_of(hooks: &[Hook], root: &Path, home: &Path) -> Vec<PathBuf> {
    let mut scripts = BTreeSet::new();
    for hook in hooks {
        for statement in hook.command.split([';', '|', '&', '\n', '(', ')']) {
            let mut is_script_next = true;
            for word in
                statement.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='))
            {
                let path = root.join(expand(word, &hook.folder, home));
                let program = word
                    .rsplit('/')
                    .next()
                    .unwrap_or(word)
                    .trim_matches(['"', '\''])
                    .trim_end_matches(|c: char| c.is_ascii_digit());
                if INTERPRETERS.contains(&program) {
                    is_script_next = true;
                } else if (is_script_next || hooks_folder(&path).is_some())
                    && path.is_file()
                    && !is_system_program(&path, root, home)
                {
                    scripts.extend(hooks_folder(&path).into_iter().flat_map(scripts_in));
                    scripts.insert(path.components().collect());
                    is_script_next = false;
                } else if word != "run" {
                    is_script_next = false;
                }
            }
        }
    }
    scripts.into_iter().collect()
}

fn expand(word: &str, project: &Path, home: &Path) -> String {
    let mut word = word.replace(['"', '\'', '{', '}'], "").replace(":-.", "");
    for (name, value) in [("$CLAUDE_PROJECT_DIR", project), ("$HOME", home), ("~", home)] {
        if let Some(rest) = word.strip_prefix(name) {
            word = format!("{}{rest}", value.display());
        }
    }
    word
}

/// An upgrade of such a program is no reason to ask again.
fn is_system_program(path: &Path, root: &Path, home: &Path) -> bool {
    !path.starts_with(root)
        && !path.starts_with(home)
        && path.parent().is_some_and(|folder| folder.ends_with("bin"))
}

fn hooks_folder(script: &Path) -> Option<&Path> {
    script.ancestors().find(|folder| folder.ends_with(".claude/hooks") || folder.ends_with(".og/hooks"))
}

fn scripts_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .hidden(true)
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp);
    let is_script = |path: &PathBuf| {
        path.extension().is_some_and(|own| SCRIPT_EXTENSIONS.iter().any(|known| own == *known))
    };
    walk.build()
        .flatten()
        .map(|entry| entry.path().components().collect())
        .filter(is_script)
        .take(MAX_NEIGHBOURS)
}
