//! `read`, `glob` and `grep`.

use crate::support::*;

#[test]
fn read_pages_and_refuses_what_is_not_text() {
    let project = Project::new(&[
        ("long", &numbered(2500)),
        ("wide", &format!("{}\n", "é".repeat(400)).repeat(200)),
        ("bin", "a\0b"),
        ("src/Lib.rs", ""),
    ]);
    project.pipe("mkfifo", &["pipe"], "").exits(0);
    let results = project.call([
        read("long"),
        tool("read", json!({"path": "long", "offset": 2500})),
        read("wide"),
        read("bin"),
        read("pipe"),
        read("lib.rs"),
    ]);
    assert!(results[0].ends_with("2000\tline 2000\n[Lines 1-2000 of 2500. Read on with offset=2001.]"));
    assert_eq!(results[1], "2500\tline 2500");
    assert!(results[2].len() <= 50 << 10);
    assert_each_has(
        &results[2..],
        &["Read on with offset=", "binary file", "not a regular file", "Did you mean src/Lib.rs?"],
    );
}

#[test]
fn searches_obey_ignore_rules() {
    let files = [
        (".gitignore", "out/\n"),
        ("out/a.rs", "Needle"),
        ("src/deep/b.rs", "x\r\nNeedle\r\n"),
        ("c.go", "needle"),
        (".git/d.rs", "Needle"),
    ];
    let results = Project::new(&files).call([
        tool("glob", json!({"pattern": "*.rs"})),
        tool("glob", json!({"pattern": "src/*.rs"})),
        tool("grep", json!({"pattern": "Needle$"})),
        tool("grep", json!({"pattern": "NEEDLE", "ignore_case": true, "glob": "*.{go,py}"})),
        tool("grep", json!({"pattern": "("})),
    ]);
    assert_eq!(
        [&results[0], &results[2], &results[3]],
        ["src/deep/b.rs", "src/deep/b.rs:2:Needle", "c.go:1:needle"]
    );
    assert_has(&results[1], "No files match");
    assert_has(&results[4], "not a valid regular expression");
}

#[test]
fn searches_are_capped() {
    let project = Project::new(&[("min.js", &format!("{0}needle{0}", "語".repeat(900_000)))]);
    (0..250).for_each(|number| project.write(&format!("f{number}.txt"), "hay\n"));
    let results = project.call([
        tool("glob", json!({"pattern": "*.txt"})),
        tool("grep", json!({"pattern": "hay"})),
        tool("grep", json!({"pattern": "needle"})),
    ]);
    assert_eq!(results.iter().map(|result| result.lines().count()).collect::<Vec<_>>(), [201, 101, 1]);
    results[..2].iter().for_each(|result| assert_has(result, "Narrow the pattern"));
    assert!(results[2].contains("needle") && results[2].len() < 400);
}

#[test]
fn matches_from_many_files_come_in_the_order_of_their_paths() {
    let project = Project::new(&[]);
    let mut expected = Vec::new();
    for number in 0..600 {
        let path = format!("f{number:03}");
        if number % 7 == 0 {
            project.write(&path, "hay\nneedle\n");
            expected.push(format!("{path}:2:needle"));
        } else {
            project.write(&path, "hay\n");
        }
    }
    assert_eq!(project.call([tool("grep", json!({"pattern": "needle"}))]), [expected.join("\n")]);
}

#[test]
fn a_pattern_is_matched_against_each_line_without_its_ending() {
    let project = Project::new(&[("a", "one \r\n\r\ntwo\r\nfunc (s S) Run() {")]);
    let patterns = [r"\s$", "^$", r"two\n?", r"two\s+func", r"\{$", ") Run("];
    let results = project.call(patterns.map(|pattern| tool("grep", json!({"pattern": pattern}))));
    assert_eq!(results[..3], ["a:1:one ", "a:2:", "a:3:two"]);
    assert_has(&results[3], "No matches");
    assert_eq!(results[4], "a:4:func (s S) Run() {");
    assert_has(&results[5], "not a valid regular expression");
}

#[test]
fn grep_gives_context_files_totals_and_matches_across_lines() {
    let project =
        Project::new(&[("a.ts", "one\r\ntwo\r\nthree\r\n"), ("a.test.ts", "two\n"), ("b.js", "two\n")]);
    (0..30).for_each(|file| project.write(&format!("many/{file}.txt"), "hit\n".repeat(20)));
    let grep = |arguments| tool("grep", arguments);
    let results = project.call([
        grep(json!({"pattern": "two", "path": "a.ts", "context": 1})),
        grep(json!({"pattern": "one\\ntwo"})),
        grep(json!({"pattern": "two", "glob": "*.ts,*.js,!*.test.ts", "filesOnly": true})),
        grep(json!({"pattern": "hit"})),
    ]);
    assert_each_has(&results, &["three", "a.ts:1:one", "b.js", "600"]);
    assert!(results[2].contains("a.ts") && !results[2].contains("a.test.ts"), "{}", results[2]);
    assert_has(&results[3], "30 files");
}

#[test]
fn read_pages_through_a_huge_file_and_a_long_line() {
    let project =
        Project::new(&[("log", &numbered(1_700_000)), ("wide", &format!("{}END\nnext\n", "é".repeat(1500)))]);
    let results =
        project.call([tool("read", json!({"path": "log", "offset": 1_600_000, "limit": 1})), read("wide")]);
    assert_each_has(
        &results,
        &["1600000\tline 1600000\n[Lines 1600000-1600000 of 1700000", "offset=1, column=2001"],
    );
    let rest = project.call([tool("read", json!({"path": "wide", "offset": 1, "column": 2001}))]);
    assert!(rest[0].starts_with(&format!("1\t{}END\n", "é".repeat(500))), "{}", rest[0]);
}
