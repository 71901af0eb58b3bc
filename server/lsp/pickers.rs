//! Choosing a model, a conversation or a file to mention. With no plugin, a list is written into
//! the conversation file, and a code action on one of its lines makes the choice.

use std::sync::Arc;

use anyhow::Result;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, MessageType, Position, Range,
    TextEdit, Url,
};

use super::position;
use super::server::{Project, Server};
use crate::provider::{self, Model, ToolSupport};
use crate::session::store;
use crate::text;
use crate::workspace::{RelPath, complete_path};

const MAX_CONVERSATIONS: usize = 20;

/// The command and the id that a line of a list stands for.
pub fn choice(line: &str) -> Option<(&'static str, &'static str, &str)> {
    let (kind, rest) = line.strip_prefix("- ")?.split_once(" `")?;
    let id = rest.split_once('`')?.0;
    match kind {
        "model" => Some(("Use model", "og.model", id)),
        "conversation" => Some(("Resume conversation", "og.resume", id)),
        _ => None,
    }
}

impl Server {
    /// The switch stands even if the probe gives no verdict.
    pub async fn use_model(&self, project: &Project, id: &str) -> Result<Option<ToolSupport>> {
        project.overrides.lock().model = Some(id.to_owned());
        let verdict = async { Model::connect(&self.config(project)?, &store::new_id()).await?.probe().await };
        project.agent().iter().for_each(|agent| agent.set_model(id));
        let verdict = verdict.await;
        // Once more, so that a turn begun meanwhile does not keep a model that knows no verdict.
        project.agent().iter().for_each(|agent| agent.set_model(id));
        Ok(verdict
            .inspect_err(|error| {
                self.peer.show(MessageType::WARNING, &format!("{id} could not be checked: {error:#}"))
            })
            .ok())
    }

    pub fn pick_model(self: &Arc<Self>, project: Arc<Project>, id: Option<String>) {
        let server = Arc::clone(self);
        tokio::spawn(async move {
            let markdown = async {
                let Some(id) = id else {
                    let (models, _) = provider::list(&server.config(&project)?).await?;
                    let row = |model: &provider::Listed| {
                        let tools = model
                            .tools
                            .map_or_else(String::new, |tools| format!(" · tools {}", tools.label()));
                        format!(
                            "- model `{}`{tools}{}",
                            text::one_line(&model.id, 200),
                            if model.current { " · in use" } else { "" }
                        )
                    };
                    return Ok(list("models", models.iter().map(row)));
                };
                let verdict = server.use_model(&project, &id).await?;
                anyhow::Ok(format!(
                    "> Now using {}. Tools: {}.",
                    text::one_line(&id, 200),
                    verdict.map_or("not checked", ToolSupport::label)
                ))
            };
            let markdown = markdown.await;
            server.report(markdown.map(|markdown| server.add_to_chat(&project, &markdown)));
        });
    }

    pub fn list_conversations(&self, project: &Project) -> Result<()> {
        let saved = store::list(&self.config(project)?.session_dir, project.root()).take(MAX_CONVERSATIONS);
        self.add_to_chat(
            project,
            &list(
                "conversations",
                saved.map(|saved| format!("- conversation `{}` · {}", saved.id, saved.title)),
            ),
        );
        Ok(())
    }

    pub fn add_to_chat(&self, project: &Project, markdown: &str) {
        if !self.peer.can().plugin {
            project.chat.append(&format!("\n\n{markdown}"));
        }
    }

    /// Only in a conversation file: source files belong to their own servers.
    pub async fn complete(&self, uri: &Url, at: Position) -> Option<CompletionList> {
        let path = self.peer.documents.path(uri);
        let project = self.projects().into_iter().find(|project| project.chat.path == path)?;
        let text = self.peer.documents.text(&path)?;
        let typed =
            text.slice(position::to_chars(&text, Range::new(Position::new(at.line, 0), at))).to_string();
        let query = typed.rsplit([' ', '\t', '(']).next()?.strip_prefix('@')?;
        let range = Range::new(
            Position::new(at.line, (typed.encode_utf16().count() - query.encode_utf16().count()) as u32),
            at,
        );
        let item = |(rank, path): (usize, RelPath)| CompletionItem {
            label: path.to_string(),
            kind: Some(CompletionItemKind::FILE),
            sort_text: Some(format!("{rank:03}")),
            text_edit: Some(CompletionTextEdit::Edit(TextEdit { range, new_text: path.to_string() })),
            ..CompletionItem::default()
        };
        Some(CompletionList {
            is_incomplete: true,
            items: files(&project, query).await.into_iter().enumerate().map(item).collect(),
        })
    }
}

pub async fn files(project: &Project, query: &str) -> Vec<RelPath> {
    let (workspace, query) = (Arc::clone(&project.workspace), query.to_owned());
    tokio::task::spawn_blocking(move || complete_path(&query, workspace.files(&RelPath::default())))
        .await
        .unwrap_or_default()
}

fn list(what: &str, rows: impl Iterator<Item = String>) -> String {
    match rows.collect::<Vec<_>>().join("\n") {
        rows if rows.is_empty() => format!("> There are no {what}."),
        rows => format!("> To choose from these {what}, take the code action on its line.\n\n{rows}"),
    }
}
