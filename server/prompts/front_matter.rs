//! The header of a Markdown file. Real ones are often not quite YAML, so it is read line by line.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::text;

/// Their values are sentences, in which `#12` is no comment.
const PROSE_KEYS: [&str; 1] = ["description"];

#[derive(Default)]
pub struct Fields {
    /// By lower-case key, at any depth, each with its line. A list is its items with commas between them.
    values: HashMap<String, (usize, String)>,
    /// What the user should mend, by line.
    pub problems: Vec<(usize, String)>,
}

impl Fields {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|(_, value)| value.trim()).filter(|value| !value.is_empty())
    }

    /// A value that is neither on nor off is a problem, and counts as off.
    pub fn flag(&mut self, key: &str) -> bool {
        let Some((line, value)) = self.values.get(key) else { return false };
        match value.trim().to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" | "1" => true,
            "false" | "no" | "n" | "off" | "0" | "" => false,
            _ => {
                self.problems.push((*line, format!("`{key}` must be true or false, so it counts as false.")));
                false
            }
        }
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
    let lines = text::lines(text);
    let Some(open) = opening_line(&lines) else { return (Fields::default(), text) };
    let rest = &lines[open + 1..];
    let close = rest.iter().position(|line| is_rule(line) || line.trim_end() == "...");
    // With no end, the header is taken to stop where its keys do.
    let is_in_header = |line: &&&str| line.starts_with([' ', '\t']) || key_and_value(line).is_some();
    let length = close.unwrap_or_else(|| rest.iter().take_while(is_in_header).count());
    let mut fields = read_fields(&rest[..length].concat(), open + 2);
    if close.is_none() {
        let why =
            format!("this header has no closing `---`, so it is taken to end at line {}.", open + 1 + length);
        fields.problems.push((open + 1, why));
    }
    let body = open + 1 + length + usize::from(close.is_some());
    (fields, &text[lines[..body].iter().map(|line| line.len()).sum::<usize>()..])
}

/// The `---` that only comments stand above, if a key follows it. Otherwise it is a rule in the text.
fn opening_line(lines: &[&str]) -> Option<usize> {
    let is_blank_or_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let mut is_in_comment = false;
    let open = lines.iter().position(|line| {
        let is_comment = is_in_comment || line.trim_start().starts_with("<!--");
        is_in_comment = is_comment && !line.contains("-->");
        !is_comment && !is_blank_or_comment(line)
    })?;
    let first = lines[open + 1..].iter().find(|line| !is_blank_or_comment(line))?;
    let is_empty = open == 0 && is_rule(lines[1]);
    if is_rule(lines[open]) && (is_empty || key_and_value(first).is_some()) { Some(open) } else { None }
}

fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().chars().all(|c| c == '-')
}

/// A key, with what follows it up to the next key.
struct Entry<'a> {
    key: &'a str,
    line: usize,
    indent: usize,
    /// The lines of its value, trimmed.
    lines: Vec<&'a str>,
    /// Its `- item` lines, without the dash.
    items: Vec<&'a str>,
}

impl Entry<'_> {
    /// Whether a line goes on with this value, even if it looks like a key, an item or a comment.
    fn continues_with(&self, indent: usize) -> bool {
        indent > self.indent && (!self.lines.is_empty() || self.is_prose())
    }

    fn is_prose(&self) -> bool {
        PROSE_KEYS.iter().any(|key| key.eq_ignore_ascii_case(self.key))
    }

    fn value(&self) -> String {
        match self.lines.split_first() {
            None => self.items.iter().map(|item| scalar(&[item], false)).collect::<Vec<_>>().join(","),
            Some((first, rest)) if is_block_marker(first) => rest.join(" "),
            Some(_) => scalar(&self.lines, self.is_prose()),
        }
    }
}

fn read_fields(header: &str, first_line: usize) -> Fields {
    let mut entries: Vec<Entry> = Vec::new();
    for (number, line) in (first_line..).zip(header.lines()) {
        let indent = line.len() - line.trim_start().len();
        let line = line.trim();
        if line.is_empty() {
            continue;
        }
        if let Some(last) = entries.last_mut()
            && last.continues_with(indent)
        {
            last.lines.push(line);
        } else if let Some((key, value)) = key_and_value(line) {
            let mut entry = Entry { key, line: number, indent, lines: Vec::new(), items: Vec::new() };
            if !without_comment(value, entry.is_prose()).is_empty() {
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
    let values = entries.iter().map(|entry| (entry.key.to_lowercase(), (entry.line, entry.value())));
    Fields { values: values.collect(), problems: Vec::new() }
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
    let Some(options) = without_comment(value, false).strip_prefix(['|', '>']) else { return false };
    options.chars().all(|c| c.is_ascii_digit() || c == '+' || c == '-')
}

/// The lines as one text, without its quotes or comments.
fn scalar(lines: &[&str], is_prose: bool) -> String {
    let whole = lines.join(" ");
    let uncommented = lines.iter().map(|line| without_comment(line, is_prose)).collect::<Vec<_>>().join(" ");
    // Between quotes, a `#` starts no comment.
    unquote(&whole).or_else(|| unquote(&uncommented)).unwrap_or(uncommented).trim().to_owned()
}

fn unquote(text: &str) -> Option<String> {
    if let Some(inner) = text.strip_prefix('\'') {
        return Some(inner.strip_suffix('\'')?.replace("''", "'"));
    }
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    // YAML's usual escapes are those of JSON.
    Some(serde_json::from_str(text).unwrap_or_else(|_| inner.to_owned()))
}

fn without_comment(line: &str, is_prose: bool) -> &str {
    let sign = if is_prose { " # " } else { " #" };
    if line.starts_with(sign.trim_start()) {
        return "";
    }
    line.split_once(sign).map_or(line, |(before, _)| before.trim_end())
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
            assert_eq!(read_fields(header, 1).get("a"), Some(value), "{header}");
        }
    }

    #[test]
    fn lists_read_as_in_yaml() {
        for header in ["a: [b, 'c d']", "a: [\n  b, # one\n  c d\n]", "a: # two\n- b\n- \"c d\"", "a: b, c d"]
        {
            assert_eq!(read_fields(header, 1).list("a"), ["b", "c d"], "{header}");
        }
    }
}
