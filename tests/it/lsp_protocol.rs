//! Positions, URIs, folders, and the traps of the transport.

use crate::support::*;

fn buffer_as_og_sees_it(project: &Project, editor: &mut Editor, name: &str) -> String {
    project.model.then([calls([read(name)]), say("ok")]);
    let turns = editor.events("turnEnded").len();
    editor.ask("go");
    editor.until_turns(turns + 1);
    project.model.results().pop().unwrap()
}

fn exit_code(editor: &mut Editor) -> Option<i32> {
    eventually("og to exit", || editor.child.try_wait().unwrap().is_some());
    editor.child.wait().unwrap().code()
}

#[test]
fn positions_are_utf16_and_clamped() {
    let project = Project::new(&[("a", "é🦀x\r\na\u{c}b\u{2028}\r\nc")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    for (line, column, keys) in [(0, 3, "1"), (0, 999, "2"), (2, 0, "3"), (99, 0, "4"), (0, 2, "5")] {
        editor.type_at("a", line, column, keys);
    }
    assert_eq!(buffer_as_og_sees_it(&project, &mut editor, "a"), "1\té5🦀1x2\n2\ta\u{c}b\u{2028}\n3\t3c4");
}

#[test]
fn a_carriage_return_is_text_as_in_neovim_and_helix() {
    let project = Project::new(&[("a", "a\rb\nc\r\nd\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    let changes = [((0, 1), (0, 2), "1"), ((1, 1), (1, 2), "2"), ((2, 1), (2, 1), "3")]
        .map(|(start, end, text)| json!({"range": Editor::range(start, end), "text": text}));
    let document = json!({"uri": editor.uri("a"), "version": 1});
    editor.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    assert_eq!(buffer_as_og_sees_it(&project, &mut editor, "a"), "1\ta1b\n2\tc2\n3\td3");
}

#[test]
fn a_file_is_one_however_it_is_spelled() {
    let project = Project::new(&[("app/[id]/a.ts", "1\n")])
        .scripted([calls([edit("app/[id]/a.ts", "2", "3")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    for odd in ["untitled:1", "file://", "file:///c%3A/x"] {
        editor.open_with(odd, "text");
        editor.titles(odd, 0);
    }
    editor.open("app/%5Bid%5D/a.ts");
    let change = json!({"textDocument": {"uri": editor.uri("app/[id]/a.ts"), "version": 1}, "contentChanges": [{"text": "\n2\n"}]});
    editor.notify("textDocument/didChange", change);
    editor.ask("go");
    editor.until_marks("app/%5Bid%5D/a.ts", &[1]);
}

#[test]
fn each_folder_is_a_project_unless_it_is_nested() {
    let project =
        Project::new(&[("one/name", "one"), ("one/web/name", "web"), ("two/name", "two"), ("name", "none")]);
    let mut editor = Editor::with_folders(&project, Kind::Plugin, &["one/web", "two"]);
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({"event": {"added": [{"uri": editor.uri("one"), "name": ""}], "removed": []}}),
    );
    for (file, expected) in [("two/name", "1\ttwo"), ("one/web/name", "1\tone")] {
        editor.open(file);
        assert_eq!(buffer_as_og_sees_it(&project, &mut editor, "name"), expected);
    }
    let mut editor = Editor::with_folders(&project, Kind::Plugin, &[]);
    assert_eq!(buffer_as_og_sees_it(&project, &mut editor, "name"), "1\tnone");
}

#[test]
fn a_bad_config_or_key_is_a_message_and_the_server_stays_up() {
    let project =
        Project::new(&[]).scripted([raw(401, r#"{"error":{"message":"wrong key"}}"#), say("fine now")]);
    project.configure("max_steps = 'many'");
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.until_message("`max_steps` must be");
    project.configure("colour = 1");
    editor.ask("go");
    editor.until_message("`colour` is not a setting");
    editor.until_message("wrong key");
    editor.ask("again");
    editor.until("the answer", |editor| editor.text(&editor.chat()).contains("fine now"));
}

#[test]
fn unanswered_requests_block_nothing_and_late_answers_break_nothing() {
    let project = Project::new(&[("a", "")]).scripted(vec![say("ok"); 6]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ignores.push("window/workDoneProgress/create");
    editor.open("a");
    for turn in 1..=6 {
        editor.ask("go");
        editor.notify("$/cancelRequest", json!({"id": turn + 1}));
        editor.until_turns(turn);
    }
    (0..300).for_each(|line| editor.type_at("a", line, 0, &format!("line {}\n", line + 1)));
    let unanswered: Vec<_> = editor
        .received
        .iter()
        .filter(|message| message["method"] == "window/workDoneProgress/create")
        .cloned()
        .collect();
    assert!(unanswered.len() >= 5);
    unanswered.iter().for_each(|request| editor.send(json!({"id": request["id"], "result": null})));
    ["{ not json", "[]", r#"{"jsonrpc":"2.0","id":77,"result":1}"#]
        .iter()
        .for_each(|body| editor.send_raw(body));
    let expected: Vec<_> = (1..=300).map(|number| format!("{number}\tline {number}")).collect();
    assert_eq!(buffer_as_og_sees_it(&project, &mut editor, "a"), expected.join("\n"));
}

#[test]
fn a_slow_model_holds_no_request_and_progress_cancels_it() {
    let project = Project::new(&[]).scripted([held(say("thinking"))]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor
        .until("progress", |editor| !editor.params_of("$/progress").is_empty() && project.model.count() == 1);
    let token = editor.params_of("$/progress")[0]["token"].clone();
    editor.notify("window/workDoneProgress/cancel", json!({"token": token}));
    editor.until_turns(1);
    assert_eq!(editor.events("turnEnded")[0]["reason"], "cancelled");
}

#[test]
fn a_command_cannot_read_the_editors_messages() {
    let mut project = Project::new(&[]).scripted([calls([bash("touch begun; sleep 0.3; cat")]), say("ok")]);
    project.set("OG_APPROVE", "all");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until("the command", |_| project.has("begun"));
    assert_eq!(editor.request("og/sessions", json!({}))["sessions"][0]["title"], "go");
    editor.until_turns(1);
    assert_eq!(project.model.results(), ["(no output)"]);
}

#[test]
fn exit_and_end_of_input_end_the_process() {
    let project = Project::new(&[]).asking().scripted([calls([bash("true")])]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!(exit_code(&mut editor), Some(0));

    let mut editor = Editor::start(&project, Kind::Plain);
    editor.ignores.extend(["window/showDocument", "window/workDoneProgress/create"]);
    editor.ask("go");
    editor.until_message("Run this command?");
    editor.stdin = None;
    assert_eq!(exit_code(&mut editor), Some(0));
}
