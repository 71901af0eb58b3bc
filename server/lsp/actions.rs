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

use super::server::{Project, Server};
use super::{findings, pickers, position};
use crate::agent::prompt::INTENTS;
use crate::event::{Approval, Decision, HunkState, Subject, Verdict};
use crate::prompts::slash_commands::SlashCommands;
use crate::text;

/// Lines on each side of a comment or a diagnostic that go into its prompt.
const SURROUNDING_LINES: u32 = 10;

struct Menu<'a> {
    params: &'a CodeActionParams,
    actions: Vec<CodeAction>,
}

impl Server {
    pub fn code_actions(&self, params: &CodeActionParams) -> Vec<CodeAction> {
        let path = self.peer.documents.path(&params.text_document.uri);
        let Ok(project) = self.project(Some(&path)) else { return Vec::new() };
        self.touch(path.clone());
        let mut menu = Menu { params, actions: Vec::new() };
        let is_chat = path == project.chat.path;
        let has_draft = !project.chat.draft().is_empty();
        let in_draft =
            is_chat && project.chat.draft_line().is_some_and(|line| params.range.start.line as usize >= line);
        if in_draft && has_draft {
            menu.add("Send", "og.send", json!([params.text_document.uri]));
        }
        let text = self.peer.documents.text(&path).filter(|_| !is_chat).unwrap_or_default();
        if is_chat
            && let Some((title, command, id)) =
                project.chat.text().lines().nth(params.range.start.line as usize).and_then(pickers::choice)
        {
            menu.add(&format!("{title} {id}"), command, json!([id, params.text_document.uri]));
        }
        menu.hunks(self, &path, has_draft);
        menu.comment(&text);
        if is_chat && !in_draft && has_draft {
            menu.add("Send", "og.send", json!([params.text_document.uri]));
        }
        let is_asked_for = params.context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC);
        let is_plain = is_asked_for && !self.peer.can().plugin;
        if is_plain {
            menu.approvals(&project, has_draft);
        }
        menu.diagnostics();
        menu.selection(&text);
        if is_plain {
            menu.conversation(&project, is_chat);
        }
        if is_asked_for && let Ok(config) = self.config(&project) {
            for (name, template) in SlashCommands::find(&config).templates {
                menu.ask(&format!("/{name} · {}", template.description), &format!("/{name}"), params.range);
            }
        }
        let is_wanted = |action: &CodeAction| {
            let kind = action.kind.as_ref().map_or("", CodeActionKind::as_str);
            params
                .context
                .only
                .as_ref()
                .is_none_or(|only| only.iter().any(|wanted| kind.starts_with(wanted.as_str())))
        };
        menu.actions.into_iter().filter(is_wanted).collect()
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

    fn decide(&mut self, title: &str, session_id: &str, decision: Decision, draft_is_reason: bool) {
        let mut argument = json!(decision);
        argument["sessionId"] = session_id.into();
        argument["draftIsReason"] = draft_is_reason.into();
        self.add(title, "og.decide", json!([argument]));
    }

    fn ask(&mut self, title: &str, prompt: &str, range: Range) {
        self.add(title, "og.ask", json!([prompt, self.params.text_document.uri, range]));
    }

    fn hunks(&mut self, server: &Server, path: &Path, has_draft: bool) {
        for (project, agent) in
            server.projects().into_iter().filter_map(|project| Some((project.clone(), project.agent()?)))
        {
            let here = server.markers(&project, path, self.params.range);
            let hunks: Vec<_> = here.iter().filter_map(|marker| marker.hunk.as_ref()).collect();
            let (Some((file, _)), Some(edits)) = (hunks.first(), agent.edits()) else {
                continue;
            };
            let choose =
                |verdict, ids: &[u64]| Decision { hunks: Some(ids.to_vec()), ..edits.decision(verdict) };
            let ids: Vec<_> = hunks.iter().map(|(_, hunk)| hunk.id).collect();
            let what =
                if ids.len() == 1 { "hunk".to_owned() } else { format!("the {} selected hunks", ids.len()) };
            if hunks.iter().any(|(_, hunk)| hunk.state != HunkState::Conflict) {
                self.decide(&format!("Accept {what}"), agent.id(), choose(Verdict::Accept, &ids), false);
            }
            self.decide(&format!("Reject {what}"), agent.id(), choose(Verdict::Reject, &ids), false);
            if has_draft {
                self.decide(
                    &format!("Reject {what}, with my message as the reason"),
                    agent.id(),
                    choose(Verdict::Reject, &ids),
                    true,
                );
            }
            let in_file: Vec<_> = edits
                .files()
                .iter()
                .filter(|other| other.path == *file)
                .flat_map(|file| &file.hunks)
                .map(|hunk| hunk.id)
                .collect();
            if in_file.len() > ids.len() {
                self.decide(
                    &format!("Accept file {file}"),
                    agent.id(),
                    choose(Verdict::Accept, &in_file),
                    false,
                );
                self.decide(
                    &format!("Reject file {file}"),
                    agent.id(),
                    choose(Verdict::Reject, &in_file),
                    false,
                );
            }
        }
    }

    fn approvals(&mut self, project: &Project, has_draft: bool) {
        let Some(agent) = project.agent() else { return };
        if self.actions.is_empty() && !agent.approvals().is_empty() {
            self.add("Open conversation", "og.chat", json!([self.params.text_document.uri]));
        }
        for approval in agent.approvals().iter().rev() {
            let (rejection, acceptances) = choices(approval);
            let is_edits = !approval.files().is_empty();
            if !is_edits {
                self.decide(rejection, agent.id(), approval.decision(Verdict::Reject), false);
            }
            for (title, verdict) in acceptances {
                self.decide(&title, agent.id(), approval.decision(verdict), false);
            }
            if is_edits {
                self.decide(rejection, agent.id(), approval.decision(Verdict::Reject), false);
            }
            if has_draft {
                self.decide(
                    &format!("{rejection}, with my message as the reason"),
                    agent.id(),
                    approval.decision(Verdict::Reject),
                    true,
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
            INTENTS.iter().for_each(|intent| self.ask(intent.title, intent.request, self.params.range));
        }
    }

    fn conversation(&mut self, project: &Project, is_chat: bool) {
        let (uri, agent) = (json!([self.params.text_document.uri]), project.agent());
        if !is_chat && !self.actions.iter().any(|action| action.title == "og: Open conversation") {
            self.add("Open conversation", "og.chat", uri.clone());
        }
        if agent.as_ref().is_some_and(|agent| agent.is_busy()) {
            self.add("Cancel the turn", "og.cancel", uri);
        } else if is_chat {
            self.add("Pick a model", "og.model", json!([null, self.params.text_document.uri]));
            self.add("Resume a conversation", "og.resume", json!([null, self.params.text_document.uri]));
            self.add("New conversation", "og.new", uri.clone());
            if agent.is_some_and(|agent| agent.can_undo()) {
                self.add("Undo the last turn", "og.undo", uri);
            }
        }
    }
}

/// The title of the one way to refuse an approval, and the ways to grant it.
fn choices(approval: &Approval) -> (&'static str, Vec<(String, Verdict)>) {
    match &approval.subject {
        Subject::Edits { .. } => ("Reject all", vec![("Accept all".into(), Verdict::Accept)]),
        Subject::Save { .. } => ("Deny command", Vec::new()),
        Subject::Command { command, accepts_hunks, rules, warning } => {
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
