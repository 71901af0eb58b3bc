//! The index on disk. It can always be made again, so any doubt about it means starting over.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::language::Language;
use crate::config::dirs;

/// Raise this when entries or terms change. A change to a query needs nothing.
const VERSION: u32 = 3;

fn checksum(payload: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    (VERSION, env!("CARGO_PKG_VERSION"), Language::all_queries().collect::<Vec<_>>(), payload)
        .hash(&mut hasher);
    hasher.finish().to_le_bytes()
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = std::fs::read(path).ok()?;
    let (payload, sum) = bytes.split_last_chunk()?;
    (*sum == checksum(payload)).then(|| postcard::from_bytes(payload).ok())?
}

pub fn save(path: &Path, value: &impl Serialize) {
    let saved = postcard::to_allocvec(value).map_err(std::io::Error::other).and_then(|mut bytes| {
        bytes.extend(checksum(&bytes));
        dirs::write_private(path, &bytes)
    });
    if let Err(error) = saved {
        log::info!("map: cannot save the index to {}: {error}", path.display());
    }
}
