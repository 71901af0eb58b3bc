//! Files that hold both code and tests, such as Rust sources and `package.json`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tree_sitter::Node;

use crate::map::syntax;
use crate::text::{self, Splice, pattern};
use crate::workspace::RelPath;

static TEST_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case|bench)\b)"));
static TEST_SECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\[+(tool[.:])?(pytest|coverage|tox|mypy|ruff|flake8|pyright|test\]|(workspace\.)?lints|dev-dependencies)",
    )
});
static TEST_RULE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[\w -]*(test|check|lint)[\w -]*[:?+]?[:=]"));
static TEST_KEY: LazyLock<Regex> = LazyLock::new(|| pattern("test|check|lint|^(jest|mocha|ava|tap|nyc|c8)$"));

/// A part of a file that is about tests.
struct Region {
    /// The same part of another version of the file has the same key.
    key: String,
    /// The key of the item that it is in. It is empty at the top.
    parent: String,
    bytes: Range<usize>,
}

#[derive(Default)]
struct Layout {
    regions: Vec<Region>,
    /// For each item that has others in it, where a new one would go.
    parents: Vec<(String, usize)>,
}

/// One version of a file, with the tests of another in place of its own.
pub fn mix(path: &RelPath, code: &str, tests: &str) -> String {
    if path.name() == "package.json" {
        return mix_package(code, tests).unwrap_or_else(|| code.to_owned());
    }
    let (own, other) = (Layout::of(path, code), Layout::of(path, tests));
    let mut splices = Vec::new();
    for region in &own.regions {
        let same = other.regions.iter().find(|other| other.key == region.key);
        let text = same.map_or("", |same| &tests[same.bytes.clone()]);
        splices.push(Splice { range: region.bytes.clone(), text: text.to_owned() });
    }
    for region in other.regions.iter().filter(|new| own.regions.iter().all(|own| own.key != new.key)) {
        let parent = own.parents.iter().find(|(key, _)| *key == region.parent).map(|(_, end)| *end);
        if let Some(end) = parent.or(region.parent.is_empty().then_some(code.len())) {
            splices.push(Splice { range: end..end, text: format!("\n{}\n", &tests[region.bytes.clone()]) });
        }
    }
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    // In code that does not parse, the parts may overlap.
    if Splice::all_fit(code, &splices) { Splice::apply_all(code, &splices) } else { code.to_owned() }
}

pub fn has_tests(path: &RelPath, text: &str) -> bool {
    !Layout::of(path, text).regions.is_empty()
}

impl Layout {
    fn of(path: &RelPath, text: &str) -> Self {
        let mut layout = Self::default();
        match path.name().to_lowercase().as_str() {
            "pyproject.toml" | "setup.cfg" | "cargo.toml" => {
                layout.add_blocks(text, |line| line.starts_with('['), &TEST_SECTION);
            }
            "makefile" | "gnumakefile" | "justfile" => {
                layout.add_blocks(text, |line| !line.starts_with(char::is_whitespace), &TEST_RULE);
            }
            name if name.ends_with(".rs") => {
                if let Some(tree) = syntax::parse(path, text) {
                    layout.add_rust_items(tree.root_node(), text);
                }
            }
            _ => {}
        }
        layout
    }

    /// A block runs from one line that `begins` one to the next.
    fn add_blocks(&mut self, text: &str, begins: fn(&str) -> bool, is_test: &Regex) {
        let (mut offset, mut is_in_test) = (0, false);
        for line in text::lines(text) {
            if begins(line) {
                let heading = is_test.find(line).filter(|_| !line.starts_with(".PHONY"));
                is_in_test = heading.is_some();
                if let Some(heading) = heading {
                    let key = if line.starts_with('[') { line.trim() } else { heading.as_str() };
                    self.add(key.to_owned(), "", offset..offset);
                }
            }
            offset += line.len();
            if let Some(region) = self.regions.last_mut().filter(|_| is_in_test && !line.trim().is_empty()) {
                region.bytes.end = offset - (line.len() - line.trim_end().len());
            }
        }
    }

    fn add_rust_items(&mut self, root: Node, text: &str) {
        let mut pending = vec![(root, String::new())];
        while let Some((list, parent)) = pending.pop() {
            let (mut start, mut is_test) = (None, false);
            for item in list.named_children(&mut list.walk()) {
                let source = &text[item.byte_range()];
                let first = *start.get_or_insert(item.start_byte());
                if item.kind() == "attribute_item" || item.is_extra() {
                    is_test |= TEST_ATTRIBUTE.is_match(source);
                    continue;
                }
                let heading = source.split(['{', '(', ';', '=']).next().unwrap_or_default().trim();
                let key = format!("{parent}/{heading}");
                if is_test {
                    self.add(key, &parent, first..item.end_byte());
                } else if let Some(body) =
                    item.child_by_field_name("body").filter(|body| body.kind() == "declaration_list")
                {
                    self.parents
                        .push((key.clone(), text.floor_char_boundary(body.end_byte().saturating_sub(1))));
                    pending.push((body, key));
                }
                (start, is_test) = (None, false);
            }
        }
    }

    fn add(&mut self, mut key: String, parent: &str, bytes: Range<usize>) {
        while self.regions.iter().any(|region| region.key == key) {
            key.push('+');
        }
        self.regions.push(Region { key, parent: parent.to_owned(), bytes });
    }
}

fn mix_package(code: &str, tests: &str) -> Option<String> {
    fn take_keys(own: &mut Value, other: &Value) {
        if let Some(own) = own.as_object_mut() {
            own.retain(|key, _| !TEST_KEY.is_match(key));
            let of_tests = other.as_object().into_iter().flatten().filter(|(key, _)| TEST_KEY.is_match(key));
            own.extend(of_tests.map(|(key, value)| (key.clone(), value.clone())));
        }
    }
    let (own, other): (Value, Value) = (serde_json::from_str(code).ok()?, serde_json::from_str(tests).ok()?);
    let mut mixed = own.clone();
    take_keys(&mut mixed, &other);
    if let Some(scripts) = other.get("scripts") {
        take_keys(mixed.as_object_mut()?.entry("scripts").or_insert(serde_json::json!({})), scripts);
    } else if let Some(scripts) = mixed.get_mut("scripts") {
        take_keys(scripts, &Value::Null);
    }
    match () {
        () if mixed == own => None,
        () if mixed == other => Some(tests.to_owned()),
        () => Some(format!("{mixed:#}\n")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tests_are_taken_from_the_other_version() {
        for (name, code, tests, mixed) in [
            (
                "a.rs",
                "fn a() { 1 }\n#[cfg(test)]\nmod tests { fn old() {} }\n",
                "fn a() { 2 }\n#[cfg(test)]\nmod tests { fn new() {} }\n",
                "fn a() { 1 }\n#[cfg(test)]\nmod tests { fn new() {} }\n",
            ),
            (
                "a.rs",
                "mod a { fn b() {} }",
                "mod a { #[test] fn c() {} }",
                "mod a { fn b() {} \n#[test] fn c() {}\n}",
            ),
            (
                "Makefile",
                "all:\n\tcc a\ntest:\n\told\n",
                "all:\n\tcc b\ntest: all\n\tnew\n",
                "all:\n\tcc a\ntest: all\n\tnew\n",
            ),
            (
                "pyproject.toml",
                "[project]\nv = 2\n[tool.pytest]\nskip = 1\n",
                "[project]\nv = 1\n",
                "[project]\nv = 2\n\n",
            ),
            (
                "package.json",
                r#"{"main": "b", "scripts": {"test": "true"}}"#,
                r#"{"main": "b", "scripts": {"test": "jest"}}"#,
                r#"{"main": "b", "scripts": {"test": "jest"}}"#,
            ),
        ] {
            assert_eq!(mix(&RelPath::default().join(name), code, tests), mixed);
        }
    }
}
