//! The repo map: an index of the project, and short views of it for a model.

mod cache;
mod definitions;
mod entry;
mod files;
mod focus;
mod graph;
pub mod highlight;
mod history;
mod index;
mod language;
mod lookup;
mod overview;
mod passages;
mod query;
mod render;
mod role;
mod signals;
pub mod syntax;
mod tags;
mod words;

pub use self::index::{Index, Overlay};
use self::language::Language;
pub use self::render::Map;
pub use self::tags::{Definition, Kind};
use crate::workspace::RelPath;

/// `None` if the language is unknown, or the text cannot be parsed in time.
pub fn outline(path: &RelPath, text: &str) -> Option<Vec<Definition>> {
    Some(tags::extract(Language::of(path)?, text)?.definitions)
}
