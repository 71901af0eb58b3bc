//! The draft: the project as it would be if the user accepted the proposal, mounted where commands
//! expect the project.
//!
//! The real source tree lies below, and a *layer* above it takes every write. Before a command, og
//! writes staged and unsaved text into the layer (`sync`). Afterwards it reads from the layer what
//! the command changed (`collect`). Neither walks the project.

mod advice;
mod collect;
mod covers;
mod output;
mod sync;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

pub use self::advice::Failure;
pub use self::collect::{Collected, Outcome};
use self::covers::CoverFiles;
pub use self::output::DraftOutput;
use self::sync::{LayerFile, RecentWrites};
use super::scratch::remove_tree;
use super::start_holder;
use crate::config::Config;
use crate::services::Services;
use crate::shell;
use crate::shell::namespace::{Covers, DraftHolder, NetworkHolder, Resource};
use crate::shell::view::{View, ViewFolders};
use crate::workspace::{Disk, FileBytes, RelPath, Snapshot, WatchMark, Watcher, git};

/// The settings that make git work as it does for the user. None of them is a credential.
const GIT_SETTINGS: &str =
    r"^(user\.(name|email)|core\.(autocrlf|eol)|safe\.directory|init\.defaultbranch|filter\.lfs\..*)$";
const NOT_MOUNTED: &str = "the draft has been stopped";

pub struct Draft {
    mount: Option<Mounted>,
    loopback: Arc<NetworkHolder>,
    folders: ViewFolders,
    layer: Layer,
    cover_files: CoverFiles,
    /// The model has been told which secret files are hidden.
    has_named_secrets: bool,
}

struct Mounted {
    /// The source tree as commands see it. It is dropped before the holder.
    disk: Arc<Disk>,
    holder: DraftHolder,
    view: View,
    config: Config,
    watcher: Arc<Watcher>,
    /// The layer's own folder, for what cannot be done through the mount.
    layer_folder: PathBuf,
    covers: Covers,
}

/// What og knows of the layer over the source tree. Paths are from the top of that tree.
#[derive(Default)]
struct Layer {
    /// Every source that the layer has a copy of, or hides. None is ever handed back to the real
    /// file, whose older time would make a stale build look fresh.
    files: BTreeMap<RelPath, LayerFile>,
    /// The topmost ignored paths that the layer changes.
    ignored: Vec<RelPath>,
    last_sync: Option<SyncPoint>,
    /// When a command last ran.
    last_use: Option<SystemTime>,
    /// A job may have changed files since og last looked.
    has_had_jobs: bool,
    recent_writes: RecentWrites,
    /// The paths that og has already said it cannot keep.
    reported: Vec<String>,
}

struct SyncPoint {
    time: SystemTime,
    mark: WatchMark,
    base: Snapshot,
}

impl Draft {
    pub(super) fn new(loopback: Arc<NetworkHolder>, folders: ViewFolders) -> Self {
        Self {
            mount: None,
            loopback,
            folders,
            layer: Layer::default(),
            cover_files: CoverFiles::default(),
            has_named_secrets: false,
        }
    }

    /// A new config takes a new mount, which waits until no job needs the old one.
    pub(super) fn open(&mut self, config: &Config, services: &Services, has_jobs: bool) -> Result<()> {
        if let Some(mount) = &mut self.mount {
            if !self.folders.layers().exists() || !mount.holder.is_alive() {
                self.reset();
            } else if mount.config == *config {
                return Ok(());
            }
        }
        self.cover_files.has_new_rules |=
            self.mount.as_ref().is_some_and(|mount| mount.config.secrets != config.secrets);
        let view = View::new(config, &self.folders)?;
        if let Some(mount) = &mut self.mount
            && (has_jobs || mount.view == view)
        {
            if mount.view == view {
                mount.config = config.clone();
            }
            return Ok(());
        }
        self.mount = None;
        self.write_git_settings(&view)?;
        let holder = start_holder(&self.loopback, &view)?;
        let disk = Arc::new(Disk::open(&holder.way_to(&view.tree)).context("cannot open the draft")?);
        self.cover_files.has_new_rules |= services.watcher.get().is_some();
        self.mount = Some(Mounted {
            disk,
            holder,
            layer_folder: self.folders.layer_of(&view.tree),
            view,
            config: config.clone(),
            watcher: services.watcher.start()?,
            covers: Covers::new(),
        });
        Ok(())
    }

    /// A command that runs a shell in the draft. [`Self::sync`] is due first.
    pub fn command(
        &mut self,
        config: &Config,
        has_network: bool,
        is_job: bool,
    ) -> Result<tokio::process::Command> {
        self.layer.has_had_jobs |= is_job;
        self.mount.as_mut().context(NOT_MOUNTED)?.holder.command(
            shell::shell_program(config),
            has_network,
            config,
        )
    }

    pub fn has_had_jobs(&self) -> bool {
        self.layer.has_had_jobs
    }

    pub fn is_watch_exhausted(&self) -> bool {
        self.mount.as_ref().is_some_and(|mount| mount.watcher.is_exhausted())
    }

    pub(super) fn output(&self) -> DraftOutput {
        match &self.mount {
            Some(mount) => DraftOutput::new(&mount.disk, &mount.watcher.tree, &self.layer.ignored),
            None => DraftOutput::default(),
        }
    }

    /// Ends the draft's processes, and drops its layers with all that was built in them. The
    /// proposal is not here, so none of it is lost. Gives the limit that had stopped the draft, if any.
    fn reset(&mut self) -> Option<Resource> {
        let exhausted = self.mount.take().and_then(|mount| mount.holder.end());
        self.layer = Layer::default();
        remove_tree(&self.folders.layers());
        if exhausted == Some(Resource::Disk) {
            for folder in [self.folders.tmp(), self.folders.var_tmp(), self.folders.home()] {
                remove_tree(&folder);
            }
        }
        exhausted
    }

    fn write_git_settings(&self, view: &View) -> Result<()> {
        let mut settings = String::new();
        for entry in
            git(&view.tree, &["config", "-z", "--get-regexp", GIT_SETTINGS]).unwrap_or_default().split('\0')
        {
            let Some((name, value)) = entry.split_once('\n') else { continue };
            let Some((section, key)) = name.rsplit_once('.') else { continue };
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            settings += &format!("[{section}]\n\t{key} = \"{value}\"\n");
        }
        // Without the user's own excludes, `git status` would list what it does not list for them.
        if let Ok(excludes) =
            git(&view.tree, &["config", "--global", "--includes", "--path", "core.excludesFile"])
            && let Ok(patterns) = std::fs::read(excludes.trim_end())
        {
            self.write_at_home(".gitignore-global", patterns)?;
            settings += "[core]\n\texcludesFile = ~/.gitignore-global\n";
        }
        self.write_at_home(".gitconfig", settings.into_bytes())
    }

    fn write_at_home(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        std::fs::create_dir_all(self.folders.home())?;
        let home = Disk::open(&self.folders.home())?;
        let path = RelPath::default().join(name);
        home.remove_all(&path)?;
        home.restore(&path, &FileBytes { bytes, ..FileBytes::default() })
    }
}

/// Whether a folder of a layer hides the real one, as after `rm -r d; mkdir d`.
#[cfg(target_os = "linux")]
fn is_opaque(folder: &std::path::Path) -> bool {
    let mut value = [0; 1];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value[..]).is_ok() && value == *b"y"
}

#[cfg(not(target_os = "linux"))]
fn is_opaque(_: &std::path::Path) -> bool {
    false
}
