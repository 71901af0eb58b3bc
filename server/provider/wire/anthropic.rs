//! Anthropic messages.

use serde_json::{Value, json};

use super::{Alternating, Wire, WireBody, WireRequest, number, string};
use crate::message::{Content, Image, Part, ToolSpec};
use crate::provider::model_info::Reasoning;
use crate::provider::repair::{self, Answer, ImageSupport, Recipient, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;
use crate::provider::{Error, Stop};
use crate::text;

pub struct Anthropic;

impl Wire for Anthropic {
    fn path(&self, _: &str) -> String {
        "/messages".into()
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".to_owned())]).collect()
    }

    fn image_support(&self, _: &str) -> ImageSupport {
        ImageSupport::InResultsToo
    }

    fn messages(&self, step: &[WireMessage], _: &Recipient) -> Vec<Value> {
        let mut messages = Alternating::default();
        for message in step {
            match message {
                WireMessage::User(user) => messages.push("user", blocks(&user.text, &user.images)),
                WireMessage::Assistant { parts, answers } => {
                    messages.push("assistant", parts.iter().filter_map(block));
                    messages.push("user", answers.iter().map(result));
                }
            }
        }
        messages.into_json("content")
    }

    fn body(&self, request: &WireRequest, mut last_step: Vec<Value>) -> WireBody {
        // One mark caches the tools and the system prompt. The other follows the history's end.
        let mark = request.with_cache_life(json!({"type": "ephemeral"}));
        if let Some(last) =
            last_step.last_mut().and_then(|message| message["content"].as_array_mut()?.last_mut())
        {
            last["cache_control"] = mark.clone();
        }
        let mut body =
            json!({"model": request.model, "stream": true, "max_tokens": request.required_max_output()});
        for (key, value) in thinking(request) {
            body[key] = value;
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|spec| tool(spec, request)).collect();
        }
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": mark}]);
        WireBody { fields: body, list_name: "messages", system: None, last_step }
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let (index, block, delta) = (event["index"].as_u64(), &event["content_block"], &event["delta"]);
        match (string(&event["type"]), block["type"].as_str().unwrap_or(string(&delta["type"]))) {
            ("message_start", _) => read_usage(&event["message"]["usage"], builder),
            ("content_block_start", "tool_use") => {
                builder.open_call(index, block["id"].as_str(), string(&block["name"]));
                // The start has an empty input when the real one is streamed.
                if let (Some(mut call), Some(false)) =
                    (builder.call(index), block["input"].as_object().map(serde_json::Map::is_empty))
                {
                    call.extend(&block["input"]);
                }
            }
            ("content_block_start", "thinking") => {
                builder.open(Content::Reasoning(String::new()), index);
                builder.reasoning(string(&block["thinking"]));
                builder.sign(index, "signature", string(&block["signature"]));
            }
            ("content_block_start", "redacted_thinking") => {
                builder.open(Content::Reasoning(String::new()), index);
                builder.sign(index, "redacted", string(&block["data"]));
            }
            ("content_block_start", "text") => builder.text(string(&block["text"])),
            (_, "text_delta") => builder.text(string(&delta["text"])),
            (_, "thinking_delta") => builder.reasoning(string(&delta["thinking"])),
            (_, "signature_delta") => builder.sign(index, "signature", string(&delta["signature"])),
            (_, "input_json_delta") => {
                builder.call(index).iter_mut().for_each(|call| call.extend(&delta["partial_json"]))
            }
            ("message_delta", _) => {
                read_usage(&event["usage"], builder);
                builder.stop_for(string(&delta["stop_reason"]))?;
                if let (Some(Stop::Refused(why)), Some(explanation)) =
                    (&mut builder.stop, delta["stop_details"]["explanation"].as_str())
                {
                    *why = text::one_line(explanation, 600);
                }
            }
            ("message_stop", _) => drop(builder.stop.get_or_insert(Stop::Finished)),
            _ => {}
        }
        Ok(())
    }
}

fn tool(spec: &ToolSpec, request: &WireRequest) -> Value {
    let mut tool =
        json!({"name": spec.name, "description": spec.description, "input_schema": spec.parameters});
    // Without this, a long write arrives all at once, after minutes of silence.
    if request.takes_extras && request.is_for_claude() && !request.is_for("copilot") {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}

/// The request fields that ask a Claude model to think.
pub fn thinking(request: &WireRequest) -> Vec<(&'static str, Value)> {
    let effort = match (request.info.reasoning, request.effort) {
        (Some(Reasoning::Budget), Some(effort)) => effort,
        (_, Some(effort)) => {
            return vec![
                ("thinking", adaptive(request)),
                ("output_config", json!({"effort": effort.name()})),
            ];
        }
        (Some(Reasoning::Adaptive), None) if request.takes_extras => {
            return vec![("thinking", adaptive(request))];
        }
        (_, None) => return Vec::new(),
    };
    // With a budget, a turn that has begun with no signed thinking cannot go on with it.
    let began_unsigned = repair::began_unsigned(request.history, &request.recipient.origin);
    let budget = effort.budget().min(request.required_max_output() / 2);
    if began_unsigned || budget < 1024 {
        Vec::new()
    } else {
        vec![("thinking", json!({"type": "enabled", "budget_tokens": budget}))]
    }
}

/// Current models think in any case, but give the text only if it is asked for.
fn adaptive(request: &WireRequest) -> Value {
    if request.takes_extras {
        json!({"type": "adaptive", "display": "summarized"})
    } else {
        json!({"type": "adaptive"})
    }
}

fn block(part: &Part) -> Option<Value> {
    Some(match &part.content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Call(call) => {
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
        }
        Content::Reasoning(text) => match part.opaque_field("redacted") {
            Some(data) => json!({"type": "redacted_thinking", "data": data}),
            None => {
                json!({"type": "thinking", "thinking": text, "signature": part.opaque_field("signature")?})
            }
        },
    })
}

fn result(answer: &Answer) -> Value {
    // An error may have only text.
    let has_images = !answer.images.is_empty() && !answer.failed;
    let content = if has_images { json!(blocks(&answer.text, &answer.images)) } else { json!(answer.text) };
    json!({"type": "tool_result", "tool_use_id": answer.id, "content": content, "is_error": answer.failed})
}

fn blocks(text: &str, images: &[Image]) -> Vec<Value> {
    let source =
        |image: &Image| json!({"type": "base64", "media_type": image.mime_type, "data": image.base64()});
    let images = images.iter().map(|image| json!({"type": "image", "source": source(image)}));
    images.chain([json!({"type": "text", "text": text})]).collect()
}

/// Counts are running totals, and a later event may leave some out.
fn read_usage(usage: &Value, builder: &mut ReplyBuilder) {
    if let Some(cached) = usage.get("cache_read_input_tokens").filter(|count| count.is_number()) {
        builder.usage.cached = number(cached);
    }
    let input = number(&usage["input_tokens"]);
    let has_cache_counts =
        usage["cache_read_input_tokens"].is_number() || usage["cache_creation_input_tokens"].is_number();
    if input > 0 && (has_cache_counts || builder.usage.cached == 0) {
        builder.usage.cache_write = number(&usage["cache_creation_input_tokens"]);
        builder.usage.input = input + builder.usage.cached + builder.usage.cache_write;
    }
    if let Some(long) = usage["cache_creation"].get("ephemeral_1h_input_tokens") {
        builder.usage.long_cache_write = number(long);
    }
    builder.usage.output = number(&usage["output_tokens"]).max(builder.usage.output);
}
