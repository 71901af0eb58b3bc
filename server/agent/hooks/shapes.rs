//! og's calls and history, in the shapes that hooks written for Claude Code expect.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::config::claude::rules;
use crate::message::{Call, Content, Message};
use crate::shell;
use crate::tools::Toolbox;

/// og's names for arguments, and Claude Code's.
const ARGUMENTS: [(&str, &str); 5] = [
    ("oldText", "old_string"),
    ("newText", "new_string"),
    ("replaceAll", "replace_all"),
    ("background", "run_in_background"),
    ("agent", "subagent_type"),
];

pub struct ToolUse {
    /// Claude Code's name comes first.
    pub names: Vec<String>,
    pub input: Value,
    /// It is the whole call, so a hook can change the call by changing it.
    pub is_whole: bool,
}

impl ToolUse {
    /// A call that Claude Code has no tool for stands as each of the uses that would do the same.
    pub fn all_of(call: &Call, tools: &Toolbox, root: &Path) -> Vec<Self> {
        let Some((own, arguments)) = tools.understand(call) else {
            return vec![Self {
                names: vec![call.name.clone()],
                input: call.arguments.clone(),
                is_whole: true,
            }];
        };
        let full = |given: &str| {
            Value::from(root.join(given).components().collect::<std::path::PathBuf>().to_string_lossy())
        };
        let string = |name: &str| arguments.get(name).and_then(Value::as_str).unwrap_or_default();
        let part =
            |name: &str, input| Self { names: vec![name.to_owned(), own.to_owned()], input, is_whole: false };
        let names: &[&str] = match own {
            "bash" => &["Bash"],
            "read" => &["Read"],
            "edit" => &["Edit"],
            "write" => &["Write"],
            "grep" | "symbols" => &["Grep"],
            "glob" => &["Glob"],
            "fetch" => &["WebFetch"],
            "task" => &["Task", "Agent"],
            "plan" => &["TodoWrite"],
            "job" if string("input").is_empty() => &["BashOutput"],
            "job" => return vec![part("Bash", json!({"command": string("input")}))],
            _ => {
                let signed = |sign| {
                    string("input")
                        .lines()
                        .filter_map(|line| line.strip_prefix(sign))
                        .collect::<Vec<_>>()
                        .join("\n")
                };
                let paths = tools
                    .paths(call)
                    .into_iter()
                    .chain([string("to").to_owned()])
                    .filter(|path| !path.is_empty());
                let edit = |path: String| json!({"file_path": full(&path), "old_string": signed('-'), "new_string": signed('+')});
                return paths.map(|path| part("Edit", edit(path))).collect();
            }
        };
        let mut input = Map::new();
        for (name, value) in &arguments {
            match (name.as_str(), value.as_str()) {
                ("path", Some(path)) if ["read", "edit", "write"].contains(&own) => {
                    input.insert("file_path".into(), full(path))
                }
                ("path", Some(path)) => input.insert("path".into(), full(path)),
                _ => input.insert(
                    ARGUMENTS
                        .iter()
                        .find(|(own, _)| own == name)
                        .map_or(name.as_str(), |(_, other)| other)
                        .into(),
                    value.clone(),
                ),
            };
        }
        vec![Self {
            names: names.iter().chain([&own]).map(|name| name.to_string()).collect(),
            input: input.into(),
            is_whole: true,
        }]
    }

    /// Whether it fits a rule such as `Bash(git *)` or `Edit(*.ts)`.
    pub fn fits(&self, rule: &str) -> bool {
        let (tool, about) = rules::split(rule);
        let is_edit = |name: &str| ["Edit", "Write"].contains(&name);
        let is_tool = self.names.iter().any(|name| name == tool || (tool == "Edit" && is_edit(name)));
        is_tool
            && about.is_none_or(|about| {
                match (self.input["command"].as_str(), self.input["file_path"].as_str()) {
                    (Some(command), _) => shell::rules::covers(rules::command_rule(about), command),
                    (_, Some(path)) => shell::matches_wildcard(
                        &format!("*{}", about.trim_start_matches("./").replace("**/", "*")),
                        path,
                    ),
                    (None, None) => true,
                }
            })
    }

    pub fn response(&self, output: &str) -> Value {
        match (self.names[0].as_str(), self.input.get("file_path")) {
            ("Bash", _) => json!({"stdout": output, "stderr": "", "interrupted": false}),
            (_, Some(path)) => json!({"filePath": path, "success": true, "output": output}),
            _ => output.into(),
        }
    }
}

/// One JSON object for each message.
pub fn transcript<'a>(messages: impl Iterator<Item = &'a Message>, tools: &Toolbox, root: &Path) -> String {
    let block = |content: &Content| match content {
        Content::Text(text) => Some(json!({"type": "text", "text": text})),
        Content::Reasoning(_) => None,
        Content::Call(call) => {
            let ToolUse { names, input, .. } = ToolUse::all_of(call, tools, root).into_iter().next()?;
            Some(json!({"type": "tool_use", "id": call.id, "name": names[0], "input": input}))
        }
    };
    let mut lines = String::new();
    for message in messages {
        let (role, content) = match message {
            Message::User(prompt) => ("user", json!(prompt.text)),
            Message::Assistant(reply) => {
                ("assistant", reply.parts.iter().filter_map(|part| block(&part.content)).collect())
            }
            Message::Tool(result) => {
                ("user", json!([{"type": "tool_result", "tool_use_id": result.call, "content": result.text}]))
            }
            _ => continue,
        };
        lines += &format!("{}\n", json!({"type": role, "message": {"role": role, "content": content}}));
    }
    lines
}
