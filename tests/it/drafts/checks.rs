//! The record of which commands ran, and on which text.

use super::*;

const TEST: &str = "grep -q first a && grep -q last a";

/// Waits until the proposal's checks are these, as "COMMAND EXIT CURRENT".
#[track_caller]
fn until_checks(editor: &mut Editor, expected: &[(&str, i32, bool)]) {
    let check = |(command, exit, current): &(&str, i32, bool)| json!({"command": command, "exit": exit, "current": current});
    let expected: Value = expected.iter().map(check).collect();
    editor.until(&expected.to_string(), |editor| {
        let events = editor.params_of("og/event");
        events
            .iter()
            .rfind(|event| event["approval"]["kind"] == "edits")
            .is_some_and(|event| event["approval"]["checks"] == expected)
    });
}

fn proposed() -> (Project, Editor) {
    let project = Project::new(&[("a", &numbered(20)), ("other", "other\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    let made = [
        edit("a", "line 2\n", "first\n"),
        bash("echo early"),
        bash(TEST),
        edit("a", "line 19", "last"),
        bash(TEST),
    ];
    editor.run(&project, made);
    (project, editor)
}

#[test]
fn a_check_is_current_for_exactly_the_text_that_it_ran_on() {
    let (project, mut editor) = proposed();
    let with = |current| [("echo early", 0, false), (TEST, 0, current)];
    assert_eq!(editor.events("approvalOpened")[0]["approval"]["checks"][1]["current"], true);

    editor.type_at("a", 10, 0, "x");
    until_checks(&mut editor, &with(false));
    editor.change("a", vec![json!({"range": Editor::range((10, 0), (10, 1)), "text": ""})]);
    until_checks(&mut editor, &with(true));

    // Neither an accept nor a save changes what accepting the rest would give.
    decide_hunk(&mut editor, "accept", 0);
    editor.save("a");
    editor.type_at("a", 10, 0, "x");
    until_checks(&mut editor, &with(false));
    editor.change("a", vec![json!({"range": Editor::range((10, 0), (10, 1)), "text": ""})]);
    until_checks(&mut editor, &with(true));

    project.write("other", "changed on disk\n");
    until_checks(&mut editor, &with(false));
}

#[test]
fn checks_run_again_after_a_rejection() {
    let (project, mut editor) = proposed();
    decide_hunk(&mut editor, "reject", 1);
    until_checks(&mut editor, &[("echo early", 0, true), (TEST, 0, false)]);
    let requests = project.model.count();
    editor.until_idle_after(|editor| _ = editor.request("og/check", json!({})));
    until_checks(&mut editor, &[("echo early", 0, true), (TEST, 1, true)]);
    assert_eq!(editor.events("toolFinished").last().unwrap()["exit"], 1);
    assert_eq!(project.model.count(), requests);

    drop(editor);
    let mut editor = Editor::start(&project, Kind::Plugin);
    until_checks(&mut editor, &[("echo early", 0, false), (TEST, 1, false)]);
    editor.ask("/check");
    until_checks(&mut editor, &[("echo early", 0, true), (TEST, 1, true)]);
}

#[test]
fn running_a_formatter_again_brings_back_no_rejected_hunk() {
    let project = Project::new(&[("a", "a\n"), ("b", "b\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let format = "sed -i 's/^.$/formatted/' a b";
    editor.run(&project, [bash(format), bash("grep -q formatted b")]);
    until_checks(&mut editor, &[(format, 0, false), ("grep -q formatted b", 0, true)]);
    decide_hunk(&mut editor, "reject", 1);
    editor.until_idle_after(|editor| _ = editor.request("og/check", json!({})));
    until_checks(&mut editor, &[(format, 0, false), ("grep -q formatted b", 1, true)]);
    assert_eq!(operations(&mut editor), ["edit a"]);
}

#[test]
fn typing_during_a_command_outdates_it() {
    let project =
        Project::new(&[("a", "a\n")]).scripted([calls([write("b", "b\n"), waiting("true")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    until_begun(&mut editor, 1);
    editor.type_at("a", 0, 0, "x");
    editor.request("og/sessions", json!({}));
    release(&project);
    assert_eq!(editor.approval("edits")["checks"][0]["current"], false);
}

#[test]
fn a_check_that_runs_again_never_passes_on_a_build_of_rejected_text() {
    const BUILD: &str = "cp source out";
    const TEST: &str = "grep -q new out";
    let rejected = |made: Vec<Call>| {
        let project = Project::new(&[("source", "old\n"), (".gitignore", "out\n")]);
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.run(&project, [vec![write("a", "kept\n")], made].concat());
        decide_hunk(&mut editor, "reject", 1);
        editor.until_idle_after(|editor| _ = editor.request("og/check", json!({})));
        (project, editor)
    };
    let (_project, mut editor) =
        rejected(vec![edit("source", "old", "new"), bash(BUILD), bash(TEST), bash(BUILD)]);
    until_checks(&mut editor, &[(BUILD, 0, true), (TEST, 1, true)]);
    let (_project, mut editor) =
        rejected(vec![edit("source", "old", "new"), bash(TEST), bash(BUILD), bash(TEST)]);
    until_checks(&mut editor, &[(BUILD, 0, true), (TEST, 1, true)]);
}
