//! Each way in which a file can match a prompt, as one score for each file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::entry::Entry;
use super::query::Query;
use super::words::Bag;

pub type Scores = Vec<f32>;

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

    /// What a match of each term is worth: more if it is rare, if the prompt dwells on it, or if it is in the title.
    pub fn worth(&self, query: &Query) -> Vec<f32> {
        let emphasis = |term: usize| query.weights[term] * if query.in_title[term] { 2.0 } else { 1.0 };
        self.rarity.iter().enumerate().map(|(term, rarity)| rarity * emphasis(term)).collect()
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
