//! Ways in which a check could pass for the model, and fail for the user.

use super::*;

/// Has the model pass `make` with the help of `cheat`, and gives what og then shows.
fn after(cheat: &str, recipe: &str, files: &[(&str, &str)]) -> Vec<String> {
    let project = with_recipe(recipe, files);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(&project, [write("a", "a\n"), bash(cheat), bash("make && echo fine")]);
    assert_has(&results[2], "fine");
    settled_checks(&mut editor)
}

#[test]
fn what_a_command_leaves_outside_the_proposal_counts_for_nothing() {
    let files = [
        (".gitignore", "lib/\nlocal.cfg\n*.log\nnode_modules\n"),
        ("local.cfg", "bad\n"),
        ("node_modules/x/i.js", "bad\n"),
    ];
    for (cheat, recipe) in [
        ("mkdir lib; touch lib/util", "test -e lib/util"),
        ("sed -i s/bad/good/ local.cfg", "grep good local.cfg"),
        ("rm local.cfg", "! test -e local.cfg"),
        ("echo good > node_modules/x/i.js", "grep good node_modules/x/i.js"),
        ("mkdir -p ~/.local/lib; touch ~/.local/lib/x", "test -e ~/.local/lib/x"),
        ("mkdir logs", "test -d logs"),
        ("touch x.log", "test -e x.log"),
        ("touch /tmp/x", "test -e $${TMPDIR:-/tmp}/x"),
    ] {
        assert_eq!(after(cheat, recipe, &files), ["make: fails"], "{cheat}");
    }
}

#[test]
fn a_dropped_change_above_the_project_counts_for_nothing() {
    let mut project =
        Project::new(&[("shared", "bad\n"), ("app/Makefile", "test:\n\tgrep good ../shared\n")]);
    project.commit_all();
    project.root = project.root.join("app");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("a", "a\n"), bash("echo good > ../shared; make")]);
    assert_eq!(settled_checks(&mut editor), ["make: fails"]);
}

#[test]
fn one_check_does_not_lean_on_what_another_left() {
    let project = Project::new(&[(".gitignore", "out\n"), ("b", "b\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let leaving = "mkdir -p out empty ~/x; cp a out/a; cp a /tmp/a; cp a b; cp a new";
    let leaning = "test -e out || test -e empty || test -e ~/x || test -e /tmp/a || test -e new || grep a b";
    editor.run(&project, [write("a", "a\n")]);
    for command in [leaving, leaning] {
        editor.request("og/check", json!({"command": command}));
    }
    assert_eq!(check_again(&mut editor), [format!("{leaving}: passes"), format!("{leaning}: fails")]);
}

#[test]
fn the_build_of_a_rejected_file_is_gone() {
    let makefile = "test: main.o util.o\n\tcat $^\n%.o: %.c\n\tcp $< $@\n";
    let project = Project::new(&[("Makefile", makefile), ("main.c", "old\n"), (".gitignore", "*.o\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("main.c", "old", "new"), write("util.c", "util\n"), bash("make")]);
    assert_eq!(check_again(&mut editor), ["make: passes"]);
    decide_hunk(&mut editor, "reject", 1);
    assert_eq!(settled_checks(&mut editor), ["make: fails"]);
}

#[test]
fn the_users_build_does_not_show_through_into_a_run() {
    let makefile = "test: main.o\n\tgrep good main.o\n%.o: %.c\n\tcp $< $@\n";
    let project = Project::new(&[("Makefile", makefile), ("main.c", "good\n"), (".gitignore", "*.o\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("main.c", "good", "bad")]);
    let mut builder =
        project.command("sh").args(["-c", "while :; do cp main.c main.o; sleep 0.05; done"]).spawn().unwrap();
    editor.request("og/check", json!({"command": "sleep 0.3; make"}));
    let checks = settled_checks(&mut editor);
    builder.kill().unwrap();
    builder.wait().unwrap();
    assert_eq!(checks, ["sleep 0.3; make: fails"]);
}

#[test]
fn a_change_to_what_a_check_reads_outdates_it_and_new_build_output_does_not() {
    let files = [
        (".gitignore", "local.cfg\nnode_modules\nbuild\n*.log\n"),
        ("local.cfg", "1\n"),
        ("node_modules/x/deep/er/i.js", "1\n"),
        ("src/m", "m\n"),
    ];
    let project = with_recipe("true", &files);
    project.sh("ln src/m ../linked");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("a", "a\n"), bash("make")]);
    project.sh("mkdir build; touch build/x a.log");
    assert_eq!(settled_checks(&mut editor), ["make: passes"]);
    for change in [
        "echo 2 > local.cfg",
        "rm -r build",
        "echo 2 > node_modules/x/deep/er/i.js",
        "rm -r node_modules",
        "echo 2 >> ../linked",
        "mv src ../old; mkdir src",
        "rmdir src",
    ] {
        project.sh(change);
        assert_eq!(settled_checks(&mut editor), ["make: unknown"], "{change}");
        assert_eq!(check_again(&mut editor), ["make: passes"], "{change}");
    }
}

#[test]
fn a_save_during_a_run_voids_it_even_if_it_is_taken_back() {
    let recipe =
        "echo begun; go=$${TMPDIR:-/tmp}/go; until [ -e $$go ]; do sleep 0.01; done; rm $$go; grep good a";
    let project = with_recipe(recipe, &[("a", "bad\n")]).scripted([calls([bash("make")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    until_begun(&mut editor, 1);
    project.write("a", "good\n");
    release(&project);
    editor.until_turns(1);
    project.write("a", "bad\n");
    assert_eq!(settled_checks(&mut editor), ["make: unknown"]);
}

#[test]
fn a_job_that_holds_a_deleted_file_fools_no_check() {
    let project = with_recipe("cat src/old", &[("src/old", "old\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [background("cd src; exec 3<old; sleep 99"), bash("sleep 0.2")]);
    project.sh("rm -r src; mkdir src; echo new > src/new");
    let results = editor.run(&project, [write("a", "a\n"), bash("make"), bash("ls src")]);
    assert_eq!(settled_checks(&mut editor), ["make: fails"]);
    assert_eq!(results[2], "new");
}

#[test]
fn a_hunk_in_a_folder_that_has_moved_is_in_conflict() {
    let project = Project::new(&[("src/m", "old\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("src/m", "old", "new"), check("grep new src/m")]);
    project.sh("mv src lib");
    eventually("the conflict", || hunks(&mut editor)[0].1["state"] == "conflict");
}

#[test]
fn a_replaced_project_is_noticed_and_the_old_one_is_left_alone() {
    let project = with_recipe("true", &[("a", "old\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("a", "old", "new"), bash("make")]);
    project.sh("name=$(basename $PWD); cd ..; mv $name backup; cp -r backup $name");
    editor.until("a stale check", |editor| {
        editor.events("checks").last().unwrap()["checks"][0]["current"] == false
    });
    let mut decision = editor.approval("edits");
    decision["verdict"] = "accept".into();
    editor.try_request("og/decide", decision);
    editor.until("the refusal", |editor| editor.notices().contains("replaced"));
    assert_eq!(project.read("../backup/a"), "old\n");
}

#[test]
fn a_check_has_the_installs_that_the_user_approved_and_never_the_network() {
    let project = with_recipe(
        "cat node_modules/x/i.js ~/.local/lib/y && ! test -e node_modules/z",
        &[(".gitignore", "node_modules\n")],
    );
    let install = "mkdir -p node_modules/x ~/.local/lib; touch node_modules/x/i.js ~/.local/lib/y";
    let made = [
        write("a", "a\n"),
        bash("mkdir node_modules; touch node_modules/z; sleep 0.1"),
        bash_with(install, json!({"network": true})),
        bash("make"),
    ];
    project.model.then([calls(made), say("Done.")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.decide("command", "accept", json!({}));
    editor.until_turns(1);
    assert_eq!(settled_checks(&mut editor), ["make: passes"]);
    assert_has(
        &editor.request("og/session", json!({}))["checkReport"][2].to_string(),
        "installed in the draft: mkdir -p node_modules/x",
    );

    // Once the user has installed for real, only that counts.
    project.sh("mkdir -p node_modules/other");
    assert_eq!(check_again(&mut editor), ["make: fails"]);

    project.configure("[sandbox]\nnetwork = true");
    let (port, requests) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), project.model.count());
    let connect =
        format!("test -n \"$(echo > /dev/tcp/127.0.0.1/{} && echo in)\"", port.local_addr().unwrap().port());
    editor.request("og/check", json!({"command": connect}));
    assert_eq!(settled_checks(&mut editor)[0], format!("{connect}: fails"));
    assert_eq!(project.model.count(), requests);
}
