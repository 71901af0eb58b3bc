//! Runs the user's `notify` command when a conversation needs them.

use std::process::Stdio;

use tokio::process::Command;

use super::Project;
use crate::protocol::{ConversationId, ConversationState, NoticeKind};
use crate::text;

impl Project {
    pub(super) fn notify_if_due(&mut self, id: &ConversationId) {
        let is_owed = self.conversations.get(id).is_some_and(|open| open.audience.owes_notification());
        if !is_owed || !self.is_settled(id) || self.state_of(id) == ConversationState::Running {
            return;
        }
        let Some(open) = self.conversations.get_mut(id) else { return };
        open.audience.set_owes_notification(false);
        let Some(config) = self.services.last_config() else { return };
        let Some((program, arguments)) = config.notify.split_first() else { return };
        let news = open.status().news();
        let title = &open.conversation.state().title;
        // It starts with a word, so that no program can take it for a flag.
        let text = text::one_line(&format!("og: {news}: {title}"), 300);
        let mut command = Command::new(config.dirs.expand(program));
        config.environment.impose_on(command.as_std_mut());
        for name in config.key_variables() {
            command.env_remove(name);
        }
        command.args(arguments).arg(text).env("OG_CONVERSATION", id.as_str()).current_dir(&config.root);
        if let Err(error) = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            open.conversation
                .emit_once(NoticeKind::Warning, format!("`notify` cannot run {program}: {error}."));
        }
    }
}
