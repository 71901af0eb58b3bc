use anyhow::Result;

use super::arguments::{Parameter, Type, optional, required};
use super::{Arguments, Plan, Tool, ToolContext};

const MAX_PATHS: usize = 200;

pub struct Glob;

impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn description(&self) -> &str {
        "Find files by name, such as src/**/*.rs. Skips ignored files."
    }

    fn parameters(&self) -> &[Parameter] {
        const { &[required("pattern", ""), optional("path", Type::String, "Folder to search")] }
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn plan(&self, arguments: &Arguments, context: &ToolContext) -> Result<Plan> {
        let files = context.matching(arguments.string("path"), arguments.string("pattern"))?;
        let mut lines: Vec<_> = files.iter().take(MAX_PATHS).map(ToString::to_string).collect();
        match files.len() {
            0 => lines.push("No files match. Try a wider pattern; ignored files are left out.".into()),
            1..=MAX_PATHS => {}
            total => lines
                .push(format!("[The first {MAX_PATHS} of {total} files. Narrow the pattern or the path.]")),
        }
        Ok(Plan::Answer(lines.join("\n")))
    }
}
