//! Takes back a turn's changes, by landing their reverse as if it had been proposed.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Agent;
use crate::event::NoticeKind;
use crate::review::{self, FileChange, FileProposal, Hunk, Place, Removal, Reverted};
use crate::session::Record;
use crate::workspace::{EditorRequest, RelPath};

impl Agent {
    pub(super) fn undo(self: &Arc<Self>) -> Result<()> {
        ensure!(!self.is_busy(), "a turn is running. Cancel it, then undo.");
        let agent = Arc::clone(self);
        tokio::spawn(async move { agent.report(agent.undo_last_turn().await.map(drop)) });
        Ok(())
    }

    /// Gives whether all of it was taken back, with no conflict.
    pub async fn undo_last_turn(&self) -> Result<bool> {
        let _proposing = self.proposing.lock().await;
        let batch = self.state.lock().session.state().ledger.last_standing().cloned();
        let batch = batch
            .context("there is nothing to undo in this conversation. For an earlier one, resume it first.")?;
        let mut were_unsaved: BTreeSet<_> = self.workspace.unsaved().map(|(path, _)| path).collect();
        let (mut restored, mut conflicts) = (BTreeSet::new(), BTreeSet::new());
        for change in batch.changes.iter().rev() {
            if batch.uncovered.contains(&change.path) && change.after.is_some() {
                continue;
            }
            if change.to.as_ref().is_some_and(|to| were_unsaved.contains(to)) {
                were_unsaved.insert(change.path.clone());
            }
            // After an error the batch stands, and a second undo finds the earlier files done.
            match self.revert(change).await? {
                Reverted::Wholly => _ = restored.insert(&change.path),
                Reverted::InConflict => _ = conflicts.insert(&change.path),
                Reverted::Already => {}
            }
        }
        self.record(Record::Undone { turn: batch.turn })?;
        if restored.is_empty() && conflicts.is_empty() && batch.uncovered.is_empty() {
            self.notify(NoticeKind::Review, "That turn's changes were gone already, so no file changed.");
            self.tell_model("The user undid your last changes.".to_owned())?;
        }
        if !restored.is_empty() {
            let restored = RelPath::list(restored);
            self.notify(NoticeKind::Review, format!("Undid the changes to {restored}."));
            self.tell_model(format!("The user undid your last changes to {restored}."))?;
        }
        if !conflicts.is_empty() {
            let conflicts = RelPath::list(conflicts.iter().copied());
            self.notify(
                NoticeKind::Warning,
                format!("In conflict: lines of {conflicts} have changed since, and were left as they are."),
            );
            self.tell_model(format!("The user undid your last changes to {conflicts}, except on lines changed since. Read before you edit."))?;
        }
        if !batch.uncovered.is_empty() {
            let left = RelPath::list(&batch.uncovered);
            self.notify(
                NoticeKind::Warning,
                format!("Not undone: {left}. A command changed files that are ignored or too large to back up, so these were left as they are. Restore them by hand."),
            );
            self.tell_model(format!("The user's undo left these as they are: {left}."))?;
        }
        self.save_undone(&were_unsaved).await;
        self.refresh().await?;
        Ok(conflicts.is_empty() && batch.uncovered.is_empty())
    }

    /// A change that had been saved is not undone until the disk is, too.
    async fn save_undone(&self, were_unsaved: &BTreeSet<RelPath>) {
        let workspace = &self.workspace;
        let mut owed = workspace.buffers.owed_saves(workspace.root());
        owed.retain(|file| workspace.relative(&file.path).is_some_and(|path| !were_unsaved.contains(&path)));
        match workspace.plugin() {
            _ if owed.is_empty() => {}
            Some(editor) => drop(editor.request(EditorRequest::Save(owed)).await),
            None => self.notify(NoticeKind::Info, "Save (:wa) to undo them on disk too."),
        }
    }

    async fn revert(&self, change: &FileChange) -> Result<Reverted> {
        let (workspace, disk) = (&self.workspace, &self.workspace.disk);
        workspace.pull([&change.path]).await;
        // A command may have put a folder where the file was.
        if disk.is_folder(&change.path) && !disk.remove_hollow(&change.path) {
            return Ok(Reverted::InConflict);
        }
        if let Some(raw) = &change.raw {
            return raw.revert(workspace, &change.path, change.traits);
        }
        let (path, reverse) = reverse(change);
        let current = workspace.current(path).unwrap_or_default();
        let mut places = reverse.places(current.text.as_deref());
        places.extend(reverse.removal_place(path, &current, workspace));
        let has_changed = if reverse.removal.is_some() {
            review::land_removal(workspace, path, &reverse).await?.is_some()
        } else {
            review::land_hunks(workspace, path, &reverse, &reverse.ids().collect::<Vec<_>>()).await?.is_some()
        };
        Ok(match has_changed {
            _ if places.iter().any(|place| matches!(place, Place::Conflict(_))) => Reverted::InConflict,
            true => Reverted::Wholly,
            false => Reverted::Already,
        })
    }
}

fn reverse(change: &FileChange) -> (&RelPath, FileProposal) {
    let mut file =
        FileProposal { base: change.after.clone(), traits: change.traits, ..FileProposal::default() };
    match (&change.before, &change.after) {
        (None, _) => {
            file.removal = Some(Removal { id: 0, to: change.to.as_ref().map(|_| change.path.clone()) })
        }
        (Some(before), None) => file.hunks.push(Hunk { id: 0, lines: 0..0, text: before.to_string() }),
        (Some(before), Some(after)) => {
            file.hunks.extend((0..).zip(review::cut(after, before)).map(|(id, (lines, text))| Hunk {
                id,
                lines,
                text,
            }));
        }
    }
    (change.to.as_ref().unwrap_or(&change.path), file)
}
