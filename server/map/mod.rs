//! The repo map: an index of the project, and short views of it for a model.

mod cache;
mod entry;
mod focus;
mod graph;
mod history;
mod index;
mod language;
mod overview;
mod query;
mod render;
mod role;
mod signals;
pub mod syntax;
mod tags;
mod words;

use std::sync::Arc;

pub use self::index::{Index, Overlay};
use self::language::Language;
pub use self::render::Map;
pub use self::tags::Definition;
use crate::text::keys;
use crate::workspace::RelPath;

impl Index {
    /// The overview or, with a prompt, the focus map, from whatever is indexed by now.
    pub fn map(&self, prompt: Option<&str>, overlay: &Overlay, tokens: usize) -> Map {
        let entries = self.entries(overlay);
        let Some(prompt) = prompt.filter(|prompt| !prompt.trim().is_empty()) else {
            let mut map = overview::overview(&entries, tokens);
            // Not even the walk has finished.
            if entries.is_empty() && !self.is_complete() {
                let mut names = self.workspace.disk.list(&RelPath::default()).unwrap_or_default();
                names.sort();
                for name in names.iter().take(tokens) {
                    map.heading(&format!("{name}\n"));
                }
            }
            return map;
        };
        let read = |path: &RelPath| {
            let text = match overlay.texts.get(path) {
                Some(text) => text.clone()?,
                None => self.workspace.disk.read(path).ok()??.0.into(),
            };
            if self.workspace.is_secret(path, &text) { None } else { Some(Arc::from(keys::withhold(&text))) }
        };
        focus::focus(
            &entries,
            &focus::Focus { prompt, open: &overlay.open, history: &self.history(), read: &read },
            tokens,
        )
    }

    /// The files that may hold this identifier: those that define it, then source before tests.
    pub fn files_mentioning(&self, name: &str, overlay: &Overlay) -> Vec<RelPath> {
        let mut entries = self.entries(overlay);
        entries.retain(|entry| entry.may_mention(name));
        entries.sort_by_cached_key(|entry| {
            (entry.definitions.iter().all(|definition| definition.name != name), entry.role)
        });
        entries.iter().map(|entry| entry.path.clone()).collect()
    }
}

/// `None` if the language is unknown, or the text cannot be parsed in time.
pub fn outline(path: &RelPath, text: &str) -> Option<Vec<Definition>> {
    Some(tags::extract(Language::of(path)?, text)?.definitions)
}
