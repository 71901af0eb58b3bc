use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, ReadVersion, Tool, ToolContext};
use crate::text::{self, keys};
use crate::workspace::{DiskSync, RelPath};

const MAX_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

impl Tool for Read {
    const NAME: &str = "read";
    const DESCRIPTION: &str = "Read a text file, with line numbers, or list a folder.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let (answer, versions) = answer(self, context)?;
        Ok(Plan::Read { answer, versions })
    }
}

/// Gives the answer, and the version of the file that it shows.
pub fn answer(read: &Read, context: &ToolContext) -> Result<(String, Vec<ReadVersion>)> {
    match context.workspace().resolve(&read.path) {
        Ok(path) => read_path(path, read, context),
        Err(outside) => {
            let (context, path) = context.of_skill(&read.path).ok_or(outside)?;
            Ok((read_path(path, read, &context)?.0, Vec::new()))
        }
    }
}

fn read_path(path: RelPath, read: &Read, context: &ToolContext) -> Result<(String, Vec<ReadVersion>)> {
    if context.is_folder(&path) {
        return Ok((page(&list(&path, context)?, |_, name| name.clone(), read, context)?, Vec::new()));
    }
    let file = context.file(&path)?;
    let content = file.text.as_deref().ok_or_else(|| context.missing(&path))?;
    let numbered = |number, line: &&str| format!("{number}\t{}", text::clip(line, MAX_LINE_BYTES));
    let mut answer = page(&keys::withhold(content).lines().collect::<Vec<_>>(), numbered, read, context)?;
    if file.current.sync() == DiskSync::Diverged {
        answer.push_str("\n[Conflict: this is the editor's unsaved text, and the file also changed on disk. Ask the user to save or reload it.]");
    }
    Ok((answer, vec![ReadVersion::of(&path, content)]))
}

fn list(folder: &RelPath, context: &ToolContext) -> Result<Vec<String>> {
    let disk = &context.workspace().disk;
    let output = &context.output;
    let mut names = BTreeSet::new();
    if context.is_output(folder) {
        names.extend(output.list(folder)?);
    } else if disk.is_folder(folder) {
        names.extend(disk.list(folder)?);
    }
    for path in output.tops_in(folder) {
        names.retain(|name| name.trim_end_matches('/') != path.name());
        if output.exists(path) {
            names.insert(format!("{}{}", path.name(), if output.is_folder(path) { "/" } else { "" }));
        }
    }
    for gone in context.staged.proposal.files().keys().filter(|path| context.staged.proposal.is_removed(path))
    {
        names.remove(gone.below(folder).unwrap_or_default());
    }
    let staged = context
        .staged
        .proposal
        .new_paths(folder)
        .filter_map(|new| new.below(folder)?.split_inclusive('/').next());
    names.extend(staged.map(String::from));
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| name.to_lowercase());
    Ok(names)
}

fn page<T>(
    rows: &[T],
    render: impl Fn(usize, &T) -> String,
    read: &Read,
    context: &ToolContext,
) -> Result<String> {
    if rows.is_empty() {
        return Ok("(empty)".into());
    }
    let (first, total) = (read.offset.unwrap_or(1).max(1), rows.len());
    ensure!(first <= total, "Offset {first} is past the end: there are {total} lines. Use a smaller offset.");
    let limit = read.limit.filter(|&limit| limit > 0).map_or(MAX_LINES, |limit| limit.min(MAX_LINES));
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for (number, row) in (first..).zip(&rows[first - 1..]).take(limit) {
        let line = render(number, row);
        bytes += line.len() + 1;
        if bytes > context.result_bytes && !shown.is_empty() {
            break;
        }
        shown.push(line);
    }
    let next = first + shown.len();
    if next <= total {
        shown.push(format!("[Lines {first}-{} of {total}. Read on with offset={next}.]", next - 1));
    }
    Ok(shown.join("\n"))
}
