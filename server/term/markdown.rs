//! Markdown as it streams. A line is styled once it is whole, and is then never drawn again.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use textwrap::core::display_width;

use super::live;
use super::style::{self, BOLD, CYAN, DIM};
use crate::text;

/// A line of code is coloured in the light of so many lines before it.
const CONTEXT_LINES: usize = 20;

#[derive(Default)]
pub struct Markdown {
    /// What has come of the next line.
    partial: String,
    block: Option<CodeBlock>,
    /// The rows of a table wait for its end, which tells how wide its columns are.
    table: Vec<String>,
}

struct CodeBlock {
    fence: String,
    language: String,
    recent: Vec<String>,
}

impl Markdown {
    /// Gives the lines that are now final.
    pub fn push(&mut self, text: &str) -> Vec<String> {
        self.partial += text;
        let Some(end) = self.partial.rfind('\n') else { return Vec::new() };
        let whole: String = self.partial.drain(..=end).collect();
        whole.lines().flat_map(|line| self.take_line(line)).collect()
    }

    pub fn finish(&mut self) -> Vec<String> {
        let mut lines = if self.partial.is_empty() { Vec::new() } else { self.push("\n") };
        lines.extend(table(&std::mem::take(self).table));
        lines
    }

    /// The lines that may yet change.
    pub fn unfinished(&self) -> Vec<String> {
        let mut lines = table(&self.table);
        match &self.block {
            _ if self.partial.is_empty() => {}
            Some(block) => lines.push(block.style(&self.partial)),
            None => lines.extend(prose(&self.partial)),
        }
        lines
    }

    fn take_line(&mut self, line: &str) -> Vec<String> {
        // Without colour the marks stay, as they are readable.
        if !style::has_colour() {
            return vec![text::printable(line)];
        }
        let start = line.trim();
        if let Some(block) = &mut self.block {
            if start.starts_with(&block.fence) && start.trim_matches(['`', '~']).is_empty() {
                self.block = None;
                return vec![style::paint(DIM, "───")];
            }
            let styled = block.style(line);
            block.recent.push(line.to_owned());
            block.recent.drain(..block.recent.len().saturating_sub(CONTEXT_LINES));
            return vec![styled];
        }
        if start.starts_with('|') {
            self.table.push(start.to_owned());
            return Vec::new();
        }
        let mut lines = table(&std::mem::take(&mut self.table));
        let info = start.trim_start_matches(['`', '~']);
        if (start.starts_with("```") || start.starts_with("~~~")) && !info.contains('`') {
            let language = info.split_whitespace().next().unwrap_or("").to_owned();
            lines.push(style::paint(DIM, format!("─── {language}").trim_end()));
            self.block = Some(CodeBlock {
                fence: start[..start.len() - info.len()].to_owned(),
                language,
                recent: Vec::new(),
            });
        } else {
            lines.extend(prose(line));
        }
        lines
    }
}

impl CodeBlock {
    fn style(&self, line: &str) -> String {
        let code: String =
            self.recent.iter().map(String::as_str).chain([line]).flat_map(|line| [line, "\n"]).collect();
        style::code(&code, &self.language).pop().unwrap_or_default()
    }
}

/// Wrapped at words, with the lines of a list's item below its first word.
fn prose(line: &str) -> Vec<String> {
    if !style::has_colour() {
        return vec![text::printable(line)];
    }
    let start = line.trim_start();
    let (marks, styled) = inline(start);
    let first_indent = text::printable(&line[..line.len() - start.len()]) + &marks;
    let indent = " ".repeat(display_width(&first_indent));
    let options = textwrap::Options::new(live::size().columns - 1)
        .initial_indent(&first_indent)
        .subsequent_indent(&indent);
    // A long path or address stays whole, so that it can be copied.
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&styled, options).into_iter().map(String::from).collect()
}

/// The marks of the list or the quote that a line is in, and its styled text.
fn inline(line: &str) -> (String, String) {
    let (mut marks, mut styled) = (String::new(), String::new());
    let mut styles = Vec::new();
    let mut links = Vec::new();
    let mut text_end = 0;
    for (event, range) in Parser::new_ext(line, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
        let (before, after) = (&line[..range.start], &line[range.end..]);
        // In `2*3*4`, `src/*/*.o` and `__init__`, the marks are code and not emphasis.
        let is_code = || {
            line[range.clone()].starts_with('_')
                || before.ends_with(|c: char| c.is_ascii_alphanumeric() || "/\\.=".contains(c))
                || after.starts_with(|c: char| c.is_ascii_alphanumeric())
        };
        match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_code() => {
                styled += &line[range.start..][..1]
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_code() => {
                styled += &line[range.start..][..2]
            }
            Event::Start(Tag::List(Some(number))) => marks += &format!("{number}. "),
            Event::Start(Tag::List(None)) => marks += "• ",
            Event::Start(Tag::BlockQuote(_)) => marks += &style::paint(DIM, "│ "),
            Event::Start(Tag::Heading { .. } | Tag::Strong) => styles.push(BOLD),
            Event::Start(Tag::Emphasis) => styles.push("3"),
            Event::Start(Tag::Strikethrough) => styles.push("9"),
            Event::End(TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough) => {
                _ = styles.pop()
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(address) = links.pop().filter(|address| !styled.contains(address.as_ref())) {
                    styled += &style::paint(DIM, &format!(" ({address})"));
                }
            }
            Event::Code(code) => styled += &style::paint(CYAN, &code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                // The parser drops an escape's backslash, which may be part of a path or a pattern.
                let escape = if before.ends_with('\\') && text_end < range.start { "\\" } else { "" };
                text_end = range.end;
                styled += &style::paint(&styles.join(";"), &format!("{escape}{text}"))
            }
            Event::Rule => styled += &style::paint(DIM, "───"),
            _ => {}
        }
    }
    // The parser keeps some lines to itself, such as a link's definition.
    if marks.is_empty() && styled.is_empty() {
        styled = text::printable(line);
    }
    (marks, styled)
}

fn table(rows: &[String]) -> Vec<String> {
    let mut cells = Vec::new();
    for row in rows {
        let is_rule = row.chars().all(|c| "|-: ".contains(c));
        let row = row.trim_matches('|').replace("\\|", "&#124;");
        // The backslash keeps a cell such as "-" from being read as a list.
        let styled = |cell: &str| {
            inline(&if cell.starts_with(['-', '+', '#', '>']) {
                format!("\\{cell}")
            } else {
                cell.to_owned()
            })
        };
        let cell = |cell: &str| <[String; 2]>::from(styled(cell.trim())).concat().replace("&#124;", "|");
        cells.push(if is_rule { Vec::new() } else { row.split('|').map(cell).collect() });
    }
    let mut widths = vec![0; cells.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &cells {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = display_width(cell).max(*width);
        }
    }
    let is_narrow = widths.iter().map(|width| width + 2).sum::<usize>() < live::size().columns;
    let line = |row: &Vec<String>| {
        if row.is_empty() {
            let rules: Vec<_> =
                widths.iter().map(|&width| "─".repeat(if is_narrow { width } else { 3 })).collect();
            return style::paint(DIM, &rules.join("  "));
        }
        if !is_narrow {
            return row.join(&style::paint(DIM, " │ "));
        }
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - display_width(cell))));
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    cells.iter().map(line).collect()
}
