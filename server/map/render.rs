//! A map as text, never over its budget.

use std::fmt::Write;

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

    /// The text of a focus map, up to its file number `count`.
    pub fn first_files(&self, count: usize) -> String {
        let mut files = 0;
        let is_early = |line: &&str| {
            files += usize::from(!line.starts_with(' '));
            files <= count
        };
        self.text.split_inclusive('\n').take_while(is_early).collect()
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
    pub(super) fn file(
        &mut self,
        path: &RelPath,
        mut definitions: Vec<&Definition>,
        passage: Option<(u32, &str)>,
    ) -> bool {
        if !self.heading(&format!("{}\n", text::one_line(path.as_str(), 1000))) {
            return false;
        }
        definitions.sort_by_key(|definition| definition.line);
        let mut rows: Vec<_> = definitions
            .iter()
            .map(|definition| (definition.line, definition.signature.as_str(), Some(&definition.name)))
            .collect();
        rows.extend(
            passage
                .filter(|(line, _)| rows.iter().all(|row| !(row.0..row.0 + 2).contains(line)))
                .map(|(line, text)| (line, text, None)),
        );
        rows.sort_by_key(|row| row.0);
        let mut symbols = Vec::new();
        for (line, shown, name) in rows {
            let mut row = String::new();
            let _ = writeln!(row, "  {line}: {}", text::one_line(shown, 120));
            if self.heading(&row) {
                symbols.extend(name.cloned());
            }
        }
        self.files.push(MapFile { path: path.clone(), symbols });
        true
    }
}
