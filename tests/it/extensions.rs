//! Instructions, skills, Markdown commands, and sets of tools.

use std::os::unix::fs::symlink;

use crate::support::*;

fn system_prompt(project: &Project, folder: &str, arguments: &[&str]) -> (String, String) {
    project.model.then([say("ok")]);
    let run = Run::of(
        project
            .command("og")
            .current_dir(project.root.join(folder))
            .args(["-p", "go"])
            .args(arguments)
            .spawn()
            .unwrap(),
    )
    .exits(0);
    (project.model.messages("system").remove(0), run.stderr)
}

#[test]
fn instructions_come_from_the_user_down_to_the_working_directory() {
    let files = [
        (".git/HEAD", ""),
        ("agents.md", "\u{feff}ROOT\r\n"),
        ("CLAUDE.md", "UNUSED"),
        ("pkg/CLAUDE.md", "PKG"),
        ("pkg/sub/AGENTS.md", "NESTED"),
        ("pkg/sub/a", ""),
    ];
    let project = Project::new(&files);
    project.write_home(".config/og/AGENTS.md", "USER");
    let (system, _) = system_prompt(&project, "pkg", &[]);
    assert_eq!(
        system
            .lines()
            .filter(|line| !line.is_empty() && line.chars().all(|c| c.is_ascii_uppercase()))
            .collect::<Vec<_>>(),
        ["USER", "ROOT", "PKG"]
    );

    let results = project.call([read("pkg/sub/a"), read("pkg/sub/a")]);
    assert_eq!(results.concat().matches("NESTED").count(), 1);
}

#[test]
fn a_long_file_is_cut_at_a_line_and_the_nearest_survives() {
    let project = Project::new(&[
        (".git/HEAD", ""),
        ("AGENTS.md", &(numbered(5000) + "FAR")),
        ("pkg/AGENTS.md", "NEAR"),
    ]);
    let (system, stderr) = system_prompt(&project, "pkg", &[]);
    let kept = system.split_once("\n[The rest of this file was cut").unwrap().0;
    assert!(numbered(5000).contains(&format!("{}\n", &kept[kept.find("line 1\n").unwrap()..])));
    assert!(system.contains("NEAR") && !system.contains("FAR"));
    assert_has(&stderr, "AGENTS.md is cut after");
}

#[test]
fn only_real_project_files_are_imported_and_each_once() {
    let rules =
        "@returns and @acme/ui and `@quoted.md` and @../home/private.md and @docs/style.md. @CLAUDE.md";
    let project = Project::new(&[
        ("CLAUDE.md", rules),
        ("docs/style.md", "STYLE @../CLAUDE.md"),
        ("quoted.md", "QUOTED"),
    ]);
    project.write_home("private.md", "PRIVATE");
    let (system, stderr) = system_prompt(&project, "", &[]);
    assert_eq!(
        ["@returns", "STYLE", "QUOTED", "PRIVATE"].map(|word| system.matches(word).count()),
        [1, 1, 0, 0]
    );
    let warnings: Vec<_> = stderr.lines().filter(|line| line.starts_with("Warning")).collect();
    assert_each_has(&warnings, &["private.md is not imported: it is outside the project"]);

    symlink(project.home.join("private.md"), project.root.join("AGENTS.md")).unwrap();
    let (system, stderr) = system_prompt(&project, "", &[]);
    assert_lacks(&system, "PRIVATE");
    assert_has(&stderr, "leaves the project");
}

#[test]
fn skills_are_found_as_people_write_and_link_them() {
    let project = Project::new(&[
        (
            ".agents/skills/release/SKILL.md",
            "\u{feff}---\r\nName : release\r\ndescription: Release steps: tag, then push\r\ntags:\r\n  - ship it\r\n---\r\nBODY",
        ),
        (
            ".claude/skills/unnamed/skill.md",
            "---\ndescription: >-\n  Folded\n  text\nmetadata:\n  tags: [fold]\n---\nBODY",
        ),
        ("skills.md/plain/SKILL.md", "# Just a heading\nBODY"),
    ]);
    project.write_home(".agents/skills/shadowed/SKILL.md", "---\nname: Release\ndescription: LOSER\n---\n");
    project.write_home("store/folder/SKILL.md", "---\ndescription: linked folder\n---\n");
    project.write_home("store/file.md", "---\ndescription: linked file\n---\n");
    project.write_home(".agents/skills/file/other", "");
    for (target, link) in [
        ("store/folder", "folder"),
        ("store/folder", "twin"),
        ("store/file.md", "file/SKILL.md"),
        ("gone", "dangling"),
        (".agents/skills/loop", "loop"),
    ] {
        symlink(project.home.join(target), project.home.join(".agents/skills").join(link)).unwrap();
    }
    symlink(project.home.join("store/folder"), project.root.join(".agents/skills/escape")).unwrap();
    let (system, stderr) = system_prompt(&project, "", &[]);
    let listed = [
        "release: Release steps: tag, then push",
        "unnamed: Folded text",
        "plain: Just a heading",
        "linked folder",
        "linked file",
        "LOSER",
        "BODY",
    ];
    assert_eq!(listed.map(|part| system.matches(part).count()), [1, 1, 1, 1, 1, 0, 0]);
    ["dangling is skipped", "loop is skipped", "escape is skipped: it is a link that leaves"]
        .iter()
        .for_each(|part| assert_has(&stderr, part));
    assert_has(&project.og(&["-p", "/skills"]).exits(0).stderr, "unnamed: Folded text");

    for (prompt, hinted) in
        [("Ship it, please", "release"), ("FOLD this", "unnamed"), ("released unfolded", "")]
    {
        project.model.then([say("ok")]);
        project.og(&["-p", prompt]).exits(0);
        assert_eq!(
            project
                .model
                .heard()
                .split("names the skill \"")
                .nth(1)
                .map_or("", |rest| rest.split('"').next().unwrap()),
            hinted
        );
    }
}

#[test]
fn a_skills_folder_can_be_read_and_nothing_more() {
    let project = Project::new(&[]);
    project.write_home(".claude/skills/s/SKILL.md", "BODY");
    project.write_home("private", "PRIVATE");
    let path = |name: &str| format!("{}/.claude/skills/s/{name}", project.home.display());
    symlink(project.home.join("private"), path("link")).unwrap();
    let results = project.call([
        read(&path("SKILL.md")),
        write(&path("SKILL.md"), "x"),
        read(&path("../../../private")),
        read(&path("link")),
    ]);
    assert_eq!(results[0], "1\tBODY");
    results[1..].iter().for_each(|result| assert_has(result, "outside the project directory"));
}

#[test]
fn a_markdown_file_is_a_command_with_arguments() {
    let project = Project::new(&[(
        ".og/commands/Greet.MD",
        "\u{feff}---\r\ndescription: Says hello\r\n---  \r\nGreet $2 from $1, given $ARGUMENTS\r\n",
    )])
    .scripted([say("ok")]);
    project.write_home(".config/og/commands/greet.md", "LOSER");
    project.og(&["-p", "/GREET $2 \"the team\""]).exits(0);
    assert_has(&project.model.heard(), "]\nGreet the team from $2, given $2 \"the team\"\n");
}

#[test]
fn init_and_context_propose_their_files_for_review() {
    let project = Project::new(&[]);
    for (command, file) in [("/init", "AGENTS.md"), ("/context", "CONTEXT.md")] {
        project.model.then([calls([write(file, "Run make.\n")]), say("ok")]);
        project.og(&["-p", command, "--approve", "edits"]).exits(0);
        assert_has(&project.model.messages("user")[0], &format!("`{file}` at the project's root"));
    }
    assert_has(&project.model.messages("system")[0], "Run make.");
}

#[test]
fn review_sees_the_diff_and_its_findings_become_diagnostics() {
    let project = Project::new(&[("a.txt", "one\n")]).scripted([
        say("1. **a.txt:2**: this is wrong\nAt 10:30 I saw absent.txt:1: nothing"),
        say("ok"),
        say("ok"),
    ]);
    let history = "git init -q; commit() { git add .; git -c user.name=t -c user.email=t@example.com commit -qm c; }; commit; echo two >> a.txt; commit; echo three >> a.txt; echo '* filter=f' > .git/info/attributes; git config filter.f.clean 'touch written; cat'";
    project.pipe("sh", &["-c", history], "").exits(0);
    let mut editor = Editor::start(&project, Kind::Plain);
    editor.open("a.txt");
    editor.act("a.txt", 0, "og: /review");
    editor.until_marks("a.txt", &[1]);
    assert_eq!(
        (editor.diagnostics.len(), &editor.diagnostics[&editor.uri("a.txt")][0]["message"]),
        (1, &json!("this is wrong"))
    );
    assert_has(&project.model.heard(), " two\n+three");

    project.og(&["-p", "/review HEAD~1..HEAD"]).exits(0);
    assert_has(&project.model.heard(), " one\n+two\n`");
    assert_has(&project.og(&["-p", "/review --output=written"]).exits(1).stderr, "git could not give");
    assert!(!project.has("written"));
    assert_has(&project.og(&["-c", "-p", "/reveiw"]).exits(0).stderr, "There is no command /reveiw");
    assert_has(&project.model.heard(), "failed, so ignore it");
}

#[test]
fn the_prompt_never_mentions_a_tool_that_is_not_offered() {
    let project = Project::new(&[]);
    project.write_home(".agents/skills/s/SKILL.md", "A skill");
    for tools in ["bash", "read,glob,grep"] {
        let (system, _) = system_prompt(&project, "", &["--tools", tools]);
        let offered = project.model.last()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["function"]["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>();
        assert_eq!(offered.join(","), tools);
        let words: Vec<_> = system.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect();
        let absent = ["read", "glob", "grep", "symbols", "edit", "write", "move", "bash"]
            .into_iter()
            .filter(|tool| !tools.contains(tool));
        absent.for_each(|tool| assert!(!words.contains(&tool.into()), "{tool} in {system}"));
        assert_eq!(
            (system.contains("The shell is your only tool"), system.contains("s: A skill")),
            (tools == "bash", true)
        );
    }
}
