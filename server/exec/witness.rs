//! Tells whether the user's files held still during a run, and so what text its checks speak for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::draft::{CLOCK_TICK, Synced};
use crate::review::CheckedText;
use crate::workspace::{InputScanner, Inputs, RelPath, WatchMark};

/// After a longer run, a whole scan costs little beside it.
const SHORT_RUN: Duration = Duration::from_secs(1);

pub(super) struct Witness {
    scanner: Arc<InputScanner>,
    inputs: Arc<Inputs>,
    mark: Option<WatchMark>,
    started: SystemTime,
}

pub(super) enum Testimony {
    Undisturbed(CheckedText),
    InputsChanged,
    /// The user's own build wrote at these paths. The root stands for a folder outside the project.
    OutputChanged(Vec<RelPath>),
}

impl Witness {
    /// Due before a draft is brought up to date.
    pub async fn begin(scanner: &Arc<InputScanner>) -> Result<Self> {
        let scanner = Arc::clone(scanner);
        let begin = move || {
            let mark = scanner.watcher.start().ok().map(|watcher| watcher.now());
            Ok(Self { started: SystemTime::now(), inputs: scanner.current()?, mark, scanner })
        };
        tokio::task::spawn_blocking(begin).await?
    }

    /// `hidden` is the real output that the run could not see, or `None` if it saw none that came later.
    pub async fn end(self, synced: Synced, hidden: Option<Vec<RelPath>>) -> Result<Testimony> {
        let end = move || {
            let Self { scanner, inputs, mark, started } = self;
            let is_short = started.elapsed().is_ok_and(|took| took < SHORT_RUN);
            let now = if is_short { scanner.current()? } else { scanner.scan()? };
            let copied: BTreeSet<_> =
                synced.copied.iter().flat_map(|path| path.parents().chain([path.clone()])).collect();
            if !synced.problems.is_empty() || !inputs.differs_only_in(&now, |path| copied.contains(path)) {
                return Ok(Testimony::InputsChanged);
            }
            if let Some(hidden) = hidden {
                let changes =
                    scanner.watcher.get().zip(mark).map(|(watcher, mark)| watcher.changes_since(mark));
                if changes.is_some_and(|changes| !changes.passing.is_empty()) {
                    return Ok(Testimony::InputsChanged);
                }
                let mut outputs = scanner.outputs_since(mark, started - CLOCK_TICK)?;
                outputs.retain(|path| path.is_root() || !hidden.contains(path));
                if !outputs.is_empty() {
                    return Ok(Testimony::OutputChanged(outputs));
                }
            }
            Ok(Testimony::Undisturbed(CheckedText { files: synced.files, inputs }))
        };
        tokio::task::spawn_blocking(end).await?
    }
}

impl Testimony {
    pub fn text(self) -> Option<CheckedText> {
        if let Self::Undisturbed(text) = self { Some(text) } else { None }
    }
}
