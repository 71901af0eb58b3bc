//! Tools plan; they never act. Policy and effects belong to the agent.

mod apply_patch;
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
mod notebook;
mod other_names;
mod outside;
mod plan;
mod read;
mod sanitize_schema;
mod search;
mod symbols;
mod task;
mod tmp;
mod write;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub use self::context::ToolContext;
pub use self::external::{ExternalAnswer, ExternalTool, ExternalTools};
pub use self::job::JobRequest;
pub use self::task::Task;
pub use self::tmp::TmpFolder;
use crate::blobs::Blob;
use crate::config::Config;
use crate::message::{Call, Image, PATCH_TOOL, ToolSpec};
use crate::policy::CommandRequest;
use crate::protocol::PlanStep;
use crate::review::{ChangeSet, FileEdit};
use crate::text;
use crate::text::endings::{self, Fingerprint};
use crate::workspace::{RelPath, Workspace};

pub const MAX_RESULT_BYTES: usize = 50 << 10;
const SPARED_IF_SMALL: [&str; 8] = ["glob", "symbols", "move", PATCH_TOOL, "job", "fetch", "task", "plan"];
const OF_SUBAGENTS: [&str; 6] = ["read", "glob", "grep", "symbols", "bash", "job"];

/// A tool's arguments, under og's names for them.
type Arguments = Map<String, Value>;
type Planner = fn(&Arguments, &ToolContext) -> Result<Plan>;

pub enum Plan {
    Answer(String),
    /// An answer that shows the model these versions of files.
    Read {
        answer: String,
        versions: Vec<ReadVersion>,
    },
    Show {
        answer: String,
        image: Image,
    },
    /// The call looks at this real path outside the project, and needs leave for that.
    LookOutside(PathBuf),
    Checklist(Vec<PlanStep>),
    /// A subagent is to answer this.
    Task(Task),
    Stage {
        changes: ChangeSet,
        /// What they are, as in "edited a.rs.".
        message: String,
        /// The versions of files that the model then knows.
        versions: Vec<ReadVersion>,
    },
    /// Writes in the `/tmp` of the conversation's commands, which needs no review.
    WriteTmp(ChangeSet),
    Run {
        request: CommandRequest,
        is_check: bool,
    },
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
    /// Whether it changes nothing, so that its calls can run side by side.
    const ONLY_READS: bool = false;

    fn plan(&self, context: &ToolContext) -> Result<Plan>;
}

/// A [`Tool`] without its type, so that different tools fit in one list.
#[derive(Clone)]
struct BuiltInTool {
    spec: ToolSpec,
    only_reads: bool,
    /// If not, it is still understood.
    is_offered: bool,
    plan: Planner,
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
            is_offered: true,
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
    pub fn new(config: &Config, external: &[Arc<ExternalTool>], is_small: bool, knows_patches: bool) -> Self {
        let all = [
            BuiltInTool::of::<read::Read>(),
            BuiltInTool::of::<glob::Glob>(),
            BuiltInTool::of::<grep::Grep>(),
            BuiltInTool::of::<symbols::Symbols>(),
            BuiltInTool::of::<edit::Edit>(),
            BuiltInTool::of::<write::Write>(),
            BuiltInTool::of::<move_file::Move>(),
            BuiltInTool::of::<apply_patch::ApplyPatch>(),
            BuiltInTool::of::<bash::Bash>(),
            BuiltInTool::of::<job::Job>(),
            #[cfg(feature = "web")]
            BuiltInTool::of::<fetch::Fetch>(),
            BuiltInTool::of::<task::Task>(),
            BuiltInTool::of::<plan::Checklist>(),
        ];
        let is_named = |name: &str| config.only_tools.iter().flatten().any(|named| named == name);
        let mut built_in = Vec::new();
        for mut tool in all {
            let name = tool.spec.name.as_str();
            let is_allowed = match name {
                "job" => config.offers(name) && config.offers("bash"),
                // It can do all that those three can.
                PATCH_TOOL if !is_named(name) => {
                    !config.disabled_tools.contains(name)
                        && ["edit", "write", "move"].iter().all(|name| config.offers(name))
                }
                _ => config.offers(name),
            };
            let is_spared = is_small && config.only_tools.is_none() && SPARED_IF_SMALL.contains(&name);
            let is_replaced = external.iter().any(|other| other.spec.name.eq_ignore_ascii_case(name));
            if name == PATCH_TOOL {
                tool.is_offered =
                    is_named(name) || (knows_patches && !is_spared && config.only_tools.is_none());
            }
            if is_allowed && !is_replaced && (!is_spared || name == PATCH_TOOL) {
                built_in.push(Arc::new(tool));
            }
        }
        Self { built_in, external: external.to_vec() }
    }

    /// Those that look and run, and none that another program brings.
    pub fn for_subagent(&self) -> Self {
        let mut built_in = self.built_in.clone();
        built_in.retain(|tool| OF_SUBAGENTS.contains(&tool.spec.name.as_str()));
        Self { built_in, external: Vec::new() }
    }

    /// Those with these names. With none, all but `task` and those that other programs bring.
    pub fn for_agent(&self, allowed: Option<&[&str]>, forbidden: &[&str]) -> Self {
        let mut built_in = self.built_in.clone();
        built_in.retain(|tool| {
            let name = tool.spec.name.as_str();
            !["task", "plan"].contains(&name)
                && allowed.is_none_or(|allowed| allowed.contains(&name))
                && !forbidden.contains(&name)
        });
        Self { built_in, external: Vec::new() }
    }

    pub fn can_edit(&self) -> bool {
        self.names().iter().any(|name| ["edit", "write", "move", PATCH_TOOL].contains(name))
    }

    /// The built-in tool that a call is for, and its arguments, both by og's names.
    pub fn understand(&self, call: &Call) -> Option<(&str, Arguments)> {
        self.find(call).map(|(tool, arguments)| (tool.spec.name.as_str(), arguments.known))
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        self.all_specs().cloned().collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.all_specs().map(|spec| spec.name.as_str()).collect()
    }

    fn all_specs(&self) -> impl Iterator<Item = &ToolSpec> {
        let built_in = self.built_in.iter().filter(|tool| tool.is_offered).map(|tool| &tool.spec);
        built_in.chain(self.external.iter().map(|tool| &tool.spec))
    }

    /// The built-in tool that a call is for, and its arguments.
    fn find(&self, call: &Call) -> Option<(&BuiltInTool, arguments::Sorted)> {
        if self.external.iter().any(|tool| tool.spec.name == call.name) {
            return None;
        }
        let named = |name: &str| self.built_in.iter().find(|tool| tool.spec.name.eq_ignore_ascii_case(name));
        let tool = named(&call.name).or_else(|| named(other_names::tool(&call.name)?))?;
        let arguments = arguments::sort(&call.arguments, &tool.spec.parameters);
        if let Some(Value::String(command)) = arguments.known.get("command")
            && apply_patch::is_whole_command(command)
            && !arguments.known.contains_key("workdir")
            && let Some(tool) = named(PATCH_TOOL)
        {
            return Some((tool, arguments::sort(&json!({"input": command}), &tool.spec.parameters)));
        }
        Some((tool, arguments))
    }

    pub fn only_reads(&self, call: &Call) -> bool {
        self.find(call).is_some_and(|(tool, _)| tool.only_reads)
    }

    /// The files and folders that a call is about, as it names them.
    pub fn paths(&self, call: &Call) -> Vec<String> {
        let Some((tool, arguments)) = self.find(call) else {
            return Vec::from_iter(call.arguments["path"].as_str().map(String::from));
        };
        let argument = |name| arguments.known.get(name).and_then(Value::as_str);
        let patch = argument("input").filter(|_| tool.spec.name == PATCH_TOOL);
        argument("path")
            .into_iter()
            .chain(patch.map(apply_patch::paths).unwrap_or_default())
            .map(String::from)
            .collect()
    }

    /// For the result of a call that went ahead without some of its arguments.
    pub fn remark_on_arguments(&self, call: &Call) -> Option<String> {
        let (tool, arguments) = self.find(call).filter(|(tool, _)| tool.only_reads)?;
        if arguments.unknown.is_empty() {
            None
        } else {
            Some(format!("Ignored. {}", tool.complaint(&arguments)))
        }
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
        let Some((tool, arguments)) = self.find(call) else {
            bail!("The tool \"{}\" is not available. Use one of: {}.", call.name, self.names().join(", "));
        };
        // It may be a misspelling of one that would have changed what the call does.
        ensure!(tool.only_reads || arguments.unknown.is_empty(), "Not run. {}", tool.complaint(&arguments));
        let plan = plan_anywhere(&tool.spec.name, tool.plan, &arguments.known, context)?;
        if let Plan::Stage { changes, .. } = &plan {
            for edit in &changes.files {
                let moved_to = if let FileEdit::Rename { to, .. } = edit { Some(to) } else { None };
                for path in moved_to.into_iter().chain([edit.path()]) {
                    if let Some(rule) = context.config.rule_against_changing(path.as_path()) {
                        bail!(
                            "The user's deny rule \"{rule}\" forbids changes to {path}. Do not work around that."
                        );
                    }
                }
                if let (Some(Blob::Text(before)), Some(Blob::Text(after))) =
                    (edit.text_before(), edit.text_after())
                {
                    notebook::check_change(edit.path(), before, after)?;
                }
            }
        }
        Ok(plan)
    }
}

impl BuiltInTool {
    fn complaint(&self, arguments: &arguments::Sorted) -> String {
        let known = self.spec.parameters["properties"].as_object().into_iter().flat_map(Map::keys);
        format!(
            "Unknown argument \"{}\": {} takes only {}.",
            text::list(&arguments.unknown),
            self.spec.name,
            text::list(known)
        )
    }
}

fn plan_anywhere(name: &str, plan: Planner, arguments: &Arguments, context: &ToolContext) -> Result<Plan> {
    tmp::plan(name, plan, arguments, context)
        .or_else(|| outside::plan(name, plan, arguments, context))
        .unwrap_or_else(|| plan(arguments, context))
}

/// What the `read` tool would do, whether or not it is on offer.
pub fn read(arguments: &Value, context: &ToolContext) -> Result<Plan> {
    let tool = BuiltInTool::of::<read::Read>();
    plan_anywhere(
        &tool.spec.name,
        tool.plan,
        &arguments::sort(arguments, &tool.spec.parameters).known,
        context,
    )
}

/// Whether `given` means the `/tmp` of the conversation's commands.
pub fn is_in_tmp(given: &str, workspace: &Workspace) -> bool {
    tmp::below_tmp(given, workspace).is_some()
}
