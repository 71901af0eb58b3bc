//! Choosing a model, a conversation, a turn or a file to mention. With no plugin, a list is written into
//! the conversation file, and a code action on one of its lines makes the choice.

use std::collections::BTreeSet;

use anyhow::Result;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, MessageType, Position, Range,
    TextEdit,
};

use super::folder::Folder;
use super::position;
use crate::protocol::{self, ConversationId, Request, SettingChange, ToolSupport};
use crate::text;

const MAX_CONVERSATIONS: usize = 20;

/// What a line of a list stands for.
pub struct Choice {
    pub title: String,
    pub command: &'static str,
    pub argument: String,
}

impl Choice {
    pub fn on_line(line: &str) -> Vec<Self> {
        let Some((kind, rest)) = line.strip_prefix("- ").and_then(|line| line.split_once(" `")) else {
            return Vec::new();
        };
        let Some((id, _)) = rest.split_once('`') else { return Vec::new() };
        let choice = |title, command, argument| Self { title, command, argument };
        match kind {
            "model" => vec![choice(format!("Use model {id}"), "og.model", id.into())],
            "conversation" => vec![choice(format!("Resume conversation {id}"), "og.resume", id.into())],
            "turn" => vec![
                choice(format!("Rewind to before turn {id}"), "og.ask", format!("/rewind {id}")),
                choice(
                    format!("Rewind to before turn {id}, and keep the files"),
                    "og.ask",
                    format!("/rewind {id} keep"),
                ),
                choice(format!("Fork from before turn {id}"), "og.ask", format!("/fork {id}")),
            ],
            _ => Vec::new(),
        }
    }
}

/// The switch stands even if the probe gives no verdict.
pub async fn use_model(folder: &Folder, id: &str) -> Option<ToolSupport> {
    folder.overrides.lock().model = Some(id.to_owned());
    let tell_conversations = async || {
        let Some(model) = folder.overrides().model else { return };
        let current = folder.current().await;
        let mut open: BTreeSet<_> = folder.screen.lock().open.keys().cloned().collect();
        open.extend(current.map(|entered| entered.id));
        for id in open {
            folder.project.notify(Request::Configure(id, SettingChange::Model(model.clone())));
        }
    };
    let probe = folder.project.probe_model(&folder.overrides());
    tell_conversations().await;
    let verdict = probe.await.map_err(|error| format!("{error:#}")).and_then(|probe| probe.tools);
    // Once more, so that a turn begun meanwhile does not keep a model that knows no verdict.
    tell_conversations().await;
    if let Err(why) = &verdict {
        folder.client.show(MessageType::WARNING, &format!("{id} could not be checked: {why}"));
    }
    verdict.ok()
}

/// Switches to a model or, with no id, lists them.
pub async fn pick_model(folder: &Folder, id: Option<String>) -> Result<()> {
    if let Some(id) = id {
        let tools = use_model(folder, &id).await.map_or("not checked", ToolSupport::label);
        folder
            .add_to_conversation_file(&format!("> Now using {}. Tools: {tools}.", text::one_line(&id, 200)));
        return Ok(());
    }
    let mut rows = Vec::new();
    for model in folder.project.models(&folder.overrides()).await?.models {
        let tools = model.tools.map(|tools| format!(" · tools {}", tools.label())).unwrap_or_default();
        let in_use = if model.current { " · in use" } else { "" };
        rows.push(format!("- model `{}`{tools}{in_use}", text::one_line(&model.id, 200)));
    }
    folder.add_to_conversation_file(&list("models", &rows));
    Ok(())
}

pub async fn list_conversations(folder: &Folder) -> Result<()> {
    let mut rows = Vec::new();
    for saved in folder.project.conversations(MAX_CONVERSATIONS, true, &folder.overrides()).await? {
        let row = format!("- conversation `{}` · {} · {}", saved.id, saved.title, saved.details());
        rows.push(row.trim_end_matches(" · ").to_owned());
    }
    folder.add_to_conversation_file(&list("conversations", &rows));
    Ok(())
}

pub async fn list_turns(folder: &Folder, id: &ConversationId) -> Result<()> {
    let turns = folder.project.view(id).await?.turns;
    let rows: Vec<_> = turns
        .iter()
        .map(|turn| format!("- turn `{}` · {}", turn.turn, text::one_line(&turn.prompt, 100)))
        .collect();
    folder.add_to_conversation_file(&list("turns", &rows));
    Ok(())
}

/// Completes an `@` mention in the folder's conversation file.
pub async fn complete(folder: &Folder, at: Position) -> Option<CompletionList> {
    let text = folder.client.documents.text(&folder.conversation_file.path)?;
    let typed = text.slice(position::to_chars(&text, Range::new(Position::new(at.line, 0), at))).to_string();
    let query = typed.rsplit([' ', '\t', '(']).next()?.strip_prefix('@')?;
    let start = typed.encode_utf16().count() - query.encode_utf16().count();
    let range = Range::new(Position::new(at.line, start as u32), at);
    let mut items = Vec::new();
    for (rank, path) in folder.project.complete_path(query).await.ok()?.into_iter().enumerate() {
        items.push(CompletionItem {
            label: path.to_string(),
            kind: Some(CompletionItemKind::FILE),
            sort_text: Some(format!("{rank:03}")),
            text_edit: Some(CompletionTextEdit::Edit(TextEdit {
                range,
                new_text: protocol::mention(&path)[1..].to_owned(),
            })),
            ..CompletionItem::default()
        });
    }
    Some(CompletionList { is_incomplete: true, items })
}

fn list(what: &str, rows: &[String]) -> String {
    if rows.is_empty() {
        return format!("> There are no {what}.");
    }
    format!("> To choose from these {what}, take the code action on its line.\n\n{}", rows.join("\n"))
}
