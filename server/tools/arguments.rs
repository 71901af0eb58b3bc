//! A tool's parameters, and a call's arguments checked against them.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value, json};

/// Names that models trained on other agents send.
const ALIASES: [(&str, &str); 3] = [("oldstring", "oldText"), ("newstring", "newText"), ("filepath", "path")];

#[derive(Clone, Copy)]
pub enum Type {
    String,
    Integer,
    Boolean,
}

pub struct Parameter {
    name: &'static str,
    kind: Type,
    required: bool,
    description: &'static str,
}

pub const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, kind: Type::String, required: true, description }
}

pub const fn optional(name: &'static str, kind: Type, description: &'static str) -> Parameter {
    Parameter { name, kind, required: false, description }
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Boolean => "boolean",
        }
    }

    /// Numbers and flags often arrive as strings. Text is never converted.
    fn convert(self, value: &Value) -> Option<Value> {
        let parsed = || {
            value.as_str().map_or_else(|| Some(value.clone()), |text| text.trim().to_lowercase().parse().ok())
        };
        match self {
            Self::String => value.is_string().then(|| value.clone()),
            Self::Integer => parsed()?
                .as_f64()
                .filter(|number| *number >= 0.0 && number.fract() == 0.0)
                .map(|number| json!(number as u32)),
            Self::Boolean => parsed().filter(Value::is_boolean),
        }
    }
}

pub fn schema(parameters: &[Parameter]) -> Value {
    let property = |parameter: &Parameter| {
        let mut schema = json!({"type": parameter.kind.name()});
        if !parameter.description.is_empty() {
            schema["description"] = parameter.description.into();
        }
        (parameter.name.to_owned(), schema)
    };
    let required: Vec<_> =
        parameters.iter().filter(|parameter| parameter.required).map(|parameter| parameter.name).collect();
    json!({"type": "object", "properties": parameters.iter().map(property).collect::<Map<_, _>>(), "required": required})
}

/// For a tool that has only a JSON Schema. The rest is its own to check.
pub fn check_required(given: &Value, schema: &Value) -> Result<()> {
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required.find(|name| given.get(name).is_none()).map_or(Ok(()), |name| Err(missing(name)))
}

fn missing(name: &str) -> anyhow::Error {
    anyhow!("The required argument \"{name}\" is missing. Send the call again with it.")
}

pub struct Arguments {
    values: HashMap<&'static str, Value>,
    /// Keys that match no parameter.
    pub strays: Vec<String>,
}

impl Arguments {
    pub fn check(given: &Value, parameters: &[Parameter]) -> Result<Self> {
        let fold = |name: &str| name.replace('_', "").to_lowercase();
        let mut checked = Self { values: HashMap::new(), strays: Vec::new() };
        for (key, value) in given.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let folded = fold(key);
            let name =
                ALIASES.iter().find(|(alias, _)| *alias == folded).map_or(folded, |(_, name)| fold(name));
            let Some(parameter) = parameters.iter().find(|parameter| fold(parameter.name) == name) else {
                checked.strays.push(key.clone());
                continue;
            };
            let converted = parameter.kind.convert(value);
            let wrong =
                || format!("\"{key}\" must be of type {}. Send the call again.", parameter.kind.name());
            checked.values.insert(parameter.name, converted.with_context(wrong)?);
        }
        if let Some(absent) = parameters
            .iter()
            .find(|parameter| parameter.required && !checked.values.contains_key(parameter.name))
        {
            return Err(missing(absent.name));
        }
        Ok(checked)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Empty if absent.
    pub fn string(&self, name: &str) -> &str {
        self.values.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.values.get(name)?.as_u64()?.try_into().ok()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.values.get(name).and_then(Value::as_bool).unwrap_or_default()
    }
}
