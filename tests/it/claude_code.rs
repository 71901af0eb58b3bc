//! A project that was set up for Claude Code: its rules, instructions, hooks and agents.

use crate::support::*;

fn with_settings(settings: Value, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write(".claude/settings.json", format!("{settings:#}"));
    project
}

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": 2}]}]}})
}

fn trusted(project: Project) -> Project {
    project.og(&["trust"]).exits(0);
    project
}

#[test]
fn deny_rules_hold_at_once_for_tools_and_commands() {
    let deny = [
        "Read(./private/**)",
        "Read(*.pem)",
        "Bash(git commit:*)",
        "Bash(make * deploy)",
        "Edit(/fixed/**)",
        "Skill(x)",
    ];
    let files = [("private/a", "hidden text\n"), ("deep/b.pem", "hidden text\n"), ("fixed/c", "old\n")];
    for approve in ["draft", "all"] {
        let project = with_settings(json!({"permissions": {"deny": deny}}), &files);
        project.commit_all();
        let made = [
            read("private/a"),
            tool("grep", json!({"pattern": "hidden"})),
            bash("cat private/a"),
            bash("cat priv*/* deep/*"),
            edit("fixed/c", "old", "new"),
            bash("echo new > fixed/c"),
            bash("git commit --allow-empty -m x"),
            bash("make a b deploy"),
        ];
        let (results, run) = project.call_with(&["--approve", approve], made);
        assert_lacks(&results.join("\n"), "hidden text");
        assert_each_has(&results[6..], &["deny rule", "deny rule"]);
        assert_eq!(project.read("fixed/c"), "old\n");
        assert_lacks(&run.stderr, "Pending");
        assert_has(&run.stderr, "settings.json:9: the deny rule `Skill(x)` is not applied");
    }
}

#[test]
fn a_deny_rule_of_the_repository_holds_in_a_package() {
    let deny = ["Read(./packages/*/config/prod.json)", "Read(./*/**/keys/*)", "Read(./other/*/open)"];
    let files = [
        ("packages/api/config/prod.json", "hidden text"),
        ("packages/api/keys/a", "hidden text"),
        ("packages/api/open", "open text"),
    ];
    let project = with_settings(json!({"permissions": {"deny": deny}}), &files);
    project.commit_all();
    let made = [read("config/prod.json"), read("keys/a"), bash("cat config/* keys/*"), read("open")];
    project.model.then([calls(made), say("Done.")]);
    project.sh("cd packages/api && og -p go --approve draft");
    let results = project.model.results().join("\n");
    assert_lacks(&results, "hidden text");
    assert_has(&results, "open text");
}

#[test]
fn ask_rules_ask_at_every_level() {
    let ask = ["Bash(touch:*)", "Read(./notes)", "Edit(./b)"];
    let project = with_settings(json!({"permissions": {"ask": ask}}), &[("notes", "private words\n")]);
    let (results, run) =
        project.call_with(&["--approve", "all"], [bash("touch a"), read("notes"), write("b", "b\n")]);
    assert_each_has(&results[..2], &["Declined", "Declined"]);
    assert_has(&run.stderr, "A change to b always waits for your review");
    assert!(!project.has("a") && !project.has("b"));
}

#[test]
fn what_grants_waits_for_trust_and_what_is_not_used_is_named_once() {
    let settings = json!({"permissions": {"allow": ["Bash(printenv:*)"]}, "env": {"STAGE": "blue"}, "statusLine": {}, "hooks": {"Notification": []}});
    let project = with_settings(settings, &[]);
    let (results, run) = project.call_with(&[], [bash("printenv STAGE")]);
    assert_has(&results[0], "Declined");
    for part in ["og trust", "does not use statusLine", "hooks for Notification are not run"] {
        assert_has(&run.stderr, part);
    }
    let project = trusted(project);
    let (results, run) = project.call_with(&[], [bash("printenv STAGE")]);
    assert_eq!(results, ["blue"]);
    assert_lacks(&run.stderr, "statusLine");
    assert_has(&project.og(&["doctor"]).stdout, "statusLine");

    project.write(".claude/settings.json", "{\n\"permissions\": [\n}");
    assert_has(&project.call_with(&[], [read("a")]).1.stderr, "settings.json:3 is not valid JSON");
}

#[test]
fn instructions_and_rules_reach_the_model() {
    let scoped = "---\npaths:\n  - \"src/**/*.{ts,tsx}\"\n---\nScoped rule.";
    let files = [
        ("CLAUDE.local.md", "Local words."),
        (".claude/rules/a/b.md", "General rule."),
        (".claude/rules/c.md", scoped),
        ("src/a.tsx", ""),
    ];
    let project = Project::new(&files);
    project.write_home(".claude/CLAUDE.md", "Home words.");
    project.call([read("src/a.tsx")]);
    for part in ["Local words.", "General rule.", "Home words."] {
        assert_has(&project.model.system(), part);
    }
    assert_lacks(&project.model.system(), "Scoped rule.");
    assert_has(&project.model.heard(), "Scoped rule.");
}

const GUARD: &str = "if grep -q '\"tool_name\":\"Bash\".*forbidden'; then echo No way >&2; exit 2; fi\n";

#[test]
fn a_guard_needs_trust_and_the_model_cannot_disarm_it() {
    let settings = hook("PreToolUse", "Bash", "sh \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh");
    let project = with_settings(settings, &[(".claude/hooks/guard.sh", GUARD)]);
    assert_eq!(project.call_with(&["--approve", "draft"], [bash("echo forbidden")]).0, ["forbidden"]);
    let project = trusted(project);
    for approve in ["draft", "all"] {
        let made = [
            read(".claude/hooks/guard.sh"),
            write(".claude/hooks/guard.sh", "true\n"),
            bash("echo > .claude/hooks/guard.sh"),
            bash("echo forbidden"),
        ];
        let (results, _) = project.call_with(&["--approve", approve], made);
        assert_has(&results[3], "No way");
    }
    project.write(".claude/hooks/guard.sh", "true\n");
    assert_has(
        &project.call_with(&["--approve", "all"], [bash("echo ran")]).0[0],
        "has changed since you trusted it",
    );
}

#[test]
fn a_guard_that_fails_or_asks_lets_nothing_pass_unasked_and_one_that_allows_grants_nothing() {
    let reply =
        |decision| format!(r#"echo '{{"hookSpecificOutput": {{"permissionDecision": "{decision}"}}}}'"#);
    for (command, approve) in [
        ("exit 1", "all"),
        ("sleep 99", "all"),
        ("./absent", "all"),
        (&reply("ask"), "all"),
        (&reply("allow"), "none"),
    ] {
        let project = trusted(with_settings(hook("PreToolUse", "", command), &[]));
        let (results, _) = project.call_with(&["--approve", approve], [bash("touch a")]);
        assert!(results[0].contains("Declined") && !project.has("a"), "{command}: {results:?}");
    }
}

#[test]
fn a_formatter_runs_in_the_draft_and_its_changes_join_the_proposal() {
    let format = r#"file=$(sed 's/.*"file_path":"\([^"]*\)".*/\1/'); tr a-z A-Z < "$file" > "$TMPDIR/f"; cat "$TMPDIR/f" > "$file""#;
    let project = trusted(with_settings(
        hook("PostToolUse", "Edit|Write", &format.replace("$TMPDIR", "${TMPDIR:-/tmp}")),
        &[],
    ));
    let (results, run) =
        project.call_with(&["--approve", "draft", "--diff"], [write("a", "loud\n"), bash("cat a")]);
    assert!(results[1] == "LOUD" && run.stdout.contains("+LOUD") && !project.has("a"), "{results:?} {run:?}");
    project.call_with(&["--approve", "edits"], [write("a", "loud\n")]);
    assert_eq!(project.read("a"), "LOUD\n");
}

#[test]
fn a_stop_hook_reads_the_transcript_and_cannot_loop() {
    let project = Project::new(&[]).scripted(vec![say("Finished."); 4]);
    let command = r#"grep -o Finished $(sed "s/.*transcript_path...\([^\"]*\).*/\1/") | head -1 >&2; exit 2"#;
    project.configure(&format!("[[hooks.Stop]]\ncommand = '{command}'"));
    let run = project.og(&["-p", "go", "--approve", "draft"]).exits(0);
    assert_has(&run.stderr, "still objects after 3 tries, so the turn ends: Finished");
    assert_eq!(project.model.count(), 4);
}

#[test]
fn prompt_and_start_hooks_add_context_and_a_refused_prompt_is_never_sent() {
    let project = Project::new(&[]).scripted([say("ok")]);
    project.configure("[hooks]\nSessionStart = 'echo On main'\nUserPromptSubmit = 'if grep -q hunter2; then echo A password >&2; exit 2; fi; echo Be brief'");
    assert_has(&project.og(&["-p", "use hunter2"]).exits(1).stderr, "A password");
    project.og(&["-c", "-p", "go"]).exits(0);
    assert_lacks(&project.model.last().to_string(), "hunter2");
    assert!(project.model.heard().contains("On main") && project.model.heard().contains("Be brief"));
}

#[test]
fn a_prompt_that_its_guard_has_not_passed_stays_out_of_the_history_and_its_summary() {
    let project =
        Project::new(&[]).scripted([say(&numbered(3000)), say("two"), say("A summary."), say("ok")]);
    project.configure("[hooks]\nUserPromptSubmit = 'if grep -q hunter; then exit 2; fi'");
    project.og(&["-p", "use hunter2"]).exits(1);
    assert_has(&project.og(&["-c", "-p", "/try 2 use hunter3"]).exits(1).stderr, "Send it again");
    for prompt in ["first", "second", "/compact", "third"] {
        project.og(&["-c", "-p", prompt]).exits(0);
    }
    assert_has(&project.model.heard(), "A summary.");
    assert_lacks(&project.model.last().to_string(), "hunter");
}

#[test]
fn a_hook_that_follows_edits_needs_a_draft_and_asks_if_that_has_no_sandbox() {
    for (setting, flag, why) in
        [("draft = false", "--plan", "needs a draft"), ("enabled = false", "--approve=draft", "no sandbox")]
    {
        let project = Project::new(&[]);
        let touch = format!("touch {}/ran", project.root.display());
        project.configure(&format!("sandbox.{setting}\nhooks.Stop = '{touch}'"));
        let (_, run) = project.call_with(&[flag], [write("a", "a\n")]);
        assert_has(&run.stderr, why);
        assert!(!project.has("ran"));
    }
}

#[test]
fn the_home_folders_hooks_wait_for_one_yes() {
    let project = Project::new(&[]).scripted([say("ok"), say("ok"), say("ok")]);
    project.write_home(".claude/settings.json", hook("UserPromptSubmit", "", "echo From home").to_string());
    project.og(&["-p", "go"]).exits(0);
    assert_lacks(&project.model.heard(), "From home");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.request("og/prompt", json!({"text": "go"}));
    editor.approval("command");
    editor.request("og/cancel", json!({}));
    editor.until_turns(1);
    editor.request("og/prompt", json!({"text": "go"}));
    editor.decide("command", "accept", json!({}));
    editor.until_turns(2);
    assert_has(&project.model.heard(), "From home");
    project.og(&["-p", "go", "--standalone"]).exits(0);
    assert_has(&project.model.heard(), "From home");
}

#[test]
fn an_agent_has_its_prompt_tools_and_model_and_its_edits_come_back() {
    let agent =
        "---\nname: fixer\ndescription: Fixes things\ntools: Read, Write\nmodel: other\n---\nBe tidy.";
    let project = Project::new(&[(".claude/agents/fixer.md", agent)]).scripted([
        calls([tool("task", json!({"prompt": "make a", "agent": "fixer"}))]),
        calls([write("a", "made\n")]),
        say("I made it."),
        say("Done."),
    ]);
    let run = project.og(&["-p", "use the fixer agent", "--diff", "--approve", "draft"]).exits(0);
    assert_has(&project.model.system(), "fixer: Fixes things");
    let own = project.model.body(1);
    assert!(
        own["model"] == "other"
            && own.to_string().contains("Be tidy.")
            && !own["tools"].to_string().contains("\"bash\"")
    );
    assert!(run.stdout.contains("+made") && !project.has("a"));
}

#[test]
fn an_answer_is_printed_only_if_it_fits_the_schema() {
    let schema = r#"{"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}"#;
    let project = Project::new(&[("schema.json", schema), ("bad.json", r#"{"type": "nonsense"}"#)]);
    project.og(&["-p", "go", "--output-schema", "bad.json"]).exits(3);
    assert_eq!(project.model.count(), 0);
    project.model.then([say(r#"{"count": "two"}"#), say("```json\n{\"count\": 2}\n```")]);
    assert_eq!(
        project.og(&["-p", "go", "--output-schema", "schema.json"]).exits(0).stdout,
        "{\"count\":2}\n"
    );
    project.model.then(vec![say("No."); 3]);
    assert_eq!(project.og(&["-p", "go", "--output-schema", "schema.json"]).exits(1).stdout, "");
}

#[test]
fn a_flag_allows_a_command_for_one_run() {
    for rule in ["touch *", "Bash(touch:*)"] {
        let project = Project::new(&[]);
        project.call_with(&["--allow", rule], [bash("touch a")]);
        project.call_with(&[], [bash("touch b")]);
        assert!(project.has("a") && !project.has("b"));
    }
}
