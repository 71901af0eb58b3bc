//! The client's buffers. ACP tells of none unasked, so og asks for a file whenever it is about to
//! use it, and holds a copy only while it is unsaved. A saved file is written on disk, since a write
//! through a client also formats it, and in some drops typing that they did not report.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use agent_client_protocol::JsonRpcRequest;
use agent_client_protocol::v1::schema as acp;
use anyhow::{Context, Result};
use futures_util::future::{BoxFuture, join_all};
use ropey::Rope;

use super::Client;
use crate::sync::Lock;
use crate::text::{self, endings};
use crate::workspace::{
    Buffers, Disk, Editor, EditorRequest, RelPath, Snapshot, Splice, Stamp, Standing, real_path,
};

/// After this, a request counts as refused.
const ANSWER_LIMIT: Duration = Duration::from_secs(15);
/// For so long after a file changes, a client that gives other text may only be slow to reload it.
const RELOAD_LIMIT: Duration = Duration::from_millis(1500);
const RELOAD_POLL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct ClientBuffers(Arc<Shared>);

struct Shared {
    client: Client,
    can: acp::FileSystemCapabilities,
    session: OnceLock<acp::SessionId>,
    buffers: Buffers,
    disk: Disk,
    /// As the client spells it, and as it really is.
    roots: (PathBuf, PathBuf),
    /// The fingerprint and the stamp of each file when the client and the disk last agreed on it.
    agreed: Lock<HashMap<PathBuf, (u64, Stamp)>>,
}

impl ClientBuffers {
    pub fn new(
        client: Client,
        can: acp::FileSystemCapabilities,
        buffers: Buffers,
        root: &Path,
    ) -> Result<Self> {
        let disk = Disk::open(root).with_context(|| format!("cannot open the project {}", root.display()))?;
        let roots = (root.to_owned(), real_path(root));
        Ok(Self(Arc::new(Shared {
            client,
            can,
            session: OnceLock::new(),
            buffers,
            disk,
            roots,
            agreed: Lock::default(),
        })))
    }

    pub fn join(&self, session: &str) {
        self.0.session.get_or_init(|| session.to_owned().into());
    }
}

impl Shared {
    async fn ask<R: JsonRpcRequest>(
        &self,
        path: &Path,
        request: impl FnOnce(acp::SessionId, PathBuf) -> R,
    ) -> Option<R::Response> {
        let spelled = self.roots.0.join(path.strip_prefix(&self.roots.1).ok()?);
        let answer = self.client.send_request(request(self.session.get()?.clone(), spelled)).block_task();
        tokio::time::timeout(ANSWER_LIMIT, answer).await.ok()?.ok()
    }

    async fn pull(&self, path: &Path) {
        match (self.unsaved_text(path).await, self.buffers.get_with_standing(path)) {
            (None, _) => self.buffers.close(path),
            (Some(text), Some((old, standing))) if standing != Standing::Stale => {
                if old.rope != text {
                    self.buffers.change(path, old.version.wrapping_add(1), |rope| *rope = Rope::from(text));
                }
            }
            (Some(text), known) => {
                let version = known.map_or(0, |(old, _)| old.version.wrapping_add(1));
                self.buffers.open(path, Snapshot { rope: Rope::from(text), version });
            }
        }
    }

    async fn unsaved_text(&self, path: &Path) -> Option<String> {
        let stamp = Stamp::at(path)?;
        let (saved, _) = self.disk.read(&RelPath::within(&self.roots.1, path)?).ok()??;
        loop {
            let given = self.ask(path, acp::ReadTextFileRequest::new).await?.content;
            let given = text::without_bom(&given);
            let fingerprint = endings::fingerprint(given);
            if endings::same_lines(given, &saved) {
                self.agreed.lock().insert(path.to_owned(), (fingerprint, stamp));
                return None;
            }
            if stamp.age().is_none_or(|age| age > RELOAD_LIMIT) {
                // Some clients never notice a change on disk, and give what they had before.
                let before = self.agreed.lock().get(path).map_or(endings::fingerprint(""), |(last, _)| *last);
                return (fingerprint != before).then(|| given.to_owned());
            }
            tokio::time::sleep(RELOAD_POLL).await;
        }
    }

    /// Unless og sees the client take up a change, the user's undo of it would pass for a slow reload.
    fn changed_since_agreed(&self) -> Vec<PathBuf> {
        let agreed = self.agreed.lock();
        let changed = agreed.iter().filter(|(path, (_, stamp))| Stamp::at(path) != Some(*stamp));
        changed.map(|(path, _)| path.clone()).collect()
    }
}

impl Editor for ClientBuffers {
    fn has_plugin(&self) -> bool {
        false
    }

    fn moves_files(&self) -> bool {
        false
    }

    fn pull(&self, wanted: Vec<PathBuf>) -> BoxFuture<'static, ()> {
        let shared = Arc::clone(&self.0);
        Box::pin(async move {
            if shared.can.read_text_file {
                let all: BTreeSet<_> = shared
                    .buffers
                    .paths()
                    .into_iter()
                    .chain(wanted)
                    .chain(shared.changed_since_agreed())
                    .collect();
                join_all(all.iter().map(|path| shared.pull(path))).await;
            }
        })
    }

    fn request(&self, request: EditorRequest) -> BoxFuture<'static, bool> {
        let shared = Arc::clone(&self.0);
        Box::pin(async move {
            let (EditorRequest::Edit { path, text, version, splices }, true) =
                (request, shared.can.write_text_file)
            else {
                return false;
            };
            // A write replaces the whole file, so it must not go out over a newer keystroke.
            shared.pull(&path).await;
            if shared.buffers.get(&path).map(|now| now.version) != version {
                return false;
            }
            let after = Splice::apply_all(&text.to_string(), &splices);
            let written = shared
                .ask(&path, |session, path| acp::WriteTextFileRequest::new(session, path, after.clone()))
                .await
                .is_some();
            if written {
                shared.agreed.lock().remove(&path);
                shared
                    .buffers
                    .change(&path, version.unwrap_or(0).wrapping_add(1), |rope| *rope = Rope::from(after));
            }
            written
        })
    }
}
