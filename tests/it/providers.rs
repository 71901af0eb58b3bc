//! Which endpoint, model and wire are chosen, and what is learned about them.

use crate::support::*;

fn last_request(model: &Model) -> crate::server::Request {
    model.state().requests.last().unwrap().clone()
}

#[test]
fn the_model_id_picks_the_wire_and_its_header() {
    let mut project = Project::new(&[]);
    project.set("OG_API_KEY_ENV", "MY_KEY");
    project.set("MY_KEY", "k");
    let zen = project.model.url().replace("/v1", "/zen/v1");
    let cases = [
        ("", "claude-x", "/v1/messages", "x-api-key"),
        ("", "gpt-x", "/v1/responses", "authorization"),
        ("", "gemini-x", "/v1/models/gemini-x:streamGenerateContent?alt=sse", "x-goog-api-key"),
        ("", "gpt-oss-120b", "/v1/chat/completions", "authorization"),
        ("", "vendor/qwen", "/v1/chat/completions", "authorization"),
        (&zen, "qwen3", "/zen/v1/messages", "x-api-key"),
        (&zen, "grok-5", "/zen/v1/responses", "authorization"),
    ];
    for (gateway, model, path, header) in cases {
        project.configure(&format!("gateway = '{gateway}'"));
        project.model.then([say("ok")]);
        let run = project.og(&["-p", "go", "--model", model]).exits(0);
        let request = last_request(&project.model);
        assert_eq!(
            (request.path.as_str(), request.headers[header].trim_start_matches("Bearer ")),
            (path, "k")
        );
        assert_eq!(
            request.headers.get("x-opencode-session").is_some_and(|id| run.stderr.contains(id)),
            !gateway.is_empty()
        );
        assert!(request.headers["user-agent"].starts_with("og/"));
    }
}

#[test]
fn a_refused_free_model_comes_with_others_to_pick() {
    let mut project = Project::new(&[])
        .scripted([raw(403, r#"{"error":{"type":"FreeTierError","message":"not for you"}}"#)]);
    project.set("OG_MODEL", "big-pickle");
    project
        .model
        .page("/v1/models", json!({"data": [{"id": "big-pickle"}, {"id": "x-free"}, {"id": "kimi"}]}));
    assert_has(
        &project.og(&["-p", "go"]).exits(1).stderr,
        "such as big-pickle, for its own client. Pick another with --model or `model`: kimi\n",
    );
}

#[test]
fn with_nothing_at_hand_three_lines_say_how_to_get_a_model() {
    let run = Project::unconfigured(&[]).og(&["models"]).exits(1);
    assert_eq!(run.stderr.lines().count(), 3);
    assert_has(&run.stderr, "No model is set up");
}

#[test]
fn a_vendors_key_goes_to_that_vendor_alone() {
    let (mut project, openai) = (Project::unconfigured(&[]).scripted([say("ok")]), Model::start([say("ok")]));
    let page = json!({"data": [{"id": "claude-opus-9"}, {"id": "claude-sonnet-4-5-20250929"}], "has_more": true, "last_id": "a b"});
    project.model.page("/v1/models", page);
    project.model.page(
        "/v1/models?after_id=a+b",
        json!({"data": [{"id": "claude-sonnet-5", "max_input_tokens": 200_000}]}),
    );
    let urls = [project.model.url().replace("/v1", ""), openai.url()];
    for (name, value) in [
        ("ANTHROPIC_API_KEY", "ant"),
        ("ANTHROPIC_BASE_URL", &urls[0]),
        ("OPENAI_API_KEY", "oai"),
        ("OPENAI_BASE_URL", &urls[1]),
    ] {
        project.set(name, value);
    }
    let run = project.og(&["-p", "go", "--json"]).exits(0);
    assert_has(&run.stdout, "Using claude-sonnet-5 from");
    assert_has(&run.stdout, "because ANTHROPIC_API_KEY is set");
    assert_eq!(
        (&run.events("usage")[0]["window"], last_request(&project.model).headers["x-api-key"].as_str()),
        (&json!(200_000), "ant")
    );
    project.og(&["-p", "go", "--model", "gpt-5"]).exits(0);
    assert_eq!(last_request(&openai).headers["authorization"], "Bearer oai");

    project.model.then([say("ok")]);
    project.set("OG_BASE_URL", &project.model.url());
    project.og(&["-p", "go", "--model", "claude-x"]).exits(0);
    assert!(!last_request(&project.model).headers.contains_key("x-api-key"));
}

#[test]
fn a_running_ollama_is_found_and_spoken_to_natively() {
    let mut project =
        Project::unconfigured(&[]).scripted([say("ok"), Reply { input_tokens: Some(2048), ..say("ok") }]);
    project.model.pose_as_ollama();
    project.set("OG_LOCAL_SERVERS", &format!("127.0.0.1:{}", project.model.port));
    project.configure("guided = false");
    assert_has(&project.og(&["-p", "go"]).exits(0).stderr, "because it is running");
    assert_eq!(project.model.last()["options"]["num_ctx"], 2048);

    project.set("OG_CONTEXT_WINDOW", "30000");
    let run = project.og(&["-p", &"word ".repeat(9000), "--model", "gpt-oss"]).exits(0);
    assert_eq!(last_request(&project.model).path, "/api/chat");
    assert_has(&run.stderr, "may have cut the prompt");
}

#[test]
fn llama_server_tells_its_window_and_its_lack_of_tools() {
    let project = Project::new(&[]).scripted([say("ok"), say("no tools here")]);
    project.model.page("/props", serde_json::from_str(&recording("llama-props.json")).unwrap());
    assert_eq!(project.og(&["-p", "go", "--json"]).exits(0).events("usage")[0]["window"], 4096);
    project
        .model
        .page("/props", serde_json::from_str(&recording("llama-props-template-without-tools.json")).unwrap());
    assert_has(&project.og(&["models", "--check"]).exits(0).stdout, "unsupported");
}

#[test]
fn named_providers_each_have_their_own_key_and_list() {
    let (mut project, work) = (Project::new(&[]), Model::start([say("ok")]));
    project.set("OPENCODE_API_KEY", "usual");
    work.page("/v1/models", json!({"models": [{"name": "models/a/b"}, {"name": "models/x", "supportedGenerationMethods": ["embedContent"]}], "nextPageToken": "t"}));
    work.page("/v1/models?pageToken=t", json!({"models": [{"name": "models/c"}]}));
    project.configure(&format!("[providers.Work]\nbase_url = '{}'\nwire = 'anthropic'", work.url()));
    project.og(&["-p", "go", "--model", "work/a/b"]).exits(0);
    assert_eq!(work.last()["model"], "a/b");
    assert!(!last_request(&work).headers.contains_key("x-api-key"));
    assert_eq!(project.og(&["models"]).exits(0).stdout, "* scripted\n  other\n  work/a/b\n  work/c\n");
}

#[test]
fn the_probe_gives_a_verdict_only_when_asked_and_only_about_tools() {
    let project = Project::new(&[]);
    let no_tools = raw(400, &recording("ollama-native-no-tool-support.http400.json"));
    for (reply, verdict) in [
        (calls([tool("get_time", json!({}))]), "supported"),
        (say("noon"), "unreliable"),
        (no_tools, "unsupported"),
    ] {
        project.model.then([reply, raw(401, "who?")]);
        assert_eq!(
            project.og(&["models", "--check"]).exits(0).stdout,
            format!("scripted: tools {verdict}\n")
        );
        assert_has(&project.og(&["models", "--check"]).exits(1).stderr, "no verdict");
        assert_has(
            &project.og(&["models"]).exits(0).stdout,
            &format!("* scripted  (tools: {verdict})\n  other\n"),
        );
    }
    project.model.then([say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    assert!(project.model.count() == 7 && project.model.last()["tools"].is_null());
    assert_has(&project.model.messages("system")[0], "paste");
}

#[test]
fn tools_refused_mid_turn_are_dropped_visibly() {
    let project = Project::new(&[("a", "text")]).scripted([
        calls([read("a")]),
        raw(400, "this model does not support tools"),
        say("ok"),
    ]);
    assert_has(&project.og(&["-p", "go"]).exits(0).stderr, "without tools");
    assert!(project.model.last()["tools"].is_null() && project.model.results().is_empty());
    assert_has(&project.model.heard(), "1\ttext");
}

#[test]
fn ollamas_window_is_the_users_or_the_servers_and_else_one_to_work_in() {
    let out_of_memory =
        raw(500, r#"{"error":"model requires more system memory (20 GiB) than is available"}"#);
    let cases = [
        ("m", "", 4096, vec![], 64_000),
        ("m", "", 4096, vec![out_of_memory], 32_000),
        ("m", "", 32_768, vec![], 32_768),
        ("m", "20000", 4096, vec![], 20_000),
        ("m:cloud", "", 4096, vec![], 262_144),
    ];
    for (model, wanted, loaded, refusals, window) in cases {
        let mut project = Project::new(&[]).scripted(refusals).scripted([say("ok")]);
        project.model.pose_as_ollama();
        project.model.page(
            "/api/show",
            json!({"model_info": {"general.architecture": "a", "a.context_length": 262_144}}),
        );
        project.model.page("/api/ps", json!({"models": [{"name": model, "context_length": loaded}]}));
        project.set("OLLAMA_CONTEXT_LENGTH", wanted);
        project.og(&["-p", "go", "--model", model]).exits(0);
        assert_eq!(project.model.last()["options"]["num_ctx"], window);
    }
}
