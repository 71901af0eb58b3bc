//! One file a wire. A wire only translates: history to JSON, and events into a [`ReplyBuilder`].

mod anthropic;
mod chat;
#[cfg(feature = "bedrock")]
mod converse;
mod google;
mod ollama;
pub(super) mod plugin;
mod responses;

use serde_json::Value;

#[cfg(feature = "bedrock")]
pub use self::converse::Converse;
pub(super) use self::responses::is_patch_tool;
use super::frames::{Framer, Lines};
use super::repair::{ImageSupport, Recipient, WireMessage};
use super::reply_builder::ReplyBuilder;
use super::{Error, ModelInfo};
use crate::config::{Effort, WireKind};
use crate::message::{Messages, ToolSpec};

/// What any model of unknown limits can be asked for.
const SAFE_MAX_OUTPUT: usize = 16_384;

/// One request for a reply.
pub struct WireRequest<'a> {
    pub model: &'a str,
    pub info: &'a ModelInfo,
    /// The server has not refused the fields that og can do without, such as a longer life for the cache.
    pub takes_extras: bool,
    /// The vendor's name, if og knows it.
    pub provider: Option<&'a str>,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub history: &'a Messages,
    pub recipient: Recipient,
    pub window: usize,
    /// The user's limit on a reply.
    pub max_output: Option<usize>,
    pub effort: Option<Effort>,
    pub conversation: &'a str,
    /// Constrains the reply, on the wires of local servers.
    pub schema: Option<&'a Value>,
    pub temperature: Option<f64>,
}

impl WireRequest<'_> {
    /// For wires that demand a limit.
    fn required_max_output(&self) -> usize {
        let usual = match self.info.max_output {
            Some(most) => most.min(self.window / 3),
            None => SAFE_MAX_OUTPUT.min(self.window / 4),
        };
        self.max_output.unwrap_or(usual.max(1))
    }

    fn is_for(&self, provider: &str) -> bool {
        self.provider == Some(provider)
    }

    fn is_for_claude(&self) -> bool {
        self.model.contains("claude")
    }

    /// Claude's cache lasts five minutes unless it is asked for an hour, and a review can take longer.
    fn with_cache_life(&self, mut mark: Value) -> Value {
        if self.takes_extras && self.is_for_claude() && !self.is_for("copilot") {
            mark["ttl"] = "1h".into();
        }
        mark
    }
}

/// A request's JSON, but for the earlier steps of its history.
pub struct WireBody {
    pub fields: Value,
    /// The name of the list of messages, which `fields` must not have.
    pub list_name: &'static str,
    /// The list's first item, on wires where the system prompt is a message.
    pub system: Option<Value>,
    pub last_step: Vec<Value>,
}

pub trait Wire: Send + Sync {
    /// What follows the base URL.
    fn path(&self, model: &str) -> String;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// Translates one step of a history.
    fn messages(&self, step: &[WireMessage], recipient: &Recipient) -> Vec<Value>;

    fn body(&self, request: &WireRequest, last_step: Vec<Value>) -> WireBody;

    /// For a model that can see.
    fn image_support(&self, _model: &str) -> ImageSupport {
        ImageSupport::InUserMessages
    }

    fn framer(&self) -> Box<dyn Framer> {
        Box::<Lines>::default()
    }

    /// Any field may be missing, null or of another type: servers differ.
    fn read(&self, event: &Value, builder: &mut ReplyBuilder) -> Result<(), Error>;
}

pub fn of(kind: WireKind) -> &'static dyn Wire {
    match kind {
        WireKind::Chat => &chat::Chat,
        WireKind::Anthropic => &anthropic::Anthropic,
        WireKind::Responses => &responses::Responses,
        WireKind::Google => &google::Google,
        WireKind::Ollama => &ollama::Ollama,
    }
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Bounded, so that sums of a server's counts cannot overflow.
pub fn number(value: &Value) -> usize {
    value.as_u64().map_or(0, |number| number.min(1 << 28) as usize)
}

pub fn positive(value: &Value) -> Option<usize> {
    Some(number(value)).filter(|&number| number > 0)
}

/// Messages of blocks in which roles alternate, as a tool result and a prompt are both the user's.
#[derive(Default)]
struct Alternating(Vec<(&'static str, Vec<Value>)>);

impl Alternating {
    fn push(&mut self, role: &'static str, blocks: impl IntoIterator<Item = Value>) {
        let blocks: Vec<_> = blocks.into_iter().collect();
        match self.0.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => self.0.push((role, blocks)),
        }
    }

    fn into_json(self, blocks_key: &str) -> Vec<Value> {
        self.0
            .into_iter()
            .map(|(role, blocks)| serde_json::json!({"role": role, blocks_key: blocks}))
            .collect()
    }
}
