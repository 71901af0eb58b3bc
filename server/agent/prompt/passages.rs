//! The passages that answer a question best, for a model that cannot look for them itself.

use crate::text;
use crate::tools::ToolContext;
use crate::workspace::RelPath;

const MAX_DEFINITIONS: usize = 6;

/// In about `bytes`. A question that names nothing in the code is likely about the project as a whole.
pub fn for_question(question: &str, context: &ToolContext, bytes: usize) -> String {
    let (definitions, is_about_code) =
        context.index.best_definitions(question, &context.overlay(), MAX_DEFINITIONS);
    let mut passages = String::new();
    let mut add = |place: String, text: &str, most: usize| {
        let room = most.min(bytes.saturating_sub(passages.len()));
        if room > 200 {
            passages += &format!("[og: {place}]\n{}", text::fenced("", text::head(text, room)));
        }
    };
    if let Some((path, text)) = readme(context) {
        add(format!("the start of {path}"), &text, if is_about_code { bytes / 6 } else { bytes });
    }
    for (path, definition) in definitions.iter().filter(|_| is_about_code) {
        let Ok(text) = context.visible_text(path) else { continue };
        let (first, last) = (definition.line as usize, definition.last_line as usize);
        let code: String = text.split_inclusive('\n').take(last).skip(first - 1).collect();
        add(format!("{path}:{first}-{last}"), &code, bytes / 3);
    }
    passages
}

fn readme(context: &ToolContext) -> Option<(RelPath, String)> {
    let mut names = context.workspace().disk.list(&RelPath::default()).ok()?;
    names.retain(|name| name.to_lowercase().starts_with("readme"));
    let path = RelPath::default().join(names.iter().min_by_key(|name| name.len())?);
    let text = context.visible_text(&path).ok()?;
    Some((path, text))
}
