//! Ranks files for a prompt. Each signal is scaled so that its best file scores 1, and a file's score
//! is their weighted sum. `benches/repo_map/fit.py` finds the weights.

use std::sync::Arc;

use super::entry::Entry;
use super::history::History;
use super::passages::Passages;
use super::query::Query;
use super::role::Role;
use super::signals::{self, Field, Scores};
use super::words::Bag;
use crate::workspace::RelPath;

/// So many of the best files are read, to see how closely the prompt's words stand in them.
const READ_FILES: usize = 30;

/// A signal's name, its weight for a short request, and its weight for a long report.
#[derive(Clone, Copy)]
struct Signal(&'static str, f32, f32);

const TEXT: Signal = Signal("text", 0.9, 1.1);
const TEXT_BY_TITLE: Signal = Signal("text_by_title", 0.6, 2.3);
const SYMBOLS: Signal = Signal("symbols", 0.7, 0.0);
const SYMBOLS_BY_TITLE: Signal = Signal("symbols_by_title", 0.6, 1.1);
const FOLDERS_BY_TITLE: Signal = Signal("folders_by_title", 1.6, 0.5);
const FILE_NAME: Signal = Signal("file_name", 1.2, 1.3);
const DEFINES_NAME: Signal = Signal("defines_name", 1.5, 0.8);
const NAMED_PATH: Signal = Signal("named_path", 1.6, 2.0);
const OPEN: Signal = Signal("open", 1.5, 1.0);
const RECENT_COMMIT: Signal = Signal("recent_commit", 2.4, 0.0);
const COMMIT_SUBJECTS: Signal = Signal("commit_subjects", 1.9, 0.0);
const BEST_PASSAGE: Signal = Signal("best_passage", 2.8, 1.8);
const WORD_PAIRS: Signal = Signal("word_pairs", 1.5, 0.8);
const NOT_SOURCE: Signal = Signal("not_source", -1.0, -1.3);

/// What is known besides the index.
pub struct Sources<'a> {
    /// What the user has open in the editor.
    pub open: &'a [RelPath],
    pub history: &'a History,
    pub read: &'a dyn Fn(&RelPath) -> Option<Arc<str>>,
}

pub struct RankedFile {
    pub entry: Arc<Entry>,
    pub score: f32,
    /// Only the best files are read.
    pub passages: Option<Passages>,
}

/// The files that match at all, best first. `text` is the prompt's terms in the files' words.
pub fn rank(entries: &[Arc<Entry>], query: &Query, text: &Field, sources: &Sources) -> Vec<RankedFile> {
    let mut ranking =
        Ranking { totals: vec![0.0; entries.len()], is_report: query.is_report, signals: Vec::new() };
    match_words(&mut ranking, entries, query, text);
    match_activity(&mut ranking, entries, query, sources);
    let named = signals::named_paths(query, entries);
    ranking.add(NAMED_PATH, named.clone());
    let mut matching: Vec<_> = (0..entries.len()).filter(|&file| ranking.totals[file] > 0.0).collect();
    // A stack trace names tests too, but a request that names one means it.
    let excuse = |named: f32| if query.is_report { 1.0 } else { 1.0 - named };
    let handicaps = entries.iter().zip(named).map(|(entry, named)| handicap(entry.role) * excuse(named));
    ranking.add(NOT_SOURCE, handicaps.collect());

    ranking.sort(&mut matching);
    let worth = text.worth(query);
    let mut passages: Vec<_> = entries.iter().map(|_| None).collect();
    for &file in matching.iter().take(READ_FILES).filter(|&&file| entries[file].role != Role::Data) {
        passages[file] = (sources.read)(&entries[file].path).map(|text| Passages::find(query, &worth, &text));
    }
    let each = |measure: fn(&Passages) -> f32| {
        passages.iter().map(|found| found.as_ref().map_or(0.0, measure)).collect()
    };
    ranking.add_scaled(BEST_PASSAGE, each(|found| found.best_window));
    ranking.add_scaled(WORD_PAIRS, each(|found| found.pairs));

    ranking.sort(&mut matching);
    for &file in matching.iter().take(READ_FILES) {
        log::trace!("map: file {:?} {}", entries[file].path.as_str(), ranking.signals_of(file));
    }
    let ranked = |file: usize| RankedFile {
        entry: Arc::clone(&entries[file]),
        score: ranking.totals[file],
        passages: passages[file].take(),
    };
    matching.into_iter().map(ranked).collect()
}

struct Ranking {
    totals: Scores,
    is_report: bool,
    signals: Vec<(&'static str, Scores)>,
}

impl Ranking {
    fn add(&mut self, Signal(name, for_request, for_report): Signal, scores: Scores) {
        let weight = if self.is_report { for_report } else { for_request };
        for (total, score) in self.totals.iter_mut().zip(&scores) {
            *total += weight * score;
        }
        self.signals.push((name, scores));
    }

    fn add_scaled(&mut self, signal: Signal, mut scores: Scores) {
        let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for score in &mut scores {
            *score /= best;
        }
        self.add(signal, scores);
    }

    fn sort(&self, files: &mut [usize]) {
        files.sort_by(|&a, &b| self.totals[b].total_cmp(&self.totals[a]));
    }

    /// For the fitting script.
    fn signals_of(&self, file: usize) -> String {
        self.signals
            .iter()
            .map(|(name, scores)| format!("{name}={:.3}", scores[file]))
            .collect::<Vec<_>>()
            .join(" ")
    }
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
    ranking.add_scaled(TEXT, text.score(0.75, anywhere));
    ranking.add_scaled(TEXT_BY_TITLE, text.score(0.5, title));

    let symbols = Field::new(query, entries.iter().map(|entry| &entry.symbol_words));
    ranking.add_scaled(SYMBOLS, symbols.score(0.5, anywhere));
    ranking.add_scaled(SYMBOLS_BY_TITLE, symbols.score(0.5, title));
    ranking.add(DEFINES_NAME, signals::defined_names(query, entries));

    let folders = Field::new(query, entries.iter().map(|entry| &entry.folder_words));
    ranking.add_scaled(FOLDERS_BY_TITLE, folders.score(0.3, title));
    // Nearly every file name is rare among file names, so a word's rarity in the text counts.
    let names = Field::new(query, entries.iter().map(|entry| &entry.name_words));
    let worth = |term| (anywhere(term) + 2.0 * title(term)) * text.rarity[term] / names.rarity[term];
    ranking.add_scaled(FILE_NAME, names.score(0.5, worth));
}

fn match_activity(ranking: &mut Ranking, entries: &[Arc<Entry>], query: &Query, sources: &Sources) {
    ranking.add(OPEN, entries.iter().map(|entry| f32::from(sources.open.contains(&entry.path))).collect());
    let (pasts, none): (Vec<_>, _) =
        (entries.iter().map(|entry| sources.history.of(entry.path.as_str())).collect(), Bag::default());
    ranking.add(RECENT_COMMIT, pasts.iter().map(|past| past.map_or(0.0, |past| past.recency)).collect());
    let subjects = Field::new(query, pasts.iter().map(|past| past.map_or(&none, |past| &past.subjects)));
    ranking.add_scaled(COMMIT_SUBJECTS, subjects.score(0.5, |term| f32::from(query.in_title[term])));
}
