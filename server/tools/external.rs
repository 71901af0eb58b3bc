//! The tools that other programs run: those of plugins and of MCP servers.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value};

use super::sanitize_schema;
use crate::config::{BUILT_IN_TOOLS, Config, Overrides, YIELDING_TOOLS};
#[cfg(feature = "mcp")]
use crate::mcp;
use crate::message::{Image, ToolSpec};
use crate::plugin::{Plugin, Plugins};
use crate::protocol::SlashCommand;
#[cfg(feature = "mcp")]
use crate::protocol::{self, SlashCommandKind};
use crate::services::Services;
use crate::text;

/// With og's own, as many as OpenAI takes.
const MAX_TOOLS: usize = 128 - BUILT_IN_TOOLS.len();
const MAX_DESCRIPTION_BYTES: usize = 4000;

enum Owner {
    Plugin(Arc<Plugin>),
    #[cfg(feature = "mcp")]
    Mcp(Arc<mcp::Server>),
}

pub struct ExternalTool {
    /// As the model is told of it.
    pub spec: ToolSpec,
    owner: Owner,
    own_name: String,
    /// Arguments as the model and as the owner name them.
    renamed: Vec<(String, String)>,
}

pub struct ExternalAnswer {
    pub text: String,
    pub images: Vec<Image>,
}

impl ExternalTool {
    fn new(name: &str, own: &ToolSpec, owner: Owner) -> Arc<Self> {
        let (parameters, renamed) = sanitize_schema::schema(&own.parameters);
        let description = Some(own.description.trim()).filter(|text| !text.is_empty()).unwrap_or(name);
        let description = text::clip(description, MAX_DESCRIPTION_BYTES).into_owned();
        Arc::new(Self {
            spec: ToolSpec { name: sanitize_schema::name(name), description, parameters },
            owner,
            own_name: own.name.clone(),
            renamed,
        })
    }

    pub async fn call(&self, arguments: &Value, config: &Config) -> Result<ExternalAnswer> {
        let own = |name: &String| {
            self.renamed.iter().find(|(legal, _)| legal == name).map_or(name, |(_, own)| own).clone()
        };
        let arguments: Map<_, _> = arguments
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (own(name), value.clone()))
            .collect();
        match &self.owner {
            Owner::Plugin(plugin) => {
                let text = plugin.call(&self.own_name, &arguments.into(), config.plugin_timeout).await?;
                Ok(ExternalAnswer { text, images: Vec::new() })
            }
            #[cfg(feature = "mcp")]
            Owner::Mcp(server) => {
                let (text, images) = server.call(&self.own_name, arguments.into()).await?;
                Ok(ExternalAnswer { text, images })
            }
        }
    }
}

pub struct ExternalTools {
    /// Those that the config lets the model have. Of two with one name, the first counts.
    pub tools: Vec<Arc<ExternalTool>>,
    left_out: usize,
    plugins: Arc<Plugins>,
    #[cfg(feature = "mcp")]
    servers: Vec<Arc<mcp::Server>>,
}

impl ExternalTools {
    /// Starts the programs if need be, and waits a little for them.
    pub async fn of(config: &Config, services: &Services, overrides: &Overrides) -> Self {
        #[cfg(feature = "mcp")]
        let (plugins, servers) =
            tokio::join!(services.plugins.plugins(config), services.mcp.servers(config, &overrides.mcp));
        #[cfg(not(feature = "mcp"))]
        let (plugins, _) = (services.plugins.plugins(config).await, overrides);
        let mut external = Self {
            tools: Vec::new(),
            left_out: 0,
            plugins,
            #[cfg(feature = "mcp")]
            servers,
        };
        external.list_tools(config);
        external
    }

    /// `tell` is given a line for the user before each wait.
    pub async fn wait_for_slow_servers(&mut self, config: &Config, tell: impl Fn(String)) {
        #[cfg(feature = "mcp")]
        for server in self.servers.iter().filter(|server| server.is_starting()) {
            tell(format!("Waiting for the MCP server {} to start.", server.name));
            server.started().await;
        }
        #[cfg(not(feature = "mcp"))]
        drop(tell);
        self.list_tools(config);
    }

    fn list_tools(&mut self, config: &Config) {
        let mut tools = Vec::new();
        for plugin in self.plugins.loaded() {
            tools.extend(
                plugin
                    .tools
                    .iter()
                    .map(|tool| ExternalTool::new(&tool.name, tool, Owner::Plugin(Arc::clone(&plugin)))),
            );
        }
        #[cfg(feature = "mcp")]
        for server in &self.servers {
            let external_tool = |tool: &ToolSpec| {
                ExternalTool::new(
                    &format!("mcp__{}__{}", server.name, tool.name),
                    tool,
                    Owner::Mcp(Arc::clone(server)),
                )
            };
            tools.extend(server.tools().iter().map(external_tool));
        }
        let mut taken = std::collections::HashSet::from(BUILT_IN_TOOLS.map(String::from));
        taken.retain(|name| !YIELDING_TOOLS.contains(&name.as_str()));
        tools.retain(|tool| {
            config.offers(&tool.spec.name.to_lowercase()) && taken.insert(tool.spec.name.to_lowercase())
        });
        self.left_out = tools.drain(MAX_TOOLS.min(tools.len())..).count();
        self.tools = tools;
    }

    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.plugins.problems();
        #[cfg(feature = "mcp")]
        problems.extend(
            self.servers
                .iter()
                .filter_map(|server| Some(server.problem()? + " `og doctor` shows its stderr.")),
        );
        if self.left_out > 0 {
            let count = text::count(self.left_out, "tool");
            problems.push(format!("Left out {count}: the limit is {MAX_TOOLS} from plugins and MCP servers. Turn some off under `[tools]` or with `plugins.disable`."));
        }
        problems
    }
}

#[cfg(feature = "mcp")]
impl ExternalTools {
    /// What the servers whose tools are on offer say of their use, for the system prompt.
    pub fn instructions(&self, offered: &[&str]) -> String {
        let mut instructions = String::new();
        for server in &self.servers {
            let is_offered = self.tools.iter().any(|tool| {
                matches!(&tool.owner, Owner::Mcp(owner) if Arc::ptr_eq(owner, server))
                    && offered.contains(&tool.spec.name.as_str())
            });
            let words = server.instructions();
            if is_offered && !words.trim().is_empty() {
                let words = text::fenced("", &text::clip(words.trim(), MAX_DESCRIPTION_BYTES));
                instructions +=
                    &format!("\n# What the MCP server {} says of its tools\n{words}", server.name);
            }
        }
        instructions
    }

    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for (name, _, prompt) in self.prompts() {
            let description =
                format!("{} {}", prompt.description.as_deref().unwrap_or_default(), prompt.usage());
            commands.push(SlashCommand {
                name,
                description: text::one_line(description.trim(), 120),
                kind: SlashCommandKind::Mcp,
            });
        }
        commands
    }

    /// The text that the user's words stand for, if they call a server's prompt.
    pub async fn expand(&self, words: &str) -> Option<Result<String>> {
        let (called, typed) = protocol::slash_command(words)?;
        // Other agents spell it /mcp__server__prompt.
        let called = called.strip_prefix("mcp__").map_or(called.clone(), |rest| rest.replacen("__", ":", 1));
        let (_, server, prompt) = self.prompts().into_iter().find(|(name, ..)| *name == called)?;
        Some(server.expand(&prompt, typed).await)
    }

    /// Each with the name of its slash command.
    fn prompts(&self) -> Vec<(String, &mcp::Server, mcp::Prompt)> {
        let mut prompts = Vec::new();
        for server in &self.servers {
            for prompt in server.prompts() {
                let name = text::one_line(&format!("{}:{}", server.name, prompt.name), 100);
                prompts.push((name.to_lowercase().replace([' ', '/'], "-"), server.as_ref(), prompt));
            }
        }
        prompts
    }
}

#[cfg(not(feature = "mcp"))]
impl ExternalTools {
    pub fn instructions(&self, _offered: &[&str]) -> String {
        String::new()
    }

    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        Vec::new()
    }

    pub async fn expand(&self, _words: &str) -> Option<Result<String>> {
        None
    }
}
