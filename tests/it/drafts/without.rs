//! Where no draft can be made, and for clients that do not ask for one.

use super::*;

fn without_draft(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.configure("sandbox.draft = false");
    project
}

fn applied_hunks(editor: &mut Editor) -> Vec<Value> {
    let changes = editor.request("og/changes", json!({}));
    let files = changes["batches"][0]["files"].as_array().unwrap();
    files.iter().flat_map(|file| file["hunks"].as_array().unwrap().clone()).collect()
}

#[test]
fn the_reason_is_given_at_once() {
    let project = without_draft(&[]);
    assert_has(&project.og(&["-p", "go", "--approve", "draft"]).exits(1).stderr, "`sandbox.draft` is false");
    assert_has(
        &project.og(&["doctor"]).stdout,
        "warn  draft     Commands run on your real files, because no draft can be made: `sandbox.draft` is false. Remove",
    );
    assert_eq!(project.model.count(), 0);

    let mut project = Project::new(&[]);
    assert_has(&project.og(&["doctor"]).stdout, "ok    draft");
    project.root = project.home.clone();
    assert_has(&project.og(&["-p", "go", "--approve", "draft"]).exits(1).stderr, "holds your home folder");
}

#[test]
fn only_commands_known_to_read_the_project_run_unasked() {
    let mut project = without_draft(&[("a", "text\n"), (".env", "A=hunter2\n"), (".gitignore", ".env\n")]);
    project.commit_all();
    project.write_home("diary", "hunter2");
    project.sh("ln -s ../home/diary link");
    project.set("SOME_TOKEN", "hunter2");
    let mut editor = Editor::start(&project, Kind::Plugin);
    let results = editor.run(
        &project,
        [bash("cat a | wc -l; git log --format=%s"), bash("grep -rs A= ."), bash("sort -o a a")],
    );
    assert_eq!(results[0], "1\nfirst");
    assert_lacks(&results[1], "hunter2");
    assert_has(&results[2], "real=true");
    assert!(editor.events("approvalOpened").is_empty());

    for (turn, command) in
        ["cat ../home/diary", "cat ~/diary", "cat link", "cat l*", "find . -delete", "touch b"]
            .iter()
            .enumerate()
    {
        project.model.then([calls([bash(command)]), say("ok")]);
        editor.ask("go");
        assert_eq!(editor.approval("command")["command"], *command);
        editor.decide("command", "reject", json!({}));
        editor.until_turns(turn + 2);
    }
}

#[test]
fn with_no_sandbox_even_those_ask() {
    let project = Project::new(&[]).scripted([calls([bash("ls")])]);
    project.configure("sandbox.enabled = false");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    assert!(editor.approval("command")["offer"].is_null());
}

#[test]
fn a_turn_can_work_in_place_and_be_reviewed_afterwards() {
    let project = without_draft(&[("a", &numbered(20))]).scripted([
        calls([edit("a", "line 2\n", "first\n"), bash("cp a copy")]),
        calls([edit("a", "line 19", "last"), bash("grep -c last a")]),
        say("ok"),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.ask("go");
    assert_eq!(editor.approval("command")["offer"], "inPlace");
    editor.until_idle_after(|editor| editor.decide("command", "inPlace", json!({})));
    assert_eq!(project.model.results()[3], "1");
    assert_eq!((editor.events("approvalOpened").len(), editor.events("workedInPlace").len()), (2, 1));

    let hunks = applied_hunks(&mut editor);
    assert_eq!(hunks.iter().map(|hunk| hunk["line"].as_u64().unwrap()).collect::<Vec<_>>(), [1, 18, 0]);
    editor.type_at("a", 0, 0, "typed\n");
    let revert = json!({"batch": 0, "hunks": [hunks[1]["id"], hunks[2]["id"]]});
    editor.until_idle_after(|editor| _ = editor.request("og/revert", revert.clone()));
    assert_eq!(editor.text("a"), format!("typed\n{}", numbered(20).replace("line 2\n", "first\n")));
    assert!(!project.has("copy"));
    assert_eq!(
        applied_hunks(&mut editor).iter().map(|hunk| &hunk["reverted"]).collect::<Vec<_>>(),
        [false, true, true]
    );
    assert_has(
        editor.try_request("og/revert", revert)["error"]["message"].as_str().unwrap(),
        "reverted already",
    );
    editor.until_idle_after(|editor| _ = editor.request("og/undo", json!({})));
    assert_eq!(editor.text("a"), format!("typed\n{}", numbered(20)));
    assert_lacks(&editor.notices(), "closed unsaved");

    // The leave was for one turn.
    project.model.then([calls([bash("touch b")])]);
    editor.ask("again");
    assert_eq!(editor.approval("command")["command"], "touch b");
}

#[test]
fn any_applied_hunk_can_be_reverted_from_the_command_line() {
    let project = Project::new(&[("a", &numbered(20))]);
    project.call([edit("a", "line 2\n", "first\n"), edit("a", "line 19", "last"), rename("a", "b")]);
    let listed = project.og(&["-c", "-p", "/changes"]).exits(0).stderr;
    let ids: Vec<_> =
        listed.lines().filter_map(|line| line.strip_prefix("Applied hunk ")?.split(' ').next()).collect();
    assert_eq!(ids.len(), 3, "{listed}");
    project.og(&["-c", "-p", &format!("/revert {}", ids[0])]).exits(0);
    assert_eq!(project.read("b"), numbered(20).replace("line 19", "last"));

    project.write("b", numbered(20).replace("line 19", "the user's"));
    assert_has(&project.og(&["-c", "-p", &format!("/revert {}", ids[1])]).exits(1).stderr, "In conflict");
    assert_has(&project.read("b"), "the user's");
}
