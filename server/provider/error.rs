//! What went wrong with a request, sorted by what can be done about it.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::auth::Auth;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// The key was refused.
    Auth,
    /// The gateway keeps this model for its own client.
    FreeTier,
    /// The prompt does not fit the window, which is this large if the server said.
    Overflow(Option<usize>),
    /// Worth another try, after this long if the server said.
    Transient(Option<Duration>),
    NoTools,
    NoImages,
    /// Replayed reasoning was refused.
    Signature,
    Other,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
}

const OVERFLOW: [&str; 11] = [
    "prompt is too long",
    "context window",
    "context length",
    "context size",
    "context_length_exceeded",
    "exceed_context_size",
    "input token count",
    "input is too long",
    "prompt token count",
    "too many tokens in",
    "request_too_large",
];
const OVERLOAD: [&str; 9] = [
    "overloaded",
    "rate limit",
    "rate_limit",
    "throttl",
    "unavailable",
    "try again",
    "server_error",
    "internalserver",
    "modelstreamerror",
];
const UNSUPPORTED: [&str; 7] = [
    "not support",
    "n't support",
    "unsupported",
    "not enabled",
    "requires --",
    "no endpoints found",
    "not allowed",
];
/// Reported as 429 or 500, yet no wait mends them.
const PERMANENT: [&str; 2] = ["insufficient_quota", "failed to parse tool call"];

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn other(message: impl Into<String>) -> Self {
        Self::new(Kind::Other, message)
    }

    /// Reads a server's complaint. `status` is absent for one inside a stream.
    pub fn from_body(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let pointers = ["/error/message", "/error", "/message", "/Message", "/detail"];
        let words = pointers.iter().find_map(|pointer| json.pointer(pointer)?.as_str());
        let code = json.pointer("/error/code").and_then(Value::as_u64).and_then(|code| code.try_into().ok());
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let lower_message = words.unwrap_or(body).to_lowercase();
        let says_in_message = |phrases: &[&str]| phrases.iter().any(|phrase| lower_message.contains(phrase));
        let kind = match status.or(code) {
            _ if says(&PERMANENT) => Kind::Other,
            _ if says(&["freetiererror"]) => Kind::FreeTier,
            Some(401 | 403) => Kind::Auth,
            Some(429) => Kind::Transient(retry_delay(json)),
            Some(413) => Kind::Overflow(None),
            _ if says(&OVERFLOW) => Kind::Overflow(stated_window(&lower)),
            _ if says_in_message(&["image", "vision", "multimodal"]) && says_in_message(&UNSUPPORTED) => {
                Kind::NoImages
            }
            _ if says(&["tool", "function call"]) && says(&UNSUPPORTED) && !says(&["schema"]) => {
                Kind::NoTools
            }
            _ if says(&["signature", "encrypted_content", "encrypted content", "reasoning item"]) => {
                Kind::Signature
            }
            _ if says(&["api key not valid", "api_key_invalid"]) => Kind::Auth,
            Some(408 | 409 | 424 | 500 | 502..) => Kind::Transient(None),
            None if says(&OVERLOAD) => Kind::Transient(None),
            _ => Kind::Other,
        };
        let mut message = text::one_line(words.unwrap_or(body), 600);
        // Gateways use one status for several causes, and name the real one here.
        if let Some(name) =
            json.pointer("/error/type").and_then(Value::as_str).filter(|name| name.ends_with("Error"))
        {
            message = format!("{}: {message}", text::one_line(name, 60));
        }
        Self { kind, message }
    }

    pub fn advise(self, auth: &Auth) -> Self {
        if self.kind == Kind::Auth {
            self.map_message(|why| format!("{why} {}", auth.advice()))
        } else {
            self
        }
    }

    pub fn map_message(self, change: impl FnOnce(String) -> String) -> Self {
        Self { message: change(self.message), ..self }
    }
}

fn stated_window(complaint: &str) -> Option<usize> {
    let leads = [
        "\"n_ctx\":",
        "maximum context length is ",
        "tokens > ",
        "tokens allowed (",
        "exceeds the limit of ",
    ];
    let rest = leads.iter().find_map(|lead| complaint.split_once(lead))?.1.trim_start();
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().filter(|&window| window >= 256)
}

/// Google puts the wait in the body, as in `"retryDelay": "37s"`.
fn retry_delay(json: &Value) -> Option<Duration> {
    let details = json.pointer("/error/details")?.as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.trim_end_matches('s').parse().ok()?).ok()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
