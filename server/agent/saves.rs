//! Keeps the editor and the disk in step around a command, which sees only the disk.

use std::time::Duration;

use anyhow::Result;

use super::calls::Done;
use super::turn::Turn;
use crate::event::{NoticeKind, Subject};
use crate::review::FileChange;
use crate::text::endings;
use crate::workspace::{EditorRequest, HOW_TO_RELOAD, PLUGIN_GRACE, RelPath, Standing};

/// Helix does not report every save, so the disk is watched too.
const SAVE_POLL: Duration = Duration::from_millis(200);

impl Turn {
    /// Holds the command until accepted edits are on disk. `Some` if it is not to run after all.
    pub async fn wait_for_saves(&self, command: &str) -> Option<Done> {
        let workspace = &self.agent.workspace;
        self.recall_owed_saves();
        let owed = || workspace.buffers.owed_saves(workspace.root());
        let saved = || async {
            while !owed().is_empty() {
                let _ = tokio::time::timeout(SAVE_POLL, workspace.buffers.subscribe().changed()).await;
            }
        };
        if let Some(editor) = workspace.plugin().filter(|_| !owed().is_empty()) {
            // The plugin may put a question to the user, so its answer is not waited for.
            drop(editor.request(EditorRequest::Save(owed())));
            self.cancel.run_until_cancelled(tokio::time::timeout(PLUGIN_GRACE, saved())).await;
        }
        let paths: Vec<_> =
            owed().iter().filter_map(|owed| Some(workspace.relative(&owed.path)?.to_string())).collect();
        if paths.is_empty() {
            return None;
        }
        let answered = self.agent.ask_question(Subject::Save { command: command.to_owned(), paths }, false);
        tokio::select! {
            () = saved() => self.agent.answer_question(None),
            refusal = self.cancel.run_until_cancelled(answered) => return Some(self.refused(refusal.and_then(Result::ok))),
        }
        None
    }

    /// A rename or a restart opens a buffer anew, and forgets that it holds an accepted edit.
    fn recall_owed_saves(&self) {
        let workspace = &self.agent.workspace;
        let known = workspace.buffers.owed_saves(workspace.root());
        for (path, text) in workspace.unsaved() {
            let change = self.agent.state.lock().session.state().ledger.last_change_to(&path).cloned();
            let path = workspace.absolute(&path);
            if let (Some(FileChange { before, after: Some(after), .. }), Some(text)) = (change, text)
                && endings::same_lines(&after, &text)
                && known.iter().all(|owed| owed.path != path)
            {
                workspace.buffers.owe_save(&path, before.as_deref().unwrap_or(""), &after);
            }
        }
    }

    /// What the model should know about the text that a command sees.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.agent.shown_proposal().0.files().is_empty() {
            caveats.push("Staged edits are not on disk yet, so this did not see them.".to_owned());
        }
        let unsaved: Vec<_> = self.agent.workspace.unsaved().map(|(path, _)| path).collect();
        if !unsaved.is_empty() {
            caveats.push(format!(
                "This did not see the unsaved changes in the editor to: {}.",
                RelPath::list(&unsaved)
            ));
        }
        caveats
    }

    /// After a command such as a formatter, the disk is ahead of the editor.
    pub async fn reload_stale_buffers(&self) -> Result<()> {
        let (agent, stale) = (&self.agent, || self.stale_files());
        let workspace = &agent.workspace;
        workspace.pull(&stale()).await;
        let stale: Vec<_> = stale().into_iter().filter(|path| workspace.disk.exists(path)).collect();
        if !stale.is_empty() {
            agent.notify(
                NoticeKind::Warning,
                format!("Changed on disk: {}. Reload {HOW_TO_RELOAD}.", RelPath::list(&stale)),
            );
        }
        let _proposing = agent.proposing.lock().await;
        agent.refresh().await
    }

    fn stale_files(&self) -> Vec<RelPath> {
        let open = self.agent.workspace.open_files().into_iter();
        open.filter(|(_, standing)| *standing == Standing::Stale).map(|(path, _)| path).collect()
    }
}
