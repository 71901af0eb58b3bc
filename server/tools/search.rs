//! Finds a pattern in one file, as the model may see that file.

use std::cell::RefCell;
use std::io::{self, Read, Seek};

use anyhow::{Result, anyhow, ensure};
use grep_matcher::LineTerminator;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use regex::{Regex, RegexBuilder};
use tokio_util::sync::CancellationToken;

use super::ToolContext;
use crate::text::{self, endings, keys};
use crate::workspace::{Listing, MAX_FILE_BYTES, RelPath};

const MAX_LINE_BYTES: usize = 300;
/// How much is shown of one match that spans lines.
const MAX_MATCH_LINES: usize = 40;
/// The most that each thread's lazy automaton may take. The default is a gigabyte.
const MAX_CACHE_BYTES: usize = 10 << 20;
/// A search across lines needs all of a file in memory.
const MAX_WHOLE_BYTES: u64 = 256 << 20;

pub struct Pattern {
    /// Finds the lines of a file that may match.
    lines: RegexMatcher,
    /// Finds the match in those, once they have lost their endings.
    exact: Regex,
    spans_lines: bool,
}

impl Pattern {
    pub fn new(source: &str, ignore_case: bool, spans_lines: bool) -> Result<Self> {
        // This one judges the syntax. The other puts the pattern in a group, and so would accept `) Run(`.
        let exact =
            RegexBuilder::new(source).case_insensitive(ignore_case).multi_line(true).crlf(true).build()?;
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(ignore_case)
            .multi_line(true)
            .crlf(!spans_lines)
            .dfa_size_limit(MAX_CACHE_BYTES);
        // Knowing the terminator is much faster, but a pattern that can match only with it is then refused.
        let lines = builder.build(source).or_else(|_| builder.line_terminator(None).build(source))?;
        Ok(Self { lines, exact, spans_lines })
    }
}

pub struct Search<'a> {
    pub pattern: Pattern,
    /// How many lines are wanted on each side of a match.
    pub around: usize,
    /// A file's later matches are only counted.
    pub kept_matches: usize,
    pub listing: &'a Listing,
    pub context: &'a ToolContext,
}

#[derive(Default)]
pub struct Found {
    pub count: usize,
    pub lines: Vec<Line>,
    pub is_binary: bool,
}

pub struct Line {
    pub number: u64,
    pub text: String,
    pub is_match: bool,
    pub starts_match: bool,
}

impl Search<'_> {
    /// The error says why the file was not searched.
    pub fn file(&self, path: &RelPath) -> Result<Found> {
        let context = self.context;
        let workspace = context.workspace();
        if context.cancel.is_cancelled() {
            return Ok(Found::default());
        }
        let mut source = path.clone();
        if self.listing.links.contains(path) {
            source = workspace.resolve(path.as_str()).map_err(|_| anyhow!("a link out of the project"))?;
            let first_there = self.listing.files.partition_point(|file| *file < source);
            let near = self.listing.files[first_there..].iter();
            // Its matches are given under the target's own name.
            if near
                .take_while(|file| file.as_str().starts_with(source.as_str()))
                .any(|file| file.below(&source).is_some())
            {
                return Ok(Found::default());
            }
            ensure!(!context.is_folder(&source), "a link to a folder");
        }
        ensure!(!workspace.is_secret(&source, ""), "it holds secrets");
        let staged = if context.is_as_on_disk(&source) { None } else { context.file(&source).ok() };
        match staged {
            Some(file) => Ok(self.text(file.text.as_deref().unwrap_or_default())?),
            None => self.on_disk(&source),
        }
    }

    /// Few files match, so only those are looked through for secrets.
    fn on_disk(&self, path: &RelPath) -> Result<Found> {
        let mut file = self.context.open(path)?;
        let mut found = Found::default();
        if self.pattern.spans_lines {
            ensure!(file.metadata()?.len() <= MAX_WHOLE_BYTES, "it is too large for a search across lines");
        } else {
            found = self.reader(&mut file, false)?;
            if found.count == 0 {
                return Ok(found);
            }
            file.rewind()?;
            if file.metadata()?.len() > MAX_FILE_BYTES {
                return Ok(self.reader(&mut file, true)?);
            }
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let content = text::decode(&bytes);
        ensure!(!self.context.workspace().is_secret(path, &content), "it holds secrets");
        Ok(if self.pattern.spans_lines || keys::may_have_key(&content) {
            self.text(&content)?
        } else {
            found
        })
    }

    fn text(&self, text: &str) -> io::Result<Found> {
        self.reader(endings::to_lf(&keys::withhold(text)).as_bytes(), false)
    }

    fn reader(&self, reader: impl Read, may_have_keys: bool) -> io::Result<Found> {
        thread_local! {
            /// Its buffers serve for one file after another. It comes with the settings that it was made for.
            static SEARCHER: RefCell<Option<((usize, bool), Searcher)>> = RefCell::default();
        }
        let mut sink = Collector { search: self, found: Found::default(), may_have_keys };
        let reader = UntilCancelled { reader, cancel: &self.context.cancel };
        SEARCHER.with_borrow_mut(|kept| {
            let settings = (self.around, self.pattern.spans_lines);
            kept.take_if(|(known, _)| *known != settings);
            let (_, searcher) = kept.get_or_insert_with(|| (settings, self.searcher()));
            searcher.search_reader(&self.pattern.lines, reader, &mut sink)
        })?;
        Ok(sink.found)
    }

    fn searcher(&self) -> Searcher {
        let spans_lines = self.pattern.spans_lines;
        SearcherBuilder::new()
            .line_terminator(if spans_lines { LineTerminator::byte(b'\n') } else { LineTerminator::crlf() })
            .multi_line(spans_lines)
            .binary_detection(BinaryDetection::convert(0))
            .before_context(self.around)
            .after_context(self.around)
            .build()
    }
}

struct Collector<'a> {
    search: &'a Search<'a>,
    found: Found,
    /// The lines come from a file in which keys have not been withheld.
    may_have_keys: bool,
}

impl Collector<'_> {
    fn keep(&mut self, number: u64, line: &str, is_match: bool, starts_match: bool) {
        if self.found.count > self.search.kept_matches {
            return;
        }
        let line = if self.may_have_keys { &keys::withhold_long_runs(line) } else { line };
        let at = self.search.pattern.exact.find(line).map_or(0, |hit| hit.start());
        self.found.lines.push(Line { number, text: excerpt(line, at), is_match, starts_match });
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let lines = String::from_utf8_lossy(found.bytes());
        let pattern = &self.search.pattern;
        let first = found.line_number().unwrap_or(1);
        // Matches across lines come as one where they touch.
        let mut starts = Vec::new();
        if pattern.spans_lines {
            let offsets = text::line_offsets(&lines);
            starts.extend(
                pattern
                    .exact
                    .find_iter(&lines)
                    .map(|hit| offsets.partition_point(|start| *start <= hit.start()) - 1),
            );
        } else if pattern.exact.is_match(lines.lines().next().unwrap_or_default()) {
            starts.push(0);
        } else {
            return Ok(true);
        }
        let mut start = 0;
        for (index, line) in lines.lines().enumerate() {
            let starts_match = index == 0 || starts.binary_search(&index).is_ok();
            if starts_match {
                self.found.count += 1;
                start = index;
            }
            if index - start < MAX_MATCH_LINES {
                self.keep(first + index as u64, line, true, starts_match);
            }
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        let line = String::from_utf8_lossy(context.bytes());
        self.keep(context.line_number().unwrap_or(1), line.lines().next().unwrap_or_default(), false, false);
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.found.is_binary = true;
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
