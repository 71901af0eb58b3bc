//! What the model is told. This file has a user's prompt, and the context that goes with it.

mod folder_instructions;
pub mod git_status;
pub mod mention;
mod passages;
pub mod system;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::config::Config;
use crate::message::{Image, Prompt};
use crate::prompts::slash_commands::SlashCommands;
use crate::protocol::{Attachment, MAX_PROMPT_BYTES, PromptInput, attempt_count};
use crate::provider::Model;
use crate::text::{self, keys};
use crate::tools::{ReadVersion, ToolContext};
use crate::workspace::{RelPath, Workspace};

/// The longest that the index may hold up a request.
const COLD_MAP_WAIT: Duration = Duration::from_millis(600);
const WARM_MAP_WAIT: Duration = Duration::from_millis(200);
const FOCUS_TOKENS: usize = 400;
const MAX_PASSAGE_BYTES: usize = 6000;
const MAX_IMAGES: usize = 20;
const MAX_SELECTION_BYTES: usize = 50 << 10;

/// What rides along with a prompt.
#[derive(Default)]
pub struct PromptContext {
    pub text: String,
    /// The versions of the files that it shows.
    pub versions: Vec<ReadVersion>,
    pub images: Vec<Image>,
    pub warnings: Vec<String>,
}

/// A small model gets the files that the prompt names even without `@`.
pub fn context(
    prompt: &Prompt,
    context: &ToolContext,
    config: &Config,
    model: &Model,
    is_guided: bool,
    is_follow_up: bool,
) -> Result<PromptContext> {
    if prompt.is_quick {
        return Ok(PromptContext::default());
    }
    let window = model.window();
    let is_small = model.has_small_window();
    let mut mentions = mention::named(&prompt.text, context, is_small);
    let mention::Attached { text: mut attached, versions, images } = mentions.attach(context);
    attached += &context.skills.hints(&prompt.text);
    if let Some((template, arguments)) = SlashCommands::find(config).invoked(&prompt.text) {
        let expansion = template.expand(arguments, context.workspace(), window)?;
        attached += &stands_for(&expansion);
    }
    if is_guided && attached.is_empty() && prompt.place.as_ref().is_none_or(|(_, lines)| lines.is_empty()) {
        context.index.wait_until_ready();
        attached = passages::for_question(&prompt.text, context, window.min(MAX_PASSAGE_BYTES));
    } else if (!is_small || attached.is_empty()) && (!is_follow_up || may_name_code(&prompt.text)) {
        context.index.wait(if context.index.is_complete() { WARM_MAP_WAIT } else { COLD_MAP_WAIT });
        let place = prompt.place.as_ref().map_or("", |(name, _)| name);
        let query = format!("{}\n{place}", prompt.text);
        let map = context.index.map(Some(&query), &context.overlay(), FOCUS_TOKENS.min(window / 40));
        if !map.text.is_empty() {
            attached = format!("[og: code that may bear on this, best first]\n{}{attached}", map.text);
        }
    }
    Ok(PromptContext { text: attached, versions, images, warnings: mentions.warnings })
}

/// A short follow-up in plain words is about the work in hand, where the map has nothing to add.
fn may_name_code(prompt: &str) -> bool {
    const SHORT_WORDS: usize = 12;
    let is_like_code = |word: &str| {
        let word = word.trim_end_matches(['.', ',', '?', '!']);
        word.contains(['_', '`', '/', '(', '.']) || word.chars().skip(1).any(char::is_uppercase)
    };
    prompt.split_whitespace().count() > SHORT_WORDS || prompt.split_whitespace().any(is_like_code)
}

/// What goes before a slash command that stands for this text.
pub fn stands_for(expansion: &str) -> String {
    format!("[og: the user's command below stands for this]\n{}\n", expansion.trim())
}

/// The user's words, with what they attached. No secret goes with them.
pub fn compose(input: PromptInput, workspace: &Workspace) -> Result<Prompt> {
    ensure!(input.images.len() <= MAX_IMAGES, "a prompt takes at most {MAX_IMAGES} images. Send fewer.");
    let attempts = input
        .attempts
        .map(|count| attempt_count(&count.to_string()))
        .transpose()
        .map_err(anyhow::Error::msg)?;
    let mut prompt =
        Prompt { images: input.images, is_quick: input.is_quick, attempts, ..Prompt::new(input.text) };
    if prompt.text.trim().is_empty() && !prompt.images.is_empty() {
        prompt.text = "Look at this image.".into();
    }
    for attachment in input.attachments {
        match attachment {
            Attachment::Selection { path, file_text, range } => {
                add_selection(&mut prompt, &path, &file_text, range, workspace);
            }
            Attachment::File { name, path, text } => {
                ensure!(
                    !workspace.is_secret(&path.unwrap_or_default(), &text),
                    "{name} holds secrets, so it is not sent. Take it out of the prompt."
                );
                prompt.context += &format!("The user attached {name}:\n{}", text::fenced("", &text));
            }
        }
    }
    ensure!(!prompt.text.trim().is_empty(), "the prompt is empty. Say what you would like.");
    ensure!(
        prompt.text.len() + prompt.context.len() <= MAX_PROMPT_BYTES,
        "the prompt is over the {} MiB limit. Save it as a file, and name the file.",
        MAX_PROMPT_BYTES >> 20
    );
    Ok(prompt)
}

fn add_selection(
    prompt: &mut Prompt,
    path: &Path,
    file_text: &str,
    range: Range<usize>,
    workspace: &Workspace,
) {
    let in_project = workspace.relative(path);
    let name = in_project.as_ref().map_or_else(|| path.display().to_string(), RelPath::to_string);
    // The rules for secrets apply to the bare name of a file outside the project.
    let rule_path = in_project.or_else(|| RelPath::within(path.parent()?, path)).unwrap_or_default();
    let first = text::head(file_text, range.start).matches('\n').count();
    let mut selected = file_text.get(range).unwrap_or_default();
    let without_keys;
    if workspace.is_secret(&rule_path, file_text) {
        selected = "(withheld: this file holds secrets)";
    } else if keys::has_key(file_text) {
        // The selection may begin and end inside a key, so whole lines are taken.
        let whole = keys::withhold(file_text);
        without_keys =
            whole.split_inclusive('\n').skip(first).take(selected.lines().count()).collect::<String>();
        selected = &without_keys;
    }
    let lines = first..first + selected.lines().count();
    if selected.trim().is_empty() {
        prompt.context += &format!("The user is in {name}, at line {}.\n", first + 1);
    } else {
        let shown = text::fenced("", &text::endings::to_lf(&text::clip(selected, MAX_SELECTION_BYTES)));
        prompt.context +=
            &format!("The user is looking at {name}, lines {}-{}:\n{shown}", first + 1, lines.end);
    }
    if selected.lines().any(|line| line.to_lowercase().contains("og:") && line.contains(&prompt.text)) {
        prompt.context +=
            "The request is from the `og:` comment there. If you change the code, remove that comment.\n";
    }
    prompt.place = Some((name, lines));
    prompt.seen_text = Some(file_text.into());
}
