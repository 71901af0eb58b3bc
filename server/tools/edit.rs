use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, ReadVersion, Tool, ToolContext, fuzzy_match, notebook, write};
use crate::text::{self, Splice, endings, keys};
use crate::workspace::{MAX_FILE_BYTES, RelPath};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    path: String,
    old_text: String,
    new_text: String,
    /// Replace every match
    #[serde(default)]
    replace_all: bool,
}

impl Tool for Edit {
    const NAME: &str = "edit";
    const DESCRIPTION: &str =
        "Replace text in a file. oldText must match exactly, once, without line numbers.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let file = context.file_to_change(&self.path)?;
        let path = &file.path;
        let original = file.text.as_deref().ok_or_else(|| context.missing(path))?;
        let old = endings::to_lf(text::without_bom(&self.old_text));
        let new = endings::to_lf(text::without_bom(&self.new_text));
        ensure!(
            !old.is_empty(),
            "oldText is empty. To insert, put a neighbouring line in both oldText and newText."
        );
        ensure!(
            old != new,
            "oldText and newText are the same, so nothing would change. Put the changed text in newText."
        );

        write::check_withheld(original, &old)?;
        write::check_withheld(original, &new)?;

        if let Some(text) = self.edit_cells(path, original, &old, &new)? {
            let message = format!("edited a cell of {path}.");
            return Ok(Plan::Stage { changes: file.rewrite(text), message, versions: Vec::new() });
        }
        let content = endings::to_lf(original);
        let splices = find(&content, &old, &new, self.replace_all)?;
        ensure!(
            (splices.len() * new.len()) as u64 <= MAX_FILE_BYTES,
            "That would make {path} too large. Replace less."
        );
        let text = endings::restore(original, &Splice::apply_all(&content, &splices));
        write::check_content(&text)?;
        ensure!(text != original, "{path} already reads that way, so nothing would change. Read it again.");
        let mut versions = Vec::new();
        if !context.read_versions.is_outdated(path, original) {
            versions = vec![ReadVersion::of(path, original), ReadVersion::of(path, &text)];
        }
        let message = format!(
            "edited {path} at {}.",
            line_numbers(&content, splices.iter().map(|splice| splice.range.start))
        );
        Ok(Plan::Stage { changes: file.rewrite(text), message, versions })
    }
}

impl Edit {
    /// Gives a notebook's new text, if `old` is in its cells.
    fn edit_cells(&self, path: &RelPath, json: &str, old: &str, new: &str) -> Result<Option<String>> {
        let mut cells = notebook::cells(path, json).unwrap_or_default();
        let has_exact_match = cells.iter().any(|cell| cell.source.contains(old));
        cells.retain(|cell| {
            if has_exact_match {
                cell.source.contains(old)
            } else {
                find(&cell.source, old, new, false).is_ok()
            }
        });
        ensure!(
            cells.len() <= 1 || self.replace_all,
            "oldText occurs in {} cells. Add surrounding lines to make it unique, or set replaceAll.",
            cells.len()
        );
        let mut splices = Vec::new();
        for cell in &cells {
            let source = Splice::apply_all(&cell.source, &find(&cell.source, old, new, self.replace_all)?);
            splices.push(cell.with_source(&source, json));
        }
        Ok(if splices.is_empty() { None } else { Some(Splice::apply_all(json, &splices)) })
    }
}

/// An exact match if there is one; else the narrow looser ones.
fn find(content: &str, old: &str, new: &str, replace_all: bool) -> Result<Vec<Splice>> {
    let unnumbered = fuzzy_match::without_line_numbers(old, new);
    let attempts =
        || [(old, new)].into_iter().chain(unnumbered.iter().map(|(old, new)| (old.as_str(), new.as_str())));
    // Numbered lines are whole lines, so without their numbers they still start one.
    let may_start = |attempt: usize, at: usize| attempt == 0 || at == 0 || content[..at].ends_with('\n');
    for (attempt, (old, new)) in attempts().enumerate() {
        let mut starts: Vec<_> = content.match_indices(old).map(|(at, _)| at).collect();
        // `match_indices` passes over a second match that overlaps the first.
        if let ([only], false) = (&starts[..], replace_all) {
            starts.extend(content.rfind(old).filter(|last| last != only));
        }
        starts.retain(|&at| may_start(attempt, at));
        if starts.len() > 1 && !replace_all {
            bail!(
                "oldText occurs {} times, at {}. Add surrounding lines to make it unique, or set replaceAll.",
                starts.len(),
                line_numbers(content, starts.into_iter())
            );
        }
        if !starts.is_empty() {
            return Ok(starts
                .into_iter()
                .map(|at| Splice { range: at..at + old.len(), text: new.to_owned() })
                .collect());
        }
    }
    for (attempt, (old, new)) in attempts().enumerate() {
        let mut matches = fuzzy_match::matches(content, old, new);
        matches.retain(|splice| may_start(attempt, splice.range.start));
        match &matches[..] {
            [] => {}
            [only] => return Ok(vec![only.clone()]),
            several => bail!(
                "oldText matches only loosely, and more than once: at {}. Copy the text exactly, with surrounding lines.",
                line_numbers(content, several.iter().map(|splice| splice.range.start))
            ),
        }
    }
    match fuzzy_match::nearest_lines(&keys::withhold(content), old) {
        Some(lines) => {
            bail!("oldText was not found. Copy it exactly from the file. The nearest lines are:\n{lines}")
        }
        None => {
            bail!("oldText was not found, nor anything like it. Read the file, and copy the text exactly.")
        }
    }
}

fn line_numbers(content: &str, offsets: impl Iterator<Item = usize>) -> String {
    let lines: Vec<_> =
        offsets.take(10).map(|at| (content[..at].matches('\n').count() + 1).to_string()).collect();
    format!("line{} {}", if lines.len() > 1 { "s" } else { "" }, lines.join(", "))
}
