//! A project's files: the disk behind a fence, and the editor's buffers over it.

mod backup;
mod buffer;
mod complete;
mod content;
mod disk;
mod generated;
mod ignore_rules;
mod inputs;
mod kinds;
mod path;
mod repository;
mod secrets;
mod snapshot;
mod source_tree;
mod stamp;
#[cfg(target_os = "linux")]
mod unnamed_file;
mod walk;
mod watcher;
mod xattrs;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::backup::{Backup, BackupId, DiskChange, DiskEdit, OtherWrite, PASSING_NAME};
pub use self::buffer::{Buffer, BufferSnapshot, DiskComparison, DiskSync, LineEdit};
pub use self::complete::complete_path;
pub use self::content::{ContentDigest, FileBytes};
pub use self::disk::{Disk, FileAttributes, MAX_FILE_BYTES};
pub use self::generated::is_generated;
pub use self::ignore_rules::IgnoreRules;
use self::ignore_rules::RuleCache;
pub use self::inputs::{InputScanner, Inputs};
pub use self::kinds::FileKind;
pub use self::path::{RelPath, as_spelled_on_disk};
pub use self::repository::{ReadingGit, git, git_with};
use self::secrets::Secrets;
pub use self::secrets::{STAND_INS, has_secret_name};
pub use self::snapshot::{Buffers, FileState, Snapshot};
pub use self::source_tree::{Sensitive, SourceTree};
pub use self::stamp::FileStamp;
pub use self::walk::{Gap, Listing};
pub use self::watcher::{DiskChanges, LazyWatcher, WatchMark, Watcher};
pub use self::xattrs::Xattrs;
use crate::config::Config;
pub use crate::config::real_paths::{real_path, repository_of};

/// The folders that tools fill, by their name or by a file in them.
const CACHE_NAMES: [&str; 3] = [".git", "node_modules", "__pycache__"];
const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The project's folder, and the rules on which of its files og may see.
pub struct Workspace {
    root: PathBuf,
    /// og's own folders, which must not turn up in a search of a home folder.
    hidden: Vec<RelPath>,
    secrets: Secrets,
    pub disk: Disk,
    /// The source tree, whose ignore rules count though it may begin above the project.
    tree_disk: Disk,
    rules: RuleCache,
}

impl Workspace {
    pub fn open(root: &Path, config: &Config) -> Result<Self> {
        let root = real_path(root);
        let open = |folder: &Path| {
            Disk::open(folder).with_context(|| format!("cannot open the project {}", folder.display()))
        };
        let own = [&config.dirs.state, &config.dirs.cache, &config.session_dir];
        let hidden =
            own.into_iter().filter_map(|folder| RelPath::within(&root, &real_path(&root.join(folder))));
        let top = SourceTree::top_of(&root, &config.dirs.home);
        let (top, project) =
            RelPath::within(top, &root).map_or((&*root, RelPath::default()), |project| (top, project));
        let workspace = Self {
            hidden: hidden.collect(),
            secrets: Secrets::default(),
            disk: open(&root)?.with_staging_folder(config.dirs.cache.join("staging")),
            tree_disk: open(top)?,
            rules: RuleCache::new(top.to_owned(), project),
            root,
        };
        workspace.reconfigure(config)?;
        workspace.note_top_secrets();
        Ok(workspace)
    }

    /// For looking at a folder that is no project. What is at or below `hidden` counts as secret.
    pub fn open_outside(folder: &Path, config: &Config, hidden: &[PathBuf]) -> Result<Self> {
        let mut workspace = Self::open(folder, config)?;
        workspace.hidden = hidden.iter().filter_map(|path| workspace.relative(path)).collect();
        Ok(workspace)
    }

    fn is_hidden(&self, path: &RelPath) -> bool {
        self.hidden.iter().any(|hidden| !hidden.is_root() && path.below(hidden).is_some())
    }

    /// og holds the folder itself, and so would go on in one that has been moved away or deleted.
    pub fn check_in_place(&self) -> Result<()> {
        ensure!(
            self.disk.is_at(&self.root) && self.tree_disk.is_at(&self.rules.top),
            "the folder {} has been moved, deleted or replaced since og opened it. Restart og there. Pending hunks are kept.",
            self.root.display()
        );
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root as git names it, with a final `/`, or else empty. `git apply` skips, without a word,
    /// a file that is not named from the top of the repository.
    pub fn folder_in_repository(&self) -> String {
        match repository_of(&self.root).and_then(|top| RelPath::within(top, &self.root)) {
            Some(folder) if !folder.as_str().is_empty() => format!("{folder}/"),
            _ => String::new(),
        }
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        self.root.join(path.as_str())
    }

    pub fn relative(&self, real: &Path) -> Option<RelPath> {
        RelPath::within(&self.root, real)
    }

    /// Any spelling of a path that ends up inside the project.
    pub fn resolve(&self, given: &str) -> Result<RelPath> {
        let (first, _) = given.split_once('/').unwrap_or((given, ""));
        let means_home =
            ["~", "$HOME", "${HOME}", "%USERPROFILE%"].contains(&first) && !self.root.join(first).exists();
        let named = path::as_spelled_on_disk(&self.root.join(given));
        let path = self.relative(&real_path(&named)).filter(|_| !means_home).with_context(|| {
            format!("{given} is outside the project directory. Use a path inside it, relative to its root.")
        })?;
        // The name is about to be lost, and with it the sign that the file is a secret.
        if let (Some(folder), Some(name)) = (named.parent(), named.file_name())
            && let Some(link) = self.relative(&real_path(folder).join(name))
            && link != path
            && self.secrets.names().cover(&link)
        {
            self.secrets.note(&link, self);
        }
        Ok(path)
    }

    pub fn resolve_for_change(&self, given: &str) -> Result<RelPath> {
        let path = self.resolve(given)?;
        ensure!(
            !path.as_str().split('/').any(|name| name.eq_ignore_ascii_case(".git")),
            "{given} is inside .git, which only git may change. Use a git command."
        );
        Ok(path)
    }

    /// An editor's workspace outlives changes to the config.
    pub fn reconfigure(&self, config: &Config) -> Result<()> {
        self.secrets.configure(config, &self.root)
    }

    pub fn is_link(&self, given: &str) -> bool {
        self.root.join(given).is_symlink()
    }
}

/// Whether a tool fills this folder, and can fill it again.
fn is_cache(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| CACHE_NAMES.iter().any(|known| name == *known))
        || CACHE_MARKERS.iter().any(|marker| folder.join(marker).exists())
}
