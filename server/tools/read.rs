use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::arguments::{Parameter, Type, optional, required};
use super::{Arguments, Plan, Tool, View};
use crate::text;
use crate::workspace::{RelPath, Standing};

const MAX_LINES: usize = 2000;
const MAX_LINE_BYTES: usize = 2000;

pub struct Read;

impl Tool for Read {
    fn name(&self) -> &str {
        "read"
    }

    fn description(&self) -> &str {
        "Read a text file, with line numbers, or list a folder."
    }

    fn parameters(&self) -> &[Parameter] {
        const {
            &[
                required("path", ""),
                optional("offset", Type::Integer, "First line, from 1"),
                optional("limit", Type::Integer, "Number of lines"),
            ]
        }
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn plan(&self, arguments: &Arguments, view: &View) -> Result<Plan> {
        answer(arguments, view).map(Plan::Answer)
    }
}

pub fn answer(arguments: &Arguments, view: &View) -> Result<String> {
    let (view, path) = match view.workspace.resolve(arguments.string("path")) {
        Ok(path) => (view.clone(), path),
        Err(outside) => view.of_skill(arguments.string("path")).ok_or(outside)?,
    };
    let view = &view;
    if view.is_folder(&path) {
        return page(&list(&path, view)?, |_, name| name.clone(), arguments, view);
    }
    let file = view.file(&path)?;
    let content = file.text.as_deref().ok_or_else(|| view.missing(&path))?;
    let numbered = |number, line: &&str| format!("{number}\t{}", text::clip(line, MAX_LINE_BYTES));
    let mut answer = page(&content.lines().collect::<Vec<_>>(), numbered, arguments, view)?;
    view.seen.insert(&path, content);
    if file.current.standing() == Standing::Diverged {
        answer.push_str("\n[Conflict: this is the editor's unsaved text, and the file also changed on disk. Ask the user to save or reload it.]");
    }
    Ok(answer)
}

fn list(folder: &RelPath, view: &View) -> Result<Vec<String>> {
    let disk = &view.workspace.disk;
    let mut names: BTreeSet<_> =
        if disk.is_folder(folder) { disk.list(folder)?.into_iter().collect() } else { BTreeSet::new() };
    for gone in view.proposal.files().keys().filter(|path| view.proposal.is_removed(path)) {
        names.remove(gone.below(folder).unwrap_or_default());
    }
    let staged = view.proposal.new_paths().filter_map(|new| new.below(folder)?.split_inclusive('/').next());
    names.extend(staged.map(String::from));
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| name.to_lowercase());
    Ok(names)
}

fn page<T>(
    rows: &[T],
    render: impl Fn(usize, &T) -> String,
    arguments: &Arguments,
    view: &View,
) -> Result<String> {
    if rows.is_empty() {
        return Ok("(empty)".into());
    }
    let (first, total) = (arguments.number("offset").unwrap_or(1).max(1), rows.len());
    ensure!(first <= total, "Offset {first} is past the end: there are {total} lines. Use a smaller offset.");
    let limit =
        arguments.number("limit").filter(|&limit| limit > 0).map_or(MAX_LINES, |limit| limit.min(MAX_LINES));
    let (mut shown, mut bytes) = (Vec::new(), 0);
    for (number, row) in (first..).zip(&rows[first - 1..]).take(limit) {
        let line = render(number, row);
        bytes += line.len() + 1;
        if bytes > view.result_bytes && !shown.is_empty() {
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
