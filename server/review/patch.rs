//! Changes as patches that `git apply` takes.

use std::sync::Arc;

use anyhow::Result;

use super::{BlobSide, FileEdit, HunkPhase, Place, StagedSnapshot, WholeChange, binary_patch};
use crate::blobs::BlobStore;
use crate::protocol::{FilePreview, HunkId};
use crate::text::diff;
use crate::workspace::{FileAttributes, FileBytes, RelPath};

/// One file before and after. A side is `None` where there is no file. Both are for a rename that
/// leaves the text alone.
#[derive(Default)]
pub struct Patch {
    path: RelPath,
    to: Option<RelPath>,
    before: Option<Arc<str>>,
    after: Option<Arc<str>>,
    attributes: FileAttributes,
    new_mode: Option<u32>,
    /// The file before and after, in place of the texts, where it is replaced as a whole.
    contents: Option<[Option<FileBytes>; 2]>,
    /// The change is only named, since a list of changes is no place for its data.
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
            FileEdit::Mode { before, after, .. } if before & 0o100 != after & 0o100 => {
                patch.attributes.mode = Some(*before);
                patch.new_mode = Some(*after);
            }
            FileEdit::Mode { .. }
            | FileEdit::Blob { .. }
            | FileEdit::Folder { .. }
            | FileEdit::Xattrs { .. } => {
                patch.is_opaque = true;
            }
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
        if let Some(whole) = &pending.whole
            && is_picked(whole.id, whole.phase)
            && let Place::Pending(..) = whole.change.place(path, &staged.base)
        {
            patch.add_whole_change(&whole.change, &staged.blobs).ok()?;
        }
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

    fn add_whole_change(&mut self, change: &WholeChange, blobs: &BlobStore) -> Result<()> {
        match change {
            WholeChange::Mode { before, after } => {
                self.attributes.mode = Some(*before);
                self.new_mode = Some(*after);
            }
            WholeChange::Content { before, after } => {
                let load = |side: &Option<BlobSide>| side.as_ref().map(|side| side.load(blobs)).transpose();
                self.contents = Some([load(before)?, load(after)?]);
                self.before = None;
                self.after = None;
            }
        }
        Ok(())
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
        self.before == self.after && self.to.is_none() && self.new_mode.is_none() && self.contents.is_none()
    }

    /// Each path gets `folder` before it, which is the project's place in its repository.
    pub fn render(&self, folder: &str) -> String {
        if self.is_opaque {
            let name = quoted(&format!("{folder}{}", self.path));
            return format!("# {name}: changed as a binary file, or in its mode or its line endings\n");
        }
        let names = Names { folder, path: &self.path, to: self.to.as_ref() };
        if let Some([before, after]) = &self.contents {
            return match (before, after) {
                // Git takes a change of kind only as a deletion and a creation.
                (Some(old), Some(new)) if old.is_link != new.is_link => {
                    let deleted = Names { to: None, ..names };
                    let created = Names { path: names.to.unwrap_or(names.path), ..deleted };
                    render(deleted, Some(old), None) + &render(created, None, Some(new))
                }
                _ => render(names, before.as_ref(), after.as_ref()),
            };
        }
        let new_attributes =
            FileAttributes { mode: self.new_mode.or(self.attributes.mode), ..self.attributes };
        let side = |text: &Option<Arc<str>>, attributes| match text {
            Some(text) => Some(FileBytes::of_text(text, attributes)),
            // Its data stays as it is.
            None if self.before == self.after => Some(FileBytes::of_text("", attributes)),
            None => None,
        };
        render(
            names,
            side(&self.before, self.attributes).as_ref(),
            side(&self.after, new_attributes).as_ref(),
        )
    }
}

#[derive(Clone, Copy)]
struct Names<'a> {
    folder: &'a str,
    path: &'a RelPath,
    to: Option<&'a RelPath>,
}

fn render(names: Names, before: Option<&FileBytes>, after: Option<&FileBytes>) -> String {
    let Names { folder, path, to } = names;
    let name = |side: &str, path: &RelPath| quoted(&format!("{side}{folder}{path}"));
    let old_name = name("a/", path);
    let new_name = name("b/", to.unwrap_or(path));
    let mut body = match (before.map(git_mode), after.map(git_mode)) {
        (None, Some(mode)) => format!("new file mode {mode}\n"),
        (Some(mode), None) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    if let Some(to) = to {
        body += &format!("rename from {}\nrename to {}\n", name("", path), name("", to));
    }
    let [old_data, new_data] = [before, after].map(|side| side.map(|side| side.bytes.as_slice()));
    match [old_data, new_data].map(|data| str::from_utf8(data.unwrap_or_default())) {
        [Ok(old), Ok(new)] if !old.contains('\0') && !new.contains('\0') => {
            let sections = diff::unified(old, new);
            if !sections.is_empty() {
                let old_name = if before.is_some() { &old_name } else { "/dev/null" };
                let new_name = if after.is_some() { &new_name } else { "/dev/null" };
                body += &format!("--- {old_name}\n+++ {new_name}\n{sections}");
            }
        }
        _ => body += &binary_patch::render(old_data, new_data),
    }
    if body.is_empty() { body } else { format!("diff --git {old_name} {new_name}\n{body}") }
}

fn git_mode(file: &FileBytes) -> &'static str {
    if file.is_link {
        "120000"
    } else if file.is_executable() {
        "100755"
    } else {
        "100644"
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
