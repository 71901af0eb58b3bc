//! The `og/*` requests, which plugins use. `docs/protocol.md` is their reference.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use ropey::Rope;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{Range, Url};
use tower_lsp::{LspServiceBuilder, jsonrpc};

use super::backend::Backend;
use super::commands::DecideParams;
use super::server::{Project, Server};
use super::{pickers, position};
use crate::agent::Agent;
use crate::agent::prompt::INTENTS;
use crate::event::Command;
use crate::review::{self, FileChange};
use crate::session::store;
use crate::workspace::Splice;
use crate::{map, provider, text};

/// LSP's `RequestFailed`.
const REQUEST_FAILED: i64 = -32803;

const MAP_WAIT: Duration = Duration::from_secs(10);

const METHODS: [&str; 13] = [
    "og/prompt",
    "og/decide",
    "og/cancel",
    "og/undo",
    "og/proposal",
    "og/sessions",
    "og/session",
    "og/new",
    "og/changes",
    "og/models",
    "og/model",
    "og/files",
    "og/map",
];

/// The fields of every request but `og/decide`. Each request reads those that it needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    session_id: Option<String>,
    uri: Option<Url>,
    text: String,
    intent: Option<String>,
    range: Option<Range>,
    id: String,
    query: String,
    tokens: Option<usize>,
}

pub fn register(builder: LspServiceBuilder<Backend>) -> LspServiceBuilder<Backend> {
    METHODS.into_iter().fold(builder, |builder, method| {
        builder.custom_method(method, move |backend: &Backend, params: Value| {
            let server = Arc::clone(&backend.0);
            async move {
                let failed = |error| jsonrpc::Error {
                    code: REQUEST_FAILED.into(),
                    message: format!("{error:#}").into(),
                    data: None,
                };
                server.answer(method, params).await.map_err(failed)
            }
        })
    })
}

impl Server {
    async fn answer(self: &Arc<Self>, method: &str, params: Value) -> Result<Value> {
        if method == "og/decide" {
            return self
                .decide(DecideParams::deserialize(&params).context("bad parameters")?)
                .map(|()| Value::Null);
        }
        let params = Params::deserialize(&params).context("bad parameters")?;
        let path = params.uri.as_ref().map(|uri| self.peer.documents.path(uri));
        let project = match params.session_id.as_deref().and_then(|id| self.conversation(id)) {
            Some((project, _)) => project,
            None => self.project(path.as_deref())?,
        };
        let agent = || match &params.session_id {
            Some(id) => self.switch(&project, Some(id)),
            None => self.agent(&project),
        };
        // Looking at or cancelling a conversation that is not open must not open it.
        let open =
            project.agent().filter(|agent| params.session_id.as_ref().is_none_or(|id| id == agent.id()));
        Ok(match method {
            "og/prompt" => {
                let intent = INTENTS.iter().find(|intent| Some(intent.name) == params.intent.as_deref());
                let text = format!("{} {}", intent.map_or("", |intent| intent.request), params.text);
                let agent = agent()?;
                agent.send(Command::Prompt(self.prompt(
                    &project,
                    text.trim(),
                    path.as_deref(),
                    params.range,
                )))?;
                json!({"sessionId": agent.id()})
            }
            "og/cancel" => json!(open.map_or(Ok(()), |agent| agent.send(Command::Cancel))?),
            "og/undo" => json!(agent()?.send(Command::Undo)?),
            "og/session" => self.session(&project, agent()?.as_ref()),
            "og/new" => self.session(&project, self.switch(&project, None)?.as_ref()),
            "og/proposal" => self.proposal(&project, open.as_deref()),
            "og/changes" => {
                let batches = open.map(|agent| agent.batches()).unwrap_or_default();
                let mut batches: Vec<_> = batches.iter().map(|batch| json!(batch)).collect();
                batches.iter_mut().for_each(|batch| self.add_uris(&project, batch));
                json!({"batches": batches})
            }
            "og/sessions" => {
                json!({"sessions": store::list(&self.config(&project)?.session_dir, project.root()).take(200).collect::<Vec<_>>()})
            }
            "og/models" => json!({"models": provider::list(&self.config(&project)?).await?.0}),
            "og/model" => json!({"id": params.id, "tools": self.use_model(&project, &params.id).await?}),
            "og/files" => json!({"paths": pickers::files(&project, &params.query).await}),
            _ => {
                let tokens = params.tokens.unwrap_or(map::DEFAULT_TOKENS);
                let index = map::Index::new(Arc::clone(&project.workspace), &self.config(&project)?.dirs);
                let map = move || {
                    index.refresh().wait(MAP_WAIT);
                    index.map(Some(&params.query), &project.workspace.unsaved().collect(), tokens)
                };
                let map = tokio::task::spawn_blocking(map).await?;
                json!({"tokens": map.tokens, "files": map.files, "text": map.text})
            }
        })
    }

    fn approvals(&self, project: &Project, agent: Option<&Agent>) -> Vec<Value> {
        let mut approvals: Vec<_> =
            agent.iter().flat_map(|agent| agent.approvals()).map(|approval| json!(approval)).collect();
        approvals.iter_mut().for_each(|approval| self.add_uris(project, approval));
        approvals
    }

    fn session(&self, project: &Project, agent: &Agent) -> Value {
        let events: Vec<_> = agent.replay().iter().map(|event| event.to_json(agent.id())).collect();
        json!({"sessionId": agent.id(), "busy": agent.is_busy(), "events": events, "approvals": self.approvals(project, Some(agent))})
    }

    fn proposal(&self, project: &Project, agent: Option<&Agent>) -> Value {
        let changes = agent.map(Agent::pending_changes).unwrap_or_default();
        let uri = |path| self.peer.documents.uri(&project.workspace.absolute(path));
        let mut operations = Vec::new();
        for FileChange { path, to, before, after, .. } in &changes {
            if before.is_none() && after.is_some() {
                operations.push(json!({"kind": "create", "uri": uri(path)}));
            }
            if let Some(after) = after.as_ref().filter(|_| before != after) {
                let version = self
                    .peer
                    .documents
                    .buffers
                    .get(&project.workspace.absolute(path))
                    .map(|buffer| buffer.version);
                operations.push(json!({"textDocument": {"uri": uri(path), "version": version}, "edits": text_edits(before.as_deref().unwrap_or(""), after)}));
            }
            match to {
                Some(to) => {
                    operations.push(json!({"kind": "rename", "oldUri": uri(path), "newUri": uri(to)}))
                }
                None if after.is_none() => operations.push(json!({"kind": "delete", "uri": uri(path)})),
                None => {}
            }
        }
        let folder = project.workspace.folder_in_repository();
        let file = |change: &FileChange| json!({"path": change.path, "uri": self.peer.documents.uri(&project.workspace.absolute(&change.path)), "diff": change.patch(&folder), "text": change.after});
        json!({
            "sessionId": agent.map(Agent::id),
            "approvals": self.approvals(project, agent),
            "edit": {"documentChanges": operations},
            "files": changes.iter().map(file).collect::<Vec<_>>(),
        })
    }
}

fn text_edits(before: &str, after: &str) -> Value {
    let (rope, lines) = (Rope::from_str(before), text::lines(before));
    let offset = |line: usize| lines[..line].iter().map(|line| line.len()).sum();
    let splices = review::cut(before, after)
        .into_iter()
        .map(|(lines, text)| Splice { range: offset(lines.start)..offset(lines.end), text });
    splices.map(|splice| json!(position::text_edit(&rope, &splice))).collect()
}
