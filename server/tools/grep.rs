use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::search::{Found, Pattern, Search};
use super::{Plan, Tool, ToolContext};
use crate::parallel::Pool;
use crate::text;
use crate::workspace::Gap;

const USUAL_LIMIT: usize = 100;
/// No result has room for more.
const MAX_CONTEXT: usize = 2000;
/// Files are searched this many at a time, so that the rows of those past the limit do not pile up.
const BATCH_FILES: usize = 1024;
/// How many of the files past the limit are named.
const MAX_NAMED_FILES: usize = 40;

#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    pattern: String,
    /// File or folder to search
    #[serde(default)]
    path: String,
    /// Only files like *.go,!*_test.go
    #[serde(default)]
    glob: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    literal: bool,
    /// Lines around each match
    #[serde(default)]
    context: usize,
    #[serde(default)]
    files_only: bool,
    /// Most matches or files
    limit: Option<usize>,
    /// Let . match line breaks
    #[serde(default)]
    multiline: bool,
}

/// What the model is shown, and the totals of what it is not.
#[derive(Default)]
struct Answer {
    rows: Vec<String>,
    bytes: usize,
    shown: usize,
    is_full: bool,
    matches: usize,
    files: usize,
    unshown_files: Vec<String>,
}

impl Tool for Grep {
    const NAME: &str = "grep";
    const DESCRIPTION: &str =
        "Search file contents with a regular expression, in which \\n spans lines. Skips ignored files.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let listing = context.matching(&self.path, &self.glob)?;
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(USUAL_LIMIT);
        let search = Search {
            pattern: self.compile()?,
            around: if self.files_only { 0 } else { self.context.min(MAX_CONTEXT) },
            // No row is shorter than a few bytes.
            kept_matches: if self.files_only { 0 } else { limit.min(context.result_bytes / 4) },
            listing: &listing,
            context,
        };
        let pool = Pool::for_items(listing.files.len());
        let mut answer = Answer::default();
        let mut skipped: Vec<_> = listing.gaps.iter().map(Gap::describe).collect();
        for batch in listing.files.chunks(BATCH_FILES) {
            let results = pool.map(batch, |path| search.file(path));
            ensure!(!context.cancel.is_cancelled(), "The search was cancelled.");
            for (path, result) in batch.iter().zip(results) {
                let name = || format!("{}{path}", context.path_prefix);
                match result {
                    Ok(found) if found.count == 0 => {}
                    Ok(found) => answer.add(&name(), found, self, limit, context.result_bytes * 9 / 10),
                    Err(why) => skipped.push(format!("{} ({why})", name())),
                }
            }
        }
        let mut rows = answer.into_rows(self.files_only, context.result_bytes / 10);
        if listing.files.is_empty() {
            rows.push(
                "No matches, since no file fits the path and the glob. Ignored files are left out.".into(),
            );
        } else if rows.is_empty() && !self.literal && self.pattern.contains(r"\|") {
            rows.push(r"No matches. Here \| is a literal bar, and | alone separates alternatives.".into());
        } else if rows.is_empty() {
            rows.push("No matches. Try a shorter pattern or ignore_case. Ignored files are left out, unless you name their folder.".into());
        }
        if !skipped.is_empty() {
            rows.push(format!("[Not searched: {}.]", text::list(skipped)));
        }
        Ok(Plan::Answer(rows.join("\n")))
    }
}

impl Grep {
    fn compile(&self) -> Result<Pattern> {
        let source = if self.literal { regex::escape(&self.pattern) } else { self.pattern.clone() };
        let has_line_break = source.contains('\n') || source.replace(r"\\", "").contains(r"\n");
        let spans_lines = self.multiline || has_line_break || source.contains("(?s");
        let source = if self.multiline { format!("(?s){source}") } else { source };
        Pattern::new(&source, self.ignore_case, spans_lines).map_err(|error| {
            anyhow!("The pattern is not a valid regular expression. Put \\ before literal punctuation, or set literal. There is no look-around.\n{error}")
        })
    }
}

impl Answer {
    fn add(&mut self, name: &str, found: Found, grep: &Grep, limit: usize, max_bytes: usize) {
        self.matches += found.count;
        self.files += 1;
        let mut shown = 0;
        if grep.files_only || found.is_binary {
            let row =
                if grep.files_only { name.to_owned() } else { format!("{name}: this binary file matches") };
            if self.push(row, true, limit, max_bytes) {
                return;
            }
        } else {
            let mut last_number = None;
            for line in &found.lines {
                let is_apart =
                    last_number.replace(line.number) != Some(line.number - 1) && !self.rows.is_empty();
                let gap = if grep.context > 0 && is_apart { "--\n" } else { "" };
                let sign = if line.is_match { ':' } else { '-' };
                let row = format!("{gap}{name}{sign}{}{sign}{}", line.number, line.text);
                if !self.push(row, line.starts_match, limit, max_bytes) {
                    break;
                }
                shown += usize::from(line.starts_match);
            }
        }
        if shown < found.count {
            self.is_full = true;
            if self.unshown_files.len() <= MAX_NAMED_FILES {
                self.unshown_files.push(format!("{name} ({})", found.count - shown));
            }
        }
    }

    /// Gives whether there was room.
    fn push(&mut self, row: String, counts: bool, limit: usize, max_bytes: usize) -> bool {
        self.bytes += row.len() + 1;
        self.is_full |= (counts && self.shown == limit) || self.bytes > max_bytes;
        if !self.is_full {
            self.shown += usize::from(counts);
            self.rows.push(row);
        }
        !self.is_full
    }

    fn into_rows(mut self, files_only: bool, max_bytes: usize) -> Vec<String> {
        if self.is_full {
            let what = if files_only { "files" } else { "matches" };
            let more = if self.unshown_files.len() > MAX_NAMED_FILES { ", and more" } else { "" };
            self.unshown_files.truncate(MAX_NAMED_FILES);
            self.rows.push(format!(
                "[{} matches in {}. The first {} {what} are shown. Narrow the pattern, the path or the glob, or raise the limit. Not shown: {}{more}.]",
                self.matches,
                text::count(self.files, "file"),
                self.shown,
                text::clip(&self.unshown_files.join(", "), max_bytes),
            ));
        }
        self.rows
    }
}
