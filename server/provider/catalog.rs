//! The models that an endpoint lists, and what it says of each.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::auth::Auth;
use super::endpoint::{Endpoint, Family, LOOKUP_LIMIT};
use super::model_info::{ModelInfo, Reasoning};
use super::prices::{Prices, Rates};
use super::wire::{self, items, positive, string};
use super::{Error, Kind, table};
use crate::config::{WireKind, dirs};
use crate::text;

const TOPIC: &str = "catalog";
const MAX_PAGES: usize = 100;
const CACHE_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// Where servers give the window, the one in force first.
const WINDOWS: [&str; 9] = [
    "/meta/n_ctx",
    "/loaded_context_length",
    "/capabilities/limits/max_prompt_tokens",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_model_len",
    "/max_context_length",
];

impl Endpoint {
    pub async fn models(&self) -> Result<Vec<ModelInfo>, Error> {
        if let Auth::Plugin(plugin, _) = &self.auth {
            return Ok(plugin
                .models
                .iter()
                .flatten()
                .map(|id| ModelInfo { id: id.clone(), ..ModelInfo::default() })
                .collect());
        }
        let routes: &[&str] = match self.family {
            Family::Ollama => &["/api/tags"],
            #[cfg(feature = "bedrock")]
            Family::Bedrock => &["/inference-profiles", "/foundation-models"],
            _ => &["/models"],
        };
        let wire = wire::of(self.wire.filter(|_| self.family != Family::Zen).unwrap_or(WireKind::Chat));
        let mut models = Vec::new();
        for route in routes {
            let mut query = Some(String::new());
            for _ in 0..MAX_PAGES {
                let Some(current) = query else { break };
                let page =
                    self.http.json(&self.request(wire, &format!("{route}{current}"), None).await?).await?;
                let rows = ["data", "models", "inferenceProfileSummaries", "modelSummaries"]
                    .iter()
                    .find_map(|key| page[key].as_array());
                models.extend(rows.into_iter().flatten().filter(|row| can_chat(row)).filter_map(model_info));
                query = next_page(&page).filter(|next| *next != current);
            }
        }
        if !self.is_local() {
            self.remember(TOPIC, &models);
        }
        Ok(models)
    }

    /// The list without a wait worth noticing: a remote one is kept for a day. Empty on failure.
    pub async fn known_models(&self) -> Vec<ModelInfo> {
        let age = std::fs::metadata(self.cache_file(TOPIC))
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if let Some(models) =
            self.recall(TOPIC).filter(|_| !self.is_local() && age.is_some_and(|age| age < CACHE_LIFE))
        {
            return models;
        }
        tokio::time::timeout(LOOKUP_LIMIT, self.models()).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    /// What the server says of a model, and then what og's table does.
    pub async fn model_info(&self, id: &str) -> ModelInfo {
        let listed = match self.family {
            Family::Ollama => return self.show_ollama_model(id).await.0,
            Family::Llama => return self.llama_model_info(id).await,
            // Their lists have names alone.
            Family::Zen | Family::Plugin => None,
            #[cfg(feature = "bedrock")]
            Family::Bedrock => None,
            Family::Unknown | Family::Copilot => {
                let mut listed = self.known_models().await.into_iter().find(|model| model.id == id);
                if let Some(model) = listed.as_mut().filter(|model| model.window.is_none()) {
                    model.window = self.lm_studio_window(id).await;
                }
                listed
            }
        };
        listed.unwrap_or_default().or(table::look_up(self.provider, id))
    }

    /// The window that LM Studio has loaded a model with. Its usual list has names alone.
    pub async fn lm_studio_window(&self, id: &str) -> Option<usize> {
        if self.family != Family::Unknown || !self.is_local() {
            return None;
        }
        let listed = self.look_up("/api/v0/models", None).await;
        positive(&items(&listed["data"]).iter().find(|row| row["id"] == id)?["loaded_context_length"])
    }

    /// The list, as a test of the key. OpenRouter gives its list to anyone, so it is asked about the key too.
    pub async fn models_for_key(&self) -> Result<Vec<ModelInfo>, Error> {
        if self.provider == Some("openrouter")
            && let Err(error) =
                self.http.json(&self.request(wire::of(WireKind::Chat), "/key", None).await?).await
            && error.kind == Kind::Auth
        {
            return Err(error);
        }
        self.models().await
    }

    async fn llama_model_info(&self, id: &str) -> ModelInfo {
        let models = self.known_models().await;
        // It answers with its one model, whatever it is called.
        let is_only = models.len() == 1;
        let mut info = models.into_iter().find(|model| is_only || model.id == id).unwrap_or_default();
        info.window = positive(&self.props["default_generation_settings"]["n_ctx"]).or(info.window);
        info.lacks_tools |= self.props["chat_template_caps"]["supports_tools"] == false;
        info.has_vision = self.props["modalities"]["vision"].as_bool();
        info
    }

    fn cache_file(&self, topic: &str) -> std::path::PathBuf {
        self.cache.join(format!("{}-{topic}-v1.json", &text::sha256_hex(self.base.as_bytes())[..16]))
    }

    pub fn recall<T: serde::de::DeserializeOwned>(&self, topic: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.cache_file(topic)).ok()?).ok()
    }

    pub fn remember(&self, topic: &str, value: &impl Serialize) {
        if let Err(error) = dirs::write_private(&self.cache_file(topic), json!(value).to_string().as_bytes())
        {
            log::info!("cannot cache the {topic}: {error}");
        }
    }
}

fn model_info(row: &Value) -> Option<ModelInfo> {
    let id =
        ["id", "slug", "name", "inferenceProfileId", "modelId"].iter().find_map(|key| row[key].as_str())?;
    let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| positive(row.pointer(pointer)?));
    // A model's own wire is the one that caches and gives its reasoning.
    let wires = [
        ("/v1/messages", WireKind::Anthropic),
        ("/responses", WireKind::Responses),
        ("/chat/completions", WireKind::Chat),
    ];
    let wire = wires.iter().find(|(path, _)| items(&row["supported_endpoints"]).contains(&json!(path)));
    let can = &row["capabilities"];
    let has = |list: &Value, wanted: &str| list.as_array().map(|listed| listed.contains(&json!(wanted)));
    let vision = [&can["supports"]["vision"], &can["image_input"]["supported"], &can["vision"]];
    let thinking = &can["thinking"]["types"];
    Some(ModelInfo {
        id: id.trim_start_matches("models/").to_owned(),
        wire: wire.map(|(_, kind)| *kind),
        window: first(&WINDOWS),
        max_output: first(&[
            "/max_tokens",
            "/outputTokenLimit",
            "/capabilities/limits/max_output_tokens",
            "/top_provider/max_completion_tokens",
        ]),
        parameters: row["meta"]["n_params"].as_u64(),
        lacks_tools: can["supports"]["tool_calls"] == false || can["function_calling"] == false,
        has_vision: vision
            .into_iter()
            .find_map(Value::as_bool)
            .or(has(&row["architecture"]["input_modalities"], "image")),
        reasoning: match (
            thinking["adaptive"]["supported"].as_bool(),
            thinking["enabled"]["supported"].as_bool(),
        ) {
            (Some(true), _) => Some(Reasoning::Adaptive),
            (_, Some(true)) => Some(Reasoning::Budget),
            (Some(false), Some(false)) => Some(Reasoning::None),
            _ => None,
        },
        prices: listed_prices(&row["pricing"]),
        ..ModelInfo::default()
    })
}

/// OpenRouter gives dollars per token as strings, and a negative one for a price that varies.
fn listed_prices(pricing: &Value) -> Option<Prices> {
    let rate = |name: &str| {
        let dollars: f64 = pricing[name].as_str()?.parse().ok()?;
        if (0.0..1.0).contains(&dollars) { Some(dollars * 1e6) } else { None }
    };
    let input = rate("prompt")?;
    let usual = Rates {
        input,
        output: rate("completion")?,
        cached: rate("input_cache_read").unwrap_or(input),
        cache_write: rate("input_cache_write").unwrap_or(input),
    };
    Some(Prices { usual, long_prompt: None })
}

fn can_chat(row: &Value) -> bool {
    let allows =
        |key: &str, wanted: &str| row[key].as_array().is_none_or(|listed| listed.contains(&json!(wanted)));
    allows("supportedGenerationMethods", "generateContent")
        && allows("outputModalities", "TEXT")
        && allows("inferenceTypesSupported", "ON_DEMAND")
        && (row["slug"].is_null() || row["visibility"].as_str().is_none_or(|shown| shown == "list"))
        && row["policy"]["state"] != "disabled"
        && row["capabilities"]["completion_chat"] != false
        && row["capabilities"]["type"].as_str().is_none_or(|kind| kind == "chat")
        && !["id", "name"].iter().any(|key| string(&row[key]).contains("embed"))
}

fn next_page(page: &Value) -> Option<String> {
    let last_id = if page["has_more"] == true { string(&page["last_id"]) } else { "" };
    let cursors = [
        ("after_id", last_id),
        ("pageToken", string(&page["nextPageToken"])),
        ("nextToken", string(&page["nextToken"])),
    ];
    let cursor = cursors.into_iter().find(|(_, cursor)| !cursor.is_empty())?;
    Some(format!("?{}", reqwest::Url::parse_with_params("x:", [cursor]).ok()?.query()?))
}
