//! The messages that wait for the client. While it is slow to read, the pieces of a text are joined, so
//! that they take little memory and hold up nothing that comes after them.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use tokio::io::{self, AsyncWriteExt};
use tokio::sync::Notify;

use super::stdio;
use crate::sync::Lock;

const PIECES: [&str; 4] = ["text", "reasoning", "toolOutput", "itemExtended"];
/// Each of these tells all that the one before it did.
const STATES: [&str; 3] = ["approvalChanged", "checks", "activity"];

#[derive(Clone, Default)]
pub struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// `None` ends the writer.
    queue: Lock<VecDeque<Option<Value>>>,
    /// The client has yet to take what is being written.
    is_blocked: Lock<bool>,
    has_news: Notify,
}

impl Outbox {
    pub fn send(&self, message: Option<impl Serialize>) {
        let Some(Ok(message)) = message.map(serde_json::to_value) else { return };
        let mut queue = self.0.queue.lock();
        let is_joined = *self.0.is_blocked.lock()
            && queue.back_mut().and_then(Option::as_mut).is_some_and(|last| join(last, &message));
        if !is_joined {
            queue.push_back(Some(message));
            self.0.has_news.notify_one();
        }
    }

    pub fn close(&self) {
        self.0.queue.lock().push_back(None);
        self.0.has_news.notify_one();
    }

    pub async fn write_all(self) -> io::Result<()> {
        let mut stdout = stdio::output();
        loop {
            let next = self.0.queue.lock().pop_front();
            match next {
                Some(Some(message)) => {
                    let body = message.to_string();
                    *self.0.is_blocked.lock() = true;
                    stdout
                        .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
                        .await?;
                    stdout.flush().await?;
                    *self.0.is_blocked.lock() = false;
                }
                Some(None) => return Ok(()),
                None => self.0.has_news.notified().await,
            }
        }
    }
}

/// Gives whether `last` now tells of `next` too.
fn join(last: &mut Value, next: &Value) -> bool {
    let (old, new) = (&last["params"], &next["params"]);
    let is_same = ["type", "sessionId", "id"].iter().all(|key| old[key] == new[key])
        && old["approval"]["id"] == new["approval"]["id"];
    let kind = new["type"]
        .as_str()
        .filter(|_| is_same && last["method"] == "og/event" && next["method"] == "og/event");
    match (kind, new["text"].as_str()) {
        (Some(kind), _) if STATES.contains(&kind) => last.clone_from(next),
        (Some(kind), Some(piece)) if PIECES.contains(&kind) => match &mut last["params"]["text"] {
            Value::String(text) => text.push_str(piece),
            _ => return false,
        },
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_client_that_does_not_read_gets_few_messages_with_all_the_text() {
        let event = |kind: &str, text: &str| {
            Some(json!({"method": "og/event", "params": {"type": kind, "text": text}}))
        };
        let outbox = Outbox::default();
        *outbox.0.is_blocked.lock() = true;
        for _ in 0..1000 {
            outbox.send(event("text", "a"));
        }
        outbox.send(event("turnEnded", ""));
        outbox.send(event("text", "b"));
        assert_eq!(
            *outbox.0.queue.lock(),
            [event("text", &"a".repeat(1000)), event("turnEnded", ""), event("text", "b")]
        );
    }
}
