//! The copy of the source tree: carries out the plans that keep it up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;

use super::mirror::{Aim, Change, Entry, Plan, Record, Records, Source, UNKNOWN};
use super::{CopyProgress, mend, store, write};
use crate::exec::credentials;
use crate::exec::draft::{CLOCK_TICK, PLACEHOLDER, PathMap};
use crate::exec::limits::spare_disk_bytes;
use crate::parallel::Pool;
use crate::text;
use crate::workspace::{FileKind, FileStamp, IgnoreRules, RelPath, Watcher};

/// What an entry takes on disk beside its bytes.
const BYTES_PER_ENTRY: u64 = 2048;
/// A smaller update is made without a look at the disk's room.
const SMALL_BYTES: u64 = 256 << 10;

pub struct CopiedTree {
    pub path: PathBuf,
    pub handle: Dir,
    pub records: Records,
    pub source: Source,
    /// From the real tree to this one.
    pub paths: PathMap,
    pub watcher: Arc<Watcher>,
    pub progress: Arc<CopyProgress>,
    pub cache: PathBuf,
    pub secrets: BTreeSet<RelPath>,
    /// A build in the copy may have seen the sources as they were at this time.
    pub last_build: Option<SystemTime>,
    /// `None` once something may have changed.
    pub changes: Option<Arc<BTreeMap<PathBuf, Change>>>,
    /// Since these were last taken.
    pub has_new_output: bool,
    pub warnings: Vec<String>,
}

/// How one file is to be copied.
struct Task<'a> {
    path: &'a Path,
    entry: &'a Entry,
    /// What takes the place of a secret.
    cover: Option<Vec<u8>>,
    is_mended: bool,
    is_renewed: bool,
}

pub fn as_relative(path: &Path) -> Option<RelPath> {
    RelPath::within(Path::new(""), path)
}

impl CopiedTree {
    pub fn changes(&mut self) -> io::Result<Arc<BTreeMap<PathBuf, Change>>> {
        if let Some(changes) = &self.changes {
            return Ok(Arc::clone(changes));
        }
        let mut changes = self.records.changes_in(&self.path, &self.handle)?;
        changes.retain(|path, _| !self.is_repository(path));
        Ok(Arc::clone(self.changes.insert(Arc::new(changes))))
    }

    /// og has written or removed these files, which spares a look at all the others.
    pub fn note_writes(&mut self, paths: &[RelPath]) {
        let Some(changes) = self.changes.as_mut().map(Arc::make_mut) else { return };
        for path in paths.iter().map(RelPath::as_path) {
            let is_in_known_folder = path.ancestors().skip(1).any(|folder| changes.contains_key(folder));
            let is_file = |found: cap_std::fs::Metadata| !found.is_dir();
            let was_file = self.records.get(path).is_some_and(|record| !record.is_folder);
            if was_file && !is_in_known_folder && self.handle.symlink_metadata(path).is_ok_and(is_file) {
                changes.insert(path.to_owned(), Change::File);
            } else {
                self.changes = None;
                return;
            }
        }
    }

    /// Whether this is the `.git` of one of the user's repositories. A build may have others of its own.
    pub fn is_repository(&self, path: &Path) -> bool {
        let tree = &self.watcher.tree;
        path.ends_with(".git")
            && tree.root.join(path).exists()
            && as_relative(path).is_some_and(|path| {
                path.parent().is_root() || !tree.ignore_rules(&tree.disk).is_output(&path.parent(), true)
            })
    }

    /// Brings all that is at or below `tops` up to date. It leaves alone the files that `is_own` names.
    pub fn update(
        &mut self,
        tops: impl IntoIterator<Item = PathBuf>,
        aim: Aim,
        is_own: &dyn Fn(&RelPath) -> bool,
    ) -> Result<()> {
        let mut plan =
            self.records.plan(tops, aim, (&self.source, &self.path), &|path| self.is_repository(path));
        if plan.removals.is_empty() && plan.entries.is_empty() {
            return Ok(());
        }
        // The plan comes first, so that no secret that it names can be unknown.
        self.secrets = self.watcher.sensitive().secrets;
        let watcher = Arc::clone(&self.watcher);
        let mut rules = watcher.tree.ignore_rules(&watcher.tree.disk);
        let is_own = |path: &Path| as_relative(path).is_some_and(|path| is_own(&path));
        self.changes = None;
        for path in &plan.removals {
            self.remove(path, aim, &is_own, &mut rules)
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        self.fit_on_disk(&mut plan, &mut rules)?;
        let mut tasks = Vec::new();
        for (path, entry) in &plan.entries {
            if is_own(path) && !(entry.is_folder && self.handle.is_dir(path)) {
                let record =
                    Record { is_folder: entry.is_folder, real: entry.fingerprint(), ..Record::default() };
                self.records.insert(path, record);
            } else if entry.is_folder {
                let made = self.handle.create_dir(path).or_else(|_| write::make_folders(&self.handle, path));
                made.with_context(|| format!("cannot copy the folder {}", path.display()))?;
                self.records.insert(path, Record { is_folder: true, ..Record::default() });
            } else {
                tasks.push(self.task(path, entry, aim, &mut rules));
            }
        }
        self.progress.begin(tasks.len());
        let copied = Pool::for_items(tasks.len()).map(&tasks, |task| self.copy(task));
        self.progress.begin(0);
        let mut failure = Ok(());
        for (task, copied) in tasks.iter().zip(copied) {
            self.records.remove(task.path);
            match copied {
                Ok(record) => {
                    self.records.insert(task.path, record);
                    self.records.renewed.extend(task.is_renewed.then(|| task.path.to_owned()));
                }
                Err(error) => {
                    write::remove(&self.handle, task.path)?;
                    // It has gone since, or the user cannot read it either. Windows may refuse to make a link.
                    let is_harmless = [ErrorKind::NotFound, ErrorKind::PermissionDenied]
                        .contains(&error.kind())
                        || (cfg!(windows) && task.entry.is_link);
                    if !is_harmless {
                        failure = Err(error).with_context(|| format!("cannot copy {}", task.path.display()));
                    }
                }
            }
        }
        failure
    }

    fn remove(
        &mut self,
        top: &Path,
        aim: Aim,
        is_own: &dyn Fn(&Path) -> bool,
        rules: &mut IgnoreRules,
    ) -> io::Result<()> {
        let recorded = self.records.at_and_below(top);
        self.records.remove(top);
        let is_folder = recorded.first().is_some_and(|(_, record)| record.is_folder);
        let is_output = as_relative(top).is_some_and(|top| rules.is_output(&top, is_folder));
        if !is_own(top) && (aim == Aim::Restore || is_output) {
            return write::remove(&self.handle, top);
        }
        // What commands have made in a folder keeps it there.
        for (path, record) in recorded.iter().rev().filter(|(path, _)| !is_own(path)) {
            if record.is_folder {
                self.handle.remove_dir(path).ok();
            } else {
                write::remove(&self.handle, path)?;
            }
        }
        Ok(())
    }

    fn task<'a>(&mut self, path: &'a Path, entry: &'a Entry, aim: Aim, rules: &mut IgnoreRules) -> Task<'a> {
        let mut task = Task { path, entry, cover: None, is_mended: false, is_renewed: false };
        let Some(relative) = as_relative(path) else { return task };
        let tree = &self.watcher.tree;
        if self.secrets.contains(&relative) {
            task.cover = Some(tree.stand_in(&relative).unwrap_or_else(|| PLACEHOLDER.into()));
        } else if path.ends_with(".git/config") {
            task.cover = credentials::redact_file(&self.source.path_of(path, entry)).map(String::into_bytes);
        }
        task.is_mended = mend::may_hold_path(path) && rules.is_output(&relative, false);
        if let Some(last_build) = self.last_build {
            let is_input = tree.kind(&relative, false, rules).0 == FileKind::Input;
            self.has_new_output |= !is_input && aim == Aim::Follow;
            task.is_renewed = is_input && entry.stamp.is_some_and(|stamp| stamp.modified() <= last_build);
        }
        task
    }

    fn copy(&self, task: &Task) -> io::Result<Record> {
        self.progress.step()?;
        let Task { path, entry, .. } = *task;
        let (from, stamp) = (self.source.path_of(path, entry), entry.stamp.ok_or(ErrorKind::NotFound)?);
        // Until then, the real file could be written again and keep its stamp.
        if stamp.changed_after(SystemTime::now() - CLOCK_TICK) && !stamp.changed_after(SystemTime::now()) {
            std::thread::sleep(CLOCK_TICK);
        }
        let mut text = task.cover.clone();
        if text.is_none() && task.is_mended && !entry.is_link && stamp.bytes <= mend::MAX_BYTES {
            text = mend::mended(&fs::read(&from)?, &self.paths).map(String::into_bytes);
        }
        let copy = if text.is_none() && entry.is_link {
            let target = fs::read_link(&from)?;
            let mapped = target.to_str().map(|target| PathBuf::from(&*self.paths.to_draft(target)));
            write::write_link(&self.handle, path, &mapped.unwrap_or(target), &from)?;
            self.path.join(path).symlink_metadata()?
        } else {
            match text {
                Some(text) => write::write_file(&self.handle, path, &text, stamp.mode)?,
                None => write::copy_file(&from, &self.handle, path)?,
            }
            let time = if task.is_renewed {
                SystemTime::now()
            } else if mend::is_bound_to_path(&from, &self.source.tree) {
                UNIX_EPOCH + Duration::from_secs(1)
            } else {
                stamp.modified()
            };
            write::set_time(&self.handle, path, time)?
        };
        let copy = FileStamp::of_any(&copy).map_or(UNKNOWN, FileStamp::fingerprint);
        Ok(Record { is_folder: false, real: entry.fingerprint(), copy, bytes: stamp.bytes })
    }

    /// Leaves out ignored entries until the rest fits: first logs, then builds, and packages last.
    fn fit_on_disk(&mut self, plan: &mut Plan, rules: &mut IgnoreRules) -> Result<()> {
        let size = |entry: &Entry| BYTES_PER_ENTRY + entry.stamp.map_or(0, |stamp| stamp.bytes);
        let mut needed: u64 = plan.entries.iter().map(|(_, entry)| size(entry)).sum();
        if needed < SMALL_BYTES {
            return Ok(());
        }
        // Half of the room stays for what commands will build.
        let room = || Ok::<_, io::Error>((spare_disk_bytes(&self.path)? / 2).min(store::MAX_BYTES));
        if needed > room()? {
            store::remove_old(&self.cache, 0);
        }
        let room = room()?;
        if needed <= room {
            return Ok(());
        }
        let mut ignored = BTreeMap::<RelPath, u64>::new();
        for (path, entry) in &plan.entries {
            let Some(path) = as_relative(path) else { continue };
            let mut parts = path.parents().chain([path.clone()]);
            if let Some(top) = parts.find(|part| rules.is_output(part, entry.is_folder || *part != path)) {
                *ignored.entry(top).or_default() += size(entry);
            }
        }
        let tree = &self.watcher.tree;
        let order = [FileKind::Trace, FileKind::Output, FileKind::Input, FileKind::Package];
        let mut ignored = Vec::from_iter(ignored.into_iter().filter(|(_, bytes)| *bytes > room / 100));
        ignored.sort_by_cached_key(|(top, bytes)| {
            let (kind, _) = tree.kind(top, tree.disk.is_plain_folder(top), rules);
            (order.iter().position(|other| *other == kind), std::cmp::Reverse(*bytes))
        });
        let mut left_out = Vec::new();
        for (top, bytes) in ignored {
            if needed > room {
                needed -= bytes;
                plan.entries.retain(|(path, _)| !path.starts_with(top.as_path()));
                self.records.remove(top.as_path());
                write::remove(&self.handle, top.as_path())?;
                self.source.left_out.insert(top.as_path().to_owned());
                left_out.push(top);
            }
        }
        let (folder, room_text) = (self.cache.display(), text::size(room));
        ensure!(
            needed <= room,
            "a copy of the project's sources needs {}, and there is room for {room_text} in {folder}. Free some space, or set XDG_CACHE_HOME",
            text::size(needed)
        );
        self.warnings.push(format!(
            "The draft has no copy of {}, because there is room for only {room_text} in {folder}.",
            RelPath::list(&left_out)
        ));
        Ok(())
    }
}
