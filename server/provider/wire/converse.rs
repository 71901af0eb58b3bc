//! Bedrock ConverseStream.

use aws_smithy_eventstream::frame::read_message_from;
use serde_json::{Value, json};

use super::{Alternating, Wire, WireBody, WireRequest, anthropic, items, number, string};
use crate::message::{Content, Image, Part, Usage};
use crate::provider::Error;
use crate::provider::frames::{Frame, Framer, MAX_EVENT_BYTES};
use crate::provider::repair::{ImageSupport, Recipient, WireMessage};
use crate::provider::reply_builder::ReplyBuilder;

pub struct Converse;

impl Wire for Converse {
    fn path(&self, model: &str) -> String {
        format!("/model/{}/converse-stream", model.replace(':', "%3A").replace('/', "%2F"))
    }

    fn messages(&self, step: &[WireMessage], recipient: &Recipient) -> Vec<Value> {
        let has_status = is_claude_or_nova(&recipient.model);
        let mut messages = Alternating::default();
        for message in step {
            match message {
                WireMessage::User(user) => messages.push("user", blocks(&user.text, &user.images)),
                WireMessage::Assistant { parts, answers } => {
                    messages.push("assistant", parts.iter().filter_map(block));
                    let results = answers.iter().map(|answer| {
                        let mut result =
                            json!({"toolUseId": answer.id, "content": blocks(&answer.text, &answer.images)});
                        if has_status && answer.failed {
                            result["status"] = "error".into();
                        }
                        json!({"toolResult": result})
                    });
                    messages.push("user", results);
                }
            }
        }
        messages.into_json("content")
    }

    fn body(&self, request: &WireRequest, mut last_step: Vec<Value>) -> WireBody {
        let is_claude = request.is_for_claude();
        // Models that do not cache refuse a cache point. Nova takes none after a tool result.
        let caches = is_claude_or_nova(request.model)
            && !request.model.contains("claude-3-haiku")
            && !request.model.contains("claude-3-5-sonnet");
        let point =
            caches.then(|| json!({"cachePoint": request.with_cache_life(json!({"type": "default"}))}));
        if is_claude
            && let Some(blocks) = last_step.last_mut().and_then(|last| last["content"].as_array_mut())
        {
            blocks.extend(point.clone());
        }
        let system: Value = [json!({"text": request.system})].into_iter().chain(point).collect();
        let mut body = json!({"system": system});
        // Left out, the limit is the model's own, but Claude's is then only 4,096.
        if is_claude || request.max_output.is_some() {
            body["inferenceConfig"] = json!({"maxTokens": request.required_max_output()});
        }
        for (key, value) in anthropic::thinking(request).into_iter().filter(|_| is_claude) {
            body["additionalModelRequestFields"][key] = value;
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| json!({"toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.parameters}}}));
            body["toolConfig"] = json!({"tools": tools.collect::<Value>()});
        }
        WireBody { fields: body, list_name: "messages", system: None, last_step }
    }

    fn image_support(&self, model: &str) -> ImageSupport {
        if is_claude_or_nova(model) { ImageSupport::InResultsToo } else { ImageSupport::InUserMessages }
    }

    fn framer(&self) -> Box<dyn Framer> {
        Box::<EventStream>::default()
    }

    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error> {
        let index = event["contentBlockIndex"].as_u64();
        if let Some(call) = event["start"].get("toolUse") {
            builder.open_call(index, call["toolUseId"].as_str(), string(&call["name"]));
        }
        let delta = &event["delta"];
        builder.text(string(&delta["text"]));
        if let (Some(more), Some(mut call)) = (delta.get("toolUse"), builder.call(index)) {
            call.extend(&more["input"]);
        }
        if let Some(reasoning) = delta.get("reasoningContent") {
            builder.reasoning_part(index);
            builder.reasoning(string(&reasoning["text"]));
            builder.sign(index, "signature", string(&reasoning["signature"]));
            builder.sign(index, "redacted", string(&reasoning["redactedContent"]));
        }
        builder.stop_for(string(&event["stopReason"]))?;
        if let Some(usage) = event.get("usage") {
            let cached = number(&usage["cacheReadInputTokens"]);
            let cache_write = number(&usage["cacheWriteInputTokens"]);
            let input = number(&usage["inputTokens"]) + cached + cache_write;
            let for_an_hour = items(&usage["cacheDetails"]).iter().find(|detail| detail["ttl"] == "1h");
            let long_cache_write = for_an_hour.map_or(0, |detail| number(&detail["inputTokens"]));
            let output = number(&usage["outputTokens"]);
            builder.usage =
                Usage { input, cached, cache_write, long_cache_write, output, ..Usage::default() };
        }
        Ok(())
    }
}

/// These take more of the API than Bedrock's other models do.
fn is_claude_or_nova(model: &str) -> bool {
    model.contains("claude") || model.contains("nova")
}

fn blocks(text: &str, images: &[Image]) -> Vec<Value> {
    let block = |image: &Image| json!({"image": {"format": image.mime_type.trim_start_matches("image/"), "source": {"bytes": image.base64()}}});
    images.iter().map(block).chain([json!({"text": text})]).collect()
}

fn block(part: &Part) -> Option<Value> {
    Some(match &part.content {
        Content::Text(text) => json!({"text": text}),
        Content::Call(call) => {
            json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}})
        }
        Content::Reasoning(text) => match part.opaque_field("redacted") {
            Some(data) => json!({"reasoningContent": {"redactedContent": data}}),
            None => {
                json!({"reasoningContent": {"reasoningText": {"text": text, "signature": part.opaque_field("signature")?}}})
            }
        },
    })
}

/// AWS's binary framing. Each frame starts with its length.
#[derive(Default)]
struct EventStream(Vec<u8>);

impl Framer for EventStream {
    fn feed(&mut self, bytes: Option<&[u8]>) -> Vec<Result<Frame, Error>> {
        self.0.extend(bytes.unwrap_or_default());
        let mut frames = Vec::new();
        while let Some(length) = self.0.first_chunk().map(|prelude| u32::from_be_bytes(*prelude) as usize) {
            if !(16..=MAX_EVENT_BYTES).contains(&length) {
                frames.push(Err(Error::in_stream(format!(
                    "not an event stream: {}",
                    String::from_utf8_lossy(&self.0)
                ))));
                break;
            }
            let Some(frame) = self.0.get(..length) else { break };
            frames.push(decode(frame));
            self.0.drain(..length);
        }
        frames
    }
}

fn decode(frame: &[u8]) -> Result<Frame, Error> {
    let message = read_message_from(frame)
        .map_err(|error| Error::other(format!("Bedrock sent a damaged frame: {error}. Try again.")))?;
    let header = |name| {
        Some(
            message
                .headers()
                .iter()
                .find(|header| header.name().as_str() == name)?
                .value()
                .as_string()
                .ok()?
                .as_str(),
        )
    };
    let payload: Value = serde_json::from_slice(message.payload()).unwrap_or_default();
    match header(":exception-type").or(header(":error-code")) {
        None => Ok(Frame::Json(payload)),
        Some(kind) => {
            let message = header(":error-message").unwrap_or(string(&payload["message"]));
            Err(Error::in_stream(json!({"error": {"type": kind, "message": message}}).to_string()))
        }
    }
}
