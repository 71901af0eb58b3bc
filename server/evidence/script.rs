//! Finds the checks in a script, and has their programs report how they ended, whatever the script does
//! with that.

use super::programs::Program;
use super::roles::{Role, is_pure, roles};
use crate::shell::statements::{Link, Statement, statements};
use crate::shell::{ProgramRun, Script};
use crate::text::Splice;

/// A report is a terminal's control sequence, so it shows nowhere, and needs no file. Descriptor 9 gets
/// it past any redirection.
const PRELUDE: &str = r"exec 9>&2; export OG_REPORT='\033]og;%s;%s\007'; ";
/// Takes all of a program's output, so that `head` cannot cut the program short, and keeps a copy.
const DRAIN: &str =
    r#"(trap "" PIPE; tee -a ${OG_OUTPUT:-/dev/null}${OG_OUTPUT:+NUMBER} 2>/dev/null; cat >/dev/null)"#;

pub struct ScriptChecks<'a> {
    source: &'a str,
    /// `None` if the script is not understood.
    statements: Option<Vec<Statement>>,
    roles: Vec<Role>,
    /// The script is a check as a whole, so the programs that og does not recognise count too.
    is_check: bool,
}

/// A check that the model's script holds.
pub struct FoundCheck {
    pub command: String,
    /// Its program's statement, or `None` for the whole script.
    pub number: Option<usize>,
}

impl<'a> ScriptChecks<'a> {
    pub fn read(source: &'a str, is_check: bool) -> Self {
        let statements = statements(source);
        Self { source, roles: roles(statements.as_deref().unwrap_or_default()), statements, is_check }
    }

    /// Whether it can leave nothing behind but what its checks make.
    fn is_pure(&self) -> bool {
        let is_part_of_check = |statement: &Statement, role: &Role| {
            self.is_check && *role != Role::Edit && statement.next != Link::Background
        };
        let could_forge_report = self.source.contains("OG_") || self.source.contains("]og;");
        let mut all = self.all();
        self.statements.is_some()
            && !could_forge_report
            && all.all(|(_, statement, role)| is_pure(statement, role) || is_part_of_check(statement, role))
    }

    /// Has `script`, whose source this is, run so that its checks can be told.
    pub fn prepare(&self, script: &Script) -> Script {
        let has_checks = self.is_check || self.judges().next().is_some();
        Script { reporting: self.reporting(), is_pure: self.is_pure(), has_checks, ..script.clone() }
    }

    /// The script to run in its place, if it has a program to report on.
    fn reporting(&self) -> Option<String> {
        let mut splices = Vec::new();
        let mut insert = |at: usize, text: String, is_quoted: bool| {
            let text = if is_quoted { text.replace('$', r"\$").replace('"', "\\\"") } else { text };
            splices.push(Splice { range: at..at, text });
        };
        for (number, statement) in self.judges() {
            let report = format!("printf $OG_REPORT {number}");
            insert(statement.range.start, "{ ".into(), false);
            let after = format!(" && {report} 0 >&9 || (s=$?; {report} $s >&9; exit $s); }}");
            insert(statement.end, after, statement.within.is_quoted);
            if let Link::Pipe { at, with_stderr, is_quoted } = statement.next {
                let drain = DRAIN.replace("NUMBER", &number.to_string());
                insert(at, format!("{}| {drain} ", if with_stderr { "2>&1 " } else { "" }), is_quoted);
            }
        }
        splices.sort_by_key(|splice| splice.range.start);
        if splices.is_empty() {
            None
        } else {
            Some(format!("{PRELUDE}{}", Splice::apply_all(self.source, &splices)))
        }
    }

    /// The script's status, if no failure is hidden and no filter counts.
    pub fn true_exit(&self, exit: i32, runs: &[ProgramRun]) -> i32 {
        if let Some(failed) = runs.iter().find(|run| run.exit != 0) {
            return failed.exit;
        }
        let Some((last, _)) = self.judges().last() else { return exit };
        let mut rest = self.all().skip(last + 1).peekable();
        let ends_in_filter = rest.peek().is_some()
            && rest.all(|(_, statement, role)| {
                *role == Role::Reader && statement.words.first().is_some_and(|name| name != "exit")
            });
        if ends_in_filter && runs.iter().any(|run| run.number == last) { 0 } else { exit }
    }

    /// The statement with this number, as it was written.
    pub fn text(&self, number: usize) -> &str {
        self.all().nth(number).map_or("", |(_, statement, _)| &self.source[statement.range.clone()])
    }

    /// `has_edited` says that running it changed the project's sources.
    pub fn found(&self, has_edited: bool) -> Vec<FoundCheck> {
        if self.is_check {
            return vec![FoundCheck { command: self.whole_check(has_edited), number: None }];
        }
        let mut found = Vec::new();
        for (number, statement) in self.judges() {
            let text = self.text(number);
            let needs_its_place = statement.has_here_document
                || statement.is_piped_into
                || (statement.within.is_controlled && text.contains('$'));
            if !needs_its_place {
                found.push(FoundCheck { command: self.setup_for(number) + text, number: Some(number) });
            }
        }
        found
    }

    /// The program and all that comes before it, if the script is no more than that.
    pub(super) fn into_single_program(mut self) -> Option<(String, Program)> {
        let Role::Recognised(program) = self.roles.pop()? else { return None };
        let statement = self.statements.as_ref()?.last()?;
        let name = statement.words.first()?;
        let start = statement.range.start + self.source[statement.range.clone()].find(name.as_str())?;
        if self.roles.iter().all(|role| *role == Role::Setup) {
            Some((self.source[..start].to_owned(), program))
        } else {
            None
        }
    }

    /// The script without the edits before its programs, and the filters after them.
    fn whole_check(&self, has_edited: bool) -> String {
        let judges: Vec<_> = self.judges().map(|(number, _)| number).collect();
        let is_step = |(number, statement, role): &(usize, &Statement, &Role)| match role {
            // Any of those may have been what edited.
            Role::Unknown if has_edited => judges.last() == Some(number),
            Role::Preparation => !has_edited,
            Role::Unknown | Role::Assertion | Role::Recognised(_) => true,
            Role::Reader => matches!(statement.next, Link::Pipe { .. }) && !statement.is_piped_into,
            Role::Setup | Role::Edit => false,
        };
        let (Some((first, start, _)), Some(&last)) = (self.all().find(is_step), judges.last()) else {
            return self.source.trim().to_owned();
        };
        let mut command = self.setup_for(first);
        let from_start =
            format!("{command}{}", self.source[start.within.start.unwrap_or(start.range.start)..].trim());
        for step @ (number, statement, role) in self.all().skip(first) {
            let within = &statement.within;
            let is_handled = matches!(role, Role::Unknown | Role::Assertion) && !judges.contains(&number);
            if is_handled
                || within.is_controlled
                || within.is_negated
                || within.is_substituted
                || statement.has_here_document
                || within.subshells != start.within.subshells
            {
                return from_start;
            }
            if number == last {
                command += self.text(number);
            } else if number < last && (is_step(&step) || *role == Role::Setup || statement.is_piped_into) {
                command += &self.source[statement.range.start..statement.end];
                let is_pipe = matches!(statement.next, Link::Pipe { .. });
                command += if is_pipe { " | " } else { " && " };
            }
        }
        command
    }

    /// What gives this statement its folder and its variables, each with `&&` after it.
    fn setup_for(&self, number: usize) -> String {
        let Some((_, target, _)) = self.all().nth(number) else { return String::new() };
        let mut setup = String::new();
        for (_, statement, role) in self.all().take(number) {
            let is_over = statement.range.end <= target.range.start
                && target.within.subshells.starts_with(&statement.within.subshells);
            let has_program = |(_, other): (usize, &Statement)| {
                statement.range.contains(&other.range.start) && other.within.is_substituted
            };
            if *role == Role::Setup
                && is_over
                && !statement.within.is_controlled
                && !self.judges().any(has_program)
            {
                setup += &format!("{} && ", &self.source[statement.range.clone()]);
            }
        }
        setup
    }

    /// The statements whose failure is the script's, whatever follows them.
    fn judges(&self) -> impl Iterator<Item = (usize, &Statement)> {
        let last = self
            .roles
            .iter()
            .rposition(|role| matches!(role, Role::Recognised(_) | Role::Unknown | Role::Assertion));
        let judges = move |(number, statement, role): &(usize, &Statement, &Role)| {
            let next = self.statements.iter().find_map(|all| all.get(number + 1));
            let next = next.map(|next| next.words.join(" ")).unwrap_or_default();
            let name = next.split(' ').next().unwrap_or_default();
            let is_hushed = ["true", ":", "echo", "printf"].contains(&name) || next == "exit 0";
            let is_handled = match statement.next {
                Link::Or => !(is_hushed && last == Some(*number)),
                Link::And => **role == Role::Assertion && ["exit", "false"].contains(&name),
                _ => false,
            };
            let counts = self.is_check && !is_handled && !statement.within.is_condition;
            match role {
                _ if statement.within.is_negated || statement.next == Link::Background => false,
                Role::Recognised(_) => true,
                Role::Unknown => counts,
                Role::Assertion => counts && !statement.within.is_substituted,
                _ => false,
            }
        };
        self.all().filter(judges).map(|(number, statement, _)| (number, statement))
    }

    fn all(&self) -> impl Iterator<Item = (usize, &Statement, &Role)> {
        let statements = self.statements.as_deref().unwrap_or_default();
        statements
            .iter()
            .zip(&self.roles)
            .enumerate()
            .map(|(number, (statement, role))| (number, statement, role))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(source: &str, is_check: bool) -> Vec<String> {
        ScriptChecks::read(source, is_check).found(false).into_iter().map(|found| found.command).collect()
    }

    #[test]
    fn a_check_is_its_program_with_what_that_needs() {
        for (script, checks) in [
            ("ls; sed -i s/a/b/ c", &[][..]),
            ("cat >> t.py <<EOF\npytest\nEOF\nA=1 pytest -q 2>&1 | tail -2", &["A=1 pytest -q"]),
            ("ruff format && ruff check && pytest > log || true", &["ruff check", "pytest"]),
            (
                "cd './a' || exit\n. .venv/bin/activate; (cd b; mypy .); pytest",
                &[
                    "cd './a' && . .venv/bin/activate && cd b && mypy .",
                    "cd './a' && . .venv/bin/activate && pytest",
                ],
            ),
            ("out=$(go test ./... 2>&1); echo \"$out\"; go vet", &["go test ./...", "go vet"]),
            ("bash -c 'cd a && make | head'", &["cd a && make"]),
            ("for f in a b; do pytest $f; done", &[]),
        ] {
            assert_eq!(found(script, false), checks, "{script}");
        }
    }

    #[test]
    fn a_marked_script_loses_its_edits_and_its_filters() {
        for (script, check) in [
            ("sed -i s/a/b/ c; ./t.sh 2>&1 | tail -3; echo done", "./t.sh"),
            ("mkdir -p o; make && ./app < in | grep 42", "mkdir -p o && make && ./app < in | grep 42"),
            ("./t.sh | grep FAILED", "./t.sh"),
            ("cat a | grep -q b || true", "cat a | grep -q b"),
            ("echo x > a; cd d; for f in *; do sh $f; done", "cd d && for f in *; do sh $f; done"),
            ("! grep -q a b", "! grep -q a b"),
        ] {
            assert_eq!(found(script, true), [check], "{script}");
        }
    }
}
