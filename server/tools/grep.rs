use anyhow::{Result, anyhow, ensure};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{SearcherBuilder, sinks};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::parallel::Pool;
use crate::text;
use crate::workspace::RelPath;

const MAX_MATCHES: usize = 100;
const MAX_LINE_BYTES: usize = 300;
/// Files are searched this many at a time, so that little is read once there are enough matches.
const BATCH_FILES: usize = 256;
/// The most that each thread's lazy automaton may take. The default is a gigabyte.
const MAX_CACHE_BYTES: usize = 10 << 20;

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
        let pattern = Pattern::new(&self.pattern, self.ignore_case).map_err(|error| {
            anyhow!(
                "The pattern is not a valid regular expression. Put \\ before literal punctuation.\n{error}"
            )
        })?;
        let files = context.matching(&self.path, &self.glob)?;
        let pool = Pool::for_items(files.len());
        let mut found = Vec::new();
        let mut bytes = 0;
        for batch in files.chunks(BATCH_FILES) {
            let results = pool.map(batch, |path| search_file(path, &pattern, context));
            ensure!(!context.cancel.is_cancelled(), "The search was cancelled.");
            for result in results {
                let rows = match result {
                    Ok(rows) => rows,
                    Err(why) if files.len() == 1 => return Err(why),
                    // Among many files, one that is secret or not text is passed over.
                    Err(_) => continue,
                };
                for row in rows {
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

struct Pattern {
    /// Finds the lines of a file that may match.
    lines: RegexMatcher,
    /// Finds the match in a line that has lost its ending.
    in_line: Regex,
}

impl Pattern {
    fn new(source: &str, ignore_case: bool) -> Result<Self> {
        // This one judges the syntax. The other puts the pattern in a group, and so would accept `) Run(`.
        let in_line =
            RegexBuilder::new(source).case_insensitive(ignore_case).multi_line(true).crlf(true).build()?;
        let lines = RegexMatcherBuilder::new()
            .case_insensitive(ignore_case)
            .multi_line(true)
            .crlf(true)
            // With a terminator, a pattern that has `\n` in it would be refused.
            .line_terminator(None)
            .dfa_size_limit(MAX_CACHE_BYTES)
            .build(source)?;
        Ok(Self { lines, in_line })
    }
}

/// A `path:number:text` row for each line that matches, up to one more than an answer can hold.
fn search_file(path: &RelPath, pattern: &Pattern, context: &ToolContext) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    if context.cancel.is_cancelled() {
        return Ok(rows);
    }
    let Some(content) = context.file(path)?.text else { return Ok(rows) };
    let sink = sinks::UTF8(|number, line| {
        let line = line.lines().next().unwrap_or_default();
        if let Some(hit) = pattern.in_line.find(line) {
            rows.push(format!("{}{path}:{number}:{}", context.path_prefix, excerpt(line, hit.start())));
        }
        Ok(rows.len() <= MAX_MATCHES)
    });
    let mut searcher = SearcherBuilder::new().bom_sniffing(false).build();
    searcher.search_slice(&pattern.lines, content.as_bytes(), sink)?;
    Ok(rows)
}

/// The part of a long line that holds the match.
fn excerpt(line: &str, at: usize) -> String {
    if line.len() <= MAX_LINE_BYTES || at < MAX_LINE_BYTES / 2 {
        return text::clip(line, MAX_LINE_BYTES).into_owned();
    }
    let start = text::head(line, at - MAX_LINE_BYTES / 3).len();
    format!("…{}", text::clip(&line[start..], MAX_LINE_BYTES))
}
