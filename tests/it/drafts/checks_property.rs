//! Whatever the user and the model do, a check that is shown as passed passes once all is accepted.

use fastrand::Rng;

use super::*;

/// Set `OG_TEST_OPERATIONS` for a longer run.
const OPERATIONS: usize = 300;
const OPERATIONS_IN_SEED: usize = 50;
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// A source may need another's object, and none may be bad. Neither may the ignored settings.
const MAKEFILE: &str = "\
OBJECTS = $(patsubst src/%.c,out/%.o,$(wildcard src/*.c))
test: $(OBJECTS)
\t@! grep bad local.cfg $(OBJECTS)
\t@for need in $$(sed -n 's/^needs //p' /dev/null $(OBJECTS)); do test -e $$need || exit 1; done
out/%.o: src/%.c
\t@mkdir -p out; cp $< $@
";

struct Run {
    rng: Rng,
    project: Project,
    editor: Editor,
    history: Vec<String>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let project = Project::new(&[
            ("Makefile", MAKEFILE),
            (".gitignore", "out\nlocal.cfg\n"),
            ("local.cfg", "good\n"),
        ]);
        for name in &NAMES[..3] {
            project.write(&format!("src/{name}.c"), numbered(12));
        }
        project.commit_all();
        let editor = Editor::start(&project, Kind::Plugin);
        Self { rng: Rng::with_seed(seed), project, editor, history: Vec::new() }
    }

    fn source(&mut self) -> String {
        format!("src/{}.c", self.rng.choice(NAMES).unwrap())
    }

    fn line(&mut self) -> String {
        match self.rng.u8(..12) {
            0 | 1 => "bad".into(),
            2 | 3 => format!("needs out/{}.o", self.rng.choice(NAMES).unwrap()),
            4 => "needs logs".into(),
            _ => format!("good {}", self.rng.u32(..)),
        }
    }

    fn model_call(&mut self) -> Call {
        let (file, line, number) = (self.source(), self.line(), self.rng.usize(1..=12));
        match self.rng.u8(..13) {
            0..=2 => edit(&file, &format!("line {number}\n"), &format!("{line}\n")),
            3 => write(&file, &format!("{line}\n")),
            4 => delete(&file),
            5 | 6 => bash("sed -i '/^bad/d;/^needs/d' src/*.c"),
            7 => bash("mkdir -p logs out; touch out/d.o; echo good > local.cfg"),
            8 => bash("sed -i /bad/d out/*.o"),
            9 => background(&format!("cd src; exec 3<../{file}; sleep 99")),
            10 => bash(&format!("echo '{line}' >> {file}; make | tail -1")),
            _ => bash("make; true"),
        }
    }

    /// An editor reloads a file that has changed, and these tests save first.
    fn on_disk(&mut self, script: &str) -> String {
        self.save_all();
        self.project.command("sh").args(["-c", script]).output().unwrap();
        script.into()
    }

    fn save_all(&mut self) {
        for file in NAMES.map(|name| format!("src/{name}.c")) {
            if self.editor.is_open(&file) {
                if self.editor.is_modified(&file) {
                    self.editor.save(&file);
                }
                self.editor.close(&file);
            }
        }
    }

    fn step(&mut self) {
        let (file, line) = (self.source(), self.line());
        let pending = hunks(&mut self.editor).len();
        let did = match self.rng.u8(..20) {
            0..=5 => {
                let made = [self.model_call(), self.model_call(), bash("make | tail -1")];
                self.editor.run(&self.project, made.clone());
                format!("{made:?}")
            }
            6..=8 if pending > 0 => {
                let (index, verdict) = (self.rng.usize(..pending), self.rng.choice(["accept", "reject"]).unwrap());
                decide_hunk(&mut self.editor, verdict, index);
                format!("{verdict} {index}")
            }
            9 | 10 if self.project.has(&file) => {
                self.editor.open(&file);
                self.editor.type_at(&file, 0, 0, &format!("{line}\n"));
                format!("type {line} in {file}")
            }
            11 => self.on_disk(&format!("echo '{line}' >> {file}")),
            12 => self.on_disk("rm -r src; git checkout src; echo good > local.cfg"),
            13 => self.on_disk("if [ -e ../old ]; then mv src ../new; mv ../old src; mv ../new ../old; else mv src ../old; git checkout src; fi"),
            14 => self.on_disk("make"),
            15 => {
                let script = self.rng.choice(["rm -r out", "echo bad > local.cfg", "mkdir logs", "rmdir logs"]).unwrap();
                self.on_disk(script)
            }
            16 => {
                self.editor.try_request("og/rewind", json!({"files": false}));
                "rewind".into()
            }
            17 => {
                self.save_all();
                let id = self.editor.request("og/session", json!({}))["sessionId"].clone();
                self.editor.request("shutdown", json!(null));
                self.editor = Editor::start(&self.project, Kind::Plugin);
                self.editor.try_request("og/session", json!({"sessionId": id}));
                "restart".into()
            }
            _ => {
                self.editor.try_request("og/check", json!({}));
                "check".into()
            }
        };
        self.history.push(did);
    }

    /// Accepts and saves everything, and runs the check as the user would.
    fn passes_for_real(&mut self) -> bool {
        if !hunks(&mut self.editor).is_empty() {
            decide_all(&mut self.editor, "accept");
        }
        self.save_all();
        self.history.push("accept all, and make".into());
        self.project.command("make").output().unwrap().status.success()
    }
}

#[test]
fn a_check_that_is_shown_as_passed_passes_once_all_is_accepted() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<usize>().unwrap());
    let first = number("OG_TEST_SEED").unwrap_or(0);
    let (mut tried, mut failures) = (0, 0);
    for seed in first..first + number("OG_TEST_OPERATIONS").unwrap_or(OPERATIONS) / OPERATIONS_IN_SEED {
        let mut run = Run::new(seed as u64);
        for _ in 0..OPERATIONS_IN_SEED {
            run.step();
            let checks = settled_checks(&mut run.editor);
            failures += usize::from(checks == ["make: fails"]);
            // Accepting ends the proposal, so some are left to grow.
            if checks == ["make: passes"] && run.rng.bool() {
                tried += 1;
                assert!(
                    run.passes_for_real(),
                    "seed {seed}, after {:#?}\n{}",
                    run.history,
                    run.editor.notices()
                );
            }
        }
    }
    println!("{tried} passes were tried for real, and {failures} failures were shown");
    assert!(tried > 5 && failures > 5, "{tried} passes and {failures} failures");
}
