//! A project's one watcher, which starts when a draft or the map first needs it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::Watcher;
use crate::workspace::{SourceTree, Workspace};

pub struct LazyWatcher {
    workspace: Arc<Workspace>,
    /// Gives the build folders outside the project.
    outputs: fn() -> Vec<PathBuf>,
    started: OnceLock<Arc<Watcher>>,
    /// Called when a source has changed on disk.
    on_change: Arc<dyn Fn() + Send + Sync>,
}

impl LazyWatcher {
    pub fn new(
        workspace: Arc<Workspace>,
        outputs: fn() -> Vec<PathBuf>,
        on_change: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self { workspace, outputs, started: OnceLock::new(), on_change: Arc::new(on_change) }
    }

    pub fn get(&self) -> Option<&Arc<Watcher>> {
        self.started.get()
    }

    /// The first call walks the source tree, and so blocks.
    pub fn start(&self) -> Result<Arc<Watcher>> {
        if let Some(watcher) = self.get() {
            return Ok(Arc::clone(watcher));
        }
        let tree = SourceTree::open(&self.workspace)?;
        let on_change = Arc::clone(&self.on_change);
        let watcher = Watcher::start(tree, (self.outputs)(), move || on_change())
            .context("og cannot watch the project's files. Raise the sysctl fs.inotify.max_user_instances")?;
        Ok(Arc::clone(self.started.get_or_init(|| watcher)))
    }
}
