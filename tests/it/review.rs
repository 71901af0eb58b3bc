//! Proposals in an editor: hunks, typing, conflicts, barriers and undo.

use crate::support::*;

/// A file of 30 lines, open, with hunks pending on lines 5 and 20.
fn two_hunks(kind: Kind) -> (Project, Editor) {
    let project = Project::new(&[("a", &numbered(30))])
        .scripted([calls([edit("a", "line 5\n", "five\n"), edit("a", "line 20\n", "twenty\n")]), say("ok")]);
    let mut editor = Editor::start(&project, kind);
    editor.open("a");
    editor.ask("go");
    editor.until_marks("a", &[4, 19]);
    editor.until_turns(1);
    (project, editor)
}

fn ask_again(project: &Project, editor: &mut Editor) -> String {
    let requests = project.model.count();
    project.model.then([say("noted")]);
    editor.ask("next");
    editor.until("the next request", |_| project.model.count() > requests);
    project.model.heard()
}

#[test]
fn hunks_follow_typing_and_are_decided_one_by_one() {
    for kind in [Kind::Plain, Kind::Neovim] {
        let (project, mut editor) = two_hunks(kind);
        editor.type_at("a", 0, 0, "typed\n");
        let hover = editor.request(
            "textDocument/hover",
            json!({"textDocument": {"uri": editor.uri("a")}, "position": {"line": 5, "character": 0}}),
        );
        assert_has(hover["contents"]["value"].as_str().unwrap(), "-line 5\n+five\n");
        editor.until_marks("a", &[5, 20]);
        editor.act("a", 5, "og: Accept hunk");
        editor.act("a", 20, "og: Reject hunk");
        editor.until_marks("a", &[]);
        assert_eq!(editor.text("a"), format!("typed\n{}", numbered(30).replace("line 5\n", "five\n")));
        assert_eq!(project.read("a"), numbered(30));

        let heard = ask_again(&project, &mut editor);
        assert_has(&heard, "Applied: the edit to a:6");
        assert_has(&heard, "declined the edit to a:21");
        assert_has(&heard, "ask what they want instead");
    }
}

#[test]
fn typing_on_both_sides_does_not_move_a_hunk_among_identical_lines() {
    let grid = |rows: [&str; 8]| rows.map(|row| format!("0{row}\n")).concat();
    let project = Project::new(&[("a", &grid([""; 8]))])
        .scripted([calls([read("a"), write("a", &grid(["", "", "", "", "1", "", "", ""]))]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("a");
    editor.ask("go");
    editor.until_marks("a", &[4]);
    editor.type_at("a", 1, 1, "#");
    editor.type_at("a", 6, 1, "#");
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    assert_eq!(editor.text("a"), grid(["", "#", "", "", "1", "", "#", ""]));
}

#[test]
fn a_file_that_is_not_utf8_is_refused_though_its_buffer_is() {
    let project = Project::new(&[]).scripted([calls([edit("a", "é", "→"), delete("a")]), say("ok")]);
    project.write("a", b"caf\xe9\n");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open_with("a", "café\n");
    editor.ask("go");
    editor.until_turns(1);
    let results = project.model.results();
    assert_eq!(results.len(), 2);
    results.iter().for_each(|result| assert_has(result, "not valid UTF-8"));
}

#[test]
fn bare_neovim_is_left_to_add_the_final_newline() {
    let project = Project::new(&[("a", "a\nb")]).scripted([calls([edit("a", "b", "B\nc\n")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Neovim);
    editor.open("a");
    editor.ask("go");
    editor.until_marks("a", &[1]);
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    assert_eq!(editor.text("a"), "a\nB\nc");
}

#[test]
fn a_keystroke_that_overtakes_the_edit_is_kept() {
    for kind in [Kind::Plain, Kind::Neovim] {
        let (_project, mut editor) = two_hunks(kind);
        editor.until("the transcript", |editor| editor.text(&editor.chat()).contains("tokens used"));
        editor.overtaking_keys = Some("typed\n".into());
        editor.execute("og.acceptAll", json!([]));
        editor.until_marks("a", &[]);
        assert_eq!(
            editor.text("a"),
            format!("typed\n{}", numbered(30).replace("line 5\n", "five\n").replace("line 20\n", "twenty\n"))
        );
    }
}

#[test]
fn a_refused_edit_stays_pending() {
    let (project, mut editor) = two_hunks(Kind::Plain);
    editor.refuses.push("workspace/applyEdit");
    editor.execute("og.acceptAll", json!([]));
    editor.until_message("did not apply");
    assert_eq!((editor.marks("a"), project.read("a")), (vec![4, 19], numbered(30)));
    assert_lacks(&ask_again(&project, &mut editor), "Applied");
}

#[test]
fn a_changed_line_conflicts_and_the_same_edit_is_done() {
    let (project, mut editor) = two_hunks(Kind::Plain);
    editor.type_at("a", 4, 6, "!");
    editor.change("a", vec![json!({"range": Editor::range((19, 0), (19, 7)), "text": "twenty"})]);
    editor.until_marks("a", &[4]);
    assert_eq!(editor.titles("a", 4)[0], "og: Reject hunk");
    let typed = editor.text("a");
    editor.execute("og.acceptAll", json!([]));
    editor.until_message("Have the model redo it, or reject it");
    assert_eq!((editor.text("a"), editor.marks("a")), (typed, vec![4]));

    let heard = ask_again(&project, &mut editor);
    assert_has(&heard, "Applied: the edit to a:20");
    assert_has(&heard, "In conflict and dropped, because the user changed those lines: the edit to a:5");
}

#[test]
fn a_reason_starts_a_turn_and_a_revised_proposal_needs_a_new_look() {
    let (project, mut editor) = two_hunks(Kind::Plugin);
    let mut seen = editor.approval("edits");
    project.model.then([calls([edit("a", "line 28", "XX")]), say("ok")]);
    editor.decide(
        "edits",
        "reject",
        json!({"hunks": [seen["files"][0]["hunks"][0]["id"]], "reason": "use numerals"}),
    );
    editor.until_turns(2);
    assert_has(&project.model.heard(), "Their reason: use numerals");

    seen["verdict"] = "accept".into();
    assert_has(&editor.try_request("og/decide", seen).to_string(), "changed since you saw it");
    let proposal = editor.request("og/proposal", json!({}));
    assert_eq!(
        proposal["edit"]["documentChanges"][0]["edits"][1],
        json!({"range": Editor::range((27, 0), (28, 0)), "newText": "XX\n"})
    );
    assert_has(proposal["files"][0]["diff"].as_str().unwrap(), "-line 28\n+XX\n");
}

#[test]
fn a_pending_review_survives_a_restart() {
    let (project, editor) = two_hunks(Kind::Plain);
    drop(editor);
    project.write("a", format!("above\n{}", numbered(30)));
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.until_marks("a", &[5, 20]);
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    assert_has(&project.read("a"), "above\nline 1\nline 2\nline 3\nline 4\nfive\n");
}

#[test]
fn step_review_waits_after_each_reply() {
    let project = Project::new(&[("a", "1\n")]).scripted([calls([edit("a", "1", "2")]), say("ok")]);
    project.configure("review = 'step'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.decide("edits", "accept", json!({}));
    editor.until_turns(1);
    assert_has(&project.model.body(1).to_string(), "Applied: the edit to a:1");
    assert_eq!(project.read("a"), "2\n");
}

#[test]
fn a_command_waits_for_its_own_yes_and_for_the_save() {
    let project = Project::new(&[("a", "old\n")])
        .asking()
        .scripted([calls([edit("a", "old", "new"), bash("ls"), bash("cp a seen")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("a");
    editor.ask("go");
    editor.until_message("Run this command? ls");
    assert_eq!(editor.marks("a"), [0; 0]);
    editor.act("a", 0, "og: Allow and run `ls`");
    editor.until_message("Run this command? cp a seen");
    assert_eq!(editor.titles("a", 0)[0], "og: Accept hunk");
    editor.act("a", 0, "og: Accept all and run");
    editor.until_message("save to continue");
    assert!(!project.has("seen"));
    editor.save("a");
    editor.until_turns(1);
    assert_eq!(project.read("seen"), "new\n");
    assert_has(&project.model.results()[1], "Staged edits are not on disk");
}

#[test]
fn an_edit_is_saved_for_a_command_though_its_buffer_was_renamed() {
    let project = Project::new(&[("a", "old\n")]).scripted([
        calls([edit("a", "old", "new")]),
        say("ok"),
        calls([rename("a", "b")]),
        say("ok"),
        calls([bash("cp b seen")]),
        say("ok"),
    ]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.type_at("a", 1, 0, "typed\n");
    for turns in 1..=2 {
        editor.ask("go");
        editor.until_turns(turns);
    }
    // VS Code carries unsaved text over to the new name.
    editor.open_with("b", "new\ntyped\n");
    assert_eq!(project.read("b"), "old\n");
    editor.ask("go");
    editor.approval("save");
    editor.save("b");
    editor.until_turns(3);
    assert_eq!(project.read("seen"), "new\ntyped\n");
}

#[test]
fn accept_all_runs_no_command() {
    let project =
        Project::new(&[]).asking().scripted([calls([write("a", "x"), bash("touch ran")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.approval("command");
    editor.execute("og.acceptAll", json!([]));
    editor.until("the file", |_| project.has("a"));
    editor.decide("command", "reject", json!({"reason": "not now"}));
    editor.until_turns(1);
    assert!(!project.has("ran"));
    assert_has(&project.model.results()[1], "not now");
}

#[test]
fn a_plugin_saves_only_what_is_ogs_without_asking() {
    let project = Project::new(&[("a", "old\n"), ("b", "old\n")]).asking();
    project
        .model
        .then([calls([edit("a", "old", "new"), edit("b", "old", "new"), bash("cat a b")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.open("b");
    editor.type_at("b", 1, 0, "mine\n");
    editor.ask("go");
    editor.decide("command", "accept", json!({}));
    assert_eq!(editor.approval("save")["paths"], json!(["b"]));
    editor.save("b");
    editor.until_turns(1);
    assert_has(&project.model.results()[2], "new\nnew\nmine");
}

#[test]
fn buffer_and_disk_disagree() {
    let project = Project::new(&[("unsaved", "v1\n"), ("clean", "v1\n"), ("both", "v1\n")]).asking();
    project.write("Makefile", "test:\n\techo v3 > clean; echo v3 > both\n");
    let command = bash("make test");
    project.model.then([
        calls([command, read("unsaved"), read("clean"), edit("both", "v", "w"), edit("clean", "v3", "v4")]),
        say("ok"),
    ]);
    let mut editor = Editor::start(&project, Kind::Plain);
    ["unsaved", "clean", "both"].iter().for_each(|name| editor.open(name));
    ["unsaved", "both"].iter().for_each(|name| editor.change(name, vec![json!({"text": "v2\n"})]));
    editor.ask("go");
    editor.until_message("Run this command?");
    editor.act("clean", 0, "og: Allow and run");
    editor.until_turns(1);
    assert_each_has(
        &project.model.results(),
        &["unsaved changes in the editor to: both, unsaved", "v2", "v3", "in conflict", "edited clean"],
    );

    editor.execute("og.acceptAll", json!([]));
    editor.until_message("Reload it");
    assert_eq!((editor.text("clean").as_str(), project.read("clean").as_str()), ("v1\n", "v3\n"));
    editor.reload("clean");
    editor.type_at("clean", 0, 0, "typed\n");
    editor.execute("og.acceptAll", json!([]));
    editor.until("the edit", |editor| editor.text("clean") == "typed\nv4\n");
}

#[test]
fn an_editors_own_endings_are_no_conflict() {
    let project = Project::new(&[("a", "one\r\ntwo\nlast")])
        .scripted([calls([edit("a", "last", "end\nmore")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.ask("go");
    editor.until_marks("a", &[2]);
    editor.open_with("a", "one\r\ntwo\r\nlast\r\n");
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    assert_eq!(editor.text("a"), "one\r\ntwo\r\nend\r\nmore\r\n");
}

#[test]
fn undo_takes_back_a_turn_and_keeps_later_changes() {
    let project = Project::new(&[("a", &numbered(30)), ("gone", "\u{feff}x\n"), ("from", "m\n")]);
    let made = [
        edit("a", "line 5\n", "five\n"),
        edit("a", "line 20\n", "twenty\n"),
        write("new", "n"),
        delete("gone"),
        rename("from", "d/to"),
    ];
    project.model.then([calls(made), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.open("from");
    editor.ask("go");
    editor.decide("edits", "accept", json!({}));
    editor.until("the changes", |editor| !editor.events("approvalClosed").is_empty());
    assert_eq!(editor.request("og/changes", json!({}))["batches"][0]["files"].as_array().unwrap().len(), 4);
    assert!(project.has("d/to") && !project.has("gone"));

    editor.type_at("a", 19, 6, " mine");
    editor.request("og/undo", json!({}));
    editor.until("the undo", |editor| json!(editor.events("notice")).to_string().contains("In conflict"));
    assert_eq!(editor.text("a"), numbered(30).replace("line 20\n", "twenty mine\n"));
    assert_eq!([project.read("gone"), project.read("from")], ["\u{feff}x\n", "m\n"]);
    assert!(!project.has("new") && !project.has("d/to"));
    assert_has(&ask_again(&project, &mut editor), "The user undid");
}

#[test]
fn a_file_that_was_deleted_under_its_buffer_comes_back() {
    let mut project = Project::new(&[("a", "one\n")]).scripted([calls([bash("rm a")]), say("ok")]);
    project.set("OG_APPROVE", "all");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until_turns(1);
    assert!(!project.has("a"));
    editor.request("og/undo", json!({}));
    editor.decide("command", "accept", json!({}));
    editor.until("the undo", |editor| json!(editor.events("notice")).to_string().contains("Undid"));
    assert_eq!([project.read("a"), editor.text("a")], ["one\n", "one\n"]);
}

#[test]
fn new_errors_in_edited_files_reach_the_model_once() {
    let (project, mut editor) = two_hunks(Kind::Plugin);
    let report = |editor: &mut Editor, name, messages: &[(&str, u8)]| {
        let diagnostics: Value = messages.iter().map(|(message, severity)| json!({"range": Editor::range((4, 0), (4, 1)), "message": message, "severity": severity})).collect();
        editor.notify("og/diagnostics", json!({"uri": editor.uri(name), "diagnostics": diagnostics}));
    };
    report(&mut editor, "a", &[("old error", 1)]);
    editor.execute("og.acceptAll", json!([]));
    editor.until_marks("a", &[]);
    report(&mut editor, "a", &[("old error", 1), ("new error", 1), ("a warning", 2)]);
    report(&mut editor, "untouched", &[("elsewhere", 1)]);
    assert_has(&ask_again(&project, &mut editor), "1 new error since your edits:\na:5: new error]");
    editor.until_turns(2);
    assert_eq!(ask_again(&project, &mut editor).matches("a:5: new error").count(), 1);
}

#[test]
fn typing_the_new_text_among_the_old_is_a_conflict() {
    let project = Project::new(&[("a", "x = 1\ny = 2\n")])
        .scripted([calls([edit("a", "x = 1\ny = 2", "pass")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    editor.until_turns(1);
    editor.type_at("a", 1, 0, "pass\n");
    editor.until("the conflict", |editor| {
        json!(editor.events("approvalChanged")).to_string().contains("conflict")
    });
}

#[test]
fn a_client_without_document_changes_gets_plain_edits() {
    let project = Project::new(&[("a", "one\n"), ("b", "b\n")])
        .scripted([calls([edit("a", "one", "two"), rename("b", "c")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Minimal);
    editor.open("a");
    editor.ask("go");
    editor.until_marks("a", &[0]);
    editor.execute("og.acceptAll", json!([]));
    editor.until("both changes", |editor| editor.text("a") == "two\n" && project.has("c"));
    assert_eq!(project.read("a"), "one\n");
}
