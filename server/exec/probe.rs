//! Finds out by trial whether this machine has a sandbox, and can make a draft.

use std::io::{self, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::draft::overlay::view::View;
use super::namespace::{DraftHolder, Failure, Loopback};
use super::scratch::Scratch;
use super::{DraftName, sandbox};
use crate::child::Child;
use crate::config::{Config, dirs};
use crate::policy::{Backend, Machine};
use crate::sync::Lock;
use crate::text;

const TRIAL_LIMIT: Duration = Duration::from_secs(10);
/// What a program prints when it has run out of descriptors, memory or processes.
const SHORTAGES: [&str; 3] = ["Too many open files", "Cannot allocate memory", "temporarily unavailable"];

/// One for each project. It keeps only good news, so a machine that has been mended needs no restart.
#[derive(Default)]
pub struct Probe {
    whole_sandbox: Lock<Option<Backend>>,
    has_made_draft: Lock<bool>,
}

impl Probe {
    /// An error is a passing one, such as a lack of descriptors, and says nothing of the machine.
    pub async fn machine(&self, config: &Config) -> Result<Machine, String> {
        match tokio::join!(self.sandbox(config), self.draft(config)) {
            (Ok(sandbox), Ok(draft)) => Ok(Machine { sandbox, draft }),
            (Err(error), _) | (_, Err(error)) => Err(format!(
                "og cannot find out how to confine commands, so none runs for now: {error:#}. It tries again with the next prompt."
            )),
        }
    }

    async fn sandbox(&self, config: &Config) -> Result<Result<Backend, String>> {
        let absent = |why| Ok(Err(format!("No sandbox, since {why}: a command runs with all your rights.")));
        if !config.sandbox.enabled {
            return absent("`sandbox.enabled` is false");
        }
        if let Some(backend) = self.whole_sandbox.lock().clone() {
            return Ok(Ok(backend));
        }
        for backend in candidates(config) {
            if works(&backend).await? {
                *self.whole_sandbox.lock() = Some(backend.clone()).filter(Backend::is_whole);
                return Ok(Ok(backend));
            }
        }
        absent(match cfg!(target_os = "linux") {
            true => "neither bubblewrap nor Landlock (from Linux 5.19) works here",
            false => "none works on this system",
        })
    }

    async fn draft(&self, config: &Config) -> Result<Result<(), String>> {
        if let Err(why) = check_draft_settings(config) {
            return Ok(Err(why.to_string()));
        }
        if *self.has_made_draft.lock() {
            return Ok(Ok(()));
        }
        let config = config.clone();
        let Err(error) = tokio::task::spawn_blocking(move || make_empty_draft(&config)).await? else {
            *self.has_made_draft.lock() = true;
            return Ok(Ok(()));
        };
        match error.downcast_ref() {
            Some(Failure::Forbidden(_)) => Ok(Err(format!("{error:#}. {}", how_to_allow_namespaces()))),
            Some(Failure::Passing(_)) => Err(error),
            _ if is_shortage(&error) => Err(error),
            _ => Ok(Err(text::sentence(&format!("{error:#}")))),
        }
    }
}

fn candidates(config: &Config) -> Vec<Backend> {
    let mut candidates = Vec::new();
    if cfg!(target_os = "linux") {
        // Ubuntu lets bubblewrap make namespaces where it does not let og.
        candidates.extend(dirs::trusted_program("bwrap", &config.root).map(Backend::Bubblewrap));
        candidates.extend([true, false].map(|namespaces| Backend::Landlock { namespaces }));
    } else if cfg!(target_os = "macos") {
        candidates.push(Backend::Seatbelt);
    }
    candidates
}

async fn works(backend: &Backend) -> Result<bool> {
    let (mut reader, writer) = io::pipe()?;
    let mut command = sandbox::trial(backend)?;
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(writer);
    let mut child = Child::spawn(command)?;
    let status =
        tokio::time::timeout(TRIAL_LIMIT, child.wait()).await.context("the trial took too long")??;
    if status.success() {
        return Ok(true);
    }
    let mut complaint = String::new();
    reader.read_to_string(&mut complaint)?;
    if status.code().is_none() || SHORTAGES.iter().any(|words| complaint.contains(words)) {
        bail!("the trial failed ({status}): {}", text::one_line(&complaint, 300));
    }
    log::info!("sandbox: {backend:?} does not work here: {complaint}");
    Ok(false)
}

/// Fails if no draft can be made, as far as that is known without trying.
fn check_draft_settings(config: &Config) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "only Linux can show a command other files at the project's own path. Run og in a Linux virtual machine to get one."
    );
    ensure!(config.sandbox.enabled, "`sandbox.enabled` is false. Remove that from the config to get one.");
    ensure!(config.sandbox.draft, "`sandbox.draft` is false. Remove that from the config to get one.");
    Ok(())
}

fn make_empty_draft(config: &Config) -> Result<()> {
    let loopback = Loopback::default();
    let network = loopback.holder()?;
    let scratch = Scratch::new(&config.dirs.cache)?;
    DraftHolder::start(network, &View::new(config, &scratch.folders(DraftName::Model))?).map(drop)
}

fn how_to_allow_namespaces() -> &'static str {
    let is_set = |sysctl: &str| {
        std::fs::read_to_string(format!("/proc/sys/{sysctl}")).is_ok_and(|value| value.trim() == "1")
    };
    if is_set("kernel/apparmor_restrict_unprivileged_userns") {
        "Give og an AppArmor profile with the rule `userns`, as docs/drafts.md shows."
    } else if ["/.dockerenv", "/run/.containerenv"].iter().any(|marker| std::path::Path::new(marker).exists())
    {
        "Start the container with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`, and put og's cache on a volume."
    } else {
        "Allow user namespaces, with the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone."
    }
}

/// Whether the system had run out of something.
pub fn is_shortage(error: &anyhow::Error) -> bool {
    use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull, WouldBlock};
    // ENFILE and EMFILE, which have no kind of their own.
    const NO_DESCRIPTORS: [Option<i32>; 2] = [Some(23), Some(24)];
    system_error(error).is_some_and(|error| {
        matches!(error.kind(), OutOfMemory | QuotaExceeded | StorageFull | WouldBlock)
            || NO_DESCRIPTORS.contains(&error.raw_os_error())
    })
}

pub fn is_out_of_space(error: &anyhow::Error) -> bool {
    system_error(error).is_some_and(|error| error.kind() == io::ErrorKind::StorageFull)
}

fn system_error(error: &anyhow::Error) -> Option<io::Error> {
    #[cfg(unix)]
    if let Some(errno) = error.downcast_ref::<rustix::io::Errno>() {
        return Some((*errno).into());
    }
    error.downcast_ref::<io::Error>()?.raw_os_error().map(io::Error::from_raw_os_error)
}
