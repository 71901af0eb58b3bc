//! Paths that are known to lie inside the project.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

/// Relative to the root, with `/` between names and no link or `..` left in it, so that one
/// file has one spelling. The root itself is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct RelPath(String);

impl RelPath {
    /// `None` if `real`, a path with its links resolved, is outside `root` or is not Unicode.
    pub fn within(root: &Path, real: &Path) -> Option<Self> {
        let names: Option<Vec<_>> = real.strip_prefix(root).ok()?.iter().map(|n| n.to_str()).collect();
        Some(Self(names?.join("/")))
    }

    pub fn list<'a>(paths: impl IntoIterator<Item = &'a Self>) -> String {
        text::list(paths.into_iter().map(Self::as_str))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(if self.0.is_empty() { "." } else { &self.0 })
    }

    /// `names` must be the names of real entries, with `/` between them.
    pub fn join(&self, names: &str) -> Self {
        let slash = if self.0.is_empty() || names.is_empty() { "" } else { "/" };
        Self([&self.0, slash, names].concat())
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The folder that holds it, which may be the root.
    pub fn parent(&self) -> Self {
        self.parents().next_back().unwrap_or_default()
    }

    /// The folders that hold it, from the top down, without the root.
    pub fn parents(&self) -> impl DoubleEndedIterator<Item = Self> {
        self.0.match_indices('/').map(|(end, _)| Self(self.0[..end].to_owned()))
    }

    /// The same place, as a path from `folder`.
    pub fn relative_to(&self, folder: &Self) -> Option<Self> {
        self.below(folder).map(|rest| Self(rest.to_owned()))
    }

    /// What follows `folder`, if this path is `folder` or lies below it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        match self.0.strip_prefix(&folder.0)? {
            rest if rest.is_empty() || folder.0.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().display().fmt(f)
    }
}

/// A name that is not there stands for the only one that looks the same: with composed accents, plain spaces and straight quotes.
pub fn as_spelled_on_disk(path: &Path) -> PathBuf {
    let may_differ =
        |name: &OsStr| name.as_encoded_bytes().iter().any(|byte| !byte.is_ascii() || b" '".contains(byte));
    let look = |name: &OsStr| {
        text::composed(&name.to_string_lossy()).replace(char::is_whitespace, " ").replace(['‘', '’'], "'")
    };
    if !may_differ(path.as_os_str()) || path.symlink_metadata().is_ok() {
        return path.to_owned();
    }
    let mut spelled = PathBuf::new();
    for name in path {
        let mut name = name.to_owned();
        if may_differ(&name) && spelled.join(&name).symlink_metadata().is_err() {
            let others =
                fs::read_dir(&spelled).into_iter().flatten().flatten().map(|entry| entry.file_name());
            if let [only] = &others.filter(|other| look(other) == look(&name)).collect::<Vec<_>>()[..] {
                name = only.clone();
            }
        }
        spelled.push(name);
    }
    spelled
}
