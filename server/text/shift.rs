//! How typing has moved lines, found in far less time than a diff takes.

use std::ops::Range;

use ropey::Rope;

pub struct Shift {
    /// The old lines from the first that differs through the last.
    touched: Range<usize>,
    /// The new number of the line after them.
    new_end: usize,
}

impl Shift {
    pub fn between(old: &Rope, new: &Rope) -> Self {
        let head = common_bytes(old.chunks(), new.chunks(), false);
        let [old_back, new_back] = [old, new].map(|rope| rope.chunks_at_byte(rope.len_bytes()).0.reversed());
        let tail = common_bytes(old_back, new_back, true).min(old.len_bytes().min(new.len_bytes()) - head);
        let end = |rope: &Rope| rope.byte_to_line(rope.len_bytes() - tail) + 1;
        Self { touched: old.byte_to_line(head)..end(old), new_end: end(new) }
    }

    /// Where these old lines start now, unless the typing came near them.
    pub fn follow(&self, lines: Range<usize>, margin: usize) -> Option<usize> {
        if lines.end + margin <= self.touched.start {
            Some(lines.start)
        } else {
            (lines.start >= self.touched.end + margin).then(|| lines.start - self.touched.end + self.new_end)
        }
    }
}

fn common_bytes<'a>(
    mut old: impl Iterator<Item = &'a str>,
    mut new: impl Iterator<Item = &'a str>,
    from_end: bool,
) -> usize {
    let mut count = 0;
    loop {
        let (Some(old), Some(new)) = (old.next(), new.next()) else { return count };
        if old != new {
            let (old, new) = (old.bytes(), new.bytes());
            let is_same = |(a, b): &(u8, u8)| a == b;
            return count
                + if from_end {
                    old.rev().zip(new.rev()).take_while(is_same).count()
                } else {
                    old.zip(new).take_while(is_same).count()
                };
        }
        count += old.len();
    }
}

#[test]
fn a_line_that_is_followed_keeps_its_text() {
    let lines: Vec<_> = (0..2000).map(|number| format!("é{number}\n")).collect();
    let old = Rope::from(lines.concat());
    for seed in 0..200 {
        let (mut random, mut new) = (fastrand::Rng::with_seed(seed), old.clone());
        let at = random.usize(..old.len_chars() - 30);
        new.remove(at..at + random.usize(..30));
        new.insert(at, ["", "x", "\n", "è\n\n"][random.usize(..4)]);
        let shift = Shift::between(&old, &new);
        let followed: Vec<_> =
            (0..2000).filter_map(|line| Some((line, shift.follow(line..line + 1, 0)?))).collect();
        assert!(
            followed.len() > 1500 && followed.iter().all(|&(was, is)| new.line(is) == lines[was]),
            "seed {seed}"
        );
    }
}
