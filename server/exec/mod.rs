//! Runs a permitted command. It knows no turn and no model.
//!
//! One conversation's commands share a `/tmp`, a loopback, background jobs and a draft. None of that
//! exists until a command needs it, and all of it ends with the conversation.

mod advice;
pub mod credentials;
mod draft;
pub mod guard;
mod in_clean_draft;
mod in_draft;
mod in_place;
mod installs;
mod jobs;
mod last_probe;
mod limits;
pub mod namespace;
pub mod ports;
mod probe;
mod process;
pub mod sandbox;
mod scratch;
mod system;
pub mod toolchains;
pub mod trial;
mod witness;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

pub use self::draft::DraftOutput;
use self::draft::SyncedDraft;
use self::draft::copy::CopyProgress;
pub use self::draft::copy::store as copies;
use self::installs::Installs;
pub use self::jobs::{Job, Jobs};
use self::namespace::Loopback;
pub use self::probe::Probe;
use self::process::Process;
pub use self::process::{Exit, shell_program};
use self::scratch::Scratch;
pub use self::system::is_on_battery;
use crate::blobs::Blob;
use crate::child::EndMarker;
use crate::config::Config;
use crate::policy::{CleanDraft, DraftKind, Permit, Place};
use crate::protocol::{JobId, TurnId};
use crate::review::{ChangeSet, CheckedText, CommandChanges, StagedSnapshot};
use crate::shell::ProgramRun;
use crate::sync::Lock;
use crate::workspace::{Disk, FileAttributes, InputScanner, RelPath};

pub struct Executor {
    pub jobs: Jobs,
    inputs: Arc<InputScanner>,
    drafts: Lock<HashMap<DraftName, Arc<DraftSlot>>>,
    /// The kind that new drafts are of.
    kind: Lock<Option<DraftKind>>,
    copy_progress: Arc<CopyProgress>,
    installs: Lock<Installs>,
    /// As it was after the last command in the draft.
    output: Lock<Option<Arc<DraftOutput>>>,
    loopback: Arc<Loopback>,
    scratch: OnceLock<Scratch>,
    is_closed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DraftName {
    /// Where the model's commands and jobs run.
    Model,
    Clean(CleanDraft),
}

impl DraftName {
    /// Whether it has the `/tmp` and the loopback of the model's commands.
    fn is_models(self) -> bool {
        matches!(self, Self::Model | Self::Clean(CleanDraft::Base))
    }
}

#[derive(Default)]
struct DraftSlot {
    /// Locked only on threads that may block.
    draft: Lock<Option<SyncedDraft>>,
    /// Its kind, and the version of the installs that it was made with.
    made_with: Lock<Option<(DraftKind, usize)>>,
    /// A clean draft runs one command at a time.
    in_use: tokio::sync::Mutex<()>,
}

/// What a command needs from whoever runs it.
pub struct Run<'a> {
    pub config: &'a Arc<Config>,
    pub turn: TurnId,
    pub staged: StagedSnapshot,
    pub cancel: &'a CancellationToken,
    /// For a command whose changes to the real files are being recorded.
    pub end_marker: Option<EndMarker>,
    pub on_output: &'a (dyn Fn(String) + Sync),
}

pub enum Ran {
    Ended(Ended),
    Job(JobId),
}

pub struct Ended {
    pub exit: Exit,
    pub output: String,
    pub programs: Vec<ProgramRun>,
}

impl Ended {
    fn never_started() -> Self {
        Self { exit: Exit::Stopped, output: String::new(), programs: Vec::new() }
    }
}

/// What else came of a command.
#[derive(Default)]
pub struct Report {
    /// For the caller to stage.
    pub changes: CommandChanges,
    /// The files whose change is left out, because they were edited meanwhile.
    pub overtaken: Vec<RelPath>,
    /// For the model.
    pub remarks: Vec<String>,
    /// For the user.
    pub warnings: Vec<String>,
    /// The text that its checks speak for, if og can vouch for that.
    pub checked: Option<CheckedText>,
    /// It has installed something, which later checks have too.
    pub has_installed: bool,
}

impl Report {
    /// Tells both the user and the model. Only the model gets `advice`.
    pub fn warn(&mut self, warning: String, advice: &str) {
        self.remarks.push(format!("{warning} {advice}").trim_end().to_owned());
        self.warnings.push(warning);
    }
}

impl Run<'_> {
    /// Shows a process's output until it ends. A cancel ends it.
    async fn finish(&self, process: Process) -> Ended {
        if self.cancel.run_until_cancelled(process.follow(self.on_output)).await.is_none() {
            process.stop();
        }
        let exit = process.follow(self.on_output).await;
        let (output, programs) = process.take_all();
        Ended { exit, output, programs }
    }
}

impl Executor {
    pub fn new(inputs: &Arc<InputScanner>) -> Arc<Self> {
        Arc::new(Self {
            jobs: Jobs::default(),
            inputs: Arc::clone(inputs),
            drafts: Lock::default(),
            kind: Lock::default(),
            copy_progress: Arc::default(),
            installs: Lock::default(),
            output: Lock::default(),
            loopback: Arc::default(),
            scratch: OnceLock::new(),
            is_closed: AtomicBool::new(false),
        })
    }

    /// Another for the same project, which shares nothing with this one.
    pub fn sibling(&self) -> Arc<Self> {
        let sibling = Self::new(&self.inputs);
        sibling.kind.lock().clone_from(&self.kind.lock());
        sibling
    }

    pub fn inputs(&self) -> &Arc<InputScanner> {
        &self.inputs
    }

    pub fn set_kind(&self, kind: &DraftKind) {
        *self.kind.lock() = Some(kind.clone());
    }

    /// What a command is waiting for, if a draft is being copied.
    pub fn copy_progress(&self) -> Option<String> {
        self.copy_progress.describe()
    }

    pub fn has_run(&self) -> bool {
        self.scratch.get().is_some()
    }

    /// The error is why it could not start.
    pub async fn run(self: &Arc<Self>, permit: Permit, run: Run<'_>, report: &mut Report) -> Result<Ran> {
        if let Some(kind) = &permit.route().draft {
            self.set_kind(kind);
        }
        match &permit.route().place {
            Place::Draft(changes) => self.run_in_draft(&permit, *changes, run, report).await,
            Place::CleanDraft(draft) => {
                self.run_in_clean_draft(&permit, *draft, run, report).await.map(Ran::Ended)
            }
            Place::Real(confinement) => self.run_in_place(&permit, confinement, run, report).await,
        }
    }

    /// The folder that commands have as `$TMPDIR`, once one has run.
    pub fn tmp(&self) -> Option<PathBuf> {
        Some(self.scratch.get()?.folders(DraftName::Model).tmp)
    }

    /// The same, made if need be. This blocks.
    fn make_tmp(&self, config: &Config) -> Result<PathBuf> {
        let tmp = self.scratch(config)?.folders(DraftName::Model).tmp;
        // The user may have emptied their cache while an editor stayed open.
        std::fs::create_dir_all(&tmp)?;
        Ok(tmp)
    }

    /// Makes a file tool's edits in that folder. This blocks.
    pub fn write_tmp(&self, changes: &ChangeSet) -> Result<()> {
        let tmp = Disk::open(&self.tmp().context("there is no /tmp yet")?)?;
        for edit in &changes.files {
            if let Some(Blob::Text(text)) = edit.text_after() {
                tmp.write(edit.path(), text, FileAttributes::default())?;
            }
        }
        Ok(())
    }

    /// Puts a file into that folder, and gives the folder. This blocks.
    pub fn save_in_tmp(&self, name: &str, text: &str, config: &Config) -> Result<PathBuf> {
        let tmp = self.make_tmp(config)?;
        Disk::open(&tmp)?.write(&RelPath::default().join(name), text, FileAttributes::default())?;
        Ok(tmp)
    }

    fn draft_output(&self) -> Option<Arc<DraftOutput>> {
        self.output.lock().clone()
    }

    /// The ignored paths that differ in the draft, for the user.
    pub fn ignored_in_draft(&self) -> Vec<String> {
        self.draft_output().map(|output| output.names.clone()).unwrap_or_default()
    }

    /// The approved commands whose installs the checks have.
    pub fn installs(&self) -> Vec<String> {
        self.installs.lock().commands.clone()
    }

    fn slot(&self, name: DraftName) -> Arc<DraftSlot> {
        Arc::clone(self.drafts.lock().entry(name).or_default())
    }

    /// Ends every job and every draft, and removes their files.
    pub async fn close(self: Arc<Self>) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.copy_progress.abandon();
        self.jobs.stop_all().await;
        if self.scratch.get().is_some() {
            let close = move || {
                self.output.lock().take();
                let slots = std::mem::take(&mut *self.drafts.lock());
                for slot in slots.values() {
                    slot.draft.lock().take();
                }
                if let Some(scratch) = self.scratch.get() {
                    scratch.remove();
                }
            };
            tokio::task::spawn_blocking(close).await.ok();
        }
    }

    fn scratch(&self, config: &Config) -> Result<&Scratch> {
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch);
        }
        let made = Scratch::new(&config.dirs.cache)?;
        Ok(self.scratch.get_or_init(|| made))
    }
}
