//! Models behind one interface. Nothing outside this module knows a wire's JSON.

mod draft;
mod error;
mod frames;
mod http;
mod markup;
mod repair;
mod sieve;
mod wire;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use reqwest::Url;
use tokio::time::{Instant, sleep, sleep_until};

use self::draft::Draft;
pub use self::error::{Error, Kind};
use self::frames::Frame;
use self::http::Http;
use self::wire::{Ask, Wire};
use crate::config::Config;
use crate::message::{Message, Prefix, Reply, Usage};

const RETRIES: u32 = 3;
/// A server that asks for a longer wait than this has, in effect, said no.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// How long the first words of a reply are held back, in case they prove to be reasoning.
const HOLD_BACK: Duration = Duration::from_millis(150);

#[derive(Debug)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// Something that the user should know, such as a retry.
    Warning(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    /// The output limit cut it short.
    Length,
    /// The stream ended with no last event.
    Incomplete,
    /// A filter, a refusal, or a reason that og does not know.
    Other(String),
}

pub struct Completion {
    pub reply: Reply,
    pub stop: Stop,
    pub usage: Usage,
    leaked_reasoning: bool,
}

pub struct Model {
    pub id: String,
    pub window: usize,
    base_url: String,
    key_variable: String,
    wire: Box<dyn Wire>,
    max_output: Option<usize>,
    http: Http,
    /// It has written reasoning with no opening tag, so its text is held until that is ruled out.
    leaks_reasoning: AtomicBool,
}

impl Model {
    pub async fn connect(config: &Config) -> anyhow::Result<Self> {
        let base_url = config.gateway.as_ref().or(config.host.base_url.as_ref());
        let base_url =
            base_url.map_or("https://opencode.ai/zen/v1", |url| url.trim_end_matches('/')).to_owned();
        Url::parse(&base_url).with_context(|| format!("`base_url` is not a URL: {base_url}"))?;
        Ok(Self {
            id: config.model.clone().unwrap_or_else(|| "big-pickle".into()),
            window: config.context_window.unwrap_or(128_000),
            base_url,
            key_variable: config.host.api_key_env.clone().unwrap_or_else(|| "OPENCODE_API_KEY".into()),
            wire: Box::new(wire::Chat),
            max_output: config.max_output_tokens,
            http: Http::new(config.network.clone()),
            leaks_reasoning: AtomicBool::new(false),
        })
    }

    /// Streams one reply, and retries what is worth retrying. Dropping the future closes the socket.
    pub async fn complete(
        &self,
        prefix: &Prefix,
        history: &[Message],
        show: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Completion, Error> {
        let origin = format!("{} {}", self.base_url, self.id);
        let turns = repair::repair(history, &origin, !prefix.tools.is_empty());
        let ask = Ask {
            model: &self.id,
            system: &prefix.system,
            tools: &prefix.tools,
            turns,
            max_output: self.max_output,
        };
        let mut attempt = 0;
        loop {
            let error = match self.stream(&ask, show).await {
                Ok(mut completion) => {
                    completion.reply.origin = origin;
                    return Ok(completion);
                }
                Err(error) => error,
            };
            let wait = match error.kind {
                Kind::Transient(wait) if attempt < RETRIES => wait.unwrap_or_else(|| back_off(attempt)),
                Kind::Auth => {
                    return Err(
                        error.map_message(|why| format!("{why} Check the key in {}.", self.key_variable))
                    );
                }
                _ => return Err(error),
            };
            if wait > LONGEST_WAIT {
                return Err(error.map_message(|why| {
                    format!("{why} It asks for a wait of {} s; try again then.", wait.as_secs())
                }));
            }
            attempt += 1;
            show(Delta::Warning(format!(
                "{error} Retry {attempt} of {RETRIES} in {:.1} s.",
                wait.as_secs_f32()
            )));
            sleep(wait).await;
        }
    }

    async fn request(&self, ask: &Ask<'_>) -> Result<http::Request, Error> {
        let url = Url::parse(&format!("{}{}", self.base_url, self.wire.path(&self.id)))
            .map_err(|error| Error::other(error.to_string()))?;
        let mut request = http::Request::post(url, &self.wire.body(ask));
        let key = std::env::var(&self.key_variable).ok();
        request
            .headers
            .extend(self.wire.headers(key.as_deref().map(str::trim).filter(|key| !key.is_empty())));
        Ok(request)
    }

    async fn stream(&self, ask: &Ask<'_>, show: &mut (dyn FnMut(Delta) + Send)) -> Result<Completion, Error> {
        let request = self.request(ask).await?;
        let mut body = self.http.send(&request).await?;
        let (mut framer, mut draft) = (self.wire.framer(), Draft::default());
        let mut held_since = None;
        let mut is_open = true;
        while is_open {
            let is_held = draft.is_holding() && !self.leaks_reasoning.load(Ordering::Relaxed);
            let release_at = is_held.then(|| *held_since.get_or_insert_with(Instant::now) + HOLD_BACK);
            tokio::select! {
                biased;
                () = async { sleep_until(release_at.unwrap_or_else(Instant::now)).await }, if is_held => draft.release(),
                chunk = body.chunk() => {
                    let chunk = chunk?;
                    is_open = chunk.is_some();
                    for frame in framer.feed(chunk.as_deref()) {
                        match frame.map_err(|error| body.redact(error))? {
                            Frame::Json(event) => self.wire.read(&event, &mut draft)?,
                            Frame::Done if draft.is_empty() && draft.stop.is_none() => {
                                return Err(Error::other("the server ended the stream without a reply; see its log"));
                            }
                            Frame::Done => {
                                draft.stop.get_or_insert(Stop::Finished);
                                is_open = false;
                            }
                        }
                    }
                }
            }
            draft.take_deltas().into_iter().for_each(&mut *show);
        }
        if draft.is_empty() && draft.stop.is_none() {
            return Err(Error::new(Kind::Transient(None), "the server closed the stream before any reply."));
        }
        let completion = draft.finish(ask.tools);
        draft.take_deltas().into_iter().for_each(show);
        self.leaks_reasoning.fetch_or(completion.leaked_reasoning, Ordering::Relaxed);
        Ok(completion)
    }
}

fn back_off(attempt: u32) -> Duration {
    Duration::from_millis(500 << attempt).mul_f32(0.75 + fastrand::f32() / 4.0)
}
