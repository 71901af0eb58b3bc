//! An LSP client with buffers of its own, and with the habits of the real ones.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{Call, PATIENCE, Project, Value, calls, json, say};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Reports a change before it answers, and refuses a stale version.
    Plain,
    /// Answers first, and says yes even to an edit that it skipped.
    Neovim,
    Plugin,
    /// Takes only the plain `changes` of a workspace edit.
    Minimal,
}

pub struct Editor {
    pub child: Child,
    pub stdin: Option<ChildStdin>,
    incoming: mpsc::Receiver<Value>,
    kind: Kind,
    root: PathBuf,
    last_id: u64,
    buffers: HashMap<String, (String, i64)>,
    modified: HashSet<String>,
    pub diagnostics: HashMap<String, Vec<Value>>,
    /// Everything that the server has sent.
    pub received: Vec<Value>,
    /// Typed at the top of a file just before the next edit to it is handled.
    pub overtaking_keys: Option<String>,
    /// Requests with these methods get an error.
    pub refuses: Vec<&'static str>,
    /// And these get no answer.
    pub ignores: Vec<&'static str>,
}

impl Editor {
    pub fn start(project: &Project, kind: Kind) -> Self {
        Self::with_folders(project, kind, &[""])
    }

    /// A plugin that takes the transcript as items, as ours do.
    pub fn with_items(project: &Project) -> Self {
        Self::declaring(project, Kind::Plugin, &[""], json!({"items": true}))
    }

    pub fn with_folders(project: &Project, kind: Kind, folders: &[&str]) -> Self {
        Self::declaring(project, kind, folders, json!(kind == Kind::Plugin))
    }

    fn declaring(project: &Project, kind: Kind, folders: &[&str], og: Value) -> Self {
        let mut command = project.command("og");
        let mut child =
            command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (sender, incoming) = mpsc::channel();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            while read_message(&mut stdout).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        let mut editor = Self {
            stdin: child.stdin.take(),
            child,
            incoming,
            kind,
            root: project.root.clone(),
            last_id: 0,
            buffers: HashMap::new(),
            modified: HashSet::new(),
            diagnostics: HashMap::new(),
            received: Vec::new(),
            overtaking_keys: None,
            refuses: Vec::new(),
            ignores: Vec::new(),
        };
        let folders: Vec<_> =
            folders.iter().map(|name| json!({"uri": editor.uri(name), "name": name})).collect();
        let mut capabilities = json!({"window": {"workDoneProgress": true}, "experimental": {"og": og}});
        if kind == Kind::Minimal {
            capabilities["workspace"] = json!({"applyEdit": true, "workspaceEdit": {}});
        }
        let name = if kind == Kind::Neovim { "Neovim" } else { "scripted" };
        editor.request("initialize", json!({"capabilities": capabilities, "rootUri": null, "workspaceFolders": folders, "clientInfo": {"name": name}}));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') {
            name.to_owned()
        } else {
            format!("file://{}", self.root.join(name).display())
        }
    }

    pub fn send_raw(&mut self, body: &str) {
        write!(self.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_raw(&message.to_string());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    #[track_caller]
    pub fn try_request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let (id, start) = (self.last_id, self.received.len());
        self.send(json!({"id": id, "method": method, "params": params}));
        let answer = |editor: &Self| {
            editor.received[start..]
                .iter()
                .find(|message| message["id"] == id && message["method"].is_null())
                .cloned()
        };
        self.until(method, |editor| answer(editor).is_some());
        answer(self).unwrap()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let answer = self.try_request(method, params);
        assert!(answer["error"].is_null(), "{method} failed: {answer}");
        answer["result"].clone()
    }

    /// Serves the server until `holds`.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !holds(self) {
            assert!(
                started.elapsed() < PATIENCE,
                "timed out waiting for {what}; last came {:#?}",
                self.received.iter().rev().take(6).collect::<Vec<_>>()
            );
            if let Ok(message) = self.incoming.recv_timeout(Duration::from_millis(10)) {
                self.received.push(message.clone());
                self.handle(&message);
            }
        }
    }

    fn handle(&mut self, message: &Value) {
        let (params, Some(method)) = (&message["params"], message["method"].as_str()) else { return };
        let answer = |result: Value| json!({"id": message["id"], "result": result});
        let uris = || params["uris"].as_array().unwrap().iter().map(|uri| uri.as_str().unwrap());
        match method {
            _ if self.ignores.contains(&method) => {}
            _ if self.refuses.contains(&method) => {
                self.send(json!({"id": message["id"], "error": {"code": -32601, "message": "no"}}))
            }
            "textDocument/publishDiagnostics" => {
                self.diagnostics.insert(
                    params["uri"].as_str().unwrap().into(),
                    params["diagnostics"].as_array().unwrap().clone(),
                );
            }
            "workspace/applyEdit" if self.kind == Kind::Minimal => {
                let plain = params["edit"]["changes"].as_object().unwrap().iter();
                let changes = plain.map(|(uri, edits)| json!({"textDocument": {"uri": uri}, "edits": edits}));
                self.apply(&changes.collect(), |applied| answer(json!({"applied": applied})))
            }
            "workspace/applyEdit" => {
                self.apply(&params["edit"]["documentChanges"], |applied| answer(json!({"applied": applied})))
            }
            "window/showDocument" => {
                self.open(params["uri"].as_str().unwrap());
                self.send(answer(json!({"success": true})));
            }
            "og/save" => {
                uris()
                    .filter(|uri| !params["confirm"].as_array().unwrap().contains(&json!(uri)))
                    .for_each(|uri| self.save(uri));
                self.send(answer(Value::Null));
            }
            "og/reload" => {
                uris().for_each(|uri| self.reload(uri));
                self.send(answer(Value::Null));
            }
            _ if message.get("id").is_some() => self.send(answer(Value::Null)),
            _ => {}
        }
    }

    fn apply(&mut self, changes: &Value, answer: impl Fn(bool) -> Value) {
        let [change] = &changes.as_array().unwrap()[..] else {
            panic!("an edit must be for one file: {changes}")
        };
        let Some(uri) = change["textDocument"]["uri"].as_str() else {
            let from = change["uri"].as_str().or(change["oldUri"].as_str()).unwrap();
            match change["newUri"].as_str() {
                Some(to) => std::fs::rename(self.path(from), self.path(to)).unwrap(),
                None => std::fs::remove_file(self.path(from)).unwrap(),
            }
            self.close(from);
            return self.send(answer(true));
        };
        self.open(uri);
        if let Some(keys) = self.overtaking_keys.take() {
            self.type_at(uri, 0, 0, &keys);
        }
        let (sent, version) = (change["textDocument"]["version"].as_i64(), self.buffers[uri].1);
        let is_current = sent.is_none_or(|sent| {
            if self.kind == Kind::Neovim { sent == 0 || sent >= version } else { sent == version }
        });
        if self.kind == Kind::Neovim {
            self.send(answer(true));
        }
        if is_current {
            let edits = change["edits"].as_array().unwrap().iter().rev();
            self.change(
                uri,
                edits.map(|edit| json!({"range": edit["range"], "text": edit["newText"]})).collect(),
            );
        }
        if self.kind != Kind::Neovim {
            self.send(answer(is_current));
        }
    }

    fn path(&self, name: &str) -> String {
        self.uri(name).replace("file://", "").replace("%5B", "[").replace("%5D", "]")
    }

    pub fn open(&mut self, name: &str) {
        if !self.buffers.contains_key(&self.uri(name)) {
            let text = std::fs::read_to_string(self.path(name)).unwrap_or_default();
            self.open_with(name, text.trim_start_matches('\u{feff}'));
        }
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        self.buffers.insert(self.uri(name), (text.into(), 0));
        self.notify("textDocument/didOpen", json!({"textDocument": {"uri": self.uri(name), "languageId": "text", "version": 0, "text": text}}));
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(&self.uri(name));
        self.modified.remove(&self.uri(name));
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn change(&mut self, name: &str, changes: Vec<Value>) {
        let uri = self.uri(name);
        let (text, version) = self.buffers.get_mut(&uri).unwrap();
        for change in &changes {
            let range = change
                .get("range")
                .map_or(0..text.len(), |range| offset(text, &range["start"])..offset(text, &range["end"]));
            text.replace_range(range, change["text"].as_str().unwrap());
        }
        *version += 3;
        self.modified.insert(uri.clone());
        let params = json!({"textDocument": {"uri": uri, "version": *version}, "contentChanges": changes});
        self.notify("textDocument/didChange", params);
    }

    pub fn type_at(&mut self, name: &str, line: usize, column: usize, keys: &str) {
        self.change(name, vec![json!({"range": Self::range((line, column), (line, column)), "text": keys})]);
    }

    pub fn save(&mut self, name: &str) {
        std::fs::write(self.path(name), self.text(name)).unwrap();
        self.modified.remove(&self.uri(name));
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    pub fn reload(&mut self, name: &str) {
        let text = String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned();
        self.change(name, vec![json!({"text": text})]);
        self.modified.remove(&self.uri(name));
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.buffers.contains_key(&self.uri(name))
    }

    /// Whether the buffer has changed since it was opened, saved or reloaded.
    pub fn is_modified(&self, name: &str) -> bool {
        self.modified.contains(&self.uri(name))
    }

    pub fn text(&self, name: &str) -> String {
        self.buffers.get(&self.uri(name)).map(|(text, _)| text.clone()).unwrap_or_default()
    }

    /// The URI of the conversation file, once it is open.
    pub fn chat(&self) -> String {
        self.buffers.keys().find(|uri| uri.contains("/state/og/")).cloned().unwrap_or_default()
    }

    pub fn range(start: (usize, usize), end: (usize, usize)) -> Value {
        json!({"start": {"line": start.0, "character": start.1}, "end": {"line": end.0, "character": end.1}})
    }

    /// The first line of each of a file's diagnostics.
    pub fn marks(&self, name: &str) -> Vec<usize> {
        let diagnostics = self.diagnostics.get(&self.uri(name)).into_iter().flatten();
        diagnostics
            .map(|diagnostic| diagnostic["range"]["start"]["line"].as_u64().unwrap() as usize)
            .collect()
    }

    #[track_caller]
    pub fn until_marks(&mut self, name: &str, lines: &[usize]) {
        self.until(&format!("marks at {lines:?} in {name}"), |editor| editor.marks(name) == lines);
    }

    pub fn params_of(&self, method: &str) -> Vec<&Value> {
        self.received
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    #[track_caller]
    pub fn until_message(&mut self, part: &str) {
        self.until(part, |editor| {
            editor
                .params_of("window/showMessage")
                .iter()
                .any(|shown| shown["message"].as_str().unwrap().contains(part))
        });
    }

    pub fn events(&self, kind: &str) -> Vec<&Value> {
        self.params_of("og/event").into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// Until this many turns have ended in all.
    #[track_caller]
    pub fn until_turns(&mut self, turns: usize) {
        let ended = |editor: &Self| match editor.kind {
            Kind::Plugin => editor.events("turnEnded").len(),
            _ => editor
                .params_of("$/progress")
                .iter()
                .filter(|progress| progress["value"]["kind"] == "end")
                .count(),
        };
        self.until("the end of a turn", |editor| ended(editor) >= turns);
    }

    /// For a plugin: does something, and then waits until og has nothing left to do about it.
    #[track_caller]
    pub fn until_idle_after(&mut self, act: impl FnOnce(&mut Self)) {
        self.request("og/sessions", json!({}));
        self.until_turn_has_settled();
        let before = self.events("idle").len();
        act(self);
        self.until("idle", |editor| editor.events("idle").len() > before);
    }

    /// The `idle` after a turn's end may come much later, and must not pass for that of the next step.
    fn until_turn_has_settled(&mut self) {
        self.until("idle", |editor| {
            let kinds = editor.params_of("og/event").into_iter().filter_map(|event| event["type"].as_str());
            kinds.rev().find(|kind| ["turnStarted", "turnEnded", "idle"].contains(kind)) != Some("turnEnded")
        });
    }

    /// For a plugin: has the model make these calls in one turn, and gives their results.
    #[track_caller]
    pub fn run(&mut self, project: &Project, made: impl IntoIterator<Item = Call>) -> Vec<String> {
        let made: Vec<_> = made.into_iter().collect();
        let count = made.len();
        project.model.then([calls(made), say("Done.")]);
        let turns = self.events("turnEnded").len();
        self.ask("go");
        self.until_turns(turns + 1);
        self.until_turn_has_settled();
        let results = project.model.results();
        results[results.len() - count..].to_vec()
    }

    pub fn notices(&self) -> String {
        self.events("notice").iter().map(|notice| format!("{}\n", notice["text"].as_str().unwrap())).collect()
    }

    pub fn execute(&mut self, command: &str, arguments: Value) {
        self.request("workspace/executeCommand", json!({"command": command, "arguments": arguments}));
    }

    pub fn ask(&mut self, text: &str) {
        self.execute("og.ask", json!([text]));
    }

    pub fn actions(&mut self, name: &str, range: Value, diagnostics: Value) -> Vec<Value> {
        let params = json!({"textDocument": {"uri": self.uri(name)}, "range": range, "context": {"diagnostics": diagnostics}});
        self.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }

    pub fn titles(&mut self, name: &str, line: usize) -> Vec<String> {
        let actions = self.actions(name, Self::range((line, 0), (line, 0)), json!([]));
        actions.iter().map(|action| action["title"].as_str().unwrap().to_owned()).collect()
    }

    /// Runs the first of `actions` whose title starts this way.
    #[track_caller]
    pub fn pick(&mut self, actions: &[Value], title: &str) {
        let action = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        let action = action.unwrap_or_else(|| panic!("no {title:?} in {actions:#?}"));
        assert!(action["edit"].is_null());
        self.execute(action["command"]["command"].as_str().unwrap(), action["command"]["arguments"].clone());
    }

    #[track_caller]
    pub fn act(&mut self, name: &str, line: usize, title: &str) {
        let actions = self.actions(name, Self::range((line, 0), (line, 0)), json!([]));
        self.pick(&actions, title);
    }

    /// For a plugin: waits for the open approval of this kind, and answers it.
    #[track_caller]
    pub fn decide(&mut self, kind: &str, verdict: &str, more: Value) {
        let mut params = self.approval(kind);
        params["verdict"] = verdict.into();
        params.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.request("og/decide", params);
    }

    /// The open approval of this kind, in the shape that `og/decide` takes.
    #[track_caller]
    pub fn approval(&mut self, kind: &str) -> Value {
        let open = |editor: &Self| {
            let events = editor.params_of("og/event");
            let latest = events.iter().rfind(|event| event["approval"]["kind"] == kind)?;
            let is_closed = editor
                .events("approvalClosed")
                .iter()
                .any(|closed| closed["approvalId"] == latest["approval"]["id"]);
            (!is_closed).then(|| (*latest).clone())
        };
        self.until(kind, |editor| open(editor).is_some());
        let event = open(self).unwrap();
        let mut approval = event["approval"].clone();
        (approval["sessionId"], approval["approvalId"]) =
            (event["sessionId"].clone(), approval["id"].clone());
        approval
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn offset(text: &str, position: &Value) -> usize {
    let start: usize =
        text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize).map(str::len).sum();
    let mut units = position["character"].as_u64().unwrap() as usize;
    let within = text[start..].chars().take_while(|&c| {
        !matches!(c, '\r' | '\n') && units.checked_sub(c.len_utf16()).map(|left| units = left).is_some()
    });
    start + within.map(char::len_utf8).sum::<usize>()
}

fn read_message(stdout: &mut impl BufRead) -> Option<Value> {
    let head: Vec<_> =
        stdout.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; head.first()?.strip_prefix("Content-Length: ")?.parse().ok()?];
    stdout.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
