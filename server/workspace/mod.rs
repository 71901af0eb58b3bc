//! A project's files: the disk behind a fence, and the editor's buffers over it.

mod backup;
mod buffer;
mod complete;
mod content;
mod disk;
mod ignore_rules;
mod path;
mod secrets;
mod snapshot;
mod source_tree;
mod stamp;
#[cfg(target_os = "linux")]
mod unnamed_file;
mod watcher;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use self::backup::{Backup, BackupId, DiskChange, OtherWrite};
pub use self::buffer::{Buffer, BufferSnapshot, DiskComparison, DiskSync, LineEdit};
pub use self::complete::complete_path;
pub use self::content::{ContentDigest, FileBytes};
pub use self::disk::{Disk, FileAttributes, MAX_FILE_BYTES};
pub use self::ignore_rules::IgnoreRules;
pub use self::path::{RelPath, real_path, repository_of};
use self::secrets::Secrets;
pub use self::snapshot::{Buffers, FileState, Snapshot};
pub use self::source_tree::{Sensitive, SourceTree, git, git_with};
pub use self::stamp::FileStamp;
pub use self::watcher::{DiskChanges, WatchMark, Watcher};
use crate::config::Config;
use crate::sync::Lock;

/// A walk stops here, so that a start in the wrong folder stays cheap.
const MAX_FILES: usize = 200_000;
/// The folders that tools fill, by their name or by a file in them.
const CACHE_NAMES: [&str; 3] = [".git", "node_modules", "__pycache__"];
const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The project's folder, and the rules on which of its files og may see.
pub struct Workspace {
    root: PathBuf,
    /// og's own folders, which must not turn up in a search of a home folder.
    hidden: Vec<PathBuf>,
    secrets: Lock<Secrets>,
    pub disk: Disk,
}

impl Workspace {
    pub fn open(root: &Path, config: &Config) -> Result<Self> {
        let root = real_path(root);
        let disk =
            Disk::open(&root).with_context(|| format!("cannot open the project {}", root.display()))?;
        let own = [&config.dirs.state, &config.dirs.cache, &config.session_dir];
        let hidden = own.into_iter().map(|folder| real_path(&root.join(folder))).collect();
        let disk = disk.with_staging_folder(config.dirs.cache.join("staging"));
        Ok(Self { root, hidden, secrets: Lock::new(Secrets::new(&config.secrets)?), disk })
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
        self.relative(&real_path(&self.root.join(given))).with_context(|| {
            format!("{given} is outside the project directory. Use a path inside it, relative to its root.")
        })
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
        *self.secrets.lock() = Secrets::new(&config.secrets)?;
        Ok(())
    }

    pub fn is_secret(&self, path: &RelPath, text: &str) -> bool {
        self.secrets.lock().covers(path) || secrets::is_private_key(text)
    }

    pub fn is_link(&self, given: &str) -> bool {
        self.root.join(given).is_symlink()
    }

    /// The regular files at or below `folder` that no ignore rule hides.
    fn files_on_disk(&self, folder: &RelPath) -> Vec<RelPath> {
        self.walk(folder).map(|(path, _)| path).collect()
    }

    /// All such files in the project, in order, with their stamps.
    pub fn stamped_files(&self) -> Vec<(RelPath, FileStamp)> {
        let mut files = Vec::new();
        for (path, entry) in self.walk(&RelPath::default()) {
            if let Some(stamp) = entry.metadata().ok().as_ref().and_then(FileStamp::of) {
                files.push((path, stamp));
            }
        }
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        files
    }

    /// The files that an ignore rule hides, with their stamps. Empty files and caches are left out.
    fn ignored_files(&self, is_listed: impl Fn(&RelPath) -> bool) -> Vec<(RelPath, FileStamp)> {
        let hidden = self.hidden.clone();
        let may_hold_work = move |entry: &ignore::DirEntry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !is_folder || !(is_cache(entry.path()) || hidden.iter().any(|own| own == entry.path()))
        };
        let mut walk = ignore::WalkBuilder::new(&self.root);
        let mut files = Vec::new();
        for entry in
            walk.standard_filters(false).filter_entry(may_hold_work).build().flatten().take(MAX_FILES)
        {
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && let Some(path) = self.relative(entry.path())
                && !is_listed(&path)
                && let Some(stamp) = FileStamp::at(entry.path())
                && stamp.bytes > 0
            {
                files.push((path, stamp));
            }
        }
        files
    }

    fn walk(&self, folder: &RelPath) -> impl Iterator<Item = (RelPath, ignore::DirEntry)> + use<'_> {
        let hidden = self.hidden.clone();
        let is_shown = move |entry: &ignore::DirEntry| {
            entry.file_name() != ".git" && hidden.iter().all(|own| own.as_os_str() != entry.path())
        };
        let mut walk = ignore::WalkBuilder::new(self.absolute(folder));
        // Without a repository, looking for its excludes in every folder is a large part of the walk.
        let has_git = repository_of(&self.root).is_some();
        let walk = walk.hidden(false).require_git(false).git_exclude(has_git).filter_entry(is_shown).build();
        let files = walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        files.filter_map(|entry| Some((self.relative(entry.path())?, entry))).take(MAX_FILES)
    }
}

/// Whether a tool fills this folder, and can fill it again.
fn is_cache(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| CACHE_NAMES.iter().any(|known| name == *known))
        || CACHE_MARKERS.iter().any(|marker| folder.join(marker).exists())
}
