//! The message loop. tower-lsp's own reorders handlers, lets a reply overtake an earlier
//! `didChange`, can deadlock, and outlives `exit`. This one takes messages strictly in order and
//! never waits on the client.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::io::{self, AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LspService};
use tower_service::Service;

use super::backend::Backend;
use super::outbox::Outbox;
use super::stdio;

const MAX_MESSAGE_BYTES: u64 = 256 << 20;
/// How long the last replies get to reach a client that may have stopped reading.
const FLUSH_LIMIT: Duration = Duration::from_millis(500);

/// Gives false for an `exit` with no `shutdown` before it.
pub async fn run(mut service: LspService<Backend>, socket: ClientSocket) -> bool {
    let (mut to_client, mut from_client) = socket.split();
    let outbox = Outbox::default();
    let writer = tokio::spawn(outbox.clone().write_all());
    let forward = outbox.clone();
    tokio::spawn(async move {
        while let Some(request) = to_client.next().await {
            forward.send(Some(request));
        }
    });

    let (mut input, mut is_shut_down, mut is_orderly) = (BufReader::new(stdio::input()), false, true);
    while let Ok(Some(body)) = read_frame(&mut input).await {
        let request = match decode(&body) {
            Ok(Incoming::Request(request)) => request,
            Ok(Incoming::Response(response)) => {
                let _ = from_client.send(response).await;
                continue;
            }
            Err(error) => {
                outbox.send(Some(Response::from_error(Id::Null, error)));
                continue;
            }
        };
        is_shut_down |= request.method() == "shutdown";
        if request.method() == "exit" || poll_fn(|context| service.poll_ready(context)).await.is_err() {
            is_orderly = is_shut_down;
            break;
        }
        // The first poll runs a handler up to its first wait, so state changes in message order.
        let is_initialize = request.method() == "initialize";
        let mut handler = service.call(request);
        match poll_fn(|context| Poll::Ready(handler.as_mut().poll(context))).await {
            Poll::Ready(Ok(Some(response))) if is_initialize => {
                outbox.send(Some(with_inline_completion(response)))
            }
            Poll::Ready(response) => outbox.send(response.unwrap_or_default()),
            Poll::Pending => {
                let outbox = outbox.clone();
                tokio::spawn(async move { outbox.send(handler.await.unwrap_or_default()) });
            }
        }
    }
    outbox.close();
    let _ = tokio::time::timeout(FLUSH_LIMIT, writer).await;
    is_orderly
}

/// tower-lsp's types are older than that capability.
fn with_inline_completion(response: Response) -> Response {
    let (id, mut result) = response.into_parts();
    if let Ok(result) = &mut result {
        result["capabilities"]["inlineCompletionProvider"] = true.into();
    }
    Response::from_parts(id, result)
}

enum Incoming {
    Request(Request),
    Response(Response),
}

fn decode(body: &[u8]) -> Result<Incoming, Error> {
    let mut message: serde_json::Map<String, Value> =
        serde_json::from_slice(body).map_err(|_| Error::parse_error())?;
    // Clients spell "no parameters" in several ways, and tower-lsp takes one for each method.
    if message.get("params").is_some_and(Value::is_null)
        || message.get("method").is_some_and(|method| method == "shutdown")
    {
        message.remove("params");
    }
    if message.get("method").and_then(Value::as_str).is_some_and(|method| method.starts_with("og/")) {
        message.entry("params").or_insert_with(|| serde_json::json!({}));
    }
    let decoded = if message.contains_key("method") {
        serde_json::from_value(message.into()).map(Incoming::Request)
    } else {
        serde_json::from_value(message.into()).map(Incoming::Response)
    };
    decoded.map_err(|_| Error::invalid_request())
}

/// `None` at the end of input. A body past the limit is passed over, and reads as empty.
async fn read_frame(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        if input.take(4096).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match (line.strip_prefix("content-length:"), length) {
            (Some(number), _) => length = number.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {}
        }
    };
    let mut body = Vec::new();
    if length > MAX_MESSAGE_BYTES {
        io::copy(&mut input.take(length), &mut io::sink()).await?;
    } else {
        input.take(length).read_to_end(&mut body).await?;
    }
    Ok(Some(body))
}
