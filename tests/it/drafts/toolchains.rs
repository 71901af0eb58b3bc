//! Real build tools test the staged text, and the real text again after a rejection.

use std::path::Path;

use super::*;

/// `file` has the word "real", and `test` prints "is real". The two texts have the same size, since
/// some tools go by that. The user has run the test before, so the build folders are warm.
#[track_caller]
fn tests_each_text(project: &mut Project, file: &str, test: &str) -> Vec<String> {
    project.set("OG_BASH_TIMEOUT", "600");
    assert_has(&project.sh(&format!("{test} 2>&1")), "is real");
    let before = project.fingerprint(&project.root);
    let mut editor = Editor::start(project, Kind::Plugin);
    let mut results = editor.run(project, [edit(file, "real", "edit"), bash(test)]).split_off(1);
    assert_eq!(operations(&mut editor), [format!("edit {file}")]);
    decide_all(&mut editor, "reject");
    results.extend(editor.run(project, [bash(test)]));
    assert_eq!(project.fingerprint(&project.root), before);

    // The user builds the real text after the draft has been given another.
    editor.run(project, [edit(file, "real", "next"), bash("true")]);
    project.sh(&format!("touch {file}; {test} 2>&1"));
    results.extend(editor.run(project, [bash(test)]));
    assert_each_has(&results, &["is edit", "is real", "is next"]);
    results
}

#[test]
fn cargo_in_a_workspace_member() {
    let manifest = |name: &str, more: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n{more}");
    let mut project = Project::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['app', 'base']\nresolver = '2'"),
        ("base/Cargo.toml", &manifest("base", "")),
        ("base/src/lib.rs", "pub const IS: &str = \"is\";"),
        ("app/Cargo.toml", &manifest("app", "[dependencies]\nbase.path = '../base'")),
        ("app/src/main.rs", "fn main() { println!(\"{} real\", base::IS) }"),
    ]);
    project.prepend_path(Path::new(env!("CARGO")).parent().unwrap());
    project.root = project.root.join("app");
    let results = tests_each_text(&mut project, "src/main.rs", "cargo run");
    assert_has(&results[0], "Compiling app");
    assert_lacks(&results[0], "Compiling base");

    project.sh("cargo check");
    let results = in_draft(
        &project,
        [bash("cargo check"), edit("src/main.rs", "real", "edit"), bash("cargo check"), bash("cargo check")],
    );
    assert_eq!(
        results.iter().map(|result| result.matches("Checking").count()).collect::<Vec<_>>(),
        [0, 0, 1, 0]
    );
}

#[test]
fn pytest_with_an_editable_install() {
    let python = std::env::var("OG_TEST_PYTHON");
    if !has_peer("pytest", python.is_ok()) {
        return;
    }
    let python = python.unwrap();
    let mut project = Project::new(&[
        ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n"),
        ("src/app/__init__.py", "WORD = 'real'\n"),
        ("tests/test_app.py", "import app\ndef test_word(): print('is', app.WORD)\n"),
        (".gitignore", ".venv\n*.egg-info\n"),
    ]);
    let tools = Path::new(&python).parent().unwrap();
    project.prepend_path(tools);
    // The new environment borrows pytest and the build tools, since there is no network.
    let packages = "-c 'import site; print(site.getsitepackages()[0])'";
    project.sh(&format!(
        "{python} -m venv --without-pip .venv; {python} {packages} > $(.venv/bin/python {packages})/tools.pth
        .venv/bin/python -m pip install -q --no-index --no-build-isolation -e ."
    ));
    tests_each_text(&mut project, "src/app/__init__.py", ".venv/bin/python -m pytest -qs");
}

/// Python takes a compiled module for fresh if its source has the same size and the same second.
#[test]
fn python_after_the_user_has_compiled_the_real_text_in_the_same_second() {
    if !has_program("python3") {
        return;
    }
    let project = Project::new(&[("app.py", "print('is real')\n"), (".gitignore", "__pycache__\n")]);
    let import = "python3 -c 'import app'";
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [edit("app.py", "real", "next"), bash("true")]);
    let past = std::time::UNIX_EPOCH.elapsed().unwrap().subsec_millis();
    std::thread::sleep(std::time::Duration::from_millis(1030 - u64::from(past)));
    project.sh(&format!("touch app.py; {import}"));
    assert_has(&editor.run(&project, [bash(import)])[0], "is next");
}

#[test]
fn npm() {
    if !has_program("npm") {
        return;
    }
    let mut project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "node test.js"}}"#),
        ("node_modules/verb/index.js", "module.exports = 'is'"),
        ("test.js", "console.log(require('verb'), 'real')"),
    ]);
    tests_each_text(&mut project, "test.js", "npm test");
}

#[test]
fn go() {
    if !has_program("go") {
        return;
    }
    let mut project = Project::new(&[
        ("go.mod", "module a\ngo 1.19\n"),
        ("a.go", "package main\nfunc main() { println(\"is real\") }\n"),
    ]);
    tests_each_text(&mut project, "a.go", "go run .");
    let cache = project.home.join(".cache/go-build");
    let before = project.fingerprint(&cache);
    assert_has(&in_draft(&project, [edit("a.go", "real", "cold"), bash("go run .")])[1], "is cold");
    assert_eq!(project.fingerprint(&cache), before);
}

#[test]
fn make() {
    if !has_program("make") || !has_program("cc") {
        return;
    }
    let mut project = Project::new(&[
        ("Makefile", "test: app\n\t@./app\napp: main.c word.h\n\tcc -o app main.c\n"),
        ("main.c", "#include <stdio.h>\n#include \"word.h\"\nint main() { puts(\"is \" WORD); }\n"),
        ("word.h", "#define WORD \"real\"\n"),
        (".gitignore", "app\n"),
    ]);
    tests_each_text(&mut project, "word.h", "make");

    // The user brings back a file whose time is older than the draft's last build.
    project.write("../older.c", "#include <stdio.h>\nint main() { puts(\"is older\"); }\n");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.run(&project, [bash("make -B")]);
    project.sh("mv ../older.c main.c");
    assert_has(&editor.run(&project, [bash("make")])[0], "is older");
}
