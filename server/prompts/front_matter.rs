//! The header of a Markdown file. Real ones are often not quite YAML, so it is read line by line.

use std::cmp::Reverse;
use std::collections::HashMap;

/// By lower-case key, at any depth. A list is its items with commas between them.
#[derive(Default)]
pub struct Fields(HashMap<String, String>);

impl Fields {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        let items = self
            .get(key)
            .unwrap_or_default()
            .split(',')
            .map(|item| item.trim_matches([' ', '[', ']', '"', '\'']));
        items.filter(|item| !item.is_empty()).map(String::from).collect()
    }
}

/// The header's fields, and the body after it. `text` has LF endings.
pub fn split(text: &str) -> (Fields, &str) {
    let mut lines = text.trim_start().split_inclusive('\n');
    if lines.next().map(str::trim) != Some("---") {
        return (Fields::default(), text);
    }
    let header: String = lines.clone().take_while(|line| line.trim() != "---").collect();
    let body_bytes: usize = lines.skip_while(|line| line.trim() != "---").skip(1).map(str::len).sum();
    (read_fields(&header), &text[text.len() - body_bytes..])
}

/// A key, with what follows it up to the next key.
struct Entry<'a> {
    key: &'a str,
    indent: usize,
    /// The lines of its value, trimmed.
    lines: Vec<&'a str>,
    /// Its `- item` lines, without the dash.
    items: Vec<&'a str>,
}

impl Entry<'_> {
    /// Whether a line goes on with this value, even if it looks like a key, an item or a comment.
    fn continues_with(&self, line: &str, indent: usize) -> bool {
        let Some(first) = self.lines.first() else { return false };
        let is_block_or_quoted = first.starts_with(['|', '>', '"', '\'']);
        indent > self.indent && (is_block_or_quoted || !line.contains(": "))
    }

    fn value(&self) -> String {
        match self.lines.split_first() {
            None => self.items.iter().map(|item| scalar(&[item])).collect::<Vec<_>>().join(","),
            Some((first, rest)) if is_block_marker(first) => rest.join(" "),
            Some(_) => scalar(&self.lines),
        }
    }
}

fn read_fields(header: &str) -> Fields {
    let mut entries: Vec<Entry> = Vec::new();
    for line in header.lines() {
        let indent = line.len() - line.trim_start().len();
        let line = line.trim();
        if line.is_empty() {
            continue;
        }
        if let Some(last) = entries.last_mut()
            && last.continues_with(line, indent)
        {
            last.lines.push(line);
        } else if let Some((key, value)) = key_and_value(line) {
            let mut entry = Entry { key, indent, lines: Vec::new(), items: Vec::new() };
            if !without_comment(value).is_empty() {
                entry.lines.push(value);
            }
            entries.push(entry);
        } else if let Some(last) = entries.last_mut()
            && !line.starts_with('#')
        {
            match line.strip_prefix("- ") {
                Some(item) => last.items.push(item.trim()),
                None => last.lines.push(line),
            }
        }
    }
    // Of two keys with one name, the outer one is inserted last, and so counts.
    entries.sort_by_key(|entry| Reverse(entry.indent));
    Fields(entries.iter().map(|entry| (entry.key.to_lowercase(), entry.value())).collect())
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim().trim_matches(['"', '\'']);
    if !key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return None;
    }
    Some((key, value.trim()))
}

/// Such as `|` or `>-`, after which the value is on the next lines.
fn is_block_marker(value: &str) -> bool {
    let Some(options) = without_comment(value).strip_prefix(['|', '>']) else { return false };
    options.chars().all(|c| c.is_ascii_digit() || c == '+' || c == '-')
}

/// The lines as one text, without its quotes or comments.
fn scalar(lines: &[&str]) -> String {
    let whole = lines.join(" ");
    let uncommented = lines.iter().map(|line| without_comment(line)).collect::<Vec<_>>().join(" ");
    // Between quotes, a `#` starts no comment.
    unquote(&whole).or_else(|| unquote(&uncommented)).unwrap_or(uncommented)
}

fn unquote(text: &str) -> Option<String> {
    if let Some(inner) = text.strip_prefix('\'') {
        return Some(inner.strip_suffix('\'')?.replace("''", "'"));
    }
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    // YAML's usual escapes are those of JSON.
    Some(serde_json::from_str(text).unwrap_or_else(|_| inner.to_owned()))
}

fn without_comment(line: &str) -> &str {
    if line.starts_with('#') {
        return "";
    }
    line.split_once(" #").map_or(line, |(before, _)| before.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_in_yaml() {
        let cases = [
            ("a: b # comment", "b"),
            ("a: b\n# comment\nc: d", "b"),
            (r#"a: "say \"b\" #1""#, r#"say "b" #1"#),
            ("a: 'it''s' # comment", "it's"),
            ("a: b\n  https://c", "b https://c"),
            ("a:\n  b\n  c", "b c"),
            ("a: |+\n  Use: b\n\n  - c\n  # d\ne: f", "Use: b - c # d"),
            ("a: outer\nmetadata:\n  a: inner", "outer"),
            ("\"a\": b", "b"),
        ];
        for (header, value) in cases {
            assert_eq!(read_fields(header).get("a"), Some(value), "{header}");
        }
    }

    #[test]
    fn lists_read_as_in_yaml() {
        for header in ["a: [b, 'c d']", "a: [\n  b, # one\n  c d\n]", "a: # two\n- b\n- \"c d\"", "a: b, c d"]
        {
            assert_eq!(read_fields(header).list("a"), ["b", "c d"], "{header}");
        }
    }
}
