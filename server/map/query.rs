//! A prompt as terms, names and paths to look for.

use std::collections::{BTreeMap, BTreeSet};

use super::words::{self, Term};
use crate::text;

const MAX_BYTES: usize = 16 << 10;
/// Words of English and of requests, which say nothing about where to look.
const FILLER: &str = "a an and are as at be been but by can could do does for from had has have how if in into is it its just me my no not of on or our should so than that the their them then there these they this to too us was we were what when where which while who why will with would you your also add adds added fix fixes fixed use uses using make update please instead";
const REQUEST_WORDS: usize = 40;
const FILTER_BITS: u32 = 1 << 16;

pub struct Query {
    /// In order.
    pub terms: Vec<Term>,
    /// For each term: how much the prompt dwells on it.
    pub weights: Vec<f32>,
    /// For each term: whether it is in the first line, which is often a title.
    pub in_title: Vec<bool>,
    /// Identifiers as written, each with how sure it is that it names code.
    pub names: BTreeMap<String, f32>,
    /// What looks like a path or a dotted module, with `/` between its parts, in order of mention.
    pub paths: Vec<String>,
    /// Pairs of terms that stand side by side.
    pub pairs: BTreeSet<(Term, Term)>,
    /// It is a long report, and not a short request.
    pub is_report: bool,
    filter: Vec<bool>,
}

impl Query {
    pub fn new(prompt: &str) -> Self {
        let prompt = text::head(prompt.trim(), MAX_BYTES);
        let filler: BTreeSet<_> = FILLER.split(' ').map(|word| words::term(&[word])).collect();
        let (mut counts, mut pairs) = (BTreeMap::<Term, (f32, bool)>::new(), BTreeSet::new());
        for (number, line) in prompt.lines().enumerate() {
            let mut count = |term| {
                let (count, in_title) = counts.entry(term).or_default();
                (*count, *in_title) = (*count + 1.0, *in_title || number == 0);
            };
            words::for_each_term(line, &mut count);
            let identifiers: Vec<_> = words::identifiers(line).collect();
            // "word index" may be `WordIndex` in the code.
            identifiers
                .windows(2)
                .filter(|pair| !filler.contains(&words::term(&pair[..1])))
                .for_each(|pair| count(words::term(pair)));
            pairs.extend(adjacent_terms(line));
        }
        counts.retain(|term, _| !filler.contains(term));
        pairs.retain(|(a, b)| !filler.contains(a) || !filler.contains(b));
        let mut filter = vec![false; FILTER_BITS as usize];
        counts.keys().for_each(|term| filter[(term % FILTER_BITS) as usize] = true);
        Self {
            terms: counts.keys().copied().collect(),
            weights: counts.values().map(|(count, _)| 1.0 + count.ln()).collect(),
            in_title: counts.values().map(|(_, in_title)| *in_title).collect(),
            names: names(prompt),
            paths: paths(prompt),
            pairs,
            is_report: prompt.split_whitespace().nth(REQUEST_WORDS).is_some(),
            filter,
        }
    }

    /// The index of a term in `terms`. Nearly every lookup is a miss, which the filter makes cheap.
    pub fn find(&self, term: Term) -> Option<usize> {
        self.filter[(term % FILTER_BITS) as usize].then(|| self.terms.binary_search(&term).ok())?
    }
}

pub fn adjacent_terms(line: &str) -> impl Iterator<Item = (Term, Term)> {
    let terms = words::identifiers(line).flat_map(words::parts).map(|part| words::term(&[part]));
    terms.scan(None, |previous, term| Some(previous.replace(term).zip(Some(term)))).flatten()
}

fn names(prompt: &str) -> BTreeMap<String, f32> {
    let mut names = BTreeMap::<String, f32>::new();
    for name in words::identifiers(prompt) {
        let at = name.as_ptr().addr() - prompt.as_ptr().addr();
        let is_marked =
            prompt[..at].ends_with(['`', '.', ':']) || prompt[at + name.len()..].starts_with(['(', '`']);
        let sureness = if words::parts(name).count() > 1 {
            1.0
        } else if is_marked {
            0.6
        } else {
            0.15
        };
        let known = names.entry(name.to_owned()).or_default();
        *known = known.max(sureness);
    }
    names
}

fn paths(prompt: &str) -> Vec<String> {
    let candidates = prompt
        .split(|c: char| !c.is_alphanumeric() && !"_-./\\".contains(c))
        .map(|word| word.trim_matches(['.', '-']));
    candidates
        .filter(|word| word.len() > 3 && word.contains(['.', '/', '\\']))
        .map(|word| word.replace('\\', "/"))
        .take(200)
        .collect()
}
