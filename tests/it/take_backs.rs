//! Undo, redo, revert and rewind work on the net change to each file, and say what they left.

use crate::support::*;

fn with_lines(changed: &[usize]) -> String {
    changed
        .iter()
        .fold(numbered(30), |text, line| text.replace(&format!("line {line}\n"), &format!("new {line}\n")))
}

/// A plugin has accepted edits to lines 2 and 20 into an open file.
fn two_accepted_hunks() -> (Project, Editor) {
    let project = Project::new(&[("a", &numbered(30))]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.run(&project, [edit("a", "line 2\n", "new 2\n"), edit("a", "line 20\n", "new 20\n")]);
    editor.until_idle_after(|editor| editor.decide("edits", "accept", json!({})));
    (project, editor)
}

fn batch(editor: &mut Editor) -> Value {
    editor.request("og/changes", json!({}))["batches"][0].clone()
}

fn send(editor: &mut Editor, method: &str, params: Value) {
    editor.until_idle_after(|editor| _ = editor.request(method, params));
}

#[test]
fn a_line_that_was_changed_twice_is_one_hunk_whatever_came_between() {
    let project = Project::new(&[("a", &numbered(30))]).scripted([
        calls([edit("a", "line 2\n", "attempt\n")]),
        held(calls([edit("a", "attempt\n", "new 2\n")])),
        say("ok"),
    ]);
    project.configure("approve = 'edits'\nreview = 'step'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until("the first edit", |editor| editor.text("a").contains("attempt"));
    project.model.wait_for(2);
    editor.type_at("a", 25, 0, "typed\n");
    editor.until_idle_after(|_| project.model.release());

    let files = batch(&mut editor)["files"].clone();
    assert_eq!((files.as_array().unwrap().len(), files[0]["hunks"].as_array().unwrap().len()), (1, 1));
    assert_has(files[0]["diff"].as_str().unwrap(), "-line 2\n+new 2\n");
    send(&mut editor, "og/revert", json!({"batch": 0, "hunks": [files[0]["hunks"][0]["id"]]}));
    assert_eq!(editor.text("a"), numbered(30).replace("line 26\n", "typed\nline 26\n"));
}

#[test]
fn a_redo_reverses_only_the_last_take_back() {
    let (_project, mut editor) = two_accepted_hunks();
    let first = batch(&mut editor)["files"][0]["hunks"][0]["id"].clone();
    send(&mut editor, "og/revert", json!({"batch": 0, "hunks": [first]}));
    send(&mut editor, "og/undo", json!({}));
    assert_eq!(editor.text("a"), with_lines(&[]));
    send(&mut editor, "og/redo", json!({}));
    assert_eq!(editor.text("a"), with_lines(&[20]));
    assert_eq!(batch(&mut editor)["files"][0]["hunks"][0]["reverted"], true);
    send(&mut editor, "og/redo", json!({}));
    assert_eq!(editor.text("a"), with_lines(&[2, 20]));
}

#[test]
fn a_hunk_in_conflict_is_counted_and_stays_in_the_list() {
    let (_project, mut editor) = two_accepted_hunks();
    editor.type_at("a", 19, 0, "typed ");
    send(&mut editor, "og/undo", json!({}));
    assert_eq!(editor.text("a"), with_lines(&[20]).replace("new 20", "typed new 20"));
    assert_has(
        &editor.notices(),
        "Undid 1 hunk of a.\nIn conflict: lines of a have changed since, so og kept 1 hunk",
    );
    let batch = batch(&mut editor);
    let hunks = &batch["files"][0]["hunks"];
    assert_eq!(
        json!([batch["undone"], hunks[0]["reverted"], hunks[1]["reverted"]]),
        json!([false, true, false])
    );

    editor.change("a", vec![json!({"text": with_lines(&[20])})]);
    send(&mut editor, "og/undo", json!({}));
    assert_eq!(editor.text("a"), with_lines(&[]));
}

#[test]
fn a_fork_says_that_it_cannot_rewind_the_files_of_its_parent() {
    let (project, mut editor) = two_accepted_hunks();
    editor.request("og/fork", json!({}));
    send(&mut editor, "og/rewind", json!({"turn": 1}));
    assert_eq!(editor.text("a"), with_lines(&[2, 20]));
    assert_has(
        &editor.notices(),
        "Not undone: a. Those changes belong to the conversation that this one was forked from.",
    );
    editor.run(&project, [read("a")]);
    assert_has(&project.model.heard(), "These files have changed since: a.");
}
