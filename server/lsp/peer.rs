//! The editor at the other end: what it can do, and the messages that og sends it.

use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::BoxFuture;
use ropey::Rope;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tower_lsp::Client;
use tower_lsp::jsonrpc::Request;
use tower_lsp::lsp_types::{InitializeParams, MessageType};
use tower_service::Service;

use super::documents::Documents;
use super::position;
use crate::text::{self, endings};
use crate::workspace::{Editor, EditorRequest, Splice};

/// After this, a request counts as refused.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// The client's capabilities, reduced once to what og needs to know.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub plugin: bool,
    /// The plugin draws hunks itself.
    pub hides_diagnostics: bool,
    /// The plugin cannot save a file without the editor's formatters and encoding.
    leaves_closed_files: bool,
    pub progress: bool,
    pub process_id: Option<u32>,
    is_neovim: bool,
}

impl Abilities {
    pub fn of(params: &InitializeParams) -> Self {
        let og = params
            .capabilities
            .experimental
            .as_ref()
            .map_or(&Value::Null, |experimental| &experimental["og"]);
        Self {
            plugin: !og.is_null() && *og != false,
            hides_diagnostics: og["diagnostics"] == false,
            leaves_closed_files: og["closedFiles"] == false,
            progress: params.capabilities.window.as_ref().and_then(|window| window.work_done_progress)
                == Some(true),
            process_id: params.process_id,
            is_neovim: params.client_info.as_ref().is_some_and(|info| info.name == "Neovim"),
        }
    }
}

pub struct Peer {
    client: Client,
    /// Notifications leave in the order they were made.
    outbox: mpsc::UnboundedSender<Request>,
    pub abilities: OnceLock<Abilities>,
    pub documents: Documents,
}

impl Peer {
    pub fn new(client: Client) -> Self {
        let (outbox, mut queued) = mpsc::unbounded_channel();
        let sender = client.clone();
        tokio::spawn(async move {
            while let Some(notification) = queued.recv().await {
                call(sender.clone(), notification).await;
            }
        });
        Self { client, outbox, abilities: OnceLock::new(), documents: Documents::default() }
    }

    pub fn can(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    pub fn notify(&self, method: &'static str, params: Value) {
        let _ = self.outbox.send(Request::build(method).params(params).finish());
    }

    /// Sends at once. The answer is `None` for an error or for silence, and is never consent.
    pub fn ask(&self, method: &'static str, params: Value) -> BoxFuture<'static, Option<Value>> {
        let request = Request::build(method).id(self.client.next_request_id()).params(params).finish();
        // tower-lsp panics on the reply to a request that was dropped, so only the task's
        // handle is ever given up.
        let task = tokio::spawn(call(self.client.clone(), request));
        Box::pin(async move { tokio::time::timeout(ANSWER_LIMIT, task).await.ok()?.ok()? })
    }

    /// One line, since more stop Neovim at a prompt and Helix drops the breaks.
    pub fn show(&self, kind: MessageType, message: &str) {
        self.notify(
            "window/showMessage",
            json!({"type": kind, "message": format!("og: {}", text::one_line(message, 700))}),
        );
    }

    pub async fn show_document(&self, path: &Path, line: usize, take_focus: bool) -> bool {
        let cursor = json!({"line": line, "character": 0});
        let answer = self
            .ask("window/showDocument", json!({"uri": self.documents.uri(path), "takeFocus": take_focus, "selection": {"start": cursor, "end": cursor}}))
            .await;
        answer.is_some_and(|answer| answer["success"] == true)
    }
}

async fn call(mut client: Client, request: Request) -> Option<Value> {
    poll_fn(|context| client.poll_ready(context)).await.ok()?;
    client.call(request).await.ok()??.into_parts().1.ok()
}

/// It adds one when it saves, and would take og's for a blank line.
fn leave_final_newline_to_neovim(text: &Rope, splice: &mut Splice) {
    let lacks_one = text.len_bytes() > 0 && text.byte(text.len_bytes() - 1) != b'\n';
    if lacks_one && splice.range.end == text.len_bytes() {
        splice.text.truncate(endings::split(&splice.text).0.len());
    }
}

impl Editor for Peer {
    fn has_plugin(&self) -> bool {
        self.can().plugin
    }

    fn edits_closed_files(&self) -> bool {
        self.can().plugin && !self.can().leaves_closed_files
    }

    fn request(&self, request: EditorRequest) -> BoxFuture<'static, bool> {
        let uri = |path: &PathBuf| self.documents.uri(path);
        let edit = |change: Value| ("workspace/applyEdit", json!({"edit": {"documentChanges": [change]}}));
        let (method, params) = match request {
            EditorRequest::Edit { path, text, mut version, mut splices } => {
                if self.can().is_neovim {
                    // It skips its version check for version 0, and passes any version that is ahead.
                    version = version.map(|version| version.max(1));
                    if let Some(last) = splices.last_mut().filter(|_| !self.can().plugin) {
                        leave_final_newline_to_neovim(&text, last);
                    }
                }
                let edits: Vec<_> = splices.iter().map(|splice| position::text_edit(&text, splice)).collect();
                edit(json!({"textDocument": {"uri": uri(&path), "version": version}, "edits": edits}))
            }
            // The editor would take the link for the file, or leave the link's buffer behind.
            EditorRequest::Rename { from: path, .. } | EditorRequest::Delete(path)
                if self.documents.is_open_by_link(&path) =>
            {
                return Box::pin(async { false });
            }
            EditorRequest::Rename { from, to } => {
                edit(json!({"kind": "rename", "oldUri": uri(&from), "newUri": uri(&to)}))
            }
            EditorRequest::Delete(path) => edit(json!({"kind": "delete", "uri": uri(&path)})),
            EditorRequest::Save(owed) => {
                let uris: Vec<_> = owed.iter().map(|file| uri(&file.path)).collect();
                let confirm: Vec<_> =
                    owed.iter().filter(|file| file.has_user_changes).map(|file| uri(&file.path)).collect();
                ("og/save", json!({"uris": uris, "confirm": confirm}))
            }
            EditorRequest::Reload(paths) => {
                ("og/reload", json!({"uris": paths.iter().map(uri).collect::<Vec<_>>()}))
            }
        };
        let answer = self.ask(method, params);
        Box::pin(async move { answer.await.is_some_and(|answer| answer["applied"] == true) })
    }
}
