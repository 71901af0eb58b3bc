//! The repo map: a project's files and central definitions, in few tokens.

mod language;
pub mod syntax;
mod tags;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::Serialize;

use self::language::Language;
use crate::text;
use crate::workspace::{RelPath, Workspace};

pub const DEFAULT_TOKENS: usize = 1500;
const SYMBOLS_PER_FILE: usize = 5;

#[derive(Default, Serialize)]
pub struct Map {
    pub tokens: usize,
    pub files: Vec<MapFile>,
    #[serde(skip)]
    pub text: String,
}

#[derive(Serialize)]
pub struct MapFile {
    pub path: RelPath,
    pub symbols: Vec<String>,
}

/// Files in the order of how much the others use what they define. Those not parsed within
/// `limit` are listed by name alone.
pub fn overview(workspace: &Workspace, tokens: usize, limit: Duration) -> Map {
    let started = Instant::now();
    let parse = |path: &RelPath| {
        let language = Language::of(path).filter(|_| started.elapsed() < limit)?;
        tags::extract(language, &workspace.current(path).ok()?.text?)
    };
    let mut files: Vec<_> = workspace
        .files(&RelPath::default())
        .into_iter()
        .map(|path| (parse(&path).unwrap_or_default(), path))
        .collect();
    let (mut users, mut definers) = (HashMap::<String, f32>::new(), HashMap::<String, f32>::new());
    for (tags, _) in &files {
        tags.references.iter().for_each(|name| *users.entry(name.clone()).or_default() += 1.0);
        tags.definitions
            .iter()
            .for_each(|definition| *definers.entry(definition.name.clone()).or_default() += 1.0);
    }
    let weight = |name: &str| users.get(name).unwrap_or(&0.5).sqrt() / definers.get(name).unwrap_or(&1.0);
    for (tags, _) in &mut files {
        tags.definitions.sort_by(|a, b| weight(&b.name).total_cmp(&weight(&a.name)));
        tags.definitions.truncate(SYMBOLS_PER_FILE);
        tags.definitions.sort_by_key(|definition| definition.line);
    }
    let score =
        |tags: &tags::Tags| tags.definitions.iter().map(|definition| weight(&definition.name)).sum::<f32>();
    files.sort_by(|a, b| score(&b.0).total_cmp(&score(&a.0)));

    let mut map = Map::default();
    for (tags, path) in files {
        let rows = tags
            .definitions
            .iter()
            .map(|definition| format!("  {}: {}\n", definition.line, definition.signature));
        let entry = format!("{path}\n{}", rows.collect::<String>());
        if map.tokens + text::estimate_tokens(&entry) > tokens {
            break;
        }
        map.tokens += text::estimate_tokens(&entry);
        map.text.push_str(&entry);
        map.files.push(MapFile {
            path,
            symbols: tags.definitions.into_iter().map(|definition| definition.name).collect(),
        });
    }
    map
}
