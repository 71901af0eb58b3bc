//! OpenAI chat/completions, and the many servers that imitate it.

use serde_json::{Value, json};

use super::{Ask, Wire, items, number, stop, string};
use crate::message::{Content, Part, ToolSpec, Usage};
use crate::provider::Error;
use crate::provider::draft::Draft;
use crate::provider::repair::Turn;

pub struct Chat;

impl Wire for Chat {
    fn path(&self, _: &str) -> String {
        "/chat/completions".into()
    }

    fn body(&self, ask: &Ask) -> Value {
        let mut messages = vec![json!({"role": "system", "content": ask.system})];
        for turn in &ask.turns {
            match turn {
                Turn::User(text) => messages.push(json!({"role": "user", "content": text})),
                Turn::Assistant { parts, answers } => {
                    messages.push(assistant(parts));
                    messages.extend(answers.iter().map(
                        |answer| json!({"role": "tool", "tool_call_id": answer.id, "content": answer.text}),
                    ));
                }
            }
        }
        let mut body = json!({"model": ask.model, "stream": true, "stream_options": {"include_usage": true}});
        if let Some(limit) = ask.max_output {
            body["max_tokens"] = limit.into();
        }
        if !ask.tools.is_empty() {
            body["tools"] = tools(ask.tools);
        }
        body["messages"] = messages.into();
        body
    }

    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Error> {
        let usage = &event["usage"];
        if usage.is_object() {
            let cached = number(&usage["prompt_tokens_details"]["cached_tokens"]);
            draft.usage = Usage {
                input: number(&usage["prompt_tokens"]),
                cached,
                output: number(&usage["completion_tokens"]),
            };
        }
        let choice = &event["choices"][0];
        // A server that does not stream sends the whole message at once.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        draft.reasoning(delta["reasoning_content"].as_str().unwrap_or(string(&delta["reasoning"])));
        draft.text(string(&delta["content"]));
        draft.text(string(&delta["refusal"]));
        for fragment in items(&delta["tool_calls"]) {
            read_call(fragment, draft);
        }
        if let Some(stop) = stop(string(&choice["finish_reason"])) {
            draft.stop = Some(stop);
        }
        Ok(())
    }
}

pub fn tools(tools: &[ToolSpec]) -> Value {
    tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}

fn assistant(parts: &[Part]) -> Value {
    let (mut text, mut reasoning, mut calls) = (String::new(), String::new(), Vec::new());
    for part in parts {
        match &part.content {
            Content::Text(more) => text.push_str(more),
            Content::Reasoning(more) => reasoning.push_str(more),
            Content::Call(call) => {
                let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
                let mut call = json!({"id": call.id, "type": "function", "function": function});
                if let Some(extra) = &part.opaque {
                    call["extra_content"] = extra.clone();
                }
                calls.push(call);
            }
        }
    }
    let mut message = json!({"role": "assistant", "content": (!text.is_empty()).then_some(text)});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Servers leave out indexes and ids, or repeat them, so neither alone tells calls apart.
fn read_call(fragment: &Value, draft: &mut Draft) {
    let (index, id) = (fragment["index"].as_u64(), string(&fragment["id"]));
    let (name, arguments) = (string(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
    let continues = draft.call(index).is_some_and(|open| {
        let other_id = !id.is_empty() && open.call.provider_id.as_deref().is_some_and(|open| open != id);
        let repeats_itself = !id.is_empty() && arguments.as_str().is_some_and(|text| text.trim().is_empty());
        let named_again =
            !name.is_empty() && !open.call.name.is_empty() && !repeats_itself && open.is_complete();
        !other_id && !named_again
    });
    if !continues {
        draft.open_call(index, Some(id), name);
    }
    let Some(mut open) = draft.call(index) else { return };
    if open.call.name.is_empty() {
        open.call.name = name.to_owned();
    }
    open.extend(arguments);
    if let Some(extra) = fragment.get("extra_content").filter(|extra| extra.is_object()) {
        *open.opaque = Some(extra.clone());
    }
}
