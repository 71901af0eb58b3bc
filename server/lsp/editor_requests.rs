//! What a project asks of its editor, as LSP requests.

use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use ropey::Rope;
use tower_lsp::lsp_types::{
    ApplyWorkspaceEditParams, DeleteFile, DocumentChangeOperation, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, RenameFile, ResourceOp, TextDocumentEdit, Url, WorkspaceEdit,
};

use super::client::{Answer, Client};
use super::og_types::{ReloadParams, SaveParams};
use super::position;
use crate::protocol::{EditorAnswer, EditorRequest};
use crate::text::{Splice, endings};
use crate::workspace::RelPath;

/// Sends at once, whether or not the answer is awaited.
pub fn send(client: &Client, root: &Path, request: EditorRequest) -> BoxFuture<'static, EditorAnswer> {
    try_send(client, root, request).unwrap_or_else(|| ready(EditorAnswer::Refused).boxed())
}

fn try_send(
    client: &Client,
    root: &Path,
    request: EditorRequest,
) -> Option<BoxFuture<'static, EditorAnswer>> {
    let absolute = |path: &RelPath| root.join(path.as_str());
    let uri = |path: &RelPath| client.documents.uri(&absolute(path));
    Some(match request {
        EditorRequest::Edit { path, text, version, splices } => {
            edit(client, uri(&path)?, &text, version, splices)
        }
        // The editor would take the link for the file, or leave the link's buffer behind.
        EditorRequest::Rename { from: path, .. } | EditorRequest::Delete(path)
            if client.documents.is_open_by_link(&absolute(&path)) =>
        {
            return None;
        }
        EditorRequest::Rename { from, to } => apply(client, rename_file(uri(&from)?, uri(&to)?)),
        EditorRequest::Delete(path) => apply(client, delete_file(uri(&path)?)),
        EditorRequest::Save(saves) => {
            let mut params = SaveParams::default();
            for save in saves {
                let uri = uri(&save.path)?.to_string();
                if save.has_user_changes {
                    params.confirm.push(uri.clone());
                }
                params.uris.push(uri);
            }
            client.ask("og/save", params).map(editor_answer).boxed()
        }
        EditorRequest::Reload(paths) => {
            let uris = paths.iter().filter_map(uri).map(String::from).collect();
            client.ask("og/reload", ReloadParams { uris }).map(editor_answer).boxed()
        }
        EditorRequest::Pull(_) => return None,
    })
}

/// `version` is absent for a file that is not open.
pub fn edit(
    client: &Client,
    uri: Url,
    text: &Rope,
    mut version: Option<i32>,
    mut splices: Vec<Splice>,
) -> BoxFuture<'static, EditorAnswer> {
    if client.can().is_neovim {
        // It skips its version check for version 0, and passes any version that is ahead.
        version = version.map(|version| version.max(1));
        if let Some(last) = splices.last_mut()
            && !client.can().og_extensions
        {
            leave_final_newline_to_neovim(text, last);
        }
    }
    if client.can().lacks_document_changes {
        let edits = splices.iter().map(|splice| position::text_edit(text, splice)).collect();
        return apply_edit(client, WorkspaceEdit::new([(uri, edits)].into()));
    }
    apply(client, edit_text(uri, text, version, &splices))
}

pub fn edit_text(uri: Url, text: &Rope, version: Option<i32>, splices: &[Splice]) -> DocumentChangeOperation {
    let edits = splices.iter().map(|splice| OneOf::Left(position::text_edit(text, splice))).collect();
    let text_document = OptionalVersionedTextDocumentIdentifier { uri, version };
    DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits })
}

pub fn rename_file(old_uri: Url, new_uri: Url) -> DocumentChangeOperation {
    DocumentChangeOperation::Op(ResourceOp::Rename(RenameFile {
        old_uri,
        new_uri,
        options: None,
        annotation_id: None,
    }))
}

pub fn delete_file(uri: Url) -> DocumentChangeOperation {
    DocumentChangeOperation::Op(ResourceOp::Delete(DeleteFile { uri, options: None }))
}

pub fn workspace_edit(operations: Vec<DocumentChangeOperation>) -> WorkspaceEdit {
    WorkspaceEdit {
        document_changes: Some(DocumentChanges::Operations(operations)),
        ..WorkspaceEdit::default()
    }
}

fn apply(client: &Client, operation: DocumentChangeOperation) -> BoxFuture<'static, EditorAnswer> {
    apply_edit(client, workspace_edit(vec![operation]))
}

fn apply_edit(client: &Client, edit: WorkspaceEdit) -> BoxFuture<'static, EditorAnswer> {
    let params = ApplyWorkspaceEditParams { label: None, edit };
    client.ask("workspace/applyEdit", params).map(editor_answer).boxed()
}

fn editor_answer(answer: Answer) -> EditorAnswer {
    match answer {
        Answer::Result(result) if result["applied"] == true => EditorAnswer::Done,
        Answer::Result(_) | Answer::Error => EditorAnswer::Refused,
        Answer::Silent => EditorAnswer::Silent,
    }
}

/// It adds one when it saves, and would take og's for a blank line.
fn leave_final_newline_to_neovim(text: &Rope, splice: &mut Splice) {
    let lacks_one = text.len_bytes() > 0 && text.byte(text.len_bytes() - 1) != b'\n';
    if lacks_one && splice.range.end == text.len_bytes() {
        splice.text.truncate(endings::split(&splice.text).0.len());
    }
}
