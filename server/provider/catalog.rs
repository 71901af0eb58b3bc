//! What an endpoint serves, and what is known of each model.

use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Error;
use super::auth::Auth;
use super::endpoint::{Endpoint, Family, LOOKUP_LIMIT};
use super::wire::{self, items, number, string};
use crate::config::{WireKind, dirs};
use crate::protocol::is_same_model;
use crate::text;

const MAX_PAGES: usize = 100;
const CACHE_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// Ollama's own default of 4,096 is too small to work in. Much more than this needs much memory.
const OLLAMA_WINDOW: usize = 16_384;

/// Where servers give the window, the one in force first.
const WINDOWS: [&str; 8] = [
    "/meta/n_ctx",
    "/loaded_context_length",
    "/capabilities/limits/max_prompt_tokens",
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_model_len",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelInfo {
    pub id: String,
    pub window: Option<usize>,
    pub max_output: Option<usize>,
    /// The server says that it takes no tools.
    pub lacks_tools: bool,
    /// The server says that it takes no images.
    #[serde(default)]
    pub lacks_vision: bool,
    pub parameters: Option<u64>,
    pub wire: Option<WireKind>,
}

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
        self.remember("models", &models);
        Ok(models)
    }

    /// The list without a wait worth noticing: a remote one is kept for a day. Empty on failure.
    pub async fn known_models(&self) -> Vec<ModelInfo> {
        let age = std::fs::metadata(self.cache_file("models"))
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if let Some(models) =
            self.recall("models").filter(|_| !self.is_local() && age.is_some_and(|age| age < CACHE_LIFE))
        {
            return models;
        }
        tokio::time::timeout(LOOKUP_LIMIT, self.models()).await.ok().and_then(Result::ok).unwrap_or_default()
    }

    pub async fn model_info(&self, id: &str) -> ModelInfo {
        match self.family {
            Family::Ollama => return self.ollama_model_info(id).await,
            // Their lists have names alone.
            Family::Zen | Family::Plugin => return ModelInfo::default(),
            #[cfg(feature = "bedrock")]
            Family::Bedrock => {
                return ModelInfo {
                    max_output: (!id.contains("claude") || id.contains("claude-3")).then_some(4096),
                    ..ModelInfo::default()
                };
            }
            _ => {}
        }
        let models = self.known_models().await;
        // llama-server answers with its one model, whatever it is called.
        let is_only = self.family == Family::Llama && models.len() == 1;
        let mut model_info = models.into_iter().find(|model| is_only || model.id == id).unwrap_or_default();
        model_info.window =
            positive(&self.props["default_generation_settings"]["n_ctx"]).or(model_info.window);
        model_info.lacks_tools |= self.props["chat_template_caps"]["supports_tools"] == false;
        model_info.lacks_vision |= self.props["modalities"]["vision"] == false;
        model_info
    }

    async fn ollama_model_info(&self, id: &str) -> ModelInfo {
        let (shown, running) = tokio::join!(
            self.look_up("/api/show", Some(json!({"model": id}))),
            self.look_up("/api/ps", None)
        );
        let info = &shown["model_info"];
        let set = string(&shown["parameters"])
            .lines()
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u32>().ok());
        let trained = positive(&info[format!("{}.context_length", string(&info["general.architecture"]))]);
        let loaded = items(&running["models"]).iter().find(|model| is_same_model(string(&model["name"]), id));
        let loaded = loaded.and_then(|model| positive(&model["context_length"]));
        // Only the native wire can ask for a window.
        let unset = match self.wire {
            None | Some(WireKind::Ollama) => loaded.max(trained.map(|trained| trained.min(OLLAMA_WINDOW))),
            Some(_) => loaded,
        };
        ModelInfo {
            window: set.filter(|&set| set > 0).map(|set| set as usize).or(unset).or(Some(4096)),
            lacks_tools: shown["capabilities"].as_array().is_some_and(|can| !can.contains(&json!("tools"))),
            lacks_vision: shown["capabilities"].as_array().is_some_and(|can| !can.contains(&json!("vision"))),
            parameters: info["general.parameter_count"].as_u64(),
            ..ModelInfo::default()
        }
    }

    /// The newest model that fits `favourite`, or else the first that takes tools.
    pub async fn default_model(&self, favourite: &str) -> Result<String, Error> {
        let mut models = self.known_models().await;
        if models.is_empty() {
            models = self.models().await?;
        }
        let pattern = Regex::new(favourite).ok().filter(|_| !favourite.is_empty());
        let fitting = models
            .iter()
            .rev()
            .filter(|model| pattern.as_ref().is_some_and(|pattern| pattern.is_match(&model.id)));
        let mut chosen = fitting.max_by_key(|model| (version(&model.id), model.id.ends_with("pro")));
        for model in models.iter().take(8) {
            if chosen.is_none() && !self.model_info(&model.id).await.lacks_tools {
                chosen = Some(model);
            }
        }
        let none = || {
            Error::other(format!(
                "{} lists no model. Load one there, or name one with --model.",
                self.label()
            ))
        };
        Ok(chosen.or(models.first()).ok_or_else(none)?.id.clone())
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

fn positive(value: &Value) -> Option<usize> {
    Some(number(value)).filter(|&number| number > 0)
}

/// The numbers in an id, but for dates.
fn version(id: &str) -> Vec<u8> {
    id.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

fn model_info(row: &Value) -> Option<ModelInfo> {
    let id = ["id", "name", "inferenceProfileId", "modelId"].iter().find_map(|key| row[key].as_str())?;
    let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| positive(row.pointer(pointer)?));
    let wires = [
        ("/chat/completions", WireKind::Chat),
        ("/responses", WireKind::Responses),
        ("/v1/messages", WireKind::Anthropic),
    ];
    Some(ModelInfo {
        id: id.trim_start_matches("models/").to_owned(),
        window: first(&WINDOWS),
        max_output: first(&["/max_tokens", "/outputTokenLimit", "/capabilities/limits/max_output_tokens"]),
        lacks_tools: row["capabilities"]["supports"]["tool_calls"] == false,
        lacks_vision: row["capabilities"]["supports"]["vision"] == false
            || row["architecture"]["input_modalities"]
                .as_array()
                .is_some_and(|kinds| !kinds.contains(&json!("image"))),
        parameters: row["meta"]["n_params"].as_u64(),
        wire: wires
            .iter()
            .find(|(path, _)| items(&row["supported_endpoints"]).contains(&json!(path)))
            .map(|(_, kind)| *kind),
    })
}

fn can_chat(row: &Value) -> bool {
    let allows =
        |key: &str, wanted: &str| row[key].as_array().is_none_or(|listed| listed.contains(&json!(wanted)));
    allows("supportedGenerationMethods", "generateContent")
        && allows("outputModalities", "TEXT")
        && allows("inferenceTypesSupported", "ON_DEMAND")
        && row["policy"]["state"] != "disabled"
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
