//! og's copy of one open file, and how it stands to the disk.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ropey::Rope;

use super::FileStamp;
use crate::text::Splice;
use crate::text::endings::{self, Fingerprint};

/// A save or a reload can be noticed late, so this many earlier texts are kept to recognise it by.
const RECENT_TEXTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskSync {
    /// The buffer and the disk agree.
    Clean,
    /// The buffer has changes that the disk lacks.
    Unsaved,
    /// The disk changed under a clean buffer, so the disk is the truth.
    Stale,
    /// Both changed.
    Diverged,
}

/// A buffer's text at one moment. Two are the same moment only if their `Arc`s are the same.
#[derive(Debug)]
pub struct BufferSnapshot {
    pub rope: Rope,
    /// As the editor counts.
    pub version: i32,
    fingerprint: OnceLock<Fingerprint>,
}

impl BufferSnapshot {
    fn new(rope: Rope, version: i32) -> Arc<Self> {
        Arc::new(Self { rope, version, fingerprint: OnceLock::new() })
    }

    pub fn fingerprint(&self) -> Fingerprint {
        *self.fingerprint.get_or_init(|| endings::fingerprint(&self.rope.to_string()))
    }
}

/// The lines that one edit replaced.
#[derive(Clone, Debug)]
pub struct LineEdit {
    pub old: Range<usize>,
    /// The new number of the line that followed them.
    pub new_end: usize,
}

/// The text on disk that a buffer derives from.
#[derive(Clone, Debug)]
enum Baseline {
    /// The disk has not been read since the file was opened with this stamp and this text.
    Opened(Option<FileStamp>, Arc<BufferSnapshot>),
    /// `None` if there was no such file.
    Known(Option<Fingerprint>),
}

/// What a look at the disk found out about a buffer.
#[derive(Clone, Debug)]
pub struct DiskComparison {
    pub sync: DiskSync,
    /// The text on disk that the buffer derives from. `None` if there was no such file.
    pub baseline: Option<Fingerprint>,
    stamp: Option<FileStamp>,
    /// The latest of the buffer's texts that the disk has held.
    agreed: Option<Arc<BufferSnapshot>>,
    /// The save that this look has taken into account.
    save: Option<Arc<BufferSnapshot>>,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    now: Arc<BufferSnapshot>,
    /// The texts before `now`, oldest first.
    recent: VecDeque<Arc<BufferSnapshot>>,
    baseline: Baseline,
    /// The file's stamp when the disk was last seen to hold the baseline.
    baseline_stamp: Option<Option<FileStamp>>,
    /// Shared by all the clones of one opening of the file.
    identity: Arc<()>,
    /// The text when the editor reported a save, until the disk has been read.
    unchecked_save: Option<Arc<BufferSnapshot>>,
}

impl Buffer {
    pub fn open(text: Rope, version: i32, stamp: Option<FileStamp>) -> Self {
        let now = BufferSnapshot::new(text, version);
        let baseline = Baseline::Opened(stamp, Arc::clone(&now));
        Self {
            now,
            recent: VecDeque::new(),
            baseline,
            baseline_stamp: None,
            identity: Arc::default(),
            unchecked_save: None,
        }
    }

    pub fn now(&self) -> &Arc<BufferSnapshot> {
        &self.now
    }

    /// The texts that the buffer has had since `earlier`, as far as they are still kept. Newest first.
    pub fn texts_since<'a>(
        &'a self,
        earlier: &'a Arc<BufferSnapshot>,
    ) -> impl Iterator<Item = &'a BufferSnapshot> {
        let texts = [&self.now].into_iter().chain(self.recent.iter().rev());
        texts.take_while(|text| !Arc::ptr_eq(text, earlier)).map(Arc::as_ref)
    }

    /// Makes the edits, and gives the lines that each replaced. Offsets out of range are clamped.
    pub fn edit(&mut self, edits: &[Splice], version: i32) -> Vec<LineEdit> {
        let mut rope = self.now.rope.clone();
        let mut line_edits = Vec::new();
        for Splice { range, text } in edits {
            let end = rope.byte_to_char(range.end.min(rope.len_bytes()));
            let start = rope.byte_to_char(range.start.min(rope.len_bytes())).min(end);
            line_edits.push(line_edit(&rope, start..end, text));
            rope.remove(start..end);
            rope.insert(start, text);
        }
        if self.recent.len() == RECENT_TEXTS {
            self.recent.pop_front();
        }
        self.recent.push_back(std::mem::replace(&mut self.now, BufferSnapshot::new(rope, version)));
        line_edits
    }

    /// Gives the text that the editor says it saved.
    pub fn mark_saved(&mut self) -> Arc<BufferSnapshot> {
        Arc::clone(self.unchecked_save.insert(Arc::clone(&self.now)))
    }

    /// Whether this is `earlier` after more edits, and not the same file opened anew.
    pub fn continues(&self, earlier: &Self) -> bool {
        Arc::ptr_eq(&self.identity, &earlier.identity)
    }

    /// Whether the disk, which has this stamp, is known to hold the baseline. It then needs no look.
    pub fn knows_disk(&self, stamp: Option<FileStamp>) -> bool {
        self.unchecked_save.is_none() && self.baseline_stamp == Some(stamp)
    }

    /// Compares the buffer with the file's text on disk. This hashes both, so only jobs call it.
    pub fn compare(&self, disk_text: Option<&str>, stamp: Option<FileStamp>) -> DiskComparison {
        let disk = disk_text.map(endings::fingerprint);
        let save = self.unchecked_save.clone();
        if disk == Some(self.now.fingerprint()) {
            let agreed = Some(Arc::clone(&self.now));
            return DiskComparison { sync: DiskSync::Clean, baseline: disk, stamp, agreed, save };
        }
        let mut baseline = match &self.baseline {
            Baseline::Known(baseline) => *baseline,
            Baseline::Opened(opened, _) if *opened == stamp => disk,
            Baseline::Opened(_, text) => Some(text.fingerprint()),
        };
        let mut agreed = None;
        if disk != baseline {
            // A recent text on disk is a save or a reload that typing has overtaken. Any other text
            // after a save was put there by another program, such as a formatter.
            agreed = disk_text.and_then(|text| self.find_recent(text)).or_else(|| save.clone());
            if let Some(agreed) = &agreed {
                baseline = Some(agreed.fingerprint());
            }
        }
        let sync = if disk == baseline {
            DiskSync::Unsaved
        } else if baseline == Some(self.now.fingerprint()) {
            DiskSync::Stale
        } else {
            DiskSync::Diverged
        };
        DiskComparison { sync, baseline, stamp, agreed, save }
    }

    /// Keeps what a comparison found, so that it holds after the texts that showed it are gone.
    pub fn rebase(&mut self, comparison: &DiskComparison) {
        self.baseline = Baseline::Known(comparison.baseline);
        self.baseline_stamp = match comparison.sync {
            DiskSync::Clean | DiskSync::Unsaved => Some(comparison.stamp),
            DiskSync::Stale | DiskSync::Diverged => None,
        };
        if let Some(save) = &comparison.save {
            self.unchecked_save.take_if(|unchecked| Arc::ptr_eq(unchecked, save));
        }
        if let Some(agreed) = &comparison.agreed {
            if Arc::ptr_eq(agreed, &self.now) {
                self.recent.clear();
            } else if let Some(index) = self.recent.iter().position(|text| Arc::ptr_eq(text, agreed)) {
                self.recent.drain(..index);
            }
        }
    }

    fn find_recent(&self, disk_text: &str) -> Option<Arc<BufferSnapshot>> {
        // Only a text of the right length, with either kind of line ending, is worth hashing.
        let with_lf = disk_text.len() - disk_text.matches("\r\n").count();
        let lengths = [disk_text.len(), with_lf, with_lf + disk_text.matches('\n').count()];
        let disk = endings::fingerprint(disk_text);
        for text in self.recent.iter().rev() {
            let may_match =
                lengths.iter().any(|length| length.abs_diff(text.rope.len_bytes()) <= "\r\n".len());
            if may_match && text.fingerprint() == disk {
                return Some(Arc::clone(text));
            }
        }
        None
    }
}

fn line_edit(rope: &Rope, chars: Range<usize>, text: &str) -> LineEdit {
    let first = rope.char_to_line(chars.start);
    let last = rope.char_to_line(chars.end);
    let new_last = first + text.matches('\n').count();
    let ends_a_line = text.ends_with('\n') || (text.is_empty() && chars.start == rope.line_to_char(first));
    if ends_a_line && chars.end == rope.line_to_char(last) {
        LineEdit { old: first..last, new_end: new_last }
    } else {
        LineEdit { old: first..last + 1, new_end: new_last + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(buffer: &mut Buffer, keys: &str) {
        buffer.edit(&[Splice { range: 0..0, text: keys.into() }], 0);
    }

    fn clean(text: &str) -> Buffer {
        let mut buffer = Buffer::open(text.into(), 0, None);
        buffer.rebase(&buffer.compare(Some(text), None));
        buffer
    }

    #[test]
    fn typing_over_a_changed_disk_hashes_one_text_for_each_look() {
        let mut buffer = clean("a\n");
        for _ in 0..50 {
            typed(&mut buffer, "x");
        }
        let elsewhere = "changed elsewhere\n".repeat(10);
        assert_eq!(buffer.compare(Some(&elsewhere), None).sync, DiskSync::Diverged);
        assert!(buffer.recent.iter().skip(1).all(|text| text.fingerprint.get().is_none()));
    }

    #[test]
    fn a_save_is_told_from_a_formatters_work_however_late_it_is_reported() {
        let mut buffer = clean("a\n");
        typed(&mut buffer, "saved ");
        typed(&mut buffer, "later ");
        buffer.mark_saved();
        assert_eq!(buffer.compare(Some("saved a\n"), None).sync, DiskSync::Unsaved);
        assert_eq!(buffer.compare(Some("later saved a\n"), None).sync, DiskSync::Clean);
        assert_eq!(buffer.compare(Some("LATER SAVED A\n"), None).sync, DiskSync::Stale);
    }
}
