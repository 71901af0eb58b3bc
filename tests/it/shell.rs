//! Commands: how they run, how they end, and which need no approval.

use crate::support::*;

/// A loop that proves it is alive by growing a file.
const HEARTBEAT: &str = "for i in $(seq 400); do echo >> beat; sleep 0.05; done";

fn assert_heartbeat_stops(project: &Project) {
    eventually("the heartbeat to stop", || {
        let before = project.read("beat");
        std::thread::sleep(std::time::Duration::from_millis(400));
        project.read("beat") == before
    });
    assert!(project.read("beat").len() < 400);
}

#[test]
fn a_timeout_ends_the_whole_group_and_keeps_the_output() {
    let mut project = Project::new(&[]);
    project.set("OG_BASH_TIMEOUT", "1");
    let results = project.call([bash(&format!("echo partial; (trap '' TERM; {HEARTBEAT}) & wait"))]);
    assert_has(&results[0], "partial\n[Timed out after 1 s");
    assert_heartbeat_stops(&project);
}

#[test]
fn no_command_outlives_a_killed_og() {
    let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
    for is_sandboxed in [true, false] {
        let project = Project::new(&[])
            .scripted([calls([bash(&format!("({escape} sh -c '{HEARTBEAT}' &); sleep 30"))])]);
        project.configure(&format!("sandbox.enabled = {is_sandboxed}"));
        let mut og = project.spawn(&["-p", "go", "--approve", "all"]);
        eventually("the command", || project.has("beat"));
        og.kill().unwrap();
        og.wait().unwrap();
        assert_heartbeat_stops(&project);
    }
}

#[test]
fn a_background_child_does_not_hold_the_call() {
    let detached = "perl -MPOSIX -e 'setsid; sleep 4; print qq(late)' & sleep 0.2; echo ok";
    let results = Project::new(&[]).call([bash("(sleep 20; echo late) & echo ok"), bash(detached)]);
    assert_each_has(&results, &["ok\n[What this started with & has ended with it"; 2]);
}

#[test]
fn nothing_waits_for_a_person() {
    let mut project = Project::new(&[("a", "")]);
    project.set("EDITOR", "sleep 100");
    let commit = "git init -q && git add a && git -c user.name=t -c user.email=t@example.com commit";
    let results = project.call([
        bash("cat"),
        bash("read x </dev/tty"),
        bash(commit),
        bash("echo out; echo err >&2; exit 3"),
    ]);
    assert_eq!([&results[0], &results[3]], ["(no output)", "out\nerr\n[Exit code 3.]"]);
    results[1..3].iter().for_each(|result| assert_has(result, "[Exit code"));
}

#[test]
fn output_is_bounded_and_stays_text() {
    let results = Project::new(&[]).call([
        bash("echo first; yes 語語 | head -n 3000000; echo last"),
        bash(r"printf 'a\0\377'"),
        bash("seq 60000 | tr -d '\\n'"),
    ]);
    assert!(results[0].starts_with("first") && results[0].ends_with("last") && results[0].len() < 50 << 10);
    assert_has(&results[0], "[Cut here: ");
    assert_lacks(&results[0], "\u{fffd}");
    assert_eq!(results[1], "a\\u{0}\u{fffd}");
    assert_has(&results[2], "bytes of this line dropped");
}

#[test]
fn an_allow_rule_must_cover_every_command_and_redirection() {
    let project = Project::new(&[]);
    project.configure("[permissions]\nallow = ['echo *', 'printf *', 'test *']");
    let riders = [
        "printf -v 'a[$(touch m)]' x",
        "test -v 'a[$(touch m)]'",
        "echo a && touch m",
        "echo a; touch m",
        "echo a\ntouch m",
        "echo $(touch m)",
        "echo `touch m`",
        "echo \"$(touch m)\"",
        "echo a > m",
        "echo a >>m",
        "echo a | tee m",
        "echo a ==\ntouch m",
        "echo =~\ntouch m",
        "echo a & touch m",
        "(touch m)",
        "X=1 echo a",
        "echo a >/dev/null m",
        "echo \\\n;touch m",
        "echo <<E\n$(touch m)\nE",
    ];
    let controls = ["echo \"a;b\"", "echo a && echo 'b $(c)' 2>&1"];
    project.model.then([calls(riders.iter().chain(&controls).map(|command| bash(command))), say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    let results = project.model.results();
    riders
        .iter()
        .zip(&results)
        .for_each(|(command, result)| assert!(result.starts_with("Declined"), "{command}: {result}"));
    assert_eq!(results[riders.len()..], ["a;b", "a\nb $(c)"]);
    assert!(!project.has("m"));
}

#[test]
fn deny_beats_everything() {
    let project = Project::new(&[("f", "")]);
    project.configure("[permissions]\nallow = ['rm *']\ndeny = ['rm f*', 'git init *']");
    let padded = format!("rm f\n#{}", "x".repeat(70_000));
    let commands = [
        "rm f",
        "true && /bin/rm f",
        "echo $(rm f)",
        "env X=1 rm f",
        "sh -c 'rm f'",
        "{rm,f}",
        "$'rm' f",
        "\\rm f",
        "'r'm 2>/dev/null f",
        "echo ==\nrm f",
        "git -C . init",
        &padded,
        // Only the grammar finds these: they are not plain, and a rough split gets their words wrong.
        "X='a b' rm f",
        "> out rm f",
        "git -C $(pwd) init",
        "until rm f; do break; done",
    ];
    project.call(commands.map(bash)).iter().for_each(|result| assert_has(result, "deny rule"));
    assert!(project.has("f"));
}

#[test]
fn always_saves_only_the_rule_that_it_showed() {
    let project = Project::new(&[("scratch1", ""), ("scratch2", "")]).asking();
    project.model.then([
        calls([bash("ls && rm scratch1")]),
        say("ok"),
        calls([bash("ls -a"), bash("rm scratch2")]),
        say("ok"),
    ]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    assert_eq!(editor.approval("command")["rules"], json!(["ls *", "rm scratch1"]));
    editor.decide("command", "always", json!({}));
    editor.until_turns(1);

    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.model.results()[0], "scratch2");
    assert!(!project.has("scratch1") && project.has("scratch2") && !project.has(".og"));
}

#[test]
fn commands_run_in_bash() {
    if !has_program("bash") {
        return;
    }
    let project = Project::new(&[("activate", "export FROM=venv\n")]);
    assert_eq!(project.call([bash("source ./activate; [[ $FROM == v* ]] && echo {a,b}")]), ["a b"]);
}

#[test]
fn the_model_reads_output_as_a_terminal_shows_it() {
    let bar = r"for i in $(seq 3000); do printf '\r[%s%%] working' $i; done";
    let command = format!(r"{bar}; printf '\r\033[K\033[31merror\033[0m: no such file\n'; exit 2");
    assert_eq!(Project::new(&[]).call([bash(&command)]), ["error: no such file\n[Exit code 2.]"]);
}

#[test]
fn a_call_sets_its_own_timeout_and_folder() {
    let mut project = Project::new(&[("it's here/-x/file", "")]);
    project.set("OG_BASH_TIMEOUT", "1");
    let run = |arguments| tool("bash", arguments);
    let results = project.call([
        run(json!({"command": "sleep 1.5; echo done", "timeout": 30})),
        run(json!({"command": "true", "timeout": 1801})),
        run(json!({"command": "false || true; ls", "workdir": "it's here/-x"})),
        run(json!({"command": "ls", "workdir": "absent"})),
        run(json!({"command": "ls", "workdir": ".."})),
    ]);
    assert_each_has(
        &results,
        &["done", "in seconds, and at most 1800", "file", "not a folder", "outside the project"],
    );
}

#[test]
fn a_rule_for_the_root_does_not_cover_another_folder() {
    let remove = tool("bash", json!({"command": "rm build", "workdir": "sub"}));
    let project = Project::new(&[("sub/build", "")]).scripted([calls([remove]), say("ok")]);
    project.configure("[permissions]\nallow = ['rm build']");
    assert_has(&project.og(&["-p", "go"]).exits(0).stderr, "Declined the command cd './sub'");
    assert!(project.has("sub/build"));
}

#[test]
fn output_arrives_while_the_command_runs_and_then_its_exit_code() {
    let command = bash("echo first; until [ -e go ]; do sleep 0.02; done; printf last; exit 3");
    let project = Project::new(&[]).scripted([calls([command]), say("ok")]);
    project.configure("approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    let output = |editor: &Editor| {
        editor.events("toolOutput").iter().map(|event| event["text"].as_str().unwrap()).collect::<String>()
    };
    editor.ask("go");
    editor.until("the first line", |editor| output(editor) == "first\n");
    project.write("go", "");
    editor.until_turns(1);
    assert_eq!(output(&editor), "first\nlast\n");
    let finished = editor.events("toolFinished")[0];
    assert_eq!((&finished["exit"], &finished["id"]), (&json!(3), &editor.events("toolOutput")[0]["id"]));
}
