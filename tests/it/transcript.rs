//! The items that a plugin draws: live, on request, and after a restart.

use crate::support::*;

/// A reply that ends with this reason, or that breaks off if there is none.
fn streamed(text: &str, finish: Option<&str>) -> Reply {
    let chunk = json!({"choices": [{"delta": {"content": text}, "finish_reason": finish}]});
    let end = if finish.is_some() { "data: [DONE]\n\n" } else { "" };
    raw(200, &format!("data: {chunk}\n\n{end}"))
}

/// What a client has after it has followed each event, with no other knowledge.
fn drawn(editor: &Editor) -> Vec<Value> {
    let mut items: Vec<Value> = Vec::new();
    for event in editor.params_of("og/event") {
        let place = |id: &Value| items.iter().position(|item| item["id"] == *id).unwrap();
        match event["type"].as_str().unwrap() {
            "itemAdded" => items.push(event["item"].clone()),
            "itemChanged" => {
                let index = place(&event["item"]["id"]);
                items[index] = event["item"].clone();
            }
            "itemExtended" => {
                let (index, key) =
                    (place(&event["id"]), if event["kind"] == "tool" { "output" } else { "text" });
                let text = [items[index][key].as_str().unwrap(), event["text"].as_str().unwrap()].concat();
                items[index][key] = text.into();
            }
            "itemRemoved" => _ = items.remove(place(&event["id"])),
            "itemsReplaced" => items.clone_from(event["items"].as_array().unwrap()),
            _ => {}
        }
    }
    items
}

/// Ids differ after a restart, since transient items had some.
fn saved(items: &[Value]) -> Vec<Value> {
    let mut saved: Vec<_> = items.iter().filter(|item| item["transient"] == false).cloned().collect();
    for item in &mut saved {
        item["id"] = Value::Null;
    }
    saved
}

fn texts(items: &[Value], kind: &str) -> Vec<Value> {
    items.iter().filter(|item| item["kind"] == kind).map(|item| item["text"].clone()).collect()
}

fn after_restart(project: &Project, editor: Editor, id: &Value) -> Vec<Value> {
    drop(editor);
    let mut editor = Editor::with_items(project);
    editor.request("og/session", json!({"sessionId": id}))["items"].as_array().unwrap().clone()
}

#[test]
fn a_retried_reply_replaces_the_dead_one_and_a_continued_one_extends_it() {
    let project = Project::new(&[]).scripted([
        streamed("```\ndead", None),
        streamed("```\nfirst ", Some("length")),
        streamed("broken", None),
        streamed("second\n```", Some("stop")),
    ]);
    let mut editor = Editor::with_items(&project);
    editor.until_idle_after(|editor| editor.ask("go"));
    assert_eq!(texts(&drawn(&editor), "reply"), ["```\nfirst second\n```"]);
}

#[test]
fn a_prompt_that_steers_is_queued_until_it_is_heard_and_begins_no_turn() {
    let project = Project::new(&[]).scripted([held(say("First.")), say("Second."), say("Third.")]);
    let mut editor = Editor::with_items(&project);
    editor.ask("go");
    project.model.wait_for(1);
    editor.ask("yes");
    editor.until("the queued prompt", |editor| drawn(editor).iter().any(|item| item["state"] == "queued"));
    editor.until_idle_after(|_| project.model.release());
    editor.until_idle_after(|editor| editor.ask("yes"));
    let id = editor.request("og/session", json!({}))["sessionId"].clone();
    let items = after_restart(&project, editor, &id);
    let prompts = items.iter().filter(|item| item["kind"] == "prompt");
    let prompts: Vec<_> =
        prompts.map(|item| json!([item["text"], item["turn"], item["beginsTurn"], item["state"]])).collect();
    assert_eq!(
        json!(prompts),
        json!([["go", 1, true, "done"], ["yes", 1, false, "done"], ["yes", 2, true, "done"]])
    );
}

#[test]
fn a_turn_that_a_reload_ends_was_interrupted_and_not_cancelled() {
    let project = Project::new(&[]).scripted([held(say("Half")), say("ok")]);
    let mut editor = Editor::with_items(&project);
    let id = editor.request("og/prompt", json!({"text": "go"}))["sessionId"].clone();
    project.model.wait_for(1);
    editor.request("shutdown", Value::Null);
    editor.until_turns(1);
    assert_has(&json!(after_restart(&project, editor, &id)).to_string(), "was interrupted");
    project.model.release();
    project.og(&["-c", "-p", "more"]).exits(0);
    assert_has(&project.model.heard(), "The user did not cancel it");
}

fn random_reply(random: &mut fastrand::Rng, number: usize) -> Reply {
    let text = format!("reply {number} ");
    match random.u8(..12) {
        0 => streamed(&text, Some("length")),
        1 => streamed(&text, None),
        2 => raw(400, "{\"error\": {\"message\": \"no\"}}"),
        3 => calls([read("a"), read("missing")]),
        4 => Reply { text, ..calls([write(&format!("new{number}"), "x\n")]) },
        5 => calls([bash("echo out; sleep 0.01; exit 3"), read("a")]),
        6 => Reply { reasoning: "Hm.".into(), pace_ms: 3, ..say(&text) },
        _ => Reply { pace_ms: random.u64(..4), ..say(&text) },
    }
}

#[test]
fn property_the_live_transcript_is_the_replayed_one() {
    let mut states = std::collections::BTreeSet::new();
    for seed in 0..std::env::var("OG_TEST_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let project = Project::new(&[("a", "text\n")])
            .scripted((0..200).map(|number| random_reply(&mut random, number)));
        let mut editor = Editor::with_items(&project);
        let id = editor.request("og/prompt", json!({"text": "go"}))["sessionId"].clone();
        for step in 0..30 {
            let (method, params) = match random.u8(..12) {
                0 => ("og/cancel", json!({})),
                1 => ("og/rewind", json!({})),
                2 => ("og/redo", json!({})),
                3 => ("og/undo", json!({})),
                4 => ("workspace/executeCommand", json!({"command": "og.acceptAll"})),
                5 => ("workspace/executeCommand", json!({"command": "og.rejectAll", "arguments": ["why"]})),
                _ => ("og/prompt", json!({"text": format!("prompt {step}")})),
            };
            editor.try_request(method, params);
            std::thread::sleep(std::time::Duration::from_millis(random.u64(..60)));
        }
        // A turn that is over cannot add to what has been asked for.
        eventually("the client to have what the server has", || {
            editor.request("og/cancel", json!({}));
            let session = editor.request("og/session", json!({}));
            session["busy"] == false && session["items"] == json!(drawn(&editor))
        });
        editor.until_idle_after(|editor| {
            eventually("a quiet moment", || {
                editor.try_request("og/prompt", json!({"text": "/cost"}))["error"].is_null()
            })
        });
        let live = saved(&drawn(&editor));
        states.extend(
            live.iter().map(|item| {
                format!("{} {}", item["kind"].as_str().unwrap(), item["state"].as_str().unwrap())
            }),
        );
        assert_eq!(saved(&after_restart(&project, editor, &id)), live, "seed {seed}");
    }
    for state in ["reply done", "tool done", "tool failed", "notice done", "ending done"] {
        assert!(states.contains(state), "too tame: {states:?}");
    }
}
