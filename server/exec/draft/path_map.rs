//! Turns the paths that the model knows into those of a copied draft, and back.

use std::borrow::Cow;
use std::path::Path;

use crate::shell::path_words::{self, Quoting};
use crate::text::Splice;
use crate::workspace::FileBytes;

/// Pairs of a real folder and the one that stands for it. It is empty where the two are the same.
#[derive(Clone, Default)]
pub struct PathMap(Vec<(String, String)>);

impl PathMap {
    pub fn add(&mut self, real: &Path, own: &Path) {
        let (real, own) = (real.to_string_lossy().into_owned(), own.to_string_lossy().into_owned());
        if cfg!(windows) {
            // Git's bash spells `C:\a` as `C:/a` and as `/c/a`.
            let slashed = |path: &str| path.replace('\\', "/");
            let rooted = |path: &str| match slashed(path).split_once(':') {
                Some((drive, rest)) => format!("/{}{rest}", drive.to_lowercase()),
                None => slashed(path),
            };
            self.0.extend([(slashed(&real), slashed(&own)), (rooted(&real), rooted(&own))]);
        }
        self.0.push((real, own));
    }

    pub fn to_draft<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let pairs: Vec<_> = self.0.iter().map(|(real, own)| (real.as_str(), own.as_str())).collect();
        replaced(text, &pairs)
    }

    pub fn to_real<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        // Nothing else looks like one of the draft's paths, so each counts wherever it stands.
        for (own, real) in self.backwards() {
            if text.contains(own) {
                text = text.replace(own, real).into();
            }
        }
        text
    }

    pub fn content_to_real(&self, mut content: FileBytes) -> FileBytes {
        if !self.0.is_empty()
            && let Ok(text) = str::from_utf8(&content.bytes)
            && let Cow::Owned(real) = self.to_real(text)
        {
            content.bytes = real.into_bytes();
        }
        content
    }

    /// Each of the draft's paths with its real one, the longest first.
    pub fn backwards(&self) -> Vec<(&str, &str)> {
        let mut pairs: Vec<_> = self.0.iter().map(|(real, own)| (own.as_str(), real.as_str())).collect();
        pairs.retain(|(own, real)| own != real);
        pairs.sort_by_key(|(own, _)| std::cmp::Reverse(own.len()));
        pairs
    }

    /// The script with the draft's paths in its arguments and redirections.
    pub fn script(&self, source: &str) -> String {
        let pairs: Vec<_> = self.0.iter().map(|(real, own)| (real.as_str(), own.as_str())).collect();
        if !pairs.iter().any(|(real, _)| source.contains(real)) {
            return source.to_owned();
        }
        let mut splices = Vec::new();
        for (range, quoting) in path_words::find(source) {
            for Splice { range: found, text } in occurrences(&source[range.clone()], &pairs) {
                let range = range.start + found.start..range.start + found.end;
                splices.push(Splice { range, text: Quoting::quote(quoting, &text) });
            }
        }
        Splice::apply_all(source, &splices)
    }
}

fn replaced<'a>(text: &'a str, pairs: &[(&str, &str)]) -> Cow<'a, str> {
    let splices = occurrences(text, pairs);
    if splices.is_empty() { text.into() } else { Splice::apply_all(text, &splices).into() }
}

/// Where the first path of a pair stands whole. Of two that begin at one place, the longer counts.
fn occurrences(text: &str, pairs: &[(&str, &str)]) -> Vec<Splice> {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-+@~".contains(c);
    let mut found = Vec::new();
    for (from, to) in pairs {
        for (start, _) in text.match_indices(from) {
            let (before, after) = (&text[..start], &text[start + from.len()..]);
            let name = &before[before.trim_end_matches(is_in_name).len()..];
            let is_option = name.starts_with('-') && !before[..start - name.len()].ends_with('/');
            let goes_on = after.trim_start_matches('.').starts_with(is_in_name);
            if (name.is_empty() || is_option) && !before.ends_with(['*', '}', ')']) && !goes_on {
                found.push(Splice { range: start..start + from.len(), text: (*to).to_owned() });
            }
        }
    }
    found.sort_by_key(|splice| (splice.range.start, std::cmp::Reverse(splice.range.end)));
    let mut end = 0;
    found.retain(|splice| {
        let is_apart = splice.range.start >= end;
        end = end.max(splice.range.end);
        is_apart
    });
    found
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_in_arguments_and_redirections_change() {
        let mut map = PathMap::default();
        map.add("/tmp".as_ref(), "/t t".as_ref());
        map.add("/tmp/p".as_ref(), "/c/tmp/p".as_ref());
        for (script, mapped) in [
            ("cd /tmp/p && cc -I/tmp/p/i >/tmp/x", "cd /c/tmp/p && cc -I/c/tmp/p/i >'/t t'/x"),
            ("A=/tmp/p:/tmp/pq ls \"/tmp/a\" '/tmp'", "A=/c/tmp/p:'/t t'/pq ls \"/t t/a\" '/t t'"),
            ("ls a/tmp ./tmp $A/tmp /tmpfile /tmp.d", "ls a/tmp ./tmp $A/tmp /tmpfile /tmp.d"),
            ("cat > /tmp/p/a <<EOF\n/tmp/p\nEOF", "cat > /c/tmp/p/a <<EOF\n/tmp/p\nEOF"),
            ("echo /tmp/p $(ls /tmp/p) >> /tmp/p/a", "echo /tmp/p $(ls /c/tmp/p) >> /c/tmp/p/a"),
            (
                "grep -rn /tmp/p /tmp/p; sed -e 's,/tmp,,' /tmp/p",
                "grep -rn /tmp/p /c/tmp/p; sed -e 's,/tmp,,' /c/tmp/p",
            ),
        ] {
            assert_eq!(map.script(script), mapped);
        }
        assert_eq!(map.to_real("in /c/tmp/p/a and /t t/b"), "in /tmp/p/a and /tmp/b");
    }
}
