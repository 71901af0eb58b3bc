//! What a request says about the code that it means.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z_$][\w$]*"));
static QUOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[\s(])(?:"([^"]+)"|'([^']+)'|`([^`]+)`|“([^”]+)”|(\d[\d.]*\d))"#));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[\w./-]+\.(py|[cm]?[jt]sx?|rs|go|rb|java|kt|lua|php|cs|cc?|cpp|h|sh|swift)\b")
});
static RENAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\brename\b(.+?)\b(?:to|as|into) [`'\x22]?([A-Za-z_$][\w$]*)"));
static NEW_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(add|write|create|implement|define|need|want|new)\b"));
static CONJUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[`() ]*(,|,? ?(and|or|&|plus|as well as)( in| also)?)[` ]*$"));
const KINDS: [&str; 5] = ["function", "method", "helper", "called", "named"];
const FILLERS: &str = "the a an in of its local variable parameter argument constant class function method helper private that which to for";

pub struct Clues {
    /// With no names of files in it.
    text: String,
    words: Vec<Word>,
    /// Quotations, numbers, and words that are written like code.
    pub literals: Vec<String>,
}

struct Word {
    text: String,
    start: usize,
    is_code: bool,
    is_call: bool,
}

impl Clues {
    pub fn of(request: &str) -> Self {
        let text = FILE_NAME.replace_all(request, " ").into_owned();
        let mut words = Vec::new();
        for found in WORD.find_iter(&text) {
            let (word, is_call) = (found.as_str(), text[found.end()..].starts_with('('));
            let has_case = word.chars().skip(1).any(char::is_uppercase);
            let is_code =
                is_call || has_case || word.contains('_') || text[..found.start()].ends_with(['`', '.']);
            words.push(Word { text: word.to_owned(), start: found.start(), is_code, is_call });
        }
        let quotes = QUOTE
            .captures_iter(&text)
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()));
        let mut literals: Vec<_> =
            quotes.chain(words.iter().filter(|word| word.is_code).map(|word| word.text.clone())).collect();
        literals.sort();
        literals.dedup();
        Self { text, words, literals }
    }

    /// How surely the request names this, from 0 to 1. A plain word may be there by chance.
    pub fn names(&self, name: &str) -> f32 {
        let sureness = |(index, word): (usize, &Word)| match word.text == name {
            true if word.is_code || index == 0 || self.follows_kind(index) => 1.0,
            true => 0.6,
            false => 0.0,
        };
        self.words.iter().enumerate().map(sureness).fold(0.0, f32::max)
    }

    /// Whether it lists the two together, as in "`a` and `b`".
    pub fn joins(&self, one: &str, other: &str) -> bool {
        let ends =
            self.words.iter().filter(|word| word.text == one || word.text == other).collect::<Vec<_>>();
        ends.windows(2).any(|pair| {
            pair[0].text != pair[1].text
                && CONJUNCTION.is_match(&self.text[pair[0].start + pair[0].text.len()..pair[1].start])
        })
    }

    /// The old name and the new one, if all that it asks for is to rename something that `exists`.
    pub fn rename(&self, exists: impl Fn(&str) -> bool) -> Option<(String, String)> {
        let found = RENAME.captures(&self.text)?;
        let mut names = WORD.find_iter(&found[1]).map(|word| word.as_str());
        let old = names.find(|name| !is_filler(name) && exists(name))?;
        Some((old.to_owned(), found[2].to_owned()))
    }

    /// The name of a function that it asks for, and that does not exist yet.
    pub fn new_function(&self, exists: impl Fn(&str) -> bool) -> Option<&str> {
        let asked = NEW_CODE.find(&self.text)?.start();
        let is_named = |(index, word): &(usize, &Word)| {
            let precedes_kind =
                self.words.get(index + 1).is_some_and(|next| KINDS.contains(&next.text.as_str()));
            word.start > asked
                && !is_filler(&word.text)
                && !KINDS.contains(&word.text.as_str())
                && (word.is_call || self.follows_kind(*index) || (word.is_code && precedes_kind))
        };
        // Only the first counts, since the others are what the new code is to call.
        let (_, word) = self.words.iter().enumerate().find(is_named)?;
        (!exists(&word.text)).then_some(&word.text)
    }

    pub fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|word| word.text.eq_ignore_ascii_case(wanted))
    }

    fn follows_kind(&self, index: usize) -> bool {
        index.checked_sub(1).is_some_and(|before| KINDS.contains(&self.words[before].text.as_str()))
    }
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

/// Where `part` stands in `text`, and is not a piece of a longer name.
pub fn whole_matches<'a>(text: &'a str, part: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(part).map(|(start, _)| start).filter(move |start| {
        let goes_back = part.starts_with(is_in_name) && text[..*start].ends_with(is_in_name);
        let goes_on = part.ends_with(is_in_name) && text[start + part.len()..].starts_with(is_in_name);
        !goes_back && !goes_on
    })
}

pub fn is_about_comments(request: &str) -> bool {
    static WORDS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(docs?|docstring|document|jsdoc|comment|decorat|attribute)"));
    WORDS.is_match(request)
}
