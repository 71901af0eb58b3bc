//! The folder that a build of the project reads: its repository or its workspace, which may begin above it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Disk, IgnoreRules, RelPath, STAND_INS, Workspace, real_path, repository_of};
use crate::text::keys;

/// A file that makes its folder the top of a workspace, if it has this text in it.
const WORKSPACE_FILES: [(&str, &str); 4] = [
    ("Cargo.toml", "[workspace"),
    ("go.work", ""),
    ("pnpm-workspace.yaml", ""),
    ("package.json", "\"workspaces\""),
];
/// Only files that could well be a private key are opened to find out.
const KEY_EXTENSIONS: [&str; 9] = ["", "pem", "p8", "pk8", "asc", "crt", "priv", "txt", "json"];
const MAX_KEY_BYTES: u64 = 32 << 10;
/// Other people's code, which is large and holds no secret of the user's.
const DEPENDENCY_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// Builds keep these among the packages.
const BUILD_CACHES: [&str; 2] = [".cache", ".vite"];

pub struct SourceTree {
    pub root: PathBuf,
    /// Where in it the project is.
    pub project: RelPath,
    pub disk: Disk,
    workspace: Arc<Workspace>,
}

/// What a command that runs unasked must not read as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sensitive {
    pub secrets: BTreeSet<RelPath>,
    /// Each `.git`, which may hold credentials.
    pub repositories: BTreeSet<RelPath>,
}

impl SourceTree {
    /// The top never holds the home folder, though that may be a repository.
    pub fn top_of<'a>(project: &'a Path, home: &Path) -> &'a Path {
        let is_workspace = |folder: &Path| {
            let has = |(name, text): &(&str, &str)| {
                fs::read_to_string(folder.join(name)).is_ok_and(|content| content.contains(text))
            };
            WORKSPACE_FILES.iter().any(has)
        };
        let home = real_path(home);
        let mut above = project.ancestors().take_while(|folder| !home.starts_with(folder));
        match repository_of(project) {
            Some(repository) if !home.starts_with(repository) => repository,
            _ => above.find(|folder| is_workspace(folder)).unwrap_or(project),
        }
    }

    pub fn open(workspace: &Arc<Workspace>) -> Result<Self> {
        let root = workspace.rules.top.clone();
        Ok(Self {
            project: workspace.rules.project.clone(),
            disk: Disk::open(&root).with_context(|| format!("cannot open {}", root.display()))?,
            workspace: Arc::clone(workspace),
            root,
        })
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        self.root.join(path.as_str())
    }

    /// The rules in `disk`, which is this tree's or a draft of it.
    pub fn ignore_rules<'a>(&'a self, disk: &'a Disk) -> IgnoreRules<'a> {
        IgnoreRules::new(&self.workspace.rules, disk)
    }

    /// Git's index, and the paths in it.
    pub fn index(&self) -> Option<(PathBuf, Arc<BTreeSet<RelPath>>)> {
        let repository = self.workspace.rules.repository(&RelPath::default())?;
        Some((repository.index.clone(), repository.tracked()))
    }

    /// Shows `visit` each entry below `folder`. It is told whether that is a folder, and says
    /// whether to go in.
    pub fn walk(&self, folder: &RelPath, mut visit: impl FnMut(&RelPath, bool) -> bool) {
        let mut folders = vec![folder.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.absolute(&folder)).into_iter().flatten().flatten() {
                let Some(path) = entry.file_name().to_str().map(|name| folder.join(name)) else { continue };
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if visit(&path, is_folder) && is_folder {
                    folders.push(path);
                }
            }
        }
    }

    /// Notes `path` in `found` if it belongs there. Gives whether a search goes on below it.
    pub fn inspect(&self, path: &RelPath, is_folder: bool, found: &mut Sensitive) -> bool {
        if path.name() == ".git" {
            found.repositories.insert(path.clone());
            return false;
        }
        if is_folder {
            // A scope such as `@types` holds packages, and is not one.
            let mut above = path.as_str().rsplit('/').skip(1).filter(|name| !name.starts_with('@'));
            let is_package = above.next().is_some_and(|name| DEPENDENCY_FOLDERS.contains(&name));
            return !is_package || path.name().starts_with('@') || BUILD_CACHES.contains(&path.name());
        }
        if self.is_secret(path) {
            found.secrets.insert(path.clone());
        } else {
            found.secrets.remove(path);
        }
        false
    }

    /// The harmless text that the user has given drafts in place of a secret file.
    pub fn stand_in(&self, secret: &RelPath) -> Option<Vec<u8>> {
        let path = self
            .project
            .join(&format!("{STAND_INS}{}", secret.below(&self.project).unwrap_or(secret.as_str())));
        Some(self.disk.content(&path).ok()??).filter(|file| !file.is_link).map(|file| file.bytes)
    }

    pub fn secret_rules(&self) -> Vec<String> {
        self.workspace.secrets.rules.lock().clone()
    }

    /// Ignored files count too, since a `.env` is usually ignored.
    pub fn find_sensitive(&self) -> Sensitive {
        let mut found = Sensitive::default();
        self.walk(&RelPath::default(), |path, is_folder| self.inspect(path, is_folder, &mut found));
        found
    }

    fn is_secret(&self, path: &RelPath) -> bool {
        let in_project = path.relative_to(&self.project).unwrap_or_else(|| path.clone());
        if self.workspace.is_secret(&in_project, "") {
            return self.disk.exists(path);
        }
        let extension = path.as_path().extension().unwrap_or_default();
        let could_be_key = KEY_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            && self.disk.metadata(path).is_some_and(|file| file.is_file() && file.len() <= MAX_KEY_BYTES);
        let bytes = if could_be_key { self.disk.bytes(path, 0).unwrap_or_default() } else { return false };
        let text = String::from_utf8_lossy(&bytes);
        self.workspace.is_secret(&in_project, &text) || keys::has_key(&text)
    }
}
