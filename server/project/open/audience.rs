//! Who has a conversation open, and what they have yet to hear.

use std::collections::BTreeMap;

use tokio::sync::oneshot;

use crate::protocol::{ClientId, Settings};

#[derive(Default)]
pub struct Audience {
    clients: BTreeMap<ClientId, Member>,
    /// Its last client has let go of it, so it is closed once nothing needs it.
    is_left: bool,
    /// Other windows wait for these to be dropped.
    claims: Vec<oneshot::Sender<()>>,
    /// The user has not been told that the running turn needs them, or has ended.
    owes_notification: bool,
    /// Something has happened since the last `idle` event.
    owes_idle: bool,
}

struct Member {
    /// For the turns that it starts.
    settings: Settings,
    is_showing: bool,
}

impl Audience {
    pub fn join(&mut self, client: ClientId, settings: Settings) {
        self.clients.insert(client, Member { settings, is_showing: true });
        self.is_left = false;
    }

    /// Gives whether it was the last.
    pub fn leave(&mut self, client: ClientId) -> bool {
        self.detach(client);
        self.is_left |= self.clients.is_empty();
        self.clients.is_empty()
    }

    /// The client has gone, and the editor goes on with its work.
    pub fn detach(&mut self, client: ClientId) {
        self.clients.remove(&client);
    }

    /// Another window wants the conversation. The future ends once it is closed here.
    pub fn claim(&mut self) -> impl Future<Output = ()> + use<> {
        let (claim, closed) = oneshot::channel();
        self.is_left = true;
        self.claims.push(claim);
        async { closed.await.unwrap_or_default() }
    }

    pub fn set_showing(&mut self, client: ClientId, is_showing: bool) {
        if let Some(member) = self.clients.get_mut(&client) {
            member.is_showing = is_showing;
        }
    }

    pub fn is_shown(&self) -> bool {
        self.clients.values().any(|member| member.is_showing)
    }

    pub fn is_left(&self) -> bool {
        self.is_left
    }

    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.clients.keys().copied()
    }

    pub fn settings(&mut self, client: ClientId) -> Option<&mut Settings> {
        Some(&mut self.clients.get_mut(&client)?.settings)
    }

    pub fn owe_idle(&mut self) {
        self.owes_idle = true;
    }

    pub fn take_owed_idle(&mut self) -> bool {
        std::mem::take(&mut self.owes_idle)
    }

    pub fn owes_notification(&self) -> bool {
        self.owes_notification
    }

    pub fn set_owes_notification(&mut self, is_owed: bool) {
        self.owes_notification = is_owed;
    }
}
