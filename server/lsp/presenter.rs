//! Turns one project's updates into what the editor shows.

use std::collections::HashMap;
use std::sync::Arc;

use tower_lsp::lsp_types::MessageType;

use super::folder::Folder;
use super::progress::Progress;
use super::transcript::{self, Transcript};
use super::{diagnostics, editor_requests, findings};
use crate::project::Updates;
use crate::protocol::{
    self, ConversationId, ConversationView, Envelope, Event, Item, ItemKind, NoticeKind, NoticeRemedy,
    Request, SlashCommandKind, Update,
};
use crate::text;

struct Presenter {
    folder: Arc<Folder>,
    transcript: Transcript,
    progress: HashMap<ConversationId, Progress>,
    /// The answer so far, of each turn that gives findings.
    reviews: HashMap<ConversationId, String>,
}

pub async fn run(folder: Arc<Folder>, mut updates: Updates) {
    let mut presenter = Presenter {
        folder: Arc::clone(&folder),
        transcript: Transcript::default(),
        progress: HashMap::new(),
        reviews: HashMap::new(),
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
            Update::Opened(view) => self.switch_to(*view),
            Update::Joined(view) => {
                self.folder.screen.lock().add(&view);
                diagnostics::publish(&self.folder);
            }
            Update::Closed(id) => {
                // What was open stays in the log, but cannot be decided here any more.
                let pending = self.folder.screen.lock().pending_of(&id);
                for pending in pending.iter().filter(|_| self.folder.client.can().og_extensions) {
                    let event = Event::ApprovalClosed { approval_id: pending.approval.id };
                    self.folder.client.notify("og/event", Envelope { event, conversation: id.clone() });
                }
                self.folder.screen.lock().open.remove(&id);
                self.folder.forget(&id);
                diagnostics::publish(&self.folder);
            }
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
        if let Some(model) = view.model.clone() {
            folder.overrides.lock().model.get_or_insert(model);
        }
        let previous = {
            let mut screen = folder.screen.lock();
            screen.add(&view);
            screen.conversation.replace(view.id.clone())
        };
        if previous.is_some() && view.title.is_empty() {
            folder.add_to_conversation_file("---\n\n> A new conversation begins here.");
        } else if previous.is_some() && !view.transcript.is_empty() {
            folder.add_to_conversation_file(&format!("---\n\n> Conversation {}, resumed.", view.id));
        }
        self.transcript = Transcript::default();
        for change in view.transcript.into_iter().flat_map(Item::into_changes) {
            folder.conversation_file.append(&self.transcript.render(&change));
        }
        if !folder.client.can().og_extensions {
            for approval in view.status.approvals {
                let opened = Event::ApprovalOpened { approval };
                folder.conversation_file.append(&self.transcript.render(&opened));
            }
        }
        diagnostics::publish(folder);
    }

    async fn present(&mut self, mut envelope: Envelope) {
        let has_plugin = self.folder.client.can().og_extensions;
        let Envelope { event, conversation: id } = &envelope;
        if self.folder.screen.lock().follow(id, event) {
            diagnostics::publish(&self.folder);
        }
        self.track_progress(id, event);
        let is_current = self.folder.shows(id);
        self.track_findings(id, event).await;
        if !has_plugin {
            self.announce(id, event, is_current);
        }
        if !has_plugin && is_current {
            self.folder.conversation_file.append(&self.transcript.render(event));
            if let Event::Rewound { prompt, .. } = event {
                self.folder.conversation_file.begin_message(prompt.clone(), false);
            }
        }
        if has_plugin && envelope.event.is_for(self.folder.client.can().takes_items) {
            if let Event::ApprovalOpened { approval } | Event::ApprovalChanged { approval } =
                &mut envelope.event
            {
                self.folder.add_uris(approval);
            }
            self.folder.client.notify("og/event", envelope);
        }
    }

    async fn track_findings(&mut self, id: &ConversationId, event: &Event) {
        match (event, self.reviews.get_mut(id)) {
            (Event::Notice { kind: NoticeKind::Prompt, text, .. }, None) => {
                let Some((name, _)) = protocol::slash_command(text) else { return };
                let commands = self.folder.setup().await.unwrap_or_default().commands;
                let gives_findings = SlashCommandKind::Template { gives_findings: true };
                if commands.iter().any(|command| command.name == name && command.kind == gives_findings) {
                    self.reviews.insert(id.clone(), String::new());
                }
            }
            (Event::ItemChanged { item: Item { kind: ItemKind::Reply { text }, .. } }, Some(answer)) => {
                answer.clone_from(text);
            }
            (Event::TurnEnded { .. }, Some(answer)) => {
                let findings = findings::find_in(answer, &self.folder).await;
                self.folder.screen.lock().findings = findings;
                self.reviews.remove(id);
                diagnostics::publish(&self.folder);
            }
            _ => {}
        }
    }

    fn track_progress(&mut self, id: &ConversationId, event: &Event) {
        match event {
            Event::TurnStarted { .. } => {
                self.progress.insert(id.clone(), Progress::begin(Arc::clone(&self.folder.client), id));
            }
            Event::TurnEnded { .. } => _ = self.progress.remove(id),
            _ => {}
        }
        let Some(progress) = self.progress.get(id) else { return };
        // In Helix, progress takes the status line, so it must itself say what og is waiting for.
        let pending = self.folder.screen.lock().pending_of(id);
        if let Some(question) = pending.iter().find(|pending| !pending.approval.is_edits()) {
            return progress.report(&text::one_line(&transcript::question(&question.approval), 200));
        }
        progress.report(match event {
            _ if !event.is_for(false) => return,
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
    fn announce(&self, id: &ConversationId, event: &Event, is_current: bool) {
        let (kind, message) = match event {
            Event::ApprovalOpened { approval } => (MessageType::INFO, transcript::question(approval)),
            Event::Notice { remedy: Some(NoticeRemedy::Browse { url }), .. } => {
                let params = serde_json::json!({"uri": url, "external": true});
                tokio::spawn(self.folder.client.ask("window/showDocument", params));
                (MessageType::INFO, format!("The draft is at {url}"))
            }
            Event::Notice { text, remedy: Some(remedy), .. } => {
                (MessageType::WARNING, transcript::with_remedy(text, remedy))
            }
            Event::Notice { kind: NoticeKind::Warning, text, .. } => (MessageType::WARNING, text.clone()),
            Event::Notice { kind: NoticeKind::Error, text, .. }
            | Event::TurnEnded { error: Some(text), .. } => (MessageType::ERROR, text.clone()),
            Event::TurnEnded { .. } if !is_current && self.folder.screen.lock().pending_of(id).is_empty() => {
                (MessageType::INFO, "the turn has ended".into())
            }
            _ => return,
        };
        let owner = if is_current { None } else { self.folder.screen.lock().owner(id) };
        let owner = owner.map(|title| format!("in \"{title}\": ")).unwrap_or_default();
        self.folder.client.show(kind, &format!("{owner}{message}"));
    }
}
