//! Goes on in a copy of a conversation.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::conversations::load;
use super::link::respond;
use super::{Project, Responder};
use crate::conversation::Store;
use crate::protocol::{ClientId, ConversationId, Event, NoticeKind, Settings, TurnId, TurnView};

impl Project {
    pub(super) fn fork(
        &mut self,
        client: ClientId,
        id: ConversationId,
        before: Option<TurnId>,
        responder: Responder,
    ) {
        let (before, settings) = match self.prepare_fork(client, &id, before) {
            Ok(prepared) => prepared,
            Err(error) => return respond(responder, Err(error)),
        };
        let state = self.conversations[&id].conversation.state();
        let title = state.title.clone();
        let next_turn = state.next_turn();
        let changed = before.iter().flat_map(|before| state.ledger.files_changed_from(before.turn)).collect();
        let services = Arc::clone(&self.services);
        let fork_settings = settings.clone();
        let copy = move || {
            let config = services.config(&fork_settings.overrides)?;
            let store = Store::new(&config.session_dir, services.workspace.root());
            let fork_id = store.fork(&id, &title, before.as_ref().map(|before| before.turn), next_turn)?;
            let mut fork = load(&services, Some(fork_id), fork_settings)?;
            fork.notify(
                NoticeKind::Info,
                "This is a fork. The conversation that it came from stays as it is.",
            );
            fork.tell_of_kept_changes(&changed);
            if let Some(TurnView { turn, prompt }) = before {
                fork.emit(Event::Rewound { turn, prompt });
            }
            Ok(fork)
        };
        self.link.spawn_blocking(copy, move |project, fork| match fork {
            Ok(fork) => project.add(client, settings, fork, true, responder),
            Err(error) => respond(responder, Err(error)),
        });
    }

    /// A running turn is left out, since it has no end to go on from.
    fn prepare_fork(
        &mut self,
        client: ClientId,
        id: &ConversationId,
        before: Option<TurnId>,
    ) -> Result<(Option<TurnView>, Settings)> {
        let open = self.open_conversation(id)?;
        let state = open.conversation.state();
        let before = match before {
            None if !open.turn.is_answering() => None,
            turn => Some(state.turn(turn)?),
        };
        let mut settings =
            open.audience.settings(client).cloned().context("open the conversation before you fork it.")?;
        settings.overrides.model.clone_from(&open.conversation.settings.overrides.model);
        Ok((before, settings))
    }
}
