//! One plugin's process: a JSON-RPC request a line, and one at a time.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::child::{self, Child};
use crate::config::Config;
use crate::sync::Lock;
use crate::text;

/// These are Bedrock's key too.
const AWS_CREDENTIALS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const MAX_MESSAGE_BYTES: u64 = 16 << 20;
const PING_INTERVAL: Duration = Duration::from_secs(30);
const PING_LIMIT: Duration = Duration::from_secs(5);
/// A plugin gets no longer than this to end by itself.
const EXIT_GRACE: Duration = Duration::from_millis(50);

/// What comes back for a request: any number of deltas, then its answer.
pub enum Reply {
    Delta(Value),
    Answer(Result<Value>),
}

struct Request {
    method: &'static str,
    params: Option<Value>,
    /// For each line, so a plugin that streams may take as long as it likes.
    limit: Duration,
    replies: mpsc::UnboundedSender<Reply>,
}

#[derive(Clone)]
pub struct Process {
    requests: mpsc::UnboundedSender<Request>,
    /// Why it is inactive, for good.
    failure: Arc<Lock<Option<String>>>,
}

impl Process {
    pub fn start(program: &Path, config: &Config) -> Result<Self> {
        let mut command = child::command(program)?;
        for name in config.key_variables().into_iter().chain(AWS_CREDENTIALS) {
            if !config.plugin_variables.iter().any(|allowed| allowed.trim().eq_ignore_ascii_case(name)) {
                command.env_remove(name);
            }
        }
        command.current_dir(&config.root).env("OG_PLUGIN", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = Child::spawn(command).context("it cannot be started")?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let ((requests, queue), failure) = (mpsc::unbounded_channel(), Arc::new(Lock::new(None)));
        tokio::spawn(
            Pipes { child, stdin, stdout: BufReader::new(stdout), last_id: 0 }
                .serve(queue, Arc::clone(&failure)),
        );
        Ok(Self { requests, failure })
    }

    pub fn failure(&self) -> Option<String> {
        self.failure.lock().clone()
    }

    /// Dropping the receiver leaves the exchange to finish, so its answer is not taken for the next.
    pub fn send(
        &self,
        method: &'static str,
        params: Option<Value>,
        limit: Duration,
    ) -> mpsc::UnboundedReceiver<Reply> {
        let (replies, receiver) = mpsc::unbounded_channel();
        let _ = self.requests.send(Request { method, params, limit, replies });
        receiver
    }

    pub async fn ask(&self, method: &'static str, params: Option<Value>, limit: Duration) -> Result<Value> {
        let mut replies = self.send(method, params, limit);
        while let Some(reply) = replies.recv().await {
            if let Reply::Answer(answer) = reply {
                return answer;
            }
        }
        Err(self.inactive())
    }

    pub fn inactive(&self) -> anyhow::Error {
        anyhow!("the plugin is inactive: {}", self.failure().unwrap_or_default())
    }

    pub async fn shut_down(&self) {
        let mut replies = self.send("shutdown", None, EXIT_GRACE);
        let _ = timeout(EXIT_GRACE, replies.recv()).await;
    }
}

struct Pipes {
    child: Child,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
    last_id: u64,
}

impl Pipes {
    async fn serve(
        mut self,
        mut queue: mpsc::UnboundedReceiver<Request>,
        failure: Arc<Lock<Option<String>>>,
    ) {
        let cause = loop {
            let ping = || Request {
                method: "ping",
                params: None,
                limit: PING_LIMIT,
                replies: mpsc::unbounded_channel().0,
            };
            let request = tokio::select! {
                request = timeout(PING_INTERVAL, queue.recv()) => request.unwrap_or_else(|_| Some(ping())),
                _ = self.child.wait() => break anyhow!("it exited"),
            };
            let Some(request) = request else { return };
            match self.exchange(&request).await {
                Ok(answer) => drop(request.replies.send(Reply::Answer(answer))),
                Err(cause) => {
                    // The caller reads the cause as soon as its request is dropped.
                    *failure.lock() = Some(format!("{cause:#}"));
                    return;
                }
            }
        };
        *failure.lock() = Some(cause.to_string());
    }

    /// The outer error ends the plugin. The inner one is its own answer.
    async fn exchange(&mut self, request: &Request) -> Result<Result<Value>> {
        self.last_id += 1;
        let mut message = json!({"jsonrpc": "2.0", "method": request.method});
        if let Some(params) = &request.params {
            message["params"] = params.clone();
        }
        message["id"] = self.last_id.into();
        let silent = || format!("it did not answer {} within {} s", request.method, request.limit.as_secs());
        timeout(request.limit, self.stdin.write_all(format!("{message}\n").as_bytes()))
            .await
            .with_context(silent)?
            .map_err(|_| anyhow!("it exited"))?;
        loop {
            let mut line = Vec::new();
            let mut limited = (&mut self.stdout).take(MAX_MESSAGE_BYTES);
            let length = timeout(request.limit, limited.read_until(b'\n', &mut line))
                .await
                .ok()
                .with_context(silent)??;
            ensure!(length > 0, "it exited");
            ensure!(
                (length as u64) < MAX_MESSAGE_BYTES,
                "it sent a line over the {} MiB limit",
                MAX_MESSAGE_BYTES >> 20
            );
            let line = String::from_utf8_lossy(&line);
            if line.trim().is_empty() {
                continue;
            }
            let parsed = serde_json::from_str::<serde_json::Map<_, _>>(text::without_bom(&line))
                .ok()
                .map(Value::Object);
            let mut reply = parsed.with_context(|| {
                format!("it wrote something other than JSON: {}", text::one_line(&line, 100))
            })?;
            // The id is not checked: existing plugins round it, or leave it out.
            match (&reply["method"], &reply["error"]) {
                (Value::String(_), _) => drop(request.replies.send(Reply::Delta(reply["params"].take()))),
                (_, Value::Null) => return Ok(Ok(reply["result"].take())),
                (_, error) => {
                    return Ok(Err(anyhow!(
                        "{}",
                        error["message"].as_str().map_or_else(|| error.to_string(), String::from)
                    )));
                }
            }
        }
    }
}
