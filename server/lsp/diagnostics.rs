//! Pending hunks and commands as diagnostics, with their diffs on hover.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ropey::Rope;
use serde_json::json;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, Hover, HoverContents, MarkupContent, MarkupKind, Position,
    PublishDiagnosticsParams, Range,
};

use super::folder::Folder;
use super::screen::{Pending, Screen};
use super::{position, transcript};
use crate::protocol::{ApprovalKind, CheckLine, HunkState, HunkView, Operation};
use crate::text;
use crate::workspace::RelPath;

const MAX_CHANGED_LINES: usize = 12;

/// Something undecided, where it shows in one document.
pub struct Marker {
    pub range: Range,
    /// In the conversation file, only the heading: an underlined diff is hard to read.
    underlined: Range,
    pub pending: Pending,
    /// With its file. Absent for a command.
    pub hunk: Option<(RelPath, HunkView)>,
}

impl Marker {
    fn in_source(text: Option<&Rope>, edits: &Pending, path: &RelPath, hunk: &HunkView) -> Self {
        let range = position::of_lines(text, hunk.line, hunk.line_count);
        Self { range, underlined: range, pending: edits.clone(), hunk: Some((path.clone(), hunk.clone())) }
    }

    fn touches(&self, range: Range) -> bool {
        let last_line = |range: Range| {
            range.end.line - u32::from(range.end.character == 0 && range.end.line > range.start.line)
        };
        self.range.start.line <= last_line(range) && range.start.line <= last_line(self.range)
    }

    fn diagnostic(&self) -> Diagnostic {
        let Pending { approval, conversation, .. } = &self.pending;
        let whose = self.pending.whose();
        let (severity, message) = match &self.hunk {
            Some((path, hunk)) if hunk.state == HunkState::Pending => {
                let headline =
                    hunk_message(path, hunk) + hunk.mark() + &transcript::checks_summary(approval) + &whose;
                let is_in_source = self.range == self.underlined;
                (
                    DiagnosticSeverity::INFORMATION,
                    if is_in_source { headline + &changed_lines(hunk) } else { headline },
                )
            }
            Some((path, hunk)) => (DiagnosticSeverity::WARNING, hunk_message(path, hunk) + &whose),
            None => (DiagnosticSeverity::WARNING, transcript::question(approval) + &whose),
        };
        let hunk = self.hunk.as_ref().map(|(_, hunk)| hunk.id);
        Diagnostic {
            range: self.underlined,
            severity: Some(severity),
            source: Some("og".into()),
            message: text::printable(&message),
            data: Some(json!({"sessionId": conversation, "approvalId": approval.id, "hunk": hunk})),
            ..Diagnostic::default()
        }
    }
}

/// The markers that a range of a document touches, as its text is this very moment.
pub async fn markers(folder: &Folder, path: &Path, range: Range) -> Vec<Marker> {
    let mut markers = Vec::new();
    if path == folder.conversation_file.path {
        markers = in_conversation_file(folder, &folder.screen.lock());
    } else if let Some(file) = folder.relative(path) {
        let mut pending = folder.screen.lock().pending();
        pending.retain(|edits| edits.approval.files().iter().any(|other| other.path == file));
        let text = folder.client.documents.text(path);
        // Every request leaves now, before the next keystroke.
        let requests: Vec<_> =
            pending.iter().map(|edits| folder.project.hunks_in(&edits.conversation, file.clone())).collect();
        for (edits, hunks) in pending.iter().zip(requests) {
            for hunk in hunks.await.unwrap_or_default() {
                // One past the end of the text shows on its last line.
                if hunk.line <= range.end.line as usize + 1
                    && range.start.line as usize <= hunk.line + hunk.line_count
                {
                    markers.push(Marker::in_source(text.as_ref(), edits, &file, &hunk));
                }
            }
        }
    }
    markers.retain(|marker| marker.touches(range));
    markers
}

/// Sends the diagnostics of each file for which they have changed.
pub fn publish(folder: &Folder) {
    let client = &folder.client;
    let mut screen = folder.screen.lock();
    let mut current: BTreeMap<PathBuf, Vec<Diagnostic>> = BTreeMap::new();
    if !client.can().hides_diagnostics {
        for edits in screen.pending() {
            for file in edits.approval.files() {
                let path = folder.absolute(file.path.as_str());
                let text = client.documents.text(&path);
                let markers =
                    file.hunks.iter().map(|hunk| Marker::in_source(text.as_ref(), &edits, &file.path, hunk));
                current.entry(path).or_default().extend(markers.map(|marker| marker.diagnostic()));
            }
        }
        for marker in in_conversation_file(folder, &screen) {
            current.entry(folder.conversation_file.path.clone()).or_default().push(marker.diagnostic());
        }
    }
    for (path, finding) in &screen.findings {
        current.entry(path.clone()).or_default().push(finding.clone());
    }
    let cleared = screen.diagnostics.keys().filter(|path| !current.contains_key(*path));
    for path in current.keys().chain(cleared) {
        if current.get(path) != screen.diagnostics.get(path)
            && let Some(uri) = client.documents.uri(path)
        {
            let diagnostics = current.get(path).cloned().unwrap_or_default();
            client.notify(
                "textDocument/publishDiagnostics",
                PublishDiagnosticsParams::new(uri, diagnostics, None),
            );
        }
    }
    screen.diagnostics = current;
}

pub async fn hover(folder: &Folder, path: &Path, at: Position) -> Option<Hover> {
    let marker = markers(folder, path, Range::new(at, at)).await.into_iter().next()?;
    let value = match (&marker.hunk, &marker.pending.approval.kind) {
        (Some((_, hunk)), _) => {
            let mut value = text::fenced("diff", &text::printable(&hunk.diff));
            let checks =
                marker.pending.approval.check_lines().iter().map(CheckLine::marked).collect::<Vec<_>>();
            if !checks.is_empty() {
                value += &text::fenced("text", &checks.join("\n"));
            }
            value
        }
        (None, ApprovalKind::Action { command, .. } | ApprovalKind::Save { command, .. }) => {
            text::fenced("sh", &text::printable(command))
        }
        (None, ApprovalKind::Edits { .. }) => return None,
    };
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(marker.range) })
}

/// The lines that a hunk removes and adds, to go below its headline.
fn changed_lines(hunk: &HunkView) -> String {
    let changed: Vec<_> = hunk.diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
    let indent = |line: &&str| line[1..].len() - line[1..].trim_start_matches([' ', '\t']).len();
    let shared = changed.iter().filter(|line| !line[1..].trim().is_empty()).map(indent).min().unwrap_or(0);
    // The old lines are on the screen anyway, so they are the first to be left out.
    let is_shown = |line: &&&str| changed.len() <= MAX_CHANGED_LINES || line.starts_with('+');
    let shown: Vec<_> = changed.iter().filter(is_shown).collect();
    let mut lines = String::new();
    for line in shown.iter().take(MAX_CHANGED_LINES) {
        let code = line.get(1 + shared..).unwrap_or_default().replace('\t', "    ");
        lines += &format!("\n{} {}", &line[..1], text::clip(code.trim_end(), 160));
    }
    if shown.len() > MAX_CHANGED_LINES {
        lines += &format!("\n+ … and {} more", text::count(shown.len() - MAX_CHANGED_LINES, "line"));
    }
    lines
}

fn hunk_message(path: &RelPath, hunk: &HunkView) -> String {
    let headline = match (hunk.state, hunk.operation) {
        (HunkState::Conflict, _) => format!("Conflict in {path}: these lines changed after the proposal"),
        (HunkState::Held, _) => format!("Held: {path} changed on disk, so reload it first"),
        (_, Operation::Edit) => format!("Proposed edit to {path}"),
        (_, Operation::Create) => format!("Proposed new file {path}"),
        (_, Operation::Delete) => format!("Proposed deletion of {path}"),
        (_, Operation::Binary | Operation::Mode | Operation::Link) => {
            return format!("Proposed {}", hunk.describe(path).trim_start_matches("the "));
        }
        (_, Operation::Rename) => {
            format!("Proposed rename of {path} to {}", hunk.to.as_ref().unwrap_or(path))
        }
    };
    let count = |sign| hunk.diff.lines().filter(|line| line.starts_with(sign)).count();
    format!("{headline} (+{} -{})", count('+'), count('-'))
}

fn in_conversation_file(folder: &Folder, screen: &Screen) -> Vec<Marker> {
    let pending = screen.conversation.as_ref().map(|id| screen.pending_of(id)).unwrap_or_default();
    if pending.is_empty() {
        return Vec::new();
    }
    let text = folder.conversation_file.text();
    let blocks = transcript::blocks(&text);
    let mut markers = Vec::new();
    for pending in pending {
        let approval = &pending.approval;
        let mut mark = |label: String, hunk: Option<(&RelPath, &HunkView)>| {
            if let Some(&(underlined, range)) = blocks.get(label.as_str()) {
                let hunk = hunk.map(|(path, hunk)| (path.clone(), hunk.clone()));
                markers.push(Marker { range, underlined, pending: pending.clone(), hunk });
            }
        };
        mark(transcript::question_label(approval.id), None);
        for file in approval.files() {
            for hunk in &file.hunks {
                mark(transcript::hunk_label(hunk.id), Some((&file.path, hunk)));
            }
        }
    }
    markers
}
