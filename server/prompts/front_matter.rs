//! The header of a Markdown file. Real ones are often not quite YAML.

use std::collections::HashMap;

use yaml_rust2::{Yaml, YamlLoader};

/// A longer header is read line by line, which nesting cannot exhaust.
const MAX_YAML_BYTES: usize = 4 << 10;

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
    (as_yaml(&header).unwrap_or_else(|| line_by_line(&header)), &text[text.len() - body_bytes..])
}

fn as_yaml(header: &str) -> Option<Fields> {
    // An alias can stand for a huge tree.
    let is_tame = header.len() <= MAX_YAML_BYTES && !(header.contains('&') && header.contains('*'));
    let documents = YamlLoader::load_from_str(Some(header).filter(|_| is_tame)?).ok()?;
    let scalar = |value: &Yaml| match value {
        Yaml::String(text) | Yaml::Real(text) => text.clone(),
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(flag) => flag.to_string(),
        _ => String::new(),
    };
    let (mut fields, mut tables) = (HashMap::new(), vec![documents.first()?.as_hash()?]);
    while let Some(table) = tables.pop() {
        for (key, value) in table {
            tables.extend(value.as_hash());
            let text = value.as_vec().map_or_else(
                || scalar(value),
                |items| items.iter().map(scalar).collect::<Vec<_>>().join(","),
            );
            fields.entry(scalar(key).to_lowercase()).or_insert(text);
        }
    }
    Some(Fields(fields))
}

fn line_by_line(header: &str) -> Fields {
    let (mut fields, mut key) = (HashMap::<String, String>::new(), String::new());
    for line in header.lines().map(str::trim) {
        let pair = line
            .split_once(':')
            .filter(|(key, _)| key.trim().chars().all(|c| c.is_alphanumeric() || "-_".contains(c)));
        match (pair, line.strip_prefix("- ")) {
            (_, Some(item)) => fields.entry(key.clone()).or_default().extend([",", item]),
            (Some((name, value)), _) => {
                key = name.trim().to_lowercase();
                let value = value.trim().trim_matches(['"', '\'']);
                fields.insert(
                    key.clone(),
                    if matches!(value, ">" | ">-" | "|" | "|-") { "" } else { value }.to_owned(),
                );
            }
            (None, None) => fields.entry(key.clone()).or_default().extend([" ", line]),
        }
    }
    Fields(fields)
}
