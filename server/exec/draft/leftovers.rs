//! What earlier commands have left in a draft, and could make a check pass that would fail for the user.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::SyncedDraft;
use super::sync::CLOCK_TICK;
use crate::workspace::{DiskChanges, FileStamp, RelPath};

/// Cargo tells by itself whether what it has in these is valid. It links its programs anew from there.
const CARGO_CACHES: [&str; 4] = [".fingerprint", "deps", "build", "incremental"];
/// These are quickly made again, so the model's draft can lose them before a check.
const SMALL_CACHES: [&str; 6] =
    ["__pycache__", ".pytest_cache", ".ruff_cache", ".hypothesis", ".eslintcache", ".coverage"];
/// How the names begin of what runners, and og, leave in `/tmp` and no test depends on.
const HARMLESS_IN_TMP: [&str; 8] = [
    "og-transcript",
    "og-output-",
    "og-lfs",
    "pytest-of-",
    "node-compile-cache",
    "v8-compile-cache",
    "jest_",
    "hsperfdata_",
];
/// What lies deeper is a leftover.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Leftovers {
    /// The topmost ones, as og reaches them.
    pub entries: Vec<PathBuf>,
    /// There are some in a `/tmp` that is not this draft's to empty.
    pub in_shared_tmp: bool,
    /// The folders that may stay, since their tools tell what is valid.
    pub caches: Vec<PathBuf>,
    /// One of those goes by the times of the sources.
    pub has_builds: bool,
}

pub enum Sort {
    /// og put it there.
    Own,
    Cache,
    BuildCache,
    /// It is a leftover, whatever is in it.
    Leftover,
    /// A folder that may be there even if it is empty.
    RealFolder,
    /// It is a leftover, unless something in it is not.
    Other,
}

impl Leftovers {
    pub fn add(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.caches.extend(other.caches);
        self.has_builds |= other.has_builds;
    }
}

/// Sorts all that is in `top`. `sort` is told whether a path is a folder.
pub fn sort_entries(top: &Path, sort: &dyn Fn(&RelPath, bool) -> Sort) -> Leftovers {
    let mut found = Leftovers::default();
    sort_folder(top, &RelPath::default(), sort, &mut found);
    found
}

/// Gives whether anything in the folder stays.
pub fn sort_folder(
    top: &Path,
    folder: &RelPath,
    sort: &dyn Fn(&RelPath, bool) -> Sort,
    found: &mut Leftovers,
) -> bool {
    let mut has_staying = false;
    for entry in fs::read_dir(top.join(folder.as_path())).into_iter().flatten().flatten() {
        let path = folder.join(&entry.file_name().to_string_lossy());
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let before = found.entries.len();
        let stays = match sort(&path, is_folder) {
            Sort::Own => true,
            cache @ (Sort::Cache | Sort::BuildCache) => {
                found.has_builds |= matches!(cache, Sort::BuildCache);
                found.caches.push(entry.path());
                true
            }
            Sort::Leftover => false,
            // Python writes nothing else there.
            _ if path.name() == "__pycache__" => false,
            Sort::RealFolder => {
                sort_folder(top, &path, sort, found);
                true
            }
            Sort::Other => {
                is_folder && path.parents().count() < MAX_DEPTH && sort_folder(top, &path, sort, found)
            }
        };
        if !stays {
            found.entries.truncate(before);
            found.entries.push(entry.path());
        }
        has_staying |= stays;
    }
    has_staying
}

/// `shown` is where commands see the entry.
pub fn is_build_cache(shown: &Path, entry: &Path) -> bool {
    let name = shown.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_cargos = || [shown, entry].iter().any(|path| path.with_file_name(".fingerprint").is_dir());
    name == ".mypy_cache" || (CARGO_CACHES.contains(&name) && is_cargos())
}

/// Whether it is in Cargo's folder, where Cargo makes anew all that it uses.
fn is_cargos_own(entry: &Path, caches: &[PathBuf]) -> bool {
    let targets = caches
        .iter()
        .filter(|cache| cache.ends_with(".fingerprint"))
        .filter_map(|cache| cache.parent()?.parent());
    targets.into_iter().any(|target| entry.starts_with(target))
}

pub fn is_harmless_in_tmp(path: &RelPath) -> bool {
    HARMLESS_IN_TMP.iter().any(|start| path.as_str().starts_with(start))
}

fn was_written_during(folder: &Path, times: &[Range<SystemTime>]) -> bool {
    let mut entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.any(|entry| {
        let is_file = entry.file_type().is_some_and(|kind| !kind.is_dir());
        let stamp = FileStamp::of_entry(entry.path()).filter(|_| is_file);
        stamp.is_some_and(|stamp| {
            times
                .iter()
                .any(|time| stamp.changed_after(time.start - CLOCK_TICK) && !stamp.changed_after(time.end))
        })
    })
}

impl SyncedDraft {
    /// Takes out all that commands have left, but for caches. [`Self::sync`] is due afterwards.
    pub fn clean(&mut self) -> Result<()> {
        let found = self.leftovers()?;
        // A copy looks at every real file itself.
        let missed_changes = self.draft.shows_real_writes()
            && self
                .known
                .last_sync
                .as_ref()
                .is_some_and(|sync| self.watcher.changes_since(sync.mark).is_incomplete);
        if found.has_builds && !missed_changes {
            self.draft.remove(&found)?;
            for (path, file) in &mut self.known.files {
                file.forget_unless(self.draft.stamp(path));
            }
            return Ok(());
        }
        // With no build to keep valid, a real file may show again with its own time.
        let mut found = self.draft.leftovers(&|_| false)?;
        if found.has_builds {
            found.entries.append(&mut found.caches);
        }
        self.draft.remove(&found)?;
        self.known = Default::default();
        Ok(())
    }

    /// Whether a check would find nothing here that it would not find in a clean draft.
    pub fn is_clean(&mut self, is_for_cargo: bool) -> Result<bool> {
        if self.known.may_differ {
            return Ok(false);
        }
        let found = self.leftovers()?;
        let is_harmless = |entry: &PathBuf| {
            SMALL_CACHES.iter().any(|name| entry.ends_with(name))
                || (is_for_cargo && is_cargos_own(entry, &found.caches))
        };
        if found.in_shared_tmp || !found.entries.iter().all(is_harmless) {
            return Ok(false);
        }
        let other_runs = &self.known.other_runs;
        Ok(other_runs.is_empty() || !found.caches.iter().any(|cache| was_written_during(cache, other_runs)))
    }

    /// Drops the caches that could hold another text's code. [`Self::sync`] is due afterwards.
    pub fn drop_small_caches(&mut self) -> Result<()> {
        if self.known.may_differ {
            return Ok(());
        }
        let is_small_cache = |path: &&RelPath| SMALL_CACHES.contains(&path.name());
        let dropped: BTreeSet<_> = self.known.ignored.iter().filter(is_small_cache).cloned().collect();
        if dropped.is_empty() { Ok(()) } else { self.refresh_ignored(&DiskChanges::default(), dropped) }
    }

    /// Notes that a command which is no check ran at this time, and so could have written into a cache.
    pub fn note_other_run(&mut self, time: Range<SystemTime>) {
        self.known.other_runs.push(time);
    }

    /// All but og's own files, where those are still as it left them.
    fn leftovers(&mut self) -> Result<Leftovers> {
        let own = self.known.files.iter().filter(|(path, file)| file.stamp == self.draft.stamp(path));
        let own: BTreeSet<_> = own.map(|(path, _)| path).collect();
        self.draft.leftovers(&|path| own.contains(path))
    }
}
