//! A command's change to a file, which may be one that no diff of text can tell.

use std::sync::Arc;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};

use super::{FileChange, Reverted};
use crate::text::{self, endings};
use crate::workspace::{Image, RelPath, Rewrite, Standing, Traits, Workspace};

/// A side is `None` where there is no file. It is taken back whole, or not at all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Raw {
    /// In Base64.
    before: Option<Arc<str>>,
    /// A SHA-256.
    after: Option<String>,
}

impl From<Rewrite> for FileChange {
    fn from(Rewrite { path, before, after }: Rewrite) -> Self {
        let mode = before.as_ref().or(after.as_ref()).and_then(|image| image.mode);
        let change = Self { path, traits: Traits { bom: false, mode }, ..Self::default() };
        let (old, new) = (before.as_ref().map(as_text), after.as_ref().map(as_text));
        let traits: Option<Vec<_>> =
            old.iter().chain(&new).map(|side| side.map(|(_, traits)| traits)).collect();
        let text = |side: Option<Option<(&str, Traits)>>| side.flatten().map(|(text, _)| Arc::from(text));
        // Hunks compare lines without their endings, and would not see a change of only those.
        let keeps_endings = old.flatten().zip(new.flatten()).is_none_or(|((old, _), (new, _))| {
            old.contains('\r') == new.contains('\r') && !endings::same_lines(old, new)
        });
        match traits.as_deref().filter(|_| keeps_endings) {
            Some([traits, others @ ..]) if others.iter().all(|other| other == traits) => {
                Self { before: text(old), after: text(new), traits: *traits, ..change }
            }
            _ => {
                let before = before.map(|image| BASE64.encode(image.bytes).into());
                Self {
                    raw: Some(Raw { before, after: after.map(|image| text::sha256_hex(&image.bytes)) }),
                    ..change
                }
            }
        }
    }
}

fn as_text(image: &Image) -> Option<(&str, Traits)> {
    let content = std::str::from_utf8(&image.bytes).ok().filter(|content| !content.contains('\0'))?;
    Some((text::without_bom(content), Traits { bom: content.starts_with(text::BOM), mode: image.mode }))
}

impl Raw {
    /// A file that has changed since is left as it is.
    pub fn revert(&self, workspace: &Workspace, path: &RelPath, traits: Traits) -> Result<Reverted> {
        let now = workspace.disk.exists(path).then(|| workspace.disk.bytes(path, 0).unwrap_or_default());
        let before = self.before.as_ref().map(|before| BASE64.decode(before.as_bytes())).transpose()?;
        let standing =
            workspace.buffers.get_with_standing(&workspace.absolute(path)).map(|(_, standing)| standing);
        if now.as_deref().map(text::sha256_hex) != self.after
            || matches!(standing, Some(Standing::Unsaved | Standing::Diverged))
        {
            return Ok(if now == before { Reverted::Already } else { Reverted::InConflict });
        }
        match before {
            Some(bytes) => workspace.disk.restore(path, &bytes, traits)?,
            None => workspace.disk.delete(path)?,
        }
        Ok(Reverted::Wholly)
    }
}
