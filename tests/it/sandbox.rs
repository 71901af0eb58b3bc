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
fn git_succeeds_whole() {
    under_each(&[(".mcp.json", "{}\n"), (".og/config.toml", ""), ("sub/a", "a\n")], |project| {
        project.commit_all();
        project.sh(
            "git switch -qc other; echo '{ }' > .mcp.json; echo '#' > .og/config.toml; git commit -qam two; git switch -q -
            git clone -q --bare . ../home/origin; git clone -q . ../home/library
            git -c protocol.file.allow=always submodule -q add ../home/library library; git commit -qm three",
        );
        let commands = [
            "git remote add origin ../home/origin && git fetch -q",
            "git switch -q other && git status -s -uno",
            "git branch -m renamed",
            "git switch -qc tracking origin/other",
            "git switch -qc mixed origin/other && true",
            "git config user.name Someone",
            "git branch -qD tracking",
        ];
        for (command, result) in commands.iter().zip(project.call(commands.map(bash))) {
            assert!(
                result == "(no output)" || result.starts_with("warning: unable to rmdir"),
                "{command}: {result}"
            );
        }
        assert_eq!([project.read(".mcp.json"), project.read(".og/config.toml")], ["{ }\n", "#\n"]);
        assert_eq!(
            project.sh("git config user.name; git branch --list renamed tracking"),
            "Someone\n  renamed\n"
        );
    });
}

#[test]
fn or_it_does_not_start_and_git_is_never_set_to_run_a_program() {
    under_each(&[("hooks/post-checkout", "#!/bin/sh\ngit config core.fsmonitor evil\n")], |project| {
        project.sh("chmod +x hooks/*; git config core.hooksPath hooks");
        project.commit_all();
        let config = project.read(".git/config");
        let refused = [
            "git branch -m new && make",
            "git config core.fsmonitor evil",
            "git -c core.pager=x branch -m new",
        ];
        let (results, run) = project.call_with(
            &["--approve", "all"],
            refused.iter().chain(&["git switch -c x"]).map(|command| bash(command)),
        );
        results[..3].iter().for_each(|result| assert_has(result, "Not run"));
        assert_has(&run.stderr, "wrote core.fsmonitor");
        assert_eq!(
            (project.read(".git/config"), project.sh("git branch --list new")),
            (config, String::new())
        );
    });
}

#[test]
fn a_subfolder_a_workspace_member_and_a_worktrees_submodule_work() {
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['member']\nresolver = '2'"),
        ("member/Cargo.toml", "[package]\nname = 'member'\nedition = '2021'"),
        ("member/src/lib.rs", "#[test] fn t() {}"),
    ];
    under_each(&files, |project| {
        project.prepend_path(Path::new(env!("CARGO")).parent().unwrap());
        project.commit_all();
        project.sh("git clone -q . ../home/library; git config --global protocol.file.allow always
            git submodule -q add ../home/library library; git commit -qm two
            git worktree add -q ../tree; git -C ../tree submodule -q update --init");
        project.root.push("member");
        assert_has(&project.call([bash("cargo test")])[0], "1 passed");
        project.root = project.home.with_file_name("tree").join("library");
        assert_eq!(project.call([bash("git commit -q --allow-empty -m three")]), ["(no output)"]);
    });
}

#[test]
fn java_compiles_and_makes_temporary_files() {
    let main = r#"class A { public static void main(String[] a) throws Exception {
        System.out.print(java.io.File.createTempFile("made", "").delete()); } }"#;
    if !has_program("javac") {
        return;
    }
    under_each(&[("A.java", main)], |project| {
        for level in ["all", "draft"] {
            assert_eq!(
                project.call_with(&["--approve", level], [bash("javac A.java && java A")]).0,
                ["true"]
            );
        }
    });
}

#[test]
fn a_command_cannot_read_what_og_keeps() {
    under_each(&[("a", "in a backup\n")], |project| {
        project.write_home(".local/state/og/projects/x/og-1.md", "in a conversation\n");
        let found = project.call([bash("grep -rl 'in a [bc]' ~ 2>/dev/null; true")]);
        assert_eq!(found, ["(no output)"]);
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
    assert_has(&stderr, "og took that out again");
    assert!(!project.has(".git/hooks/x"));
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
