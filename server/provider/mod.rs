//! Models behind one interface. Nothing outside this module knows a wire's JSON.

mod auth;
mod catalog;
mod choose;
mod endpoint;
mod error;
pub mod frames;
mod http;
mod markup;
mod markup_filter;
mod model;
mod probe;
pub mod repair;
pub mod reply_builder;
mod stream;
pub mod wire;

use serde_json::Value;

pub use self::error::{Error, Kind};
pub use self::model::Model;
pub use self::probe::list;
use crate::message::{Message, Prefix, Reply, Usage};

#[derive(Clone, Copy)]
pub struct CompletionRequest<'a> {
    pub prefix: &'a Prefix,
    pub history: &'a [Message],
    pub max_output: Option<usize>,
    /// A JSON Schema that the reply must fit, where the server can enforce one.
    pub schema: Option<&'a Value>,
}

impl<'a> CompletionRequest<'a> {
    pub fn new(prefix: &'a Prefix, history: &'a [Message]) -> Self {
        Self { prefix, history, max_output: None, schema: None }
    }
}

#[derive(Debug)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The reply starts over, for this reason.
    Retry(String),
    Warning(String),
}

pub type Show<'a> = &'a mut (dyn FnMut(Delta) + Send);

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    /// The output limit cut it short.
    Length,
    /// The stream ended with no last event.
    Incomplete,
    /// A filter, a refusal, or a reason that og does not know.
    Other(String),
}

pub struct Completion {
    pub reply: Reply,
    pub stop: Stop,
    pub usage: Usage,
    leaked_reasoning: bool,
}
