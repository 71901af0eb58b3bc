//! One suite for every wire, and a conversation that moves from each to each other.

use crate::support::*;

pub const WIRES: [&str; 6] = ["openai", "anthropic", "responses", "google", "ollama", "bedrock"];

pub fn use_wire(project: &mut Project, wire: &str) {
    let is_bedrock = wire == "bedrock";
    let root = project.model.url().replace("/v1", "");
    project.set("OG_WIRE", if is_bedrock { "" } else { wire });
    project.set("OG_PROVIDER", if is_bedrock { wire } else { "" });
    project.set(
        "OG_MODEL",
        if is_bedrock {
            "us.anthropic.claude-sonnet-5-5"
        } else if wire == "anthropic" {
            "claude-sonnet-5-5"
        } else {
            "scripted"
        },
    );
    for (name, value) in [
        ("OG_BEDROCK_ENDPOINT_URL", root.as_str()),
        ("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_SESSION_TOKEN", "session"),
        ("OG_CONTEXT_WINDOW", "100000"),
    ] {
        project.set(name, value);
    }
}

fn thoughtful(reply: Reply) -> Reply {
    Reply { reasoning: "Let me think.".into(), ..reply }
}

/// Parallel calls, a failure, empty output, reasoning, and a restart in the middle.
fn work_on(wire: &str) -> (Project, Run) {
    let mut project = Project::new(&[("a", "ñ語🦀\n"), ("b", "bee\n")]);
    use_wire(&mut project, wire);
    project.model.then([
        thoughtful(calls([read("a"), read("missing"), bash("true")])),
        Reply { text: "Editing.".into(), ..thoughtful(calls([edit("a", "語", "go")])) },
        say("Done."),
        say("Again."),
    ]);
    let run = project.og(&["-p", "go", "--json", "--approve", "all"]).exits(0);
    project.set("OG_REASONING", "low");
    project.set("OG_MAX_OUTPUT_TOKENS", "5000");
    project.og(&["-c", "-p", "more"]).exits(0);
    (project, run)
}

fn use_images_and_patches(wire: &str) -> Project {
    let mut project = Project::new(&[("a", "old\n")]);
    use_wire(&mut project, wire);
    if wire == "responses" {
        project.set("OG_MODEL", "gpt-5.2-codex");
    }
    project.write("shot.png", png(4, 4));
    let patch = json!({"input": "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** End Patch\n"});
    project.model.then([
        calls([read("shot.png"), read("a")]),
        thoughtful(calls([tool("apply_patch", patch)])),
        say("Done."),
    ]);
    project.og(&["-p", "go", "--image", "shot.png", "--approve", "all"]).exits(0);
    project
}

#[test]
fn every_wire_takes_images_and_patches() {
    for wire in WIRES {
        let project = use_images_and_patches(wire);
        let last = project.model.last().to_string();
        // That is how every PNG begins in Base64.
        assert_eq!((last.matches("iVBORw0KGgo").count(), project.read("a").as_str()), (2, "new\n"), "{wire}");
        assert_eq!(last.contains("custom_tool_call_output"), wire == "responses");
    }
}

#[test]
fn every_wire_does_the_whole_job() {
    for wire in WIRES {
        let (project, run) = work_on(wire);
        let joined =
            |kind| run.events(kind).iter().map(|event| event["text"].as_str().unwrap()).collect::<String>();
        assert_eq!(
            [joined("text"), joined("reasoning"), project.read("a")],
            ["Editing.Done.", "Let me think.Let me think.", "ñgo🦀\n"],
            "{wire}"
        );
        let usage = &run.events("usage")[0];
        let expected = (
            json!(project.model.body(0).to_string().len() / 4),
            json!(5),
            json!(if wire == "ollama" { 0 } else { 3 }),
        );
        assert_eq!(
            (usage["input"].clone(), usage["output"].clone(), usage["cached"].clone()),
            expected,
            "{wire}"
        );
        let last = project.model.last().to_string();
        ["ñ語🦀", "does not exist", "(no output)", "Applied: ", "Done.", "more", "5000"]
            .iter()
            .for_each(|part| assert_has(&last, part));
        assert_eq!(
            last.contains("cache_control") || last.contains("cachePoint"),
            matches!(wire, "anthropic" | "bedrock")
        );
    }
}

#[test]
fn a_conversation_moves_between_any_two_wires_mid_task() {
    for (from, to) in
        WIRES.iter().flat_map(|from| WIRES.map(|to| (*from, to))).filter(|(from, to)| from != to)
    {
        let mut project = Project::new(&[("a", "first\n"), ("b", "second\n")]);
        project.set("OG_MAX_STEPS", "1");
        project.model.then([
            thoughtful(calls([read("a"), read("b")])),
            thoughtful(calls([edit("a", "first", "1st")])),
            say("Done."),
        ]);
        for (wire, arguments, code) in [
            (from, &["-p", "go"][..], 1),
            (to, &["-c", "-p", "on", "--approve", "edits"], 1),
            (from, &["-c", "-p", "back"], 0),
        ] {
            use_wire(&mut project, wire);
            project.og(arguments).exits(code);
        }
        assert_has(&project.model.body(1).to_string(), "second");
        assert_lacks(&project.model.body(1).to_string(), "Let me think");
        assert_eq!(project.read("a"), "1st\n", "{from} to {to}");
    }
}

#[test]
fn a_refused_signature_is_dropped_and_the_request_sent_once_more() {
    let refusal = || raw(400, r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#);
    let mut project = Project::new(&[]).scripted([thoughtful(say("one")), refusal(), say("two"), refusal()]);
    use_wire(&mut project, "anthropic");
    project.og(&["-p", "a"]).exits(0);
    project.og(&["-c", "-p", "b"]).exits(0);
    assert_eq!(
        [1, 2].map(|index| project.model.body(index).to_string().contains("anthropic-signature")),
        [true, false]
    );
    project.og(&["-c", "-p", "c"]).exits(1);
}

#[test]
fn model_families_get_their_quirks_on_the_chat_wire() {
    let mut project = Project::new(&[("a", "x")]).scripted([calls([read("a")])]).scripted(vec![say("ok"); 4]);
    project.set("OG_MAX_STEPS", "1");
    project.set("OG_WIRE", "openai");
    project.og(&["-p", "go"]).exits(1);
    project.set("OG_MAX_OUTPUT_TOKENS", "99");
    for (model, part) in [
        ("devstral", r#""role":"assistant","content":"(paused)""#),
        ("deepseek-v4", "reasoning_content"),
        ("gemini-3", "thought_signature"),
        ("o3", "max_completion_tokens"),
    ] {
        project.og(&["-c", "-p", "on", "--model", model]).exits(0);
        assert_has(&project.model.last().to_string(), part);
    }
}

#[test]
fn the_official_sdks_accept_the_requests() {
    let python = std::env::var("OG_TEST_PYTHON").unwrap_or_default();
    if !has_peer("Python with the SDKs", !python.is_empty()) {
        return;
    }
    let projects = WIRES.map(|wire| work_on(wire).0);
    let others = WIRES.map(use_images_and_patches);
    let requests = WIRES.iter().zip(&projects).chain(WIRES.iter().zip(&others)).flat_map(|(wire, project)| {
        let requests = project.model.state().requests.clone();
        requests.into_iter().map(move |request| json!({"wire": wire, "path": request.path, "headers": request.headers, "body": String::from_utf8(request.bytes).unwrap()}))
    });
    let (requests, bedrock) = (requests.collect::<Value>().to_string(), &projects[5]);
    bedrock.model.then([thoughtful(calls([read("a")]))]);
    let run = bedrock
        .pipe(&python, &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/sdks.py")], &requests)
        .exits(0);
    assert_has(&run.stdout, "42 requests");
}
