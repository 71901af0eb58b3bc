//! Saved conversations.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::*;

#[test]
fn a_log_is_private_versioned_and_outside_the_project() {
    let project = Project::new(&[]).scripted([say("one"), say("two")]);
    project.og(&["-p", "first"]).exits(0);
    let log = &project.logs()[0];
    let before = fs::read_to_string(log).unwrap();
    assert_has(before.lines().next().unwrap(), r#""version":3"#);
    assert_eq!(fs::metadata(log).unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0);

    let listed = project.og(&["sessions"]).exits(0).stdout;
    project.og(&["--resume", listed.strip_suffix("  first\n").unwrap(), "-p", "second"]).exits(0);
    assert_eq!(project.model.messages("user"), ["first", "second"]);
    assert!(fs::read_to_string(log).unwrap().starts_with(&before));
}

#[test]
fn continue_takes_this_projects_conversation() {
    let project = Project::new(&[("sub/a", "")]).scripted(vec![say("ok"); 3]);
    assert_has(&project.og(&["-c", "-p", "x"]).exits(1).stderr, "no saved conversation");
    project.og(&["-p", "here"]).exits(0);
    Run::of(
        project.command("og").current_dir(project.root.join("sub")).args(["-p", "there"]).spawn().unwrap(),
    )
    .exits(0);
    project.og(&["-c", "-p", "again"]).exits(0);
    assert_eq!(project.model.messages("user"), ["here", "again"]);
}

#[test]
fn kill_loses_nothing_finished_and_reruns_nothing() {
    let project = Project::new(&[]).scripted([
        calls([bash("echo one"), bash("echo x >> runs; sleep 30"), bash("touch third")]),
        say("ok"),
    ]);
    let mut og = project.spawn(&["-p", "go", "--approve", "all"]);
    eventually("the second call", || project.has("runs"));
    assert_has(&project.og(&["-c", "-p", "meanwhile"]).exits(1).stderr, "open in another og");
    og.kill().unwrap();
    og.wait().unwrap();

    project.og(&["-c", "-p", "again", "--approve", "all"]).exits(0);
    assert_eq!(project.model.results()[0], "one");
    assert_has(&project.model.results()[1], "may have partly run");
    assert!(project.read("runs").len() <= 2 && !project.has("third"));
}

#[test]
fn a_log_cut_at_any_line_resumes() {
    let project = Project::new(&[("a", "1\n")]);
    project.call([read("a"), edit("a", "1", "2"), bash("true")]);
    let log = &project.logs()[0];
    let whole = fs::read_to_string(log).unwrap();
    for (end, _) in whole.match_indices('\n').skip(1) {
        fs::write(log, &whole[..(end + 9).min(whole.len())]).unwrap();
        project.model.then([say("ok")]);
        project.og(&["-c", "-p", "again"]).exits(0);
        assert!(project.model.messages("user")[0].starts_with("go"));
    }
}

#[test]
fn damaged_lines_hide_nothing_else() {
    let project = Project::new(&[]).scripted([say("one"), say("two"), say("three")]);
    project.og(&["-p", "first"]).exits(0);
    let log = &project.logs()[0];
    let text = fs::read_to_string(log).unwrap().replacen('\n', &format!("\n{}\n", "\0".repeat(300)), 1);
    fs::write(log, text + r#"{"type":"mess"#).unwrap();
    fs::write(log.with_file_name("junk.jsonl"), b"\xff\0").unwrap();

    assert_has(&project.og(&["-c", "-p", "second"]).exits(0).stderr, "Skipped 2 damaged lines");
    project.og(&["-c", "-p", "third"]).exits(0);
    assert_eq!(project.model.messages("user"), ["first", "second", "third"]);
    assert_eq!(project.model.messages("assistant"), ["one", "two"]);
}

#[test]
fn version_1_opens_whole_and_a_newer_one_is_left_alone() {
    let project = Project::new(&[("a.txt", "new\n"), ("b.txt", "old\n")]).scripted([say("ok")]);
    let fixture =
        include_str!("../fixtures/session-v1.jsonl").replace("/project", project.root.to_str().unwrap());
    project.write_home(".config/og/sessions/v1.jsonl", &fixture);
    project.write_home(".config/og/sessions/v9.jsonl", fixture.replace(r#""version":1"#, r#""version":9"#));
    assert_has(&project.og(&["--resume", "v9", "-p", "x"]).exits(1).stderr, "newer og");

    let run = project.og(&["--resume", "v1", "-p", "more", "--diff"]).exits(0);
    assert_lacks(&run.stderr, "damaged");
    assert_has(&run.stdout, "+++ b/b.txt\n@@ -1,1 +1,1 @@\n-old\n+new\n");
    assert_has(&project.model.heard(), "Applied: the edit to a.txt:1");
    assert_eq!(project.model.messages("user").len(), 3);
}

/// The project as the two `every-change` fixtures leave it, with one of them as the conversation `saved`.
fn with_every_change(log: &str) -> Project {
    let notes = numbered(31).replace("line 2\n", "two\n");
    let project = Project::new(&[
        ("notes.txt", &notes),
        ("new.txt", "new\n"),
        ("to.txt", "moved\n"),
        ("crlf.txt", "one\r\ntwo\r\n"),
        ("data.bin", "\0\x01x"),
        ("made.bin", "\0"),
    ]);
    project.write_home(
        ".config/og/sessions/saved.jsonl",
        log.replace("\"/project\"", &json!(project.root).to_string()),
    );
    project
}

#[test]
fn each_version_opens_with_its_pending_hunks_and_its_undo() {
    for (version, log) in [
        (1, include_str!("../fixtures/session-v1-every-change.jsonl")),
        (2, include_str!("../fixtures/session-v2-every-change.jsonl")),
    ] {
        let project = with_every_change(log).scripted([say("ok")]);
        let changes = project.og(&["changes"]).exits(0).stdout;
        assert_each_has(
            &changes.lines().map(String::from).collect::<Vec<_>>(),
            &["crlf.txt  (undone)", "from.txt → to.txt"],
        );

        let run = project.og(&["-c", "-p", "Go on.", "--approve", "edits"]).exits(0);
        assert_lacks(&run.stderr, "damaged");
        assert_eq!(
            project.model.messages("assistant").last().unwrap(),
            "Proposed them.",
            "version {version}"
        );
        assert_has(&project.read("notes.txt"), "line 9\nten\n");
        assert_eq!([project.read("later.txt"), project.read("dos.txt")], ["later\n", "one\r\ntwo\r\n"]);

        project.og(&["undo"]).exits(0);
        project.og(&["undo"]).exits(0);
        let restored =
            ["notes.txt", "gone.txt", "from.txt", "crlf.txt", "data.bin"].map(|path| project.read(path));
        assert_eq!(restored, [&numbered(30), "\u{feff}gone\n", "moved\n", "one\r\ntwo\r\n", "\0\x01"]);
        assert_eq!(fs::read_dir(&project.root).unwrap().count(), restored.len(), "version {version}");
    }
}

#[test]
fn a_log_with_checks_reverted_hunks_and_changes_to_whole_files_opens() {
    let project = Project::new(&[("a", &numbered(20).replace("line 2\n", "first\n")), ("run.sh", "true\n")]);
    project.sh("chmod 644 run.sh");
    let log = include_str!("../fixtures/session-v2-drafts.jsonl")
        .replace("\"/project\"", &json!(project.root).to_string());
    project.write_home(".config/og/sessions/saved.jsonl", log);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let edits = editor.request("og/session", json!({"sessionId": "saved"}))["approvals"][0].clone();
    let check = edits["checks"].as_array().unwrap().last().unwrap();
    assert_eq!(json!([check["command"], check["exit"], check["current"]]), json!(["./run.sh", 0, false]));
    let changes = editor.request("og/changes", json!({}));
    assert_eq!(changes["batches"][0]["files"][0]["hunks"][1]["reverted"], true);
    editor.until_idle_after(|editor| editor.decide("edits", "accept", json!({})));
    assert_eq!(project.sh("./run.sh; readlink link; tr -d '\\0' < data.bin"), "a\nx");
}

#[test]
fn a_log_with_images_a_plan_folders_and_a_redo_opens() {
    let project = Project::new(&[("made/a", "old\n")]).scripted([say("ok")]);
    project.sh("mkdir made/empty; chmod 755 made made/empty");
    let log = include_str!("../fixtures/session-v2-images-and-redo.jsonl")
        .replace("\"/project\"", &json!(project.root).to_string());
    project.write_home(".config/og/sessions/saved.jsonl", log);
    let mut editor = Editor::start(&project, Kind::Plugin);
    assert_has(&editor.request("og/session", json!({"sessionId": "saved"})).to_string(), r#""type":"plan""#);
    drop(editor);
    project.og(&["-c", "-p", "Go on."]).exits(0);
    assert_eq!(project.model.last().to_string().matches("iVBORw0KGgo").count(), 3);
    project.og(&["undo"]).exits(0);
    assert_eq!(project.sh("ls; cat a"), "a\nold\n");
}

#[test]
fn a_version_1_pack_of_blobs_opens() {
    let edited = numbered(200).replace("line 100\n", "changed\n");
    let project = Project::new(&[("a.txt", &edited)]);
    let log = include_str!("../fixtures/session-v2-blobs.jsonl")
        .replace("\"/project\"", &json!(project.root).to_string());
    project.write_home(".config/og/sessions/saved.jsonl", log);
    project
        .write_home(".config/og/sessions/saved.blobs", include_bytes!("../fixtures/session-v2-blobs.blobs"));
    project.og(&["undo"]).exits(0);
    assert_eq!(project.read("a.txt"), numbered(200));
}

#[test]
fn a_stream_cut_at_any_byte_leaves_whole_files_and_resumes() {
    let text = numbered(300);
    let arguments = json!({"path": "b", "content": text}).to_string();
    let call = json!({"tool_calls": [{"function": {"name": "write", "arguments": arguments}}]});
    let body = [json!({"content": "So"}), call]
        .map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})))
        .concat();
    for seed in 0..50 {
        let cut = fastrand::Rng::with_seed(seed).usize(60..=body.len());
        let project = Project::new(&[]).scripted([raw(200, &body[..cut]), say("ok"), say("ok")]);
        project.og(&["-p", "go", "--approve", "edits"]);
        assert!(!project.has("b") || project.read("b") == text, "seed {seed}");
        project.og(&["-c", "-p", "again", "--approve", "edits"]).exits(0);
    }
}

#[test]
fn a_conversation_keeps_the_model_that_was_picked() {
    let project = Project::new(&[]).scripted([say("1"), say("2"), say("3"), say("4")]);
    let model_of = |flags: &[&str]| {
        let said = project.og(&[&["-p", "go"], flags].concat()).exits(0).stderr;
        (project.model.last()["model"].as_str().unwrap().to_owned(), said.contains("Going on with"))
    };
    assert_eq!(model_of(&["--model", "picked"]), ("picked".into(), false));
    assert_eq!(model_of(&["-c"]), ("picked".into(), true));
    assert_eq!(model_of(&["-c", "--model", "other"]), ("other".into(), false));
    assert_eq!(model_of(&[]), ("scripted".into(), false));
}

#[test]
fn a_conversation_follows_its_folder() {
    let mut project = Project::new(&[("a", "old\n")]);
    let (_, run) = project.call_with(&["--approve", "edits"], [edit("a", "old", "new")]);
    let id = run.stderr.rsplit("session: ").next().unwrap().trim();
    project.sh("mv ../project ../renamed");
    project.root.set_file_name("renamed");
    assert_has(&project.og(&["-c", "-p", "go"]).exits(1).stderr, &format!("og --resume {id}"));
    project.model.then([say("ok")]);
    assert_has(&project.og(&["--resume", id, "-p", "more"]).exits(0).stderr, "is gone. It goes on in");
    assert_has(&project.model.heard(), "The project has moved");
    assert_has(&project.og(&["sessions"]).stdout, id);
    project.og(&["undo"]).exits(0);
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn version_3_opens_with_its_checks_and_its_take_backs() {
    let project = Project::new(&[("a", &numbered(20).replace("line 2\n", "two\n"))]);
    let log = include_str!("../fixtures/session-v3.jsonl")
        .replace("\"/project\"", &json!(project.root).to_string());
    project.write_home(".config/og/sessions/saved.jsonl", log);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let session = editor.request("og/session", json!({"sessionId": "saved"}));
    let check = &session["checks"][0];
    assert_eq!(
        json!([check["name"], check["exit"], check["summary"], check["current"]]),
        json!(["grep two a", 0, "two", false])
    );
    assert_eq!(
        editor.request("og/changes", json!({}))["batches"][0]["files"][0]["hunks"][1]["reverted"],
        true
    );
    editor.until_idle_after(|editor| editor.decide("edits", "accept", json!({})));
    assert_eq!(project.read("b"), "b\n");
}
