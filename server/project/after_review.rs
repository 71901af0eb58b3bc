//! Makes the disk hold what the checks tested: saves accepted edits, and offers the draft's installs for real.

use anyhow::{Result, ensure};

use super::Project;
use super::link::Link;
use crate::agent::Task;
use crate::protocol::{ConversationId, Event, Interactivity, NoticeKind, NoticeRemedy, PendingSave};
use crate::text;
use crate::workspace::RelPath;

impl Project {
    /// Due once hunks have been decided or applied, and that has settled.
    pub(super) fn follow_decisions(&mut self, id: &ConversationId) {
        if !self.is_settled(id)
            || !self.conversations.get_mut(id).is_some_and(|open| std::mem::take(&mut open.has_new_decisions))
        {
            return;
        }
        if self.conversations[id].conversation.pending_saves().is_empty() {
            return self.offer_installs(id);
        }
        let (link, id) = (self.link.clone(), id.clone());
        self.spawn_for(&id.clone(), save_own_edits(link, id.clone()), move |project, unsaved| {
            let Ok(open) = project.open_conversation(&id) else { return };
            if let Some(unsaved) =
                unsaved.ok().filter(|paths| !paths.is_empty() && !open.conversation.has_offered_hunks())
            {
                let text = format!(
                    "Save {} to have the accepted edits on disk: {}.",
                    text::count(unsaved.len(), "file"),
                    RelPath::list(&unsaved)
                );
                open.conversation.emit(Event::notice_with(NoticeKind::Warning, text, NoticeRemedy::Save));
            }
            project.offer_installs(&id);
        });
    }

    fn offer_installs(&mut self, id: &ConversationId) {
        let Some(open) = self.conversations.get(id).filter(|_| self.shutdown.is_none()) else { return };
        let (conversation, state) = (&open.conversation, open.conversation.state());
        let is_busy = open.turn.is_running() || state.needs_answer() || conversation.has_offered_hunks();
        if is_busy || conversation.settings.interactivity == Interactivity::Nobody {
            return;
        }
        let commands = open.executor().take_installs(|install| {
            if install.changed.is_empty() {
                return state.ledger.changed_files().next().is_some();
            }
            let accepted = state.ledger.files_changed_from(install.turn);
            install.changed.iter().any(|path| accepted.contains(path))
        });
        if !commands.is_empty()
            && let Err(error) = self.start_turn(id, Task::Install(commands))
        {
            self.report(id, &error);
        }
    }

    /// Saves every buffer with accepted edits, and with them what the user has typed there.
    pub(super) fn save_on_request(&mut self, id: &ConversationId) -> Result<()> {
        let saves: Vec<_> = self
            .pending_saves()
            .into_iter()
            .map(|save| PendingSave { has_user_changes: false, ..save })
            .collect();
        ensure!(!saves.is_empty(), "every accepted edit is on disk.");
        ensure!(self.request_saves(id, saves), "og cannot have this editor save. Save the files there.");
        let link = self.link.clone();
        self.spawn_for(id, async move { link.wait_for_saves(|_| true).await }, |_, _| {});
        Ok(())
    }
}

/// Gives the files that are still unsaved. One with hunks left waits, since a formatter could move their lines.
async fn save_own_edits(link: Link, id: ConversationId) -> Result<Vec<RelPath>> {
    let pending = link.pending_saves().await?;
    let request = move |project: &mut Project| {
        let Ok(conversation) = project.conversation(&id) else { return (Vec::new(), Vec::new()) };
        let changed: Vec<_> = conversation.pending_saves().into_iter().map(|save| save.path).collect();
        let mut own = pending;
        own.retain(|save| {
            changed.contains(&save.path)
                && !save.has_user_changes
                && !conversation.has_offered_hunks_in(&save.path)
        });
        let is_requested = !own.is_empty() && project.request_saves(&id, own.clone());
        (changed, if is_requested { own } else { Vec::new() })
    };
    let (changed, requested) = link.call(request).await?;
    let mut unsaved = link.wait_for_saves(|save| requested.contains(save)).await?;
    unsaved.retain(|path| changed.contains(path));
    Ok(unsaved)
}
