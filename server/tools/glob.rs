use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::text;
use crate::workspace::{Gap, Listing};

const MAX_PATHS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    pattern: String,
    /// Folder to search
    #[serde(default)]
    path: String,
}

impl Tool for Glob {
    const NAME: &str = "glob";
    const DESCRIPTION: &str = "Find files by name, such as src/**/*.rs. Skips ignored files.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let Listing { files, gaps, .. } = context.matching(&self.path, &self.pattern)?;
        let mut lines: Vec<_> =
            files.iter().take(MAX_PATHS).map(|path| format!("{}{path}", context.path_prefix)).collect();
        match files.len() {
            0 => lines.push("No files match. Try a wider pattern; ignored files are left out.".into()),
            1..=MAX_PATHS => {}
            total => lines
                .push(format!("[The first {MAX_PATHS} of {total} files. Narrow the pattern or the path.]")),
        }
        if !gaps.is_empty() {
            lines.push(format!("[Not listed: {}.]", text::list(gaps.iter().map(Gap::describe))));
        }
        Ok(Plan::Answer(lines.join("\n")))
    }
}
