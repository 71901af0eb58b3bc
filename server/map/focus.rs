//! The map for one prompt. Each signal is scaled so that its best file scores 1, and a file's
//! score is their weighted sum. `docs/repo-map.md` says how the weights were found.

use std::collections::HashMap;
use std::sync::Arc;

use super::entry::Entry;
use super::history::History;
use super::query::Query;
use super::render::Map;
use super::role::Role;
use super::signals::{self, Field, Passages, Scores};
use super::tags::Definition;
use super::words::{self, Bag};
use crate::workspace::RelPath;

/// So many of the best files are read, to see how closely the prompt's words stand in them.
const READ_FILES: usize = 30;
const DETAILED_FILES: usize = 8;
const SYMBOLS_PER_FILE: usize = 3;

/// A prompt with more words is a report, and not a request.
const REQUEST_WORDS: usize = 40;

/// A signal's weight for a short request, and for a long report.
type Weight = [f32; 2];
const TEXT: Weight = [0.9, 0.0];
const TEXT_BY_TITLE: Weight = [0.6, 1.4];
const SYMBOLS: Weight = [0.7, 0.9];
const SYMBOLS_BY_TITLE: Weight = [0.6, 0.8];
const FOLDERS_BY_TITLE: Weight = [1.6, 0.8];
const FILE_NAME: Weight = [1.2, 1.0];
const DEFINES_NAME: Weight = [1.5, 0.3];
const NAMED_PATH: Weight = [1.6, 1.9];
const OPEN: Weight = [1.5, 1.0];
const RECENT_COMMIT: Weight = [2.4, 0.0];
const COMMIT_SUBJECTS: Weight = [1.9, 0.0];
const BEST_PASSAGE: Weight = [2.8, 2.9];
const WORD_PAIRS: Weight = [1.5, 0.4];

pub struct Focus<'a> {
    pub prompt: &'a str,
    /// What the user has open in the editor.
    pub open: &'a [RelPath],
    pub history: &'a History,
    pub read: &'a dyn Fn(&RelPath) -> Option<Arc<str>>,
}

struct Ranking {
    totals: Scores,
    is_report: bool,
}

impl Ranking {
    fn add(&mut self, weight: Weight, scores: impl IntoIterator<Item = f32>) {
        let weight = weight[usize::from(self.is_report)];
        self.totals.iter_mut().zip(scores).for_each(|(total, score)| *total += weight * score);
    }

    fn add_scaled(&mut self, weight: Weight, scores: &[f32]) {
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        self.add(weight, scores.iter().map(|score| score / best));
    }

    fn best(&self, among: &[usize], count: usize) -> Vec<usize> {
        let mut best = among.to_vec();
        best.sort_by(|&a, &b| self.totals[b].total_cmp(&self.totals[a]));
        best.truncate(count);
        best
    }
}

pub fn focus(entries: &[Arc<Entry>], focus: &Focus, tokens: usize) -> Map {
    let query = Query::new(focus.prompt);
    let is_report = focus.prompt.split_whitespace().nth(REQUEST_WORDS).is_some();
    let mut ranking = Ranking { totals: vec![0.0; entries.len()], is_report };
    let text = Field::new(&query, entries.iter().map(|entry| &entry.words));
    match_words(&mut ranking, entries, &query, &text);
    match_activity(&mut ranking, entries, &query, focus);
    let named = signals::named_paths(&query, entries);
    ranking.add(NAMED_PATH, named.iter().copied());
    let matching: Vec<_> = (0..entries.len()).filter(|&file| ranking.totals[file] > 0.0).collect();
    // A stack trace names tests too, but a request that names one means it.
    let excuse = |named: f32| if is_report { 1.0 } else { 1.0 - named };
    ranking
        .add([-1.0; 2], entries.iter().zip(named).map(|(entry, named)| handicap(entry.role) * excuse(named)));

    let emphasis = |term: usize| query.weights[term] * if query.in_title[term] { 2.0 } else { 1.0 };
    let worth: Vec<_> = (0..query.terms.len()).map(|term| text.rarity[term] * emphasis(term)).collect();
    let read =
        |file: usize| Some((file, Passages::find(&query, &worth, &(focus.read)(&entries[file].path)?)));
    let readable =
        ranking.best(&matching, READ_FILES).into_iter().filter(|&file| entries[file].role != Role::Data);
    let passages: HashMap<_, _> = readable.filter_map(read).collect();
    let each = |measure: fn(&Passages) -> f32| {
        (0..entries.len()).map(|file| passages.get(&file).map_or(0.0, measure)).collect::<Scores>()
    };
    ranking.add_scaled(BEST_PASSAGE, &each(|found| found.best_window));
    ranking.add_scaled(WORD_PAIRS, &each(|found| found.pairs));

    let mut map = Map::new(tokens);
    for (rank, file) in ranking.best(&matching, tokens).into_iter().enumerate() {
        let found = passages.get(&file).filter(|_| rank < DETAILED_FILES && map.tokens < tokens * 2 / 5);
        let definitions =
            found.map(|found| relevant(&entries[file], &query, &worth, found)).unwrap_or_default();
        let quote = found.and_then(|found| found.quote.as_ref()).map(|(line, text)| (*line, text.as_str()));
        if !map.file(&entries[file].path, definitions, quote) {
            break;
        }
    }
    map
}

fn handicap(role: Role) -> f32 {
    match role {
        Role::Source => 0.0,
        Role::Example => 2.0,
        Role::Test | Role::Other => 2.8,
        Role::Vendored | Role::Data => 3.5,
    }
}

fn match_words(ranking: &mut Ranking, entries: &[Arc<Entry>], query: &Query, text: &Field) {
    let (anywhere, title) =
        (|term: usize| query.weights[term], |term: usize| f32::from(query.in_title[term]));
    ranking.add_scaled(TEXT, &text.score(0.75, anywhere));
    ranking.add_scaled(TEXT_BY_TITLE, &text.score(0.5, title));

    let symbols = Field::new(query, entries.iter().map(|entry| &entry.symbol_words));
    ranking.add_scaled(SYMBOLS, &symbols.score(0.5, anywhere));
    ranking.add_scaled(SYMBOLS_BY_TITLE, &symbols.score(0.5, title));
    ranking.add(DEFINES_NAME, signals::defined_names(query, entries));

    let folders = Field::new(query, entries.iter().map(|entry| &entry.folder_words));
    ranking.add_scaled(FOLDERS_BY_TITLE, &folders.score(0.3, title));
    // Nearly every file name is rare among file names, so a word's rarity in the text counts.
    let names = Field::new(query, entries.iter().map(|entry| &entry.name_words));
    let worth = |term| (anywhere(term) + 2.0 * title(term)) * text.rarity[term] / names.rarity[term];
    ranking.add_scaled(FILE_NAME, &names.score(0.5, worth));
}

fn match_activity(ranking: &mut Ranking, entries: &[Arc<Entry>], query: &Query, focus: &Focus) {
    ranking.add(OPEN, entries.iter().map(|entry| f32::from(focus.open.contains(&entry.path))));
    let (pasts, none): (Vec<_>, _) =
        (entries.iter().map(|entry| focus.history.of(entry.path.as_str())).collect(), Bag::default());
    ranking.add(RECENT_COMMIT, pasts.iter().map(|past| past.map_or(0.0, |past| past.recency)));
    let subjects = Field::new(query, pasts.iter().map(|past| past.map_or(&none, |past| &past.subjects)));
    ranking.add_scaled(COMMIT_SUBJECTS, &subjects.score(0.5, |term| f32::from(query.in_title[term])));
}

/// The definitions whose names or bodies best match the prompt.
fn relevant<'a>(entry: &'a Entry, query: &Query, worth: &[f32], found: &Passages) -> Vec<&'a Definition> {
    let score = |definition: &Definition| {
        let mut in_name = 0.0;
        words::for_each_term(&definition.name, |term| {
            in_name += query.find(term).map_or(0.0, |at| worth[at])
        });
        let body = found
            .lines
            .get(definition.line as usize - 1..(definition.last_line as usize).min(found.lines.len()))
            .unwrap_or_default();
        in_name * (1.0 + query.names.get(&definition.name).unwrap_or(&0.0))
            + body.iter().copied().fold(0.0, f32::max)
    };
    let mut scored: Vec<_> = entry
        .definitions
        .iter()
        .map(|definition| (score(definition), definition))
        .filter(|(score, _)| *score > 0.0)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(SYMBOLS_PER_FILE).map(|(_, definition)| definition).collect()
}
