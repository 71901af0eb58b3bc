//! Changes as patches that `git apply` takes.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::raw::Raw;
use super::{FileProposal, Place};
use crate::text::{self, diff};
use crate::workspace::{RelPath, Traits, Workspace};

/// One file before and after. A side is `None` where there is no file; both are for a rename
/// that leaves the text alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileChange {
    pub path: RelPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<RelPath>,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
    pub traits: Traits,
    /// In place of both sides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<Raw>,
}

impl FileChange {
    /// What accepting the pending hunks that `wanted` picks would do.
    pub fn preview(
        path: &RelPath,
        file: &FileProposal,
        workspace: &Workspace,
        wanted: impl Fn(u64) -> bool,
    ) -> Self {
        let current = workspace.current(path).unwrap_or_default();
        let traits = if current.text.is_some() { current.traits } else { file.traits };
        let after = file.text_over(current.text.as_ref(), &wanted);
        let mut change =
            Self { path: path.clone(), to: None, before: current.text.clone(), after, traits, raw: None };
        if let Some(removal) = file.removal.as_ref().filter(|removal| wanted(removal.id))
            && let Some(Place::Pending(..)) = file.removal_place(path, &current, workspace)
        {
            change.to = removal.to.clone();
            change.after.take_if(|_| removal.to.is_none());
        }
        change
    }

    /// Each path gets `folder` before it: see [`Workspace::folder_in_repository`].
    pub fn patch(&self, folder: &str) -> String {
        let quoted = |side: &str, path: &RelPath| quoted(&format!("{side}{folder}{path}"));
        if self.raw.is_some() {
            return format!(
                "# {}: changed as a binary file, or in its mode or its line endings\n",
                quoted("", &self.path)
            );
        }
        if self.before == self.after && self.to.is_none() {
            return String::new();
        }
        let target = self.to.as_ref().unwrap_or(&self.path);
        let (mut old_name, mut new_name) = (quoted("a/", &self.path), quoted("b/", target));
        let mut patch = format!("diff --git {old_name} {new_name}\n");
        let mode = if self.traits.is_executable() { "100755" } else { "100644" };
        if self.to.is_some() {
            let _ =
                writeln!(patch, "rename from {}\nrename to {}", quoted("", &self.path), quoted("", target));
        } else if self.before.is_none() {
            let _ = writeln!(patch, "new file mode {mode}");
            old_name = "/dev/null".into();
        } else if self.after.is_none() {
            let _ = writeln!(patch, "deleted file mode {mode}");
            new_name = "/dev/null".into();
        }
        let bom = if self.traits.bom { text::BOM } else { "" };
        let side =
            |text: &Option<Arc<str>>| text.as_ref().map_or_else(String::new, |text| format!("{bom}{text}"));
        let sections = diff::unified(&side(&self.before), &side(&self.after));
        if !sections.is_empty() {
            let _ = write!(patch, "--- {old_name}\n+++ {new_name}\n{sections}");
        }
        patch
    }
}

/// Git's C-style quoting, where a name needs it.
fn quoted(name: &str) -> String {
    if !name.contains(|c: char| c.is_ascii_control() || matches!(c, '"' | '\\' | ' ')) {
        return name.to_owned();
    }
    let escaped = name.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
