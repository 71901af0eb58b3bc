//! A project with several clients: an editor, and the terminals that attach to it.

use anyhow::Result;

use super::jobs::respond;
use super::{Project, Responder, socket};
use crate::protocol::{ClientId, ConversationId, Event, NoticeKind, Reply};

impl Project {
    pub(super) fn listen(&mut self, editor: ClientId) -> Result<()> {
        self.clients.host = Some(editor);
        self.listener = Some(socket::listen(self.link.clone())?);
        Ok(())
    }

    /// A terminal has gone. Its conversations go on, since the editor shows them too.
    #[cfg(unix)]
    pub(super) fn detach(&mut self, client: ClientId) {
        self.clients.detach(client);
        for open in self.conversations.values_mut() {
            open.clients.remove(&client);
        }
    }

    pub(super) fn release(&mut self, id: &ConversationId, responder: Responder) {
        let Some(open) = self.conversations.get_mut(id) else { return respond(responder, Ok(Reply::Done)) };
        open.cancel();
        open.is_left = true;
        open.claims.push(responder);
        let notice = "Another window has taken up this conversation, so it is closed here.";
        open.conversation.emit(Event::notice(NoticeKind::Warning, notice));
    }
}
