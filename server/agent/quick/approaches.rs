//! Where a request may be carried out, and how, the likeliest first.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::clues::{Clues, is_about_comments, whole_matches};
use super::target::{Target, with_preamble};
use crate::agent::prompt::mention;
use crate::evidence::Part;
use crate::map::{self, Definition, Kind};
use crate::message::Prompt;
use crate::text::{self, endings};
use crate::tools::ToolContext;
use crate::workspace::RelPath;

const MAX_FILES: usize = 4;
const MAX_RENAMED_FILES: usize = 20;
const MAX_PLACES_AT_ONCE: usize = 4;
const MAX_APPROACHES: usize = 6;
/// A tiny model loses its way in more lines than this.
const SHORT_LINES: usize = 40;

// What each sign that a passage is meant is worth.
const NAMED: f32 = 5.0;
const QUOTED: f32 = 3.0;
const BEST_IN_MAP: f32 = 2.0;
const IN_FAILURE: f32 = 1.5;
const IN_NAMED_TYPE: f32 = 1.5;
const HAS_BEST_LINE: f32 = 1.0;

pub enum Approach {
    /// The model rewrites each of these.
    Rewrite(Vec<Passage>),
    /// The model writes a function of this name, to go below that one.
    Add { name: String, below: Target },
    /// It needs no model.
    Rename { old: String, new: String, within: Vec<Target> },
}

#[derive(Clone)]
pub struct Passage {
    pub target: Target,
    /// Absent for lines that are no definition.
    pub definition: Option<Definition>,
    is_nested: bool,
    score: f32,
}

pub struct Approaches {
    /// Each with its score and how often it has been tried.
    all: Vec<(Approach, f32, u16)>,
}

impl Approaches {
    /// `failure` is what the checks print before any change.
    pub fn find(prompt: &Prompt, failure: &str, is_guided: bool, context: &ToolContext) -> Result<Self> {
        let likeliest = Target::find(prompt, context)?;
        let clues = Clues::of(&prompt.text);
        let mut passages = Vec::new();
        if !likeliest.is_chosen {
            for path in files(prompt, &likeliest, &clues, context) {
                passages
                    .extend(passages_in(&path, &prompt.text, &clues, failure, context).unwrap_or_default());
            }
        }
        let is_likeliest = |passage: &&mut Passage| {
            passage.target.path == likeliest.path && passage.target.lines.end == likeliest.lines.end
        };
        match passages.iter_mut().find(is_likeliest) {
            Some(passage) => passage.score += BEST_IN_MAP,
            None => passages.push(Passage {
                target: likeliest,
                definition: None,
                is_nested: false,
                score: HAS_BEST_LINE,
            }),
        }
        // A tiny model would only copy them, slowly and with slips.
        if !is_guided || is_about_comments(&prompt.text) {
            for Passage { target, definition, .. } in &mut passages {
                if let Some(definition) = definition {
                    target.lines = with_preamble(&Vec::from_iter(target.file_text.lines()), definition);
                }
            }
        }
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        let best = passages[0].score;
        let mut all = Vec::new();
        if !passages[0].target.is_chosen {
            all.extend(
                rename(&clues, &passages, context)
                    .filter(|_| is_guided)
                    .map(|approach| (approach, 2.0 * best)),
            );
            all.extend(addition(&clues, &passages).map(|approach| (approach, 3.0 * best)));
            all.extend(several(&clues, &passages).map(|(approach, weight)| (approach, weight * best)));
        }
        passages.retain(|passage| passage.score >= best / 5.0);
        all.extend(
            passages
                .into_iter()
                .take(MAX_APPROACHES)
                .map(|passage| (Approach::Rewrite(vec![passage.clone()]), passage.score)),
        );
        Ok(Self { all: all.into_iter().map(|(approach, score)| (approach, score, 0)).collect() })
    }

    /// Each try lowers an approach's chances. Gives it with the number of earlier tries.
    pub fn next(&mut self) -> Option<(&Approach, u16)> {
        self.all.retain(|(approach, _, tries)| *tries == 0 || !matches!(approach, Approach::Rename { .. }));
        let chance = |(_, score, tries): &(Approach, f32, u16)| score / f32::from(1 + tries);
        let (approach, _, tries) = self.all.iter_mut().min_by(|a, b| chance(b).total_cmp(&chance(a)))?;
        *tries += 1;
        Some((approach, *tries - 1))
    }
}

impl Passage {
    fn name(&self) -> &str {
        self.definition.as_ref().map_or("", |definition| &definition.name)
    }

    fn is_function(&self) -> bool {
        self.definition.as_ref().is_some_and(|definition| definition.kind == Kind::Function)
    }

    fn has(&self, word: &str) -> bool {
        whole_matches(self.target.code(), word).next().is_some()
    }
}

/// Those that the request names, or else the likeliest ones that are no tests.
fn files(prompt: &Prompt, likeliest: &Target, clues: &Clues, context: &ToolContext) -> Vec<RelPath> {
    let mut paths: Vec<_> =
        mention::named(&prompt.text, context, true).found.into_iter().map(|mention| mention.path).collect();
    paths.retain(|path| !context.is_folder(path));
    if paths.is_empty() {
        let overlay = context.overlay();
        paths.push(likeliest.path.clone());
        paths.extend(
            clues
                .literals
                .iter()
                .filter_map(|word| context.index.files_mentioning(word, &overlay).into_iter().next()),
        );
        paths.extend(
            context
                .index
                .best_definitions(&prompt.text, &overlay, MAX_APPROACHES)
                .0
                .into_iter()
                .map(|(path, _)| path),
        );
        paths.retain(|path| Part::of(path, &[]) == Part::Code);
    }
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| seen.insert(path.clone()));
    paths.truncate(MAX_FILES);
    paths
}

fn whole_file(path: &RelPath, context: &ToolContext) -> Option<Target> {
    let file_text: Arc<str> = endings::to_lf(&context.file(path).ok()?.text?).into();
    // `new` refuses a file with a private key, and more lines than a model should get.
    let first = file_text.lines().position(|line| !line.trim().is_empty())?;
    let checked = Target::new(path.clone(), file_text, first..first + 1).ok()?;
    Some(Target { lines: 0..text::line_count(&checked.file_text), ..checked })
}

/// The file's definitions and the runs of lines between them, each with its score.
fn passages_in(
    path: &RelPath,
    request: &str,
    clues: &Clues,
    failure: &str,
    context: &ToolContext,
) -> Option<Vec<Passage>> {
    let file = whole_file(path, context)?;
    let definitions = map::outline(path, &file.file_text)?;
    let lines_of = |definition: &Definition| definition.line as usize - 1..definition.last_line as usize;
    let mut passages = Vec::new();
    for definition in &definitions {
        let lines = lines_of(definition);
        let is_around =
            |other: &&Definition| other.line < definition.line && other.last_line >= definition.last_line;
        let outer: Vec<_> = definitions.iter().filter(is_around).collect();
        if lines.len() <= if definition.kind == Kind::Type { SHORT_LINES } else { 5 * SHORT_LINES } {
            let in_named_type = outer.iter().map(|outer| clues.names(&outer.name)).fold(0.0, f32::max);
            let score = NAMED * clues.names(&definition.name) + IN_NAMED_TYPE * in_named_type;
            let target = Target { lines, ..file.clone() };
            passages.push(Passage {
                target,
                definition: Some(definition.clone()),
                is_nested: !outer.is_empty(),
                score,
            });
        }
    }
    let taken: Vec<_> = passages.iter().map(|passage| passage.target.lines.clone()).collect();
    for lines in loose_lines(&file.file_text, &taken) {
        passages.push(Passage {
            target: Target { lines, ..file.clone() },
            definition: None,
            is_nested: false,
            score: 0.0,
        });
    }
    for literal in &clues.literals {
        let mut holders: Vec<_> =
            passages.iter_mut().filter(|passage| passage.name() != literal && passage.has(literal)).collect();
        // Where it is defined, the places that use it are less likely to be meant.
        let is_defined = definitions.iter().any(|definition| definition.name == *literal);
        let share = QUOTED / (holders.len() as f32).sqrt() / if is_defined { 3.0 } else { 1.0 };
        for passage in &mut holders {
            passage.score += share;
        }
    }
    context.index.wait_until_ready();
    let (best, best_line) = context.index.best_in_file(request, path, &file.file_text);
    let failing_lines = lines_in_failure(path, failure);
    for passage in &mut passages {
        let lines = &passage.target.lines;
        let signs = [
            (best.as_ref().is_some_and(|best| lines_of(best) == *lines), HAS_BEST_LINE),
            (best_line.is_some_and(|line| lines.contains(&line)), HAS_BEST_LINE),
            (failing_lines.iter().any(|line| lines.contains(line)), IN_FAILURE),
            (passage.is_function() && failure.contains(&format!("{}(", passage.name())), IN_FAILURE),
        ];
        passage.score += signs.iter().filter(|(holds, _)| *holds).map(|(_, worth)| worth).sum::<f32>();
        // Of two that hold the same clues, the shorter is easier.
        passage.score /= 1.0 + lines.len() as f32 / (10 * SHORT_LINES) as f32;
    }
    Some(passages)
}

/// The short paragraphs of code that are in none of `taken`.
fn loose_lines(file_text: &str, taken: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut is_in_docstring = false;
    for (index, line) in file_text.lines().map(str::trim).enumerate() {
        let is_prose =
            is_in_docstring || ["#", "//", "/*", "*", "\"\"\""].iter().any(|mark| line.starts_with(mark));
        is_in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
        if line.is_empty() || is_prose || taken.iter().any(|lines| lines.contains(&index)) {
            continue;
        }
        match runs.last_mut() {
            Some(run) if run.end == index && run.len() < SHORT_LINES => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}

/// The lines of this file that a stack trace names, from zero.
fn lines_in_failure(path: &RelPath, failure: &str) -> Vec<usize> {
    let number_after = |(start, name): (usize, &str)| {
        let rest = &failure[start + name.len()..];
        let rest = rest.strip_prefix(':').or(rest.strip_prefix("\", line "))?;
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
    };
    failure.match_indices(path.as_str()).filter_map(number_after).collect()
}

fn rename(clues: &Clues, passages: &[Passage], context: &ToolContext) -> Option<Approach> {
    let (old, new) = clues.rename(|name| passages.iter().any(|passage| passage.has(name)))?;
    let is_scope = |passage: &&Passage| {
        passage.is_function() && passage.name() != old && clues.names(passage.name()) > 0.0
    };
    let within = if passages.iter().any(|passage| passage.name() == old) {
        let mut paths = context.index.files_mentioning(&old, &context.overlay());
        paths.retain(|path| Part::of(path, &[]) != Part::Passive);
        if paths.len() > MAX_RENAMED_FILES {
            return None;
        }
        paths.iter().filter_map(|path| whole_file(path, context)).collect()
    } else if let Some(scope) = passages.iter().filter(is_scope).find(|passage| passage.has(&old)) {
        vec![scope.target.clone()]
    } else {
        vec![whole_file(&passages.iter().find(|passage| passage.has(&old))?.target.path, context)?]
    };
    Some(Approach::Rename { old, new, within })
}

fn addition(clues: &Clues, passages: &[Passage]) -> Option<Approach> {
    let exists = |name: &str| {
        passages.iter().any(|passage| passage.name() == name || passage.has(&format!("{name}(")))
    };
    let name = clues.new_function(exists)?.to_owned();
    let functions = || passages.iter().filter(|passage| passage.is_function());
    let below =
        functions().find(|passage| passage.is_nested == clues.has_word("method")).or(functions().next())?;
    Some(Approach::Add { name, below: below.target.clone() })
}

/// All the definitions that the request names, with how likely that is beside the best one alone.
fn several(clues: &Clues, passages: &[Passage]) -> Option<(Approach, f32)> {
    let mut named: Vec<Passage> = Vec::new();
    for passage in passages.iter().filter(|passage| clues.names(passage.name()) > 0.0) {
        let overlaps = |other: &Passage| {
            let (one, other) = (&passage.target, &other.target);
            one.path == other.path && one.lines.start < other.lines.end && other.lines.start < one.lines.end
        };
        if !named.iter().any(|other| other.name() == passage.name() || overlaps(other)) {
            named.push(passage.clone());
        }
    }
    let is_listed = |one: &&Passage| named.iter().any(|other| clues.joins(one.name(), other.name()));
    let mut chosen: Vec<_> = named.iter().filter(is_listed).cloned().collect();
    let weight = if chosen.is_empty() { 0.8 } else { 2.5 };
    if chosen.is_empty() {
        chosen = named.into_iter().filter(|passage| clues.names(passage.name()) >= 1.0).collect();
    }
    (2..=MAX_PLACES_AT_ONCE).contains(&chosen.len()).then_some((Approach::Rewrite(chosen), weight))
}
