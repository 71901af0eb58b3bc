//! The lines between the conversation and the prompt, which say how things stand.

use std::time::Instant;

use super::session::Session;
use crate::protocol::{ConversationStatus, Mode};
use crate::term::live::Region;
use crate::term::style::{self, CYAN, DIM, YELLOW};
use crate::text;

const SPINNER: [char; 8] = ['⠋', '⠙', '⠹', '⠼', '⠴', '⠦', '⠧', '⠏'];

#[derive(Default)]
pub struct StatusLines {
    /// The model that a turn would use, until one has.
    pub default_model: Option<String>,
    /// As of the last pause.
    pub paused: Option<ConversationStatus>,
    pub mode: Mode,
    /// When the running turn began.
    pub turn_start: Option<Instant>,
    /// Prompts that were sent during the turn, and that the model has not heard yet.
    pub queued: Vec<String>,
    /// A question is due, and the user is typing something else.
    pub has_held_question: bool,
}

impl StatusLines {
    pub fn draw(&self, session: &Session, is_asking: bool, region: &mut Region) {
        if let Some(elapsed) = self.turn_start.filter(|_| !is_asking).map(|start| start.elapsed()) {
            let frame = SPINNER[elapsed.as_millis() as usize / 100 % SPINNER.len()];
            let activity = style::paint(
                CYAN,
                &format!("{frame} {} · {} s", session.printer.activity(), elapsed.as_secs()),
            );
            region.add_row(&(activity + &style::paint(DIM, " · Enter steers · Esc cancels")));
        }
        for prompt in &self.queued {
            region.add_row(&style::paint(DIM, &format!("queued: {}", text::one_line(prompt, 300))));
        }
        if self.has_held_question {
            region.add_row(&style::paint(YELLOW, "og has a question. Ctrl+T shows it, and keeps your text."));
        }
        if !is_asking {
            region.add_row("");
            region.add_row(&style::paint(DIM, &self.parts(session).join(" · ")));
        }
    }

    fn parts(&self, session: &Session) -> Vec<String> {
        let last_model = session.usage.as_ref().map(|usage| &usage.model);
        let model = session.project.overrides.model.as_ref().or(self.default_model.as_ref()).or(last_model);
        let mut parts = Vec::from_iter(model.cloned());
        parts.push(if self.mode == Mode::Plan { "plan mode (/go goes ahead)" } else { "work mode" }.into());
        if let Some(usage) = &session.usage {
            parts.push(format!("{}% context left", usage.left.saturating_mul(100) / usage.window.max(1)));
            parts.push(usage.total.cost_in_words());
        }
        let pending =
            self.paused.iter().flat_map(|status| &status.approvals).find(|approval| approval.is_edits());
        if let Some(edits) = pending.filter(|_| self.turn_start.is_none()) {
            parts.push(format!("{} (/proposal)", edits.summary()));
        }
        if !session.others.is_empty() {
            parts.push(format!("{} open (/resume)", text::count(session.others.len(), "other conversation")));
        }
        if session.project.is_attached {
            parts.push("attached to the editor".into());
        }
        if session.usage.is_none() {
            parts.push("/help".into());
        }
        parts
    }
}
