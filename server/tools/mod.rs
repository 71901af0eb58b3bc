//! Tools plan; they never act. Policy and effects belong to the agent.

mod arguments;
mod bash;
mod context;
mod edit;
mod external;
#[cfg(feature = "web")]
mod fetch;
mod file_glob;
pub mod fuzzy_match;
mod glob;
mod grep;
mod job;
mod move_file;
mod read;
mod sanitize_schema;
mod symbols;
mod tmp;
mod write;

use std::sync::Arc;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::bash::CommandRequest;
pub use self::context::ToolContext;
pub use self::external::{ExternalTool, ExternalTools};
pub use self::job::JobRequest;
pub use self::tmp::{TmpFolder, path_in_tmp};
use crate::config::Config;
use crate::message::{Call, ToolSpec};
use crate::review::ChangeSet;
use crate::text::endings::{self, Fingerprint};
use crate::workspace::{RelPath, Workspace};

pub const MAX_RESULT_BYTES: usize = 50 << 10;
const PATH_KEYS: [&str; 3] = ["path", "file_path", "filePath"];

pub enum Plan {
    Answer(String),
    /// An answer that shows the model these versions of files.
    Read {
        answer: String,
        versions: Vec<ReadVersion>,
    },
    Stage {
        changes: ChangeSet,
        /// What to tell the model once they are staged.
        message: String,
        /// The versions of files that the model then knows.
        versions: Vec<ReadVersion>,
    },
    /// Writes in the `/tmp` of the conversation's commands, which needs no review.
    WriteTmp(ChangeSet),
    Run(CommandRequest),
    Job(JobRequest),
    #[cfg(feature = "web")]
    Fetch {
        url: crate::web::Url,
        offset: usize,
    },
    External(Arc<ExternalTool>),
}

/// A version of a file that the model has read or written.
pub struct ReadVersion {
    pub path: RelPath,
    pub version: Fingerprint,
}

impl ReadVersion {
    fn of(path: &RelPath, text: &str) -> Self {
        Self { path: path.clone(), version: endings::fingerprint(text) }
    }
}

/// A built-in tool. The type holds the arguments of one call, and the doc comments on its fields are
/// sent to the model.
trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Whether its plans are always answers, so that its calls can run side by side.
    const ONLY_READS: bool = false;

    fn plan(&self, context: &ToolContext) -> Result<Plan>;
}

/// A [`Tool`] without its type, so that different tools fit in one list.
#[derive(Clone)]
struct BuiltInTool {
    spec: ToolSpec,
    only_reads: bool,
    plan: fn(&Value, &ToolContext) -> Result<Plan>,
}

impl BuiltInTool {
    fn of<T: Tool>() -> Self {
        Self {
            spec: ToolSpec {
                name: T::NAME.to_owned(),
                description: T::DESCRIPTION.to_owned(),
                parameters: arguments::schema::<T>(),
            },
            only_reads: T::ONLY_READS,
            plan: |given, context| arguments::parse::<T>(given)?.plan(context),
        }
    }
}

#[derive(Clone, Default)]
pub struct Toolbox {
    built_in: Vec<Arc<BuiltInTool>>,
    external: Vec<Arc<ExternalTool>>,
}

impl Toolbox {
    /// A small window gets only the tools that the others cannot stand in for.
    pub fn new(config: &Config, external: &[Arc<ExternalTool>], is_small: bool) -> Self {
        let all = [
            BuiltInTool::of::<read::Read>(),
            BuiltInTool::of::<glob::Glob>(),
            BuiltInTool::of::<grep::Grep>(),
            BuiltInTool::of::<symbols::Symbols>(),
            BuiltInTool::of::<edit::Edit>(),
            BuiltInTool::of::<write::Write>(),
            BuiltInTool::of::<move_file::Move>(),
            BuiltInTool::of::<bash::Bash>(),
            BuiltInTool::of::<job::Job>(),
            #[cfg(feature = "web")]
            BuiltInTool::of::<fetch::Fetch>(),
        ];
        let is_spared = |name: &str| {
            is_small
                && config.only_tools.is_none()
                && matches!(name, "glob" | "symbols" | "move" | "job" | "fetch")
        };
        let mut built_in = Vec::new();
        for tool in all {
            let name = tool.spec.name.as_str();
            let is_replaced = external.iter().any(|other| other.spec.name.eq_ignore_ascii_case(name));
            let is_useless = name == "job" && !config.offers("bash");
            if config.offers(name) && !is_spared(name) && !is_replaced && !is_useless {
                built_in.push(Arc::new(tool));
            }
        }
        Self { built_in, external: external.to_vec() }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.all_specs().cloned().collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.all_specs().map(|spec| spec.name.as_str()).collect()
    }

    fn all_specs(&self) -> impl Iterator<Item = &ToolSpec> {
        let built_in = self.built_in.iter().map(|tool| &tool.spec);
        built_in.chain(self.external.iter().map(|tool| &tool.spec))
    }

    fn find(&self, name: &str) -> Option<&BuiltInTool> {
        self.built_in.iter().map(Arc::as_ref).find(|tool| tool.spec.name.eq_ignore_ascii_case(name))
    }

    pub fn only_reads(&self, call: &Call) -> bool {
        self.find(&call.name).is_some_and(|tool| tool.only_reads)
    }

    pub fn plan(&self, call: &Call, context: &ToolContext) -> Result<Plan> {
        if let Some(defect) = &call.defect {
            bail!("{defect}");
        }
        if let Some(tool) = self.external.iter().find(|tool| tool.spec.name == call.name) {
            // The rest of the schema is for the other program to check.
            arguments::check_required(&call.arguments, &tool.spec.parameters)?;
            return Ok(Plan::External(Arc::clone(tool)));
        }
        let Some(tool) = self.find(&call.name) else {
            bail!("The tool \"{}\" is not available. Use one of: {}.", call.name, self.names().join(", "));
        };
        tmp::plan(&tool.spec.name, &call.arguments, context, tool.plan)
            .unwrap_or_else(|| (tool.plan)(&call.arguments, context))
    }
}

/// The file or folder that a call is about.
pub fn path(call: &Call, workspace: &Workspace) -> Option<RelPath> {
    workspace.resolve(PATH_KEYS.iter().find_map(|key| call.arguments[key].as_str())?).ok()
}

/// What the `read` tool would answer, whether or not it is on offer.
pub fn read(call: &Call, context: &ToolContext) -> Result<(String, Vec<ReadVersion>)> {
    read::answer(&arguments::parse(&call.arguments)?, context)
}
