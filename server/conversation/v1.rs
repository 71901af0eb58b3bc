//! Reads the records of a version 1 log as current records.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::record::{Header, Record};
use super::state::State;
use crate::blobs::{Blob, BlobId};
use crate::message::{Message, Prefix};
use crate::protocol::{Ending, TurnId};
use crate::review::{Author, BlobSide, ChangeSet, FileEdit, FileUpdate, Hunk, Removal};
use crate::text::endings::Fingerprint;
use crate::workspace::{FileAttributes, RelPath};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum OldRecord {
    Session(Header),
    Prefix(Prefix),
    Queued {
        message: Message,
    },
    /// Everything queued joined the history.
    Delivered {
        #[serde(default)]
        additions: Vec<String>,
    },
    Message {
        message: Message,
    },
    /// All that is now proposed for a file. With `same_base`, the base is the last one logged.
    Proposed {
        path: RelPath,
        file: OldProposal,
        same_base: bool,
    },
    Compacted {
        history: Vec<Message>,
    },
    Unsigned,
    Seen {
        path: RelPath,
        version: Fingerprint,
    },
    TurnStarted,
    Changed {
        time: String,
        change: OldChange,
    },
    Undone {
        turn: TurnId,
    },
}

#[derive(Deserialize)]
pub struct OldProposal {
    #[serde(default)]
    base: Option<Arc<str>>,
    #[serde(default)]
    traits: FileAttributes,
    hunks: Vec<Hunk>,
    #[serde(default)]
    removal: Option<Removal>,
}

#[derive(Deserialize)]
pub struct OldChange {
    path: RelPath,
    #[serde(default)]
    to: Option<RelPath>,
    before: Option<Arc<str>>,
    after: Option<Arc<str>>,
    traits: FileAttributes,
    #[serde(default)]
    raw: Option<OldBlobChange>,
}

#[derive(Deserialize)]
struct OldBlobChange {
    /// In Base64.
    before: Option<Arc<str>>,
    /// Only the hash was kept.
    after: Option<BlobId>,
}

impl OldRecord {
    /// `state` is the conversation up to this record.
    pub fn upgrade(self, state: &State) -> Vec<Record> {
        let record = match self {
            Self::Session(header) => Record::Session(header),
            Self::Prefix(prefix) => Record::Prefix(prefix),
            Self::Queued { message } => Record::Queued { message, is_reason: false },
            Self::Delivered { mut additions } => {
                additions.resize(state.inbox.len(), String::new());
                Record::Delivered { additions, images: Vec::new() }
            }
            Self::Message { message } => Record::Message { message },
            Self::Proposed { path, file, same_base } => match file.upgrade(path, same_base, state) {
                Some(update) => Record::Proposed(update),
                None => return Vec::new(),
            },
            Self::Compacted { history } => Record::Compacted { history },
            Self::Unsigned => Record::SignaturesDropped,
            Self::Seen { path, version } => Record::Read { path, version },
            // Version 1 did not log the end of a turn, so none counts as cut short.
            Self::TurnStarted => {
                let started = Record::TurnStarted { turn: state.next_turn(), time: String::new() };
                return vec![started, Record::TurnEnded { reason: Ending::Done, error: None, remedy: None }];
            }
            Self::Changed { time, change } => {
                let changes = ChangeSet { author: Author::Command, files: Vec::from_iter(change.upgrade()) };
                Record::CommandEnded { time, changes, uncovered: Vec::new(), lost: Vec::new() }
            }
            Self::Undone { turn } => Record::Undone { turn },
        };
        vec![record]
    }
}

impl OldProposal {
    /// `None` if the base that it refers to was on a damaged line.
    fn upgrade(mut self, path: RelPath, same_base: bool, state: &State) -> Option<FileUpdate> {
        let old = state.proposal.file(&path);
        let base = if same_base { Some(old?.base.clone()?) } else { self.base.map(Blob::Text) };
        let old_hunks = old.iter().flat_map(|file| &file.hunks);
        let turns: HashMap<_, _> = old_hunks.map(|hunk| (hunk.id, hunk.turn)).collect();
        for hunk in &mut self.hunks {
            hunk.turn = turns.get(&hunk.id).copied().unwrap_or(state.last_turn);
        }
        if let Some(removal) = &mut self.removal {
            removal.turn = state.last_turn;
        }
        let dropped = turns.into_keys().collect();
        let Self { traits: attributes, hunks: added, removal, .. } = self;
        Some(FileUpdate { whole: None, path, base, attributes, removal, dropped, moved: Vec::new(), added })
    }
}

impl OldChange {
    fn upgrade(self) -> Option<FileEdit> {
        let Self { path, to, before, after, traits: attributes, raw } = self;
        if let Some(raw) = raw {
            let before = raw.before.map(|bytes| BlobSide {
                bytes: Blob::Base64(bytes),
                mode: attributes.mode,
                is_link: false,
            });
            let after =
                raw.after.map(|hash| BlobSide { bytes: Blob::Sha256(hash), mode: None, is_link: false });
            return Some(FileEdit::Blob { path, before, after });
        }
        Some(match (to, after) {
            (Some(to), _) => FileEdit::Rename { path, to },
            (None, Some(after)) => FileEdit::write(path, before, after, attributes),
            (None, None) => FileEdit::Delete { path, text: Blob::Text(before?), attributes },
        })
    }
}
