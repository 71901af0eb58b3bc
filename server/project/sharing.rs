//! A project with several clients: an editor, and the terminals that attach to it.

use anyhow::{Result, anyhow};

use super::link::respond;
use super::socket::Owner;
use super::{Project, Responder, socket};
use crate::protocol::{ClientId, ConversationId, Event, NoticeKind, Reply};

impl Project {
    pub(super) fn listen(&mut self, editor: ClientId) -> Result<()> {
        self.clients.host = Some(editor);
        self.listener = Some(socket::listen(self.link.clone(), Owner::Editor)?);
        Ok(())
    }

    pub(super) fn listen_for_claims(&mut self) -> Result<()> {
        self.listener = Some(socket::listen(self.link.clone(), Owner::Terminal)?);
        Ok(())
    }

    /// A terminal has gone. Its conversations go on, since the editor shows them too.
    #[cfg(unix)]
    pub(super) fn detach(&mut self, client: ClientId) {
        self.clients.detach(client);
        for open in self.conversations.values_mut() {
            open.audience.detach(client);
        }
    }

    pub(super) fn release(&mut self, id: &ConversationId, responder: Responder) {
        // A terminal follows its conversation to the editor, which would cut short all that it is doing.
        let mut statuses = self.conversations.values().map(|open| open.status());
        if self.clients.host.is_none() && statuses.any(|status| status.is_running || status.has_jobs) {
            return respond(responder, Err(anyhow!("the terminal is busy.")));
        }
        let Some(open) = self.conversations.get_mut(id) else { return respond(responder, Ok(Reply::Done)) };
        open.interrupt();
        let closed = open.audience.claim();
        tokio::spawn(async move {
            closed.await;
            respond(responder, Ok(Reply::Done));
        });
        let notice = "Another window has taken up this conversation, so it is closed here.";
        open.conversation.emit(Event::notice(NoticeKind::Warning, notice));
    }
}
