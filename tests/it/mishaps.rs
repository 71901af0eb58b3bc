//! A full disk, a read-only file and a second og lose nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// Runs `script` with a small, full file system at `folder`, after `fill` has put files there.
#[cfg(target_os = "linux")]
fn on_full_disk(project: &Project, folder: &std::path::Path, fill: &str, script: &str) -> Run {
    let folder = folder.to_str().unwrap();
    let script = format!("cd \"$PWD\"; {fill}; cat /dev/zero > {folder}/.filler 2>/dev/null; {script}");
    project.pipe(
        "bwrap",
        &["--dev-bind", "/", "/", "--size", "262144", "--tmpfs", folder, "sh", "-c", &script],
        "",
    )
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_project_disk_leaves_each_file_whole() {
    if !has_program("bwrap") {
        return;
    }
    let long = numbered(2000);
    let project = Project::new(&[]).scripted([
        calls([edit("a", "old", &long), edit("linked", "old", &long), write("new", &long)]),
        say("ok"),
    ]);
    let fill = "echo old > a; echo old > linked; ln linked twin";
    let run =
        on_full_disk(&project, &project.root, fill, "og -p go --approve edits; echo $?; ls -A; cat a twin");
    assert_eq!(run.stdout, "ok\n1\n.filler\na\nlinked\ntwin\nold\nold\n");
    assert_eq!(run.stderr.matches("No space left on device").count(), 3, "{}", run.stderr);
    assert_has(&project.model.heard(), "is not applied");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_log_stops_the_turn_before_any_effect_and_resumes_later() {
    if !has_program("bwrap") {
        return;
    }
    let project =
        Project::new(&[]).scripted([say("one"), calls([write("a", &numbered(2000))]), say("three")]);
    let script = "og -c -p second --approve edits; echo $?; rm ~/.filler; og -c -p third";
    let run = on_full_disk(&project, &project.home, "og -p first", script).exits(0);
    assert_eq!(run.stdout, "one\n1\nthree\n");
    assert_has(&run.stderr, "cannot save the conversation to");
    assert!(project.model.messages("user")[0] == "first" && !project.has("a"));
}

#[test]
fn a_read_only_file_keeps_its_hunk_until_it_is_writable() {
    let project = Project::new(&[("a", "old\n")]).scripted([calls([edit("a", "old", "new")]), say("ok")]);
    let set_mode =
        |mode| fs::set_permissions(project.root.join("a"), PermissionsExt::from_mode(mode)).unwrap();
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.ask("go");
    editor.until_turns(1);
    set_mode(0o444);
    editor.execute("og.acceptAll", json!([]));
    editor.until_message("a is read-only");
    assert_eq!(project.read("a"), "old\n");
    set_mode(0o644);
    editor.execute("og.acceptAll", json!([]));
    editor.until("the edit", |_| project.read("a") == "new\n");
}

#[test]
fn two_processes_in_one_project_keep_each_others_work() {
    let mine = [edit("a", "line 1\n", "mine\n"), edit("a", "line 20\n", "mine too\n")];
    let project = Project::new(&[("a", &numbered(20))]).scripted([calls(mine), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.ask("go");
    editor.until_turns(1);
    project.call([edit("a", "line 20\n", "theirs\n")]);
    editor.execute("og.acceptAll", json!([]));
    editor.until_message("in conflict");
    eventually("the other hunk", || project.read("a").starts_with("mine"));
    assert_eq!(project.read("a"), numbered(20).replace("line 1\n", "mine\n").replace("line 20", "theirs"));
    assert_eq!(project.logs().len(), 2);
}
