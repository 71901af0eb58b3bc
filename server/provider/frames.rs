//! Cuts a response body into JSON values. Servers mix server-sent events, JSON lines and bare
//! JSON, even within one body, so one reader takes them all.

use serde_json::Value;

use super::Error;
use crate::text;

pub const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub enum Frame {
    Json(Value),
    /// `data: [DONE]`
    Done,
}

pub trait Framer: Send {
    /// The frames that `bytes` completes. `None` is the end of the body.
    fn feed(&mut self, bytes: Option<&[u8]>) -> Vec<Result<Frame, Error>>;
}

#[derive(Default)]
pub struct Lines {
    /// Bytes are decoded only as whole lines, since a chunk may end inside a character.
    line: Vec<u8>,
    /// A value that spans lines.
    value: String,
    is_error_event: bool,
}

impl Framer for Lines {
    fn feed(&mut self, bytes: Option<&[u8]>) -> Vec<Result<Frame, Error>> {
        let mut frames = Vec::new();
        for piece in bytes.unwrap_or(b"\n").split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() + self.value.len() > MAX_EVENT_BYTES {
                let limit = MAX_EVENT_BYTES >> 20;
                frames
                    .push(Err(Error::other(format!("the server sent an event over the {limit} MiB limit"))));
                break;
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                match self.read_line(text::without_bom(&String::from_utf8_lossy(&line)).trim_end()) {
                    // A body cut inside its last event is an incomplete reply, not a bad one.
                    Some(Err(_)) if bytes.is_none() && line.starts_with(b"data:") && !self.is_error_event => {
                    }
                    frame => frames.extend(frame),
                }
            }
        }
        frames
    }
}

impl Lines {
    fn read_line(&mut self, line: &str) -> Option<Result<Frame, Error>> {
        let payload = match line.split_once(':') {
            Some(("" | "id" | "retry", _)) => return None,
            Some(("event", name)) => {
                self.is_error_event = name.trim() == "error";
                return None;
            }
            Some(("error", body)) => return Some(Err(Error::in_stream(body.trim()))),
            Some(("data", payload)) => payload.trim_start(),
            _ if line.is_empty() && !self.value.is_empty() => return Some(Err(self.unreadable())),
            _ => line,
        };
        if payload.is_empty() || payload.starts_with(':') {
            return None;
        }
        if payload == "[DONE]" {
            return Some(Ok(Frame::Done));
        }
        self.value.push_str(payload);
        if payload.starts_with([' ', '\t']) && !payload.ends_with('}') {
            return None;
        }
        match serde_json::from_str::<Value>(&self.value) {
            Err(error) if error.is_eof() => None,
            _ if self.is_error_event => Some(Err(Error::in_stream(&self.value))),
            Err(_) => Some(Err(self.unreadable())),
            Ok(json) => {
                let body = std::mem::take(&mut self.value);
                let failed = !json.get(0).unwrap_or(&json)["error"].is_null()
                    || json["type"] == "error"
                    || json["object"] == "error";
                Some(if failed { Err(Error::in_stream(&body)) } else { Ok(Frame::Json(json)) })
            }
        }
    }

    fn unreadable(&self) -> Error {
        let start = text::one_line(&self.value, 200);
        Error::other(format!(
            "the server sent something that is not a model's reply; check `base_url`. It began: {start}"
        ))
    }
}
