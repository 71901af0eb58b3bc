//! Tells the model of errors that turned up in the files that it changed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::Agent;
use crate::text;
use crate::workspace::{Problem, RelPath};

/// How long after an edit the next step waits for a language server to speak.
const REPORT_WAIT: Duration = Duration::from_millis(1500);
const MAX_REPORTED: usize = 20;

/// The files with accepted edits, each with the errors that are no news to the model.
#[derive(Default)]
pub struct Watched(BTreeMap<RelPath, Watch>);

struct Watch {
    known: Vec<Problem>,
    edited: Instant,
}

impl Watched {
    /// A file is watched through the turn after its edit. Later errors are the user's own.
    pub fn forget_before(&mut self, turn_start: Instant) {
        self.0.retain(|_, watch| watch.edited >= turn_start);
    }
}

impl Agent {
    /// Call this before an edit lands.
    pub(super) fn watch_for_breakage(&self, path: &RelPath) {
        let known = self.workspace.problems.get(&self.workspace.absolute(path)).unwrap_or_default();
        let watched = &mut self.state.lock().watched.0;
        watched.entry(path.clone()).or_insert(Watch { known, edited: Instant::now() }).edited =
            Instant::now();
    }

    pub(super) async fn report_breakage(&self) -> Result<()> {
        let now = |path: &RelPath| self.workspace.problems.get(&self.workspace.absolute(path));
        let awaited = || {
            let watched = &self.state.lock().watched.0;
            watched
                .iter()
                .filter(|(path, watch)| now(path).as_ref() == Some(&watch.known))
                .map(|(_, watch)| watch.edited + REPORT_WAIT)
                .max()
        };
        while let Some(deadline) = awaited()
            && tokio::time::timeout_at(deadline, self.workspace.problems.next_report()).await.is_ok()
        {
        }

        let mut news = Vec::new();
        for (path, watch) in &mut self.state.lock().watched.0 {
            let mut known = std::mem::replace(&mut watch.known, now(path).unwrap_or_default());
            for problem in &watch.known {
                // Lines shift, so an error is known by its message.
                match known.iter().position(|old| old.message == problem.message) {
                    Some(index) => drop(known.swap_remove(index)),
                    None => news.push(format!(
                        "{path}:{}: {}",
                        problem.line,
                        text::one_line(&problem.message, 400)
                    )),
                }
            }
        }
        if news.is_empty() {
            return Ok(());
        }
        let mut note =
            format!("The editor reports {} since your edits:", text::count(news.len(), "new error"));
        news.iter().take(MAX_REPORTED).try_for_each(|line| write!(note, "\n{line}"))?;
        self.tell_model(note)
    }
}
