//! Each way in which a file can match a prompt, as one score for each file.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::entry::Entry;
use super::query::{self, Query};
use super::words::{self, Bag};

pub type Scores = Vec<f32>;

const WINDOW_LINES: usize = 20;

/// The prompt's terms as they occur in one field of every file.
pub struct Field {
    /// The file, the term's index in the query, and its count.
    hits: Vec<(usize, usize, f32)>,
    /// Each file's length against the average.
    lengths: Vec<f32>,
    pub rarity: Vec<f32>,
}

impl Field {
    pub fn new<'a>(query: &Query, bags: impl Iterator<Item = &'a Bag>) -> Self {
        let (mut hits, mut lengths, mut holders) = (Vec::new(), Vec::new(), vec![0.0_f32; query.terms.len()]);
        for (file, bag) in bags.enumerate() {
            hits.extend(
                bag.terms().filter_map(|(term, count)| Some((file, query.find(term)?, count as f32))),
            );
            lengths.push(bag.length as f32);
        }
        hits.iter().for_each(|&(_, term, _)| holders[term] += 1.0);
        let files = lengths.iter().filter(|&&length| length > 0.0).count().max(1) as f32;
        let average = (lengths.iter().sum::<f32>() / files).max(1.0);
        lengths.iter_mut().for_each(|length| *length /= average);
        let rarity =
            holders.iter().map(|holders| ((files - holders + 0.5) / (holders + 0.5)).ln_1p()).collect();
        Self { hits, lengths, rarity }
    }

    /// BM25. `length_bias` is its `b`.
    pub fn score(&self, length_bias: f32, weight: impl Fn(usize) -> f32) -> Scores {
        const SATURATION: f32 = 1.5;
        let mut scores = vec![0.0; self.lengths.len()];
        for &(file, term, count) in &self.hits {
            let norm = 1.0 - length_bias + length_bias * self.lengths[file];
            scores[file] += weight(term) * self.rarity[term] * count / (count + SATURATION * norm);
        }
        scores
    }
}

/// Files that define a name in the prompt. From 0 to 1.
pub fn defined_names(query: &Query, entries: &[Arc<Entry>]) -> Scores {
    let mut definers = BTreeMap::<&str, BTreeSet<usize>>::new();
    for (file, entry) in entries.iter().enumerate() {
        let named = entry.definitions.iter().filter(|definition| query.names.contains_key(&definition.name));
        named.for_each(|definition| _ = definers.entry(&definition.name).or_default().insert(file));
    }
    let mut scores = vec![0.0; entries.len()];
    for (name, files) in definers {
        files.iter().for_each(|&file| scores[file] += query.names[name] / files.len() as f32);
    }
    let best = scores.iter().copied().fold(1.0, f32::max);
    scores.into_iter().map(|score| (score / best).sqrt()).collect()
}

/// Files whose path or module the prompt spells out, as a stack trace does. From 0 to 1.
pub fn named_paths(query: &Query, entries: &[Arc<Entry>]) -> Scores {
    let mut by_stem = HashMap::<&str, Vec<usize>>::new();
    entries.iter().enumerate().filter(|_| !query.paths.is_empty()).for_each(|(at, entry)| {
        by_stem.entry(module(entry.path.as_str()).next().unwrap_or("")).or_default().push(at)
    });
    let mut scores = vec![0.0_f32; entries.len()];
    for mention in &query.paths {
        let parts: Vec<_> = mention.split(['/', '.']).collect();
        // The file's name may be followed by its extension, or by what it defines.
        let fits = (0..parts.len())
            .flat_map(|last| by_stem.get(parts[last]).into_iter().flatten().map(move |&file| (last, file)));
        let fits = fits.filter_map(|(last, file)| {
            let path = entries[file].path.as_str();
            let shared = module(path).zip(parts[..=last].iter().rev()).take_while(|(a, b)| a == *b).count();
            let has_extension = mention.rsplit('/').next() == path.rsplit('/').next();
            (shared > 1 || has_extension).then_some((shared + usize::from(has_extension), file))
        });
        let fits: Vec<_> = fits.collect();
        let best = fits.iter().map(|(shared, _)| *shared).max();
        let files: Vec<_> =
            fits.iter().filter(|(shared, _)| Some(*shared) == best).map(|(_, file)| *file).collect();
        files.iter().for_each(|&file| scores[file] = scores[file].max(1.0 / files.len() as f32));
    }
    let total = scores.iter().sum::<f32>().max(1.0);
    scores.into_iter().map(|score| score / total.powf(0.25)).collect()
}

/// A path's names from the last to the first, as an import would spell them.
fn module(path: &str) -> impl Iterator<Item = &str> {
    let bare = path
        .rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .map_or(path, |(bare, _)| bare);
    bare.rsplit('/').skip_while(|name| matches!(*name, "__init__" | "mod"))
}

/// How closely the prompt's terms stand together in one file's text.
#[derive(Default)]
pub struct Passages {
    pub best_window: f32,
    best_line: f32,
    pub pairs: f32,
    /// The best line's number, from 1, and its text.
    pub quote: Option<(u32, String)>,
    /// Every line's score.
    pub lines: Vec<f32>,
}

impl Passages {
    pub fn find(query: &Query, worth: &[f32], content: &str) -> Self {
        let (mut found, mut pairs) = (Self::default(), HashSet::new());
        let (mut last_seen, mut window, mut in_line) =
            (vec![None; worth.len()], 0.0, Vec::<Vec<usize>>::new());
        for (number, line) in content.lines().enumerate() {
            let mut terms = Vec::new();
            words::for_each_term(line, |term| terms.extend(query.find(term)));
            terms.sort_unstable();
            terms.dedup();
            let expired = number.checked_sub(WINDOW_LINES);
            for &term in expired.iter().flat_map(|&expired| &in_line[expired]) {
                window -= if last_seen[term].take_if(|seen| Some(*seen) == expired).is_some() {
                    worth[term]
                } else {
                    0.0
                };
            }
            window += terms
                .iter()
                .filter(|&&term| last_seen[term].replace(number).is_none())
                .map(|&term| worth[term])
                .sum::<f32>();
            let score: f32 = terms.iter().map(|&term| worth[term]).sum();
            if score > found.best_line {
                (found.best_line, found.quote) =
                    (score, Some((number as u32 + 1, crate::text::clip(line.trim(), 120).into())));
            }
            if terms.len() > 1 {
                let rarest = |(a, b)| {
                    [a, b]
                        .map(|term| query.find(term).map_or(0.5, |at| worth[at]))
                        .into_iter()
                        .fold(f32::MAX, f32::min)
                };
                found.pairs += query::adjacent_terms(line)
                    .filter(|pair| query.pairs.contains(pair) && pairs.insert(*pair))
                    .map(rarest)
                    .sum::<f32>();
            }
            found.best_window = found.best_window.max(window);
            found.lines.push(score);
            in_line.push(terms);
        }
        found
    }
}
