//! A project's text: the editor's buffers over the fenced disk. Nothing else opens its files.

mod backup;
mod buffers;
mod complete;
mod disk;
mod editor;
mod path;
mod problems;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

pub use self::backup::{Backup, Comparison, Image, Rewrite};
pub use self::buffers::{Buffers, OwedSave, Snapshot, Standing};
pub use self::complete::complete_path;
pub use self::disk::{Disk, MAX_FILE_BYTES, Stamp, Traits};
pub use self::editor::{Editor, EditorRequest, HOW_TO_RELOAD, PLUGIN_GRACE, Splice};
pub use self::path::{RelPath, real_path, repository_of};
pub use self::problems::{Problem, Problems};
use self::secrets::Secrets;
use crate::config::Config;
use crate::sync::Lock;

/// A walk stops here, so that a start in the wrong folder stays cheap.
const MAX_FILES: usize = 200_000;

/// A file as it stands, before any staged edit.
#[derive(Clone, Debug, Default)]
pub struct Current {
    /// `None` if there is no such file.
    pub text: Option<Arc<str>>,
    pub traits: Traits,
    pub buffer: Option<(Snapshot, Standing)>,
}

impl Current {
    pub fn standing(&self) -> Standing {
        match &self.buffer {
            // A deleted file has nothing to reload.
            Some((_, Standing::Stale)) if self.text.is_none() => Standing::Clean,
            Some((_, standing)) => *standing,
            None => Standing::Clean,
        }
    }
}

pub struct Workspace {
    root: PathBuf,
    /// og's own folders, which must not turn up in a search of a home folder.
    hidden: Vec<PathBuf>,
    secrets: Lock<Secrets>,
    pub disk: Disk,
    pub buffers: Buffers,
    pub problems: Problems,
    pub editor: Option<Arc<dyn Editor>>,
}

impl Workspace {
    pub fn open(root: &Path, config: &Config) -> Result<Self> {
        let root = real_path(root);
        let disk =
            Disk::open(&root).with_context(|| format!("cannot open the project {}", root.display()))?;
        let own = [&config.dirs.state, &config.dirs.cache, &config.session_dir];
        let hidden = own.into_iter().map(|folder| real_path(&root.join(folder))).collect();
        Ok(Self {
            root,
            hidden,
            secrets: Lock::new(Secrets::new(&config.secrets)?),
            disk,
            buffers: Buffers::default(),
            problems: Problems::default(),
            editor: None,
        })
    }

    pub fn with_editor(self, buffers: Buffers, problems: Problems, editor: Arc<dyn Editor>) -> Self {
        Self { buffers, problems, editor: Some(editor), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root as git names it, with a final `/`, or else empty. `git apply` skips, without a word,
    /// a file that is not named from the top of the repository.
    pub fn folder_in_repository(&self) -> String {
        let folder = repository_of(&self.root).and_then(|top| RelPath::within(top, &self.root));
        folder
            .filter(|folder| !folder.as_str().is_empty())
            .map_or_else(String::new, |folder| format!("{folder}/"))
    }

    /// The editor, if it has a plugin that can save and reload.
    pub fn plugin(&self) -> Option<&dyn Editor> {
        self.editor.as_deref().filter(|editor| editor.has_plugin())
    }

    /// Due before these files are read or changed. A plugin reloads those that changed on disk.
    pub async fn pull(&self, paths: impl IntoIterator<Item = &RelPath>) {
        let Some(editor) = &self.editor else { return };
        let mut paths: Vec<_> = paths.into_iter().map(|path| self.absolute(path)).collect();
        editor.pull(paths.clone()).await;
        let is_stale = |path: &PathBuf| {
            path.is_file() && matches!(self.buffers.get_with_standing(path), Some((_, Standing::Stale)))
        };
        paths.retain(|path| editor.has_plugin() && is_stale(path));
        if !paths.is_empty() {
            drop(editor.request(EditorRequest::Reload(paths.clone())));
            let mut changes = self.buffers.subscribe();
            let reloaded = changes.wait_for(|()| !paths.iter().any(is_stale));
            let _ = tokio::time::timeout(PLUGIN_GRACE, reloaded).await;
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

    pub fn current(&self, path: &RelPath) -> Result<Current> {
        let buffer = self.buffers.get_with_standing(&self.absolute(path));
        // Even under a buffer: its editor would save og's text in the file's own encoding.
        let on_disk = self.disk.read(path)?;
        let traits = on_disk.as_ref().map(|(_, traits)| *traits).unwrap_or_default();
        let text = match &buffer {
            None | Some((_, Standing::Stale)) => on_disk.map(|(text, _)| text),
            Some((snapshot, _)) => Some(snapshot.rope.to_string()),
        };
        Ok(Current { text: text.map(Arc::from), traits, buffer })
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.disk.exists(path) || self.current(path).is_ok_and(|current| current.text.is_some())
    }

    /// The project's open files, each with its standing.
    pub fn open_files(&self) -> Vec<(RelPath, Standing)> {
        let standing = |path: &PathBuf| Some((self.relative(path)?, self.buffers.get_with_standing(path)?.1));
        self.buffers.paths().iter().filter_map(standing).collect()
    }

    /// The regular files at or below `folder` that no ignore rule hides, in order.
    pub fn files(&self, folder: &RelPath) -> Vec<RelPath> {
        let mut files: Vec<_> = self.walk(folder).map(|(path, _)| path).collect();
        let open = self.buffers.paths().into_iter().filter_map(|path| self.relative(&path));
        files.extend(
            open.filter(|path| path.below(folder).is_some() && !self.disk.exists(path) && self.exists(path)),
        );
        files.sort();
        files
    }

    /// All such files that are on disk, in order.
    pub fn stamped_files(&self) -> Vec<(RelPath, Stamp)> {
        let stamped = self.with_metadata().filter_map(|(path, metadata)| Some((path, Stamp::of(&metadata)?)));
        let mut files: Vec<_> = stamped.collect();
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        files
    }

    fn with_metadata(&self) -> impl Iterator<Item = (RelPath, std::fs::Metadata)> {
        self.walk(&RelPath::default()).filter_map(|(path, entry)| Some((path, entry.metadata().ok()?)))
    }

    /// The files that an ignore rule hides, with their sizes. Empty files and caches are left out.
    fn ignored_files(&self, is_listed: impl Fn(&RelPath) -> bool) -> Vec<(RelPath, u64)> {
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
                && let Ok(metadata) = entry.metadata()
                && metadata.len() > 0
            {
                files.push((path, metadata.len()));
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

    /// The open files whose text is not the disk's.
    pub fn unsaved(&self) -> impl Iterator<Item = (RelPath, Option<Arc<str>>)> {
        let unsaved = self
            .open_files()
            .into_iter()
            .filter(|(_, standing)| matches!(standing, Standing::Unsaved | Standing::Diverged));
        unsaved.filter_map(|(path, _)| self.current(&path).ok().map(|current| (path, current.text)))
    }
}

/// Whether a tool fills this folder, and can fill it again.
fn is_cache(folder: &Path) -> bool {
    let is_known = |name| [".git", "node_modules", "__pycache__"].iter().any(|known| name == *known);
    folder.file_name().is_some_and(is_known)
        || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|marker| folder.join(marker).exists())
}
