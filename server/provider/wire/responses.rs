//! OpenAI Responses, with nothing stored on the server.

use serde_json::{Value, json};

use super::{Ask, Wire, number, stop, string};
use crate::message::{Content, Part, Usage};
use crate::provider::draft::Draft;
use crate::provider::repair::Turn;
use crate::provider::{Error, Stop};

pub struct Responses;

impl Wire for Responses {
    fn path(&self, _: &str) -> String {
        "/responses".into()
    }

    fn body(&self, ask: &Ask) -> Value {
        let mut input = Vec::new();
        for turn in &ask.turns {
            match turn {
                Turn::User(text) => input.push(json!({"type": "message", "role": "user", "content": text})),
                Turn::Assistant { parts, answers } => {
                    // Reasoning is refused without the item that it led to.
                    let last = parts.iter().rposition(|part| !matches!(part.content, Content::Reasoning(_)));
                    input.extend(parts[..last.map_or(0, |last| last + 1)].iter().filter_map(item));
                    input.extend(answers.iter().map(|answer| json!({"type": "function_call_output", "call_id": answer.id, "output": answer.text})));
                }
            }
        }
        let mut body =
            json!({"model": ask.model, "stream": true, "store": false, "prompt_cache_key": ask.conversation});
        if !ask.model.starts_with("gpt-4") && !ask.model.starts_with("gpt-3") {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = ask.effort {
            body["reasoning"] = json!({"effort": effort.name(), "summary": "auto"});
        }
        if let Some(limit) = ask.max_output {
            body["max_output_tokens"] = limit.into();
        }
        if !ask.tools.is_empty() {
            // Left out, `strict` can make optional parameters required.
            let tools = ask.tools.iter();
            body["tools"] = tools
                .map(|tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false}))
                .collect();
        }
        body["instructions"] = ask.system.into();
        body["input"] = input.into();
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Error> {
        let (index, item, response) = (event["output_index"].as_u64(), &event["item"], &event["response"]);
        match (string(&event["type"]).trim_start_matches("response."), string(&item["type"])) {
            ("output_text.delta" | "refusal.delta", _) => draft.text(string(&event["delta"])),
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => {
                draft.reasoning(string(&event["delta"]))
            }
            ("reasoning_summary_part.added", _) if number(&event["summary_index"]) > 0 => {
                draft.reasoning("\n\n")
            }
            ("function_call_arguments.delta", _) => {
                draft.call(index).iter_mut().for_each(|call| call.extend(&event["delta"]))
            }
            ("output_item.added", "function_call") => {
                draft.open_call(index, item["call_id"].as_str(), string(&item["name"]))
            }
            ("output_item.added", "reasoning") => draft.open(Content::Reasoning(String::new()), index),
            ("output_item.added", "message") => draft.open(Content::Text(String::new()), index),
            ("output_item.done", "function_call") => finish_call(item, index, draft),
            ("output_item.done", "message") => draft.sign(index, "phase", string(&item["phase"])),
            ("output_item.done", "reasoning") if !string(&item["encrypted_content"]).is_empty() => {
                let summary = if item["summary"].is_array() { item["summary"].clone() } else { json!([]) };
                let replay = json!({"type": "reasoning", "id": item["id"], "summary": summary, "encrypted_content": item["encrypted_content"]});
                draft.reasoning_part(index).opaque = Some(replay);
            }
            ("failed", _) => return Err(Error::from_body(None, &response.to_string())),
            (end @ ("completed" | "incomplete"), _) => {
                let reason = response["incomplete_details"]["reason"].as_str();
                draft.stop =
                    if end == "completed" { Some(Stop::Finished) } else { stop(reason.unwrap_or(end)) };
                let usage = &response["usage"];
                let cached = number(&usage["input_tokens_details"]["cached_tokens"]);
                draft.usage = Usage {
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
fn finish_call(item: &Value, index: Option<u64>, draft: &mut Draft) {
    let id = item["call_id"].as_str();
    if draft.call_with_id(index, id).is_none() {
        draft.open_call(index, id, string(&item["name"]));
    }
    if let Some(mut call) =
        draft.call_with_id(index, id).filter(|_| item["arguments"] != "" && !item["arguments"].is_null())
    {
        call.arguments.clear();
        call.extend(&item["arguments"]);
    }
}
