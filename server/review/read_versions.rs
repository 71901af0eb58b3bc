//! The versions of each file that the model has read or written.

use std::collections::{HashMap, HashSet};

use crate::text::endings::{self, Fingerprint};
use crate::workspace::RelPath;

#[derive(Clone, Debug, Default)]
pub struct ReadVersions(HashMap<RelPath, HashSet<Fingerprint>>);

impl ReadVersions {
    pub fn insert(&mut self, path: RelPath, version: Fingerprint) {
        self.0.entry(path).or_default().insert(version);
    }

    pub fn contains(&self, path: &RelPath, version: Fingerprint) -> bool {
        self.0.get(path).is_some_and(|versions| versions.contains(&version))
    }

    pub fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.0.keys()
    }

    pub fn knows(&self, path: &RelPath) -> bool {
        self.0.contains_key(path)
    }

    /// Whether the model knows this file, but only as it used to be.
    pub fn is_outdated(&self, path: &RelPath, text: &str) -> bool {
        self.knows(path) && !self.contains(path, endings::fingerprint(text))
    }
}
