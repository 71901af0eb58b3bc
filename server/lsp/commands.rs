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
use super::{completion, cursor, pickers, position};
use crate::protocol::{Attachment, ConversationId, Decision, PromptInput, Request, Verdict};
use crate::text::endings;
use crate::workspace::real_path;

pub(super) const NO_CONVERSATION: &str = "there is no conversation yet. Ask something first.";

pub const COMMANDS: [&str; 23] = [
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
    "og.turns",
    "og.accept",
    "og.reject",
    "og.allow",
    "og.deny",
    "og.next",
    "og.compose",
    "og.composeQuick",
    "og.complete",
    "og.decide",
];

pub async fn execute(folders: &Folders, command: &str, arguments: &[Value]) -> Result<()> {
    let argument = |index: usize| arguments.get(index).unwrap_or(&Value::Null);
    let folder_at = |index| folders.for_document(document(folders, argument(index)).as_deref());
    let conversation_at = |index| argument(index).as_str().map(ConversationId::from);
    // A file, and then a range, or a first and a last line.
    let place = || {
        let path =
            document(folders, argument(0)).context("give this command a saved file's name, and a line.")?;
        anyhow::Ok((path, lines(argument(1), argument(2)).unwrap_or_default()))
    };
    match (command, argument(0).as_str()) {
        ("og.ask", Some(text)) => {
            let owner = conversation_at(3).and_then(|id| folders.showing(&id));
            let folder = owner.map_or_else(|| folder_at(1), Ok)?;
            let target = conversation_at(3).map_or(Target::Current, Target::Saved);
            let looked_at = LookedAt {
                document: document(folders, argument(1)),
                range: range(argument(2)),
                selection: None,
            };
            ask(&folder, target, PromptInput::new(text), looked_at).await?;
            show_conversation(&folder, false);
        }
        ("og.ask" | "og.send", _) => send_message(folder_at(0)?.as_ref()).await?,
        ("og.chat", _) => folder_at(0)?.conversation_file.show(true),
        ("og.acceptAll", _) => decide_all(folder_at(0)?.as_ref(), Verdict::Accept, None).await?,
        ("og.rejectAll", reason) => decide_all(folder_at(1)?.as_ref(), Verdict::Reject, reason).await?,
        ("og.cancel", _) => request(folder_at(0)?.as_ref(), Request::Cancel).await?,
        ("og.undo", _) => request(folder_at(0)?.as_ref(), |id| Request::Undo(id, None)).await?,
        ("og.redo", _) => request(folder_at(0)?.as_ref(), Request::Redo).await?,
        ("og.check", _) => {
            let folder = folder_at(0)?;
            let entered = folder.open_one(conversation_at(1).as_ref()).await.context(NO_CONVERSATION)?;
            folder.project.check(&entered.id, None).await?;
        }
        ("og.turns", _) => {
            let folder = folder_at(0)?;
            pickers::list_turns(&folder, &open_conversation(&folder).await?.id).await?;
            show_conversation(&folder, false);
        }
        ("og.accept" | "og.reject", _) => {
            let (path, range) = place()?;
            let verdict = if command == "og.accept" { Verdict::Accept } else { Verdict::Reject };
            cursor::decide_hunks(folder_at(0)?.as_ref(), &path, range, verdict).await?;
        }
        ("og.allow", _) => cursor::decide_command(folder_at(0)?.as_ref(), Verdict::Accept).await?,
        ("og.deny", _) => cursor::decide_command(folder_at(0)?.as_ref(), Verdict::Reject).await?,
        ("og.next", _) => {
            let (path, range) = place().unwrap_or_default();
            cursor::go_to_next_hunk(folder_at(0)?.as_ref(), &path, range.start.line).await?;
        }
        ("og.compose" | "og.composeQuick", _) => {
            let (path, range) = place().ok().unzip();
            cursor::compose(
                folder_at(0)?.as_ref(),
                path.as_deref(),
                range,
                if command == "og.compose" { "" } else { "/quick " },
            );
        }
        ("og.complete", _) => {
            let (folder, (path, range)) = (folder_at(0)?, place()?);
            // Helix gives a line and a column, both from 1.
            let column = argument(2).as_u64().map(|column| column.saturating_sub(1) as usize);
            let at = column.and_then(|column| {
                position::of_column(&folder.client.documents.text(&path)?, range.start.line, column)
            });
            tokio::spawn(async move {
                folder.client.show_error(completion::insert(&folder, &path, at.unwrap_or(range.start)).await)
            });
        }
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

/// What the user had in front of them when they asked.
#[derive(Default)]
pub struct LookedAt {
    pub document: Option<PathBuf>,
    pub range: Option<Range>,
    /// The text of `range` when it was selected. It may have moved or changed since.
    pub selection: Option<String>,
}

/// Sends the user's words, with the text that they were looking at.
pub async fn ask(
    folder: &Folder,
    target: Target,
    mut input: PromptInput,
    looked_at: LookedAt,
) -> Result<ConversationId> {
    let LookedAt { mut document, range, selection } = looked_at;
    document.take_if(|path| *path == folder.conversation_file.path || path.is_dir());
    // The range is in the text as it is now, before any wait.
    let open_text = document.as_ref().and_then(|path| folder.client.documents.text(path));
    let mut entered = folder.enter(target).await?;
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
        let file_text = file_text.to_string();
        let selection = selection.filter(|selection| !selection.is_empty());
        match selection
            .as_ref()
            .map_or(Some(range.clone()), |selection| find_near(selection, &file_text, range.start))
        {
            Some(range) => input.attachments.push(Attachment::Selection { path, file_text, range }),
            None if input.is_quick => bail!("the text that you selected has changed. Select it again."),
            None => {
                let path = folder.relative(&path);
                let name = path.as_ref().map_or("a selection".into(), |path| {
                    format!("a selection that is not, or no longer, in {path}")
                });
                input.attachments.push(Attachment::File { name, path, text: selection.unwrap_or_default() });
            }
        }
    } else if let Some(text) = selection.filter(|selection| !selection.is_empty()) {
        input.attachments.push(Attachment::File { name: "a selection".into(), path: None, text });
    }
    if let Some(fork) = folder.project.prompt(&entered.id, input).await? {
        entered.go_to_fork(fork, &folder.project);
    }
    Ok(entered.id)
}

/// The place of `selection` in `text` that is nearest to `start`. An editor may give it with other line endings.
fn find_near(selection: &str, text: &str, start: usize) -> Option<std::ops::Range<usize>> {
    let with_own_endings = endings::to_lf(selection).replace('\n', endings::of(text));
    let places = [selection, &with_own_endings].into_iter().flat_map(|spelling| text.match_indices(spelling));
    places.map(|(at, found)| at..at + found.len()).min_by_key(|found| found.start.abs_diff(start))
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
    let mut entered = folder.enter(Target::Current).await?;
    let unsent = folder.conversation_file.unsent();
    if unsent.is_empty() {
        show_conversation(folder, true);
        bail!("there is nothing to send. Type below the last \"## You\" in the conversation file.");
    }
    if let Some(fork) = folder.project.prompt(&entered.id, PromptInput::new(&unsent)).await? {
        entered.go_to_fork(fork, &folder.project);
    }
    folder.conversation_file.clear_unsent(&unsent);
    Ok(())
}

/// Accepting covers edits alone, since a command needs a yes of its own. Rejecting covers both.
async fn decide_all(folder: &Folder, verdict: Verdict, reason: Option<&str>) -> Result<()> {
    let mut pending = folder.screen.lock().pending();
    let entered = open_conversation(folder).await?;
    pending.retain(|pending| verdict == Verdict::Reject || pending.approval.is_edits());
    let owner = pending.first().context("there are no pending edits.")?.conversation.clone();
    let has_others = pending.iter().any(|pending| pending.conversation != owner);
    ensure!(
        owner == entered.id || !has_others,
        "several conversations have edits. Pick one from the code actions."
    );
    // The command goes first, or the rejection of the last hunk would let an allowed one run.
    let mut replies = Vec::new();
    for pending in pending.iter().rev().filter(|pending| pending.conversation == owner) {
        let decision = Decision { reason: reason.map(String::from), ..pending.approval.decision(verdict) };
        replies.push(folder.project.decide(&owner, decision));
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
    folder.open_one(None).await.context(NO_CONVERSATION)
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

/// The same, or else all the lines from `first` to `last`.
fn lines(first: &Value, last: &Value) -> Option<Range> {
    let Range { start, end } = range(first)?;
    let end = match last.as_u64() {
        Some(last) if last > u64::from(start.line) + 1 => Position::new(last as u32, 0),
        _ => end,
    };
    Some(Range::new(start, end))
}
