use serde_json::json;

use super::*;

pub struct Ollama;

impl Wire for Ollama {
    fn check(&self, request: &Request) -> Verdict {
        let (body, messages) = (&request.body, items(&request.body["messages"]));
        require(
            body["options"]["num_ctx"].is_u64() && body["truncate"] == false,
            "the prompt would be cut without a word",
        )?;
        let calls: Vec<_> = messages
            .iter()
            .flat_map(|message| items(&message["tool_calls"]))
            .map(|call| &call["function"])
            .collect();
        require(calls.iter().all(|call| call["arguments"].is_object()), "arguments must be an object")?;
        let answered =
            messages.iter().filter(|message| message["role"] == "tool").map(|message| &message["tool_name"]);
        require(answered.eq(calls.iter().map(|call| &call["name"])), "calls and results differ")
    }

    fn stream(&self, reply: &Reply, _: usize, request: &Request) -> Vec<Vec<u8>> {
        let mut messages: Vec<_> =
            pieces(&reply.reasoning).iter().map(|piece| json!({"content": "", "thinking": piece})).collect();
        messages.extend(pieces(&reply.text).iter().map(|piece| json!({"content": piece})));
        messages.extend(reply.calls.iter().map(
            |(name, arguments)| json!({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}),
        ));
        let events = messages.iter().map(|message| json!({"message": message, "done": false}));
        let last = json!({"done": true, "done_reason": "stop", "prompt_eval_count": input_tokens(reply, request), "eval_count": 5});
        events.chain([last]).map(|event| format!("{event}\n").into_bytes()).collect()
    }
}
