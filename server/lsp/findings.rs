//! The findings of a command such as `/review`, as diagnostics.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use tower_lsp::lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, TextDocumentContentChangeEvent};

use super::folder::Folder;
use super::position;
use crate::text;

const CODE: &str = "review";

/// A path, a line number and a message, after any list marker or emphasis.
static FINDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[\s\d.)*`-]*?[*`]*([^\s*`:]+):(\d+)[\d:-]*[*`]*[\s:–—-]*(.+)")
        .expect("the pattern is valid")
});

pub fn is_finding(diagnostic: &Diagnostic) -> bool {
    diagnostic.code == Some(NumberOrString::String(CODE.into()))
}

/// Moves a file's findings along with its text, and drops those whose line is edited. Gives whether any changed.
pub fn follow(
    findings: &mut Vec<(PathBuf, Diagnostic)>,
    path: &Path,
    changes: &[TextDocumentContentChangeEvent],
) -> bool {
    let mut has_changed = false;
    for change in changes {
        findings.retain_mut(|(file, finding)| {
            let line = finding.range.start.line;
            let shift = match change.range {
                _ if file != path => return true,
                Some(range) if range.start.line > line => return true,
                Some(range)
                    if range.end.line < line
                        || (range.end == finding.range.start && change.text.ends_with('\n')) =>
                {
                    change.text.matches('\n').count() as i64
                        - i64::from(range.end.line.saturating_sub(range.start.line))
                }
                // Whole lines that end just above it are deleted.
                Some(range)
                    if range.end == finding.range.start
                        && range.start.character == 0
                        && change.text.is_empty() =>
                {
                    i64::from(range.start.line) - i64::from(range.end.line)
                }
                _ => {
                    has_changed = true;
                    return false;
                }
            };
            for position in [&mut finding.range.start, &mut finding.range.end] {
                position.line = position.line.saturating_add_signed(shift as i32);
            }
            has_changed |= shift != 0;
            true
        });
    }
    has_changed
}

/// Each line of `answer` that starts with a file of the project and a line number.
pub async fn find_in(answer: &str, folder: &Folder) -> Vec<(PathBuf, Diagnostic)> {
    let mut findings = Vec::new();
    for found in answer.lines().filter_map(|line| FINDING.captures(line)) {
        let Ok(line) = found[2].parse::<u16>() else { continue };
        let Ok(Some((file, _))) = folder.project.text(&found[1]).await else { continue };
        let path = folder.absolute(file.as_str());
        let diagnostic = Diagnostic {
            range: position::of_lines(
                folder.client.documents.text(&path).as_ref(),
                line.saturating_sub(1).into(),
                1,
            ),
            severity: Some(DiagnosticSeverity::WARNING),
            source: Some("og".into()),
            code: Some(NumberOrString::String(CODE.into())),
            message: text::one_line(&found[3], 1000),
            ..Diagnostic::default()
        };
        findings.push((path, diagnostic));
    }
    findings
}
