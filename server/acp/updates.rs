//! A transcript as session updates.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{self as acp, SessionUpdate, ToolCallStatus, ToolKind};
use serde_json::Value;

use super::Client;
use crate::protocol::{
    AppliedHunk, BROKE_OFF, Event, Item, ItemKind, ItemState, PlanStep, StepState, StreamedKind, ToolCall,
};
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
    /// What has been sent of the latest reply.
    reply: Lock<String>,
}

impl SessionUpdates {
    pub fn new(connection: Client, session: &str, root: &Path) -> Self {
        Self {
            connection,
            session: session.to_owned().into(),
            root: root.to_owned(),
            last_call: Lock::default(),
            live_output: Lock::default(),
            reply: Lock::default(),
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
        match event {
            Event::ItemAdded { item } => self.show_item(item),
            Event::ItemChanged { item } if matches!(item.kind, ItemKind::Tool(_)) => self.show_item(item),
            Event::ItemExtended { kind: StreamedKind::Reply, text, .. } => self.say(text),
            Event::ItemExtended { kind: StreamedKind::Reasoning, text, .. } => self.think(text),
            Event::ToolOutput { id, text } => self.show_output(id, &text),
            Event::ReplyDropped => {
                if self.reply.lock().lines().filter(|line| line.starts_with("```")).count() % 2 == 1 {
                    self.say("\n```".into());
                }
                self.notice(BROKE_OFF);
            }
            Event::Usage(usage) => {
                let used = usage.window.saturating_sub(usage.left);
                // ACP has no way to call a cost an estimate.
                let cost = usage
                    .total
                    .cost
                    .filter(|_| !usage.total.is_estimate)
                    .map(|dollars| acp::Cost::new(dollars, "USD"));
                let usage = acp::UsageUpdate::new(used as u64, usage.window as u64).cost(cost);
                self.send(SessionUpdate::UsageUpdate(usage));
            }
            _ => {}
        }
    }

    pub fn say(&self, text: String) {
        self.reply.lock().push_str(&text);
        if !text.is_empty() {
            self.send(SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(text.into())));
        }
    }

    pub fn notice(&self, text: &str) {
        self.say(format!("\n\n> {}\n\n", text::one_line(text, 2000)));
    }

    fn think(&self, text: String) {
        if !text.is_empty() {
            self.send(SessionUpdate::AgentThoughtChunk(acp::ContentChunk::new(text.into())));
        }
    }

    fn show_item(&self, item: Item) {
        match item.kind {
            ItemKind::Reply { text } => {
                self.reply.lock().clear();
                self.say(text);
            }
            ItemKind::Reasoning { text } => self.think(text),
            ItemKind::Tool(tool) => self.show_call(tool, item.state),
            ItemKind::Plan { steps } => {
                self.send(SessionUpdate::Plan(acp::Plan::new(steps.into_iter().map(plan_entry).collect())));
            }
            ItemKind::Notice { text, remedy: remedy @ Some(_), .. } => {
                self.notice(&(text + &crate::protocol::NoticeRemedy::as_command(remedy.as_ref())))
            }
            ItemKind::Notice { text, .. } => match AppliedHunk::parse_notice(&text) {
                Some((id, place, diff)) => {
                    self.notice(&format!("Hunk {id} · {place}"));
                    self.say(text::fenced("diff", &text::printable(diff)));
                }
                None if crate::protocol::is_check_output(&text) => {
                    self.say(text::fenced("", &text::printable(&text)))
                }
                None => self.notice(&text),
            },
            // The client has the prompt already, and the response to it tells how the turn ended.
            ItemKind::Prompt { .. } | ItemKind::Ending { .. } => {}
        }
    }

    fn show_call(&self, tool: ToolCall, state: ItemState) {
        let ToolCall { call: id, name, summary, arguments, output, .. } = tool;
        if state == ItemState::Running {
            self.last_call.lock().clone_from(&id);
            let location =
                arguments["path"].as_str().map(|path| acp::ToolCallLocation::new(self.root.join(path)));
            let call = acp::ToolCall::new(id, summary).kind(kind(&name)).status(ToolCallStatus::InProgress);
            self.send(SessionUpdate::ToolCall(call.locations(Vec::from_iter(location)).raw_input(arguments)));
        } else if state != ItemState::Queued {
            self.live_output.lock().remove(&id);
            let fields = acp::ToolCallUpdateFields::new().content(vec![text::fenced("", &output).into()]);
            // Zed shows a command's output only if it ran in Zed's own terminal.
            self.finish(
                id,
                state == ItemState::Done,
                fields.kind((name == "bash").then_some(ToolKind::Other)),
            );
        }
    }

    fn show_output(&self, call: String, text: &str) {
        let mut outputs = self.live_output.lock();
        let output = outputs.entry(call.clone()).or_default();
        output.push_str(text);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_BYTES)));
        let fields = acp::ToolCallUpdateFields::new().content(vec![text::fenced("", output).into()]);
        self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call, fields)));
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
