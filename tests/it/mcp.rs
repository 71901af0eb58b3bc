//! MCP servers built on the official TypeScript SDK, over both transports.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::*;

fn mcp(name: &str, arguments: Value) -> Call {
    tool(&format!("mcp__s__{name}"), arguments)
}

fn bare(name: &str) -> Call {
    mcp(name, json!({}))
}

fn log(project: &Project) -> String {
    std::fs::read_to_string(project.home.join("log")).unwrap_or_default()
}

fn over_stdio(project: &Project, script: &str, more: &str) {
    project.configure(&format!("{more}\n[mcp.s]\ncommand = 'node'\nargs = [{script:?}]\nenv = {{ LOG = '${{HOME}}/log', GIVEN = '${{UNSET:-default}}' }}"));
}

fn over_http(project: &Project, script: &str, more: &str) -> Child {
    let mut node = project.command("node");
    let mut server = node
        .args([script, "http"])
        .env("LOG", project.home.join("log"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    project.configure(&format!("{more}\n[mcp.s]\nurl = '{url}'\nheaders.Authorization = 'Bearer token'"));
    server
}

fn over_each(more: &str, check: impl Fn(&Project)) {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let (first, second) = (Project::new(&[]), Project::new(&[]));
    over_stdio(&first, &script, more);
    check(&first);
    let server = over_http(&second, &script, more);
    check(&second);
    Run::of(server);
}

fn offered(project: &Project) -> Vec<Value> {
    let tools = project.model.last()["tools"].as_array().unwrap().clone();
    tools
        .iter()
        .map(|tool| tool["function"].clone())
        .filter(|tool| tool["name"].as_str().unwrap().starts_with("mcp__"))
        .collect()
}

#[test]
fn results_errors_and_large_answers_reach_the_model() {
    over_each("", |project| {
        let cases = [
            (mcp("echo", json!({"a": [1]})), r#"{"a":[1]}"#),
            (bare("fail"), "Error: no such row"),
            (bare("raise"), "Error: broken inside"),
            (bare("mixed"), "[Left out: an image, since it is not a PNG, JPEG, GIF or WebP image.]\ninner"),
            (mcp("large", json!({"bytes": 1_000_000})), "x\n[Cut here: "),
            (mcp("large", json!({"bytes": 17 << 20})), "Error: "),
            (bare("write"), "written"),
        ];
        let results = project.call(cases.iter().map(|case| case.0.clone()));
        assert_each_has(&results, &cases.map(|(_, part)| part));
        assert_eq!(offered(project).len(), 11);
        project.og(&["undo"]).exits(0);
        assert!(!project.has("made"));

        let data = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, png(2, 2));
        project.call([mcp(
            "mixed",
            json!({"content": [{"type": "image", "data": data, "mimeType": "image/png"}]}),
        )]);
        assert_has(&project.model.last().to_string(), &format!("data:image/png;base64,{data}"));
    });
}

#[test]
fn odd_names_and_schemas_are_made_legal_and_mapped_back() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let mut project = Project::new(&[]);
    over_stdio(&project, &script, "");
    project.call([bare("echo")]);
    let odd = offered(&project).remove(1);
    let filter = odd["parameters"]["properties"].as_object().unwrap().keys().next().unwrap();
    let call = tool(odd["name"].as_str().unwrap(), json!({filter: "x"}));
    for wire in ["openai", "anthropic", "responses", "google"] {
        project.set("OG_WIRE", wire);
        project.model.then([calls([call.clone()]), say("ok")]);
        let run = project.og(&["-p", "go", "--approve", "all", "--json"]).exits(0);
        assert_eq!(run.events("toolFinished")[0]["output"], r#"{"$filter":"x"}"#);
    }
}

#[test]
fn tools_need_approval_or_a_rule_and_get_no_provider_key() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let mut project = Project::new(&[]).scripted([calls(["env", "echo", "write"].map(bare)), say("ok")]);
    project.set("OPENAI_API_KEY", "hunter2");
    over_stdio(&project, &script, "permissions = { allow = ['tool:mcp__s__e*'], deny = ['mcp__s__echo'] }");
    project.og(&["-p", "go"]).exits(0);
    assert_each_has(&project.model.results(), &["default undefined", "deny rule", "Declined"]);
    assert!(!project.has("made"));
}

#[test]
fn a_call_is_cancelled_at_the_server_by_the_user_or_the_clock() {
    over_each("approve = 'all'", |project| {
        project.model.then([calls([bare("hang")]), calls([bare("hang"), bare("echo")]), say("ok")]);
        let mut editor = Editor::start(project, Kind::Plugin);
        editor.ask("go");
        editor.until("the call", |_| log(project).contains("hanging"));
        editor.execute("og.cancel", json!([]));
        editor.until("the cancel", |_| log(project).contains("cancelled"));

        project.configure(&(project.read("../home/.config/og/config.toml") + "\ntimeout = 1"));
        editor.ask("again");
        editor.until_turns(2);
        assert_has(&project.model.results()[1], "did not answer within 1 s");
        assert_eq!(project.model.results()[2], "{}");
        assert_eq!(log(project).matches("cancelled").count(), 2);
    });
}

#[test]
fn a_crashed_server_starts_again_and_new_tools_join_the_next_turn() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let project = Project::new(&[]).scripted([
        calls(["crash", "grow"].map(bare)),
        say("ok"),
        calls([bare("grown")]),
        say("ok"),
    ]);
    over_stdio(&project, &script, "approve = 'all'");
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.ask("go");
    editor.until_turns(1);
    editor.until("the new list", |_| log(&project).contains("listed 12"));
    editor.ask("again");
    editor.until_turns(2);
    assert_has(&project.model.results()[0], "went away");
    assert_eq!(project.model.results()[1..], ["grew", "new"]);
}

#[test]
fn a_server_that_has_forgotten_the_session_is_greeted_again() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let project = Project::new(&[]);
    let server = over_http(&project, &script, "");
    assert_eq!(project.call(["crash", "echo"].map(bare)), ["forgot", "{}"]);
    Run::of(server);
}

#[test]
fn a_dead_or_slow_server_ends_no_turn_and_doctor_says_why() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let project = Project::new(&[]).scripted([say("ok")]);
    let server = over_http(&project, &script, "");
    let locked = project
        .read("../home/.config/og/config.toml")
        .replace("[mcp.s]", "[mcp.locked]")
        .replace("token", "wrong");
    let others = "[mcp]\nabsent.command = 'no-such-program'\nkeyless.url = '${NO_URL}'";
    over_stdio(&project, &script, &format!("{others}\n{locked}"));
    assert_eq!(project.og(&["-p", "go"]).exits(0).stderr.matches("Warning: MCP server").count(), 3);
    over_stdio(
        &project,
        &script,
        &format!("{others}\nslow = {{ command = 'sleep', args = ['60'] }}\n{locked}"),
    );
    let report = project.og(&["doctor"]).stdout;
    for part in [
        "s offers 11 tools",
        "stderr: a word on stderr",
        "cannot start no-such-program",
        "slow is slow",
        "wants a login",
        "variable NO_URL",
    ] {
        assert_has(&report, part);
    }
    Run::of(server);
    project.configure(&locked);
    assert_has(&project.og(&["doctor"]).stdout, "locked is down: Connection refused");
}

#[test]
fn a_script_waits_for_a_slow_server() {
    let Some(script) = node_peer("mcp-server.js") else { return };
    let project = Project::new(&[]);
    project.configure(&format!(
        "[mcp.s]\ncommand = 'sh'\nargs = ['-c', 'sleep 6; exec node \"$0\"', {script:?}]\nenv.LOG = '/dev/null'"
    ));
    let (results, run) = project.call_with(&["--approve", "all"], [mcp("echo", json!({"a": 1}))]);
    assert_eq!(results, [r#"{"a":1}"#]);
    assert_has(&run.stderr, "Waiting for the MCP server s");
}

#[test]
fn structured_data_reaches_the_model_once() {
    over_each("", |project| {
        let with = |text: &str| {
            mcp(
                "mixed",
                json!({"content": [{"type": "text", "text": text}], "structuredContent": {"rows": [1]}}),
            )
        };
        let results = project.call([with("Found 1 row."), with(r#"{ "rows": [1] }"#)]);
        assert_eq!(results, ["Found 1 row.\n{\"rows\":[1]}", r#"{ "rows": [1] }"#]);
    });
}

#[test]
fn a_projects_servers_wait_for_trust() {
    let Some(script) = node_peer("mcp-newest.js") else { return };
    let file = |args: Value| {
        format!(
            "\u{feff}{}\r\n",
            json!({"mcpServers": {"s": {"type": "stdio", "command": "node", "args": args}}})
        )
    };
    let project = Project::new(&[(".mcp.json", &file(json!([script])))]);
    let add = || project.call([mcp("add", json!({"a": 1, "b": 2}))]).remove(0);
    assert_eq!(project.og(&["sessions"]).stderr.matches("og trust").count(), 1);
    assert_has(&add(), "not available");
    assert_has(&project.og(&["trust"]).exits(0).stdout, "mcp-newest.js");
    assert_eq!(add(), "3");
    for changed in [file(json!([script, "more"])), "{".into()] {
        project.write(".mcp.json", changed);
        assert_has(&add(), "not available");
    }
}

#[test]
fn oauth_signs_in_and_refreshes_and_the_server_gives_instructions_and_prompts() {
    let Some(script) = node_peer("mcp-oauth.js") else { return };
    let project = Project::new(&[]).scripted([say("No tools.")]);
    let first_line =
        |child: &mut Child| BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let mut server = project.command("node").arg(&script).stdin(Stdio::piped()).spawn().unwrap();
    project.configure(&format!("[mcp.s]\nurl = '{}'", first_line(&mut server)));
    assert_has(&project.og(&["-p", "go"]).exits(0).stderr, "Run `og login s`");

    let mut login = project.spawn(&["login", "s"]);
    let page = first_line(&mut login).replace("Sign in at ", "");
    assert_has(&project.pipe("node", &[&script, &page], "").exits(0).stdout, "close this page");
    Run::of(login).exits(0);
    // The first token lasts for a second.
    std::thread::sleep(std::time::Duration::from_secs(2));
    // The second run finds the tokens that the first one's refresh has stored.
    for _ in 0..2 {
        let (results, run) = project.call_with(&["--approve", "all", "-d"], [bare("status")]);
        assert_eq!(results, [format!("1 refreshes, in file://{}", project.root.display())]);
        assert_lacks(&run.stderr, "access-");
    }
    assert_has(&project.model.messages("system")[0], "Call status first.");

    project.model.then([say("Hello.")]);
    project.og(&["-p", "/s:greet \"the team\" warmly and briefly"]).exits(0);
    assert_has(&project.model.heard(), "Greet the team (warmly and briefly).");
    assert_has(&project.og(&["-p", "/s:greet"]).exits(1).stderr, "takes WHO HOW");
    project.og(&["logout", "s"]).exits(0);
    assert_has(&project.og(&["doctor"]).stdout, "wants a login");
    Run::of(server);
}

#[test]
fn oauth_works_with_a_client_that_is_registered_with_a_port_and_a_secret() {
    let Some(script) = node_peer("mcp-oauth.js") else { return };
    let project = Project::new(&[]);
    let first_line =
        |child: &mut Child| BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = project
        .command("node")
        .arg(&script)
        .env("KNOWN_PORT", port.to_string())
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let oauth = json!({"clientId": "known", "clientSecret": "hush", "callbackPort": port, "other": 1});
    project.write(
        ".mcp.json",
        json!({"mcpServers": {"s": {"url": first_line(&mut server), "oauth": oauth}}}).to_string(),
    );
    project.og(&["trust"]).exits(0);

    let mut login = project.spawn(&["login", "s"]);
    let page = first_line(&mut login).replace("Sign in at ", "");
    assert_has(&page, &format!("localhost%3A{port}%2Fcallback"));
    project.pipe("node", &[&script, &page], "").exits(0);
    Run::of(login).exits(0);
    std::thread::sleep(std::time::Duration::from_secs(2));
    let (results, run) = project.call_with(&["--approve", "all"], [bare("status")]);
    assert_has(&results[0], "1 refreshes");
    assert_has(&run.stderr, "`oauth.other` is not read");
    Run::of(server);
}
