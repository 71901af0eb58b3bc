//! Plugins: programs that add tools or models. `docs/plugins.md` has the protocol.

mod discover;
mod process;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::{TryFutureExt, join_all};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;

use self::process::Process;
pub use self::process::Reply;
use crate::config::Config;
use crate::message::ToolSpec;

/// How long the first request waits for plugins. One that is later joins with the next turn.
const START_WAIT: Duration = Duration::from_secs(5);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

pub struct Plugin {
    pub name: String,
    pub tools: Vec<ToolSpec>,
    /// `Some` for a wire plugin.
    pub models: Option<Vec<String>>,
    pub streams: bool,
    pub process: Process,
}

/// `None` while it is starting.
type Slot = Option<Result<Arc<Plugin>, String>>;

pub struct Plugins {
    slots: watch::Sender<BTreeMap<String, Slot>>,
    disabled: Vec<String>,
    warnings: Vec<String>,
    started: Instant,
}

/// One project's plugins. They start when first needed, and last as long as the project.
#[derive(Default)]
pub struct PluginHost(OnceLock<Arc<Plugins>>);

impl PluginHost {
    /// Starts them if need be, and waits a little for them.
    pub async fn plugins(&self, config: &Config) -> Arc<Plugins> {
        let plugins = self.0.get_or_init(|| Plugins::start(config));
        let mut slots = plugins.slots.subscribe();
        let all_started = slots.wait_for(|slots| slots.values().all(Option::is_some));
        if tokio::time::timeout_at(plugins.started + START_WAIT, all_started).await.is_err() {
            log::info!("plugins: going on without those that are slow to start");
        }
        Arc::clone(plugins)
    }

    pub async fn shut_down(&self) {
        let loaded = self.0.get().map(|plugins| plugins.loaded()).unwrap_or_default();
        join_all(loaded.iter().map(|plugin| plugin.process.shut_down())).await;
    }
}

impl Plugins {
    fn start(config: &Config) -> Arc<Self> {
        let discover::Found { programs, disabled, warnings } = discover::discover(config);
        let slots = watch::Sender::new(
            programs.iter().map(|(name, _)| (name.clone(), None)).collect::<BTreeMap<_, Slot>>(),
        );
        for (name, program) in programs {
            let (slots, config) = (slots.clone(), config.clone());
            tokio::spawn(async move {
                let loaded = Plugin::load(name.clone(), &program, &config)
                    .await
                    .map(Arc::new)
                    .map_err(|error| format!("{error:#}"));
                slots.send_modify(|slots| drop(slots.insert(name, Some(loaded))));
            });
        }
        Arc::new(Self { slots, disabled, warnings, started: Instant::now() })
    }

    /// One that has since become inactive is still here, so that the tools on offer do not change.
    pub fn loaded(&self) -> Vec<Arc<Plugin>> {
        self.slots.borrow().values().flatten().flatten().cloned().collect()
    }

    pub fn problems(&self) -> Vec<String> {
        let problem = |(name, slot): (&String, &Slot)| match slot {
            None => Some(format!("plugin {name} is slow to start, and joins when it is ready.")),
            Some(Err(why)) => Some(format!("plugin {name} is inactive: {why}.")),
            Some(Ok(plugin)) => plugin
                .process
                .failure()
                .map(|why| format!("plugin {name} is inactive: {why}. Restart og to try it again.")),
        };
        self.warnings.iter().cloned().chain(self.slots.borrow().iter().filter_map(problem)).collect()
    }

    /// A line for each plugin that is active or disabled.
    pub fn describe(&self) -> Vec<String> {
        let active =
            self.loaded().into_iter().filter(|plugin| plugin.process.failure().is_none()).map(|plugin| {
                let tools = plugin.tools.iter().map(|tool| format!("tool {}", tool.name));
                let offers: Vec<_> =
                    tools.chain(plugin.models.iter().flatten().map(|id| format!("model {id}"))).collect();
                format!("{}  active  {}", plugin.name, offers.join(", "))
            });
        active.chain(self.disabled.iter().map(|name| format!("{name}  disabled"))).collect()
    }
}

impl Plugin {
    async fn load(name: String, program: &Path, config: &Config) -> Result<Self> {
        let process = Process::start(program, config)?;
        let cause = |error| process.failure().map_or(error, anyhow::Error::msg);
        let ask = |method, params| process.ask(method, params, HANDSHAKE_LIMIT).map_err(cause);
        let can = ask("capabilities/list", None).await?;
        ensure!(can["version"] == 1, "it speaks version {} of the protocol, and og speaks 1", can["version"]);
        ensure!(
            ["tools", "wires", "providers"].iter().any(|flag| can[flag] == true),
            "it offers neither tools nor a wire"
        );
        let list = |answer: Value, key: &str| answer[key].as_array().cloned().unwrap_or_default();
        let (mut tools, mut models) = (Vec::new(), None);
        if can["tools"] == true {
            tools.extend(list(ask("tools/list", None).await?, "tools").iter().filter_map(tool_spec));
        }
        if can["wires"] == true {
            ensure!(
                ask("wire/init", Some(json!({"config": {}}))).await?["ok"] == true,
                "it refused wire/init"
            );
            let listed = ask("wire/list_models", None).await;
            let listed = listed
                .inspect_err(|error| log::warn!("plugin {name} lists no models: {error}"))
                .unwrap_or_default();
            models = Some(
                list(listed, "models")
                    .iter()
                    .filter_map(|model| model["id"].as_str().map(String::from))
                    .collect(),
            );
        }
        Ok(Self { name, tools, models, streams: can["streaming"] == true, process })
    }

    pub async fn call(&self, tool: &str, arguments: &Value, limit: Duration) -> Result<String> {
        let answer = self
            .process
            .ask("tools/call", Some(json!({"name": tool, "arguments": arguments})), limit)
            .await?;
        let texts =
            answer["content"].as_array().into_iter().flatten().filter_map(|item| item["text"].as_str());
        Ok(texts.collect::<Vec<_>>().join("\n"))
    }
}

fn tool_spec(listed: &Value) -> Option<ToolSpec> {
    let (name, description) = (listed["name"].as_str()?, listed["description"].as_str().unwrap_or_default());
    Some(ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: listed["parameters"].clone(),
    })
}
