//! The repository that a command may commit to, and the parts of it that make git run programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use crate::config::dirs;
use crate::shell::git_commands::is_harmless_setting;
use crate::workspace::git;

const SETTINGS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

pub struct Repository {
    /// The `.git` folder, which for a worktree or a submodule is elsewhere.
    pub folder: PathBuf,
    /// The `.git` file that then points there.
    pointer: Option<PathBuf>,
}

impl Repository {
    pub fn around(root: &Path) -> Option<Self> {
        let entry = root
            .ancestors()
            .map(|folder| folder.join(".git"))
            .find(|entry| entry.exists() && !entry.is_symlink())?;
        if entry.is_dir() {
            return Some(Self { folder: entry, pointer: None });
        }
        // The project wrote the pointer, so it counts only if the other end agrees.
        let follow = |file: &Path| {
            let target = fs::read_to_string(file).ok()?;
            file.parent()?.join(target.trim_start_matches("gitdir:").trim()).canonicalize().ok()
        };
        let target = follow(&entry)?;
        let folder = if follow(&target.join("gitdir")).as_ref() == Some(&entry) {
            target.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?.to_owned()
        } else {
            // A submodule's is inside that of the repository around it, which may be a worktree.
            let above = Self::around(entry.parent()?.parent()?)?;
            Some(above.folder).filter(|folder| target.starts_with(folder))?
        };
        Some(Self { folder, pointer: Some(entry) })
    }

    /// What is absent cannot be made read-only.
    pub fn make_hooks_folder(&self) {
        if self.pointer.is_none() && self.folder.join("HEAD").exists() {
            // It is usually there already.
            fs::create_dir(self.folder.join("hooks")).ok();
        }
    }

    /// The settings that may hold credentials.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let mut settings = self.settings();
        settings.retain(|path| is_config(path));
        settings
    }

    /// Those of every worktree and submodule too, whether or not they exist.
    pub fn settings(&self) -> Vec<PathBuf> {
        let (mut settings, mut folders) = (Vec::from_iter(self.pointer.clone()), vec![self.folder.clone()]);
        while let Some(folder) = folders.pop() {
            // A submodule's name may have slashes, so some folders only lead to others.
            let nests = if folder.join("HEAD").exists() {
                settings.extend(SETTINGS.map(|name| folder.join(name)));
                vec![folder.join("worktrees"), folder.join("modules")]
            } else {
                vec![folder]
            };
            let entries = nests.into_iter().flat_map(fs::read_dir).flatten().flatten();
            folders.extend(
                entries
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|entry| entry.path()),
            );
        }
        settings
    }
}

pub fn is_config(path: &Path) -> bool {
    path.file_stem().is_some_and(|name| name == "config")
}

/// Where the config is read-only, git would make a branch and then fail to record its upstream.
pub fn forbid_automatic_upstream(command: &mut Command) {
    let count: usize = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    if command.get_envs().all(|(name, _)| name != "GIT_CONFIG_COUNT") {
        command.env("GIT_CONFIG_COUNT", (count + 1).to_string());
        command.env(format!("GIT_CONFIG_KEY_{count}"), "branch.autoSetupMerge");
        command.env(format!("GIT_CONFIG_VALUE_{count}"), "false");
    }
}

/// One of git's config files as it was before a command that may write it.
pub struct WritableConfig {
    path: PathBuf,
    bytes: Vec<u8>,
    settings: Option<Vec<String>>,
}

impl WritableConfig {
    pub fn new(path: PathBuf) -> Self {
        Self { bytes: fs::read(&path).unwrap_or_default(), settings: settings_in(&path), path }
    }

    /// Puts the file back if it has gained a setting that can make git run a program, and says so.
    pub fn check(&self) -> Option<String> {
        let path = &self.path;
        if fs::read(path).unwrap_or_default() == self.bytes {
            return None;
        }
        let is_dangerous = |setting: &&String| {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            self.settings.as_ref().is_none_or(|old| !old.contains(setting))
                && !is_harmless_setting(key, value)
        };
        let gained = match settings_in(path).filter(|_| !path.is_symlink()) {
            Some(settings) => settings.iter().find(is_dangerous)?.lines().next()?.to_owned(),
            None => "what git cannot read".to_owned(),
        };
        let outcome = match dirs::write_private(path, &self.bytes) {
            Ok(()) => "og put the file back".to_owned(),
            Err(error) => format!("og could not put the file back ({error}): read it before you use git"),
        };
        Some(format!(
            "The command wrote {gained} into {}, which can make git run programs, and {outcome}.",
            path.display()
        ))
    }
}

/// Each as its key, a line break and its value.
fn settings_in(file: &Path) -> Option<Vec<String>> {
    let listing = git(file.parent()?, &["config", "--list", "-z", "--file", file.to_str()?]).ok()?;
    Some(listing.split_terminator('\0').map(String::from).collect())
}

type State = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

/// Notices a change to the settings where the sandbox could not prevent one.
pub struct Tripwire(Vec<(PathBuf, State)>);

impl Tripwire {
    pub fn set(paths: Vec<PathBuf>) -> Self {
        Self(paths.into_iter().map(|path| (path.clone(), state(&path))).collect())
    }

    pub fn tripped(&self) -> Vec<&Path> {
        self.0
            .iter()
            .filter(|(path, before)| state(path) != *before)
            .map(|(path, _)| path.as_path())
            .collect()
    }
}

fn state(path: &Path) -> State {
    let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let stamp = |path: &Path| fs::metadata(path).and_then(|found| Ok((found.modified()?, found.len()))).ok();
    let mut state: State = inside.chain([path.to_owned()]).map(|path| (path.clone(), stamp(&path))).collect();
    state.sort();
    state
}
