//! `workspace/executeCommand`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ropey::Rope;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::{Position, Range, Url};

use super::folder::{Entered, Folder, Target};
use super::folders::Folders;
use super::og_types::DecideParams;
use super::{pickers, position};
use crate::protocol::{Attachment, ConversationId, Decision, PromptInput, Request, Verdict};
use crate::workspace::real_path;

pub const COMMANDS: [&str; 14] = [
    "og.ask",
    "og.send",
    "og.chat",
    "og.acceptAll",
    "og.rejectAll",
    "og.cancel",
    "og.undo",
    "og.redo",
    "og.check",
    "og.changes",
    "og.new",
    "og.model",
    "og.resume",
    "og.decide",
];

pub async fn execute(folders: &Folders, command: &str, arguments: &[Value]) -> Result<()> {
    let argument = |index: usize| arguments.get(index).unwrap_or(&Value::Null);
    let folder_at = |index| folders.for_document(document(folders, argument(index)).as_deref());
    match (command, argument(0).as_str()) {
        ("og.ask", Some(text)) => {
            let folder = folder_at(1)?;
            let input = PromptInput::new(text);
            ask(&folder, Target::Current, input, document(folders, argument(1)), range(argument(2))).await?;
            show_conversation(&folder, false);
        }
        ("og.ask" | "og.send", _) => send_message(folder_at(0)?.as_ref()).await?,
        ("og.chat", _) => folder_at(0)?.conversation_file.show(true),
        ("og.acceptAll", _) => decide_all(folder_at(0)?.as_ref(), Verdict::Accept, None).await?,
        ("og.rejectAll", reason) => decide_all(folder_at(1)?.as_ref(), Verdict::Reject, reason).await?,
        ("og.cancel", _) => request(folder_at(0)?.as_ref(), Request::Cancel).await?,
        ("og.undo", _) => request(folder_at(0)?.as_ref(), |id| Request::Undo(id, None)).await?,
        ("og.redo", _) => request(folder_at(0)?.as_ref(), Request::Redo).await?,
        ("og.check", _) => request(folder_at(0)?.as_ref(), Request::Check).await?,
        ("og.changes", _) => {
            let folder = folder_at(0)?;
            request(&folder, Request::ShowChanges).await?;
            show_conversation(&folder, false);
        }
        ("og.new", _) => drop(folder_at(0)?.enter(Target::New).await?),
        ("og.model", id) => {
            let folder = folder_at(1)?;
            show_conversation(&folder, false);
            // Reaching the model can take long, and Helix waits for the command's answer.
            let id = id.map(String::from);
            tokio::spawn(async move { folder.client.show_error(pickers::pick_model(&folder, id).await) });
        }
        ("og.resume", id) => {
            let folder = folder_at(1)?;
            show_conversation(&folder, false);
            match id {
                Some(id) => drop(folder.enter(Target::Saved(id.into())).await?),
                None => pickers::list_conversations(&folder).await?,
            }
        }
        ("og.decide", _) => {
            decide(
                folders,
                DecideParams::deserialize(argument(0)).context("og.decide is for code actions to call")?,
            )
            .await?;
        }
        _ => bail!("there is no command {command}. The commands are {}.", COMMANDS.join(", ")),
    }
    Ok(())
}

/// Sends the user's words, with the text that they were looking at.
pub async fn ask(
    folder: &Folder,
    target: Target,
    mut input: PromptInput,
    document: Option<PathBuf>,
    range: Option<Range>,
) -> Result<ConversationId> {
    let mut document = document;
    document.take_if(|path| *path == folder.conversation_file.path || path.is_dir());
    // The range is in the text as it is now, before any wait.
    let open_text = document.as_ref().and_then(|path| folder.client.documents.text(path));
    let entered = folder.enter(target).await?;
    if let Some(path) = document {
        let file_text = match open_text {
            Some(text) => text,
            None => folder
                .project
                .text(&path.to_string_lossy())
                .await?
                .map(|(_, text)| Rope::from_str(&text))
                .unwrap_or_default(),
        };
        let chars = position::to_chars(&file_text, range.unwrap_or_default());
        let range = file_text.char_to_byte(chars.start)..file_text.char_to_byte(chars.end);
        input.attachments.push(Attachment::Selection { path, file_text: file_text.to_string(), range });
    }
    folder.project.prompt(&entered.id, input).await?;
    Ok(entered.id)
}

pub async fn decide(folders: &Folders, params: DecideParams) -> Result<()> {
    let DecideParams { session_id, draft_is_reason, mut decision } = params;
    let folder = folders.showing(&session_id).context("that conversation is no longer open.")?;
    let _entered = folder.current().await;
    if draft_is_reason {
        decision.reason = Some(folder.conversation_file.unsent());
    }
    folder.project.decide(&session_id, decision.clone()).await?;
    if let Some(unsent) = decision.reason
        && draft_is_reason
    {
        folder.conversation_file.clear_unsent(&unsent);
    }
    Ok(())
}

async fn send_message(folder: &Folder) -> Result<()> {
    let entered = folder.enter(Target::Current).await?;
    let unsent = folder.conversation_file.unsent();
    if unsent.is_empty() {
        show_conversation(folder, true);
        bail!("there is nothing to send. Type below the last \"## You\" in the conversation file.");
    }
    folder.project.prompt(&entered.id, PromptInput::new(&unsent)).await?;
    folder.conversation_file.clear_unsent(&unsent);
    Ok(())
}

/// Accepting covers edits alone, since a command needs a yes of its own. Rejecting covers both.
async fn decide_all(folder: &Folder, verdict: Verdict, reason: Option<&str>) -> Result<()> {
    let mut approvals = folder.screen.lock().approvals.clone();
    let entered = open_conversation(folder).await?;
    approvals.retain(|approval| verdict == Verdict::Reject || approval.is_edits());
    ensure!(!approvals.is_empty(), "there are no pending edits.");
    // The command goes first, or the rejection of the last hunk would let an allowed one run.
    let mut replies = Vec::new();
    for approval in approvals.iter().rev() {
        let decision = Decision { reason: reason.map(String::from), ..approval.decision(verdict) };
        replies.push(folder.project.decide(&entered.id, decision));
    }
    for reply in replies {
        reply.await?;
    }
    Ok(())
}

async fn request(folder: &Folder, request: fn(ConversationId) -> Request) -> Result<()> {
    let entered = open_conversation(folder).await?;
    folder.project.request(request(entered.id.clone())).await?;
    Ok(())
}

async fn open_conversation(folder: &Folder) -> Result<Entered<'_>> {
    folder.current().await.context("there is no conversation yet. Ask something first.")
}

fn show_conversation(folder: &Folder, take_focus: bool) {
    if !folder.client.can().og_extensions {
        folder.conversation_file.show(take_focus);
    }
}

/// A URI, or a path as Helix's `%{buffer_name}` gives it.
fn document(folders: &Folders, argument: &Value) -> Option<PathBuf> {
    let name = argument.as_str()?;
    match Url::parse(name) {
        // One letter is a Windows drive.
        Ok(uri) if uri.scheme().len() > 1 => Some(folders.client.documents.path(&uri)),
        _ => folders.roots().iter().map(|root| real_path(&root.join(name))).find(|path| path.exists()),
    }
}

/// A range, or a line number from 1, which is all that Helix can pass.
fn range(argument: &Value) -> Option<Range> {
    let Some(line) = argument.as_u64() else { return Range::deserialize(argument).ok() };
    let start = Position::new((line as u32).saturating_sub(1), 0);
    Some(Range::new(start, start))
}
