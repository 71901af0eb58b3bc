//! What all the conversations and workers of one project share.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Notify;

use crate::config::{Config, Dirs, Overrides};
use crate::exec::{Probe, toolchains};
use crate::map::Index;
#[cfg(feature = "mcp")]
use crate::mcp::McpHost;
use crate::plugin::PluginHost;
use crate::provider::{CompletionCosts, Model};
use crate::sync::Lock;
use crate::workspace::{InputScanner, LazyWatcher, Workspace};

/// Gives a project's config as it is now, under a client's overrides.
pub type ConfigSource = Box<dyn Fn(&Path, &Overrides) -> Result<Config> + Send + Sync>;

pub struct Services {
    pub workspace: Arc<Workspace>,
    pub index: Arc<Index>,
    pub plugins: PluginHost,
    #[cfg(feature = "mcp")]
    pub mcp: McpHost,
    /// Kept for as long as the config that it came from stands.
    pub completion_model: Lock<Option<(Config, Arc<Model>)>>,
    pub completion_costs: CompletionCosts,
    pub dirs: Dirs,
    pub probe: Probe,
    pub inputs: Arc<InputScanner>,
    /// The watcher has seen an input change on disk.
    pub disk_changed: Arc<Notify>,
    config_source: ConfigSource,
    last_config: Lock<Option<Arc<Config>>>,
}

impl Services {
    /// Starts nothing. `config` only says where og's own folders are.
    pub fn new(root: &Path, config: &Config, config_source: ConfigSource) -> Result<Self> {
        let workspace = Arc::new(Workspace::open(root, config)?);
        let disk_changed = Arc::new(Notify::new());
        let changed = Arc::clone(&disk_changed);
        let watcher =
            Arc::new(LazyWatcher::new(Arc::clone(&workspace), toolchains::output_folders, move || {
                changed.notify_one()
            }));
        let home = config.dirs.home.clone();
        let package_folders = move || toolchains::package_folders(&home);
        Ok(Self {
            index: Index::new(Arc::clone(&workspace), Arc::clone(&watcher), &config.dirs),
            inputs: Arc::new(InputScanner::new(Arc::clone(&workspace), watcher, package_folders)),
            workspace,
            plugins: PluginHost::default(),
            #[cfg(feature = "mcp")]
            mcp: McpHost::default(),
            completion_model: Lock::default(),
            completion_costs: CompletionCosts::default(),
            dirs: config.dirs.clone(),
            probe: Probe::default(),
            disk_changed,
            config_source,
            last_config: Lock::default(),
        })
    }

    /// The config is read anew for each turn and each query, so that mending it needs no restart.
    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        self.workspace.check_in_place()?;
        let config = (self.config_source)(self.workspace.root(), overrides)?;
        self.workspace.reconfigure(&config)?;
        *self.last_config.lock() = Some(Arc::new(config.clone()));
        Ok(config)
    }

    /// For the project itself, which reads no file.
    pub fn last_config(&self) -> Option<Arc<Config>> {
        self.last_config.lock().clone()
    }

    pub async fn shut_down(&self) {
        self.plugins.shut_down().await;
        #[cfg(feature = "mcp")]
        self.mcp.shut_down().await;
    }
}
