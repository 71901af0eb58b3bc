//! The project as tools see it: staged edits, over the editor's buffers, over the disk.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use globset::GlobBuilder;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::map::{Index, Overlay};
use crate::prompts::skills::Skills;
use crate::review::{Proposal, Staged};
use crate::sync::Lock;
use crate::text::endings;
use crate::workspace::{RelPath, Standing, Workspace, real_path};

/// The versions of each file that the model has read or written.
#[derive(Default)]
pub struct Seen {
    versions: Lock<HashMap<RelPath, HashSet<u64>>>,
    unlogged: Lock<Vec<(RelPath, u64)>>,
}

impl Seen {
    pub fn restored(logged: &[(RelPath, u64)]) -> Self {
        let seen = Self::default();
        logged.iter().for_each(|(path, version)| {
            _ = seen.versions.lock().entry(path.clone()).or_default().insert(*version)
        });
        seen
    }

    pub fn insert(&self, path: &RelPath, text: &str) {
        let version = endings::fingerprint(text);
        if self.versions.lock().entry(path.clone()).or_default().insert(version) {
            self.unlogged.lock().push((path.clone(), version));
        }
    }

    pub fn take_unlogged(&self) -> Vec<(RelPath, u64)> {
        std::mem::take(&mut self.unlogged.lock())
    }

    /// Whether the model knows this file, but only as it used to be.
    pub fn is_outdated(&self, path: &RelPath, text: &str) -> bool {
        self.versions.lock().get(path).is_some_and(|versions| !versions.contains(&endings::fingerprint(text)))
    }
}

#[derive(Clone)]
pub struct ToolContext {
    pub workspace: Arc<Workspace>,
    pub proposal: Proposal,
    pub index: Arc<Index>,
    pub skills: Arc<Skills>,
    pub seen: Arc<Seen>,
    /// How much a result should hold, given the model's window.
    pub result_bytes: usize,
    /// A slow tool stops early once this is cancelled.
    pub cancel: CancellationToken,
}

impl ToolContext {
    pub fn file(&self, path: &RelPath) -> Result<Staged> {
        let file = self.proposal.staged(path, &self.workspace)?;
        // The model may create such a file. It may not see one, even by renaming it first.
        let is_secret =
            file.current.text.as_deref().is_some_and(|text| self.workspace.is_secret(&file.origin, text));
        ensure!(
            !is_secret,
            "{path} holds secrets, so it cannot be read or changed. Ask the user for what you need."
        );
        Ok(file)
    }

    pub fn file_to_change(&self, given: &str) -> Result<Staged> {
        let file = self.file(&self.workspace.resolve_for_change(given)?)?;
        ensure!(
            file.current.standing() != Standing::Diverged,
            "{given} is in conflict: it changed on disk while it had unsaved changes in the editor. Ask the user to save or reload it."
        );
        Ok(file)
    }

    /// A context for the skill folder that holds a path outside the project. It is only for reading.
    pub fn of_skill(&self, given: &str) -> Option<(Self, RelPath)> {
        let real = real_path(&self.workspace.root().join(given));
        let workspace = Workspace::open(&self.skills.folder_of(&real)?, &Config::default()).ok()?;
        let path = workspace.relative(&real)?;
        Some((
            Self {
                workspace: Arc::new(workspace),
                proposal: Proposal::default(),
                seen: Arc::default(),
                ..self.clone()
            },
            path,
        ))
    }

    /// Every text that is not the disk's, for the index.
    pub fn overlay(&self) -> Overlay {
        let paths = self.proposal.files().keys().chain(self.proposal.new_paths());
        let staged = paths.filter_map(|path| Some((path.clone(), self.file(path).ok()?.text)));
        self.workspace.unsaved().chain(staged).collect::<BTreeMap<_, _>>().into_iter().collect()
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.proposal.new_paths().any(|new| new == path)
            || (!self.proposal.is_removed(path) && self.workspace.exists(path))
    }

    /// Fails if a file stands where `path` needs a folder.
    pub fn check_parents(&self, path: &RelPath) -> Result<()> {
        let parents = path
            .as_str()
            .match_indices('/')
            .filter_map(|(end, _)| self.workspace.resolve(&path.as_str()[..end]).ok());
        let mut files = parents.filter(|parent| {
            (self.exists(parent) || self.workspace.disk.exists(parent))
                && !self.workspace.disk.is_folder(parent)
        });
        files.next().map_or(Ok(()), |file| {
            Err(anyhow!("{file} is a file, so nothing can be put under it. Choose another path."))
        })
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.workspace.disk.is_folder(path)
            || self.proposal.new_paths().any(|new| new != path && new.below(path).is_some())
    }

    pub fn files(&self, folder: &RelPath) -> Vec<RelPath> {
        let mut files = self.workspace.files(folder);
        files.retain(|path| !self.proposal.is_removed(path));
        files.extend(self.proposal.new_paths().filter(|new| new.below(folder).is_some()).cloned());
        files.sort();
        files.dedup();
        files
    }

    /// The files under `given` that match `pattern`. A pattern with no `/` matches at any depth.
    pub fn matching(&self, given: &str, pattern: &str) -> Result<Vec<RelPath>> {
        let folder = self.workspace.resolve(given)?;
        if !self.exists(&folder) && !self.is_folder(&folder) {
            return Err(self.missing(&folder));
        }
        if pattern.is_empty() {
            return Ok(self.files(&folder));
        }
        // The names before the first wildcard are a path, and are fenced like one.
        let wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
        let (fixed, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let joined = self.workspace.absolute(&folder).join(fixed);
        let start = self.workspace.resolve(&joined.to_string_lossy())?;
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let glob = GlobBuilder::new(&format!("{anywhere}{rest}")).literal_separator(true).build();
        let glob = glob.context("The glob is not valid. Use a form such as src/**/*.rs")?.compile_matcher();
        let mut files = self.files(&start);
        files.retain(|path| {
            path.below(&start)
                .is_some_and(|rest| glob.is_match(if rest.is_empty() { path.as_str() } else { rest }))
        });
        Ok(files)
    }

    pub fn missing(&self, path: &RelPath) -> anyhow::Error {
        let name = path.as_path().file_name().unwrap_or_default();
        let files = self.files(&RelPath::default());
        let namesakes = files
            .iter()
            .filter(|file| file.as_path().file_name().is_some_and(|other| other.eq_ignore_ascii_case(name)));
        match &namesakes.take(3).map(RelPath::as_str).collect::<Vec<_>>()[..] {
            [] => anyhow!("{path} does not exist. Search for it, or list its folder."),
            namesakes => anyhow!("{path} does not exist. Did you mean {}?", namesakes.join(" or ")),
        }
    }
}
