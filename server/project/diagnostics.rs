//! Tells the model of the errors that turn up in the files that it changed.

use std::sync::Arc;

use tokio::time::Instant;

use super::Project;
use super::conditions::Condition;
use super::link::respond;
use super::open::OpenConversation;
use crate::agent::Reply;
use crate::protocol::ConversationId;
use crate::text;

const MAX_REPORTED: usize = 20;

impl Project {
    /// Until when a report on some edited file is still worth waiting for.
    pub(super) fn diagnostics_deadline(&self, open: &OpenConversation) -> Option<Instant> {
        open.diagnostic_baseline.deadline(&self.diagnostics, |path| self.documents.owner(path).is_some())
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
