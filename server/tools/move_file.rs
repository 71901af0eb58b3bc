use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::blobs::Blob;
use crate::review::{ChangeSet, FileEdit};
use crate::workspace::RelPath;

#[derive(Deserialize, JsonSchema)]
pub struct Move {
    path: String,
    to: Option<String>,
}

impl Tool for Move {
    const NAME: &str = "move";
    const DESCRIPTION: &str = "Rename a file, or delete it by leaving out `to`.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let given = &self.path;
        let path = context.workspace().resolve_for_change(given)?;
        ensure!(
            !context.workspace().is_link(given),
            "{given} is a symbolic link. Move or remove it with a command."
        );
        ensure!(
            !context.staged.is_folder(&path),
            "{given} is a folder. Move its files one by one, or use a command."
        );
        if !context.staged.exists(&path) {
            return Err(context.missing(&path));
        }
        let Some(destination) = &self.to else {
            let file = context.file_to_change(given)?;
            let message = format!("deleted {path}.");
            let text = Blob::Text(file.text.unwrap_or_default());
            return Ok(stage(FileEdit::Delete { path, text, attributes: file.current.attributes }, message));
        };
        ensure!(
            destination == given || context.workspace().resolve(destination).ok().as_ref() != Some(&path),
            "{destination} and {given} are one file here, as when a disk ignores letter case. To respell its name, send `git mv` or `mv` with real=true."
        );
        let to = free_destination(destination, context)?;
        let text = context.workspace().file_or_blank(&path).text.unwrap_or_default();
        ensure!(
            !context.workspace().is_secret(&path, &text),
            "{path} holds secrets, so it cannot be moved. Ask the user to do that."
        );
        let message = format!("renamed {path} to {to}.");
        Ok(stage(FileEdit::Rename { path, to }, message))
    }
}

pub fn free_destination(given: &str, context: &ToolContext) -> Result<RelPath> {
    ensure!(!given.is_empty(), "\"to\" is empty. Give a path, or leave it out to delete the file.");
    let to = context.workspace().resolve_for_change(given)?;
    ensure!(
        !context.staged.exists(&to) && !context.staged.is_folder(&to),
        "{to} already exists. Give the full path of a new file."
    );
    ensure!(!given.ends_with('/'), "{given} names a folder. Give the full path of the new file.");
    context.check_parents(&to)?;
    Ok(to)
}

fn stage(edit: FileEdit, message: String) -> Plan {
    Plan::Stage { changes: ChangeSet::by_tool(edit), message, versions: Vec::new() }
}
