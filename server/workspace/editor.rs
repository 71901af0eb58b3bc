//! What the core asks of the editor that owns the open files.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use ropey::Rope;

use super::OwedSave;

/// How long a plugin gets to save or reload before the user is asked to.
pub const PLUGIN_GRACE: Duration = Duration::from_secs(2);
/// Alone, `:reload-all` would discard unsaved text in every other buffer.
pub const HOW_TO_RELOAD: &str = "in the editor (in Helix, :wa and then :reload-all)";

/// A replacement of bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// `splices` must be in order and must not overlap.
    pub fn apply_all(text: &str, splices: &[Self]) -> String {
        let mut result = String::with_capacity(text.len());
        let mut done = 0;
        for splice in splices {
            result.push_str(&text[done..splice.range.start]);
            result.push_str(&splice.text);
            done = splice.range.end;
        }
        result + &text[done..]
    }
}

pub enum EditorRequest {
    /// `version` is absent for a file that is not open.
    Edit {
        path: PathBuf,
        text: Rope,
        version: Option<i32>,
        splices: Vec<Splice>,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Delete(PathBuf),
    Save(Vec<OwedSave>),
    Reload(Vec<PathBuf>),
}

pub trait Editor: Send + Sync {
    /// Whether a plugin is there to save and reload.
    fn has_plugin(&self) -> bool;

    /// Whether it can open, edit and save a file with no change of its own.
    fn edits_closed_files(&self) -> bool {
        false
    }

    /// Whether it takes requests to rename and delete.
    fn moves_files(&self) -> bool {
        true
    }

    /// For an editor that tells of its buffers only when asked: brings og's copies up to date, and
    /// adds those of `paths`.
    fn pull(&self, _paths: Vec<PathBuf>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// Sends at once, whether or not the answer is awaited. The answer is whether the editor
    /// says that it did it, which only a plugin says reliably: check the buffer or the disk.
    fn request(&self, request: EditorRequest) -> BoxFuture<'static, bool>;
}
