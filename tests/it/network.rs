//! Retries, time limits, proxies and certificates.

use std::io::{BufRead, BufReader};

use crate::support::*;

fn busy(status: u16, header: (&str, &str)) -> Reply {
    Reply {
        headers: vec![(header.0.into(), header.1.into())],
        ..raw(status, r#"{"error":{"message":"busy"}}"#)
    }
}

#[test]
fn retries_are_bounded_and_obey_the_server() {
    let soon = || busy(529, ("retry-after-ms", "1"));
    let cases = [
        (vec![busy(429, ("retry-after", "1")), say("ok")], 0, "Retry 1 in 1.0 s"),
        (vec![busy(503, ("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")), say("ok")], 0, "in 0.0 s"),
        (
            vec![
                raw(200, r#"data: {"error":{"type":"overloaded_error","message":"Overloaded"}}"#),
                say("ok"),
            ],
            0,
            "Retry 1",
        ),
        (vec![soon(); 13], 1, "gave up after 13 tries"),
        (
            vec![
                raw(200, r#"data: {"type":"error","error":{"type":"api_error","message":"Internal"}}"#),
                say("ok"),
            ],
            0,
            "Retry 1",
        ),
        (vec![raw(200, r#"data: {"choices":[{"delta":{"content":"Half"}}]}"#), say("ok")], 0, "incomplete"),
        (
            vec![raw(200, r#"data: {"choices":[{"finish_reason":"MALFORMED_FUNCTION_CALL"}]}"#), say("ok")],
            0,
            "MALFORMED",
        ),
        (vec![busy(429, ("retry-after", "3600"))], 1, "wait of 3600 s"),
        (
            vec![raw(429, r#"{"error":{"message":"slow","details":[{"retryDelay":"999s"}]}}"#)],
            1,
            "wait of 999 s",
        ),
        (vec![busy(500, ("x-should-retry", "false"))], 1, "busy"),
        (vec![raw(429, r#"{"error":{"code":"insufficient_quota","message":"pay"}}"#)], 1, "pay"),
        (vec![raw(500, &recording("llama-chat-history-with-broken-arguments.http500.json"))], 1, "500"),
        (vec![busy(307, ("location", "http://elsewhere.invalid/"))], 1, "redirects to"),
    ];
    for (script, code, words) in cases {
        let project = Project::new(&[]).scripted(script.clone());
        assert_has(&project.og(&["-p", "go"]).exits(code).stderr, words);
        assert_eq!(project.model.count(), script.len(), "{words}");
    }
}

#[test]
fn an_error_is_sorted_by_its_codes_and_never_by_an_echo_of_the_prompt() {
    let prompt = "Tools are not supported here, so check the signature and mind the context window";
    let failed = json!({"type": "response.failed", "response": {"instructions": prompt, "error": {"code": "server_error", "message": "Oops"}}});
    let mut project = Project::new(&[]).scripted([raw(200, &format!("data: {failed}\n\n")), say("ok")]);
    project.set("OG_WIRE", "responses");
    project.og(&["-p", prompt]).exits(0);
    assert_eq!(project.model.body(0), project.model.body(1));

    let cases = [
        (400, json!({"message": format!("Invalid value: {prompt}")}), "Invalid value", Value::Null),
        (400, json!({"message": "Bad text 'mind the context window' there"}), "Bad text", Value::Null),
        (
            400,
            json!({"message": "Function tools with reasoning_effort are not supported"}),
            "`wire = \"responses\"`",
            json!("settings"),
        ),
        (
            400,
            json!({"message": "Provider returned error", "metadata": {"raw": r#"{"error":{"message":"the real cause"}}"#}}),
            "the real cause",
            Value::Null,
        ),
        (400, json!({"message": "Your credit balance is too low"}), "Add credit", json!("login")),
        (404, json!({"code": "model_not_found", "message": "No"}), "`og models`", json!("pickModel")),
        (
            400,
            json!({"message": "This model's maximum prompt length is 9000"}),
            "too long for this model",
            Value::Null,
        ),
    ];
    for (status, error, words, remedy) in cases {
        let project = Project::new(&[]).scripted([raw(status, &json!({"error": error}).to_string())]);
        let run = project.og(&["-p", prompt, "--json"]).exits(1);
        assert_has(&run.stderr, words);
        assert_eq!(run.stderr.contains("too long"), words.contains("too long"));
        assert_eq!((project.model.count(), &run.events("turnEnded")[0]["remedy"]), (1, &remedy), "{words}");
    }
}

#[test]
fn a_silent_server_and_a_countdown_are_shown_and_can_be_cancelled() {
    let project = Project::new(&[]).scripted([held(raw(200, "")), busy(429, ("retry-after", "100"))]);
    let mut editor = Editor::start(&project, Kind::Plugin);
    for (turn, words) in ["silent for", "retry 1 in 9"].into_iter().enumerate() {
        editor.request("og/prompt", json!({"text": "go"}));
        let has_words = |event: &&Value| event["text"].as_str().unwrap().contains(words);
        editor.until(words, |editor| editor.events("activity").iter().any(has_words));
        editor.request("og/cancel", json!({}));
        editor.until("the turn's end", |editor| editor.events("turnEnded").len() > turn);
    }
    assert!(editor.events("turnEnded").iter().all(|event| event["reason"] == "cancelled"));
}

#[test]
fn the_first_byte_and_the_next_have_separate_limits() {
    let answer = "data: {\"choices\":[{\"delta\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]}\n\n";
    let late = || Reply { pace_ms: 1500, ..raw(200, answer) };
    let project = Project::new(&[]).scripted([late(), held(say("stuck")), late()]);
    project.configure("idle_timeout = 1");
    project.og(&["-p", "go"]).exits(0);
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "`idle_timeout`");
    project.configure("first_byte_timeout = 1");
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "`first_byte_timeout`");
}

#[test]
fn loopback_goes_direct_and_the_rest_through_the_proxy() {
    let proxy = Model::start([raw(400, "from the proxy")]);
    let mut project = Project::new(&[]).scripted([say("ok")]);
    project.set("http_proxy", &proxy.url().replace("/v1", ""));
    project.og(&["-p", "go"]).exits(0);
    assert!(proxy.count() == 0 && proxy.state().lookups.is_empty());

    project.set("OG_BASE_URL", "http://model.invalid/v1");
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "from the proxy");
    assert_eq!(proxy.state().requests[0].path, "http://model.invalid/v1/chat/completions");
}

#[test]
fn a_company_ca_is_trusted_once_it_is_named() {
    let mut project = Project::new(&[]).scripted([say("ok"), say("ok")]);
    let certify = "key='-newkey rsa:2048 -nodes'
        openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=ca &&
        openssl req -x509 $key -keyout key.pem -out cert.pem -subj /CN=og -CA ca.pem -CAkey ca.key \
          -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    project.pipe("sh", &["-c", certify], "").exits(0);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/tls_front.py");
    let python = std::env::var("OG_TEST_PYTHON").unwrap_or("python3".into());
    let mut front = project
        .command(&python)
        .args([script, &project.model.port.to_string()])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let port = BufReader::new(front.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    project.set("OG_BASE_URL", &format!("https://127.0.0.1:{port}/v1"));

    let refused = project.og(&["-p", "go"]).exits(1).stderr;
    ["UnknownIssuer", "`ca_file`"].iter().for_each(|part| assert_has(&refused, part));
    assert_lacks(&refused, "Retry");
    project.configure("ca_file = 'ca.pem'");
    project.og(&["-p", "go"]).exits(0);
    project.configure("");
    project.set("SSL_CERT_FILE", "ca.pem");
    project.og(&["-p", "go"]).exits(0);
    front.wait().unwrap();
}

#[test]
fn slips_in_the_address_or_the_key_are_mended_or_named() {
    let mut project = Project::new(&[]).scripted([say("ok"), say("ok")]);
    for url in [project.model.url().replace("http://", "") + "/", project.model.url() + "/chat/completions"] {
        project.set("OG_BASE_URL", &url);
        project.og(&["-p", "go"]).exits(0);
    }
    project.set("OG_BASE_URL", &project.model.url().replace("v1", "v2"));
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "/v2/chat/completions answered 404");
    project.set("OPENCODE_API_KEY", "\"dummy\"\n");
    let quoted = project.og(&["-p", "go"]).exits(1).stderr;
    assert_has(&quoted, "has quotes around it");
    assert_lacks(&quoted, "dummy");
}

#[test]
fn a_socks_proxy_is_spoken_to_as_one() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::new(&[]);
    project.set("ALL_PROXY", &format!("socks5h://{}", proxy.local_addr().unwrap()));
    project.set("OG_BASE_URL", "http://model.invalid/v1");
    let greeting = std::thread::spawn(move || {
        let mut version = [0];
        std::io::Read::read_exact(&mut proxy.accept().unwrap().0, &mut version).map(|()| version)
    });
    assert_has(&project.og(&["-p", "go"]).exits(1).stderr, "through the proxy in ALL_PROXY");
    assert_eq!(greeting.join().unwrap().unwrap(), [5]);
}
