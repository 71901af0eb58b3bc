//! Changes to files as values: how they are cut into hunks, and where those fall as the user types.
//!
//! Nothing here writes a file or knows an editor.

mod accepted;
mod binary_patch;
mod change_set;
mod check;
pub mod merge;
mod outcome;
mod patch;
mod pending_file;
mod proposal;
mod read_versions;
mod staged;
mod stager;
mod whole_file;

pub use self::change_set::{Author, BlobSide, ChangeSet, FileEdit, Presence};
pub use self::check::CheckedText;
pub use self::merge::{Place, diff_hunks, diff_sections};
pub use self::outcome::HunkOutcome;
pub use self::patch::Patch;
pub use self::pending_file::{PendingFile, PlacedHunk};
pub use self::proposal::{
    Attempt, FileProposal, FileUpdate, FileVersion, Hunk, HunkPhase, HunkSet, Proposal, Removal,
};
pub use self::read_versions::ReadVersions;
pub use self::staged::{StagedFile, StagedSnapshot};
pub use self::stager::{CommandChanges, Outdated, Staging};
pub use self::whole_file::{WholeChange, WholeFile};
