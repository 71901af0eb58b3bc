//! Pending hunks and commands as diagnostics, with their diffs on hover.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ropey::Rope;
use serde_json::json;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, Hover, HoverContents, MarkupContent, MarkupKind, Position,
    PublishDiagnosticsParams, Range,
};

use super::folder::Folder;
use super::{position, transcript};
use crate::protocol::{Approval, ApprovalKind, HunkState, HunkView, Operation};
use crate::text;
use crate::workspace::RelPath;

/// Something undecided, where it shows in one document.
pub struct Marker {
    range: Range,
    /// In the conversation file, only the heading: an underlined diff is hard to read.
    underlined: Range,
    pub approval: Arc<Approval>,
    /// With its file. Absent for a command.
    pub hunk: Option<(RelPath, HunkView)>,
}

impl Marker {
    fn in_source(text: Option<&Rope>, edits: &Arc<Approval>, path: &RelPath, hunk: &HunkView) -> Self {
        let range = position::of_lines(text, hunk.line, hunk.line_count);
        Self {
            range,
            underlined: range,
            approval: Arc::clone(edits),
            hunk: Some((path.clone(), hunk.clone())),
        }
    }

    fn touches(&self, range: Range) -> bool {
        let last_line = |range: Range| {
            range.end.line - u32::from(range.end.character == 0 && range.end.line > range.start.line)
        };
        self.range.start.line <= last_line(range) && range.start.line <= last_line(self.range)
    }

    fn diagnostic(&self) -> Diagnostic {
        let (severity, message) = match &self.hunk {
            Some((path, hunk)) if hunk.state == HunkState::Pending => (
                DiagnosticSeverity::INFORMATION,
                hunk_message(path, hunk) + &transcript::checks_summary(&self.approval),
            ),
            Some((path, hunk)) => (DiagnosticSeverity::WARNING, hunk_message(path, hunk)),
            None => (DiagnosticSeverity::WARNING, transcript::question(&self.approval)),
        };
        let hunk = self.hunk.as_ref().map(|(_, hunk)| hunk.id);
        Diagnostic {
            range: self.underlined,
            severity: Some(severity),
            source: Some("og".into()),
            message: text::printable(&message),
            data: Some(json!({"approvalId": self.approval.id, "hunk": hunk})),
            ..Diagnostic::default()
        }
    }
}

/// The markers that a range of a document touches, as its text is this very moment.
pub async fn markers(folder: &Folder, path: &Path, range: Range) -> Vec<Marker> {
    let (conversation, approvals) = {
        let screen = folder.screen.lock();
        (screen.conversation.clone(), screen.approvals.clone())
    };
    let mut markers = Vec::new();
    if path == folder.conversation_file.path {
        markers = in_conversation_file(folder, &approvals);
    } else if let Some(id) = conversation
        && let Some(edits) = approvals.iter().find(|approval| approval.is_edits())
        && let Some(file) = folder.relative(path)
    {
        let text = folder.client.documents.text(path);
        for hunk in folder.project.hunks_in(&id, file.clone()).await.unwrap_or_default() {
            // One past the end of the text shows on its last line.
            if hunk.line <= range.end.line as usize + 1
                && range.start.line as usize <= hunk.line + hunk.line_count
            {
                markers.push(Marker::in_source(text.as_ref(), edits, &file, &hunk));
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
        for approval in &screen.approvals {
            for file in approval.files() {
                let path = folder.absolute(file.path.as_str());
                let text = client.documents.text(&path);
                let markers = file
                    .hunks
                    .iter()
                    .map(|hunk| Marker::in_source(text.as_ref(), approval, &file.path, hunk));
                current.insert(path, markers.map(|marker| marker.diagnostic()).collect());
            }
        }
        for marker in in_conversation_file(folder, &screen.approvals) {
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
    let value = match (&marker.hunk, &marker.approval.kind) {
        (Some((_, hunk)), _) => {
            let mut value = text::fenced("diff", &text::printable(&hunk.diff));
            let checks = marker.approval.check_lines();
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

/// One line: Helix sets each line of a message flush right, over the code.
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

fn in_conversation_file(folder: &Folder, approvals: &[Arc<Approval>]) -> Vec<Marker> {
    if approvals.is_empty() {
        return Vec::new();
    }
    let text = folder.conversation_file.text();
    let blocks = transcript::blocks(&text);
    let mut markers = Vec::new();
    for approval in approvals {
        let mut mark = |label: String, hunk: Option<(&RelPath, &HunkView)>| {
            if let Some(&(underlined, range)) = blocks.get(label.as_str()) {
                let hunk = hunk.map(|(path, hunk)| (path.clone(), hunk.clone()));
                markers.push(Marker { range, underlined, approval: Arc::clone(approval), hunk });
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
