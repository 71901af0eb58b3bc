//! Everything that passes between a front end and a project, as plain data.
//!
//! A client sends a [`Request`] and gets one [`Reply`]. Unasked, it gets [`Update`]s. The JSON form
//! of [`Event`] and [`Approval`] is public: see `docs/protocol.md`.

mod approval;
mod attempt;
mod check;
mod editor;
mod event;
mod ids;
mod item;
mod request;
mod usage;
mod views;

pub use self::approval::*;
pub use self::attempt::*;
pub use self::check::*;
pub use self::editor::*;
pub use self::event::*;
pub use self::ids::*;
pub use self::item::*;
pub use self::request::*;
pub use self::usage::*;
pub use self::views::*;
