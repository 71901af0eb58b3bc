//! The repository that a command may commit to, and the parts of it that make git run programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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
            root.ancestors().map(|folder| folder.join(".git")).find(|above| target.starts_with(above))?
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
        settings.retain(|path| path.file_stem().is_some_and(|name| name == "config"));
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

type State = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

/// Notices a change to the settings where the sandbox could not prevent one.
pub struct Tripwire(Vec<(PathBuf, State)>);

impl Tripwire {
    pub fn set(repository: Option<Repository>) -> Self {
        Self(
            repository
                .iter()
                .flat_map(Repository::settings)
                .map(|path| (path.clone(), state(&path)))
                .collect(),
        )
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
