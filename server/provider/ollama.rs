//! What Ollama says of a model, and the window that og asks it for.

use std::time::Duration;

use serde_json::json;

use super::endpoint::Endpoint;
use super::model_info::ModelInfo;
use super::wire::{items, positive, string};
use crate::config::WireKind;
use crate::protocol::is_same_model;

/// Ollama's own choice on a machine with little memory. It is too small to work in.
const SMALLEST_DEFAULT: usize = 4096;
/// What Ollama advises for agents.
const ADVISED_WINDOW: usize = 64_000;
const LOAD_LIMIT: Duration = Duration::from_secs(120);

impl Endpoint {
    /// Its `window` is set only if the model fixes one. Gives the window that it was trained for too.
    pub(super) async fn show_ollama_model(&self, id: &str) -> (ModelInfo, Option<usize>) {
        let shown = self.look_up("/api/show", Some(json!({"model": id}))).await;
        let info = &shown["model_info"];
        let trained = positive(&info[format!("{}.context_length", string(&info["general.architecture"]))]);
        let set = string(&shown["parameters"])
            .lines()
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u32>().ok());
        let is_in_cloud = shown["remote_host"].is_string() || id.ends_with("cloud");
        let can = |what: &str| shown["capabilities"].as_array().map(|can| can.contains(&json!(what)));
        let info = ModelInfo {
            window: match set {
                Some(set @ 1..) => Some(set as usize),
                _ if is_in_cloud => trained.or(Some(ADVISED_WINDOW)),
                _ => None,
            },
            lacks_tools: can("tools") == Some(false),
            has_vision: can("vision"),
            parameters: info["general.parameter_count"].as_u64(),
            ..ModelInfo::default()
        };
        (info, trained)
    }

    /// The window for a model that fixes none. `wanted` is the user's OLLAMA_CONTEXT_LENGTH.
    pub(super) async fn ollama_window(&self, id: &str, wanted: Option<usize>) -> usize {
        let trained = self.show_ollama_model(id).await.1;
        let within_training = |window: usize| window.min(trained.unwrap_or(window));
        // Only the native wire can ask for a window.
        let can_ask = matches!(self.wire, None | Some(WireKind::Ollama));
        if let Some(wanted) = wanted
            && can_ask
        {
            return within_training(wanted);
        }
        // The server's own setting shows only once the model is loaded, as it is about to be anyway.
        let mut served = self.loaded_window(id).await;
        if served.is_none() && trained > Some(SMALLEST_DEFAULT) {
            self.look_up_within(LOAD_LIMIT, "/api/generate", Some(json!({"model": id}))).await;
            served = self.loaded_window(id).await;
        }
        match served {
            Some(served) if served > SMALLEST_DEFAULT || !can_ask => served,
            _ if can_ask && trained.is_some() => within_training(ADVISED_WINDOW),
            _ => served.unwrap_or(SMALLEST_DEFAULT),
        }
    }

    async fn loaded_window(&self, id: &str) -> Option<usize> {
        let running = self.look_up("/api/ps", None).await;
        let loaded =
            items(&running["models"]).iter().find(|model| is_same_model(string(&model["name"]), id))?;
        positive(&loaded["context_length"])
    }
}
