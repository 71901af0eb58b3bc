//! A map as text, never over its budget.

use std::fmt;

use super::tags::Definition;
use crate::protocol::{MapFile, MapView};
use crate::text;
use crate::workspace::RelPath;

pub struct Map {
    pub tokens: usize,
    /// Best first.
    pub files: Vec<MapFile>,
    pub text: String,
    budget: usize,
}

impl From<Map> for MapView {
    fn from(Map { tokens, files, text, .. }: Map) -> Self {
        Self { tokens, files, text }
    }
}

impl Map {
    pub(super) fn new(budget: usize) -> Self {
        Self { tokens: 0, files: Vec::new(), text: String::new(), budget }
    }

    /// Gives whether it fitted.
    pub(super) fn heading(&mut self, lines: &str) -> bool {
        let before = self.text.len();
        self.text.push_str(lines);
        let fits = text::estimate_tokens(&self.text) <= self.budget;
        self.text.truncate(if fits { self.text.len() } else { before });
        self.tokens = text::estimate_tokens(&self.text);
        fits
    }

    /// Adds a file with as many of its rows as fit. Gives whether even its path did.
    pub(super) fn file(&mut self, path: &RelPath, mut rows: Vec<Row>) -> bool {
        if !self.heading(&format!("{}\n", text::one_line(path.as_str(), 1000))) {
            return false;
        }
        rows.sort_by_key(|row| row.line);
        let mut symbols = Vec::new();
        for row in rows {
            if self.heading(&row.to_string()) {
                symbols.extend(row.name);
            }
        }
        self.files.push(MapFile { path: path.clone(), symbols });
        true
    }
}

/// A line of the map, under its file.
pub(super) struct Row {
    line: u32,
    last_line: u32,
    shown: String,
    /// Of the definition, if it shows one.
    name: Option<String>,
}

impl Row {
    pub fn signature(definition: &Definition) -> Self {
        Self { shown: definition.signature.clone(), ..Self::name(definition) }
    }

    pub fn name(Definition { name, line, last_line, .. }: &Definition) -> Self {
        Self { line: *line, last_line: *last_line, shown: name.clone(), name: Some(name.clone()) }
    }

    pub fn quote(line: u32, text: &str) -> Self {
        Self { line, last_line: line, shown: text.to_owned(), name: None }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let shown = text::one_line(&self.shown, 120);
        if self.last_line > self.line {
            writeln!(formatter, "  {}-{}: {shown}", self.line, self.last_line)
        } else {
            writeln!(formatter, "  {}: {shown}", self.line)
        }
    }
}
