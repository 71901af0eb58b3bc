//! Turns one conversation's events into what the editor shows.

use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::lsp_types::MessageType;

use super::progress::Progress;
use super::server::{Project, Server};
use super::transcript::{self, Transcript};
use crate::agent::{Agent, Events};
use crate::event::{Event, NoticeKind};
use crate::prompts::slash_commands::SlashCommands;
use crate::text;

struct Presenter {
    server: Arc<Server>,
    project: Arc<Project>,
    session_id: String,
    transcript: Transcript,
    progress: Option<Progress>,
    /// The answer so far, in a turn that gives findings.
    review: Option<String>,
}

pub fn spawn(
    server: &Arc<Server>,
    project: &Arc<Project>,
    agent: &Agent,
    mut events: Events,
    shows_history: bool,
) {
    let (server, project, session_id) = (Arc::clone(server), Arc::clone(project), agent.id().to_owned());
    let mut presenter = Presenter {
        server,
        project,
        session_id,
        transcript: Transcript::default(),
        progress: None,
        review: None,
    };
    if shows_history && !presenter.server.peer.can().plugin {
        agent
            .replay()
            .iter()
            .for_each(|event| presenter.project.chat.append(&presenter.transcript.render(event)));
    }
    tokio::spawn(async move {
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(event) => presenter.present(&event),
                    None => break,
                },
                () = presenter.project.chat.written.notified() => presenter.server.publish_diagnostics(),
            }
        }
    });
}

impl Presenter {
    fn present(&mut self, event: &Event) {
        if matches!(
            event,
            Event::ApprovalOpened { .. } | Event::ApprovalChanged { .. } | Event::ApprovalClosed { .. }
        ) {
            self.server.publish_diagnostics();
        }
        self.track_findings(event);
        self.track_progress(event);
        if self.server.peer.can().plugin {
            let mut json = event.to_json(&self.session_id);
            if let Some(approval) = json.get_mut("approval") {
                self.server.add_uris(&self.project, approval);
            }
            self.server.peer.notify("og/event", json);
        } else if self.server.conversation(&self.session_id).is_some() {
            self.project.chat.append(&self.transcript.render(event));
            self.announce(event);
        }
    }

    fn track_findings(&mut self, event: &Event) {
        match (event, &mut self.review) {
            (Event::Notice { kind: NoticeKind::Prompt, text }, None) if text.starts_with('/') => {
                let commands = self
                    .server
                    .config(&self.project)
                    .map(|config| SlashCommands::find(&config))
                    .unwrap_or_default();
                self.review = commands
                    .invoked(text)
                    .filter(|(template, _)| template.gives_findings)
                    .map(|_| String::new());
            }
            (Event::Text { text }, Some(answer)) => answer.push_str(text),
            (Event::Usage { .. }, Some(answer)) => answer.push('\n'),
            (Event::TurnEnded { .. }, Some(answer)) => {
                *self.project.findings.lock() = self.server.findings_in(&self.project, answer);
                self.review = None;
                self.server.publish_diagnostics();
            }
            _ => {}
        }
    }

    fn track_progress(&mut self, event: &Event) {
        let agent = self.server.conversation(&self.session_id).map(|(_, agent)| agent);
        // In Helix, progress takes the status line, so it must itself say what og is waiting for.
        let question = agent.as_ref().and_then(|agent| agent.question());
        let question = question.map(|approval| text::one_line(&transcript::question(&approval.subject), 200));
        let activity = match (event, &question) {
            (Event::TurnEnded { .. }, _) => return self.progress = None,
            (_, Some(question)) => question,
            (Event::Text { .. }, _) => "answering",
            (Event::ToolStarted { summary, .. }, _) => summary,
            (Event::ApprovalOpened { .. } | Event::ApprovalChanged { .. }, _) => "waiting for your review",
            _ => "thinking",
        };
        if self.progress.is_none() && agent.is_some_and(|agent| agent.is_busy()) {
            self.progress = Some(Progress::begin(Arc::clone(&self.server.peer), &self.session_id));
        }
        self.progress.iter().for_each(|progress| progress.report(activity));
    }

    /// The conversation file may be out of sight, so what needs the user is a message too.
    fn announce(&self, event: &Event) {
        let peer = &self.server.peer;
        match event {
            Event::ApprovalOpened { approval } => {
                peer.show(MessageType::INFO, &transcript::question(&approval.subject))
            }
            Event::Notice { kind: NoticeKind::Warning, text } => peer.show(MessageType::WARNING, text),
            Event::Notice { kind: NoticeKind::Error, text } | Event::TurnEnded { error: Some(text), .. } => {
                peer.show(MessageType::ERROR, text)
            }
            _ => {}
        }
    }
}

impl Server {
    /// Saves a plugin from working out how its editor spells each path.
    pub fn add_uris(&self, project: &Project, json: &mut Value) {
        let uri = |path: &Value| {
            json!(self.peer.documents.uri(&project.root().join(path.as_str().unwrap_or_default())))
        };
        for file in json.get_mut("files").and_then(Value::as_array_mut).into_iter().flatten() {
            file["uri"] = uri(&file["path"]);
        }
        if let Some(paths) = json["paths"].as_array() {
            json["uris"] = paths.iter().map(uri).collect();
        }
    }
}
