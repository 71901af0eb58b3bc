//! Streams as servers really send them, recorded ones among them.

use crate::conformance::use_wire;
use crate::support::*;

fn sse(deltas: &[Value], finish: &str) -> String {
    let events = deltas
        .iter()
        .map(|delta| json!({"choices": [{"delta": delta}]}))
        .chain([json!({"choices": [{"finish_reason": finish}]})]);
    events.map(|event| format!("data: {event}\n\n")).collect()
}

fn fragment(index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: impl Into<Value>) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}}]})
}

fn spelled(text: &str) -> String {
    sse(&text.chars().map(|c| json!({"content": c})).collect::<Vec<_>>(), "stop")
}

/// The results of the calls in a reply with this body.
fn results_of(body: &str) -> Vec<String> {
    let project = Project::new(&[("x", "ex"), ("y", "why")]).scripted([raw(200, body), say("ok")]);
    project.og(&["-p", "go", "--approve", "all"]).exits(0);
    assert_eq!(project.read("x"), "ex");
    project.model.results()
}

fn run_of(body: &str) -> Run {
    Project::new(&[]).scripted([raw(200, body)]).og(&["-p", "go"])
}

#[test]
fn calls_are_told_apart_without_indexes_or_ids() {
    let (a, b) = (Some("call_a"), Some("call_b"));
    for (indexes, ids) in [
        ([Some(0); 2], [a, b]),
        ([None; 2], [a, b]),
        ([Some(0); 2], [None; 2]),
        ([None; 2], [None; 2]),
        ([Some(0), Some(1)], [a, a]),
    ] {
        let deltas = [
            fragment(indexes[0], ids[0], Some("read"), r#"{"path""#),
            fragment(indexes[0], None, None, r#":"x"}"#),
            fragment(indexes[1], ids[1], Some("read"), json!({"path": "y"})),
        ];
        assert_eq!(results_of(&sse(&deltas, "stop")), ["1\tex", "1\twhy"], "{indexes:?} {ids:?}");
    }
    assert_has(
        &results_of(&sse(&[fragment(None, a, Some("read"), "")], "tool_calls"))[0],
        "\"path\" is missing",
    );
}

#[test]
fn an_id_that_repeats_across_replies_is_replaced_only_then() {
    let reading = |path| {
        raw(200, &sse(&[fragment(None, Some("read:0"), Some("read"), json!({"path": path}))], "tool_calls"))
    };
    let project =
        Project::new(&[("x", "ex"), ("y", "why")]).scripted([reading("x"), reading("y"), say("ok")]);
    project.og(&["-p", "go"]).exits(0);
    assert_eq!(project.model.results(), ["1\tex", "1\twhy"]);
    assert_eq!(project.model.last().to_string().matches("read:0").count(), 2);
}

#[test]
fn a_call_written_as_text_is_recovered_unless_it_is_quoted() {
    let xml = "<function=read><parameter=path>x</parameter></function></tool_call>";
    for text in [xml, r#"Sure. <tool_call>[{"name": "read", "arguments": {"path": "x"}}]</tool_call>"#] {
        assert_eq!(results_of(&spelled(text)), ["1\tex"]);
    }
    for text in [format!("Like so:\n```\n{xml}\n```"), format!("`{xml}`"), xml.replace("read", "teleport")] {
        assert_eq!(run_of(&spelled(&text)).exits(0).stdout.trim_end(), text);
    }
}

#[test]
fn a_body_may_be_split_at_any_byte() {
    let body = sse(
        &[fragment(None, None, Some("write"), json!({"path": "f", "content": "ñ語🦀"}).to_string())],
        "stop",
    );
    let chunks = body.bytes().map(|byte| vec![byte]).collect();
    let project =
        Project::new(&[]).scripted([Reply { raw: Some(chunks), pace_ms: 1, ..Reply::default() }, say("ok")]);
    project.og(&["-p", "go", "--approve", "edits"]).exits(0);
    assert_eq!(project.read("f"), "ñ語🦀");
}

#[test]
fn fillers_and_harmless_chunks_pass() {
    let body = concat!(
        ":\n\n: wait\n\ndata: : wait\n\ndata:\n\ndata: {\"choices\":[]}\n\n",
        "data:{\"choices\":[{\"delta\":{\"role\":\"\",\"content\":\"Hi\"}}],\"error\":null}\r\n\r\n",
        "data: {\"choices\":\ndata: [{\"finish_reason\":\"stop\"}]}\n\ndata: {\"choices\":[],\"usage\":{\"prompt_tokens\":40,\"completion_tokens\":2}}\n\n"
    );
    let run = run_of(body).exits(0);
    assert_eq!(run.stdout, "Hi\n");
    assert_has(&run.stderr, "42 tokens used");
}

#[test]
fn a_failure_inside_a_200_fails_the_turn() {
    let cases = [
        ("data: {\"error\":{\"message\":\"too big\"}}\n\n".to_owned(), "too big"),
        ("error: no luck\n".into(), "no luck"),
        ("{\n  \"error\": {\n    \"message\": \"bare\"\n  }\n}".into(), "bare"),
        (
            sse(&[json!({"content": "Some"})], "")
                + "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"broke\"}}\n\n",
            "broke",
        ),
        ("data: [DONE]\n\n".into(), "without a reply"),
        ("<html>Welcome</html>".into(), "It began: <html>Welcome"),
        (sse(&[json!({"content": "Some"})], "content_filter"), "content_filter"),
    ];
    for (body, words) in cases {
        assert_has(&run_of(&body).exits(1).stderr, words);
    }
    run_of(&sse(&[json!({"content": "No call."})], "tool_calls")).exits(0);
}

#[test]
fn a_cut_call_never_runs() {
    for finish in ["length", "tool_calls"] {
        let results = results_of(&sse(
            &[fragment(Some(0), None, Some("write"), r#"{"path":"x","content":"hal"#)],
            finish,
        ));
        assert_has(&results[0], "Send it again, smaller");
    }
}

#[test]
fn a_refused_reply_runs_no_call_and_says_why() {
    let events = [
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "toolu_1", "name": "write", "input": {"path": "x", "content": "y"}}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": {"explanation": "It is against policy."}}}),
    ];
    let mut project = Project::new(&[])
        .scripted([raw(200, &events.map(|event| format!("data: {event}\n\n")).concat()), say("ok")]);
    use_wire(&mut project, "anthropic");
    assert_has(&project.og(&["-p", "go", "--approve", "all"]).exits(1).stderr, "It is against policy.");
    assert!(!project.has("x"));
    project.og(&["-c", "-p", "then this"]).exits(0);
}

#[test]
fn content_may_be_a_list_of_thinking_and_text() {
    let chunks = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hmm"}]}, {"type": "text", "text": "Done"}]);
    let run = run_of(&sse(&[json!({"content": chunks})], "stop")).exits(0);
    assert_eq!((run.stdout.as_str(), run.stderr.starts_with("hmm")), ("Done\n", true));
}

#[test]
fn reasoning_stays_out_of_the_answer() {
    let split = sse(&[json!({"content": "hmm</th"}), json!({"content": "ink>Done"})], "stop");
    for (body, answer) in [
        (split, "Done\n"),
        (spelled("<think>hmm</think>\n\nDone"), "Done\n"),
        (spelled("Use `</think>` there"), "Use `</think>` there\n"),
    ] {
        assert_eq!(run_of(&body).exits(0).stdout, answer);
    }
    assert_has(
        &run_of(&sse(&[json!({"reasoning_content": "hmm", "content": ""})], "stop")).stderr,
        "hmm\nWarning: The model stopped with no answer",
    );
}

#[test]
fn wires_own_failures_are_reported() {
    let exception = crate::wires::converse::frame(
        &[(":message-type", "exception"), (":exception-type", "validationException")],
        &json!({"message": "bad input"}),
    );
    let mut damaged = exception.clone();
    damaged[20] ^= 1;
    let cases = [
        ("google", br#"data: {"candidates":[{"finishReason":"RECITATION"}]}"#.to_vec(), "RECITATION"),
        (
            "responses",
            br#"data: {"type":"response.failed","response":{"error":{"message":"it failed"}}}"#.to_vec(),
            "it failed",
        ),
        ("bedrock", exception, "validationException: bad input"),
        ("bedrock", damaged, "damaged frame"),
    ];
    for (wire, body, words) in cases {
        let mut project = Project::new(&[]).scripted([Reply { raw: Some(vec![body]), ..Reply::default() }]);
        use_wire(&mut project, wire);
        assert_has(&project.og(&["-p", "go"]).exits(1).stderr, words);
    }
}

#[test]
fn recorded_streams_are_read_rightly() {
    let names = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recordings")).unwrap();
    let names: Vec<_> = names
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .filter(|name| !name.ends_with(".json"))
        .collect();
    assert_eq!(names.len(), 19);
    for name in names {
        let wires = [
            ("-chat-", "openai"),
            ("-messages-", "anthropic"),
            ("-responses-", "responses"),
            ("-native-", "ollama"),
            ("-gemini-", "google"),
        ];
        let mut project =
            Project::new(&[("a.py", "A"), ("b.py", "B")]).scripted(vec![raw(200, &recording(&name)); 4]);
        use_wire(&mut project, wires.iter().find(|(part, _)| name.contains(part)).unwrap().1);
        project.set("OG_MAX_STEPS", "1");
        project.configure("retry_timeout = 1");
        let run = project.og(&["-p", "go", "--json", "--approve", "all"]);
        let outputs: Vec<_> = run
            .events("toolFinished")
            .iter()
            .map(|event| event["output"].as_str().unwrap().to_owned())
            .collect();
        match name {
            _ if name.contains("parallel") => assert_eq!(outputs, ["1\tA", "1\tB"], "{name}"),
            _ if name.contains("gemini") => assert_has(&outputs[0], "greet.py does not exist"),
            _ if name.contains("cut-by") => assert_has(&outputs[0], "cut off"),
            _ if name.contains("reasoning") => {
                assert!(!run.events("reasoning").is_empty() && outputs.is_empty(), "{name}")
            }
            _ => assert_eq!(run.events("turnEnded")[0]["reason"], "failed", "{name}"),
        }
    }
}
