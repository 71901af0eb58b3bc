use std::cell::RefCell;
use std::io::{self, Read, Seek};

use anyhow::{Result, anyhow, ensure};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Plan, Tool, ToolContext};
use crate::parallel::Pool;
use crate::text::{self, keys};
use crate::workspace::{Gap, Listing, MAX_FILE_BYTES, RelPath};

const MAX_MATCHES: usize = 100;
const MAX_LINE_BYTES: usize = 300;
/// Files are searched this many at a time, so that little is read once there are enough matches.
const BATCH_FILES: usize = 1024;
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
        let listing = context.matching(&self.path, &self.glob)?;
        let search = Search { pattern, listing: &listing, context };
        let pool = Pool::for_items(listing.files.len());
        let mut found = Vec::new();
        let mut skipped: Vec<_> = listing.gaps.iter().map(Gap::describe).collect();
        let mut bytes = 0;
        for batch in listing.files.chunks(BATCH_FILES) {
            let results = pool.map(batch, |path| search.file(path));
            ensure!(!context.cancel.is_cancelled(), "The search was cancelled.");
            for (path, result) in batch.iter().zip(results) {
                let rows = result.unwrap_or_else(|why| {
                    skipped.push(format!("{}{path} ({why})", context.path_prefix));
                    Vec::new()
                });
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
        if listing.files.is_empty() {
            found.push(
                "No matches, since no file fits the path and the glob. Ignored files are left out.".into(),
            );
        } else if found.is_empty() && self.pattern.contains("\\n") {
            found.push("No matches. Each line is searched by itself, so search for one line.".into());
        } else if found.is_empty() {
            found.push("No matches. Try a shorter pattern or ignore_case. Ignored files are left out, unless you name their folder.".into());
        }
        if !skipped.is_empty() {
            found.push(format!("[Not searched: {}.]", text::list(skipped)));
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
        let mut lines = RegexMatcherBuilder::new();
        lines.case_insensitive(ignore_case).multi_line(true).crlf(true).dfa_size_limit(MAX_CACHE_BYTES);
        // Knowing the terminator is much faster, but a pattern that has `\n` in it is then refused.
        let lines = lines.build(source).or_else(|_| lines.line_terminator(None).build(source))?;
        Ok(Self { lines, in_line })
    }
}

struct Search<'a> {
    pattern: Pattern,
    listing: &'a Listing,
    context: &'a ToolContext,
}

/// The lines of one file that match, up to one more than an answer can hold.
struct Matches<'a> {
    in_line: &'a Regex,
    lines: Vec<(u64, String)>,
    is_binary: bool,
}

impl Search<'_> {
    /// A `path:number:text` row for each match. The error says why the file was not searched.
    fn file(&self, path: &RelPath) -> Result<Vec<String>> {
        let context = self.context;
        let workspace = context.workspace();
        if context.cancel.is_cancelled() {
            return Ok(Vec::new());
        }
        let mut source = path.clone();
        if self.listing.links.contains(path) {
            source = workspace.resolve(path.as_str()).map_err(|_| anyhow!("a link out of the project"))?;
            let first_there = self.listing.files.partition_point(|file| *file < source);
            // Its matches are given under the target's own name.
            if self.listing.files[first_there..].iter().take(1000).any(|file| file.below(&source).is_some()) {
                return Ok(Vec::new());
            }
            ensure!(!context.is_folder(&source), "a link to a folder");
        }
        ensure!(!workspace.is_secret(&source, ""), "it holds secrets");
        let staged = if context.is_as_on_disk(&source) { None } else { context.file(&source).ok() };
        let matches = match staged {
            Some(file) => self.reader(keys::withhold(file.text.as_deref().unwrap_or_default()).as_bytes())?,
            None if context.output.covers(&source) => return Err(anyhow!("it is not plain text")),
            None => self.on_disk(context.staged.proposal.origin(&source))?,
        };

        let name = format!("{}{path}", context.path_prefix);
        if matches.is_binary && !matches.lines.is_empty() {
            return Ok(vec![format!("{name}: this binary file matches")]);
        }
        let mut rows = Vec::new();
        for (number, line) in matches.lines {
            let at = self.pattern.in_line.find(&line).map_or(0, |hit| hit.start());
            rows.push(format!("{name}:{number}:{}", excerpt(&line, at)));
        }
        Ok(rows)
    }

    /// Few files match, so only those are looked through for secrets.
    fn on_disk(&self, path: &RelPath) -> Result<Matches<'_>> {
        let workspace = self.context.workspace();
        let mut file = workspace.disk.open_file(path)?;
        let mut matches = self.reader(&mut file)?;
        if matches.lines.is_empty() {
            return Ok(matches);
        }
        if file.metadata()?.len() > MAX_FILE_BYTES {
            for (_, line) in &mut matches.lines {
                *line = keys::withhold_long_runs(line);
            }
            return Ok(matches);
        }
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let content = text::decode(&bytes);
        ensure!(!workspace.is_secret(path, &content), "it holds secrets");
        if keys::may_have_key(&content) {
            return Ok(self.reader(keys::withhold(&content).as_bytes())?);
        }
        Ok(matches)
    }

    fn reader(&self, reader: impl Read) -> io::Result<Matches<'_>> {
        thread_local! {
            /// Its buffers serve for one file after another.
            static SEARCHER: RefCell<Searcher> = RefCell::new(
                SearcherBuilder::new()
                    .line_terminator(grep_matcher::LineTerminator::crlf())
                    .binary_detection(BinaryDetection::convert(0))
                    .build(),
            );
        }
        let mut matches = Matches { in_line: &self.pattern.in_line, lines: Vec::new(), is_binary: false };
        let reader = UntilCancelled { reader, cancel: &self.context.cancel };
        SEARCHER
            .with_borrow_mut(|searcher| searcher.search_reader(&self.pattern.lines, reader, &mut matches))?;
        Ok(matches)
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let line = String::from_utf8_lossy(found.bytes());
        let line = line.lines().next().unwrap_or_default();
        if self.in_line.is_match(line) {
            self.lines.push((found.line_number().unwrap_or_default(), line.to_owned()));
        }
        Ok(self.lines.len() <= MAX_MATCHES)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(true)
    }
}

/// Ends early, so that a cancel does not wait for a huge file.
struct UntilCancelled<'a, R> {
    reader: R,
    cancel: &'a CancellationToken,
}

impl<R: Read> Read for UntilCancelled<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() { Ok(0) } else { self.reader.read(buffer) }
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
