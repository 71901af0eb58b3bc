//! The folder of saved conversations.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use super::log;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub title: String,
    pub created: String,
    pub updated: String,
    /// The Go og did not record the project, so these are listed in every one.
    #[serde(skip)]
    pub is_from_go_og: bool,
}

pub fn new_id() -> String {
    format!("{}-{:08x}", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"), fastrand::u32(..))
}

pub fn path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{id}.jsonl"))
}

/// A project's conversations, the one used last first. Files are read only as needed.
pub fn list(folder: &Path, project: &Path) -> impl Iterator<Item = Summary> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut logs: Vec<(SystemTime, String)> = entries
        .filter_map(|entry| {
            let id = entry
                .file_name()
                .to_str()?
                .strip_suffix(".jsonl")
                .filter(|id| !id.ends_with(".changes"))?
                .to_owned();
            Some((entry.metadata().ok()?.modified().ok()?, id))
        })
        .collect();
    logs.sort_by(|a, b| b.cmp(a));
    let (folder, project) = (folder.to_owned(), project.to_string_lossy().into_owned());
    logs.into_iter().filter_map(move |(modified, id)| {
        let header = log::header(&path(&folder, &id))
            .filter(|header| header.project == project || header.version == 0)?;
        Some(Summary {
            id,
            title: header.title,
            created: header.created,
            updated: super::spell(modified),
            is_from_go_og: header.version == 0,
        })
    })
}

/// The id of the conversation that this project had last.
pub fn last(folder: &Path, project: &Path) -> Option<String> {
    Some(list(folder, project).find(|summary| !summary.is_from_go_og)?.id)
}
