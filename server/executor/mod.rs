//! What one conversation's commands share: a `/tmp`, a loopback, background jobs and the draft.
//!
//! None of it exists until a command needs it, and all of it ends with the conversation.

mod draft;
mod jobs;
mod scratch;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};

pub use self::draft::{Collected, Draft, DraftOutput, Failure, Outcome};
pub use self::jobs::{Job, JobPlace, Jobs};
use self::scratch::Scratch;
use crate::blobs::Blob;
use crate::config::Config;
use crate::review::ChangeSet;
use crate::services::Services;
use crate::shell::namespace::{DraftHolder, NetworkHolder};
use crate::shell::view::View;
use crate::sync::Lock;
use crate::workspace::{Disk, FileAttributes, RelPath};

#[derive(Default)]
pub struct Executor {
    pub jobs: Jobs,
    /// Locked only on threads that may block.
    draft: Lock<Option<Draft>>,
    /// As it was after the last command in the draft.
    output: Lock<Option<Arc<DraftOutput>>>,
    loopback: OnceLock<Result<Arc<NetworkHolder>, String>>,
    scratch: OnceLock<Scratch>,
}

impl Executor {
    /// The folder that commands have as `$TMPDIR`, once one has run.
    pub fn tmp(&self) -> Option<PathBuf> {
        Some(self.scratch.get()?.folders.tmp())
    }

    /// The same, made if need be. This blocks.
    pub fn make_tmp(&self, config: &Config) -> Result<PathBuf> {
        let tmp = self.scratch(config)?.folders.tmp();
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

    /// This blocks.
    pub fn loopback(&self) -> Result<Arc<NetworkHolder>> {
        let start = || NetworkHolder::start().map(Arc::new).map_err(|error| format!("{error:#}"));
        self.loopback.get_or_init(start).clone().map_err(|why| anyhow!("{}", explain_refusal(&why)))
    }

    pub fn draft_output(&self) -> Option<Arc<DraftOutput>> {
        self.output.lock().clone()
    }

    /// Makes the draft, or brings it in line with `config`. The error is why there can be none. This blocks.
    pub fn open_draft(&self, config: &Config, services: &Services) -> Result<()> {
        check_draft_settings(config)?;
        let mut slot = self.draft.lock();
        let draft = match &mut *slot {
            Some(draft) => draft,
            None => slot.insert(Draft::new(self.loopback()?, self.scratch(config)?.folders.clone())),
        };
        draft.open(config, services, self.jobs.any_runs_in_draft())?;
        self.output.lock().get_or_insert_default();
        Ok(())
    }

    /// Runs `work` on the open draft, on a thread that may block.
    pub async fn with_draft<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let executor = Arc::clone(self);
        tokio::task::spawn_blocking(move || {
            let mut slot = executor.draft.lock();
            let draft = slot.as_mut().context("the draft is closed")?;
            let result = work(draft);
            *executor.output.lock() = Some(Arc::new(draft.output()));
            result
        })
        .await?
    }

    /// Ends every job and the draft, and removes their files.
    pub async fn close(self: Arc<Self>) {
        self.jobs.stop_all().await;
        if self.scratch.get().is_some() {
            let close = move || {
                self.output.lock().take();
                self.draft.lock().take();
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
        let made = Scratch::new(&config.dirs.cache)
            .with_context(|| format!("cannot make a folder in {}", config.dirs.cache.display()))?;
        Ok(self.scratch.get_or_init(|| made))
    }
}

/// Fails if no draft can be made, as far as that is known without trying.
pub fn check_draft_settings(config: &Config) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "only Linux can show a command other files at the project's own path. Run og in a Linux virtual machine to get one."
    );
    ensure!(config.sandbox.enabled, "`sandbox.enabled` is false. Remove that from the config to get one.");
    ensure!(config.sandbox.draft, "`sandbox.draft` is false. Remove that from the config to get one.");
    Ok(())
}

/// Makes an empty draft and ends it again. The error is why there can be none. This blocks.
pub fn try_draft(config: &Config) -> Result<()> {
    check_draft_settings(config)?;
    let executor = Executor::default();
    let loopback = executor.loopback()?;
    let view = View::new(config, &executor.scratch(config)?.folders)?;
    start_holder(&loopback, &view).map(drop)
}

fn start_holder(loopback: &NetworkHolder, view: &View) -> Result<DraftHolder> {
    DraftHolder::start(loopback, view).map_err(|error| anyhow!("{}", explain_refusal(&format!("{error:#}"))))
}

/// Adds the remedy to the system's refusal of a namespace or a mount.
fn explain_refusal(why: &str) -> String {
    if !why.starts_with("this system") {
        return crate::text::sentence(why);
    }
    let is_set = |sysctl: &str| {
        std::fs::read_to_string(format!("/proc/sys/{sysctl}")).is_ok_and(|value| value.trim() == "1")
    };
    let remedy = if is_set("kernel/apparmor_restrict_unprivileged_userns") {
        "Give og an AppArmor profile with the rule `userns`, as docs/drafts.md shows."
    } else if ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| std::path::Path::new(marker).exists())
    {
        "Start the container with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`, and put og's cache on a volume."
    } else {
        "Allow user namespaces, with the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone."
    };
    format!("{why}. {remedy}")
}
