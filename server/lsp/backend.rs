//! Takes each request and notification to the code that deals with it.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use ropey::Rope;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{self, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{LanguageServer, LspServiceBuilder};

use super::client::ClientCapabilities;
use super::commands::{self, COMMANDS};
use super::folders::Folders;
use super::{actions, completion, cursor, diagnostics, findings, og_requests, pickers, progress};
use crate::protocol::{self, DocumentChange, Request};

/// LSP's `RequestFailed`.
const REQUEST_FAILED: i64 = -32803;

pub struct Backend(pub Arc<Folders>);

type Builder = LspServiceBuilder<Backend>;

/// Adds the messages that tower-lsp does not know.
pub fn register_extensions(mut builder: Builder) -> Builder {
    builder = register(builder, "og/prompt", og_requests::prompt);
    builder = register(builder, "og/decide", og_requests::decide);
    builder = register(builder, "og/cancel", og_requests::cancel);
    builder = register(builder, "og/close", og_requests::close);
    builder = register(builder, "og/undo", og_requests::undo);
    builder = register(builder, "og/redo", og_requests::redo);
    builder = register(builder, "og/revert", og_requests::revert);
    builder = register(builder, "og/check", og_requests::check);
    builder = register(builder, "og/removeCheck", og_requests::remove_check);
    builder = register(builder, "og/checkOutput", og_requests::check_output);
    builder = register(builder, "og/session", og_requests::session);
    builder = register(builder, "og/new", og_requests::new);
    builder = register(builder, "og/rewind", og_requests::rewind);
    builder = register(builder, "og/fork", og_requests::fork);
    builder = register(builder, "og/mode", og_requests::mode);
    builder = register(builder, "textDocument/inlineCompletion", completion::inline);
    builder = register(builder, "og/sessions", og_requests::sessions);
    builder = register(builder, "og/proposal", og_requests::proposal);
    builder = register(builder, "og/changes", og_requests::changes);
    builder = register(builder, "og/models", og_requests::models);
    builder = register(builder, "og/model", og_requests::model);
    builder = register(builder, "og/commands", og_requests::commands);
    builder = register(builder, "og/files", og_requests::files);
    builder = register(builder, "og/map", og_requests::map);
    builder
        .custom_method("window/workDoneProgress/cancel", Backend::cancel_progress)
        .custom_method("og/diagnostics", Backend::others_diagnostics)
}

/// Any failure, of the parameters too, is one error code with a message for the user.
fn register<P, R, F>(builder: Builder, method: &'static str, handler: fn(Arc<Folders>, P) -> F) -> Builder
where
    P: DeserializeOwned + Send + 'static,
    R: Serialize + Send + 'static,
    F: Future<Output = anyhow::Result<R>> + Send + 'static,
{
    builder.custom_method(method, move |backend: &Backend, params: Value| {
        let folders = Arc::clone(&backend.0);
        async move {
            let failed = |message: String| jsonrpc::Error {
                code: REQUEST_FAILED.into(),
                message: message.into(),
                data: None,
            };
            let params =
                serde_json::from_value(params).map_err(|error| failed(format!("bad parameters: {error}")))?;
            handler(folders, params).await.map_err(|error| failed(format!("{error:#}")))
        }
    })
}

impl Backend {
    async fn cancel_progress(&self, params: Value) {
        if let Some(id) = params["token"].as_str().map(progress::conversation_of)
            && let Some(folder) = self.0.showing(&id)
        {
            folder.project.notify(Request::Cancel(id));
        }
    }

    async fn others_diagnostics(&self, params: PublishDiagnosticsParams) {
        let mut errors = Vec::new();
        for Diagnostic { range, severity, source, message, .. } in params.diagnostics {
            if severity.is_none_or(|severity| severity == DiagnosticSeverity::ERROR)
                && source.as_deref() != Some("og")
            {
                errors.push(protocol::Diagnostic { line: range.start.line as usize + 1, message });
            }
        }
        self.0.notify(&self.path(&params.uri), |path| Request::Diagnostics(path, errors.clone()));
    }

    fn path(&self, uri: &Url) -> PathBuf {
        self.0.client.documents.path(uri)
    }

    /// The first poll takes the folder's queue, so no later request overtakes this.
    async fn greet(&self, root: PathBuf) {
        let greeted = async { self.0.for_document(Some(&root))?.greet().await };
        self.0.client.show_error(greeted.await);
    }

    fn changed(&self, path: PathBuf, change: DocumentChange) {
        self.0.notify(&path, |path| Request::Document(path, change.clone()));
        match self.0.with_conversation_file(&path) {
            Some(folder) => diagnostics::publish(&folder),
            // og's own edits to a conversation file say nothing of where the user is.
            None => self.0.touch(path),
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let client = &self.0.client;
        client.capabilities.get_or_init(|| ClientCapabilities::of(&params));
        for folder in params.workspace_folders.iter().flatten() {
            client.documents.add_folder(&folder.uri);
        }
        if let Some(root) = &params.root_uri
            && client.documents.folders().is_empty()
        {
            client.documents.add_folder(root);
        }
        let mentions = CompletionOptions { trigger_characters: Some(vec!["@".into()]), ..Default::default() };
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let workspace_folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        let capabilities = ServerCapabilities {
            position_encoding: Some(PositionEncodingKind::UTF16),
            text_document_sync: Some(TextDocumentSyncCapability::Options(sync)),
            completion_provider: if client.can().og_extensions { None } else { Some(mentions) },
            definition_provider: if client.can().og_extensions { None } else { Some(OneOf::Left(true)) },
            hover_provider: Some(true.into()),
            code_action_provider: Some(true.into()),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: COMMANDS.map(String::from).into(),
                ..Default::default()
            }),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(workspace_folders),
                file_operations: None,
            }),
            experimental: Some(json!({"og": {"version": 1}})),
            ..Default::default()
        };
        let server_info =
            Some(ServerInfo { name: "og".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        Ok(InitializeResult { capabilities, server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        join_all(self.0.roots().into_iter().map(|root| self.greet(root))).await;
    }

    async fn shutdown(&self) -> Result<()> {
        for folder in self.0.all() {
            let _current = folder.current().await;
            for id in folder.screen.lock().open.keys() {
                folder.project.notify(Request::Interrupt(id.clone()));
            }
        }
        Ok(())
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        for folder in &params.event.removed {
            self.0.client.documents.remove_folder(&folder.uri);
        }
        for folder in &params.event.added {
            self.0.client.documents.add_folder(&folder.uri);
        }
        join_all(params.event.added.iter().map(|folder| self.greet(self.path(&folder.uri)))).await;
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        let text = Rope::from(text);
        let path = self.0.client.documents.open(uri, version, text.clone());
        self.changed(path, DocumentChange::Opened { text, version });
        for folder in self.0.all() {
            diagnostics::publish(&folder);
        }
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let path = self.path(&uri);
        for folder in self.0.all() {
            if findings::follow(&mut folder.screen.lock().findings, &path, &params.content_changes) {
                let folder = Arc::clone(&folder);
                tokio::spawn(async move { diagnostics::publish(&folder) });
            }
        }
        let edits = self.0.client.documents.change(&path, version, params.content_changes);
        self.changed(path, DocumentChange::Edited { edits, version });
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let path = self.path(&params.text_document.uri);
        self.0.notify(&path, |path| Request::Document(path, DocumentChange::Saved));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let path = self.path(&params.text_document.uri);
        if let Some(folder) = self.0.with_conversation_file(&path) {
            folder.conversation_file.closing();
        }
        self.0.client.documents.close(&params.text_document.uri);
        self.0.notify(&path, |path| Request::Document(path, DocumentChange::Closed));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        let path = self.path(&at.text_document.uri);
        for folder in self.0.all() {
            if let Some(hover) = diagnostics::hover(&folder, &path, at.position).await {
                return Ok(Some(hover));
            }
        }
        Ok(None)
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        let Some(folder) = self.0.with_conversation_file(&self.path(&at.text_document.uri)) else {
            return Ok(None);
        };
        Ok(cursor::definition(&folder, at.position).await.map(GotoDefinitionResponse::Scalar))
    }

    /// Only in a conversation file: source files belong to their own servers.
    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let at = params.text_document_position;
        let Some(folder) = self.0.with_conversation_file(&self.path(&at.text_document.uri)) else {
            return Ok(None);
        };
        Ok(pickers::complete(&folder, at.position).await.map(CompletionResponse::List))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let actions = actions::code_actions(&self.0, &params).await;
        Ok(Some(actions.into_iter().map(CodeActionOrCommand::CodeAction).collect()))
    }

    /// Helix shows neither the result nor the error of a command, so a failure is a message.
    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.0.client.show_error(commands::execute(&self.0, &params.command, &params.arguments).await);
        Ok(None)
    }
}
