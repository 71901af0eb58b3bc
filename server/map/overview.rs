//! The map with no prompt: the project's shape, then its central definitions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::entry::Entry;
use super::graph::Graph;
use super::render::{Map, Row};
use super::role::Role;
use crate::text;

const SYMBOLS_PER_FILE: usize = 3;
/// In a project this small, the files themselves are its shape.
const FEW_FILES: usize = 25;

pub fn overview(entries: &[Arc<Entry>], tokens: usize) -> Map {
    let mut map = Map::new(tokens);
    if entries.len() > FEW_FILES {
        map.heading(&shape(entries, tokens / 5));
    }
    let graph = Graph::new(entries);
    let central = |entry: &'_ Entry| {
        let mut weighed: Vec<_> =
            entry.definitions.iter().map(|definition| graph.importance(definition)).enumerate().collect();
        weighed.sort_by(|a, b| b.1.total_cmp(&a.1));
        weighed.truncate(if entries.len() > FEW_FILES { SYMBOLS_PER_FILE } else { 4 * SYMBOLS_PER_FILE });
        weighed
    };
    let mut ranked: Vec<_> = entries.iter().map(|entry| (entry, central(entry), 0.0)).collect();
    for (entry, central, score) in &mut ranked {
        *score = central.iter().map(|(_, weight)| weight).sum::<f32>()
            + (entry.words.length as f32).ln_1p() / 10.0;
    }
    let order = |ranked: &mut [(&Arc<Entry>, _, f32)]| {
        ranked.sort_by(|a, b| a.0.role.cmp(&b.0.role).then(b.2.total_cmp(&a.2)))
    };
    order(&mut ranked);
    // Each further file of one folder counts for less, so that the map covers the project.
    let mut taken = HashMap::<_, f32>::new();
    for (entry, _, score) in &mut ranked {
        let earlier = taken.entry(entry.path.as_path().parent()).or_default();
        (*score, *earlier) = (*score * 0.85_f32.powf(*earlier), *earlier + 1.0);
    }
    order(&mut ranked);

    for (entry, central, _) in ranked.iter().filter(|(entry, ..)| entry.role < Role::Vendored).take(tokens) {
        let has_room = map.tokens < tokens * 4 / 5 && entry.role == Role::Source;
        let definitions = central.iter().filter(|_| has_room).map(|&(at, _)| &entry.definitions[at]);
        if !map.file(&entry.path, definitions.map(Row::signature).collect()) {
            break;
        }
    }
    map
}

/// The folders with the most source, each with its count of files, and the files at the top.
fn shape(entries: &[Arc<Entry>], tokens: usize) -> String {
    let mut folders = BTreeMap::<&str, (usize, f32)>::new();
    for entry in entries {
        let path = entry.path.as_str();
        for (depth, (end, _)) in
            path.match_indices('/').take(if entry.role == Role::Source { 3 } else { 1 }).enumerate()
        {
            folders.entry(&path[..=end]).or_default().1 +=
                if entry.role == Role::Source { 1.0 } else { 0.3 } * 0.4_f32.powi(depth as i32);
        }
    }
    for path in entries.iter().map(|entry| entry.path.as_str()) {
        path.match_indices('/')
            .take(3)
            .for_each(|(end, _)| folders.get_mut(&path[..=end]).into_iter().for_each(|folder| folder.0 += 1));
    }
    let top = entries
        .iter()
        .map(|entry| entry.path.as_str())
        .filter(|path| !path.contains('/') && !path.starts_with('.'));
    let top = text::clip(&top.take(100).collect::<Vec<_>>().join(" "), tokens).into_owned();
    let mut folders: Vec<_> = folders.into_iter().filter(|(name, _)| !name.starts_with('.')).collect();
    folders.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
    let mut room = tokens.saturating_sub(text::estimate_tokens(&top) + 10);
    let rows = folders.iter().map(|(name, (files, _))| format!("{name} {files}"));
    let mut rows: Vec<_> = rows
        .take_while(|row| room.checked_sub(text::estimate_tokens(row) + 1).map(|left| room = left).is_some())
        .collect();
    rows.sort();
    let lines = [("Folders and file counts", rows.join(", ")), ("At the top", top)];
    lines
        .iter()
        .filter(|(_, line)| !line.is_empty())
        .map(|(label, line)| format!("{label}: {line}\n"))
        .collect()
}
