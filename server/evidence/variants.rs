//! The other texts on which a check is run, to find out what it proves of a proposal.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::Regex;

use super::parts::Part;
use super::regions;
use crate::map::syntax;
use crate::protocol::HunkId;
use crate::review::{HunkSet, StagedSnapshot};
use crate::text::pattern;
use crate::workspace::{FileBytes, RelPath};

/// After this long, each hunk that is left counts as code without a look.
const SORTING_LIMIT: Duration = Duration::from_secs(2);

static TEST_DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(def|func|function) _?[Tt]est|#\[(\w+::)?test\b|\b(it|test)(\.\w+)?[( ]|@Test\b|\[(Fact|Test)\]",
    )
});

pub struct Variants {
    /// The user's code, with only the proposal's changes to tests.
    pub before: StagedSnapshot,
    /// The proposal, with the user's tests as they are.
    old_tests: StagedSnapshot,
    /// The same, with the proposal's new test files.
    old_and_new_tests: StagedSnapshot,
    pub changes_tests: bool,
    /// `before` has a test that the user's text lacks, and lacks none that the proposal has.
    pub adds_tests: bool,
    /// The hunks that change more than tests, comments or docs, each with its file.
    pub code_hunks: Vec<(RelPath, HunkId)>,
    new_test_files: Vec<RelPath>,
    changed_test_files: Vec<RelPath>,
}

impl Variants {
    /// `commands` are those of the checks. This reads files.
    pub fn of(staged: &StagedSnapshot, commands: &[String]) -> Result<Self> {
        let (mut tests, mut others) = (HunkSet::new(), HunkSet::new());
        let (mut in_before, mut in_old_tests) = (Vec::new(), Vec::new());
        let (mut code_hunks, mut new_test_files) = (Vec::new(), Vec::new());
        let (mut adds_tests, mut loses_tests) = (false, false);
        let count = |text: &str| TEST_DEFINITION.find_iter(text).count();
        let started = Instant::now();
        for (path, file) in staged.proposal.files() {
            let ids = file.phases().map(|(id, _)| id);
            let destination = staged.proposal.destination(path).unwrap_or(path);
            let (old, new) = (staged.base.content(path)?, staged.content(destination)?);
            let part = Part::of(path, commands);
            if part == Part::Tests {
                tests.insert(path.clone(), ids.collect());
                adds_tests |=
                    count(text_of(&new).unwrap_or_default()) > count(text_of(&old).unwrap_or_default());
                new_test_files.extend(old.is_none().then(|| path.clone()));
                continue;
            }
            others.insert(path.clone(), ids.collect());
            if part == Part::Passive {
                continue;
            }
            if let (Some(old_text), Some(new_text)) = (text_of(&old), text_of(&new)) {
                let with_new_tests = regions::mix(path, old_text, new_text);
                if with_new_tests != old_text {
                    adds_tests |= count(&with_new_tests) > count(old_text);
                    in_before.push((path.clone(), with_text(&old, &with_new_tests)));
                    in_old_tests.push((
                        destination.clone(),
                        with_text(&new, &regions::mix(path, new_text, old_text)),
                    ));
                }
            } else if let Some(new_text) = text_of(&new) {
                loses_tests |= regions::has_tests(path, new_text);
            }
            for id in &others[path] {
                if started.elapsed() > SORTING_LIMIT || changes_code(staged, path, *id, &new)? {
                    code_hunks.push((path.clone(), *id));
                }
            }
        }
        let mut changed_tests = tests.clone();
        changed_tests.retain(|path, _| !new_test_files.contains(path));
        Ok(Self {
            changes_tests: !tests.is_empty() || !in_before.is_empty(),
            adds_tests: adds_tests && !loses_tests,
            before: staged.without(&others).with_contents(&in_before)?,
            old_tests: staged.without(&tests).with_contents(&in_old_tests)?,
            old_and_new_tests: staged.without(&changed_tests).with_contents(&in_old_tests)?,
            code_hunks,
            new_test_files,
            changed_test_files: changed_tests.into_keys().collect(),
        })
    }

    /// The text on which this command runs the user's tests. One that names only new test files has none.
    pub fn old_tests_for(&self, command: &str) -> Option<&StagedSnapshot> {
        if !names_any(command, &self.new_test_files) {
            return Some(&self.old_tests);
        }
        names_any(command, &self.changed_test_files).then_some(&self.old_and_new_tests)
    }
}

fn names_any(command: &str, files: &[RelPath]) -> bool {
    let words: Vec<_> = command.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
    let has_stem = |file: &RelPath| file.name().split('.').next().is_some_and(|stem| words.contains(&stem));
    // The name `test` is a subcommand more often than a file.
    files
        .iter()
        .any(|file| command.contains(file.name()) || (has_stem(file) && file.name().contains(['_', '-'])))
}

fn changes_code(
    staged: &StagedSnapshot,
    path: &RelPath,
    hunk: HunkId,
    with: &Option<FileBytes>,
) -> Result<bool> {
    let destination = staged.proposal.destination(path).unwrap_or(path);
    let without = staged.without_hunk(path, hunk).content(destination)?;
    Ok(match (text_of(&without), text_of(with)) {
        (Some(without), Some(with)) if without != with => {
            !syntax::is_same_code(path, &regions::mix(path, without, with), with)
        }
        _ => without.as_ref().map(FileBytes::digest) != with.as_ref().map(FileBytes::digest),
    })
}

fn text_of(content: &Option<FileBytes>) -> Option<&str> {
    Some(content.as_ref()?.as_text()?.0)
}

fn with_text(content: &Option<FileBytes>, text: &str) -> Option<FileBytes> {
    Some(FileBytes::of_text(text, content.as_ref()?.as_text()?.1))
}
