//! Text as hashed terms. `filter_entry`, `FilterEntry` and "filtering entries" share terms.

use serde::{Deserialize, Serialize};

/// The low bits of a packed term hold its count.
const COUNT_BITS: u32 = 6;
const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;
/// Anything longer is a hash or encoded data.
const MAX_WORD_BYTES: usize = 60;

pub type Term = u32;

pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| (2..=MAX_WORD_BYTES).contains(&word.len()))
}

/// `HTTPServer_v2` is `HTTP`, `Server` and `v2`.
pub fn parts(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let bytes = rest.as_bytes();
        let starts_part = |at: usize| {
            let follows_acronym = || {
                bytes
                    .get(at + 1)
                    .is_some_and(|next| next.is_ascii_lowercase() && (*next != b's' || bytes.len() > at + 2))
            };
            bytes[at] == b'_'
                || (bytes[at].is_ascii_uppercase()
                    && (!bytes[at - 1].is_ascii_uppercase() || follows_acronym()))
        };
        let part;
        (part, rest) = rest.split_at((1..bytes.len()).find(|&at| starts_part(at)).unwrap_or(bytes.len()));
        (!part.is_empty()).then_some(part)
    })
}

/// Strips the commonest English endings, roughly. It need only treat like words alike.
fn stem(word: &[u8]) -> &[u8] {
    fn strip<'a>(word: &'a [u8], endings: &[&str]) -> &'a [u8] {
        let fits = |ending: &&&str| {
            word.len() >= ending.len() + 3
                && word[word.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
        };
        endings.iter().find(fits).map_or(word, |ending| &word[..word.len() - ending.len()])
    }
    let word = strip(
        strip(word, &["s"]),
        &["ating", "ated", "ing", "ied", "ed", "ation", "ate", "ion", "er", "or", "ie", "e", "y"],
    );
    match word {
        [shorter @ .., last] if shorter.len() >= 3 && shorter.last() == Some(last) => shorter,
        _ => word,
    }
}

/// The term for one or more words written together, whatever their case and underscores.
pub fn term(words: &[&str]) -> Term {
    let Some((last, earlier)) = words.split_last() else { return 0 };
    let bytes = earlier.iter().flat_map(|word| word.bytes()).chain(stem(last.as_bytes()).iter().copied());
    hash(bytes.filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())) >> COUNT_BITS
}

/// Identifies a name exactly as it is spelled.
pub fn name_id(name: &str) -> u32 {
    hash(name.bytes())
}

/// FNV-1a with a final mix. It is part of the cache's format.
fn hash(bytes: impl Iterator<Item = u8>) -> u32 {
    let hash = bytes
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Each identifier whole, and its parts if it has several.
pub fn for_each_term(text: &str, mut each: impl FnMut(Term)) {
    for identifier in identifiers(text) {
        each(term(&[identifier]));
        parts(identifier)
            .filter(|part| part.len() > 1 && part.len() < identifier.len())
            .for_each(|part| each(term(&[part])));
    }
}

/// Terms with their counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bag {
    /// In order.
    packed: Box<[u32]>,
    pub length: u32,
}

impl Bag {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut terms = Vec::new();
        texts.into_iter().for_each(|text| for_each_term(text, |term| terms.push(term)));
        terms.sort_unstable();
        let packed =
            terms.chunk_by(u32::eq).map(|run| run[0] << COUNT_BITS | (run.len() as u32).min(MAX_COUNT));
        Self { packed: packed.collect(), length: terms.len() as u32 }
    }

    pub fn terms(&self) -> impl Iterator<Item = (Term, u32)> {
        self.packed.iter().map(|packed| (packed >> COUNT_BITS, packed & MAX_COUNT))
    }

    pub fn contains(&self, term: Term) -> bool {
        self.packed.binary_search_by_key(&term, |packed| packed >> COUNT_BITS).is_ok()
    }
}
