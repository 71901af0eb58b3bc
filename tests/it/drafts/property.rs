//! For random edits, commands, typing and decisions, a command sees what accepting everything gives.

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 12;
const STEPS: usize = 24;
const FILES: [&str; 6] = ["a", "b", "d/c", "d/e", "d/f/g", "h/i"];
/// Each file and link with its mode and data. Folders have no hunks.
const LISTING: &str =
    "find . ! -type d -printf '%p %y %m %l\\n' | sort; find . -type f -exec cksum {} + | sort";

struct Run {
    rng: Rng,
    project: Project,
    editor: Editor,
    /// Makes each new line differ from all others, and in its length from the last.
    counter: usize,
    history: Vec<String>,
}

impl Run {
    fn file(&mut self) -> &'static str {
        self.rng.choice(FILES).unwrap()
    }

    fn word(&mut self) -> String {
        self.counter += 1;
        format!("w{}{}", self.counter, "x".repeat(self.counter))
    }

    fn model_call(&mut self) -> Call {
        let (file, other, word, line) = (self.file(), self.file(), self.word(), self.rng.usize(1..=24));
        match self.rng.u8(..14) {
            0 | 1 => edit(file, &format!("line {line}\n"), &format!("{word}\n")),
            2 => write(file, &format!("{word}\n")),
            3 => rename(file, other),
            4 => delete(file),
            5 | 6 => bash(&format!("sed -i '{line}s/.*/{word}/' {file}")),
            7 => bash(&format!("mkdir -p $(dirname {file}); echo {word} >> {file}")),
            8 => bash(&format!("mv {file} {other}")),
            9 => bash(&format!("rm -r {}", self.rng.choice(["d", "d/f", "h", "a"]).unwrap())),
            10 => bash(&format!("chmod {} {file}", self.rng.choice(["755", "644", "600"]).unwrap())),
            11 => bash(&format!("printf '\\0{word}' > {file}")),
            12 => bash(&format!("ln -sfn {word} link")),
            _ => bash(&format!("rm -rf d; mkdir d; echo {word} > d/c")),
        }
    }

    fn step(&mut self) {
        let (file, word) = (self.file(), self.word());
        let on_disk =
            std::fs::read_to_string(self.project.root.join(file)).ok().filter(|text| !text.contains('\0'));
        let pending = hunks(&mut self.editor);
        let did = match (self.rng.u8(..10), on_disk) {
            (0..=3, _) => {
                let call = self.model_call();
                self.editor.run(&self.project, [call.clone()]);
                format!("{call:?}")
            }
            (4 | 5, _) if !pending.is_empty() => {
                let index = self.rng.usize(..pending.len());
                let verdict = self.rng.choice(["accept", "reject"]).unwrap();
                decide_hunk(&mut self.editor, verdict, index);
                format!("{verdict} {:?}", pending[index])
            }
            (6 | 7, Some(_)) => {
                self.editor.open(file);
                let line = self.rng.usize(..=self.editor.text(file).lines().count());
                self.editor.type_at(file, line, 0, &format!("{word}\n"));
                format!("type {word} at {file}:{line}")
            }
            (8, _) if self.editor.is_open(file) => {
                self.save_and_close(file);
                format!("save {file}")
            }
            (9, text) if !self.editor.is_open(file) => {
                // By rename, which a live overlay does not notice.
                self.project.write("../new", format!("{word}\n{}", text.unwrap_or_default()));
                self.project.sh(&format!("mkdir -p $(dirname {file}); mv ../new {file}"));
                format!("replace {file} with {word}")
            }
            _ => return,
        };
        self.history.push(did);
    }

    fn save_and_close(&mut self, file: &str) {
        // A change to the whole file leaves an open buffer behind, which the editor would reload.
        if self.editor.is_modified(file) {
            self.editor.save(file);
        }
        self.editor.close(file);
    }

    fn compare(&mut self, seed: u64) {
        let seen = self.editor.run(&self.project, [bash(LISTING)]).remove(0);
        // A file with unsaved changes is replaced only after a save, so this takes two rounds.
        for _ in 0..2 {
            if !hunks(&mut self.editor).is_empty() {
                decide_all(&mut self.editor, "accept");
            }
            for file in FILES {
                if self.editor.is_open(file) {
                    self.save_and_close(file);
                }
            }
        }
        let accepted = self.project.sh(LISTING);
        let seen = seen.replace("(no output)", "");
        assert_eq!(
            seen,
            accepted.trim_end(),
            "seed {seed}, after {:#?}\n{}",
            self.history,
            self.editor.notices()
        );
    }
}

#[test]
fn a_command_sees_what_accepting_everything_would_give() {
    let mut applied = 0;
    let first = std::env::var("OG_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + SEEDS {
        let texts = FILES.map(|file| format!("{file}\n{}", numbered(24)));
        let files: Vec<_> = FILES.into_iter().zip(texts.iter().map(String::as_str)).take(5).collect();
        let project = Project::new(&files);
        let editor = Editor::start(&project, Kind::Plugin);
        let mut run = Run { rng: Rng::with_seed(seed), project, editor, counter: 0, history: Vec::new() };
        for _ in 0..2 {
            for _ in 0..STEPS {
                run.step();
            }
            run.compare(seed);
        }
        applied += run.editor.notices().matches("Applied ").count();
    }
    assert!(applied as u64 > SEEDS, "only {applied} decisions applied anything");
}
