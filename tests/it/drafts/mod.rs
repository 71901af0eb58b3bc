//! Commands in the draft, and what takes its place where there is none.

mod after_review;
mod changes;
mod checks;
mod checks_property;
mod copies;
mod evidence;
mod false_passes;
mod front_ends;
mod guarantees;
#[cfg(target_os = "linux")]
mod guard;
mod jobs;
mod property;
mod real_checks;
mod route;
mod toolchains;
mod without;

use crate::support::*;

fn bash_with(command: &str, mut arguments: Value) -> Call {
    arguments["command"] = command.into();
    tool("bash", arguments)
}

fn background(command: &str) -> Call {
    bash_with(command, json!({"background": true}))
}

/// Has the model make these calls under `og -p --approve draft`, and gives the results.
#[track_caller]
fn in_draft(project: &Project, made: impl IntoIterator<Item = Call>) -> Vec<String> {
    project.call_with(&["--approve", "draft"], made).0
}

/// A project whose drafts are copies, in whichever run of the tests.
fn copied(files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(files);
    if !uses_copies() {
        project.forbid_namespaces();
    }
    project
}

/// The open proposal's hunks, each with its path.
fn hunks(editor: &mut Editor) -> Vec<(String, Value)> {
    let proposal = editor.request("og/proposal", json!({}));
    let mut hunks = Vec::new();
    for file in proposal["approvals"][0]["files"].as_array().into_iter().flatten() {
        let path = file["path"].as_str().unwrap();
        hunks.extend(file["hunks"].as_array().unwrap().iter().map(|hunk| (path.to_owned(), hunk.clone())));
    }
    hunks
}

/// Each hunk as "OPERATION PATH".
fn operations(editor: &mut Editor) -> Vec<String> {
    hunks(editor)
        .iter()
        .map(|(path, hunk)| format!("{} {path}", hunk["operation"].as_str().unwrap()))
        .collect()
}

#[track_caller]
fn decide_all(editor: &mut Editor, verdict: &str) {
    editor.until_idle_after(|editor| editor.decide("edits", verdict, json!({})));
}

#[track_caller]
fn decide_hunk(editor: &mut Editor, verdict: &str, index: usize) {
    let id = hunks(editor)[index].1["id"].clone();
    editor.until_idle_after(|editor| editor.decide("edits", verdict, json!({"hunks": [id]})));
}

/// A command that says when it has begun, and then waits until [`release`].
fn waiting(then: &str) -> Call {
    bash(&format!("echo begun; until [ -e /tmp/go ]; do sleep 0.01; done; rm /tmp/go; {then}"))
}

fn until_begun(editor: &mut Editor, times: usize) {
    editor.until("the command", |editor| {
        editor.events("toolOutput").iter().filter(|output| output["text"] == "begun\n").count() >= times
    });
}

fn release(project: &Project) {
    project.sh("for tmp in ~/.cache/og/scratch/*/tmp; do touch $tmp/go; done");
}

fn scratch_folders(project: &Project) -> usize {
    let entries = std::fs::read_dir(project.home.join(".cache/og/scratch")).unwrap();
    entries.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
}

/// Whether any process has this among its arguments.
fn is_running(marker: &str) -> bool {
    let processes = std::process::Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap();
    String::from_utf8_lossy(&processes.stdout).contains(marker)
}

/// The checks once none is running, each as "NAME: STATE".
#[track_caller]
fn settled_checks(editor: &mut Editor) -> Vec<String> {
    let mut checks = Vec::new();
    eventually("the checks to end", || {
        checks = editor.request("og/session", json!({}))["checks"].as_array().unwrap().clone();
        checks.iter().all(|check| check["running"] == false)
    });
    let state = |check: &Value| match (check["exit"].as_i64(), check["current"] == true) {
        (None, _) if check["summary"] != "" => "unfinished",
        (Some(0), true) => "passes",
        (Some(_), true) => "fails",
        _ => "unknown",
    };
    checks.iter().map(|check| format!("{}: {}", check["name"].as_str().unwrap(), state(check))).collect()
}

#[track_caller]
fn check_again(editor: &mut Editor) -> Vec<String> {
    editor.request("og/check", json!({}));
    settled_checks(editor)
}

/// A project whose `make` runs this recipe.
fn with_recipe(recipe: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("Makefile", format!("test:\n\t@{recipe}\n"));
    project
}
