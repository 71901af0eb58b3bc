//! Tells the model of the errors that turn up in the files that it changed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Project;
use super::conversations::{Condition, OpenConversation};
use super::jobs::respond;
use crate::agent::Reply;
use crate::protocol::{ConversationId, Diagnostic};
use crate::text::{self, keys};
use crate::workspace::{RelPath, Workspace};

/// How long after an edit the next step waits for a language server to speak.
const REPORT_WAIT: Duration = Duration::from_millis(1500);
const MAX_REPORTED: usize = 20;

/// The errors that other language servers report, as an editor plugin forwards them.
#[derive(Default)]
pub(super) struct Diagnostics(HashMap<RelPath, Vec<Diagnostic>>);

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
pub(super) struct DiagnosticBaseline(BTreeMap<RelPath, WatchedFile>);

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

    fn take_new_errors(&mut self, diagnostics: &Diagnostics, workspace: &Workspace) -> Vec<String> {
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

impl Project {
    /// Until when a report on some edited file is still worth waiting for.
    pub(super) fn diagnostics_deadline(&self, open: &OpenConversation) -> Option<Instant> {
        if self.diagnostics.0.is_empty() {
            return None;
        }
        let mut deadline = None;
        for (path, file) in open.diagnostic_baseline.0.iter().filter(|(_, file)| file.is_awaited) {
            let is_reported_on =
                self.diagnostics.0.contains_key(path) || self.documents.owner(path).is_some();
            // Some linters clear a file's errors before they report anew, so an empty list is no answer.
            let now = self.diagnostics.of(path);
            if is_reported_on && (now.is_empty() || now == file.known) {
                deadline = deadline.max(Some(file.edited + REPORT_WAIT));
            }
        }
        deadline.filter(|deadline| *deadline > Instant::now())
    }

    pub(super) fn report_new_diagnostics(&mut self, id: ConversationId, reply: Reply<()>) {
        self.wake_at_diagnostics_deadline(id.clone());
        self.when(&id.clone(), Condition::DiagnosticsReported, move |project| {
            let Some(open) = project.conversations.get_mut(&id) else { return };
            let mut errors =
                open.diagnostic_baseline.take_new_errors(&project.diagnostics, &project.services.workspace);
            if errors.is_empty() {
                return respond(reply, ());
            }
            let count = text::count(errors.len(), "new error");
            errors.truncate(MAX_REPORTED);
            let workspace = Arc::clone(&project.services.workspace);
            let withhold = move || Ok(workspace.withhold_secrets(&errors.join("\n")));
            project.link.spawn_blocking(withhold, move |project, errors| {
                if let (Ok(conversation), Ok(errors)) = (project.conversation(&id), errors) {
                    conversation
                        .tell_model(format!("The editor reports {count} since your edits:\n{errors}"));
                }
                respond(reply, ());
            });
        });
    }

    /// Conditions are tested after each input, so the deadline must be one. A later edit moves it.
    fn wake_at_diagnostics_deadline(&mut self, id: ConversationId) {
        if let Some(deadline) = self.conversations.get(&id).and_then(|open| self.diagnostics_deadline(open)) {
            self.link
                .after(deadline - Instant::now(), move |project| project.wake_at_diagnostics_deadline(id));
        }
    }
}
