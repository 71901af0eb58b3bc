//! The ledger, the model and undo agree with what is really in the files.

use std::fs;

use crate::support::*;

/// `a` is open, and has an accepted edit that is not saved.
fn accepted_into_buffer() -> (Project, Editor) {
    let project =
        Project::new(&[("a", &numbered(20))]).scripted([calls([edit("a", "line 5\n", "five\n")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until_turns(1);
    editor.ignores.push("og/save");
    editor.decide("edits", "accept", json!({}));
    until_left_unsaved(&mut editor);
    (project, editor)
}

/// For an editor that ignores the save after a review. From then on it saves when asked.
fn until_left_unsaved(editor: &mut Editor) {
    until_notice(editor, "Save 1 file");
    editor.ignores.clear();
    editor.received.retain(|message| message["method"] != "og/save");
}

#[track_caller]
fn until_notice(editor: &mut Editor, part: &str) {
    editor.until(part, |editor| json!(editor.events("notice")).to_string().contains(part));
}

fn changed_files(editor: &mut Editor) -> usize {
    let batches = editor.request("og/changes", json!({}))["batches"].clone();
    batches.as_array().unwrap().iter().map(|batch| batch["files"].as_array().unwrap().len()).sum()
}

fn next_heard(project: &Project, editor: &mut Editor, reply: Reply) -> String {
    let turns = editor.events("turnEnded").len();
    let has_calls = !reply.calls.is_empty();
    project.model.then([reply]);
    if has_calls {
        project.model.then([say("ok")]);
    }
    editor.ask("next");
    editor.until_turns(turns + 1);
    project.model.heard()
}

#[test]
fn an_edit_that_is_closed_unsaved_is_no_longer_applied() {
    let (project, mut editor) = accepted_into_buffer();
    editor.type_at("a", 4, 4, " and mine");
    editor.close("a");
    until_notice(&mut editor, "undone or closed unsaved");
    assert_eq!(changed_files(&mut editor), 0);
    assert_has(&next_heard(&project, &mut editor, say("ok")), "No longer applied");
}

#[test]
fn the_ledger_follows_the_editors_own_undo_and_redo() {
    let (project, mut editor) = accepted_into_buffer();
    let set_line = |editor: &mut Editor, text| {
        editor.change("a", vec![json!({"range": Editor::range((4, 0), (5, 0)), "text": text})])
    };
    editor.type_at("a", 15, 0, "typed\n");
    set_line(&mut editor, "line 5\n");
    until_notice(&mut editor, "undone or closed unsaved");
    assert_eq!(changed_files(&mut editor), 0);
    assert_has(&next_heard(&project, &mut editor, say("ok")), "No longer applied");

    set_line(&mut editor, "five\n");
    until_notice(&mut editor, "in the file after all");
    assert_eq!(changed_files(&mut editor), 1);
}

#[test]
fn an_edit_that_is_changed_saved_and_closed_stays_applied() {
    let (project, mut editor) = accepted_into_buffer();
    editor.type_at("a", 4, 4, " and mine");
    editor.save("a");
    editor.close("a");
    assert_lacks(&next_heard(&project, &mut editor, say("ok")), "No longer applied");
    assert_eq!(changed_files(&mut editor), 1);
}

#[test]
fn a_formatter_that_runs_before_the_save_is_reported_is_not_saved_over() {
    let (project, mut editor) = accepted_into_buffer();
    project.configure("approve = 'all'");
    let formatted = editor.text("a").replace("line", "LINE");
    project.write("a", &formatted);
    editor.notify("textDocument/didSave", json!({"textDocument": {"uri": editor.uri("a")}}));
    next_heard(&project, &mut editor, calls([read("a"), bash("cat a")]));
    let results = project.model.results();
    assert_has(&results[1], "1\tLINE 1");
    assert_eq!(editor.params_of("og/save").len(), 0);
    assert_eq!(project.read("a"), formatted);
}

#[test]
fn a_change_on_disk_is_not_taken_for_the_users_typing() {
    let (project, mut editor) = accepted_into_buffer();
    project.configure("approve = 'all'");
    project.write("a", "theirs\n");
    project.model.then([calls([bash("cat a")])]);
    editor.ignores.push("og/save");
    editor.ask("next");
    editor.approval("save");
    assert_eq!(editor.params_of("og/save")[0]["confirm"], json!([]));
}

#[test]
fn an_edit_that_the_editor_reports_late_can_be_undone() {
    let project = Project::new(&[("a", "old\n")]).scripted([calls([edit("a", "old", "new")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until_turns(1);
    editor.ignores.push("workspace/applyEdit");
    editor.decide("edits", "accept", json!({}));
    editor.until("the edit", |editor| !editor.params_of("workspace/applyEdit").is_empty());
    let request = editor.received.iter().find(|message| message["method"] == "workspace/applyEdit").unwrap();
    editor.send(json!({"id": request["id"], "result": {"applied": true}}));
    until_notice(&mut editor, "did not apply");

    editor.ignores.clear();
    editor.change("a", vec![json!({"text": "new\n"})]);
    until_notice(&mut editor, "Applied the edit");
    editor.request("og/undo", json!({}));
    until_notice(&mut editor, "Undid");
    assert_eq!(editor.text("a"), "old\n");
}

#[test]
fn undo_takes_back_all_that_a_turn_proposed_whenever_it_was_accepted() {
    let edits = [1, 10, 20].map(|line| edit("a", &format!("line {line}\n"), "changed\n"));
    let project = Project::new(&[("a", &numbered(20))]).scripted([calls(edits), say("ok"), say("noted")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until_turns(1);
    let hunks = editor.approval("edits")["files"][0]["hunks"].clone();
    editor.decide("edits", "accept", json!({"hunks": [hunks[0]["id"]]}));
    editor.decide("edits", "reject", json!({"hunks": [hunks[1]["id"]], "reason": "not that one"}));
    editor.until_turns(2);
    editor.decide("edits", "accept", json!({}));
    editor.request("og/undo", json!({}));
    until_notice(&mut editor, "Undid");
    assert_eq!(editor.text("a"), numbered(20));
}

#[test]
fn a_reason_stops_a_command_that_a_rule_allows() {
    let project = Project::new(&[("a", "old\n")])
        .asking()
        .scripted([calls([edit("a", "old", "new"), bash("touch ran"), bash("touch ran too")]), say("ok")]);
    project.configure("[permissions]\nallow = ['touch *']");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.approval("command");
    editor.decide("edits", "reject", json!({"reason": "stop"}));
    editor.until_turns(1);
    assert!(!project.has("ran"));
    assert_has(&project.model.heard(), "Their reason: stop");
}

#[test]
fn a_hunk_is_accepted_while_a_search_is_stuck() {
    let project = Project::new(&[("a", "old\n"), ("sub/b", "")])
        .scripted([calls([edit("a", "old", "new")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until_turns(1);
    // Reading this ignore file blocks, since nothing ever writes to it.
    project.sh("git init -q --template= sub; mkdir sub/.git/info; mkfifo sub/.git/info/exclude");
    project.model.then([calls([tool("grep", json!({"pattern": "x", "path": "sub"}))])]);
    editor.ask("search");
    editor.until("the search", |editor| editor.events("toolStarted").len() == 2);
    editor.decide("edits", "accept", json!({}));
    until_notice(&mut editor, "Applied");
    assert_eq!((project.read("a").as_str(), editor.events("toolFinished").len()), ("new\n", 1));
}

#[test]
fn a_hunk_keeps_its_line_among_identical_ones_as_more_are_typed() {
    let rows = |changed: usize, count: usize| {
        (0..count).map(|row| if row == changed { "1\n" } else { "0\n" }).collect::<String>()
    };
    let project = Project::new(&[("a", &rows(99, 12))])
        .scripted([calls([read("a"), write("a", &rows(6, 12))]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("a");
    editor.ask("go");
    editor.until_marks("a", &[6]);
    editor.type_at("a", 2, 0, "0\n0\n");
    editor.until_marks("a", &[8]);
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    assert_eq!(editor.text("a"), rows(8, 14));
}

#[test]
fn many_edits_of_a_large_file_store_it_once_and_can_all_be_undone() {
    let text = numbered(20_000);
    let project = Project::new(&[("a", &text)]);
    for run in 0..3 {
        project
            .model
            .then((1..=4).map(|step| {
                calls([edit("a", &format!("line {}\n", run * 5000 + step * 1000), "changed\n")])
            }));
        project.model.then([say("ok")]);
        let resume: &[&str] = if run == 0 { &[] } else { &["-c"] };
        project.og(&[resume, &["-p", "go", "--approve", "edits"]].concat()).exits(0);
    }
    let stored: u64 = project.logs().iter().map(|path| fs::metadata(path).unwrap().len()).sum();
    assert!(stored < text.len() as u64 + 60_000, "{stored} bytes for a file of {}", text.len());
    for _ in 0..3 {
        project.og(&["undo"]).exits(0);
    }
    assert!(project.read("a") == text);
}

/// `a` is open, and has had two hunks accepted one after the other.
fn accepted_one_by_one() -> (Project, Editor) {
    let edits = [edit("a", "line 5\n", "five\n"), edit("a", "line 15\n", "fifteen\n")];
    let project = Project::new(&[("a", &numbered(20))]).scripted([calls(edits), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until_turns(1);
    editor.ignores.push("og/save");
    for hunk in editor.approval("edits")["files"][0]["hunks"].as_array().unwrap() {
        editor.decide("edits", "accept", json!({"hunks": [hunk["id"]]}));
    }
    until_left_unsaved(&mut editor);
    (project, editor)
}

#[test]
fn edits_that_leave_and_come_back_together_are_all_undone() {
    let (_project, mut editor) = accepted_one_by_one();
    let edited = editor.text("a");
    editor.change("a", vec![json!({"text": numbered(20)})]);
    until_notice(&mut editor, "undone or closed unsaved");
    editor.change("a", vec![json!({"text": edited})]);
    until_notice(&mut editor, "in the file after all");
    editor.request("og/undo", json!({}));
    until_notice(&mut editor, "Undid");
    assert_eq!(editor.text("a"), numbered(20));
}

#[test]
fn ogs_own_undo_is_not_taken_for_the_editors() {
    let (project, mut editor) = accepted_one_by_one();
    editor.request("og/undo", json!({}));
    until_notice(&mut editor, "Undid");
    let heard = next_heard(&project, &mut editor, say("ok"));
    assert!(heard.contains("undid your last changes") && !heard.contains("No longer applied"), "{heard}");
    assert!(!json!(editor.events("notice")).to_string().contains("closed unsaved"));
    assert_eq!(changed_files(&mut editor), 1);
}

#[test]
fn an_older_edit_that_is_put_back_by_hand_leaves_the_ledger() {
    let (_project, mut editor) = accepted_one_by_one();
    editor.change("a", vec![json!({"range": Editor::range((4, 0), (5, 0)), "text": "line 5\n"})]);
    until_notice(&mut editor, "undone or closed unsaved");
    let changes = editor.request("og/changes", json!({}));
    assert_eq!(changes["batches"][0]["files"][0]["added"], 1);
}

#[test]
fn no_command_waits_for_the_save_of_a_deleted_file() {
    let (project, mut editor) = accepted_into_buffer();
    project.configure("approve = 'all'");
    next_heard(&project, &mut editor, calls([delete("a"), bash("touch ran")]));
    assert!(project.has("ran") && !project.has("a"));
}

#[test]
fn a_conversation_that_is_left_is_free_and_its_edits_are_still_saved_for_a_command() {
    let (project, mut editor) = accepted_into_buffer();
    let left = editor.request("og/session", json!({}))["sessionId"].clone();
    editor.request("og/close", json!({}));
    project.configure("approve = 'all'");
    next_heard(&project, &mut editor, calls([bash("cat a")]));
    assert_has(&project.model.results()[0], "five");
    project.model.then([say("ok")]);
    project.og(&["--resume", left.as_str().unwrap(), "-p", "hello"]).exits(0);
}

#[test]
fn after_one_accept_over_two_turns_undo_takes_back_the_later() {
    let project = Project::new(&[("a", "old\n"), ("z", "old\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    for path in ["z", "a"] {
        next_heard(&project, &mut editor, calls([edit(path, "old", "new")]));
    }
    editor.decide("edits", "accept", json!({}));
    editor.request("og/undo", json!({}));
    until_notice(&mut editor, "Undid the changes to a.");
    assert_eq!([editor.text("a"), editor.text("z")], ["old\n", "new\n"]);
}

#[test]
fn a_step_review_waits_for_the_hunks_of_a_renamed_file() {
    let project = Project::new(&[("a", "old\n")])
        .scripted([calls([edit("a", "old", "new"), rename("a", "b")]), say("ok")]);
    project.configure("review = 'step'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    let rename = editor.approval("edits")["files"][0]["hunks"][1]["id"].clone();
    editor.decide("edits", "accept", json!({"hunks": [rename]}));
    editor.until("the rename", |editor| !editor.events("approvalChanged").is_empty());
    editor.decide("edits", "accept", json!({}));
    editor.until_turns(1);
    assert_has(&project.model.body(1).to_string(), "Applied: the edit to b:1");
}
