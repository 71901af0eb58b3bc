//! The errors that other language servers report, as a plugin forwards them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tokio::sync::watch;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// From 1.
    pub line: usize,
    pub message: String,
}

/// Keyed by real path. Shared by every project of one editor.
#[derive(Clone, Default)]
pub struct Problems(watch::Sender<HashMap<PathBuf, Vec<Problem>>>);

impl Problems {
    pub fn report(&self, path: PathBuf, problems: Vec<Problem>) {
        self.0.send_modify(|all| drop(all.insert(path, problems)));
    }

    /// `None` if nothing has ever been reported for this file.
    pub fn get(&self, path: &Path) -> Option<Vec<Problem>> {
        self.0.borrow().get(path).cloned()
    }

    pub async fn next_report(&self) {
        let _ = self.0.subscribe().changed().await;
    }
}
