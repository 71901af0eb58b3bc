//! `$/progress` for one turn: what the agent is doing, and for how long.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::watch;

use super::client::{Answer, Client};
use crate::protocol::ConversationId;

/// Ends when dropped.
pub struct Progress(watch::Sender<String>);

pub fn conversation_of(token: &str) -> ConversationId {
    token.split('/').next().unwrap_or(token).into()
}

impl Progress {
    pub fn begin(client: Arc<Client>, conversation: &ConversationId) -> Self {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        let token = format!("{conversation}/{}", TURNS.fetch_add(1, Ordering::Relaxed));
        let (sender, mut activity) = watch::channel("thinking".to_owned());
        tokio::spawn(async move {
            if !client.can().progress
                || !matches!(
                    client.ask("window/workDoneProgress/create", json!({"token": token})).await,
                    Answer::Result(_)
                )
            {
                return;
            }
            let send = |value| client.notify("$/progress", json!({"token": token, "value": value}));
            send(json!({"kind": "begin", "title": "og", "cancellable": true, "message": *activity.borrow()}));
            let started = Instant::now();
            while tokio::time::timeout(Duration::from_secs(1), activity.changed())
                .await
                .unwrap_or(Ok(()))
                .is_ok()
            {
                send(
                    json!({"kind": "report", "message": format!("{} ({} s)", *activity.borrow(), started.elapsed().as_secs())}),
                );
            }
            send(json!({"kind": "end"}));
        });
        Self(sender)
    }

    pub fn report(&self, activity: &str) {
        self.0.send_if_modified(|current| activity != std::mem::replace(current, activity.to_owned()));
    }
}
