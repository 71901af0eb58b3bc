use anyhow::{Result, anyhow};
use regex::RegexBuilder;

use super::arguments::{Parameter, Type, optional, required};
use super::{Arguments, Plan, Tool, ToolContext};
use crate::text;

const MAX_MATCHES: usize = 100;
const MAX_LINE_BYTES: usize = 300;

pub struct Grep;

impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn description(&self) -> &str {
        "Search file contents with a regular expression. Skips ignored files."
    }

    fn parameters(&self) -> &[Parameter] {
        const {
            &[
                required("pattern", ""),
                optional("path", Type::String, "File or folder to search"),
                optional("glob", Type::String, "Only files like *.go"),
                optional("ignore_case", Type::Boolean, ""),
            ]
        }
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn plan(&self, arguments: &Arguments, context: &ToolContext) -> Result<Plan> {
        let pattern = RegexBuilder::new(arguments.string("pattern"))
            .case_insensitive(arguments.flag("ignore_case"))
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| anyhow!("The pattern is not a valid regular expression. Put \\ before literal punctuation.\n{error}"))?;
        let (mut found, mut bytes) = (Vec::new(), 0);
        let files = context.matching(arguments.string("path"), arguments.string("glob"))?;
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
