//! The findings of a command such as `/review`, as diagnostics.

use std::path::PathBuf;

use regex::Regex;
use tower_lsp::lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString};

use super::position;
use super::server::{Project, Server};
use crate::text;

const CODE: &str = "review";

pub fn is_finding(diagnostic: &Diagnostic) -> bool {
    diagnostic.code == Some(NumberOrString::String(CODE.into()))
}

impl Server {
    /// Each line of `answer` that starts with a file of the project and a line number.
    pub fn findings_in(&self, project: &Project, answer: &str) -> Vec<(PathBuf, Diagnostic)> {
        let pattern = Regex::new(r"^[\s\d.)*`-]*?[*`]*([^\s*`:]+):(\d+)[\d:-]*[*`]*[\s:–—-]*(.+)")
            .expect("the pattern is valid");
        let finding = |line| {
            let found = pattern.captures(line)?;
            let file =
                project.workspace.resolve(&found[1]).ok().filter(|file| project.workspace.exists(file))?;
            let path = project.workspace.absolute(&file);
            let diagnostic = Diagnostic {
                range: position::of_lines(
                    self.peer.documents.text(&path).as_ref(),
                    found[2].parse::<u16>().ok()?.saturating_sub(1).into(),
                    1,
                ),
                severity: Some(DiagnosticSeverity::WARNING),
                source: Some("og".into()),
                code: Some(NumberOrString::String(CODE.into())),
                message: text::one_line(&found[3], 1000),
                ..Diagnostic::default()
            };
            Some((path, diagnostic))
        };
        answer.lines().filter_map(finding).collect()
    }
}
