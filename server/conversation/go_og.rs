//! Conversations and ledgers that the Go og saved. Resuming one appends to its file.

use std::path::Path;

use serde::Deserialize;

use crate::message::{Content, Message, Prompt, Reply};
use crate::protocol::FileDiff;

#[derive(Deserialize)]
pub struct Line {
    pub role: String,
    pub content: String,
}

#[derive(Default)]
pub struct Transcript {
    /// Within a turn, each assistant line repeats the text of those before it.
    said: String,
}

impl Transcript {
    pub fn message(&mut self, line: Line) -> Option<Message> {
        match line.role.as_str() {
            "user" => {
                self.said.clear();
                Some(Message::User(Prompt::new(line.content)))
            }
            "assistant" => {
                let new = line.content.strip_prefix(&self.said).unwrap_or(&line.content).to_owned();
                self.said = line.content;
                Some(Message::Assistant(Reply { parts: vec![Content::Text(new).into()], ..Reply::default() }))
            }
            // The call itself was not saved, so this cannot be sent as a tool result.
            "tool" => Some(Message::Note { text: format!("a tool gave: {}", line.content) }),
            _ => None,
        }
    }
}

/// One line of `ID.changes.jsonl`. Its diffs are for reading: they are not valid patches.
#[derive(Deserialize)]
pub struct OldBatch {
    pub ts: String,
    pub files: Vec<OldFile>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct OldFile {
    pub path: String,
    pub diff: String,
    pub delta: Delta,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Delta {
    pub added: usize,
    pub removed: usize,
}

impl OldFile {
    pub fn to_diff(&self) -> FileDiff {
        let Delta { added, removed } = self.delta;
        let diff = format!("{}\n", self.diff.trim_end());
        FileDiff { path: self.path.clone(), to: None, diff, added, removed, hunks: Vec::new(), uri: None }
    }
}

pub fn ledger(log: &Path) -> Vec<OldBatch> {
    let text = std::fs::read_to_string(log.with_extension("changes.jsonl")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}
