use serde_json::{Value, json};

use super::*;

const SIGNATURE: &str = "anthropic-signature";

pub struct Anthropic;

impl Wire for Anthropic {
    fn check(&self, request: &Request) -> Verdict {
        items(&request.body["tools"])
            .iter()
            .try_for_each(|tool| check_tool(&tool["name"], &tool["input_schema"]))?;
        let (body, messages) = (&request.body, items(&request.body["messages"]));
        require(
            request.headers.contains_key("anthropic-version") && body["max_tokens"].is_u64(),
            "a version and max_tokens are required",
        )?;
        require(body.to_string().matches("cache_control").count() <= 4, "too many cache marks")?;
        check_roles(messages, "assistant", "content")?;
        check_pairs(messages, "content", "/id", "/tool_use_id")?;
        for blocks in messages.iter().map(|message| items(&message["content"])) {
            for block in blocks {
                require(
                    block["type"] != "thinking" || block["signature"] == SIGNATURE,
                    "Invalid signature in thinking block",
                )?;
                require(
                    block["type"] != "tool_use"
                        || (is_legal_id("toolu", &block["id"]) && body["tools"].is_array()),
                    "a bad tool_use",
                )?;
                require(
                    !followed_thought(&block["id"]) || blocks[0]["type"] == "thinking",
                    "the thinking block must be passed back",
                )?;
            }
        }
        Ok(())
    }

    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>> {
        let deltas = |kind: &str, field: &str, text: &str| {
            pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect::<Vec<_>>()
        };
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if !reply.reasoning.is_empty() {
            let signature = vec![json!({"type": "signature_delta", "signature": SIGNATURE})];
            blocks.push((
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                [deltas("thinking_delta", "thinking", &reply.reasoning), signature].concat(),
            ));
        }
        blocks.push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", &reply.text)));
        for (index, (name, arguments)) in reply.calls.iter().enumerate() {
            let start = json!({"type": "tool_use", "id": call_id("toolu", reply, serial, index), "name": name, "input": {}});
            blocks.push((start, deltas("input_json_delta", "partial_json", &arguments.to_string())));
        }
        let usage = json!({"input_tokens": input_tokens(reply, request) - 3, "cache_read_input_tokens": 3, "output_tokens": 1});
        let mut events =
            vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
        for (index, (start, deltas)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
            events.extend(
                deltas
                    .iter()
                    .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
            );
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
        events.extend([
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}}),
            json!({"type": "message_stop"}),
        ]);
        events.iter().map(named).collect()
    }
}
