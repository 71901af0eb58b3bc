//! OpenAI Responses, with nothing stored on the server.

use serde_json::{Value, json};

use super::{Wire, WireRequest, number, stop, string};
use crate::message::{Content, Part, Usage};
use crate::provider::repair::WireMessage;
use crate::provider::reply_builder::ReplyBuilder;
use crate::provider::{Error, Stop};

pub struct Responses;

impl Wire for Responses {
    fn path(&self, _: &str) -> String {
        "/responses".into()
    }

    fn body(&self, request: &WireRequest) -> Value {
        let mut input = Vec::new();
        for message in &request.messages {
            match message {
                WireMessage::User(text) => {
                    input.push(json!({"type": "message", "role": "user", "content": text}))
                }
                WireMessage::Assistant { parts, answers } => {
                    // Reasoning is refused without the item that it led to.
                    let last = parts.iter().rposition(|part| !matches!(part.content, Content::Reasoning(_)));
                    input.extend(parts[..last.map_or(0, |last| last + 1)].iter().filter_map(item));
                    input.extend(answers.iter().map(|answer| json!({"type": "function_call_output", "call_id": answer.id, "output": answer.text})));
                }
            }
        }
        let mut body = json!({"model": request.model, "stream": true, "store": false, "prompt_cache_key": request.conversation});
        if !request.model.starts_with("gpt-4") && !request.model.starts_with("gpt-3") {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = request.effort {
            body["reasoning"] = json!({"effort": effort.name(), "summary": "auto"});
        }
        if let Some(limit) = request.max_output {
            body["max_output_tokens"] = limit.into();
        }
        if !request.tools.is_empty() {
            // Left out, `strict` can make optional parameters required.
            let tools = request.tools.iter();
            body["tools"] = tools
                .map(|tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false}))
                .collect();
        }
        body["instructions"] = request.system.into();
        body["input"] = input.into();
        body
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let (index, item, response) = (event["output_index"].as_u64(), &event["item"], &event["response"]);
        match (string(&event["type"]).trim_start_matches("response."), string(&item["type"])) {
            ("output_text.delta" | "refusal.delta", _) => builder.text(string(&event["delta"])),
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => {
                builder.reasoning(string(&event["delta"]))
            }
            ("reasoning_summary_part.added", _) if number(&event["summary_index"]) > 0 => {
                builder.reasoning("\n\n")
            }
            ("function_call_arguments.delta", _) => {
                builder.call(index).iter_mut().for_each(|call| call.extend(&event["delta"]))
            }
            ("output_item.added", "function_call") => {
                builder.open_call(index, item["call_id"].as_str(), string(&item["name"]))
            }
            ("output_item.added", "reasoning") => builder.open(Content::Reasoning(String::new()), index),
            ("output_item.added", "message") => builder.open(Content::Text(String::new()), index),
            ("output_item.done", "function_call") => finish_call(item, index, builder),
            ("output_item.done", "message") => builder.sign(index, "phase", string(&item["phase"])),
            ("output_item.done", "reasoning") if !string(&item["encrypted_content"]).is_empty() => {
                let summary = if item["summary"].is_array() { item["summary"].clone() } else { json!([]) };
                let replay = json!({"type": "reasoning", "id": item["id"], "summary": summary, "encrypted_content": item["encrypted_content"]});
                builder.reasoning_part(index).opaque = Some(replay);
            }
            ("failed", _) => return Err(Error::from_body(None, &response.to_string())),
            (end @ ("completed" | "incomplete"), _) => {
                let reason = response["incomplete_details"]["reason"].as_str();
                builder.stop =
                    if end == "completed" { Some(Stop::Finished) } else { stop(reason.unwrap_or(end)) };
                let usage = &response["usage"];
                let cached = number(&usage["input_tokens_details"]["cached_tokens"]);
                builder.usage = Usage {
                    cache_write: 0,
                    input: number(&usage["input_tokens"]),
                    cached,
                    output: number(&usage["output_tokens"]),
                };
            }
            _ => {}
        }
        Ok(())
    }
}

fn item(part: &Part) -> Option<Value> {
    Some(match &part.content {
        Content::Reasoning(_) => part.opaque.clone()?,
        Content::Call(call) => {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string()})
        }
        Content::Text(text) => {
            let mut message = json!({"type": "message", "role": "assistant", "content": text});
            if let Some(phase) = part.opaque_field("phase") {
                message["phase"] = phase.clone();
            }
            message
        }
    })
}

/// The finished item has the whole arguments. llama-server names it by id alone.
fn finish_call(item: &Value, index: Option<u64>, builder: &mut ReplyBuilder) {
    let id = item["call_id"].as_str();
    if builder.call_with_id(index, id).is_none() {
        builder.open_call(index, id, string(&item["name"]));
    }
    if let Some(mut call) =
        builder.call_with_id(index, id).filter(|_| item["arguments"] != "" && !item["arguments"].is_null())
    {
        call.arguments.clear();
        call.extend(&item["arguments"]);
    }
}
