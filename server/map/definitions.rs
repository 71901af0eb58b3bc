//! Ranks the definitions of the best files for a prompt. `benches/repo_map/fit.py` finds the weights.

use std::collections::BTreeMap;

use super::files::RankedFile;
use super::passages::Passages;
use super::query::Query;
use super::tags::{Definition, Kind};
use super::words;

/// Definitions are looked for in so many of the best files.
const FILES: usize = 12;

/// In the order of `measure`: each signal's name, its weight for a short request, and that for a long report.
const WEIGHTS: [(&str, f32, f32); 6] = [
    ("name", 2.5, 1.9),
    ("owner", 1.0, 1.4),
    ("body", 3.5, 4.6),
    ("is_named", 2.0, 0.5),
    ("size", 0.0, 0.2),
    ("is_function", 0.5, 3.2),
];
/// So many of them are scaled so that the best definition scores 1.
const SCALED: usize = 3;
const FILE_WEIGHT: f32 = 0.6;

type Signals = [f32; WEIGHTS.len()];

pub struct RankedDefinition<'a> {
    /// The rank of its file.
    pub file: usize,
    pub definition: &'a Definition,
    /// The chance that it is the one that is meant. All of them add up to 1.
    pub chance: f32,
    /// The prompt spells its name, or a word of it.
    pub is_named: bool,
}

/// The definitions that match at all, best first.
pub fn rank<'a>(files: &'a [RankedFile], query: &Query, worth: &[f32]) -> Vec<RankedDefinition<'a>> {
    let mut candidates = Vec::new();
    for (rank, file) in files.iter().enumerate().take(FILES) {
        let Some(passages) = &file.passages else { continue };
        let definitions = &file.entry.definitions;
        for (at, definition) in definitions.iter().enumerate() {
            let signals =
                measure(definition, (&definitions[..at], definitions.get(at + 1)), passages, query, worth);
            if signals[..SCALED].iter().any(|signal| *signal > 0.0) {
                candidates.push((rank, definition, signals));
            }
        }
    }
    let mut best = [1.0; WEIGHTS.len()];
    for (at, best) in best.iter_mut().enumerate().take(SCALED) {
        *best = candidates.iter().map(|(.., signals)| signals[at]).fold(f32::MIN_POSITIVE, f32::max);
    }
    let mut ranked = Vec::new();
    for (file, definition, signals) in candidates {
        let signals: Signals = std::array::from_fn(|at| signals[at] / best[at]);
        let lead = files[file].score - files[0].score;
        log::trace!(
            "map: definition {:?} {} {} {} file={lead:.3}",
            files[file].entry.path.as_str(),
            definition.line,
            definition.name,
            describe(&signals)
        );
        let weights = WEIGHTS
            .iter()
            .map(|&(_, for_request, for_report)| if query.is_report { for_report } else { for_request });
        let own: f32 = weights.zip(signals).map(|(weight, signal)| weight * signal).sum();
        let score = own + FILE_WEIGHT * lead;
        ranked.push(RankedDefinition { file, definition, chance: score.exp(), is_named: signals[0] > 0.0 });
    }
    let total: f32 = ranked.iter().map(|ranked| ranked.chance).sum();
    for ranked in &mut ranked {
        ranked.chance /= total;
    }
    ranked.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    ranked
}

/// `before` and `next` are the definitions around it in its file.
fn measure(
    definition: &Definition,
    (before, next): (&[Definition], Option<&Definition>),
    passages: &Passages,
    query: &Query,
    worth: &[f32],
) -> Signals {
    // A type's methods speak for themselves.
    let last_line = match next {
        Some(next) if definition.kind == Kind::Type => {
            definition.last_line.min(next.line.saturating_sub(1).max(definition.line))
        }
        _ => definition.last_line,
    };
    let end = passages.lines.len().min(last_line as usize);
    let lines = passages.lines.get(definition.line as usize - 1..end).unwrap_or_default();
    let owner = before.iter().rev().take(200).find(|earlier| earlier.last_line >= definition.last_line);
    [
        worth_of_name(&definition.name, query, worth),
        owner.map_or(0.0, |owner| worth_of_name(&owner.name, query, worth)),
        worth_of_body(lines, worth),
        query.names.get(&definition.name).copied().unwrap_or(0.0),
        (lines.len() as f32).ln_1p(),
        f32::from(definition.kind == Kind::Function),
    ]
}

/// A name counts for less by the share of its words that the prompt lacks.
fn worth_of_name(name: &str, query: &Query, worth: &[f32]) -> f32 {
    let (mut total, mut found, mut count) = (0.0, 0.0, 0.0_f32);
    words::for_each_term(name, |term| {
        count += 1.0;
        if let Some(at) = query.find(term) {
            total += worth[at];
            found += 1.0;
        }
    });
    (total * found / count.max(1.0)).sqrt()
}

/// BM25, with lines as the unit.
fn worth_of_body(lines: &[Vec<usize>], worth: &[f32]) -> f32 {
    const USUAL_LINES: f32 = 25.0;
    let mut counts = BTreeMap::<usize, f32>::new();
    for &term in lines.iter().flatten() {
        *counts.entry(term).or_default() += 1.0;
    }
    let saturation = 0.5 + 0.5 * lines.len() as f32 / USUAL_LINES;
    counts.into_iter().map(|(term, count)| worth[term] * count / (count + saturation)).sum()
}

/// For the fitting script.
fn describe(signals: &Signals) -> String {
    WEIGHTS
        .iter()
        .zip(signals)
        .map(|((name, ..), signal)| format!("{name}={signal:.3}"))
        .collect::<Vec<_>>()
        .join(" ")
}
