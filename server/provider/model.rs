//! One model at one endpoint, and the retries around a request to it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::auth::Auth;
use super::default_model::is_for_zens_own_client;
use super::endpoint::{Endpoint, Family};
use super::prices::Prices;
use super::repair::{ImageSupport, Recipient, WireMessage};
use super::retry::Retries;
use super::wire::{self, Wire, WireRequest};
use super::{Completion, CompletionRequest, Delta, Encoder, Error, Kind, ModelInfo, Show, choose, stream};
use crate::config::{Config, Effort};
use crate::message::Usage;
use crate::plugin::PluginHost;
use crate::protocol::{ToolSupport, is_same_model};
use crate::sync::Lock;
use crate::text::{self, keys};

const DEFAULT_WINDOW: usize = 128_000;
/// Below this, the prompt must be compact.
const SMALL_WINDOW: usize = 16_000;
/// Below this, a model cannot be relied on to drive tools.
const TINY_PARAMETERS: u64 = 3_000_000_000;
const CHECKUP_LIMIT: Duration = Duration::from_secs(20);
/// A window that does not fit in memory is halved, but not below this.
const MIN_HALVED_WINDOW: usize = 4000;
/// Credit that buys a shorter reply than this is as good as spent.
const MIN_USEFUL_OUTPUT: usize = 500;

pub struct Model {
    pub id: String,
    /// Which model og picked and why, if the user did not name both it and its endpoint.
    pub announcement: Option<String>,
    pub(super) endpoint: Endpoint,
    pub(super) model_info: ModelInfo,
    wire: &'static dyn Wire,
    conversation: String,
    max_output: Option<usize>,
    effort: Option<Effort>,
    retry_timeout: Duration,
    /// The user's prices count for more than what the server says that it billed.
    has_users_prices: bool,
    window: AtomicUsize,
    /// og chose the window itself, and may choose a smaller one.
    may_shrink_window: bool,
    has_answered: AtomicBool,
    takes_extras: AtomicBool,
    /// Its server has not refused to fill a gap with it.
    pub(super) fills_in: AtomicBool,
    takes_tools: AtomicBool,
    takes_images: AtomicBool,
    has_warned_of_images: AtomicBool,
    /// It has written reasoning with no opening tag, so its text is held until that is ruled out.
    leaks_reasoning: AtomicBool,
}

/// What can be learned without sending a prompt.
pub struct HealthCheck {
    pub place: String,
    pub credentials: String,
    pub is_refused: bool,
    pub is_listed: Result<bool, Error>,
    pub tools: Option<ToolSupport>,
}

impl Model {
    pub async fn connect(config: &Config, plugins: &PluginHost, conversation: &str) -> anyhow::Result<Self> {
        let choose::Choice { endpoint, model, reason } = choose::choose(config, plugins).await?;
        let is_picked = model.is_none();
        let id = match model {
            Some(id) => id,
            None => endpoint.default_model().await.map_err(|error| error.advise(&endpoint.auth))?,
        };
        let announcement = (is_picked || reason.is_some()).then(|| {
            let because = reason.map_or_else(String::new, |reason| format!(", because {reason}"));
            format!("Using {id} from {}{because}. `og models` lists others.", endpoint.label())
        });
        let mut model_info = endpoint.model_info(&id).await;
        let names = [config.model.as_deref().unwrap_or_default(), &id];
        let users_prices = names.iter().find_map(|name| config.prices.get(&name.to_lowercase()));
        if let Some(settings) = users_prices {
            model_info.prices = Prices::with_settings(model_info.prices, settings);
        }
        let fixed_window = config.context_window.or(model_info.window);
        let window = match (fixed_window, endpoint.family) {
            (Some(window), _) => window,
            (None, Family::Ollama) => {
                let wanted =
                    config.environment.get("OLLAMA_CONTEXT_LENGTH").and_then(|number| number.parse().ok());
                endpoint.ollama_window(&id, wanted.filter(|&wanted| wanted > 0)).await
            }
            (None, _) => DEFAULT_WINDOW,
        };
        let takes_tools = endpoint
            .verdicts()
            .get(&id)
            .map_or(!model_info.lacks_tools, |verdict| *verdict != ToolSupport::Unsupported);
        log::info!(
            "model: {id} at {} ({:?}), window {window}, tools {takes_tools}",
            endpoint.label(),
            endpoint.family
        );
        Ok(Self {
            announcement,
            wire: endpoint.wire_for(&id, model_info.wire),
            conversation: conversation.to_owned(),
            max_output: config.max_output_tokens.or(endpoint.auth.max_output()),
            effort: config.reasoning.and_then(|wanted| model_info.effort_for(wanted)),
            retry_timeout: config.network.retry_timeout,
            has_users_prices: users_prices.is_some() && model_info.prices.is_some(),
            may_shrink_window: fixed_window.is_none() && endpoint.family == Family::Ollama,
            has_answered: AtomicBool::default(),
            takes_extras: true.into(),
            fills_in: true.into(),
            window: window.into(),
            takes_tools: takes_tools.into(),
            takes_images: (model_info.has_vision != Some(false) && endpoint.family != Family::Plugin).into(),
            has_warned_of_images: AtomicBool::default(),
            leaks_reasoning: AtomicBool::default(),
            id,
            endpoint,
            model_info,
        })
    }

    pub fn window(&self) -> usize {
        self.window.load(Relaxed)
    }

    pub fn has_small_window(&self) -> bool {
        self.window() < SMALL_WINDOW
    }

    pub fn is_tiny(&self) -> bool {
        self.model_info.parameters.is_some_and(|count| count < TINY_PARAMETERS)
    }

    pub fn serves_one_at_a_time(&self) -> bool {
        self.endpoint.family == Family::Ollama
    }

    pub fn takes_tools(&self) -> bool {
        self.takes_tools.load(Relaxed)
    }

    pub fn is_trained_on_patches(&self) -> bool {
        self.model_info.prefers_patches
    }

    pub fn has_prices(&self) -> bool {
        self.model_info.prices.is_some()
    }

    /// It runs nearby, and nobody has given it a price.
    pub fn is_free(&self) -> bool {
        self.endpoint.is_local() && !self.has_prices()
    }

    /// In dollars. It is unknown too if the server counted nothing.
    pub fn cost_of(&self, usage: &Usage) -> Option<f64> {
        match (usage.cost, &self.model_info.prices) {
            (Some(billed), _) if !self.has_users_prices => Some(billed),
            (_, Some(prices)) if usage.tokens() > 0 => Some(prices.cost_of(usage)),
            _ => None,
        }
    }

    pub async fn check_health(&self) -> HealthCheck {
        let is_it = |model: &ModelInfo| is_same_model(&model.id, &self.id);
        let listed = tokio::time::timeout(CHECKUP_LIMIT, self.endpoint.models_for_key()).await;
        let listed = listed.unwrap_or_else(|_| {
            Err(Error::other(format!("{} did not answer. Check `base_url`.", self.endpoint.label())))
        });
        let (auth, is_refused) =
            (&self.endpoint.auth, listed.as_ref().is_err_and(|error| error.kind == Kind::Auth));
        HealthCheck {
            place: self.endpoint.label(),
            credentials: if is_refused { auth.advice() } else { auth.describe() },
            is_refused,
            is_listed: listed.map(|models| self.endpoint.family == Family::Llama || models.iter().any(is_it)),
            tools: self.endpoint.verdicts().get(&self.id).copied(),
        }
    }

    /// Streams one reply, and retries what is worth retrying. Dropping the future closes the socket.
    pub async fn complete(
        &self,
        request: CompletionRequest<'_>,
        show: Show<'_>,
    ) -> Result<Completion, Error> {
        if request.history.iter().all(|message| message.images().is_empty()) {
            return self.complete_with(request, ImageSupport::None, show).await;
        }
        let mut refusal = String::new();
        if self.takes_images.load(Relaxed) {
            match self.complete_with(request, self.wire.image_support(&self.id), show).await {
                // Servers word this in many ways, so only a second request can tell.
                Err(error) if matches!(error.kind, Kind::Other | Kind::NoImages) => {
                    refusal = format!(" ({error})")
                }
                result => return result,
            }
        }
        let completion = self.complete_with(request, ImageSupport::None, show).await?;
        self.takes_images.store(false, Relaxed);
        if !self.has_warned_of_images.swap(true, Relaxed) {
            show(Delta::Warning(format!(
                "{} cannot see images, so they were left out{refusal}. Describe them, or pick another model.",
                self.id
            )));
        }
        Ok(completion)
    }

    async fn complete_with(
        &self,
        request: CompletionRequest<'_>,
        images: ImageSupport,
        show: Show<'_>,
    ) -> Result<Completion, Error> {
        let origin = format!("{} {}", self.endpoint.label(), self.id) + &self.wire.path("");
        let mut wire_request = WireRequest {
            model: &self.id,
            info: &self.model_info,
            takes_extras: self.takes_extras.load(Relaxed),
            provider: self.endpoint.provider,
            system: &keys::withhold(&request.prefix.system),
            tools: &request.prefix.tools,
            history: request.history,
            recipient: Recipient {
                model: self.id.clone(),
                origin: origin.clone(),
                has_tools: !request.prefix.tools.is_empty(),
                takes_patches: request.prefix.tools.iter().any(wire::is_patch_tool),
                needs_reasoning_back: self.model_info.needs_reasoning_back,
                image_support: images,
            },
            window: self.window(),
            max_output: request.max_output.or(self.max_output),
            effort: self.effort,
            conversation: &self.conversation,
            schema: request.schema,
            temperature: request.temperature,
        };
        let new_encoder = Lock::default();
        let encoder = request.encoder.unwrap_or(&new_encoder);
        let mut retries = Retries::new(request.patience.unwrap_or(self.retry_timeout));
        let (mut has_renewed_token, mut has_lowered_limit) = (false, false);
        let prompt_tokens = request.prefix.tokens() + request.history.tokens();
        loop {
            show(Delta::Sent { prompt_tokens });
            let error = match self.attempt(&wire_request, encoder, show).await {
                Ok(mut completion) => {
                    completion.reply.origin = origin;
                    self.has_answered.store(true, Relaxed);
                    self.takes_extras.store(wire_request.takes_extras, Relaxed);
                    self.leaks_reasoning.fetch_or(completion.leaked_reasoning, Relaxed);
                    self.check_for_silent_cut(&request, completion.usage.input, show);
                    return Ok(completion);
                }
                Err(error) => error,
            };
            match error.kind {
                Kind::Auth if !has_renewed_token && self.endpoint.auth.forget_token().await => {
                    has_renewed_token = true
                }
                // OpenRouter holds the credit against the longest reply that the request allows.
                Kind::LowCredit(tokens) if !has_lowered_limit && tokens >= MIN_USEFUL_OUTPUT => {
                    log::info!("model: asking again for a shorter reply, because {error}");
                    has_lowered_limit = true;
                    wire_request.max_output = Some(tokens - tokens / 10);
                }
                Kind::NoExtras if wire_request.takes_extras => {
                    log::info!("model: asking again without optional fields, because {error}");
                    wire_request.takes_extras = false;
                }
                Kind::OutOfMemory if self.may_shrink_window && self.window() / 2 >= MIN_HALVED_WINDOW => {
                    wire_request.window /= 2;
                    self.window.store(wire_request.window, Relaxed);
                    show(Delta::Warning(format!(
                        "{} og tries a window of {} tokens.",
                        text::sentence(&error.message),
                        wire_request.window
                    )));
                }
                _ => {
                    if let Err(error) = retries.wait(error, self.has_answered.load(Relaxed), show).await {
                        return Err(self.learn_from(error).await);
                    }
                }
            }
        }
    }

    async fn attempt(
        &self,
        wire_request: &WireRequest<'_>,
        encoder: &Lock<Encoder>,
        show: Show<'_>,
    ) -> Result<Completion, Error> {
        if let Auth::Plugin(plugin, limit) = &self.endpoint.auth {
            return wire::plugin::complete(plugin, wire_request, *limit, show).await;
        }
        let (body, last_step) = encoder.lock().encode(self.wire, wire_request);
        let mut request = self.endpoint.request(self.wire, &self.wire.path(&self.id), Some(body)).await?;
        match self.endpoint.family {
            Family::Zen => request.set_headers([("x-opencode-session", self.conversation.clone())]),
            Family::Copilot => {
                // Copilot bills a request that the user started, not the steps that follow it.
                let is_users =
                    matches!(last_step.last(), Some(WireMessage::User(user)) if !user.is_for_results);
                request.set_headers([("x-initiator", if is_users { "user" } else { "agent" }.into())]);
                if wire_request.recipient.image_support != ImageSupport::None {
                    request.set_headers([("copilot-vision-request", "true".into())]);
                }
            }
            _ => {}
        }
        let body = self.endpoint.http.send(&request).await?;
        stream::read(body, self.wire, wire_request.tools, self.leaks_reasoning.load(Relaxed), show).await
    }

    async fn learn_from(&self, error: Error) -> Error {
        match error.kind {
            Kind::Overflow(Some(window)) => drop(self.window.fetch_min(window, Relaxed)),
            // LM Studio may have loaded the model only for this request.
            Kind::Overflow(None) => {
                if let Some(window) = self.endpoint.lm_studio_window(&self.id).await {
                    self.window.fetch_min(window, Relaxed);
                }
            }
            Kind::NoQuota => {
                let flash = self.endpoint.other_flash_model(&self.id).await;
                let such_as = flash.map_or_else(String::new, |id| format!(", such as {id},"));
                return error.map_message(|why| format!("This key has no quota for {}, or none left for today. Pick another model{such_as} with --model or `model`, or turn on billing.\n({why})", self.id));
            }
            Kind::NoTools => self.takes_tools.store(false, Relaxed),
            Kind::FreeTier => {
                let models = self.endpoint.known_models().await;
                let paid = models
                    .iter()
                    .map(|model| model.id.as_str())
                    .filter(|id| *id != self.id && !is_for_zens_own_client(id));
                let paid = text::clip(&paid.collect::<Vec<_>>().join(", "), 400).into_owned();
                return error.map_message(|why| format!("The gateway keeps its free models, such as {}, for its own client. Pick another with --model or `model`: {paid}\n({why})", self.id));
            }
            _ => {}
        }
        error.advise(&self.endpoint.auth)
    }

    /// Some local servers drop the start of a prompt that does not fit, and answer anyway.
    fn check_for_silent_cut(&self, request: &CompletionRequest, counted: usize, show: Show<'_>) {
        let looks_capped = counted >= 2000 && counted.next_power_of_two() - counted < counted / 50;
        if (looks_capped && self.endpoint.is_local())
            || (self.endpoint.family == Family::Ollama && counted > 0)
        {
            let sent = request.prefix.tokens() + request.history.tokens();
            if sent > 3000 && counted * 2 < sent {
                show(Delta::Warning(format!(
                    "The server counted {counted} tokens of about {sent} sent, so it may have cut the prompt. Raise its window, or set `context_window` to match it."
                )));
            }
        }
    }
}
