//! The findings of a command such as `/review`, as diagnostics.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use tower_lsp::lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString};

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
