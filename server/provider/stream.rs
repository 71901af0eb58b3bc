//! Reads one response into a reply, showing it as it comes.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::frames::Frame;
use super::http::Body;
use super::reply_builder::ReplyBuilder;
use super::wire::Wire;
use super::{Completion, Delta, Error, Kind, Show, Stop};
use crate::message::ToolSpec;
use crate::text;

/// How long the first words of a reply are held back, in case they prove to be reasoning.
const HOLD_BACK: Duration = Duration::from_millis(150);
/// How often the user hears of a long call that is being written.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);
/// No model writes this much. A server that does is stuck in a loop.
const MAX_STREAM_BYTES: usize = 256 << 20;
/// The same of what the stream says, which is kept in several places.
const MAX_REPLY_BYTES: usize = 24 << 20;

/// With `hold_all`, text is held back until it is known not to be reasoning.
pub async fn read(
    mut body: Body<'_>,
    wire: &dyn Wire,
    tools: &[ToolSpec],
    hold_all: bool,
    show: Show<'_>,
) -> Result<Completion, Error> {
    let (mut framer, mut builder) = (wire.framer(), ReplyBuilder::default());
    let (mut held_since, mut received, mut is_open) = (None, 0, true);
    let mut last_report = Instant::now();
    let mut told_bytes = None;
    while is_open {
        let is_held = builder.is_holding() && !hold_all;
        let release_at =
            if is_held { *held_since.get_or_insert_with(Instant::now) + HOLD_BACK } else { Instant::now() };
        let chunk = tokio::select! {
            biased;
            () = sleep_until(release_at), if is_held => {
                builder.release();
                Some(Vec::new())
            }
            chunk = body.chunk() => chunk?,
        };
        is_open = chunk.is_some();
        received += chunk.as_ref().map_or(0, Vec::len);
        for (bytes, limit) in [(received, MAX_STREAM_BYTES), (builder.bytes(), MAX_REPLY_BYTES)] {
            if bytes > limit {
                return Err(Error::other(format!(
                    "the reply ran past the {} MiB limit. Set `max_output_tokens`.",
                    limit >> 20
                )));
            }
        }
        for frame in framer.feed(chunk.as_deref()) {
            match frame.map_err(|error| body.explain(error))? {
                Frame::Json(event) => {
                    let counted = builder.usage;
                    let read = wire.read(&event, &mut builder);
                    if builder.usage != counted {
                        show(Delta::Usage(builder.usage));
                    }
                    read.map_err(|error| body.explain(error))?;
                    let reply_bytes = builder.bytes();
                    if told_bytes.replace(reply_bytes) != Some(reply_bytes) {
                        show(Delta::Received { reply_bytes });
                    }
                }
                Frame::Done if builder.is_empty() && builder.stop.is_none() => {
                    return Err(Error::other("the server ended the stream without a reply. See its log."));
                }
                Frame::Done => {
                    builder.stop.get_or_insert(Stop::Finished);
                    is_open = false;
                }
            }
        }
        builder.take_deltas().into_iter().for_each(&mut *show);
        if let Some((name, bytes)) = builder.open_call_size()
            && last_report.elapsed() >= REPORT_INTERVAL
        {
            last_report = Instant::now();
            show(Delta::Activity(format!(
                "writing a call to {}, {bytes} bytes so far",
                text::one_line(name, 64)
            )));
        }
    }
    if builder.stop.is_none() {
        builder.release();
        builder.take_deltas().into_iter().for_each(show);
        let what = if builder.is_empty() { "before any reply" } else { "and the reply is incomplete" };
        return Err(Error::new(Kind::Transient(None), format!("the server closed the stream {what}.")));
    }
    let completion = builder.finish(tools);
    builder.take_deltas().into_iter().for_each(show);
    Ok(completion)
}
