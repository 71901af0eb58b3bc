//! What the index knows of one file.

use serde::{Deserialize, Serialize};

use super::language::Language;
use super::role::Role;
use super::tags::{self, Definition};
use super::words::{self, Bag};
use crate::text::{self, keys};
use crate::workspace::{FileStamp, RelPath};

/// How much of a file is read for its words.
const SOURCE_BYTES: usize = 1 << 20;
const OTHER_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub path: RelPath,
    /// `None` until the file has been read.
    pub stamp: Option<FileStamp>,
    pub role: Role,
    pub folder_words: Bag,
    pub name_words: Bag,
    pub words: Bag,
    /// The words of the names that it defines.
    pub symbol_words: Bag,
    pub definitions: Vec<Definition>,
    /// Name ids, in order.
    pub references: Box<[u32]>,
}

impl Entry {
    pub fn unread(path: RelPath) -> Self {
        let (folders, name) = folders_and_name(path.as_str());
        Self {
            stamp: None,
            role: Role::of(&path),
            folder_words: Bag::of([folders]),
            name_words: Bag::of([name]),
            words: Bag::default(),
            symbol_words: Bag::default(),
            definitions: Vec::new(),
            references: Box::default(),
            path,
        }
    }

    /// Only a project's own source is parsed. Tests are often most of its bytes, and their words
    /// are enough to find them.
    pub fn read(path: RelPath, content: &str) -> Self {
        let content = &*keys::withhold(content);
        let mut entry = Self::unread(path);
        entry.role = entry.role.refine(content);
        entry.words =
            Bag::of([text::head(content, if entry.role <= Role::Test { SOURCE_BYTES } else { OTHER_BYTES })]);
        let Some(language) = Language::of(&entry.path).filter(|_| entry.role <= Role::Example) else {
            return entry;
        };
        match tags::extract(language, content) {
            None => log::info!(
                "map: {} is too large or too slow to parse, and is ranked by its words",
                entry.path
            ),
            Some(tags) => {
                entry.symbol_words =
                    Bag::of(tags.definitions.iter().map(|definition| definition.name.as_str()));
                (entry.definitions, entry.references) = (tags.definitions, tags.references.into());
            }
        }
        entry
    }

    pub fn may_mention(&self, name: &str) -> bool {
        self.words.contains(words::term(&[name]))
    }
}

/// A path's folders, and its name without the extension. `a/b/mod.rs` is named `b`.
fn folders_and_name(path: &str) -> (&str, &str) {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    match name.rsplit_once('.').map_or(name, |(stem, _)| stem) {
        "mod" | "index" | "__init__" | "lib" | "main" if !folders.is_empty() => {
            (folders, folders.trim_end_matches("/src").rsplit('/').next().unwrap_or(folders))
        }
        stem => (folders, stem),
    }
}
