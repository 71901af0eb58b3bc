//! Where no draft can be made, or one that has no sandbox.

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
fn with_no_sandbox_there_is_still_a_copy_and_each_command_asks() {
    let project = Project::new(&[("a", "a\n")])
        .scripted([calls([edit("a", "a", "b"), bash("cat a; touch made"), bash("cat made a")]), say("ok")]);
    project.configure("sandbox.enabled = false\npermissions.allow = ['cat *']\nchecks.test = 'grep -q b a'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    for command in ["cat a; touch made", "grep -q b a"] {
        let approval = editor.approval("command");
        assert_eq!((&approval["command"], &approval["acceptsHunks"]), (&json!(command), &json!(0)));
        assert_has(approval["warning"].as_str().unwrap(), "in a copy of the project, with all your rights");
        editor.decide("command", "accept", json!({}));
        editor.until("the next question", |editor| {
            editor.events("approvalClosed").iter().any(|closed| closed["approvalId"] == approval["id"])
        });
    }
    editor.until_turns(1);
    assert_eq!(project.model.results()[2], "b");
    assert_eq!(settled_checks(&mut editor), ["test: passes"]);
    assert_eq!(project.sh("ls; cat a"), "a\na\n");

    // og does not repeat it unasked.
    decide_hunk(&mut editor, "reject", 0);
    assert_eq!(settled_checks(&mut editor), ["test: unfinished"]);
    assert_eq!(check_again(&mut editor), ["test: fails"]);
}

#[test]
fn with_no_sandbox_an_untrusted_projects_check_never_runs() {
    let mut project = Project::new(&[(".og/config.toml", "checks.test = 'touch \"$MARK\"'")]);
    project.configure("sandbox.enabled = false");
    project.set("MARK", project.home.join("ran").to_str().unwrap());
    project.model.then([calls([write("a", "a")]), say("ok")]);
    assert_has(&project.og(&["-p", "go", "--approve", "all"]).exits(4).stderr, "og trust");
    assert!(!project.home.join("ran").exists());
}

#[test]
fn applied_changes_can_be_reviewed_afterwards() {
    let project = without_draft(&[("a", &numbered(20))]).scripted([
        calls([edit("a", "line 2\n", "first\n"), bash("cp a copy")]),
        calls([edit("a", "line 19", "last"), bash("grep -c last a")]),
        say("ok"),
    ]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a");
    editor.until_idle_after(|editor| editor.ask("go"));
    assert_eq!(project.model.results()[3], "1");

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
