//! One request to the model as the user sees it: the reply as it comes, each wait, and the cost.

use std::time::Duration;

use tokio::time::Instant;

use crate::agent::{Turn, TurnContext, TurnError};
use crate::message::Usage;
use crate::policy::Actor;
use crate::protocol::{Charge, Event, NoticeKind, Purpose};
use crate::provider::{self, Completion, CompletionRequest, Delta, Meter};
use crate::sync::Lock;

/// With the time that a silent server has already taken from og's lookups, this is under 15 s.
const SILENCE: Duration = Duration::from_secs(7);

/// Who reads a reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    User,
    /// It is for og itself, and the user hears only of its waits and its cost.
    Og(Purpose),
}

/// How a request ended.
pub struct Answer {
    /// The outer error ends the turn. The inner one may be mended.
    pub result: Result<Result<Completion, provider::Error>, TurnError>,
    /// The text that the user has seen of the last try.
    pub shown: String,
}

impl Turn<'_> {
    /// Every try that the server may bill is charged: by an estimate, if it failed or was cancelled.
    pub async fn request(&self, request: CompletionRequest<'_>, reader: Reader) -> Answer {
        let mut shown = String::new();
        for charge in self.context.services.completion_costs.take() {
            self.context.charge(charge);
        }
        if let Err(error) = self.check_cost_limit().await {
            return Answer { result: Err(error), shown };
        }
        let purpose = match reader {
            _ if self.profile.terms.actor == Actor::Subagent => Purpose::Subagent,
            Reader::User => Purpose::Reply,
            Reader::Og(purpose) => purpose,
        };
        let last_heard = Lock::new(Instant::now());
        let mut meter = Meter::default();
        let mut has_streamed = false;
        let mut show = |delta| {
            *last_heard.lock() = Instant::now();
            meter.hear(&delta);
            has_streamed |= reader == Reader::User && matches!(delta, Delta::Text(_) | Delta::Reasoning(_));
            match delta {
                Delta::Text(_) | Delta::Reasoning(_) if reader != Reader::User => {}
                Delta::Text(text) => {
                    shown.push_str(&text);
                    self.context.emit(Event::Text { text });
                }
                Delta::Reasoning(text) => self.context.emit(Event::Reasoning { text }),
                Delta::Sent { .. } | Delta::Received { .. } | Delta::Usage(_) => {}
                Delta::Activity(text) => self.context.emit(Event::Activity { text }),
                Delta::Warning(text) => self.context.show(NoticeKind::Warning, text),
                Delta::Retry(why) => {
                    shown.clear();
                    if std::mem::take(&mut has_streamed) {
                        self.context.emit(Event::ReplyDropped);
                    }
                    if let Some(usage) = meter.take_if_answered() {
                        self.charge(usage, purpose);
                    }
                    self.context.show(NoticeKind::Warning, why);
                }
            }
        };
        let completing = self.profile.model.complete(request, &mut show);
        let watched = report_silence(completing, &self.profile.model.id, &last_heard, self.context);
        let result = self.context.unless_cancelled(watched).await;
        let used = match &result {
            Ok(Ok(completion)) => Some(completion.usage),
            Ok(Err(_)) => meter.take_if_answered(),
            Err(_) => meter.take(),
        };
        if let Some(usage) = used {
            self.charge(usage, purpose);
        }
        Answer { result, shown }
    }

    fn charge(&self, mut usage: Usage, purpose: Purpose) {
        log::info!("tokens: {} in, {} cached, {} out", usage.input, usage.cached, usage.output);
        usage.cost = self.profile.model.cost_of(&usage);
        self.context.charge(Charge {
            model: self.profile.model.id.clone(),
            purpose,
            window: self.profile.model.window(),
            usage,
        });
    }

    async fn check_cost_limit(&self) -> Result<(), TurnError> {
        let Some(limit) = self.profile.config.max_cost else { return Ok(()) };
        let spent = self.context.spent().await?;
        if spent.requests > 0 && spent.known_cost >= limit {
            return Err(TurnError::CostLimit { spent: spent.cost_in_words(), limit });
        }
        if spent.cost.is_none() || !self.profile.model.has_prices() {
            self.context.warn_once([format!(
                "`max_cost` cannot hold, because the cost of {0} is unknown. Set `input` and `output` under [prices.\"{0}\"].",
                self.profile.model.id
            )]);
        }
        Ok(())
    }
}

/// Does `work`, and tells the user whenever `sender` has been silent for long.
pub async fn report_silence<T>(
    work: impl Future<Output = T>,
    sender: &str,
    last_heard: &Lock<Instant>,
    context: &TurnContext,
) -> T {
    let mut work = std::pin::pin!(work);
    let mut has_told = false;
    loop {
        if let Ok(result) = tokio::time::timeout(Duration::from_secs(1), &mut work).await {
            return result;
        }
        let silence = last_heard.lock().elapsed();
        if silence < SILENCE {
            continue;
        }
        let seconds = silence.as_secs();
        // A script's log has no status line.
        if context.settings.interactivity == crate::protocol::Interactivity::Nobody
            && !std::mem::replace(&mut has_told, true)
        {
            let text =
                format!("{sender} has been silent for {seconds} s. og goes on waiting, and you can cancel.");
            context.show(NoticeKind::Info, text);
        }
        context.emit(Event::Activity { text: format!("waiting for {sender}, silent for {seconds} s") });
    }
}
