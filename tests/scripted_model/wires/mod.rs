//! Each wire's rules and stream, written from the providers' documents and not from og's code.

mod chat;

use serde_json::Value;

use super::server::{Reply, Request};

pub type Verdict = Result<(), String>;

pub trait Wire {
    fn check(&self, request: &Request) -> Verdict;

    /// `serial` is the number of this request, for making ids.
    fn stream(&self, reply: &Reply, serial: usize, request: &Request) -> Vec<Vec<u8>>;
}

pub fn for_path(path: &str) -> Option<&'static dyn Wire> {
    path.ends_with("/v1/chat/completions").then_some(&chat::Chat)
}

fn require(holds: bool, why: &str) -> Verdict {
    if holds { Ok(()) } else { Err(why.to_owned()) }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Text in the small pieces that a model streams.
fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<_> = text.chars().collect();
    chars.chunks((chars.len() / 200).max(7)).map(String::from_iter).collect()
}

fn data(event: &Value) -> Vec<u8> {
    format!("data: {event}\n\n").into_bytes()
}

fn input_tokens(reply: &Reply, request: &Request) -> usize {
    reply.input_tokens.unwrap_or_else(|| request.body.to_string().len() / 4)
}
