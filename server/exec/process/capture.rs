//! A command's output in bounded memory: its start and its end for the model, and its news for the user.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::screen::Screen;
use crate::shell::ProgramRun;
use crate::text;

const MAX_PROGRAMS: usize = 10_000;
const HEAD_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 3 << 20;
/// The most that the user is sent of one line.
const LIVE_LINE_BYTES: usize = 2000;
/// The most that the user is sent at a time. Output that comes faster loses its older lines.
const LIVE_BYTES: usize = 8 << 10;
/// The most that the user is sent of one command, since front ends keep what they are sent.
const MAX_LIVE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Capture {
    screen: Screen,
    head: String,
    tail: LastLines,
    live: Live,
    /// By statement, how each program ended. A failure is never replaced, as by a later round of a loop.
    programs: BTreeMap<usize, Reported>,
    /// How long `head` was at the last report.
    reported_bytes: usize,
}

struct Reported {
    exit: i32,
    /// Where its output is in `head`.
    output: Range<usize>,
}

/// The last whole lines that fit a limit.
#[derive(Default)]
struct LastLines {
    bytes: VecDeque<u8>,
    dropped: usize,
}

#[derive(Default)]
struct Live {
    unsent: LastLines,
    /// What the user has been sent of the line that is not finished.
    sent_of_line: String,
    /// That line as it was at the last look.
    seen_of_line: String,
    sent_bytes: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let mut screen = std::mem::take(&mut self.screen);
        screen.push(bytes, |line, reports| {
            self.note_reports(reports);
            if self.tail.is_unused() && self.head.len() + line.len() < HEAD_BYTES {
                self.head.extend([line, "\n"]);
            } else {
                self.tail.push(line, TAIL_BYTES);
            }
            self.live.finish_line(&text::clip(line, LIVE_LINE_BYTES));
        });
        self.screen = screen;
    }

    fn note_reports(&mut self, reports: &[(usize, i32)]) {
        for &(number, exit) in reports.iter().filter(|(number, _)| *number < MAX_PROGRAMS) {
            let output = std::mem::replace(&mut self.reported_bytes, self.head.len())..self.head.len();
            if self.programs.get(&number).is_none_or(|earlier| earlier.exit == 0) {
                self.programs.insert(number, Reported { exit, output });
            }
        }
    }

    /// All the output of a command that has ended, and that of each program in it.
    pub fn take_all(&mut self) -> (String, Vec<ProgramRun>) {
        let is_whole = self.tail.is_unused();
        let head = self.head.clone();
        let all = self.take();
        let mut programs = Vec::new();
        for (&number, Reported { exit, output }) in &self.programs {
            let own = head.get(output.clone()).filter(|_| is_whole && self.programs.len() > 1);
            programs.push(ProgramRun { number, exit: *exit, output: own.unwrap_or(&all).to_owned() });
        }
        (all, programs)
    }

    /// What the user has not been sent yet. It only ever adds to what they have.
    pub fn take_live(&mut self) -> String {
        let live = &mut self.live;
        let mut news = String::new();
        if live.sent_bytes >= MAX_LIVE_BYTES {
            return news;
        }
        let unsent = std::mem::take(&mut live.unsent);
        if unsent.dropped > 0 {
            news += &format!("\n[{} bytes not shown]\n", unsent.dropped);
        }
        news += &unsent.text();
        // A line that only grows, such as a row of dots, is shown as it does. A progress bar is not.
        let line = text::clip(&self.screen.last_line(), LIVE_LINE_BYTES).into_owned();
        let was_seen = std::mem::replace(&mut live.seen_of_line, line.clone());
        if !was_seen.is_empty()
            && line.starts_with(&was_seen)
            && let Some(added) = line.strip_prefix(&live.sent_of_line)
        {
            news += added;
            live.sent_of_line = line;
        }
        live.sent_bytes += news.len();
        if live.sent_bytes >= MAX_LIVE_BYTES {
            news += "\n[The rest is shown when the command ends.]\n";
        }
        news
    }

    /// The command has ended, so its last line is finished too.
    pub fn end(&mut self) {
        if !self.screen.last_line().is_empty() {
            self.push(b"\n");
        }
        let last = std::mem::take(&mut self.screen);
        self.note_reports(last.last_reports());
    }

    /// The output since the last call. A line that is not finished is given again the next time.
    pub fn take(&mut self) -> String {
        let mut output = std::mem::take(&mut self.head);
        let tail = std::mem::take(&mut self.tail);
        if tail.dropped > 0 {
            let dropped = tail.dropped;
            output += &format!(
                "[{dropped} bytes dropped here. Filter the output, or redirect it to a file and search that.]\n"
            );
        }
        output += &tail.text();
        match self.screen.last_line() {
            line if line.is_empty() => _ = output.pop(),
            line => output += &line,
        }
        // The user need not be shown later what has been handed over now.
        self.live.unsent = LastLines::default();
        output
    }
}

impl LastLines {
    fn is_unused(&self) -> bool {
        self.bytes.is_empty() && self.dropped == 0
    }

    fn push(&mut self, line: &str, limit: usize) {
        self.bytes.extend(line.as_bytes());
        self.bytes.push_back(b'\n');
        while self.bytes.len() > limit
            && let Some(end) = self.bytes.iter().position(|&byte| byte == b'\n')
        {
            self.bytes.drain(..=end);
            self.dropped += end + 1;
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&Vec::from(self.bytes.clone())).into_owned()
    }
}

impl Live {
    fn finish_line(&mut self, line: &str) {
        let sent = std::mem::take(&mut self.sent_of_line);
        self.seen_of_line.clear();
        match line.strip_prefix(&sent) {
            Some(rest) => self.unsent.push(rest, LIVE_BYTES),
            // What was sent has been overwritten since, so the line starts anew.
            None => self.unsent.push(&format!("\n{line}"), LIVE_BYTES),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_reads_the_same_wherever_it_is_cut() {
        let output =
            "\x1b[1;31mré\x1b[0m\r\n10%\r99%\r\x1b[Kdone\nab\x08c\x1b]0;title\x07\n\x1b]never ended\nlast"
                .as_bytes();
        for cut in 0..output.len() {
            let mut capture = Capture::default();
            capture.push(&output[..cut]);
            capture.push(&output[cut..]);
            capture.end();
            assert_eq!(capture.take(), "ré\ndone\nac\n\nlast", "cut at {cut}");
        }
    }

    #[test]
    fn dots_are_sent_as_they_come_and_a_progress_bar_is_not() {
        let live = |pieces: &[&str]| {
            let mut capture = Capture::default();
            let mut send = |piece: &&str| {
                capture.push(piece.as_bytes());
                capture.take_live()
            };
            pieces.iter().map(&mut send).collect::<Vec<_>>()
        };
        assert_eq!(live(&[".", ".", ".", " ok\n"]), ["", "..", ".", " ok\n"]);
        assert_eq!(live(&["10%", "\r20%", "\r30%", "\rdone\n"]), ["", "", "", "done\n"]);
        assert_eq!(live(&["10%", "", "\rdone\n"]), ["", "10%", "\ndone\n"]);
    }
}
