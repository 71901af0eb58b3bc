//! Files, names and habits as users and models really have them.

use crate::support::*;

#[test]
fn a_patch_in_a_longer_script_is_sent_to_the_tool() {
    let project = Project::new(&[("api/a", "old\n")]);
    let results = project.call([bash(
        "cd api && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a\n-old\n+new\n*** End Patch\nEOF",
    )]);
    assert_has(&results[0], "Send the patch with the apply_patch tool");
}

#[test]
fn a_name_is_found_as_it_looks_and_as_a_terminal_writes_it() {
    let project = Project::new(&[("Shot 9.41\u{202f}AM.txt", "inside\n")]);
    project.write_home("Desktop/login page\u{202f}(1).txt", "outside\n");
    project.model.then([calls([read("Shot 9.41 AM.txt"), read("~/Desktop/login page (1).txt")]), say("ok")]);
    project.og(&["-p", "~/Desktop/login\\ page\u{202f}\\(1\\).txt what is wrong here?"]).exits(0);
    assert_eq!(project.model.results(), ["1\tinside", "1\toutside"]);
}

#[test]
fn a_notebook_is_read_as_its_cells_and_stays_valid() {
    let cell = |number: usize| {
        let plot = json!({"output_type": "display_data", "data": {"image/png": "A".repeat(9000), "text/plain": ["<Figure>"]}});
        json!({"cell_type": "code", "source": [format!("rate = {number}\n"), "plot(rate)"], "outputs": [plot], "metadata": {}})
    };
    let notebook = format!("{:#}\n", json!({"cells": (1..=30).map(cell).collect::<Vec<_>>(), "nbformat": 4}));
    let project = Project::new(&[("n.ipynb", &notebook)]);
    let results = project.call([
        read("n.ipynb"),
        edit("n.ipynb", "rate = 30", "rate = 4\nprint(\"rate\", rate)"),
        edit("n.ipynb", "\"nbformat\"", "nbformat"),
        edit("n.ipynb", "plot(rate)", "x"),
    ]);
    assert!(results[0].len() < 3000, "{}", results[0]);
    assert_each_has(
        &results,
        &[
            "[cell 30: code]\nrate = 30\nplot(rate)\n[output: (image/png) <Figure>]",
            "edited a cell",
            "break the JSON",
            "occurs in 30 cells",
        ],
    );
    assert_eq!(
        project.read("n.ipynb"),
        notebook.replace("\"rate = 30\\n\",", "\"rate = 4\\n\",\n        \"print(\\\"rate\\\", rate)\\n\",")
    );
}

#[test]
fn a_trailing_space_does_not_hide_part_of_a_line() {
    let project = Project::new(&[("a.py", "def f(rows):\n    rate = 1 \n    return sum(rows) * rate\n")]);
    project.call([edit("a.py", "rate = 1\n    return sum(rows)", "rate = 2\n    return max(rows)")]);
    assert_eq!(project.read("a.py"), "def f(rows):\n    rate = 2\n    return max(rows) * rate\n");
}

#[test]
fn commands_and_skills_may_be_grouped_in_folders() {
    let mut project = Project::new(&[
        (".og/commands/db/migrate.md", "Migrate $ARGUMENTS."),
        (".agents/skills/ops/deploy/SKILL.md", "Ships it."),
        ("app/a", ""),
    ]);
    project.commit_all();
    project.root = project.root.join("app");
    project.write_home(".claude/skills/count/SKILL.md", "Counts.");
    project.write_home(".claude/skills/count/scripts/count.sh", "echo 3");
    project.model.then([calls([bash("sh ~/.claude/skills/count/scripts/count.sh")]), say("ok")]);
    let run = project.og(&["-p", "/db:migrate now", "--approve", "draft"]).exits(0);
    assert_lacks(&run.stderr, "skipped");
    assert_has(&project.model.heard(), "Migrate now.");
    assert_has(&project.model.system(), "deploy: Ships it.");
    assert_eq!(project.model.results(), ["3"]);
}

#[test]
fn a_skill_that_was_opened_is_named_after_compaction() {
    let project = Project::new(&[("big", &numbered(1500))]);
    project.write_home(".agents/skills/migrations/SKILL.md", "Never drop a column.");
    project.call([read("~/.agents/skills/migrations/SKILL.md"), read("big")]);
    project.model.then([say("More."), say("A summary."), say("ok")]);
    for prompt in ["more", "/compact", "go on"] {
        project.og(&["-c", "-p", prompt]).exits(0);
    }
    assert_has(
        &project.model.heard(),
        "Open it again before you go on: ~/.agents/skills/migrations/SKILL.md",
    );
}

#[test]
fn a_header_need_not_be_ascii() {
    let project = Project::new(&[]).scripted([say("ok")]);
    project.configure("[headers]\nx-team = 'Équipe bleue'");
    project.og(&["-p", "go"]).exits(0);
}

#[test]
fn an_endless_reply_is_stopped() {
    let project = Project::new(&[]).scripted([raw(
        200,
        &format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "x".repeat(1 << 20)}}]}))
            .repeat(40),
    )]);
    assert_has(&project.og(&["-p", "go", "--diff"]).exits(1).stderr, "24 MiB limit");
}
