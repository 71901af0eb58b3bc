//! `og acp` with requests that overlap, which the SDK's client in `acp.rs` sends one at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc;

use crate::support::*;

struct Client {
    og: Child,
    incoming: mpsc::Receiver<Value>,
    last_id: u64,
}

impl Client {
    fn start(project: &Project) -> Self {
        let mut og = project.command("og").arg("acp").stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(og.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, incoming) = mpsc::channel();
        std::thread::spawn(move || {
            lines
                .map(|line| serde_json::from_str(&line).unwrap())
                .try_for_each(|message| sender.send(message))
        });
        let mut client = Self { og, incoming, last_id: 0 };
        let id = client.request("initialize", json!({"protocolVersion": 1}));
        client.result(id);
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.og.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    fn next(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::repeat_with(|| self.incoming.recv_timeout(PATIENCE).unwrap()).find(is_wanted).unwrap()
    }

    fn result(&self, id: u64) -> Value {
        self.next(|message| message["id"] == id && message["method"].is_null())["result"].clone()
    }

    fn new_session(&mut self, project: &Project) -> Value {
        let id = self.request("session/new", json!({"cwd": project.root, "mcpServers": []}));
        self.result(id)["sessionId"].clone()
    }

    fn prompt(&mut self, session: &Value, text: &str) -> u64 {
        self.request(
            "session/prompt",
            json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}),
        )
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.og.kill().unwrap();
        self.og.wait().unwrap();
    }
}

#[test]
fn undo_leaves_what_another_session_did_during_a_command() {
    let waits = bash("touch begun; until [ -e ../go ]; do sleep 0.02; done");
    let project = Project::new(&[("b", "old\n")]).scripted([
        calls([waits]),
        calls([edit("b", "old", "new")]),
        say("B"),
        say("A"),
    ]);
    project.configure("approve = 'all'");
    let mut client = Client::start(&project);
    let first = client.new_session(&project);
    let second = client.new_session(&project);

    let running = client.prompt(&first, "run");
    eventually("the command", || project.has("begun"));
    let editing = client.prompt(&second, "edit");
    client.result(editing);
    project.write("../go", "");
    client.result(running);
    let undoing = client.prompt(&first, "/undo");
    let question = client.next(|message| message["method"] == "session/request_permission");
    assert_has(&question.to_string(), "while a command ran: begun.");
    client.send(
        json!({"id": question["id"], "result": {"outcome": {"outcome": "selected", "optionId": "accept"}}}),
    );
    client.result(undoing);
    assert_eq!((project.has("begun"), project.read("b").as_str()), (false, "new\n"));
}

#[test]
fn a_prompt_straight_after_a_cancel_gets_its_own_questions() {
    let project = Project::new(&[]).scripted([held(say("")), calls([bash("touch ran")]), say("ok")]);
    let mut client = Client::start(&project);
    let session = client.new_session(&project);
    let first = client.prompt(&session, "one");
    project.model.wait_for(1);
    client.send(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    let second = client.prompt(&session, "two");

    assert_eq!(client.result(first)["stopReason"], "cancelled");
    let question = client.next(|message| message["method"] == "session/request_permission");
    client.send(
        json!({"id": question["id"], "result": {"outcome": {"outcome": "selected", "optionId": "accept"}}}),
    );
    assert_eq!(client.result(second)["stopReason"], "end_turn");
    assert!(project.has("ran"));
}
