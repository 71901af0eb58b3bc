//! Work and decisions outlast branches, moves, saves from elsewhere and a full disk.

use crate::support::*;

fn pending(editor: &mut Editor) -> Vec<String> {
    let proposal = editor.request("og/proposal", json!({}));
    let mut hunks = Vec::new();
    for file in proposal["approvals"][0]["files"].as_array().into_iter().flatten() {
        for hunk in file["hunks"].as_array().unwrap().iter().filter(|hunk| hunk["state"] == "pending") {
            hunks.push(format!("{} {}", hunk["operation"].as_str().unwrap(), file["path"].as_str().unwrap()));
        }
    }
    hunks
}

fn accept_all(editor: &mut Editor) {
    editor.until_idle_after(|editor| editor.decide("edits", "accept", json!({})));
}

#[test]
fn hunks_outlast_a_visit_to_another_branch() {
    let project =
        Project::new(&[("same", "old\n"), ("clash", &numbered(20)), ("gone", "x\n"), ("from", "moved\n")]);
    project.commit_all();
    project.sh("git checkout -qb other; echo new > same; sed -i 's/line 2$/other/' clash; git rm -q gone; git mv from to; echo b > made
        git add .; git -c user.name=t -c user.email=t@example.com commit -qm other; git checkout -q -");
    let mut editor = Editor::start(&project, Kind::Plugin);
    let made = [
        edit("same", "old", "new"),
        edit("clash", "line 2\n", "two\n"),
        edit("clash", "line 19", "nineteen"),
        delete("gone"),
        rename("from", "to"),
        write("made", "b\n"),
    ];
    editor.run(&project, made);
    let before = pending(&mut editor);
    for restarts in [false, true] {
        project.sh("git checkout -q other");
        editor.run(&project, [read("same")]);
        assert_eq!(pending(&mut editor), ["edit clash"]);
        if restarts {
            drop(editor);
            project.sh("git checkout -q -");
            editor = Editor::start(&project, Kind::Plugin);
        } else {
            project.sh("git checkout -q -");
        }
        eventually("the hunks to come back", || pending(&mut editor) == before);
    }
    accept_all(&mut editor);
    assert_eq!(
        project.sh("ls; cat same made; sed -n '2p;19p' clash"),
        "clash\nmade\nsame\nto\nnew\nb\ntwo\nnineteen\n"
    );
}

#[test]
fn a_rejection_can_be_taken_back() {
    let project = Project::new(&[("a", &numbered(20))]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("a", "line 2\n", "two\n"), write("b", "b\n"), bash("chmod +x b")]);
    editor.until_idle_after(|editor| editor.decide("edits", "reject", json!({})));
    project.sh("echo more >> a");
    editor.until_idle_after(|editor| editor.ask("/restore"));
    assert_eq!(pending(&mut editor), ["edit a", "create b"]);
    accept_all(&mut editor);
    assert_eq!(project.sh("sed -n '2p;21p' a; test -x b && cat b"), "two\nmore\nb\n");
    assert_has(
        &editor.try_request("og/prompt", json!({"text": "/restore"})).to_string(),
        "no hunk has been rejected",
    );
}

#[test]
fn a_move_to_an_ignored_place_is_kept_whole() {
    let project = Project::new(&[
        (".gitignore", "archive/\n*.gz\n"),
        ("docs/a", "a\n"),
        ("docs/sub/b", "b\n"),
        ("c", "c\n"),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash("mkdir -p archive/old; mv docs archive/old/; gzip c")]);
    assert_has(&editor.notices(), "ignored by git");
    accept_all(&mut editor);
    assert_eq!(
        project.sh("ls; cat archive/old/docs/a archive/old/docs/sub/b; gunzip -c c.gz"),
        "archive\nc.gz\na\nb\nc\n"
    );
}

#[test]
fn a_save_from_elsewhere_merges_with_what_a_command_does() {
    const WAIT: &str = "echo begun; until [ -e /tmp/go ]; do sleep 0.01; done";
    for (script, path, first) in [
        (format!("sed -i 1s/line/first/ d/old; {WAIT}"), "d/old", "first 1"),
        (format!("{WAIT}; sed -i 1s/line/first/ d/old"), "d/old", "first 1"),
        (format!("sed -i 1s/line/first/ d/*; {WAIT}"), "d/old", "first 1"),
        (format!("mv d/old new; {WAIT}"), "new", "line 1"),
        (format!("{WAIT}; mv d/old new"), "new", "line 1"),
        (format!("mv d e; {WAIT}"), "e/old", "line 1"),
    ] {
        let project = Project::new(&[("d/old", &numbered(40))]).scripted([calls([bash(&script)]), say("ok")]);
        if script.contains('*') {
            project.commit_all();
        }
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.ask("go");
        editor.until("the command", |editor| !editor.events("toolOutput").is_empty());
        project.sh("echo saved >> d/old; for tmp in ~/.cache/og/scratch/*/tmp; do touch $tmp/go; done");
        editor.until_turns(1);
        accept_all(&mut editor);
        assert_eq!(
            project.sh(&format!("find . -name .git -prune -o -type f -print; sed -n '1p;$p' {path}")),
            format!("./{path}\n{first}\nsaved\n"),
            "{script}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_rejection_that_cannot_be_logged_is_refused() {
    if !has_program("prlimit") {
        return;
    }
    let mut project = Project::new(&[]);
    // Past its limit, a write must fail and not end the process.
    project.write(
        "../bin/og",
        format!("#!/bin/sh\ntrap '' XFSZ\necho $$ > ../pid\nexec {} \"$@\"\n", env!("CARGO_BIN_EXE_og")),
    );
    project.sh("chmod +x ../bin/og");
    project.prepend_path(&project.root.with_file_name("bin"));
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("a", "a\n")]);
    let limit = |bytes: &str| project.sh(&format!("prlimit --pid $(cat ../pid) --fsize={bytes}:"));
    limit(&(project.logs()[0].metadata().unwrap().len() + 10).to_string());
    let mut decision = editor.approval("edits");
    decision["verdict"] = "reject".into();
    assert_has(&editor.try_request("og/decide", decision).to_string(), "the decision was not taken");
    assert_eq!(pending(&mut editor), ["create a"]);

    limit("unlimited");
    editor.until_idle_after(|editor| editor.decide("edits", "reject", json!({})));
    drop(editor);
    project.model.then([say("ok")]);
    let run = project.og(&["-c", "-p", "more", "--diff"]).exits(0);
    assert_eq!(run.stdout, "");
    assert_lacks(&run.stderr, "damaged");
}

#[test]
fn undo_names_or_asks_about_what_may_be_a_save_from_elsewhere() {
    let project = Project::new(&[("a", "old\n")]);
    project.call([bash("echo new > a")]);
    let run = project.og(&["undo"]).exits(0);
    assert_has(&run.stdout, "changed while a command ran: a.");
    assert_has(&run.stdout, "og redo");
    project.og(&["redo"]).exits(0);
    if !has_program("tmux") {
        return;
    }
    let tmux = Tmux::start(&project, "og undo; og undo; sleep 30");
    tmux.see("Undo? [y]es");
    tmux.line("n");
    tmux.until("the second question", |screen| screen.matches("Undo?").count() == 2);
    assert_eq!(project.read("a"), "new\n");
    tmux.line("y");
    eventually("the undo", || project.read("a") == "old\n");
}

#[test]
fn a_subagent_reads_what_its_parent_may_and_its_findings_come_back() {
    let project = Project::new(&[]);
    project.write_home("notes/a", "outside\n");
    let findings = Reply { text: "The cause is in notes/a.".into(), ..calls([read("~/notes/a")]) };
    project.model.then([calls([tool("task", json!({"prompt": "look"}))]), findings, say("Done."), say("ok")]);
    project.og(&["-p", "go", "--plan", "--approve", "all"]).exits(0);
    assert_has(&project.model.body(2).to_string(), "outside");
    assert_has(&project.model.results()[0], "The cause is in notes/a.");
}
