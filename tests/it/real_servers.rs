//! A real Ollama and a real llama-server, on every wire that each offers. The model is far too
//! small to call tools, so the calls in the history come from the scripted one.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::support::*;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Set by `scripts/with-local-model`.
fn ollama() -> Option<(String, String)> {
    let found = std::env::var("OG_TEST_OLLAMA")
        .ok()
        .and_then(|_| Some((std::env::var("OG_BASE_URL").ok()?, std::env::var("OG_MODEL").ok()?)));
    has_peer("Ollama", found.is_some()).then_some(found)?
}

fn converse(url: &str, model: &str, wires: &[&str], window: usize) {
    let mut project = Project::new(&[("a.txt", "The word is plum.\n")]);
    project.call([read("a.txt"), read("missing")]);
    project.configure("guided = false\nmax_output_tokens = 16\nmax_steps = 1");
    project.set("OG_BASE_URL", url);
    project.set("OG_MODEL", model);
    for wire in wires {
        project.set("OG_WIRE", wire);
        let run = project.og(&["-c", "-p", "Which word was it?", "--json", "--tools", "read"]);
        let usage = run.events("usage").pop().unwrap_or_else(|| panic!("{wire}: {run:#?}"));
        assert!(
            usage["input"].as_u64().unwrap() > 100 && usage["output"].as_u64().unwrap() > 0,
            "{wire}: {usage}"
        );
        assert_eq!(usage["window"], window);
        // With one step of 16 tokens, the turn may end at either of og's own limits, and at no other error.
        if let Some(error) = run.events("turnEnded")[0]["error"].as_str() {
            let limits = ["The reply was cut at the output limit.", "Stopped at the limit of 1 step."];
            assert!(limits.iter().any(|limit| error.starts_with(limit)), "{wire}: {error}");
        }
    }
    assert_has(&project.og(&["models"]).exits(0).stdout, model);
}

#[test]
fn ollama_on_four_wires() {
    let Some((url, model)) = ollama() else { return };
    converse(&url, &model, &["", "openai", "responses", "anthropic"], 8192);
}

#[test]
fn llama_server_on_three_wires() {
    let (Some((url, model)), true) = (ollama(), has_program("llama-server")) else { return };
    let project = Project::new(&[]);
    let shown = project
        .pipe(
            "curl",
            &["-s", &url.replace("/v1", "/api/show"), "-d", &json!({"model": model}).to_string()],
            "",
        )
        .stdout;
    let shown: Value = serde_json::from_str(&shown).unwrap();
    let weights =
        shown["modelfile"].as_str().unwrap().lines().find_map(|line| line.strip_prefix("FROM ")).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/tools.jinja");
    let mut command = project.command("llama-server");
    command.args(["-m", weights, "--alias", &model, "--chat-template-file", template, "--port", &port]);
    command.args("--host 127.0.0.1 -c 2048 -np 1 -t 1 --offline".split(' ')).env("OMP_NUM_THREADS", "1");
    let _server = Server(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let root = format!("http://127.0.0.1:{port}");
    eventually("llama-server", || {
        project.pipe("curl", &["-sf", &format!("{root}/health")], "").code == Some(0)
    });
    converse(&root, &model, &["", "responses", "anthropic"], 2048);
}
