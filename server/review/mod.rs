//! Staged edits: how they are cut into hunks, follow the user's typing, and land.

mod file;
pub mod hunk;
mod land;
mod outcome;
mod patch;
mod proposal;
mod raw;

pub use self::file::{FileProposal, Removal};
pub use self::hunk::{Hunk, Place, cut};
pub use self::land::{land_hunks, land_removal};
pub use self::outcome::{Fate, Outcome, Reverted, describe};
pub use self::patch::FileChange;
pub use self::proposal::{Change, Proposal, Staged};
