//! What all the conversations and jobs of one project share.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use tokio::sync::Notify;

use crate::config::{Config, Dirs, Overrides};
use crate::map::Index;
#[cfg(feature = "mcp")]
use crate::mcp::McpHost;
use crate::plugin::PluginHost;
use crate::shell::view::toolchains;
use crate::workspace::{SourceTree, Watcher, Workspace};

/// Gives a project's config as it is now, under a client's overrides.
pub type ConfigSource = Box<dyn Fn(&Path, &Overrides) -> Result<Config> + Send + Sync>;

pub struct Services {
    pub workspace: Arc<Workspace>,
    pub index: Arc<Index>,
    pub plugins: PluginHost,
    #[cfg(feature = "mcp")]
    pub mcp: McpHost,
    pub dirs: Dirs,
    /// The watcher has seen a source change on disk.
    pub disk_changed: Arc<Notify>,
    /// Started for the first draft.
    watcher: OnceLock<Arc<Watcher>>,
    config_source: ConfigSource,
}

impl Services {
    /// Starts nothing. `config` only says where og's own folders are.
    pub fn new(root: &Path, config: &Config, config_source: ConfigSource) -> Result<Self> {
        let workspace = Arc::new(Workspace::open(root, config)?);
        Ok(Self {
            index: Index::new(Arc::clone(&workspace), &config.dirs),
            workspace,
            plugins: PluginHost::default(),
            #[cfg(feature = "mcp")]
            mcp: McpHost::default(),
            dirs: config.dirs.clone(),
            disk_changed: Arc::default(),
            watcher: OnceLock::new(),
            config_source,
        })
    }

    /// The config is read anew for each turn and each query, so that mending it needs no restart.
    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        let config = (self.config_source)(self.workspace.root(), overrides)?;
        self.workspace.reconfigure(&config)?;
        Ok(config)
    }

    pub fn watcher(&self) -> Option<&Arc<Watcher>> {
        self.watcher.get()
    }

    /// The first call walks the source tree, and so blocks.
    pub fn start_watcher(&self) -> Result<Arc<Watcher>> {
        if let Some(watcher) = self.watcher() {
            return Ok(Arc::clone(watcher));
        }
        let tree = SourceTree::open(&self.workspace)?;
        let changed = Arc::clone(&self.disk_changed);
        let watcher = Watcher::start(tree, toolchains::output_folders(), move || changed.notify_one())
            .context("og cannot watch the project's files. Raise the sysctl fs.inotify.max_user_instances")?;
        Ok(Arc::clone(self.watcher.get_or_init(|| watcher)))
    }

    pub async fn shut_down(&self) {
        self.plugins.shut_down().await;
        #[cfg(feature = "mcp")]
        self.mcp.shut_down().await;
    }
}
