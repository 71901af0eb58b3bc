mod format;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use self::format::{Change, Section};
use super::{Plan, ReadVersion, Tool, ToolContext, move_file, write};
use crate::blobs::Blob;
use crate::message::PATCH_TOOL;
use crate::review::{Author, ChangeSet, FileEdit};
use crate::text::endings;
use crate::workspace::RelPath;

#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    input: String,
}

impl Tool for ApplyPatch {
    const NAME: &str = PATCH_TOOL;
    const DESCRIPTION: &str = "Add, update, move and delete files, all or nothing. Between the lines *** Begin Patch and \
        *** End Patch, put sections: *** Add File: PATH (+ lines), *** Delete File: PATH, or *** Update File: PATH, \
        optionally *** Move to: PATH, then @@ hunks of lines that start with a space, - or +.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let mut patching =
            Patching { context, texts: BTreeMap::new(), edits: Vec::new(), versions: Vec::new() };
        let mut done = Vec::new();
        for section in format::parse(&self.input).context("Nothing changed")? {
            let failure = || format!("Nothing changed, because of {}", section.path);
            done.push(patching.apply(&section, &self.input).with_context(failure)?);
        }
        ensure!(!patching.edits.is_empty(), "The files already read that way, so nothing would change.");
        let changes = ChangeSet { author: Author::Tool, files: patching.edits };
        Ok(Plan::Stage { changes, message: done.join(", ") + ".", versions: patching.versions })
    }
}

/// The files that a patch names.
pub fn paths(patch: &str) -> Vec<&str> {
    format::parse(patch).unwrap_or_default().iter().map(|section| section.path).collect()
}

/// Models also send a patch as the shell command `apply_patch <<EOF`.
pub fn is_whole_command(command: &str) -> bool {
    let Some((start, rest)) = command.trim().split_once("*** Begin Patch") else { return false };
    let after = rest.rsplit_once("*** End Patch").map_or("", |(_, after)| after);
    start.starts_with(PATCH_TOOL) && start.lines().count() == 1 && after.split_whitespace().count() <= 1
}

struct Patching<'a> {
    context: &'a ToolContext,
    /// The files that earlier sections have changed. `None` is one that is gone.
    texts: BTreeMap<RelPath, Option<Arc<str>>>,
    edits: Vec<FileEdit>,
    versions: Vec<ReadVersion>,
}

impl Patching<'_> {
    /// Gives what it did, in words.
    fn apply(&mut self, section: &Section, patch: &str) -> Result<String> {
        let context = self.context;
        let file = context.file_to_change(section.path)?;
        let path = file.path;
        let attributes = file.current.attributes;
        let old = self.texts.get(&path).cloned().unwrap_or(file.text);
        write::check_withheld(old.as_deref().unwrap_or_default(), patch)?;
        let is_known = self.texts.contains_key(&path)
            || old.as_ref().is_none_or(|old| !context.read_versions.is_outdated(&path, old));
        let removes = matches!(section.change, Change::Delete | Change::Update { to: Some(_), .. });
        ensure!(
            !removes || !context.workspace().is_link(section.path),
            "It is a symbolic link. Move or remove it with a command."
        );
        let (new, to) = match (&section.change, old.clone()) {
            (Change::Add(text), None) => {
                ensure!(!context.staged.is_folder(&path), "It is a folder. Name a file in it.");
                context.check_parents(&path)?;
                (endings::restore(file.current.text.as_deref().unwrap_or(text), text), None)
            }
            (Change::Add(text), Some(old)) if is_known && context.read_versions.knows(&path) => {
                (endings::restore(&old, text), None)
            }
            (Change::Add(_), Some(_)) => bail!("It already exists. Read it, then update it."),
            (_, None) => return Err(context.missing(&path)),
            (Change::Delete, Some(old)) => {
                self.texts.insert(path.clone(), None);
                self.edits.push(FileEdit::Delete { path: path.clone(), text: Blob::Text(old), attributes });
                return Ok(format!("deleted {path}"));
            }
            (Change::Update { to, hunks }, Some(old)) => {
                (endings::restore(&old, &format::apply(&endings::to_lf(&old), hunks)?), *to)
            }
        };
        write::check_content(&new)?;
        let new: Arc<str> = new.into();
        let mut done = format!("{} {path}", if old.is_some() { "edited" } else { "created" });
        if old.as_ref() != Some(&new) {
            self.edits.push(FileEdit::write(path.clone(), old, Arc::clone(&new), attributes));
        }
        let mut location = path.clone();
        if let Some(to) = to.filter(|to| context.workspace().resolve(to).ok().as_ref() != Some(&path)) {
            location = self.destination(to)?;
            done += &format!(" and renamed it to {location}");
            self.texts.insert(path.clone(), None);
            self.edits.push(FileEdit::Rename { path, to: location.clone() });
        }
        if is_known {
            self.versions.push(ReadVersion::of(&location, &new));
        }
        self.texts.insert(location, Some(new));
        Ok(done)
    }

    fn destination(&self, given: &str) -> Result<RelPath> {
        let to = self.context.workspace().resolve_for_change(given)?;
        match self.texts.get(&to) {
            Some(None) => Ok(to),
            Some(Some(_)) => bail!("{to} already exists. Give the full path of a new file."),
            None => move_file::free_destination(given, self.context),
        }
    }
}
