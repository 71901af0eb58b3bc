//! What an undo or a redo made of each file, and how the user and the model hear of it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::jobs::Link;
use super::write::{Source, Writer};
use crate::conversation::Conversation;
use crate::protocol::{Event, NoticeKind, TurnId};
use crate::review::FileEdit;
use crate::workspace::{PASSING_NAME, RelPath};

const MAX_SHOWN_ERRORS: usize = 10;

#[derive(Default)]
pub(super) struct Outcome {
    changed: BTreeSet<RelPath>,
    /// Folders and attributes, which are named only if nothing else changed.
    changed_unlisted: BTreeSet<RelPath>,
    conflicts: BTreeSet<RelPath>,
    pub errors: BTreeMap<RelPath, anyhow::Error>,
    /// The moves to a passing name that no second move has yet finished, by that name.
    pub half_moves: BTreeMap<RelPath, FileEdit>,
}

impl Outcome {
    /// Gives whether the file now shows all of the edit. One file's error does not stop the others.
    pub async fn write(
        &mut self,
        link: &Link,
        writer: &Writer,
        turn: TurnId,
        source: Source,
    ) -> Result<bool> {
        let (Source::Undo(edit) | Source::Redo(edit)) = &source else { return Ok(false) };
        let path = edit.destination().clone();
        // What is at that name may not be the file that the edit is for.
        if self.errors.contains_key(edit.path()) {
            return Ok(false);
        }
        let is_listed = !edit.is_unlisted();
        let left = if *edit.path() == path { None } else { Some(edit.path().clone()) };
        let half_move =
            Some(edit.clone()).filter(|_| left.is_some() && path.as_str().starts_with(PASSING_NAME));
        link.pull(writer.conversation(), vec![edit.path().clone()]).await?;
        match writer.write(turn, source, false).await {
            Ok(written) if written.has_conflicts => self.conflicts.extend(left.into_iter().chain([path])),
            Ok(written) => {
                if written.has_changed {
                    // A name that a move has only passed through is not worth a word.
                    if let Some(left) = &left {
                        self.changed.remove(left);
                        self.half_moves.remove(left);
                    }
                    self.half_moves.extend(half_move.map(|edit| (path.clone(), edit)));
                    if is_listed { &mut self.changed } else { &mut self.changed_unlisted }.insert(path);
                }
                return Ok(true);
            }
            Err(error) => _ = self.errors.insert(path, error),
        }
        Ok(false)
    }

    /// Gives each file that could not reach its name the one that it had.
    pub async fn reverse_half_moves(
        &mut self,
        link: &Link,
        writer: &Writer,
        turn: TurnId,
        source: fn(FileEdit) -> Source,
    ) -> Result<()> {
        for (passing, edit) in std::mem::take(&mut self.half_moves) {
            if self.write(link, writer, turn, source(edit.invert())).await? {
                self.changed.remove(edit.path());
                if self.conflicts.remove(&passing) {
                    self.conflicts.insert(edit.path().clone());
                }
            }
        }
        Ok(())
    }

    fn named(&self) -> &BTreeSet<RelPath> {
        if self.changed.is_empty() { &self.changed_unlisted } else { &self.changed }
    }

    pub fn is_whole(&self) -> bool {
        self.conflicts.is_empty() && self.errors.is_empty()
    }

    pub fn touched(&self) -> BTreeSet<RelPath> {
        &self.changed | &self.conflicts
    }

    pub fn announce_undo(&self, conversation: &mut Conversation, uncovered: &BTreeSet<RelPath>) {
        if self.named().is_empty() && self.is_whole() && uncovered.is_empty() {
            conversation
                .notify(NoticeKind::Review, "That turn's changes were gone already, so no file changed.");
            conversation.tell_model("The user undid your last changes.");
        }
        if !self.named().is_empty() {
            let paths = RelPath::list(self.named());
            conversation.notify(NoticeKind::Review, format!("Undid the changes to {paths}."));
            conversation.tell_model(format!("The user undid your last changes to {paths}."));
        }
        self.announce_failures(conversation, "undid your last changes to");
        if !uncovered.is_empty() {
            warn_of_uncovered(conversation, uncovered);
            conversation
                .tell_model(format!("The user's undo left these as they are: {}.", RelPath::list(uncovered)));
        }
    }

    /// The model's history has moved with the files, so it hears only of those that did not move.
    pub fn announce_rewind(&self, conversation: &mut Conversation, did: &str, uncovered: &BTreeSet<RelPath>) {
        if !self.named().is_empty() {
            conversation
                .notify(NoticeKind::Review, format!("{did} the changes to {}.", RelPath::list(self.named())));
        }
        self.warn_of_failures(conversation);
        if !uncovered.is_empty() {
            warn_of_uncovered(conversation, uncovered);
        }
        conversation.tell_of_kept_changes(&Vec::from_iter(&self.conflicts | uncovered));
    }

    pub fn announce_redo(&self, conversation: &mut Conversation) {
        if self.named().is_empty() && self.is_whole() {
            conversation.notify(NoticeKind::Review, "Those changes were back already, so no file changed.");
        }
        if !self.named().is_empty() {
            let paths = RelPath::list(self.named());
            conversation.notify(NoticeKind::Review, format!("Redid the changes to {paths}."));
            conversation.tell_model(format!("The user brought back your undone changes to {paths}."));
        }
        self.announce_failures(conversation, "brought back your undone changes to");
        if !self.conflicts.is_empty() {
            conversation.notify(NoticeKind::Info, "og still has what it could not bring back. Move those files aside or change them back, then redo again.");
        }
    }

    fn announce_failures(&self, conversation: &mut Conversation, did: &str) {
        self.warn_of_failures(conversation);
        if !self.conflicts.is_empty() {
            let paths = RelPath::list(&self.conflicts);
            conversation.tell_model(format!(
                "The user {did} {paths}, except on lines changed since. Read before you edit."
            ));
        }
    }

    fn warn_of_failures(&self, conversation: &mut Conversation) {
        if !self.conflicts.is_empty() {
            let paths = RelPath::list(&self.conflicts);
            let warning =
                format!("In conflict: lines of {paths} have changed since, and were left as they are.");
            conversation.notify(NoticeKind::Warning, warning);
        }
        for error in self.errors.values().take(MAX_SHOWN_ERRORS) {
            conversation.emit(Event::notice(NoticeKind::Error, format!("{error:#}")));
        }
    }
}

fn warn_of_uncovered(conversation: &mut Conversation, uncovered: &BTreeSet<RelPath>) {
    let paths = RelPath::list(uncovered);
    let warning = format!(
        "Not undone: {paths}. og does not have all of what was there before the command, so these were left as they are. Restore them by hand."
    );
    conversation.notify(NoticeKind::Warning, warning);
}
