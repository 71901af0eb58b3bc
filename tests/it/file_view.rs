//! The one list of the project's files, which agrees with git's.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::*;

const FOLDERS: [&str; 7] = ["lib", "src", "build", "a b", "[slug]", "node_modules", "é"];
const FILES: [&str; 14] = [
    "a.rs", "b.log", "B.LOG", "lib", ".hidden", "#x", "!x", "{a,b}", "a", "x1", "sp ace ", "ü.rs", "*",
    ".ignore",
];
const RULES: [&str; 32] = [
    "*",
    "*.log",
    "!*.log",
    "!b.log",
    "lib",
    "lib/",
    "/lib",
    "!lib/",
    "build/*",
    "!build/a.rs",
    "**/src",
    "src/**",
    "src/**/a.rs",
    "!*/",
    "*.rs",
    "!a.rs",
    "{a,b}",
    "*.{rs,log}",
    r"\#x",
    "#x",
    r"\!x",
    "a b",
    r"\[slug\]",
    "[slug]",
    "x[[:digit:]]",
    "[!a]",
    "?.rs",
    r"sp ace\ ",
    "a.rs   ",
    "[a",
    r"\*",
    "é/",
];

fn glob(pattern: &str) -> Call {
    tool("glob", json!({"pattern": pattern}))
}

fn grep(pattern: &str) -> Call {
    tool("grep", json!({"pattern": pattern}))
}

fn random_rules(random: &mut Rng) -> String {
    let ending = random.choice(["\n", "\n", "\r\n"]).unwrap();
    (0..random.usize(1..4)).map(|_| random.choice(RULES).unwrap().to_owned() + ending).collect()
}

fn check(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let mut project = Project::new(&[("../.gitignore", "*\n"), ("top/keep", "")]);
    project.sh("git init -q");
    let mut paths = Vec::new();
    for _ in 0..60 {
        let mut path = project.root.join("top");
        path.extend((0..random.usize(..4)).map(|_| random.choice(FOLDERS).unwrap()));
        if std::fs::create_dir_all(&path).is_err() {
            continue;
        }
        let file = path.join(random.choice(FILES).unwrap());
        let made = match random.usize(..10) {
            0 | 1 => std::fs::write(path.join(".gitignore"), random_rules(random)),
            // Neither leads anywhere that a later file could be put.
            2 => std::os::unix::fs::symlink(random.choice(["/dev/null", "no/where"]).unwrap(), &file),
            _ => std::fs::write(&file, "a\n"),
        };
        paths.extend(made.ok().filter(|()| file.is_file()).map(|()| file));
    }
    for file in [".gitignore", ".git/info/exclude", "../home/.config/git/ignore"] {
        if random.usize(..3) == 0 {
            project.write(file, random_rules(random));
        }
    }
    let forced = random.choose_multiple(paths.iter().map(|path| path.to_str().unwrap()), 5);
    project
        .pipe("git", &[&["--literal-pathspecs", "add", "-f", "top/keep"], &forced[..]].concat(), "")
        .exits(0);
    if random.bool() {
        project.root.push("top");
    }
    let expected = project.sh("git ls-files -z --cached --others --exclude-standard");
    let listed = project.call([glob("**")]).remove(0);
    let expected: BTreeSet<_> = expected.split_terminator('\0').collect();
    let listed: BTreeSet<_> = listed.lines().collect();
    let odd: Vec<_> = listed.symmetric_difference(&expected).collect();
    assert!(
        odd.is_empty(),
        "seed {seed}: {odd:?}\n{}",
        project.sh("grep -r '' --include .gitignore .; git status -s --ignored")
    );
}

#[test]
fn random_trees_are_listed_as_git_lists_them() {
    let seeds = std::env::var("OG_TEST_SEEDS").map_or(60, |count| count.parse().unwrap());
    (0..seeds).for_each(check);
}

#[test]
fn every_use_sees_a_tracked_file_in_an_ignored_folder() {
    let project = Project::new(&[
        ("../.gitignore", "*\n"),
        (".gitignore", "lib/\n"),
        ("web/lib/money.ts", "export function formatMoney() {}\n"),
        ("web/lib/built.js", "function formatMoney() {}\n"),
    ]);
    project.sh("git init -q; git add -f web/lib/money.ts");
    assert_has(&project.og(&["map"]).stdout, "formatMoney");
    let results = project.call([glob("*.?s"), grep("formatMoney"), bash("echo more >> web/lib/money.ts")]);
    assert_eq!(results[..2], ["web/lib/money.ts", "web/lib/money.ts:1:export function formatMoney() {}"]);
    project.og(&["undo"]).exits(0);
    assert_lacks(&project.read("web/lib/money.ts"), "more");
}

#[test]
fn a_nested_repository_and_an_ignored_project_have_their_own_rules() {
    let mut project = Project::new(&[
        (".gitignore", "*.txt\nscratch/\n"),
        ("inner/.gitignore", "out\n"),
        ("inner/a.txt", ""),
        ("inner/out", ""),
        ("scratch/try/b.txt", ""),
    ]);
    project.sh("git init -q; git init -q inner");
    assert_eq!(project.call([glob("*")]), [".gitignore\ninner/.gitignore\ninner/a.txt"]);
    project.root.push("scratch/try");
    assert_eq!(project.call([glob("*")]), ["b.txt"]);
    #[cfg(target_os = "linux")]
    assert_has(
        &project.call_with(&["--approve", "draft", "--diff"], [bash("echo x > b.txt")]).1.stdout,
        "+x",
    );
}

#[test]
fn globs_match_names_as_they_look() {
    let files = [
        "app/[slug]/page.tsx",
        "app/s/page.tsx",
        "app/{id}/a.ts",
        "app/[...all]/a.test.ts",
        "cafe\u{301}.md",
    ];
    let project = Project::new(&files.map(|path| (path, "")));
    project.sh("ln -s app/s/page.tsx link.tsx");
    let patterns = [
        "app/[slug]/*.tsx",
        "app/{id}/*",
        "**/[...all]/*.{ts,js}",
        "caf\u{e9}.*",
        "link*",
        "*.ts,!*.test.ts",
    ];
    assert_eq!(
        project.call(patterns.map(glob)),
        [&files[..2].join("\n"), files[2], files[3], files[4], "link.tsx", files[2]]
    );
}

#[test]
fn grep_searches_bytes_and_names_what_it_skips() {
    let project = Project::new(&[
        (".env", "A=1\n"),
        (".gitignore", "out\n"),
        ("out/only", "needle\n"),
        ("../far", "needle"),
    ]);
    project.write("latin-1.c", b"caf\xe9 needle\n");
    project.write(
        "utf-16.txt",
        [b"\xff\xfe".to_vec(), "a needle\n".encode_utf16().flat_map(u16::to_le_bytes).collect()].concat(),
    );
    project.write("long.log", "hay hay hay\n".repeat(1_500_000) + "needle\n");
    project.write("program", b"\0needle\0");
    project.sh("ln -s out/only link; ln -s latin-1.c twin; ln -s ../far far");
    let results = project.call([
        grep("needle"),
        grep("absent"),
        tool("grep", json!({"pattern": "needle", "path": "out"})),
    ]);
    let skipped = "[Not searched: .env (it holds secrets), far (a link out of the project).]";
    let rows = [
        "latin-1.c:1:caf\u{fffd} needle",
        "link:1:needle",
        "long.log:1500001:needle",
        "program: this binary file matches",
        "utf-16.txt:1:a needle",
        skipped,
    ];
    assert_eq!(results[0], rows.join("\n"));
    assert!(results[1].starts_with("No matches") && results[1].ends_with(skipped));
    assert_eq!(results[2], "out/only:1:needle");
}

#[test]
fn a_write_makes_no_twin_no_home_folder_and_wipes_nothing_unseen() {
    let project =
        Project::new(&[("cafe\u{301}/re\u{301}sume\u{301}.md", "old\n"), ("unread", &numbered(30))]);
    let typed = "caf\u{e9}/r\u{e9}sum\u{e9}.md";
    let results = project.call([
        read(typed),
        write(typed, "new\n"),
        write("~/.config/x", ""),
        write("$HOME/x", ""),
        write("unread", "short\n"),
    ]);
    assert_each_has(
        &results,
        &[
            "1\told",
            "rewrote",
            "outside the project",
            "outside the project",
            "30 lines that you have not read",
        ],
    );
    assert_eq!(project.sh("find . -type f | wc -l").trim(), "2");
    assert_eq!(project.read("unread"), numbered(30));
}

#[test]
fn a_mention_is_attached_or_the_user_hears_why_not() {
    let project = Project::new(&[
        ("my notes.md", "spaced\n"),
        ("long", &numbered(3000)),
        ("cafe\u{301}.md", "accented\n"),
        (".env.d.ts", "declared\n"),
        (".env", "A=1\n"),
        ("../outside.log", "far\n"),
    ])
    .scripted([say("ok")]);
    let outside = project.root.with_file_name("outside.log");
    let prompt = format!(
        "See @my notes.md and (@long:2500), @caf\u{e9}.md, @.env.d.ts, @.env, @src/tpyo.rs and @{}. Ask @alice or a@b.c",
        outside.display()
    );
    let said = project.og(&["-p", &prompt]).exits(0).stderr;
    for part in ["1\tspaced", "2500\tline 2500", "1\taccented", "1\tdeclared", "1\tfar"] {
        assert_has(&project.model.heard(), part);
    }
    for part in ["@src/tpyo.rs is not attached", "@.env is not attached"] {
        assert_has(&said, part);
    }
    assert_eq!(said.matches("not attached").count(), 2);
}

#[test]
fn a_mention_is_found_however_people_write_it() {
    let project =
        Project::new(&[("my n.md", "FOUND\n"), ("src/a.rs", "FOUND\n"), ("src/FOUND", ""), ("b", "")]);
    for prompt in [
        r"@my\ n.md",
        "@'my n.md'",
        "“@src/a.rs”",
        "看@src/a.rs的代码",
        "@src/a.rs,@b",
        "@src/a.rs，好",
        "@src/",
        "@src/a.rs:99",
    ] {
        project.model.then([say("ok")]);
        assert_lacks(&project.og(&["-p", prompt]).exits(0).stderr, "not attached");
        assert_has(project.model.heard().split_once("The user mentioned").unwrap().1, "FOUND");
    }
}
