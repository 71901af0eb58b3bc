//! og is killed at any moment of a turn that edits files and runs commands.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use crate::support::*;

const SEEDS: u64 = 200;

/// Every file under `folder`, hidden ones too.
fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.insert(path.display().to_string(), fs::read(&path).unwrap());
        }
    }
    found
}

/// Gives whether the kill found the project changed.
fn kill_and_undo(seed: u64) -> bool {
    let mut random = fastrand::Rng::with_seed(seed);
    let project = Project::new(&[("a", &numbered(300)), ("b", "b\n"), ("gone", "gone\n"), ("data", "\0")])
        .scripted([
            calls([edit("a", "line 150\n", "changed\n"), write("new/file", &numbered(300))]),
            calls([bash("echo first >> runs; echo x >> data; sleep 0.01; echo more >> a; rm gone")]),
            calls([rename("b", "c"), edit("a", "line 7\n", "seven\n"), bash("echo second >> runs; mv c d")]),
            say("Done."),
        ]);
    if !seed.is_multiple_of(4) {
        project.configure("[sandbox]\nenabled = false");
    }
    let before = files(&project.root);
    let mut og = project.spawn(&["-p", "go", "--approve", "all", "--json"]);
    let mut events = BufReader::new(og.stdout.take().unwrap()).lines();
    assert!(events.by_ref().take(random.usize(3..22)).count() >= 3);
    std::thread::sleep(Duration::from_micros(random.u64(..25_000)));
    og.kill().unwrap();
    og.wait().unwrap();
    let has_changed = project.read("a") != numbered(300);
    for folder in ["", "new"] {
        let names = fs::read_dir(project.root.join(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().file_name());
        let own: Vec<_> = names.filter(|name| name.to_string_lossy().starts_with(".og")).collect();
        assert!(own.is_empty() || cfg!(not(target_os = "linux")), "seed {seed}: {own:?}");
    }

    // A model of its own, since a request of the killed og may still be on its way.
    let model = Model::start([say("ok")]);
    let mut resume = project.command("og");
    Run::of(
        resume
            .env("OG_BASE_URL", model.url())
            .args(["-c", "-p", "again", "--approve", "all"])
            .spawn()
            .unwrap(),
    )
    .exits(0);
    let runs = fs::read_to_string(project.root.join("runs")).unwrap_or_default();
    assert!(["", "first\n", "first\nsecond\n"].contains(&runs.as_str()), "seed {seed}: {runs}");

    let needs_undo = files(&project.root) != before;
    let undo = project.og(&["undo"]);
    assert!(undo.code == Some(0) || !needs_undo, "seed {seed}: {undo:#?}");
    let after = files(&project.root);
    assert!(after == before, "seed {seed}: {:?} after {undo:#?}", after.keys());
    has_changed
}

#[test]
fn every_change_that_landed_can_be_undone_and_no_call_runs_twice() {
    let changed = (0..SEEDS).filter(|&seed| kill_and_undo(seed)).count();
    assert!(changed > SEEDS as usize / 2, "only {changed} kills came after a change");
}

#[test]
fn work_after_a_killed_command_is_not_taken_for_the_commands() {
    let project = Project::new(&[("a", "a\n"), ("b", "b\n"), ("c", "c\n")])
        .scripted([calls([bash("echo x >> a; echo x >> b; touch begun; sleep 30")])]);
    let mut og = project.spawn(&["-p", "go", "--approve", "all"]);
    eventually("the command", || project.has("begun"));
    og.kill().unwrap();
    og.wait().unwrap();
    let backup =
        fs::read_dir(project.home.join(".cache/og/backups")).unwrap().next().unwrap().unwrap().path();
    let modified = |path: &Path| fs::metadata(path).unwrap().modified().unwrap();
    eventually("the command's end", || fs::metadata(backup.join("ended")).unwrap().len() > 0);
    eventually("the clock to move on", || {
        project.write("b", "mine\n");
        modified(&project.root.join("b")) > modified(&backup.join("ended"))
    });
    project.write("c", "mine\n");

    assert_has(&project.og(&["undo"]).exits(1).stdout, "Not undone: b, c.");
    assert_eq!(["a", "b", "c"].map(|path| project.read(path)), ["a\n", "mine\n", "mine\n"]);
}
