//! Whether a model really calls tools, and the list of models that shows it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::endpoint::Endpoint;
use super::{CompletionRequest, Kind, Model, choose};
use crate::config::Config;
use crate::message::{Message, Prefix, Prompt, ToolSpec};
use crate::plugin::PluginHost;
use crate::protocol::{ListedModel, ModelList, ToolSupport};

const TOPIC: &str = "probes";
const RETRY_PATIENCE: Duration = Duration::from_secs(3);

impl Endpoint {
    pub fn verdicts(&self) -> BTreeMap<String, ToolSupport> {
        self.recall(TOPIC).unwrap_or_default()
    }
}

impl Model {
    /// Sends a tiny request with a fake tool. An error that is not about tools is no verdict.
    pub async fn probe(&self) -> Result<ToolSupport> {
        let parameters =
            json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
        let clock =
            ToolSpec { name: "get_time".into(), description: "Get the time in a city.".into(), parameters };
        let prefix =
            Prefix { system: "Use the tool to answer.".into(), tools: vec![clock], ..Prefix::default() };
        let history = vec![Message::User(Prompt::new("Call get_time for the city \"Oslo\"."))].into();
        // The user is waiting, and sees no countdown.
        let request =
            CompletionRequest { patience: Some(RETRY_PATIENCE), ..CompletionRequest::new(&prefix, &history) };
        let verdict = match self.complete(request, &mut drop).await {
            Ok(completion) if completion.reply.calls().next().is_some() => ToolSupport::Supported,
            // llama-server leaves the tools out of the prompt and says nothing.
            Ok(_) if self.model_info.lacks_tools => ToolSupport::Unsupported,
            Ok(_) => ToolSupport::Unreliable,
            Err(error) if error.kind == Kind::NoTools => ToolSupport::Unsupported,
            Err(error) => return Err(error.into()),
        };
        let mut verdicts = self.endpoint.verdicts();
        verdicts.insert(self.id.clone(), verdict);
        self.endpoint.remember(TOPIC, &verdicts);
        Ok(verdict)
    }
}

/// The models of the usual endpoint and of each `[providers.NAME]`, and why any are missing.
pub async fn list(config: &Config, host: &PluginHost) -> Result<ModelList> {
    let plugins =
        if config.provider.is_none() { choose::wire_plugins(config, host).await } else { Vec::new() };
    let is_elsewhere = |id: &String| {
        config.provider_of(id).is_some()
            || plugins.iter().any(|plugin| plugin.models.iter().flatten().any(|own| own == id))
    };
    let usual = async {
        let choice = choose::choose(
            &Config { model: config.model.clone().filter(|id| !is_elsewhere(id)), ..config.clone() },
            host,
        )
        .await?;
        let ids = choice.endpoint.models().await?;
        let current = match config.model.clone().or(choice.model) {
            None => choice.endpoint.default_model().await.ok(),
            named => named,
        };
        anyhow::Ok((String::new(), choice.endpoint, ids, current))
    };
    let named = config.providers.iter().map(|(name, host)| async move {
        let endpoint = choose::provider(config, name, host).await?;
        let ids = endpoint.models().await?;
        Ok((format!("{name}/"), endpoint, ids, config.model.clone()))
    });
    let (usual, named) = tokio::join!(usual, futures_util::future::join_all(named));
    let (mut listed, mut failures) = (Vec::new(), Vec::new());
    let current = config.model.clone().or(usual.as_ref().ok().and_then(|(.., current)| current.clone()));
    let mut sources: Vec<_> = [usual].into_iter().chain(named).collect();
    for plugin in &plugins {
        let endpoint = Endpoint::of_plugin(config, plugin.clone())?;
        let ids = endpoint.models().await?;
        sources.push(Ok((String::new(), endpoint, ids, config.model.clone())));
    }
    for source in sources {
        match source {
            Err(error) => failures.push(format!("{error:#}")),
            Ok((prefix, endpoint, models, current)) => {
                let verdicts = endpoint.verdicts();
                listed.extend(models.into_iter().map(|model| {
                    let id = format!("{prefix}{}", model.id);
                    ListedModel {
                        current: Some(&id) == current.as_ref(),
                        tools: verdicts.get(&model.id).copied(),
                        id,
                    }
                }));
            }
        }
    }
    anyhow::ensure!(!listed.is_empty() || failures.is_empty(), "{}", failures.join("\n"));
    failures.retain(|failure| !failure.ends_with(choose::NONE_FOUND));
    Ok(ModelList { models: listed, current, failures })
}
