//! What the model is told of its run.

use crate::support::*;

fn prompt_with(flags: &[&str]) -> String {
    let project = Project::new(&[("a", "x")]).scripted([say("ok")]);
    project.og(&[&["-p", "go"], flags].concat()).exits(0);
    project.model.system()
}

#[test]
fn it_says_what_this_run_allows() {
    let all = prompt_with(&["--approve", "all"]);
    for part in [
        "Commands run unasked",
        "The shell is bash",
        "120 s",
        "Nobody can answer",
        "no git repository",
        "did not check",
    ] {
        assert_has(&all, part);
    }
    assert_lacks(&all, "approval");
    assert_lacks(&all, "staged");
    assert_has(&prompt_with(&[]), "only if a rule");
    assert_has(&prompt_with(&["--diff"]), "allows no commands");
}

#[test]
fn it_gives_the_state_of_git_at_the_start_and_then_stays_as_it_is() {
    let project = Project::new(&[("a", "x\n"), (".gitattributes", "a filter=mark\n")]);
    project.commit_all();
    project.sh("git config filter.mark.clean 'touch ran; cat'; git switch -qc topic; echo y > a");
    project.model.then([calls([write("b", "new")]), say("ok"), say("again")]);
    project.og(&["-p", "go", "--approve", "edits"]).exits(0);
    project.og(&["-c", "-p", "more", "--approve", "edits"]).exits(0);
    let system = project.model.system();
    // On a busy machine og does not wait for git.
    assert!(
        system.contains("Git is on topic. Uncommitted at the start: M a.")
            || system.contains("This is a git repository."),
        "{system}"
    );
    assert_has(&system, "Today is 20");
    assert_eq!(project.model.messages("system"), [system]);
    assert!(!project.has("ran"));
}

#[test]
fn new_terms_come_once_as_a_note() {
    let project = Project::new(&[]).scripted(vec![say("ok"); 3]);
    project.og(&["-p", "go"]).exits(0);
    for _ in 0..2 {
        project.og(&["-c", "-p", "on", "--approve", "all"]).exits(0);
    }
    assert_eq!(project.model.messages("system"), [project.model.system()]);
    assert_eq!(project.model.heard().matches("Commands run unasked").count(), 1);
}

#[test]
fn the_first_request_stays_under_8_kb() {
    for model in ["scripted", "gpt-5.2-codex"] {
        let project = Project::new(&[]).scripted([say("ok")]);
        project.og(&["-p", "go", "--approve", "draft", "--model", model]).exits(0);
        let bytes = project.model.state().requests[0].bytes.len();
        assert!(bytes < 8000, "{model}: {bytes}");
    }
}
