//! The map for one prompt: the likeliest files, each with its likeliest definitions.

use super::definitions::RankedDefinition;
use super::files::RankedFile;
use super::render::{Map, Row};
use crate::text;

/// So many files are listed, if they match at all, before any definition takes room.
const FIRST_FILES: usize = 5;
/// A further file is listed while its score is this close to the best.
const FILE_SCORE_GAP: f32 = 5.0;
/// A definition is listed while its chance is this large.
const LEAST_CHANCE: f32 = 0.002;
/// The best definitions show their signature, and the others only their name.
const SIGNATURES: usize = 4;
const QUOTED_FILES: usize = 3;

pub fn focus(files: &[RankedFile], definitions: &[RankedDefinition], tokens: usize) -> Map {
    let mut listing = Listing { files, rows: Vec::new(), room: tokens };
    let first_files = FIRST_FILES.min(1 + tokens / 60);
    for file in 0..files.len().min(first_files) {
        listing.add(file, None);
    }
    let likely = definitions
        .iter()
        .enumerate()
        .take_while(|(rank, ranked)| *rank < SIGNATURES || ranked.chance >= LEAST_CHANCE);
    for (rank, ranked) in likely {
        let row =
            if rank < SIGNATURES { Row::signature(ranked.definition) } else { Row::name(ranked.definition) };
        listing.add(ranked.file, Some(row));
        if rank == 0 {
            listing.add_quotes();
        }
    }
    if definitions.is_empty() {
        listing.add_quotes();
    }
    for (rank, file) in files.iter().enumerate().take(tokens) {
        if file.score < files[0].score - FILE_SCORE_GAP || !listing.add(rank, None) {
            break;
        }
    }

    let mut map = Map::new(tokens);
    for (file, rows) in files.iter().zip(listing.rows) {
        if let Some(rows) = rows {
            map.file(&file.entry.path, rows);
        }
    }
    map
}

/// What is chosen so far, in the order of its worth, while the map is in the order of files.
struct Listing<'a> {
    files: &'a [RankedFile],
    /// By the rank of their file. `None` if it is not listed.
    rows: Vec<Option<Vec<Row>>>,
    room: usize,
}

impl Listing<'_> {
    /// Gives whether it fitted.
    fn add(&mut self, file: usize, row: Option<Row>) -> bool {
        if self.rows.len() <= file {
            self.rows.resize_with(file + 1, || None);
        }
        let mut added = row.as_ref().map(Row::to_string).unwrap_or_default();
        if self.rows[file].is_none() {
            added += &format!("{}\n", self.files[file].entry.path);
        }
        let Some(room) = self.room.checked_sub(text::estimate_tokens(&added)) else { return false };
        self.room = room;
        self.rows[file].get_or_insert_default().extend(row);
        true
    }

    /// The best line of each of the best files, where no definition holds it.
    fn add_quotes(&mut self) {
        for (rank, file) in self.files.iter().enumerate().take(QUOTED_FILES) {
            let Some((line, quote)) = file.passages.as_ref().and_then(|passages| passages.quote.as_ref())
            else {
                continue;
            };
            if file
                .entry
                .definitions
                .iter()
                .all(|definition| !(definition.line..=definition.last_line).contains(line))
            {
                self.add(rank, Some(Row::quote(*line, quote)));
            }
        }
    }
}
