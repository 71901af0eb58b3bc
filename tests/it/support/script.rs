//! Short ways to write a model's script, and to ask what it heard.

use super::{Model, Reply, Value, eventually, json};

pub type Call = (String, Value);

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn calls(calls: impl IntoIterator<Item = Call>) -> Reply {
    Reply { calls: calls.into_iter().collect(), ..Reply::default() }
}

pub fn held(reply: Reply) -> Reply {
    Reply { hold: true, ..reply }
}

pub fn when(text: &str, reply: Reply) -> Reply {
    Reply { when: text.into(), ..reply }
}

pub fn raw(status: u16, body: &str) -> Reply {
    Reply { status: Some(status), raw: Some(vec![body.into()]), ..Reply::default() }
}

pub fn tool(name: &str, arguments: Value) -> Call {
    (name.into(), arguments)
}

pub fn read(path: &str) -> Call {
    tool("read", json!({"path": path}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Call {
    tool("edit", json!({"path": path, "oldText": old, "newText": new}))
}

pub fn write(path: &str, content: &str) -> Call {
    tool("write", json!({"path": path, "content": content}))
}

pub fn rename(path: &str, to: &str) -> Call {
    tool("move", json!({"path": path, "to": to}))
}

pub fn delete(path: &str) -> Call {
    tool("move", json!({"path": path}))
}

pub fn bash(command: &str) -> Call {
    tool("bash", json!({"command": command}))
}

impl Model {
    pub fn then(&self, script: impl IntoIterator<Item = Reply>) {
        self.state().script.extend(script);
    }

    pub fn page(&self, path: &str, json: Value) {
        self.state().pages.insert(path.into(), json);
    }

    pub fn pose_as_ollama(&self) {
        self.page("/api/version", json!({"version": "0.24.0"}));
        for (path, name) in [
            ("/api/tags", "ollama-api-tags.json"),
            ("/api/ps", "ollama-api-ps.json"),
            ("/api/show", "ollama-api-show-tools-trimmed.json"),
        ] {
            self.page(path, serde_json::from_str(&recording(name)).unwrap());
        }
    }

    pub fn count(&self) -> usize {
        self.state().requests.len()
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) {
        eventually("a request to the model", || self.count() >= requests);
    }

    pub fn body(&self, index: usize) -> Value {
        self.state().requests[index].body.clone()
    }

    pub fn last(&self) -> Value {
        self.body(self.count() - 1)
    }

    /// The text of the last request's messages in this role.
    pub fn messages(&self, role: &str) -> Vec<String> {
        let messages = self.last()["messages"].as_array().unwrap().clone();
        let in_role = messages.iter().filter(|message| message["role"] == role);
        in_role.map(|message| message["content"].as_str().unwrap_or_default().to_owned()).collect()
    }

    pub fn results(&self) -> Vec<String> {
        self.messages("tool")
    }

    /// The first request's system prompt.
    pub fn system(&self) -> String {
        self.body(0)["messages"][0]["content"].as_str().unwrap().to_owned()
    }

    /// All that the user, the tools and og have told the model.
    pub fn heard(&self) -> String {
        [self.messages("user"), self.results()].concat().join("\n")
    }
}

/// A response body from a real server.
pub fn recording(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/recordings/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// A command that the model marks as a check.
pub fn check(command: &str) -> Call {
    tool("bash", json!({"command": command, "check": true}))
}
