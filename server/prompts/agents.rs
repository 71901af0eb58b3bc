//! Agent files: a name, a prompt, and the tools and the model for a subagent.

use std::collections::BTreeMap;

use super::{bases, front_matter, markdown_files, read, warning};
use crate::config::claude::{self, rules};
use crate::config::{BUILT_IN_TOOLS, Config};
use crate::text;

const UNUSED_FIELDS: [&str; 5] = ["skills", "hooks", "mcpservers", "permissionmode", "memory"];

#[derive(Clone)]
pub struct Agent {
    pub name: String,
    description: String,
    pub prompt: String,
    /// By og's names. `None` stands for all.
    pub tools: Option<Vec<&'static str>>,
    pub forbidden_tools: Vec<&'static str>,
    /// `None` is the conversation's.
    pub model: Option<String>,
    pub max_steps: Option<usize>,
}

#[derive(Default)]
pub struct Agents {
    /// By lower-case name.
    all: BTreeMap<String, Agent>,
    pub warnings: Vec<String>,
    pub unused: Vec<String>,
}

impl Agents {
    /// Of two with one name, the project's wins, and og's over Claude Code's.
    pub fn find(config: &Config) -> Self {
        let mut agents = Self::default();
        for (base, fence) in bases(config).into_iter().rev() {
            let folders = match fence {
                Some(_) => [base.join(".claude"), base.join(".og")],
                None => [claude::home_folder(config), config.dirs.config.clone()],
            };
            for path in folders.iter().flat_map(|folder| markdown_files(&folder.join("agents"))) {
                let file = match read(&path, fence, config) {
                    Ok(file) => file,
                    Err(why) => {
                        agents.warnings.push(format!("the agent {} is skipped: {why:#}", path.display()));
                        continue;
                    }
                };
                let (mut fields, body) = front_matter::split(&file.text);
                let Some(description) = fields.get("description").map(String::from) else {
                    agents.unused.push(format!(
                        "{} is no agent, since its header has no `description`",
                        path.display()
                    ));
                    continue;
                };
                let name = fields.get("name").map_or_else(
                    || path.file_stem().unwrap_or_default().to_string_lossy().into(),
                    String::from,
                );
                let mut unused: Vec<_> = UNUSED_FIELDS
                    .iter()
                    .filter(|field| fields.get(field).is_some())
                    .map(|field| field.to_string())
                    .collect();
                let listed = fields.list("tools");
                let tools = (!listed.is_empty() && listed != ["*"]).then(|| own_tools(&listed, &mut unused));
                let mut forbidden_tools = own_tools(&fields.list("disallowedtools"), &mut Vec::new());
                if fields.flag("readonly") {
                    forbidden_tools.extend(["edit", "write", "move", "apply_patch"]);
                }
                if !unused.is_empty() {
                    agents.unused.push(format!(
                        "{}: this agent goes without {}",
                        path.display(),
                        text::list(unused)
                    ));
                }
                agents.warnings.extend(fields.problems.iter().map(|(line, why)| warning(&path, *line, why)));
                let model = fields
                    .get("model")
                    .filter(|model| !model.eq_ignore_ascii_case("inherit"))
                    .map(String::from);
                let max_steps =
                    fields.get("maxturns").and_then(|steps| steps.parse().ok()).filter(|steps| *steps > 0);
                let agent = Agent {
                    name,
                    description,
                    prompt: body.trim().to_owned(),
                    tools,
                    forbidden_tools,
                    model,
                    max_steps,
                };
                agents.all.insert(agent.name.to_lowercase(), agent);
            }
        }
        agents.all.retain(|name, _| !config.denied_agents.contains(name));
        agents
    }

    /// The error is for the model.
    pub fn named(&self, name: &str) -> Result<&Agent, String> {
        self.all.get(&name.trim().to_lowercase()).ok_or_else(|| match self.all.is_empty() {
            true => format!("There is no agent \"{name}\". Leave `agent` out."),
            false => format!(
                "There is no agent \"{name}\". Leave `agent` out, or use one of: {}.",
                text::list(self.all.keys())
            ),
        })
    }

    /// For the system prompt.
    pub fn describe(&self) -> String {
        let line = |agent: &Agent| format!("- {}: {}\n", agent.name, text::one_line(&agent.description, 400));
        let lines: String = self.all.values().map(line).collect();
        if lines.is_empty() {
            lines
        } else {
            format!("\n# Agents for `task`\nThe changes of one that edits are staged like your own.\n{lines}")
        }
    }

    /// What goes with a prompt that names one.
    pub fn hints(&self, prompt: &str) -> String {
        let words: Vec<_> = prompt
            .split(|c: char| !c.is_alphanumeric() && !"-_@".contains(c))
            .map(str::to_lowercase)
            .collect();
        let says_agent = words.iter().any(|word| word.ends_with("agent"));
        let is_named = |name: &&String| {
            let is_it = |word: &String| {
                word.strip_prefix("@agent-").or(word.strip_prefix('@')) == Some(name)
                    || (word == *name && (says_agent || name.contains('-')))
            };
            words.iter().any(is_it)
        };
        self.all
            .keys()
            .filter(is_named)
            .map(|name| {
                format!("[og: the user names an agent. To use it, call `task` with agent=\"{name}\"]\n")
            })
            .collect()
    }
}

fn own_tools(names: &[String], unknown: &mut Vec<String>) -> Vec<&'static str> {
    let mut tools = Vec::new();
    for name in names {
        let (tool, _) = rules::split(name);
        match (rules::tools_for(tool), BUILT_IN_TOOLS.iter().find(|own| own.eq_ignore_ascii_case(tool))) {
            (Some(own), _) => tools.extend(own),
            (None, Some(own)) => tools.push(*own),
            (None, None) => unknown.push(name.clone()),
        }
    }
    tools
}
