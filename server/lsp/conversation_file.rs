//! The conversation file, for editors with no plugin. It is a view of the log, never the record.
//! New text goes in above its last heading; what the user types below that is the next prompt.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tower_lsp::lsp_types::{MessageType, Position};

use super::client::Client;
use super::documents::Document;
use super::editor_requests;
use super::transcript::{BLOCK, OG, YOU};
use crate::config::{Dirs, dirs};
use crate::protocol::EditorAnswer;
use crate::sync::Lock;
use crate::text::Splice;
use crate::workspace::real_path;

const HEADER: &str = "# og\n\nType below the last heading, then pick `og: Send` from the code actions.";
const GAP: &str = "\n\n";
/// Each edit is an undo step and a redraw, so text is sent in batches.
const BATCH: Duration = Duration::from_millis(60);
const ECHO_LIMIT: Duration = Duration::from_secs(2);
/// How long after a keystroke's echo og's own may still follow.
const ECHO_GRACE: Duration = Duration::from_millis(250);

const HEADING_CONTEXT_BYTES: usize = 200;

pub struct ConversationFile {
    pub path: PathBuf,
    client: Arc<Client>,
    state: Lock<State>,
    wake: Notify,
    /// Held while the file is written or is being opened, as the two must not cross.
    busy: tokio::sync::Mutex<()>,
    /// Ticks when the file on disk has gained something to decide.
    pub written: Notify,
}

#[derive(Default)]
struct State {
    /// The whole text, while the file is not open.
    closed_text: String,
    unwritten: String,
    /// A message that has been sent, and is yet to be cleared from the file.
    sent: String,
    is_shown: bool,
    /// Where og's last two edits left the heading of the message, the newer first.
    headings: Headings,
}

/// A message may quote a heading, so the last one in the text need not be its own.
#[derive(Clone, Default)]
struct Headings(Vec<Heading>);

#[derive(Clone)]
struct Heading {
    at: usize,
    /// The text just above it.
    above: String,
}

impl Headings {
    /// Where the heading of the message starts.
    fn find(&self, text: &str) -> Option<usize> {
        let is_there = |heading: &&Heading| {
            text.split_at_checked(heading.at).is_some_and(|(head, rest)| {
                head.ends_with(&heading.above) && rest.lines().next() == Some(YOU)
            })
        };
        self.0.iter().find(is_there).map(|heading| heading.at).or_else(|| last_heading(text))
    }

    /// Notes where the heading will be once `added` has gone into `text`. Gives the text above it then.
    fn expect(&mut self, text: &str, added: &str) -> String {
        let old = self.find(text);
        let head = &text[..old.unwrap_or(text.len())];
        let head = match head.strip_suffix(GAP) {
            _ if added.is_empty() && old.is_some() => head.to_owned(),
            Some(transcript) if old.is_some() => [transcript, added, GAP].concat(),
            _ => [head, added, GAP].concat(),
        };
        let heading =
            |head: &str| Heading { at: head.len(), above: tail(head, HEADING_CONTEXT_BYTES).to_owned() };
        self.0 = [heading(&head)].into_iter().chain(old.map(|old| heading(&text[..old]))).collect();
        head
    }
}

impl ConversationFile {
    pub fn new(client: Arc<Client>, dirs: &Dirs, root: &Path) -> Arc<Self> {
        // Named for the editor, so that a restarted server takes up the file that is open.
        let editor = client.can().process_id.unwrap_or_else(std::process::id);
        let path = real_path(&dirs.project_state(root).join(format!("og-{editor}.md")));
        let state = Lock::new(State { closed_text: format!("{HEADER}{GAP}{YOU}\n\n"), ..State::default() });
        let file = Arc::new(Self {
            path,
            client,
            state,
            wake: Notify::new(),
            busy: tokio::sync::Mutex::default(),
            written: Notify::new(),
        });
        let writer = Arc::clone(&file);
        tokio::spawn(async move {
            loop {
                writer.wake.notified().await;
                tokio::time::sleep(BATCH).await;
                let _busy = writer.busy.lock().await;
                writer.flush().await;
            }
        });
        file
    }

    pub fn text(&self) -> String {
        self.client
            .documents
            .text(&self.path)
            .map_or_else(|| self.state.lock().closed_text.clone(), |rope| rope.to_string())
    }

    /// The line of the last heading.
    pub fn unsent_line(&self) -> Option<usize> {
        let text = self.text();
        self.heading(&text).map(|at| text[..at].matches('\n').count())
    }

    pub fn unsent(&self) -> String {
        let text = self.text();
        let typed = self.heading(&text).map_or("", |at| &text[at + YOU.len()..]).trim();
        typed.strip_prefix(&self.state.lock().sent).unwrap_or(typed).trim().to_owned()
    }

    /// Takes a message that has been sent out of the file. Whatever was typed after it stays.
    pub fn clear_unsent(&self, message: &str) {
        let text = self.text();
        let typed = self.heading(&text).map_or("", |at| text[at + YOU.len()..].trim());
        let mut state = self.state.lock();
        let start = if typed.starts_with(&state.sent) { state.sent.len() } else { 0 };
        if let Some(offset) = typed[start..].find(message) {
            state.sent = typed[..start + offset + message.len()].to_owned();
        }
        self.wake.notify_one();
    }

    pub fn append(&self, markdown: &str) {
        if !markdown.is_empty() {
            self.state.lock().unwritten.push_str(markdown);
            self.wake.notify_one();
        }
    }

    /// Adds text to the end of the unsent message, for the user to go on from, and shows the file.
    pub fn begin_message(self: &Arc<Self>, start: String, take_focus: bool) {
        let file = Arc::clone(self);
        tokio::spawn(async move {
            let busy = file.busy.lock().await;
            file.flush().await;
            // A second try is for a keystroke that overtook the first.
            for _ in 0..2 {
                let Some(before) = file.client.documents.get(&file.path) else {
                    let closed_text = &mut file.state.lock().closed_text;
                    *closed_text = Splice::apply_all(closed_text, &[end_of_message(closed_text, &start)]);
                    break;
                };
                let Some(uri) = file.client.documents.uri(&file.path) else { break };
                let splice = end_of_message(&before.text.to_string(), &start);
                let answer = editor_requests::edit(
                    &file.client,
                    uri,
                    &before.text,
                    Some(before.version),
                    vec![splice],
                )
                .await;
                if answer != EditorAnswer::Refused {
                    file.client
                        .documents
                        .wait_for(&file.path, ECHO_LIMIT, |now| now.version != before.version)
                        .await;
                    break;
                }
            }
            drop(busy);
            file.show(take_focus);
        });
    }

    /// Keeps what the buffer holds, the unsent message included.
    pub fn closing(&self) {
        let text = self.text();
        let mut state = self.state.lock();
        (state.closed_text, state.is_shown) = (text, false);
        self.wake.notify_one();
    }

    /// Call this only in direct answer to the user: in Helix it takes the focus.
    pub fn show(self: &Arc<Self>, take_focus: bool) {
        let was_shown = std::mem::replace(&mut self.state.lock().is_shown, true);
        if was_shown && !take_focus {
            return;
        }
        let file = Arc::clone(self);
        tokio::spawn(async move {
            let (busy, documents) = (file.busy.lock().await, &file.client.documents);
            let last_line = || {
                let text = file.text();
                let (number, line) = text.lines().enumerate().last().unwrap_or_default();
                Position::new(number as u32, line.encode_utf16().count() as u32)
            };
            if documents.get(&file.path).is_none() {
                file.flush().await;
                let is_open = file.client.show_document(&file.path, last_line(), false).await
                    && documents.wait_for(&file.path, ECHO_LIMIT, |_| true).await;
                if !is_open {
                    let message = format!(
                        "the conversation is in {}. To chat there, attach og to Markdown files.",
                        file.path.display()
                    );
                    return file.client.show(MessageType::INFO, &message);
                }
            }
            drop(busy);
            if take_focus {
                file.client.show_document(&file.path, last_line(), true).await;
            }
        });
    }

    /// The log has the rest, so the file is kept only for the sake of an unsent message.
    pub fn remove_if_unused(&self) {
        if self.unsent().is_empty() {
            let _ = std::fs::remove_file(&self.path);
        }
    }

    fn heading(&self, text: &str) -> Option<usize> {
        self.state.lock().headings.find(text)
    }

    async fn flush(&self) {
        let (added, sent) = {
            let state = self.state.lock();
            (state.unwritten.clone(), state.sent.clone())
        };
        let is_done = match self.client.documents.get(&self.path) {
            Some(document) => self.edit_buffer(document, &added, &sent).await,
            None => self.write_file(&added, &sent),
        };
        let mut state = self.state.lock();
        if !is_done {
            return self.wake.notify_one();
        }
        state.unwritten.drain(..added.len());
        if state.sent == sent {
            state.sent.clear();
        }
    }

    fn write_file(&self, added: &str, sent: &str) -> bool {
        let State { closed_text: text, is_shown, headings, .. } = &mut *self.state.lock();
        let splices = splices(text, headings.find(text), added, sent);
        if *is_shown {
            headings.expect(text, added);
        }
        *text = Splice::apply_all(text, &splices);
        // Until og has been asked to show it, the editor may hold it from before a restart.
        if *is_shown && let Err(error) = dirs::write_private(&self.path, text.as_bytes()) {
            log::warn!("cannot write {}: {error}", self.path.display());
        }
        if added.contains(BLOCK) {
            self.written.notify_one();
        }
        true
    }

    /// Gives false if a keystroke overtook the edit, and it should be sent again.
    async fn edit_buffer(&self, before: Document, added: &str, sent: &str) -> bool {
        let old = before.text.to_string();
        let old_heading = self.heading(&old);
        let splices = splices(&old, old_heading, added, sent);
        if splices.is_empty() {
            return true;
        }
        let expected_head = self.state.lock().headings.expect(&old, added);
        let has_landed = |now: &Document| {
            let text = now.text.to_string();
            let (head, message) = text.split_at(self.heading(&text).unwrap_or(0));
            if added.is_empty() {
                !message.contains(sent)
            } else {
                head.len() > old_heading.unwrap_or(0) && head.ends_with(tail(&expected_head, added.len()))
            }
        };
        let Some(uri) = self.client.documents.uri(&self.path) else { return true };
        let answer =
            editor_requests::edit(&self.client, uri, &before.text, Some(before.version), splices).await;
        let documents = &self.client.documents;
        if !documents.wait_for(&self.path, ECHO_LIMIT, |now| now.version != before.version).await {
            // A silent or refusing editor gets no second copy. A closed file gets it on disk.
            return documents.get(&self.path).is_some();
        }
        answer == EditorAnswer::Done && documents.wait_for(&self.path, ECHO_GRACE, has_landed).await
    }
}

/// Puts `added` on a last line of its own.
fn end_of_message(text: &str, added: &str) -> Splice {
    let kept = text.trim_end();
    let gap = if kept.ends_with(YOU) { GAP } else { "\n" };
    Splice { range: kept.len()..text.len(), text: format!("{gap}{added}\n") }
}

/// The end of `head`: its last `added` bytes and the gap after them.
fn tail(head: &str, added: usize) -> &str {
    &head[head.floor_char_boundary(head.len().saturating_sub(added + GAP.len()))..]
}

/// For when the user has edited above it, or og has restarted. An answered prompt's heading does not count.
fn last_heading(text: &str) -> Option<usize> {
    let mut start = text.len();
    for line in text.split_inclusive('\n').rev() {
        start -= line.len();
        match line.trim_end() {
            YOU => return Some(start),
            OG => return None,
            _ => {}
        }
    }
    None
}

fn splices(text: &str, heading: Option<usize>, added: &str, sent: &str) -> Vec<Splice> {
    let insert = |at: usize, text: String| Splice { range: at..at, text };
    let Some(heading) = heading else {
        return vec![insert(text.len(), format!("{added}{GAP}{YOU}\n\n"))];
    };
    let mut splices = Vec::new();
    match text[..heading].strip_suffix(GAP) {
        _ if added.is_empty() => {}
        Some(transcript) => splices.push(insert(transcript.len(), added.to_owned())),
        None => splices.push(insert(heading, format!("{added}{GAP}"))),
    }
    let below = heading + YOU.len();
    if let Some(at) = text[below..].find(sent).filter(|_| !sent.is_empty()) {
        splices.push(Splice { range: below + at..below + at + sent.len(), text: String::new() });
    }
    splices
}
