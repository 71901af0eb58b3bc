//! Completion at the cursor: `textDocument/inlineCompletion`, and a command for editors that lack it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::{Position, Range, TextDocumentIdentifier};

use super::documents::Document;
use super::folder::Folder;
use super::folders::Folders;
use super::{editor_requests, position};
use crate::protocol::{CompletionPlace, EditorAnswer};
use crate::text::{Splice, endings};

/// LSP's `InlineCompletionTriggerKind.Automatic`.
const AUTOMATIC: u8 = 2;
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InlineParams {
    text_document: TextDocumentIdentifier,
    position: Position,
    #[serde(default)]
    context: InlineContext,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct InlineContext {
    trigger_kind: u8,
}

#[derive(Serialize)]
pub struct InlineList {
    items: Vec<InlineItem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InlineItem {
    insert_text: String,
    range: Range,
}

pub async fn inline(folders: Arc<Folders>, params: InlineParams) -> Result<InlineList> {
    let path = folders.client.documents.path(&params.text_document.uri);
    let folder = folders.for_document(Some(&path))?;
    let is_automatic = params.context.trigger_kind == AUTOMATIC;
    let found = match complete(&folder, &path, params.position, is_automatic).await {
        // An error at each keystroke would help nobody.
        Err(error) if is_automatic => {
            log::info!("completion: {error:#}");
            None
        }
        found => found?,
    };
    let range = Range::new(params.position, params.position);
    Ok(InlineList {
        items: Vec::from_iter(found.map(|(_, splice)| InlineItem { insert_text: splice.text, range })),
    })
}

/// Puts the completion into the buffer, where the editor's undo takes it out again.
pub async fn insert(folder: &Folder, path: &Path, at: Position) -> Result<()> {
    let found = complete(folder, path, at, false).await?;
    let (document, splice) = found.context("there is no completion here, or you have typed since.")?;
    let uri = folder.client.documents.uri(path).context("the file is no longer open.")?;
    let answer =
        editor_requests::edit(&folder.client, uri, &document.text, Some(document.version), vec![splice])
            .await;
    ensure!(answer == EditorAnswer::Done, "the editor did not take the completion.");
    Ok(())
}

/// Gives `None` if there is nothing to add, or once the user types.
async fn complete(
    folder: &Folder,
    path: &Path,
    at: Position,
    is_automatic: bool,
) -> Result<Option<(Document, Splice)>> {
    let documents = &folder.client.documents;
    let (Some(file), Some(document)) = (folder.relative(path), documents.get(path)) else { return Ok(None) };
    let offset = document.text.char_to_byte(position::to_chars(&document.text, Range::new(at, at)).start);
    let completing =
        folder.project.complete(CompletionPlace { path: file, offset, is_automatic }, &folder.overrides());
    let text = tokio::select! {
        text = completing => text?,
        _ = documents.wait_for(path, LONGEST_WAIT, |now| now.version != document.version) => return Ok(None),
    };
    let text = text.replace('\n', endings::of(&document.text.line(0).to_string()));
    Ok(if text.trim().is_empty() { None } else { Some((document, Splice { range: offset..offset, text })) })
}
