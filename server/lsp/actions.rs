//! Code actions. They carry commands, never edits, which would go stale. Enter takes the first
//! entry of a menu, so the first never runs a command.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use ropey::Rope;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionTriggerKind, Command, Position, Range,
};

use super::diagnostics::Marker;
use super::folder::Folder;
use super::folders::Folders;
use super::og_types::DecideParams;
use super::pickers::Choice;
use super::{diagnostics, findings, position, transcript};
use crate::protocol::{
    Approval, ApprovalKind, ConversationId, Decision, HunkId, HunkState, Intent, Mode, SlashCommandKind,
    Verdict,
};
use crate::text;

/// Lines on each side of a comment or a diagnostic that go into its prompt.
const SURROUNDING_LINES: u32 = 10;

struct Menu<'a> {
    params: &'a CodeActionParams,
    actions: Vec<CodeAction>,
    /// The user has typed a message in the conversation file.
    has_message: bool,
}

pub async fn code_actions(folders: &Folders, params: &CodeActionParams) -> Vec<CodeAction> {
    let path = folders.client.documents.path(&params.text_document.uri);
    let Ok(folder) = folders.for_document(Some(&path)) else { return Vec::new() };
    folders.touch(path.clone());
    let file = &folder.conversation_file;
    let line = params.range.start.line as usize;
    let is_in_conversation = path == file.path;
    let has_message = !file.unsent().is_empty();
    let is_in_message =
        is_in_conversation && file.unsent_line().is_some_and(|unsent_line| line >= unsent_line);
    let is_asked_for = params.context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC);
    let is_plain = is_asked_for && !folder.client.can().og_extensions;
    let source =
        if is_in_conversation { None } else { folder.client.documents.text(&path) }.unwrap_or_default();

    let mut menu = Menu { params, actions: Vec::new(), has_message };
    if is_in_message {
        menu.send();
    }
    if is_in_conversation {
        for choice in Choice::on_line(file.text().lines().nth(line).unwrap_or_default()) {
            menu.add(&choice.title, choice.command, json!([choice.argument, params.text_document.uri]));
        }
        menu.applied_hunk(&file.text());
    }
    for folder in folders.all() {
        menu.hunks(&folder, &path).await;
    }
    menu.comment(&source);
    if is_in_conversation && !is_in_message {
        menu.send();
    }
    if is_plain {
        menu.approvals(&folder);
    }
    menu.diagnostics();
    menu.selection(&source);
    if is_plain {
        menu.conversation(&folder, is_in_conversation).await;
    }
    if is_plain && !is_in_conversation {
        let place = json!([params.text_document.uri, params.range]);
        menu.add("Quick edit…", "og.composeQuick", place.clone());
        menu.add("Complete at the cursor", "og.complete", place);
    }
    if is_asked_for {
        menu.slash_commands(&folder).await;
    }
    // Every action has the same kind.
    match &params.context.only {
        Some(only)
            if !only.iter().any(|wanted| CodeActionKind::QUICKFIX.as_str().starts_with(wanted.as_str())) =>
        {
            Vec::new()
        }
        _ => menu.actions,
    }
}

impl Menu<'_> {
    /// Helix sorts by kind, so one kind for all keeps this order.
    fn add(&mut self, title: &str, command: &str, arguments: Value) {
        let title = format!("og: {}", text::one_line(title, 120));
        let command = Command {
            title: title.clone(),
            command: command.into(),
            arguments: arguments.as_array().cloned(),
        };
        self.actions.push(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            command: Some(command),
            ..CodeAction::default()
        });
    }

    fn decide(&mut self, title: &str, id: &ConversationId, decision: Decision) {
        self.add(
            title,
            "og.decide",
            json!([DecideParams { session_id: id.clone(), draft_is_reason: false, decision }]),
        );
    }

    fn reject_with_message(&mut self, title: &str, id: &ConversationId, decision: Decision) {
        if self.has_message {
            let params = DecideParams { session_id: id.clone(), draft_is_reason: true, decision };
            self.add(&format!("{title}, with my message as the reason"), "og.decide", json!([params]));
        }
    }

    fn send(&mut self) {
        if self.has_message {
            self.add("Send", "og.send", json!([self.params.text_document.uri]));
        }
    }

    fn ask(&mut self, title: &str, prompt: &str, range: Range) {
        self.add(title, "og.ask", json!([prompt, self.params.text_document.uri, range]));
    }

    async fn hunks(&mut self, folder: &Folder, path: &Path) {
        let mut markers = diagnostics::markers(folder, path, self.params.range).await;
        markers.retain(|marker| marker.hunk.is_some());
        for markers in markers.chunk_by(|a, b| a.pending.conversation == b.pending.conversation) {
            self.hunks_of_one_conversation(markers);
        }
    }

    fn hunks_of_one_conversation(&mut self, markers: &[Marker]) {
        let Some(Marker { pending, hunk: Some((file, _)), .. }) = markers.first() else { return };
        let (id, edits, whose) = (pending.conversation.clone(), &pending.approval, pending.whose());
        let hunks: Vec<_> =
            markers.iter().filter_map(|marker| marker.hunk.as_ref()).map(|(_, hunk)| hunk).collect();
        let selected: Vec<_> = hunks.iter().map(|hunk| hunk.id).collect();
        let choose =
            |verdict, ids: &[HunkId]| Decision { hunks: Some(ids.to_vec()), ..edits.decision(verdict) };
        let what = if selected.len() == 1 {
            format!("hunk{whose}")
        } else {
            format!("the {} selected hunks{whose}", selected.len())
        };
        let is_in_conflict = hunks.iter().all(|hunk| hunk.state == HunkState::Conflict);
        if !is_in_conflict {
            self.decide(&format!("Accept {what}"), &id, choose(Verdict::Accept, &selected));
        }
        self.decide(&format!("Reject {what}"), &id, choose(Verdict::Reject, &selected));
        if is_in_conflict {
            self.add(
                &format!("Ask for the {what} again, on this text"),
                "og.ask",
                json!(["/rebase", null, null, id]),
            );
        }
        self.reject_with_message(&format!("Reject {what}"), &id, choose(Verdict::Reject, &selected));
        let Some(whole_file) = edits.files().iter().find(|other| other.path == *file) else { return };
        if whole_file.hunks.len() > selected.len() {
            let ids: Vec<_> = whole_file.hunks.iter().map(|hunk| hunk.id).collect();
            self.decide(&format!("Accept file {file}{whose}"), &id, choose(Verdict::Accept, &ids));
            self.decide(&format!("Reject file {file}{whose}"), &id, choose(Verdict::Reject, &ids));
        }
    }

    /// A hunk that `/changes` has listed in the conversation file.
    fn applied_hunk(&mut self, conversation: &str) {
        let line = self.params.range.start.line;
        for (label, (_, block)) in transcript::blocks(conversation) {
            if let Some(id) = label.strip_prefix(transcript::APPLIED)
                && (block.start.line..=block.end.line).contains(&line)
            {
                self.ask("Revert hunk", &format!("/revert {id}"), self.params.range);
            }
        }
    }

    fn approvals(&mut self, folder: &Folder) {
        let pending = folder.screen.lock().pending();
        if self.actions.is_empty() && !pending.is_empty() {
            self.add("Open conversation", "og.chat", json!([self.params.text_document.uri]));
        }
        for pending in
            pending.chunk_by(|a, b| a.conversation == b.conversation).flat_map(|of_one| of_one.iter().rev())
        {
            let (id, approval, whose) = (&pending.conversation, &pending.approval, pending.whose());
            let (rejection, acceptances) = choices(approval);
            let rejection = &format!("{rejection}{whose}");
            if !approval.is_edits() {
                self.decide(rejection, id, approval.decision(Verdict::Reject));
            }
            for (title, verdict) in acceptances {
                self.decide(&format!("{title}{whose}"), id, approval.decision(verdict));
            }
            if approval.is_edits() {
                self.decide(rejection, id, approval.decision(Verdict::Reject));
            }
            self.reject_with_message(rejection, id, approval.decision(Verdict::Reject));
            if !approval.checks().is_empty() {
                self.add(
                    &format!("Run the checks again{whose}"),
                    "og.check",
                    json!([self.params.text_document.uri, id]),
                );
                self.add(
                    &format!("Show the checks' output{whose}"),
                    "og.ask",
                    json!(["/output", null, null, id]),
                );
            }
        }
    }

    fn comment(&mut self, text: &Rope) {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(?://[/!]?|#|--|;|/?\*|%)\s*og:\s*(\S.*?)\s*(?:\*/\}?|-->)?\s*$")
                .expect("the pattern is valid")
        });
        let Range { start, end } = self.params.range;
        let last = end
            .line
            .saturating_sub(u32::from(end.character == 0))
            .clamp(start.line, start.line.saturating_add(200));
        for number in start.line..=last {
            let Some(line) = text.get_line(number as usize).map(String::from) else { break };
            if let Some(found) = COMMENT.captures(&line) {
                return self.ask(
                    &format!("Ask: {}", &found[1]),
                    &found[1],
                    around(Range::new(Position::new(number, 0), Position::new(number, 0))),
                );
            }
        }
    }

    fn diagnostics(&mut self) {
        let others = self.params.context.diagnostics.iter().filter(|diagnostic| {
            diagnostic.source.as_deref() != Some("og") || findings::is_finding(diagnostic)
        });
        for diagnostic in others.take(3) {
            let (line, label) =
                (diagnostic.range.start.line.saturating_add(1), text::one_line(&diagnostic.message, 50));
            for verb in ["Fix", "Explain"] {
                let prompt = format!("{verb} this problem on line {line}: {}", diagnostic.message);
                self.ask(&format!("{verb} \"{label}\""), &prompt, around(diagnostic.range));
            }
        }
    }

    fn selection(&mut self, text: &Rope) {
        // Helix's cursor is a selection of one character.
        let selected = text.slice(position::to_chars(text, self.params.range));
        if selected.len_chars() > 1 && selected.chars().any(|c| !c.is_whitespace()) {
            for intent in Intent::ALL {
                self.ask(intent.title(), intent.request(), self.params.range);
            }
        }
    }

    async fn conversation(&mut self, folder: &Folder, is_in_conversation: bool) {
        let uri = json!([self.params.text_document.uri]);
        if !is_in_conversation && !self.actions.iter().any(|action| action.title == "og: Open conversation") {
            self.add("Open conversation", "og.chat", uri.clone());
        }
        let id = folder.screen.lock().conversation.clone();
        let status = match id {
            Some(id) => folder.project.status(&id).await.ok(),
            None => None,
        };
        let is_planning = status.as_ref().is_some_and(|status| status.mode == Mode::Plan);
        if status.as_ref().is_some_and(|status| status.is_running) {
            self.add("Cancel the turn", "og.cancel", uri.clone());
            if is_in_conversation {
                self.add("New conversation", "og.new", uri);
                self.add("Resume a conversation", "og.resume", json!([null, self.params.text_document.uri]));
            }
        } else if is_in_conversation {
            if is_planning {
                self.ask("Go ahead with the plan", "/go", self.params.range);
            }
            self.add("Pick a model", "og.model", json!([null, self.params.text_document.uri]));
            self.add("Resume a conversation", "og.resume", json!([null, self.params.text_document.uri]));
            self.add("New conversation", "og.new", uri.clone());
            if status.as_ref().is_some_and(|status| status.can_redo) {
                self.add("Redo what was undone", "og.redo", uri.clone());
            }
            if status.is_some_and(|status| status.can_undo) {
                self.add("Undo the last turn", "og.undo", uri.clone());
                self.add("Review the applied changes", "og.changes", uri.clone());
            }
            self.add("Rewind or fork", "og.turns", uri);
            self.ask(
                if is_planning { "Leave plan mode" } else { "Enter plan mode" },
                "/plan",
                self.params.range,
            );
        }
    }

    async fn slash_commands(&mut self, folder: &Folder) {
        for command in folder.setup().await.unwrap_or_default().commands {
            // A hunk in conflict has an action of its own for /rebase.
            if matches!(command.kind, SlashCommandKind::Template { .. }) && command.name != "rebase" {
                let name = format!("/{}", command.name);
                self.ask(&format!("{name} · {}", command.description), &name, self.params.range);
            }
        }
    }
}

/// The title of the one way to refuse an approval, and the ways to grant it.
fn choices(approval: &Approval) -> (&'static str, Vec<(String, Verdict)>) {
    match &approval.kind {
        ApprovalKind::Edits { .. } => ("Reject all", vec![("Accept all".into(), Verdict::Accept)]),
        ApprovalKind::Save { .. } => ("Deny command", Vec::new()),
        ApprovalKind::Action { command, accepts_hunks, rules, warning, .. } => {
            let despite = if warning.is_some() { ", despite the warning:" } else { "" };
            let once = if *accepts_hunks > 0 { "Accept all and run" } else { "Allow and run" };
            let mut ways = vec![(format!("{once}{despite} `{command}`"), Verdict::Accept)];
            if !rules.is_empty() {
                let always = if *accepts_hunks > 0 { "Accept all, and always allow" } else { "Always allow" };
                ways.push((format!("{always} `{}`", rules.join("`, `")), Verdict::Always));
            }
            ("Deny command", ways)
        }
    }
}

fn around(range: Range) -> Range {
    let (first, last) = (
        range.start.line.saturating_sub(SURROUNDING_LINES),
        range.end.line.saturating_add(SURROUNDING_LINES + 1),
    );
    Range::new(Position::new(first, 0), Position::new(last, 0))
}
