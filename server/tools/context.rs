//! The project as tools see it: staged edits, over the editor's buffers, over the disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::TmpFolder;
use super::file_glob::FileGlob;
use crate::config::Config;
use crate::exec::DraftOutput;
use crate::map::{Index, Overlay};
use crate::prompts::skills::Skills;
use crate::review::{Proposal, ReadVersions, StagedFile, StagedSnapshot};
use crate::text::keys;
use crate::workspace::{
    DiskSync, FileState, Listing, RelPath, Snapshot, Workspace, as_spelled_on_disk, real_path,
};

/// Nothing in it changes while a tool works.
#[derive(Clone)]
pub struct ToolContext {
    pub staged: StagedSnapshot,
    pub read_versions: Arc<ReadVersions>,
    pub index: Arc<Index>,
    pub skills: Arc<Skills>,
    /// The ignored files that only the draft has.
    pub output: Arc<DraftOutput>,
    pub tmp: Option<TmpFolder>,
    /// Goes before each path in an answer.
    pub path_prefix: String,
    pub config: Arc<Config>,
    /// The real paths outside the project at or below which this call may look.
    pub readable: Vec<PathBuf>,
    /// How much a result should hold, given the model's window.
    pub result_bytes: usize,
    /// Nobody will see a change before it is made.
    pub is_unreviewed: bool,
    /// A slow tool stops early once this is cancelled.
    pub cancel: CancellationToken,
}

impl ToolContext {
    /// The project without the staged edits.
    pub fn workspace(&self) -> &Snapshot {
        &self.staged.base
    }

    pub fn file(&self, path: &RelPath) -> Result<StagedFile> {
        if self.is_output(path) {
            let text: Option<Arc<str>> = self.output.read(path)?.map(Arc::from);
            let current = FileState { text: text.clone(), ..FileState::default() };
            return self.unless_secret(StagedFile {
                path: path.clone(),
                origin: path.clone(),
                current,
                text,
            });
        }
        self.unless_secret(self.staged.file(path)?)
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        if self.is_output(path) { self.output.is_folder(path) } else { self.staged.is_folder(path) }
    }

    /// Whether `path` is ignored, and commands have changed it or its folder in the draft.
    pub fn is_output(&self, path: &RelPath) -> bool {
        let is_staged = || self.staged.proposal.file(self.staged.proposal.origin(path)).is_some();
        self.output.covers(path) && !is_staged() && !self.workspace().is_open(path)
    }

    /// A file's text as the model may see it, which is without its private keys.
    pub fn visible_text(&self, path: &RelPath) -> Result<String> {
        let text = self.file(path)?.text.ok_or_else(|| self.missing(path))?;
        Ok(keys::withhold(&text).into_owned())
    }

    /// Whether the disk alone says what is in a file.
    pub fn is_as_on_disk(&self, path: &RelPath) -> bool {
        let proposal = &self.staged.proposal;
        proposal.file(proposal.origin(path)).is_none()
            && !self.workspace().is_open(path)
            && !self.output.covers(path)
    }

    fn list(&self, folder: &RelPath) -> Listing {
        if self.is_output(folder) {
            return Listing { files: self.output.files(folder), ..Listing::default() };
        }
        self.staged.list(folder)
    }

    fn unless_secret(&self, file: StagedFile) -> Result<StagedFile> {
        // The model may create such a file. It may not see one, even by renaming it first.
        if let Some(text) = &file.current.text {
            self.check_not_secret(&file.origin, text)?;
        }
        Ok(file)
    }

    pub fn check_not_secret(&self, path: &RelPath, text: &str) -> Result<()> {
        let origin = self.staged.proposal.origin(path);
        let is_users = self.workspace().exists(origin) || self.output.exists(origin);
        ensure!(
            !is_users || !self.workspace().is_secret(origin, text),
            "{path} holds secrets, so it cannot be read or changed. Ask the user for what you need."
        );
        Ok(())
    }

    /// For a file that is no text that og can edit, and so has no staged or unsaved changes of lines.
    pub fn open(&self, path: &RelPath) -> io::Result<File> {
        let origin = self.staged.proposal.origin(path);
        self.output.open(origin).unwrap_or_else(|| self.workspace().disk.open_file(origin))
    }

    pub fn file_to_change(&self, given: &str) -> Result<StagedFile> {
        let path = self.workspace().resolve_for_change(given)?;
        let file = self.unless_secret(self.staged.file(&path)?)?;
        ensure!(
            !self.is_output(&path)
                || self.output.read(&path).is_ok_and(|text| text.as_deref() == file.text.as_deref()),
            "{given} is ignored by git, and a command has changed it in the draft. Change it with a command."
        );
        ensure!(
            file.current.sync() != DiskSync::Diverged,
            "{given} is in conflict: it changed on disk while it had unsaved changes in the editor. Ask the user to save or reload it."
        );
        Ok(file)
    }

    /// Where a path leads, in the project or outside it.
    pub fn real_path(&self, given: &str) -> PathBuf {
        let home = ["~", "$HOME", "${HOME}"].iter().find_map(|name| Path::new(given).strip_prefix(name).ok());
        let named =
            home.map_or_else(|| self.workspace().root().join(given), |rest| self.config.dirs.home.join(rest));
        real_path(&as_spelled_on_disk(&named))
    }

    pub fn tmp_folder(&self) -> Option<&Path> {
        self.tmp.as_ref().map(|tmp| tmp.folder.as_path())
    }

    /// What is at `path` for the model, as bytes.
    pub fn bytes(&self, path: &RelPath) -> Result<Vec<u8>> {
        let content =
            if self.is_output(path) { self.output.content(path)? } else { self.staged.content(path)? };
        Ok(content.ok_or_else(|| self.missing(path))?.bytes)
    }

    /// A context for another folder than the project.
    pub fn of_folder(&self, workspace: Workspace) -> Self {
        let mut context = self.clone();
        context.staged.base = Snapshot::new(Arc::new(workspace), Arc::default());
        context.staged.proposal = Proposal::default();
        context.output = Arc::default();
        context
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
    pub fn matching(&self, given: &str, pattern: &str) -> Result<Listing> {
        let folder = self.workspace().resolve(given)?;
        if !self.staged.exists(&folder) && !self.staged.is_folder(&folder) && !self.output.exists(&folder) {
            return Err(self.missing(&folder));
        }
        if pattern.is_empty() {
            return Ok(self.list(&folder));
        }
        let (fixed, glob) = FileGlob::parse(pattern)?;
        // The names before the first wildcard are a path, and are fenced like one.
        let start =
            if folder.is_root() { fixed.into() } else { self.workspace().absolute(&folder).join(fixed) };
        let start = self.workspace().resolve(&start.to_string_lossy())?;
        // The leave to look outside the project may be for one file.
        ensure!(
            self.path_prefix.is_empty() || start.below(&folder).is_some(),
            "The glob leads out of {given}. Give that place as the path."
        );
        let mut listing = self.list(&start);
        listing.files.retain(|path| {
            path.below(&start)
                .is_some_and(|rest| glob.matches(if rest.is_empty() { path.as_str() } else { rest }))
        });
        Ok(listing)
    }

    pub fn missing(&self, path: &RelPath) -> anyhow::Error {
        let name = path.as_path().file_name().unwrap_or_default();
        let files = self.staged.list(&RelPath::default()).files;
        let namesakes = files
            .iter()
            .filter(|file| file.as_path().file_name().is_some_and(|other| other.eq_ignore_ascii_case(name)));
        match &namesakes.take(3).map(RelPath::as_str).collect::<Vec<_>>()[..] {
            [] => anyhow!("{path} does not exist. Search for it, or list its folder."),
            namesakes => anyhow!("{path} does not exist. Did you mean {}?", namesakes.join(" or ")),
        }
    }
}
