//! Decides how much of a streaming answer can be shown, while markup may yet turn up in it.

use super::Delta;
use super::markup::{self, CALL_TAGS, END_THINK, THINK};

#[derive(Default, PartialEq)]
enum Phase {
    /// A lone closing tag may still reveal all this to be reasoning.
    #[default]
    Opening,
    Thinking,
    Answering,
    /// A call written as text has begun.
    Calling,
}

#[derive(Default)]
pub struct MarkupFilter {
    text: String,
    shown: usize,
    phase: Phase,
    /// The answer has begun, so white space counts.
    has_spoken: bool,
}

impl MarkupFilter {
    pub fn push(&mut self, text: &str, out: &mut Vec<Delta>) {
        self.text.push_str(text);
        if self.phase == Phase::Opening {
            if let Some(rest) = self.text.trim_start().strip_prefix(THINK) {
                (self.shown, self.phase) = (self.text.len() - rest.len(), Phase::Thinking);
            } else if text.contains('>')
                && let Some((reasoning, _)) = markup::split_reasoning(&self.text)
            {
                // It may quote a closing tag, which does not end it.
                out.push(Delta::Reasoning(self.take(reasoning.len())));
                self.phase = Phase::Thinking;
            }
        }
        if self.phase == Phase::Thinking {
            let end = self.text[self.shown..].find(END_THINK).map(|at| self.shown + at);
            out.push(Delta::Reasoning(self.take(end.unwrap_or_else(|| self.before_partial_tag()))));
            if let Some(end) = end {
                self.text.drain(..end + END_THINK.len());
                (self.shown, self.phase) = (0, Phase::Answering);
            }
        }
        if self.phase == Phase::Answering {
            let call =
                CALL_TAGS.iter().filter_map(|tag| markup::find_unquoted(&self.text, self.shown, tag)).min();
            if call.is_some() {
                self.phase = Phase::Calling;
            }
            self.speak(call.unwrap_or_else(|| self.before_partial_tag()), out);
        }
    }

    /// Whether the start of the answer is being held back only in case it is reasoning.
    pub fn is_holding(&self) -> bool {
        self.phase == Phase::Opening
            && !self.text.trim().is_empty()
            && self.before_partial_tag() == self.text.len()
    }

    pub fn release(&mut self, out: &mut Vec<Delta>) {
        if self.phase == Phase::Opening {
            self.phase = Phase::Answering;
            self.push("", out);
        }
    }

    /// Shows the rest, unless it turned out to be calls.
    pub fn finish(&mut self, calls_recovered: bool, out: &mut Vec<Delta>) {
        self.release(out);
        if self.phase != Phase::Thinking && !calls_recovered {
            self.speak(self.text.len(), out);
        }
    }

    fn speak(&mut self, end: usize, out: &mut Vec<Delta>) {
        let text = self.take(end);
        let text = if self.has_spoken { &text } else { text.trim_start_matches(['\n', '\r']) };
        if !text.is_empty() {
            self.has_spoken = true;
            out.push(Delta::Text(text.to_owned()));
        }
    }

    fn take(&mut self, end: usize) -> String {
        let start = self.shown;
        self.shown = end.max(start);
        self.text[start..self.shown].to_owned()
    }

    fn before_partial_tag(&self) -> usize {
        let tags = CALL_TAGS.iter().chain(&[THINK, END_THINK]);
        let begun = tags.flat_map(|tag| (1..tag.len()).map(|length| &tag[..length]));
        self.text.len() - begun.filter(|start| self.text.ends_with(start)).map(str::len).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_closing_tag_does_not_end_unopened_reasoning() {
        let (mut markup_filter, mut out) = (MarkupFilter::default(), Vec::new());
        markup_filter.push("`</think>`</think>a", &mut out);
        out.retain(|delta| matches!(delta, Delta::Text(_)));
        assert!(matches!(&out[..], [Delta::Text(text)] if text == "a"));
    }
}
