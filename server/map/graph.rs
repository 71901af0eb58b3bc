//! The reference graph: files joined by the names that one defines and another uses.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::entry::Entry;
use super::tags::{Definition, Kind};
use super::words;

/// By name id: how many files define a name, and how many use it.
#[derive(Default)]
pub struct Graph(HashMap<u32, (f32, f32)>);

impl Graph {
    pub fn new(entries: &[Arc<Entry>]) -> Self {
        let mut graph = Self::default();
        for entry in entries {
            let defined: HashSet<_> =
                entry.definitions.iter().map(|definition| words::name_id(&definition.name)).collect();
            defined.iter().for_each(|name| graph.0.entry(*name).or_default().0 += 1.0);
            entry.references.iter().for_each(|name| graph.0.entry(*name).or_default().1 += 1.0);
        }
        graph
    }

    /// How much the rest of the project leans on a definition.
    pub fn importance(&self, definition: &Definition) -> f32 {
        let (definers, users) = self.0.get(&words::name_id(&definition.name)).copied().unwrap_or((1.0, 0.0));
        // Names are matched by spelling alone, so uses of a plain word like `len` are mostly of another.
        let is_plain = definition.kind != Kind::Type && words::parts(&definition.name).count() == 1;
        let kind = match definition.kind {
            _ if definition.name.starts_with('_') || definition.name.len() < 3 => 0.1,
            _ if is_plain => 0.15,
            Kind::Type => 1.0,
            Kind::Function => 0.6,
            Kind::Value => 0.3,
        };
        let size = (2.0 + definition.last_line.saturating_sub(definition.line) as f32).ln().sqrt();
        kind * size * (users + 0.2).sqrt() / definers
    }
}
