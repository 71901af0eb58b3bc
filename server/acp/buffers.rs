//! The client's buffers. ACP tells of none unasked, so og asks for a file whenever it is about to
//! use it, and counts it as open only while it is unsaved. A saved file is written on disk, since a
//! write through a client also formats it, and in some drops typing that they did not report.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema as acp;
use anyhow::{Context, Result};
use futures_util::future::join_all;
use ropey::Rope;

use super::Client;
use crate::project::ProjectHandle;
use crate::protocol::{ConversationId, DocumentChange, EditorAnswer, EditorRequest, Request};
use crate::sync::Lock;
use crate::text::endings::{self, Fingerprint};
use crate::text::{self, Splice};
use crate::workspace::{Disk, FileStamp, RelPath};

/// After this, a request counts as unanswered.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);
/// For so long after a file changes, a client that gives other text may only be slow to reload it.
const RELOAD_LIMIT: Duration = Duration::from_millis(1500);
const RELOAD_POLL: Duration = Duration::from_millis(50);

pub struct ClientBuffers {
    client: Client,
    can: acp::FileSystemCapabilities,
    project: ProjectHandle,
    disk: Disk,
    /// The project's root as the client spells it.
    spelled_root: PathBuf,
    known: Lock<Known>,
}

#[derive(Default)]
struct Known {
    /// The unsaved files, as the project has been told of them.
    unsaved: HashMap<RelPath, Unsaved>,
    last_version: i32,
    /// Each file when the client and the disk last agreed on it.
    agreed: HashMap<RelPath, Agreed>,
}

struct Unsaved {
    text: String,
    version: i32,
}

struct Agreed {
    text: Fingerprint,
    stamp: FileStamp,
}

impl ClientBuffers {
    pub fn new(
        client: Client,
        can: acp::FileSystemCapabilities,
        project: ProjectHandle,
        root: &Path,
    ) -> Result<Self> {
        let disk = Disk::open(root).with_context(|| format!("cannot open the project {}", root.display()))?;
        Ok(Self { client, can, project, disk, spelled_root: root.to_owned(), known: Lock::default() })
    }

    pub async fn answer(&self, session: &ConversationId, request: EditorRequest) -> EditorAnswer {
        match request {
            EditorRequest::Pull(wanted) => {
                let paths: BTreeSet<_> = wanted.into_iter().chain(self.worth_pulling()).collect();
                join_all(paths.iter().map(|path| self.pull(session, path))).await;
                EditorAnswer::Done
            }
            EditorRequest::Edit { path, text, version, splices } if self.can.write_text_file => {
                // A write replaces the whole file, so it must not go out over a newer keystroke.
                self.pull(session, &path).await;
                if self.known.lock().unsaved.get(&path).map(|unsaved| unsaved.version) != version {
                    return EditorAnswer::Refused;
                }
                self.write(session, &path, Splice::apply_all(&text.to_string(), &splices)).await
            }
            _ => EditorAnswer::Refused,
        }
    }

    /// The unsaved files, and those that changed on disk. Unless og sees the client take up such a
    /// change, the user's undo of it would pass for a slow reload.
    fn worth_pulling(&self) -> Vec<RelPath> {
        let known = self.known.lock();
        let changed = known.agreed.iter().filter(|(path, agreed)| self.stamp(path) != Some(agreed.stamp));
        known.unsaved.keys().chain(changed.map(|(path, _)| path)).cloned().collect()
    }

    async fn pull(&self, session: &ConversationId, path: &RelPath) {
        let text = self.unsaved_text(session, path).await;
        self.report(path, text);
    }

    async fn write(&self, session: &ConversationId, path: &RelPath, text: String) -> EditorAnswer {
        let request = |session, path| acp::WriteTextFileRequest::new(session, path, text.clone());
        if let Err(answer) = self.ask(session, path, request).await {
            return answer;
        }
        self.known.lock().agreed.remove(path);
        self.report(path, Some(text));
        EditorAnswer::Done
    }

    /// Tells the project of a file's unsaved text, or that it has none.
    fn report(&self, path: &RelPath, text: Option<String>) {
        let mut known = self.known.lock();
        if known.unsaved.get(path).map(|unsaved| &unsaved.text) == text.as_ref() {
            return;
        }
        known.last_version = known.last_version.wrapping_add(1);
        let version = known.last_version;
        let change = match (known.unsaved.remove(path), &text) {
            (_, None) => DocumentChange::Closed,
            (None, Some(text)) => DocumentChange::Opened { text: Rope::from_str(text), version },
            (Some(old), Some(text)) => DocumentChange::Edited {
                edits: vec![Splice { range: 0..old.text.len(), text: text.clone() }],
                version,
            },
        };
        known.unsaved.extend(text.map(|text| (path.clone(), Unsaved { text, version })));
        self.project.notify(Request::Document(path.clone(), change));
    }

    async fn unsaved_text(&self, session: &ConversationId, path: &RelPath) -> Option<String> {
        let stamp = self.stamp(path)?;
        let (saved, _) = self.disk.read(path).ok()??;
        loop {
            let given = self.ask(session, path, acp::ReadTextFileRequest::new).await.ok()?.content;
            let given = text::without_bom(&given);
            let fingerprint = endings::fingerprint(given);
            if endings::same_lines(given, &saved) {
                self.known.lock().agreed.insert(path.clone(), Agreed { text: fingerprint, stamp });
                return None;
            }
            if stamp.age().is_none_or(|age| age > RELOAD_LIMIT) {
                // Some clients never notice a change on disk, and give what they had before.
                let before =
                    self.known.lock().agreed.get(path).map_or(endings::fingerprint(""), |agreed| agreed.text);
                return if fingerprint == before { None } else { Some(given.to_owned()) };
            }
            tokio::time::sleep(RELOAD_POLL).await;
        }
    }

    async fn ask<R: JsonRpcRequest>(
        &self,
        session: &ConversationId,
        path: &RelPath,
        request: impl FnOnce(acp::SessionId, PathBuf) -> R,
    ) -> Result<R::Response, EditorAnswer> {
        let request = request(session.to_string().into(), self.spelled_root.join(path.as_str()));
        match tokio::time::timeout(ANSWER_LIMIT, self.client.send_request(request).block_task()).await {
            Ok(answer) => answer.map_err(|_| EditorAnswer::Refused),
            Err(_) => Err(EditorAnswer::Silent),
        }
    }

    fn stamp(&self, path: &RelPath) -> Option<FileStamp> {
        FileStamp::at(&self.project.root().join(path.as_str()))
    }
}
