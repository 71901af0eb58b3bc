//! One file a wire. A wire only translates: history to JSON, and events into a [`Draft`].

mod chat;

use serde_json::Value;

use super::draft::Draft;
use super::frames::{Framer, Lines};
use super::repair::Turn;
use super::{Error, Stop};
use crate::message::ToolSpec;

pub use self::chat::Chat;

/// One request for a reply, with its history repaired.
pub struct Ask<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub turns: Vec<Turn>,
    pub max_output: Option<usize>,
}

pub trait Wire: Send + Sync {
    /// What follows the base URL.
    fn path(&self, model: &str) -> String;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn body(&self, ask: &Ask) -> Value;

    fn framer(&self) -> Box<dyn Framer> {
        Box::<Lines>::default()
    }

    /// Any field may be missing, null or of another type: servers differ.
    fn read(&self, event: &Value, draft: &mut Draft) -> Result<(), Error>;
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Bounded, so that sums of a server's counts cannot overflow.
fn number(value: &Value) -> usize {
    value.as_u64().map_or(0, |number| number.min(1 << 28) as usize)
}

fn stop(reason: &str) -> Option<Stop> {
    Some(match reason.to_lowercase().as_str() {
        "" => return None,
        "stop" | "end_turn" | "stop_sequence" | "eos" | "tool_calls" | "tool_use" | "function_call" => {
            Stop::Finished
        }
        "length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded" => Stop::Length,
        _ => Stop::Other(crate::text::one_line(reason, 100)),
    })
}
