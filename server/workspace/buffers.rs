//! og's copy of the editor's open buffers, and how each stands to the disk.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ropey::Rope;
use tokio::sync::watch;

use super::disk::{MAX_FILE_BYTES, Stamp};
use crate::sync::Lock;
use crate::text::{self, endings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The buffer and the disk agree.
    Clean,
    /// The buffer has changes that the disk lacks.
    Unsaved,
    /// The disk changed under a clean buffer, so the disk is the truth.
    Stale,
    /// Both changed.
    Diverged,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub rope: Rope,
    pub version: i32,
}

struct Buffer {
    now: Snapshot,
    /// The disk's fingerprint at the last open, save or reload.
    baseline: Option<u64>,
    stamp: Option<Stamp>,
    /// The fingerprint of the text after og's last edit, while that edit is unsaved, and
    /// whether the user had unsaved changes of their own before it.
    owed_save: Option<(u64, bool)>,
}

impl Buffer {
    fn rebase(&mut self, path: &Path) {
        self.stamp = Stamp::at(path);
        self.baseline = disk_fingerprint(path);
    }

    fn fingerprint(&self) -> u64 {
        endings::fingerprint(&self.now.rope.to_string())
    }

    fn standing(&mut self, path: &Path) -> Standing {
        self.judge(Stamp::at(path), disk_fingerprint(path), self.fingerprint())
    }

    fn judge(&mut self, stamp: Option<Stamp>, disk: Option<u64>, own: u64) -> Standing {
        let own = Some(own);
        if disk == own {
            (self.baseline, self.stamp, self.owed_save) = (disk, stamp, None);
            Standing::Clean
        } else if disk == self.baseline {
            Standing::Unsaved
        } else if own == self.baseline {
            Standing::Stale
        } else {
            Standing::Diverged
        }
    }
}

/// A file that holds accepted edits which are not yet on disk.
pub struct OwedSave {
    pub path: PathBuf,
    /// Saving would also save something that the user typed.
    pub has_user_changes: bool,
}

/// Keyed by real path. Shared by every project of one editor.
#[derive(Clone, Default)]
pub struct Buffers(Arc<Shared>);

#[derive(Default)]
struct Shared {
    open: Lock<HashMap<PathBuf, Buffer>>,
    /// When the user last saved each file, which outlasts its buffer.
    saves: Lock<HashMap<PathBuf, SystemTime>>,
    changed: watch::Sender<()>,
}

impl Buffers {
    pub fn open(&self, path: &Path, now: Snapshot) {
        let mut buffer = Buffer { now, baseline: None, stamp: None, owed_save: None };
        buffer.rebase(path);
        self.0.open.lock().insert(path.to_owned(), buffer);
        self.0.changed.send_replace(());
    }

    pub fn change(&self, path: &Path, version: i32, edit: impl FnOnce(&mut Rope)) {
        self.update(path, |buffer| {
            edit(&mut buffer.now.rope);
            buffer.now.version = version;
            // A reload is only a change that makes the buffer equal to a newer disk.
            if Stamp::at(path) != buffer.stamp {
                buffer.standing(path);
            }
        });
    }

    pub fn was_saved_since(&self, path: &Path, time: SystemTime) -> bool {
        self.0.saves.lock().get(path).is_some_and(|saved| *saved >= time)
    }

    pub fn saved(&self, path: &Path) {
        self.update(path, |buffer| {
            // News of an older save can arrive after og's edit, and must not pass for its save.
            let before = buffer.baseline;
            buffer.rebase(path);
            // Nor is it news of a save at all, if a command has rewritten the file since.
            if buffer.baseline != before && buffer.baseline == Some(buffer.fingerprint()) {
                self.0.saves.lock().insert(path.to_owned(), SystemTime::now());
            }
            let edit_is_on_disk = buffer.owed_save.is_some_and(|(text, _)| Some(text) == buffer.baseline);
            if buffer.baseline != before || edit_is_on_disk || buffer.baseline.is_none() {
                buffer.owed_save = None;
            }
        });
    }

    pub fn close(&self, path: &Path) {
        self.0.open.lock().remove(path);
        self.0.changed.send_replace(());
    }

    fn update(&self, path: &Path, update: impl FnOnce(&mut Buffer)) {
        if let Some(buffer) = self.0.open.lock().get_mut(path) {
            update(buffer);
        }
        self.0.changed.send_replace(());
    }

    pub fn get(&self, path: &Path) -> Option<Snapshot> {
        self.0.open.lock().get(path).map(|buffer| buffer.now.clone())
    }

    /// The slow part is done outside the lock, where it holds up no keystroke.
    pub fn get_with_standing(&self, path: &Path) -> Option<(Snapshot, Standing)> {
        let seen = self.get(path)?;
        let (stamped, disk, own) =
            (Stamp::at(path), disk_fingerprint(path), endings::fingerprint(&seen.rope.to_string()));
        let mut open = self.0.open.lock();
        let buffer = open.get_mut(path)?;
        let still_holds = buffer.now.rope.is_instance(&seen.rope) && Stamp::at(path) == stamped;
        Some((
            buffer.now.clone(),
            if still_holds { buffer.judge(stamped, disk, own) } else { buffer.standing(path) },
        ))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.0.open.lock().keys().cloned().collect();
        paths.sort();
        paths
    }

    /// Notes that an accepted edit went from `before` into this buffer, and not yet to disk.
    pub fn owe_save(&self, path: &Path, before: &str, after: &str) {
        self.update(path, |buffer| {
            let before = endings::fingerprint(before);
            let typed = match buffer.owed_save {
                Some((last_edit, typed)) => typed || last_edit != before,
                None => buffer.baseline.is_some_and(|disk| disk != before),
            };
            buffer.owed_save = Some((endings::fingerprint(after), typed));
        });
    }

    pub fn owed_saves(&self, root: &Path) -> Vec<OwedSave> {
        let mut owed = Vec::new();
        for (path, buffer) in self.0.open.lock().iter_mut() {
            if let Some((last_edit, typed)) = buffer.owed_save
                && path.starts_with(root)
                && buffer.baseline != Some(last_edit)
                && buffer.standing(path) != Standing::Clean
            {
                let has_user_changes = typed || buffer.fingerprint() != last_edit;
                owed.push(OwedSave { path: path.clone(), has_user_changes });
            }
        }
        owed.sort_by(|a, b| a.path.cmp(&b.path));
        owed
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.changed.subscribe()
    }

    /// Whether the buffer came to satisfy `wanted` in time.
    pub async fn wait_for(&self, path: &Path, limit: Duration, wanted: impl Fn(&Snapshot) -> bool) -> bool {
        let mut changes = self.subscribe();
        let satisfied = changes.wait_for(|()| self.get(path).is_some_and(|now| wanted(&now)));
        matches!(tokio::time::timeout(limit, satisfied).await, Ok(Ok(_)))
    }
}

/// The editor has opened this file itself and only a hash is kept, so the fence does not apply.
fn disk_fingerprint(path: &Path) -> Option<u64> {
    Stamp::at(path).filter(|stamp| stamp.bytes <= MAX_FILE_BYTES)?;
    Some(endings::fingerprint(text::without_bom(&fs::read_to_string(path).ok()?)))
}
