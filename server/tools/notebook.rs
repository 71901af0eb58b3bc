//! A Jupyter notebook as its cells. An edit changes only the JSON of the cells' sources.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::text::{self, Splice, endings};
use crate::workspace::RelPath;

const MAX_OUTPUT_BYTES: usize = 500;

pub struct Cell {
    kind: String,
    pub source: String,
    /// Where the JSON of its source is in the file.
    range: Range<usize>,
    outputs: Vec<Value>,
}

#[derive(Deserialize)]
struct RawNotebook<'a> {
    #[serde(borrow)]
    cells: Vec<RawCell<'a>>,
}

#[derive(Deserialize)]
struct RawCell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Value>,
}

/// `None` for any other file, and for a notebook that is not valid.
pub fn cells(path: &RelPath, json: &str) -> Option<Vec<Cell>> {
    path.as_path().extension().filter(|extension| extension.eq_ignore_ascii_case("ipynb"))?;
    let mut cells = Vec::new();
    for RawCell { cell_type, source, outputs } in serde_json::from_str::<RawNotebook>(json).ok()?.cells {
        let start = source.get().as_ptr().addr() - json.as_ptr().addr();
        let range = start..start + source.get().len();
        cells.push(Cell {
            kind: cell_type,
            source: joined(&serde_json::from_str(source.get()).ok()?),
            range,
            outputs,
        });
    }
    Some(cells)
}

/// Fails if a change would turn a notebook into something that no longer opens.
pub fn check_change(path: &RelPath, before: &str, after: &str) -> Result<()> {
    ensure!(
        cells(path, before).is_none() || cells(path, after).is_some(),
        "That would break the JSON of {path}, so nothing was changed. Use the edit tool, with oldText as `read` shows a cell."
    );
    Ok(())
}

pub fn render(cells: &[Cell]) -> String {
    let mut rendered = String::new();
    for (index, cell) in cells.iter().enumerate() {
        rendered += &format!("[cell {}: {}]\n{}\n", index + 1, cell.kind, cell.source.trim_end_matches('\n'));
        let outputs: Vec<_> = cell.outputs.iter().map(describe_output).collect();
        if !outputs.is_empty() {
            rendered += &format!("[output: {}]\n", text::clip(outputs.join("\n").trim(), MAX_OUTPUT_BYTES));
        }
    }
    rendered
}

fn describe_output(output: &Value) -> String {
    match output["data"].as_object() {
        Some(data) => {
            let others = data.keys().filter(|kind| *kind != "text/plain").map(|kind| format!("({kind}) "));
            others.collect::<String>() + &joined(&output["data"]["text/plain"])
        }
        None if output["ename"].is_string() => {
            format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"]))
        }
        None => joined(&output["text"]),
    }
}

/// A text is one string, or a list of lines.
fn joined(text: &Value) -> String {
    match text.as_array() {
        Some(lines) => lines.iter().filter_map(Value::as_str).collect(),
        None => text.as_str().unwrap_or_default().to_owned(),
    }
}

impl Cell {
    /// The change to the file that gives this cell a new source, laid out as the old one is.
    pub fn with_source(&self, source: &str, json: &str) -> Splice {
        let old = &json[self.range.clone()];
        let lines: Vec<_> = source.split_inclusive('\n').map(|line| Value::from(line).to_string()).collect();
        let text = match old.split_once('\n').zip(old.rsplit_once('\n')) {
            _ if old.starts_with('"') => Value::from(source).to_string(),
            Some(((_, first), (_, last))) if !lines.is_empty() => {
                let (ending, indent) = (endings::of(old), &first[..first.len() - first.trim_start().len()]);
                format!("[{ending}{indent}{}{ending}{last}", lines.join(&format!(",{ending}{indent}")))
            }
            _ => format!("[{}]", lines.join(", ")),
        };
        Splice { range: self.range.clone(), text }
    }
}
