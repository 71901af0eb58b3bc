use serde_json::{Value, json};

use super::*;

const SIGNATURE: &str = "bedrock-signature";

pub struct Converse;

impl Wire for Converse {
    fn check(&self, request: &Request) -> Verdict {
        let (body, messages) = (&request.body, items(&request.body["messages"]));
        require(
            request.headers.contains_key("authorization") && !request.path.contains(':'),
            "unsigned, or the model id is not encoded",
        )?;
        check_roles(messages, "assistant", "content")?;
        check_pairs(messages, "content", "/toolUse/toolUseId", "/toolResult/toolUseId")?;
        for blocks in messages.iter().map(|message| items(&message["content"])) {
            let signature = blocks[0].pointer("/reasoningContent/reasoningText/signature");
            require(signature.is_none_or(|signature| signature == SIGNATURE), "Invalid signature")?;
            for id in blocks.iter().filter_map(|block| block.pointer("/toolUse/toolUseId")) {
                require(
                    is_legal_id("tooluse", id) && body["toolConfig"].is_object(),
                    "a bad id, or no toolConfig",
                )?;
                require(!followed_thought(id) || signature.is_some(), "the reasoning must be passed back")?;
            }
        }
        Ok(())
    }

    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>> {
        let delta = |index: usize, delta: Value| {
            ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}))
        };
        let mut events = vec![("messageStart", json!({"role": "assistant"}))];
        events.extend(
            pieces(&reply.reasoning)
                .iter()
                .map(|piece| delta(0, json!({"reasoningContent": {"text": piece}}))),
        );
        events.extend(
            (!reply.reasoning.is_empty())
                .then(|| delta(0, json!({"reasoningContent": {"signature": SIGNATURE}}))),
        );
        events.extend(pieces(&reply.text).iter().map(|piece| delta(1, json!({"text": piece}))));
        for (index, (name, arguments)) in (2..).zip(&reply.calls) {
            let start =
                json!({"toolUse": {"toolUseId": call_id("tooluse", reply, serial, index), "name": name}});
            events.push(("contentBlockStart", json!({"contentBlockIndex": index, "start": start})));
            events.extend(
                pieces(&arguments.to_string())
                    .iter()
                    .map(|piece| delta(index, json!({"toolUse": {"input": piece}}))),
            );
        }
        events.push((
            "messageStop",
            json!({"stopReason": if reply.calls.is_empty() { "end_turn" } else { "tool_use" }}),
        ));
        events.push(("metadata", json!({"usage": {"inputTokens": input_tokens(reply, request) - 3, "cacheReadInputTokens": 3, "outputTokens": 5}})));
        events
            .iter()
            .map(|(kind, payload)| frame(&[(":message-type", "event"), (":event-type", kind)], payload))
            .collect()
    }
}

pub fn frame(headers: &[(&str, &str)], payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let header = |(name, value): &(&str, &str)| {
        [
            &[name.len() as u8],
            name.as_bytes(),
            &[STRING],
            &(value.len() as u16).to_be_bytes(),
            value.as_bytes(),
        ]
        .concat()
    };
    let (headers, payload): (Vec<u8>, _) = (headers.iter().flat_map(header).collect(), payload.to_string());
    let prelude =
        [(16 + headers.len() + payload.len()) as u32, headers.len() as u32].map(u32::to_be_bytes).concat();
    with_crc([with_crc(prelude), headers, payload.into_bytes()].concat())
}

fn with_crc(bytes: Vec<u8>) -> Vec<u8> {
    let step = |crc: u32, byte: &u8| {
        (0..8).fold(crc ^ u32::from(*byte), |crc, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1)))
    };
    let crc = !bytes.iter().fold(!0, step);
    [bytes, crc.to_be_bytes().into()].concat()
}
