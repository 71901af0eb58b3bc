//! Ollama's own API. Its `/v1` routes ignore the window that is asked for, and cut the prompt
//! without a word.

use serde_json::{Value, json};

use super::{Wire, WireBody, WireRequest, chat, items, number, string};
use crate::message::{Content, Image, Part, Usage};
use crate::provider::repair::{Recipient, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;
use crate::provider::{Error, Stop};

pub struct Ollama;

impl Wire for Ollama {
    fn path(&self, _: &str) -> String {
        "/api/chat".into()
    }

    fn messages(&self, step: &[WireMessage], _: &Recipient) -> Vec<Value> {
        let mut messages = Vec::new();
        for message in step {
            match message {
                WireMessage::User(user) => {
                    let mut message = json!({"role": "user", "content": user.text});
                    if !user.images.is_empty() {
                        message["images"] = user.images.iter().map(Image::base64).collect();
                    }
                    messages.push(message);
                }
                WireMessage::Assistant { parts, answers } => {
                    messages.push(assistant(parts));
                    let answers = answers.iter();
                    messages.extend(answers.map(|answer| json!({"role": "tool", "tool_name": answer.name, "tool_call_id": answer.id, "content": answer.text})));
                }
            }
        }
        messages
    }

    fn body(&self, request: &WireRequest, last_step: Vec<Value>) -> WireBody {
        let mut body = json!({"model": request.model, "stream": true, "truncate": false, "options": {"num_ctx": request.window}});
        if let Some(limit) = request.max_output {
            body["options"]["num_predict"] = limit.into();
        }
        if let Some(effort) = request.effort {
            body["think"] =
                if request.model.contains("gpt-oss") { effort.name().into() } else { true.into() };
        }
        if let Some(temperature) = request.temperature {
            body["options"]["temperature"] = temperature.into();
        }
        if let Some(schema) = request.schema {
            body["format"] = schema.clone();
        }
        if !request.tools.is_empty() {
            body["tools"] = chat::tools(request.tools);
        }
        let system = json!({"role": "system", "content": request.system});
        WireBody { fields: body, list_name: "messages", system: Some(system), last_step }
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let message = &event["message"];
        builder.reasoning(string(&message["thinking"]));
        builder.text(string(&message["content"]));
        for call in items(&message["tool_calls"]) {
            builder.whole_call(
                call["id"].as_str(),
                string(&call["function"]["name"]),
                &call["function"]["arguments"],
            );
        }
        if event["done"] == true {
            builder.stop = Some(Stop::Finished);
            builder.stop_for(string(&event["done_reason"]))?;
            builder.usage = Usage {
                input: number(&event["prompt_eval_count"]),
                output: number(&event["eval_count"]),
                ..Usage::default()
            };
        }
        Ok(())
    }
}

fn assistant(parts: &[Part]) -> Value {
    let (mut text, mut thinking, mut calls) = (String::new(), String::new(), Vec::new());
    for part in parts {
        match &part.content {
            Content::Text(more) => text.push_str(more),
            Content::Reasoning(more) => thinking.push_str(more),
            Content::Call(call) => calls
                .push(json!({"id": call.id, "function": {"name": call.name, "arguments": call.arguments}})),
        }
    }
    json!({"role": "assistant", "content": text, "thinking": thinking, "tool_calls": calls})
}
