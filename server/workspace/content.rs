//! All that a path can hold: text, other bytes or a link, with its mode.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::FileAttributes;
use crate::text::{self, endings};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileBytes {
    /// For a link, its target.
    pub bytes: Vec<u8>,
    /// Unix permission bits. Absent, a new file gets the usual ones.
    pub mode: Option<u32>,
    pub is_link: bool,
}

/// Equal for contents that differ only in what editors change unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentDigest(u64);

impl FileBytes {
    pub fn of_text(text: &str, attributes: FileAttributes) -> Self {
        let bom = if attributes.bom { text::BOM } else { "" };
        Self { bytes: [bom, text].concat().into_bytes(), mode: attributes.mode, is_link: false }
    }

    /// The text without its BOM, if this is a file of text.
    pub fn as_text(&self) -> Option<(&str, FileAttributes)> {
        let content = str::from_utf8(&self.bytes).ok()?;
        if self.is_link || content.contains('\0') {
            return None;
        }
        let attributes = FileAttributes { bom: content.starts_with(text::BOM), mode: self.mode };
        Some((text::without_bom(content), attributes))
    }

    /// Whether the two differ at most in their mode.
    pub fn has_data_of(&self, other: &Self) -> bool {
        self.is_link == other.is_link && self.bytes == other.bytes
    }

    pub fn is_executable(&self) -> bool {
        FileAttributes { bom: false, mode: self.mode }.is_executable()
    }

    pub fn digest(&self) -> ContentDigest {
        let mut hasher = DefaultHasher::new();
        match self.as_text() {
            Some((text, _)) => endings::fingerprint(text).hash(&mut hasher),
            None => self.bytes.hash(&mut hasher),
        }
        (self.is_link, self.is_executable()).hash(&mut hasher);
        ContentDigest(hasher.finish())
    }
}
