//! One project for all the sessions in a folder, and the way of its updates to each session.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::v1::schema as acp;
use anyhow::Result;
use tokio::sync::mpsc;

use super::Client;
use super::buffers::ClientBuffers;
use crate::config::Overrides;
use crate::project::{ProjectHandle, Updates};
use crate::protocol::{ConversationId, EditorCapabilities, Request, Update};
use crate::sync::Lock;

pub struct AcpProject {
    pub handle: ProjectHandle,
    buffers: ClientBuffers,
    routes: Lock<HashMap<ConversationId, Route>>,
}

/// Updates can come before their session is there to take them, and wait here.
struct Route {
    sender: mpsc::UnboundedSender<Update>,
    receiver: Option<Updates>,
}

impl AcpProject {
    /// `root` is as the client spells it.
    pub fn start(
        root: &Path,
        overrides: &Overrides,
        client: Client,
        can: acp::FileSystemCapabilities,
    ) -> Result<Arc<Self>> {
        let capabilities =
            EditorCapabilities { needs_pull: can.read_text_file, ..EditorCapabilities::default() };
        let (handle, updates) = ProjectHandle::start(root, overrides, capabilities)?;
        let buffers = ClientBuffers::new(client, can, handle.clone(), root)?;
        let project = Arc::new(Self { handle, buffers, routes: Lock::default() });
        tokio::spawn(Arc::clone(&project).route(updates));
        Ok(project)
    }

    /// A session that was closed and is loaded again gets a new channel.
    pub fn take_updates(&self, id: &ConversationId) -> Updates {
        let mut routes = self.routes.lock();
        if let Some(receiver) = routes.get_mut(id).and_then(|route| route.receiver.take()) {
            return receiver;
        }
        let (sender, receiver) = mpsc::unbounded_channel();
        routes.insert(id.clone(), Route { sender, receiver: None });
        receiver
    }

    async fn route(self: Arc<Self>, mut updates: Updates) {
        while let Some(update) = updates.recv().await {
            let id = match update {
                Update::Editor { id, conversation, request } => {
                    let project = Arc::clone(&self);
                    tokio::spawn(async move {
                        let answer = project.buffers.answer(&conversation, request).await;
                        project.handle.notify(Request::Answer(id, answer));
                    });
                    continue;
                }
                Update::Opened(_) | Update::Joined(_) | Update::Closed(_) | Update::UndoEnded { .. } => {
                    continue;
                }
                Update::Event(ref envelope) => envelope.conversation.clone(),
                Update::Paused(ref id, _) | Update::AppliedUnasked(ref id, _) => id.clone(),
            };
            let mut routes = self.routes.lock();
            let route = routes.entry(id).or_insert_with(|| {
                let (sender, receiver) = mpsc::unbounded_channel();
                Route { sender, receiver: Some(receiver) }
            });
            if route.sender.send(update).is_err() {
                log::debug!("acp: dropped an update for a session that was closed");
            }
        }
    }
}
