//! Looking outside the project.

use crate::support::*;

fn with_notes() -> Project {
    let project = Project::new(&[]);
    project.write_home("notes/a.md", "NOTE A\n");
    project.write_home("notes/.env", "KEY=HIDDEN\n");
    project.write_home("other/b.md", "NOTE B\n");
    project.write_home(".ssh/config", "HIDDEN\n");
    project.write_home("env/lib/site-packages/dep.py", "DEPENDENCY\n");
    project
}

fn grep(path: &str) -> Call {
    tool("grep", json!({"pattern": "NOTE|HIDDEN", "path": path}))
}

#[test]
fn only_what_the_user_named_and_dependencies_are_read_unasked() {
    let project = with_notes();
    let made = [
        read("~/notes/a.md"),
        grep("~/notes"),
        read("~/env/lib/site-packages/dep.py"),
        read("~/other/b.md"),
        read("~/notes/../other/b.md"),
        grep("~"),
        read("~/notes/.env"),
        write("~/notes/a.md", "x"),
    ];
    project.model.then([calls(made), say("ok")]);
    project.og(&["-p", "See ~/notes, not all of ~/ or /.", "--approve", "edits"]).exits(0);
    let results = project.model.results();
    assert_each_has(
        &results,
        &[
            "NOTE A",
            "NOTE A",
            "DEPENDENCY",
            "Declined",
            "Declined",
            "Declined",
            "holds secrets",
            "outside the project",
        ],
    );
    assert_lacks(&results.concat(), "HIDDEN");
}

#[test]
fn one_approval_covers_a_folder_and_subagents_ask_one_at_a_time() {
    let project = with_notes();
    project.write_home("other/c.md", "NOTE C\n");
    project.write_home("third/d.md", "NOTE D\n");
    let task = |prompt: &str| tool("task", json!({"prompt": prompt}));
    project.model.then([
        calls([read("~/other/b.md"), read("~/other/c.md")]),
        when("NOTE C", calls([task("FIRST"), task("SECOND")])),
        when("FIRST", calls([read("~/notes/a.md")])),
        when("SECOND", calls([read("~/third/d.md")])),
        say("Refused."),
        say("Refused."),
        say("Done."),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    assert_eq!(editor.approval("command")["command"], format!("read {}/other", project.home.display()));
    editor.decide("command", "accept", json!({}));
    project.model.wait_for(4);
    for opened in [2, 3] {
        editor.until("the next question", |editor| editor.events("approvalOpened").len() >= opened);
        assert_eq!(editor.events("approvalOpened").len(), opened);
        editor.decide("command", "reject", json!({}));
    }
    editor.until_turns(1);
    assert_each_has(&project.model.results(), &["NOTE B", "NOTE C", "Refused.", "Refused."]);
}

#[test]
fn a_rule_opens_a_folder_and_secrets_stay_hidden() {
    let project = with_notes();
    project.configure("[permissions]\nallow = [\"read:~\"]\n");
    let (results, _) = project.call_with(&[], [grep("~"), read("~/.ssh/config"), read("/proc/self/environ")]);
    assert_each_has(&results, &["NOTE B", "holds secrets", "holds secrets"]);
    assert_lacks(&results.concat(), "HIDDEN");
}

#[test]
fn approve_all_covers_only_what_a_command_could_read() {
    let project = with_notes();
    let file = format!("{}/Cargo.toml", env!("CARGO_MANIFEST_DIR"));
    let by_command = project.call([bash(&format!("cat '{file}'"))])[0].contains("[package]");
    assert_eq!(project.call([read(&file)])[0].contains("[package]"), by_command);
    project.configure("[tools]\nbash = false\n");
    assert_has(&project.call([read(&file)])[0], "Declined");
}

#[cfg(unix)]
#[test]
fn a_link_in_a_named_folder_opens_nothing_else() {
    let project = with_notes();
    std::os::unix::fs::symlink("../other", project.home.join("notes/link")).unwrap();
    project.model.then([calls([read("~/notes/link/b.md"), grep("~/notes")]), say("ok")]);
    project.og(&["-p", "See ~/notes"]).exits(0);
    assert_lacks(&project.model.results().concat(), "NOTE B");
}
