//! Turns Claude Code's permission rules into og's.

use std::path::Path;

use crate::config::{Config, PathRule};

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Allow,
    Ask,
    Deny,
}

/// The tool's name, and what is between the brackets after it.
pub fn split(rule: &str) -> (&str, Option<&str>) {
    let parts = rule.trim().strip_suffix(')').and_then(|rule| rule.split_once('('));
    let (tool, about) = parts.unwrap_or((rule.trim(), ""));
    (tool.trim(), Some(about.trim()).filter(|about| !["", "*"].contains(about)))
}

/// og's tools that do what one of Claude Code's does. Gives `None` for a name that is none of its tools.
pub fn tools_for(name: &str) -> Option<&'static [&'static str]> {
    Some(match name.to_lowercase().as_str() {
        "bash" => &["bash", "job"],
        "read" | "ls" | "notebookread" => &["read"],
        "grep" => &["grep", "symbols"],
        "glob" => &["glob"],
        "edit" | "multiedit" | "notebookedit" => &["edit", "apply_patch"],
        "write" => &["write", "move"],
        "webfetch" => &["fetch"],
        "task" | "agent" => &["task"],
        "todowrite" => &["plan"],
        "websearch" | "askuserquestion" | "exitplanmode" | "enterplanmode" | "bashoutput" | "killshell"
        | "killbash" | "powershell" => &[],
        _ => return None,
    })
}

pub fn command_rule(pattern: &str) -> String {
    pattern.strip_suffix(":*").map_or(pattern.to_owned(), |start| format!("{} *", start.trim_end()))
}

impl Config {
    /// `base` is the folder that a leading `/` stands for. The error says why og cannot apply the rule.
    pub(in crate::config) fn add_claude_rule(
        &mut self,
        list: List,
        rule: &str,
        base: &Path,
    ) -> Result<(), &'static str> {
        let (tool, about) = split(rule);
        let own = match (tool.to_lowercase().as_str(), about) {
            ("bash", None) if list != List::Deny => vec!["*".to_owned()],
            ("bash", Some(pattern)) => vec![command_rule(pattern)],
            ("webfetch", None) if list != List::Deny => vec!["fetch:*".to_owned()],
            ("webfetch", Some(about)) => {
                vec![format!(
                    "fetch:{}",
                    about.strip_prefix("domain:").ok_or("write it as WebFetch(domain:HOST)")?
                )]
            }
            ("read", _) | ("grep" | "glob", Some(_)) => {
                return self.add_read_rule(list, self.path_rule(rule, about, base)?);
            }
            ("edit" | "write" | "multiedit" | "notebookedit", _) if list == List::Allow => {
                return Err("og has you review each edit");
            }
            ("notebookedit", None) => return self.add_claude_rule(list, "Edit(*.ipynb)", base),
            ("edit" | "write" | "multiedit" | "notebookedit", _) => {
                let rule = self.path_rule(rule, about, base)?;
                if list == List::Deny { &mut self.paths.unchangeable } else { &mut self.paths.reviewed }
                    .push(rule);
                return Ok(());
            }
            ("task" | "agent", Some(name)) if list == List::Deny => {
                self.denied_agents.push(name.to_lowercase());
                return Ok(());
            }
            (_, None)
                if tool.starts_with("mcp__") && tool.matches("__").count() == 1 && !tool.ends_with('*') =>
            {
                vec![format!("tool:{tool}__*")]
            }
            (_, None) if tool.starts_with("mcp__") => vec![format!("tool:{tool}")],
            (name, None) => match tools_for(name).ok_or("og has no such tool")? {
                tools if list == List::Deny => tools.iter().map(|tool| format!("tool:{tool}")).collect(),
                tools if list == List::Allow || tools.is_empty() => Vec::new(),
                _ => return Err("og cannot ask before that tool"),
            },
            _ => return Err("og has no rules of that kind"),
        };
        match list {
            List::Allow => self.allow.extend(own),
            List::Ask => self.ask.extend(own),
            List::Deny => self.deny.extend(own),
        }
        Ok(())
    }

    /// Its paths are written as in `.gitignore`, but that `//` is the root and `~/` the home folder.
    fn path_rule(&self, rule: &str, pattern: Option<&str>, base: &Path) -> Result<PathRule, &'static str> {
        let pattern = pattern.unwrap_or("//**");
        let here = if self.root.starts_with(base) && base != self.dirs.home { base } else { &self.root };
        let (start, glob) = match pattern {
            _ if pattern.starts_with('!') => return Err("og has no exceptions to rules"),
            _ if let Some(glob) = pattern.strip_prefix("//") => (Path::new("/"), glob.to_owned()),
            _ if let Some(glob) = pattern.strip_prefix("~/") => (self.dirs.home.as_path(), glob.to_owned()),
            _ if let Some(glob) = pattern.strip_prefix('/') => (base, glob.to_owned()),
            _ if pattern.trim_end_matches('/').contains('/') => (here, pattern.to_owned()),
            _ => (here, format!("**/{pattern}")),
        };
        PathRule::new(rule, start, &glob).ok_or("its pattern is not valid")
    }

    fn add_read_rule(&mut self, list: List, rule: PathRule) -> Result<(), &'static str> {
        match list {
            List::Allow if rule.start.starts_with(&self.root) || rule.start.parent().is_none() => {}
            List::Allow if rule.rest.is_empty() => self.allow.push(format!("read:{}", rule.start.display())),
            List::Allow => return Err("og allows only whole folders outside the project"),
            List::Ask => self.paths.asked_to_read.push(rule),
            List::Deny => {
                // Every tool and every draft keeps the secret files from the model.
                if let Ok(folder) = rule.start.strip_prefix(&self.root) {
                    let folder = globset::escape(&folder.to_string_lossy().replace('\\', "/"));
                    let glob = [folder.as_str(), &rule.rest].join("/");
                    self.secrets.push(if glob == "/" {
                        "*".to_owned()
                    } else {
                        format!("./{}", glob.trim_matches('/'))
                    });
                } else if rule.covers(&self.root) {
                    self.secrets.push("*".into());
                } else if self.root.starts_with(&rule.start) {
                    self.secrets.extend(rule.globs_in(&self.root).iter().map(|glob| format!("./{glob}")));
                } else {
                    self.deny.push(format!("read:{}", rule.start.display()));
                }
                self.paths.unreadable.push(rule);
            }
        }
        Ok(())
    }
}
