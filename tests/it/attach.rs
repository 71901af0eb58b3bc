//! A terminal joins the og of an editor.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use crate::support::*;

fn sockets(project: &Project) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project.home.join(".local/state/og/sockets")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

pub fn wait_for_socket(project: &Project) -> PathBuf {
    eventually("the socket", || !sockets(project).is_empty());
    sockets(project).remove(0)
}

fn editor_with_unsaved_text(project: &Project) -> Editor {
    let mut editor = Editor::start(project, Kind::Plugin);
    editor.open("a");
    editor.type_at("a", 0, 0, "unsaved\n");
    editor.request("og/files", json!({}));
    wait_for_socket(project);
    editor
}

#[test]
fn a_script_sees_unsaved_text_and_leaves_its_hunks_in_the_editor() {
    let project =
        Project::new(&[("a", "one\n")]).scripted([calls([read("a"), edit("a", "one", "two")]), say("ok")]);
    assert_has(&project.og(&["-p", "go", "--attach"]).exits(1).stderr, "no editor has this project open");
    let mut editor = editor_with_unsaved_text(&project);
    assert_eq!(wait_for_socket(&project).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    project.og(&["-p", "go", "--attach"]).exits(0);
    assert_has(&project.model.results()[0], "unsaved");
    editor.until_marks("a", &[1]);
    editor.act("a", 1, "og: Accept hunk");
    editor.until("the edit", |editor| editor.text("a") == "unsaved\ntwo\n");
    assert_eq!(project.read("a"), "one\n");
}

#[test]
fn either_side_decides_and_the_repl_outlives_the_editor() {
    let change = |from, to| [calls([edit("a", from, to)]), say("ok")];
    let project = Project::new(&[("a", "one\n")])
        .scripted(change("one", "two").into_iter().chain(change("two", "three")));
    project.configure("review = 'turn'");
    let mut editor = editor_with_unsaved_text(&project);
    let tmux = Tmux::start(&project, "og");
    tmux.see("attached to the editor");
    tmux.line("first");
    tmux.at_prompt("why not:");
    tmux.line("y");
    editor.until("the edit", |editor| editor.text("a") == "unsaved\ntwo\n");
    tmux.at_prompt("og>");
    tmux.line("second");
    tmux.see("+three");
    editor.until_marks("a", &[1]);
    editor.act("a", 1, "og: Reject hunk");
    tmux.see("decided or changed elsewhere");

    tmux.text("third");
    editor.child.kill().unwrap();
    tmux.see("The editor has closed");
    project.model.then([say("Alone.")]);
    tmux.key("Enter");
    tmux.see("Alone.");
    for prompt in ["first", "second", "third"] {
        assert_has(&project.model.heard(), prompt);
    }
}

#[test]
fn the_editor_goes_on_when_the_terminal_is_killed() {
    let project =
        Project::new(&[("a", "one\n")]).scripted([held(calls([edit("a", "one", "two")])), say("ok")]);
    let mut editor = editor_with_unsaved_text(&project);
    let mut terminal = project.spawn(&["-p", "go", "--attach"]);
    project.model.wait_for(1);
    terminal.kill().unwrap();
    terminal.wait().unwrap();
    project.model.release();
    editor.until_marks("a", &[1]);
    editor.until_turns(1);
    assert_eq!(editor.events("turnEnded")[0]["reason"], "done");
}

#[test]
fn a_repl_joins_an_editor_that_opens_later_unless_it_is_standalone() {
    for (flags, is_attached) in [("", true), ("--standalone", false)] {
        let project =
            Project::new(&[("a", "one\n")]).scripted([say("Hello."), calls([read("a")]), say("Read.")]);
        let tmux = Tmux::start(&project, &format!("og {flags}"));
        tmux.at_prompt("og>");
        tmux.line("first");
        tmux.until("the turn to end", |screen| screen.contains("Hello.") && !screen.contains("Esc cancels"));
        let _editor = editor_with_unsaved_text(&project);
        tmux.line("second");
        tmux.see("Read.");
        assert_eq!(project.model.results()[0].contains("unsaved"), is_attached);
        assert_has(&project.model.heard(), "first");
    }
}

#[test]
fn a_new_window_takes_its_conversation_from_one_that_hangs() {
    let project = Project::new(&[("a", "one\n")]).scripted([say("The answer.")]);
    let mut old = editor_with_unsaved_text(&project);
    let id = old.request("og/prompt", json!({"text": "go"}))["sessionId"].clone();
    old.until_turns(1);
    let mut new = Editor::start(&project, Kind::Plugin);
    assert_has(&new.request("og/session", json!({"sessionId": id})).to_string(), "The answer.");
}

#[test]
fn two_versions_refuse_each_other() {
    let project = Project::new(&[("a", "one\n")]);
    let editor = editor_with_unsaved_text(&project);
    let path = wait_for_socket(&project);
    std::fs::remove_file(&path).unwrap();
    let other_version = UnixListener::bind(&path).unwrap();
    let terminal = project.spawn(&["-p", "go", "--attach"]);
    let (mut stream, _) = other_version.accept().unwrap();
    stream.write_all(b"{\"og\":\"9.9.9\"}\n").unwrap();
    assert_has(&Run::of(terminal).exits(1).stderr, "your editor runs og 9.9.9");
    drop(editor);
}

#[cfg(target_os = "linux")]
#[test]
fn no_sandboxed_command_reaches_the_socket() {
    let project = Project::new(&[("a", "one\n")]);
    let _editor = editor_with_unsaved_text(&project);
    let socket = wait_for_socket(&project);
    let connect = format!(
        "python3 -c \"import socket; s = socket.socket(socket.AF_UNIX); s.connect('{}'); print('reach' + 'ed')\"",
        socket.display()
    );
    assert_eq!(project.sh(&connect), "reached\n");
    for approve in ["draft", "all"] {
        let (results, _) = project.call_with(&["--approve", approve], [bash(&connect)]);
        assert_has(&results[0], "Error");
        assert_lacks(&results[0], "reached");
    }
}

#[test]
fn an_editor_that_comes_back_gets_its_conversation_from_the_terminal() {
    let project =
        Project::new(&[("a", "one\n")]).scripted([say("The answer."), calls([read("a")]), say("Read.")]);
    let mut old = editor_with_unsaved_text(&project);
    let tmux = Tmux::start(&project, "og");
    tmux.see("attached to the editor");
    tmux.line("first");
    old.until_turns(1);
    let id = old.events("turnEnded")[0]["sessionId"].clone();
    old.child.kill().unwrap();
    tmux.until("the terminal to go on alone", |screen| {
        screen.contains("The editor has closed")
            && screen.contains("work mode")
            && !screen.contains("attached to")
    });

    let mut new = editor_with_unsaved_text(&project);
    assert_has(&new.request("og/session", json!({"sessionId": id})).to_string(), "The answer.");
    tmux.see("The editor is back");
    tmux.see("attached to the editor");
    tmux.line("second");
    tmux.see("Read.");
    assert_has(&project.model.results()[0], "unsaved");
}

#[test]
fn a_stopped_editor_does_not_freeze_the_terminal() {
    let project = Project::new(&[("a", "one\n")]).scripted([say("Late.")]);
    let editor = editor_with_unsaved_text(&project);
    let tmux = Tmux::start(&project, "og");
    tmux.see("attached to the editor");
    project.sh(&format!("kill -STOP {}", editor.child.id()));
    tmux.line("go");
    tmux.see("does not answer");
    project.sh(&format!("kill -CONT {}", editor.child.id()));
    tmux.see("Late.");
}

#[test]
fn half_an_answer_is_not_finished_at_the_next_question() {
    let project = Project::new(&[("a", "one\n"), ("b", "one\n")])
        .scripted([calls([edit("a", "one", "two"), edit("b", "one", "two")]), say("ok")]);
    project.configure("review = 'turn'");
    let mut editor = editor_with_unsaved_text(&project);
    let tmux = Tmux::start(&project, "og");
    tmux.see("attached to the editor");
    tmux.line("go");
    tmux.at_prompt("why not:");
    tmux.text("this is not ");
    tmux.see("this is not");
    editor.until_marks("a", &[1]);
    editor.act("a", 1, "og: Reject hunk");
    tmux.see("og has a question");
    tmux.text("ok");
    tmux.at_prompt("og> this is not ok");
}
