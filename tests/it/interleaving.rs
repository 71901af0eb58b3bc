//! Seeded runs of typing, proposing, accepting and rejecting. Nothing typed is ever lost, and no
//! byte outside an accepted hunk changes.

use crate::support::*;

struct World {
    random: fastrand::Rng,
    project: Project,
    editor: Editor,
    ending: &'static str,
    /// Each key is a character that occurs nowhere else.
    typed: Vec<char>,
    turns: usize,
    applied: usize,
    conflicts: usize,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let ending = ["\n", "\r\n"][random.usize(..2)];
        // Repeated lines are what make a merge ambiguous.
        let line = |number| {
            if random.bool() {
                format!("<{number}>{ending}")
            } else {
                format!("{}{ending}", ["}", "", "🦀"][random.usize(..3)])
            }
        };
        let project = Project::new(&[("f", &(0..40).map(line).collect::<String>())]);
        let mut editor = Editor::start(&project, Kind::Plugin);
        editor.open("f");
        Self { random, project, editor, ending, typed: Vec::new(), turns: 0, applied: 0, conflicts: 0 }
    }

    fn key(&mut self) -> String {
        self.typed.push(char::from_u32(0x4e00 + self.typed.len() as u32).unwrap());
        let key = self.typed[self.typed.len() - 1];
        [format!("{key}"), format!("{key}{}", self.ending), format!("}}{0}{key}{0}", self.ending)]
            [self.random.usize(..3)]
        .clone()
    }

    fn type_somewhere(&mut self) {
        let (keys, anywhere) = (self.key(), self.random.usize(..=self.editor.text("f").lines().count()));
        let beside_a_hunk = self
            .random
            .choice(self.editor.marks("f"))
            .map(|line| (line + self.random.usize(..3)).saturating_sub(1));
        let line = beside_a_hunk.filter(|_| self.random.bool()).unwrap_or(anywhere);
        self.editor.type_at("f", line, [0, 999][self.random.usize(..2)], &keys);
    }

    /// The model never asks to remove a typed character, so any that goes is og's loss.
    fn propose(&mut self) {
        let change = |_| {
            let mark = format!("<{}>", self.random.usize(..40));
            let new = [format!("{mark}+"), format!("{mark}\n}}\n"), format!("new\n{mark}"), String::new()]
                [self.random.usize(..4)]
            .clone();
            edit("f", &if new.is_empty() { format!("{mark}\n") } else { mark }, &new)
        };
        let mut made: Vec<_> = (0..3).map(change).collect();
        made.dedup();
        self.project.model.then([calls(made), say("ok")]);
        self.editor.request("og/prompt", json!({"text": "go"}));
        self.type_somewhere();
        self.turns += 1;
        self.editor.until_turns(self.turns);
    }

    fn decide(&mut self, accept: bool) {
        // A new turn places every hunk in the text as it is now, and drops those in conflict.
        self.project.model.then([say("ok")]);
        self.editor.request("og/prompt", json!({"text": "look"}));
        self.turns += 1;
        self.editor.until_turns(self.turns);
        self.conflicts = json!(self.editor.events("notice")).to_string().matches("in conflict").count();
        let proposal = self.editor.request("og/proposal", json!({}));
        let approval = &proposal["approvals"][0];
        let Some(hunk) = approval["files"][0]["hunks"].as_array().and_then(|hunks| self.random.choice(hunks))
        else {
            return;
        };
        let (before, notices) = (self.editor.text("f"), self.editor.events("notice").len());
        let overtaking = if accept && self.random.u8(..4) == 0 {
            format!("top{}", self.key()) + self.ending
        } else {
            String::new()
        };
        self.editor.overtaking_keys = Some(overtaking.clone()).filter(|keys| !keys.is_empty());
        let verdict = if accept { "accept" } else { "reject" };
        let params = json!({"sessionId": proposal["sessionId"], "approvalId": approval["id"], "revision": approval["revision"], "verdict": verdict, "hunks": [hunk["id"]]});
        if self.editor.try_request("og/decide", params)["error"].is_null() {
            self.editor.until("the outcome", |editor| editor.events("notice").len() > notices);
        }
        if let Some(keys) = self.editor.overtaking_keys.take() {
            self.editor.type_at("f", 0, 0, &keys);
        }
        // The change is the hunk's own lines, in the place that was shown, and nothing else.
        let mut lines: Vec<_> = before.split_inclusive('\n').collect();
        if accept {
            let first = hunk["line"].as_u64().unwrap() as usize;
            lines.splice(
                first..first + hunk["lineCount"].as_u64().unwrap() as usize,
                [hunk["newText"].as_str().unwrap()],
            );
            self.applied += 1;
        }
        assert_eq!(self.editor.text("f"), overtaking + &lines.concat(), "{hunk:#}");
    }

    fn typed_in_order(&self) -> String {
        self.editor.text("f").chars().filter(|c| self.typed.contains(c)).collect()
    }
}

#[test]
fn no_typed_character_is_ever_lost() {
    let (mut applied, mut conflicts) = (0, 0);
    for seed in 0..25 {
        let mut world = World::new(seed);
        for step in 0..40 {
            let before = world.typed_in_order();
            match world.random.u8(..10) {
                0..4 => world.type_somewhere(),
                4..6 => world.propose(),
                action => world.decide(action < 9),
            }
            let after = world.typed_in_order();
            assert_eq!(after.chars().count(), world.typed.len(), "seed {seed}, step {step}");
            assert_eq!(
                after.chars().filter(|&c| before.contains(c)).collect::<String>(),
                before,
                "seed {seed}, step {step}"
            );
        }
        assert_eq!(
            world.editor.text("f").matches(world.ending).count(),
            world.editor.text("f").matches('\n').count()
        );
        (applied, conflicts) = (applied + world.applied, conflicts + world.conflicts);
    }
    assert!(
        applied > 50 && conflicts > 3,
        "the runs were too tame: {applied} applied, {conflicts} conflicts"
    );
}
