//! A draft: the project as it would be if the user accepted the proposal.
//!
//! Before a command, og writes staged and unsaved text into it (`sync`). Afterwards it reads what the
//! command changed (`collect`). Both work through the [`Draft`] trait, and so with any kind of draft.

mod collect;
pub mod copy;
mod folders;
mod git_settings;
mod leftovers;
mod output;
pub mod overlay;
mod path_map;
mod sync;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use tokio::process::Command;

pub use self::collect::Collected;
pub use self::folders::DraftFolders;
use self::leftovers::Leftovers;
pub use self::output::DraftOutput;
pub use self::path_map::PathMap;
pub use self::sync::{CLOCK_TICK, Synced};
use self::sync::{OwnFile, RecentWrites};
use super::advice::{self, Attempt};
use super::credentials;
use super::limits::Resource;
use crate::config::Config;
use crate::shell::Script;
use crate::workspace::{Disk, DiskChanges, FileBytes, FileStamp, RelPath, Snapshot, WatchMark, Watcher};

/// For one command. Nobody could review more, and all of it goes into the conversation.
const MAX_FILES: usize = 10_000;
/// It reads as a comment, so a tool that only looks for optional settings goes on without them.
pub const PLACEHOLDER: &str =
    "# og hides this secret file in a draft. A command that needs it must run with real=true.\n";

/// What differs between the kinds of draft. Paths are from the top of the source tree. Every method blocks.
pub trait Draft: Send {
    /// False if it was ended or removed from outside, and so must be reset.
    fn is_intact(&mut self) -> bool;
    /// Makes it ready for use under this config.
    fn open(&mut self, config: &Config, has_jobs: bool) -> Result<()>;
    /// How og reads and writes it.
    fn disk(&self) -> Result<&Arc<Disk>>;
    /// Where its commands find the real paths.
    fn paths(&self) -> PathMap {
        PathMap::default()
    }
    /// Of the draft's own entry at this path, if it has one.
    fn stamp(&self, path: &RelPath) -> Option<FileStamp>;
    /// Whether this is a secret file or one of git's, which the draft can neither show nor change.
    fn hides(&self, path: &RelPath) -> bool;
    fn secrets(&self) -> BTreeSet<RelPath>;
    /// Shows the real files as they are now.
    fn refresh(&mut self, refresh: Refresh) -> Result<Refreshed>;
    /// og has written or removed these files, through [`Self::disk`].
    fn note_writes(&mut self, _: &[RelPath]) {}
    /// A command that runs a shell in it, for this script.
    fn command(&mut self, config: &Config, script: &str, has_network: bool) -> Result<Command>;
    /// A command has ended, or a job has gone on.
    fn note_end(&mut self) {}
    /// What commands may have changed, apart from the paths that the caller knows. It may name too many.
    fn touched(&mut self, is_known: &dyn Fn(&RelPath) -> bool) -> Result<Touched, Stopped>;
    /// What is in it beside the real files, and those of og's that `is_own` names.
    fn leftovers(&mut self, is_own: &dyn Fn(&RelPath) -> bool) -> Result<Leftovers>;
    /// Takes out their entries, so that the real files show there again.
    fn remove(&mut self, leftovers: &Leftovers) -> Result<()>;
    /// Copies the packages that have been written since then to a folder. Gives whether there were any.
    fn save_installs(&mut self, since: SystemTime, to: &Path) -> Result<bool>;
    /// Whether a running command sees what is written in the real project meanwhile.
    fn shows_real_writes(&self) -> bool;
    /// For the model, on the paths outside the project that a command named.
    fn advise_on_paths(&self, attempt: &Attempt, started: SystemTime) -> Vec<String>;
    /// Ends its processes, and drops all that was written in it. Gives the limit that had stopped it, if any.
    fn reset(&mut self) -> Option<Resource>;
}

pub struct Refresh<'a> {
    pub real: &'a DiskChanges,
    /// The real folders at and above these paths must show, even if a command has removed them.
    pub shown: Vec<RelPath>,
    /// The draft must keep nothing of its own at these.
    pub dropped: BTreeSet<RelPath>,
    /// A job may hold real files and folders open that have gone since.
    pub has_jobs: bool,
    /// Names the files that og keeps up to date itself.
    pub is_own: &'a dyn Fn(&RelPath) -> bool,
}

pub struct Refreshed {
    /// The entries of its own that the draft has dropped.
    pub dropped: BTreeSet<RelPath>,
    /// It now shows output that the user has built since, which looks newer than its own files.
    pub has_new_output: bool,
    /// For the user.
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub struct Touched {
    pub files: BTreeSet<RelPath>,
    pub removed_folders: BTreeSet<RelPath>,
    /// The topmost ignored paths that differ from the real ones.
    pub ignored: Vec<RelPath>,
    /// What no hunk can hold: a repository, or a name that is not Unicode.
    pub unkept: Vec<String>,
}

/// A job is in a folder that the user has removed, and keeps the draft from showing what is there now.
#[derive(Debug)]
pub struct HeldByJob(RelPath);

impl std::fmt::Display for HeldByJob {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a job was in the folder {}, which has been removed", self.0)
    }
}

impl std::error::Error for HeldByJob {}

/// Why a draft starts anew from the proposal.
pub enum Stopped {
    /// Its processes were ended, at this limit or else from outside.
    Ended(Option<Resource>),
    /// The changes are past this limit.
    TooLarge(anyhow::Error),
}

/// A draft, with what og knows of its text.
pub struct SyncedDraft {
    draft: Box<dyn Draft>,
    watcher: Arc<Watcher>,
    known: Known,
    /// The model has been told which secret files are hidden.
    has_named_secrets: bool,
}

#[derive(Default)]
struct Known {
    /// Every source that the draft has a copy of, or hides. None is ever handed back to the real
    /// file, whose older time would make a stale build look fresh.
    files: BTreeMap<RelPath, OwnFile>,
    /// The topmost ignored paths that differ from the real ones.
    ignored: Vec<RelPath>,
    last_sync: Option<SyncPoint>,
    /// When a command last ran.
    last_use: Option<SystemTime>,
    /// A job may have changed files since og last looked.
    has_had_jobs: bool,
    /// It may differ from a clean draft in ways that og cannot see, as after a job.
    may_differ: bool,
    /// When commands ran that were no checks.
    other_runs: Vec<Range<SystemTime>>,
    recent_writes: RecentWrites,
    /// Its own files must get a new time at the next sync.
    has_new_output: bool,
    /// The paths that og has already said it cannot keep.
    reported: Vec<String>,
}

struct SyncPoint {
    time: SystemTime,
    mark: WatchMark,
    base: Snapshot,
    /// The real files that the command names, as they were.
    named: BTreeMap<RelPath, FileBytes>,
}

impl SyncedDraft {
    pub fn new(draft: Box<dyn Draft>, watcher: Arc<Watcher>) -> Self {
        Self { draft, watcher, known: Known::default(), has_named_secrets: false }
    }

    pub fn open(&mut self, config: &Config, has_jobs: bool) -> Result<()> {
        if !self.draft.is_intact() {
            self.reset();
        }
        self.draft.open(config, has_jobs)
    }

    /// [`Self::sync`] is due first.
    pub fn command(&mut self, config: &Config, script: &Script, has_network: bool) -> Result<Command> {
        self.known.has_had_jobs |= script.is_background;
        self.known.may_differ |= script.is_background;
        self.known.last_use = Some(SystemTime::now());
        let mut command = self.draft.command(config, &script.source, has_network)?;
        for name in credentials::private_variables(&config.environment) {
            command.env_remove(name);
        }
        command.env("GIT_OPTIONAL_LOCKS", "0");
        Ok(command)
    }

    pub fn paths(&self) -> PathMap {
        self.draft.paths()
    }

    pub fn has_had_jobs(&self) -> bool {
        self.known.has_had_jobs
    }

    pub fn save_installs(&mut self, since: SystemTime, to: &Path) -> Result<bool> {
        self.draft.save_installs(since - CLOCK_TICK, to)
    }

    pub fn shows_real_writes(&self) -> bool {
        self.draft.shows_real_writes()
    }

    /// Keeps these real paths from showing, until it is next cleaned.
    pub fn hide(&self, paths: &[RelPath]) -> Result<()> {
        for path in paths {
            self.draft.disk()?.remove_all(path)?;
        }
        Ok(())
    }

    /// Fails if a limit has stopped it. It is for a command whose changes nobody wants.
    pub fn end_run(&mut self) -> Result<(), Option<Resource>> {
        self.known.last_use = Some(SystemTime::now());
        self.draft.note_end();
        if self.draft.is_intact() {
            return Ok(());
        }
        self.known = Known::default();
        Err(self.draft.reset())
    }

    /// The later write wins, as it would if the draft and the user shared one folder.
    pub fn drop_overtaken_output(&mut self) -> Result<()> {
        let Some(sync) = &self.known.last_sync else { return Ok(()) };
        let mut real = self.watcher.changes_since(sync.mark);
        if real.outputs.is_empty() {
            return Ok(());
        }
        real.sources.clear();
        self.refresh_ignored(&real, BTreeSet::new())
    }

    /// Between two syncs, this changes nothing but ignored files.
    fn refresh_ignored(&mut self, real: &DiskChanges, dropped: BTreeSet<RelPath>) -> Result<()> {
        let is_own = |path: &RelPath| self.known.files.contains_key(path);
        let refresh = Refresh { real, shown: Vec::new(), dropped, has_jobs: false, is_own: &is_own };
        self.known.has_new_output |= self.draft.refresh(refresh)?.has_new_output;
        Ok(())
    }

    pub fn output(&self) -> DraftOutput {
        let output = |disk| DraftOutput::new(disk, &self.watcher.tree, &self.known.ignored);
        self.draft.disk().map(output).unwrap_or_default()
    }

    /// What the model can do, if the command seems to have failed because it ran in a draft.
    pub fn advise(&mut self, attempt: &Attempt) -> Vec<String> {
        let mut advice = advice::for_draft(attempt, &self.draft.secrets(), &mut self.has_named_secrets);
        if let Some(sync) = &self.known.last_sync {
            advice.extend(self.draft.advise_on_paths(attempt, sync.time - CLOCK_TICK));
        }
        advice
    }

    /// The proposal is not here, so none of it is lost.
    pub fn reset(&mut self) {
        self.draft.reset();
        self.known = Known::default();
    }
}

fn check_count(files: usize) -> Result<()> {
    ensure!(
        files <= MAX_FILES,
        "it changed more than the limit of {MAX_FILES} files that git would not ignore"
    );
    Ok(())
}
