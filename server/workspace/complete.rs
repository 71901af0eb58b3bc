//! Completes a path from a few of its letters.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::RelPath;

const MAX_COMPLETIONS: usize = 50;
/// The matcher's scores are 16 bits wide, and a much longer query could overflow them.
const MAX_QUERY_BYTES: usize = 1000;

/// A path that matches. The order of the fields is the order of preference.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    path_score: Reverse<u16>,
    name_score: Reverse<Option<u16>>,
    length: usize,
    path: RelPath,
}

/// The files whose paths have the letters of `query` in order, whatever their case. The best is first.
pub fn complete_path(query: &str, files: Vec<RelPath>) -> Vec<RelPath> {
    if query.len() > MAX_QUERY_BYTES {
        return Vec::new();
    }
    // Both sides are put in lower case here, since the matcher's own folding panics on letters such as µ.
    let query = query.to_lowercase();
    let pattern = Atom::new(&query, CaseMatching::Respect, Normalization::Never, AtomKind::Fuzzy, false);
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let mut buffer = Vec::new();
    let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher);

    let mut candidates = Vec::new();
    for path in files {
        let lowercase = path.as_str().to_lowercase();
        let Some(path_score) = score(&lowercase) else { continue };
        let name = lowercase.rsplit('/').next().unwrap_or_default();
        candidates.push(Candidate {
            path_score: Reverse(path_score),
            name_score: Reverse(score(name)),
            length: lowercase.len(),
            path,
        });
    }
    candidates.sort();
    candidates.into_iter().take(MAX_COMPLETIONS).map(|candidate| candidate.path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complete(query: &str, paths: &[&str]) -> Vec<String> {
        let files = paths.iter().map(|path| serde_json::from_value((*path).into()).unwrap()).collect();
        complete_path(query, files).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn the_start_of_a_name_ranks_first() {
        let paths = ["sparse.rs", "parser/a.rs", "src/deep/Parser.rs", "other.rs"];
        assert_eq!(complete("PARS", &paths), ["src/deep/Parser.rs", "parser/a.rs", "sparse.rs"]);
        assert_eq!(complete("sdp", &paths), ["src/deep/Parser.rs"]);
        assert_eq!(complete("", &paths).len(), paths.len());
    }

    #[test]
    fn any_letter_matches_itself() {
        let paths = ["a/µ-x-s.rs", "É b$.md"];
        assert_eq!(complete("µs", &paths), ["a/µ-x-s.rs"]);
        assert_eq!(complete("é b$", &paths), ["É b$.md"]);
        assert_eq!(complete(r"é\", &[r"é\a", "éa"]), [r"é\a"]);
    }
}
