//! A reply as it arrives. Wires fill it in; the rules that make it safe to store are here.

use serde_json::{Value, json};

use super::markup_filter::MarkupFilter;
use super::{Completion, Delta, Error, Kind, Stop, markup};
use crate::message::{Call, Content, Part, Reply, ToolSpec, Usage};
use crate::text;

const CUT_SHORT: &str = "This call was cut off before its arguments were complete, so it did not run. \
    Send it again, smaller: split a large file into a short write and several edits.";

const BROKEN_STOPS: [&str; 4] =
    ["error", "network_error", "insufficient_system_resource", "unexpected_tool_call"];

#[derive(Default)]
pub struct ReplyBuilder {
    parts: Vec<Piece>,
    markup_filter: MarkupFilter,
    deltas: Vec<Delta>,
    /// Set by the event that ends the reply.
    pub stop: Option<Stop>,
    pub usage: Usage,
}

struct Piece {
    part: Part,
    /// A call's arguments, as far as they have come.
    arguments: String,
    /// The wire's own number for this block.
    index: Option<u64>,
    /// Later text starts a new part.
    closed: bool,
}

impl ReplyBuilder {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Takes a wire's reason for the end of the reply. It may be blank, and some mean that it must be asked for again.
    pub fn stop_for(&mut self, reason: &str) -> Result<(), Error> {
        let shown = || text::one_line(reason, 100);
        self.stop = Some(match reason.to_lowercase().as_str() {
            "" => return Ok(()),
            "stop" | "end_turn" | "stop_sequence" | "eos" | "tool_calls" | "tool_use" | "function_call" => {
                Stop::Finished
            }
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_context_window_exceeded"
            | "model_length"
            | "continuation" => Stop::Length,
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "guardrail_intervened"
            | "safety"
            | "recitation"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "sensitive" => Stop::Refused(shown()),
            lower if lower.starts_with("malformed") || BROKEN_STOPS.contains(&lower) => {
                return Err(Error::new(
                    Kind::Transient(None),
                    format!("the provider broke off the reply with \"{}\".", shown()),
                ));
            }
            _ => Stop::Other(shown()),
        });
        Ok(())
    }

    /// The name of the call that is being written, and how many bytes its arguments have so far.
    pub fn open_call_size(&self) -> Option<(&str, usize)> {
        let last = self.parts.last()?;
        let Content::Call(call) = &last.part.content else { return None };
        Some((&call.name, last.arguments.len()))
    }

    pub fn bytes(&self) -> usize {
        let text = |piece: &Piece| match &piece.part.content {
            Content::Text(text) | Content::Reasoning(text) => text.len(),
            _ => 0,
        };
        self.parts.iter().map(|piece| text(piece) + piece.arguments.len()).sum()
    }

    pub fn text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.markup_filter.push(text, &mut self.deltas);
        match self.open_content() {
            Some(Content::Text(open)) => open.push_str(text),
            _ => self.open(Content::Text(text.to_owned()), None),
        }
    }

    pub fn reasoning(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.deltas.push(Delta::Reasoning(text.to_owned()));
        match self.open_content() {
            Some(Content::Reasoning(open)) => open.push_str(text),
            _ => self.open(Content::Reasoning(text.to_owned()), None),
        }
    }

    fn open_content(&mut self) -> Option<&mut Content> {
        self.parts.last_mut().filter(|last| !last.closed).map(|last| &mut last.part.content)
    }

    pub fn open(&mut self, content: Content, index: Option<u64>) {
        self.parts.push(Piece { part: content.into(), arguments: String::new(), index, closed: false });
    }

    pub fn open_call(&mut self, index: Option<u64>, id: Option<&str>, name: &str) {
        let provider_id = id.filter(|id| !id.is_empty()).map(String::from);
        self.open(Content::Call(Call { provider_id, ..Call::new(name, json!({})) }), index);
    }

    pub fn whole_call(&mut self, id: Option<&str>, name: &str, arguments: &Value) {
        self.open_call(None, id, name);
        self.call(None).iter_mut().for_each(|call| call.extend(arguments));
    }

    /// The latest call with this index, or the latest of all if there is no index.
    pub fn call(&mut self, index: Option<u64>) -> Option<CallBuilder<'_>> {
        self.calls(index).next()
    }

    pub fn call_with_id(&mut self, index: Option<u64>, id: Option<&str>) -> Option<CallBuilder<'_>> {
        self.calls(index)
            .find(|builder| builder.call.provider_id.as_deref().unwrap_or_default() == id.unwrap_or_default())
    }

    fn calls(&mut self, index: Option<u64>) -> impl Iterator<Item = CallBuilder<'_>> {
        self.pieces(index).filter_map(|piece| {
            let Piece { part: Part { content: Content::Call(call), opaque }, arguments, .. } = piece else {
                return None;
            };
            Some(CallBuilder { call, arguments, opaque })
        })
    }

    fn pieces(&mut self, index: Option<u64>) -> impl Iterator<Item = &mut Piece> {
        self.parts.iter_mut().rev().filter(move |piece| index.is_none() || piece.index == index)
    }

    /// The latest reasoning with this index, begun if there is none.
    pub fn reasoning_part(&mut self, index: Option<u64>) -> &mut Part {
        let is_it = |piece: &Piece| {
            matches!(piece.part.content, Content::Reasoning(_)) && (index.is_none() || piece.index == index)
        };
        let at = self.parts.iter().rposition(is_it).unwrap_or_else(|| {
            self.open(Content::Reasoning(String::new()), index);
            self.parts.len() - 1
        });
        &mut self.parts[at].part
    }

    /// Adds to a field of a block's opaque data, which may come in pieces.
    pub fn sign(&mut self, index: Option<u64>, field: &str, piece: &str) {
        if let Some(Piece { part, .. }) = self.pieces(index).next().filter(|_| !piece.is_empty()) {
            let whole =
                format!("{}{piece}", part.opaque_field(field).and_then(Value::as_str).unwrap_or_default());
            part.opaque.get_or_insert_default()[field] = whole.into();
        }
    }

    /// Ends the last part with opaque data.
    pub fn seal(&mut self, opaque: Value) {
        if let Some(last) = self.parts.last_mut().filter(|last| !last.closed) {
            (last.part.opaque, last.closed) = (Some(opaque), true);
        }
    }

    pub fn is_holding(&self) -> bool {
        self.markup_filter.is_holding()
    }

    pub fn release(&mut self) {
        self.markup_filter.release(&mut self.deltas);
    }

    pub fn take_deltas(&mut self) -> Vec<Delta> {
        self.deltas.retain(|delta| !matches!(delta, Delta::Reasoning(text) if text.is_empty()));
        std::mem::take(&mut self.deltas)
    }

    pub fn finish(&mut self, tools: &[ToolSpec]) -> Completion {
        let stop = self.stop.take().unwrap_or(Stop::Finished);
        let last = self.parts.len().saturating_sub(1);
        let pieces = std::mem::take(&mut self.parts).into_iter().enumerate();
        let mut parts: Vec<Part> =
            pieces.map(|(at, piece)| piece.into_part(stop == Stop::Length && at == last)).collect();
        let leaked_reasoning = move_reasoning_out(&mut parts);
        let recovered = stop == Stop::Finished && recover_calls(&mut parts, tools);
        self.markup_filter.finish(recovered, &mut self.deltas);
        Completion {
            reply: Reply { parts, origin: String::new() },
            stop,
            usage: self.usage,
            leaked_reasoning,
        }
    }
}

pub struct CallBuilder<'a> {
    pub call: &'a mut Call,
    pub arguments: &'a mut String,
    pub opaque: &'a mut Option<Value>,
}

impl CallBuilder<'_> {
    /// Adds a fragment of JSON text, or the whole object.
    pub fn extend(&mut self, arguments: &Value) {
        match arguments {
            Value::Null => {}
            Value::String(fragment) => self.arguments.push_str(fragment),
            whole => *self.arguments = whole.to_string(),
        }
    }

    pub fn is_complete(&self) -> bool {
        serde_json::from_str::<serde::de::IgnoredAny>(self.arguments).is_ok()
    }
}

impl Piece {
    fn into_part(mut self, at_token_limit: bool) -> Part {
        if let Content::Call(call) = &mut self.part.content {
            let blank = self.arguments.trim().is_empty();
            let parsed = serde_json::from_str(if blank { "{}" } else { &self.arguments });
            // Some servers encode the object twice.
            let parsed = parsed.and_then(|json| match json {
                Value::String(inner) => serde_json::from_str(&inner),
                json => Ok(json),
            });
            match parsed {
                _ if blank && at_token_limit => call.defect = Some(CUT_SHORT.into()),
                Ok(Value::Null) => {}
                Ok(object @ Value::Object(_)) => call.arguments = object,
                Ok(_) => {
                    call.defect = Some("The arguments must be one JSON object. Send the call again.".into())
                }
                Err(error) if error.is_eof() => call.defect = Some(CUT_SHORT.into()),
                Err(error) => {
                    call.defect =
                        Some(format!("The arguments are not valid JSON: {error}. Send the call again."))
                }
            }
        }
        self.part
    }
}

/// Whether there was reasoning with no opening tag, which cannot be told apart as it streams.
fn move_reasoning_out(parts: &mut Vec<Part>) -> bool {
    let Some(Part { content: Content::Text(text), .. }) = parts.first_mut() else { return false };
    let unopened = !text.trim_start().starts_with(markup::THINK);
    let Some((reasoning, answer)) = markup::split_reasoning(text) else { return false };
    let reasoning = Content::Reasoning(reasoning.to_owned());
    *text = answer.to_owned();
    parts.insert(0, reasoning.into());
    unopened
}

fn recover_calls(parts: &mut Vec<Part>, tools: &[ToolSpec]) -> bool {
    if parts.iter().any(|part| matches!(part.content, Content::Call(_))) {
        return false;
    }
    let Some(Part { content: Content::Text(text), .. }) = parts.last_mut() else { return false };
    let Some((prose, calls)) = markup::recover_calls(text, tools) else { return false };
    text.truncate(prose.len());
    parts.extend(calls.into_iter().map(|call| Content::Call(call).into()));
    true
}
