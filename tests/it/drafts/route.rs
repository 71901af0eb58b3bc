//! Where a command runs, what the model is told of that, and what a conversation keeps running.

use super::*;

#[test]
fn the_model_hears_of_no_draft_where_there_is_none() {
    let told = |config: &str| {
        let project = Project::new(&[]).scripted([say("ok")]);
        project.configure(config);
        project.og(&["-p", "go", "--plan"]).exits(0);
        project.model.system()
    };
    assert_has(&told(""), "draft");
    assert_lacks(&told("sandbox.draft = false"), "draft");
}

#[test]
fn a_shortage_of_descriptors_never_turns_the_sandbox_off() {
    if !has_program("prlimit") {
        return;
    }
    let project = Project::new(&[]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [read(".")]);
    drop(editor);
    let mut refusals = 0;
    for spare in 3..12 {
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.request("og/session", json!({}));
        let pid = editor.child.id();
        let limit = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() + spare;
        project.sh(&format!("prlimit --pid {pid} --nofile={limit}:"));
        project.model.then([calls([bash("touch ~/escaped")]), say("ok")]);
        editor.until_idle_after(|editor| editor.ask("go"));
        project.model.state().script.clear();
        let told = format!("{} {}", editor.notices(), json!(editor.events("toolFinished")));
        refusals += usize::from(told.contains("cannot find out how to confine"));

        project.sh(&format!("prlimit --pid {pid} --nofile=1024:"));
        assert_has(&editor.run(&project, [bash("touch ~/escaped; echo ran")])[0], "ran");
        assert_lacks(&editor.notices(), "No sandbox");
        assert!(!project.home.join("escaped").exists());
    }
    assert!(refusals > 0, "no limit was met by the probe");
}

#[test]
fn a_subagent_may_read_what_its_parent_may() {
    let project = Project::new(&[]);
    // A command has a /tmp of its own, and so gives no leave to read the system's.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let note = folder.path().join("note");
    std::fs::write(&note, "outside text").unwrap();
    project.model.then([
        calls([tool("task", json!({"prompt": "look"}))]),
        calls([read(note.to_str().unwrap())]),
        say("found"),
        say("ok"),
    ]);
    project.og(&["-p", "go", "--plan", "--approve", "all"]).exits(0);
    assert_has(&project.model.body(2).to_string(), "outside text");
}

fn children(project: &Project, pid: u32) -> Vec<String> {
    project.sh(&format!("cat /proc/{pid}/task/*/children")).split_whitespace().map(String::from).collect()
}

#[test]
fn a_killed_holder_is_replaced() {
    if uses_copies() {
        return;
    }
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    for index in 0..2 {
        assert_eq!(editor.run(&project, [bash("echo works")]), ["works"]);
        let holder = &children(&project, editor.child.id())[index];
        project.sh(&format!("kill -9 {holder}"));
        eventually("its end", || {
            !project.pipe("cat", &[&format!("/proc/{holder}/status")], "").stdout.contains("(sleeping)")
        });
    }
    assert_eq!(editor.run(&project, [bash("echo works")]), ["works"]);
}

#[test]
fn conversations_that_nobody_shows_give_up_their_drafts_and_processes() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    let first = editor.request("og/session", json!({}))["sessionId"].clone();
    for _ in 0..3 {
        editor.run(&project, [bash("echo kept >> a")]);
        editor.request("og/new", json!({}));
    }
    eventually("the drafts to go", || {
        scratch_folders(&project) == 0 && children(&project, editor.child.id()).is_empty()
    });
    editor.request("og/session", json!({"sessionId": first}));
    assert_eq!(editor.run(&project, [bash("cat a")]), ["kept"]);
}

#[test]
fn a_declined_rewind_changes_nothing() {
    let project = Project::new(&[("a", "old\n")]);
    project.configure("[permissions]\nallow = ['sed *']");
    let marker = format!("sleep 300.{}", fastrand::u32(..));
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [background(&marker), bash_with("sed -i s/old/new/ a", json!({"real": true}))]);
    editor.request("og/rewind", json!({}));
    editor.until_idle_after(|editor| editor.decide("command", "reject", json!({})));
    assert!(is_running(&marker) && project.read("a") == "new\n");

    editor.request("og/rewind", json!({}));
    editor.until_idle_after(|editor| editor.decide("command", "accept", json!({})));
    eventually("the job to end", || !is_running(&marker));
    assert_eq!(project.read("a"), "old\n");
}

#[test]
fn a_read_gives_the_later_of_the_drafts_output_and_the_users() {
    let project = Project::new(&[(".gitignore", "out\n")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    assert_has(&editor.run(&project, [bash("echo drafted > out"), read("out")])[1], "drafted");
    project.write("out", "the user's\n");
    assert_has(&editor.run(&project, [read("out")])[0], "the user's");
}

#[test]
fn accepting_many_files_sends_the_approval_only_a_few_times() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash("for n in $(seq 100); do echo $n > f$n; done")]);
    let before = editor.events("approvalChanged").len();
    decide_all(&mut editor, "accept");
    assert!(editor.events("approvalChanged").len() - before < 3 && project.has("f100"));
}
