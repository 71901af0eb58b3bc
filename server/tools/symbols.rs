use std::time::Duration;

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, Tool, ToolContext};
use crate::map::{self, Definition};
use crate::text;

const INDEX_WAIT: Duration = Duration::from_secs(20);
const MAX_USES: usize = 60;
const MAX_USES_PER_FILE: usize = 6;

#[derive(Deserialize, JsonSchema)]
pub struct Symbols {
    #[serde(default)]
    path: String,
    #[serde(default)]
    name: String,
}

impl Tool for Symbols {
    const NAME: &str = "symbols";
    const DESCRIPTION: &str =
        "With path: a file's definitions and their lines. With name: where that symbol is defined and used.";
    const ONLY_READS: bool = true;

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let path = &self.path;
        // `Type::method()` is looked up as `method`.
        let name = self.name.rsplit(|c| !is_in_name(c)).find(|part| !part.is_empty());
        let lines = match name {
            Some(name) => locate(name, path, context)?,
            None if path.is_empty() => bail!("Give a \"path\" for an outline, or a \"name\" to look up."),
            None => outline(path, context)?,
        };
        Ok(Plan::Answer(text::clip(&lines.join("\n"), context.result_bytes).into_owned()))
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn row(definition: &Definition) -> String {
    format!("{}-{}: {}", definition.line, definition.last_line, definition.signature)
}

fn outline(given: &str, context: &ToolContext) -> Result<Vec<String>> {
    let path = context.workspace().resolve(given)?;
    let content = context.visible_text(&path)?;
    let definitions = map::outline(&path, &content).filter(|definitions| !definitions.is_empty());
    Ok(definitions
        .with_context(|| format!("No definitions can be listed for {path}. Read it instead."))?
        .iter()
        .map(row)
        .collect())
}

fn locate(name: &str, under: &str, context: &ToolContext) -> Result<Vec<String>> {
    let folder = context.workspace().resolve(under)?;
    context.index.refresh().wait(INDEX_WAIT);
    let files = context.index.files_mentioning(name, &context.overlay());
    let (mut defined, mut used) = (Vec::new(), Vec::new());
    for path in files.iter().filter(|path| path.below(&folder).is_some()) {
        if used.len() >= MAX_USES {
            used.push("[There are more. Narrow the search with a path.]".into());
            break;
        }
        let Some(content) = context.visible_text(path).ok().filter(|content| content.contains(name)) else {
            continue;
        };
        let outline = map::outline(path, &content).unwrap_or_default();
        let definitions: Vec<_> = outline.iter().filter(|definition| definition.name == name).collect();
        for definition in &definitions {
            let encloses =
                |outer: &&Definition| outer.line < definition.line && definition.last_line <= outer.last_line;
            let owner = outline.iter().filter(encloses).max_by_key(|outer| outer.line);
            let owner = owner.map(|owner| format!(" (in {})", owner.name)).unwrap_or_default();
            defined.push(format!("{path}:{}{owner}", row(definition)));
        }
        let is_use = |(number, line): &(u32, &str)| {
            line.split(|c| !is_in_name(c)).any(|word| word == name)
                && definitions.iter().all(|definition| definition.line != *number)
        };
        let mut uses = (1..).zip(content.lines()).filter(is_use);
        used.extend(
            uses.by_ref()
                .take(MAX_USES_PER_FILE)
                .map(|(number, line)| format!("{path}:{number}: {}", text::clip(line.trim(), 160))),
        );
        used.extend(Some(uses.count()).filter(|&more| more > 0).map(|more| format!("{path}: {more} more")));
    }
    let mut lines = Vec::new();
    for (heading, rows) in [("Defined:", defined), ("Used, or named alike:", used)]
        .into_iter()
        .filter(|(_, rows)| !rows.is_empty())
    {
        lines.extend([heading.to_owned()].into_iter().chain(rows));
    }
    if lines.is_empty() {
        lines.push(format!(
            "Nothing is named {name}. Names are matched whole and by case: search for a part of it."
        ));
    }
    if !context.index.is_complete() {
        lines.push("[The index is still being built, so this may be incomplete.]".into());
    }
    Ok(lines)
}
