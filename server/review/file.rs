//! Everything proposed for one file.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hunk::{self, Hunk, Place};
use crate::event::{HunkState, HunkView, Operation};
use crate::text::{self, diff, endings};
use crate::workspace::{Current, RelPath, Splice, Standing, Traits, Workspace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileProposal {
    /// The text that the hunks were cut from. `None` for a new file, which has one hunk, and
    /// for a file that is only renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Arc<str>>,
    /// What a new file is made with.
    #[serde(default)]
    pub traits: Traits,
    pub hunks: Vec<Hunk>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removal: Option<Removal>,
}

/// The file leaves its path: for another, or for good. It is decided like a hunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Removal {
    pub id: u64,
    pub to: Option<RelPath>,
}

impl FileProposal {
    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty() && self.removal.is_none()
    }

    pub fn ids(&self) -> impl Iterator<Item = u64> {
        self.hunks.iter().map(|hunk| hunk.id).chain(self.removal.iter().map(|removal| removal.id))
    }

    /// Whether the hunks fit the base, which those from a damaged log may not.
    pub fn is_sound(&self) -> bool {
        let edges = self.hunks.iter().flat_map(|hunk| [hunk.lines.start, hunk.lines.end]);
        edges.chain([text::lines(self.base.as_deref().unwrap_or("")).len()]).is_sorted()
    }

    pub fn places(&self, current: Option<&str>) -> Vec<Place> {
        let all = |place: &dyn Fn(&Hunk) -> Place| self.hunks.iter().map(place).collect();
        match (self.base.as_deref(), current) {
            // Neovim shows an empty file as one empty line, which is filled as a new file is.
            (Some(base), Some(current)) if (base, current) != ("", "\n") => {
                hunk::place(base, current, &self.hunks)
            }
            (Some(_), None) => all(&|_| Place::Conflict(0..0)),
            (None, None) => all(&|hunk| Place::Pending(0..0, hunk.text.clone())),
            (_, Some(current)) => all(&|hunk| {
                let whole = 0..text::lines(current).len();
                if endings::same_lines(current, &hunk.text) {
                    Place::Done
                } else if endings::same_lines(current, "") {
                    Place::Pending(whole, hunk.text.clone())
                } else {
                    Place::Conflict(whole)
                }
            }),
        }
    }

    /// The pending hunks that `wanted` picks, as edits of `current`.
    pub fn splices(&self, current: Option<&str>, wanted: impl Fn(u64) -> bool) -> Vec<(u64, Splice)> {
        let offsets = text::line_offsets(current.unwrap_or(""));
        let placed = self.hunks.iter().zip(self.places(current));
        let splices = placed.filter_map(|(hunk, place)| match place {
            Place::Pending(lines, text) if wanted(hunk.id) => {
                Some((hunk.id, Splice { range: offsets[lines.start]..offsets[lines.end], text }))
            }
            _ => None,
        });
        splices.collect()
    }

    /// `current` with the pending hunks that `wanted` picks.
    pub fn text_over(&self, current: Option<&Arc<str>>, wanted: impl Fn(u64) -> bool) -> Option<Arc<str>> {
        let text = current.map(|text| &**text);
        let splices: Vec<_> = self.splices(text, wanted).into_iter().map(|(_, splice)| splice).collect();
        if splices.is_empty() {
            return current.cloned();
        }
        Some(Splice::apply_all(text.unwrap_or(""), &splices).into())
    }

    pub fn removal_place(&self, path: &RelPath, current: &Current, workspace: &Workspace) -> Option<Place> {
        let pending = Place::Pending(0..0, String::new());
        let here = workspace.disk.exists(path) || current.text.is_some();
        Some(match &self.removal.as_ref()?.to {
            Some(to) => match (here, workspace.exists(to)) {
                (true, false) => pending,
                (false, true) => Place::Done,
                _ => Place::Conflict(0..0),
            },
            None => match (self.base.as_deref(), current.text.as_deref()) {
                _ if !here => Place::Done,
                (Some(base), Some(text)) if endings::same_lines(base, text) => pending,
                _ => Place::Conflict(0..0),
            },
        })
    }

    /// Takes a hunk that has landed into the base, so that it does not read as the user's typing.
    pub fn absorb(&mut self, id: u64) {
        let Some(index) = self.hunks.iter().position(|hunk| hunk.id == id) else {
            return self.discard(id);
        };
        let landed = self.hunks.remove(index);
        let added = text::lines(&landed.text).len();
        for later in &mut self.hunks[index..] {
            let start = later.lines.start - landed.lines.len() + added;
            later.lines = start..start + later.lines.len();
        }
        self.base = Some(hunk::apply(self.base.as_deref().unwrap_or(""), &[landed]).into());
    }

    pub fn discard(&mut self, id: u64) {
        self.hunks.retain(|hunk| hunk.id != id);
        self.removal.take_if(|removal| removal.id == id);
    }

    /// Each hunk as the user sees it, and whether it is done already.
    pub fn views(&self, path: &RelPath, current: &Current, workspace: &Workspace) -> Vec<(HunkView, bool)> {
        let now = text::lines(current.text.as_deref().unwrap_or(""));
        let base = text::lines(self.base.as_deref().unwrap_or(""));
        let view = |id, operation, place: &Place, diff| {
            let (state, lines, new_text) = match (place.clone(), current.standing()) {
                (Place::Pending(lines, text), Standing::Stale) => (HunkState::Held, lines, text),
                (Place::Pending(lines, text), Standing::Diverged) => (HunkState::Conflict, lines, text),
                (Place::Pending(lines, text), _) => (HunkState::Pending, lines, text),
                (Place::Conflict(lines), _) => (HunkState::Conflict, lines, String::new()),
                (Place::Done, _) => (HunkState::Pending, 0..0, String::new()),
            };
            let (line, line_count) = (lines.start, lines.len());
            (
                HunkView { id, operation, to: None, state, line, line_count, new_text, diff },
                *place == Place::Done,
            )
        };
        let section = |old: &[&str], lines: &Range<usize>, new: &str| {
            diff::section(old, lines.clone(), &text::lines(new), lines.start)
        };

        let operation = if self.base.is_some() { Operation::Edit } else { Operation::Create };
        let mut views = Vec::new();
        for (hunk, place) in self.hunks.iter().zip(self.places(current.text.as_deref())) {
            let diff = match &place {
                Place::Pending(lines, text) => section(&now, lines, text),
                _ => section(&base, &hunk.lines, &hunk.text),
            };
            let mut view = view(hunk.id, operation, &place, diff);
            if place == Place::Done {
                view.0.line = hunk.lines.start;
            }
            views.push(view);
        }
        if let (Some(removal), Some(place)) = (&self.removal, self.removal_place(path, current, workspace)) {
            let mut view = match &removal.to {
                Some(to) => view(
                    removal.id,
                    Operation::Rename,
                    &place,
                    format!("rename from {path}\nrename to {to}\n"),
                ),
                None => view(removal.id, Operation::Delete, &place, section(&base, &(0..base.len()), "")),
            };
            view.0.to = removal.to.as_ref().map(RelPath::to_string);
            views.push(view);
        }
        views
    }
}
