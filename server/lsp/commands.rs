//! `workspace/executeCommand`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ropey::Rope;
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::{Position, Range, Url};

use super::position;
use super::server::{Project, Server};
use crate::agent::Agent;
use crate::agent::prompt::Selection;
use crate::event::{Command, Decision, Verdict};
use crate::message::Prompt;
use crate::workspace::{RelPath, real_path};

pub const COMMANDS: [&str; 11] = [
    "og.ask",
    "og.send",
    "og.chat",
    "og.acceptAll",
    "og.rejectAll",
    "og.cancel",
    "og.undo",
    "og.new",
    "og.model",
    "og.resume",
    "og.decide",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DecideParams {
    session_id: String,
    /// Takes the reason from the conversation file.
    #[serde(default)]
    draft_is_reason: bool,
    #[serde(flatten)]
    decision: Decision,
}

impl Server {
    pub fn execute(self: &Arc<Self>, command: &str, arguments: &[Value]) -> Result<()> {
        let argument = |index: usize| arguments.get(index).unwrap_or(&Value::Null);
        let project_at = |index| self.project(self.document(argument(index)).as_deref());
        let live =
            |index| project_at(index)?.agent().context("there is no conversation yet. Ask something first.");
        match (command, argument(0).as_str()) {
            ("og.ask", Some(text)) => {
                let (path, project) = (self.document(argument(1)), project_at(1)?);
                // Helix can pass only a line number, from 1.
                let line = argument(2).as_u64().map(|line| Position::new((line as u32).saturating_sub(1), 0));
                let range =
                    line.map(|at| Range::new(at, at)).or_else(|| Range::deserialize(argument(2)).ok());
                self.agent(&project)?.send(Command::Prompt(self.prompt(
                    &project,
                    text,
                    path.as_deref(),
                    range,
                )))?;
                self.show_chat(&project, false);
            }
            ("og.ask" | "og.send", _) => self.send_draft(&project_at(0)?)?,
            ("og.chat", _) => project_at(0)?.chat.show(true),
            ("og.acceptAll", _) => decide_all(&live(0)?, Verdict::Accept, None)?,
            ("og.rejectAll", reason) => decide_all(&live(1)?, Verdict::Reject, reason)?,
            ("og.cancel", _) => live(0)?.send(Command::Cancel)?,
            ("og.undo", _) => live(0)?.send(Command::Undo)?,
            ("og.new", _) => drop(self.switch(&project_at(0)?, None)?),
            ("og.model", id) => {
                self.show_chat(project_at(1)?.as_ref(), false);
                self.pick_model(project_at(1)?, id.map(String::from));
            }
            ("og.resume", id) => {
                let project = project_at(1)?;
                self.show_chat(&project, false);
                id.map_or_else(
                    || self.list_conversations(&project),
                    |id| self.switch(&project, Some(id)).map(drop),
                )?;
            }
            ("og.decide", _) => self.decide(
                DecideParams::deserialize(argument(0)).context("og.decide is for code actions to call")?,
            )?,
            _ => bail!("there is no command {command}. The commands are {}.", COMMANDS.join(", ")),
        }
        Ok(())
    }

    pub fn decide(&self, params: DecideParams) -> Result<()> {
        let DecideParams { session_id, draft_is_reason, mut decision } = params;
        let (project, agent) =
            self.conversation(&session_id).context("that conversation is no longer open.")?;
        if draft_is_reason {
            decision.reason = Some(project.chat.draft());
        }
        agent.send(Command::Decide(decision))?;
        if draft_is_reason {
            project.chat.clear_draft();
        }
        Ok(())
    }

    /// The user's words, with the text that they were looking at.
    pub fn prompt(&self, project: &Project, text: &str, path: Option<&Path>, range: Option<Range>) -> Prompt {
        let Some(path) = path.filter(|path| *path != project.chat.path && !path.is_dir()) else {
            return Prompt::new(text);
        };
        let file = project.workspace.relative(path);
        let on_disk = || Some(Rope::from_str(&project.workspace.current(file.as_ref()?).ok()?.text?));
        let content = self.peer.documents.text(path).or_else(on_disk).unwrap_or_default();
        let selected = position::to_chars(&content, range.unwrap_or_default());
        let is_secret = project.workspace.is_secret(
            &file.clone().or_else(|| RelPath::within(path.parent()?, path)).unwrap_or_default(),
            &content.to_string(),
        );
        let selection = Selection {
            name: file.map_or_else(|| path.display().to_string(), |file| file.to_string()),
            first_line: content.char_to_line(selected.start) + 1,
            text: if is_secret {
                "(withheld: this file holds secrets)".into()
            } else {
                content.slice(selected).to_string()
            },
        };
        selection.prompt(text)
    }

    fn send_draft(self: &Arc<Self>, project: &Arc<Project>) -> Result<()> {
        let draft = project.chat.draft();
        if draft.is_empty() {
            self.show_chat(project, true);
            bail!("there is nothing to send. Type below the last \"## You\" in the conversation file.");
        }
        self.agent(project)?.send(Command::Prompt(Prompt::new(draft)))?;
        project.chat.clear_draft();
        Ok(())
    }

    fn show_chat(&self, project: &Project, take_focus: bool) {
        if !self.peer.can().plugin {
            project.chat.show(take_focus);
        }
    }

    /// A URI, or a path as Helix's `%{buffer_name}` gives it.
    fn document(&self, argument: &Value) -> Option<PathBuf> {
        let name = argument.as_str()?;
        match Url::parse(name) {
            // One letter is a Windows drive.
            Ok(uri) if uri.scheme().len() > 1 => Some(self.peer.documents.path(&uri)),
            _ => self.roots().iter().map(|root| real_path(&root.join(name))).find(|path| path.exists()),
        }
    }
}

/// Accepting covers edits alone, since a command needs a yes of its own. Rejecting covers both.
fn decide_all(agent: &Arc<Agent>, verdict: Verdict, reason: Option<&str>) -> Result<()> {
    let mut approvals = agent.approvals();
    approvals.retain(|approval| verdict == Verdict::Reject || !approval.files().is_empty());
    ensure!(!approvals.is_empty(), "there are no pending edits.");
    let reason = reason.map(String::from);
    // The command goes first, or the rejection of the last hunk would let an allowed one run.
    approvals.iter().rev().try_for_each(|approval| {
        agent.send(Command::Decide(Decision { reason: reason.clone(), ..approval.decision(verdict) }))
    })
}
