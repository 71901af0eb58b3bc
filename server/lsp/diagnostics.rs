//! Pending hunks and commands as diagnostics, with their diffs on hover.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, Hover, HoverContents, MarkupContent, MarkupKind, Position, Range, Url,
};

use super::server::{Project, Server};
use super::{position, transcript};
use crate::event::{Approval, HunkState, HunkView, Operation, Subject};
use crate::text;

/// What the client has been sent, by file.
pub type Published = BTreeMap<PathBuf, Vec<Diagnostic>>;

/// Something undecided, where it shows in one document.
pub struct Marker {
    pub range: Range,
    /// In the conversation file, only the heading: an underlined diff is hard to read.
    underlined: Range,
    pub approval: Approval,
    /// With its file. Absent for a command.
    pub hunk: Option<(String, HunkView)>,
}

impl Marker {
    fn touches(&self, range: Range) -> bool {
        let last = |range: Range| {
            range.end.line - u32::from(range.end.character == 0 && range.end.line > range.start.line)
        };
        self.range.start.line <= last(range) && range.start.line <= last(self.range)
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let (severity, message) = match (&self.hunk, &self.approval.subject) {
            (Some((path, hunk)), _) => {
                let severity = if hunk.state == HunkState::Pending {
                    DiagnosticSeverity::INFORMATION
                } else {
                    DiagnosticSeverity::WARNING
                };
                (severity, hunk_message(path, hunk))
            }
            (None, subject) => (DiagnosticSeverity::WARNING, transcript::question(subject)),
        };
        Diagnostic {
            range: self.underlined,
            severity: Some(severity),
            source: Some("og".into()),
            message: text::printable(&message),
            data: Some(
                json!({"approvalId": self.approval.id, "hunk": self.hunk.as_ref().map(|(_, hunk)| hunk.id)}),
            ),
            ..Diagnostic::default()
        }
    }
}

fn hunk_message(path: &str, hunk: &HunkView) -> String {
    let headline = match (hunk.state, hunk.operation) {
        (HunkState::Conflict, _) => format!("Conflict in {path}: these lines changed after the proposal"),
        (HunkState::Held, _) => format!("Held: {path} changed on disk, so reload it first"),
        (_, Operation::Edit) => format!("Proposed edit to {path}"),
        (_, Operation::Create) => format!("Proposed new file {path}"),
        (_, Operation::Delete) => format!("Proposed deletion of {path}"),
        (_, Operation::Rename) => {
            format!("Proposed rename of {path} to {}", hunk.to.as_deref().unwrap_or_default())
        }
    };
    // One line: Helix sets each line of a message flush right, over the code.
    let count = |sign| hunk.diff.lines().filter(|line| line.starts_with(sign)).count();
    format!("{headline} (+{} -{})", count('+'), count('-'))
}

impl Server {
    /// The markers that a range of a document touches, as its text is this very moment.
    pub fn markers(&self, project: &Project, path: &Path, range: Range) -> Vec<Marker> {
        let Some(agent) = project.agent() else { return Vec::new() };
        let mut markers = if path == project.chat.path {
            chat_markers(project, &agent.approvals())
        } else if let (Some(edits), Some(file)) = (agent.edits(), project.workspace.relative(path)) {
            // One past the end of the text shows on its last line.
            let is_near = |hunk: &HunkView| {
                hunk.line <= range.end.line as usize + 1
                    && range.start.line as usize <= hunk.line + hunk.line_count
            };
            let near: Vec<_> = agent.hunks_in(&file).into_iter().filter(is_near).collect();
            self.source_markers(path, &edits, file.as_str(), &near)
        } else {
            Vec::new()
        };
        markers.retain(|marker| marker.touches(range));
        markers
    }

    fn source_markers(&self, path: &Path, edits: &Approval, name: &str, hunks: &[HunkView]) -> Vec<Marker> {
        let text = self.peer.documents.text(path);
        let marker = |hunk: &HunkView| {
            let range = position::of_lines(text.as_ref(), hunk.line, hunk.line_count);
            Marker {
                range,
                underlined: range,
                approval: bare(edits),
                hunk: Some((name.to_owned(), hunk.clone())),
            }
        };
        hunks.iter().map(marker).collect()
    }

    pub fn publish_diagnostics(&self) {
        let mut current = Published::new();
        for project in self.projects().iter().filter(|_| !self.peer.can().hides_diagnostics) {
            let approvals = project.agent().map(|agent| agent.approvals()).unwrap_or_default();
            for (edits, file) in approvals
                .iter()
                .flat_map(|approval| approval.files().iter().map(move |file| (approval, file)))
            {
                let path = project.root().join(&file.path);
                let markers = self.source_markers(&path, edits, &file.path, &file.hunks);
                current.entry(path).or_default().extend(markers.iter().map(Marker::diagnostic));
            }
            let in_chat: Vec<_> = chat_markers(project, &approvals).iter().map(Marker::diagnostic).collect();
            current.extend((!in_chat.is_empty()).then(|| (project.chat.path.clone(), in_chat)));
        }
        for (path, finding) in self.projects().iter().flat_map(|project| project.findings.lock().clone()) {
            current.entry(path).or_default().push(finding);
        }
        let mut published = self.published.lock();
        for path in current.keys().chain(published.keys().filter(|path| !current.contains_key(*path))) {
            if current.get(path) != published.get(path) {
                let params = json!({"uri": self.peer.documents.uri(path), "diagnostics": current.get(path).unwrap_or(&Vec::new())});
                self.peer.notify("textDocument/publishDiagnostics", params);
            }
        }
        *published = current;
    }

    pub fn hover(&self, uri: &Url, at: Position) -> Option<Hover> {
        let path = self.peer.documents.path(uri);
        let marker = self
            .projects()
            .iter()
            .find_map(|project| self.markers(project, &path, Range::new(at, at)).into_iter().next())?;
        let value = match (&marker.hunk, &marker.approval.subject) {
            (Some((_, hunk)), _) => text::fenced("diff", &text::printable(&hunk.diff)),
            (_, Subject::Command { command, .. } | Subject::Save { command, .. }) => {
                text::fenced("sh", &text::printable(command))
            }
            _ => return None,
        };
        Some(Hover {
            contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
            range: Some(marker.range),
        })
    }
}

/// An approval without its files, which each of many markers need not copy.
fn bare(approval: &Approval) -> Approval {
    let subject = if approval.files().is_empty() {
        approval.subject.clone()
    } else {
        Subject::Edits { files: Vec::new() }
    };
    Approval { id: approval.id, revision: approval.revision, subject }
}

fn chat_markers(project: &Project, approvals: &[Approval]) -> Vec<Marker> {
    if approvals.is_empty() {
        return Vec::new();
    }
    let text = project.chat.text();
    let blocks = transcript::blocks(&text);
    let mut markers = Vec::new();
    for approval in approvals {
        let mut mark = |label: String, hunk| {
            markers.extend(blocks.get(label.as_str()).map(|&(underlined, range)| Marker {
                range,
                underlined,
                approval: bare(approval),
                hunk,
            }));
        };
        mark(transcript::question_label(approval.id), None);
        for file in approval.files() {
            file.hunks.iter().for_each(|hunk| {
                mark(transcript::hunk_label(hunk.id), Some((file.path.clone(), hunk.clone())))
            });
        }
    }
    markers
}
