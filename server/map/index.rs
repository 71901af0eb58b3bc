//! Keeps an entry for each file, up to date in the background. Whoever asks takes what is ready.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, PoisonError};
use std::time::{Duration, Instant};

use super::cache;
use super::entry::Entry;
use super::history::History;
use super::role::Role;
use crate::config::{Dirs, dirs};
use crate::parallel::Pool;
use crate::sync::Lock;
use crate::workspace::{FileStamp, LazyWatcher, RelPath, Snapshot, WatchMark, Workspace};

/// A larger file is known by its path alone.
const MAX_READ_BYTES: u64 = 2 << 20;
/// A long build is saved this often, and then ever less often, so that short runs make progress.
const FIRST_SAVE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// The watcher does not see a change to git's own ignore rules or to og's config, so a walk is not trusted for ever.
const WALK_LIFETIME: Duration = Duration::from_secs(600);

/// What the editor and the proposal add to the disk.
#[derive(Default)]
pub struct Overlay {
    /// Texts that stand in for the disk's: unsaved or staged. `None` is a file that is gone.
    pub texts: BTreeMap<RelPath, Option<Arc<str>>>,
    pub open: Vec<RelPath>,
}

impl Overlay {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { texts: snapshot.unsaved(), open: snapshot.open_paths().cloned().collect() }
    }
}

pub struct Index {
    pub(super) workspace: Arc<Workspace>,
    watcher: Arc<LazyWatcher>,
    cache: PathBuf,
    state: Lock<State>,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of their paths.
    entries: Vec<Arc<Entry>>,
    /// When the refresh that is running began.
    running: Option<Instant>,
    history: Arc<History>,
    is_complete: bool,
    /// When the last walk began, and the watcher's moment that the entries are true to.
    watched: Option<(Instant, WatchMark)>,
}

impl Index {
    /// Costs nothing until the first refresh.
    pub fn new(workspace: Arc<Workspace>, watcher: Arc<LazyWatcher>, dirs: &Dirs) -> Arc<Self> {
        let cache = dirs.cache.join("map").join(dirs::project_key(workspace.root()));
        Arc::new(Self { workspace, watcher, cache, state: Lock::default(), finished: Condvar::new() })
    }

    /// Starts a refresh in the background, unless one is running.
    pub fn refresh(self: &Arc<Self>) -> &Self {
        let mut state = self.state.lock();
        if state.running.is_none() {
            let index = Arc::clone(self);
            let spawned = std::thread::Builder::new().spawn(move || index.update());
            state.running = spawned.ok().map(|_| Instant::now());
        }
        self
    }

    /// Blocks until the refresh ends, or has run for `patience`.
    pub fn wait(&self, patience: Duration) {
        let state = self.state.lock();
        let left = state.running.map_or(Duration::ZERO, |since| patience.saturating_sub(since.elapsed()));
        drop(
            self.finished
                .wait_timeout_while(state, left, |state| state.running.is_some())
                .unwrap_or_else(PoisonError::into_inner),
        );
    }

    /// For a request that can do nothing without the index.
    pub fn wait_until_ready(&self) {
        self.wait(LONGEST_WAIT);
    }

    /// Whether every file has been read at least once.
    pub fn is_complete(&self) -> bool {
        self.state.lock().is_complete
    }

    pub(super) fn history(&self) -> Arc<History> {
        Arc::clone(&self.state.lock().history)
    }

    /// The files as they are on disk, among which may be some that have become secrets.
    pub(super) fn saved_entries(&self) -> Vec<Arc<Entry>> {
        self.state.lock().entries.clone()
    }

    pub(super) fn entries(&self, overlay: &Overlay) -> Vec<Arc<Entry>> {
        let mut entries = self.saved_entries();
        // A file may have become a secret since it was indexed.
        entries.retain(|entry| !self.workspace.is_secret(&entry.path, ""));
        for (path, text) in &overlay.texts {
            let entry = text
                .as_ref()
                .filter(|text| !self.workspace.is_secret(path, text))
                .map(|text| Arc::new(Entry::read(path.clone(), text)));
            match (entries.binary_search_by(|entry| entry.path.cmp(path)), entry) {
                (Ok(at), Some(entry)) => entries[at] = entry,
                (Ok(at), None) => drop(entries.remove(at)),
                // An ignored file stays out of the map, even when it is open.
                (Err(at), Some(entry)) if !self.workspace.disk.exists(path) => entries.insert(at, entry),
                (Err(_), _) => {}
            }
        }
        entries
    }

    fn update(&self) {
        if self.read_edited_files().is_none() {
            // A run of one prompt has no use for the watcher, so the second refresh starts it.
            let watcher =
                if self.is_complete() { self.watcher.start().ok() } else { self.watcher.get().cloned() };
            let watched =
                watcher.map(|watcher| (Instant::now(), watcher.changes_since(WatchMark::default()).until));
            self.walk();
            self.state.lock().watched = watched;
        }
        let mut state = self.state.lock();
        (state.running, state.is_complete) = (None, true);
        self.finished.notify_all();
    }

    /// `None` if more may have happened than edits to known files. Only a walk tells which files count.
    fn read_edited_files(&self) -> Option<()> {
        let (walked, mark) = self.state.lock().watched?;
        let changes = self.watcher.get()?.changes_since(mark);
        if changes.is_incomplete || walked.elapsed() > WALK_LIFETIME {
            return None;
        }
        let entries = self.saved_entries();
        let mut edited = Vec::new();
        for path in changes.sources {
            let at = entries
                .binary_search_by(|entry| entry.path.cmp(&path))
                .ok()
                .filter(|_| !path.name().ends_with("ignore"))?;
            let is_file =
                std::fs::symlink_metadata(self.workspace.root().join(path.as_path())).ok()?.is_file();
            let stamp = FileStamp::at(&self.workspace.root().join(path.as_path())).filter(|_| is_file)?;
            edited.push((at, path, stamp));
        }
        Pool::for_items(edited.len()).for_each(&edited, |(at, path, stamp)| {
            let entry = Arc::new(self.read(path, *stamp));
            self.state.lock().entries[*at] = entry;
        });
        log::info!("map: read {} of {} files, without a walk", edited.len(), entries.len());
        self.read_history();
        self.state.lock().watched = Some((walked, changes.until));
        Some(())
    }

    fn read_history(&self) {
        let history = History::read(self.workspace.root(), &self.cache.with_extension("history"));
        self.state.lock().history = Arc::new(history);
    }

    fn walk(&self) {
        let mut known = self.saved_entries();
        let is_first = known.is_empty();
        let files = std::thread::scope(|scope| {
            let walk = scope.spawn(|| self.workspace.stamped_files());
            if is_first {
                known = cache::load(&self.cache).unwrap_or_default();
                self.state.lock().entries.clone_from(&known);
            }
            self.read_history();
            walk.join().unwrap_or_default()
        });
        let known: HashMap<_, _> = known.iter().map(|entry| (&entry.path, entry)).collect();
        let entry = |path: &RelPath| {
            known.get(path).map_or_else(|| Arc::new(Entry::unread(path.clone())), |entry| Arc::clone(entry))
        };
        let entries: Vec<_> = files.iter().map(|(path, _)| entry(path)).collect();
        let mut outdated: Vec<_> =
            (0..files.len()).filter(|&at| entries[at].stamp != Some(files[at].1)).collect();
        outdated.sort_by_key(|&at| entries[at].role);
        let has_changed = !outdated.is_empty() || known.len() != entries.len();
        self.state.lock().entries = entries;
        drop(known);

        self.read_all(&files, &outdated);
        log::info!("map: read {} of {} files", outdated.len(), files.len());
        if has_changed && (is_first || outdated.len() > 50) {
            self.save();
        }
    }

    fn read_all(&self, files: &[(RelPath, FileStamp)], outdated: &[usize]) {
        let started = Instant::now();
        let next_save = Lock::new(FIRST_SAVE);
        Pool::for_items(outdated.len()).for_each(outdated, |&at| {
            let (path, stamp) = &files[at];
            let entry = Arc::new(self.read(path, *stamp));
            self.state.lock().entries[at] = entry;

            let mut due = next_save.lock();
            if started.elapsed() > *due {
                *due = started.elapsed() * 3;
                // The other threads read on while this one saves.
                drop(due);
                self.save();
            }
        });
    }

    fn read(&self, path: &RelPath, stamp: FileStamp) -> Entry {
        let is_wanted = Role::of(path) != Role::Data;
        if is_wanted && stamp.bytes > MAX_READ_BYTES {
            log::info!("map: {path} is too large to read, and is ranked by its path");
        }
        let entry = match (is_wanted && stamp.bytes <= MAX_READ_BYTES).then(|| self.workspace.disk.read(path))
        {
            Some(Ok(Some((content, _)))) if !self.workspace.is_secret(path, &content) => {
                Entry::read(path.clone(), &content)
            }
            _ => Entry { role: Role::Data, ..Entry::unread(path.clone()) },
        };
        Entry { stamp: Some(stamp), ..entry }
    }

    fn save(&self) {
        cache::save(&self.cache, &self.saved_entries());
    }
}
