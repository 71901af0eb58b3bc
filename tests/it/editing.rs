//! An edit changes only the bytes that it means to.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::support::*;

#[test]
fn edits_keep_the_files_own_spelling() {
    let cases = [
        ("\u{feff}p\r\nq\r\nr", "p\nq", "p\nz\nq", "\u{feff}p\r\nz\r\nq\r\nr"),
        ("a\r\nb\nc\r\nd\n", "b\nc", "B\nC", "a\r\nB\nC\r\nd\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"),
        ("\tsay(“hi”)\n", "    say(\"hi\")", "    say(\"ho\")", "\tsay(“ho”)\n"),
        ("x = it’s + 1\n", "it's + 1", "it's + 2", "x = it’s + 2\n"),
        ("if a:\n\tb()\n", "if a:\n  b()\n", "if a:\n  if c:\n    b()\n", "if a:\n\tif c:\n\t\tb()\n"),
        ("\t\tb()\n", "        b()", "        if c:\n            b()", "\t\tif c:\n\t\t\tb()\n"),
        ("let a=1;\n", "12\tlet a=1;", "12\tlet a=2;", "let a=2;\n"),
        ("12\tlet a=1;\n", "12\tlet a=1;", "13\tlet a=2;", "13\tlet a=2;\n"),
        ("(SLOT)", "SLOT", "$$ $1 ${x} $& $'", "($$ $1 ${x} $& $')"),
        ("bye\n", "bye\n", "", ""),
    ];
    let project = Project::new(&[]);
    for (before, old, new, after) in cases {
        project.write("f", before);
        let result = project.call([edit("f", old, new)]);
        assert_eq!(project.read("f"), after, "{result:?}");
    }
}

#[test]
fn doubtful_edits_are_refused_with_a_way_forward() {
    let cases: [(&[u8], _, _); 8] = [
        (
            b"fn f() {\n keep();\n}",
            "fn f() {\n invented();\n}",
            "nearest lines are:\n1\tfn f() {\n2\t keep();",
        ),
        (b"x\ny\nx\n", "x", "2 times, at lines 1, 3"),
        (b"aaa\n", "aa", "2 times"),
        (b"\tx()\n\t\tx()\n", "  x()", "more than once"),
        (b"if a:\n\tb\n\tc\n", "if a:\n  b\nc", "not found"),
        (b"# caf\xE9\nn=1\n", "n=1", "not valid UTF-8"),
        (b"x", "", "oldText is empty"),
        (b"max = 10\n", "2\tx = 1", "not found"),
    ];
    let project = Project::new(&[]);
    for (bytes, old, why) in cases {
        project.write("f", bytes);
        assert_has(&project.call([edit("f", old, "new")])[0], why);
        assert_eq!(fs::read(project.root.join("f")).unwrap(), bytes);
    }
}

#[test]
fn write_makes_folders_and_keeps_bom_and_endings() {
    let project = Project::new(&[("f", "\u{feff}p\r\nq\r\n")]);
    project.call([write("f", "p\nz\nq\n"), write("a/b/new", "")]);
    assert_eq!(
        (project.read("f").as_str(), project.read("a/b/new").as_str()),
        ("\u{feff}p\r\nz\r\nq\r\n", "")
    );
}

#[test]
fn write_refuses_a_placeholder_and_an_outdated_view() {
    let project = Project::new(&[("f", &numbered(200)), ("g", "one\n")]);
    let results = project.call([
        write("f", "line 1\n// ... other functions as before\n"),
        read("g"),
        bash("echo two >> g"),
        write("g", "uno\n"),
        edit("g", "one", "1"),
    ]);
    assert_has(&results[0], "Use edit");
    assert_has(&results[3], "has changed since you read it");
    assert_eq!((project.read("f"), project.read("g").as_str()), (numbered(200), "1\ntwo\n"));
}

#[test]
fn links_and_modes_survive() {
    let project = Project::new(&[("run.sh", "a\n"), ("hard", "a\n"), ("locked", "a\n")]);
    let path = |name| project.root.join(name);
    fs::set_permissions(path("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(path("locked"), fs::Permissions::from_mode(0o444)).unwrap();
    symlink(path("run.sh"), path("go.sh")).unwrap();
    fs::hard_link(path("hard"), path("twin")).unwrap();
    project.model.then([
        calls([edit("go.sh", "a", "b"), edit("hard", "a", "b"), edit("locked", "a", "b"), delete("go.sh")]),
        say("ok"),
    ]);
    project.og(&["-p", "go", "--approve", "edits"]).exits(1);
    assert!(path("go.sh").is_symlink());
    assert_eq!(fs::metadata(path("run.sh")).unwrap().mode() & 0o777, 0o755);
    assert_eq!(["run.sh", "twin", "locked"].map(|name| project.read(name)), ["b\n", "b\n", "a\n"]);
    assert_has(&project.model.heard(), "locked is read-only");
}

#[test]
fn later_calls_see_earlier_staged_ones() {
    let project = Project::new(&[("f", "a\nb\n"), ("mod.txt", "m\n"), ("gone", "x\n"), ("logo", "\0\u{1}")]);
    let results = project.call([
        edit("f", "a", "A"),
        edit("f", "b", "B"),
        rename("mod.txt", "dir/inner.txt"),
        write("mod.txt", "fresh\n"),
        delete("gone"),
        rename("logo", "dir/logo"),
        read("f"),
        read("."),
        tool("grep", json!({"pattern": "^(B|m|x)$"})),
        rename("f", "mod.txt"),
    ]);
    assert_eq!(results[6..9], ["1\tA\n2\tB", "dir/\nf\nmod.txt", "dir/inner.txt:1:m\nf:2:B"]);
    assert_has(&results[9], "already exists");
    assert_eq!(
        ["f", "mod.txt", "dir/inner.txt", "dir/logo"].map(|name| project.read(name)),
        ["A\nB\n", "fresh\n", "m\n", "\0\u{1}"]
    );
    assert!(!project.has("gone") && !project.has("logo"));
}

#[test]
fn no_path_leaves_the_project() {
    let project = Project::new(&[("in.txt", "inside\n")]);
    project.write_home("secret", "classified\n");
    symlink(&project.home, project.root.join("door")).unwrap();
    symlink(project.home.join("new"), project.root.join("dangling")).unwrap();
    let absolute = project.home.join("secret");
    for path in
        ["../home/secret", absolute.to_str().unwrap(), "door/secret", "missing/../../home/secret", "dangling"]
    {
        let search = |name| tool(name, json!({"pattern": "s", "path": path}));
        let made = [
            read(path),
            write(path, "x"),
            edit(path, "c", "x"),
            delete(path),
            rename("in.txt", path),
            search("grep"),
            search("glob"),
        ];
        project.call(made).iter().for_each(|result| assert_has(result, "outside the project directory"));
    }
    let results = project.call([
        tool("glob", json!({"pattern": "../home/*"})),
        tool("grep", json!({"pattern": "classified"})),
        read(project.root.join("in.txt").to_str().unwrap()),
        write(".git/hooks/x", ""),
    ]);
    assert_each_has(
        &results,
        &["outside the project directory", "No matches", "inside", "only git may change"],
    );
    assert_eq!(fs::read_to_string(absolute).unwrap(), "classified\n");
    assert!(!project.home.join("new").exists());
}

#[test]
fn the_model_hears_of_a_syntax_error_before_the_user_sees_it() {
    let project =
        Project::new(&[("a.rs", "fn a() {\n    one();\n}\n"), ("bad.go", "package p\nfunc (\nvar x = 1\n")]);
    project.model.then([
        calls([edit("a.rs", "one();", "two(;"), edit("bad.go", "1", "2")]),
        calls([edit("a.rs", "two(;", "two();")]),
        say("ok"),
    ]);
    let run = project.og(&["-p", "go", "--json"]).exits(0);
    let flagged: Vec<_> =
        project.model.results().iter().map(|result| result.contains("syntax error")).collect();
    assert_eq!(flagged, [true, false, false]);
    assert_lacks(&json!(run.events("approvalOpened")).to_string(), "two(;");
}

#[test]
fn a_write_over_later_changes_is_refused_after_a_restart_too() {
    let project = Project::new(&[("a", "one\n")]);
    project.call([read("a")]);
    project.write("a", "one\nmine\n");
    project.model.then([calls([write("a", "uno\n"), rename("a", "b"), write("a", "uno\n")]), say("ok")]);
    project.og(&["-c", "-p", "on", "--approve", "edits"]).exits(0);
    assert_eq!(
        (project.model.heard().matches("has changed since you read it").count(), project.read("b").as_str()),
        (2, "one\nmine\n")
    );
}

#[test]
fn odd_destinations_are_refused() {
    let project = Project::new(&[("a", "a"), ("b", "b")]);
    let results = project.call([
        rename("a", ""),
        rename("a", "dir/"),
        write("a/under", ""),
        delete("b"),
        rename("a", "b"),
    ]);
    assert_eq!(
        results.iter().map(|result| result.starts_with("Error")).collect::<Vec<_>>(),
        [true, true, true, false, true]
    );
    assert_eq!(project.read("a"), "a");
}

#[test]
fn undo_keeps_a_private_file_private_and_knows_its_own_bom() {
    let project = Project::new(&[("private", "x")]);
    fs::set_permissions(project.root.join("private"), fs::Permissions::from_mode(0o600)).unwrap();
    project.call([delete("private"), write("new", "\u{feff}x\n")]);
    assert_eq!(project.read("new"), "\u{feff}x\n");
    project.og(&["undo"]).exits(0);
    assert_eq!(
        (fs::metadata(project.root.join("private")).unwrap().mode() & 0o777, project.has("new")),
        (0o600, false)
    );
}

#[test]
fn no_command_runs_on_an_edit_that_could_not_be_written() {
    let project = Project::new(&[("locked", "a\n")]);
    fs::set_permissions(project.root.join("locked"), fs::Permissions::from_mode(0o444)).unwrap();
    project.model.then([calls([edit("locked", "a", "b"), bash("touch ran")]), say("ok")]);
    project.og(&["-p", "go", "--approve", "all"]).exits(1);
    assert_has(&project.model.results()[1], "Not run");
    assert!(!project.has("ran"));
}
