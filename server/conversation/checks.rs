//! A conversation's checks: what each last showed, whether that still holds, and which are to run.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Conversation, Record};
use crate::evidence::{Check, CheckResult, CheckRun, Origin};
use crate::protocol::{CheckId, CheckLine, CheckView, Event, FileView};
use crate::review::CheckedText;

#[derive(Default)]
pub struct Checks {
    entries: Vec<CheckEntry>,
    last_id: CheckId,
}

#[derive(Clone)]
pub struct CheckEntry {
    /// It is new with each result, and each time that the check is queued.
    pub id: CheckId,
    pub check: Check,
    pub result: Option<Arc<CheckResult>>,
    /// What the result speaks for. It is unknown after a restart, and where og cannot vouch for the run.
    pub text: Option<Arc<CheckedText>>,
    installs: Vec<String>,
    pub(super) is_current: bool,
    /// It has both passed and failed on this text.
    pub(super) is_flaky: bool,
    pub progress: Progress,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Idle,
    /// It is to run, unless its result still holds.
    Due,
    /// The user has asked for a run.
    Requested,
    /// It has a new result, whose text is yet to be compared with the files.
    Comparing,
}

impl CheckEntry {
    pub fn is_queued(&self) -> bool {
        matches!(self.progress, Progress::Due | Progress::Requested)
    }

    fn is_contradicted_by(&self, run: &CheckRun) -> bool {
        let (Some(result), Some(text), Some(new_text)) = (&self.result, &self.text, &run.text) else {
            return false;
        };
        let differs = result.exit.zip(run.result.exit).is_some_and(|(old, new)| (old == 0) != (new == 0));
        self.check.command == run.check.command && (differs || self.is_flaky) && text.is_same_as(new_text)
    }

    fn view(&self) -> CheckView {
        CheckView {
            name: self.check.name.clone(),
            command: self.check.command.clone(),
            project: self.check.is_projects(),
            exit: self.result.as_ref().and_then(|result| result.exit),
            current: self.is_current,
            flaky: self.is_flaky && self.is_current,
            running: self.progress != Progress::Idle,
            summary: self.result.as_ref().map(|result| result.summary.clone()).unwrap_or_default(),
            installs: self.installs.clone(),
            ..CheckView::default()
        }
    }
}

impl Checks {
    /// The project's come first.
    pub fn all(&self) -> &[CheckEntry] {
        &self.entries
    }

    pub fn get(&self, id: CheckId) -> Option<&CheckEntry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// By its name or its command, or by a part that only one has.
    pub fn find(&self, name: &str) -> Result<&CheckEntry> {
        if let Some(entry) =
            self.entries.iter().find(|entry| entry.check.name == name || entry.check.command == name)
        {
            return Ok(entry);
        }
        let part = name.to_lowercase();
        let fitting: Vec<_> =
            self.entries.iter().filter(|entry| entry.check.name.to_lowercase().contains(&part)).collect();
        match fitting[..] {
            [entry] => Ok(entry),
            _ if self.entries.is_empty() => bail!("there are no checks. Add one with /check COMMAND."),
            _ => {
                let names: Vec<_> = self.views().iter().map(CheckView::short_name).collect();
                bail!("name one of the checks: {}.", names.join(", "))
            }
        }
    }

    pub fn is_busy(&self) -> bool {
        self.entries.iter().any(|entry| entry.progress != Progress::Idle)
    }

    pub fn any_is_current(&self) -> bool {
        self.entries.iter().any(|entry| entry.is_current)
    }

    /// The checks that can be current, for a worker to compare with the files.
    pub fn texts(&self) -> Vec<(CheckId, Arc<CheckedText>)> {
        self.entries.iter().filter_map(|entry| Some((entry.id, entry.text.clone()?))).collect()
    }

    pub fn views(&self) -> Vec<CheckView> {
        self.entries.iter().map(CheckEntry::view).collect()
    }

    pub(super) fn put(&mut self, check: Check, result: Option<CheckResult>) {
        let (id, result) = (self.last_id.advance(), result.map(Arc::new));
        let entry = CheckEntry {
            id,
            check,
            result,
            text: None,
            installs: Vec::new(),
            is_current: false,
            is_flaky: false,
            progress: Progress::Idle,
        };
        match self.entries.iter_mut().find(|old| old.check.name == entry.check.name) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
        self.entries.sort_by_key(|entry| !entry.check.is_projects());
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.entries.retain(|entry| entry.check.name != name);
    }

    /// The text has changed, so none counts as current until a worker has compared it again.
    pub(super) fn doubt(&mut self) {
        for entry in &mut self.entries {
            entry.is_current = false;
        }
    }

    pub(super) fn of_model(&self) -> Vec<Check> {
        self.entries.iter().map(|entry| entry.check.clone()).filter(|check| !check.is_projects()).collect()
    }

    /// Goes back to the checks that the model had at an earlier turn.
    pub(super) fn restore(&mut self, of_model: &[Check]) {
        self.entries.retain(|entry| entry.check.is_projects() || of_model.contains(&entry.check));
        for check in of_model {
            if self.entries.iter().all(|entry| entry.check.command != check.command) {
                self.put(check.clone(), None);
            }
        }
        self.doubt();
    }
}

impl Conversation {
    /// Brings the checks in line with the user's config and flags.
    pub fn set_project_checks(&mut self, configured: Vec<Check>) {
        for CheckEntry { check, .. } in self.state.checks.entries.clone() {
            if check.origin == Origin::Config && !configured.contains(&check) {
                self.record_fact(Record::CheckRemoved { name: check.name });
            }
        }
        for check in configured {
            if !self.removed_checks.contains(&check) {
                self.add_check(check);
            }
        }
        self.publish_approvals();
    }

    /// It takes the place of a check of the model's with the same command.
    pub fn add_check(&mut self, check: Check) {
        match self.state.checks.entries.iter().find(|entry| entry.check.command == check.command).cloned() {
            Some(old) if old.check == check || (old.check.is_projects() && check.origin == Origin::User) => {}
            Some(old) if !old.check.is_projects() => {
                self.record_fact(Record::CheckRemoved { name: old.check.name });
                match old.result {
                    Some(result) => self.add_run(CheckRun {
                        check,
                        result: (*result).clone(),
                        text: old.text,
                        installs: old.installs,
                    }),
                    None => self.record_fact(Record::CheckChanged { check, result: None }),
                }
            }
            _ => self.record_fact(Record::CheckChanged { check, result: None }),
        }
    }

    pub fn remove_check(&mut self, name: &str) -> Result<Check> {
        let check = self.state.checks.find(name)?.check.clone();
        self.record(Record::CheckRemoved { name: check.name.clone() })?;
        self.removed_checks.push(check.clone());
        self.publish_approvals();
        Ok(check)
    }

    /// Takes in a run that one of the model's commands made.
    pub fn add_models_run(&mut self, mut run: CheckRun) {
        let entries = self.state.checks.entries.clone();
        if let Some(entry) =
            entries.iter().find(|entry| entry.check.is_projects() && entry.check.command == run.check.command)
        {
            if run.text.is_none() {
                return;
            }
            run.check = entry.check.clone();
        } else if entries.iter().any(|entry| entry.check.is_projects() && entry.check.name == run.check.name)
        {
            run.check.name += " (the model's)";
        }
        self.add_run(run);
    }

    pub fn add_run(&mut self, run: CheckRun) {
        self.known_runs.add(&run);
        let is_flaky = self.state.checks.entries.iter().any(|entry| entry.is_contradicted_by(&run));
        let CheckRun { check, result, text, installs } = run;
        for CheckEntry { check: earlier, .. } in self.state.checks.entries.clone() {
            if !earlier.is_projects()
                && earlier.name != check.name
                && result.exit.is_some()
                && check.covers(&earlier)
            {
                self.record_fact(Record::CheckRemoved { name: earlier.name });
            }
        }
        self.record_fact(Record::CheckChanged { check: check.clone(), result: Some(result.to_save()) });
        if let Some(entry) = self.state.checks.entries.iter_mut().find(|entry| entry.check == check) {
            entry.progress = if text.is_some() { Progress::Comparing } else { Progress::Idle };
            entry.is_flaky = is_flaky;
            (entry.result, entry.text, entry.installs) = (Some(Arc::new(result)), text, installs);
        }
        self.compare_checks();
    }

    /// No earlier run had what has just been installed.
    pub fn note_install(&mut self) {
        self.known_runs.clear();
        for entry in &mut self.state.checks.entries {
            entry.text = None;
            entry.is_current = false;
            if entry.progress == Progress::Comparing {
                entry.progress = Progress::Idle;
            }
        }
        self.compare_checks();
    }

    pub fn set_ignored_in_draft(&mut self, ignored: Vec<String>) {
        if std::mem::replace(&mut self.ignored_in_draft, ignored) != self.ignored_in_draft {
            self.has_new_checks = true;
        }
    }

    /// Has og run these checks. One that is running begins anew.
    pub fn queue_checks(&mut self, progress: Progress, is_wanted: impl Fn(&CheckEntry) -> bool) {
        let checks = &mut self.state.checks;
        for entry in checks.entries.iter_mut().filter(|entry| is_wanted(entry)) {
            entry.id = checks.last_id.advance();
            if entry.progress != Progress::Requested {
                entry.progress = progress;
            }
        }
        self.publish_approvals();
    }

    /// These checks are not to run after all.
    pub fn unqueue_checks(&mut self, is_meant: impl Fn(&CheckEntry) -> bool) {
        for entry in self.state.checks.entries.iter_mut().filter(|entry| entry.is_queued() && is_meant(entry))
        {
            entry.progress = if entry.text.is_some() { Progress::Comparing } else { Progress::Idle };
        }
        self.compare_checks();
    }

    /// The conversation is not settled until a worker has compared the checks with the files.
    pub fn compare_checks(&mut self) {
        self.has_new_checks |= !self.state.checks.entries.is_empty();
    }

    /// Takes in what a worker found. Clients hear of it with the placements of the same worker.
    pub fn set_current_checks(&mut self, found: &[(CheckId, bool)]) {
        for entry in &mut self.state.checks.entries {
            if let Some((_, is_current)) = found.iter().find(|(id, _)| *id == entry.id) {
                entry.is_current = *is_current;
                if entry.progress == Progress::Comparing {
                    entry.progress = Progress::Idle;
                }
            }
        }
    }

    pub(super) fn publish_checks(&mut self, checks: Vec<CheckView>, files: &[FileView]) {
        let report = CheckLine::report(&checks, files);
        if self.published_checks != checks || self.published_report != report {
            (self.published_checks, self.published_report) = (checks.clone(), report.clone());
            self.emit(Event::Checks { report, checks });
        }
    }
}
