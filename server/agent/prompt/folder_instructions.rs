//! A folder's own instructions, which reach the model when a call first works under that folder.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::agent::{HistoryChange, Turn};
use crate::message::Call;
use crate::prompts::instructions::{self, Instructions};

impl Turn<'_> {
    pub async fn queue_folder_instructions(&self, call: &Call) -> Result<()> {
        let workspace = &self.context.services.workspace;
        let root = workspace.root();
        let mut folders = BTreeSet::new();
        for path in self.profile.tools.paths(call).iter().filter_map(|given| workspace.resolve(given).ok()) {
            let path = workspace.absolute(&path);
            folders.extend(path.ancestors().take_while(|folder| *folder != root).map(Path::to_owned));
        }
        for folder in &folders {
            let Some(file) = instructions::file_in(folder) else { continue };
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
