//! Each wire's rules and stream, written from the providers' documents and not from og's code.

mod anthropic;
mod chat;
pub mod converse;
mod google;
mod ollama;
mod responses;

use serde_json::Value;

use super::server::{Reply, Request};

pub type Verdict = Result<(), String>;

pub trait Wire {
    fn check(&self, request: &Request) -> Verdict;

    /// `serial` is the number of this request, for making ids.
    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>>;
}

pub fn for_path(path: &str) -> Option<&'static dyn Wire> {
    let wires: [(&str, &dyn Wire); 6] = [
        ("/v1/chat/completions", &chat::Chat),
        ("/v1/messages", &anthropic::Anthropic),
        ("/v1/responses", &responses::Responses),
        (":streamGenerateContent?alt=sse", &google::Google),
        ("/api/chat", &ollama::Ollama),
        ("/converse-stream", &converse::Converse),
    ];
    wires.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, wire)| wire)
}

/// The id of a call that followed reasoning says so, and then must come back with that reasoning.
fn call_id(wire: &str, reply: &Reply, serial: usize, index: usize) -> String {
    format!("{wire}_{serial}-{index}{}", if reply.reasoning.is_empty() { "" } else { "-thought" })
}

fn followed_thought(id: &Value) -> bool {
    id.as_str().is_some_and(|id| id.ends_with("-thought"))
}

/// Each wire takes its own ids, and otherwise only what the strictest provider takes.
fn is_legal_id(wire: &str, id: &Value) -> bool {
    id.as_str().is_some_and(|id| {
        id.starts_with(wire) || (id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()))
    })
}

/// The user speaks first and last, and roles alternate.
fn check_roles(messages: &[Value], model: &str, blocks: &str) -> Verdict {
    require(messages.len() % 2 == 1, "the last message must be the user's")?;
    for (index, message) in messages.iter().enumerate() {
        require(message["role"] == ["user", model][index % 2], "roles must alternate")?;
        require(!items(&message[blocks]).is_empty(), "a message is empty")?;
        require(
            items(&message[blocks]).iter().all(|block| block.get("text").is_none_or(is_filled)),
            "a text block is blank",
        )?;
    }
    Ok(())
}

/// The calls of each reply are answered, in order, by the first blocks of the next message.
fn check_pairs(messages: &[Value], blocks: &str, call: &str, result: &str) -> Verdict {
    let mut open = Vec::new();
    for message in messages {
        let found = |pointer| items(&message[blocks]).iter().map(move |block| block.pointer(pointer));
        require(
            found(result).map_while(|id| id).eq(open.iter().copied()),
            "each call needs its result in the next message",
        )?;
        require(found(result).flatten().count() == open.len(), "a result answers no call")?;
        open = found(call).flatten().collect();
    }
    Ok(())
}

/// What OpenAI, Anthropic or Bedrock each demand of a tool.
fn check_tool(name: &Value, schema: &Value) -> Verdict {
    let is_legal = |name: &str| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    require(name.as_str().is_some_and(is_legal), "a tool's name does not match the pattern")?;
    let is_plain = ["anyOf", "oneOf", "allOf"].iter().all(|keyword| schema.get(keyword).is_none());
    require(schema["type"] == "object" && is_plain, "a tool's schema must be a plain object")?;
    schema["properties"].as_object().into_iter().flatten().try_for_each(|(key, property)| {
        require(is_legal(&key.replace('.', "_")), "a property's key does not match the pattern")?;
        require(property["type"] != "array" || property.get("items").is_some(), "array schema missing items")
    })
}

fn require(holds: bool, why: &str) -> Verdict {
    if holds { Ok(()) } else { Err(why.to_owned()) }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Text, or else parts of which each is text or an image of this `kind`.
fn is_content(value: &Value, kind: &str) -> bool {
    let parts = items(value);
    is_filled(value)
        || (!parts.is_empty() && parts.iter().all(|part| is_filled(&part["text"]) || part["type"] == kind))
}

/// Text in the small pieces that a model streams.
fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<_> = text.chars().collect();
    chars.chunks((chars.len() / 200).max(7)).map(String::from_iter).collect()
}

fn data(event: &Value) -> Vec<u8> {
    format!("data: {event}\n\n").into_bytes()
}

fn input_tokens(reply: &Reply, request: &Request) -> usize {
    reply.input_tokens.unwrap_or_else(|| request.body.to_string().len() / 4)
}

fn named(event: &Value) -> Vec<u8> {
    [format!("event: {}\n", event["type"].as_str().unwrap()).into_bytes(), data(event)].concat()
}
