//! The `og/*` requests, which editor plugins use.

use std::sync::Arc;

use anyhow::{Context, Result};
use ropey::Rope;
use serde::Deserialize;
use tower_lsp::lsp_types::{CreateFile, DocumentChangeOperation, ResourceOp};

use super::commands::LookedAt;
use super::editor_requests::{delete_file, edit_text, rename_file, workspace_edit};
use super::folder::{Entered, Folder, Target};
use super::folders::Folders;
use super::og_types::*;
use super::{commands, pickers};
use crate::message::Image;
use crate::protocol::{
    Approval, ConversationId, ConversationView, DEFAULT_MAP_TOKENS, Envelope, Event, FilePreview, Intent,
    Item, MapView, Mode, PromptInput, Request, SettingChange,
};
use crate::text;
use crate::text::{HUNK_GAP_LINES, Splice};

const MAP_WAIT_SECONDS: u64 = 10;
const MAX_SESSIONS: usize = 200;

impl TargetParams {
    fn folder(&self, folders: &Folders) -> Result<Arc<Folder>> {
        if let Some(folder) = self.session_id.as_ref().and_then(|id| folders.showing(id)) {
            return Ok(folder);
        }
        folders.for_document(self.uri.as_ref().map(|uri| folders.client.documents.path(uri)).as_deref())
    }

    fn target(&self) -> Target {
        self.session_id.clone().map_or(Target::Current, Target::Saved)
    }

    async fn enter<'a>(&self, folder: &'a Folder) -> Result<Entered<'a>> {
        folder.enter(self.target()).await
    }

    /// Looking at or cancelling a conversation that is not open must not open it.
    async fn if_open<'a>(&self, folder: &'a Folder) -> Option<Entered<'a>> {
        folder.open_one(self.session_id.as_ref()).await
    }
}

pub async fn prompt(folders: Arc<Folders>, params: PromptParams) -> Result<PromptResult> {
    let folder = params.target.folder(&folders)?;
    let intent = params.intent.and_then(|name| Intent::deserialize(serde_json::Value::from(name)).ok());
    let text = format!("{} {}", intent.map_or("", Intent::request), params.text);
    let document = params.target.uri.as_ref().map(|uri| folders.client.documents.path(uri));
    let mut input = PromptInput {
        is_quick: params.quick,
        attempts: params.attempts,
        mode: params.mode.map(Mode::from),
        ..PromptInput::new(text.trim())
    };
    if !params.images.is_empty() {
        input.images = tokio::task::spawn_blocking(move || decode_images(&params.images)).await??;
    }
    let looked_at = LookedAt { document, range: params.range, selection: params.selection };
    let session_id = commands::ask(&folder, params.target.target(), input, looked_at).await?;
    Ok(PromptResult { session_id })
}

fn decode_images(images: &[ImageParams]) -> Result<Vec<Image>> {
    let mut decoded = Vec::new();
    for ImageParams { mime_type, data } in images {
        let cannot_send = || format!("cannot send the attached {}", text::one_line(mime_type, 40));
        decoded.push(Image::of_base64(data).with_context(cannot_send)?);
    }
    Ok(decoded)
}

pub async fn decide(folders: Arc<Folders>, params: DecideParams) -> Result<()> {
    commands::decide(&folders, params).await
}

pub async fn cancel(folders: Arc<Folders>, params: TargetParams) -> Result<()> {
    let folder = params.folder(&folders)?;
    if let Some(entered) = params.if_open(&folder).await {
        folder.project.request(Request::Cancel(entered.id)).await?;
    }
    Ok(())
}

pub async fn close(folders: Arc<Folders>, params: TargetParams) -> Result<()> {
    let folder = params.folder(&folders)?;
    match params.if_open(&folder).await {
        Some(entered) => entered.close(&folder.project).await,
        None => Ok(()),
    }
}

pub async fn undo(folders: Arc<Folders>, params: TargetParams) -> Result<()> {
    let folder = params.folder(&folders)?;
    let entered = params.enter(&folder).await?;
    folder.project.undo(&entered.id, None).await
}

pub async fn redo(folders: Arc<Folders>, params: TargetParams) -> Result<()> {
    let folder = params.folder(&folders)?;
    let entered = params.enter(&folder).await?;
    folder.project.redo(&entered.id).await
}

pub async fn revert(folders: Arc<Folders>, params: RevertParams) -> Result<()> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.enter(&folder).await?;
    folder.project.revert(&entered.id, params.batch, params.hunks).await
}

pub async fn check(folders: Arc<Folders>, params: CheckParams) -> Result<()> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.enter(&folder).await?;
    folder.project.check(&entered.id, params.command).await
}

pub async fn remove_check(folders: Arc<Folders>, params: CheckNameParams) -> Result<()> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.enter(&folder).await?;
    folder.project.remove_check(&entered.id, params.name.unwrap_or_default()).await
}

pub async fn check_output(folders: Arc<Folders>, params: CheckNameParams) -> Result<CheckOutputResult> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.if_open(&folder).await.context(commands::NO_CONVERSATION)?;
    Ok(CheckOutputResult { output: folder.project.check_output(&entered.id, params.name).await? })
}

pub async fn session(folders: Arc<Folders>, params: TargetParams) -> Result<SessionResult> {
    let folder = params.folder(&folders)?;
    view(&folder, &params.enter(&folder).await?.id).await
}

pub async fn new(folders: Arc<Folders>, params: TargetParams) -> Result<SessionResult> {
    let folder = params.folder(&folders)?;
    view(&folder, &folder.enter(Target::New).await?.id).await
}

pub async fn rewind(folders: Arc<Folders>, params: RewindParams) -> Result<SessionResult> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.enter(&folder).await?;
    let to = folder.project.rewind(&entered.id, params.turn, params.files != Some(false)).await?;
    folder.project.settle(&entered.id).await?;
    let session = view(&folder, &entered.id).await?;
    // It may be waiting for an approval, or have failed.
    let is_done = session.turns.iter().all(|turn| turn.turn != to.turn);
    Ok(SessionResult { prompt: if is_done { Some(to.prompt) } else { None }, ..session })
}

pub async fn fork(folders: Arc<Folders>, params: ForkParams) -> Result<SessionResult> {
    let folder = params.target.folder(&folders)?;
    let mut entered = params.target.enter(&folder).await?;
    let parents_turns = folder.project.view(&entered.id).await?.turns;
    entered.go_to_fork(folder.project.fork(&entered.id, params.turn).await?, &folder.project);
    let session = view(&folder, &entered.id).await?;
    let prompt = parents_turns.into_iter().nth(session.turns.len()).map(|turn| turn.prompt);
    Ok(SessionResult { prompt, ..session })
}

pub async fn mode(folders: Arc<Folders>, params: ModeParams) -> Result<()> {
    let folder = params.target.folder(&folders)?;
    let entered = params.target.enter(&folder).await?;
    folder.project.configure(&entered.id, SettingChange::Mode(params.mode.into())).await
}

async fn view(folder: &Folder, id: &ConversationId) -> Result<SessionResult> {
    let ConversationView { id, title, turns, transcript, status, model, usage } =
        *folder.project.view(id).await?;
    let (items, events) = match folder.client.can().takes_items {
        true => (transcript, Vec::new()),
        false => (Vec::new(), plain_events(transcript)),
    };
    Ok(SessionResult {
        items,
        events: events.into_iter().map(|event| Envelope { event, conversation: id.clone() }).collect(),
        session_id: id,
        busy: status.is_running,
        check_report: status.check_report(),
        approvals: with_uris(status.approvals, folder),
        attempts: status.attempts,
        checks: status.checks,
        model,
        usage,
        title,
        mode: status.mode,
        turns,
        prompt: None,
    })
}

fn plain_events(transcript: Vec<Item>) -> Vec<Event> {
    let mut events = Vec::new();
    for mut event in transcript.into_iter().filter(|item| !item.transient).flat_map(Item::into_events) {
        // Clients join pieces of text, so a second reply needs a break before it.
        if let (Event::Text { text }, Some(Event::Text { .. })) = (&mut event, events.last()) {
            text.insert_str(0, "\n\n");
        }
        events.push(event);
    }
    events
}

pub async fn sessions(folders: Arc<Folders>, params: TargetParams) -> Result<SessionsResult> {
    let folder = params.folder(&folders)?;
    Ok(SessionsResult {
        sessions: folder.project.conversations(MAX_SESSIONS, true, &folder.overrides()).await?,
    })
}

pub async fn proposal(folders: Arc<Folders>, params: TargetParams) -> Result<ProposalResult> {
    let folder = params.folder(&folders)?;
    let Some(id) = params.if_open(&folder).await.map(|entered| entered.id) else {
        return Ok(ProposalResult { edit: workspace_edit(Vec::new()), ..ProposalResult::default() });
    };
    let status = folder.project.status(&id);
    let mut operations = Vec::new();
    let mut files = Vec::new();
    for preview in folder.project.preview(&id, None).await? {
        operations.extend(operations_for(&preview, &folder).unwrap_or_default());
        let uri = folder.uri(preview.path.as_str()).map(String::from).unwrap_or_default();
        let text = preview.after.as_deref().map(String::from);
        files.push(ProposedFile { path: preview.path, uri, diff: preview.patch, text });
    }
    let approvals = with_uris(status.await?.approvals, &folder);
    Ok(ProposalResult { session_id: Some(id), approvals, edit: workspace_edit(operations), files })
}

pub async fn changes(folders: Arc<Folders>, params: TargetParams) -> Result<ChangesResult> {
    let folder = params.folder(&folders)?;
    let Some(id) = params.if_open(&folder).await.map(|entered| entered.id) else {
        return Ok(ChangesResult { batches: Vec::new() });
    };
    let mut batches = folder.project.changes(&id, &folder.overrides()).await?;
    for file in batches.iter_mut().flat_map(|batch| &mut batch.files) {
        file.uri = folder.uri(&file.path).map(String::from);
    }
    Ok(ChangesResult { batches })
}

pub async fn models(folders: Arc<Folders>, params: TargetParams) -> Result<ModelsResult> {
    let folder = params.folder(&folders)?;
    Ok(ModelsResult { models: folder.project.models(&folder.overrides()).await?.models })
}

pub async fn model(folders: Arc<Folders>, params: ModelParams) -> Result<ModelResult> {
    let folder = params.target.folder(&folders)?;
    if params.target.session_id.as_ref().is_some_and(|id| folder.has_open(id)) {
        params.target.enter(&folder).await?;
    }
    let tools = pickers::use_model(&folder, &params.id).await;
    Ok(ModelResult { id: params.id, tools })
}

pub async fn commands(folders: Arc<Folders>, params: TargetParams) -> Result<CommandsResult> {
    let folder = params.folder(&folders)?;
    Ok(CommandsResult { commands: folder.project.slash_commands(&folder.overrides()).await? })
}

pub async fn files(folders: Arc<Folders>, params: FilesParams) -> Result<FilesResult> {
    Ok(FilesResult { paths: params.target.folder(&folders)?.project.complete_path(&params.query).await? })
}

pub async fn map(folders: Arc<Folders>, params: MapParams) -> Result<MapView> {
    let folder = params.target.folder(&folders)?;
    let tokens = params.tokens.unwrap_or(DEFAULT_MAP_TOKENS);
    folder.project.map(Some(&params.query), tokens, MAP_WAIT_SECONDS, &folder.overrides()).await
}

fn with_uris(mut approvals: Vec<Approval>, folder: &Folder) -> Vec<Approval> {
    for approval in &mut approvals {
        folder.add_uris(approval);
    }
    approvals
}

fn operations_for(preview: &FilePreview, folder: &Folder) -> Option<Vec<DocumentChangeOperation>> {
    let uri = folder.uri(preview.path.as_str())?;
    let mut operations = Vec::new();
    if let Some(after) = &preview.after
        && preview.before != preview.after
    {
        if preview.before.is_none() {
            let create = CreateFile { uri: uri.clone(), options: None, annotation_id: None };
            operations.push(DocumentChangeOperation::Op(ResourceOp::Create(create)));
        }
        let before = preview.before.as_deref().unwrap_or("");
        let splices = Splice::between(before, after, HUNK_GAP_LINES);
        operations.push(edit_text(uri.clone(), &Rope::from_str(before), preview.version, &splices));
    }
    match &preview.to {
        Some(to) => operations.push(rename_file(uri, folder.uri(to.as_str())?)),
        None if preview.before.is_some() && preview.after.is_none() => operations.push(delete_file(uri)),
        None => {}
    }
    Some(operations)
}
