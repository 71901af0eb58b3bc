//! Commands that act at the cursor. Each can be bound to one key, where no other server is in the way.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tower_lsp::lsp_types::{Location, Position, Range};

use super::diagnostics;
use super::folder::Folder;
use crate::protocol::{self, Decision, HunkView, Verdict};

/// Decides the hunks that a range touches.
pub async fn decide_hunks(folder: &Folder, path: &Path, range: Range, verdict: Verdict) -> Result<()> {
    let mut markers = diagnostics::markers(folder, path, range).await;
    markers.retain(|marker| marker.hunk.is_some());
    let pending =
        &markers.first().context("there is no hunk at the cursor. og.next goes to the next one.")?.pending;
    if markers.iter().any(|marker| marker.pending.conversation != pending.conversation) {
        bail!("hunks of several conversations are here. Pick one from the code actions.");
    }
    let hunks = markers.iter().filter_map(|marker| Some(marker.hunk.as_ref()?.1.id)).collect();
    folder
        .project
        .decide(&pending.conversation, Decision { hunks: Some(hunks), ..pending.approval.decision(verdict) })
        .await
}

/// Answers the command that waits, if only one does.
pub async fn decide_command(folder: &Folder, verdict: Verdict) -> Result<()> {
    let mut questions = folder.screen.lock().pending();
    questions.retain(|pending| !pending.approval.is_edits());
    match &questions[..] {
        [] => bail!("no command is waiting."),
        [question] => {
            folder.project.decide(&question.conversation, question.approval.decision(verdict)).await
        }
        _ => bail!("several commands are waiting. Pick one from the code actions."),
    }
}

/// Goes to the first hunk after this line, or around to the first of all.
pub async fn go_to_next_hunk(folder: &Folder, path: &Path, line: u32) -> Result<()> {
    let mut places = Vec::new();
    for edits in folder.screen.lock().pending() {
        for file in edits.approval.files() {
            places.extend(file.hunks.iter().map(|hunk| place_of(folder, file.path.as_str(), hunk)));
        }
    }
    places.sort();
    let next = places.iter().find(|(other, other_line)| (other.as_path(), *other_line) > (path, line));
    let (path, line) = next.or(places.first()).context("there are no pending hunks.")?.clone();
    // Helix waits for this command's answer, and so must not be waited for.
    let client = folder.client.clone();
    tokio::spawn(async move { client.show_document(&path, Position::new(line, 0), true).await });
    Ok(())
}

/// Where a hunk of the conversation file is in its own file.
pub async fn definition(folder: &Folder, at: Position) -> Option<Location> {
    let markers = diagnostics::markers(folder, &folder.conversation_file.path, Range::new(at, at)).await;
    let (file, hunk) = markers.into_iter().find_map(|marker| marker.hunk)?;
    let start = Position::new(place_of(folder, file.as_str(), &hunk).1, 0);
    Some(Location { uri: folder.uri(file.as_str())?, range: Range::new(start, start) })
}

/// Begins a message about these lines in the conversation file, where the user can type anything.
pub fn compose(folder: &Folder, path: Option<&Path>, range: Option<Range>, command: &str) {
    let mut start = command.to_owned();
    if let Some(file) = path.and_then(|path| folder.relative(path)) {
        let Range { start: first, end } = range.unwrap_or_default();
        let last = if end.character == 0 { end.line.max(first.line + 1) } else { end.line + 1 };
        let lines =
            if last > first.line + 1 { format!("{}-{last}", first.line + 1) } else { last.to_string() };
        let mention = protocol::mention(&file);
        start += &match mention.strip_suffix('"') {
            Some(unclosed) => format!("{unclosed}:{lines}\" "),
            None => format!("{mention}:{lines} "),
        };
    }
    if start.is_empty() {
        folder.conversation_file.show(true)
    } else {
        folder.conversation_file.begin_message(start, true)
    }
}

/// A hunk past the end of an open file shows on its last line.
fn place_of(folder: &Folder, file: &str, hunk: &HunkView) -> (PathBuf, u32) {
    let path = folder.absolute(file);
    let range =
        super::position::of_lines(folder.client.documents.text(&path).as_ref(), hunk.line, hunk.line_count);
    (path, range.start.line)
}
