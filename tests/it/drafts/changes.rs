//! What a command changes in the draft becomes hunks, and what changes outside reaches the draft.

use super::*;

const EVERY_KIND: &str = "sed -i s/two/2/ text; chmod +x text script; mv folder moved; rm gone gone.bin; \
    printf '\\0new' > new.bin; printf '\\0other' > old.bin; ln -s text new.link; ln -sf script old.link; \
    rm was.link; echo file > was.link; sed -i 's/$/\\r/' unix; mkdir made; printf '#!/bin/sh\\n' > made/run; \
    chmod +x made/run; touch empty; rm tool; mkdir tool; echo inner > tool/main; rm -r tree; echo leaf > tree";
const LISTING: &str = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' | sort; find . -path ./.git -prune -o -type f -exec cksum {} + | sort";

fn with_every_kind() -> Project {
    let project = Project::new(&[
        ("text", "one\ntwo\n"),
        ("script", "true\n"),
        ("folder/a", "a\n"),
        ("folder/deep/b.bin", "\0b"),
        ("gone", "gone\n"),
        ("gone.bin", "\0gone"),
        ("old.bin", "\0old"),
        ("unix", "x\ny\n"),
        ("tool", "tool\n"),
        ("tree/branch", "branch\n"),
    ]);
    project.sh("ln -s text old.link; ln -s text was.link");
    project.commit_all();
    project
}

fn after_every_kind() -> String {
    with_every_kind().sh(&format!("{EVERY_KIND}; {LISTING}"))
}

#[test]
fn every_kind_of_change_is_reviewed_applied_and_undone() {
    let mut project = with_every_kind();
    project.as_ordinary_user();
    let before = project.sh(LISTING);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(&project, [bash(EVERY_KIND), bash(LISTING)]);
    assert_has(&results[0], "[Staged: removed folder/a");
    assert_eq!(results[1], after_every_kind().trim_end());
    let expected = "create empty, rename folder/a, rename folder/deep/b.bin, delete gone, binary gone.bin, \
        create made/run, binary new.bin, link new.link, binary old.bin, link old.link, mode script, edit text, mode text, \
        delete tool, binary tool/main, binary tree, delete tree/branch, binary unix, link was.link";
    assert_eq!(operations(&mut editor).join(", "), expected);
    assert_eq!(project.sh(LISTING), before);

    // The scripted editor would write as root, so a second og applies them after a restart.
    drop(editor);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.until_message("19 hunks");
    editor.execute("og.acceptAll", json!([]));
    editor.until("the changes", |_| project.sh(LISTING) == results[1].clone() + "\n");
    editor.until_marks("text", &[]);
    drop(editor);
    project.og(&["undo"]).exits(0);
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn rejecting_every_kind_of_change_restores_the_draft() {
    let project = with_every_kind();
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash(EVERY_KIND)]);
    decide_all(&mut editor, "reject");
    assert_eq!(editor.run(&project, [bash(LISTING)])[0], project.sh(LISTING).trim_end());
    assert_eq!(operations(&mut editor), [""; 0]);
}

#[test]
fn the_patch_is_one_that_git_applies() {
    let project = with_every_kind();
    let (_, run) = project.call_with(&["--approve", "draft", "--diff"], [bash(EVERY_KIND)]);
    project.pipe("git", &["apply"], &run.stdout).exits(0);
    assert_eq!(project.sh(LISTING), after_every_kind());
}

#[test]
fn a_change_past_a_limit_is_dropped_whole() {
    let project = Project::new(&[("a", "a\n")]);
    let (results, run) = project.call_with(
        &["--approve", "draft", "--diff"],
        [
            write("staged", "kept\n"),
            bash("rm a; mkdir many; cd many; seq 10001 | xargs touch"),
            bash("rm a; head -c 17M /dev/zero > large"),
            bash("ls; mkdir some; cd some; seq 5000 | xargs touch"),
        ],
    );
    assert_each_has(
        &results[1..],
        &["limit of 10000 files", "large is over the 16 MiB limit", "a\nstaged\n[Staged: created"],
    );
    assert_eq!(run.stderr.matches("Warning: The command's changes are dropped whole").count(), 2);
    assert_eq!(run.stdout.matches("diff --git").count(), 5001);
}

#[test]
fn ignored_output_stays_in_the_draft_where_the_file_tools_see_it() {
    let project =
        Project::new(&[(".gitignore", "out\n*.log\n"), ("out/real", "real\n"), ("kept.log", "old\n")]);
    project.sh("git init -q; git add -f kept.log");
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(
        &project,
        [
            bash("echo built > out/made; rm out/real; echo new > kept.log; echo ran > run.log; echo scratch > /tmp/note; \
                mkdir -p node_modules/x cache; touch node_modules/x/y cache/CACHEDIR.TAG"),
            read("out/made"),
            read("out"),
            tool("grep", json!({"pattern": "built", "path": "out"})),
            read("run.log"),
            read("/tmp/note"),
            tool("grep", json!({"pattern": "scratch", "path": "/tmp"})),
            write("/tmp/og-probe.sh", "echo from tmp\n"),
            edit("/tmp/og-probe.sh", "from", "in"),
            bash("sh /tmp/og-probe.sh"),
            edit("out/made", "built", "forged"),
        ],
    );
    assert_eq!(
        results[1..7],
        ["1\tbuilt", "made", "out/made:1:built", "1\tran", "1\tscratch", "/tmp/note:1:scratch"]
    );
    assert_each_has(&results[9..], &["in tmp", "Change it with a command"]);
    assert_eq!(operations(&mut editor), ["edit kept.log"]);
    assert_eq!(editor.approval("edits")["ignored"], json!(["cache/", "node_modules/", "out/"]));
    decide_all(&mut editor, "accept");
    assert_eq!(project.sh("ls . out"), ".:\nkept.log\nout\n\nout:\nreal\n");
    assert_eq!(editor.run(&project, [bash("cat out/made /tmp/note")]), ["built\nscratch"]);
}

#[test]
fn a_change_is_merged_with_what_the_user_does_meanwhile() {
    let text = numbered(20);
    let project = Project::new(&[("typed", &text), ("clash", &text), ("saved", &text)]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("typed");
    editor.open("clash");
    editor.type_at("typed", 0, 0, "before\n");
    let format = "sed -i 's/line 15/formatted/' typed clash saved; echo begun; until [ -e /tmp/go ]; do sleep 0.01; done";
    project.model.then([calls([bash(format)]), say("ok")]);
    editor.ask("go");
    until_begun(&mut editor, 1);
    editor.type_at("typed", 0, 0, "during\n");
    editor.type_at("clash", 14, 0, "mine ");
    project.write("saved", format!("elsewhere\n{text}"));
    editor.request("og/sessions", json!({}));
    release(&project);
    editor.until_turns(1);
    assert_has(&project.model.results()[0], "change to clash is dropped");
    decide_all(&mut editor, "accept");
    assert_eq!(editor.text("typed"), format!("during\nbefore\n{}", text.replace("line 15", "formatted")));
    assert_eq!(
        editor.run(&project, [bash("grep -c -e formatted clash saved; head -1 saved")]),
        ["clash:0\nsaved:1\nelsewhere"]
    );
}

#[test]
fn a_branch_switch_shows_in_the_draft() {
    let project = Project::new(&[
        ("same", "main\n"),
        ("only/main", "main\n"),
        ("app/.env", "A=1\n"),
        ("app/x", "main\n"),
    ]);
    project.commit_all();
    project.sh("git switch -qc other; git rm -qr only; echo other > same; echo other > new; echo other > app/y; git add -A; git commit -qm other; git switch -q main");
    let look = || {
        bash(
            "git branch --show-current; grep -r --exclude-dir=.git --exclude=.env . | sort | xargs; git status -s",
        )
    };
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(&project, [bash("cat new; touch same"), look()]);
    assert_eq!(results[1], "main\napp/x:main only/main:main same:main");
    project.sh("git switch -q other; mv app old; cp -r old app; rm -r old; echo replaced > app/x; git commit -qam replaced");
    assert_eq!(editor.run(&project, [look()]), ["other\napp/x:replaced app/y:other new:other same:other"]);
}

#[test]
fn a_subfolder_and_a_worktree_have_drafts() {
    let mut project = Project::new(&[("common", "common\n"), ("app/a", "a\n"), (".gitignore", "out\n")]);
    project.commit_all();
    project.sh("git worktree add -q --detach '../work, tree:1'");
    let top = project.root.clone();
    for root in [top.join("app"), top.with_file_name("work, tree:1").join("app")] {
        project.root = root;
        let (results, run) = project.call_with(
            &["--approve", "draft", "--diff"],
            [
                edit("a", "a", "b"),
                bash("git status -s; echo changed > ../common; mkdir ../out; echo built > ../out/x"),
                bash("cat ../common ../out/x; G=git; $G commit -qam x"),
            ],
        );
        assert_each_has(
            &results[1..],
            &[
                " M a\n[Dropped, because they are above the project's folder: the changes to common",
                "common\nbuilt\n",
            ],
        );
        assert_has(&results[2], "real=true");
        assert_has(&run.stdout, "+++ b/app/a");
        assert_eq!(project.sh("git status -s; git log --format=%s"), "first\n");
    }
}

#[test]
fn a_folder_that_cannot_be_renamed_in_one_step_says_so() {
    let project = Project::new(&[("folder/a", "")]);
    let results = in_draft(&project, [bash("perl -e 'rename q(folder), q(new) or die $!'")]);
    assert_has(&results[0], if uses_copies() { "created new/a" } else { "Use mv" });
}

#[test]
fn a_later_real_write_wins_over_the_drafts_output() {
    let project =
        Project::new(&[(".gitignore", "build\n"), ("node_modules/@scope/dep/v", "0"), ("build/v", "0")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let install = |version: u32| {
        format!(
            "rm -r node_modules/@scope/dep; mkdir node_modules/@scope/dep; echo {version} | tee node_modules/@scope/dep/v > build/v"
        )
    };
    editor.run(&project, [bash(&install(1)), bash("echo draft > build/own")]);
    project.sh(&install(2));
    assert_eq!(editor.run(&project, [bash("cat node_modules/*/*/v build/v build/own")]), ["2\n2\ndraft"]);
}

#[test]
fn a_text_that_is_replaced_as_a_whole_still_shows_its_lines() {
    let project = Project::new(&[("dos", "one\r\ntwo\r\n"), ("tool", "\0")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(
        &project,
        [bash("printf 'one\\nadded\\ntwo\\n' > dos; rm tool; mkdir tool; echo run > tool/main")],
    );
    let diffs: Vec<_> =
        hunks(&mut editor).iter().map(|(_, hunk)| hunk["diff"].as_str().unwrap().to_owned()).collect();
    assert_each_has(&diffs, &["\n one\n+added\n two\n", "-a binary file", "\n+run\n"]);
}

#[test]
fn what_a_draft_cannot_bring_back_is_named() {
    let project =
        Project::new(&[(".gitignore", "*.local\n"), ("certs/server.key", "key"), ("settings", "mine\n")]);
    let (results, run) = project.call_with(
        &["--approve", "draft", "--diff"],
        [bash("cp -r certs copy; touch other"), bash("mv settings own.local"), bash("echo x >> ~/.bashrc")],
    );
    assert_each_has(
        &results,
        &[
            "copy/server.key is made from a secret file",
            "git will see only the deletion of settings",
            "only the draft has that change",
        ],
    );
    assert_eq!(run.stdout.matches("diff --git").count(), 1);
}
