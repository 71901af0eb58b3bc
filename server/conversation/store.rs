//! The folder of saved conversations, as one project sees it. Reading it blocks, so only jobs do.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::log::{self, Loaded, Log};
use super::record::{Header, Parent, Record, VERSION};
use super::state::State;
use crate::blobs::BlobStore;
use crate::config::dirs;
use crate::protocol::{ConversationId, ConversationState, ConversationSummary, TurnId};
use crate::text;

pub struct Store {
    folder: PathBuf,
    project: String,
}

/// Beside the log, whose first line cannot be changed.
#[derive(Serialize, Deserialize)]
struct Moved {
    version: u32,
    project: String,
}

/// What a list shows of a log of this length. It is only a cache.
#[derive(Serialize, Deserialize)]
pub struct Details {
    version: u32,
    log_bytes: u64,
    pub pending_hunks: usize,
    pub cost: Option<f64>,
}

impl Store {
    pub fn new(folder: &Path, project: &Path) -> Self {
        Self { folder: folder.to_owned(), project: project.to_string_lossy().into_owned() }
    }

    pub(super) fn project(&self) -> &str {
        &self.project
    }

    pub(super) fn create(&self, id: &ConversationId) -> Log {
        Log::new(self.path(id), self.header(String::new()))
    }

    /// A conversation whose folder is gone becomes this project's. This then gives that folder too.
    pub(super) fn resume(&self, id: &ConversationId) -> Result<(Log, Loaded, Option<String>)> {
        let old = self.check(id)?;
        let title = old.as_ref().map(|header| text::one_line(&header.title, 100)).unwrap_or_default();
        let (log, loaded) = Log::resume(self.path(id), self.header(title))?;
        let moved_from = old.filter(|header| !self.owns(header)).map(|header| header.project);
        if moved_from.is_some() {
            let moved = json!(Moved { version: 1, project: self.project.clone() });
            dirs::write_private(&self.moved_file(id), moved.to_string().as_bytes())
                .context("cannot note the conversation's new folder")?;
        }
        Ok((log, loaded, moved_from))
    }

    /// Copies a conversation, which this og may be adding to. Gives the copy's id.
    pub fn fork(
        &self,
        parent: &ConversationId,
        title: &str,
        before: Option<TurnId>,
        next_turn: TurnId,
    ) -> Result<ConversationId> {
        let id = ConversationId::generate();
        let mut records = fs::read(self.path(parent)).context("there is nothing to fork yet.")?;
        records.truncate(records.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        let header = Header {
            parent: Some(Parent {
                conversation: parent.clone(),
                turn: before.unwrap_or(next_turn),
                call: None,
            }),
            ..self.header(fork_title(title))
        };
        // The second header ends the parent's records, which may be of an older version.
        let header = format!("{}\n", json!(Record::Session(header)));
        let forked = format!("{}\n", json!(Record::Forked { before }));
        let write = || {
            let blobs = self.path(parent).with_extension("blobs");
            if blobs.exists() {
                fs::copy(blobs, self.path(&id).with_extension("blobs"))?;
            }
            dirs::write_private(
                &self.path(&id),
                &[header.as_bytes(), &records, header.as_bytes(), forked.as_bytes()].concat(),
            )
        };
        write().with_context(|| format!("cannot save the fork in {}", self.folder.display()))?;
        Ok(id)
    }

    /// `cache` spares the next caller from reading the log.
    pub fn details(&self, id: &ConversationId, cache: &Path) -> Option<Details> {
        self.check(id).ok()?;
        let file = cache.join("conversations").join(format!("{id}.json"));
        let log_bytes = fs::metadata(self.path(id)).ok()?.len();
        if let Ok(bytes) = fs::read(&file)
            && let Ok(cached @ Details { version: 1, .. }) = serde_json::from_slice(&bytes)
            && cached.log_bytes == log_bytes
        {
            return Some(cached);
        }
        let (state, _) = self.peek(id).ok()?;
        let pending_hunks = state.proposal.files().values().map(|file| file.phases().count()).sum();
        let details = Details { version: 1, log_bytes, pending_hunks, cost: state.costs.known_total() };
        dirs::write_private(&file, json!(details).to_string().as_bytes()).ok();
        Some(details)
    }

    /// The state of a saved conversation, which another og may have open.
    pub fn peek(&self, id: &ConversationId) -> Result<(State, Arc<BlobStore>)> {
        self.check(id)?;
        let path = self.path(id);
        Ok((log::load(&File::open(&path)?, &path)?.state, log::blobs_of(&path)))
    }

    /// The project's conversations, the one used last first. Files are read only as needed.
    pub fn list(&self) -> impl Iterator<Item = ConversationSummary> {
        self.all().filter(|(_, header, _)| self.owns(header)).map(
            |(id, Header { created, title, .. }, modified)| ConversationSummary {
                id,
                title,
                created,
                updated: timestamp(modified),
                state: ConversationState::Idle,
                pending_hunks: 0,
                cost: None,
            },
        )
    }

    /// The latest conversation whose project's folder is gone, and that folder.
    pub fn last_without_folder(&self) -> Option<(ConversationId, String)> {
        let (id, header, _) =
            self.all().find(|(_, header, _)| !self.owns(header) && self.may_adopt(header))?;
        Some((id, header.project))
    }

    fn all(&self) -> impl Iterator<Item = (ConversationId, Header, SystemTime)> {
        let mut logs = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if let Some(id) = entry.file_name().to_str().and_then(|name| name.strip_suffix(".jsonl"))
                && !id.ends_with(".changes")
                && let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified())
            {
                logs.push((modified, ConversationId::from(id)));
            }
        }
        logs.sort();
        logs.into_iter().rev().filter_map(|(modified, id)| {
            let header = self.saved_header(&id)?;
            Some((id, header, modified))
        })
    }

    /// The conversation that this project had last.
    pub fn last(&self) -> Option<ConversationId> {
        Some(self.list().find(|summary| !summary.is_from_go_og())?.id)
    }

    /// Fails unless this og can open the conversation here.
    fn check(&self, id: &ConversationId) -> Result<Option<Header>> {
        let path = self.path(id);
        ensure!(
            !id.as_str().contains(['/', '\\']) && path.is_file(),
            "there is no conversation {id}. `og sessions` lists this project's."
        );
        let Some(header) = self.saved_header(id) else { return Ok(None) };
        ensure!(
            header.version <= VERSION,
            "conversation {id} was saved by a newer og. Upgrade og to open it."
        );
        ensure!(
            self.owns(&header) || self.may_adopt(&header),
            "conversation {id} belongs to {}. Resume it there.",
            header.project
        );
        Ok(Some(header))
    }

    /// The Go og's conversations name no project, and so belong to each.
    fn owns(&self, header: &Header) -> bool {
        header.version == 0 || header.project == self.project
    }

    /// Whether the conversation's folder is gone, or has become a link to this project.
    fn may_adopt(&self, header: &Header) -> bool {
        match dunce::canonicalize(&header.project) {
            Ok(real) => real == Path::new(&self.project),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// With the folder that the conversation has now.
    fn saved_header(&self, id: &ConversationId) -> Option<Header> {
        let mut header = log::header(&self.path(id))?;
        if let Ok(bytes) = fs::read(self.moved_file(id))
            && let Ok(Moved { project, .. }) = serde_json::from_slice(&bytes)
        {
            header.project = project;
        }
        Some(header)
    }

    fn moved_file(&self, id: &ConversationId) -> PathBuf {
        self.folder.join(format!("{id}.moved"))
    }

    fn header(&self, title: String) -> Header {
        Header { version: VERSION, project: self.project.clone(), created: now(), title, parent: None }
    }

    fn path(&self, id: &ConversationId) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }
}

pub(super) fn now() -> String {
    timestamp(SystemTime::now())
}

fn timestamp(time: SystemTime) -> String {
    jiff::Timestamp::try_from(time).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// The time tells two forks of one conversation apart.
fn fork_title(title: &str) -> String {
    let words = title
        .strip_prefix("Fork: ")
        .map_or(title, |words| words.rsplit_once(" (").map_or(words, |(words, _)| words));
    format!("Fork: {} ({})", text::one_line(words, 80), jiff::ZonedDateTime::now().strftime("%H:%M:%S"))
}
