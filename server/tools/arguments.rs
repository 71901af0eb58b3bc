//! Turns a tool's argument struct into a JSON Schema, and a call's JSON into that struct.

use anyhow::{Result, anyhow, bail};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Names that models trained on other agents send, as [`fold`] spells them.
const ALIASES: [(&str, &str); 3] = [("oldstring", "oldtext"), ("newstring", "newtext"), ("filepath", "path")];

/// The schema that the model is given. A field's doc comment becomes its description.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut root = settings.into_generator().into_root_schema_for::<T>();
    // The struct's own doc comment is for readers of the code.
    root.remove("description");
    simplify(root.as_value())
}

/// Keeps only the keywords that every provider accepts. Their order is fixed, because a change to
/// the bytes of a request empties the provider's cache.
fn simplify(schema: &Value) -> Value {
    // An `Option` has the type `[T, "null"]`. It is enough that it is not required.
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    let mut simple = json!({"type": kind});
    for keyword in ["description", "enum"] {
        if let Some(value) = schema.get(keyword) {
            simple[keyword] = value.clone();
        }
    }
    if let Some(items) = schema.get("items") {
        simple["items"] = simplify(items);
    }
    if let Some(properties) = schema["properties"].as_object() {
        for (name, property) in properties {
            simple["properties"][name] = simplify(property);
        }
        simple["required"] = schema.get("required").cloned().unwrap_or_else(|| json!([]));
    }
    simple
}

/// Reads a call's arguments, and forgives the slips that models often make. A null counts as absent.
/// An unknown argument keeps its name, for a struct that collects those with `#[serde(flatten)]`.
pub fn parse<T: DeserializeOwned + JsonSchema>(given: &Value) -> Result<T> {
    let schema = schema::<T>();
    let mut arguments = Map::new();
    for (key, value) in given.as_object().into_iter().flatten() {
        if value.is_null() {
            continue;
        }
        let Some(name) = parameter_name(key, &schema) else {
            arguments.insert(key.clone(), value.clone());
            continue;
        };
        let kind = schema["properties"][name]["type"].as_str().unwrap_or_default();
        let Some(converted) = convert(value, kind) else {
            bail!("\"{key}\" must be of type {kind}. Send the call again.");
        };
        arguments.insert(name.to_owned(), converted);
    }
    let arguments = Value::Object(arguments);
    check_required(&arguments, &schema)?;
    serde_json::from_value(arguments)
        .map_err(|error| anyhow!("The arguments are not valid: {error}. Send the call again."))
}

/// Fails if an argument that `schema` requires is absent.
pub fn check_required(given: &Value, schema: &Value) -> Result<()> {
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if given.get(name).is_none() {
            bail!("The required argument \"{name}\" is missing. Send the call again with it.");
        }
    }
    Ok(())
}

/// The parameter that the model meant by `key`.
fn parameter_name<'a>(key: &str, schema: &'a Value) -> Option<&'a str> {
    let mut wanted = fold(key);
    if let Some((_, name)) = ALIASES.iter().find(|(alias, _)| *alias == wanted) {
        wanted = (*name).to_owned();
    }
    let mut names = schema["properties"].as_object()?.keys().map(String::as_str);
    names.find(|name| fold(name) == wanted)
}

/// Names match whatever their case and underscores.
fn fold(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// `value` as the JSON type `kind`. Numbers and flags often arrive as strings. Text is never converted.
fn convert(value: &Value, kind: &str) -> Option<Value> {
    match kind {
        "string" => value.as_str().map(Value::from),
        "boolean" => unquote(value)?.as_bool().map(Value::from),
        "integer" => {
            let number = unquote(value)?.as_f64()?;
            if number < 0.0 || number.fract() != 0.0 {
                return None;
            }
            // The cast saturates, so a huge limit means no limit.
            Some(Value::from(number as u32))
        }
        // Serde checks arrays and objects.
        _ => Some(value.clone()),
    }
}

/// The JSON that a string spells, such as `true` for `" True"`. Any other value is kept.
fn unquote(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        other => Some(other.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Step {
        title: String,
    }

    #[derive(Debug, Deserialize, JsonSchema)]
    struct Checklist {
        steps: Vec<Step>,
    }

    #[test]
    fn a_parameter_may_be_an_array_of_objects() {
        let step =
            json!({"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]});
        assert_eq!(schema::<Checklist>()["properties"]["steps"], json!({"type": "array", "items": step}));

        let checklist: Checklist = parse(&json!({"Steps": [{"title": "a"}]})).unwrap();
        assert_eq!(checklist.steps, [Step { title: "a".into() }]);
        let error = parse::<Checklist>(&json!({"steps": [{}]})).unwrap_err();
        assert!(error.to_string().contains("missing field `title`"), "{error}");
    }
}
