//! Files that a prompt names.

use serde_json::json;

use crate::message::Call;
use crate::text;
use crate::tools::{self, ReadVersion, ToolContext};
use crate::workspace::RelPath;

const MAX_ATTACHED: usize = 10;

/// The files named with `@` and, if `bare_too`, those named without it.
pub fn named(prompt: &str, context: &ToolContext, bare_too: bool) -> Vec<RelPath> {
    let mut paths = Vec::new();
    let quoted = prompt.split("@\"").skip(1).filter_map(|rest| Some(format!("@{}", rest.split_once('"')?.0)));
    for word in quoted.chain(prompt.split_whitespace().map(String::from)).take(2000) {
        let word = word.trim_start_matches(['(', '`', '"', '\'']);
        let name = word
            .strip_prefix('@')
            .or(Some(word).filter(|word| bare_too && word.trim_end_matches('.').contains(['.', '/'])));
        let Some(name) =
            name.map(|name| name.trim_end_matches(['.', ',', ';', ':', '?', '!', ')', '`', '"', '\'']))
        else {
            continue;
        };
        let path = context
            .workspace()
            .resolve(name)
            .ok()
            .filter(|path| !name.is_empty() && context.staged.exists(path));
        paths.extend(path.filter(|path| !paths.contains(path)));
    }
    paths
}

/// Each file as `read` would give it, so that the model need not ask, and the versions that it shows.
pub fn attach(paths: &[RelPath], context: &ToolContext) -> (String, Vec<ReadVersion>) {
    let paths = &paths[..paths.len().min(MAX_ATTACHED)];
    let context = ToolContext { result_bytes: context.result_bytes / paths.len().max(1), ..context.clone() };
    let mut attached = String::new();
    let mut versions = Vec::new();
    for path in paths {
        let content = match tools::read(&Call::new("read", json!({"path": path})), &context) {
            Ok((content, read)) => {
                versions.extend(read);
                content
            }
            Err(error) => format!("{error:#}"),
        };
        attached += &format!("The user mentioned {path}:\n{}", text::fenced("", &content));
    }
    (attached, versions)
}
