//! Tools plan; they never act. Policy and effects belong to the agent.

mod arguments;
mod bash;
mod context;
mod edit;
mod external;
#[cfg(feature = "web")]
mod fetch;
pub mod fuzzy_match;
mod glob;
mod grep;
mod move_file;
mod read;
mod sanitize_schema;
mod symbols;
mod write;

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::Value;

pub use self::arguments::Arguments;
use self::arguments::Parameter;
pub use self::context::{Seen, ToolContext};
pub use self::external::{ExternalTool, ExternalTools};
use crate::config::Config;
use crate::event::Event;
use crate::message::{Call, ToolSpec};
use crate::review::Change;
use crate::text;
use crate::workspace::{RelPath, Workspace};

pub const MAX_RESULT_BYTES: usize = 50 << 10;

pub enum Plan {
    Answer(String),
    /// A change for the proposal, and what to tell the model once it is staged.
    Stage(Box<Change>, String),
    Run {
        script: String,
        unsandboxed: bool,
    },
    #[cfg(feature = "web")]
    Fetch {
        url: crate::web::Url,
        offset: usize,
    },
    External(Arc<ExternalTool>),
}

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn description(&self) -> &str;

    fn parameters(&self) -> &[Parameter];

    /// Whether its plans are always answers, so that its calls can run side by side.
    fn only_reads(&self) -> bool {
        false
    }

    fn plan(&self, arguments: &Arguments, context: &ToolContext) -> Result<Plan>;
}

#[derive(Clone, Default)]
pub struct Toolbox {
    built_in: Vec<Arc<dyn Tool>>,
    external: Vec<Arc<ExternalTool>>,
}

impl Toolbox {
    /// A small window gets only the tools that the others cannot stand in for.
    pub fn new(config: &Config, external: &[Arc<ExternalTool>], is_small: bool) -> Self {
        let all: Vec<Arc<dyn Tool>> = vec![
            Arc::new(read::Read),
            Arc::new(glob::Glob),
            Arc::new(grep::Grep),
            Arc::new(symbols::Symbols),
            Arc::new(edit::Edit),
            Arc::new(write::Write),
            Arc::new(move_file::Move),
            Arc::new(bash::Bash),
            #[cfg(feature = "web")]
            Arc::new(fetch::Fetch),
        ];
        let is_spared = |name: &str| {
            is_small && config.only_tools.is_none() && matches!(name, "glob" | "symbols" | "move" | "fetch")
        };
        let built_in =
            all.into_iter().filter(|tool| config.offers(tool.name()) && !is_spared(tool.name())).collect();
        Self { built_in, external: external.to_vec() }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let spec = |tool: &Arc<dyn Tool>| ToolSpec {
            name: tool.name().to_owned(),
            description: tool.description().to_owned(),
            parameters: arguments::schema(tool.parameters()),
        };
        self.built_in.iter().map(spec).chain(self.external.iter().map(|tool| tool.spec.clone())).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.built_in
            .iter()
            .map(|tool| tool.name())
            .chain(self.external.iter().map(|tool| tool.spec.name.as_str()))
            .collect()
    }

    fn find(&self, name: &str) -> Option<&dyn Tool> {
        self.built_in.iter().map(Arc::as_ref).find(|tool| tool.name().eq_ignore_ascii_case(name))
    }

    pub fn only_reads(&self, call: &Call) -> bool {
        self.find(&call.name).is_some_and(Tool::only_reads)
    }

    pub fn plan(&self, call: &Call, context: &ToolContext) -> Result<Plan> {
        if let Some(defect) = &call.defect {
            bail!("{defect}");
        }
        if let Some(tool) = self.external.iter().find(|tool| tool.spec.name == call.name) {
            arguments::check_required(&call.arguments, &tool.spec.parameters)?;
            return Ok(Plan::External(Arc::clone(tool)));
        }
        let Some(tool) = self.find(&call.name) else {
            bail!("The tool \"{}\" is not available. Use one of: {}.", call.name, self.names().join(", "));
        };
        tool.plan(&Arguments::check(&call.arguments, tool.parameters())?, context)
    }
}

/// A call in one line, such as `read src/main.rs`.
pub fn summary(call: &Call) -> String {
    let shown = ["command", "pattern", "name", "path", "to", "url"]
        .iter()
        .filter_map(|key| call.arguments.get(key).and_then(Value::as_str));
    text::one_line(&[call.name.as_str()].into_iter().chain(shown).collect::<Vec<_>>().join(" "), 160)
}

/// The file or folder that a call is about.
pub fn path(call: &Call, workspace: &Workspace) -> Option<RelPath> {
    workspace
        .resolve(["path", "file_path", "filePath"].iter().find_map(|key| call.arguments[key].as_str())?)
        .ok()
}

pub fn started(call: &Call) -> Event {
    Event::ToolStarted {
        id: call.id.clone(),
        name: call.name.clone(),
        summary: summary(call),
        arguments: call.arguments.clone(),
    }
}

/// What the `read` tool would answer, whether or not it is on offer.
pub fn read(call: &Call, context: &ToolContext) -> Result<String> {
    read::answer(&Arguments::check(&call.arguments, read::Read.parameters())?, context)
}
