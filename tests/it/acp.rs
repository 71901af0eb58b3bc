//! `og acp`, driven by the official TypeScript SDK. `tests/peers/acp-client.js` explains the plans.

use crate::support::*;

struct Heard(Value);

impl Heard {
    fn updates(&self, kind: &str) -> Vec<&Value> {
        self.0["updates"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|update| update["sessionUpdate"] == kind)
            .collect()
    }

    fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    fn stops(&self) -> Vec<&str> {
        self.0["results"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|result| result["stopReason"].as_str())
            .collect()
    }
}

fn prompt(text: &str) -> Value {
    json!(["session/prompt", {"prompt": [{"type": "text", "text": text}]}])
}

/// With no `steps`, it begins a conversation and sends one prompt.
fn drive(project: &Project, mut plan: Value) -> Option<Heard> {
    plan.as_object_mut().unwrap().entry("steps").or_insert(json!([["session/new", {}], prompt("go")]));
    let client = node_peer("acp-client.js")?;
    let run = project.pipe("node", &[&client], &plan.to_string()).exits(0);
    assert_eq!(run.stderr, "");
    Some(Heard(serde_json::from_str(&run.stdout).unwrap()))
}

#[test]
fn a_turn_streams_asks_edits_and_loads_again() {
    let first = Reply { reasoning: "Let me see.".into(), ..calls([read("a"), edit("a", "old", "new")]) };
    let project = Project::new(&[("a", "old\n")]).asking().scripted([
        first,
        calls([bash("cat a")]),
        say("All done."),
        say("Again."),
    ]);
    let Some(heard) = drive(&project, json!({"answers": ["accept", "accept"]})) else { return };
    assert_eq!((heard.stops(), heard.text("agent_thought_chunk")), (vec!["end_turn"], "Let me see.".into()));
    assert!(heard.text("agent_message_chunk").ends_with("All done."));
    let (review, command) = (&heard.0["questions"][0]["toolCall"], &heard.0["questions"][1]["toolCall"]);
    assert_eq!(
        review["content"],
        json!([{"type": "diff", "path": project.root.join("a"), "oldText": "old\n", "newText": "new\n"}])
    );
    let started = heard.updates("tool_call");
    assert_eq!(
        started.iter().map(|call| &call["kind"]).collect::<Vec<_>>(),
        ["read", "edit", "edit", "execute"]
    );
    assert_eq!((&command["toolCallId"], &command["title"]), (&started[3]["toolCallId"], &json!("cat a")));
    assert!(
        heard
            .updates("tool_call_update")
            .iter()
            .filter_map(|update| update["status"].as_str())
            .eq(["completed"; 4])
    );
    assert_eq!(project.model.results()[2], "new");

    let id = &heard.0["results"][0]["sessionId"];
    let steps =
        json!([["session/list", {}], ["session/load", {"sessionId": id}], prompt("more"), prompt("/undo")]);
    let heard = drive(&project, json!({"steps": steps})).unwrap();
    assert_eq!(heard.0["results"][0]["sessions"][0]["sessionId"], *id);
    assert_eq!((heard.text("user_message_chunk").as_str(), heard.updates("tool_call").len()), ("go", 3));
    assert_has(&heard.text("agent_message_chunk"), "All done.Again.\n\n> Undid");
    assert_eq!(project.read("a"), "old\n");
}

#[cfg(target_os = "linux")]
#[test]
fn commands_run_in_a_draft_and_then_there_is_one_review() {
    let rounds = [
        calls([bash("grep new a")]),
        calls([edit("a", "old", "new"), check("grep new a")]),
        calls([bash("grep -c new a")]),
        say("ok"),
    ];
    let project = Project::new(&[("a", "old\n")]).scripted(rounds.clone());
    let Some(heard) = drive(&project, json!({"answers": ["reject"]})) else { return };
    assert_eq!(heard.0["questions"].as_array().unwrap().len(), 1);
    assert_eq!((project.model.results()[2].as_str(), project.read("a").as_str()), ("new", "old\n"));

    assert_has(&heard.text("agent_message_chunk"), "✗ 1 check failed on this text");

    project.model.then(rounds);
    let heard = drive(&project, json!({"answers": ["check", "accept"]})).unwrap();
    assert!(heard.text("agent_message_chunk").matches("✓ 1 check passed on this text").count() >= 2);
    assert_eq!(project.read("a"), "new\n");
}

#[test]
fn hunks_can_be_decided_one_by_one() {
    let edits = [edit("a", "line 1\n", "first\n"), edit("a", "line 20\n", "last\n"), rename("b", "c")];
    let project =
        Project::new(&[("a", &numbered(20)), ("b", "b\n")]).asking().scripted([calls(edits), say("ok")]);
    let Some(heard) =
        drive(&project, json!({"answers": ["byhunk", "reject", "accept", "accept"], "buffers": {}}))
    else {
        return;
    };
    let expected = numbered(20).replace("line 20", "last");
    assert_eq!(heard.0["questions"][2]["toolCall"]["content"][0]["newText"], expected);
    assert_eq!(heard.0["questions"][3]["toolCall"]["title"], "Apply the rename of b to c");
    assert_eq!((project.read("a"), project.read("c").as_str(), project.has("b")), (expected, "b\n", false));
    assert_has(&project.model.heard(), "declined the edit to a:1");
}

#[test]
fn unsaved_text_is_read_and_survives_typing_during_the_review() {
    let edits = [read("a"), edit("a", "line 20\n", "last\n"), edit("crlf", "old", "new")];
    let project = Project::new(&[("a", &numbered(20)), ("crlf", "old\r\nkept\r\n")])
        .scripted([calls(edits), say("ok")]);
    let (unsaved, typed) =
        (format!("unsaved\n{}", numbered(20)), format!("typed\nunsaved\n{}", numbered(20)));
    let plan = json!({"buffers": {"a": unsaved}, "answers": [{"pick": "accept", "buffers": {"a": typed}}, "accept"]});
    let Some(heard) = drive(&project, plan) else { return };
    assert_has(&project.model.results()[0], "1\tunsaved");
    assert_eq!(heard.0["writes"], json!(["a"]));
    assert_eq!(
        [project.read("a"), project.read("crlf")],
        [&typed.replace("line 20", "last"), "new\r\nkept\r\n"]
    );
}

#[test]
fn a_slow_reload_is_not_unsaved_text_but_the_users_undo_is() {
    let project = Project::new(&[]).asking().scripted([
        calls([write("a", "one\n")]),
        calls([read("a"), edit("a", "one", "two")]),
        calls([bash("echo made > b"), read("b"), read("a")]),
        say("ok"),
    ]);
    let undone = json!({"pick": "accept", "buffers": {"a": "one\n"}});
    let plan = json!({"buffers": {}, "lagMs": 200, "answers": ["accept", "accept", undone]});
    let Some(_) = drive(&project, plan) else { return };
    let results = project.model.results();
    assert_eq!([&results[1], &results[4], &results[5]], ["1\tone", "1\tmade", "1\tone"]);
    assert_eq!(project.read("a"), "two\n");
}

#[test]
fn typing_on_a_hunks_lines_is_a_conflict() {
    let project =
        Project::new(&[("a", "old\n")]).asking().scripted([calls([edit("a", "old", "new")]), say("ok")]);
    let Some(heard) =
        drive(&project, json!({"buffers": {}, "answers": [{"pick": "accept", "buffers": {"a": "mine\n"}}]}))
    else {
        return;
    };
    assert_eq!((&heard.0["buffers"]["a"], project.read("a").as_str()), (&json!("mine\n"), "old\n"));
    assert_has(&project.model.heard(), "In conflict");
}

#[test]
fn a_cancel_an_error_or_an_unknown_option_is_no_consent() {
    let project = Project::new(&[]).asking().scripted(vec![calls([bash("touch ran")]); 3]);
    project.model.then([held(say("A long answer, cut short."))]);
    let steps = json!([["session/new", {}], prompt("1"), prompt("2"), prompt("3")]);
    let Some(heard) = drive(&project, json!({"steps": steps, "answers": ["cancel", "error", "yes"]})) else {
        return;
    };
    assert_eq!((heard.stops(), project.has("ran")), (vec!["cancelled"; 3], false));
    assert_eq!(drive(&project, json!({"cancelAt": "agent_message_chunk"})).unwrap().stops(), ["cancelled"]);
}

#[test]
fn commands_attachments_and_errors() {
    let project = Project::new(&[("a b.txt", "linked\n"), (".og/commands/hi.md", "Greet $ARGUMENTS")])
        .scripted([say("ok"), say("ok"), raw(400, "bad request")]);
    let uri = |name: &str| format!("file://{}/{name}", project.root.display());
    let attach = |name: &str| json!({"type": "resource", "resource": {"uri": uri(name), "text": "selected"}});
    let blocks = json!([{"type": "text", "text": "See"}, {"type": "resource_link", "name": "x", "uri": uri("a%20b.txt")}, attach("c#L1:2")]);
    let steps = json!([
        ["session/load", {"sessionId": "absent"}],
        ["session/new", {}],
        prompt("/hi Ada"),
        ["session/prompt", {"prompt": blocks}],
        ["session/prompt", {"prompt": [attach(".env")]}],
        prompt("fail"),
    ]);
    let Some(heard) = drive(&project, json!({"steps": steps})) else { return };
    assert_has(&heard.updates("available_commands_update")[0].to_string(), r#""name":"hi""#);
    ["Greet Ada", "1\tlinked", "attached c:\n```\nselected"]
        .iter()
        .for_each(|part| assert_has(&project.model.heard(), part));
    for (step, cause) in [(0, "no conversation absent"), (4, "holds secrets"), (5, "bad request")] {
        assert_has(heard.0["results"][step]["error"].as_str().unwrap(), cause);
    }
}

#[cfg(feature = "mcp")]
#[test]
fn the_clients_mcp_servers_are_used() {
    let Some(script) = node_peer("mcp-newest.js") else { return };
    let add = || tool("mcp__own__add", json!({"a": 1, "b": 2}));
    let project = Project::new(&[]).scripted([calls([add(), add()]), say("ok")]);
    let servers = json!([{"name": "own", "command": "node", "args": [script], "env": []}]);
    drive(
        &project,
        json!({"steps": [["session/new", {"mcpServers": servers}], prompt("go")], "answers": ["always"]}),
    )
    .unwrap();
    assert_eq!(project.model.results(), ["3", "3"]);
}

#[test]
fn the_pickers_switch_model_and_mode_and_a_conversation_resumes_or_loads_with_diffs() {
    let project = Project::new(&[("a", "old\n")]).scripted([
        calls([read("a"), edit("a", "old", "new")]),
        say("Done."),
        say("Again."),
    ]);
    project.configure("[prices.other]\ninput = 1\noutput = 1");
    let pick = |id, value| json!(["session/set_config_option", {"configId": id, "value": value}]);
    let steps = json!([["session/new", {}], pick("model", "other"), ["session/set_mode", {"modeId": "edits"}], prompt("go")]);
    let Some(heard) = drive(&project, json!({"steps": steps})) else { return };
    let results = &heard.0["results"];
    assert_eq!(
        (&results[0]["modes"]["currentModeId"], &results[0]["configOptions"][1]["currentValue"]),
        (&json!("draft"), &json!("scripted"))
    );
    assert_eq!(results[1]["configOptions"][1]["currentValue"], "other");
    assert_eq!(
        (project.model.last()["model"].as_str(), project.read("a").as_str()),
        (Some("other"), "new\n")
    );
    assert_eq!(heard.updates("usage_update")[0]["cost"]["currency"], "USD");

    let saved = json!({"sessionId": results[0]["sessionId"]});
    let resumed = drive(&project, json!({"steps": [["session/resume", saved], prompt("more")]})).unwrap();
    assert!(resumed.updates("user_message_chunk").is_empty() && resumed.stops() == ["end_turn"]);
    let loaded = drive(&project, json!({"steps": [["session/load", saved]]})).unwrap();
    assert_eq!(loaded.updates("tool_call_update")[1]["content"][0]["newText"], "new");
}

#[test]
fn with_no_model_the_client_is_told_to_sign_in() {
    let Some(heard) = drive(&Project::unconfigured(&[]), json!({})) else { return };
    assert_eq!(heard.0["agent"]["authMethods"][0]["args"], json!(["--login"]));
    assert_eq!(heard.0["results"][1]["code"], -32000);
}
