//! `$/progress` for one turn: what the agent is doing, and for how long.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::watch;

use super::peer::Peer;

/// Ends when dropped.
pub struct Progress(watch::Sender<String>);

pub fn session_of(token: &str) -> &str {
    token.split('/').next().unwrap_or(token)
}

impl Progress {
    pub fn begin(peer: Arc<Peer>, session_id: &str) -> Self {
        static TURNS: AtomicU64 = AtomicU64::new(0);
        let token = format!("{session_id}/{}", TURNS.fetch_add(1, Ordering::Relaxed));
        let (sender, mut activity) = watch::channel("thinking".to_owned());
        tokio::spawn(async move {
            if !peer.can().progress
                || peer.ask("window/workDoneProgress/create", json!({"token": token})).await.is_none()
            {
                return;
            }
            let send = |value| peer.notify("$/progress", json!({"token": token, "value": value}));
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
