//! The front ends that are attached to a project, and the requests that they have yet to answer.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::{mpsc, oneshot};

use super::link::respond;
use crate::protocol::{
    ClientId, ConversationId, EditorAnswer, EditorCapabilities, EditorRequest, EditorRequestId, Update,
};

#[derive(Default)]
pub(super) struct Clients {
    attached: BTreeMap<ClientId, Client>,
    last_id: ClientId,
    /// The editor that serves the project to terminals. It hears of every conversation.
    pub host: Option<ClientId>,
    unanswered: HashMap<EditorRequestId, (ClientId, oneshot::Sender<EditorAnswer>)>,
    last_request: EditorRequestId,
}

struct Client {
    capabilities: EditorCapabilities,
    updates: mpsc::UnboundedSender<Update>,
}

impl Clients {
    pub fn attach(
        &mut self,
        capabilities: EditorCapabilities,
        updates: mpsc::UnboundedSender<Update>,
    ) -> ClientId {
        let id = self.last_id.advance();
        self.attached.insert(id, Client { capabilities, updates });
        id
    }

    #[cfg(unix)]
    pub fn detach(&mut self, id: ClientId) {
        self.attached.remove(&id);
        self.unanswered.retain(|_, (client, _)| *client != id);
    }

    pub fn capabilities(&self, id: ClientId) -> EditorCapabilities {
        self.attached.get(&id).map(|client| client.capabilities).unwrap_or_default()
    }

    /// The first client that can do what `is_able` asks for.
    pub fn find(&self, is_able: impl Fn(&EditorCapabilities) -> bool) -> Option<ClientId> {
        let (id, _) = self.attached.iter().find(|(_, client)| is_able(&client.capabilities))?;
        Some(*id)
    }

    /// Gives false if the client has gone.
    pub fn send(&self, id: ClientId, update: Update) -> bool {
        self.attached.get(&id).is_some_and(|client| client.updates.send(update).is_ok())
    }

    /// Sends at once, whether or not the answer is awaited.
    pub fn ask(
        &mut self,
        client: ClientId,
        conversation: ConversationId,
        request: EditorRequest,
    ) -> oneshot::Receiver<EditorAnswer> {
        let id = self.last_request.advance();
        let (sender, answer) = oneshot::channel();
        if self.send(client, Update::Editor { id, conversation, request }) {
            self.unanswered.insert(id, (client, sender));
        } else {
            respond(sender, EditorAnswer::Refused);
        }
        answer
    }

    pub fn answer(&mut self, id: EditorRequestId, answer: EditorAnswer) {
        if let Some((_, sender)) = self.unanswered.remove(&id) {
            respond(sender, answer);
        }
    }
}
