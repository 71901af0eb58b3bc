//! A draft that is a copy of the source tree, for where no overlay can be mounted.
//!
//! The copy is kept in og's cache. A draft that takes it over first makes it equal to the user's files.

mod leftovers;
mod mend;
mod mirror;
mod repositories;
pub mod store;
mod surroundings;
mod tree;
mod write;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use tokio::process::Command;

use self::mirror::{Aim, Record, Records, Source};
use self::repositories::Repositories;
use self::store::CopyFolder;
use self::surroundings::{Surroundings, below_root};
use self::tree::CopiedTree;
use super::{Draft, DraftFolders, Leftovers, PathMap, Refresh, Refreshed, Stopped, Touched};
use crate::child;
use crate::config::Config;
use crate::exec::advice::{self, Attempt};
use crate::exec::guard::{GuardNotes, GuardTerms};
use crate::exec::installs::copy_tree;
use crate::exec::limits::{Limits, Resource};
use crate::exec::process::shell_program;
use crate::exec::sandbox::TMP;
use crate::exec::scratch::remove_tree;
use crate::exec::toolchains;
use crate::workspace::{Disk, FileStamp, InputScanner, Inputs, RelPath, Watcher, real_path};

const NOT_OPEN: &str = "the draft has been stopped";
const RECORDS: &str = "records";
/// If a look at all the real files is quicker than this, the watcher is not relied on.
const QUICK_LOOK: Duration = Duration::from_millis(5);

pub struct CopiedDraft {
    open: Option<OpenCopy>,
    /// It stays this draft's through a reset.
    folder: Option<Arc<CopyFolder>>,
    is_confined: bool,
    inputs: Arc<InputScanner>,
    watcher: Arc<Watcher>,
    folders: DraftFolders,
    progress: Arc<CopyProgress>,
}

struct OpenCopy {
    folder: Arc<CopyFolder>,
    tree: CopiedTree,
    disk: Arc<Disk>,
    surroundings: Surroundings,
    repositories: Repositories,
    folders: DraftFolders,
    /// The latest scan of the real files whose changes the copy has.
    followed: Option<Arc<Inputs>>,
    is_small: bool,
}

/// How far a conversation's copying has got.
#[derive(Default)]
pub struct CopyProgress {
    done: AtomicUsize,
    total: AtomicUsize,
    is_abandoned: AtomicBool,
}

impl CopyProgress {
    /// For the user, while files are being copied.
    pub fn describe(&self) -> Option<String> {
        let (done, total) = (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed));
        (done < total).then(|| format!("copying the project for the draft: {done} of {total} files"))
    }

    /// Has all copying stop soon. What has been copied is kept.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    fn begin(&self, total: usize) {
        self.done.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    fn step(&self) -> io::Result<()> {
        self.done.fetch_add(1, Ordering::Relaxed);
        if self.is_abandoned.load(Ordering::Relaxed) {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            Ok(())
        }
    }
}

impl CopiedDraft {
    pub fn new(
        is_confined: bool,
        inputs: Arc<InputScanner>,
        watcher: Arc<Watcher>,
        folders: DraftFolders,
        progress: Arc<CopyProgress>,
    ) -> Self {
        Self { open: None, folder: None, is_confined, inputs, watcher, folders, progress }
    }

    fn notes(&self) -> GuardNotes {
        GuardNotes { own: self.folders.own.join("notes"), shared: self.folders.tmp.with_file_name("shared") }
    }

    fn copy(&mut self) -> Result<&mut OpenCopy> {
        self.open.as_mut().context(NOT_OPEN)
    }

    /// Takes a kept copy or a new one, and makes it equal to the user's files.
    fn take_copy(&mut self, config: &Config) -> Result<OpenCopy> {
        let (real, cache) = (&self.watcher.tree.root, &config.dirs.cache);
        let folder = match self.folder.clone() {
            Some(folder) => folder,
            None => Arc::clone(self.folder.insert(Arc::new(CopyFolder::take(cache, real)?))),
        };
        store::remove_old(cache, store::MAX_BYTES);
        let root = folder.path.join("root");
        for made in [&root, &self.folders.tmp] {
            fs::create_dir_all(made)?;
        }
        let (path, in_root) =
            (root.join(below_root(real)), Dir::open_ambient_dir(&root, cap_std::ambient_authority())?);
        write::make_folders(&in_root, &below_root(real))?;
        let mut paths = PathMap::default();
        paths.add(real, &path);
        let mut records = Records::load(&folder.path.join(RECORDS));
        for renewed in std::mem::take(&mut records.renewed) {
            records.insert(&renewed, Record::default());
        }
        let tree = CopiedTree {
            handle: in_root.open_dir(below_root(real))?,
            records,
            source: Source {
                tree: real.clone(),
                installs: self.folders.installs_in(real),
                left_out: BTreeSet::new(),
            },
            paths,
            watcher: Arc::clone(&self.watcher),
            progress: Arc::clone(&self.progress),
            cache: cache.clone(),
            secrets: BTreeSet::new(),
            last_build: None,
            changes: None,
            has_new_output: false,
            warnings: Vec::new(),
            path,
        };
        let mut copy = OpenCopy {
            folder,
            disk: Arc::new(Disk::open(&tree.path)?),
            surroundings: Surroundings::new(config, real, &root, &self.folders.tmp)?,
            tree,
            repositories: Repositories::default(),
            folders: self.folders.clone(),
            followed: self.inputs.latest(),
            is_small: false,
        };
        copy.start_anew()?;
        Ok(copy)
    }
}

impl OpenCopy {
    fn start_anew(&mut self) -> Result<()> {
        let around = self.leftovers_around();
        for entry in around.entries.iter().chain(&around.caches) {
            remove_tree(entry);
        }
        if let Some(installs) = &self.folders.installs {
            let outside = installs.join(leftovers::OUTSIDE_INSTALLS);
            copy_tree(&outside, &self.surroundings.root, SystemTime::UNIX_EPOCH)?;
        }
        // The last draft may have had other secrets, or other stand-ins for them.
        let covered = fs::read_to_string(self.folder.path.join("covered")).unwrap_or_default();
        self.tree.secrets = covered.lines().map(|path| RelPath::default().join(path)).collect();
        self.doubt_secrets()?;
        self.tree.update([PathBuf::new()], Aim::Restore, &|_| false)?;
        self.tree.changes = Some(Arc::default());
        self.is_small = true;
        Ok(self.folder.note_use(&self.tree.source.tree, self.tree.records.bytes())?)
    }

    /// Has the next update of these paths make anew each file that is a secret, or was one.
    fn doubt_secrets(&mut self) -> Result<Vec<PathBuf>> {
        let (secrets, tree) = (self.tree.watcher.sensitive().secrets, &self.tree.watcher.tree);
        let mut doubted = Vec::new();
        for path in secrets.union(&self.tree.secrets) {
            let cover = tree.stand_in(path).unwrap_or_else(|| super::PLACEHOLDER.into());
            let is_covered = self.disk.content(path).ok().flatten().is_some_and(|now| now.bytes == cover);
            if is_covered != secrets.contains(path) {
                doubted.push(path.as_path().to_owned());
            }
        }
        for path in &doubted {
            if self.tree.records.get(path).is_some() {
                self.tree.records.insert(path, Record::default());
            }
        }
        let list: Vec<_> = secrets.iter().map(RelPath::as_str).collect();
        if secrets != self.tree.secrets {
            fs::write(self.folder.path.join("covered"), list.join("\n"))?;
        }
        self.tree.secrets = secrets;
        Ok(doubted)
    }

    /// The entry, at or above `path`, where a command has removed a whole real folder.
    fn removed_folder(&self, path: &RelPath) -> Option<RelPath> {
        let is_removed = |part: &RelPath| {
            self.tree.records.get(part.as_path()).is_some_and(|record| record.is_folder)
                && !self.disk.is_plain_folder(part)
        };
        path.parents().chain([path.clone()]).find(is_removed)
    }
}

impl Drop for OpenCopy {
    fn drop(&mut self) {
        let new_entries = self.tree.changes.iter().flat_map(|changes| changes.keys());
        let new_files = new_entries.flat_map(|path| {
            ignore::WalkBuilder::new(self.tree.path.join(path)).standard_filters(false).build().flatten()
        });
        let built: u64 = new_files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        let saved = self.tree.records.save(&self.folder.path.join(RECORDS));
        let noted = self.folder.note_use(&self.tree.source.tree, self.tree.records.bytes() + built);
        if let Err(error) = saved.and(noted) {
            log::info!("draft: the copy cannot be kept: {error}");
        }
    }
}

impl Draft for CopiedDraft {
    fn is_intact(&mut self) -> bool {
        let is_whole = |copy: &OpenCopy| {
            copy.disk.is_at(&copy.tree.path)
                && real_path(&copy.tree.path) == copy.tree.path
                && copy.tree.path.exists()
        };
        self.open.as_ref().is_none_or(is_whole) && !self.notes().is_stopped()
    }

    fn open(&mut self, config: &Config, _: bool) -> Result<()> {
        match &mut self.open {
            Some(copy) if copy.surroundings.config == *config => {}
            Some(copy) => {
                let root = copy.surroundings.root.clone();
                copy.surroundings =
                    Surroundings::new(config, &copy.tree.source.tree, &root, &self.folders.tmp)?;
            }
            None => self.open = Some(self.take_copy(config).context("the project cannot be copied")?),
        }
        Ok(())
    }

    fn disk(&self) -> Result<&Arc<Disk>> {
        Ok(&self.open.as_ref().context(NOT_OPEN)?.disk)
    }

    fn paths(&self) -> PathMap {
        self.open.as_ref().map(|copy| copy.surroundings.paths.clone()).unwrap_or_default()
    }

    fn stamp(&self, path: &RelPath) -> Option<FileStamp> {
        FileStamp::of_entry(&self.open.as_ref()?.tree.path.join(path.as_path()))
    }

    fn hides(&self, path: &RelPath) -> bool {
        self.open.as_ref().is_some_and(|copy| {
            copy.tree.secrets.contains(path)
                || path.as_path().ancestors().any(|part| copy.tree.is_repository(part))
        })
    }

    fn secrets(&self) -> BTreeSet<RelPath> {
        self.open.as_ref().map(|copy| copy.tree.secrets.clone()).unwrap_or_default()
    }

    fn refresh(&mut self, refresh: Refresh) -> Result<Refreshed> {
        let Refresh { real, shown, mut dropped, is_own, has_jobs } = refresh;
        let scanned = self.inputs.latest();
        let copy = self.copy()?;
        dropped.extend(shown.iter().chain(&real.outputs).filter_map(|path| copy.removed_folder(path)));
        let as_path = |path: &RelPath| PathBuf::from(path.as_str());
        let mut restored = copy.doubt_secrets()?;
        restored.extend(dropped.iter().map(as_path));
        copy.tree.update(restored, Aim::Restore, &|_| false)?;
        copy.tree.update(real.outputs.iter().map(as_path), Aim::Restore, is_own)?;

        // A scan finds what the watcher cannot see, and a check speaks for what that scan found.
        let mut changed: Vec<_> = real.sources.iter().map(as_path).collect();
        let mut looks_at_all = real.is_incomplete || copy.is_small;
        match (&copy.followed, &scanned) {
            (Some(followed), Some(scanned)) => {
                changed.extend(followed.differences(scanned).iter().map(as_path))
            }
            (None, Some(_)) => looks_at_all = true,
            (_, None) => {}
        }
        let started = Instant::now();
        copy.tree.update(if looks_at_all { vec![PathBuf::new()] } else { changed }, Aim::Follow, is_own)?;
        copy.is_small = looks_at_all && started.elapsed() < QUICK_LOOK;
        copy.followed = scanned;
        copy.repositories.update(&copy.tree, &copy.folder.path.join("git"))?;
        copy.tree.changes.take_if(|_| has_jobs);
        Ok(Refreshed {
            dropped,
            has_new_output: std::mem::take(&mut copy.tree.has_new_output) || !real.outputs.is_empty(),
            warnings: std::mem::take(&mut copy.tree.warnings),
        })
    }

    fn note_writes(&mut self, paths: &[RelPath]) {
        if let Some(copy) = &mut self.open {
            copy.tree.note_writes(paths);
        }
    }

    fn command(&mut self, config: &Config, script: &str, has_network: bool) -> Result<Command> {
        let (is_confined, notes, tmp) = (self.is_confined, self.notes(), self.folders.tmp.clone());
        let copy = self.copy()?;
        fs::create_dir_all(&tmp)?;
        let mut downloads = Vec::new();
        if has_network {
            let made = toolchains::made_caches(config, script);
            copy.surroundings =
                Surroundings::new(config, &copy.tree.source.tree, &copy.surroundings.root, &tmp)?;
            downloads.extend(
                made.iter()
                    .filter(|cache| copy.surroundings.downloads.contains(cache))
                    .map(|cache| real_path(cache)),
            );
        }
        copy.surroundings.furnish(script)?;
        let around = &copy.surroundings;
        let mut command = if is_confined {
            let mut readable = around.readable.clone();
            readable.extend(copy.repositories.borrowed.iter().cloned());
            readable.push(copy.folder.path.join("git"));
            let writable = vec![around.root.clone(), tmp.clone()];
            GuardTerms { readable, writable, downloads, has_network, limits: Limits::of(config), notes }
                .command(shell_program(config))?
        } else {
            child::command(shell_program(config))?
        };
        let folder = around.root.join(below_root(&config.root));
        command
            .envs(around.variables(script, has_network || !is_confined, &tmp))
            .env("PWD", &folder)
            .current_dir(folder);
        copy.tree.changes = None;
        copy.tree.last_build = Some(SystemTime::now());
        Ok(command)
    }

    fn note_end(&mut self) {
        if let Some(copy) = &mut self.open {
            copy.tree.changes = None;
            copy.tree.last_build = Some(SystemTime::now());
        }
    }

    fn touched(&mut self, is_known: &dyn Fn(&RelPath) -> bool) -> Result<Touched, Stopped> {
        if !self.is_intact() {
            return Err(Stopped::Ended(self.reset()));
        }
        self.open.as_mut().ok_or(Stopped::Ended(None))?.touched(is_known).map_err(Stopped::TooLarge)
    }

    fn leftovers(&mut self, is_own: &dyn Fn(&RelPath) -> bool) -> Result<Leftovers> {
        self.copy()?.leftovers(is_own)
    }

    fn remove(&mut self, leftovers: &Leftovers) -> Result<()> {
        let tree = &mut self.copy()?.tree;
        let mut restored = Vec::new();
        for entry in &leftovers.entries {
            match entry.strip_prefix(&tree.path) {
                Ok(path) => restored.push(path.to_owned()),
                Err(_) => remove_tree(entry),
            }
        }
        if !leftovers.has_builds || leftovers.caches.is_empty() {
            tree.last_build = None;
        }
        let unchanged = tree.changes.take();
        for path in &restored {
            // Each of these is in a folder that a command has made, and that stays.
            if tree.records.get(path).is_none() {
                write::remove(&tree.handle, path)?;
            }
        }
        let rest = unchanged.map(|changes| {
            let kept = changes.iter().filter(|(path, _)| !restored.iter().any(|top| path.starts_with(top)));
            Arc::new(kept.map(|(path, change)| (path.clone(), *change)).collect())
        });
        restored.retain(|path| tree.records.get(path).is_some());
        tree.update(restored, Aim::Restore, &|_| false)?;
        tree.changes = rest;
        Ok(())
    }

    fn save_installs(&mut self, since: SystemTime, to: &Path) -> Result<bool> {
        self.copy()?.save_installs(since, to)
    }

    fn shows_real_writes(&self) -> bool {
        false
    }

    fn advise_on_paths(&self, attempt: &Attempt, started: SystemTime) -> Vec<String> {
        let Some(copy) = self.open.as_ref().filter(|_| self.is_confined) else { return Vec::new() };
        let (around, tree) = (&copy.surroundings, &copy.tree.source.tree);
        let mut advice = Vec::new();
        for (word, path) in advice::named_paths(&attempt.script, &around.config) {
            let own = around.root.join(below_root(&path));
            let is_written = FileStamp::at(&own).is_some_and(|stamp| stamp.changed_after(started));
            if is_written && !path.starts_with(tree) && !around.is_in_place(&below_root(&path)) {
                advice.push(advice::lost_write(word));
                break;
            }
        }
        if !attempt.has_failed && !attempt.output.contains("No such file") && !attempt.was_denied() {
            return advice;
        }
        let named = advice::named_paths(&attempt.output, &around.config)
            .chain(advice::named_paths(&attempt.script, &around.config));
        for (word, path) in named {
            let is_home = path.starts_with(real_path(&around.config.dirs.home));
            let is_readable =
                around.readable.iter().any(|folder| path.starts_with(folder) || folder.starts_with(&path));
            let is_denied_line = |line: &str| line.contains(word) && line.to_lowercase().contains("denied");
            let was_denied = attempt.output.lines().any(is_denied_line) && !word.contains(".git");
            advice.push(if was_denied && (path.starts_with(tree) || (path.starts_with(TMP) && !is_home)) {
                format!("This draft is a copy, so {word} works only as an argument or in a redirection. Elsewhere, use a relative path or $TMPDIR.")
            } else if was_denied && is_readable {
                advice::READ_ONLY_PLACE.into()
            } else if path.exists() && !is_readable && !path.starts_with(tree) && !path.starts_with("/dev") && !tree.starts_with(&path) {
                advice::hidden_path(word, &path)
            } else {
                continue;
            });
            break;
        }
        advice
    }

    fn reset(&mut self) -> Option<Resource> {
        let exhausted = self.notes().end_commands();
        if let Some(mut copy) = self.open.take()
            && exhausted == Some(Resource::Disk)
        {
            remove_tree(&self.folders.tmp);
            // The room must be free again at once.
            copy.start_anew().ok();
        }
        exhausted
    }
}
