//! OpenAI chat/completions, and the many servers that imitate it.

use serde_json::{Value, json};

use super::{Wire, WireBody, WireRequest, google, items, number, string};
use crate::message::{Content, Part, ToolSpec, Usage};
use crate::provider::Error;
use crate::provider::repair::{Recipient, UserMessage, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;

/// How a model family departs from the common form.
struct Quirks {
    /// It refuses a replayed reply without `reasoning_content`.
    needs_reasoning: bool,
    /// It refuses a prompt straight after a tool result.
    needs_reply_after_tool: bool,
    /// Behind this wire, Gemini still wants its signatures.
    needs_signature: bool,
    limit_field: &'static str,
}

impl Quirks {
    fn of(recipient: &Recipient) -> Self {
        let model = recipient.model.to_lowercase();
        let is_openai = ["gpt-5", "gpt-6", "o1", "o3", "o4"].iter().any(|family| model.starts_with(family));
        Self {
            needs_reasoning: recipient.needs_reasoning_back
                || model.contains("deepseek")
                || model.contains("kimi"),
            needs_reply_after_tool: model.contains("stral") || model.contains("mixtral"),
            needs_signature: model.starts_with("gemini-"),
            limit_field: if is_openai { "max_completion_tokens" } else { "max_tokens" },
        }
    }
}

pub struct Chat;

impl Wire for Chat {
    fn path(&self, _: &str) -> String {
        "/chat/completions".into()
    }

    fn messages(&self, step: &[WireMessage], recipient: &Recipient) -> Vec<Value> {
        let quirks = Quirks::of(recipient);
        let mut messages: Vec<Value> = Vec::new();
        for message in step {
            match message {
                WireMessage::User(user) => {
                    if quirks.needs_reply_after_tool
                        && messages.last().is_some_and(|last| last["role"] == "tool")
                    {
                        messages.push(json!({"role": "assistant", "content": "(paused)"}));
                    }
                    messages.push(json!({"role": "user", "content": content(user)}));
                }
                WireMessage::Assistant { parts, answers } => {
                    messages.push(assistant(parts, &quirks));
                    messages.extend(answers.iter().map(
                        |answer| json!({"role": "tool", "tool_call_id": answer.id, "content": answer.text}),
                    ));
                }
            }
        }
        messages
    }

    fn body(&self, request: &WireRequest, mut last_step: Vec<Value>) -> WireBody {
        let mut system = json!({"role": "system", "content": request.system});
        // One mark is for the system prompt, which other conversations share, and one follows the history's end.
        if request.is_for_claude() {
            for message in [&mut system].into_iter().chain(last_step.last_mut()) {
                mark_for_cache(message, request);
            }
        }
        let mut body = json!({"model": request.model, "stream": true});
        // Mistral refuses the field, and counts without it.
        if !request.is_for("mistral") {
            body["stream_options"] = json!({"include_usage": true});
        }
        if let Some(limit) = request.max_output {
            body[Quirks::of(&request.recipient).limit_field] = limit.into();
        }
        if let Some(effort) = request.effort {
            body["reasoning_effort"] = effort.name().into();
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = temperature.into();
        }
        if let Some(schema) = request.schema {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        }
        if !request.tools.is_empty() {
            body["tools"] = tools(request.tools);
        }
        WireBody { fields: body, list_name: "messages", system: Some(system), last_step }
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        if event["usage"].is_object() {
            builder.usage = read_usage(&event["usage"]);
        }
        let choice = &event["choices"][0];
        // A server that does not stream sends the whole message at once.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        read_reasoning(delta, builder);
        read_content(&delta["content"], builder);
        builder.text(string(&delta["refusal"]));
        for fragment in items(&delta["tool_calls"]) {
            read_call(fragment, builder);
        }
        builder.stop_for(string(&choice["finish_reason"]))
    }
}

/// Behind a gateway, Claude still caches only up to a mark.
fn mark_for_cache(message: &mut Value, request: &WireRequest) {
    let mark = request.with_cache_life(json!({"type": "ephemeral"}));
    if request.is_for("copilot") {
        message["copilot_cache_control"] = mark;
    } else if request.takes_extras || request.model.starts_with("anthropic/") {
        if message["content"].is_string() {
            message["content"] = json!([{"type": "text", "text": message["content"]}]);
        }
        if let Some(text) = message["content"].as_array_mut().and_then(|parts| parts.last_mut()) {
            text["cache_control"] = mark;
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    // DeepSeek and Mistral have names of their own.
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["num_cached_tokens"]];
    // OpenRouter bills a user's own key separately.
    let upstream = if usage["is_byok"] == true {
        usage["cost_details"]["upstream_inference_cost"].as_f64()
    } else {
        None
    };
    let billed = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0));
    Usage {
        input: number(&usage["prompt_tokens"]),
        cached: cached.into_iter().map(number).max().unwrap_or(0),
        cache_write: number(&details["cache_write_tokens"])
            .max(number(&usage["cache_creation_input_tokens"])),
        long_cache_write: 0,
        output: number(&usage["completion_tokens"]),
        cost: billed.filter(|cost| (0.0..1e6).contains(cost)),
        ..Usage::default()
    }
}

/// Mistral may send a list of thinking and text, in place of a string.
fn read_content(content: &Value, builder: &mut ReplyBuilder) {
    builder.text(string(content));
    for chunk in items(content) {
        for thought in items(&chunk["thinking"]) {
            builder.reasoning(string(&thought["text"]));
        }
        builder.text(string(&chunk["text"]));
    }
}

pub fn tools(tools: &[ToolSpec]) -> Value {
    tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}

fn content(user: &UserMessage) -> Value {
    if user.images.is_empty() {
        return json!(user.text);
    }
    let images =
        user.images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    images.chain([json!({"type": "text", "text": user.text})]).collect()
}

fn assistant(parts: &[Part], quirks: &Quirks) -> Value {
    let mut message = json!({"role": "assistant", "content": null});
    let append = |field: &mut Value, more: &str| *field = format!("{}{more}", string(field)).into();
    let mut calls = Vec::new();
    for part in parts {
        match &part.content {
            Content::Text(text) => append(&mut message["content"], text),
            Content::Reasoning(text) => {
                for (field, value) in part.opaque.iter().filter_map(Value::as_object).flatten() {
                    match value {
                        Value::Bool(true) => append(&mut message[field], text),
                        _ => message[field] = value.clone(),
                    }
                }
            }
            Content::Call(call) => {
                let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
                let mut call = json!({"id": call.id, "type": "function", "function": function});
                let placeholder = || json!({"google": {"thought_signature": google::PLACEHOLDER}});
                if let Some(extra) = part
                    .opaque
                    .clone()
                    .or_else(|| (quirks.needs_signature && calls.is_empty()).then(placeholder))
                {
                    call["extra_content"] = extra;
                }
                calls.push(call);
            }
        }
    }
    if quirks.needs_reasoning && message.get("reasoning_content").is_none() {
        let thoughts = parts.iter().filter_map(|part| match &part.content {
            Content::Reasoning(text) => Some(text.as_str()),
            _ => None,
        });
        let thoughts: String = thoughts.collect();
        message["reasoning_content"] = if thoughts.is_empty() { "(not recorded)" } else { &thoughts }.into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// A part's opaque data is the fields to echo, where `true` stands for the part's own text.
fn read_reasoning(delta: &Value, builder: &mut ReplyBuilder) {
    let is_set = |field: &&str| !string(&delta[*field]).is_empty();
    let spoken = ["reasoning_content", "reasoning_text", "reasoning"].into_iter().find(is_set);
    builder.reasoning(spoken.map_or("", |field| string(&delta[field])));
    if let Some(field) = spoken.filter(|field| *field != "reasoning") {
        builder.reasoning_part(None).opaque.get_or_insert_default()[field] = true.into();
    }
    if is_set(&"reasoning_opaque") {
        builder.reasoning_part(None).opaque.get_or_insert_default()["reasoning_opaque"] =
            delta["reasoning_opaque"].clone();
    }
    for detail in items(&delta["reasoning_details"]).iter().filter_map(Value::as_object) {
        let opaque = builder.reasoning_part(None).opaque.get_or_insert_default();
        let mut details = items(&opaque["reasoning_details"]).to_vec();
        let continues = |last: &&mut Value| {
            ["type", "index"].iter().all(|key| last.get(key) == detail.get(*key))
                && !detail.contains_key("data")
        };
        match details.last_mut().filter(continues) {
            None => details.push(detail.clone().into()),
            Some(last) => {
                for (key, value) in detail.iter().filter(|(_, value)| !value.is_null() && **value != "") {
                    let is_streamed = key == "text" || key == "summary";
                    last[key] = if is_streamed {
                        format!("{}{}", string(&last[key]), string(value)).into()
                    } else {
                        value.clone()
                    };
                }
            }
        }
        opaque["reasoning_details"] = details.into();
    }
}

/// Servers leave out indexes and ids, or repeat them, so neither alone tells calls apart.
fn read_call(fragment: &Value, builder: &mut ReplyBuilder) {
    let (index, id) = (fragment["index"].as_u64(), string(&fragment["id"]));
    let (name, arguments) = (string(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
    let continues = builder.call(index).is_some_and(|open| {
        let other_id = !id.is_empty() && open.call.provider_id.as_deref().is_some_and(|open| open != id);
        let repeats_itself = !id.is_empty() && arguments.as_str().is_some_and(|text| text.trim().is_empty());
        let named_again =
            !name.is_empty() && !open.call.name.is_empty() && !repeats_itself && open.is_complete();
        !other_id && !named_again
    });
    if !continues {
        builder.open_call(index, Some(id), name);
    }
    let Some(mut open) = builder.call(index) else { return };
    if open.call.name.is_empty() {
        open.call.name = name.to_owned();
    }
    open.extend(arguments);
    if let Some(extra) = fragment.get("extra_content").filter(|extra| extra.is_object()) {
        *open.opaque = Some(extra.clone());
    }
}
