//! Turns one project's updates into what the editor shows.

use std::sync::Arc;

use tower_lsp::lsp_types::MessageType;

use super::folder::Folder;
use super::progress::Progress;
use super::transcript::{self, Transcript};
use super::{diagnostics, editor_requests, findings};
use crate::project::Updates;
use crate::protocol::{
    self, ConversationId, ConversationView, Envelope, Event, NoticeKind, Request, SlashCommandKind, Update,
};
use crate::text;

struct Presenter {
    folder: Arc<Folder>,
    transcript: Transcript,
    progress: Option<Progress>,
    /// The answer so far, in a turn that gives findings.
    review: Option<String>,
}

pub async fn run(folder: Arc<Folder>, mut updates: Updates) {
    let mut presenter = Presenter {
        folder: Arc::clone(&folder),
        transcript: Transcript::default(),
        progress: None,
        review: None,
    };
    loop {
        tokio::select! {
            update = updates.recv() => match update {
                Some(update) => presenter.take(update).await,
                None => return,
            },
            () = folder.conversation_file.written.notified() => diagnostics::publish(&folder),
        }
    }
}

impl Presenter {
    async fn take(&mut self, update: Update) {
        match update {
            Update::Opened(view) => self.switch_to(view),
            Update::Event(envelope) => self.present(envelope).await,
            Update::Editor { id, request, .. } => {
                let project = self.folder.project.clone();
                let answer = editor_requests::send(&self.folder.client, project.root(), request);
                tokio::spawn(async move { project.notify(Request::Answer(id, answer.await)) });
            }
            Update::Paused(..) | Update::AppliedUnasked(..) | Update::UndoEnded { .. } => {}
        }
    }

    fn switch_to(&mut self, view: ConversationView) {
        let folder = &self.folder;
        if let Some(model) = view.model {
            folder.overrides.lock().model.get_or_insert(model);
        }
        let previous = {
            let mut screen = folder.screen.lock();
            screen.approvals = view.status.approvals.into_iter().map(Arc::new).collect();
            screen.findings.clear();
            screen.conversation.replace(view.id.clone())
        };
        if previous.is_some() && view.transcript.is_empty() {
            folder.add_to_conversation_file("---\n\n> A new conversation begins here.");
        } else if previous.is_some() {
            folder.add_to_conversation_file(&format!("---\n\n> Conversation {}, resumed.", view.id));
        }
        self.transcript = Transcript::default();
        self.progress = None;
        self.review = None;
        for event in &view.transcript {
            folder.conversation_file.append(&self.transcript.render(event));
        }
        if !folder.client.can().og_extensions {
            for approval in folder.screen.lock().approvals.iter() {
                let opened = Event::ApprovalOpened { approval: approval.as_ref().clone() };
                folder.conversation_file.append(&self.transcript.render(&opened));
            }
        }
        diagnostics::publish(folder);
    }

    async fn present(&mut self, mut envelope: Envelope) {
        let has_plugin = self.folder.client.can().og_extensions;
        // A conversation that was left still reports the end of its turn, but only to a plugin.
        if self.folder.shows(&envelope.conversation) {
            let event = &envelope.event;
            self.track_approvals(event);
            self.track_findings(event).await;
            self.track_progress(&envelope.conversation, event);
            if !has_plugin {
                self.folder.conversation_file.append(&self.transcript.render(event));
                self.announce(event);
                if let Event::WorkedInPlace = event {
                    self.folder.project.notify(Request::ShowChanges(envelope.conversation.clone()));
                }
            }
        }
        if has_plugin {
            if let Event::ApprovalOpened { approval } | Event::ApprovalChanged { approval } =
                &mut envelope.event
            {
                self.folder.add_uris(approval);
            }
            self.folder.client.notify("og/event", envelope);
        }
    }

    fn track_approvals(&self, event: &Event) {
        let (id, approval) = match event {
            Event::ApprovalOpened { approval } | Event::ApprovalChanged { approval } => {
                (approval.id, Some(approval))
            }
            Event::ApprovalClosed { approval_id } => (*approval_id, None),
            _ => return,
        };
        {
            let approvals = &mut self.folder.screen.lock().approvals;
            approvals.retain(|open| open.id != id);
            approvals.extend(approval.cloned().map(Arc::new));
            approvals.sort_by_key(|approval| !approval.is_edits());
        }
        diagnostics::publish(&self.folder);
    }

    async fn track_findings(&mut self, event: &Event) {
        match (event, &mut self.review) {
            (Event::Notice { kind: NoticeKind::Prompt, text }, None) => {
                let Some((name, _)) = protocol::slash_command(text) else { return };
                let commands = self.folder.setup().await.unwrap_or_default().commands;
                let gives_findings = SlashCommandKind::Template { gives_findings: true };
                if commands.iter().any(|command| command.name == name && command.kind == gives_findings) {
                    self.review = Some(String::new());
                }
            }
            (Event::Text { text }, Some(answer)) => answer.push_str(text),
            (Event::Usage(_), Some(answer)) => answer.push('\n'),
            (Event::TurnEnded { .. }, Some(answer)) => {
                let findings = findings::find_in(answer, &self.folder).await;
                self.folder.screen.lock().findings = findings;
                self.review = None;
                diagnostics::publish(&self.folder);
            }
            _ => {}
        }
    }

    fn track_progress(&mut self, id: &ConversationId, event: &Event) {
        match event {
            Event::TurnStarted { .. } => {
                self.progress = Some(Progress::begin(Arc::clone(&self.folder.client), id))
            }
            Event::TurnEnded { .. } => self.progress = None,
            _ => {}
        }
        let Some(progress) = &self.progress else { return };
        // In Helix, progress takes the status line, so it must itself say what og is waiting for.
        if let Some(question) =
            self.folder.screen.lock().approvals.iter().find(|approval| !approval.is_edits())
        {
            return progress.report(&text::one_line(&transcript::question(question), 200));
        }
        progress.report(match event {
            Event::Text { .. } => "answering",
            Event::Activity { text } => text,
            Event::ToolStarted { summary, .. } => summary,
            Event::ToolOutput { text, .. } => match text.lines().rfind(|line| !line.trim().is_empty()) {
                Some(line) => text::head(line.trim(), 200),
                None => return,
            },
            Event::ApprovalOpened { .. } | Event::ApprovalChanged { .. } => "waiting for your review",
            _ => "thinking",
        });
    }

    /// The conversation file may be out of sight, so what needs the user is a message too.
    fn announce(&self, event: &Event) {
        let client = &self.folder.client;
        match event {
            Event::ApprovalOpened { approval } => {
                client.show(MessageType::INFO, &transcript::question(approval))
            }
            Event::WorkedInPlace => {
                client.show(
                    MessageType::INFO,
                    "the conversation lists what was applied. A code action there reverts a hunk.",
                );
            }
            Event::Notice { kind: NoticeKind::Warning, text } => client.show(MessageType::WARNING, text),
            Event::Notice { kind: NoticeKind::Error, text } | Event::TurnEnded { error: Some(text), .. } => {
                client.show(MessageType::ERROR, text);
            }
            _ => {}
        }
    }
}
