//! Tokens and dollars. Each figure is worked by hand.

use crate::conformance::use_wire;
use crate::support::*;

const PRICES: &str = "[prices.scripted]\ninput = 2\noutput = 10\ncached = 0.5";

fn events(events: &[Value]) -> Reply {
    raw(200, &events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

fn billed(tokens: usize, reply: Reply) -> Reply {
    Reply { input_tokens: Some(tokens), ..reply }
}

#[track_caller]
fn assert_dollars(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-9, "{actual} is not {expected}");
}

#[test]
fn each_wire_prices_cache_reads_and_writes() {
    let anthropic = |usage: Value| {
        events(&[
            json!({"type": "message_start", "message": {"usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "ok"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 500}}),
        ])
    };
    let chat = |usage: Value| {
        events(&[json!({"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage})])
    };
    let responses = |input: usize| {
        let usage = json!({"input_tokens": input, "input_tokens_details": {"cached_tokens": 20_000, "cache_write_tokens": 4000}, "output_tokens": 500});
        events(&[
            json!({"type": "response.output_text.delta", "delta": "ok"}),
            json!({"type": "response.completed", "response": {"usage": usage}}),
        ])
    };
    let google = events(&[json!({
        "candidates": [{"content": {"parts": [{"text": "ok"}]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 25_000, "cachedContentTokenCount": 20_000, "candidatesTokenCount": 200, "thoughtsTokenCount": 300},
    })]);
    let frame = |kind, payload| {
        crate::wires::converse::frame(&[(":message-type", "event"), (":event-type", kind)], &payload)
    };
    let bedrock = vec![
        frame("contentBlockDelta", json!({"contentBlockIndex": 0, "delta": {"text": "ok"}})),
        frame("messageStop", json!({"stopReason": "end_turn"})),
        frame(
            "metadata",
            json!({"usage": {"inputTokens": 1000, "cacheReadInputTokens": 20_000, "cacheWriteInputTokens": 4000, "outputTokens": 500}}),
        ),
    ];
    let cases = [
        // 1,000 × 2 + 20,000 × 0.10 + 4,000 × 2.50 + 500 × 10
        (
            "anthropic",
            "claude-sonnet-5-5",
            anthropic(
                json!({"input_tokens": 1000, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 4000}),
            ),
            4000,
            0.019,
        ),
        // 3,000 of those writes last an hour, at 4 in place of 2.50.
        (
            "anthropic",
            "claude-sonnet-5-5",
            anthropic(
                json!({"input_tokens": 1000, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 4000, "cache_creation": {"ephemeral_1h_input_tokens": 3000}}),
            ),
            4000,
            0.0235,
        ),
        ("responses", "gpt-6.2-sol", responses(25_000), 4000, 0.019),
        // Above 272,000 tokens: 276,000 × 4 + 20,000 × 0.20 + 4,000 × 5 + 500 × 15
        ("responses", "gpt-6.2-sol", responses(300_000), 4000, 1.1355),
        // 5,000 × 4 + 20,000 × 0.20 + 500 × 20
        ("google", "gemini-4-carbon", google, 0, 0.034),
        // 1,000 × 2 + 20,000 × 0.50 + 4,000 × 2.50 + 500 × 10
        (
            "openai",
            "scripted",
            chat(
                json!({"prompt_tokens": 25_000, "prompt_tokens_details": {"cached_tokens": 20_000, "cache_write_tokens": 4000}, "completion_tokens": 500}),
            ),
            4000,
            0.027,
        ),
        // The gateway says what it billed.
        (
            "openai",
            "some/model",
            chat(json!({"prompt_tokens": 25_000, "completion_tokens": 500, "cost": 0.042})),
            0,
            0.042,
        ),
        // 1,000 × 2.20 + 20,000 × 0.11 + 4,000 × 2.75 + 500 × 11
        (
            "bedrock",
            "us.anthropic.claude-sonnet-5-5",
            Reply { raw: Some(bedrock), ..Reply::default() },
            4000,
            0.0209,
        ),
        // 1,000 × 2 + 5 × 10
        ("ollama", "scripted", billed(1000, say("ok")), 0, 0.00205),
    ];
    for (wire, model, reply, cache_write, dollars) in cases {
        let mut project = Project::new(&[]).scripted([reply]);
        use_wire(&mut project, wire);
        project.configure(PRICES);
        let usage = project.og(&["-p", "go", "--json", "--model", model]).exits(0).events("usage").remove(0);
        assert_eq!(usage["cacheWrite"], cache_write, "{wire}");
        assert_dollars(&usage["cost"], dollars);
    }
}

#[test]
fn the_total_has_subagents_compaction_and_broken_tries_and_survives_a_restart() {
    let broken = events(&[json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 0}})]);
    let long = "word ".repeat(2000);
    let project = Project::new(&[]).scripted([
        broken,
        billed(1003, calls([tool("task", json!({"prompt": "look"}))])),
        billed(2003, say("Found.")),
        billed(3003, say(&long)),
        billed(4003, say("Again.")),
        billed(5003, say("A summary.")),
    ]);
    project.configure(PRICES);
    // Each scripted reply has 3 cached tokens and 5 of output, which cost 51.5 millionths.
    let run = project.og(&["-p", "go"]).exits(0);
    assert_has(&run.stderr, "7024 tokens used, 9 cached");
    assert_has(&run.stderr, "$0.0142");
    project.og(&["-c", "-p", "more"]).exits(0);
    let usage = project.og(&["-c", "-p", "/compact", "--json"]).exits(0).events("usage").remove(0);
    assert_eq!((&usage["purpose"], &usage["total"]["input"]), (&json!("compaction"), &json!(16_015)));
    assert_dollars(&usage["total"]["cost"], 0.032 + 5.0 * 0.000_051_5);
    let report = project.og(&["-c", "-p", "/cost"]).exits(0).stderr;
    for line in [
        "Conversation: about $0.0323 · 6 requests",
        "scripted, subagents: $0.0041",
        "scripted, compaction: $0.0101",
    ] {
        assert_has(&report, line);
    }
}

#[test]
fn an_unknown_price_is_never_zero() {
    let project = Project::new(&[]).scripted([say("ok"), billed(1003, say("ok"))]);
    project.configure("max_cost = 1");
    let run = project.og(&["-p", "go"]).exits(0);
    assert_has(&run.stderr, "cost unknown");
    assert_has(&run.stderr, "`max_cost` cannot hold");
    assert_lacks(&run.stderr, "$0");
    project.configure(PRICES);
    assert_has(&project.og(&["-c", "-p", "go"]).exits(0).stderr, "$0.0021 and an unknown cost");
}

#[test]
fn max_cost_ends_the_turn_and_keeps_its_work() {
    let project = Project::new(&[]).scripted([
        billed(30_000, calls([write("a", "1")])),
        billed(30_000, calls([write("b", "2")])),
        say("Done."),
    ]);
    project.configure("max_cost = 0.1\n[prices.gpt-9.1]\ninput = 2\noutput = 10");
    let flags = ["--model", "gpt-9.1", "--approve", "edits", "--json"];
    let ended = project.og(&[&["-p", "go"][..], &flags].concat()).exits(1).events("turnEnded").remove(0);
    assert_eq!((&ended["reason"], &ended["remedy"]), (&json!("costLimit"), &json!("continue")));
    assert_eq!((project.model.count(), project.read("b").as_str()), (2, "2"));
    project.og(&[&["-c", "-p", "continue"][..], &flags].concat()).exits(0);
}

#[test]
fn a_dropped_stream_is_estimated_and_counts_towards_max_cost() {
    // 33,000 bytes are about 10,000 tokens, which cost $0.10.
    let dropped = events(&[json!({"choices": [{"delta": {"content": "word ".repeat(6600)}}]})]);
    let page = raw(502, "<html><head><title>Bad Gateway</title></head><body>nginx</body></html>");
    let project = Project::new(&[]).scripted([page, dropped, calls([write("a", "1")])]);
    project.configure(&format!("max_cost = 0.1\n{PRICES}"));
    let run = project.og(&["-p", "go", "--json", "--approve", "edits"]).exits(1);
    let usages = run.events("usage");
    assert_eq!((usages.len(), &usages[0]["output"]), (2, &json!(10_000)));
    assert_eq!([&usages[1]["isEstimate"], &usages[1]["total"]["isEstimate"]], [false, true]);
    assert_has(&run.stderr, "this turn has cost about $0.1");
    assert_has(&run.stdout, "Bad Gateway. Retry 1");
    assert_lacks(&run.stdout, "<html>");
}

#[test]
fn completions_and_a_cancelled_reply_are_estimated() {
    let project = Project::new(&[("a.py", "x = \n")]).scripted([say("1"), say("2"), held(say("Well"))]);
    project.configure(PRICES);
    let mut editor = Editor::start(&project, Kind::Plugin);
    editor.open("a.py");
    let place = json!({"textDocument": {"uri": editor.uri("a.py")}, "position": {"line": 0, "character": 4}, "context": {"triggerKind": 1}});
    for _ in 0..2 {
        editor.request("textDocument/inlineCompletion", place.clone());
    }
    editor.request("og/prompt", json!({"text": "go"}));
    project.model.wait_for(3);
    editor.request("og/cancel", json!({}));
    editor.until_turns(1);
    let usages = editor.events("usage");
    assert_eq!([&usages[0]["purpose"], &usages[1]["purpose"]], ["completion", "reply"]);
    assert!(usages.iter().all(|usage| usage["isEstimate"] == true && usage["cost"].as_f64() > Some(0.0)));
    assert_eq!(usages[1]["total"]["requests"], 3);
}
