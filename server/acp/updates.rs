//! Events as session updates.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{self as acp, SessionUpdate, ToolCallStatus, ToolKind};
use serde_json::Value;

use super::Client;
use crate::message::Status;
use crate::protocol::{AppliedHunk, Event, NoticeKind, PlanStep, StepState};
use crate::sync::Lock;
use crate::text;

const LIVE_OUTPUT_BYTES: usize = 4 << 10;

pub struct SessionUpdates {
    pub connection: Client,
    pub session: acp::SessionId,
    /// As the client spells it, links and all.
    pub root: PathBuf,
    /// The call that started last, which is the one that a question is about.
    pub last_call: Lock<String>,
    /// The end of each running call's output. An update replaces a call's content, so it has all of this.
    live_output: Lock<HashMap<String, String>>,
}

impl SessionUpdates {
    pub fn new(connection: Client, session: &str, root: &Path) -> Self {
        Self {
            connection,
            session: session.to_owned().into(),
            root: root.to_owned(),
            last_call: Lock::default(),
            live_output: Lock::default(),
        }
    }

    pub fn send(&self, update: SessionUpdate) {
        if let Err(error) =
            self.connection.send_notification(acp::SessionNotification::new(self.session.clone(), update))
        {
            log::debug!("acp: the client has gone: {error}");
        }
    }

    pub fn finish(&self, call: String, is_ok: bool, fields: acp::ToolCallUpdateFields) {
        let status = if is_ok { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call, fields.status(status))));
    }

    /// What a saved call to an editing tool proposed, as far as its arguments tell.
    pub fn diffs_of_call(&self, name: &str, arguments: &Value) -> Vec<acp::ToolCallContent> {
        let path = self.root.join(arguments["path"].as_str().unwrap_or_default());
        let replacement = |edit: &Value| {
            let diff = acp::Diff::new(&path, edit["newText"].as_str()?)
                .old_text(edit["oldText"].as_str()?.to_owned());
            Some(diff.into())
        };
        match (name, arguments["content"].as_str(), arguments["input"].as_str()) {
            ("edit", ..) => arguments["edits"]
                .as_array()
                .into_iter()
                .flatten()
                .chain([arguments])
                .filter_map(replacement)
                .collect(),
            ("write", Some(content), _) => vec![acp::Diff::new(&path, content).into()],
            ("apply_patch", _, Some(patch)) => vec![text::fenced("diff", &text::printable(patch)).into()],
            _ => Vec::new(),
        }
    }

    pub fn show(&self, event: Event) {
        let chunk = |text: String| acp::ContentChunk::new(text.into());
        self.send(match event {
            Event::Text { text } => SessionUpdate::AgentMessageChunk(chunk(text)),
            Event::Reasoning { text } => SessionUpdate::AgentThoughtChunk(chunk(text)),
            Event::ToolStarted { id, name, summary, arguments } => {
                self.last_call.lock().clone_from(&id);
                let location =
                    arguments["path"].as_str().map(|path| acp::ToolCallLocation::new(self.root.join(path)));
                let call =
                    acp::ToolCall::new(id, summary).kind(kind(&name)).status(ToolCallStatus::InProgress);
                SessionUpdate::ToolCall(call.locations(Vec::from_iter(location)).raw_input(arguments))
            }
            Event::ToolOutput { id, text } => {
                let mut outputs = self.live_output.lock();
                let output = outputs.entry(id.clone()).or_default();
                output.push_str(&text);
                let start = output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_BYTES));
                output.drain(..start);
                let fields = acp::ToolCallUpdateFields::new().content(vec![text::fenced("", output).into()]);
                SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, fields))
            }
            Event::ToolFinished { id, name, status, output, .. } => {
                self.live_output.lock().remove(&id);
                let fields = acp::ToolCallUpdateFields::new().content(vec![text::fenced("", &output).into()]);
                // Zed shows a command's output only if it ran in Zed's own terminal.
                return self.finish(
                    id,
                    status == Status::Ok,
                    fields.kind((name == "bash").then_some(ToolKind::Other)),
                );
            }
            Event::Plan { steps } => {
                SessionUpdate::Plan(acp::Plan::new(steps.into_iter().map(plan_entry).collect()))
            }
            Event::Usage(usage) => {
                let used = usage.window.saturating_sub(usage.left);
                let cost = usage.total.cost.map(|dollars| acp::Cost::new(dollars, "USD"));
                SessionUpdate::UsageUpdate(acp::UsageUpdate::new(used as u64, usage.window as u64).cost(cost))
            }
            Event::Notice { ref text, .. }
                if let Some((id, place, diff)) = AppliedHunk::parse_notice(text) =>
            {
                let title = text::one_line(&format!("Hunk {id} · {place}"), 500);
                let diff = text::fenced("diff", &text::printable(diff));
                SessionUpdate::AgentMessageChunk(chunk(format!("\n\n> {title}\n\n{diff}")))
            }
            Event::Notice { kind, text } if kind != NoticeKind::Prompt => {
                SessionUpdate::AgentMessageChunk(chunk(format!("\n\n> {}\n\n", text::one_line(&text, 2000))))
            }
            _ => return,
        });
    }
}

fn plan_entry(step: PlanStep) -> acp::PlanEntry {
    let status = match step.state {
        StepState::Todo => acp::PlanEntryStatus::Pending,
        StepState::Doing => acp::PlanEntryStatus::InProgress,
        StepState::Done => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(step.text, acp::PlanEntryPriority::Medium, status)
}

fn kind(tool: &str) -> ToolKind {
    match tool {
        "read" => ToolKind::Read,
        "glob" | "grep" | "symbols" => ToolKind::Search,
        "edit" | "write" | "apply_patch" => ToolKind::Edit,
        "move" => ToolKind::Move,
        "bash" => ToolKind::Execute,
        "plan" | "task" => ToolKind::Think,
        "fetch" => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}
