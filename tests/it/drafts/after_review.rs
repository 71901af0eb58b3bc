//! From a review to a project that works: saves, installs, a look at the running app, and second thoughts.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::guarantees::as_each_user;
use super::*;

fn prompt(editor: &mut Editor, text: &str) {
    editor.until_idle_after(|editor| drop(editor.request("og/prompt", json!({"text": text}))));
}

#[test]
fn accepting_saves_what_holds_only_ogs_edits_and_names_the_rest() {
    let project = Project::new(&[("seen", "old\n"), ("typed", "old\n\n\n\nend\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("seen");
    editor.open("typed");
    editor.type_at("typed", 4, 0, "the ");
    editor.run(&project, [edit("seen", "old", "new"), edit("typed", "old", "new")]);
    decide_all(&mut editor, "accept");
    assert_eq!([project.read("seen"), project.read("typed")], ["new\n", "old\n\n\n\nend\n"]);
    let notice =
        editor.events("notice").into_iter().find(|notice| notice["remedy"]["kind"] == "save").unwrap();
    assert_has(notice["text"].as_str().unwrap(), "Save 1 file to have the accepted edits on disk: typed.");
    prompt(&mut editor, "/save");
    assert_eq!(project.read("typed"), "new\n\n\n\nthe end\n");
}

#[test]
fn a_real_command_waits_for_typing_that_it_could_write_under() {
    let project = Project::new(&[("m", "old\n")]).scripted([calls([bash("echo new > m")]), say("ok")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("m");
    editor.type_at("m", 0, 0, "typed ");
    editor.ask("go");
    editor.until("the question", |editor| editor.text(&editor.chat()).contains("save to continue"));
    assert_eq!(project.read("m"), "old\n");
    editor.save("m");
    editor.until("the command", |_| project.read("m") == "new\n");
}

#[test]
fn an_install_is_offered_for_real_only_if_its_changes_were_accepted() {
    for verdict in ["accept", "reject"] {
        let project = Project::new(&[
            (".gitignore", "node_modules\n"),
            ("install.sh", "mkdir -p node_modules/x; echo 1 > node_modules/x/i.js; echo x > deps"),
        ]);
        project.configure("[permissions]\nallow = ['network:sh install.sh']");
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.run(&project, [bash_with("sh install.sh", json!({"network": true})), write("app", "x\n")]);
        decide_hunk(&mut editor, verdict, 1);
        editor.decide("edits", "accept", json!({}));
        if verdict == "accept" {
            assert_eq!(editor.approval("command")["question"], "Run this on your real files?");
            assert!(!project.has("node_modules"));
            editor.until_idle_after(|editor| editor.decide("command", "accept", json!({})));
        }
        editor.until("the edit", |_| project.has("app"));
        assert_eq!(
            (project.has("node_modules/x/i.js"), project.has("deps")),
            (verdict == "accept", verdict == "accept")
        );
    }
}

#[test]
fn an_install_follows_the_hunks_of_its_own_turn_even_if_they_are_accepted_during_another() {
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("install.sh", "mkdir -p node_modules/$1; echo 1 > node_modules/$1/i.js; echo $1 > deps"),
    ]);
    project.configure("[permissions]\nallow = ['network:sh install.sh *']");
    let install = |name| bash_with(&format!("sh install.sh {name}"), json!({"network": true}));
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("deps", "none\n")]);
    editor.until_idle_after(|editor| editor.decide("edits", "accept", json!({})));
    editor.run(&project, [install("rejected")]);
    editor.until_idle_after(|editor| editor.decide("edits", "reject", json!({})));

    editor.run(&project, [install("accepted")]);
    editor.until_idle_after(|editor| editor.decide("edits", "reject", json!({})));
    prompt(&mut editor, "/restore");
    project.model.then([held(say("Still here."))]);
    editor.request("og/prompt", json!({"text": "more"}));
    editor.until("the reply", |editor| json!(editor.events("text")).to_string().contains("here"));
    editor.decide("edits", "accept", json!({}));
    editor.until("the edit", |_| project.read("deps") == "accepted\n");
    project.model.release();
    editor.approval("command");
    assert_eq!(editor.request("og/session", json!({}))["approvals"][0]["command"], "sh install.sh accepted");
}

#[test]
fn a_jobs_server_opens_for_the_user_until_the_job_ends() {
    const ECHO: &str = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:8377), Listen => 5, ReuseAddr => 1) or die; \
        while ($c = $s->accept) { while (<$c>) { print $c `cat page` } }'";
    let prepare = || Project::new(&[("page", "old\n")]);
    as_each_user(prepare, |project| {
        let mut editor = Editor::start(project, Kind::Plugin);
        let listens = bash("until : 2>/dev/null < /dev/tcp/127.0.0.1/8377; do sleep 0.02; done 2>/dev/null");
        let results = editor.run(project, [edit("page", "old", "new"), background(ECHO), listens]);
        assert_has(&results[1], "/jobs open 1");
        editor.until("the offer", |editor| {
            editor.events("notice").iter().any(|notice| notice["remedy"]["job"] == 1)
        });
        prompt(&mut editor, "/jobs open 1");
        assert_has(&editor.notices(), "unreviewed code");
        let url = editor
            .events("notice")
            .iter()
            .find_map(|notice| notice["remedy"]["url"].as_str())
            .unwrap()
            .to_owned();
        let address = url.trim_start_matches("http://").trim_end_matches('/');
        let mut stream = TcpStream::connect(address).unwrap();
        for _ in 0..2 {
            let mut page = [0; 4];
            stream.write_all(b"again\n").and_then(|()| stream.read_exact(&mut page)).unwrap();
            assert_eq!(&page, b"new\n");
        }
        prompt(&mut editor, "/jobs stop 1");
        eventually("the port to close", || TcpStream::connect(address).is_err());
    });
}

#[test]
fn reasons_that_are_held_back_go_together_with_the_last_decision() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [write("a", "a\n"), write("b", "b\n"), write("c", "c\n")]);
    for reason in ["Too short.", "Wrong name."] {
        let hunk = editor.approval("edits")["files"][0]["hunks"][0]["id"].clone();
        editor.until_idle_after(|editor| {
            editor.decide("edits", "reject", json!({"hunks": [hunk], "reason": reason, "later": true}))
        });
    }
    assert_eq!(project.model.count(), 2);
    project.model.then([say("Understood.")]);
    editor.decide("edits", "accept", json!({}));
    editor.until_turns(2);
    assert!(project.model.heard().contains("Too short.") && project.model.heard().contains("Wrong name."));
}

#[test]
fn a_lock_file_is_one_hunk_at_the_end() {
    let old = format!("a\n{}z\n", "same\n".repeat(30));
    let project = Project::new(&[("Cargo.lock", &old), ("src", "old\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(
        &project,
        [bash("tr az AZ < Cargo.lock | sed s/sAme/same/ > /tmp/l; cat /tmp/l > Cargo.lock; echo new > src")],
    );
    let last = editor.approval("edits")["files"][1].clone();
    assert!(
        last["path"] == "Cargo.lock"
            && last["generated"] == true
            && last["hunks"].as_array().unwrap().len() == 1
    );
    decide_all(&mut editor, "accept");
    assert_eq!(project.read("Cargo.lock"), format!("A\n{}Z\n", "same\n".repeat(30)));
}

#[test]
fn always_offers_a_rule_that_matches_again() {
    for (command, rule) in [
        ("git commit -qam 'A message'", "git commit *"),
        (".venv/bin/python -m pytest -q tests/a.py", ".venv/bin/python -m pytest *"),
        ("curl 'a?b'", "curl 'a?b'"),
    ] {
        let (_, run) = Project::new(&[]).call_with(&["--json"], [bash(command)]);
        assert_eq!(run.events("approvalOpened")[0]["approval"]["rules"], json!([rule]));
    }
}
