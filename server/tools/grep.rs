use anyhow::{Result, anyhow};
use regex::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::text;

const MAX_MATCHES: usize = 100;
const MAX_LINE_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// File or folder to search
    #[serde(default)]
    path: String,
    /// Only files like *.go
    #[serde(default)]
    glob: String,
    #[serde(default)]
    ignore_case: bool,
}

impl Tool for Grep {
    const NAME: &str = "grep";
    const DESCRIPTION: &str = "Search file contents with a regular expression. Skips ignored files.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let pattern = RegexBuilder::new(&self.pattern)
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| anyhow!("The pattern is not a valid regular expression. Put \\ before literal punctuation.\n{error}"))?;
        let (mut found, mut bytes) = (Vec::new(), 0);
        let files = context.matching(&self.path, &self.glob)?;
        for path in &files {
            let content = match context.file(path) {
                Err(why) if files.len() == 1 => return Err(why),
                file => file.ok().and_then(|file| file.text),
            };
            let Some(content) = content.filter(|content| pattern.is_match(content)) else { continue };
            for (number, line) in (1..).zip(content.lines()) {
                let Some(hit) = pattern.find(line) else { continue };
                let row = format!("{path}:{number}:{}", excerpt(line, hit.start()));
                bytes += row.len() + 1;
                if found.len() == MAX_MATCHES || bytes > context.result_bytes {
                    found.push(format!(
                        "[Stopped at {} matches. Narrow the pattern, the path or the glob.]",
                        found.len()
                    ));
                    return Ok(Plan::Answer(found.join("\n")));
                }
                found.push(row);
            }
        }
        if found.is_empty() {
            found.push(
                "No matches. Try a shorter pattern or ignore_case; ignored and binary files are left out."
                    .into(),
            );
        }
        Ok(Plan::Answer(found.join("\n")))
    }
}

/// The part of a long line that holds the match.
fn excerpt(line: &str, at: usize) -> String {
    if line.len() <= MAX_LINE_BYTES || at < MAX_LINE_BYTES / 2 {
        return text::clip(line, MAX_LINE_BYTES).into_owned();
    }
    let start = text::head(line, at - MAX_LINE_BYTES / 3).len();
    format!("…{}", text::clip(&line[start..], MAX_LINE_BYTES))
}
