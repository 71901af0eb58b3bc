//! Follows the changes to a source tree on disk, so that nothing has to walk it again.
//!
//! A question first takes in the events that the system has queued, so its answer covers every
//! change that was made before it.

mod events;
mod lazy;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;

use self::events::{Event, Events, WatchId};
pub use self::lazy::LazyWatcher;
use super::kinds::is_editors_file;
use super::{IgnoreRules, RelPath, Sensitive, SourceTree};
use crate::sync::Lock;

/// A burst of changes, such as a build's, is reported once in this time.
const REPORT_INTERVAL: Duration = Duration::from_millis(50);

/// Builds keep making new names, which must not fill the memory.
const MAX_OUTPUTS: usize = 50_000;

/// A moment in the order of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchMark(u64);

#[derive(Default)]
pub struct DiskChanges {
    /// The paths that git would not ignore, and that were written, made or removed.
    pub sources: BTreeSet<RelPath>,
    /// The same of ignored paths. A folder of dependencies reports only its packages.
    pub outputs: Vec<RelPath>,
    /// Something ignored has changed, as it does in a build.
    pub has_new_output: bool,
    /// That was in a build folder outside the tree.
    pub has_outside_output: bool,
    /// The sources that were made, and are gone again.
    pub passing: Vec<RelPath>,
    /// The folders that were removed or moved away, whether or not another has taken the name.
    pub removed_folders: BTreeSet<RelPath>,
    /// Some changes may be missing.
    pub is_incomplete: bool,
    /// The moment up to which this tells.
    pub until: WatchMark,
}

pub struct Watcher {
    pub tree: SourceTree,
    events: Arc<Events>,
    state: Lock<State>,
}

#[derive(Default)]
struct State {
    now: WatchMark,
    folders: HashMap<WatchId, Folder>,
    sources: HashMap<RelPath, SourceChange>,
    outputs: HashMap<RelPath, WatchMark>,
    removed_folders: HashMap<RelPath, WatchMark>,
    last_input: WatchMark,
    last_output: WatchMark,
    last_outside_output: WatchMark,
    last_overflow: WatchMark,
    /// The system would watch no more folders, or does not hear of what other machines write.
    is_partial: bool,
    sensitive: Sensitive,
    /// Those by which the tree was last searched.
    secret_rules: Vec<String>,
}

enum Folder {
    InTree(RelPath),
    /// A build folder outside the tree, or one below it.
    Output(PathBuf),
}

struct SourceChange {
    last: WatchMark,
    /// When it was made, if that is the first that was heard of it.
    made: Option<WatchMark>,
}

impl State {
    fn note_output(&mut self, path: &RelPath) {
        if self.outputs.len() >= MAX_OUTPUTS {
            // A folder stands for all that has changed in it.
            for (path, last) in std::mem::take(&mut self.outputs) {
                let folder = path.parents().next_back();
                let latest = self.outputs.entry(folder.unwrap_or(path)).or_default();
                *latest = last.max(*latest);
            }
        }
        self.outputs.insert(path.clone(), self.now);
    }
}

impl Watcher {
    /// Walks the tree once. `outputs` are build folders outside it. `on_change` is called, on another
    /// thread, when a source or an ignored input has changed.
    pub fn start(
        tree: SourceTree,
        outputs: Vec<PathBuf>,
        on_change: impl Fn() + Send + 'static,
    ) -> Result<Arc<Self>> {
        let events = Arc::new(Events::new()?);
        let watcher = Arc::new(Self { tree, events: Arc::clone(&events), state: Lock::default() });
        {
            let mut state = watcher.state.lock();
            state.secret_rules = watcher.tree.secret_rules();
            state.is_partial = events::is_remote(&watcher.tree.root);
            watcher.watch_all(&mut state);
            for folder in outputs {
                watcher.watch_output(folder, &mut state);
            }
        }
        let weak = Arc::downgrade(&watcher);
        if cfg!(target_os = "linux") {
            std::thread::Builder::new().spawn(move || report_changes(&events, &weak, on_change))?;
        }
        Ok(watcher)
    }

    pub fn changes_since(&self, mark: WatchMark) -> DiskChanges {
        let mut state = self.state.lock();
        self.catch_up(&mut state);
        let (mut sources, mut passing) = (BTreeSet::new(), Vec::new());
        for (path, change) in state.sources.iter().filter(|(_, change)| change.last > mark) {
            let came_and_went = change.made.is_some_and(|made| made > mark) && !self.tree.disk.exists(path);
            if came_and_went {
                passing.push(path.clone());
            } else {
                sources.insert(path.clone());
            }
        }
        let is_incomplete = state.is_partial || state.last_overflow > mark;
        let has_new_output = is_incomplete || state.last_output > mark;
        let mut outputs = Vec::new();
        if state.last_output > mark {
            outputs
                .extend(state.outputs.iter().filter(|(_, last)| **last > mark).map(|(path, _)| path.clone()));
        }
        let has_outside_output = state.last_outside_output > mark;
        DiskChanges {
            sources,
            outputs,
            has_new_output,
            has_outside_output,
            passing,
            removed_folders: state
                .removed_folders
                .iter()
                .filter(|(_, last)| **last > mark)
                .map(|(path, _)| path.clone())
                .collect(),
            is_incomplete,
            until: state.now,
        }
    }

    pub fn now(&self) -> WatchMark {
        let mut state = self.state.lock();
        self.catch_up(&mut state);
        state.now
    }

    /// `None` if some may be missed.
    pub fn last_input_change(&self) -> Option<WatchMark> {
        let mut state = self.state.lock();
        self.catch_up(&mut state);
        if state.is_partial { None } else { Some(state.last_input) }
    }

    pub fn has_changed_since(&self, path: &RelPath, mark: WatchMark) -> bool {
        let mut state = self.state.lock();
        self.catch_up(&mut state);
        state.sources.get(path).is_some_and(|change| change.last > mark)
    }

    pub fn sensitive(&self) -> Sensitive {
        let mut state = self.state.lock();
        self.catch_up(&mut state);
        let rules = self.tree.secret_rules();
        if state.is_partial || state.secret_rules != rules {
            state.secret_rules = rules;
            state.sensitive = self.tree.find_sensitive();
        }
        state.sensitive.secrets.retain(|path| self.tree.disk.exists(path));
        state.sensitive.repositories.retain(|path| self.tree.disk.exists(path));
        state.sensitive.clone()
    }

    fn catch_up(&self, state: &mut State) {
        let events = self.events.take();
        if events.is_empty() {
            return;
        }
        state.now.0 += 1;
        let mut rules = self.tree.ignore_rules(&self.tree.disk);
        for event in events {
            match event {
                Event::Overflow => {
                    state.last_overflow = state.now;
                    state.last_input = state.now;
                    self.watch_all(state);
                }
                Event::Unwatched(id) => _ = state.folders.remove(&id),
                Event::Changed { folder, name, is_folder, is_new } => match state.folders.get(&folder) {
                    Some(Folder::InTree(folder)) => {
                        self.note(&folder.join(&name), is_folder, is_new, &mut rules, state);
                    }
                    Some(Folder::Output(folder)) => {
                        state.last_output = state.now;
                        state.last_outside_output = state.now;
                        if is_folder && is_new {
                            self.watch_output(folder.join(name), state);
                        }
                    }
                    None => {}
                },
            }
        }
    }

    fn note(
        &self,
        path: &RelPath,
        is_folder: bool,
        is_new: bool,
        rules: &mut IgnoreRules,
        state: &mut State,
    ) {
        let mut visit = |path: &RelPath, is_folder: bool| {
            let goes_in = self.tree.inspect(path, is_folder, &mut state.sensitive);
            if path.name() == ".git" || is_editors_file(path.name()) {
                return false;
            }
            if rules.is_output(path, is_folder) {
                state.last_output = state.now;
                state.note_output(path);
                if self.tree.kind(path, is_folder, rules).0.is_input() {
                    state.last_input = state.now;
                }
            } else {
                let made = if is_new { Some(state.now) } else { None };
                state.sources.entry(path.clone()).or_insert(SourceChange { last: state.now, made }).last =
                    state.now;
                state.last_input = state.now;
                if is_folder && !is_new {
                    state.removed_folders.insert(path.clone(), state.now);
                }
            }
            if goes_in && is_new {
                self.watch(Folder::InTree(path.clone()), state);
            }
            goes_in
        };
        // A new folder may have been filled before it could be watched.
        if visit(path, is_folder) && is_new {
            self.tree.walk(path, visit);
        }
    }

    fn watch_all(&self, state: &mut State) {
        self.watch(Folder::InTree(RelPath::default()), state);
        self.tree.walk(&RelPath::default(), |path, is_folder| {
            let goes_in = self.tree.inspect(path, is_folder, &mut state.sensitive);
            if goes_in {
                self.watch(Folder::InTree(path.clone()), state);
            }
            goes_in
        });
    }

    fn watch_output(&self, top: PathBuf, state: &mut State) {
        for entry in ignore::WalkBuilder::new(top).standard_filters(false).build().flatten() {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                self.watch(Folder::Output(entry.into_path()), state);
            }
        }
    }

    fn watch(&self, folder: Folder, state: &mut State) {
        let path = match &folder {
            Folder::InTree(path) => self.tree.absolute(path),
            Folder::Output(path) => path.clone(),
        };
        match self.events.watch(&path) {
            Ok(id) => _ = state.folders.insert(id, folder),
            Err(error) => state.is_partial |= error.kind() == std::io::ErrorKind::StorageFull,
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // That raises an event, which lets the thread see that it is no longer needed.
        for id in self.state.lock().folders.keys() {
            self.events.unwatch(*id);
        }
    }
}

fn report_changes(events: &Events, watcher: &Weak<Watcher>, on_change: impl Fn()) {
    let mut reported = WatchMark::default();
    loop {
        events.wait();
        let Some(watcher) = watcher.upgrade() else { return };
        let last_input = {
            let mut state = watcher.state.lock();
            watcher.catch_up(&mut state);
            state.last_input
        };
        drop(watcher);
        if std::mem::replace(&mut reported, last_input) != last_input {
            on_change();
        }
        std::thread::sleep(REPORT_INTERVAL);
    }
}
