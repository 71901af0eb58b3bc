//! What the commands that the user approved have installed in the model's draft. Checks have it too.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::scratch::remove_tree;
use super::{DraftName, Executor};
use crate::protocol::TurnId;
use crate::workspace::{FileKind, FileStamp, RelPath, WatchMark};

#[derive(Default)]
pub(super) struct Installs {
    pub commands: Vec<String>,
    /// It grows with each change, after which a clean draft must be made anew.
    pub version: usize,
    mark: WatchMark,
    /// Those that the user has not been offered for real.
    unoffered: Vec<Install>,
    /// Those whose changes the user has rejected. To run one would bring them back.
    rejected: Vec<Install>,
}

pub struct Install {
    pub command: String,
    pub turn: TurnId,
    /// The sources that it changed, such as manifests.
    pub changed: Vec<RelPath>,
}

impl Executor {
    /// Keeps what this command has installed. Gives whether there was anything.
    pub(super) async fn save_installs(self: &Arc<Self>, install: Install, since: SystemTime) -> Result<bool> {
        let folder = self.scratch.get().context("the draft is closed")?.installs();
        let mark = self.inputs.watcher.start()?.now();
        let has_saved =
            self.with_draft(DraftName::Model, move |draft| draft.save_installs(since, &folder)).await?;
        if has_saved {
            let mut installs = self.installs.lock();
            installs.commands.retain(|earlier| *earlier != install.command);
            installs.commands.push(install.command.clone());
            installs.unoffered.retain(|earlier| earlier.command != install.command);
            installs.unoffered.push(install);
            installs.version += 1;
            installs.mark = mark;
        }
        Ok(has_saved)
    }

    /// The sources that installs have changed, such as manifests.
    pub fn files_of_installs(&self) -> Vec<RelPath> {
        self.installs.lock().unoffered.iter().flat_map(|install| install.changed.clone()).collect()
    }

    pub fn has_unoffered_installs(&self) -> bool {
        !self.installs.lock().unoffered.is_empty()
    }

    /// Due when a review is over. Gives the commands of the installs to offer, and sets the rejected ones aside.
    pub fn take_installs(&self, is_accepted: impl Fn(&Install) -> bool) -> Vec<String> {
        let Installs { unoffered, rejected, .. } = &mut *self.installs.lock();
        let accepted = unoffered.extract_if(.., |install| is_accepted(install));
        let commands = accepted.map(|install| install.command).collect();
        rejected.extend(unoffered.extract_if(.., |install| !install.changed.is_empty()));
        commands
    }

    /// The user has taken back the rejection of changes to these files.
    pub fn restore_installs(&self, paths: &[RelPath]) {
        let Installs { unoffered, rejected, .. } = &mut *self.installs.lock();
        let latest =
            rejected.iter().rposition(|install| install.changed.iter().any(|path| paths.contains(path)));
        if let Some(turn) = latest.map(|index| rejected[index].turn) {
            unoffered.extend(rejected.extract_if(.., |install| install.turn == turn));
        }
    }

    /// Once the user has installed for real, their packages count. This blocks.
    pub(super) fn drop_overtaken_installs(&self) {
        let mut installs = self.installs.lock();
        let (Some(watcher), Some(scratch)) = (self.inputs.watcher.get(), self.scratch.get()) else { return };
        if installs.commands.is_empty() {
            return;
        }
        let tree = &watcher.tree;
        let mut rules = tree.ignore_rules(&tree.disk);
        let outputs = watcher.changes_since(installs.mark).outputs;
        if outputs
            .iter()
            .any(|path| tree.kind(path, tree.disk.is_plain_folder(path), &mut rules).0 == FileKind::Package)
        {
            remove_tree(&scratch.installs());
            installs.commands.clear();
            installs.unoffered.clear();
            installs.rejected.clear();
            installs.version += 1;
        }
    }
}

/// Copies the files and links at or below `from` that have changed since then, with their times. Gives whether there were any.
pub fn copy_tree(from: &Path, to: &Path, since: SystemTime) -> Result<bool> {
    let mut has_copied = false;
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        let Ok(metadata) = from.symlink_metadata() else { continue };
        let is_new = FileStamp::of_entry(&from).is_some_and(|stamp| stamp.changed_after(since));
        // A link that an earlier copy has left must not be followed.
        if to.symlink_metadata().is_ok_and(|old| !old.is_dir()) && (is_new || metadata.is_dir()) {
            fs::remove_file(&to)?;
        }
        if metadata.is_dir() {
            pending.extend(
                fs::read_dir(&from)?.flatten().map(|entry| (entry.path(), to.join(entry.file_name()))),
            );
        } else if is_new {
            remove_tree(&to);
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            copy_entry(&from, &to, &metadata).with_context(|| format!("cannot copy {}", from.display()))?;
            has_copied = true;
        }
    }
    Ok(has_copied)
}

/// Copies a file or a link. Anything else but an overlay's mark of a deletion is left out.
pub fn copy_entry(from: &Path, to: &Path, metadata: &fs::Metadata) -> std::io::Result<()> {
    if metadata.is_file() {
        fs::copy(from, to)?;
        return fs::File::open(to)?.set_modified(metadata.modified()?);
    }
    #[cfg(unix)]
    if metadata.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type()) {
        fs::hard_link(from, to)?;
    }
    Ok(())
}
