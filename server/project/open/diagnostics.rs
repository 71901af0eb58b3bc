//! Tells the errors that an accepted edit has caused from those that were there before.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use crate::protocol::Diagnostic;
use crate::text::{self, keys};
use crate::workspace::{RelPath, Workspace};

/// How long after an edit the next step waits for a language server to speak.
const REPORT_WAIT: Duration = Duration::from_millis(1500);

/// The errors that other language servers report, as an editor plugin forwards them.
#[derive(Default)]
pub struct Diagnostics(HashMap<RelPath, Vec<Diagnostic>>);

impl Diagnostics {
    pub fn report(&mut self, path: RelPath, errors: Vec<Diagnostic>) {
        self.0.insert(path, errors);
    }

    fn of(&self, path: &RelPath) -> &[Diagnostic] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }
}

/// The files with accepted edits, each with the errors that are no news to the model.
#[derive(Default)]
pub struct DiagnosticBaseline(BTreeMap<RelPath, WatchedFile>);

struct WatchedFile {
    known: Vec<Diagnostic>,
    edited: Instant,
    /// The model has not had a step since the edit.
    is_awaited: bool,
}

impl DiagnosticBaseline {
    /// Due before an edit is made.
    pub fn watch(&mut self, path: &RelPath, diagnostics: &Diagnostics) {
        let known = self.0.remove(path).map_or_else(|| diagnostics.of(path).to_vec(), |file| file.known);
        self.0.insert(path.clone(), WatchedFile { known, edited: Instant::now(), is_awaited: true });
    }

    /// A file is watched through the turn after its edit. Later errors are the user's own.
    pub fn forget_before(&mut self, turn_start: Instant) {
        self.0.retain(|_, file| file.edited >= turn_start);
    }

    /// Until when a report on some edited file is still worth waiting for.
    pub fn deadline(&self, diagnostics: &Diagnostics, is_open: impl Fn(&RelPath) -> bool) -> Option<Instant> {
        if diagnostics.0.is_empty() {
            return None;
        }
        let mut deadline = None;
        for (path, file) in self.0.iter().filter(|(_, file)| file.is_awaited) {
            let is_reported_on = diagnostics.0.contains_key(path) || is_open(path);
            // Some linters clear a file's errors before they report anew, so an empty list is no answer.
            let now = diagnostics.of(path);
            if is_reported_on && (now.is_empty() || now == file.known) {
                deadline = deadline.max(Some(file.edited + REPORT_WAIT));
            }
        }
        deadline.filter(|deadline| *deadline > Instant::now())
    }

    pub fn take_new_errors(&mut self, diagnostics: &Diagnostics, workspace: &Workspace) -> Vec<String> {
        let mut new_errors = Vec::new();
        for (path, file) in &mut self.0 {
            file.is_awaited = false;
            let mut known = std::mem::replace(&mut file.known, diagnostics.of(path).to_vec());
            // A message may quote the line that it is about.
            for error in file.known.iter().filter(|_| !workspace.is_secret(path, "")) {
                // Lines shift, so an error is known by its message.
                match known.iter().position(|old| old.message == error.message) {
                    Some(index) => _ = known.swap_remove(index),
                    None => new_errors.push(format!(
                        "{path}:{}: {}",
                        error.line,
                        text::one_line(&keys::withhold_long_runs(&error.message), 400)
                    )),
                }
            }
        }
        new_errors
    }
}
