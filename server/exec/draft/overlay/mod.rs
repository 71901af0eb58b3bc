//! A draft that is mounted where commands expect the project. The real source tree lies below, and
//! a *layer* above it takes every write, so that neither side has to walk the project.

mod covers;
mod layer;
mod leftovers;
mod paths;
pub mod view;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use tokio::process::Command;

use self::covers::CoverFiles;
use self::view::View;
use super::{Draft, DraftFolders, HeldByJob, Leftovers, Refresh, Refreshed, Stopped, Touched, git_settings};
use crate::config::Config;
use crate::exec::advice::Attempt;
use crate::exec::installs::copy_tree;
use crate::exec::limits::Resource;
use crate::exec::namespace::{Covers, DraftHolder, Loopback};
use crate::exec::process::shell_program;
use crate::exec::sandbox::TMP;
use crate::exec::scratch::remove_tree;
use crate::workspace::{Disk, FileBytes, FileStamp, RelPath, Watcher};

const NOT_MOUNTED: &str = "the draft has been stopped";

pub struct Overlay {
    mount: Option<Mounted>,
    loopback: Arc<Loopback>,
    watcher: Arc<Watcher>,
    folders: DraftFolders,
    cover_files: CoverFiles,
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

impl Draft for Overlay {
    fn is_intact(&mut self) -> bool {
        let layers = self.folders.layers();
        self.mount.as_mut().is_none_or(|mount| layers.exists() && mount.holder.is_alive())
    }

    /// A new config takes a new mount, which waits until no job needs the old one.
    fn open(&mut self, config: &Config, has_jobs: bool) -> Result<()> {
        let network = self.loopback.holder()?;
        self.mount.take_if(|mount| mount.holder.network() != network);
        if self.mount.as_ref().is_some_and(|mount| mount.config == *config) {
            return Ok(());
        }
        let view = View::new(config, &self.folders)?;
        match &mut self.mount {
            Some(mount) if mount.view == view => mount.config = config.clone(),
            Some(_) if has_jobs => {}
            _ => self.mount(view, config, network)?,
        }
        Ok(())
    }

    fn disk(&self) -> Result<&Arc<Disk>> {
        Ok(&self.mount.as_ref().context(NOT_MOUNTED)?.disk)
    }

    fn stamp(&self, path: &RelPath) -> Option<FileStamp> {
        FileStamp::of_entry(&self.mount.as_ref()?.layer_folder.join(path.as_path()))
    }

    fn hides(&self, path: &RelPath) -> bool {
        let Some(mount) = &self.mount else { return false };
        self.watcher.tree.absolute(path).ancestors().any(|part| mount.covers.contains_key(part))
    }

    fn secrets(&self) -> BTreeSet<RelPath> {
        self.cover_files.secrets.clone()
    }

    fn refresh(&mut self, refresh: Refresh) -> Result<Refreshed> {
        let Refresh { real, shown, mut dropped, has_jobs, .. } = refresh;
        let mount = self.mount.as_mut().context(NOT_MOUNTED)?;
        if has_jobs {
            // The overlay keeps showing what a process holds, until it is removed through the overlay.
            mount.holder.refresh(&mount.covers)?;
            let gone = real.sources.iter().filter(|path| !self.watcher.tree.disk.exists(path));
            for path in real.removed_folders.iter().chain(gone) {
                if !mount.disk.exists(path) {
                    continue;
                }
                mount.disk.remove_all(path).ok();
                if mount.disk.exists(path)
                    && !mount.covers.keys().any(|cover| cover.starts_with(self.watcher.tree.absolute(path)))
                {
                    return Err(HeldByJob(path.clone()).into());
                }
                dropped.insert(path.clone());
            }
        }
        dropped.extend(shown.iter().filter_map(|path| mount.hiding_entry(path)));
        dropped.extend(mount.outdated_output(real));
        for entry in &dropped {
            Disk::open(&mount.layer_folder)?
                .remove_all(entry)
                .with_context(|| format!("cannot reset {entry} in the draft"))?;
        }
        let covers = self.cover_files.covers(&self.watcher, &self.folders)?;
        // A cover pins the folders above it, so it must come off for a new one of those to show.
        let mut unmoved = covers.clone();
        unmoved.retain(|path, _| {
            let in_tree = RelPath::within(&self.watcher.tree.root, path).unwrap_or_default();
            !in_tree.parents().any(|parent| real.sources.contains(&parent))
        });
        if unmoved != covers {
            mount.holder.refresh(&unmoved)?;
        }
        mount.holder.refresh(&covers)?;
        mount.covers = covers;
        Ok(Refreshed { dropped, has_new_output: real.has_new_output, warnings: Vec::new() })
    }

    fn command(&mut self, config: &Config, _: &str, has_network: bool) -> Result<Command> {
        let holder = &mut self.mount.as_mut().context(NOT_MOUNTED)?.holder;
        let mut command = holder.command(shell_program(config), has_network, config)?;
        command.env_remove("TEMP").env_remove("TMP").current_dir(&config.root);
        Ok(command)
    }

    fn touched(&mut self, is_known: &dyn Fn(&RelPath) -> bool) -> Result<Touched, Stopped> {
        let mount = self.mount.as_mut().ok_or(Stopped::Ended(None))?;
        if !mount.holder.is_alive() {
            return Err(Stopped::Ended(self.reset()));
        }
        mount.walk_layer(is_known).map_err(Stopped::TooLarge)
    }

    fn leftovers(&mut self, is_own: &dyn Fn(&RelPath) -> bool) -> Result<Leftovers> {
        Ok(self.mount.as_ref().context(NOT_MOUNTED)?.leftovers(is_own))
    }

    fn remove(&mut self, leftovers: &Leftovers) -> Result<()> {
        leftovers.entries.iter().for_each(|entry| remove_tree(entry));
        Ok(())
    }

    fn save_installs(&mut self, since: SystemTime, to: &Path) -> Result<bool> {
        self.mount.as_ref().context(NOT_MOUNTED)?.save_installs(since, to)
    }

    fn shows_real_writes(&self) -> bool {
        true
    }

    fn advise_on_paths(&self, attempt: &Attempt, started: SystemTime) -> Vec<String> {
        let Some(mount) = &self.mount else { return Vec::new() };
        let mut advice = Vec::from_iter(mount.advise_on_lost_write(&attempt.script, started));
        if attempt.has_failed || attempt.output.contains("No such file") {
            advice.extend(mount.advise_on_hidden_path(attempt));
        }
        advice
    }

    fn reset(&mut self) -> Option<Resource> {
        let exhausted = self.mount.take().and_then(|mount| mount.holder.end());
        remove_tree(&self.folders.layers());
        if exhausted == Some(Resource::Disk) {
            for folder in [self.folders.tmp.clone(), self.folders.var_tmp(), self.folders.home()] {
                remove_tree(&folder);
            }
        }
        exhausted
    }
}

impl Overlay {
    pub fn new(loopback: Arc<Loopback>, watcher: Arc<Watcher>, folders: DraftFolders) -> Self {
        Self { mount: None, loopback, watcher, folders, cover_files: CoverFiles::default() }
    }

    fn mount(&mut self, view: View, config: &Config, network: u32) -> Result<()> {
        self.mount = None;
        for (name, bytes) in
            git_settings::HOME_FILES.iter().zip(git_settings::home_files(&view.tree, TMP.as_ref()))
        {
            self.write_at_home(name, bytes)?;
        }
        for (path, folder) in view.own_folders() {
            if let Some(installs) = self.folders.installs_in(path) {
                copy_tree(&installs, folder, SystemTime::UNIX_EPOCH)?;
            }
        }
        let holder = DraftHolder::start(network, &view)?;
        self.mount = Some(Mounted {
            disk: Arc::new(Disk::open(&holder.way_to(&view.tree)).context("cannot open the draft")?),
            holder,
            layer_folder: self.folders.layer_of(&view.tree),
            view,
            config: config.clone(),
            watcher: Arc::clone(&self.watcher),
            covers: Covers::new(),
        });
        Ok(())
    }

    fn write_at_home(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        std::fs::create_dir_all(self.folders.home())?;
        let home = Disk::open(&self.folders.home())?;
        let path = RelPath::default().join(name);
        home.remove_all(&path)?;
        home.restore(&path, &FileBytes { bytes, ..FileBytes::default() })
    }
}
