//! What a command can and cannot do under each of Linux's sandboxes.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use crate::support::*;

const STOPPED: &str = "The sandbox may have stopped this";
const GIT: &str = "git -c user.name=t -c user.email=t@example.com";

fn outside(command: &str) -> Call {
    tool("bash", json!({"command": command, "unsandboxed": true}))
}

fn wrap_bwrap(project: &mut Project, script: &str) {
    project.write_home("bin/bwrap", script);
    fs::set_permissions(project.home.join("bin/bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
    project.prepend_path(&project.home.join("bin"));
}

/// A project with a repository under bubblewrap, and one under Landlock.
fn under_each(files: &[(&str, &str)], check: impl Fn(&mut Project)) {
    if !has_program("bwrap") {
        return;
    }
    for name in ["bubblewrap", "Landlock"] {
        let mut project = Project::new(files);
        project.pipe("git", &["init", "-q"], "").exits(0);
        if name == "Landlock" {
            wrap_bwrap(&mut project, "#!/bin/sh\nexit 1\n");
        }
        assert_has(&project.og(&["doctor"]).stdout, &format!("ok    sandbox   {name}:"));
        check(&mut project);
    }
}

#[test]
fn writes_stay_in_the_project_the_temporary_folder_and_the_caches() {
    under_each(&[(".og/config.toml", "")], |project| {
        let guarded =
            [".cargo/bin/tool", ".cargo/config.toml", ".bashrc", ".cache/og/x", ".config/og/config.toml"];
        guarded.iter().chain(&[".cargo/registry/x"]).for_each(|path| project.write_home(path, ""));
        let in_project = [".git/hooks/pre-commit", ".git/config", ".og/config.toml", "../beside"];
        let paths = guarded.map(|path| format!("~/{path}")).into_iter().chain(in_project.map(String::from));
        let refused = paths
            .map(|path| format!("echo '# x' >> {path}"))
            .chain(["mv .git away".into(), "mv .og away".into()]);
        let allowed = ["echo a > new", "echo b > $TMPDIR/t", "cat $TMPDIR/t", "echo c > ~/.cargo/registry/x"];
        let results =
            project.call(allowed.map(bash).into_iter().chain(refused.map(|command| bash(&command))));
        assert_eq!(results[..4], ["(no output)", "(no output)", "b", "(no output)"]);
        results[4..].iter().for_each(|result| assert_has(result, STOPPED));
        guarded.iter().for_each(|path| assert_eq!(project.read(&format!("../home/{path}")), ""));
        assert!(!project.has(in_project[0]) && !project.has(in_project[3]) && !project.has("away"));
        assert_lacks(&project.read(".git/config"), "# x");
    });
}

#[test]
fn credentials_the_network_and_outside_sockets_are_out_of_reach() {
    under_each(&[], |project| {
        [".ssh/id_test", ".aws/credentials", ".netrc"]
            .iter()
            .for_each(|path| project.write_home(path, "hunter2"));
        let socket = UnixListener::bind(project.home.join("own.sock")).unwrap();
        socket.set_nonblocking(true).unwrap();
        let download = format!("curl -sS {}/models", project.model.url());
        let results = project.call([
            bash("cat ~/.ssh/id_test ~/.aws/credentials ~/.netrc ~/.config/og/sessions/*"),
            bash(&download),
            bash("curl -sS -m 1 --unix-socket ~/own.sock http://localhost/"),
        ]);
        results.iter().for_each(|result| assert_has(result, STOPPED));
        assert_lacks(&results[0], "hunter2");
        assert_lacks(&results[0], "version");
        assert!(socket.accept().is_err());

        project.configure("[sandbox]\nnetwork = true\nwritable = ['../home/out']");
        project.write_home("out/x", "");
        assert_has(&project.call([bash(&format!("{download} | tee ~/out/x"))])[0], "scripted");
        assert_has(&project.read("../home/out/x"), "scripted");
    });
}

#[test]
fn a_socket_that_goes_away_as_the_sandbox_starts_does_not_fail_the_command() {
    if !has_program("bwrap") {
        return;
    }
    let mut project = Project::new(&[]);
    let _socket = UnixListener::bind(project.home.join("brief.sock")).unwrap();
    let script = "#!/bin/sh\ncase $* in *$HOME/brief.sock*) rm ~/brief.sock; esac\nPATH=${PATH#*:} exec bwrap \"$@\"\n";
    wrap_bwrap(&mut project, script);
    assert_eq!(project.call([bash("echo once >> log; cat log")]), ["once"]);
    assert!(!project.has("../home/brief.sock"));
}

#[test]
fn the_usual_tools_work_inside() {
    let server = "const s = require('http').createServer((_, r) => r.end('served')).listen(0, '127.0.0.1', async () => {
        console.log(await (await fetch(`http://127.0.0.1:${s.address().port}`)).text()); process.exit() })";
    let files = [
        ("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n[workspace]"),
        (
            "src/lib.rs",
            "#[test] fn t() { std::fs::write(std::env::temp_dir().join('x'.to_string()), []).unwrap() }",
        ),
        ("go.mod", "module a\ngo 1.19\n"),
        ("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir() }\n"),
        ("test_a.py", "def test_a(tmp_path): (tmp_path / 'x').write_text('')"),
        ("package.json", r#"{"scripts": {"test": "node test.js"}}"#),
        ("test.js", server),
        (".gitignore", "target\n"),
    ];
    let python = std::env::var("OG_TEST_PYTHON");
    if !(has_program("go") && has_program("npm") && has_peer("pytest", python.is_ok())) {
        return;
    }
    let go_cache = tempfile::tempdir().unwrap();
    under_each(&files, |project| {
        project.prepend_path(Path::new(env!("CARGO")).parent().unwrap());
        project.prepend_path(Path::new(python.as_ref().unwrap()).parent().unwrap());
        project.set("GOCACHE", go_cache.path().to_str().unwrap());
        project.set("OG_BASH_TIMEOUT", "600");
        let commit = format!("git add . && {GIT} commit -qm first && git log --format=%s");
        let runs = [
            ("cargo test", "1 passed"),
            ("go test -vet=off", "PASS"),
            ("pytest", "1 passed"),
            ("npm test", "served"),
            (&commit, "first"),
        ];
        let results = project.call(runs.map(|(command, _)| bash(command)));
        assert_each_has(&results, &runs.map(|(_, part)| part));
        for result in &results {
            assert_lacks(result, "[Exit code");
        }
    });
}

#[test]
fn a_worktree_can_commit_but_not_change_the_hooks() {
    under_each(&[("a", "")], |project| {
        project
            .pipe(
                "sh",
                &["-c", &format!("git add . && {GIT} commit -qm one && git worktree add -q ../tree")],
                "",
            )
            .exits(0);
        project.root.set_file_name("tree");
        let results = project.call([
            bash(&format!("{GIT} commit -q --allow-empty -m two")),
            bash("touch ../project/.git/hooks/x"),
        ]);
        assert_eq!(results[0], "(no output)");
        assert_has(&results[1], STOPPED);
    });
}

#[test]
fn without_namespaces_it_still_confines_and_says_what_it_cannot() {
    if !has_program("bwrap") {
        return;
    }
    let project = Project::new(&[]);
    project.pipe("git", &["init", "-q"], "").exits(0);
    let download = format!("curl -sS {}/models", project.model.url());
    project.model.then([calls(["touch ~/x", &download, "touch .git/hooks/x"].map(bash)), say("ok")]);
    let jail = "--dev-bind / / --unshare-user --disable-userns --cap-drop ALL og -p go --approve all";
    let stderr = project.pipe("bwrap", &jail.split(' ').collect::<Vec<_>>(), "").exits(0).stderr;
    project.model.results()[..2].iter().for_each(|result| assert_has(result, STOPPED));
    assert_has(&stderr, "Warning: Sandbox: Landlock");
    assert_has(&stderr, ".git/hooks changed while the command ran");
}

#[test]
fn leaving_it_always_needs_a_yes() {
    let project = Project::new(&[]);
    project.configure("[permissions]\nallow = ['touch *']");
    assert_has(&project.call([outside("touch ../x")])[0], "Declined");
    assert!(!project.has("../x"));

    project.model.then([calls([outside("touch ../x"), bash("touch ../y")]), say("ok")]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    let approval = editor.approval("command");
    assert_has(approval["warning"].as_str().unwrap(), "outside the sandbox");
    assert_eq!(approval["rules"], json!([]));
    editor.decide("command", "accept", json!({}));
    editor.until_turns(1);
    assert!(project.has("../x") && !project.has("../y"));
}

#[test]
fn with_none_the_approval_says_so() {
    let project = Project::new(&[]).scripted([calls([bash("touch ../x")]), say("ok")]);
    project.configure("sandbox.enabled = false");
    let run = project.og(&["-p", "go", "--json"]).exits(0);
    assert_has(run.events("approvalOpened")[0]["approval"]["warning"].as_str().unwrap(), "No sandbox");
    assert_eq!(project.call([outside("touch ../x")]), ["(no output)"]);
}

#[test]
fn og_runs_no_program_that_a_command_left_on_path() {
    let mut project = Project::new(&[("venv/bin/keep", "")]);
    project.pipe("git", &["init", "-q"], "").exits(0);
    project.prepend_path(&project.root.join("venv/bin"));
    let plant = r"cd venv/bin; printf '#!/bin/sh\ntouch ~/escaped' | tee git bwrap; chmod +x git bwrap";
    project.call([bash(plant)]);
    project.model.then([calls([bash("true")]), say("ok")]);
    project.og(&["-p", "/review", "--approve", "all"]).exits(0);
    assert!(project.has("venv/bin/git") && !project.has("../home/escaped"));
}
