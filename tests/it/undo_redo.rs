//! Redo, undo of a chosen batch, and the question before an undo of a command's work.

use crate::support::*;

fn turn(project: &Project, made: impl IntoIterator<Item = Call>) {
    let flags: &[&str] = if project.has("../home/.config/og/sessions") { &["-c"] } else { &[] };
    project.model.then([calls(made), say("ok")]);
    project.og(&[&["-p", "go", "--approve", "all"], flags].concat()).exits(0);
}

#[test]
fn redo_brings_back_undos_in_their_order() {
    let project = Project::new(&[("a", "one\n"), ("gone", "gone\n")]);
    turn(&project, [edit("a", "one", "two"), delete("gone")]);
    assert_has(&project.og(&["redo"]).exits(1).stderr, "nothing to redo");
    turn(&project, [edit("a", "two", "three"), rename("a", "b")]);
    for _ in 0..2 {
        project.og(&["undo"]).exits(0);
        project.og(&["undo"]).exits(0);
        assert_eq!([project.read("a"), project.read("gone")], ["one\n", "gone\n"]);
        assert_has(&project.og(&["redo"]).exits(0).stdout, "Redid the changes to a, gone.");
        assert_eq!((project.read("a").as_str(), project.has("gone")), ("two\n", false));
        project.og(&["-c", "-p", "/redo"]).exits(0);
        assert_eq!((project.read("b").as_str(), project.has("a")), ("three\n", false));
    }
    assert_lacks(&project.og(&["changes"]).stdout, "undone");
    turn(&project, [read("b")]);
    assert_has(&project.model.heard(), "brought back your undone changes");
}

#[test]
fn what_a_redo_cannot_bring_back_is_kept_for_the_next() {
    let project = Project::new(&[]);
    turn(&project, [write("a", "the model's\n"), write("b", "b\n")]);
    project.og(&["undo"]).exits(0);
    project.write("a", "mine\n");
    assert_has(&project.og(&["redo"]).exits(1).stdout, "In conflict: lines of a ");
    assert_eq!([project.read("a"), project.read("b")], ["mine\n", "b\n"]);
    project.sh("mv a mine");
    project.og(&["redo"]).exits(0);
    assert_eq!(project.read("a"), "the model's\n");
}

#[test]
fn a_reverted_hunk_can_be_redone() {
    let project = Project::new(&[("a", &numbered(20))]);
    turn(&project, [edit("a", "line 2\n", "first\n"), edit("a", "line 19", "last")]);
    let done = project.read("a");
    let listed = project.og(&["-c", "-p", "/changes"]).stderr;
    let id = listed.split(|c: char| !c.is_ascii_digit()).find(|word| word.len() == 6).unwrap();
    project.og(&["-c", "-p", &format!("/revert {id}")]).exits(0);
    assert_ne!(project.read("a"), done);
    project.og(&["redo"]).exits(0);
    assert_eq!(project.read("a"), done);
}

#[test]
fn a_number_picks_the_batch() {
    let project = Project::new(&[]);
    for name in ["0", "1", "2", "3"] {
        turn(&project, [write(name, "x\n")]);
    }
    project.pipe("og", &["-c"], "/undo 2\n/undo two\n").exits(0);
    project.og(&["undo", "0"]).exits(0);
    assert_has(&project.og(&["undo", "2"]).exits(1).stderr, "undone already");
    assert_has(&project.og(&["undo", "9"]).exits(1).stderr, "no batch 9");
    assert_eq!(["0", "1", "2", "3"].map(|name| project.has(name)), [false, true, false, true]);
}

#[test]
fn a_double_click_undoes_one_turn() {
    let project = Project::new(&[]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("a", "a\n")]);
    editor.run(&project, [write("b", "b\n")]);
    editor.open("b");
    // The first cannot end before this editor has answered its requests.
    editor.send(json!({"id": "first", "method": "og/undo", "params": {}}));
    assert_has(&editor.try_request("og/undo", json!({})).to_string(), "under way");
    editor.until("the undo", |editor| editor.notices().contains("Undid"));
    assert_eq!([project.has("a"), project.has("b")], [true, false]);
    editor.until_idle_after(|editor| _ = editor.request("og/redo", json!({})));
    assert!(project.has("b"));
}

#[test]
fn undo_under_unsaved_typing_says_what_to_save() {
    let project = Project::new(&[("a", &numbered(20))]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("a", "line 2\n", "new\n")]);
    editor.open("a");
    editor.type_at("a", 15, 0, "typed ");
    editor.until_idle_after(|editor| _ = editor.request("og/undo", json!({})));
    assert_has(&editor.notices(), "to undo them on disk too: a.");
    assert_eq!(editor.text("a"), numbered(20).replace("line 16", "typed line 16"));
}

fn with_saves_during_a_command(project: &Project, save: impl FnOnce(&mut Editor)) -> Editor {
    project.model.then([calls([bash("touch begun; until [ -e ../go ]; do sleep 0.02; done")]), say("ok")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(project, Kind::Plugin);
    editor.ask("go");
    editor.until("the command", |_| project.has("begun"));
    save(&mut editor);
    editor.request("og/sessions", json!({}));
    project.write("../go", "");
    editor.until_turns(1);
    editor
}

#[test]
fn an_editor_is_asked_before_an_undo_that_may_take_a_save_from_elsewhere() {
    let project = Project::new(&[("a", "old\n")]);
    let mut editor = with_saves_during_a_command(&project, |editor| {
        project.write("a", "from elsewhere\n");
        project.write("new.md", "written with :w new.md\n");
        editor.notify("textDocument/didSave", json!({"textDocument": {"uri": editor.uri("new.md")}}));
    });
    editor.request("og/undo", json!({}));
    assert_has(editor.approval("command")["warning"].as_str().unwrap(), "while a command ran: a, begun.");
    editor.decide("command", "reject", json!({}));
    editor.until("the answer", |editor| editor.notices().contains("Nothing was undone"));
    assert_eq!(project.read("a"), "from elsewhere\n");

    editor.request("og/undo", json!({}));
    editor.decide("command", "accept", json!({}));
    editor.until("the undo", |editor| editor.notices().contains("Undid"));
    assert_eq!((project.read("a").as_str(), project.has("new.md")), ("old\n", true));
    editor.until_idle_after(|editor| _ = editor.request("og/redo", json!({})));
    assert_eq!(project.read("a"), "from elsewhere\n");
}

#[test]
fn a_new_prompt_drops_that_question() {
    let project = Project::new(&[]);
    let mut editor = with_saves_during_a_command(&project, |_| {});
    editor.request("og/undo", json!({}));
    editor.approval("command");
    editor.run(&project, [read("begun")]);
    assert_eq!(editor.events("approvalClosed").len(), 1);
    assert!(project.has("begun"));
}

#[test]
fn the_repl_asks_too() {
    let project = Project::new(&[]);
    turn(&project, [bash("touch made")]);
    let tmux = Tmux::start(&project, "og -c");
    tmux.see("session:");
    tmux.line("/undo");
    tmux.see("while a command ran: made.");
    tmux.see("why not:");
    assert!(project.has("made"));
    tmux.line("y");
    tmux.see("Undid the changes to made.");
    tmux.line("/redo");
    tmux.see("Redid the changes to made.");
    assert!(project.has("made"));
}
