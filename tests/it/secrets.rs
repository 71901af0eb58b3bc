//! What never reaches a model, or a command.

use crate::support::*;

const SECRET: &str = "hunter2";

#[test]
fn secret_files_stay_out_of_every_tool_and_the_map() {
    let names = [".env", "app/.ENV.local", "vault/deep/notes.md", "innocent.pem"];
    let project = Project::new(&[
        (".env.example", "TOKEN=sample\n"),
        (".og/config.toml", "[permissions]\nsecrets = ['vault/']"),
    ]);
    names[..3].iter().for_each(|name| project.write(name, format!("TOKEN={SECRET}\n")));
    project.write(names[3], format!("-----BEGIN RSA PRIVATE KEY-----\nTOKEN {SECRET}\n"));
    std::os::unix::fs::symlink(".env", project.root.join("alias")).unwrap();
    let attempts = names
        .iter()
        .chain(&["alias"])
        .flat_map(|name| [read(name), edit(name, "TOKEN x", "y"), write(name, "")]);
    let others = [
        rename(".env", "plain.txt"),
        tool("grep", json!({"pattern": "TOKEN"})),
        tool("symbols", json!({"name": "TOKEN"})),
    ];
    project.model.then([calls(attempts.chain(others)), say("ok")]);
    project.og(&["-p", "What is TOKEN in @.env?", "--approve", "all"]).exits(0);
    assert_lacks(&project.model.last().to_string(), SECRET);
    let results = project.model.results();
    results[..16].iter().for_each(|result| assert_has(result, "holds secrets"));
    assert_eq!(results[16], ".env.example:1:TOKEN=sample");
}

#[test]
fn a_selection_or_a_diff_does_not_carry_one_either() {
    let project = Project::new(&[(".env", "A=1\n"), ("z.txt", "old\n")]).scripted([say("ok"), say("ok")]);
    let history = format!(
        "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm c; echo B={SECRET} >> .env; echo new > z.txt"
    );
    project.pipe("sh", &["-c", &history], "").exits(0);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open_with(".env", &format!("unsaved={SECRET}\n"));
    for (turn, text) in [(1, "Explain unsaved"), (2, "/review")] {
        editor.request(
            "og/prompt",
            json!({"text": text, "uri": editor.uri(".env"), "range": Editor::range((0, 0), (1, 0))}),
        );
        editor.until_turns(turn);
    }
    assert_has(&project.model.heard(), "-old\n+new");
    assert_lacks(&project.model.last().to_string(), SECRET);
}

#[test]
fn a_command_gets_no_provider_key() {
    let mut project = Project::new(&[]);
    for (name, value) in
        [("OG_API_KEY_ENV", "MY_KEY"), ("MY_KEY", SECRET), ("ANTHROPIC_API_KEY", SECRET), ("OTHER", "kept")]
    {
        project.set(name, value);
    }
    let environment = project.call([bash("env")]).remove(0);
    assert_has(&environment, "OTHER=kept");
    assert_lacks(&environment, SECRET);
}
