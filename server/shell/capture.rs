//! The start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;

use crate::text;

const HEAD_BYTES: usize = 12 << 10;
const TAIL_BYTES: usize = 20 << 10;
const LINE_BYTES: usize = 2000;

#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub fn render(&mut self) -> String {
        let tail = self.tail.make_contiguous();
        if self.dropped == 0 {
            return readable(&String::from_utf8_lossy(&[&self.head, &*tail].concat()));
        }
        // A character that straddles a cut decodes as a replacement character.
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(tail));
        format!(
            "{}\n[{} bytes dropped here. Filter the output, or redirect it to a file and search that.]\n{}",
            readable(head.trim_end_matches('\u{fffd}')),
            self.dropped,
            readable(tail.trim_start_matches('\u{fffd}'))
        )
    }
}

fn readable(output: &str) -> String {
    let line = |line: &str| match line.len() {
        ..=LINE_BYTES => line.to_owned(),
        length => {
            format!("{} [{} bytes of this line dropped]", text::head(line, LINE_BYTES), length - LINE_BYTES)
        }
    };
    text::printable(output).lines().map(line).collect::<Vec<_>>().join("\n")
}
