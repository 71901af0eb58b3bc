//! The standard requests and notifications.

use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use super::commands::COMMANDS;
use super::peer::Abilities;
use super::progress;
use super::server::Server;
use crate::event::Command;
use crate::workspace::Problem;

pub struct Backend(pub Arc<Server>);

impl Backend {
    pub async fn cancel_progress(&self, params: Value) {
        if let Some((_, agent)) =
            params["token"].as_str().and_then(|token| self.0.conversation(progress::session_of(token)))
        {
            self.0.report(agent.send(Command::Cancel));
        }
    }

    pub async fn others_diagnostics(&self, params: PublishDiagnosticsParams) {
        let is_error = |diagnostic: &Diagnostic| {
            diagnostic.severity.is_none_or(|severity| severity == DiagnosticSeverity::ERROR)
                && diagnostic.source.as_deref() != Some("og")
        };
        let errors = params.diagnostics.into_iter().filter(is_error);
        let problems =
            errors.map(|error| Problem { line: error.range.start.line as usize + 1, message: error.message });
        let documents = &self.0.peer.documents;
        documents.problems.report(documents.path(&params.uri), problems.collect());
    }

    fn greet(&self, root: std::path::PathBuf) {
        let server = Arc::clone(&self.0);
        tokio::spawn(async move { server.report(Arc::clone(&server).greet(root).await) });
    }

    fn touched(&self, uri: &Url) {
        let path = self.0.peer.documents.path(uri);
        let is_chat = self.0.projects().iter().any(|project| project.chat.path == path);
        if is_chat {
            self.0.publish_diagnostics();
        } else {
            // og's own edits to a conversation file say nothing of where the user is.
            self.0.touch(path);
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let peer = &self.0.peer;
        let _ = peer.abilities.set(Abilities::of(&params));
        let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        folders.for_each(|uri| peer.documents.add_folder(uri));
        if let (Some(root), true) = (&params.root_uri, peer.documents.folders().is_empty()) {
            peer.documents.add_folder(root);
        }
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
            completion_provider: (!peer.can().plugin).then(|| CompletionOptions {
                trigger_characters: Some(vec!["@".into()]),
                ..Default::default()
            }),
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
        self.0.roots().into_iter().for_each(|root| self.greet(root));
    }

    async fn shutdown(&self) -> Result<()> {
        for agent in self.0.projects().iter().filter_map(|project| project.agent()) {
            self.0.report(agent.send(Command::Cancel));
        }
        Ok(())
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let documents = &self.0.peer.documents;
        params.event.removed.iter().for_each(|folder| documents.remove_folder(&folder.uri));
        for folder in &params.event.added {
            documents.add_folder(&folder.uri);
            self.greet(documents.path(&folder.uri));
        }
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let document = params.text_document;
        self.0.peer.documents.open(document.uri.clone(), document.version, &document.text);
        self.touched(&document.uri);
        self.0.publish_diagnostics();
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let document = params.text_document;
        self.0.peer.documents.change(&document.uri, document.version, &params.content_changes);
        self.touched(&document.uri);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let documents = &self.0.peer.documents;
        let path = documents.path(&params.text_document.uri);
        documents.buffers.saved(&path);
        self.0
            .projects()
            .iter()
            .for_each(|project| project.findings.lock().retain(|(file, _)| *file != path));
        self.0.publish_diagnostics();
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let (uri, documents) = (&params.text_document.uri, &self.0.peer.documents);
        let path = documents.path(uri);
        self.0
            .projects()
            .iter()
            .filter(|project| project.chat.path == path)
            .for_each(|project| project.chat.closing());
        documents.close(uri);
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        Ok(self.0.hover(&at.text_document.uri, at.position))
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let at = params.text_document_position;
        Ok(self.0.complete(&at.text_document.uri, at.position).await.map(CompletionResponse::List))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        Ok(Some(self.0.code_actions(&params).into_iter().map(CodeActionOrCommand::CodeAction).collect()))
    }

    /// Helix shows neither the result nor the error of a command, so a failure is a message.
    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        self.0.report(self.0.execute(&params.command, &params.arguments));
        Ok(None)
    }
}
