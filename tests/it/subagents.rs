//! The `task` tool.

use crate::support::*;

fn task(prompt: &str) -> Call {
    tool("task", json!({"prompt": prompt}))
}

#[test]
fn subagents_run_at_once_with_fresh_histories_and_only_their_answers_come_back() {
    let project = Project::new(&[("a", "INSIDE A\n")]).scripted([
        when("PARENT", calls([task("FIRST question"), read("missing"), task("SECOND question")])),
        when("FIRST question", held(calls([read("a"), task("nested"), write("b", "x")]))),
        when("SECOND question", held(say("Answer two."))),
        when("INSIDE A", say("Answer one.")),
        when("Answer one.", say("Done.")),
    ]);
    let child = project.spawn(&["-p", "PARENT", "--json", "--approve", "all"]);
    // Both have asked, and neither has been answered.
    project.model.wait_for(3);
    project.model.release();
    project.model.release();
    let run = Run::of(child).exits(0);

    assert_each_has(&project.model.results(), &["Answer one.", "does not exist", "Answer two."]);
    assert_lacks(&project.model.last().to_string(), "INSIDE A");
    let inner = project.model.body(3).to_string();
    assert_eq!(
        (inner.contains("PARENT"), inner.matches("is not available").count(), project.has("b")),
        (false, 2, false)
    );
    assert_eq!(run.events("usage").len(), 5);
    assert_has(&run.events("toolOutput")[0].to_string(), "read a");
    assert_eq!(
        run.events("text").iter().map(|event| event["text"].as_str().unwrap()).collect::<String>(),
        "Done."
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_subagent_works_in_a_draft_of_its_own_which_is_dropped() {
    let project = Project::new(&[("a", "old\n")]);
    project.commit_all();
    let real = tool("bash", json!({"command": "touch real", "real": true}));
    project.model.then([
        calls([edit("a", "old", "staged"), task("try it")]),
        calls([bash("echo more >> a; touch made"), bash("cat a"), read("a"), real, bash("git commit -am x")]),
        say("Tried."),
        calls([bash("ls; cat a")]),
        say("Done."),
    ]);
    let run = project.og(&["-p", "go", "--approve", "draft", "--diff"]).exits(0);
    let inner = project.model.body(2)["messages"].as_array().unwrap().clone();
    let results: Vec<_> = inner
        .iter()
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].as_str().unwrap())
        .collect();
    assert_each_has(&results, &["made", "staged\nmore", "2\tmore", "Not run", "Not run"]);
    assert_eq!(project.model.results().last().unwrap(), "a\nstaged");
    assert_lacks(&run.stdout, "more");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn without_a_draft_a_subagent_cannot_change_files_whatever_is_approved() {
    let project = Project::new(&[]).scripted([
        calls([task("try it")]),
        calls([bash("touch made")]),
        say("No."),
        say("Done."),
    ]);
    project.configure("[sandbox]\ndraft = false\n");
    project.og(&["-p", "go", "--approve", "all"]).exits(0);
    assert_has(&project.model.body(2).to_string(), "Not run: a subagent");
    assert!(!project.has("made"));
}

#[test]
fn the_model_cannot_name_a_path_outside_on_the_users_behalf() {
    let project = Project::new(&[]).scripted([
        calls([task("Read ~/notes/a")]),
        calls([read("~/notes/a")]),
        say("No."),
        say("Done."),
    ]);
    project.write_home("notes/a", "PRIVATE");
    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.model.body(2).to_string(), "Declined");
}

#[cfg(unix)]
#[test]
fn a_cancel_ends_the_subagents_and_the_conversation_goes_on() {
    let project = Project::new(&[]).scripted([
        calls([task("one"), task("two")]),
        held(say("a")),
        held(say("b")),
        say("Back."),
    ]);
    let child = project.spawn(&["-p", "go"]);
    project.model.wait_for(3);
    project.sh(&format!("kill -INT {}", child.id()));
    Run::of(child).exits(2);
    project.og(&["-c", "-p", "again"]).exits(0);
    assert_each_has(&project.model.results(), &["Cancelled"; 2]);
}
