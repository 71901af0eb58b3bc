//! Models behind one interface. Nothing outside this module knows a wire's JSON.

mod auth;
mod catalog;
mod choose;
pub mod complaint;
mod default_model;
mod encoder;
mod endpoint;
mod error;
mod fill_in;
pub mod frames;
mod http;
mod markup;
mod markup_filter;
mod meter;
mod model;
mod model_info;
mod name;
mod ollama;
mod payload;
mod prices;
mod probe;
pub mod repair;
pub mod reply_builder;
mod retry;
mod stream;
mod table;
mod vendor;
pub mod wire;

use std::time::Duration;

use serde_json::Value;

pub use self::auth::chatgpt::{CHATGPT, ChatGptSignIn, USAGE_PAGE, sign_out_of_chatgpt};
pub use self::auth::device_flow::DeviceFlow;
pub use self::choose::is_none_set_up;
pub use self::encoder::Encoder;
pub use self::error::{Error, Kind};
pub use self::fill_in::Gap;
pub use self::meter::{CompletionCosts, Meter};
pub use self::model::Model;
pub use self::model_info::ModelInfo;
pub use self::probe::list;
pub use self::vendor::{VENDORS, Vendor};
use crate::message::{Messages, Prefix, Reply, Usage};
use crate::sync::Lock;

#[derive(Clone, Copy)]
pub struct CompletionRequest<'a> {
    pub prefix: &'a Prefix,
    pub history: &'a Messages,
    /// The one that wrote the last request with this history, so that only what is new is encoded.
    pub encoder: Option<&'a Lock<Encoder>>,
    pub max_output: Option<usize>,
    /// A JSON Schema that the reply must fit, where the server can enforce one.
    pub schema: Option<&'a Value>,
    /// On the wires of local servers.
    pub temperature: Option<f64>,
    /// In place of the config's `retry_timeout`.
    pub patience: Option<Duration>,
}

impl<'a> CompletionRequest<'a> {
    pub fn new(prefix: &'a Prefix, history: &'a Messages) -> Self {
        Self {
            prefix,
            history,
            encoder: None,
            max_output: None,
            schema: None,
            temperature: None,
            patience: None,
        }
    }
}

#[derive(Debug)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// The reply starts over, for this reason.
    Retry(String),
    Warning(String),
    /// What og is waiting for.
    Activity(String),
    /// A try has gone out. The count is og's estimate.
    Sent {
        prompt_tokens: usize,
    },
    /// The size of this try's reply so far, with its calls.
    Received {
        reply_bytes: usize,
    },
    /// What the server has counted of this try so far.
    Usage(Usage),
}

pub type Show<'a> = &'a mut (dyn FnMut(Delta) + Send);

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    /// The output limit cut it short.
    Length,
    /// The provider's filter stopped it, for this reason.
    Refused(String),
    /// A reason that og does not know.
    Other(String),
}

pub struct Completion {
    pub reply: Reply,
    pub stop: Stop,
    pub usage: Usage,
    leaked_reasoning: bool,
}
