use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Plan, Tool, ToolContext};
use crate::review::{Change, Staged};
use crate::workspace::Current;

#[derive(Deserialize, JsonSchema)]
pub struct Move {
    path: String,
    to: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: Map<String, Value>,
}

impl Tool for Move {
    const NAME: &str = "move";
    const DESCRIPTION: &str = "Rename a file, or delete it by leaving out `to`.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let given = &self.path;
        let path = context.workspace.resolve_for_change(given)?;
        let unknown: Vec<_> = self.unknown.keys().map(String::as_str).collect();
        // A misspelt `to` must not turn a rename into a deletion.
        ensure!(
            unknown.is_empty(),
            "Unknown argument \"{}\". Use only \"path\" and \"to\".",
            unknown.join(", ")
        );
        ensure!(
            !context.workspace.is_link(given),
            "{given} is a symbolic link. Move or remove it with a command."
        );
        ensure!(
            !context.is_folder(&path),
            "{given} is a folder. Move its files one by one, or use a command."
        );
        if !context.exists(&path) {
            return Err(context.missing(&path));
        }
        let Some(destination) = &self.to else {
            let file = context.file_to_change(given)?;
            return Ok(Plan::Stage(Change::Delete { file }.into(), format!("Staged: deleted {path}.")));
        };
        ensure!(!destination.is_empty(), "\"to\" is empty. Give a path, or leave it out to delete the file.");
        let to = context.workspace.resolve_for_change(destination)?;
        ensure!(
            !context.exists(&to) && !context.is_folder(&to),
            "{to} already exists. Give the full path of a new file."
        );
        ensure!(
            !destination.ends_with('/'),
            "{destination} names a folder. Give the full path of the new file."
        );
        context.check_parents(&to)?;
        let text = context.workspace.current(&path).ok().and_then(|current| current.text).unwrap_or_default();
        ensure!(
            !context.workspace.is_secret(&path, &text),
            "{path} holds secrets, so it cannot be moved. Ask the user to do that."
        );
        // A rename needs no text, so a binary file may have one.
        let origin = context.proposal.origin(&path).clone();
        let file = context.file(&path).unwrap_or_else(|_| Staged {
            path: path.clone(),
            origin,
            current: Current::default(),
            text: None,
        });
        let message = format!("Staged: renamed {path} to {to}.");
        Ok(Plan::Stage(Change::Rename { file, to }.into(), message))
    }
}
