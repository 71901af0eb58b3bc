//! Changes as patches that `git apply` takes.

use std::sync::Arc;

use anyhow::Result;

use super::{FileEdit, HunkPhase, Place, StagedSnapshot};
use crate::blobs::BlobStore;
use crate::protocol::{FilePreview, HunkId};
use crate::text::{self, diff};
use crate::workspace::{FileAttributes, RelPath};

/// One file before and after. A side is `None` where there is no file. Both are for a rename that
/// leaves the text alone.
#[derive(Default)]
pub struct Patch {
    path: RelPath,
    to: Option<RelPath>,
    before: Option<Arc<str>>,
    after: Option<Arc<str>>,
    attributes: FileAttributes,
    /// No diff of lines can tell the change.
    is_opaque: bool,
    version: Option<i32>,
}

impl Patch {
    pub fn of_edit(edit: &FileEdit, blobs: &BlobStore) -> Result<Self> {
        let mut patch = Self { path: edit.path().clone(), ..Self::default() };
        match edit {
            FileEdit::Text { before, after, attributes, .. } => {
                patch.before = Some(blobs.text(before)?);
                patch.after = Some(blobs.text(after)?);
                patch.attributes = *attributes;
            }
            FileEdit::Create { text, attributes, .. } => {
                patch.after = Some(blobs.text(text)?);
                patch.attributes = *attributes;
            }
            FileEdit::Delete { text, attributes, .. } => {
                patch.before = Some(blobs.text(text)?);
                patch.attributes = *attributes;
            }
            FileEdit::Rename { to, .. } => patch.to = Some(to.clone()),
            FileEdit::Blob { .. } => patch.is_opaque = true,
        }
        Ok(patch)
    }

    /// What accepting the offered hunks of `path` that `wanted` picks would do. `None` if nothing.
    pub fn of_proposal(
        path: &RelPath,
        staged: &StagedSnapshot,
        wanted: impl Fn(HunkId) -> bool,
    ) -> Option<Self> {
        let is_picked = |id, phase| phase != HunkPhase::Staged && wanted(id);
        if !staged.proposal.file(path)?.phases().any(|(id, phase)| is_picked(id, phase)) {
            return None;
        }
        let file = staged.base.file_or_blank(path);
        let pending = staged.pending(path, &file).ok()?;
        let mut patch = Self {
            path: path.clone(),
            before: file.text.clone(),
            after: pending.text_over(file.text.as_ref(), |hunk| is_picked(hunk.id, hunk.phase)),
            attributes: if file.text.is_some() { file.attributes } else { pending.attributes },
            version: file.buffer.as_ref().map(|open| open.now.version),
            ..Self::default()
        };
        if let Some(removal) = &pending.removal
            && is_picked(removal.id, removal.phase)
            && let Some(Place::Pending(..)) = pending.removal_place(path, &file, &staged.base)
        {
            match &removal.to {
                Some(to) => patch.to = Some(to.clone()),
                None => patch.after = None,
            }
        }
        if patch.is_empty() { None } else { Some(patch) }
    }

    pub fn into_preview(self, folder: &str) -> FilePreview {
        let patch = self.render(folder);
        FilePreview {
            path: self.path,
            to: self.to,
            before: self.before,
            after: self.after,
            version: self.version,
            patch,
        }
    }

    fn is_empty(&self) -> bool {
        self.before == self.after && self.to.is_none()
    }

    /// Each path gets `folder` before it, which is the project's place in its repository.
    pub fn render(&self, folder: &str) -> String {
        let name = |side: &str, path: &RelPath| quoted(&format!("{side}{folder}{path}"));
        if self.is_opaque {
            return format!(
                "# {}: changed as a binary file, or in its mode or its line endings\n",
                name("", &self.path)
            );
        }
        if self.is_empty() {
            return String::new();
        }
        let target = self.to.as_ref().unwrap_or(&self.path);
        let mut old_name = name("a/", &self.path);
        let mut new_name = name("b/", target);
        let mut patch = format!("diff --git {old_name} {new_name}\n");
        let mode = if self.attributes.is_executable() { "100755" } else { "100644" };
        if self.to.is_some() {
            patch += &format!("rename from {}\nrename to {}\n", name("", &self.path), name("", target));
        } else if self.before.is_none() {
            patch += &format!("new file mode {mode}\n");
            old_name = "/dev/null".into();
        } else if self.after.is_none() {
            patch += &format!("deleted file mode {mode}\n");
            new_name = "/dev/null".into();
        }
        let on_disk = |side: &Option<Arc<str>>| match side {
            Some(text) if self.attributes.bom => format!("{}{text}", text::BOM),
            Some(text) => text.to_string(),
            None => String::new(),
        };
        let sections = diff::unified(&on_disk(&self.before), &on_disk(&self.after));
        if !sections.is_empty() {
            patch += &format!("--- {old_name}\n+++ {new_name}\n{sections}");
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
