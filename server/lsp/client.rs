//! The editor at the other end: what it can do, and the messages that og sends it.

use std::future::poll_fn;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::Request;
use tower_lsp::lsp_types::{
    InitializeParams, MessageType, Position, Range, ResourceOperationKind, ShowDocumentParams,
    ShowMessageParams,
};
use tower_service::Service;

use super::documents::Documents;
use crate::protocol::EditorCapabilities;
use crate::text;

/// After this, a request counts as unanswered.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);

/// The client's capabilities, reduced once to what og needs to know.
#[derive(Clone, Copy, Default)]
pub struct ClientCapabilities {
    /// An editor plugin speaks the `og/*` messages.
    pub og_extensions: bool,
    /// The plugin draws hunks itself.
    pub hides_diagnostics: bool,
    /// The plugin cannot save a file without the editor's formatters and encoding.
    leaves_closed_files: bool,
    /// The plugin draws the transcript from items.
    pub takes_items: bool,
    /// It takes only the plain `changes` of a workspace edit, which have no version.
    pub lacks_document_changes: bool,
    lacks_file_operations: bool,
    pub progress: bool,
    pub process_id: Option<u32>,
    pub is_neovim: bool,
}

impl ClientCapabilities {
    pub fn of(params: &InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let og = capabilities.experimental.as_ref().map_or(&Value::Null, |experimental| &experimental["og"]);
        // A client that says nothing at all of workspace edits gets them in full, and may refuse them.
        let edits = capabilities.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        let operations = edits.map(|edits| edits.resource_operations.clone().unwrap_or_default());
        Self {
            lacks_document_changes: edits.is_some_and(|edits| {
                edits.document_changes != Some(true) && edits.resource_operations.is_none()
            }),
            lacks_file_operations: operations.is_some_and(|operations| {
                !operations.contains(&ResourceOperationKind::Rename)
                    || !operations.contains(&ResourceOperationKind::Delete)
            }),
            og_extensions: !og.is_null() && *og != false,
            hides_diagnostics: og["diagnostics"] == false,
            leaves_closed_files: og["closedFiles"] == false,
            takes_items: og["items"] == true,
            progress: capabilities
                .window
                .as_ref()
                .is_some_and(|window| window.work_done_progress == Some(true)),
            process_id: params.process_id,
            is_neovim: params.client_info.as_ref().is_some_and(|info| info.name == "Neovim"),
        }
    }

    pub fn for_project(self) -> EditorCapabilities {
        EditorCapabilities {
            can_save: self.og_extensions,
            edits_closed_files: self.og_extensions && !self.leaves_closed_files,
            moves_files: !self.lacks_file_operations,
            needs_pull: false,
        }
    }
}

/// Neither an error nor silence is ever consent.
pub enum Answer {
    Result(Value),
    Error,
    Silent,
}

pub struct Client {
    connection: tower_lsp::Client,
    /// Notifications leave in the order they were made.
    outbox: mpsc::UnboundedSender<Request>,
    pub capabilities: OnceLock<ClientCapabilities>,
    pub documents: Documents,
}

impl Client {
    pub fn new(connection: tower_lsp::Client) -> Arc<Self> {
        let (outbox, mut queued) = mpsc::unbounded_channel();
        let sender = connection.clone();
        tokio::spawn(async move {
            while let Some(notification) = queued.recv().await {
                call(sender.clone(), notification).await;
            }
        });
        Arc::new(Self { connection, outbox, capabilities: OnceLock::new(), documents: Documents::default() })
    }

    pub fn can(&self) -> ClientCapabilities {
        self.capabilities.get().copied().unwrap_or_default()
    }

    pub fn notify(&self, method: &'static str, params: impl Serialize) {
        if self.outbox.send(Request::build(method).params(json!(params)).finish()).is_err() {
            log::debug!("lsp: dropped {method}, because the editor has gone");
        }
    }

    /// Sends at once, whether or not the answer is awaited.
    pub fn ask<P: Serialize>(
        &self,
        method: &'static str,
        params: P,
    ) -> impl Future<Output = Answer> + use<P> {
        let request =
            Request::build(method).id(self.connection.next_request_id()).params(json!(params)).finish();
        // tower-lsp panics on the reply to a request that was dropped, so only the task's handle is
        // ever given up.
        let task = tokio::spawn(call(self.connection.clone(), request));
        async move {
            match tokio::time::timeout(ANSWER_LIMIT, task).await {
                Ok(Ok(Some(result))) => Answer::Result(result),
                Ok(_) => Answer::Error,
                Err(_) => Answer::Silent,
            }
        }
    }

    /// One line, since more stop Neovim at a prompt and Helix drops the breaks.
    pub fn show(&self, kind: MessageType, message: &str) {
        let message = format!("og: {}", text::one_line(message, 700));
        self.notify("window/showMessage", ShowMessageParams { typ: kind, message });
    }

    pub fn show_error(&self, result: Result<()>) {
        if let Err(error) = result {
            self.show(MessageType::ERROR, &format!("{error:#}"));
        }
    }

    pub async fn show_document(&self, path: &Path, cursor: Position, take_focus: bool) -> bool {
        let Some(uri) = self.documents.uri(path) else { return false };
        let selection = Some(Range::new(cursor, cursor));
        let params = ShowDocumentParams { uri, external: None, take_focus: Some(take_focus), selection };
        matches!(self.ask("window/showDocument", params).await, Answer::Result(result) if result["success"] == true)
    }
}

async fn call(mut connection: tower_lsp::Client, request: Request) -> Option<Value> {
    poll_fn(|context| connection.poll_ready(context)).await.ok()?;
    connection.call(request).await.ok()??.into_parts().1.ok()
}
