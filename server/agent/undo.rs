//! Takes back a turn's changes, by landing their reverse as if it had been proposed.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Agent;
use crate::event::NoticeKind;
use crate::review::{self, FileChange, FileProposal, Hunk, Place, Removal};
use crate::session::Record;
use crate::workspace::{EditorRequest, RelPath, Standing};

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
        let were_open = self.workspace.open_files();
        let (mut restored, mut conflicts) = (BTreeSet::new(), BTreeSet::new());
        for change in batch.changes.iter().rev() {
            // After an error the batch stands, and a second undo finds the earlier files done.
            if self.revert(change).await? { &mut restored } else { &mut conflicts }.insert(&change.path);
        }
        self.record(Record::Undone { turn: batch.turn })?;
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
        self.save_undone(&were_open).await;
        self.refresh().await?;
        Ok(conflicts.is_empty())
    }

    /// A change that had been saved is not undone until the disk is, too.
    async fn save_undone(&self, were_open: &[(RelPath, Standing)]) {
        let workspace = &self.workspace;
        let was_saved = |path: &RelPath| were_open.contains(&(path.clone(), Standing::Clean));
        let mut owed = workspace.buffers.owed_saves(workspace.root());
        owed.retain(|file| workspace.relative(&file.path).is_some_and(|path| was_saved(&path)));
        match workspace.plugin() {
            _ if owed.is_empty() => {}
            Some(editor) => drop(editor.request(EditorRequest::Save(owed)).await),
            None => self.notify(NoticeKind::Info, "Save (:wa) to undo them on disk too."),
        }
    }

    /// Gives whether all of it was taken back.
    async fn revert(&self, change: &FileChange) -> Result<bool> {
        self.workspace.pull([&change.path]).await;
        if let Some(raw) = &change.raw {
            return raw.revert(&self.workspace, &change.path, change.traits);
        }
        let (path, reverse) = reverse(change);
        let current = self.workspace.current(path).unwrap_or_default();
        let mut places = reverse.places(current.text.as_deref());
        places.extend(reverse.removal_place(path, &current, &self.workspace));
        if reverse.removal.is_some() {
            review::land_removal(&self.workspace, path, &reverse).await?;
        } else {
            review::land_hunks(&self.workspace, path, &reverse, &reverse.ids().collect::<Vec<_>>()).await?;
        }
        Ok(!places.iter().any(|place| matches!(place, Place::Conflict(_))))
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
