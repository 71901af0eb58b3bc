//! Names and schemas that every provider takes. One odd tool makes it refuse the whole request.

use serde_json::{Map, Value, json};

use crate::text;

const MAX_NAME_BYTES: usize = 64;
/// Keywords whose values are schemas, lists of schemas, and maps of schemas.
const NESTED: [&str; 5] = ["items", "anyOf", "oneOf", "allOf", "prefixItems"];
const NAMED: [&str; 3] = ["properties", "$defs", "definitions"];

/// A name that had to change ends in a hash, so that it stays unlike any other.
pub fn name(given: &str) -> String {
    let plain = given.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if plain == given && (1..=MAX_NAME_BYTES).contains(&plain.len()) {
        return plain;
    }
    format!("{}_{}", text::head(&plain, MAX_NAME_BYTES - 7), &text::sha256_hex(given.as_bytes())[..6])
}

/// The schema as a plain object, and each property's new name with its own.
pub fn schema(given: &Value) -> (Value, Vec<(String, String)>) {
    let resolved = |schema: &Value| {
        let target =
            schema["$ref"].as_str().and_then(|reference| given.pointer(reference.strip_prefix('#')?));
        target.unwrap_or(schema).clone()
    };
    let listed = |keyword: &str| given[keyword].as_array().into_iter().flatten().map(resolved);
    let certain: Vec<_> = [given.clone(), resolved(given)].into_iter().chain(listed("allOf")).collect();
    let choices: Vec<_> = listed("anyOf").chain(listed("oneOf")).collect();

    let (mut properties, mut renamed, mut required) = (Map::new(), Vec::new(), Vec::new());
    for (own, property) in
        certain.iter().chain(&choices).filter_map(|part| part["properties"].as_object()).flatten()
    {
        let legal = name(own);
        match properties.get_mut(&legal) {
            Some(earlier) if earlier == property => {}
            Some(earlier) => *earlier = json!({"anyOf": [earlier.take(), property]}),
            None => {
                let requires = |part: &Value| {
                    part["required"].as_array().is_some_and(|names| names.contains(&json!(own)))
                };
                required.extend(certain.iter().any(requires).then(|| legal.clone()));
                renamed.extend((legal != *own).then(|| (legal.clone(), own.clone())));
                properties.insert(legal, property.clone());
            }
        }
    }
    let mut schema = json!({"type": "object", "properties": properties, "required": required});
    for keyword in ["$defs", "definitions", "additionalProperties"] {
        if let Some(value) = given.get(keyword) {
            schema[keyword] = value.clone();
        }
    }
    spell_out(&mut schema);
    (schema, renamed)
}

/// Ollama takes no `true` for a schema, and OpenAI no array without `items`.
fn spell_out(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(spell_out),
        Value::Object(keywords) => {
            let is_array = |kind: &Value| {
                kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array")))
            };
            if keywords.get("type").is_some_and(is_array) {
                keywords.entry("items").or_insert(json!({}));
            }
            keywords.shift_remove("$schema");
            for (keyword, value) in keywords {
                match value {
                    Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                        named.values_mut().for_each(spell_out)
                    }
                    _ if NESTED.contains(&keyword.as_str()) => spell_out(value),
                    _ => {}
                }
            }
        }
        _ => *schema = json!({}),
    }
}
