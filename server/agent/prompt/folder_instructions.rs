//! A folder's own instructions, which reach the model when a call first works under that folder.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::agent::{HistoryChange, Turn};
use crate::message::Call;
use crate::prompts::instructions::{self, Instructions};

impl Turn<'_> {
    pub async fn queue_folder_instructions(&self, call: &Call) -> Result<()> {
        let workspace = &self.context.services.workspace;
        let root = workspace.root();
        let named = self.profile.tools.paths(call);
        let paths: Vec<_> = named
            .iter()
            .filter_map(|given| Some(workspace.absolute(&workspace.resolve(given).ok()?)))
            .collect();
        if paths.is_empty() {
            return Ok(());
        }
        let folders: BTreeSet<_> =
            paths.iter().flat_map(|path| path.ancestors().take_while(|folder| *folder != root)).collect();
        let mut files: Vec<_> = folders.into_iter().flat_map(instructions::files_in).collect();
        if self.profile.has_rules {
            files.extend(instructions::rules_for(&paths, &self.profile.config));
        }
        for file in files {
            // The history is the record, so a restart does not send them twice, and a compaction does.
            if self.context.has_note_with(instructions::heading(&file, root)).await? {
                continue;
            }
            let mut found = Instructions::of_file(&file, &self.profile.config, workspace);
            let text = found.render(root, instructions::MAX_BYTES.min(self.profile.model.window() / 2));
            self.context.warn_once(found.warnings);
            if !text.is_empty() {
                self.context
                    .change(HistoryChange::Note(format!("These hold for work in that folder.{text}")))
                    .await?;
            }
        }
        Ok(())
    }
}
