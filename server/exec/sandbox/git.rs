//! The repository that a command may commit to, and the parts of it that make git run programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use crate::config::dirs;
use crate::shell::git_commands::is_harmless_setting;
use crate::workspace::{Disk, FileBytes, RelPath, git};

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
            dunce::canonicalize(file.parent()?.join(target.trim_start_matches("gitdir:").trim())).ok()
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
}

impl WritableConfig {
    pub fn new(path: PathBuf) -> Self {
        Self { bytes: fs::read(&path).unwrap_or_default(), path }
    }

    fn old_settings(&self) -> Option<Vec<String>> {
        let copy = self.path.with_file_name(format!("og-{:08x}", fastrand::u32(..)));
        dirs::write_private(&copy, &self.bytes).ok()?;
        let settings = settings_in(&copy);
        fs::remove_file(copy).ok();
        settings
    }

    /// Puts the file back if it has gained a setting that can make git run a program, and says so.
    pub fn check(&self) -> Option<String> {
        let path = &self.path;
        if !path.exists() || (fs::read(path).unwrap_or_default() == self.bytes && !path.is_symlink()) {
            return None;
        }
        let old = self.old_settings();
        let is_dangerous = |setting: &&String| {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            old.as_ref().is_none_or(|old| !old.contains(setting)) && !is_harmless_setting(key, value)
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

/// A folder of hooks, or a file that leads git to one, as it was before a command that could write it.
pub struct SavedHooks {
    path: PathBuf,
    files: BTreeMap<PathBuf, Option<FileBytes>>,
}

impl SavedHooks {
    pub fn new(path: PathBuf) -> Self {
        Self { files: hook_files(&path), path }
    }

    /// Takes out what has been planted or changed there, and says so.
    pub fn check(&self) -> Option<String> {
        let folder = Disk::open(self.path.parent()?).ok()?;
        let mut changed = Vec::new();
        for (file, content) in
            hook_files(&self.path).into_iter().chain(self.files.keys().map(|file| (file.clone(), None)))
        {
            let old = self.files.get(&file).cloned().flatten();
            let path = RelPath::within(self.path.parent()?, &file)?;
            if content.or_else(|| folder.content(&path).ok().flatten()) == old {
                continue;
            }
            let restored = folder
                .remove_all(&path)
                .map_err(anyhow::Error::from)
                .and_then(|()| old.map_or(Ok(()), |old| folder.restore(&path, &old)));
            if let Err(error) = restored {
                return Some(format!(
                    "The command changed {}, and og could not put that back ({error:#}). Read it before you use git.",
                    file.display()
                ));
            }
            changed.push(file.display().to_string());
        }
        let changed = Some(changed.join(", ")).filter(|changed| !changed.is_empty())?;
        Some(format!(
            "The command changed {changed}, which can make git run programs, and og took that out again."
        ))
    }
}

/// The entry at `path` unless it is a folder, or else those in it.
fn hook_files(path: &Path) -> BTreeMap<PathBuf, Option<FileBytes>> {
    let Some(Ok(folder)) = path.parent().map(Disk::open) else { return BTreeMap::new() };
    let top = RelPath::default().join(&path.file_name().unwrap_or_default().to_string_lossy());
    let mut entries = vec![top.clone()];
    if folder.is_plain_folder(&top) {
        entries = folder
            .list(&top)
            .unwrap_or_default()
            .iter()
            .filter(|name| !name.ends_with('/'))
            .map(|name| top.join(name))
            .collect();
    }
    // A file that cannot be read must still differ from none.
    let content = |entry: &RelPath| folder.content(entry).unwrap_or_else(|_| Some(FileBytes::default()));
    entries
        .iter()
        .map(|entry| (path.with_file_name(entry.as_path()), content(entry)))
        .filter(|(_, content)| content.is_some())
        .collect()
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
