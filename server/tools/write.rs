use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Plan, ReadVersion, Tool, ToolContext};
use crate::text::{self, endings, keys};
use crate::workspace::{MAX_FILE_BYTES, RelPath};

const MAX_QUOTED_LINES: usize = 2;
const MAX_QUOTED_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Create a file, and its folders, or replace all of one.";

    fn plan(&self, context: &ToolContext) -> Result<Plan> {
        let file = context.file_to_change(&self.path)?;
        let path = &file.path;
        let content = self.content.as_str();
        check_content(content)?;
        ensure!(
            !context.staged.is_folder(path) && !self.path.ends_with('/'),
            "{path} is a folder. Name a file in it."
        );
        context.check_parents(path)?;
        check_withheld(file.text.as_deref().unwrap_or_default(), content)?;
        let mut versions = Vec::new();
        let mut remark = String::new();
        // A file that is staged for removal is still there to be overwritten.
        let (text, verb) = match file.text.as_deref().or(file.current.text.as_deref()) {
            None => (content.to_owned(), "created"),
            Some(old) => {
                ensure!(
                    !context.read_versions.is_outdated(path, old),
                    "{path} has changed since you read it, and writing all of it would lose that. Read it again first."
                );
                if let Some(line) = placeholder(old, content) {
                    bail!(
                        "Refused: \"{}\" stands in for code that this would delete. Use edit for a part of a file, or send all of it.",
                        line.trim()
                    );
                }
                if context.is_unreviewed && file.text.is_some() && !context.read_versions.knows(path) {
                    remark = check_unseen_lines(path, old, content)?;
                }
                versions.push(ReadVersion::of(path, old));
                (endings::restore(old, &endings::to_lf(text::without_bom(content))), "rewrote")
            }
        };
        if file.text.as_deref() == Some(&text) {
            return Ok(Plan::Read {
                answer: format!("{path} already has this content. Nothing changed."),
                versions,
            });
        }
        versions.push(ReadVersion::of(path, &text));
        let message = format!("{verb} {path}.{remark}");
        Ok(Plan::Stage { changes: file.rewrite(text), message, versions })
    }
}

pub fn check_content(content: &str) -> Result<()> {
    ensure!(
        content.len() as u64 <= MAX_FILE_BYTES,
        "The file would be over the {} MiB limit. Generate it with a command.",
        MAX_FILE_BYTES >> 20
    );
    ensure!(
        !content.contains('\0'),
        "The text holds a NUL byte, which would make it a binary file. Write it as an escape."
    );
    Ok(())
}

/// For a write over a file that neither the model nor the user will have seen. The loss of a line or
/// two is only reported, which saves a step.
fn check_unseen_lines(path: &RelPath, old: &str, new: &str) -> Result<String> {
    let kept: HashSet<_> = new.lines().map(str::trim).chain([""]).collect();
    let old = keys::withhold(old);
    let lost: Vec<_> = old.lines().filter(|line| !kept.contains(line.trim())).collect();
    let quoted = lost.join("\n");
    ensure!(
        lost.len() <= MAX_QUOTED_LINES && quoted.len() <= MAX_QUOTED_BYTES,
        "{path} already exists, with {} that you have not read. Read it first, or choose another path.",
        text::count(old.lines().count(), "line")
    );
    Ok(if lost.is_empty() {
        quoted
    } else {
        format!(" You had not read it, and this is gone from it:\n{quoted}")
    })
}

/// What the model saw in a key's place must not be written over the key.
pub fn check_withheld(old: &str, sent: &str) -> Result<()> {
    ensure!(
        !sent.contains(keys::WITHHELD) || !keys::has_key(old),
        "{} is not in the file: it stands for a key that you cannot see. Use edit on the text around it.",
        keys::WITHHELD
    );
    Ok(())
}

/// A new comment such as "... rest unchanged" in a file that has shrunk sharply.
fn placeholder<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    static ELISION: LazyLock<Regex> = LazyLock::new(|| {
        let comment = r"^\s*(//|#|/\*|\{/\*|\*|<!--|--|;|\.\.\.|…)";
        let phrase =
            r"\.\.\.|…|rest of|remain(s|ing|der)|unchanged|as before|existing (code|impl)|omitted|same as";
        Regex::new(&format!("(?i){comment}.*({phrase})|^\\s*(\\.\\.\\.|…)\\s*\\w"))
            .expect("the pattern is valid")
    });
    let (before, after) = (old.lines().count(), new.lines().count());
    let shrinks = before >= after + 10 && after * 4 < before * 3;
    new.lines().find(|line| shrinks && ELISION.is_match(line) && !old.contains(line.trim()))
}
