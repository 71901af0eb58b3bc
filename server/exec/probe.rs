//! Finds out by trial whether this machine has a sandbox, and can make a draft.

use std::io::{self, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::draft::overlay::view::View;
use super::guard::{GuardNotes, GuardTerms};
use super::limits::Limits;
use super::namespace::{DraftHolder, Failure, Loopback};
use super::scratch::Scratch;
use super::trial::Trial;
use super::{DraftName, last_probe, sandbox, system};
use crate::child::{self, Child};
use crate::config::{Config, DraftSetting, dirs};
use crate::policy::{Backend, DraftKind, Machine};
use crate::sync::Lock;
use crate::text;
use crate::workspace::{SourceTree, real_path};

const TRIAL_LIMIT: Duration = Duration::from_secs(10);
/// What a program prints when it has run out of descriptors, memory or processes.
const SHORTAGES: [&str; 3] = ["Too many open files", "Cannot allocate memory", "temporarily unavailable"];

/// One for each project. It keeps only good news, so a machine that has been mended needs no restart.
#[derive(Default)]
pub struct Probe {
    whole_sandbox: Lock<Option<Backend>>,
    has_made_overlay: Lock<bool>,
    has_confined_copy: Lock<bool>,
    /// A second caller gains from what the first finds.
    turn: tokio::sync::Mutex<()>,
}

impl Probe {
    /// An error is a passing one, such as a lack of descriptors, and says nothing of the machine.
    pub async fn machine(&self, config: &Config) -> Result<Machine, String> {
        let _turn = self.turn.lock().await;
        match tokio::join!(self.sandbox(config), self.draft(config)) {
            (Ok(sandbox), Ok(draft)) => {
                let machine = Machine { sandbox, draft };
                last_probe::save(config, &machine);
                Ok(machine)
            }
            (Err(error), _) | (_, Err(error)) => Err(format!(
                "og cannot find out how to confine commands, so none runs for now: {error:#}. It tries again with the next prompt."
            )),
        }
    }

    /// The same, or else what an earlier og found in the same circumstances, since trials take longer than all the rest of a start.
    pub async fn likely_machine(&self, config: &Config) -> Result<Machine, String> {
        match last_probe::load(config) {
            Some(machine) => Ok(machine),
            None => self.machine(config).await,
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

    async fn draft(&self, config: &Config) -> Result<Result<DraftKind, String>> {
        if let Err(why) = check_draft_settings(config) {
            return Ok(Err(why.to_string()));
        }
        let unconfined = |why: &str| Ok(Ok(DraftKind::UnconfinedCopy(why.to_owned())));
        if !config.sandbox.enabled {
            return unconfined("`sandbox.enabled` is false");
        }
        if cfg!(not(any(target_os = "linux", target_os = "macos"))) {
            return unconfined("og has no sandbox for this system");
        }
        // A copy that has been made is not given up for an overlay in the middle of a conversation.
        let wants_overlay = cfg!(target_os = "linux") && config.sandbox.draft == DraftSetting::Best;
        if wants_overlay && (*self.has_made_overlay.lock() || !*self.has_confined_copy.lock()) {
            match try_once(&self.has_made_overlay, config, try_overlay).await? {
                Ok(()) => return Ok(Ok(DraftKind::Overlay)),
                Err(why) => log::info!("draft: it is a copy, because {why}"),
            }
        }
        match try_once(&self.has_confined_copy, config, try_guard).await? {
            Ok(()) => Ok(Ok(DraftKind::Copy)),
            Err(why) => unconfined(&format!("og's sandbox failed its trial here ({why})")),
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

/// The inner error is a lasting one.
async fn try_once(
    has_passed: &Lock<bool>,
    config: &Config,
    trial: fn(&Config) -> Result<()>,
) -> Result<Result<(), String>> {
    if *has_passed.lock() {
        return Ok(Ok(()));
    }
    let config = config.clone();
    let Err(error) = tokio::task::spawn_blocking(move || trial(&config)).await? else {
        *has_passed.lock() = true;
        return Ok(Ok(()));
    };
    let why = format!("{error:#}");
    match error.downcast_ref() {
        Some(Failure::Forbidden(_)) => Ok(Err(why)),
        Some(Failure::Passing(_)) => Err(error),
        _ if is_shortage(&error) || SHORTAGES.iter().any(|words| why.contains(words)) => Err(error),
        _ => Ok(Err(why)),
    }
}

/// Fails if no draft can be made, as far as that is known without trying.
fn check_draft_settings(config: &Config) -> Result<()> {
    ensure!(
        config.sandbox.draft != DraftSetting::Off,
        "`sandbox.draft` is false. Remove that from the config to get one."
    );
    let home = real_path(&config.dirs.home);
    let tree = SourceTree::top_of(&config.root, &home);
    ensure!(
        !home.starts_with(tree),
        "the project holds your home folder. Start og in a project's own folder."
    );
    ensure!(
        !real_path(&config.dirs.cache).starts_with(tree),
        "og's cache is inside the project. Set XDG_CACHE_HOME to a folder outside it."
    );
    Ok(())
}

fn try_overlay(config: &Config) -> Result<()> {
    let loopback = Loopback::default();
    let network = loopback.holder()?;
    let scratch = Scratch::new(&config.dirs.cache)?;
    let folders = scratch.folders(DraftName::Model);
    let mut holder = DraftHolder::start(network, &View::new(config, &folders)?)?;
    let mut command = holder.command(child::own_program()?, false, config)?;
    command.current_dir(&config.root);
    Trial::new(&config.root, &folders.own)?.run(command)
}

fn try_guard(config: &Config) -> Result<()> {
    let scratch = Scratch::new(&config.dirs.cache)?;
    let folders = scratch.folders(DraftName::Model);
    std::fs::create_dir_all(&folders.tmp)?;
    let program = child::own_program()?;
    let system = system::FOLDERS.iter().chain(&system::EXTRAS).map(|folder| real_path(folder.as_ref()));
    let hidden = [config.root.as_path(), folders.all.as_path()];
    let terms = GuardTerms {
        readable: system
            .flat_map(|folder| sandbox::all_but(&folder, &hidden))
            .chain([program.clone()])
            .collect(),
        writable: vec![folders.tmp.clone()],
        downloads: Vec::new(),
        has_network: false,
        limits: Limits::of(config),
        notes: GuardNotes { own: folders.own.join("notes"), shared: folders.own.join("shared") },
    };
    let mut command = terms.command(program)?;
    command.env("TMPDIR", &folders.tmp).current_dir(&folders.tmp);
    Trial::new(&config.root, &folders.own)?.run(command)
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
