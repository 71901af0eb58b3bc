//! The questions that the index answers, from whatever is indexed by now.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::Entry;
use super::files::{RankedFile, Sources};
use super::passages::Passages;
use super::query::Query;
use super::signals::Field;
use super::{Definition, Index, Map, Overlay, definitions, files, focus, overview, words};
use crate::text::keys;
use crate::workspace::RelPath;

const MAX_SIGNATURES: usize = 12;
/// A name with more definitions is too common to tell which is meant.
const MAX_NAMESAKES: usize = 2;

/// The files for one prompt, best first.
struct Ranking {
    query: Query,
    worth: Vec<f32>,
    files: Vec<RankedFile>,
}

impl Ranking {
    fn definitions(&self) -> Vec<definitions::RankedDefinition<'_>> {
        definitions::rank(&self.files, &self.query, &self.worth)
    }
}

impl Index {
    /// The overview or, with a prompt, the focus map.
    pub fn map(&self, prompt: Option<&str>, overlay: &Overlay, tokens: usize) -> Map {
        if let Some(prompt) = prompt.filter(|prompt| !prompt.trim().is_empty()) {
            let ranking = self.rank(prompt, overlay);
            return focus::focus(&ranking.files, &ranking.definitions(), tokens);
        }
        let entries = self.entries(overlay);
        let mut map = overview::overview(&entries, tokens);
        // Not even the walk has finished.
        if entries.is_empty() && !self.is_complete() {
            let mut names = self.workspace.disk.list(&RelPath::default()).unwrap_or_default();
            names.sort();
            for name in names.iter().take(tokens) {
                map.heading(&format!("{name}\n"));
            }
        }
        map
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

    /// The file of the best definition, unless the best file has none to compete with.
    pub fn best_file(&self, prompt: &str, overlay: &Overlay) -> Option<RelPath> {
        let ranking = self.rank(prompt, overlay);
        let has_definitions = !ranking.files.first()?.entry.definitions.is_empty();
        let best = ranking.definitions().first().filter(|_| has_definitions).map_or(0, |best| best.file);
        Some(ranking.files[best].entry.path.clone())
    }

    /// The definition that a request is most likely about, and the likeliest line, from zero.
    pub fn best_in_file(
        &self,
        request: &str,
        path: &RelPath,
        text: &str,
    ) -> (Option<Definition>, Option<usize>) {
        let query = Query::new(request);
        let entries = self.entries(&Overlay::default());
        let worth = Field::new(&query, entries.iter().map(|entry| &entry.words)).worth(&query);
        let passages = Passages::find(&query, &worth, text);
        let line = passages.quote.as_ref().map(|(line, _)| *line as usize - 1);
        // The index does not parse tests.
        let entry = Entry {
            definitions: super::outline(path, text).unwrap_or_default(),
            ..Entry::unread(path.clone())
        };
        let files = vec![RankedFile { entry: Arc::new(entry), score: 0.0, passages: Some(passages) }];
        let ranking = Ranking { query, worth, files };
        let best = ranking.definitions().first().map(|best| best.definition.clone());
        (best, line)
    }

    /// The best definitions for a question, and whether it uses a word of any of their names.
    pub fn best_definitions(
        &self,
        question: &str,
        overlay: &Overlay,
        count: usize,
    ) -> (Vec<(RelPath, Definition)>, bool) {
        let ranking = self.rank(question, overlay);
        let mut best = ranking.definitions();
        best.truncate(count);
        let places =
            best.iter().map(|best| (ranking.files[best.file].entry.path.clone(), best.definition.clone()));
        (places.collect(), best.iter().any(|best| best.is_named))
    }

    /// What other files define under the names in `nearby`, as paths and signatures. The last name comes first.
    pub fn signatures_for(&self, nearby: &str, path: &RelPath) -> Vec<(String, String)> {
        let places: HashMap<_, _> =
            words::identifiers(nearby).filter(|name| name.len() > 3).zip(0_usize..).collect();
        let entries = self.saved_entries();
        let mut found = Vec::new();
        for entry in entries.iter().filter(|entry| entry.path != *path) {
            for definition in &entry.definitions {
                if let Some(place) = places.get(definition.name.as_str()) {
                    found.push((*place, &entry.path, &definition.signature));
                }
            }
        }
        found.sort_by_key(|(place, ..)| std::cmp::Reverse(*place));
        let clear =
            found.chunk_by(|a, b| a.0 == b.0).filter(|namesakes| namesakes.len() <= MAX_NAMESAKES).flatten();
        let visible = clear.filter(|(_, path, _)| !self.workspace.is_secret(path, ""));
        visible
            .take(MAX_SIGNATURES)
            .map(|(_, path, signature)| (path.to_string(), (*signature).clone()))
            .collect()
    }

    fn rank(&self, prompt: &str, overlay: &Overlay) -> Ranking {
        let read = |path: &RelPath| {
            let text = match overlay.texts.get(path) {
                Some(text) => text.clone()?,
                None => self.workspace.disk.read(path).ok()??.0.into(),
            };
            if self.workspace.is_secret(path, &text) { None } else { Some(Arc::from(keys::withhold(&text))) }
        };
        let (query, entries) = (Query::new(prompt), self.entries(overlay));
        let text = Field::new(&query, entries.iter().map(|entry| &entry.words));
        let sources = Sources { open: &overlay.open, history: &self.history(), read: &read };
        Ranking { files: files::rank(&entries, &query, &text, &sources), worth: text.worth(&query), query }
    }
}
