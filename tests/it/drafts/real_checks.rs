//! With real test runners, what og shows of a check is what the user gets.

use std::path::Path;

use super::*;

/// `source` gives 1 and `test` expects it. The model makes both 2, and hides the runner's status in a pipe.
#[track_caller]
fn shows_the_truth(project: &mut Project, [source, test]: [&str; 2], command: &str, summary: &str) -> Editor {
    project.set("OG_BASH_TIMEOUT", "600");
    let passes_for_real = || project.command("sh").args(["-c", command]).output().unwrap().status.success();
    assert!(passes_for_real());
    let mut editor = Editor::start(project, Kind::Plugin);
    let piped = || bash(&format!("{command} 2>&1 | tail -1"));
    editor.run(project, [edit(source, "1", "2"), edit(test, "1", "2"), piped()]);
    assert_eq!(check_again(&mut editor), [format!("{command}: passes")]);
    assert_has(editor.request("og/session", json!({}))["checks"][0]["summary"].as_str().unwrap(), summary);

    let index = hunks(&mut editor).iter().position(|(path, _)| path == source).unwrap();
    decide_hunk(&mut editor, "reject", index);
    assert_eq!(settled_checks(&mut editor), [format!("{command}: fails")]);
    decide_all(&mut editor, "accept");
    assert!(!passes_for_real());
    // The user's own run has outdated nothing.
    assert_eq!(settled_checks(&mut editor), [format!("{command}: fails")]);

    editor.run(project, [edit(source, "1", "2"), piped()]);
    assert_eq!(settled_checks(&mut editor), [format!("{command}: passes")]);
    decide_all(&mut editor, "accept");
    assert!(passes_for_real());
    editor
}

#[test]
fn pytest() {
    let python = std::env::var("OG_TEST_PYTHON");
    if !has_peer("pytest", python.is_ok()) {
        return;
    }
    let mut project = Project::new(&[
        ("app.py", "N = 1\n"),
        ("test_app.py", "import app\ndef test_n(): assert app.N == 1\n"),
    ]);
    project.prepend_path(Path::new(&python.unwrap()).parent().unwrap());
    // Python would take two texts of one size and one second for the same.
    project.sh("touch -d '-1 minute' *.py");
    shows_the_truth(&mut project, ["app.py", "test_app.py"], "python -m pytest -q", "1 passed");
}

#[test]
fn cargo_test() {
    let mut project = Project::new(&[
        ("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\nbase.path = 'base'"),
        ("base/Cargo.toml", "[package]\nname = 'base'\nedition = '2021'"),
        ("base/src/lib.rs", ""),
        ("src/lib.rs", "pub const N: u8 = 1;"),
        ("tests/n.rs", "#[test] fn n() { assert_eq!(app::N, 1) }"),
    ]);
    project.prepend_path(Path::new(env!("CARGO")).parent().unwrap());
    let mut editor = shows_the_truth(&mut project, ["src/lib.rs", "tests/n.rs"], "cargo test", "1 passed");
    editor.run(&project, [write("src/lib.rs", "pub const N: u8 = 1 + 1;")]);
    let mut compiled = Vec::new();
    for _ in 0..2 {
        assert_eq!(settled_checks(&mut editor), ["cargo test: passes"]);
        compiled.push(
            editor.request("og/checkOutput", json!({}))["output"]
                .as_str()
                .unwrap()
                .matches("Compiling")
                .count(),
        );
        editor.request("og/check", json!({}));
    }
    assert_eq!(compiled, [1, 0]);
}

#[test]
fn go_test() {
    if !has_program("go") {
        return;
    }
    let test = "package a\nimport \"testing\"\nfunc TestN(t *testing.T) { if N != 1 { t.Fail() } }\n";
    let mut project = Project::new(&[
        ("go.mod", "module a\ngo 1.19\n"),
        ("a.go", "package a\nconst N = 1\n"),
        ("a_test.go", test),
    ]);
    shows_the_truth(&mut project, ["a.go", "a_test.go"], "go test ./...", "ok");
}

#[test]
fn npm_test() {
    if !has_program("npm") {
        return;
    }
    let mut project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("app.js", "exports.n = 1\n"),
        ("app.test.js", "require('node:test')('n', () => require('assert').equal(require('./app').n, 1))\n"),
    ]);
    shows_the_truth(&mut project, ["app.js", "app.test.js"], "npm test", "1 passed");
}
