//! The project as tools see it: staged edits, over the editor's buffers, over the disk.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::GlobBuilder;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::map::{Index, Overlay};
use crate::prompts::skills::Skills;
use crate::review::{Proposal, ReadVersions, StagedFile, StagedSnapshot};
use crate::workspace::{DiskSync, RelPath, Snapshot, Workspace, real_path};

/// Nothing in it changes while a tool works.
#[derive(Clone)]
pub struct ToolContext {
    pub staged: StagedSnapshot,
    pub read_versions: Arc<ReadVersions>,
    pub index: Arc<Index>,
    pub skills: Arc<Skills>,
    /// How much a result should hold, given the model's window.
    pub result_bytes: usize,
    /// A slow tool stops early once this is cancelled.
    pub cancel: CancellationToken,
}

impl ToolContext {
    /// The project without the staged edits.
    pub fn workspace(&self) -> &Snapshot {
        &self.staged.base
    }

    pub fn file(&self, path: &RelPath) -> Result<StagedFile> {
        let file = self.staged.file(path)?;
        // The model may create such a file. It may not see one, even by renaming it first.
        if let Some(text) = &file.current.text
            && self.workspace().is_secret(&file.origin, text)
        {
            bail!("{path} holds secrets, so it cannot be read or changed. Ask the user for what you need.");
        }
        Ok(file)
    }

    pub fn file_to_change(&self, given: &str) -> Result<StagedFile> {
        let file = self.file(&self.workspace().resolve_for_change(given)?)?;
        ensure!(
            file.current.sync() != DiskSync::Diverged,
            "{given} is in conflict: it changed on disk while it had unsaved changes in the editor. Ask the user to save or reload it."
        );
        Ok(file)
    }

    /// A context for the skill folder that holds a path outside the project. It is only for reading.
    pub fn of_skill(&self, given: &str) -> Option<(Self, RelPath)> {
        let real = real_path(&self.workspace().root().join(given));
        let workspace = Workspace::open(&self.skills.folder_of(&real)?, &Config::default()).ok()?;
        let path = workspace.relative(&real)?;
        let mut context = self.clone();
        context.staged.base = Snapshot::new(Arc::new(workspace), Arc::default());
        context.staged.proposal = Proposal::default();
        Some((context, path))
    }

    /// What the index needs to know beyond the disk.
    pub fn overlay(&self) -> Overlay {
        let mut overlay = Overlay::of(self.workspace());
        let proposal = &self.staged.proposal;
        for path in proposal.files().keys().chain(proposal.new_paths(&RelPath::default())) {
            if let Ok(file) = self.file(path) {
                overlay.texts.insert(path.clone(), file.text);
            }
        }
        overlay
    }

    /// Fails if a file stands where `path` needs a folder.
    pub fn check_parents(&self, path: &RelPath) -> Result<()> {
        let disk = &self.workspace().disk;
        for (end, _) in path.as_str().match_indices('/') {
            if let Ok(parent) = self.workspace().resolve(&path.as_str()[..end])
                && (self.staged.exists(&parent) || disk.exists(&parent))
                && !disk.is_folder(&parent)
            {
                bail!("{parent} is a file, so nothing can be put under it. Choose another path.");
            }
        }
        Ok(())
    }

    /// The files under `given` that match `pattern`. A pattern with no `/` matches at any depth.
    pub fn matching(&self, given: &str, pattern: &str) -> Result<Vec<RelPath>> {
        let folder = self.workspace().resolve(given)?;
        if !self.staged.exists(&folder) && !self.staged.is_folder(&folder) {
            return Err(self.missing(&folder));
        }
        if pattern.is_empty() {
            return Ok(self.staged.files(&folder));
        }
        // The names before the first wildcard are a path, and are fenced like one.
        let wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
        let (fixed, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let joined = self.workspace().absolute(&folder).join(fixed);
        let start = self.workspace().resolve(&joined.to_string_lossy())?;
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let glob = GlobBuilder::new(&format!("{anywhere}{rest}")).literal_separator(true).build();
        let glob = glob.context("The glob is not valid. Use a form such as src/**/*.rs")?.compile_matcher();
        let mut files = self.staged.files(&start);
        files.retain(|path| {
            path.below(&start)
                .is_some_and(|rest| glob.is_match(if rest.is_empty() { path.as_str() } else { rest }))
        });
        Ok(files)
    }

    pub fn missing(&self, path: &RelPath) -> anyhow::Error {
        let name = path.as_path().file_name().unwrap_or_default();
        let files = self.staged.files(&RelPath::default());
        let namesakes = files
            .iter()
            .filter(|file| file.as_path().file_name().is_some_and(|other| other.eq_ignore_ascii_case(name)));
        match &namesakes.take(3).map(RelPath::as_str).collect::<Vec<_>>()[..] {
            [] => anyhow!("{path} does not exist. Search for it, or list its folder."),
            namesakes => anyhow!("{path} does not exist. Did you mean {}?", namesakes.join(" or ")),
        }
    }
}
