//! How closely a prompt's terms stand together in one file's text.

use std::collections::HashSet;

use super::query::{self, Query};
use super::words::{self, Term};
use crate::text;

const WINDOW_LINES: usize = 20;

#[derive(Default)]
pub struct Passages {
    /// The terms of each line, as indexes in the query, each once.
    pub lines: Vec<Vec<usize>>,
    /// The worth of the different terms in the best run of lines.
    pub best_window: f32,
    /// The worth of the different pairs of terms that stand side by side here, as they do in the prompt.
    pub pairs: f32,
    /// The best line's number, from 1, and its text.
    pub quote: Option<(u32, String)>,
}

impl Passages {
    pub fn find(query: &Query, worth: &[f32], content: &str) -> Self {
        let mut found = Self::default();
        let mut pairs = HashSet::new();
        let mut best_line = 0.0;
        for (number, line) in (1..).zip(content.lines()) {
            let mut terms = Vec::new();
            words::for_each_term(line, |term| terms.extend(query.find(term)));
            terms.sort_unstable();
            terms.dedup();
            let score: f32 = terms.iter().map(|&term| worth[term]).sum();
            if score > best_line {
                best_line = score;
                found.quote = Some((number, text::clip(line.trim(), 120).into()));
            }
            if terms.len() > 1 {
                for pair in query::adjacent_terms(line) {
                    if query.pairs.contains(&pair) && pairs.insert(pair) {
                        found.pairs += worth_of_pair(pair, query, worth);
                    }
                }
            }
            found.lines.push(terms);
        }
        found.best_window = best_window(&found.lines, worth);
        found
    }
}

/// A pair is worth what its commoner term is.
fn worth_of_pair((first, second): (Term, Term), query: &Query, worth: &[f32]) -> f32 {
    let worth_of = |term| query.find(term).map_or(0.5, |at| worth[at]);
    worth_of(first).min(worth_of(second))
}

fn best_window(lines: &[Vec<usize>], worth: &[f32]) -> f32 {
    let mut counts = vec![0_usize; worth.len()];
    let (mut window, mut best) = (0.0, 0.0_f32);
    for (number, line) in lines.iter().enumerate() {
        if let Some(expired) = number.checked_sub(WINDOW_LINES) {
            for &term in &lines[expired] {
                counts[term] -= 1;
                if counts[term] == 0 {
                    window -= worth[term];
                }
            }
        }
        for &term in line {
            counts[term] += 1;
            if counts[term] == 1 {
                window += worth[term];
            }
        }
        best = best.max(window);
    }
    best
}
