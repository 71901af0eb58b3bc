//! The folder of saved conversations, as one project sees it. Reading it blocks, so only jobs do.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::log::{self, Loaded, Log};
use super::record::{Header, VERSION};
use super::state::State;
use crate::blobs::BlobStore;
use crate::protocol::{ConversationId, ConversationSummary};
use crate::text;

pub struct Store {
    folder: PathBuf,
    project: String,
}

impl Store {
    pub fn new(folder: &Path, project: &Path) -> Self {
        Self { folder: folder.to_owned(), project: project.to_string_lossy().into_owned() }
    }

    pub(super) fn create(&self, id: &ConversationId) -> Log {
        Log::new(self.path(id), self.header(String::new()))
    }

    pub(super) fn resume(&self, id: &ConversationId) -> Result<(Log, Loaded)> {
        let title = self.check(id)?;
        Log::resume(self.path(id), self.header(title))
    }

    /// The state of a saved conversation, which another og may have open.
    pub fn peek(&self, id: &ConversationId) -> Result<(State, Arc<BlobStore>)> {
        self.check(id)?;
        let path = self.path(id);
        Ok((log::load(&File::open(&path)?, &path)?.state, log::blobs_of(&path)))
    }

    /// The project's conversations, the one used last first. Files are read only as needed.
    pub fn list(&self) -> impl Iterator<Item = ConversationSummary> {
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
            let Header { version, project, created, title, .. } = log::header(&self.path(&id))?;
            if version > 0 && project != self.project {
                return None;
            }
            Some(ConversationSummary { id, title, created, updated: timestamp(modified) })
        })
    }

    /// The conversation that this project had last.
    pub fn last(&self) -> Option<ConversationId> {
        Some(self.list().find(|summary| !summary.is_from_go_og())?.id)
    }

    /// Fails unless this og can open the conversation here. Gives its title.
    fn check(&self, id: &ConversationId) -> Result<String> {
        let path = self.path(id);
        ensure!(
            !id.as_str().contains(['/', '\\']) && path.is_file(),
            "there is no conversation {id}. `og sessions` lists this project's."
        );
        let Some(header) = log::header(&path) else { return Ok(String::new()) };
        ensure!(
            header.version <= VERSION,
            "conversation {id} was saved by a newer og. Upgrade og to open it."
        );
        ensure!(
            header.version == 0 || header.project == self.project,
            "conversation {id} belongs to {}. Resume it there.",
            header.project
        );
        Ok(text::one_line(&header.title, 100))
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
