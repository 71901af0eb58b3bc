//! From a vendor's key alone to a finished turn. Each stand-in lists that vendor's models, and refuses
//! what the vendor is documented to refuse.

use crate::server::Request;
use crate::support::*;
use crate::wires::Verdict;

const KEY: &str = "k-0123456789abcdef";

fn require(holds: bool, why: &str) -> Verdict {
    if holds { Ok(()) } else { Err(why.into()) }
}

fn has_header(request: &Request, name: &str, value: &str) -> Verdict {
    require(request.headers.get(name).is_some_and(|sent| sent == value), &format!("{name} is wrong"))?;
    require(request.headers.values().all(|value| !value.trim().is_empty()), "a header is blank")
}

fn has_bearer(request: &Request) -> Verdict {
    has_header(request, "authorization", &format!("Bearer {KEY}"))
}

fn assistant_messages(request: &Request) -> impl Iterator<Item = &Value> {
    request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant")
}

fn claude(request: &Request) -> Verdict {
    let body = &request.body;
    require(body["thinking"]["type"] != "enabled", "thinking.type.enabled is not supported for this model")?;
    require(body["max_tokens"].as_u64() <= Some(128_000), "max_tokens is too large")
}

fn at_vendor(key: &str, url_variable: &str, ids: &[&str], rules: fn(&Request) -> Verdict) -> Project {
    let mut project = Project::unconfigured(&[("a", "old\n")]);
    project.set(key, KEY);
    project.set(url_variable, &project.model.url());
    project
        .model
        .page("/v1/models", json!({"data": ids.iter().map(|id| json!({"id": id})).collect::<Value>()}));
    project.model.state().rules = Some(rules);
    project
}

/// Two turns with tools and reasoning, the second with an effort. Gives the first `usage` event.
#[track_caller]
fn works_with(project: &mut Project, model: &str) -> Value {
    let thoughtful = |reply| Reply { reasoning: "Hmm.".into(), ..reply };
    project.model.then([
        thoughtful(calls([read("a")])),
        calls([edit("a", "old", "new")]),
        say("Done."),
        say("Yes."),
    ]);
    let run = project.og(&["-p", "go", "--json", "--approve", "edits", "-d"]).exits(0);
    project.set("OG_REASONING", "medium");
    project.og(&["-c", "-p", "sure?"]).exits(0);
    let usage = run.events("usage").remove(0);
    assert_eq!((usage["model"].as_str().unwrap(), project.read("a").as_str()), (model, "new\n"));
    assert_eq!(run.events("reasoning").len(), 1);
    for text in [run.stdout, run.stderr, std::fs::read_to_string(&project.logs()[0]).unwrap()] {
        assert_lacks(&text, KEY);
    }
    usage
}

#[test]
fn anthropic() {
    let ids =
        ["claude-fable-5-2", "claude-opus-5-6", "claude-sonnet-5-6", "claude-sonnet-5-5", "claude-haiku-5-5"];
    let mut project = at_vendor("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", &ids, |request| {
        has_header(request, "x-api-key", KEY)?;
        has_header(request, "anthropic-workspace-id", "wrkspc_1")?;
        claude(request)
    });
    project.set("ANTHROPIC_CUSTOM_HEADERS", "Anthropic-Workspace-Id: wrkspc_1\nx-blank: ");
    assert_eq!(works_with(&mut project, "claude-sonnet-5-6")["window"], 1_000_000);
    let body = project.model.body(0);
    assert_eq!(body["thinking"], json!({"type": "adaptive", "display": "summarized"}));
    assert_eq!(
        (&body["max_tokens"], &body["system"][0]["cache_control"]["ttl"]),
        (&json!(128_000), &json!("1h"))
    );
    assert_eq!(body["tools"][0]["eager_input_streaming"], true);
}

#[test]
fn anthropic_with_a_bearer_token_and_a_model_newer_than_the_table() {
    let mut project =
        at_vendor("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", &["claude-sonnet-6-7"], |request| {
            require(!request.headers.contains_key("x-api-key"), "two credentials")?;
            has_bearer(request).and(claude(request))
        });
    let usage = works_with(&mut project, "claude-sonnet-6-7");
    assert_eq!((&usage["cost"], &usage["total"]["cost"]), (&Value::Null, &Value::Null));
    assert_eq!(project.model.body(0)["thinking"]["display"], "summarized");
}

#[test]
fn openai() {
    let ids = [
        "whisper-1",
        "tts-1",
        "gpt-image-2",
        "gpt-5.5",
        "gpt-6-luna",
        "gpt-6.3-astra",
        "gpt-6.2-sol-healthcare",
        "gpt-6.2-sol",
        "gpt-6-sol",
    ];
    let mut project = at_vendor("OPENAI_API_KEY", "OPENAI_BASE_URL", &ids, |request| {
        require(
            request.path.ends_with("/responses"),
            "Function tools with reasoning_effort are not supported",
        )?;
        has_bearer(request).and(has_header(request, "openai-project", "proj_1"))
    });
    project.set("OPENAI_PROJECT_ID", "proj_1");
    project.set("OG_PROVIDER", "openai");
    assert_eq!(works_with(&mut project, "gpt-6.2-sol")["window"], 272_000);
    assert_eq!(project.model.body(0)["reasoning"], json!({"summary": "auto"}));
    assert_has(&project.model.body(0)["tools"].to_string(), "apply_patch");
}

#[test]
fn gemini() {
    let ids = ["gemini-3.8-flash-tts", "gemini-3.8-flash", "gemini-4-hydrogen", "gemini-4-carbon"];
    let mut project = at_vendor("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", &ids, |request| {
        require(!request.body.to_string().contains("thinkingBudget"), "thinking budget is not supported")?;
        has_header(request, "x-goog-api-key", KEY)
    });
    works_with(&mut project, "gemini-4-carbon");
    assert_eq!(project.model.last()["generationConfig"]["thinkingConfig"]["thinkingLevel"], "MEDIUM");
}

#[test]
fn openrouter() {
    let ids = [
        "openai/gpt-6.2-sol",
        "anthropic/claude-sonnet-5.6:batch",
        "anthropic/claude-sonnet-5.6",
        "x/y:free",
    ];
    let mut project = at_vendor("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", &ids, has_bearer);
    works_with(&mut project, "anthropic/claude-sonnet-5.6");
    assert_eq!(project.model.last().to_string().matches(r#""ttl":"1h""#).count(), 2);
}

#[test]
fn zen() {
    let ids = ["big-pickle", "iceman-free", "gpt-6.2-sol", "claude-sonnet-5-6"];
    let mut project = at_vendor("OPENCODE_API_KEY", "OPENCODE_BASE_URL", &ids, |request| {
        has_header(request, "x-api-key", KEY).and(claude(request))
    });
    assert_eq!(works_with(&mut project, "claude-sonnet-5-6")["window"], 1_000_000);
}

#[test]
fn deepseek() {
    let mut project = at_vendor(
        "DEEPSEEK_API_KEY",
        "DEEPSEEK_BASE_URL",
        &["deepseek-flash", "deepseek-v4-pro"],
        |request| {
            let has_reasoning =
                assistant_messages(request).all(|message| message["reasoning_content"].is_string());
            require(has_reasoning, "The reasoning_content in the thinking mode must be passed back")?;
            has_bearer(request)
        },
    );
    works_with(&mut project, "deepseek-v4-pro");
    // Other tools make another prefix, which drops signatures but not the reasoning's text.
    project.model.then([say("Still.")]);
    project.og(&["-c", "-p", "again", "--tools", "read,edit"]).exits(0);
    assert_eq!(project.model.last()["messages"][2]["reasoning_content"], "Hmm.");
}

#[test]
fn mistral() {
    let ids = ["mistral-embed", "mistral-ocr-latest", "mistral-medium-2312", "mistral-medium-latest"];
    let mut project = at_vendor("MISTRAL_API_KEY", "MISTRAL_BASE_URL", &ids, |request| {
        let effort = &request.body["reasoning_effort"];
        require(request.body["stream_options"].is_null(), "Extra inputs are not permitted")?;
        require(effort.is_null() || effort == "high", "reasoning_effort must be none or high")?;
        has_bearer(request)
    });
    works_with(&mut project, "mistral-medium-latest");
}

#[test]
fn xai() {
    let mut project =
        at_vendor("XAI_API_KEY", "XAI_BASE_URL", &["grok-imagine-image", "grok-4.3", "grok-4.7"], has_bearer);
    works_with(&mut project, "grok-4.7");
}

#[test]
fn copilot() {
    let mut project = at_vendor("COPILOT_GITHUB_TOKEN", "UNUSED", &[], |request| {
        require(request.headers.contains_key("editor-version"), "missing Editor-Version header")?;
        has_header(request, "authorization", "Bearer short-lived").and(claude(request))
    });
    let root = project.model.url().replace("/v1", "");
    project.write_home(".config/og/plugins/copilot/config.toml", format!("api_url = '{root}'"));
    project.model.page(
        "/copilot_internal/v2/token",
        json!({"token": "short-lived", "refresh_in": 1500, "endpoints": {"api": root}}),
    );
    let models = json!([
        {"id": "claude-sonnet-5.6", "policy": {"state": "disabled"}},
        {"id": "claude-sonnet-5.5", "supported_endpoints": ["/chat/completions", "/v1/messages"]},
    ]);
    project.model.page("/models", json!({"data": models}));
    assert_eq!(works_with(&mut project, "claude-sonnet-5.5")["cost"], Value::Null);
    assert_has(&project.model.last().to_string(), "cache_control");
}

#[cfg(feature = "bedrock")]
#[test]
fn bedrock() {
    let mut project = at_vendor("AWS_BEARER_TOKEN_BEDROCK", "UNUSED", &[], has_bearer);
    project.set("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", &project.model.url().replace("/v1", ""));
    let profiles = [
        "us.amazon.nova-pro-v1:0",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "us.anthropic.claude-sonnet-5-5",
    ];
    let profiles = profiles.map(|id| json!({"inferenceProfileId": id}));
    project.model.page("/inference-profiles", json!({"inferenceProfileSummaries": profiles}));
    project.model.page("/foundation-models", json!({"modelSummaries": [{"modelId": "anthropic.claude-sonnet-5-5", "inferenceTypesSupported": ["INFERENCE_PROFILE"]}]}));
    works_with(&mut project, "us.anthropic.claude-sonnet-5-5");
    assert_eq!(project.model.last()["inferenceConfig"]["maxTokens"], 128_000);
}

#[test]
fn the_server_overrides_the_table_and_the_config_overrides_both() {
    let mut project =
        at_vendor("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", &[], claude).scripted(vec![say("ok"); 3]);
    let window =
        |project: &Project| project.og(&["-p", "go", "--json"]).exits(0).events("usage")[0]["window"].clone();
    assert_eq!(window(&project), 1_000_000);
    project
        .model
        .page("/v1/models", json!({"data": [{"id": "claude-sonnet-5-5", "max_input_tokens": 300_000}]}));
    assert_eq!(window(&project), 300_000);
    project.set("OG_CONTEXT_WINDOW", "50000");
    assert_eq!(window(&project), 50_000);
}

#[test]
fn an_optional_field_that_is_refused_is_left_out() {
    let refusal = r#"{"error":{"type":"invalid_request_error","param":"reasoning.summary","message":"Your organization must be verified."}}"#;
    let project = at_vendor("OPENAI_API_KEY", "OPENAI_BASE_URL", &["gpt-6-sol"], has_bearer).scripted([
        raw(400, refusal),
        calls([read("a")]),
        say("ok"),
    ]);
    project.og(&["-p", "go"]).exits(0);
    assert_eq!([0, 1, 2].map(|index| project.model.body(index)["reasoning"].is_null()), [false, true, true]);
}

#[test]
fn gemini_without_quota_ends_at_once_and_offers_flash() {
    let ids = ["gemini-3.7-flash", "gemini-3.8-flash", "gemini-4-carbon"];
    let mut project = at_vendor("GEMINI_API_KEY", "UNUSED", &[], |request| {
        require(request.path.starts_with("/v1beta/"), "not found for API version v1")
    });
    project.set("GOOGLE_GEMINI_BASE_URL", &project.model.url().replace("/v1", ""));
    project
        .model
        .page("/v1beta/models", json!({"models": ids.map(|id| json!({"name": format!("models/{id}")}))}));
    let refusal = |limit: u8, quota: &str| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "0.01s"}]);
        let message = format!("Quota exceeded for metric: requests, limit: {limit}, model: m");
        raw(
            429,
            &json!({"error": {"status": "RESOURCE_EXHAUSTED", "message": message, "details": details}})
                .to_string(),
        )
    };
    project.model.then([refusal(0, "PerMinute"), refusal(20, "RequestsPerDayPerProject")]);
    for _ in 0..2 {
        let run = project.og(&["-p", "go", "--json"]).exits(1);
        assert_has(&run.stderr, "such as gemini-3.8-flash");
        assert_eq!(run.events("turnEnded")[0]["remedy"], "pickModel");
    }
    project.model.then([refusal(10, "PerMinute"), say("ok")]);
    project.og(&["-p", "go"]).exits(0);
}

#[test]
fn openrouter_with_a_small_balance_or_a_wrong_key() {
    let project = at_vendor("OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", &["x/y"], has_bearer);
    let affords = |tokens: usize| {
        let message = format!("You requested up to 64000 tokens, but can only afford {tokens}.");
        raw(402, &json!({"error": {"message": message, "code": 402}}).to_string())
    };
    project.model.then([affords(5000), say("ok"), affords(20)]);
    project.og(&["-p", "go"]).exits(0);
    assert_eq!(project.model.last()["max_tokens"], 4500);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "Add credit");

    let refusal = (401, json!({"error": {"message": "User not found."}}));
    project.model.state().front =
        Some(Box::new(move |request| (request.path == "/v1/key").then(|| refusal.clone())));
    assert_has(&project.og(&["doctor"]).exits(1).stdout, "Check the key in OPENROUTER_API_KEY");
}

#[test]
fn copilot_takes_a_personal_token_as_it_is() {
    let project = Project::unconfigured(&[]).scripted([say("ok")]);
    project
        .write_home(".config/og/plugins/copilot/config.toml", format!("api_url = '{}'", project.model.url()));
    project.model.state().rules = Some(|request| {
        has_header(request, "authorization", "Bearer github_pat_0123456789")?;
        has_header(request, "copilot-integration-id", "copilot-developer-cli")
    });
    project.pipe("og", &["login", "copilot"], "github_pat_0123456789").exits(0);
    project.og(&["-p", "go"]).exits(0);
}

#[test]
fn lm_studio_gives_its_window_by_its_own_list_or_by_a_complaint() {
    let complaint = r#"{"error":"Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)"}"#;
    let project = Project::new(&[]).scripted([raw(400, complaint), say("ok")]);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "too long for this model");
    let loaded = json!({"id": "scripted", "max_context_length": 131_072, "loaded_context_length": 8192});
    project.model.page("/api/v0/models", json!({"data": [loaded]}));
    assert_eq!(project.og(&["-p", "go", "--json"]).exits(0).events("usage")[0]["window"], 8192);
}

#[cfg(feature = "bedrock")]
#[test]
fn bedrock_without_a_list_picks_a_profile_of_its_region() {
    let mut project = at_vendor("AWS_BEARER_TOKEN_BEDROCK", "UNUSED", &[], has_bearer);
    project.set("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", &project.model.url().replace("/v1", ""));
    for (region, prefix) in [("eu-west-3", "eu"), ("sa-east-1", "global")] {
        project.set("AWS_REGION", region);
        project.model.then([say("ok")]);
        assert_has(
            &project.og(&["-p", "go"]).exits(0).stderr,
            &format!("Using {prefix}.anthropic.claude-sonnet"),
        );
    }
}
