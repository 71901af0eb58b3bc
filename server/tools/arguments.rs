//! Turns a tool's argument struct into a JSON Schema, and a call's JSON into that struct.

use anyhow::{Result, anyhow, bail};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::other_names::{self, fold};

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

/// A call's arguments under og's own names.
pub struct Sorted {
    pub known: Map<String, Value>,
    /// The names that mean nothing to the tool.
    pub unknown: Vec<String>,
}

/// A null counts as absent, and so does a remark such as `description`.
pub fn sort(given: &Value, schema: &Value) -> Sorted {
    let parameter = |name: &str| schema["properties"].as_object()?.keys().find(|own| fold(own) == fold(name));
    let mut arguments = Sorted { known: Map::new(), unknown: Vec::new() };
    for (key, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let own = parameter(key).map(|name| (name, value.clone()));
        let translated = || {
            let mut readings = other_names::readings(key, value, given).into_iter();
            readings.find_map(|(name, value)| Some((parameter(name)?, value)))
        };
        match own.or_else(translated) {
            Some((name, value)) => match arguments.known.get(name) {
                None => _ = arguments.known.insert(name.clone(), value),
                Some(earlier) if *earlier == value => {}
                // Lines before and after a match are both its context.
                Some(earlier) if name == "context" => {
                    if value.as_u64() > earlier.as_u64() {
                        arguments.known.insert(name.clone(), value);
                    }
                }
                Some(_) => arguments.unknown.push(key.clone()),
            },
            None if other_names::is_remark(key) => {}
            None => arguments.unknown.push(key.clone()),
        }
    }
    if let Some(Value::Array(words)) = arguments.known.get("command")
        && let Some(script) = other_names::script_of(words)
    {
        arguments.known.insert("command".into(), script.into());
    }
    arguments
}

/// Reads arguments that have og's names, and forgives the slips that models often make with types.
pub fn parse<T: DeserializeOwned + JsonSchema>(given: &Map<String, Value>) -> Result<T> {
    let schema = schema::<T>();
    let mut arguments = Map::new();
    for (name, value) in given {
        let kind = schema["properties"][name]["type"].as_str().unwrap_or_default();
        let Some(converted) = convert(value, kind) else {
            let limit = if kind == "integer" { ", and not negative" } else { "" };
            bail!("\"{name}\" must be of type {kind}{limit}. Send the call again.");
        };
        arguments.insert(name.clone(), converted);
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

/// `value` as the JSON type `kind`. Numbers and flags often arrive as strings. Text is never converted.
fn convert(value: &Value, kind: &str) -> Option<Value> {
    match kind {
        "string" => value.as_str().map(Value::from),
        "array" => value.as_str().map_or(Some(value.clone()), |text| text.parse().ok()),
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

        let read = |given| parse::<Checklist>(&sort(&given, &schema::<Checklist>()).known);
        let checklist = read(json!({"Steps": [{"title": "a"}]})).unwrap();
        assert_eq!(checklist.steps, [Step { title: "a".into() }]);
        let error = read(json!({"steps": [{}]})).unwrap_err();
        assert!(error.to_string().contains("missing field `title`"), "{error}");
    }
}
