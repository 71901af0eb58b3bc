//! The stamps of all that a command in the project may depend on: sources, ignored inputs and packages.
//! A scan is the truth, and the watcher only saves a slow one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::{FileKind, FileStamp, IgnoreRules, LazyWatcher, RelPath, SourceTree, WatchMark, Workspace};
use crate::sync::Lock;

/// A scan that is quicker than this is never skipped.
const QUICK_SCAN: Duration = Duration::from_millis(5);

/// Paths are from the top of the source tree.
#[derive(Debug, Default, PartialEq)]
pub struct Inputs {
    project: RelPath,
    /// Each file and each empty folder. One entry stands for a whole folder of packages.
    stamps: BTreeMap<RelPath, u64>,
    /// For the packages that are installed outside the tree.
    elsewhere: u64,
    /// The topmost paths of build output. A build may renew them, but a check may lean on their being there.
    outputs: BTreeSet<RelPath>,
}

impl Inputs {
    /// The paths in the tree at or below which the two differ.
    pub fn differences(&self, other: &Self) -> Vec<RelPath> {
        let mut paths = Vec::new();
        for (one, other) in [(self, other), (other, self)].into_iter().filter(|_| !std::ptr::eq(self, other))
        {
            let differing = one.stamps.iter().filter(|(path, stamp)| other.stamps.get(*path) != Some(stamp));
            paths.extend(differing.map(|(path, _)| path.clone()));
        }
        paths
    }

    pub fn has_outputs_of(&self, earlier: &Self) -> bool {
        self.outputs.is_superset(&earlier.outputs)
    }

    /// Whether every difference is in a path of the project that the caller knows of by other means.
    pub fn differs_only_in(&self, other: &Self, is_known: impl Fn(&RelPath) -> bool) -> bool {
        let is_known = |path: &RelPath| path.relative_to(&self.project).is_some_and(|path| is_known(&path));
        self.elsewhere == other.elsewhere && self.differences(other).iter().all(is_known)
    }
}

pub struct InputScanner {
    workspace: Arc<Workspace>,
    pub watcher: Arc<LazyWatcher>,
    /// Gives the folders of packages outside the project.
    package_folders: Box<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
    last: Lock<Option<Scan>>,
}

struct Scan {
    inputs: Arc<Inputs>,
    mark: Option<WatchMark>,
    took: Duration,
}

impl InputScanner {
    pub fn new(
        workspace: Arc<Workspace>,
        watcher: Arc<LazyWatcher>,
        package_folders: impl Fn() -> Vec<PathBuf> + Send + Sync + 'static,
    ) -> Self {
        Self { workspace, watcher, package_folders: Box::new(package_folders), last: Lock::default() }
    }

    /// In a large project, this misses what the watcher cannot see until the next [`Self::scan`]. It blocks.
    pub fn current(&self) -> Result<Arc<Inputs>> {
        self.workspace.check_in_place()?;
        if let Some(Scan { inputs, mark, took }) = &*self.last.lock()
            && *took > QUICK_SCAN
            && mark.is_some()
            && *mark == self.last_change()
        {
            return Ok(Arc::clone(inputs));
        }
        self.scan()
    }

    /// What the last scan found, however old that is.
    pub fn latest(&self) -> Option<Arc<Inputs>> {
        Some(Arc::clone(&self.last.lock().as_ref()?.inputs))
    }

    pub fn scan(&self) -> Result<Arc<Inputs>> {
        self.workspace.check_in_place()?;
        let (started, mark) = (Instant::now(), self.last_change());
        let tree = SourceTree::open(&self.workspace)?;
        let mut inputs = Inputs { project: tree.project.clone(), ..Inputs::default() };
        walk(
            &tree,
            &mut |Entry { path, kind, top, file }| {
                let stamp = || hash((path, file.and_then(|file| FileStamp::of_any(&file.metadata().ok()?))));
                match kind {
                    FileKind::Input => _ = inputs.stamps.insert(path.clone(), stamp()),
                    FileKind::Package => *inputs.stamps.entry(top.clone()).or_default() ^= stamp(),
                    FileKind::Output => _ = inputs.outputs.insert(top.clone()),
                    FileKind::Trace => {}
                }
            },
            FileKind::is_input,
        );
        inputs.elsewhere = hash(
            (self.package_folders)().iter().map(|folder| FileStamp::of_entry(folder)).collect::<Vec<_>>(),
        );
        let mut last = self.last.lock();
        let unchanged = last.take().map(|last| last.inputs).filter(|last| **last == inputs);
        let inputs = unchanged.unwrap_or_else(|| Arc::new(inputs));
        *last = Some(Scan { inputs: Arc::clone(&inputs), mark, took: started.elapsed() });
        Ok(inputs)
    }

    /// The topmost paths of the build output that has been written since that moment.
    pub fn outputs_since(&self, mark: Option<WatchMark>, time: SystemTime) -> Result<Vec<RelPath>> {
        let tree = SourceTree::open(&self.workspace)?;
        let mut tops = Vec::new();
        let changes = self.watcher.get().zip(mark).map(|(watcher, mark)| watcher.changes_since(mark));
        if let Some(changes) = changes.filter(|changes| !changes.is_incomplete) {
            let mut rules = tree.ignore_rules(&tree.disk);
            for path in &changes.outputs {
                if let (FileKind::Output, top) = tree.kind(path, tree.disk.is_plain_folder(path), &mut rules)
                {
                    tops.push(top);
                }
            }
            tops.extend(changes.has_outside_output.then(RelPath::default));
        } else {
            walk(
                &tree,
                &mut |Entry { kind, top, file, .. }| {
                    let is_new = |file: &fs::DirEntry| {
                        FileStamp::of_entry(&file.path()).is_some_and(|stamp| stamp.changed_after(time))
                    };
                    if kind == FileKind::Output && file.is_some_and(is_new) {
                        tops.push(top.clone());
                    }
                },
                |kind| kind != FileKind::Trace,
            );
        }
        tops.sort();
        tops.dedup();
        Ok(tops)
    }

    fn last_change(&self) -> Option<WatchMark> {
        self.watcher.get()?.last_input_change()
    }
}

struct Entry<'a> {
    path: &'a RelPath,
    kind: FileKind,
    /// The topmost path of that kind.
    top: &'a RelPath,
    /// `None` for a folder that is empty, or is not entered.
    file: Option<&'a fs::DirEntry>,
}

fn walk(tree: &SourceTree, visit: &mut dyn FnMut(Entry), goes_into: impl Fn(FileKind) -> bool) {
    let mut rules: IgnoreRules = tree.ignore_rules(&tree.disk);
    let mut folders = vec![(RelPath::default(), FileKind::Input, RelPath::default())];
    while let Some((folder, above, top_above)) = folders.pop() {
        let mut is_empty = true;
        for file in fs::read_dir(tree.absolute(&folder)).into_iter().flatten().flatten() {
            is_empty = false;
            let path = folder.join(&file.file_name().to_string_lossy());
            let is_folder = file.file_type().is_ok_and(|kind| kind.is_dir());
            let kind = tree.kind_within(above, &path, is_folder, &mut rules);
            let top = if kind == above { &top_above } else { &path };
            if !is_folder {
                visit(Entry { path: &path, kind, top, file: Some(&file) });
            } else if goes_into(kind) {
                folders.push((path.clone(), kind, top.clone()));
            } else {
                visit(Entry { path: &path, kind, top, file: None });
            }
        }
        if is_empty {
            visit(Entry { path: &folder, kind: above, top: &top_above, file: None });
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
