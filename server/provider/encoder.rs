//! Writes a request's JSON. Each request repeats the whole history, so the steps that can no longer
//! change are encoded once, and kept for the next request.

use bytes::{Bytes, BytesMut};
use serde_json::{Value, json};

use super::payload::Payload;
use super::repair::{Repair, WireMessage};
use super::wire::{Wire, WireBody, WireRequest};
use crate::message::Messages;

/// More than any model's window holds as text. What follows is encoded anew for each request.
const MAX_KEPT_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Encoder {
    /// It has come to the end of `kept`.
    repair: Option<Repair>,
    /// Items of a JSON list, each with a comma after it.
    kept: Bytes,
}

impl Encoder {
    /// The body, and the messages that it ends with.
    pub fn encode(&mut self, wire: &'static dyn Wire, request: &WireRequest) -> (Payload, Vec<WireMessage>) {
        let history = request.history;
        let repair = match &mut self.repair {
            Some(repair) if repair.can_go_on_with(history, &request.recipient) => repair,
            outdated => {
                self.kept = Bytes::new();
                outdated.insert(Repair::new(history, request.recipient.clone()))
            }
        };
        let mut kept = BytesMut::from(std::mem::take(&mut self.kept));
        while kept.len() < MAX_KEPT_BYTES
            && let Some(step) = encode_step(wire, repair, history)
        {
            kept.extend_from_slice(&step);
        }
        let is_full = kept.len() >= MAX_KEPT_BYTES;
        self.kept = kept.freeze();

        // The steps that are not kept are encoded once for their length, and again as they are sent.
        let unkept = is_full.then(|| UnkeptSteps { wire, repair: repair.clone(), history: history.clone() });
        let (unkept_bytes, last_step) = match unkept.clone() {
            Some(mut steps) => (steps.by_ref().map(|step| step.len()).sum(), steps.repair.rest(history)),
            None => (0, repair.rest(history)),
        };
        let (head, tail) = around_steps(wire.body(request, wire.messages(&last_step, &request.recipient)));
        let kept = self.kept.clone();
        let payload = Payload::new(head.len() + kept.len() + unkept_bytes + tail.len(), move || {
            let unkept = unkept.clone().into_iter().flatten();
            Box::new([head.clone(), kept.clone()].into_iter().chain(unkept).chain([tail.clone()]))
        });
        (payload, last_step)
    }
}

#[derive(Clone)]
struct UnkeptSteps {
    wire: &'static dyn Wire,
    repair: Repair,
    history: Messages,
}

impl Iterator for UnkeptSteps {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        encode_step(self.wire, &mut self.repair, &self.history)
    }
}

fn encode_step(wire: &dyn Wire, repair: &mut Repair, history: &Messages) -> Option<Bytes> {
    let step = repair.next_step(history)?;
    let mut text = String::new();
    for message in wire.messages(&step, &repair.recipient) {
        text += &format!("{message},");
    }
    Some(text.into())
}

/// The JSON that goes before the earlier steps, and the JSON that goes after them.
fn around_steps(body: WireBody) -> (Bytes, Bytes) {
    let WireBody { mut fields, list_name, system, last_step } = body;
    fields[list_name] = json!([]);
    let mut head = fields.to_string();
    head.truncate(head.len() - "]}".len());
    if let Some(system) = system {
        head += &format!("{system}{}", if last_step.is_empty() { "" } else { "," });
    }
    let tail = last_step.iter().map(Value::to_string).collect::<Vec<_>>().join(",") + "]}";
    (head.into(), tail.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blobs::Blob;
    use crate::config::WireKind::{Anthropic, Chat, Google, Ollama, Responses};
    use crate::message::{Call, Content, Image, Message, Part, Prompt, Reply, Status, ToolResult};
    use crate::provider::repair::Recipient;
    use crate::provider::{ModelInfo, wire};

    fn random_messages(random: &mut fastrand::Rng, padding: usize) -> Vec<Message> {
        let text = ["", " ", "say \"é\"\n"][random.usize(..3)].to_owned() + &"x".repeat(padding);
        let image = Image { mime_type: "image/png".into(), bytes: Blob::Base64("AAAA".into()) };
        let images = vec![image; [0, 0, 0, 9][random.usize(..4)]];
        let reply = |content: Content| {
            Message::Assistant(Reply { parts: vec![Part::from(content)], origin: "here".into() })
        };
        let provider_id = Some(format!("id{}", random.usize(..4)));
        let call = Call { provider_id, ..Call::new("read", json!({})) };
        match random.usize(..7) {
            0 => vec![Message::User(Prompt { images, ..Prompt::new(text) })],
            1 => vec![Message::note(text)],
            2 => vec![reply(Content::Text(text))],
            3 => vec![reply(Content::Reasoning(text))],
            4 => vec![reply(Content::Call(call))],
            _ => {
                let result =
                    ToolResult { call: call.id.clone(), status: Status::Ok, text, exit: None, images };
                vec![reply(Content::Call(call)), Message::Tool(result)]
            }
        }
    }

    fn check_growing_history(seed: u64, steps: usize, padding: usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let wire = wire::of([Anthropic, Chat, Google, Ollama, Responses][random.usize(..5)]);
        let model = ["claude", "mistral"][random.usize(..2)];
        let (mut history, mut encoder, mut has_tools) = (Messages::default(), Encoder::default(), true);
        for _ in 0..steps {
            for message in random_messages(&mut random, padding) {
                history.push(message);
            }
            has_tools ^= random.usize(..30) == 0;
            if padding == 0 && random.usize(..30) == 0 {
                history = [&[Message::note("summary")], &history[..]].concat().into();
            }
            let recipient = Recipient {
                model: model.into(),
                origin: "here".into(),
                has_tools,
                takes_patches: false,
                needs_reasoning_back: false,
                image_support: wire.image_support(model),
            };
            let whole = wire.messages(&Repair::new(&history, recipient.clone()).rest(&history), &recipient);
            let request = WireRequest {
                temperature: None,
                model,
                info: &ModelInfo::default(),
                takes_extras: true,
                provider: None,
                system: "system",
                tools: &[],
                history: &history,
                recipient,
                window: 8192,
                max_output: None,
                effort: None,
                conversation: "",
                schema: None,
            };
            let WireBody { mut fields, list_name, system, last_step } = wire.body(&request, whole);
            fields[list_name] = system.into_iter().chain(last_step).collect();
            let (payload, _) = encoder.encode(wire, &request);
            let text = payload.to_text();
            assert_eq!(payload.len(), text.len(), "seed {seed}");
            assert!(serde_json::from_str::<Value>(&text).unwrap() == fields, "seed {seed}");
        }
        assert_eq!(encoder.kept.len() >= MAX_KEPT_BYTES, padding > 0);
    }

    #[test]
    fn a_history_encoded_step_by_step_is_the_same_as_one_encoded_whole() {
        for seed in 0..60 {
            check_growing_history(seed, 40, 0);
        }
    }

    #[test]
    fn steps_past_what_is_kept_are_sent_too() {
        check_growing_history(1, 7, MAX_KEPT_BYTES / 3);
    }
}
