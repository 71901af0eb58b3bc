//! Undo and redo never destroy content, whatever the commands and the user have done.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::support::*;

const NAMES: [&str; 12] =
    ["a", "b", "c", "big", "huge", "note.log", "d", "d/x", "d/e", "d/e/y", "new", "new/z"];
const USERS: &str = "the user saved";

/// Each entry's mode, and its lines or its target. A file that is not short text is one line.
type Tree = BTreeMap<PathBuf, (u32, Vec<String>)>;

fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        let mut lines = Vec::new();
        if metadata.is_dir() {
            found.extend(tree(&path));
        } else if metadata.is_symlink() {
            lines.push(format!("link to {:?}", path.read_link().unwrap()));
        } else if metadata.is_file() {
            let bytes = fs::read(&path).unwrap();
            let mut hasher = DefaultHasher::new();
            bytes.hash(&mut hasher);
            lines = match String::from_utf8(bytes) {
                Ok(text) if text.len() < 10_000 => text.lines().map(String::from).collect(),
                _ => vec![format!("data {}", hasher.finish())],
            };
        }
        found.insert(path, (metadata.mode(), lines));
    }
    found
}

fn content(tree: &Tree) -> BTreeSet<String> {
    tree.values().flat_map(|(_, lines)| lines.clone()).collect()
}

fn random_command(random: &mut Rng) -> String {
    let [a, b] = [(); 2].map(|()| random.choice(NAMES).unwrap());
    let token = random.u32(..);
    let command = match random.usize(..20) {
        0..=3 => format!("mv {a} {b}"),
        4 => format!("mv {a} swap && mv -T {b} {a} && mv -T swap {b}"),
        5 => format!("mv {a} old && mkdir {a} && mv old {a}/in"),
        6 => format!("ln -f {a} {b}"),
        7 => format!("ln -sfn {a} {b}"),
        8 => format!("gzip -f {a}"),
        9 => format!("tar cf {token}.tar {a} && rm -r {a}"),
        10 => format!("echo {a} >> .gitignore"),
        11 => "echo > .gitignore".to_owned(),
        12 => format!("rm -r {a}"),
        13 => format!("cp -r {a} {b}"),
        14 => format!("echo {token} >> {a}"),
        15 => format!("echo {token} > {a}"),
        16 => format!("sed -i.bak '1i {token}' {a}"),
        17 => format!("chmod {} {a}", random.choice(["700", "775"]).unwrap()),
        18 => format!("mkdir -p {a}"),
        _ => format!("head -c 5M /dev/urandom > {a}"),
    };
    format!("{{ {command}; }} 2>/dev/null")
}

/// Adds a line to a short text, or makes a file. Gives that line.
fn save(project: &Project, random: &mut Rng) -> Option<String> {
    let path = project.root.join(random.choice(NAMES).unwrap());
    let old = match path.symlink_metadata() {
        Ok(file) if file.is_file() && file.len() < 5000 => fs::read_to_string(&path).ok()?,
        Ok(_) => return None,
        Err(_) => String::new(),
    };
    let line = format!("{USERS} {}", random.u32(..));
    fs::write(path, format!("{old}{line}\n")).ok()?;
    Some(line)
}

fn take_back_saves(project: &Project, saved: &[String]) {
    for (path, (_, lines)) in tree(&project.root) {
        let kept: Vec<_> = lines.iter().filter(|line| !saved.contains(line)).collect();
        if kept.is_empty() && !lines.is_empty() {
            fs::remove_file(path).unwrap();
        } else if kept.len() < lines.len() {
            fs::write(path, kept.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        }
    }
}

fn check(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let project = Project::new(&[(".gitignore", "*.log\n")]);
    for name in ["a", "b", "note.log", "d/x", "d/e/y"] {
        project.write(name, format!("{name} one\n{name} two\n"));
    }
    project.write("big", vec![1; 5 << 20]);
    if seed.is_multiple_of(4) {
        project.write("huge", vec![2; 17 << 20]);
    }
    let mut story = format!("seed {seed}\n");
    let turns = random.usize(1..=3);
    let mut before = Tree::new();
    for turn in 0..turns {
        save(&project, random);
        let commands: Vec<_> = (0..random.usize(1..=2))
            .map(|_| (0..random.usize(1..=3)).map(|_| random_command(random)).collect::<Vec<_>>().join("; "))
            .collect();
        story += &format!("{commands:#?}\n");
        before = tree(&project.root);
        // Each turn changes something, so that each undo is of one turn.
        let marked = format!("echo {turn} > turn{turn}");
        project.model.then([calls(commands.iter().chain([&marked]).map(|command| bash(command))), say("ok")]);
        project.og(&[&["-p", "go", "--approve", "all"][..], &["-c"][..turn.min(1)]].concat()).exits(0);
    }
    let done = tree(&project.root);
    let run = |verb: &str, story: &mut String| {
        let run = project.og(&[verb]);
        *story += &format!("{verb}: {}{}", run.stdout, run.stderr);
        run.code == Some(0)
    };

    // An undo that says it is whole has restored all that git would see, and a redo reverses any undo.
    let is_whole = run("undo", &mut story);
    let undone = tree(&project.root);
    if is_whole && !story.contains(".gitignore") && !story.contains(".log") {
        assert_eq!(undone, before, "{story}");
    }
    run("redo", &mut story);
    assert_eq!(tree(&project.root), done, "{story}");

    // No undo or redo takes what the user saves between them.
    let mut saved = Vec::new();
    for verb in [vec!["undo"; turns], vec!["redo"; turns]].concat() {
        saved.extend(save(&project, random));
        story += &format!(
            "{:?}\n",
            tree(&project.root).iter().find(|(_, (_, lines))| lines.last() == saved.last())
        );
        run(verb, &mut story);
        let now = content(&tree(&project.root));
        assert!(saved.iter().all(|line| now.contains(line)), "{story}");
    }
    // What those saves kept from coming back is still there to be had.
    let mut seen = content(&tree(&project.root));
    take_back_saves(&project, &saved);
    for _ in 0..2 * turns {
        run("redo", &mut story);
        seen.extend(content(&tree(&project.root)));
    }
    let lost: Vec<_> = content(&done).difference(&seen).cloned().collect();
    assert!(lost.is_empty(), "lost {lost:?}\n{story}");
}

#[test]
fn undo_and_redo_never_destroy_content() {
    let seeds = std::env::var("OG_TEST_SEEDS").map_or(24, |count| count.parse().unwrap());
    (0..seeds).for_each(check);
}

#[test]
fn nor_do_they_past_the_limits_of_one_command() {
    for command in
        ["seq 5100 | split -a 4 -l 1 - many", "for n in $(seq 12); do head -c 3M /dev/urandom > $n; done"]
    {
        let project = Project::new(&[("mine", "mine\n")]);
        project.call([bash(&format!("{command}; mv mine moved"))]);
        let done = tree(&project.root);
        assert_has(&project.og(&["undo"]).exits(1).stdout, "Not undone");
        assert_eq!(project.read("mine"), "mine\n");
        project.og(&["redo"]).exits(0);
        assert!(tree(&project.root) == done);
    }
}
